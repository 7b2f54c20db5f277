//! Administrators, closed sign-up and quotas.

use reqwest::Method;
use serde_json::json;
use tussock_api::ProblemCode::{
    Forbidden, NameTaken, NotFound, Quota, SignedOut, Throttled, WrongPassword, WrongState,
};
use tussock_api::account::{Account, IssuedToken};
use tussock_api::administration::{AccountPage, IssuedPassword, Rights};
use tussock_api::limits::PASSWORD_ATTEMPTS;
use tussock_server::{Config, appoint_administrator};

use crate::support::{Client, Reply, Service};

const PASSWORD: &str = "the first password";
const ACCOUNTS: &str = "/administration/accounts";

async fn start(change: impl FnOnce(&mut Config)) -> (Service, Client) {
    let service = Service::start_with(|config| {
        config.admin_password = Some(PASSWORD.into());
        change(config);
    });
    let service = service.await;
    let admin = service.anonymous().with_cookie_of(&sign_in(&service, "admin", PASSWORD).await);
    (service, admin)
}

async fn sign_in(service: &Service, name: &str, password: &str) -> Reply {
    service.anonymous().post("/session", json!({ "name": name, "password": password })).await
}

async fn set(admin: &Client, whose: &Client, rights: Rights) -> Reply {
    let Account { id, .. } = whose.get("/account").await.json();
    admin.send(Method::PUT, &format!("{ACCOUNTS}/{id}"), rights).await
}

#[tokio::test]
async fn a_closed_service_has_only_the_accounts_that_an_administrator_makes_and_resets() {
    let (service, admin) = start(|config| config.is_open = false).await;
    service.anonymous().command("/guests").await.refused(Forbidden);
    service
        .anonymous()
        .post("/accounts", json!({ "name": "eve", "password": PASSWORD }))
        .await
        .refused(Forbidden);
    let made: IssuedPassword = admin.post(ACCOUNTS, json!({ "name": "Ada" })).await.json();
    admin.post(ACCOUNTS, json!({ "name": "ADA" })).await.refused(NameTaken);
    let ada = admin.with_cookie_of(&sign_in(&service, "ada", &made.password).await);
    let (project, path) = (ada.new_project().await, format!("{ACCOUNTS}/{}", made.account));
    admin.get(&format!("/projects/{}", project.id)).await.refused(NotFound);
    let token = async |user: &Client| {
        user.with_token(
            &user.post("/tokens", json!({ "name": "ci" })).await.json::<IssuedToken>().secret,
        )
    };
    token(&admin).await.get(ACCOUNTS).await.refused(Forbidden);

    let script = token(&ada).await;
    for _ in 0..PASSWORD_ATTEMPTS {
        sign_in(&service, "ada", "forgotten").await.refused(WrongPassword);
    }
    let reset: IssuedPassword = admin.command(&format!("{path}/password")).await.json();
    ada.get("/account").await.refused(SignedOut);
    script.get("/account").await.refused(SignedOut);
    sign_in(&service, "ada", &made.password).await.refused(WrongPassword);
    let ada = admin.with_cookie_of(&sign_in(&service, "ada", &reset.password).await);

    set(&admin, &ada, Rights { is_disabled: true, ..Rights::default() }).await.ok();
    ada.get("/account").await.refused(SignedOut);
    sign_in(&service, "ada", &reset.password).await.refused(Forbidden);
    admin
        .send(Method::PUT, &path, Rights { is_administrator: true, ..Rights::default() })
        .await
        .ok();
    let ada = admin.with_cookie_of(&sign_in(&service, "ada", &reset.password).await);
    assert_eq!(ada.reopen(&project).await, project);
    set(&ada, &ada, Rights::default()).await.refused(WrongState);
    set(&ada, &admin, Rights::default()).await.ok();
    admin.get(ACCOUNTS).await.refused(Forbidden);

    // The variable makes an administrator only while there is none.
    let service = service.restart().await;
    assert!(!sign_in(&service, "admin", PASSWORD).await.json::<Account>().is_administrator);
    let ada = ada.at(&service.server.url());
    for (search, total) in [("", 2), ("AD", 2), ("ada", 1), ("%25", 0), ("%00", 0)] {
        let page: AccountPage = ada.get(&format!("{ACCOUNTS}?search={search}")).await.json();
        assert_eq!((page.total, page.accounts.len()), (total, total as usize), "{search}");
    }
    service.stop().await;
}

