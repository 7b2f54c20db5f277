//! Tussock, an operating system for microcontrollers in which a task that panics or overflows its
//! stack is unwound and restarted while the others carry on.
//!
//! ```ignore
//! #![no_std]
//! #![no_main]
//!
//! use tussock::time::{Duration, sleep};
//! use tussock::{info, task};
//!
//! #[tussock::main]
//! fn main() {
//!     task::Builder::new("counter").priority(2).stack(1024).spawn_restartable(count).unwrap();
//! }
//!
//! fn count() {
//!     for count in 0u32.. {
//!         info!("count {}", count);
//!         sleep(Duration::from_millis(100));
//!     }
//! }
//! ```

#![no_std]

mod log;
#[cfg(not(feature = "loaded"))]
mod sockets;

/// Attaches a function to an interrupt: `TIMER`, `BUTTON0` and up (both edges), or `SOFTWARE0` to
/// `SOFTWARE3`.
///
/// ```ignore
/// #[tussock::handler(TIMER, priority = 2, stack = 256)]
/// fn sample() {
///     SAMPLE_DUE.notify();
/// }
/// ```
///
/// The priority is 1 (the default), 2 or 3, and any of them is above every task. The stack is 512 bytes
/// unless set. A handler that fails is unwound, and runs again at its next interrupt. It cannot wait or
/// allocate.
pub use tussock_macros::handler;
/// Marks where a program or a file in `tasks/` starts.
///
/// In `src/main.rs` the function is a task called `main`, which does not restart. It has priority 255,
/// so that it can set things up undisturbed, and 2,048 bytes of stack, unless it says otherwise:
/// `#[tussock::main(priority = 1, stack = 4096)]`.
///
/// An `async fn main()` makes the task an [`executor`]. It may take a [`Spawner`](executor::Spawner).
pub use tussock_macros::main;

/// The board's LEDs, buttons, pins, interrupts and ID.
pub mod board {
    pub use tussock_boards::{CORES, NAME};
    pub use tussock_capsules::button::{BUTTONS, Button};
    pub use tussock_capsules::gpio::{PINS, Pin, Pull};
    pub use tussock_capsules::identity::device_id;
    #[cfg(not(feature = "loaded"))]
    pub use tussock_capsules::interrupt::{SOFTWARE, SoftwareInterrupt};
    pub use tussock_capsules::led::{LEDS, Led};
    #[cfg(not(feature = "loaded"))]
    pub use tussock_capsules::timer::{HardwareTimer, TIMER};
}

/// eBPF programs that a loaded task puts on its own pins. Those in `handlers/` need none of this.
#[cfg(feature = "loaded")]
pub mod bpf {
    pub use tussock_capsules::bpf::{AttachError, Edge, attach, detach};
}

/// The serial console. See also [`print!`] and [`println!`].
pub mod console {
    pub use tussock_capsules::console::{read_byte, read_line, write};
}

/// Async Rust: Embassy's executor inside a task, and blocking on a future.
///
/// ```ignore
/// #[tussock::main]
/// async fn main() {
///     executor::spawn(blink());
///     loop {
///         BUTTONS[0].wait_for_press_async().await;
///         info!("pressed");
///         BUTTONS[0].wait_for_release_async().await;
///     }
/// }
/// ```
///
/// Channels, event flags, time, buttons and pins have `_async` forms, and `embassy-time` and `embassy-sync` work.
pub mod executor {
    pub use tussock_executor::{Spawner, block_on, run, spawn, spawner};
}

/// The buses and converters that `Tussock.toml` names, behind the traits that driver crates ask for.
///
/// A table `peripherals.NAME` gives each of its tasks `peripherals::NAME`, in capitals:
///
/// ```ignore
/// let mut sensor = lm75::Lm75::new(peripherals::BUS, 0x48);
/// let slider = peripherals::SLIDER.read()?;
/// ```
///
/// They are the same on every board, and in linked and loaded tasks. A handler cannot use them.
pub mod hal {
    pub use tussock_capsules::hal::{Adc, Delay, Error, I2c, Pwm, Spi, Uart};
}

/// The heap behind `extern crate alloc`. An allocation that it has no room for is a panic.
pub mod heap {
    pub use tussock_kernel::heap::{size, used};
}

/// UDP, TCP, DNS and CoAP, over IPv4 and IPv6. Addresses are those of `core::net`.
///
/// It needs a line such as `network = "ethernet"` in `Tussock.toml`, and a loaded task needs `"network"` in its `uses`.
///
/// ```ignore
/// info!("at {}", net::wait_for_ipv4());
/// let socket = UdpSocket::bind(0)?;
/// socket.send_to(b"hello", (net::lookup_ipv4("logger")?, 7000))?;
/// ```
///
/// Whatever waits has an `_async` form. A task may have 4 sockets, which are closed if it fails or is replaced.
#[cfg(feature = "network")]
pub mod net {
    pub use tussock_net::{
        Error, TcpListener, TcpStream, UdpSocket, ipv4, ipv6, lookup_ipv4, lookup_ipv4_async,
        lookup_ipv6, lookup_ipv6_async, wait_for_ipv4, wait_for_ipv4_async, wait_for_ipv6,
        wait_for_ipv6_async,
    };

    /// A CoAP client and server, with no security.
    pub mod coap {
        pub use tussock_net::coap::{
            Code, MAX_PAYLOAD_BYTES, Method, PORT, Request, Response, Server,
        };
    }
}

