//! What an operator relies on: encryption at rest, upgrades, clean-up, metrics, and senders behind a proxy.

use std::fs;

use serde_json::json;
use sqlx::Row;
use tussock_api::ProblemCode::{NotFound, SignedOut};
use tussock_api::account::Account;
use tussock_api::deploy::SigningKey;
use tussock_server::Server;

use crate::support::{Fleet, Service, eventually};

#[tokio::test]
async fn signing_keys_open_only_with_the_secret_key_which_can_be_replaced() {
    let service = Service::start().await;
    let (user, seed) = (service.user("olga").await, [7; 32]);
    let Account { workspace, .. } = user.get("/account").await.json();
    let key_id =
        tussock_update::key_id(&tussock_update::host::SigningKey::from_seed(&seed).public());
    // As a version without the vault stored it.
    let bare = format!("'{workspace}', {key_id}, '\\x{}'", hex::encode(seed));
    service
        .sql(&format!("insert into signing_keys (workspace_id, key_id, seed) values ({bare})"))
        .await;
    let service = service.restart().await;
    let stored: Vec<u8> = service.sql("select seed from signing_keys").await[0].get(0);
    assert!(!stored.windows(8).any(|bytes| bytes == &seed[..8]));

    let Service { server, mut config, data } = service;
    server.shutdown().await.unwrap();
    let file = data.path().join("secret-key");
    let old = fs::read_to_string(&file).unwrap().trim().to_owned();
    fs::remove_file(&file).unwrap();
    config.secret_key = Some("a new secret key, of a fair length".into());
    let refusal = Server::start(config.clone()).await.err().unwrap().to_string();
    assert!(refusal.contains("TUSSOCK_OLD_SECRET_KEY"), "{refusal}");
    for old in [Some(old), None] {
        config.old_secret_key = old;
        let server = eventually(async || Server::start(config.clone()).await.ok()).await;
        assert_eq!(
            user.at(&server.url()).get("/signing-key").await.json::<SigningKey>().key_id,
            key_id
        );
        server.shutdown().await.unwrap();
    }
    assert!(!file.exists());
}

#[tokio::test]
async fn signing_keys_whose_secret_key_is_lost_are_given_up_only_by_the_code_for_that_loss() {
    let service = Service::start().await;
    let user = service.user("olga").await;
    let project = user.new_project().await;
    let lost: SigningKey = user.get("/signing-key").await.json();
    let Service { server, mut config, data } = service;
    server.shutdown().await.unwrap();
    config.discard_keys = Some("true".into());
    for _ in 0..2 {
        fs::remove_file(data.path().join("secret-key")).unwrap();
        let refusal = Server::start(config.clone()).await.err().unwrap().to_string();
        let (_, code) = refusal.split_once("TUSSOCK_DISCARD_KEYS=").unwrap();
        config.discard_keys = code.split(' ').next().map(str::to_owned);
        let server = eventually(async || Server::start(config.clone()).await.ok()).await;
        let user = user.at(&server.url());
        assert_eq!(user.reopen(&project).await, project);
        assert_ne!(user.get("/signing-key").await.json::<SigningKey>().key_id, lost.key_id);
        server.shutdown().await.unwrap();
    }
}

#[tokio::test]
async fn a_database_is_upgraded_at_the_start_and_a_newer_one_is_left_alone() {
    let service = Service::start().await;
    service.sql("create database older").await;
    let mut config = service.config.clone();
    let url = service.database_url().replace("///postgres", "///older");
    let older = sqlx::PgPool::connect(&url).await.unwrap();
    sqlx::migrate!().run_to(1, &older).await.unwrap();
    let first = "with workspace as (insert into workspaces default values returning id)
                 insert into accounts (workspace_id, name, name_key, password_hash) select id, 'Ada', 'ada', '' from workspace";
    sqlx::raw_sql(first).execute(&older).await.unwrap();
    config.database_url = Some(url);
    for replica in
        <[_; 2]>::from(tokio::join!(Server::start(config.clone()), Server::start(config.clone())))
    {
        replica.unwrap().shutdown().await.unwrap();
    }
    let kind: String = sqlx::query_scalar("select kind from accounts where not is_disabled")
        .fetch_one(&older)
        .await
        .unwrap();
    assert_eq!(kind, "password");
    sqlx::raw_sql("insert into _sqlx_migrations values (9999, '', now(), true, '', 0)")
        .execute(&older)
        .await
        .unwrap();
    assert!(Server::start(config).await.err().unwrap().to_string().contains("a newer one"));
    older.close().await;
    service.stop().await;
}

