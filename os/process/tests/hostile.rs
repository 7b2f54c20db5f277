//! A process that makes any calls at all, to a driver that uses all that it is given.

#![allow(unsafe_code)]

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tussock_abi::call::class;
use tussock_process::{Caller, Driver, Halt, Memory, Misuse, Next, Plan, Process, Reply, Rights};

const GUARD: usize = 256;
const RAM: usize = 1024;
const LAST_BREAK: usize = 640;
const UNTOUCHED: u8 = 0xa5;

/// Counts its commands, and at each one fills its buffer and asks for an upcall.
struct Filler<const NUMBER: usize>;

impl<const NUMBER: usize> Driver for Filler<NUMBER> {
    const NUMBER: usize = NUMBER;
    const UPCALLS: usize = 1;
    const READ_WRITE: usize = 1;
    type State = [usize; 8];

    fn command(caller: &mut Caller<Self>, _: usize, _: usize, _: usize) -> Result<Reply, Halt> {
        Ok(caller.grant(|grant| {
            if let Some(buffer) = grant.read_write(0) {
                (0..=buffer.length()).for_each(|offset| buffer.set(offset, 0xff));
            }
            grant.upcall(0, [0; 3]);
            grant.state[0] += 1;
            Reply::One(grant.state[0])
        })?)
    }
}

type Drivers = (Filler<0>, (Filler<1>, ()));

/// A process's RAM, between a neighbour's and its own flash.
#[repr(align(256))]
struct Board([u8; GUARD + RAM + GUARD]);

impl Board {
    fn process(&mut self, first_break: usize) -> Process {
        let start = self.0.as_mut_ptr().expose_provenance() + GUARD;
        let (ram, flash) = (start..start + RAM, start + RAM..start + RAM + GUARD);
        let plan = Plan {
            program: flash.start,
            flash,
            ram,
            granule: 32,
            first_break: start + first_break,
            last_break: start + first_break.max(LAST_BREAK),
        };
        // SAFETY: each test keeps the board, and leaves it alone, for as long as the process.
        Process::new(unsafe { Memory::new(plan) }, Rights::default(), None)
    }
}

#[test]
fn grants_come_out_of_the_processes_own_memory_and_go_with_it() {
    let mut board = Board([UNTOUCHED; _]);
    let mut process = board.process(RAM - 224);
    let command = |process: &mut Process, driver| {
        let mut registers = [driver, 0, 0, 0];
        (process.call::<Drivers>(class::COMMAND, &mut registers), registers[1])
    };
    assert_eq!(
        [0, 0].map(|driver| command(&mut process, driver)),
        [(Next::Resume, 1), (Next::Resume, 2)]
    );
    assert_eq!(command(&mut process, 1).0, Next::Fault(Misuse::NoGrant));
    process.start_afresh();
    assert_eq!(command(&mut process, 1), (Next::Resume, 1));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_calls_reach_a_neighbour_the_flash_or_the_grants(
        calls in prop::collection::vec(
            (0..6u8, 0..2usize, 0..2 * GUARD + RAM, prop_oneof![4 => 0..RAM, 1 => any::<usize>()]), 0..200),
    ) {
        let mut board = Board([UNTOUCHED; _]);
        let (mut process, mut commands) = (board.process(512), [0; 2]);
        let base = process.memory.plan().ram.start - GUARD;
        for (class, driver, offset, length) in calls {
            let mut registers = match class {
                class::YIELD | class::MEMOP => [driver, base + offset, 0, 0],
                _ => [driver, 0, base + offset, length],
            };
            match process.call::<Drivers>(class, &mut registers) {
                Next::Upcall(function) => prop_assert!(process.memory.plan().flash.contains(&function)),
                Next::Resume if class == class::COMMAND => {
                    commands[driver] += 1;
                    prop_assert_eq!(registers[1], commands[driver], "the driver's state was changed");
                }
                _ => {}
            }
            let mut grants = [6, 0, 0, 0];
            process.call::<Drivers>(class::MEMOP, &mut grants);
            let (start, reachable) = process.memory.reachable();
            prop_assert!(start + reachable <= grants[1] && reachable <= LAST_BREAK);
        }
        let mut outside = board.0[..GUARD].iter().chain(&board.0[GUARD + RAM..]);
        prop_assert!(outside.all(|&byte| byte == UNTOUCHED));
    }
}