/// Tasks that survive power failure, and data that survives that and a redeploy.
///
/// A persistent task changes persistent data only in transactions, each of which happens once or not at all.
/// After an outage the task starts from the top, and the transactions that it had committed are bypassed.
///
/// ```ignore
/// static COUNT: Var<u32> = Var::new("count", || 0);
///
/// persist::run("counter", |task| {
///     task.forever(|task| {
///         let count = task.transaction(|tx| {
///             tx.sleep(Duration::from_millis(100));
///             COUNT.update(tx, |count| count + 1)
///         });
///         info!("count {}", count);
///     })
/// });
/// ```
pub mod persist {
    /// Lets a type be stored. A struct needs `#[repr(C)]`, and an enum a `repr` such as `#[repr(u8)]`.
    pub use tussock_macros::Persist;
    pub use tussock_persist::{
        Box, Builder, EventFlags, Migration, Mutex, Persist, Ptr, Queue, Receiver, RefMut,
        Semaphore, Sender, Task, Timer, Transaction, Var, reset, run,
    };
    #[cfg(not(feature = "loaded"))]
    pub use tussock_persist::{DeviceError, JoinHandle, SpawnError, use_flash, use_storage};
}

/// Random numbers, behind the traits of `rand_core`.
pub mod random {
    pub use tussock_capsules::random::{Rng, TrueRng};
}

/// The settings that the board's owner has given it. Each read gives the present value, so a task follows a
/// change without restarting.
///
/// ```ignore
/// let period = tussock::settings::parse("period_ms").unwrap_or(100);
/// ```
///
/// They arrive as an update does, so a firmware that loads nothing has none. A handler cannot read them.
pub mod settings {
    pub use tussock_kernel::settings::{MAX_VALUE_BYTES, get, parse};
}

/// Values under keys, which outlast a power failure and a redeploy. Any task may use them, with no transaction.
///
/// ```ignore
/// let boots = storage::get::<u32>("boots")?.unwrap_or(0);
/// storage::set("boots", &(boots + 1))?;
/// ```
///
/// They are in the store of [`persist`]: all linked code shares one, and each loaded task has its own.
pub mod storage {
    pub use tussock_persist::storage::{Error, get, remove, set};
}

/// Synchronisation between tasks, and from handlers to tasks.
///
/// The most urgent waiter is served first, and equals in the order in which they came. A handler may
/// call whatever does not wait.
pub mod sync {
    pub use tussock_kernel::map::{Map, MapEntry, MapItem};
    pub use tussock_kernel::named::{BufferReader, BufferWriter, Receiver, Sender};
    pub use tussock_kernel::sync::{
        Channel, Condvar, EventFlags, Full, Mailbox, Mutex, MutexGuard, Semaphore, TimedOut,
    };
}

/// Starting tasks, and what they can ask about themselves.
pub mod task {
    #[cfg(not(feature = "loaded"))]
    pub use tussock_kernel::task::{
        Builder, Failed, JoinHandle, SpawnError, check_in, current_core, set_affinity,
    };
    pub use tussock_kernel::task::{restarts, set_priority, yield_now};
}

/// The clock, and waiting for it.
pub mod time {
    pub use core::time::Duration;

    #[cfg(not(feature = "loaded"))]
    pub use tussock_capsules::software_timer::Timer;
    pub use tussock_kernel::time::{
        Instant, Periodic, sleep, sleep_async, sleep_until, sleep_until_async,
    };
}

/// What the macros expand to. It is no part of the interface.
#[doc(hidden)]
pub mod __private {
    pub use defmt;
    pub use tussock_capsules::console::print;
    pub use tussock_kernel::TRACES;
    pub use tussock_kernel::task::note_stack;
    #[cfg(any(
        feature = "network-ethernet",
        feature = "network-ppp",
        feature = "network-w5500"
    ))]
    pub use tussock_net::stack::TASK as NETWORK_TASK;
    pub use tussock_persist::{hash, mix};
    #[cfg(feature = "gateway")]
    pub use tussock_remote::task::TASK as GATEWAY_TASK;

    tussock_kernel::in_firmware! {
        pub use tussock_boards::lines;
        pub use tussock_capsules::interrupt::acknowledge;
        pub use tussock_kernel::bpf;
        pub use tussock_kernel::handler::Handler;
        pub use tussock_kernel::named::Port;
        pub use tussock_kernel::task::declared::{
            Declared, planned_bytes, planned_tasks, record_bytes, reset_statics,
        };
    }
}

/// The drivers forbid the attributes that these need.
#[cfg(not(feature = "loaded"))]
#[allow(unsafe_code)]
mod drivers {
    use tussock_capsules::direct;

    tussock_kernel::driver_interrupt!(INPUT, serve(direct::input_interrupt));
    tussock_kernel::driver_interrupt!(CONSOLE, serve(direct::console::interrupt));

    /// In a program that does not use the UART, nothing is left of this.
    #[unsafe(export_name = "__tussock_interrupt_UART")]
    #[unsafe(link_section = ".tussock.slack")]
    extern "C" fn uart_vector() {
        if direct::peripherals::uart::is_used() {
            // SAFETY: this is the vector.
            unsafe { tussock_kernel::handler::run_driver(direct::peripherals::uart::interrupt) }
        }
    }

    #[inline(always)]
    fn serve(driver: impl FnOnce(&direct::Interrupt)) {
        #[cfg(not(feature = "handlers"))]
        driver(&direct::Interrupt);
        #[cfg(feature = "handlers")]
        // SAFETY: only those two interrupts call this.
        unsafe {
            tussock_kernel::bpf::dispatch::serve(driver)
        }
    }

    #[unsafe(no_mangle)]
    fn __tussock_start_drivers() {
        direct::start();
    }

    #[cfg(feature = "loader")]
    tussock_kernel::serve_processes!(tussock_capsules::shared::All, direct::peripherals::release);
    #[cfg(feature = "handlers")]
    tussock_kernel::serve_handlers!(direct::parts);
}
