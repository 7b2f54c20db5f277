use axum::http::{HeaderMap, StatusCode};
use hmac::{Hmac, Mac};
use reqwest::Method;
use serde_json::json;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use tussock_api::ProblemCode::{Invalid, WrongState};
use tussock_api::telemetry::{Alert, AlertKind, IssuedWebhook, Webhook};

use crate::support::{Fleet, Service, eventually, soon};

/// A webhook on loopback, which redirects its first request and takes the rest.
struct Receiver {
    url: String,
    requests: mpsc::UnboundedReceiver<(HeaderMap, String)>,
    _server: AbortOnDropHandle<()>,
}

impl Receiver {
    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let (sender, requests) = mpsc::unbounded_channel();
        let first = std::sync::Arc::new(std::sync::Once::new());
        let take = move |headers: HeaderMap, body: String| async move {
            let mut status = StatusCode::OK;
            first.call_once(|| status = StatusCode::TEMPORARY_REDIRECT);
            sender.send((headers, body)).unwrap();
            (status, [("location", "/elsewhere")])
        };
        let routes = axum::Router::new().fallback(take);
        let server = tokio::spawn(async { axum::serve(listener, routes).await.unwrap() });
        Receiver { url, requests, _server: AbortOnDropHandle::new(server) }
    }

    async fn next(&mut self, secret: &str) -> Alert {
        let (headers, body) = soon(self.requests.recv()).await.unwrap();
        let signature =
            hex::decode(&headers["tussock-signature"].as_bytes()["sha256=".len()..]).unwrap();
        let signer = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap();
        signer.chain_update(&body).verify_slice(&signature).unwrap();
        serde_json::from_str(&body).unwrap()
    }
}

#[tokio::test]
async fn alerts_are_signed_come_in_order_and_are_sent_again_after_a_failure() {
    let service = Service::start_with(|config| config.private_webhooks = true).await;
    let (user, mut receiver) = (service.user("olga").await, Receiver::start().await);
    let mut fleet = Fleet::of(service, user.clone(), 2).await;
    user.command("/webhook/test").await.refused(WrongState);
    let IssuedWebhook { secret } =
        user.send(Method::PUT, "/webhook", json!({ "url": receiver.url })).await.json();
    user.command("/webhook/test").await.ok();
    let first = receiver.next(&secret).await;
    let failure = eventually(async || user.get("/webhook").await.json::<Webhook>().failure).await;
    assert_eq!(
        (first.kind, failure.as_str()),
        (AlertKind::Test, "The webhook answered 307 Temporary Redirect.")
    );

    let release = fleet.release("2.0", &[("a", "faulty"), ("b", "1")]).await;
    let rollout = fleet.roll_out(&release, json!({ "soak_seconds": 600 })).await;
    assert_eq!(receiver.next(&secret).await, first);
    let (fault, halt) = (receiver.next(&secret).await, receiver.next(&secret).await);
    assert!(
        fault.kind == AlertKind::NewFault && fault.text.contains("of a at src/parse.rs:7"),
        "{fault:?}"
    );
    assert_eq!((halt.kind, halt.rollout), (AlertKind::RolloutHalted, Some(rollout.id)));
    fleet.stop().await;
}

#[tokio::test]
async fn a_private_address_is_refused_when_it_is_set_and_when_it_would_be_dialled() {
    let mut service = Service::start_with(|config| config.private_webhooks = true).await;
    let (user, receiver) = (service.guest().await, Receiver::start().await);
    user.send(Method::PUT, "/webhook", json!({ "url": receiver.url })).await.ok();
    service.config.private_webhooks = false;
    let service = service.restart().await;
    let user = user.at(&service.server.url());

    let refusal = user
        .send(Method::PUT, "/webhook", json!({ "url": receiver.url }))
        .await
        .refused(Invalid)
        .message;
    user.command("/webhook/test").await.ok();
    assert_eq!(
        eventually(async || user.get("/webhook").await.json::<Webhook>().failure).await,
        refusal
    );
    assert!(refusal.contains("TUSSOCK_PRIVATE_WEBHOOKS") && receiver.requests.is_empty());
    service.stop().await;
}