#[tokio::test]
async fn whoever_has_the_name_admin_first_gains_nothing_and_the_command_makes_an_administrator() {
    let mut service = Service::start().await;
    service.user("Admin").await;
    service.config.admin_password = Some(PASSWORD.into());
    let service = service.restart().await;
    assert!(
        service.sql("select from accounts where is_administrator or name is null").await.is_empty()
    );
    for name in ["head", "HEAD"] {
        let issued = appoint_administrator(service.config.clone(), name).await.unwrap();
        assert!(
            sign_in(&service, "head", &issued.password).await.json::<Account>().is_administrator
        );
    }
    service.stop().await;
}

#[tokio::test]
async fn an_account_stores_and_builds_no_more_than_its_quotas_in_all_of_its_workspaces() {
    let (service, admin) =
        start(|config| (config.quotas.storage_mib, config.quotas.builds_per_day) = (1, 2)).await;
    let (owner, path) = service.organisation().await;
    let (member, own) = (service.member(&owner, &path, "owner").await, owner.in_workspace(None));
    let (shared, large) = (member.new_project().await, |letter: &str| letter.repeat(600 << 10));
    member.save(&shared, 1, &large("a")).await.ok();
    member.save(&shared, 2, &large("b")).await.ok();
    member.save(&shared, 2, &large("b")).await.ok();
    for base in [3, 1] {
        assert!(member.save(&shared, base, "more").await.refused(Quota).message.contains("1 MiB"));
    }
    own.post("/projects", json!({ "template": "blink" })).await.refused(Quota);
    for route in ["forks", "versions/1/restore"] {
        member.post(&format!("/projects/{}/{route}", shared.id), json!({})).await.refused(Quota);
    }
    member.in_workspace(None).new_project().await;
    set(&admin, &owner, Rights { storage_mib: Some(2), ..Rights::default() }).await.ok();
    member.save(&shared, 3, "more").await.ok();
    set(&admin, &owner, Rights::default()).await.ok();
    owner.delete(&format!("/projects/{}", shared.id)).await.ok();
    owner.delete(&format!("/bin/{}", shared.id)).await.ok();

    let project = own.new_project().await;
    for version in 1..=2 {
        own.save(&project, version, &version.to_string()).await.ok();
        own.build(&project, false).await;
        service.runner().build_next(b"firmware").await;
    }
    assert!(own.build(&project, false).await.status.is_finished());
    own.save(&project, 3, "third").await.ok();
    own.post(&format!("/projects/{}/builds", project.id), json!({})).await.refused(Throttled);
    set(&admin, &owner, Rights { builds_per_day: Some(3), ..Rights::default() }).await.ok();
    own.build(&project, false).await;
    service.stop().await;
}

#[tokio::test]
async fn no_sign_in_that_is_under_way_outlasts_a_reset() {
    let (service, admin) = start(|_| {}).await;
    let made: IssuedPassword = admin.post(ACCOUNTS, json!({ "name": "ada" })).await.json();
    let path = format!("{ACCOUNTS}/{}/password", made.account);
    // Hashes take turns, so most of these have read the old one when the reset is done.
    let thieves = futures_util::future::join_all((0..8).map(async |_| {
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        sign_in(&service, "ada", &made.password).await
    }));
    tokio::join!(admin.command(&path), thieves).0.ok();
    assert!(
        service
            .sql(&format!("select from credentials where account_id = '{}'", made.account))
            .await
            .is_empty()
    );
    service.stop().await;
}
