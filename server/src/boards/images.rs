//! A build as it goes into a board's flash.

use sqlx::PgConnection;
use tussock_api::ProblemCode;
use tussock_api::build::BuildStatus;
use tussock_image::{Identity, Image};
use uuid::Uuid;

use crate::app::App;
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
    let found = sqlx::query!(
        "select firmware, result from builds join projects on projects.id = project_id
         where builds.id = $1 and workspace_id = $2",
        build,
        workspace
    );
    let row = found.fetch_optional(&mut *db).await?.ok_or_else(|| Error::not_found("build"))?;
    let (Some(digest), Some(BuildStatus::Succeeded { report, .. })) =
        (row.firmware, super::parse(row.result)?)
    else {
        return Err(Error::new(
            ProblemCode::WrongState,
            "Only a build that has succeeded has firmware.",
        ));
    };
    let board = tussock_project::find_board(&report.board).map_err(Error::invalid)?;
    let identity = Identity { id, key: keys::newest(db, workspace).await?.secret.public() };
    let bytes = app.artifacts.get(&digest).await?;
    tokio::task::spawn_blocking(move || Image::read(&bytes, board, &identity))
        .await?
        .map_err(Error::invalid)
}
