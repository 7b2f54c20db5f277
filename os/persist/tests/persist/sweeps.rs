//! The eight workloads, with the power cut at every store or operation, and again in the recovery.

use crate::board::{
    Medium, Memory, Program, argument, cut_everywhere, is_soak, isolated, print, say, spawn,
};
use crate::persist::Builder;
use crate::workloads::{ALL, JOURNAL_BYTES, PRIORITY};

/// A queue of four runs full and wraps in that many.
const ROUNDS: u32 = 5;

fn main() {
    spawn("first", PRIORITY, || {
        Builder::new("first").journal(JOURNAL_BYTES).run(|task| {
            let tally = ALL[argument() as usize].1(task, ROUNDS);
            assert_eq!(tally.strays, 0, "a message is lost, damaged or received twice");
            say(tally);
        });
    });
}

/// Each workload gives the same on every medium, however its tasks are preempted.
fn sweep(medium: Medium) {
    isolated(|| {
        let (mut first, mut second, mut erases) = (0, 0, 0);
        for (index, (name, _)) in (0..).zip(ALL) {
            let program = Program::new(1, main).with(index);
            let expected = Memory::blank(Medium::InPlace).boot(program).ok();
            let mut blank = Memory::blank(medium);
            if medium == Medium::InPlace && index % 2 == 1 {
                blank.bytes.fill(0);
            }
            let programs = [program.disturbed(index.into()), program];
            for program in programs.into_iter().take(if is_soak() { 2 } else { 1 }) {
                assert_eq!(blank.clone().boot(program).ok(), expected, "{name}");
                let counts = cut_everywhere(&blank, program, |_| ());
                assert!(counts.first > 200 && counts.second > 0, "{name}");
                (first, second, erases) =
                    (first + counts.first, second + counts.second, erases + counts.erases);
            }
        }
        // Each run on a device begins with an erase, and the others are compactions.
        let runs = ALL.len() * if is_soak() { 2 } else { 1 };
        assert!(matches!(medium, Medium::InPlace | Medium::OwnFram) || erases > runs);
        print(&format!("workloads, {medium:?}: {first} first cuts and {second} second cuts"));
    });
}

#[test]
fn the_workloads_survive_every_cut_in_place() {
    sweep(Medium::InPlace);
}

#[test]
fn the_workloads_survive_every_cut_on_flash() {
    sweep(Medium::Flash);
}

#[test]
fn the_workloads_survive_every_cut_on_flash_with_wide_words() {
    sweep(Medium::WideFlash);
}

#[test]
fn the_workloads_survive_every_cut_on_the_programs_own_flash() {
    sweep(Medium::OwnFlash);
}

#[test]
fn the_workloads_survive_every_cut_on_the_programs_own_fram() {
    sweep(Medium::OwnFram);
}
