//! A build's stream.

use std::time::Duration;

use axum::extract::State;
use axum::response::Response;
use futures_util::Stream;
use tokio::time::sleep;
use tussock_api::build::{BuildStatus, BuildUpdate};
use uuid::Uuid;

use crate::accounts::Caller;
use crate::app::App;
use crate::error::Result;
use crate::http::Path;
use crate::http::stream::{self, Message, PAGE, Resume};
use crate::hub::Topic;

/// Between looks at a build's place. Every change of the queue would otherwise have all who wait sort it again.
const PLACE_PAUSE: Duration = Duration::from_secs(1);

/// Follows a build's status, logs and diagnostics until it has finished
#[utoipa::path(get, path = "/builds/{build}/events", params(Resume),
    responses((status = 200, body = BuildUpdate, content_type = "text/event-stream")))]
pub async fn follow_build(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    resume: Resume,
) -> Result<Response> {
    super::authorize(&app.db, &caller, id).await?;
    stream::respond(app.clone(), caller, messages(app, id, resume.after.unwrap_or(0)))
}

fn messages(app: App, id: Uuid, mut cursor: i64) -> impl Stream<Item = Result<Message>> {
    async_stream::try_stream! {
        let mut changes = app.hub.subscribe(Topic::Build(id));
        let mut queue = app.hub.subscribe(Topic::Queue);
        let mut told = None;
        loop {
            // The status is read first, so that a finished one finds all of the output.
            let status = super::load(&app.db, id).await?.status;
            if !status.is_finished() && told.as_ref() != Some(&status) {
                told = Some(status.clone());
                yield Message::new(cursor, &BuildUpdate::Status { status: status.clone() });
            }
            loop {
                let page = read(&app, id, cursor).await?;
                let is_last = page.len() < PAGE as usize;
                for message in page {
                    cursor = message.cursor;
                    yield message;
                }
                if is_last {
                    break;
                }
            }
            if status.is_finished() {
                yield Message::new(cursor, &BuildUpdate::Status { status });
                break;
            }
            tokio::select! {
                () = changes.changed() => {}
                () = async { sleep(PLACE_PAUSE).await; queue.changed().await },
                    if matches!(status, BuildStatus::Queued { .. }) => {}
                // Nothing announces that a runner has gone quiet.
                () = sleep(Duration::from_secs(5)) => {}
            }
        }
    }
}

async fn read(app: &App, id: Uuid, after: i64) -> Result<Vec<Message>> {
    let page = sqlx::query_as!(
        Message,
        "select cursor, body from build_output where build_id = $1 and cursor > $2
         order by cursor limit $3",
        id,
        after,
        PAGE
    );
    Ok(page.fetch_all(&app.db).await?)
}
