//! Software timers: functions that run later, or again and again, on one task.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;

use tussock_kernel::sync::{Mailbox, Mutex};
use tussock_kernel::task::{Builder, SpawnError};
use tussock_kernel::time::Instant;

/// Below only `main`.
const PRIORITY: u8 = 254;
const STACK_BYTES: usize = 1024;

type Callback = Arc<dyn Fn() + Send + Sync>;

struct Armed {
    due: Instant,
    period: Option<Duration>,
    callback: Callback,
}

static ARMED: Mutex<Vec<Armed>> = Mutex::new(Vec::new());
static CHANGED: Mailbox = Mailbox::new();
static HAS_TASK: Mutex<bool> = Mutex::new(false);

/// Calls a function after a delay, or periodically without drift. Dropping it stops it.
///
/// All timers share the task `timers`, which has priority 254 and 1,024 bytes of stack, so a function
/// should be short and should not wait. If one fails, that task restarts and every timer goes on.
#[must_use = "a timer stops when it is dropped"]
pub struct Timer(Callback);

impl Timer {
    /// A timer that is stopped. The first one starts the task.
    pub fn new(callback: impl Fn() + Send + Sync + 'static) -> Result<Self, SpawnError> {
        let mut has_task = HAS_TASK.lock();
        if !*has_task {
            Builder::new("timers")
                .priority(PRIORITY)
                .stack(STACK_BYTES)
                .spawn_restartable(serve)?;
            *has_task = true;
        }
        Ok(Timer(Arc::new(callback)))
    }

    /// Has the function called once, after `delay`, in place of whatever was due.
    pub fn start_once(&self, delay: Duration) {
        self.arm(delay, None);
    }

    /// Has the function called after each period from now on. Periods that are wholly past are skipped.
    ///
    /// # Panics
    /// If the period is zero.
    #[track_caller]
    pub fn start_periodic(&self, period: Duration) {
        assert!(!period.is_zero(), "a period must be longer than zero");
        self.arm(period, Some(period));
    }

    /// Stops it. A call that has begun goes on.
    pub fn stop(&self) {
        ARMED.lock().retain(|armed| !Arc::ptr_eq(&armed.callback, &self.0));
    }

    /// Whether a call is due.
    pub fn is_running(&self) -> bool {
        ARMED.lock().iter().any(|armed| Arc::ptr_eq(&armed.callback, &self.0))
    }

    fn arm(&self, delay: Duration, period: Option<Duration>) {
        let timer = Armed { due: Instant::now() + delay, period, callback: self.0.clone() };
        let mut armed = ARMED.lock();
        armed.retain(|armed| !Arc::ptr_eq(&armed.callback, &self.0));
        armed.push(timer);
        CHANGED.notify();
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.stop();
    }
}

fn serve() {
    loop {
        match take_due() {
            Ok(callback) => callback(),
            Err(wait) => _ = CHANGED.wait_timeout(wait),
        }
    }
}

/// The function to call now, or the time until there is one.
fn take_due() -> Result<Callback, Duration> {
    let mut armed = ARMED.lock();
    let now = Instant::now();
    let next = armed.iter_mut().enumerate().min_by_key(|(_, timer)| timer.due);
    let (index, timer) = next.ok_or(Duration::MAX)?;
    if timer.due > now {
        return Err(timer.due - now);
    }
    let Some(period) = timer.period else { return Ok(armed.remove(index).callback) };
    while timer.due <= now {
        timer.due += period;
    }
    Ok(timer.callback.clone())
}
