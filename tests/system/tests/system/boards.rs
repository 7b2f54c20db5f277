//! Live boards, through the service.

use anyhow::Result;
use serde_json::json;
use tussock_api::board::{Board, BoardState, BoardUpdate};
use tussock_api::event::{Detail, Reset};
use tussock_api::project::Project;
use tussock_system::{Client, Service, Stream};

use crate::project::{message, program};

pub struct Live {
    pub client: Client,
    pub project: Project,
    pub stream: Stream<BoardUpdate>,
}

impl Live {
    /// A new guest runs a template, with `main` as its `src/main.rs` if there is one.
    pub async fn start(service: &Service, template: &str, main: Option<&str>) -> Result<Self> {
        let client = Client::guest(&service.url).await?;
        let mut project = client.create(template).await?;
        if let Some(name) = main {
            client.save(&mut project, "src/main.rs", &program(name)).await?;
        }
        let mut stream = client.follow_board(&project).await?;
        let build = client.build(&project, true).await?;
        client.succeeded(&build).await?;
        stream.run_of(build.id).await?;
        Ok(Live { client, project, stream })
    }

    pub async fn logs(&mut self, text: &str) -> Result<()> {
        self.stream.event(|event| message(event) == Some(text)).await.map(drop)
    }

    pub async fn order(&self, action: &str, body: serde_json::Value) -> Result<()> {
        self.client.post(&format!("/boards/{}/{action}", self.project.board), &body).await.map(drop)
    }

    async fn state(&self) -> Result<BoardState> {
        Ok(self.client.get::<Board>(&format!("/boards/{}", self.project.board)).await?.state)
    }

    async fn failure(&mut self) -> Result<String> {
        let board = self.stream.status(|board| board.state == BoardState::Failed).await?;
        Ok(board.reason.unwrap_or_default())
    }
}

#[tokio::test]
async fn a_board_answers_its_buttons_its_console_and_its_reset() -> Result<()> {
    let service = Service::start(&[]).await?;
    let mut live = Live::start(&service, "blink", None).await?;
    live.logs("blink 1").await?;
    live.order("button", json!({ "name": "button1", "pressed": true })).await?;
    live.stream
        .event(|event| event.name == "led2" && event.detail == Detail::Pin { high: true })
        .await?;
    live.order("console", json!({ "text": "50\n" })).await?;
    live.logs("The LED now changes every 50 ms.").await?;

    live.order("reset", json!({})).await?;
    let boot = live.stream.event(|event| matches!(event.detail, Detail::Boot { .. })).await?;
    assert!(matches!(boot.detail, Detail::Boot { reset: Reset::External, .. }) && boot.t_us > 0);
    live.order("stop", json!({})).await?;
    live.stream.status(|board| board.state == BoardState::Stopped).await.map(drop)
}

#[tokio::test]
async fn firmware_that_spins_locks_up_scribbles_or_floods_harms_only_its_own_board() -> Result<()> {
    let service = Service::start(&[]).await?;
    let start = |name| Live::start(&service, "empty", Some(name));
    let mut healthy = start("counter").await?;
    let (mut spin, mut lock_up, mut scribble, mut flood) =
        tokio::try_join!(start("spin"), start("lock_up"), start("scribble"), start("flood"))?;
    spin.logs("spinning").await?;
    lock_up.logs("last words").await?;
    assert!(lock_up.failure().await?.contains("locked up"));
    assert!(scribble.failure().await?.contains("trace control block"));
    flood.stream.event(|event| matches!(event.detail, Detail::Gap { lost: Some(1..), .. })).await?;

    // The healthy board has missed nothing so far, and is still there to be reset.
    healthy.order("reset", json!({})).await?;
    let mut total = 0;
    let reset = healthy.stream.event(|event| {
        assert!(!matches!(event.detail, Detail::Gap { .. }), "{event:?}");
        if let Some(text) = message(event) {
            total += 1;
            assert_eq!(text, format!("total {total}"));
        }
        matches!(event.detail, Detail::Boot { reset: Reset::External, .. })
    });
    reset.await?;
    assert!(total > 0);
    for live in [&healthy, &spin, &flood] {
        assert_eq!(live.state().await?, BoardState::Running);
    }
    Ok(())
}
