//! Who may use each route. The routes come from the API's description, so a new one is tested too.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Method;
use serde_json::{Value, json};
use tussock_api::ProblemCode::{Forbidden, NotFound, SignedOut, StaleSave};
use tussock_api::account::IssuedToken;
use tussock_api::board::BoardState;
use tussock_api::project::ProjectSummary;
use uuid::Uuid;

use crate::support::{Client, LoadingBoard, RUNNER_TOKEN, Service};

struct Route {
    method: Method,
    path: String,
    schemes: Vec<String>,
    body_type: Option<String>,
}

async fn routes(client: &Client) -> Vec<Route> {
    let description: Value = client.get("/openapi.json").await.json();
    let mut routes = Vec::new();
    for (path, item) in description["paths"].as_object().unwrap() {
        for (method, operation) in
            item.as_object().unwrap().iter().filter(|(key, _)| *key != "parameters")
        {
            let security = operation["security"].as_array().unwrap().iter();
            let body =
                operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].as_str();
            routes.push(Route {
                method: method.to_uppercase().parse().unwrap(),
                path: path.clone(),
                schemes: security
                    .flat_map(|entry| entry.as_object().unwrap().keys().cloned())
                    .collect(),
                body_type: body.map(|name| name.rsplit('/').next().unwrap().to_owned()),
            });
        }
    }
    routes
}

impl Route {
    fn path_with(&self, value: impl Fn(&str) -> String) -> String {
        let parts = self.path.split('/').map(|part| match part.strip_prefix('{') {
            Some(name) => value(name.trim_end_matches('}')),
            None => part.to_owned(),
        });
        parts.collect::<Vec<_>>().join("/")
    }

    fn any_path(&self) -> String {
        self.path_with(
            |name| if name == "version" { "1".into() } else { Uuid::new_v4().to_string() },
        )
    }

    /// A body that the owner could send, so that only the caller can be the reason for a refusal.
    fn valid_body(&self) -> Value {
        match self.body_type.as_deref() {
            None | Some("NewBuild" | "NewDeploy") => json!({}),
            Some("Rename") => json!({ "name": "Taken over" }),
            Some("Save") => {
                json!({ "base_version": 2, "changes": { "src/main.rs": "taken over" } })
            }
            Some("ButtonInput") => json!({ "name": "button0", "pressed": true }),
            Some("ConsoleInput") => json!({ "text": "hello" }),
            Some("Signal") => json!({ "pin": "pin0", "hertz": 100 }),
            Some("Flash") => json!({ "build": Uuid::nil() }),
            Some("NewReplay") => json!({ "handler": "a", "input": {} }),
            Some(other) => panic!("add an example of {other} here"),
        }
    }
}

#[tokio::test]
async fn nobody_reaches_what_another_account_owns_on_any_route() {
    let service = Service::start().await;
    let owner = service.guest().await;
    let mut board = LoadingBoard::start(&service, &owner).await;
    owner.post(&board.path("deploys"), json!({ "stopped": ["a"] })).await.ok();
    board.install().await;
    let project = board.project.clone();
    owner.save(&project, 1, "second").await.ok();
    let conflict = owner.save(&project, 1, "stale").await.refused(StaleSave).conflict.unwrap();
    let token: IssuedToken = owner.post("/tokens", json!({ "name": "ci" })).await.json();
    let code: Value = owner.post("/pairing-codes", json!({})).await.json();
    service
        .anonymous()
        .post("/pairings", json!({ "code": code["code"], "name": "bench" }))
        .await
        .ok();
    let pairings: Value = owner.get("/pairings").await.json();
    let before = owner.reopen(&project).await;
    let owned = BTreeMap::from([
        ("project", project.id.to_string()),
        ("version", "1".to_owned()),
        ("conflict", conflict.to_string()),
        ("build", before.last_build.as_ref().unwrap().id.to_string()),
        ("board", project.board.to_string()),
        ("token", token.token.id.to_string()),
        ("pairing", pairings[0]["id"].as_str().unwrap().to_owned()),
    ]);

    let stranger = service.guest().await;
    let issued: IssuedToken = stranger.post("/tokens", json!({ "name": "ci" })).await.json();
    let mut routes = routes(&stranger).await;
    routes.retain(|route| route.schemes.contains(&"session".into()) && route.path.contains('{'));
    assert!(routes.len() >= 21);
    for route in &routes {
        let path = route.path_with(|name| owned[name].clone());
        for client in [&stranger, &stranger.with_token(&issued.secret)] {
            let theirs = client.send(route.method.clone(), &path, route.valid_body()).await;
            let missing =
                client.send(route.method.clone(), &route.any_path(), route.valid_body()).await;
            assert_eq!(
                theirs.refused(NotFound),
                missing.refused(NotFound),
                "{} {path}",
                route.method
            );
        }
    }
    assert_eq!(stranger.get("/projects").await.json::<Vec<ProjectSummary>>(), []);

    // Someone else's conflict is not reached through a project of one's own either.
    let own = stranger.new_project().await.id;
    stranger.get(&format!("/projects/{own}/conflicts/{conflict}")).await.refused(NotFound);
    let save = json!({ "base_version": 1, "changes": {}, "resolves": [conflict] });
    stranger.post(&format!("/projects/{own}/saves"), save).await.ok();

    assert_eq!(owner.reopen(&project).await, before);
    assert_eq!(owner.board(&project).await.state, BoardState::Running);

    // The same requests do work for the owner, with the ones that end something last.
    routes.sort_by_key(|route| {
        (
            route.method == Method::DELETE,
            route.path.ends_with("/stop") || route.path.ends_with("{project}"),
            usize::MAX - route.path.len(),
        )
    });
    for route in &routes {
        let request =
            owner.request(route.method.clone(), &route.path_with(|name| owned[name].clone()));
        let status = request.json(&route.valid_body()).send().await.unwrap().status();
        // This build has no handler and this board is not real, which only their owner is told.
        let is_answered = match route.path.rsplit('/').next().unwrap() {
            "replays" => status == 400,
            "flash" | "blink" | "release" => status == 409,
            "{board}" if route.method == Method::DELETE => status == 409,
            _ => status.is_success(),
        };
        assert!(is_answered, "{} {}: {status}", route.method, route.path);
    }
    service.stop().await;
}

