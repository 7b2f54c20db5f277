//! The board's persistent memory, as the kernel's `store` has it, and the states in which an outage could leave it.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use tussock_persist::port::{Exchange, Refusal, Region};
use tussock_store::{Area, Changes, Channel, Image, Log, Owners, task_id};

use super::flash::{Chip, Flash};
use super::{BANK_BYTES, BANKS, IMAGE_BYTES, Medium, Memory, Watch, outcome, process, scheduler};

const WORDS: usize = IMAGE_BYTES / 4;
const IS_LOADED: bool = cfg!(feature = "loaded");
const PARTITION_WORDS: usize = WORDS / 2;
/// Each port is an end of this one.
const CHANNEL: Channel = Channel { name: 7, bytes: 8, capacity: 2 };

static MARKS: [AtomicU32; WORDS / 32] = [const { AtomicU32::new(0) }; _];
static CHANNEL_CHANGES: AtomicUsize = AtomicUsize::new(0);

enum AnyArea {
    InPlace(Area<Flash<4>, false>),
    Flash(Area<Flash<4>, true>),
    WideFlash(Area<Flash<16>, true>),
}

thread_local! {
    static IMAGE: &'static Image = process::guarded_page(IMAGE_BYTES);
    static CHIP: &'static Mutex<Chip> = Box::leak(Box::new(Mutex::new(Chip::holding(Vec::new()))));
    /// It is borrowed while the kernel's lock would be held.
    static AREA: RefCell<Option<AnyArea>> = const { RefCell::new(None) };
    static MEDIUM: Cell<Medium> = const { Cell::new(Medium::InPlace) };
    static WATCH: Cell<Watch> = const { Cell::new(Watch::Nothing) };
    static IS_WATCHED: Cell<bool> = const { Cell::new(false) };
    /// The image when it was last observed.
    static SEEN: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    static PARTITION: Cell<usize> = const { Cell::new(0) };
}

macro_rules! with_area {
    ($area:ident => $work:expr) => {
        AREA.with_borrow_mut(|area| {
            match area.as_mut().expect("the board's own memory is in use") {
                AnyArea::InPlace($area) => $work,
                AnyArea::Flash($area) => $work,
                AnyArea::WideFlash($area) => $work,
            }
        })
    };
}

struct Installed;

impl Owners for Installed {
    fn is_installed(&self, _: u32) -> bool {
        true
    }

    fn formatted(&self) {
        outcome(|outcome| outcome.trace.push("Formatted".to_owned()));
    }

    fn lost(&self, commits: u32) {
        outcome(|outcome| outcome.trace.push(format!("Lost {commits}")));
    }

    fn evicted(&self, _: u32) {
        unreachable!()
    }
}

fn image() -> &'static Image {
    IMAGE.with(|image| *image)
}

fn image_bytes<'a>() -> &'a mut [u8] {
    // SAFETY: there is one thread, and each caller is done with it before a task runs on.
    unsafe { std::slice::from_raw_parts_mut(image().as_ptr().cast_mut().cast(), IMAGE_BYTES) }
}

pub fn flash<const UNIT: usize>() -> Flash<UNIT> {
    Flash { chip: CHIP.with(|chip| *chip), after: operated }
}

pub fn power_on(memory: &Memory, watch: Watch, seed: u64) {
    fn area<const UNIT: usize, const IS_CACHED: bool>() -> Area<Flash<UNIT>, IS_CACHED> {
        Area::new(image(), Log::new(flash(), BANK_BYTES as u32, BANKS as u32))
    }
    MEDIUM.set(memory.medium);
    WATCH.set(watch);
    IS_WATCHED.set(false);
    *flash::<4>().chip() = Chip::holding(memory.bytes.clone());
    flash::<4>().chip().random.seed(seed);
    AREA.set(match memory.medium {
        Medium::InPlace => Some(AnyArea::InPlace(area())),
        Medium::Flash => Some(AnyArea::Flash(area())),
        Medium::WideFlash => Some(AnyArea::WideFlash(area())),
        Medium::OwnFlash | Medium::OwnFram => None,
    });
    match memory.medium {
        Medium::InPlace => image_bytes().copy_from_slice(&memory.bytes),
        _ => image_bytes().fill(0xa5),
    }
    tussock_store::hosted::watch(None);
    if !memory.copy.is_empty() {
        // Only the task was stopped, and the kernel has gone on.
        with_area!(area => area.open_firmware(&Installed)).unwrap();
        image_bytes().copy_from_slice(&memory.copy);
    }
    tussock_store::hosted::watch(Some(stored));
}

/// What the power leaves when it fails now.
pub fn bytes() -> Vec<u8> {
    if MEDIUM.get() == Medium::InPlace {
        image_bytes().to_vec()
    } else {
        flash::<4>().chip().bytes.clone()
    }
}

pub fn is_cached() -> bool {
    matches!(MEDIUM.get(), Medium::Flash | Medium::WideFlash)
}

pub fn open() -> Result<Region, Refusal> {
    let region = open_own()?;
    if is_cached() && scheduler::is_disturbed(1) {
        // The neighbour takes its room at once, so that the program has the same wherever it is cut.
        neighbour_commits();
    }
    Ok(region)
}

