//! The records that the kernel writes to its control ring, from power-on until the power goes.

use std::sync::Arc;

use fastrand::Rng;
use tussock_update::Task;
use tussock_wire::histogram::bucket;
use tussock_wire::link::Status;
use tussock_wire::package::Hash;
use tussock_wire::trace::payload::{
    Activity, Cause, Component, Deploy, Fault, Identity, Installed, Latency, Metric, Outcome,
    Reset, Restart, Step, Usage,
};
use tussock_wire::trace::{Header, Kind, Origin, SEQUENCE_MODULUS, VERSION};

use super::firmware::Firmware;

const PRECISION: u32 = 2;
/// Every task wakes this often, and runs from 10 to 40 µs later.
const WAKE_MS: u64 = 250;
const FASTEST_US: u32 = 10;
const BUCKETS: usize = 8;

/// What the kernel keeps about a task.
pub struct Meter {
    origin: Origin,
    pub name: Vec<u8>,
    /// What only a loaded task has.
    pub process: Option<Process>,
    usage: Usage,
    woke_ms: u64,
    latencies: [u32; BUCKETS],
}

pub struct Process {
    pub hash: Hash,
    /// The address of its package.
    pub place: u32,
    component: Component,
    build_id: Vec<u8>,
}

pub struct Tracer {
    firmware: Arc<Firmware>,
    booted_ms: u64,
    pub now_ms: u64,
    records: u32,
    /// What the agent has yet to read.
    pub ring: Vec<u8>,
    pub meters: Vec<Meter>,
    made: u16,
    /// With the hash of the settings.
    installed: (Installed, Option<Hash>),
}

impl Tracer {
    pub fn power_on(firmware: Arc<Firmware>, now_ms: u64) -> Self {
        let mut tracer = Tracer {
            firmware,
            booted_ms: now_ms,
            now_ms,
            records: 0,
            ring: Vec::new(),
            meters: Vec::new(),
            made: 0,
            installed: Default::default(),
        };
        tracer.identify(Kind::Boot);
        tracer.enrol(Origin::IDLE, b"idle", None);
        tracer.enrol(Origin::new(0, 0, 1), b"loader", None);
        tracer
    }

    pub fn start(&mut self, task: &Task) {
        let header = &task.package.header;
        let activity = if task.is_stopped { Activity::Stopped } else { Activity::Running };
        let component = Component {
            image: task.flash.start + header.fields.image_offset(),
            kind: header.fields.kind,
            activity: activity as u32,
            flash_bytes: task.flash.bytes(),
            ram_bytes: task.ram.bytes(),
        };
        let (hash, place, build_id) = (*task.hash, task.flash.start, header.build_id.to_vec());
        let origin =
            Origin::new((self.made % 255 + 1) as u8, (self.made / 255) as u8, self.made + 2);
        self.made += 1;
        self.enrol(origin, header.name, Some(Process { hash, place, component, build_id }));
    }

    pub fn deploy(&mut self, step: Step, counter: u32, reason: [u32; 3], name: &[u8]) {
        let [reason, asked, offered] = reason;
        let words = Deploy { step: step as u32, counter, reason, asked, offered }.to_words();
        self.write(Kind::Deploy, Origin::KERNEL, &words, name);
    }

    /// Says what is loaded, after a change.
    pub fn report(&mut self, status: Status, settings: Option<Hash>) {
        let Status { counter, standing, key_id, abi, retreat, .. } = status;
        let components = self.meters.iter().filter(|it| it.process.is_some()).count() as u32;
        let installed = Installed { counter, standing, components, key_id, abi, retreat };
        self.installed = (installed, settings);
        self.write_installed();
        (0..self.meters.len()).for_each(|index| self.write_component(index));
    }

