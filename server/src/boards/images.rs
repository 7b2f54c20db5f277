//! A build as it goes into a board's flash.

use sqlx::PgConnection;
use tussock_image::{Identity, Image};
use uuid::Uuid;

use crate::app::App;
use crate::builds;
use crate::deploys::keys;
use crate::error::{Error, Result};

/// The image of a build of that workspace's, for a board whose orders will name `id`. The workspace must be locked.
pub async fn read(
    app: &App,
    db: &mut PgConnection,
    workspace: Uuid,
    build: Uuid,
    id: Uuid,
) -> Result<Image> {
    let builds::Succeeded { digest, report, .. } =
        builds::succeeded(&mut *db, workspace, build).await?;
    let board = tussock_project::find_board(&report.board).map_err(Error::invalid)?;
    let identity = Identity { id, key: keys::newest(app, db, workspace).await?.secret.public() };
    let bytes = app.artifacts.get(&digest).await?;
    tokio::task::spawn_blocking(move || Image::read(&bytes, board, &identity))
        .await?
        .map_err(Error::invalid)
}
