//! Whether a board's firmware can run a release. It need not be the firmware that the release was built with:
//! tasks reach the kernel only through its ABI, so a newer toolchain's run on an older kernel.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use sqlx::PgConnection;
use tussock_api::build::BuildReport;
use tussock_api::event::Installed;
use tussock_api::project::Files;
use tussock_project::{Link, Manifest};
use tussock_update::host;
use tussock_wire::link::Refusal;
use tussock_wire::package::Header;
use uuid::Uuid;

use crate::app::App;
use crate::deploys::contents::Task;
use crate::error::Result;
use crate::fleet::desired::Set;
use crate::fleet::packages;
use crate::{builds, projects};

/// What matters here of a build.
struct Firmware {
    report: BuildReport,
    tasks: Vec<Task>,
    /// The files that go into the firmware, and so not into a release.
    linked: Files,
    network: Option<Link>,
}

impl Firmware {
    async fn read(app: &App, db: &mut PgConnection, workspace: Uuid, build: Uuid) -> Result<Self> {
        let builds::Succeeded { report, project, version, .. } =
            builds::succeeded(&mut *db, workspace, build).await?;
        let tasks = packages::of_build(app, db, build).await?;
        let mut linked = projects::versions::read(db, project, version).await?;
        let manifest = tussock_project::Files::from_texts(&linked)
            .ok()
            .and_then(|it| Manifest::read(&it).ok());
        linked.retain(|path, _| match path.strip_prefix("tasks/") {
            Some(file) if file.contains('/') => false,
            Some(file) => file
                .strip_suffix(".rs")
                .is_some_and(|name| tasks.iter().all(|task| task.name != name)),
            None => path.starts_with("src/") || ["board.toml", "build.rs"].contains(&path.as_str()),
        });
        Ok(Firmware { report, tasks, linked, network: manifest.and_then(|it| it.network) })
    }
}

/// What a board would have to run.
pub struct Candidate<'a> {
    pub build: Uuid,
    pub installed: &'a Installed,
    pub set: Set,
    pub settings: Option<Vec<u8>>,
}

/// Checks boards against one release. A fleet has few different ones, so each answer is remembered.
pub struct Checker<'a> {
    app: &'a App,
    workspace: Uuid,
    release: Firmware,
    keys: Vec<i64>,
    firmwares: HashMap<Uuid, Firmware>,
    /// By the board's build, its ABI, the set and the size of the settings.
    answers: HashMap<(Uuid, u32, Set, Option<usize>), Option<String>>,
}

impl<'a> Checker<'a> {
    pub async fn new(
        app: &'a App,
        db: &mut PgConnection,
        workspace: Uuid,
        build: Uuid,
    ) -> Result<Self> {
        let release = Firmware::read(app, db, workspace, build).await?;
        let keys = sqlx::query_scalar!(
            "select key_id from signing_keys where workspace_id = $1",
            workspace
        );
        Ok(Checker {
            app,
            workspace,
            release,
            keys: keys.fetch_all(db).await?,
            firmwares: HashMap::new(),
            answers: HashMap::new(),
        })
    }

    /// Why it cannot, with the remedy.
    pub async fn objection(
        &mut self,
        db: &mut PgConnection,
        board: Candidate<'_>,
    ) -> Result<Option<String>> {
        if !self.keys.contains(&board.installed.key_id.into()) {
            return Ok(Some(
                "It trusts a key that this workspace does not have. Flash it.".to_owned(),
            ));
        }
        let key = (
            board.build,
            board.installed.abi,
            board.set.clone(),
            board.settings.as_ref().map(Vec::len),
        );
        if let Some(answer) = self.answers.get(&key) {
            return Ok(answer.clone());
        }
        if let Entry::Vacant(entry) = self.firmwares.entry(board.build) {
            entry.insert(Firmware::read(self.app, db, self.workspace, board.build).await?);
        }
        let own = &self.firmwares[&board.build];
        let tasks = packages::of_set(db, self.workspace, &board.set).await?;
        let answer = tasks.and_then(|tasks| self.check(own, &tasks, board)).err();
        self.answers.insert(key, answer.clone());
        Ok(answer)
    }

    fn check(&self, own: &Firmware, tasks: &[Task], board: Candidate) -> Result<(), String> {
        let (release, name) = (&self.release, &own.report.board);
        let abi = tasks
            .iter()
            .filter_map(|task| Some(Header::parse(&task.package).ok()?.fields.abi))
            .max()
            .unwrap_or(0);
        let mut paths = own.linked.keys().chain(release.linked.keys());
        let file = paths.find(|path| own.linked.get(*path) != release.linked.get(*path));
        let differing =
            file.map(String::as_str).or((own.network != release.network).then_some("`network`"));
        if *name != release.report.board {
            return Err(format!(
                "It is a {name}, and the release is for {}. Make one for its type.",
                release.report.board
            ));
        } else if abi > board.installed.abi {
            return Err(host::explain(Refusal::Abi.with(abi, board.installed.abi)));
        } else if let Some(part) =
            differing.filter(|_| own.report.build_id != release.report.build_id)
        {
            return Err(format!(
                "Its firmware was built with another {part}, which a release does not carry. Flash it."
            ));
        } else if tasks.iter().any(Task::is_handler) && !own.tasks.iter().any(Task::is_handler) {
            return Err("Its firmware was built without handlers, and cannot run any. Flash it with one that has some.".to_owned());
        }
        // The board's own installer says whether they fit.
        let board_type = tussock_project::find_board(name).map_err(|error| error.to_string())?;
        let layout = host::layout(
            board_type,
            &Vec::from_iter(own.tasks.iter().map(|task| &task.package[..])),
            own.report.has_bootloader,
        );
        let packages =
            Vec::from_iter(tasks.iter().map(|task| &task.package).chain(&board.settings));
        host::provision(layout, &[0; _], &[0; _], &packages).map(drop).map_err(host::explain)
    }
}
