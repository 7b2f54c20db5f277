//! A board in memory, and packages for it.

use proptest::test_runner::{Config, RngSeed};
use tussock_update::host::{self, Draft, MemoryFlash, Outcome, Sender, SigningKey, Update};
use tussock_update::{Flash, FlashFailed, Installer, Layout, MAX_TASKS, Span, WRITE_BYTES};
use tussock_wire::link::{self, Deframer, REPLY_BYTES, Reply};
use tussock_wire::package::{ABI, Fields, Hash, Header, Kind, Patch, Relocation};
use tussock_wire::trace::payload::Retreat;

pub const ID: [u8; 16] = [7; 16];
pub const MAX_BODY: usize = 1032;

pub fn is_soak() -> bool {
    std::env::var_os("TUSSOCK_SOAK").is_some()
}

pub fn seeded(cases: u32) -> Config {
    let cases = if is_soak() { 20 * cases } else { cases };
    Config { rng_seed: RngSeed::Fixed(4), cases, failure_persistence: None, ..Config::default() }
}

pub fn key() -> SigningKey {
    SigningKey::from_seed(&[1; 32])
}

/// Every board, and the worst of real ones: an STM32F411, which can spare two sectors of 128 KiB.
pub fn layouts() -> Vec<Layout> {
    let stm32 = Layout {
        board: "two-sectors",
        max_tasks: 16,
        identity: 0x0800_4000,
        journal: Span::new(0x0800_8000, 32 << 10),
        journal_sector: 16 << 10,
        store: Span::new(0x0804_0000, 256 << 10),
        store_sector: 128 << 10,
        ram: Span::new(0x2001_0000, 64 << 10),
        granule: 32,
        protects_eighths: true,
        slots: None,
    };
    tussock_board_spec::all().iter().map(Layout::from).chain([stm32]).collect()
}

pub fn fields() -> Fields {
    let (kind, stack_bytes) = (Kind::C as u32, 256);
    Fields {
        abi: ABI,
        kind,
        budget: 100,
        stack_bytes,
        statics_offset: 256,
        ram_bytes: 512,
        ..Fields::default()
    }
}

/// Its image differs with `version`, and has an address of itself and of its statics in every 50 bytes.
pub fn package_with(
    layout: &Layout,
    name: &str,
    version: u32,
    bytes: usize,
    fields: Fields,
) -> Vec<u8> {
    let image: Vec<u8> = version.to_le_bytes().into_iter().cycle().take(bytes).collect();
    let relocations: Vec<_> = (6..bytes.saturating_sub(4) as u32)
        .step_by(25)
        .map(|position| Relocation {
            position,
            patch: Patch::Word,
            is_in_ram: position % 2 == 0,
            target: position,
        })
        .collect();
    let header =
        Header { fields, board: layout.board.as_bytes(), name: name.as_bytes(), build_id: &[] };
    host::package(header, &[], &relocations, &image)
}

pub fn package(layout: &Layout, name: &str, version: u32, bytes: usize) -> Vec<u8> {
    package_with(layout, name, version, bytes, fields())
}

pub fn hashes(packages: &[Vec<u8>]) -> Vec<Hash> {
    packages.iter().map(|package| host::hash(package)).collect()
}

/// How much of the operation that the power cut falls in is done.
#[derive(Clone, Copy, Debug)]
pub enum Tear {
    /// None that shows, although the cells have been disturbed.
    Unseen,
    Half,
    Noise,
    /// All, although the board never learns it.
    Whole,
}

impl Tear {
    /// Those that change in one byte of an operation of that length.
    fn bits(self, index: usize, length: usize, seed: u32) -> u8 {
        match self {
            Tear::Whole => 0xff,
            Tear::Half if index < length / 2 => 0xff,
            Tear::Unseen | Tear::Half => 0,
            Tear::Noise => (index as u32 + seed).wrapping_mul(0x9e37_79b9).to_be_bytes()[0],
        }
    }
}

