//! The agent protocol for real boards. Runs outlive a connection, and their traces wait here meanwhile.

use std::collections::{BTreeMap, VecDeque};

use futures_channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use tussock_api::agent::{BATCH_BYTES, FromAgent, Input, RunState, ToAgent, TraceBatch, WINDOW};
use tussock_api::probe::{Blink, Contents, Firmware, INTERRUPTED, Plan, Probe, Progress};
use tussock_api::{Uuid, limits};

use crate::Sight;

/// What a run may have waiting. Past it the board is not read, and counts what it loses.
const BACKLOG_BYTES: usize = 16 << 20;
/// The runs that have ended and that the server has not yet said that it knows of.
const MOST_ENDED: usize = 2 * limits::PROBES;

/// What a probe is to do.
pub enum Job {
    Follow { run: Uuid, firmware: Firmware, plan: Option<Box<Plan>> },
    Stop,
    Deploy { counter: u32, order: Vec<u8>, packages: Vec<Vec<u8>> },
    Watched(bool),
    Paused(bool),
    Reset,
    Console(Vec<u8>),
    Blink(Blink),
}

/// What a probe has to say.
pub enum Note {
    Seen(Result<Sight, String>),
    /// What follows is about this run.
    Began(Uuid),
    Progress(Progress),
    State(RunState),
    Trace([Vec<u8>; 3]),
    DeployFailed {
        counter: u32,
        reason: String,
    },
}

struct Seat {
    probe: Probe,
    jobs: UnboundedSender<Job>,
    /// The run that its notes are about.
    run: Option<Uuid>,
    /// Until it has been looked at, the server is not told of it.
    is_seen: bool,
}

#[derive(Default)]
struct Run {
    serial: String,
    is_flashing: bool,
    is_running: bool,
    end: Option<RunState>,
    has_told_end: bool,
    counter: u32,
    failed_deploy: Option<FromAgent>,
    /// Those that are not acknowledged, of which the first `sent` have been sent.
    batches: VecDeque<TraceBatch>,
    sent: usize,
    sequence: u64,
    backlog_bytes: usize,
    is_paused: bool,
}

pub struct Desk {
    agent: Uuid,
    seats: BTreeMap<String, Seat>,
    runs: BTreeMap<Uuid, Run>,
    /// What is to be said besides traces, which is nothing while there is no connection.
    news: Option<VecDeque<FromAgent>>,
}

fn length(batch: &TraceBatch) -> usize {
    batch.control.len() + batch.log.len() + batch.timeline.len()
}

impl Desk {
    /// `agent` is chosen at random.
    pub fn new(agent: Uuid) -> Self {
        Desk { agent, seats: BTreeMap::new(), runs: BTreeMap::new(), news: None }
    }

    /// Whether that probe is plugged in, and has not been released.
    pub fn holds(&self, serial: &str) -> bool {
        self.seats.contains_key(serial)
    }

    /// Gives the jobs for [`crate::attend`], unless the desk is full.
    pub fn plug(
        &mut self,
        serial: &str,
        product: &str,
        can_flash: bool,
    ) -> Option<UnboundedReceiver<Job>> {
        self.seat(serial, product, (can_flash, false))
    }

    /// The same for a board that has called a gateway.
    pub fn plug_remote(
        &mut self,
        serial: &str,
        has_bootloader: bool,
    ) -> Option<UnboundedReceiver<Job>> {
        self.seat(serial, "Over the air", (has_bootloader, true))
    }

    fn seat(
        &mut self,
        serial: &str,
        product: &str,
        (can_flash, is_remote): (bool, bool),
    ) -> Option<UnboundedReceiver<Job>> {
        let (jobs, receiver) = unbounded();
        let probe = Probe {
            serial: serial.to_owned(),
            product: product.to_owned(),
            can_flash,
            is_remote,
            chip: None,
            contents: Contents::Unknown,
            trouble: None,
        };
        self.unplug(serial);
        (self.seats.len() < limits::PROBES).then(|| {
            self.seats.insert(serial.to_owned(), Seat { probe, jobs, run: None, is_seen: false });
            receiver
        })
    }

    pub fn unplug(&mut self, serial: &str) {
        self.vacate(serial, "The board was unplugged. It is followed again when it is back.");
    }

