//! Replacing the kernel: the installer and the bootloader together, with the power cut inside each write and erase.

use tussock_update::host::{self, Draft, Outcome, Sender, SigningKey, Update};
use tussock_update::swap::{self, Start};
use tussock_update::{Flash, FlashFailed, Installer, Layout, MAX_TASKS, Slots, Span};
use tussock_wire::kernel::HEADER_BYTES;
use tussock_wire::link::{self, Deframer, REPLY_BYTES, Refusal};
use tussock_wire::package::{ABI, Fields};
use tussock_wire::trace::payload::{Retreat, Standing};

use crate::rig::{self, ID, MAX_BODY, Tear, is_soak, key, layouts, package, package_with};

const SLOTS: Slots = Slots::new([(0x1000, 0x3000), (0x9000, 0xc000), (0xc000, 0xd000)]);
const TEARS: [Tear; 4] = [Tear::Unseen, Tear::Half, Tear::Noise, Tear::Whole];

fn layout() -> Layout {
    let (journal, store) = (Span::new(0x4000, 0x2000), Span::new(0x6000, 0x7000));
    Layout { identity: 0x3000, journal, store, granule: 32, ..layouts()[0] }.with_slots(SLOTS)
}

/// It fills more than one sector, and no two versions have a byte in common.
fn firmware(version: u8) -> Vec<u8> {
    Vec::from_iter((0..4400).map(|at| (at % 200) as u8 + version))
}

#[derive(Clone)]
struct Chip {
    bytes: Vec<u8>,
    operations: u32,
    cut: Option<(u32, Tear)>,
}

impl Chip {
    fn is_dead(&self) -> bool {
        self.cut.is_some_and(|(at, _)| self.operations > at)
    }

    fn change(
        &mut self,
        address: u32,
        length: usize,
        new: impl Fn(usize, u8) -> u8,
    ) -> Result<(), FlashFailed> {
        if self.is_dead() {
            return Err(FlashFailed);
        }
        self.operations += 1;
        let tear = self.cut.filter(|_| self.is_dead()).map(|(_, tear)| tear);
        let bytes = &mut self.bytes[address as usize..][..length];
        crate::rig::overwrite(bytes, new, tear, self.operations);
        tear.map_or(Ok(()), |_| Err(FlashFailed))
    }
}

impl Flash for Chip {
    fn read(&self, address: u32, length: u32) -> &[u8] {
        &self.bytes[address as usize..][..length as usize]
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), FlashFailed> {
        self.change(address, bytes.len(), |index, old| old & bytes[index])
    }

    fn erase(&mut self, address: u32, length: u32) -> Result<(), FlashFailed> {
        self.change(address, length as usize, |_, _| 0xff)
    }
}

struct Board {
    installer: Installer<Chip, MAX_TASKS>,
    /// The version of each kernel that has been started, and whether on trial.
    starts: Vec<(u8, Start)>,
}

impl Board {
    fn flashed() -> Self {
        let mut chip = Chip { bytes: vec![0xff; 0xd000], operations: 0, cut: None };
        let memory = host::provision(layout(), &ID, &key().public(), &tasks(1)).unwrap();
        memory.written().for_each(|(address, bytes)| chip.write(address, bytes).unwrap());
        chip.write(SLOTS.active.start + HEADER_BYTES, &firmware(1)).unwrap();
        Board::powered(&chip, None)
    }

    fn powered(chip: &Chip, cut: Option<(u32, Tear)>) -> Self {
        let chip = Chip { operations: 0, cut, ..chip.clone() };
        let mut board = Board { installer: Installer::new(chip, layout(), 0), starts: Vec::new() };
        board.reset();
        board
    }

    fn chip(&mut self) -> &mut Chip {
        self.installer.flash()
    }

    /// Whatever the bootloader starts must be a whole kernel.
    fn reset(&mut self) {
        let mut chip = self.chip().clone();
        if let Ok(start) = swap::prepare(&mut chip, SLOTS, layout().identity) {
            let code = chip.read(SLOTS.active.start + HEADER_BYTES, 4400);
            assert!(code == firmware(code[0]), "a mixture of kernels is started");
            self.starts.push((code[0], start));
        }
        self.installer = Installer::new(chip, layout(), MAX_BODY as u32);
        self.installer.boot();
    }

    /// The versions of its kernel and of its task.
    fn versions(&self) -> (u8, u8) {
        (self.starts.last().unwrap().0, self.installer.tasks().next().unwrap().package.image()[0])
    }

    /// `during_trial` is called once, when the new kernel has started. The outcome is `None` if the power went.
    fn run(&mut self, update: &Update, during_trial: impl FnOnce(&mut Board)) -> Option<Outcome> {
        let (mut sender, mut during_trial) = (Sender::new(update.clone(), 0), Some(during_trial));
        let mut deframer = Deframer::<{ link::frame_bytes(MAX_BODY) }>::new();
        for now in (0..).step_by(50) {
            for byte in sender.poll(now).unwrap_or_default() {
                let Some(message) = deframer.push(byte) else { continue };
                let reply = self.installer.handle(message.request().unwrap().unwrap(), || now);
                if !self.installer.must_restart() {
                    sender.receive(reply.frame(message.tag, &mut [0; REPLY_BYTES]), now);
                }
            }
            while self.installer.must_restart() && !self.chip().is_dead() {
                self.reset();
                if let Some(act) = during_trial.take_if(|_| self.installer.has_kernel_on_trial()) {
                    act(self);
                }
            }
            if self.chip().is_dead() || sender.outcome().is_some() {
                break;
            }
        }
        sender.outcome().filter(|_| !self.chip().is_dead())
    }
}

