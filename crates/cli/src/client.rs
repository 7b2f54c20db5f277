//! Requests to a server, as a user with an API token.

use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tussock_api::stream::Messages;
use tussock_api::{BASE, Problem, ProblemCode};

use crate::failure::Failure;

/// A stream's keep-alive comes far more often.
const SILENCE: Duration = Duration::from_secs(60);

pub struct Client {
    http: reqwest::Client,
    base: String,
    token: String,
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        match problem.code {
            ProblemCode::Unavailable => Failure::Ours(problem.message),
            ProblemCode::SignedOut => Failure::input(
                "The server refused TUSSOCK_TOKEN. Make a new token on your account's page.",
            ),
            _ => Failure::Input(problem.message),
        }
    }
}

fn unavailable(cause: impl Into<anyhow::Error>) -> Problem {
    let message = format!("The server gave no usable answer: {:#}. Check --server.", cause.into());
    Problem { code: ProblemCode::Unavailable, message, conflict: None }
}

impl Client {
    pub fn new(server: &Url) -> Result<Self, Failure> {
        let token = std::env::var("TUSSOCK_TOKEN").unwrap_or_default().trim().to_owned();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Failure::input(
                "TUSSOCK_TOKEN does not hold a token. Make one on your account's page.",
            ));
        }
        let http = tussock_runner::http_client(server)
            .read_timeout(SILENCE)
            .build()
            .map_err(Failure::ours)?;
        Ok(Client { http, base: format!("{}{BASE}", server.as_str().trim_end_matches('/')), token })
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Problem> {
        send(self.request(Method::GET, path)).await?.json().await.map_err(unavailable)
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T, Problem> {
        send(self.request(Method::POST, path).json(body)).await?.json().await.map_err(unavailable)
    }

    pub async fn follow(&self, path: &str) -> Result<Stream, Problem> {
        Ok(Stream(send(self.request(Method::GET, path)).await?, Messages::default()))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.base)).bearer_auth(&self.token)
    }
}

async fn send(request: RequestBuilder) -> Result<Response, Problem> {
    let response = request.send().await.map_err(unavailable)?;
    match response.error_for_status_ref().err() {
        Some(error) => Err(response.json().await.unwrap_or_else(|_| unavailable(error))),
        None => Ok(response),
    }
}

pub struct Stream(Response, Messages);

impl Stream {
    /// Skips any message that this version cannot read.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<T, Problem> {
        loop {
            while let Some(data) = self.1.pop() {
                if let Ok(message) = serde_json::from_slice(&data) {
                    return Ok(message);
                }
            }
            let chunk = self.0.chunk().await.map_err(unavailable)?;
            self.1.push(&chunk.ok_or_else(|| unavailable(anyhow::anyhow!("it hung up")))?);
        }
    }
}
