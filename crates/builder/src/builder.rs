//! One build, from files to firmware.

use std::sync::Arc;
use std::time::Duration;

use tussock_board_spec::{Board, Protection};
use tussock_project::{Files, Language};
use tussock_sandbox::{Limits, Sandbox};
use tussock_toolchain::Toolchain;

use crate::cache::{Cache, Compiled, Place};
use crate::protocol::Reply;
use crate::session::Session;
use crate::spares::{self, Spares};
use crate::staging::{self, Staged};
use crate::transcript::{self, Transcript};
use crate::unit::Unit;
use crate::{Error, Event, Firmware, compile, package, report, stacks};

/// What one build may use.
pub const LIMITS: Limits = Limits {
    memory_bytes: 2 << 30,
    processes: 256,
    disk_bytes: 1 << 30,
    output_bytes: 128 << 20,
    time: Duration::from_secs(90),
    cpu_percent: 200,
};

/// Builds projects with one toolchain, each in a sandbox that has seen no other.
#[derive(Clone)]
pub struct Builder {
    pub(crate) toolchain: Toolchain,
    pub(crate) sandbox: Sandbox,
    pub(crate) limits: Limits,
    spares: Option<Arc<Spares>>,
    cache: Option<Arc<Cache>>,
    project: String,
}

impl Builder {
    /// `sandbox` must have been connected with this toolchain's image.
    pub fn new(toolchain: Toolchain, sandbox: Sandbox) -> Self {
        Self {
            toolchain,
            sandbox,
            limits: LIMITS,
            spares: None,
            cache: None,
            project: String::new(),
        }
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

    /// Takes a step towards having that many sandboxes started for later spares, as [`Sandbox::reserve`] does.
    pub async fn reserve(&self, count: usize) -> Result<(), Error> {
        Session::reserve(&self.sandbox, spares::while_waiting(self.limits), count).await
    }

    /// Keeps the firmware and each task that it compiles beside the toolchain, and uses them again.
    pub fn with_cache(self) -> Self {
        Self { cache: Some(Arc::new(Cache::new(self.toolchain.clone()))), ..self }
    }

    /// Keeps what is cached apart from that of any other project, but for the templates' own parts.
    pub fn for_project(&self, project: impl ToString) -> Self {
        Self { project: project.to_string(), ..self.clone() }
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

        let mut transcript =
            Transcript::new(files, &staged, self.toolchain.crates(), &self.limits, on_event);
        let handlers = self.handlers(&staged, files, &mut transcript).await?;
        let mut elfs = self.compile(&Unit::all(&staged), board, &mut transcript).await?;
        let elf = elfs.pop().unwrap_or_default();
        let mut report =
            report::read(&elf, board).map_err(|problem| transcript.refuse(&problem))?;
        report.own_board = staged
            .manifest
            .own_board
            .as_ref()
            .map(|_| Box::new(tussock_image::describe(board, &staged.manifest.wiring)));
        let mut tasks = package::all(&staged.manifest, files, elfs)
            .map_err(|problem| transcript.refuse(&problem))?;
        let mut stacks = stacks::read(&elf);
        for task in &tasks {
            let (name, flash, ram) = (&task.name, task.package.len() as u32, task.ram_bytes);
            transcript
                .log(&format!("Loaded task `{name}`: {flash} bytes of flash, {ram} of RAM"))?;

            stacks.extend(stacks::read(&task.elf));
        }
        if !tasks.is_empty() && board.loader.protection == Protection::None {
            transcript
                .log(&format!("{} has no MPU, so its loaded tasks are not isolated", board.name))?;
        }
        tasks.extend(handlers);
        report.tasks.extend(tasks.iter().map(|task| tussock_api::build::TaskSize {
            name: task.name.clone(),
            flash_bytes: task.package.len() as u32,
            ram_bytes: task.ram_bytes,
        }));
        report.flash_bytes += report.tasks.iter().map(|it| it.flash_bytes).sum::<u32>();
        report.ram_bytes += tasks.iter().map(|it| it.ram_bytes).sum::<u32>();
        transcript.report_stacks(&stacks)?;
        transcript.report_masking(&elf)?;
        let mut bootloader = Vec::new();
        if staged.manifest.has_bootloader() {
            bootloader = self.bootloader(board).await?;
            transcript.log(&format!("Bootloader: {} bytes of flash", bootloader.len()))?;
            report.flash_bytes += bootloader.len() as u32;
            report.has_bootloader = true;
        }
        let elf = package::bundle(&elf, &bootloader, &tasks, board)
            .map_err(|problem| transcript.refuse(&problem))?;
        Ok(Firmware { elf, board, report, stacks })
    }

    /// Each unit's ELF file.
    async fn compile(
        &self,
        units: &[Unit<'_>],
        board: &'static Board,
        transcript: &mut Transcript<'_, impl FnMut(Event)>,
    ) -> Result<Vec<Vec<u8>>, Error> {
        let place = |unit| self.place(&Unit::request(&[unit], &self.toolchain), board);
        let places: Vec<Option<Place>> = units.iter().map(place).collect();
        let mut done: Vec<Option<Compiled>> =
            places.iter().map(|place| place.as_ref()?.read()).collect();
        for (unit, cached) in units.iter().zip(&done) {
            let said = cached.as_ref().map_or(&[][..], |cached| &cached.said);
            match unit.task.filter(|_| unit.is_in(Language::C)) {
                Some(task) => transcript.hear_clang(
                    &task.file(),
                    said.iter().cloned().filter_map(Reply::into_complaint),
                ),
                None => said.iter().cloned().try_for_each(|reply| transcript.hear(reply))?,
            }
        }
        for public in [false, true] {
            let is_due = |index: usize| {
                done[index].is_none()
                    && places[index].as_ref().is_some_and(|it| it.is_public) == public
            };
            let due: Vec<_> =
                units.iter().enumerate().filter(|(index, _)| is_due(*index)).collect();
            if due.is_empty() {
                continue;
            }
            // Afterwards and not now, since starting a sandbox would compete with this build.
            let _replenish = Replenish(self);
            let keep = |index: usize, compiled| {
                places[index].as_ref().map(|place| place.write(&compiled));
                done[index] = Some(compiled);
            };
            compile::all(self.session().await?, due, &self.toolchain, transcript, keep).await?;
        }
        Ok(done.into_iter().flatten().map(|compiled| compiled.elf).collect())
    }

    /// Where the cache keeps what that request makes.
    pub(crate) fn place(
        &self,
        request: &impl serde::Serialize,
        board: &'static Board,
    ) -> Option<Place> {
        Some(self.cache.as_ref()?.place(request, board, &self.project))
    }

    pub(crate) async fn session(&self) -> Result<Session, Error> {
        if let Some(spares) = &self.spares
            && let Some(session) = spares.take().await
        {
            session.control.limit_time(self.limits.time);
            return Ok(session);
        }
        Session::start(&self.sandbox, self.limits).await
    }

    pub(crate) fn add_spare(&self) {
        self.spares.as_ref().inspect(|spares| spares.add(&self.sandbox, self.limits));
    }
}

/// Adds a spare when a build ends, also by being cancelled.
struct Replenish<'a>(&'a Builder);

impl Drop for Replenish<'_> {
    fn drop(&mut self) {
        self.0.add_spare();
    }
}
