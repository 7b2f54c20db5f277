//! Which boards a gateway may admit.

use tussock_api::agent::{FromAgent, ToAgent};
use tussock_api::board::Board;
use tussock_api::deploy::SigningKey;
use tussock_api::probe::Probe;
use uuid::Uuid;

use crate::support::{Agent, Client, Service};

const KEY: [u8; 32] = [7; _];

/// Gives the new board's identity, and the ID of the key that it trusts.
async fn enrol(service: &Service, owner: &Client) -> (Uuid, u32) {
    let SigningKey { key_id, .. } = owner.get("/signing-key").await.json();
    let identity = Uuid::new_v4();
    service
        .sql(&format!(
            "insert into board_keys (identity, workspace_id, public_key, boot_key_id)
             select '{identity}', workspace_id, '\\x{}', key_id from signing_keys where key_id = {key_id}",
            hex::encode(KEY)
        ))
        .await;
    (identity, key_id)
}

async fn ask(
    agent: &mut Agent,
    identity: Uuid,
    key: [u8; 32],
    key_id: u32,
) -> Result<Vec<u8>, String> {
    agent.send(FromAgent::Called { identity, key, key_id, binding: [1; _] }).await;
    let ToAgent::Admit { binding: [1, ..], signature } = agent.next().await else {
        panic!("the call is not answered")
    };
    signature
}

#[tokio::test]
async fn only_a_gateway_of_the_boards_workspace_admits_it_and_only_with_its_own_key() {
    let service = Service::start().await;
    let (owner, stranger) = (service.guest().await, service.guest().await);
    let (identity, key_id) = enrol(&service, &owner).await;
    let SigningKey { key_id: strangers, .. } = stranger.get("/signing-key").await.json();

    let mut own = service.pair(&owner, "own").await;
    assert_eq!(ask(&mut own, identity, KEY, key_id).await.map(|it| it.len()), Ok(64));
    for (identity, key) in [(identity, [8; 32]), (Uuid::new_v4(), KEY)] {
        assert!(
            ask(&mut own, identity, key, key_id).await.unwrap_err().contains("has not enrolled it")
        );
    }
    assert!(ask(&mut own, identity, KEY, strangers).await.unwrap_err().contains("trusts a key"));
    // One that it has kept through an outage, and that was forgotten meanwhile.
    let serial = Uuid::new_v4().to_string();
    let probe = Probe {
        serial: serial.clone(),
        product: "Board".into(),
        can_flash: true,
        is_remote: true,
        chip: None,
        contents: Default::default(),
        trouble: None,
    };
    own.send(FromAgent::Probes(vec![probe])).await;
    assert!(matches!(own.next().await, ToAgent::Release { serial: it } if it == serial));
    assert!(owner.get("/boards").await.json::<Vec<Board>>().is_empty());

    let mut foreign = service.pair(&stranger, "foreign").await;
    for key_id in [key_id, strangers] {
        assert!(
            ask(&mut foreign, identity, KEY, key_id)
                .await
                .unwrap_err()
                .contains("has not enrolled it")
        );
    }
    let mut runner = service.agent().await;
    runner.send(FromAgent::Called { identity, key: KEY, key_id, binding: [1; _] }).await;
    assert!(runner.closed().await.contains("Only a paired agent"));
}

#[tokio::test]
async fn a_guests_board_is_still_admitted_once_the_guest_has_signed_in() {
    let service = Service::start().await;
    let sign = serde_json::json!({ "name": "Ada", "password": "correct horse" });
    service.anonymous().post("/accounts", &sign).await.ok();
    let guest = service.guest().await;
    let (identity, key_id) = enrol(&service, &guest).await;
    let user = guest.with_cookie_of(&guest.post("/session", &sign).await);
    let mut gateway = service.pair(&user, "gateway").await;
    assert_eq!(ask(&mut gateway, identity, KEY, key_id).await.map(|it| it.len()), Ok(64));
}
