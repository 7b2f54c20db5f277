//! Runs a chip's flash algorithm.

use tussock_api::probe::{Algorithm, Progress, Stage};

use crate::cortex_m::{self, PROGRAM_COUNTER, RETURN_ADDRESS, STACK_POINTER, STATIC_BASE, THUMB};
use crate::{Change, Clock, Error, Probe, Result, to_words};

/// What `init` and `uninit` are told.
const ERASING: u32 = 1;
const PROGRAMMING: u32 = 2;
const PATIENCE_MS: u32 = 3000;
/// Some algorithms write this many bytes at once, and round a length up to it.
const STEP_BYTES: usize = 8;

struct Runner<'a, P: ?Sized, C> {
    probe: &'a mut P,
    algorithm: &'a Algorithm,
    clock: &'a C,
}

impl<P: Probe + ?Sized, C: Clock> Runner<'_, P, C> {
    async fn start(&mut self, function: u32, arguments: &[u32]) -> Result<()> {
        let Algorithm { address, stack_top, static_base, .. } = *self.algorithm;
        let fixed = [
            (STATIC_BASE, static_base),
            (STACK_POINTER, stack_top),
            (RETURN_ADDRESS, address | 1),
            (PROGRAM_COUNTER, function & !1),
            THUMB,
        ];
        cortex_m::start(
            self.probe,
            &Vec::from_iter((0..).zip(arguments.iter().copied()).chain(fixed)),
        )
        .await
    }

    async fn finish(&mut self, doing: &str, address: u32) -> Result<()> {
        match cortex_m::finish(
            self.probe,
            self.clock,
            PATIENCE_MS.max(self.algorithm.erase_timeout_ms),
        )
        .await?
        {
            0 => Ok(()),
            code => Err(Error::Other(format!(
                "The chip could not {doing} its flash at {address:#010x} (error {code}). Check its power, and that the flash is not write-protected."
            ))),
        }
    }

    /// `init` or `uninit`.
    async fn bracket(&mut self, function: Option<u32>, arguments: &[u32]) -> Result<()> {
        let Some(function) = function else { return Ok(()) };
        self.start(function, arguments).await?;
        self.finish("prepare", self.algorithm.flash_origin).await
    }
}

pub async fn program(
    probe: &mut (impl Probe + ?Sized),
    algorithm: &Algorithm,
    changes: &[Change<'_>],
    clock: &impl Clock,
    report: &mut dyn FnMut(Progress),
) -> Result<()> {
    probe.write(algorithm.address, &algorithm.words).await?;
    let mut runner = Runner { probe, algorithm, clock };

    let stale =
        Vec::from_iter(changes.iter().rev().filter(|it| it.needs_erase).map(|it| it.sector));
    let mut progress =
        Progress { stage: Stage::Erasing, done: 0, total: stale.iter().map(|it| it.size).sum() };
    if !stale.is_empty() {
        runner.bracket(algorithm.init, &[algorithm.flash_origin, 0, ERASING]).await?;
        for sector in stale {
            report(progress);
            runner.start(algorithm.erase_sector, &[sector.address]).await?;
            runner.finish("erase", sector.address).await?;
            progress.done += sector.size;
        }
        runner.bracket(algorithm.uninit, &[ERASING]).await?;
    }

    let page_bytes = (algorithm.page_bytes as usize).max(STEP_BYTES);
    let pages = changes.iter().flat_map(|Change { sector, .. }| {
        sector
            .bytes
            .chunks(page_bytes)
            .enumerate()
            .rev()
            .map(|(index, bytes)| (sector.address + (index * page_bytes) as u32, bytes))
    });
    let pages = Vec::from_iter(pages.filter(|(_, bytes)| bytes.iter().any(|byte| *byte != 0xff)));
    progress = Progress {
        stage: Stage::Writing,
        done: 0,
        total: pages.iter().map(|(_, bytes)| bytes.len() as u32).sum(),
    };
    runner.bracket(algorithm.init, &[algorithm.flash_origin, 0, PROGRAMMING]).await?;
    // With two buffers, one is filled while the chip writes the other.
    let mut under_way = None;
    for ((address, bytes), &buffer) in pages.into_iter().zip(algorithm.buffers.iter().cycle()) {
        report(progress);
        let mut padded = bytes.to_vec();
        padded.resize(bytes.len().next_multiple_of(STEP_BYTES), 0xff);
        if let Some(address) = under_way.take_if(|_| algorithm.buffers.len() == 1) {
            runner.finish("write", address).await?;
        }
        runner.probe.write(buffer, &to_words(&padded)).await?;
        if let Some(address) = under_way.replace(address) {
            runner.finish("write", address).await?;
        }
        runner.start(algorithm.program_page, &[address, padded.len() as u32, buffer]).await?;
        progress.done += bytes.len() as u32;
    }
    if let Some(address) = under_way {
        runner.finish("write", address).await?;
    }
    runner.bracket(algorithm.uninit, &[PROGRAMMING]).await
}
