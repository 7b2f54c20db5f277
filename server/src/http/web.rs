//! The web app's files.

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use tower_http::services::ServeDir;

use crate::app::App;
use crate::error::Error;

/// Serves a file, compressed if the folder has it so. Any other page is one that the app draws.
pub async fn serve(State(app): State<App>, request: Request) -> Response {
    let path = request.uri().path();
    if path == "/api" || path.starts_with("/api/") {
        return super::no_route().await.into_response();
    }
    let Some(folder) = &app.config.web else {
        let message = "This server has only the API. Start it with --web to serve the web app.";
        return (StatusCode::NOT_FOUND, message).into_response();
    };
    // Their names hold a hash of their contents.
    let is_asset = path.starts_with("/assets/");
    let mut files = ServeDir::new(folder)
        .append_index_html_on_directories(false)
        .precompressed_br()
        .precompressed_gzip();

    let (mut parts, _) = request.into_parts();
    if !is_asset {
        // A date cannot tell that an older version of the app has been put back.
        parts.headers.remove(header::IF_MODIFIED_SINCE);
    }
    let mut answer = files.try_call(Request::from_parts(parts.clone(), Body::empty())).await;
    if !is_asset && !answer.as_ref().is_ok_and(|found| found.status() != StatusCode::NOT_FOUND) {
        parts.uri = Uri::from_static("/index.html");
        answer = files.try_call(Request::from_parts(parts, Body::empty())).await;
    }
    let mut response = match answer {
        Ok(response) => response.map(Body::new),
        Err(error) => return Error::internal(error).into_response(),
    };
    let keep = is_asset && !response.status().is_client_error();
    let caching = if keep { "public, max-age=31536000, immutable" } else { "no-cache" };
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static(caching));
    response.headers_mut().insert(header::VARY, HeaderValue::from_static("accept-encoding"));
    response
}
