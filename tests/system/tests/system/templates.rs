//! Each template does what the gallery says.

use tussock_api::event::{Detail, Event};
use tussock_project::templates;

use crate::project::{Project, count, messages};

/// The sandbox has no network, so this also shows that the templates need none.
#[test]
fn every_template_builds_without_warnings_boots_once_and_logs() {
    for template in templates::all() {
        let ran = Project::new(&template.name).run("sim", &["--for", "1s", "--json"]).expect(0);
        assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
        let events = ran.events();
        assert!(matches!(events[0].detail, Detail::Boot { .. }), "{}", template.name);
        assert_eq!(
            count(&events, |each| matches!(each, Detail::Boot { .. } | Detail::Gap { .. })),
            1
        );
        assert!(!messages(&events).is_empty(), "{}", template.name);
        assert!(events.is_sorted_by_key(|event| event.t_us));
    }
}

#[test]
fn a_task_in_c_logs_with_its_line_and_sends_to_one_in_rust_on_each_processor() {
    for board in tussock_board_spec::all().iter().filter(|board| board.emulator.is_some()) {
        let arguments = ["--board", &board.name, "--for", "400ms", "--json"];
        let events = Project::new("c-task").run("sim", &arguments).expect(0).events();
        let started = format!("sensor started on {}", board.name);
        assert_eq!(
            messages(&events),
            [&started, "read 100, smoothed to 50", "read 100, smoothed to 75"]
        );
        let is_placed = |each: &Detail| matches!(each, Detail::Log { file: Some(file), line: Some(6), .. } if file == "tasks/sensor.c");
        assert_eq!(count(&events, is_placed), 1);
    }
}

fn restarts_of(name: &str, events: &[Event]) -> usize {
    let is_restart = |event: &&Event| matches!(event.detail, Detail::Restart { .. });
    events.iter().filter(is_restart).filter(|event| event.name == name).count()
}

fn numbers(text: &str) -> Vec<i32> {
    text.split([' ', ',']).filter_map(|word| word.parse().ok()).collect()
}

#[test]
fn the_serial_servers_other_clients_print_whole_lines_after_one_dies_with_the_lock() {
    let events = Project::new("serial-server").sim("3100ms");
    let lines = messages(&events);
    assert_eq!(restarts_of("fragile", &events), 3);
    let (whole, cut): (Vec<&str>, _) = lines.iter().partition(|line| line.ends_with("ends it"));
    assert_eq!(cut, ["fragile begins message 3"; 3]);
    let from = |name| whole.iter().filter(|line| line.starts_with(name)).count();
    assert_eq!((from("steady"), from("slow")), (12, 4), "{lines:#?}");
}

#[test]
fn the_gateway_loses_no_packet_on_the_cortex_m0_while_its_console_crashes() {
    let project = Project::new("gateway");
    let manifest = std::fs::read_to_string(project.folder().join("Tussock.toml")).unwrap();
    assert!(manifest.contains("microbit-v1"));
    let events = project.sim("5400ms");
    assert_eq!((restarts_of("console", &events), restarts_of("forwarder", &events)), (5, 0));
    let [forwarded, lost] = numbers(messages(&events).last().unwrap())[..] else { panic!() };
    assert!(forwarded >= 1049 && lost == 0, "{forwarded} {lost}");
}

#[test]
fn the_drone_hovers_through_panics_in_each_stage() {
    let events = Project::new("flight-control").sim("5200ms");
    for stage in ["sensor", "estimator", "stabiliser"] {
        assert!(restarts_of(stage, &events) >= 3, "{stage}");
    }
    let heights: Vec<i32> = messages(&events).into_iter().flat_map(numbers).collect();
    assert_eq!(heights.len(), 10);
    assert!(heights.iter().all(|height| (950..1050).contains(height)), "{heights:?}");
}

#[test]
fn the_same_work_runs_on_one_core_and_then_on_both() {
    for board in ["virtual-m33-dual", "virtual-rv32-dual"] {
        let arguments = ["--board", board, "--for", "1s", "--json"];
        let events = Project::new("multicore").run("sim", &arguments).expect(0).events();
        let results: Vec<_> = messages(&events).into_iter().map(numbers).collect();
        assert_eq!(results[..2], [vec![2], vec![2262, 0, 0]]);
        assert!(matches!(results[2][..], [2262, first, second] if first != second), "{results:?}");
    }
}