fn open_own() -> Result<Region, Refusal> {
    let at = |word: usize| NonNull::from(&image()[word..]).cast::<u32>();
    if !IS_LOADED {
        let own = with_area!(area => area.open_firmware(&Installed))?;
        return Ok(Region {
            base: at(own.start),
            words: own.len(),
            marks: MARKS.as_ptr().cast_mut().cast(),
        });
    }
    let own = with_area!(area => area.open_task(task_id(b"task"), PARTITION_WORDS, &Installed))?;
    let words = own.len() - if is_cached() { own.len() / 32 } else { 0 };
    PARTITION.set(own.start);
    Ok(Region { base: at(own.start), words, marks: at(own.start + words).as_ptr() })
}

pub fn resize(words: usize) -> Result<(), Refusal> {
    with_area!(area => area.resize_firmware(words, &Installed))
}

pub fn flush() -> Result<(), Refusal> {
    let changes = match PARTITION.get() {
        first if IS_LOADED => {
            let end = first + PARTITION_WORDS;
            Changes::Marked { first, marks: &image()[end - PARTITION_WORDS / 32..end] }
        }
        _ => {
            Changes::Marked { first: Area::<Flash<4>, true>::firmware_start(WORDS), marks: &MARKS }
        }
    };
    with_area!(area => area.commit(changes))
}

pub fn reset_if_unreadable() -> Result<(), Refusal> {
    with_area!(area => area.reset_if_unreadable(&Installed))
}

pub fn exchange(exchange: Exchange, until: u64) -> Result<u32, Refusal> {
    let (mut wakes, seed) = (false, scheduler::now() as u32);
    let result =
        with_area!(area => area.exchange(&CHANNEL, exchange, (&mut wakes, seed), &Installed));
    let seen = CHANNEL_CHANGES.fetch_add(wakes.into(), Relaxed) + usize::from(wakes);
    scheduler::work(1);
    if result == Err(Refusal::WouldBlock) && until > scheduler::now() {
        scheduler::wait(&CHANNEL_CHANGES, seen, until);
    }
    result
}

/// Another owner's commit may take a snapshot, of this program's words too, as they are in the middle of anything.
fn neighbour_commits() {
    with_area!(area => {
        let own = area.open_task(task_id(b"neighbour"), 64, &Installed).unwrap();
        let (words, count) = (&image()[own.clone()], image()[own.start].load(Relaxed));
        assert!(words.iter().all(|word| word.load(Relaxed) == count), "the neighbour's words are mixed");
        words.iter().for_each(|word| word.store(count + 1, Relaxed));
        area.commit(Changes::run(own.start, own.len())).unwrap();
    });
}

fn is_in_kernel() -> bool {
    AREA.with(|area| area.try_borrow_mut().is_err())
}

fn stored() {
    observe();
    if !is_in_kernel() {
        if is_cached() && scheduler::is_disturbed(200) {
            neighbour_commits();
        }
        scheduler::work(1);
    }
}

fn operated() {
    let cuts = std::mem::take(&mut flash::<4>().chip().cuts);
    cuts.into_iter().for_each(|bytes| cut(bytes, Vec::new()));
    if !is_in_kernel() {
        scheduler::work(10);
    }
}

fn cut(bytes: Vec<u8>, copy: Vec<u8>) {
    outcome(|outcome| {
        let cut = Memory { medium: MEDIUM.get(), bytes, copy, commits: outcome.commits };
        match outcome.cuts.last_mut() {
            Some(last) if (&last.bytes, &last.copy) == (&cut.bytes, &cut.copy) => *last = cut,
            _ => outcome.cuts.push(cut),
        }
    });
}

/// Another task runs, or this one has committed.
pub fn refresh() {
    let is_watched = match WATCH.get() {
        Watch::Nothing => return,
        Watch::Recovery => scheduler::is_recovering(),
        Watch::Everything => true,
    };
    flash::<4>().chip().is_watched = is_watched;
    if !IS_WATCHED.replace(is_watched) {
        SEEN.set(image_bytes().to_vec());
    }
}

/// Notes a cut after each word that has changed. A task's own writes are seen only now, and may have had any order.
pub fn observe() {
    if !IS_WATCHED.get() || SEEN.with_borrow(|seen| seen == image_bytes()) {
        return;
    }
    let (old, new) = (SEEN.replace(image_bytes().to_vec()), &*image_bytes());
    if MEDIUM.get() == Medium::InPlace {
        let words = (0..IMAGE_BYTES).step_by(4).map(|at| at..at + 4);
        let mut changed: Vec<_> =
            words.filter(|word| old[word.clone()] != new[word.clone()]).collect();
        for _ in 0..2 {
            let mut bytes = old.clone();
            for word in &changed {
                bytes[word.clone()].copy_from_slice(&new[word.clone()]);
                cut(bytes.clone(), Vec::new());
            }
            changed.reverse();
        }
    } else if IS_LOADED && !is_in_kernel() {
        cut(bytes(), new.to_vec());
    }
}

/// From here on, no outage may undo that commit.
pub fn observe_commit() {
    if IS_WATCHED.get() {
        cut(bytes(), Vec::new());
    }
}
