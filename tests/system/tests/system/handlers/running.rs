use serde_json::json;
use tussock_api::event::{Cause, DeployStep, Detail, Event};

use super::{project, variable};
use crate::project::{Project, count, messages};
use crate::updates::{deploy, follow, steps};

fn signal(at: &str, wave: &str) -> String {
    format!("[[step]]\nat = '{at}'\nsignal = {{ {wave} }}\n")
}

fn run(project: &Project, scenario: &str, board: &str, time: &str) -> Vec<Event> {
    let events =
        follow(project, scenario, &["--usage", "--board", board, "--for", time]).expect(0).events();
    assert_eq!(count(&events, |each| matches!(each, Detail::Boot { .. })), 1, "{board}");
    events
}

fn boards() -> impl Iterator<Item = &'static str> {
    // One of each instruction set. A soak adds the M33, and a twin of each family that has the flash for handlers.
    let more = ["virtual-m33-dual", "microbit-v2", "nucleo-f411re"];
    let more = more.into_iter().filter(|_| crate::project::is_soak());
    ["virtual-m4", "virtual-rv32-dual", "microbit-v1"].into_iter().chain(more)
}

/// Counts edges in the element for its version, and any edge that has the level or the count of the one before.
fn counter(version: usize, more: &str) -> String {
    format!(
        "#include <tussock.h>\nuint32_t edges[3], level, mistakes;\nvoid handle(const struct tussock_event *event) {{\n\
         mistakes += event->value == level || event->count != edges[0] + edges[1] + edges[2];\nlevel = event->value;\nedges[{version}]++;{more}\n}}"
    )
}

#[test]
fn each_edge_is_handled_once_across_swaps_between_the_engines_and_globals_last_while_their_layout_does()
 {
    let versions = [
        project("c", &counter(0, ""), "on = 'pin0'"),
        project("c", &counter(1, ""), "on = 'pin0'\nengine = 'interpreter'"),
        project("c", &counter(2, "static int another; another++;"), "on = 'pin0'"),
    ];
    for board in boards() {
        let (hertz, cycles) = if board == "microbit-v1" { (250, 1500) } else { (2000, 3000) };
        let (second, end) = if board == "microbit-v1" { (6500, "14s") } else { (2000, "5s") };
        let scenario =
            signal("100ms", &format!("pin = 'pin0', hertz = {hertz}, cycles = {cycles}"))
                + &deploy("150ms", &versions[1])
                + &deploy(&format!("{second}ms"), &versions[2]);
        let events = run(&versions[0], &scenario, board, end);
        let kept = &events[..events.partition_point(|event| event.t_us < 1000 * second)];
        let edges = Vec::from_iter(
            variable(kept, "edges").as_array().unwrap().iter().map(|it| it.as_u64().unwrap()),
        );
        assert!(
            edges[0] > 0 && edges[1] > 0 && edges[0] + edges[1] == 2 * cycles,
            "{board}: {edges:?}"
        );
        assert_eq!(
            (variable(kept, "mistakes"), variable(&events, "edges")),
            (json!(0), json!([0, 0, 0])),
            "{board}"
        );
    }
}