    /// Its run ends for that reason.
    pub fn vacate(&mut self, serial: &str, reason: &str) {
        if self.seats.remove(serial).is_none() {
            return;
        }
        for run in self.runs.values_mut().filter(|run| run.serial == serial) {
            run.end = Some(run.ending(reason));
        }
        self.say(self.probes());
    }

    fn probes(&self) -> FromAgent {
        FromAgent::Probes(
            self.seats
                .values()
                .filter(|seat| seat.is_seen)
                .map(|seat| seat.probe.clone())
                .collect(),
        )
    }

    fn say(&mut self, message: FromAgent) {
        if let Some(news) = &mut self.news {
            news.push_back(message)
        }
    }

    /// Begins a connection, on which whatever the last may have lost is said again.
    pub fn connect(&mut self) {
        let mut news = VecDeque::from([FromAgent::Hello {
            agent: self.agent,
            capacity: 0,
            runs: self.runs.keys().copied().collect(),
        }]);
        for (&id, run) in &mut self.runs {
            news.extend(
                run.is_running.then_some(FromAgent::State { run: id, state: RunState::Running }),
            );
            news.extend(run.failed_deploy.clone());
            (run.sent, run.has_told_end) = (0, false);
        }
        news.push_back(self.probes());
        self.news = Some(news);
    }

    pub fn disconnect(&mut self) {
        self.news = None;
    }

    /// The end of each run, for an agent that is stopping. The boards go on by themselves.
    pub fn farewell(&self) -> Vec<FromAgent> {
        let end = |(&id, run): (&Uuid, &Run)| FromAgent::State {
            run: id,
            state: run
                .ending("The board's agent was stopped. It is followed again when that is back."),
        };
        self.runs.iter().map(end).collect()
    }

    /// The next message for the server.
    pub fn next_message(&mut self) -> Option<FromAgent> {
        self.news.as_mut()?.pop_front().or_else(|| {
            self.runs.iter_mut().find_map(|(&id, run)| {
                if let Some(batch) =
                    run.batches.get(run.sent).filter(|_| run.sent < WINDOW as usize)
                {
                    run.sent += 1;
                    return Some(FromAgent::Trace(batch.clone()));
                }
                let state = run
                    .end
                    .clone()
                    .filter(|_| run.sent == run.batches.len() && !run.has_told_end)?;
                run.has_told_end = true;
                Some(FromAgent::State { run: id, state })
            })
        })
    }

    fn give(&self, serial: &str, job: Job) {
        // A probe that has just gone is about to be unplugged.
        self.seats.get(serial).map(|seat| seat.jobs.unbounded_send(job));
    }

    fn give_to_run(&self, run: Uuid, job: Job) {
        if let Some(run) = self.runs.get(&run).filter(|run| run.end.is_none()) {
            self.give(&run.serial, job);
        }
    }

    pub fn obey(&mut self, order: ToAgent) {
        match order {
            ToAgent::Follow { run, serial, firmware, plan, sequence, counter } => {
                self.runs.retain(|_, other| other.serial != serial);
                let end = (!self.holds(&serial)).then(|| RunState::Stopped {
                    reason: "The board is no longer plugged in.".to_owned(),
                });
                let is_flashing = plan.is_some();
                self.seats.get_mut(&serial).map(|seat| seat.run.take());
                self.give(&serial, Job::Follow { run, firmware, plan });
                self.runs.insert(
                    run,
                    Run { serial, is_flashing, end, counter, sequence, ..Run::default() },
                );
                let ended = Vec::from_iter(
                    self.runs.iter().filter(|(_, run)| run.end.is_some()).map(|(id, _)| *id),
                );
                ended.iter().skip(MOST_ENDED).for_each(|id| drop(self.runs.remove(id)));
            }
            ToAgent::Stop { run } => {
                self.give_to_run(run, Job::Stop);
                self.runs.remove(&run);
            }
            ToAgent::Deploy { run: id, counter, order, packages } => {
                if let Some(run) = self.runs.get_mut(&id).filter(|run| run.counter < counter) {
                    run.counter = counter;
                    self.give_to_run(id, Job::Deploy { counter, order, packages });
                }
            }
            ToAgent::Ack { run: id, sequence } => {
                let Some(run) = self.runs.get_mut(&id) else { return };
                let stored = run
                    .batches
                    .iter()
                    .take(run.sent)
                    .take_while(|batch| batch.sequence <= sequence)
                    .count();
                run.backlog_bytes -=
                    run.batches.drain(..stored).map(|batch| length(&batch)).sum::<usize>();
                run.sent -= stored;
                self.pace(id);
            }
            ToAgent::Watched { run, watched } => self.give_to_run(run, Job::Watched(watched)),
            ToAgent::Input { run, input: Input::Reset } => self.give_to_run(run, Job::Reset),
            ToAgent::Input { run, input: Input::Console(bytes) } => {
                self.give_to_run(run, Job::Console(bytes))
            }
            ToAgent::Blink { serial, blink } => self.give(&serial, Job::Blink(blink)),
            ToAgent::Release { serial } => self.vacate(&serial, "The board was handed over."),
            ToAgent::Welcome
            | ToAgent::Start { .. }
            | ToAgent::Admit { .. }
            | ToAgent::Inherit { .. }
            | ToAgent::Network { .. }
            | ToAgent::Input { .. }
            | ToAgent::Debug { .. } => {}
        }
    }

