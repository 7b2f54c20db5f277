//! A project from a zip file, and as one.

use std::io::Cursor;

use axum::Json;
use axum::extract::{Request, State};
use axum::response::Response;
use serde::Deserialize;
use tokio::task::spawn_blocking;
use tussock_api::ProblemCode;
use tussock_api::project::{IMPORT_BYTES, Imported};
use tussock_project::{Files, Text, to_text};
use uuid::Uuid;

use crate::accounts::Caller;
use crate::administration::quotas;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Params, Path, checked_name, read_body};
use crate::words::download;

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Naming {
    /// The new project's name. By default, `Imported`.
    name: Option<String>,
}

/// Makes a project from a zip file, without wrapping folders, build output and litter
#[utoipa::path(post, path = "/imports", params(Naming),
    request_body(content = String, content_type = "application/zip"),
    responses((status = 200, body = Imported)))]
pub async fn import_project(
    State(app): State<App>,
    caller: Caller,
    Params(Naming { name }): Params<Naming>,
    request: Request,
) -> Result<Json<Imported>> {
    let name = checked_name(name.as_deref().unwrap_or("Imported"))?;
    let zip = read_body(request, IMPORT_BYTES).await?;
    let (files, left_out) = spawn_blocking(move || texts_of(&zip)).await??;
    let mut tx = app.begin_in(caller.workspace).await?;
    quotas::check_storage(&app, &mut tx, caller.workspace).await?;
    let project = super::create(&mut tx, caller.workspace, name, None, &files).await?;
    tx.commit().await?;
    Ok(Json(Imported { project, left_out }))
}

/// The files as the service keeps them, and the paths of those that it cannot keep.
fn texts_of(zip: &[u8]) -> Result<(Files, Vec<String>)> {
    let unpacked = tussock_archive::unpack(Cursor::new(zip)).map_err(|error| match error {
        tussock_archive::Error::Files(error) => error.into(),
        tussock_archive::Error::TooLarge => Error::new(ProblemCode::TooLarge, error),
        _ => Error::invalid(error),
    })?;
    let (mut files, mut left_out) = (Files::default(), Vec::new());
    for (path, bytes) in unpacked.iter() {
        // A build reads a manifest in one of Windows' code pages too, so it must not go missing.
        let manifest = || Text::decode(path.as_str(), bytes).as_str().to_owned();
        match to_text(path.as_str(), bytes)
            .or_else(|| path.as_str().ends_with(".toml").then(manifest))
        {
            Some(text) => files.insert(path.clone(), text)?,
            None => left_out.push(path.to_string()),
        }
    }
    Ok((files, left_out))
}

/// Gives a project's newest version as a zip file
#[utoipa::path(get, path = "/projects/{project}/export",
    responses((status = 200, body = String, content_type = "application/zip")))]
pub async fn export_project(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Response> {
    let project = super::open(&app, caller.workspace, id).await?;
    let folder = folder_name(&project.name);
    spawn_blocking(move || {
        let zip = tussock_archive::export(&folder, &Files::from_service(&project.files)?);
        Ok(download(&format!("{folder}.zip"), "application/zip", zip.map_err(Error::internal)?))
    })
    .await?
}

/// A name that a header, a shell and every file system take as it is.
fn folder_name(project: &str) -> String {
    let words = project.split(|character: char| !character.is_ascii_alphanumeric());
    let name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-").to_lowercase();
    if name.is_empty() { "project".to_owned() } else { name }
}
