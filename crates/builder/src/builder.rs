//! One build, from files to firmware.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio_util::task::AbortOnDropHandle;
use tussock_board_spec::Protection;
use tussock_project::Files;
use tussock_sandbox::{Limits, Sandbox};
use tussock_toolchain::Toolchain;

use crate::protocol::{MAX_FILE_BYTES, Outcome};
use crate::session::{Session, TOO_LARGE};
use crate::staging::{self, Part, Staged};
use crate::transcript::{self, Transcript};
use crate::{Error, Event, Firmware, package, report};

/// What one build may use.
pub const LIMITS: Limits = Limits {
    memory_bytes: 2 << 30,
    processes: 256,
    disk_bytes: 1 << 30,
    output_bytes: 128 << 20,
    time: Duration::from_secs(90),
    cpu_percent: 200,
};

/// A spare that has waited this long is not used, so that a build always has its whole time.
const SPARE_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_SPARES: usize = 8;

/// Builds projects with one toolchain, each in a sandbox that has seen no other.
#[derive(Clone)]
pub struct Builder {
    toolchain: Toolchain,
    sandbox: Sandbox,
    limits: Limits,
    spares: Option<Arc<Mutex<VecDeque<Spare>>>>,
}

struct Spare {
    started: Instant,
    session: AbortOnDropHandle<Result<Session, Error>>,
}

impl Builder {
    /// `sandbox` must have been connected with this toolchain's image.
    pub fn new(toolchain: Toolchain, sandbox: Sandbox) -> Self {
        Self { toolchain, sandbox, limits: LIMITS, spares: None }
    }

    /// Uses these in place of [`LIMITS`]. It must come before [`Builder::with_spare`].
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Keeps a started sandbox waiting, for as many builds as have run at once. Starting a container
    /// takes about as long as compiling an edit.
    pub fn with_spare(mut self) -> Self {
        self.spares = Some(Arc::default());
        self.add_spare();
        self
    }

    /// Changes whenever the same files and board could give different firmware.
    pub fn toolchain_id(&self) -> &str {
        self.toolchain.id()
    }

    /// Builds `files` for `board`, or for the board that they name. Dropping the future cancels it.
    pub async fn build(
        &self,
        files: &Files,
        board: Option<&str>,
        mut on_event: impl FnMut(Event) + Send,
    ) -> Result<Firmware, Error> {
        let staged = Staged::for_sandbox(files, staging::chosen(board)?, self.toolchain.crates())
            .map_err(|problem| transcript::refuse(&problem, &mut on_event))?;
        let (board, sandbox) = (staged.manifest.board, self.sandbox.kind());
        on_event(Event::Log(format!("Building for {} in {sandbox}", board.name)));

        // Afterwards and not now, since starting a sandbox would compete with this build.
        let _replenish = Replenish(self);
        let mut session = self.session().await?;
        session.control.limit_time(self.limits.time);
        let mut transcript =
            Transcript::new(files, &staged, self.toolchain.crates(), &self.limits, on_event);
        let (elf, task_elfs) = match compile(&mut session, &staged, &mut transcript).await {
            Ok(Some(linked)) => linked,
            Ok(None) => {
                let limit = session.check_limits().await.err();
                return Err(transcript.conclude(limit));
            }
            Err(error) => return Err(transcript.conclude(Some(error))),
        };
        let (mut task_elfs, mut tasks) = (task_elfs.into_iter(), Vec::new());
        let mut report =
            report::read(&elf, board).map_err(|problem| transcript.refuse(&problem))?;
        let mut stacks = crate::stacks::read(&elf);
        for task in staged.manifest.tasks.iter().filter(|task| task.is_loaded) {
            let packaged = match files.get(&task.file()).filter(|_| task.is_tock_app()) {
                Some(tab) => package::from_tab(task, board, tab),
                None => package::from_elf(task, board, task_elfs.next().unwrap_or_default()),
            };
            let packaged = packaged.map_err(|problem| transcript.refuse(&problem))?;
            let (flash, ram) = (packaged.package.len() as u32, packaged.ram_bytes);
            transcript.log(&format!(
                "Loaded task `{}`: {flash} bytes of flash, {ram} of RAM",
                task.name
            ))?;
            (report.flash_bytes, report.ram_bytes) =
                (report.flash_bytes + flash, report.ram_bytes + ram);
            stacks.extend(crate::stacks::read(&packaged.elf));
            tasks.push(packaged);
        }
        if !tasks.is_empty() && board.loader.protection == Protection::None {
            transcript
                .log(&format!("{} has no MPU, so its loaded tasks are not isolated", board.name))?;
        }
        transcript.report_stacks(&stacks)?;
        transcript.report_masking(&elf)?;
        let elf =
            package::bundle(&elf, &tasks, board).map_err(|problem| transcript.refuse(&problem))?;
        Ok(Firmware { elf, board, report, stacks })
    }

