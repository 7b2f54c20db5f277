//! What a board and its agent say about its orders.

use sqlx::PgConnection;
use tussock_api::deploy::DeployState;
use tussock_api::event::{Activity, DeployStep, Detail, Event, Installed, Standing};
use uuid::Uuid;

use crate::boards::runs;
use crate::error::Result;
use crate::fleet::desired;
use sqlx::types::Json;

/// The last of each kind in a stretch of a run.
#[derive(Default)]
pub struct Reports {
    has_booted: bool,
    installed: Option<Installed>,
    /// An order's counter, and why it failed or was rolled back.
    pub setback: Option<(u32, String)>,
}

impl Reports {
    pub fn of<'a>(events: impl Iterator<Item = &'a Event>) -> Self {
        let mut reports = Reports::default();
        for Event { name, detail, .. } in events {
            match detail {
                Detail::Boot { .. } => reports.has_booted = true,
                Detail::Installed(installed) => reports.installed = Some(installed.clone()),
                Detail::Deploy { step: DeployStep::RolledBack, counter, message } => {
                    let culprit =
                        if name == "kernel" { String::new() } else { format!(": {name}") };
                    reports.setback = Some((*counter, format!("The board {message}{culprit}.")));
                }
                _ => {}
            }
        }
        reports
    }

    pub fn is_empty(&self) -> bool {
        !self.has_booted && self.installed.is_none() && self.setback.is_none()
    }

    /// The board's row must be locked.
    pub async fn store(self, db: &mut PgConnection, board: Uuid) -> Result<()> {
        if self.has_booted {
            sqlx::query!(
        "update deploys set was_interrupted = true
                 where board_id = $1 and counter > (select running_counter from boards where id = $1)", board).execute(&mut *db).await?;
        }
        if self.installed.is_none() && self.setback.is_none() {
            return Ok(());
        }
        if let Some((counter, message)) = self.setback {
            sqlx::query!(
                "update deploys set message = $3 where board_id = $1 and counter = $2",
                board,
                i64::from(counter),
                message
            )
            .execute(&mut *db)
            .await?;
        }
        if let Some(installed) = self.installed {
            store_installed(db, board, installed).await?;
        }
        desired::mark_due(db, board).await?;
        runs::announce(db, board).await
    }
}

async fn store_installed(
    db: &mut PgConnection,
    board: Uuid,
    mut installed: Installed,
) -> Result<()> {
    let row = sqlx::query!("select installed, is_restored from boards where id = $1", board);
    let row = row.fetch_one(&mut *db).await?;
    let before: Option<Installed> =
        row.installed.as_deref().map(serde_json::from_str).transpose()?;
    // A decoder that has joined late did not see them start.
    for task in installed.tasks.iter_mut().filter(|task| task.since_us.is_none()) {
        let known = before.iter().flat_map(|it| &it.tasks).find(|old| old.hash == task.hash);
        task.since_us = known.and_then(|old| old.since_us);
    }
    let mut hashes: Vec<_> = installed.tasks.iter().map(|task| task.hash.clone()).collect();
    hashes.sort();
    let stopped = installed.tasks.iter().filter(|task| task.activity == Activity::Stopped);
    let stopped: Vec<_> = stopped.map(|task| task.name.clone()).collect();
    if installed.standing == Standing::Confirmed {
        // A gateway that restarts may have its order refused as a replay, after the board has kept the kernel.
        sqlx::query!(
            "update deploys set message = null where board_id = $1 and counter = $2 and has_kernel",
            board,
            i64::from(installed.counter)
        )
        .execute(&mut *db)
        .await?;
    }
    // After a rollback, the hashes say how far back the board went.
    let newest =
        i64::from(installed.counter) - i64::from(installed.standing == Standing::RolledBack);
    sqlx::query!(
        "with running as (
             select counter, build_id from deploys
             where board_id = $1 and counter <= $3 and (hashes is null or (hashes, stopped) = ($4, $5))
               -- A kernel that was given up may have had the same tasks.
               and (not has_kernel or message is null or counter = $7)
             order by counter desc limit 1)
         update boards set installed = $2, reported = coalesce($6, reported),
             running_counter = coalesce((select counter from running), running_counter),
             build_id = coalesce((select build_id from running), build_id)
         where id = $1",
        board,
        serde_json::to_string(&installed)?,
        newest,
        &hashes, &stopped, (installed.standing != Standing::OnTrial).then(|| Json(desired::set_of(&installed))) as _,
        i64::from(installed.counter))
    .execute(&mut *db)
    .await?;
    if row.is_restored && installed.standing != Standing::OnTrial {
        desired::adopt_reported(db, board).await?;
    }
    Ok(())
}

/// How far the order with that counter is, by what the board last reported.
pub fn state(counter: u32, has_message: bool, installed: Option<&Installed>) -> DeployState {
    match installed.filter(|installed| installed.counter == counter).map(|it| it.standing) {
        Some(Standing::OnTrial) => DeployState::OnTrial,
        Some(Standing::Confirmed) => DeployState::Confirmed,
        Some(Standing::RolledBack) => DeployState::RolledBack,
        None if has_message => DeployState::Failed,
        None => DeployState::Sending,
    }
}