#[tokio::test]
async fn each_route_takes_only_its_own_kind_of_credential() {
    let service = Service::start().await;
    let (anonymous, user) = (service.anonymous(), service.guest().await);
    let issued: IssuedToken = user.post("/tokens", json!({ "name": "ci" })).await.json();
    let (token, runner) = (user.with_token(&issued.secret), user.with_token(RUNNER_TOKEN));
    let wrong = user.with_token("tussock_0000");

    let mut open = BTreeSet::new();
    for route in routes(&anonymous).await {
        let refused = match route.schemes.first().map(String::as_str) {
            Some("runner") => vec![&anonymous, &wrong, &user, &token],
            Some(_) => vec![&anonymous, &wrong, &runner],
            None => {
                open.insert(format!("{} {}", route.method, route.path));
                continue;
            }
        };
        for client in refused {
            client
                .send(route.method.clone(), &route.any_path(), json!({}))
                .await
                .refused(SignedOut);
        }
    }
    let expected = [
        "DELETE /session",
        "GET /board-types",
        "GET /health",
        "GET /templates",
        "POST /accounts",
        "POST /guests",
        "POST /pairings",
        "POST /session",
    ];
    assert_eq!(Vec::from_iter(open), expected);
    service.stop().await;
}

#[tokio::test]
async fn another_origins_page_changes_nothing_on_any_route() {
    let service =
        Service::start_with(|config| config.public_url = Some("https://IDE.example.org/".into()))
            .await;
    let user = service.guest().await;
    let with = |name: &'static str, value: &str| {
        let mut client = user.clone();
        client.headers.insert(name, value.parse().unwrap());
        client
    };
    let foreign = [
        with("origin", "http://127.0.0.1:1"),
        with("origin", "null"),
        with("sec-fetch-site", "same-site"),
        with("sec-fetch-site", "cross-site"),
    ];
    for route in routes(&user).await.iter().filter(|route| route.method != Method::GET) {
        for client in &foreign {
            client
                .send(route.method.clone(), &route.any_path(), json!({}))
                .await
                .refused(Forbidden);
        }
    }
    with("origin", &service.server.url()).new_project().await;
    with("origin", "https://ide.example.org").new_project().await;
    with("sec-fetch-site", "same-origin").new_project().await;
    service.stop().await;
}

#[tokio::test]
async fn the_description_defines_every_type_that_it_refers_to() {
    let service = Service::start().await;
    let reply = service.anonymous().get("/openapi.json").await;
    let (description, text) = (reply.json::<Value>(), String::from_utf8(reply.body).unwrap());
    let names: BTreeSet<_> = text
        .split("#/components/schemas/")
        .skip(1)
        .filter_map(|rest| rest.split('"').next())
        .collect();
    assert!(names.contains("Diagnostic") && names.contains("Event"));
    for name in names {
        assert!(description["components"]["schemas"][name].is_object(), "{name} is missing");
    }
    service.stop().await;
}
