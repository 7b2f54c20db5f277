//! The bytes that a board writes to its rings.

use std::collections::BTreeMap;

use tussock_api::agent::TraceBatch;
use tussock_api::event::{Detail, Event};
use tussock_wire::histogram::bucket;
use tussock_wire::rtt::Channel;
use tussock_wire::trace::payload::{
    Component, Deploy, Fault, Identity, Installed, Latency, Metric, Missed, Restart, Step, Usage,
};
use tussock_wire::trace::{Header, Kind, Origin, SEQUENCE_MODULUS, VERSION};
use uuid::Uuid;

use super::loader::Loader;

const TASK: Origin = Origin::new(0, 0, 1);
/// One tick a microsecond, and one record a tick.
const TICK_HZ: u32 = 1_000_000;

/// The loaded task with that number, from 1.
fn loaded(number: u8) -> Origin {
    Origin::new(number, 0, 1 + u16::from(number))
}

pub struct Tracer {
    run: Uuid,
    batches: u64,
    ticks: u32,
    records: [u32; 3],
    rings: [Vec<u8>; 3],
    /// The counts of each loaded task's histogram.
    latencies: BTreeMap<u8, Vec<u32>>,
    /// The ABI to report in place of the installer's.
    pub abi: Option<u32>,
}

impl Tracer {
    /// A board that has just booted, with a task called `worker`.
    pub fn boot(run: Uuid) -> Self {
        let mut tracer = Tracer {
            run,
            batches: 0,
            ticks: 0,
            records: [0; 3],
            rings: Default::default(),
            latencies: BTreeMap::new(),
            abi: None,
        };
        tracer.identify(Kind::Boot);
        tracer
    }

    pub fn reboot(&mut self) -> &mut Self {
        self.latencies.clear();
        self.identify(Kind::Boot)
    }

    pub fn heartbeat(&mut self) -> &mut Self {
        self.identify(Kind::Heartbeat)
    }

    pub fn print(&mut self, line: &str) -> &mut Self {
        self.record(Channel::Log, Kind::Console, TASK, &[], format!("{line}\n").as_bytes())
    }

    /// Says what an installer holds, as the kernel's loader does.
    pub fn installed(&mut self, installer: &Loader) -> &mut Self {
        let status = installer.status();
        let components = installer.tasks().filter(|task| !task.is_settings()).count() as u32;
        let head = Installed {
            counter: status.counter,
            standing: status.standing,
            components,
            key_id: status.key_id,
            abi: self.abi.unwrap_or(status.abi),
            retreat: status.retreat,
        };
        let settings =
            installer.tasks().find(|task| task.is_settings()).map_or(&[][..], |task| task.hash);
        self.record(Channel::Control, Kind::Installed, Origin::KERNEL, &head.to_words(), settings);
        for (number, task) in (1..).zip(installer.tasks().filter(|task| !task.is_settings())) {
            let origin = loaded(number);
            let component = Component {
                kind: 1,
                activity: 2 * u32::from(task.is_stopped),
                ..Default::default()
            };
            self.record(
                Channel::Control,
                Kind::Usage,
                origin,
                &Usage::default().to_words(),
                task.package.header.name,
            );
            self.record(
                Channel::Control,
                Kind::Component,
                origin,
                &component.to_words(),
                task.hash,
            );
        }
        self
    }

    pub fn wait(&mut self, ticks: u32) -> &mut Self {
        self.ticks += ticks;
        self
    }

    /// Adds samples to a loaded task's histogram, and sends it.
    pub fn latency(&mut self, task: u8, ticks: u32, samples: u32) -> &mut Self {
        let (counts, index) = (self.latencies.entry(task).or_default(), bucket(ticks, 2) as usize);
        counts.resize(counts.len().max(index + 1), 0);
        counts[index] += samples;
        let counts = Vec::from_iter(counts.iter().flat_map(|count| count.to_le_bytes()));
        let head = Latency {
            metric: Metric::WakeToRun as u32,
            precision: 2,
            first_bucket: 0,
            max_ticks: ticks,
        };
        self.record(Channel::Control, Kind::Latency, loaded(task), &head.to_words(), &counts)
    }

    /// A panic, and the restart after it.
    pub fn fault(&mut self, task: u8, file: &str, line: u32, message: &str) -> &mut Self {
        let fault = Fault { line, file_bytes: file.len() as u32, ..Fault::default() };
        self.record(
            Channel::Control,
            Kind::Fault,
            loaded(task),
            &fault.to_words(),
            [file, message].concat().as_bytes(),
        );
        self.record(
            Channel::Control,
            Kind::Restart,
            loaded(task),
            &Restart::default().to_words(),
            &[],
        )
    }

    pub fn missed(&mut self, task: u8) -> &mut Self {
        self.record(
            Channel::Log,
            Kind::Missed,
            loaded(task),
            &Missed { deadlines: 1 }.to_words(),
            &[],
        )
    }

    pub fn deploy(&mut self, step: Step, counter: u32, reason: u32) -> &mut Self {
        let deploy = Deploy { step: step as u32, counter, reason, ..Deploy::default() };
        self.record(Channel::Control, Kind::Deploy, Origin::KERNEL, &deploy.to_words(), &[])
    }

    pub fn switches(&mut self, count: usize) -> &mut Self {
        for _ in 0..count {
            self.record(Channel::Timeline, Kind::Switch, TASK, &[], &[]);
        }
        self
    }

    /// Takes what has been written since the last batch.
    pub fn batch(&mut self) -> TraceBatch {
        self.batches += 1;
        let [control, log, timeline] = std::mem::take(&mut self.rings);
        TraceBatch { run: self.run, sequence: self.batches, control, log, timeline }
    }

    fn identify(&mut self, kind: Kind) -> &mut Self {
        let identity = Identity { version: VERSION, tick_hz: TICK_HZ, ..Default::default() };
        self.record(Channel::Control, kind, Origin::KERNEL, &identity.to_words(), &[0xab, 0xcd]);
        self.record(Channel::Control, Kind::Usage, TASK, &Usage::default().to_words(), b"worker")
    }

    fn record(
        &mut self,
        channel: Channel,
        kind: Kind,
        origin: Origin,
        words: &[u32],
        tail: &[u8],
    ) -> &mut Self {
        let (ring, records) =
            (&mut self.rings[channel as usize], &mut self.records[channel as usize]);
        let header = Header {
            kind: kind as u8,
            core: 0,
            length: (4 * words.len() + tail.len()) as u16,
            sequence: (*records % SEQUENCE_MODULUS) as u16,
            ticks: self.ticks,
            origin,
        };
        ring.extend(header.to_words().iter().chain(words).flat_map(|word| word.to_le_bytes()));
        ring.extend(tail);
        ring.resize(ring.len().next_multiple_of(4), 0);
        *records += 1;
        self.ticks += 1;
        self
    }
}

pub fn logs(events: &[Event]) -> Vec<&str> {
    let messages = events.iter().filter_map(|event| match &event.detail {
        Detail::Log { message, .. } => Some(message.as_str()),
        _ => None,
    });
    messages.collect()
}

pub fn gaps(events: &[Event]) -> usize {
    events.iter().filter(|event| matches!(event.detail, Detail::Gap { .. })).count()
}
