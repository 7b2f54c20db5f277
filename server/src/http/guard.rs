//! Middleware that protects users from other sites and from their own lost connections, and tells who they are.

use std::net::SocketAddr;

use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;
use reqwest::Url;
use tussock_api::ProblemCode;

use crate::app::App;
use crate::config::is_loopback;
use crate::error::{Error, Result};

/// Monaco writes styles inline, and the app itself is WebAssembly.
const CONTENT_SECURITY_POLICY: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; \
    style-src 'self' 'unsafe-inline'; img-src 'self' data:; font-src 'self' data:; \
    object-src 'none'; base-uri 'self'; form-action 'self'; frame-ancestors 'none'";

pub async fn protective_headers(State(app): State<App>, mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    // On the loopback it would bind every other program's port too.
    let url = app.config.public_url.as_deref().and_then(|url| url.parse().ok());
    if url.is_some_and(|url: Url| url.scheme() == "https" && !is_loopback(&url)) {
        response.headers_mut().insert(
            header::STRICT_TRANSPORT_SECURITY,
            HeaderValue::from_static("max-age=31536000"),
        );
    }
    response
}

/// Takes the sender's address from the outermost of our own proxies. What comes before that, the sender wrote.
pub async fn behind_proxies(State(app): State<App>, mut request: Request) -> Request {
    let headers = request.headers().get_all("x-forwarded-for").iter();
    let mut hops = headers.flat_map(|value| value.as_bytes().split(|byte| *byte == b',')).rev();
    let hop = app.config.proxies.checked_sub(1).and_then(|skipped| hops.nth(skipped as usize));
    let hop = hop.and_then(|hop| str::from_utf8(hop).ok()).unwrap_or_default().trim();
    if let Ok(address) = hop.parse().or_else(|_| hop.parse().map(|ip| SocketAddr::new(ip, 0))) {
        request.extensions_mut().insert(ConnectInfo(address));
    }
    request
}

/// Refuses a change or a WebSocket that another origin's page asks for. `SameSite` is not enough,
/// since every port and sibling of a host counts as the same site.
pub async fn same_origin(State(app): State<App>, request: Request, next: Next) -> Result<Response> {
    let headers = request.headers();
    let only_reads = request.method().is_safe() && !headers.contains_key(header::UPGRADE);
    if only_reads || is_ours(headers, app.config.public_url.as_deref()) {
        return Ok(next.run(request).await);
    }
    Err(Error::new(
        ProblemCode::Forbidden,
        "This request came from another site's page. If it came from Tussock's own, through a \
         proxy, set TUSSOCK_PUBLIC_URL on the server to the address in the browser.",
    ))
}

/// A request with neither header is not from a browser, so its cookie was not added for it.
fn is_ours(headers: &HeaderMap, public_url: Option<&str>) -> bool {
    let value = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    match (value("sec-fetch-site"), value("origin")) {
        (Some(site), _) => site == "same-origin" || site == "none",
        (None, Some(origin)) => {
            let host = origin.split_once("://").map(|(_, host)| host);
            Some(origin) == public_url || host.is_some() && host == value("host")
        }
        (None, None) => true,
    }
}

/// Completes a change whose sender has gone, such as the last save of a tab that is closing. A
/// handler is otherwise dropped with its connection.
pub async fn finish_changes(request: Request, next: Next) -> Result<Response> {
    if request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    Ok(tokio::spawn(next.run(request)).await?)
}
