//! The work on one probe, from when it is plugged in until it is gone.

use futures_channel::mpsc::{TryRecvError, UnboundedReceiver};
use tussock_api::agent::RunState;
use tussock_api::probe::{Blink, Contents, Firmware, Plan, Poke, Progress};

use crate::follow::Follower;
use crate::inspect::{Sight, connect, inspect};
use crate::{Access, Clock, Error, Job, Note, Probe, Result, cortex_m, flash};

const POLL_MS: u32 = 20;
const IDLE_MS: u32 = 50;
/// How often it looks whether something else has flashed the chip, or the chip has come back.
const INSPECT_MS: u64 = 2000;
/// Looks that may fail in a row, each followed by a new connection, before the user is told.
const MOST_FAILURES: u32 = 5;
/// The same before a run ends. Their pauses outlast the erasing of an F4's largest sector, which stalls the chip.
const MOST_RUN_FAILURES: u32 = 15;
const PROGRESS_MS: u64 = 200;
const BLINK_MS: u64 = 150;
const BLINKS: u32 = 10;

struct Station<'a, P, C, T> {
    probe: &'a mut P,
    clock: &'a C,
    tell: &'a T,
    /// Absent while there is no connection to the chip.
    sight: Option<Sight>,
    next_look_ms: u64,
    follower: Option<Follower>,
    failures: u32,
    blinking: Option<Blinking>,
}

struct Blinking {
    blink: Blink,
    /// What each register held before.
    saved: Vec<Poke>,
    steps: u32,
    next_ms: u64,
}

/// Does a desk's jobs, until the probe is unplugged or the desk lets go of it.
pub async fn attend(
    probe: &mut impl Probe,
    mut jobs: UnboundedReceiver<Job>,
    clock: &impl Clock,
    tell: &impl Fn(Note),
) {
    let mut station = Station {
        probe,
        clock,
        tell,
        sight: None,
        next_look_ms: 0,
        follower: None,
        failures: 0,
        blinking: None,
    };
    loop {
        let outcome = match jobs.try_recv() {
            Ok(job) => station.obey(job).await,
            Err(TryRecvError::Empty) => station.step().await,
            Err(TryRecvError::Closed) => return,
        };
        match outcome {
            Ok(()) => {}
            Err(Error::Unplugged) => return,
            Err(error) => station.recover(&error).await,
        }
    }
}