    fn pace(&mut self, id: Uuid) {
        let Some(run) = self.runs.get_mut(&id) else { return };
        let is_full = run.backlog_bytes > BACKLOG_BYTES;
        if std::mem::replace(&mut run.is_paused, is_full) != is_full {
            self.give_to_run(id, Job::Paused(is_full));
        }
    }

    pub fn hear(&mut self, serial: &str, note: Note) {
        let Some(seat) = self.seats.get_mut(serial) else { return };
        let current = seat
            .run
            .and_then(|id| Some((id, self.runs.get_mut(&id).filter(|run| run.end.is_none())?)));
        match (note, current) {
            (Note::Began(run), _) => seat.run = Some(run),
            (Note::Seen(seen), _) => {
                let before = (seat.probe.clone(), std::mem::replace(&mut seat.is_seen, true));
                seat.probe.trouble = seen.clone().err();
                Sight { chip: seat.probe.chip, contents: seat.probe.contents } =
                    seen.unwrap_or_default();
                if before != (seat.probe.clone(), true) {
                    self.say(self.probes());
                }
            }
            (Note::Progress(progress), Some((run, _))) => {
                self.say(FromAgent::Progress { run, progress })
            }
            (Note::State(state @ RunState::Running), Some((id, run))) => {
                (run.is_flashing, run.is_running) = (false, true);
                self.say(FromAgent::State { run: id, state });
            }
            (Note::State(end), Some((_, run))) => run.end = Some(end),
            (Note::DeployFailed { counter, reason }, Some((id, run))) => {
                let failed = run
                    .failed_deploy
                    .insert(FromAgent::DeployFailed { run: id, counter, reason })
                    .clone();
                self.say(failed);
            }
            (Note::Trace(poll), Some((id, run))) => {
                run.add(id, poll);
                self.pace(id);
            }
            (_, None) => {}
        }
    }
}

impl Run {
    fn ending(&self, reason: &str) -> RunState {
        self.end.clone().unwrap_or(match self.is_flashing {
            true => RunState::Failed { reason: INTERRUPTED.to_owned() },
            false => RunState::Stopped { reason: reason.to_owned() },
        })
    }

    /// A batch that has been sent, even on a connection that was lost, may be stored, and so never grows.
    fn add(&mut self, run: Uuid, [control, log, timeline]: [Vec<u8>; 3]) {
        let bytes = control.len() + log.len() + timeline.len();
        self.backlog_bytes += bytes;
        let is_waiting = self.batches.len() > WINDOW as usize;
        match self
            .batches
            .back_mut()
            .filter(|last| is_waiting && length(last) + bytes <= BATCH_BYTES / 8)
        {
            Some(last) => {
                last.control.extend(control);
                last.log.extend(log);
                last.timeline.extend(timeline);
            }
            None => {
                self.sequence += 1;
                self.batches.push_back(TraceBatch {
                    run,
                    sequence: self.sequence,
                    control,
                    log,
                    timeline,
                });
            }
        }
    }
}
