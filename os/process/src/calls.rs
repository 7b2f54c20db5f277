//! The classes of system call, as Tock's TRD 104 defines them.

use tussock_abi::call::{Error, class, exits, yields};

use crate::driver::Visit;
use crate::grant::Slot;
use crate::{Arguments, Caller, Driver, Drivers, Halt, Misuse, NEVER, Next, Process, Reply};

impl Process {
    /// Carries out a call. `L` is the same at every call of one process.
    #[inline(always)]
    pub fn call<L: Drivers>(&mut self, class: u8, registers: &mut Arguments) -> Next {
        if class == class::COMMAND {
            return self.command::<L>(registers);
        }
        self.other_call::<L>(class, registers)
    }

    #[inline(never)]
    fn other_call<L: Drivers>(&mut self, class: u8, registers: &mut Arguments) -> Next {
        match (class, registers[0]) {
            (class::YIELD, _) => self.yield_to_upcall::<L>(registers),
            (class::MEMOP, _) => self.memop(registers),
            (class::EXIT, exits::TERMINATE) => Next::Exit { restarts: false },
            (class::EXIT, exits::RESTART) => Next::Exit { restarts: true },
            (class::EXIT, _) => Reply::Failure(Error::NoSupport).into_registers(registers),
            (
                class::SUBSCRIBE
                | class::ALLOW_READ_WRITE
                | class::ALLOW_READ_ONLY
                | class::ALLOW_READABLE,
                _,
            ) => {
                let [_, _, one, two] = *registers;
                let error = match self.swap::<L>(class, *registers) {
                    Ok(Ok([one, two])) => return Reply::Two(one, two).into_registers(registers),
                    Ok(Err(error)) => error,
                    Err(misuse) if self.is_tock_app() => misuse.error(),
                    Err(misuse) => return Next::Fault(misuse),
                };
                Reply::FailureWithTwo(error, one, two).into_registers(registers)
            }
            _ => Next::Fault(Misuse::UnknownClass),
        }
    }

    #[inline(always)]
    fn is_permitted(&self, driver: usize, command: Option<usize>) -> bool {
        let permissions = self.tbf.as_ref().and_then(|tbf| tbf.permissions.as_ref());
        permissions.is_none_or(|permissions| permissions.allow(driver, command))
    }

    #[inline(always)]
    fn command<L: Drivers>(&mut self, registers: &mut Arguments) -> Next {
        struct Command<'a>(&'a mut Process, &'a mut Arguments);

        impl Visit for Command<'_> {
            type Result = Next;

            #[inline(always)]
            fn visit<D: Driver>(&mut self, index: usize) -> Option<Next> {
                (self.1[0] == D::NUMBER).then(|| self.0.command_to::<D>(index, self.1))
            }
        }

