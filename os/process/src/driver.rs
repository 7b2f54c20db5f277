//! What a driver implements, and the kernel's list of drivers.

use core::marker::PhantomData;

use crate::{Grant, Halt, Memory, Misuse, NEVER, Process, Reply, Rights};

/// A driver that processes share. It runs with interrupts on and no task switching on its core, so each
/// call must be short, and none may panic.
pub trait Driver: Sized {
    /// Its number in system calls.
    const NUMBER: usize;
    /// How many upcalls it has.
    const UPCALLS: usize = 0;
    /// How many read-only buffers it takes.
    const READ_ONLY: usize = 0;
    /// How many read-write buffers it takes.
    const READ_WRITE: usize = 0;

    /// What it keeps for each process. It vanishes with the process, and so has no drop.
    type State: Copy + Default;

    /// Carries out a command.
    fn command(caller: &mut Caller<Self>, number: usize, a: usize, b: usize)
    -> Result<Reply, Halt>;

    /// Turns what has happened since the last poll into upcalls. Gives the tick by which to poll again.
    fn poll(_grant: &mut Grant<Self>) -> u64 {
        NEVER
    }
}

/// The process that has given a command.
pub struct Caller<'a, D> {
    process: &'a mut Process,
    index: usize,
    driver: PhantomData<D>,
}

impl<'a, D: Driver> Caller<'a, D> {
    #[inline(always)]
    pub(crate) fn new(process: &'a mut Process, index: usize) -> Self {
        Caller { process, index, driver: PhantomData }
    }

    /// What it may use.
    #[inline(always)]
    pub fn rights(&self) -> Rights {
        self.process.rights
    }

    /// Whether it is one of Tock's own apps, which have no private commands.
    #[inline(always)]
    pub fn is_tock_app(&self) -> bool {
        self.process.is_tock_app()
    }

    /// Its memory, for a command that takes an address and is done with that when it returns.
    #[inline(always)]
    pub fn memory(&self) -> &Memory {
        &self.process.memory
    }

    /// Lends the driver its grant. The first use takes that from the process's own memory.
    #[inline(always)]
    pub fn grant<R>(&mut self, enter: impl FnOnce(&mut Grant<D>) -> R) -> Result<R, Misuse> {
        Ok(enter(&mut self.process.grant(self.index)?))
    }
}

/// Something to do with one driver, whose type is known only when it has been found.
#[doc(hidden)]
pub trait Visit {
    type Result;
    /// `None` goes on to the next driver.
    fn visit<D: Driver>(&mut self, index: usize) -> Option<Self::Result>;
}

/// A list of drivers, as `(A, (B, ()))`. It is a type so that no call goes through a pointer, and the
/// linker stage can bound the kernel's stack.
pub trait Drivers {
    #[doc(hidden)]
    fn find<V: Visit>(visitor: &mut V, index: usize) -> Option<V::Result>;
}

impl Drivers for () {
    #[inline(always)]
    fn find<V: Visit>(_: &mut V, _: usize) -> Option<V::Result> {
        None
    }
}

impl<D: Driver, Rest: Drivers> Drivers for (D, Rest) {
    #[inline(always)]
    fn find<V: Visit>(visitor: &mut V, index: usize) -> Option<V::Result> {
        match visitor.visit::<D>(index) {
            None => Rest::find(visitor, index + 1),
            found => found,
        }
    }
}