impl<P: Probe, C: Clock, T: Fn(Note)> Station<'_, P, C, T> {
    async fn obey(&mut self, job: Job) -> Result<()> {
        match (job, &mut self.follower) {
            (Job::Follow { run, firmware, plan }, _) => {
                (self.tell)(Note::Began(run));
                (self.follower, self.blinking, self.failures) = (None, None, 0);
                return self.follow(firmware, plan).await;
            }
            (Job::Stop, follower) => *follower = None,
            (Job::Deploy { counter, order, packages }, Some(follower)) => {
                follower.deploy(counter, order, packages, self.clock.now_ms())
            }
            (Job::Watched(is_watched), Some(follower)) => {
                follower.withholder.set_watched(is_watched)
            }
            (Job::Paused(is_paused), Some(follower)) => follower.is_paused = is_paused,
            (Job::Reset, _) if P::DEBUGS => {
                cortex_m::reset_and_halt(self.probe, self.clock).await?;
                cortex_m::release(self.probe).await?;
            }
            (Job::Console(bytes), _) => self.probe.type_bytes(&bytes).await?,
            (Job::Blink(blink), _) if P::DEBUGS && self.blinking.is_none() => {
                let saved = self.poke(&blink.on).await?;
                self.blinking = Some(Blinking {
                    blink,
                    saved,
                    steps: 1,
                    next_ms: self.clock.now_ms() + BLINK_MS,
                });
            }
            _ => {}
        }
        Ok(())
    }

    async fn follow(&mut self, firmware: Firmware, plan: Option<Box<Plan>>) -> Result<()> {
        if let Some(plan) = &plan {
            let (clock, tell, mut last) = (self.clock, self.tell, None);
            let mut report = |progress: Progress| {
                if last.is_none_or(|(stage, ms)| {
                    stage != progress.stage || clock.now_ms() >= ms + PROGRESS_MS
                }) {
                    last = Some((progress.stage, clock.now_ms()));
                    tell(Note::Progress(progress));
                }
            };
            (self.sight, self.next_look_ms) = (None, 0);
            match flash(self.probe, plan, &firmware, clock, &mut report).await {
                Ok(()) => {}
                Err(Error::Unplugged) => return Err(Error::Unplugged),
                Err(error) => {
                    cortex_m::release(self.probe).await.ok();
                    tell(Note::State(RunState::Failed { reason: error.to_string() }));
                    return Ok(());
                }
            }
        }
        if P::DEBUGS
            && let Err(Error::Other(reason)) = cortex_m::check_alive(self.probe).await
        {
            (self.tell)(Note::State(RunState::Failed { reason }));
            return Ok(());
        }
        (self.tell)(Note::State(RunState::Running));
        (self.follower, self.next_look_ms) = (Some(Follower::new(firmware, plan.is_some())), 0);
        Ok(())
    }

    async fn step(&mut self) -> Result<()> {
        if self.clock.now_ms() >= self.next_look_ms {
            self.look().await?;
        }
        self.blink().await?;
        let Some(follower) = self.follower.as_mut().filter(|_| self.sight.is_some()) else {
            self.clock.sleep(IDLE_MS).await;
            return Ok(());
        };
        follower.poll(self.probe, self.clock, self.tell).await?;
        self.failures = 0;
        self.clock.sleep(if follower.is_busy() { 1 } else { POLL_MS }).await;
        Ok(())
    }

    async fn look(&mut self) -> Result<()> {
        self.next_look_ms = self.clock.now_ms() + INSPECT_MS;
        match &self.sight {
            None => connect(self.probe, self.clock).await?,
            Some(Sight { contents: Contents::Tussock { .. }, .. }) => {}
            // Looking may stop other firmware for a moment, and that is replaced only with a reset.
            Some(_) if P::DEBUGS && !cortex_m::state(self.probe).await?.has_reset => return Ok(()),
            Some(_) => {}
        }
        let sight = inspect(self.probe).await?;
        if self
            .follower
            .as_ref()
            .is_some_and(|follower| follower.firmware.contents != sight.contents)
        {
            self.end("The board has been flashed by something else. Flash it again.".to_owned());
        }
        (self.tell)(Note::Seen(Ok(sight.clone())));
        self.sight = Some(sight);
        // A run's count ends only with a poll.
        if self.follower.is_none() {
            self.failures = 0;
        }
        Ok(())
    }

    /// A reset or a loose wire costs a poll or two, and the run goes on.
    async fn recover(&mut self, error: &Error) {
        (self.sight, self.blinking) = (None, None);
        self.failures += 1;
        if self.failures < if self.follower.is_some() { MOST_RUN_FAILURES } else { MOST_FAILURES } {
            self.next_look_ms = 0;
            return self.clock.sleep(self.failures * IDLE_MS).await;
        }
        self.end(error.to_string());
        (self.tell)(Note::Seen(Err(error.to_string())));
    }

    fn end(&mut self, reason: String) {
        if self.follower.take().is_some() {
            (self.tell)(Note::State(RunState::Stopped { reason }));
        }
    }

    /// Gives the pokes that undo those.
    async fn poke(&mut self, pokes: &[Poke]) -> Result<Vec<Poke>> {
        let mut undo = Vec::new();
        for &Poke { address, mask, bits } in pokes {
            let before = self.probe.word(address).await?;
            self.probe.batch(&[Access::Write(address, before & !mask | bits & mask)]).await?;
            undo.insert(0, Poke { address, mask, bits: before });
        }
        Ok(undo)
    }

    async fn blink(&mut self) -> Result<()> {
        let now = self.clock.now_ms();
        let Some(mut blinking) = self.blinking.take_if(|it| now >= it.next_ms) else {
            return Ok(());
        };
        if blinking.steps == 2 * BLINKS {
            return self.poke(&blinking.saved).await.map(drop);
        }
        self.poke(if blinking.steps % 2 == 0 { &blinking.blink.on } else { &blinking.blink.off })
            .await?;
        (blinking.steps, blinking.next_ms) = (blinking.steps + 1, now + BLINK_MS);
        self.blinking = Some(blinking);
        Ok(())
    }
}
