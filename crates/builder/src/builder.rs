//! One build, from files to firmware.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio_util::task::AbortOnDropHandle;
use tussock_project::Files;
use tussock_sandbox::{Limit, Limits, Sandbox};
use tussock_toolchain::Toolchain;

use crate::protocol::{MAX_FILE_BYTES, Outcome, Reply, Request};
use crate::session::Session;
use crate::staging::{self, Staged};
use crate::transcript::{self, Transcript};
use crate::{Error, Event, Firmware, report};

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
        let elf = match self.compile(&mut session, &staged, &mut transcript).await {
            Ok(Some(elf)) => elf,
            Ok(None) => {
                let limit = session.check_limits().await.err();
                return Err(transcript.conclude(limit));
            }
            Err(error) => return Err(transcript.conclude(Some(error))),
        };
        match report::read(&elf, board) {
            Ok(report) => {
                let stacks = crate::stacks::read(&elf);
                transcript.report_stacks(&stacks)?;
                transcript.report_masking(&elf)?;
                Ok(Firmware { elf, board, report, stacks })
            }
            Err(problem) => Err(transcript.refuse(&problem)),
        }
    }

    async fn compile(
        &self,
        session: &mut Session,
        staged: &Staged,
        transcript: &mut Transcript<'_, impl FnMut(Event)>,
    ) -> Result<Option<Vec<u8>>, Error> {
        let request = staged.request("--message-format=json");
        let outcome = session.ask(&request, |reply| transcript.hear(reply)).await?;
        let path = match (outcome, transcript.executable()) {
            (Outcome::Succeeded, Some(path)) => path.to_owned(),
            (Outcome::TooMuchOutput, _) => return Err(transcript::FLOODED),
            _ => return Ok(None),
        };
        let mut elf = None;
        let keep = |reply| {
            if let Reply::File { contents, .. } = reply {
                elf = Some(contents);
            }
            Ok(())
        };
        match session.ask(&Request::Fetch(path), keep).await? {
            Outcome::TooMuchOutput => Err(Error::Limit(Limit::Output(MAX_FILE_BYTES as u64))),
            _ => Ok(elf),
        }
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

/// Adds a spare when a build ends, also by being cancelled.
struct Replenish<'a>(&'a Builder);

impl Drop for Replenish<'_> {
    fn drop(&mut self) {
        self.0.add_spare();
    }
}
