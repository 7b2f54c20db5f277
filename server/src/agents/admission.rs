//! Which boards may call which gateways. `tussock_remote` describes the channel.

use std::collections::BTreeMap;

use sqlx::{PgConnection, PgPool};
use tussock_api::agent::ToAgent;
use tussock_api::limits;
use tussock_api::probe::Probe;
use tussock_image::Image;
use tussock_remote::{Binding, Key};
use uuid::Uuid;

use crate::accounts::secret;
use crate::app::App;
use crate::deploys::keys;
use crate::error::{Error, Result};
use crate::hub::{self, Delivery, Recipient};

/// Gives an image that calls a gateway a key of its own, in place of any that its identity had, and keeps its build
/// until it has called. The workspace must be locked.
pub async fn enrol(
    app: &App,
    db: &mut PgConnection,
    workspace: Uuid,
    identity: Uuid,
    build: Uuid,
    image: &mut Image,
) -> Result<()> {
    if !image.calls_gateway() {
        return Ok(());
    }
    let secret = secret::random();
    image.enrol(&secret).map_err(Error::invalid)?;
    let boot_key = keys::newest(app, db, workspace).await?.about.key_id;
    sqlx::query!(
        "with trimmed as (
             delete from board_keys where identity in (
                 select identity from board_keys where workspace_id = $2 and not has_called and identity <> $1
                 order by created_at desc offset $5))
         insert into board_keys (identity, workspace_id, public_key, boot_key_id, download) values ($1, $2, $3, $4, $6)
         on conflict (identity) do update set public_key = $3, boot_key_id = $4, download = $6 where board_keys.workspace_id = $2",
        identity,
        workspace,
        &tussock_remote::public_key(&secret)[..],
        i64::from(boot_key),
        limits::UNUSED_BOARD_KEYS as i64 - 1,
        build
    )
    .execute(db)
    .await?;
    Ok(())
}

/// The signature that a board takes that workspace's gateway for, or why it gets none.
pub async fn admit(
    app: &App,
    workspace: Uuid,
    (identity, key, key_id): (Uuid, Key, u32),
    binding: &Binding,
) -> Result<Result<Vec<u8>, String>> {
    let known = sqlx::query!(
        "update board_keys set has_called = true, download = null where identity = $1 and workspace_id = $2 and public_key = $3",
        identity,
        workspace,
        &key[..]
    );
    if known.execute(&app.db).await?.rows_affected() == 0 {
        return Ok(Err(
            "This workspace has not enrolled it, or has forgotten it. Flash it from here."
                .to_owned(),
        ));
    }
    let message = tussock_remote::admission(identity.as_bytes(), binding);
    let trusted = keys::find(app, &app.db, workspace, Some(key_id)).await?;
    let signature = trusted.map(|key| key.secret.sign(&message).to_vec());
    Ok(signature
        .ok_or_else(|| "It trusts a key that this workspace no longer has. Flash it.".to_owned()))
}

/// It can then call no gateway again.
pub async fn forget(db: &mut PgConnection, workspace: Uuid, identity: Uuid) -> Result<()> {
    sqlx::query!(
        "delete from board_keys where identity = $1 and workspace_id = $2",
        identity,
        workspace
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Takes out of a gateway's list the boards that were forgotten while it was away, and has it let them go.
pub async fn dismiss_forgotten(
    db: &PgPool,
    (workspace, agent): (Uuid, Uuid),
    probes: &mut BTreeMap<String, Probe>,
) -> Result<()> {
    let remote = probes.values().filter(|probe| probe.is_remote);
    let identities = Vec::from_iter(remote.clone().filter_map(|it| it.serial.parse::<Uuid>().ok()));
    if remote.count() == 0 {
        return Ok(());
    }
    let known = sqlx::query_scalar!(
        "select identity from board_keys where workspace_id = $1 and identity = any($2)",
        workspace,
        &identities
    );
    let known = known.fetch_all(db).await?;
    let is_forgotten = |serial: &String, probe: &mut Probe| {
        probe.is_remote && !serial.parse().is_ok_and(|identity| known.contains(&identity))
    };
    for (serial, _) in Vec::from_iter(probes.extract_if(.., is_forgotten)) {
        let order = ToAgent::Release { serial };
        hub::deliver(db, Delivery { to: Recipient::Agent(agent), order }).await?;
    }
    Ok(())
}
