//! `tussock sim` on the programs that the manual promises and on bad firmware.

use std::collections::BTreeSet;
use std::fs;

use tussock_api::event::{Cause, Detail, Event, Metric};
use tussock_system::repository;

use crate::project::{Project, count, message, messages};
use crate::updates::follow;

#[test]
fn the_program_for_every_board_counts_in_board_time_and_stops_on_time() {
    let events = Project::of("counter").sim("950ms");
    let logs: Vec<_> = events.iter().filter(|event| message(event).is_some()).collect();
    assert_eq!(logs.len(), 10);
    for (index, log) in (0..).zip(logs) {
        assert_eq!((&*log.name, message(log)), ("counter", Some(&*format!("total {}", index + 1))));
        assert!(log.t_us.abs_diff(index * 100_000) < 2000, "{log:?}");
    }
    assert!(events.iter().all(|event| event.t_us <= 950_000));
}

#[test]
fn a_manifest_and_one_task_are_a_whole_project() {
    let project = Project::new("recovery");
    for spare in ["Cargo.toml", "tasks/heartbeat.rs", "tasks/parser.rs"] {
        fs::remove_file(project.folder().join(spare)).unwrap();
    }
    project.write(
        "Tussock.toml",
        "board = \"virtual-m4\"\n\n[tasks.counter]\npriority = 2\nstack = 1024\n",
    );
    let events = project.sim("600ms");
    assert_eq!(messages(&events), ["count 1", "count 2"]);
    assert!(
        events.iter().filter(|event| message(event).is_some()).all(|log| log.name == "counter")
    );
}

#[test]
fn recovery_overflows_unwinds_and_restarts_within_two_seconds_and_repeats_exactly() {
    let project = Project::new("recovery");
    let events = project.sim("2s");
    let position = |wanted: &dyn Fn(&Event) -> bool| events.iter().position(wanted).unwrap();
    let fault = position(&|event| matches!(event.detail, Detail::Fault { .. }));
    let drop = position(&|event| message(event) == Some("session closed by its drop"));
    let restart = position(&|event| matches!(event.detail, Detail::Restart { count: 1, .. }));
    assert!(fault < restart && drop < restart);
    assert!([fault, drop, restart].iter().all(|index| events[*index].name == "parser"));
    assert_eq!(messages(&events).iter().filter(|text| text.starts_with("count ")).count(), 4);

    let Detail::Fault { cause, file, line, backtrace, .. } = &events[fault].detail else {
        panic!()
    };
    assert_eq!((*cause, file.as_deref()), (Cause::StackOverflow, Some("tasks/parser.rs")));
    let source = fs::read_to_string(project.folder().join("tasks/parser.rs")).unwrap();
    let descend = source.lines().position(|line| line.starts_with("fn descend")).unwrap() as u32;
    assert!(line.unwrap() > descend);
    assert!(backtrace[0].function.ends_with("::descend"), "{backtrace:#?}");
    assert!(backtrace.iter().any(|frame| frame.repeats > 3 && frame.in_project), "{backtrace:#?}");

    assert_eq!(project.sim("2s"), events);
}

#[test]
fn the_board_measures_each_tasks_stack_and_share_of_the_processor() {
    let arguments = ["--for", "1100ms", "--json", "--usage"];
    let usage = |template: &str, name: &str| {
        let events = Project::new(template).run("sim", &arguments).expect(0).events();
        let mut reports = events.into_iter().filter(|event| event.name == name).rev();
        let found = reports.find_map(|event| match event.detail {
            Detail::Usage { cpu, stack_used, .. } => Some((cpu, stack_used)),
            _ => None,
        });
        found.unwrap()
    };
    // By then the parser has been 13 calls deep, each with at least 128 bytes.
    assert!((13 * 128..2048).contains(&usage("recovery", "parser").1));
    let (load, idle) = (usage("latency", "load").0, usage("latency", "idle").0);
    assert!(load > 0.02 && idle > 0.5 && (0.97..1.01).contains(&(load + idle)), "{load} {idle}");
}

