//! A server to test, and the parties that talk to it.

mod agent;
mod classroom;
mod client;
mod device;
mod events;
mod fleet;
mod loader;
mod runner;
pub mod trace;

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;
use tussock_api::project::Project;
use tussock_api::workspace::{IssuedInvitation, Workspace};
use tussock_server::{Config, Server};
use uuid::Uuid;

pub use self::agent::Agent;
pub use self::classroom::{Classroom, SCENARIO};
pub use self::client::{Client, Reply};
pub use self::events::Events;
pub use self::fleet::Fleet;
pub use self::loader::LoadingBoard;
pub use self::runner::{Runner, report};

/// Far longer than anything takes. It only turns a hang into a failure.
pub const PATIENCE: Duration = Duration::from_secs(90);
pub const RUNNER_TOKEN: &str = "the-runner-token-of-the-tests";

pub struct Service {
    pub server: Server,
    pub config: Config,
    pub data: TempDir,
}

impl Service {
    pub async fn start() -> Self {
        Self::start_with(|_| {}).await
    }

    pub async fn start_with(change: impl FnOnce(&mut Config)) -> Self {
        let data = TempDir::new().unwrap();
        let mut config = config(data.path());
        change(&mut config);
        Service { server: Server::start(config.clone()).await.unwrap(), config, data }
    }

    pub async fn restart(self) -> Self {
        let Service { server, config, data } = self;
        server.shutdown().await.unwrap();
        Service { server: Server::start(config.clone()).await.unwrap(), config, data }
    }

    pub async fn stop(self) {
        self.server.shutdown().await.unwrap();
    }

    /// A second server on the same database and artifacts.
    pub async fn replica(&self) -> Server {
        let mut config = self.config.clone();
        config.database_url = Some(self.database_url());
        Server::start(config).await.unwrap()
    }

    pub fn database_url(&self) -> String {
        format!("postgres:///postgres?user=tussock&host={}/postgres", self.data.path().display())
    }

    pub async fn connect(&self) -> PgConnection {
        PgConnection::connect(&self.database_url()).await.unwrap()
    }

    /// Looks behind the API, or moves the database's times back in place of waiting.
    pub async fn sql(&self, statement: &str) -> Vec<sqlx::postgres::PgRow> {
        let mut db = self.connect().await;
        sqlx::raw_sql(AssertSqlSafe(statement)).fetch_all(&mut db).await.unwrap()
    }

    pub fn anonymous(&self) -> Client {
        Client::new(&self.server.url())
    }

    pub async fn guest(&self) -> Client {
        self.anonymous().start_as_guest().await
    }

    pub async fn user(&self, name: &str) -> Client {
        self.anonymous()
            .enter("/accounts", json!({ "name": name, "password": "a long password" }))
            .await
    }

    /// The owner of a new organisation, acting in it, and its path.
    pub async fn organisation(&self) -> (Client, String) {
        let owner = self.user("olga").await;
        let Workspace { id, .. } =
            owner.post("/workspaces", json!({ "name": "Acme" })).await.json();
        (owner.in_workspace(Some(id)), format!("/workspaces/{id}"))
    }

    /// A new member of that organisation, acting in it.
    pub async fn member(&self, owner: &Client, path: &str, role: &str) -> Client {
        let invitation = json!({ "name": "a colleague", "role": role });
        let IssuedInvitation { secret, .. } =
            owner.post(&format!("{path}/invitations"), invitation).await.json();
        let member = self.user(&Uuid::new_v4().to_string()).await;
        let Workspace { id, .. } =
            member.post("/memberships", json!({ "secret": secret })).await.json();
        member.in_workspace(Some(id))
    }

    pub fn runner(&self) -> Runner {
        Runner::new(&self.server.url(), "toolchain-1")
    }

    pub async fn agent(&self) -> Agent {
        Agent::connect(&self.server, Uuid::new_v4(), 8, &[]).await
    }

    /// An agent for the real boards of `user`'s workspace.
    pub async fn pair(&self, user: &Client, name: &str) -> Agent {
        let code: Value = user.command("/pairing-codes").await.json();
        let paired: Value =
            user.post("/pairings", json!({ "code": code["code"], "name": name })).await.json();
        Agent::paired(&self.server, paired["secret"].as_str().unwrap()).await
    }

    /// A new project of `user`, built and running on `agent`, and the run's ID.
    pub async fn running(&self, user: &Client, agent: &mut Agent) -> (Project, Uuid) {
        let project = user.new_project().await;
        user.build(&project, true).await;
        self.runner().build_next(b"firmware").await;
        let run = agent.start().await;
        user.wait_for_board(&project, tussock_api::board::BoardState::Running).await;
        (project, run)
    }
}

pub fn config(data: &Path) -> Config {
    let mut config = Config::new(data);
    config.runner_token = Some(RUNNER_TOKEN.to_owned());
    config
}

pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.expect("it should have happened by now")
}

/// Asks until there is an answer.
pub async fn eventually<T>(mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    soon(async {
        loop {
            if let Some(answer) = ask().await {
                return answer;
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    })
    .await
}
