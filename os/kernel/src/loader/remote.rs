//! What the task that calls a gateway needs of the kernel, and the loader's part in that.

use core::time::Duration;

use tussock_boards::Hardware;
use tussock_chips::Chip;
use tussock_sched::{LockCell, NEVER, Priority, ThreadRef, Word};
use tussock_update::Secret;
use tussock_wire::kernel::WATCHDOG_SECONDS;
use tussock_wire::order::{BoardId, PublicKey};
use tussock_wire::package::BUILD_ID_BYTES;

pub use super::link::{reply, request};
use super::{Installer, LAYOUT, Store};
use crate::clock::ticks;
use crate::port::{Kernel, SCHEDULER};
use crate::sync::Mutex;
use crate::task::Instance;
use crate::time::{millis, sleep};
pub use crate::trace::loading::Unread;

/// Whether the firmware lies behind a bootloader.
pub const HAS_BOOTLOADER: bool = LAYOUT.slots.is_some();

const FEED_EVERY: u64 = millis(10_000);

static THREADS: [LockCell<Option<ThreadRef>>; 2] = [const { LockCell::new(None) }; _];
static BUSY_TICKS: [LockCell<Option<u32>>; 2] = [const { LockCell::new(None) }; _];

static IS_ASKED: Word = Word::new(0);
static STANDING: Mutex<Option<Standing>> = Mutex::new(None);

/// What only the loader knows.
#[derive(Clone, Copy)]
pub struct Standing {
    /// No other boot of this board has had it.
    pub epoch: u32,
    /// The key that the board trusts.
    pub key: PublicKey,
}

/// The board's ID and its secret, if it was flashed with one.
pub fn enrolment() -> Option<(BoardId, Secret)> {
    tussock_update::enrolment(&Store::default(), LAYOUT.identity).map(|(id, secret)| (*id, *secret))
}

/// That of the firmware.
pub fn build_id() -> [u8; BUILD_ID_BYTES] {
    *crate::build_id::build_id()
}

/// Blocks until the loader has said. It is `None` if flash did not take the epoch.
pub fn standing() -> Option<Standing> {
    IS_ASKED.store(1);
    super::wake();
    while IS_ASKED.load() != 0 {
        sleep(Duration::from_millis(5));
    }
    *STANDING.lock()
}

/// What a [`Carrier`] starts at, since it must run once before it can be helped.
pub const FIRST_PRIORITY: u8 = u8::MAX;

/// The tasks without which no update would reach the loader.
#[derive(Clone, Copy)]
pub enum Carrier {
    /// The one that calls the gateway.
    Gateway,
    /// The one that has the sockets.
    Network,
}

/// Until this is dropped, its task climbs as the loader does when others leave it no time.
pub struct Climber(&'static LockCell<Option<ThreadRef>>);

/// Makes the caller that task. It comes down again by itself.
pub fn keep_from_starving(caller: Carrier) -> Climber {
    let place = &THREADS[caller as usize];
    super::introduce(place);
    Climber(place)
}

impl Drop for Climber {
    /// A restart is at the task's last priority.
    #[inline(never)]
    #[unsafe(link_section = ".tussock.blocking")]
    fn drop(&mut self) {
        let mut kernel = SCHEDULER.lock();
        self.0.set(&kernel.key, None);
        if let Some(instance) = Instance::current() {
            instance.task().set_priority(&mut kernel, Priority::new(FIRST_PRIORITY));
        }
        kernel.unlock();
    }
}

/// Resets the board.
pub fn reset() -> ! {
    Hardware::reset()
}

#[inline(always)]
pub(super) fn watch(kernel: &mut Kernel) {
    for (place, before) in THREADS.iter().zip(&BUSY_TICKS) {
        if let Some(thread) = place.get(&kernel.key) {
            let busy_ticks = super::help(kernel, thread, before);
            before.set(&kernel.key, kernel.is_ready(thread).then_some(busy_ticks));
        }
    }
}

/// Gives the tick by which it must be called again.
#[inline(never)]
pub(super) fn serve(installer: &mut Installer) -> u64 {
    if IS_ASKED.load() != 0 {
        let mut standing = STANDING.lock();
        let epoch = standing.map(|it| it.epoch).or_else(|| installer.next_epoch().ok());
        *standing = epoch.zip(installer.key()).map(|(epoch, &key)| Standing { epoch, key });
        IS_ASKED.store(0);
    }
    // The bootloader has started it for a trial, and it cannot be stopped.
    let is_fed = HAS_BOOTLOADER
        && !installer.has_kernel_on_trial()
        && Hardware::feed_watchdog(WATCHDOG_SECONDS);
    if is_fed { ticks() + FEED_EVERY } else { NEVER }
}
