use reqwest::Method;
use serde_json::{Value, json};
use tussock_api::ProblemCode::{Forbidden, Invalid, NotFound, SignedOut, WrongState};
use tussock_api::account::{Account, IssuedToken};
use tussock_api::project::ProjectSummary;
use tussock_api::workspace::{AuditEntry, Invitation, IssuedInvitation, Member, Role, Workspace};

use crate::support::Service;

#[tokio::test]
async fn an_invitation_lets_one_account_in_once_until_it_is_revoked_or_old() {
    let service = Service::start().await;
    let (owner, path) = service.organisation().await;
    let invite = async || {
        let new = json!({ "name": "a colleague", "role": "developer" });
        owner.post(&format!("{path}/invitations"), new).await.json::<IssuedInvitation>()
    };
    let (dora, ed) = (service.user("dora").await, service.user("ed").await);
    let secret = json!({ "secret": invite().await.secret });
    service.guest().await.post("/memberships", &secret).await.refused(WrongState);
    assert_eq!(owner.post("/memberships", &secret).await.json::<Workspace>().role, Role::Owner);
    assert_eq!(dora.post("/memberships", &secret).await.json::<Workspace>().role, Role::Developer);
    ed.post("/memberships", &secret).await.refused(Invalid);

    let (revoked, old) = (invite().await, invite().await);
    owner.delete(&format!("{path}/invitations/{}", revoked.invitation.id)).await.ok();
    service.sql("update invitations set expires_at = now()").await;
    for invitation in [revoked, old] {
        ed.post("/memberships", json!({ "secret": invitation.secret })).await.refused(Invalid);
    }
    assert_eq!(owner.get(&format!("{path}/invitations")).await.json::<Vec<Invitation>>(), []);
    let members: Vec<Member> = dora.get(&format!("{path}/members")).await.json();
    assert_eq!(
        Vec::from_iter(members.iter().map(|it| (&it.name[..], it.role))),
        [("dora", Role::Developer), ("olga", Role::Owner)]
    );
    let own: Vec<Workspace> = dora.get("/workspaces").await.json();
    assert_eq!(Vec::from_iter(own.iter().map(|it| it.name.as_deref())), [None, Some("Acme")]);
    dora.post(
        &format!("/workspaces/{}/invitations", own[0].id),
        json!({ "name": "ed", "role": "owner" }),
    )
    .await
    .refused(WrongState);
    service.stop().await;
}

#[tokio::test]
async fn a_member_who_is_removed_loses_streams_tokens_and_invitations_and_an_owner_always_stays() {
    let service = Service::start().await;
    let (owner, path) = service.organisation().await;
    let project = owner.new_project().await;
    owner.command(&format!("{path}/leave")).await.refused(WrongState);
    let second = service.member(&owner, &path, "owner").await;
    let id = second.get("/account").await.json::<Account>().id;
    let token: IssuedToken = second
        .post("/tokens", json!({ "name": "ci", "workspace": project.workspace }))
        .await
        .json();
    let back_door: IssuedInvitation = second
        .post(&format!("{path}/invitations"), json!({ "name": "me", "role": "owner" }))
        .await
        .json();
    let mut stream = second.follow::<Value>(&format!("/boards/{}/events", project.board)).await;

    owner.delete(&format!("{path}/members/{id}")).await.ok();
    stream.rest().await;
    second.get(&format!("/projects/{}", project.id)).await.refused(NotFound);
    second.with_token(&token.secret).get("/projects").await.refused(SignedOut);
    second.post("/memberships", json!({ "secret": back_door.secret })).await.refused(Invalid);
    let own = owner.get("/account").await.json::<Account>().id;
    owner
        .send(Method::PUT, &format!("{path}/members/{own}"), json!({ "role": "viewer" }))
        .await
        .refused(WrongState);

    owner.delete(&path).await.refused(WrongState);
    owner.delete(&format!("/projects/{}", project.id)).await.ok();
    owner.delete(&path).await.ok();
    assert_eq!(owner.get("/workspaces").await.json::<Vec<Workspace>>().len(), 1);
    service.stop().await;
}

#[tokio::test]
async fn a_scoped_token_reaches_one_workspace_for_a_time_and_the_audit_log_names_it() {
    let service = Service::start().await;
    let (owner, path) = service.organisation().await;
    let (shared, private) =
        (owner.new_project().await, owner.in_workspace(None).new_project().await);
    let new =
        json!({ "name": "=cmd|ci", "workspace": shared.workspace, "role": "developer", "days": 1 });
    service.guest().await.post("/tokens", &new).await.refused(NotFound);
    let token = owner
        .with_token(&owner.post("/tokens", &new).await.json::<IssuedToken>().secret)
        .in_workspace(None);

    assert_eq!(token.get("/projects").await.json::<[ProjectSummary; 1]>()[0].id, shared.id);
    assert_eq!(token.get("/workspaces").await.json::<[Workspace; 1]>()[0].role, Role::Developer);
    token.get(&format!("/projects/{}", private.id)).await.refused(NotFound);
    token.in_workspace(Some(private.workspace)).get("/projects").await.refused(NotFound);
    token.post("/workspaces", json!({ "name": "Mine" })).await.refused(Forbidden);
    token.delete(&format!("/projects/{}", shared.id)).await.ok();
    let full = owner.with_token(
        &owner.post("/tokens", json!({ "name": "all" })).await.json::<IssuedToken>().secret,
    );
    full.post(&format!("{path}/invitations"), json!({ "name": "me", "role": "owner" }))
        .await
        .refused(Forbidden);

    let log: Vec<AuditEntry> = owner.get("/audit").await.json();
    assert_eq!(
        (&log[0].actor[..], log[0].token.as_deref(), &log[0].action[..]),
        ("olga", Some("=cmd|ci"), "project.delete")
    );
    assert_eq!(
        owner.get(&format!("/audit?before={}", log[0].id)).await.json::<Vec<AuditEntry>>(),
        log[1..]
    );
    let sheet = String::from_utf8(owner.get("/audit.csv").await.body).unwrap();
    assert!(
        sheet.ends_with("Z\",\"olga\",\"'=cmd|ci\",\"project.delete\",\"Untitled\",\"\"\n"),
        "{sheet}"
    );

    service.sql("update credentials set expires_at = expires_at - interval '1 day'").await;
    token.get("/projects").await.refused(SignedOut);
    full.delete("/session").await.ok();
    full.get("/projects").await.refused(SignedOut);
    service.stop().await;
}
