//! Requests to a server.

use std::time::{Duration, Instant};

use anyhow::anyhow;
use reqwest::header::{COOKIE, LOCATION};
use reqwest::{Method, RequestBuilder, Response, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tussock_api::stream::Messages;
use tussock_api::{BASE, Problem, ProblemCode, Uuid};

use crate::failure::Failure;
use crate::output;

/// A stream's keep-alive comes far more often.
const SILENCE: Duration = Duration::from_secs(60);
/// How long the server may be away before a command that waits gives up.
const ABSENCE: Duration = Duration::from_secs(600);
const PAUSE: Duration = Duration::from_secs(1);

/// What the server knows the caller by. Each has its own remedy for being refused.
pub enum Credential {
    None,
    Session(String),
    Variable(String),
    Stored(String),
    Given(String),
}

pub struct Client {
    http: reqwest::Client,
    server: String,
    credential: Credential,
    pub workspace: Option<Uuid>,
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        match problem.code {
            ProblemCode::Unavailable => Failure::Ours(problem.message),
            _ => Failure::Input(problem.message),
        }
    }
}

fn unavailable(cause: impl Into<anyhow::Error>) -> Problem {
    let message = format!("The server gave no usable answer: {:#}. Check --server.", cause.into());
    Problem { code: ProblemCode::Unavailable, message, conflict: None }
}

impl Client {
    pub fn new(server: &str, credential: Credential) -> Result<Self, Failure> {
        if let Credential::Variable(token) | Credential::Given(token) = &credential
            && (token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()))
        {
            let source = credential.source();
            return Err(Failure::Input(format!(
                "{source} does not hold a token. Make one on your account's page."
            )));
        }
        let http = tussock_runner::http_client(&Url::parse(server).map_err(Failure::input)?)
            .read_timeout(SILENCE)
            // A redirect would take a password to wherever it points.
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .map_err(Failure::ours)?;
        Ok(Client { http, server: server.to_owned(), credential, workspace: None })
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Problem> {
        self.ask(self.request(Method::GET, path)).await
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T, Problem> {
        self.ask(self.request(Method::POST, path).json(body)).await
    }

    pub async fn delete(&self, path: &str) -> Result<(), Problem> {
        self.send(self.request(Method::DELETE, path)).await.map(drop)
    }

    pub async fn follow(&self, path: &str) -> Result<Stream<'_>, Problem> {
        let response = self.send(self.request(Method::GET, path)).await?;
        let (path, messages) = (path.to_owned(), Messages::default());
        Ok(Stream { client: self, path, response, messages, cursor: None })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{BASE}{path}", self.server));
        let request = request.query(self.workspace.map(|id| ("workspace", id)).as_slice());
        match &self.credential {
            Credential::None => request,
            Credential::Session(cookie) => request.header(COOKIE, cookie),
            Credential::Variable(token) | Credential::Stored(token) | Credential::Given(token) => {
                request.bearer_auth(token)
            }
        }
    }

    pub async fn ask<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Problem> {
        self.send(request).await?.json().await.map_err(unavailable)
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Problem> {
        let response = request.send().await.map_err(unavailable)?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        } else if let Some(place) = response.headers().get(LOCATION) {
            return Err(unavailable(anyhow!("it redirects to {place:?}")));
        }
        let problem = response.json::<Problem>().await;
        let mut problem = problem.unwrap_or_else(|_| unavailable(anyhow!("it says {status}")));
        if problem.code == ProblemCode::SignedOut {
            problem.message = self.credential.refusal(&self.server).unwrap_or(problem.message);
        }
        Err(problem)
    }
}

impl Credential {
    fn source(&self) -> &'static str {
        if matches!(self, Credential::Variable(_)) { "TUSSOCK_TOKEN" } else { "What you gave" }
    }

    fn refusal(&self, server: &str) -> Option<String> {
        let refused = match self {
            Credential::None | Credential::Session(_) => return None,
            Credential::Variable(_) => "TUSSOCK_TOKEN",
            Credential::Given(_) => "that token",
            Credential::Stored(_) => {
                return Some(format!(
                    "Your login has expired or was revoked. Run `tussock login --server {server}`."
                ));
            }
        };
        Some(format!("The server refused {refused}. Make a new token on your account's page."))
    }
}

/// Repeats a request while the server is away or busy. It must be one that is safe to repeat.
pub async fn patiently<T>(request: impl AsyncFn() -> Result<T, Problem>) -> Result<T, Problem> {
    let (start, mut has_said) = (Instant::now(), false);
    loop {
        match request().await {
            Err(Problem { code: ProblemCode::Unavailable | ProblemCode::Throttled, .. })
                if start.elapsed() < ABSENCE => {}
            outcome => return outcome,
        }
        if !std::mem::replace(&mut has_said, true) {
            output::note("The server is away. Waiting for it");
        }
        tokio::time::sleep(PAUSE).await;
    }
}

/// After a lost connection, it goes on behind the last message that it gave.
pub struct Stream<'a> {
    client: &'a Client,
    path: String,
    response: Response,
    messages: Messages,
    cursor: Option<i64>,
}

impl Stream<'_> {
    /// Skips any message that this version cannot read.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<T, Problem> {
        loop {
            while let Some(data) = self.messages.pop() {
                self.cursor = self.messages.cursor();
                if let Ok(message) = serde_json::from_slice(&data) {
                    return Ok(message);
                }
            }
            match self.response.chunk().await {
                Ok(Some(chunk)) => self.messages.push(&chunk),
                Ok(None) | Err(_) => self.resume().await?,
            }
        }
    }

    async fn resume(&mut self) -> Result<(), Problem> {
        tokio::time::sleep(PAUSE).await;
        let (client, after) = (self.client, self.cursor.map(|cursor| ("after", cursor)));
        let request = || client.request(Method::GET, &self.path).query(after.as_slice());
        let response = patiently(async || client.send(request()).await).await?;
        (self.response, self.messages) = (response, Messages::default());
        Ok(())
    }
}