#[derive(Clone)]
pub struct Nor {
    memory: MemoryFlash,
    /// What a cut has left in no fit state for writing, until it is erased. A write that was cut may be
    /// made again, so its bytes are kept.
    weak: Vec<(Span, Vec<u8>)>,
    pub operations: u32,
    /// The address of each sector that has been erased.
    pub erased: Vec<u32>,
    pub written: u32,
    pub cut: Option<(u32, Tear)>,
}

impl Nor {
    pub fn is_dead(&self) -> bool {
        self.cut.is_some_and(|(at, _)| self.operations > at)
    }

    fn change(
        &mut self,
        span: Span,
        data: &[u8],
        new: impl Fn(usize, u8) -> u8,
    ) -> Result<(), FlashFailed> {
        if self.is_dead() {
            return Err(FlashFailed);
        }
        self.operations += 1;
        let tear = self.cut.filter(|_| self.is_dead()).map(|(_, tear)| tear);
        let bytes = self.memory.bytes_mut(span.start, span.bytes()).expect("it is in the layout");
        overwrite(bytes, new, tear, self.operations);
        self.weak.extend(tear.map(|_| (span, data.to_vec())));
        if tear.is_some() { Err(FlashFailed) } else { Ok(()) }
    }
}

impl Flash for Nor {
    fn read(&self, address: u32, length: u32) -> &[u8] {
        self.memory.read(address, length)
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), FlashFailed> {
        let span = Span::new(address, bytes.len() as u32);
        if !self.is_dead() {
            assert!((address | span.bytes()).is_multiple_of(WRITE_BYTES));
            assert!(
                self.read(address, span.bytes()).iter().all(|&byte| byte == 0xff),
                "{span:x?} is not erased"
            );
            let is_clear = |(weak, data): &(Span, Vec<u8>)| {
                weak.end <= span.start
                    || span.end <= weak.start
                    || (*weak, &data[..]) == (span, bytes)
            };
            assert!(self.weak.iter().all(is_clear), "{span:x?} is weak");
        }
        self.written += span.bytes();
        self.change(span, bytes, |index, old| old & bytes[index])
    }

    fn erase(&mut self, address: u32, length: u32) -> Result<(), FlashFailed> {
        assert!(address.is_multiple_of(length));
        self.change(Span::new(address, length), &[], |_, _| 0xff)?;
        self.weak.retain(|(weak, _)| !(address..address + length).contains(&weak.start));
        self.erased.push(address);
        Ok(())
    }
}

pub struct Rig {
    pub layout: Layout,
    pub installer: Installer<Nor, MAX_TASKS>,
    deframer: Deframer<{ link::frame_bytes(MAX_BODY) }>,
    pub now: u64,
    /// The bytes that hosts have sent it.
    pub received: usize,
}

impl Rig {
    pub fn flashed(layout: Layout, packages: &[Vec<u8>]) -> Self {
        let memory = host::provision(layout, &ID, &key().public(), packages).unwrap();
        Self::booted(
            layout,
            Nor {
                memory,
                weak: Vec::new(),
                operations: 0,
                erased: Vec::new(),
                written: 0,
                cut: None,
            },
        )
    }

    pub fn booted(layout: Layout, flash: Nor) -> Self {
        let mut installer = Installer::new(flash, layout, MAX_BODY as u32);
        installer.boot();
        Rig { layout, installer, deframer: Deframer::new(), now: 0, received: 0 }
    }

    /// The same board after its power has gone and come back, to go again at `cut`.
    pub fn rebooted(&mut self, cut: Option<(u32, Tear)>) -> Self {
        Self::booted(self.layout, Nor { operations: 0, cut, ..self.flash().clone() })
    }

    pub fn flash(&mut self) -> &mut Nor {
        self.installer.flash()
    }

    pub fn draft(&self, packages: &[Vec<u8>]) -> Draft {
        Draft::new(ID, self.installer.status().counter + 1, packages).unwrap()
    }

    pub fn update(&self, packages: &[Vec<u8>]) -> Update {
        Update {
            order: self.draft(packages).sign(&key()),
            packages: packages.to_vec(),
            healthy_ms: Some(0),
        }
    }

