//! Persistent data through outages and redeploys, in place and on flash.

use tussock_api::event::{DeployStep, Detail, Event};
use tussock_image::Image;

use crate::project::{Project, messages, program};
use crate::updates::{deploy, follow, steps};

const TALLY: &str = "Var<u32> = Var::new(\"tally\", || 0)";
const WIDE_TALLY: &str = "Var<u64> = Var::new(\"tally\", || 0)";
const MIGRATION: &str =
    ".migrating(&[persist::Migration::new(|old: &u32, _| u64::from(*old) + 1000)])";

/// From the second version on, the receiver keeps more than the first's partition holds.
fn version(number: u32, tally: &str) -> Project {
    let (project, (bytes, spare)) =
        (Project::new("empty"), if number == 1 { (1024, 1) } else { (2048, 260) });
    let manifest = format!(
        "board = 'virtual-m4'
        tasks.sender = {{ loaded = true }}
        tasks.receiver = {{ loaded = true, stack = 4096, persist = {bytes} }}
        channels.numbers = {{ type = 'u32', capacity = 4, persistent = true, from = 'sender', to = 'receiver' }}"
    );
    let receiver = program("persistent_receiver")
        .replace("version 1", &format!("version {number}"))
        .replace("[u32; 1]", &format!("[u32; {spare}]"))
        .replace(TALLY, tally);
    project.write("Tussock.toml", &manifest);
    project.write("src/main.rs", "#![no_std]\n#![no_main]\n#[tussock::main]\nfn main() {}");
    project.write("tasks/sender.rs", &program("persistent_sender"));
    project.write("tasks/receiver.rs", &receiver);
    project
}

fn cuts(millis: &[u32]) -> String {
    millis.iter().map(|at| format!("[[step]]\nat = '{at}ms'\npower-cut = '10ms'\n")).collect()
}

fn is_boot(event: &Event) -> bool {
    matches!(event.detail, Detail::Boot { .. })
}

fn boots(events: &[Event]) -> usize {
    events.iter().filter(|event| is_boot(event)).count()
}

/// Each of the receiver's lines as its version, its number and its tally, once it is known that no number was lost
/// or taken twice. A line itself may be lost with the power, or come again in a replay.
fn received(events: &[Event]) -> Vec<[u32; 3]> {
    let parse = |line: &str| {
        let words = line.split([' ', ':']).filter_map(|word| word.parse().ok());
        let [version, number, taken, tally] = Vec::from_iter(words).try_into().unwrap();
        assert_eq!(number, taken, "{line}");
        [version, number, tally]
    };
    let mut lines = Vec::from_iter(messages(events).into_iter().map(parse));
    lines.dedup();
    assert!(lines.is_sorted_by(|before, after| before[1] < after[1]), "{lines:?}");
    lines
}

fn faults(events: &[Event]) -> Vec<&str> {
    let faults = events.iter().filter_map(|event| match &event.detail {
        Detail::Fault { message, .. } => Some(message.as_str()),
        _ => None,
    });
    faults.collect()
}

/// The loader may move the sender to make room, which must do no harm either.
fn receivers_steps(events: &[Event]) -> Vec<DeployStep> {
    steps(events).into_iter().filter(|(name, _)| *name == "receiver").map(|it| it.1).collect()
}

#[test]
fn data_and_a_channel_outlast_outages_growth_a_migration_and_rollbacks() {
    let (second, unmigrated) = (version(2, TALLY), version(3, WIDE_TALLY));
    let migrated = version(4, &format!("{WIDE_TALLY}{MIGRATION}"));
    let scenario = [
        cuts(&[120, 275, 333]),
        deploy("500ms", &second),
        deploy("4s", &unmigrated),
        deploy("5500ms", &migrated),
        cuts(&[9000]),
        deploy("9200ms", &second),
    ];
    let soaks = crate::project::is_soak();
    for board in ["virtual-m4"].into_iter().chain(soaks.then_some("microbit-v2")) {
        let options = ["--board", board, "--for", "10700ms"];
        let events = follow(&version(1, TALLY), &scenario.concat(), &options).expect(0).events();

        use DeployStep::{Replaced, Restored, RolledBack};
        let expected = vec![Replaced, Replaced, RolledBack, Restored, Replaced, Replaced];
        assert_eq!((receivers_steps(&events), boots(&events)), (expected, 5), "{board}");
        let faults = faults(&events);
        let is_refusal = |fault: &str| fault.starts_with("`tally` is stored with another type");
        assert!(matches!(faults[..], [only] if is_refusal(only)), "{board}: {faults:?}");

        let lines = received(&events);
        let runs = Vec::from_iter(lines.chunk_by(|before, after| before[0] == after[0]));
        assert_eq!(Vec::from_iter(runs.iter().map(|run| run[0][0])), [1, 2, 4, 2], "{board}");
        // The rollback finds the tally as it was before the fourth version took its first number.
        let missed = i64::from(runs[3][0][1] - runs[2][0][1]);
        for (run, lead) in runs.iter().zip([0, 0, 1000, -missed]) {
            let is_in_step = |line: &[u32; 3]| i64::from(line[2]) - i64::from(line[1]) == lead;
            assert!(run.len() > 3 && run.iter().all(is_in_step), "{board}, {lead}: {run:?}");
        }
    }
}

#[test]
fn on_flash_each_number_arrives_once_while_a_deploy_writes_beside_the_commits() {
    let second = version(2, TALLY);
    let scenario = cuts(&[120, 275, 333]) + &deploy("500ms", &second) + &cuts(&[3500]);
    let options = ["--board", "microbit-v2", "--for", "3900ms"];
    let events = follow(&version(1, TALLY), &scenario, &options).expect(0).events();
    assert_eq!((receivers_steps(&events), boots(&events)), (vec![DeployStep::Replaced], 5));
    assert_eq!(faults(&events), [""; 0]);
    let (lines, last_boot) = (received(&events), events.rsplit(is_boot).next().unwrap());
    assert!(lines[0] == [1, 1, 1] && lines.iter().all(|line| line[1] == line[2]), "{lines:?}");
    assert!(matches!(received(last_boot)[..], [_, _, .., [2, (50..), _]]), "{lines:?}");
}

#[test]
fn an_image_erases_all_persistent_data_if_it_reaches_that_and_otherwise_none() {
    for board in tussock_board_spec::all().iter().filter(|board| board.persist.log.is_some()) {
        let data = board.persist.origin..board.persist.origin + board.persist.size;
        for (last, erased) in [(data.start - 4, 0), (data.start, board.persist.size)] {
            let mut image = Image::empty(board);
            image.place(last, &[0; 4]).unwrap();
            let sectors = image.sectors().into_iter().filter(|it| data.contains(&it.address));
            assert_eq!(sectors.map(|it| it.size).sum::<u32>(), erased, "{}", board.name);
            assert_eq!(board.flash.origin + image.to_bin().len() as u32, data.start + erased);
        }
    }
}

#[test]
fn a_count_in_the_backup_sram_goes_on_through_an_outage() {
    let options = ["--board", "stm32f407-disco", "--for", "700ms"];
    let events =
        follow(&Project::new("persistent-counter"), &cuts(&[350]), &options).expect(0).events();
    let expected = Vec::from_iter((1..=6).map(|count| format!("count {count}")));
    assert_eq!(
        (messages(&events), boots(&events)),
        (expected.iter().map(String::as_str).collect(), 2)
    );
}
