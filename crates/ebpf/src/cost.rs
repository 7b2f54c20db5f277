//! The most that a run can take of its budget's unit.

use tussock_bpf::abi::{HELPER_COST, helper};
use tussock_bpf::instruction::Form;

use crate::Verified;

/// What one instruction takes of the budget.
pub(crate) fn of(form: Form) -> u32 {
    match form {
        Form::Constant => 2,
        Form::Helper => 1 + HELPER_COST,
        _ => 1,
    }
}

#[derive(Clone, Copy)]
enum Visit {
    NotYet,
    UnderWay,
    Done(u32),
}

impl Verified {
    /// The worst case, and whether there is a loop.
    ///
    /// The budget is checked at backward jumps and calls, so a run can pass it by each instruction once.
    pub fn worst_case(&self) -> (u32, bool) {
        let by_budget = self.budget.saturating_add(self.each().map(|(_, _, form)| of(form)).sum());
        match self.longest(0, &mut vec![Visit::NotYet; self.code.len()]) {
            Some(longest) => (longest.min(by_budget), false),
            None => (by_budget, true),
        }
    }

    /// From a position to the end of its function, unless a loop lies on the way.
    fn longest(&self, position: usize, visits: &mut [Visit]) -> Option<u32> {
        match std::mem::replace(&mut visits[position], Visit::UnderWay) {
            Visit::UnderWay => return None,
            Visit::Done(cost) => {
                visits[position] = Visit::Done(cost);
                return Some(cost);
            }
            Visit::NotYet => {}
        }
        let form = self.form(position);
        let fails = form == Form::Helper && self.code[position].immediate() as u32 == helper::FAIL;
        let mut rest = 0u32;
        for next in self.successors(position).into_iter().filter(|_| !fails) {
            let cost = self.longest(next, visits)?;
            rest = if form == Form::Call { rest.saturating_add(cost) } else { rest.max(cost) };
        }
        let cost = rest.saturating_add(of(form));
        visits[position] = Visit::Done(cost);
        Some(cost)
    }
}