    /// Takes bytes of the link, and gives those of its replies.
    pub fn exchange(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.received += bytes.len();
        let mut replies = Vec::new();
        for &byte in bytes {
            let Some(message) = self.deframer.push(byte) else { continue };
            let reply = match message.request() {
                Some(Ok(request)) => self.installer.handle(request, || self.now),
                Some(Err(refused)) => Reply::Refused(refused),
                None => continue,
            };
            replies.extend(reply.frame(message.tag, &mut [0; REPLY_BYTES]));
        }
        replies
    }

    /// Runs an update over a line that may spoil what goes either way. `None` if the power went.
    pub fn run_over(
        &mut self,
        update: Update,
        mut line: impl FnMut(&mut Vec<u8>),
    ) -> Option<Outcome> {
        let mut sender = Sender::new(update, self.now);
        while sender.outcome().is_none() {
            if self.installer.trial_ends_ms().is_some_and(|end| self.now >= end) {
                self.installer.retreat(Retreat::Unconfirmed);
            }
            if let Some(mut request) = sender.poll(self.now) {
                line(&mut request);
                let mut reply = self.exchange(&request);
                line(&mut reply);
                sender.receive(&reply, self.now);
            }
            if self.flash().is_dead() {
                return None;
            }
            self.now += 50;
        }
        sender.outcome()
    }

    pub fn run(&mut self, update: Update) -> Option<Outcome> {
        self.run_over(update, |_| {})
    }

    #[track_caller]
    pub fn deploy(&mut self, packages: &[Vec<u8>]) {
        assert_eq!(
            self.run(self.update(packages)),
            Some(Outcome::Confirmed),
            "{}",
            self.layout.board
        );
        assert_eq!(self.running(), hashes(packages));
    }

    pub fn places(&self) -> Vec<(Span, Span)> {
        self.installer.tasks().map(|task| (task.flash, task.ram)).collect()
    }

    /// The hashes of its tasks, each of which is checked to be whole, relocated and alone in its memory.
    pub fn running(&self) -> Vec<Hash> {
        let places = self.places();
        for (index, (flash, ram)) in places.iter().enumerate() {
            let is_apart = |a: &Span, b: &Span| a.end <= b.start || b.end <= a.start;
            assert!(
                places[..index]
                    .iter()
                    .all(|other| is_apart(flash, &other.0) && is_apart(ram, &other.1))
            );
            assert!(self.layout.ram.start <= ram.start && ram.end <= self.layout.ram.end);
        }
        let unrelocated = |task: tussock_update::Task| {
            let (fields, mut bytes) = (task.package.header.fields, task.package.bytes().to_vec());
            assert!(task.ram.start.is_multiple_of(self.layout.granule_of(fields.ram_bytes)));
            assert!(task.flash.start.is_multiple_of(self.layout.flash_for(fields.total_bytes()).0));
            let bases =
                [task.flash.start + fields.image_offset(), task.ram.start + fields.statics_offset];
            let version = *task.package.image().first_chunk::<4>().unwrap();
            for index in 0..fields.relocations {
                let Relocation { position, is_in_ram, target, .. } =
                    Relocation::at(&bytes, &fields, index).unwrap();
                let word = &mut bytes[(fields.image_offset() + position) as usize..][..4];
                assert_eq!(word, (bases[usize::from(is_in_ram)] + target).to_le_bytes());
                (0..4).for_each(|at| word[at] = version[(position as usize + at) % 4]);
            }
            assert_eq!(&host::hash(&bytes), task.hash);
            *task.hash
        };
        self.installer.tasks().map(unrelocated).collect()
    }
}

/// Gives each byte its new value, or with a tear only some of its bits.
pub fn overwrite(
    bytes: &mut [u8],
    new: impl Fn(usize, u8) -> u8,
    tear: Option<Tear>,
    operation: u32,
) {
    let length = bytes.len();
    for (index, byte) in bytes.iter_mut().enumerate() {
        let changing = tear.map_or(0xff, |tear| tear.bits(index, length, operation));
        *byte = *byte & !changing | new(index, *byte) & changing;
    }
}