#[tokio::test]
async fn old_guests_builds_and_firmware_go_but_nothing_that_is_needed() {
    let service = Service::start_with(|config| config.guest_days = 20).await;
    let (gone, recent, user) =
        (service.guest().await, service.guest().await, service.user("olga").await);
    gone.post("/tokens", json!({ "name": "ci" })).await.ok();
    let lost = gone.new_project().await;
    let mut fleet = Fleet::of(service, user, 1).await;
    let spare = fleet.build(&[("a", "spare")]).await;
    let released = fleet.release("2", &[("a", "2")]).await.build;
    let newest = fleet.build(&[("a", "newest")]).await;
    let Fleet { service, user, boards, .. } = fleet;
    drop(boards);
    let Account { id, .. } = recent.get("/account").await.json();
    let age = format!(
        "update credentials set used_at = now() - interval '21 days' where account_id <> '{id}';
         update builds set created_at = created_at - interval '31 days';
         update artifacts set stored_at = now() - interval '1 hour'"
    );
    service.sql(&age).await;
    let files = |service: &Service| {
        fs::read_dir(service.data.path().join("artifacts/firmware")).unwrap().count()
    };
    assert_eq!(files(&service), 4);

    let service = service.restart().await;
    eventually(async || (files(&service) == 3).then_some(())).await;
    let [gone, recent, user] = [gone, recent, user].map(|client| client.at(&service.server.url()));
    gone.get("/account").await.refused(SignedOut);
    assert!(
        service.sql(&format!("select from projects where id = '{}'", lost.id)).await.is_empty()
    );
    recent.get("/account").await.ok();
    user.get(&format!("/builds/{spare}")).await.refused(NotFound);
    for build in [released, newest] {
        user.get(&format!("/builds/{build}/firmware")).await.ok();
    }
    service.stop().await;
}

#[tokio::test]
async fn the_metrics_have_the_queue_and_each_route_and_nothing_that_a_sender_wrote() {
    let service =
        Service::start_with(|config| config.metrics_address = "127.0.0.1:0".parse().ok()).await;
    let user = service.guest().await;
    for _ in 0..2 {
        user.build(&user.new_project().await, false).await;
    }
    user.get("/planted").await.refused(NotFound);
    user.get("/projects/planted").await.refused(NotFound);
    let reader = crate::support::Client::new(&format!(
        "http://{}",
        service.server.metrics_address().unwrap()
    ));
    let text = String::from_utf8(reader.page("/metrics", "").await.ok().body.clone()).unwrap();
    for line in [
        "tussock_builds_queued 2.0",
        "tussock_build_demand 1.0",
        "tussock_database_up 1.0",
        r#"tussock_requests_total{route="POST /api/v1/projects/{project}/builds",status="200"} 2"#,
    ] {
        assert!(text.lines().any(|it| it == line), "{line} is not in {text}");
    }
    assert!(!text.contains("planted"));
    service.stop().await;
}

#[tokio::test]
async fn a_sender_is_who_our_own_proxies_say() {
    let mut service =
        Service::start_with(|config| config.public_url = Some("https://ide.example".into())).await;
    for (proxies, forwarded, sender) in [
        (0, "192.0.2.1", "127.0.0.1"),
        (1, "192.0.2.1, 192.0.2.2", "192.0.2.2"),
        (2, "nonsense,[2001:db8::1]:4711, 192.0.2.2", "2001:db8::1"),
        (2, "192.0.2.2", "127.0.0.1"),
    ] {
        service.config.proxies = proxies;
        let replica = service.replica().await;
        let mut client = service.anonymous().at(&replica.url());
        client.headers.insert("x-forwarded-for", forwarded.parse().unwrap());
        assert!(
            client.command("/guests").await.ok().headers.contains_key("strict-transport-security")
        );
        let key: String = service.sql("delete from throttles returning key").await[0].get(0);
        assert_eq!(key, format!("arrival {sender}"));
        replica.shutdown().await.unwrap();
    }
    service.stop().await;
}

#[test]
fn the_manual_has_every_variable() {
    let manual = include_str!("../../../docs/configuration.md");
    let source =
        [include_str!("../../src/config/mod.rs"), include_str!("../../src/config/school.rs")]
            .concat();
    let names = Vec::from_iter(
        source.split('"').filter(|text| text.starts_with("TUSSOCK_") && !text.contains([' ', ':'])),
    );
    assert!(names.len() > 15);
    assert_eq!(
        Vec::from_iter(names.iter().filter(|name| !manual.contains(&format!("`{name}`")))),
        [&""; 0]
    );
}

#[tokio::test]
async fn a_firmware_that_was_changed_in_its_store_is_refused_and_built_again() {
    let service = Service::start().await;
    let user = service.guest().await;
    let project = user.new_project().await;
    let path = format!("/builds/{}/firmware", user.build(&project, false).await.id);
    service.runner().build_next(b"firmware").await;
    let file =
        fs::read_dir(service.data.path().join("artifacts/firmware")).unwrap().next().unwrap();
    fs::write(file.unwrap().path(), "malware").unwrap();
    user.get(&path).await.refused(tussock_api::ProblemCode::WrongState);
    user.build(&project, false).await;
    service.runner().build_next(b"firmware").await;
    assert_eq!(user.get(&path).await.ok().body, b"firmware");
    service.stop().await;
}
