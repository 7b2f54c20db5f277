//! Who may use each route. The routes come from the API's description, so a new one is tested too.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Method;
use serde_json::{Value, json};
use tussock_api::ProblemCode::{Forbidden, NotFound, SignedOut, StaleSave};
use tussock_api::account::{Account, IssuedToken};
use tussock_api::workspace::Role;
use uuid::Uuid;

use crate::support::{Classroom, Client, Fleet, RUNNER_TOKEN, Service, eventually};

struct Route {
    method: Method,
    path: String,
    schemes: Vec<String>,
    /// The least that it takes in its workspace, if it acts in one.
    role: Option<Role>,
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
                role: serde_json::from_value(operation["security"][0]["session"][0].clone())
                    .unwrap(),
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

    fn name(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    /// A body that the owner could send, so that only the caller can be the reason for a refusal.
    fn valid_body(&self, owned: &Owned) -> Value {
        let scope = json!({ "release": owned["release"] });
        match self.body_type.as_deref() {
            None | Some("NewBuild" | "NewDeploy") => json!({}),
            Some("Rename" | "NewWorkspace" | "NewClass" | "StudentEdit") => {
                json!({ "name": "Taken over" })
            }
            Some("Save") => {
                json!({ "base_version": 2, "changes": { "src/main.rs": "taken over" } })
            }
            Some("NewProject") => json!({ "template": "blink" }),
            Some("ButtonInput") => json!({ "name": "button0", "pressed": true }),
            Some("ConsoleInput") => json!({ "text": "hello" }),
            Some("Signal") => json!({ "pin": "pin0", "hertz": 100 }),
            Some("SensorInput") => json!({ "name": "slider", "value": 1 }),
            Some("Flash") => json!({ "build": owned["build"] }),
            Some("NewReplay") => json!({ "handler": "a", "input": {} }),
            Some("RoleChange") => json!({ "role": "owner" }),
            Some("NewInvitation") => json!({ "name": "me", "role": "owner" }),
            Some("BoardEdit") => json!({ "select": {}, "add_tags": ["taken"] }),
            Some("NewVirtualBoards") => {
                json!({ "build": owned["build"], "count": 1, "group": "more" })
            }
            Some("PowerSwitch") => json!({ "power": "on" }),
            Some("Harvester") => json!({ "period": { "on_us": 5000, "off_us": 20000 } }),
            Some("NewRelease") => json!({ "name": "taken", "build": owned["build"] }),
            Some("Scope") => scope,
            Some("NewRollout") => json!({ "scope": scope }),
            Some("Rollback") => json!({ "component": "a" }),
            Some("NewWebhook") => json!({ "url": owned["webhook"] }),
            Some("NewAssignment") => json!({ "name": "Taken over", "starter": owned["project"] }),
            Some("RosterUpload") => json!({ "base64": "QW5uIFJvZQ==" }),
            Some("Seating" | "NewFix" | "HelpRequest" | "Fork" | "NewFork" | "Restore") => {
                json!({})
            }
            Some("Breakpoints") => json!({ "breakpoints": [] }),
            Some("DebugCommand") => json!({ "action": "pause" }),
            Some("BoardAction") => json!({ "kind": "hand-out" }),
            Some("NewFixCopy") => json!({ "project": owned["work"] }),
            Some("Question") => {
                json!({ "version": 1, "file": "src/main.rs", "about": { "kind": "hover", "at": { "line": 1, "column": 1 } } })
            }
            Some(other) => panic!("add an example of {other} here"),
        }
    }
}

/// One of each thing that a path or a body can name.
type Owned = BTreeMap<&'static str, String>;

/// Gives an organisation one of everything.
async fn furnish(fleet: &mut Fleet, path: &str, room: &Classroom) -> Owned {
    let owner = fleet.user.clone();
    let release = fleet.release("2.0", &[("a", "faulty"), ("b", "1")]).await;
    let rollout = fleet
        .roll_out(&release, json!({ "soak_seconds": 600, "gates": { "faults_per_hour": null } }))
        .await;
    let first_id = async |list: &str, pointer: &str| {
        eventually(async || {
            Some(owner.get(list).await.json::<Value>().pointer(pointer)?.as_str()?.to_owned())
        })
        .await
    };
    let fault = first_id("/fleet/faults", "/0/latest/0/id").await;
    let project = owner.new_project().await;
    owner.save(&project, 1, "second").await.ok();
    let conflict = owner.save(&project, 1, "stale").await.refused(StaleSave).conflict.unwrap();
    let code: Value = owner.command("/pairing-codes").await.json();
    owner.post("/pairings", json!({ "code": code["code"], "name": "bench" })).await.ok();
    let member: Account =
        fleet.service.member(&owner, path, "viewer").await.get("/account").await.json();
    owner
        .post(&format!("{path}/invitations"), json!({ "name": "ada", "role": "viewer" }))
        .await
        .ok();
    let work = room.work(0).await;
    let collections = format!("{}/collections", room.task);
    owner.command(&collections).await.ok();
    let binned = owner.new_project().await.id;
    owner.delete(&format!("/projects/{binned}")).await.ok();
    BTreeMap::from([
        ("class", room.assignment.class.to_string()),
        ("student", room.students[0].card.student.to_string()),
        ("assignment", room.assignment.id.to_string()),
        ("collection", first_id(&collections, "/0/id").await),
        ("work", work.id.to_string()),
        ("binned", binned.to_string()),
        ("workspace", project.workspace.to_string()),
        ("member", member.id.to_string()),
        ("invitation", first_id(&format!("{path}/invitations"), "/0/id").await),
        ("project", project.id.to_string()),
        ("version", "1".to_owned()),
        ("conflict", conflict.to_string()),
        ("build", release.build.to_string()),
        ("board", fleet.boards[0].id.to_string()),
        ("fault", fault),
        ("pairing", first_id("/pairings", "/0/id").await),
        ("release", release.id.to_string()),
        ("rollout", rollout.id.to_string()),
        ("webhook", format!("{}/no-webhook", fleet.service.server.url())),
    ])
}

/// The routes that take more than their method says, or less. Otherwise viewers read, and developers change.
const EXCEPTIONS: &[(&str, Role)] = &[
    ("POST /projects/{project}/questions", Role::Viewer),
    ("GET /agents/tunnel", Role::Developer),
    ("GET /classes/{class}/cards", Role::Developer),
    ("GET /projects/{project}/share", Role::Developer),
    ("POST /rollout-previews", Role::Viewer),
    ("POST /workspaces/{workspace}/leave", Role::Viewer),
    ("GET /agents/connect", Role::Developer),
    ("GET /audit", Role::Developer),
    ("GET /audit.csv", Role::Developer),
    ("POST /signing-key", Role::Owner),
    ("GET /webhook", Role::Owner),
    ("PUT /webhook", Role::Owner),
    ("DELETE /webhook", Role::Owner),
    ("POST /webhook/test", Role::Owner),
    ("PATCH /workspaces/{workspace}", Role::Owner),
    ("DELETE /workspaces/{workspace}", Role::Owner),
    ("GET /workspaces/{workspace}/invitations", Role::Owner),
    ("POST /workspaces/{workspace}/invitations", Role::Owner),
    ("DELETE /workspaces/{workspace}/invitations/{invitation}", Role::Owner),
    ("PUT /workspaces/{workspace}/members/{member}", Role::Owner),
    ("DELETE /workspaces/{workspace}/members/{member}", Role::Owner),
];

/// Tries every route that acts in a workspace as a stranger, and as a member with that role.
async fn try_every_route_as(role: Role) {
    let service = Service::start_with(|config| config.private_webhooks = true).await;
    let (owner, path) = service.organisation().await;
    let mut fleet = Fleet::of(service, owner.clone(), 1).await;
    let room = Classroom::open(&fleet.service, &owner, "Ada Okafor\n").await;
    let owned = furnish(&mut fleet, &path, &room).await;
    let workspace = Some(owned["workspace"].parse().unwrap());
    let member = fleet.service.member(&owner, &path, json!(role).as_str().unwrap()).await;
    let token = async |user: &Client, new: Value| {
        user.with_token(&user.post("/tokens", new).await.json::<IssuedToken>().secret)
    };
    let stranger = fleet.service.guest().await.in_workspace(workspace);
    let elsewhere = owner.get("/account").await.json::<Account>().workspace;
    let strangers = [
        token(&stranger, json!({ "name": "ci" })).await,
        token(&owner, json!({ "name": "private", "workspace": elsewhere })).await,
        stranger,
        room.students[0].client.in_workspace(workspace),
    ];
    let limited = [
        token(&owner, json!({ "name": "limited", "role": role })).await,
        token(&member, json!({ "name": "presumptuous", "role": "owner" })).await,
        member.clone(),
    ];

    let mut routes = routes(&owner).await;
    // An enrolment is in no organisation, but at a desk.
    routes.retain(|route| route.role.is_some() && !route.path.starts_with("/enrolments"));
    assert!(routes.len() >= 115, "{}", routes.len());
    let state = async || {
        let lists =
            ["/audit", "/projects", "/releases", &format!("/projects/{}", owned["project"])];
        futures_util::future::join_all(
            lists.map(async |list| owner.get(list).await.json::<Value>()),
        )
        .await
    };
    let before = state().await;
    for route in &routes {
        let (path, body) = (route.path_with(|name| owned[name].clone()), route.valid_body(&owned));
        let usual = if route.method == Method::GET { Role::Viewer } else { Role::Developer };
        let needed = EXCEPTIONS
            .iter()
            .find(|(name, _)| *name == route.name())
            .map_or(usual, |(_, role)| *role);
        assert_eq!(route.role, Some(needed), "{}", route.name());
        for client in &strangers {
            let theirs = client.send(route.method.clone(), &path, &body).await;
            let nowhere = client.in_workspace(Some(Uuid::new_v4()));
            let missing = nowhere.send(route.method.clone(), &route.any_path(), &body).await;
            assert_eq!(theirs.refused(NotFound), missing.refused(NotFound), "{}", route.name());
        }
        for client in limited.iter().filter(|_| role < needed) {
            client.send(route.method.clone(), &path, &body).await.refused(Forbidden);
        }
    }
    assert_eq!(state().await, before);

    // The other requests do work, with the ones that end something last.
    routes.retain(|route| route.role <= Some(role));
    routes.sort_by_key(|route| {
        let last = route.path.rsplit('/').next().unwrap();
        let endings = [
            "{collection}",
            "{student}",
            "{assignment}",
            "{class}",
            "rollback",
            "abort",
            "withdraw",
            "stop",
            "{board}",
            "{project}",
            "leave",
        ];
        let ending = endings
            .iter()
            .position(|ending| *ending == last)
            .filter(|_| route.method == Method::POST || route.method == Method::DELETE);
        (ending, route.method == Method::DELETE, route.method != Method::GET, last == "test")
    });
    for route in &routes {
        let request =
            member.request(route.method.clone(), &route.path_with(|name| owned[name].clone()));
        let status = request.json(&route.valid_body(&owned)).send().await.unwrap().status();
        // Only a member is told why these cannot be done to these things.
        let is_answered = match route.name().as_str() {
            "POST /builds/{build}/replays"
            | "GET /agents/connect"
            | "GET /agents/tunnel"
            | "PUT /agents/tunnel"
            | "POST /imports" => status == 400,
            // The board is not a real one, and the project has just left the bin.
            "PUT /classes/{class}/boards/{board}"
            | "POST /classes/{class}/boards/{board}/blink"
            | "DELETE /bin/{binned}" => status == 404,
            "POST /projects/{project}/checks" | "POST /projects/{project}/fixes" => status == 409,
            "POST /rollouts" | "DELETE /workspaces/{workspace}" => status == 409,
            "PUT /boards/{board}/breakpoints" | "POST /boards/{board}/debugger" => status == 409,
            "POST /rollouts/{rollout}/rollback" => status.is_success(),
            name if ["flash", "blink", "hand-over", "deploys", "rollback"]
                .iter()
                .any(|it| name.ends_with(it)) =>
            {
                status == 409
            }
            _ => status.is_success(),
        };
        assert!(is_answered, "{}: {status}", route.name());
    }
    fleet.stop().await;
}

#[tokio::test]
async fn a_viewer_reads_and_changes_nothing_and_a_stranger_learns_nothing() {
    try_every_route_as(Role::Viewer).await;
}

#[tokio::test]
async fn a_developer_does_all_but_an_owners_part() {
    try_every_route_as(Role::Developer).await;
}

#[tokio::test]
async fn an_owner_may_use_every_route() {
    try_every_route_as(Role::Owner).await;
}

#[tokio::test]
async fn a_student_reaches_nothing_at_another_desk_and_a_teacher_only_reads_there() {
    let service = Service::start().await;
    let room = Classroom::open(&service, &service.user("rao").await, "Ada Okafor\nBen Ito\n").await;
    let (ada, work) = (&room.students[0], room.work(0).await);
    ada.client.save(&work, 1, "second").await.ok();
    let conflict = ada.client.save(&work, 1, "stale").await.refused(StaleSave).conflict.unwrap();
    let build = ada.client.build(&work, false).await.id;
    let hers = [
        ("workspace", work.workspace),
        ("project", work.id),
        ("conflict", conflict),
        ("build", build),
        ("board", work.board),
        ("enrolment", ada.card.student),
        ("assignment", room.assignment.id),
    ];
    let hers = Owned::from(hers.map(|(name, id)| (name, id.to_string())));
    let [ben, teacher] =
        [&room.students[1].client, &room.teacher].map(|it| it.in_workspace(Some(work.workspace)));
    let mut routes = routes(&teacher).await;
    routes.retain(|route| {
        let first = route.path.split(['{', '}']).nth(1).unwrap_or("workspace");
        route.role.is_some() && first != "assignment" && hers.contains_key(first)
    });
    assert!(routes.len() >= 80, "{}", routes.len());
    for route in routes {
        let path = route.path_with(|name| hers.get(name).cloned().unwrap_or("1".into()));
        ben.send(route.method.clone(), &path, json!({})).await.refused(NotFound);
        if route.role > Some(Role::Viewer) {
            teacher.send(route.method, &path, json!({})).await.refused(Forbidden);
        }
    }
    assert_eq!(teacher.reopen(&work).await.files["src/main.rs"], "second");
    service.stop().await;
}

#[tokio::test]
async fn nothing_of_anothers_is_reached_through_something_of_ones_own() {
    let service = Service::start().await;
    let (owner, stranger) = (service.guest().await, service.guest().await);
    let project = owner.new_project().await;
    owner.save(&project, 1, "second").await.ok();
    let conflict = owner.save(&project, 1, "stale").await.refused(StaleSave).conflict.unwrap();
    let issued: IssuedToken = owner.post("/tokens", json!({ "name": "ci" })).await.json();
    let before = owner.reopen(&project).await;

    let own = stranger.new_project().await.id;
    stranger.get(&format!("/projects/{own}/conflicts/{conflict}")).await.refused(NotFound);
    let save = json!({ "base_version": 1, "changes": {}, "resolves": [conflict] });
    stranger.post(&format!("/projects/{own}/saves"), save).await.ok();
    stranger.delete(&format!("/tokens/{}", issued.token.id)).await.refused(NotFound);
    assert_eq!(owner.with_token(&issued.secret).reopen(&project).await, before);

    let mut accounts = routes(&owner).await;
    accounts.retain(|route| route.role.is_none() && route.schemes.contains(&"session".into()));
    let expected = [
        "DELETE /tokens/{token}",
        "GET /account",
        "GET /enrolments",
        "GET /tokens",
        "GET /workspaces",
        "POST /memberships",
        "POST /tokens",
        "POST /workspaces",
        "PUT /account/password",
    ];
    assert_eq!(Vec::from_iter(BTreeSet::from_iter(accounts.iter().map(Route::name))), expected);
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
                open.insert(route.name());
                continue;
            }
        };
        if route.schemes == ["administrator"] {
            user.send(route.method.clone(), &route.any_path(), json!({})).await.refused(Forbidden);
        }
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
        "GET /connection-check",
        "GET /crates",
        "GET /health",
        "GET /reference",
        "GET /school",
        "GET /school/callback",
        "GET /site",
        "GET /templates",
        "POST /accounts",
        "POST /class-sessions",
        "POST /guests",
        "POST /pairings",
        "POST /school/sign-ins",
        "POST /session",
        "POST /shared",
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