    pub fn summarise(&mut self, random: &mut Rng) {
        self.identify(Kind::Heartbeat);
        self.write_installed();
        let first_bucket =
            bucket(FASTEST_US * (self.firmware.board.tick_hz / 1_000_000), PRECISION);
        let max_ticks =
            tussock_wire::histogram::upper_bound(first_bucket + BUCKETS as u32 - 1, PRECISION);
        let (metric, max_ticks) = (Metric::WakeToRun as u32, max_ticks.unwrap_or(u32::MAX));
        let latency = Latency { metric, precision: PRECISION, first_bucket, max_ticks };
        for index in 0..self.meters.len() {
            let meter = &mut self.meters[index];
            let wakes = (self.now_ms - meter.woke_ms) / WAKE_MS;
            meter.woke_ms += wakes * WAKE_MS;
            for _ in 0..wakes {
                meter.latencies[random.usize(..BUCKETS).min(random.usize(..BUCKETS))] += 1;
                meter.usage.busy_ticks = meter.usage.busy_ticks.wrapping_add(random.u32(500..900));
            }
            let (origin, latencies) = (meter.origin, meter.latencies);
            self.write_meter(index);
            if wakes > 0 && origin != Origin::IDLE {
                let words = [&latency.to_words()[..], &latencies].concat();
                self.write(Kind::Latency, origin, &words, &[]);
            }
        }
    }

    /// That task panics at that line of its file, and restarts.
    pub fn panic(&mut self, name: &str, line: u32) {
        let meter = self.meters.iter_mut().find(|meter| meter.name == name.as_bytes());
        let meter = meter.expect("the board has that task");
        meter.usage.faults += 1;
        let (origin, count, file) = (meter.origin, meter.usage.faults, format!("tasks/{name}.rs"));
        let (cause, outcome) = (Cause::Panic as u32, Outcome::Restart as u32);
        let file_bytes = file.len() as u32;
        let fault = Fault { cause, outcome, line, column: 9, file_bytes, ..Fault::default() };
        self.write(Kind::Fault, origin, &fault.to_words(), (file + "assertion failed").as_bytes());
        self.write(Kind::Restart, origin, &Restart { count, recovery_ticks: 2000 }.to_words(), &[]);
    }

    fn enrol(&mut self, origin: Origin, name: &[u8], process: Option<Process>) {
        let usage = Usage { priority: 1, stack_used: 200, stack_size: 512, ..Usage::default() };
        let (name, woke_ms) = (name.to_vec(), self.now_ms);
        self.meters.push(Meter { origin, name, process, usage, woke_ms, latencies: [0; _] });
        self.write_meter(self.meters.len() - 1);
    }

    fn write_meter(&mut self, index: usize) {
        self.write_component(index);
        let Meter { origin, name, usage, .. } = &self.meters[index];
        self.write(Kind::Usage, *origin, &usage.to_words(), &name.clone());
    }

    fn write_component(&mut self, index: usize) {
        if let Meter { origin, process: Some(process), .. } = &self.meters[index] {
            let tail = [&process.hash[..], &process.build_id].concat();
            self.write(Kind::Component, *origin, &process.component.to_words(), &tail);
        }
    }

    fn write_installed(&mut self) {
        let (installed, settings) = self.installed;
        let tail = settings.as_ref().map_or(&[][..], |hash| hash);
        self.write(Kind::Installed, Origin::KERNEL, &installed.to_words(), tail);
    }

    fn identify(&mut self, kind: Kind) {
        let firmware = self.firmware.clone();
        let identity = Identity {
            version: VERSION,
            ticks_high: (self.ticks() >> 32) as u32,
            tick_hz: firmware.board.tick_hz,
            reset: Reset::PowerOn as u32,
            heap_used: 4096,
            heap_size: 32768,
        };
        self.write(kind, Origin::KERNEL, &identity.to_words(), &firmware.build_id);
    }

    fn ticks(&self) -> u64 {
        (self.now_ms - self.booted_ms) * u64::from(self.firmware.board.tick_hz / 1000)
    }

    fn write(&mut self, kind: Kind, origin: Origin, words: &[u32], tail: &[u8]) {
        let header = Header {
            kind: kind as u8,
            core: 0,
            length: (4 * words.len() + tail.len()) as u16,
            sequence: (self.records % SEQUENCE_MODULUS) as u16,
            ticks: self.ticks() as u32,
            origin,
        };
        self.records += 1;
        self.ring.extend(header.to_words().iter().chain(words).flat_map(|word| word.to_le_bytes()));
        self.ring.extend(tail);
        self.ring.resize(self.ring.len().next_multiple_of(4), 0);
    }
}