        let is_permitted = self.is_permitted(registers[0], Some(registers[1]));
        let next = if is_permitted { L::find(&mut Command(self, registers), 0) } else { None };
        next.unwrap_or_else(|| Reply::Failure(Error::NoDevice).into_registers(registers))
    }

    #[inline(always)]
    fn command_to<D: Driver>(&mut self, index: usize, registers: &mut Arguments) -> Next {
        let [_, number, a, b] = *registers;
        match D::command(&mut Caller::new(self, index), number, a, b) {
            Ok(reply) => reply.into_registers(registers),
            Err(Halt::Wait(until)) => Next::Wait(until),
            Err(Halt::Misuse(misuse)) if self.is_tock_app() => {
                Reply::Failure(misuse.error()).into_registers(registers)
            }
            Err(Halt::Misuse(misuse)) => Next::Fault(misuse),
        }
    }

    /// Subscribes or allows, and gives what was there before.
    fn swap<L: Drivers>(
        &mut self,
        class: u8,
        call: Arguments,
    ) -> Result<Result<Slot, Error>, Misuse> {
        struct Swap<'a>(&'a mut Process, u8, Arguments);

        impl Visit for Swap<'_> {
            type Result = Result<Result<Slot, Error>, Misuse>;

            fn visit<D: Driver>(&mut self, index: usize) -> Option<Self::Result> {
                (self.2[0] == D::NUMBER).then(|| self.0.swap_with::<D>(index, self.1, self.2))
            }
        }

        let [driver, _, function, _] = call;
        if !self.is_permitted(driver, None) {
            return Ok(Err(Error::NoDevice));
        }
        // The low bit says that it is Thumb code. RAM cannot be executed.
        let code = self.memory.plan.program..self.memory.plan.flash.end;
        if class == class::SUBSCRIBE && function != 0 && !code.contains(&(function & !1)) {
            return Err(Misuse::ForeignMemory);
        }
        L::find(&mut Swap(self, class, call), 0).unwrap_or(Ok(Err(Error::NoDevice)))
    }

    /// All drivers share this, which keeps the smallest firmware within its flash.
    #[inline(never)]
    fn may_offer(&self, class: u8, address: usize, length: usize) -> bool {
        match class {
            class::SUBSCRIBE => true,
            class::ALLOW_READ_ONLY => self.memory.readable(address, length).is_some(),
            _ => self.memory.writable(address, length).is_some(),
        }
    }

    #[inline(always)]
    fn swap_with<D: Driver>(
        &mut self,
        index: usize,
        class: u8,
        [_, number, one, two]: Arguments,
    ) -> Result<Result<Slot, Error>, Misuse> {
        let (first, count) = match class {
            class::SUBSCRIBE => (0, D::UPCALLS),
            class::ALLOW_READ_ONLY => (D::UPCALLS, D::READ_ONLY),
            class::ALLOW_READ_WRITE => (D::UPCALLS + D::READ_ONLY, D::READ_WRITE),
            // No driver has a buffer that its process may go on reading.
            _ => (0, 0),
        };
        if !self.may_offer(class, one, two) {
            return Err(Misuse::ForeignMemory);
        } else if number >= count {
            return Ok(Err(Error::NoSupport));
        }
        let mut grant = self.grant::<D>(index)?;
        // What has happened so far belongs to the old function or buffer.
        D::poll(&mut grant);
        let is_cancelled = |driver: u8, upcall: u8| {
            class == class::SUBSCRIBE
                && (usize::from(driver), usize::from(upcall)) == (index, number)
        };
        while grant.queue.take(|event| is_cancelled(event.driver, event.number)).is_some() {
            D::poll(&mut grant);
        }
        let slot = grant.slots.get_mut(first + number).ok_or(Error::NoSupport);
        let old = slot.map(|slot| core::mem::replace(slot, [one, two]));
        if class != class::SUBSCRIBE {
            self.memory.pin(one, two);
        }
        Ok(old)
    }

    /// Gives the tick by which a driver wants to be polled again.
    fn poll<L: Drivers>(&mut self) -> u64 {
        struct Poll<'a>(&'a mut Process, u64);

        impl Visit for Poll<'_> {
            type Result = ();

            fn visit<D: Driver>(&mut self, index: usize) -> Option<()> {
                if self.0.has_grant(index) {
                    self.1 = self.1.min(D::poll(&mut self.0.grant::<D>(index).ok()?));
                }
                None
            }
        }

        let mut poll = Poll(self, NEVER);
        L::find(&mut poll, 0);
        poll.1
    }

    fn yield_to_upcall<L: Drivers>(&mut self, registers: &mut Arguments) -> Next {
        struct Position(usize);

        impl Visit for Position {
            type Result = usize;

            fn visit<D: Driver>(&mut self, index: usize) -> Option<usize> {
                (self.0 == D::NUMBER).then_some(index)
            }
        }

        let [kind, a, b, _] = *registers;
        if kind > yields::WAIT_FOR {
            return Next::Resume;
        }
        if kind == yields::WAIT_FOR {
            let wanted =
                L::find(&mut Position(a), 0).map(|driver| driver as u8).zip(b.try_into().ok());
            let Some((queue, (driver, number))) = self.queue().zip(wanted) else {
                return Next::Wait(NEVER);
            };
            queue.awaited = [driver + 1, number];
            let deadline = self.poll::<L>();
            let event = self.queue().and_then(|queue| {
                queue.awaited = [0; 2];
                queue.take(|it| (it.driver, it.number) == (driver, number))
            });
            let Some(event) = event else { return Next::Wait(deadline) };
            [registers[0], registers[1], registers[2]] = event.values.map(|value| value as usize);
            return Next::Resume;
        }

        let mut deadline = self.poll::<L>();

        let mut upcall = None;
        while upcall.is_none()
            && let Some(event) = self.queue().and_then(|queue| queue.take(|_| true))
        {
            let [function, data] = self.subscription::<L>(event.driver.into(), event.number.into());
            upcall = (function != 0).then_some((function, event.values, data));
            // That has made room, and a driver may have more.
            deadline = 0;
        }
        if let Some(flag) = self.memory.writable(a, 1).filter(|_| kind == yields::NO_WAIT) {
            flag.set(0, upcall.is_some().into());
        }
        match upcall {
            Some((function, [one, two, three], data)) => {
                *registers = [one as usize, two as usize, three as usize, data];
                Next::Upcall(function)
            }
            None if kind == yields::NO_WAIT => Next::Resume,
            None => Next::Wait(deadline),
        }
    }

    fn subscription<L: Drivers>(&mut self, driver: usize, number: usize) -> Slot {
        struct Subscription<'a>(&'a mut Process, usize, usize);

        impl Visit for Subscription<'_> {
            type Result = Slot;

            fn visit<D: Driver>(&mut self, index: usize) -> Option<Slot> {
                let grant =
                    (index == self.1 && self.2 < D::UPCALLS).then(|| self.0.grant::<D>(index))?;
                grant.ok()?.slots.get(self.2).copied()
            }
        }

        L::find(&mut Subscription(self, driver, number), 0).unwrap_or_default()
    }

    fn memop(&mut self, registers: &mut Arguments) -> Next {
        let ([operation, argument, ..], memory) = (*registers, &mut self.memory);
        let regions = || self.tbf.iter().flat_map(|tbf| tbf.writeable_regions());
        let reply = match operation {
            0 | 1 => {
                let old = memory.brk;
                let new = if operation == 0 {
                    Some(argument)
                } else {
                    old.checked_add_signed(argument as isize)
                };
                if new.and_then(|new| memory.set_break(new)).is_none() {
                    return Reply::Failure(Error::NoMemory).into_registers(registers);
                }
                if operation == 0 { Reply::Success } else { Reply::One(old) }
                    .into_registers(registers);
                return Next::Remap;
            }
            2 => Reply::One(memory.plan.ram.start),
            3 => Reply::One(memory.plan.ram.end),
            4 => Reply::One(memory.plan.flash.start),
            5 => Reply::One(memory.plan.flash.end),
            6 => Reply::One(memory.grants_start),
            7 => Reply::One(regions().count()),
            8 | 9 => match regions().nth(argument).filter(|&(_, size)| size != 0) {
                Some((offset, size)) => {
                    let offset = offset.wrapping_add(if operation == 9 { size } else { 0 });
                    Reply::One(memory.plan.flash.start.wrapping_add(offset as usize))
                }
                None => Reply::Failure(Error::Fail),
            },
            // These say where its stack and its heap start, for a debugger.
            10 | 11 => Reply::Success,
            _ => Reply::Failure(Error::NoSupport),
        };
        reply.into_registers(registers)
    }
}