    async fn session(&self) -> Result<Session, Error> {
        while let Some(spare) = self.take_spare() {
            if spare.started.elapsed() < SPARE_LIFE
                && let Ok(Ok(session)) = spare.session.await
                && !session.control.has_ended()
            {
                return Ok(session);
            }
        }
        Session::start(&self.sandbox, self.lifetime_limits()).await
    }

    fn take_spare(&self) -> Option<Spare> {
        self.spares.as_ref()?.lock().expect("nothing panics under this lock").pop_front()
    }

    fn add_spare(&self) {
        let (Some(spares), Ok(runtime)) = (&self.spares, tokio::runtime::Handle::try_current())
        else {
            return;
        };
        let mut spares = spares.lock().expect("nothing panics under this lock");
        if spares.len() < MAX_SPARES {
            let (sandbox, limits) = (self.sandbox.clone(), self.lifetime_limits());
            let session = runtime.spawn(async move {
                let mut session = Session::start(&sandbox, limits).await?;
                session.ask(&staging::warm_up(), |_| Ok(())).await?;
                Ok(session)
            });
            let session = AbortOnDropHandle::new(session);
            spares.push_back(Spare { started: Instant::now(), session });
        }
    }

    /// The build's own time is set when it starts.
    fn lifetime_limits(&self) -> Limits {
        Limits { time: 2 * SPARE_LIFE + self.limits.time, ..self.limits }
    }
}

/// The ELF files of the firmware and of its loaded tasks, unless Cargo failed.
async fn compile(
    session: &mut Session,
    staged: &Staged,
    transcript: &mut Transcript<'_, impl FnMut(Event)>,
) -> Result<Option<(Vec<u8>, Vec<Vec<u8>>)>, Error> {
    let tasks = staged.tasks(Part::LoadedTasks);
    // The tasks come first, since that is where an edit's mistakes are.
    let parts = [
        (Part::LoadedTasks, tasks.iter().map(|task| Some(task.file())).collect()),
        (Part::Firmware, vec![None]),
    ];
    let mut elfs = Vec::new();
    for (part, roots) in parts.into_iter().filter(|(_, roots)| !roots.is_empty()) {
        let request = staged.request(part, "--message-format=json");
        match session.ask(&request, |reply| transcript.hear(reply)).await? {
            Outcome::Succeeded => {}
            Outcome::TooMuchOutput => return Err(transcript::FLOODED),
            Outcome::Failed => return Ok(None),
        }
        for root in roots {
            let Some(path) = transcript.executable(root.as_deref()) else { return Ok(None) };
            let Some(elf) = session.fetch(path).await? else { return Ok(None) };
            elfs.push(elf);
            if elfs.iter().map(Vec::len).sum::<usize>() > MAX_FILE_BYTES {
                return Err(TOO_LARGE);
            }
        }
    }
    Ok(elfs.pop().map(|firmware| (firmware, elfs)))
}

/// Adds a spare when a build ends, also by being cancelled.
struct Replenish<'a>(&'a Builder);

impl Drop for Replenish<'_> {
    fn drop(&mut self) {
        self.0.add_spare();
    }
}
