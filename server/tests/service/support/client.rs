//! An anonymous, cookie or token user.

use reqwest::header::{AUTHORIZATION, COOKIE, HeaderMap, SET_COOKIE};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tussock_api::board::{Board, BoardState};
use tussock_api::build::{Build, BuildStatus};
use tussock_api::project::Project;
use tussock_api::{BASE, Problem, ProblemCode};
use uuid::Uuid;

use super::{Events, eventually, soon};

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    workspace: Option<Uuid>,
    pub headers: HeaderMap,
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub async fn of(request: RequestBuilder) -> Self {
        let response = soon(request.send()).await.unwrap();
        let (status, headers) = (response.status(), response.headers().clone());
        Reply { status, headers, body: soon(response.bytes()).await.unwrap().to_vec() }
    }

    #[track_caller]
    pub fn ok(&self) -> &Self {
        assert!(
            self.status.is_success(),
            "{} {}",
            self.status,
            String::from_utf8_lossy(&self.body)
        );
        self
    }

    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self) -> T {
        serde_json::from_slice(&self.ok().body).unwrap()
    }

    #[track_caller]
    pub fn refused(&self, code: ProblemCode) -> Problem {
        assert_eq!(self.status, code.status(), "{}", String::from_utf8_lossy(&self.body));
        let problem: Problem = serde_json::from_slice(&self.body).unwrap();
        assert_eq!(problem.code, code, "{}", problem.message);
        problem
    }
}

impl Client {
    pub fn new(url: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false);
        Client {
            http: http.build().unwrap(),
            url: url.to_owned(),
            workspace: None,
            headers: HeaderMap::new(),
        }
    }

    /// The same user, at another server.
    pub fn at(&self, url: &str) -> Self {
        Client { url: url.to_owned(), ..self.clone() }
    }

    /// The same user, naming that workspace in every request.
    pub fn in_workspace(&self, workspace: Option<Uuid>) -> Self {
        Client { workspace, ..self.clone() }
    }

    pub fn with_token(&self, token: &str) -> Self {
        let mut client = Client::new(&self.url).in_workspace(self.workspace);
        client.headers.insert(AUTHORIZATION, format!("Bearer {token}").parse().unwrap());
        client
    }

    /// The user whose cookie `reply` sets.
    #[track_caller]
    pub fn with_cookie_of(&self, reply: &Reply) -> Self {
        let cookie = reply.ok().headers[SET_COOKIE].to_str().unwrap().split(';').next().unwrap();
        let mut client = Client::new(&self.url);
        client.headers.insert(COOKIE, cookie.parse().unwrap());
        client
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{BASE}{path}", self.url));
        request.query(&[("workspace", self.workspace)]).headers(self.headers.clone())
    }

    /// Gets something outside the API.
    pub async fn page(&self, path: &str, encodings: &str) -> Reply {
        let request = self.http.get(format!("{}{path}", self.url));
        Reply::of(request.header("accept-encoding", encodings)).await
    }

    pub async fn send(&self, method: Method, path: &str, body: impl Serialize) -> Reply {
        Reply::of(self.request(method, path).json(&body)).await
    }

    pub async fn send_bytes(&self, method: Method, path: &str, body: Vec<u8>) -> Reply {
        Reply::of(self.request(method, path).body(body)).await
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::of(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: impl Serialize) -> Reply {
        self.send(Method::POST, path, body).await
    }

    /// Posts with no body.
    pub async fn command(&self, path: &str) -> Reply {
        Reply::of(self.request(Method::POST, path)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        Reply::of(self.request(Method::DELETE, path)).await
    }

    pub async fn follow<T: DeserializeOwned>(&self, path: &str) -> Events<T> {
        Events::open(self.request(Method::GET, path)).await
    }

    pub async fn start_as_guest(&self) -> Self {
        self.with_cookie_of(&self.command("/guests").await)
    }

    /// Signs up or in at `path`, and gives the client with the new session.
    pub async fn enter(&self, path: &str, credentials: impl Serialize) -> Self {
        self.with_cookie_of(self.post(path, credentials).await.ok())
    }

    /// A project unlike any other, so that the cache has no answer for it.
    pub async fn new_project(&self) -> Project {
        let files = json!({ "src/main.rs": format!("// {}", Uuid::new_v4()) });
        self.post("/projects", json!({ "files": files })).await.json()
    }

    pub async fn reopen(&self, project: &Project) -> Project {
        self.get(&format!("/projects/{}", project.id)).await.json()
    }

    /// Saves `text` as `src/main.rs`.
    pub async fn save(&self, project: &Project, base: u32, text: &str) -> Reply {
        let save = json!({ "base_version": base, "changes": { "src/main.rs": text } });
        self.post(&format!("/projects/{}/saves", project.id), save).await
    }

    pub async fn build(&self, project: &Project, run: bool) -> Build {
        self.post(&format!("/projects/{}/builds", project.id), json!({ "run": run })).await.json()
    }

    pub async fn status(&self, build: &Build) -> BuildStatus {
        self.get(&format!("/builds/{}", build.id)).await.json::<Build>().status
    }

    pub async fn board(&self, project: &Project) -> Board {
        self.get(&format!("/boards/{}", project.board)).await.json()
    }

    pub async fn wait_for_board(&self, project: &Project, state: BoardState) -> Board {
        eventually(async || Some(self.board(project).await).filter(|board| board.state == state))
            .await
    }
}
