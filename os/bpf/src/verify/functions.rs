//! The structure of a program: a function reaches from the target of a call to the next such target.

use core::ops::Range;

use super::{Flaw, Refusal};
use crate::Instruction;
use crate::abi::{MAX_DEPTH, MAX_FUNCTIONS};
use crate::instruction::{Form, positions};

pub(super) struct Functions {
    /// In rising order, and then `UNUSED`.
    starts: [u16; MAX_FUNCTIONS],
}

const UNUSED: u16 = u16::MAX;

/// For each function, some functions, a bit each.
type Relation = [u16; MAX_FUNCTIONS];

/// All that `relation` has for any of those functions.
#[inline(never)]
fn step(relation: &Relation, functions: u16) -> u16 {
    let chosen = relation.iter().enumerate().filter(|(index, _)| functions >> index & 1 != 0);
    chosen.fold(0, |all, (_, more)| all | more)
}

impl Functions {
    pub fn new() -> Self {
        let mut starts = [UNUSED; _];
        starts[0] = 0;
        Functions { starts }
    }

    pub fn add(&mut self, start: usize) -> Result<(), Flaw> {
        let mut carried = start as u16;
        for place in &mut self.starts {
            if *place == carried {
                return Ok(());
            }
            if *place > carried {
                core::mem::swap(place, &mut carried);
            }
        }
        if carried == UNUSED { Ok(()) } else { Err(Flaw::TooManyFunctions) }
    }

    #[inline(never)]
    fn holding(&self, position: usize) -> usize {
        self.starts.iter().skip(1).filter(|&&start| usize::from(start) <= position).count()
            % MAX_FUNCTIONS
    }

    pub fn bodies(&self, length: usize) -> impl Iterator<Item = Range<usize>> {
        let start = move |index: usize| {
            self.starts.get(index).map_or(length, |&start| length.min(start.into()))
        };
        (0..MAX_FUNCTIONS)
            .map(move |index| start(index)..start(index + 1))
            .filter(|body| !body.is_empty())
    }

    /// Gives how many may be running at once.
    #[inline(never)]
    pub fn check(&self, code: &[Instruction]) -> Result<u32, Refusal> {
        let mut calls: Relation = [0; _];
        let mut can_go_on = true;
        for (position, instruction) in positions(code) {
            let (own, target) = (self.holding(position), instruction.target(position));
            if can_go_on && own != 0 && usize::from(self.starts[own]) == position {
                return Err(Flaw::NoEnd.at(position - 1));
            }
            let form = instruction.form();
            can_go_on = !matches!(form, Ok(Form::Exit | Form::Jump));
            match form {
                Ok(Form::Jump | Form::Branch) if self.holding(target) != own => {
                    return Err(Flaw::BadTarget.at(position));
                }
                Ok(Form::Call) => {
                    let mut reached = 1 << self.holding(target);
                    calls[own] |= reached;
                    while step(&calls, reached) & !reached != 0 {
                        reached |= step(&calls, reached);
                    }
                    if reached >> own & 1 != 0 {
                        return Err(Flaw::Recursion.at(position));
                    }
                }
                _ => {}
            }
        }
        if can_go_on {
            return Err(Flaw::NoEnd.at(code.len().saturating_sub(1)));
        }
        let mut running = 1;
        for depth in 1..=MAX_DEPTH as u32 {
            running = step(&calls, running);
            if running == 0 {
                return Ok(depth);
            }
        }
        Err(Flaw::TooDeep.at(self.starts[running.trailing_zeros() as usize % MAX_FUNCTIONS].into()))
    }
}