const FAULTY: &str = "#include <tussock.h>
volatile uint8_t index = 1, table[4];
void handle(const struct tussock_event *event) {
    if (event->value == 'w') table[100 * index] = 1;
    if (event->value == 'l') while (index) {}
    if (event->value == 'p') index = 2, tussock_panic();
    tussock_trace(\"got %c\", event->value);
}";

#[test]
fn a_fault_has_its_line_and_its_input_and_ends_only_that_run() {
    let typed =
        |(index, byte)| format!("[[step]]\nat = '{}ms'\ntype = '{byte}'\n", 100 + 300 * index);
    let scenario: String = "wlpk".chars().enumerate().map(typed).collect();
    for (board, engine) in boards().flat_map(|board| [(board, "native"), (board, "interpreter")]) {
        let events = run(
            &project("c", FAULTY, &format!("on = 'console'\nbudget = 500\nengine = '{engine}'")),
            &scenario,
            board,
            "1100ms",
        );
        let faults = events.iter().filter_map(|event| match &event.detail {
            Detail::Fault { cause, line, input: Some(input), .. } if event.name == "h" => {
                Some((*cause, line.unwrap(), input.value as u8, input.variables["index"].clone()))
            }
            _ => None,
        });
        let expected =
            [(Cause::Memory, 4, b'w'), (Cause::Budget, 5, b'l'), (Cause::Panic, 6, b'p')];
        assert_eq!(
            Vec::from_iter(faults),
            expected.map(|(cause, line, byte)| (cause, line, byte, json!(1))),
            "{engine} on {board}"
        );
        assert_eq!(messages(&events), ["got k"]);
    }
}

#[test]
fn a_version_that_faults_on_trial_is_rolled_back() {
    let ticking = |more| {
        format!(
            "static TICKS: tussock::Global<u32> = tussock::Global::new(0);\npub fn handle(_: &tussock::Event) {{ TICKS.update(|it| it + 1); {more} }}"
        )
    };
    let [good, bad] = ["", "assert!(TICKS.get() < 40);"]
        .map(|more| project("rs", &ticking(more), "every = '10ms'"));
    let events = run(&good, &deploy("100ms", &bad), "virtual-m4", "1010ms");
    assert_eq!(
        steps(&events),
        [DeployStep::Replaced, DeployStep::RolledBack, DeployStep::Restored]
            .map(|step| ("h", step))
    );
    assert!((99..=100).contains(&variable(&events, "TICKS").as_u64().unwrap()));
}

#[test]
fn under_a_storm_tasks_keep_their_time_and_the_handler_can_be_replaced() {
    let stormy = |rounds| {
        let project = Project::new("live-update");
        let manifest = std::fs::read_to_string(project.folder().join("Tussock.toml")).unwrap();
        project.write("Tussock.toml", &(manifest + "[handlers.h]\non = 'pin0'\n"));
        project.write("handlers/h.c", &format!("#include <tussock.h>\nvoid handle(const struct tussock_event *event) {{ for (volatile int i = 0; i < {rounds}; i++) {{}} }}"));
        project
    };
    let (first, second) = (stormy(1000), stormy(900));
    for board in ["virtual-m4", "virtual-rv32-dual"] {
        let scenario = signal("20ms", "pin = 'pin0', hertz = 500000") + &deploy("50ms", &second);
        let events = run(&first, &scenario, board, "900ms");
        assert_eq!(
            (steps(&events), messages(&events).len()),
            (vec![("h", DeployStep::Replaced)], 4),
            "{board}"
        );
        assert!(count(&events, |each| matches!(each, Detail::Throttled { events: 10_000.. })) > 0);
        assert_eq!(
            count(&events, |each| matches!(each, Detail::Missed { .. } | Detail::Fault { .. })),
            0
        );
    }
}

#[test]
fn the_mirror_copies_each_edge_on_every_kind_of_board() {
    for board in boards() {
        let events = run(
            &Project::new("pin-mirror"),
            &signal("100ms", "pin = 'pin0', hertz = 50, cycles = 3"),
            board,
            "700ms",
        );
        let levels = |name: &str| {
            let edges = events.iter().filter(|event| event.name == name && event.t_us > 50_000);
            Vec::from_iter(edges.map(|event| event.detail == Detail::Pin { high: true }))
        };
        assert_eq!(
            [levels("pin1"), levels("led0")],
            [[true, false].repeat(3), [true, false].repeat(3)],
            "{board}"
        );
        assert_eq!(messages(&events), ["0 edges so far", "6 edges so far"]);
    }
}

#[test]
fn the_debouncer_the_decoder_and_the_controller_do_their_jobs() {
    let m4 = "virtual-m4";
    let presses = signal("10ms", "pin = 'button0', hertz = 200, cycles = 40")
        + &signal("300ms", "pin = 'button0', hertz = 5, cycles = 2");
    assert_eq!(
        messages(&run(&Project::new("debouncer"), &presses, m4, "1s")),
        ["hold button0 down", "press 1", "press 2"]
    );

    let turn = |at, first, second, cycles| {
        signal(
            at,
            &format!("pin = '{first}', second-pin = '{second}', hertz = 500, cycles = {cycles}"),
        )
    };
    let turns = turn("10ms", "pin0", "pin1", 50) + &turn("300ms", "pin1", "pin0", 70);
    let events = run(&Project::new("quadrature"), &turns, m4, "900ms");
    assert_eq!(
        (&messages(&events)[..3], variable(&events, "errors")),
        (&["position 0", "position 200", "position -80"][..], json!(0))
    );

    let events = run(&Project::new("pid-loop"), "", m4, "4s");
    let settled = [3, 7]
        .map(|index| messages(&events)[index].split(' ').nth(1).unwrap().parse::<i32>().unwrap());
    assert!((990..1010).contains(&settled[0]) && (2970..3030).contains(&settled[1]), "{settled:?}");
}

#[test]
fn a_throttled_handler_learns_the_last_level_and_every_period() {
    let slow = "#include <tussock.h>\nuint32_t level, periods;\nvoid handle(const struct tussock_event *event) {
        level = event->value, periods += event->value;
        for (uint64_t end = tussock_ticks() + TUSSOCK_MILLIS(1); tussock_ticks() < end;) {}
    }";
    let throttled =
        |events: &[Event]| count(events, |each| matches!(each, Detail::Throttled { .. })) > 0;
    let timed =
        run(&project("c", slow, "every = '2ms'\nbudget = 100000"), "", "virtual-m4", "1010ms");
    assert!(
        throttled(&timed) && (495..=500).contains(&variable(&timed, "periods").as_u64().unwrap())
    );
    let mirror = project("c", slow, "on = 'pin0'\nbudget = 100000");
    for cycles in 40..44 {
        let events = run(
            &mirror,
            &signal("10ms", &format!("pin = 'pin0', hertz = 450, cycles = {cycles}")),
            "virtual-m4",
            "800ms",
        );
        assert_eq!((throttled(&events), variable(&events, "level")), (true, json!(0)));
    }
}

#[test]
fn a_handler_can_watch_the_output_of_another() {
    let both = project(
        "c",
        "#include <tussock.h>\nvoid handle(const struct tussock_event *event) { tussock_set(TUSSOCK_PIN0, event->count % 2 == 0); }",
        "every = '10ms'\nwrites = 'pin0'\n[handlers.watcher]\non = 'pin0'",
    );
    both.write("handlers/watcher.c", &counter(0, ""));
    let events = run(&both, "", "virtual-m4", "510ms");
    assert!((49..=50).contains(&variable(&events, "edges")[0].as_u64().unwrap()));
}