fn tasks(version: u8) -> Vec<Vec<u8>> {
    vec![package(&layout(), "task", version.into(), 60)]
}

fn update_with(counter: u32, mut packages: Vec<Vec<u8>>, kernel: Vec<u8>) -> Update {
    let entry = Some((kernel.len() as u32, host::hash(&kernel)));
    let order = Draft { kernel: entry, ..Draft::new(ID, counter, &packages).unwrap() }.sign(&key());
    packages.push(kernel);
    Update { order, packages, healthy_ms: Some(0) }
}

fn update(version: u8) -> Update {
    update_with(version.into(), tasks(version), host::kernel(&firmware(version), &key()))
}

/// Cuts the power at each operation of an update, and again in the boot after it. Gives what the boards then run.
fn cut_everywhere(during_trial: fn(&mut Board)) -> Vec<(u8, u8)> {
    let (start, new, later) = (Board::flashed().chip().clone(), update(2), update(3));
    let mut whole = Board::powered(&start, None);
    whole.run(&new, during_trial).unwrap();
    let places = (0..whole.chip().operations).flat_map(|at| TEARS.map(|tear| (at, tear)));
    let mut seen = Vec::new();
    // The stride is prime to the number of tears.
    for (at, tear) in places.step_by(if is_soak() { 1 } else { 13 }) {
        let mut board = Board::powered(&start, Some((at, tear)));
        assert_eq!(board.run(&new, during_trial), None);
        let mut board = Board::powered(board.chip(), Some((at * 7 % 150, tear)));
        let mut board = Board::powered(board.chip(), None);
        // One that was swapped in only now is on trial, and nobody confirms it.
        board.reset();
        assert_ne!(board.installer.standing().1, Standing::OnTrial, "at {at}, {tear:?}");
        assert_eq!(
            Board::powered(board.chip(), None).starts,
            [(board.versions().0, Start::Proven)]
        );
        seen.push(board.versions());
        if at % 5 == 0 || is_soak() {
            assert_eq!(board.run(&later, |_| ()), Some(Outcome::Confirmed), "at {at}, {tear:?}");
            assert_eq!(Board::powered(board.chip(), None).versions(), (3, 3));
        }
    }
    seen.sort();
    seen.dedup();
    seen
}

#[test]
fn a_kernel_and_its_tasks_switch_as_one_or_not_at_all() {
    let mut board = Board::flashed();
    assert_eq!(
        board.run(&update(2), |board| assert_eq!(board.versions(), (2, 2))),
        Some(Outcome::Confirmed)
    );
    board.reset();
    assert_eq!(board.starts, [(1, Start::Proven), (2, Start::OnTrial), (2, Start::Proven)]);
    assert_eq!(cut_everywhere(|_| ()), [(1, 1), (2, 2)]);
}

#[test]
fn a_kernel_that_resets_or_gives_up_is_swapped_back_wherever_the_power_fails() {
    let give_up: fn(&mut Board) = |board| assert!(board.installer.retreat(Retreat::Fault));
    for (act, why) in [(Board::reset as fn(&mut Board), Retreat::Kernel), (give_up, Retreat::Fault)]
    {
        let mut board = Board::flashed();
        assert_eq!(board.run(&update(2), act), Some(Outcome::RolledBack(why)));
        assert_eq!(board.versions(), (1, 1));
    }
    assert_eq!(cut_everywhere(give_up), [(1, 1)]);
}

#[test]
fn the_bootloader_never_starts_a_kernel_without_the_signature_of_the_boards_first_key() {
    let genuine = host::kernel(&firmware(2), &key());
    let changed = |at: usize| {
        let mut kernel = genuine.clone();
        kernel[at] ^= 0x40;
        kernel
    };
    let foreign = host::kernel(&firmware(2), &SigningKey::from_seed(&[2; 32]));
    let header = HEADER_BYTES as usize;
    for kernel in
        [foreign, changed(9), changed(header - 1), changed(header - 4), changed(header + 4399)]
    {
        let mut board = Board::flashed();
        let outcome = board.run(&update_with(2, tasks(2), kernel), |_| ());
        assert_eq!(outcome, Some(Outcome::RolledBack(Retreat::Kernel)));
        assert_eq!((board.versions(), board.starts), ((1, 1), vec![(1, Start::Proven); 2]));
    }
}

#[test]
fn a_kernel_brings_its_own_abi() {
    let newer =
        vec![package_with(&layout(), "task", 2, 60, Fields { abi: ABI + 1, ..rig::fields() })];
    let update = update_with(2, newer, host::kernel(&firmware(2), &key()));
    assert_eq!(Board::flashed().run(&update, |_| ()), Some(Outcome::Confirmed));
}

#[test]
fn what_cannot_be_taken_is_refused_with_its_reason() {
    let large = update_with(2, tasks(2), host::kernel(&[2; 0x2000], &key()));
    let mut board = Board::flashed();
    let too_large = Refusal::KernelTooLarge.with(0x2000 + HEADER_BYTES, 0x2000);
    assert_eq!(board.run(&large, |_| ()), Some(Outcome::Refused(too_large)));

    let mut plain = rig::Rig::flashed(Layout { slots: None, ..layout() }, &tasks(1));
    assert_eq!(plain.run(update(2)), Some(Outcome::Refused(Refusal::NoBootloader.into())));

    // The spare slot then holds the only way back.
    let overtake = |board: &mut Board| {
        let refused = Outcome::Refused(Refusal::KernelOnTrial.into());
        assert_eq!(board.run(&update(3), |_| ()), Some(refused));
    };
    assert_eq!(board.run(&update(2), overtake), Some(Outcome::Confirmed));
    assert_eq!(board.starts.len(), 2);
}
