//! Saving. A save that is acknowledged is on disk, and one that is stale is kept beside the project.

use axum::Json;
use axum::extract::State;
use sha2::{Digest, Sha256};
use tussock_api::ProblemCode;
use tussock_api::project::{Save, Saved};
use tussock_project::{Files, ProjectPath};
use uuid::Uuid;

use super::versions::Origin;
use super::{FILES_BODY_BYTES, conflicts, versions};
use crate::accounts::Caller;
use crate::administration::quotas;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Path, Payload};

/// Saves changes as a new version. A stale save is refused and kept as a conflict
#[utoipa::path(post, path = "/projects/{project}/saves", request_body = Save,
    responses((status = 200, body = Saved)))]
pub async fn save(
    State(app): State<App>,
    caller: Caller,
    Path(project): Path<Uuid>,
    Payload(save): Payload<Save, FILES_BODY_BYTES>,
) -> Result<Json<Saved>> {
    let written = check(&save)?;
    let digest = Sha256::digest(serde_json::to_vec(&(save.base_version, &save.changes))?);

    let mut tx = app.begin_in(caller.workspace).await?;
    let newest = super::find(&mut *tx, &caller, project).await?.version;
    let version = if save.base_version == newest {
        let old = Files::from_texts(versions::read(&mut *tx, project, newest).await?)?;
        let mut new = old.clone();
        // Removing first lets one save turn a file into a folder, or swap two large files.
        save.changes.keys().for_each(|path| drop(new.remove(path)));
        written.iter().try_for_each(|(path, content)| new.insert(path.clone(), content))?;
        if new == old {
            newest
        } else {
            quotas::check_storage(&app, &mut tx, caller.workspace).await?;
            let note = conflicts::describe(&mut tx, project, &save.resolves).await?;
            let origin = Origin { save_digest: Some(&digest), note };
            versions::add(&mut tx, project, &old, &new, origin).await?
        }
    } else {
        let repeated = sqlx::query_scalar!(
            "select number from versions where project_id = $1 and save_digest = $2",
            project,
            &digest[..]
        );
        match repeated.fetch_optional(&mut *tx).await? {
            Some(version) => version as u32,
            None => {
                quotas::check_storage(&app, &mut tx, caller.workspace).await?;
                let conflict = conflicts::keep(&mut tx, project, &save, &digest).await?;
                tx.commit().await?;
                return Err(stale(save.base_version, newest).with_conflict(conflict));
            }
        }
    };
    conflicts::discard(&mut *tx, project, &save.resolves).await?;
    tx.commit().await?;
    Ok(Json(Saved { version }))
}

/// Checks what can be checked without the project, and returns the files that the save writes.
fn check(save: &Save) -> Result<Files> {
    let most = 2 * tussock_project::MAX_FILES;
    if save.changes.len() > most {
        let message = format!("A save changes at most {most} files.");
        return Err(Error::new(ProblemCode::TooLarge, message));
    }
    let mut written = Files::default();
    for (path, text) in &save.changes {
        let path = ProjectPath::new(path).map_err(Error::invalid)?;
        if let Some(text) = text {
            written.insert(path, text.as_str())?;
        }
    }
    Ok(written)
}

fn stale(base: u32, newest: u32) -> Error {
    let message = format!(
        "The project was changed somewhere else: it is at version {newest}, and this save was made \
         from version {base}. Both texts are kept. Compare them and save again."
    );
    Error::new(ProblemCode::StaleSave, message)
}
