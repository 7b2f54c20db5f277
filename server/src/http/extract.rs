//! Reads a request's parts, and refuses bad ones with a `Problem` like any other.

use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::header;
use axum::http::request::Parts;
use bytes::{Bytes, BytesMut};
use futures_util::StreamExt;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tussock_api::{BASE, ProblemCode, limits};

use crate::error::{Error, Result};
use crate::words::one_line;

/// The values in a route's path. A malformed one names nothing, so it is not found.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(axum::extract::Path(values)) => Ok(Path(values)),
            Err(_) => Err(Error::new(ProblemCode::NotFound, "The path holds a malformed ID.")),
        }
    }
}

/// The values in a route's query. Several of these may each take their own part of it.
pub struct Params<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Query::try_from_uri(&parts.uri).map(|Query(values)| Params(values)).map_err(|error| {
            Error::invalid(format!(
                "{}. {BASE}/openapi.json says what this route takes.",
                one_line(&error.body_text())
            ))
        })
    }
}

/// Which part of a long list is wanted.
#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Page {
    offset: Option<u32>,
    /// By default 100, and at most 1,000.
    limit: Option<u32>,
}

impl Page {
    pub fn offset_and_limit(&self) -> Result<(i64, i64)> {
        match self.limit.unwrap_or(100) {
            limit @ ..=limits::PAGE_ITEMS => Ok((self.offset.unwrap_or(0).into(), limit.into())),
            _ => Err(Error::invalid(format!(
                "A page has at most {} items. Use `offset` for more.",
                limits::PAGE_ITEMS
            ))),
        }
    }
}

/// A JSON body of at most `LIMIT` bytes. An empty body counts as `{}`.
pub struct Payload<T, const LIMIT: usize = { 64 << 10 }>(pub T);

impl<T: DeserializeOwned, S: Send + Sync, const LIMIT: usize> FromRequest<S> for Payload<T, LIMIT> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let body = read_body(request, LIMIT).await?;
        serde_json::from_slice(if body.is_empty() { b"{}" } else { &body }).map(Payload).map_err(
            |error| {
                // The parser quotes what it did not expect, which may be most of the body.
                let cause: String = error.to_string().chars().take(300).collect();
                Error::invalid(format!("The body is not the JSON that this route takes: {cause}."))
            },
        )
    }
}

/// Bytes that large bodies on their way in may take together, whoever sends them. Ordinary saves are
/// smaller, and never wait for it.
static LARGE_BODIES: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(1 << 30);
const SMALL_BODY_BYTES: usize = 256 << 10;

/// Reads a body, and stops as soon as it is known to be over `limit`.
pub async fn read_body(request: Request, limit: usize) -> Result<Bytes> {
    let too_large = || {
        let message = format!("The request is larger than this route's limit of {limit} bytes.");
        Error::new(ProblemCode::TooLarge, message)
    };
    let declared = request.headers().get(header::CONTENT_LENGTH);
    if declared.and_then(|value| value.to_str().ok()?.parse::<usize>().ok()) > Some(limit) {
        return Err(too_large());
    }
    let mut chunks = request.into_body().into_data_stream();
    let mut body = BytesMut::new();
    let mut share = Vec::new();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Error::invalid("The request was cut off. Send it again."))?;
        if body.len() + chunk.len() > limit {
            return Err(too_large());
        }
        body.extend_from_slice(&chunk);
        if body.len() > SMALL_BODY_BYTES {
            let busy = "The server is receiving too much at once. Send the request again.";
            let bytes =
                LARGE_BODIES.try_acquire_many(u32::try_from(chunk.len()).unwrap_or(u32::MAX));
            share.push(bytes.map_err(|_| Error::new(ProblemCode::Unavailable, busy))?);
        }
    }
    Ok(body.freeze())
}

/// The name of an account, a project, a board or the like, without the space around it.
pub fn checked_name(name: &str) -> Result<&str> {
    let name = name.trim();
    let longest = limits::NAME_CHARACTERS;
    if !(1..=longest).contains(&name.chars().count()) || name.contains(char::is_control) {
        let message = format!("A name is one line of 1 to {longest} characters. Choose another.");
        return Err(Error::invalid(message));
    }
    Ok(name)
}
