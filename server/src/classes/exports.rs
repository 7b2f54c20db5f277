//! A collection as files: results for a gradebook, and everyone's code.

use std::collections::HashSet;

use axum::extract::State;
use axum::response::Response;
use sqlx::PgPool;
use tokio::sync::Semaphore;
use tussock_api::check::{Check, CheckResult};
use tussock_api::{ProblemCode, limits};
use tussock_project::Files;
use uuid::Uuid;

use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::Path;
use crate::projects::versions;
use crate::words::{Sheet, download, from_json, one_line};

const FOLDER_CHARACTERS: usize = 60;
/// A zip file is made in memory, so one at a time.
static PACKING: Semaphore = Semaphore::const_new(1);

/// A student, and their snapshot if they had started.
struct Entry {
    name: String,
    school_id: Option<String>,
    email: Option<String>,
    seat: Option<String>,
    project: Option<Uuid>,
    version: Option<i32>,
    saved: Option<String>,
    is_late: Option<bool>,
    result: Option<String>,
    is_lost: Option<bool>,
}

async fn entries(db: &PgPool, collection: Uuid) -> Result<Vec<Entry>> {
    let entries = sqlx::query_as!(
        Entry,
        r#"select students.name, school_id, email, seat, run.project_id as "project?", run.version as "version?", result, is_lost as "is_lost?",
                  iso_time(versions.created_at) as saved, versions.created_at > collections.due_at as is_late
           from collections join assignments on assignments.id = assignment_id join students using (class_id)
           left join work on (work.assignment_id, student_id) = (assignments.id, students.id)
           left join check_runs as run on (collection_id, run.project_id) = (collections.id, work.project_id)
           left join versions on (versions.project_id, versions.number) = (run.project_id, run.version)
           where collections.id = $1 order by students.number"#,
        collection
    );
    Ok(entries.fetch_all(db).await?)
}

/// Downloads each student's results, in the roster's order and with its IDs
#[utoipa::path(get, path = "/collections/{collection}/results.csv", responses((status = 200, content_type = "text/csv")))]
pub async fn export_results(
    State(app): State<App>,
    _: Caller,
    Path(id): Path<Uuid>,
) -> Result<Response> {
    let checks = sqlx::query_scalar!("select checks from collections where id = $1", id)
        .fetch_optional(&app.db)
        .await?;
    let checks: Vec<Check> = from_json(checks)?.ok_or_else(|| Error::not_found("collection"))?;
    let mut titles = vec![
        "name", "id", "email", "seat", "state", "version", "saved", "late", "passed", "checks",
    ];
    titles.extend(checks.iter().map(|check| check.name.as_str()).chain(["notes"]));
    let mut sheet = Sheet::new(&titles)?;
    for entry in entries(&app.db, id).await? {
        let (state, verdicts, notes) = match (entry.project, from_json(entry.result)?) {
            (None, _) => ("not started", Vec::new(), String::new()),
            (_, None) => ("waiting", Vec::new(), String::new()),
            (_, Some(CheckResult::NotRun { reason })) if entry.is_lost == Some(true) => {
                ("unchecked", Vec::new(), reason)
            }
            (_, Some(CheckResult::NotRun { reason })) => ("not run", Vec::new(), reason),
            (_, Some(CheckResult::Judged { verdicts })) => {
                let failures = verdicts
                    .iter()
                    .filter_map(|it| Some(format!("{}: {}", it.name, it.failure.as_ref()?)));
                let notes = Vec::from_iter(failures).join(" ");
                ("checked", verdicts, notes)
            }
        };
        let passed = verdicts.iter().filter(|it| it.failure.is_none()).count().to_string();
        let [version, total] =
            [entry.version.map(|it| it.to_string()).unwrap_or_default(), checks.len().to_string()];
        let [id, email, seat, saved] = [&entry.school_id, &entry.email, &entry.seat, &entry.saved]
            .map(|it| it.as_deref().unwrap_or_default());
        let late = entry.is_late.map_or("", |is_late| if is_late { "yes" } else { "no" });
        let passed = if matches!(state, "waiting" | "unchecked") { "" } else { &passed };
        let mark = |index: usize| {
            verdicts.get(index).map_or("", |it| if it.failure.is_none() { "pass" } else { "fail" })
        };
        let notes = one_line(&notes);
        let mut cells = vec![
            entry.name.as_str(),
            id,
            email,
            seat,
            state,
            &version,
            saved,
            late,
            passed,
            &total,
        ];
        cells.extend((0..checks.len()).map(mark).chain([notes.as_str()]));
        sheet.row(&cells)?;
    }
    sheet.download("results.csv")
}

/// A name that every system takes for one folder, and that no earlier one has in any letter case.
fn folder(name: &str, id: Option<&str>, taken: &mut HashSet<String>) -> String {
    let words = [name, id.unwrap_or_default()].map(|text| {
        text.split(|it: char| !it.is_alphanumeric() && it.is_ascii() || it.is_whitespace())
    });
    let whole =
        Vec::from_iter(words.into_iter().flatten().filter(|word| !word.is_empty())).join("-");
    let stem = String::from_iter(whole.chars().take(FOLDER_CHARACTERS));
    // Windows keeps short names such as CON and LPT1 for devices.
    let stem = if stem.len() <= 4 { format!("student-{stem}") } else { stem };
    let mut names =
        std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
    names.find(|name| taken.insert(name.to_lowercase())).expect("there is no end to them")
}

/// Downloads the snapshots, a folder for each student
#[utoipa::path(get, path = "/collections/{collection}/code.zip", responses((status = 200, content_type = "application/zip")))]
pub async fn export_code(
    State(app): State<App>,
    _: Caller,
    Path(id): Path<Uuid>,
) -> Result<Response> {
    let _turn = PACKING.acquire().await.expect("the semaphore is never closed");
    let (mut all, mut taken, mut bytes) = (Vec::new(), HashSet::new(), 0);
    for entry in entries(&app.db, id).await? {
        let Some((project, version)) = entry.project.zip(entry.version) else { continue };
        let files = Files::from_service(&versions::read(&app.db, project, version as u32).await?)?;
        bytes += files.iter().map(|(_, content)| content.len()).sum::<usize>();
        if bytes > limits::COLLECTION_BYTES {
            let message = format!(
                "The class's work is over {} MiB. Open each student's project and export it.",
                limits::COLLECTION_BYTES >> 20
            );
            return Err(Error::new(ProblemCode::TooLarge, message));
        }
        let folder = folder(&entry.name, entry.school_id.as_deref(), &mut taken);
        all.extend(
            files.iter().map(|(path, content)| (format!("{folder}/{path}"), content.to_vec())),
        );
    }
    let zip = tokio::task::spawn_blocking(move || tussock_archive::pack(all))
        .await?
        .map_err(Error::internal)?;
    Ok(download("code.zip", "application/zip", zip))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_gives_a_plain_folder_of_its_own() {
        let mut taken = HashSet::new();
        let names = [
            ("Zoë O'Neil", Some("007")),
            ("../..", None),
            ("Con", None),
            ("<b>Sam Li</b>", None),
            ("b sam li b", None),
        ];
        let folders = names.map(|(name, id)| folder(name, id, &mut taken));
        assert_eq!(
            folders,
            ["Zoë-O-Neil-007", "student-", "student-Con", "b-Sam-Li-b", "b-sam-li-b-2"]
        );
    }
}
