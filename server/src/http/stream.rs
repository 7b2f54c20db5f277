//! Server-Sent Events that resume from a cursor.

use std::convert::Infallible;
use std::future::ready;
use std::time::Duration;

use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures_util::{Stream, StreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use utoipa::IntoParams;

use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};

/// How many stored messages a viewer reads at a time, and so the most that a slow one holds.
pub const PAGE: i64 = 64;
/// How soon a stream notices that its session or token has ended.
const RECHECK: Duration = Duration::from_secs(5);

/// Where a stream resumes.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Resume {
    /// The `id` of the last message received. The header `Last-Event-ID` overrides it.
    pub after: Option<i64>,
}

impl<S: Send + Sync> FromRequestParts<S> for Resume {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let resume = match parts.headers.get("last-event-id") {
            Some(value) => {
                let after = value.to_str().ok().and_then(|text| text.parse().ok());
                after.map(|after| Resume { after: Some(after) })
            }
            None => Query::try_from_uri(&parts.uri).ok().map(|Query(resume)| resume),
        };
        resume
            .filter(|resume| resume.after.is_none_or(|after| after >= 0))
            .ok_or_else(|| Error::invalid("The cursor must be the `id` of an earlier message."))
    }
}

/// One JSON value, and the cursor from which the stream goes on after it.
pub struct Message {
    pub cursor: i64,
    pub body: String,
}

impl Message {
    pub fn new(cursor: i64, value: &impl Serialize) -> Self {
        Message {
            cursor,
            body: serde_json::to_string(value).expect("the API's types are plain data"),
        }
    }
}

/// Sends `messages` until they end or fail, the caller signs out or the server stops. The client then
/// connects again with its cursor, and hears the reason if there is a lasting one.
pub fn respond(
    app: App,
    caller: Caller,
    messages: impl Stream<Item = Result<Message>> + Send + 'static,
) -> Result<Response> {
    let slot = app.meters.open_stream(caller.account)?;
    // A stalled viewer's stream is not polled, and would hold the check's connection halfway through.
    let ended = AbortOnDropHandle::new(tokio::spawn(async move {
        let _slot = slot;
        while timeout(RECHECK, app.closing.cancelled()).await.is_err()
            && caller.is_still_valid(&app).await
        {}
    }));
    let retry = stream::iter([Event::default().retry(Duration::from_secs(1))]);
    let events = messages.scan((), |(), message| ready(message.ok()));
    let events =
        events.map(|Message { cursor, body }| Event::default().id(cursor.to_string()).data(body));
    let events = retry.chain(events).take_until(ended).map(Ok::<_, Infallible>);
    let response = Sse::new(events).keep_alive(KeepAlive::new().interval(Duration::from_secs(10)));
    // nginx would otherwise buffer the stream.
    Ok(([("x-accel-buffering", "no")], response).into_response())
}
