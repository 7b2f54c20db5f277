//! Signing and storing one order.

use std::collections::BTreeMap;

use sqlx::PgConnection;
use sqlx::types::Json;
use tussock_api::event::Installed;
use tussock_api::{ProblemCode, limits};
use tussock_update::host::{Draft, explain, hash};
use uuid::Uuid;

use super::contents::Task;
use super::keys;
use crate::app::App;
use crate::boards;
use crate::error::{Error, Result};
use crate::fleet::desired::{self, Set};

pub fn needs_flash(cause: &str) -> Error {
    Error::new(
        ProblemCode::NeedsFlash,
        format!("{cause}, so the board must be flashed, which restarts every task."),
    )
}

/// For a board that only a gateway reaches.
pub fn needs_probe(cause: &str) -> Error {
    Error::new(ProblemCode::WrongState, format!("{cause}, so only a probe can replace its kernel."))
}

pub struct Order<'a> {
    pub board: Uuid,
    pub workspace: Uuid,
    /// What it must name.
    pub identity: Uuid,
    pub installed: &'a Installed,
    /// The build that the tasks are of. Those of a fleet's order may be of several, and then it is the firmware's.
    pub build: Uuid,
    pub tasks: &'a [Task],
    pub stopped: Vec<String>,
    /// That of the build, if the board has another.
    pub kernel: Option<Vec<u8>>,
    pub is_fleets: bool,
    /// The deploy that a rollback from this one leads to.
    pub previous: Option<i64>,
}

impl Order<'_> {
    /// Adds the board's settings, and gives the counter. The board's row must be locked.
    pub async fn issue(mut self, app: &App, db: &mut PgConnection) -> Result<u32> {
        let trusted =
            keys::find(app, &mut *db, self.workspace, Some(self.installed.key_id)).await?;
        let trusted = trusted.ok_or_else(|| {
            needs_flash("The board trusts a key that this workspace does not have")
        })?;
        let newest = keys::newest(app, db, self.workspace).await?;
        let board = sqlx::query!(
            r#"select board_type as "board_type!", settings as "settings: Json<BTreeMap<String, String>>",
                      (select max(counter) from deploys where board_id = id) as last
               from boards where id = $1"#,
            self.board
        );
        let board = board.fetch_one(&mut *db).await?;
        let counter = (board.last.unwrap_or(1) as u32).max(self.installed.counter).checked_add(1);
        let counter = counter.ok_or_else(|| needs_flash("The board's counter has run out"))?;

        let settings = desired::settings_package(&board.board_type, &board.settings);
        let packages: Vec<_> =
            self.tasks.iter().map(|task| &task.package).chain(&settings).collect();
        let stops = self.tasks.iter().map(|task| u32::from(self.stopped.contains(&task.name)));
        let draft = Draft {
            stopped: stops.enumerate().map(|(bit, stops)| stops << bit).sum(),
            next_key: (newest.about != trusted.about).then(|| newest.secret.public()),
            kernel: self.kernel.as_ref().map(|kernel| (kernel.len() as u32, hash(kernel))),
            ..Draft::new(self.identity.into_bytes(), counter, &packages)
                .map_err(|refused| Error::invalid(explain(refused)))?
        };

        let set: Set =
            self.tasks.iter().map(|task| (task.name.clone(), task.hash.clone())).collect();
        let mut hashes = Vec::from_iter(set.values().cloned());
        hashes.sort();
        self.stopped.sort();
        self.stopped.dedup();
        sqlx::query!(
            "with trimmed as (
                 delete from deploys where board_id = $1 and counter <> (select running_counter from boards where id = $1)
                     and counter in (select counter from deploys where board_id = $1 order by counter desc offset $10))
             insert into deploys (board_id, counter, build_id, hashes, stopped, previous, signed_order, components, settings, has_kernel)
             values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $11)",
            self.board,
            i64::from(counter),
            self.build,
            &hashes,
            &self.stopped,
            self.previous,
            draft.sign(&trusted.secret),
            self.is_fleets.then_some(Json(&set)) as _,
            settings,
            limits::DEPLOYS as i64 - 1,
            self.kernel.is_some()
        )
        .execute(&mut *db)
        .await?;
        boards::runs::announce(db, self.board).await?;
        Ok(counter)
    }
}
