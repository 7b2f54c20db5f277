//! The network's task: `embassy-net` on the firmware's link, and the answers to other tasks.
//!
//! All that it has is on its stack or is dropped from there, so after a panic it starts afresh.

#![allow(unsafe_code)]

mod buffers;
mod datagrams;
#[cfg_attr(feature = "lan9118", path = "link/lan9118.rs")]
#[cfg_attr(feature = "ppp", path = "link/ppp.rs")]
#[cfg_attr(feature = "w5500", path = "link/w5500.rs")]
mod link;
mod porter;
#[cfg(feature = "frames")]
mod router;
mod service;
mod streams;
mod wakers;

use core::future::poll_fn;
use core::pin::pin;
use core::task::{Context, Poll};
use core::time::Duration;

use embassy_net::driver::Driver;
use embassy_net::{Config, Runner, Stack, StackResources};
use rand_core::RngCore;
use tussock_capsules::random::Rng;
use tussock_executor::block_on;
#[cfg(feature = "remote")]
use tussock_kernel::loader::remote::{Carrier, FIRST_PRIORITY, keep_from_starving};
use tussock_kernel::task::declared::Declared;
#[cfg(feature = "remote")]
use tussock_kernel::task::set_priority;
use tussock_kernel::time::{now_in_ticks, sleep_until_tick, to_ticks};

use self::porter::Porter;
use self::service::Service;
use crate::kernel::table::SOCKETS;

/// Those of tasks, and DHCP's and DNS's.
type Resources = StackResources<{ SOCKETS + 2 }>;

const PRIORITY: u8 = 128;
#[cfg(not(feature = "remote"))]
const FIRST_PRIORITY: u8 = PRIORITY;

/// What `#[tussock::main]` adds to the tasks of a firmware with a network.
pub const TASK: Declared = Declared {
    name: "network",
    priority: FIRST_PRIORITY,
    stack: size_of::<Resources>() + link::STACK_BYTES,
    entry: __tussock_network_task,
    is_file: true,
};

/// By this symbol the host knows that a firmware uses its board's Ethernet.
#[cfg_attr(feature = "lan9118", unsafe(no_mangle))]
extern "C-unwind" fn __tussock_network_task(_: *const ()) {
    #[cfg(feature = "remote")]
    let _climbs = keep_from_starving(Carrier::Network);
    #[cfg(feature = "remote")]
    set_priority(PRIORITY);
    service::forget_connections();
    link::run(&mut Resources::new())
}

/// Runs the stack on that driver, and whatever else the link needs beside it.
#[inline(always)]
fn serve(driver: impl Driver, resources: &mut Resources, beside: impl AsyncFnOnce(Stack<'_>)) -> ! {
    let (mut random, shared) = (Rng::new(), porter::Shared::default());
    let (stack, mut runner) = start(Porter::new(driver, &shared), resources, random.next_u64());
    work(stack, &mut runner, &shared, random, beside)
}

/// This has a copy of the resources in its frame, which must not lie below the others.
#[inline(never)]
fn start<D: Driver>(driver: D, resources: &mut Resources, seed: u64) -> (Stack<'_>, Runner<'_, D>) {
    embassy_net::new(driver, config(), resources, seed)
}

#[inline(never)]
fn work(
    stack: Stack,
    runner: &mut Runner<impl Driver>,
    #[cfg_attr(not(feature = "frames"), expect(unused_variables))] shared: &porter::Shared,
    random: Rng,
    beside: impl AsyncFnOnce(Stack<'_>),
) -> ! {
    let mut service = Service::new(stack, random);
    let (mut runner, mut beside) = (pin!(runner.run()), pin!(beside(stack)));
    let mut share = Share::default();
    block_on(poll_fn(|context| {
        let began = now_in_ticks();
        let _neither_ends = (beside.as_mut().poll(context), runner.as_mut().poll(context));
        #[cfg(feature = "frames")]
        shared.router.borrow_mut().configure(stack);
        service.poll(context);
        #[cfg(feature = "remote")]
        set_priority(PRIORITY);
        share.pay_for(began);
        Poll::Pending
    }))
}

fn config() -> Config {
    #[cfg(feature = "frames")]
    {
        // The defaults wait 10 and 5 seconds for an answer.
        let mut dhcp = embassy_net::DhcpConfig::default();
        dhcp.retry_config.discover_timeout = smoltcp::time::Duration::from_secs(2);
        dhcp.retry_config.initial_request_timeout = smoltcp::time::Duration::from_secs(1);
        Config::dhcpv4(dhcp)
    }
    #[cfg(not(feature = "frames"))]
    Config::default()
}

/// Holds the task to half of a core, so that no flood stops those below it.
#[derive(Default)]
struct Share {
    /// By how many ticks its work is ahead of its rest.
    debt: u64,
    rests_since: u64,
}

impl Share {
    const BURST: u64 = to_ticks(Duration::from_millis(4));

    fn pay_for(&mut self, began: u64) {
        let now = now_in_ticks();
        // Time in which more urgent tasks have run counts as work, so there is a limit.
        self.debt =
            self.debt.saturating_sub(began - self.rests_since) + (now - began).min(2 * Self::BURST);
        self.rests_since = now;
        if self.debt > Self::BURST {
            sleep_until_tick(now + self.debt);
        }
    }
}

/// The tick that many seconds from now.
fn in_seconds(seconds: u64) -> u64 {
    now_in_ticks() + seconds * u64::from(tussock_boards::TICK_HZ)
}

/// Polls a future once and drops it. `embassy-net`'s have then done all that they can at once.
fn try_now<T>(future: impl Future<Output = T>, context: &mut Context) -> Poll<T> {
    pin!(future).poll(context)
}