#[test]
fn the_timeline_and_usage_are_printed_only_when_asked_for() {
    let project = Project::new("latency");
    let kinds = |arguments: &[&str]| -> BTreeSet<String> {
        let ran =
            project.run("sim", &[&["--for", "600ms", "--json"], arguments].concat()).expect(0);
        let has_samples = |each: &Detail| {
            matches!(each, Detail::Latency { metric: Metric::InterruptToHandler, count: 200.., .. })
        };
        assert!(count(&ran.events(), has_samples) > 0);
        ran.lines().iter().map(|line| line["kind"].as_str().unwrap().to_owned()).collect()
    };
    let plain = kinds(&[]);
    assert!(plain.iter().eq(["boot", "latency", "log", "pin"]), "{plain:?}");
    let more = &kinds(&["--timeline", "--usage"]) - &plain;
    let expected = ["exit", "handler-enter", "handler-exit", "heap", "switch", "usage"];
    assert!(more.iter().eq(expected), "{more:?}");
}

#[test]
fn a_flood_of_logs_loses_none() {
    let events = Project::of("flood").sim("200ms");
    let logs = messages(&events);
    assert!(logs.len() > 10_000, "{}", logs.len());
    assert!((0..).zip(&logs).all(|(count, log): (u32, _)| log.parse() == Ok(count)));
    assert_eq!(count(&events, |each| matches!(each, Detail::Gap { .. })), 0);
    assert!((199_900..=200_000).contains(&events.last().unwrap().t_us));
}

#[test]
fn firmware_that_spins_with_interrupts_masked_still_reaches_the_end() {
    assert_eq!(messages(&Project::of("spin").sim("500ms")), ["spinning"]);
}

#[test]
fn a_lock_up_is_reported_in_words_after_the_last_log() {
    let ran = Project::of("lock_up").run("sim", &["--json"]).expect(1).saying("locked up");
    assert_eq!(messages(&ran.events()), ["last words"]);
}

#[test]
fn an_overwritten_control_block_is_reported_in_words() {
    Project::of("scribble").run("sim", &[]).expect(1).saying("overwrote its trace control block");
}

#[test]
fn the_manuals_scenario_holds_and_one_that_does_not_names_its_step() {
    let manual = fs::read_to_string(repository().join("docs/scenarios.md")).unwrap();
    let example = manual.split("```").nth(1).unwrap().strip_prefix("toml\n").unwrap();
    let project = Project::new("blink");
    follow(&project, example, &[]).expect(0);

    let late = example.replace("\"1s\"\nexpect", "\"1050ms\"\nexpect");
    follow(&project, &late, &[]).expect(1).saying(
        "steps.toml:14: Expected the program to print \"pressed\" between 1.05 s and 1.15 s, \
         but that happened at 1 s (too early).",
    );
    let mistaken = "[[step]]\nat = 2\npress = 'button0'";
    follow(&project, mistaken, &[]).expect(1).saying("steps.toml:2:6: `at = 2` has no unit");
}

#[test]
fn the_stack_that_a_build_asks_for_is_what_a_task_uses() {
    let code = "#![no_std]\n#![no_main]\n#[tussock::main]\nfn main() { \
                core::hint::black_box(&mut [0u8; 600]); tussock::time::sleep(core::time::Duration::MAX); }";
    let project = Project::new("empty");
    for board in ["virtual-m4", "virtual-rv32-dual"] {
        let manifest = format!(
            "board = '{board}'\n[tasks]\nfixed.loaded = false\nsmall.stack = 128\nloaded.stack = 1024"
        );
        project.write("Tussock.toml", &manifest);
        for task in ["fixed", "small", "loaded"] {
            project.write(&format!("tasks/{task}.rs"), code);
        }
        let lines = project.run("build", &["--json"]).expect(0).lines();
        let [warning, built] = &lines[..] else { panic!("{lines:?}") };
        assert_eq!((&warning["file"], &warning["line"]), (&"Tussock.toml".into(), &4.into()));
        let stacks = built["stacks"].as_array().unwrap();
        let asked =
            |task| &stacks.iter().find(|it| it["name"] == task).unwrap()["worst_case_bytes"];
        project.write("Tussock.toml", &manifest.replace("1024", &asked("loaded").to_string()));
        let events = project.run("sim", &["--usage", "--json", "--for", "300ms"]).expect(0).lines();
        let last = |kind, task| events.iter().rfind(|it| it["kind"] == kind && it["name"] == task);
        assert_eq!(&last("usage", "fixed").unwrap()["stack_used"], asked("fixed"), "{board}");
        assert!(last("fault", "small").is_some() && last("fault", "loaded").is_none(), "{board}");
    }
}
