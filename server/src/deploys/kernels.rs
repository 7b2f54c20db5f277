//! The kernels that orders bring to boards with a bootloader. Each is signed afresh when it is needed, to the same bytes.

use sqlx::PgConnection;
use tussock_image::{Identity, Image};
use uuid::Uuid;

use super::keys;
use super::order::needs_probe;
use crate::app::App;
use crate::builds;
use crate::error::{Error, Result};

/// A build's kernel, as the bootloader of the board with that identity takes it.
pub async fn signed(
    app: &App,
    db: &mut PgConnection,
    (workspace, identity): (Uuid, Uuid),
    build: Uuid,
) -> Result<Vec<u8>> {
    let key_id = sqlx::query_scalar!(
        "select boot_key_id from board_keys where identity = $1 and workspace_id = $2",
        identity,
        workspace
    );
    let key = match key_id.fetch_optional(&mut *db).await? {
        Some(key_id) => keys::find(app, &mut *db, workspace, Some(key_id as u32)).await?,
        None => None,
    };
    let key = key.ok_or_else(|| {
        needs_probe("The board's bootloader trusts a key that this workspace no longer has")
    })?;
    let builds::Succeeded { digest, report, .. } = builds::succeeded(db, workspace, build).await?;
    let board = tussock_project::find_board(&report.board).map_err(Error::invalid)?;
    let bytes = app.artifacts.get(&digest).await?;
    let sign = move || {
        let image =
            Image::read(&bytes, board, &Identity { id: identity, key: key.secret.public() });
        let image = image.map_err(Error::invalid)?;
        let lacks = "The build has no `gateway`, so nothing could reach the board afterwards. Put that back in Tussock.toml.";
        let firmware = image.kernel().ok_or_else(|| Error::invalid(lacks))?;
        Ok(tussock_update::host::kernel(firmware, &key.secret))
    };
    tokio::task::spawn_blocking(sign).await?
}
