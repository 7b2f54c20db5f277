use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tussock_api::check::Check;
use tussock_api::event::Event;
use tussock_project::{Files, Problem, find_board};
use tussock_scenario::{Action, Judge, Scenario, validate_check};

const CLEAN: &str = r#"[[step]]
at = "1500ms"
press = "button0"
hold = "2s"
[[step]]
at = "0s"
expect = { kind = "pin", name = "led0", high = true }
at-least = 3
[[step]]
at = "4s"
power-cut = "500ms"
[[step]]
at = "1m"
never = { kind = "fault", cause = "stack-overflow" }
"#;

fn read(bytes: impl AsRef<[u8]>) -> Result<Scenario, Problem> {
    Scenario::read("steps.toml", bytes.as_ref(), &find_board("virtual-m4").unwrap().wiring)
}

fn validate(scenario: &str) -> Result<Duration, String> {
    validate_check(&Check { name: "Blinks".into(), scenario: scenario.into() }, &Files::default())
}

fn event(ms: u64, name: &str, mut detail: Value) -> Event {
    (detail["t_us"], detail["name"]) = ((ms * 1000).into(), name.into());
    serde_json::from_str(&detail.to_string()).unwrap()
}

fn led(ms: u64, name: &str, high: bool) -> Event {
    event(ms, name, json!({"kind": "pin", "high": high}))
}

fn log(ms: u64, message: &str) -> Event {
    event(ms, "main", json!({"kind": "log", "message": message}))
}

fn crash(ms: u64) -> Event {
    let fault = json!({"kind": "fault", "cause": "panic", "outcome": "end", "message": "oh\0no",
        "file": "src/main.rs", "line": 7, "backtrace": []});
    event(ms, "main", fault)
}

/// Of a scenario whose first step has those lines.
fn judge(step: &str, events: &[Event]) -> Judge {
    let mut judge = Judge::new(&read(format!("[[step]]\n{step}")).unwrap());
    events.iter().for_each(|event| judge.observe(event));
    judge
}

fn verdict(step: &str, events: &[Event]) -> String {
    let unmet = judge(step, events).conclude(Duration::from_secs(5));
    unmet.into_iter().map(|it| it.words).collect()
}

#[test]
fn a_mistake_is_refused_with_its_line_and_cause() {
    for (step, words) in [
        ("expect = { kind = 'lgo' }", "Line 3: there is no kind `lgo`. The kinds are: log, pin,"),
        ("never = { kind = 'log', mesage = 'x' }", "unknown key `mesage`. Did you mean `message`?"),
        ("expect = { mesage = 'x' }", "Did you mean `message`?"),
        ("expect = { kind = 'log', high = true }", "unknown key `high`"),
        ("never = { cause = 'panik' }", "Did you mean `panic`? The causes are: panic, stack-"),
        ("never = { kind = 'pin', name = 'led9' }", "there is no pin `led9`"),
        ("expect = { kind = 'pin', high = 'ja' }", "neither true nor false"),
        ("expect = { name = 'main' }", "does not say what kind"),
        ("expect = 'hello'", "Write it like `expect = { kind"),
        ("expect = { message = 'gr\u{fffd}n' }", "save the file as UTF-8"),
        ("expect = { message = 'x' }\nwithin = 2", "Line 4: `within = 2` has no unit"),
        ("expect = { message = 'x' }\nwithin = '1,500 ms'", "is not a time"),
        ("expect = { message = 'x' }\nwithin = '118s'", "It runs for 122 s"),
        ("expect = { message = 'x' }\nat-least = 0", "always holds"),
        ("expect = { message = 'x' }\nat-least = 3\nat-most = 2", "less than `at-least`"),
        ("expect = { message = 'x' }\nat-least = 3\nat_least = 2", "given twice"),
        ("never = { message = 'x' }\nat-least = 3", "goes only with `expect`"),
        ("press = 'button0'\nnever = { message = 'x' }", "has both `press` and `never`"),
        ("expect = { message = 'x', at-least = 2 }", "a line of its own"),
        ("press = 'button0'\nat = '2s'", "begins another step"),
        ("deploy = \"..\\new\"", "Write the path with `/`"),
        ("press = 'buton0'", "Did you mean `button0`?"),
        ("signal = { pin = 'pin0', hertz = 0 }", "this signal cannot be made"),
        ("harvester = 'on'", "this is not a harvester. Write `harvester = { on"),
        ("harvester = { on = '5ms' }", "needs either both `on` and `off`"),
        ("harvester = { on = '5ms', off = '5ms', capacitor = '1uF' }", "needs either both"),
        ("harvester = { on = '99us', off = '5ms' }", "on for 99 µs at a time, and the limits"),
        ("harvester = { on = '5ms', off = '3h' }", "the limits are 100 µs and 60 s"),
        ("harvester = { capacitor = 47 }", "has no unit. Write a number and a unit"),
        ("harvester = { capacitor = '4,700uF' }", "is not a number of farads"),
        ("harvester = { capacitor = '47mW' }", "is not a number of farads"),
        ("harvester = { capacitor = '-47uF' }", "is not a number of farads"),
        ("harvester = { capacitor = '100nF' }", "Choose a larger capacitor"),
        ("harvester = { capacitor = '47F' }", "Choose a smaller capacitor"),
        ("harvester = { capacitor = '47uF', power = '12mW' }", "less than the 12 mW"),
        ("harvester = { capasitor = '47uF' }", "Did you mean `capacitor`?"),
        ("temperature = 125.5", "`125.5` is not a temperature from -55 °C to 125 °C. Write it"),
        ("temperature = '70 °F'", "is not a temperature"),
        ("temperature = nan", "is not a temperature"),
        ("slider = 0.5", "`0.5` is not a whole number from 0 to 4095"),
        ("slider = '101%'", "is not a whole number"),
        ("slider = -1", "is not a whole number"),
        ("expect = { pixels = 'ff' }", "2,048 lower-case hexadecimal digits. Copy one"),
        ("never = { kind = 'sensor', name = 'slidr' }", "Did you mean `slider`?"),
        ("", "Line 1: this step does nothing"),
        ("type = 'x'\n[[step]]\ntype = 'y'", "Line 4: this step does not say when"),
        ("press = 'button0'", "It expects nothing"),
        ("deploy = '..'", "Line 1: a check runs one project"),
    ] {
        let refusal = validate(&format!("[[step]]\nat = '1s'\n{step}")).unwrap_err();
        assert!(refusal.contains(words), "{step}: {refusal}");
    }
    assert!(validate("at = '1s'").unwrap_err().contains("`[[step]]`"));
    assert!(validate("format = 2\n[new]").unwrap_err().contains("Update Tussock"));
    assert_eq!(validate(CLEAN), Ok(Duration::from_secs(63)));
}

#[test]
fn a_harvester_has_the_same_times_however_it_is_spelt() {
    let times = |harvester: &str| {
        let steps = read(format!("[[step]]\nat = 0\nharvester = {harvester}")).unwrap().steps;
        let Action::Harvester(harvester) = steps[0].action else { panic!("{steps:?}") };
        harvester.map(|it| it.cycle().unwrap()).map(|cycle| (cycle.on_us, cycle.off_us))
    };
    for size in
        ["47uF", "47 µF", "47\u{a0}μF", "0.047mF", "0,047 MF", "47UF", "47000nF", "47 microfarads"]
    {
        assert_eq!(
            times(&format!("{{ capacitor = '{size}' }}")),
            Some((11_770, 270_720)),
            "{size}"
        );
    }
    assert_eq!(times("{ Capacitor = '4uF', Power = '0,5 mW' }"), Some((1001, 23_040)));
    assert_eq!(times("{ on = '100 µs', OFF = '1,5 s' }"), Some((100, 1_500_000)));
    assert_eq!((times("'Off'"), times("false")), (None, None));
}

#[test]
fn a_verdict_says_what_was_expected_and_what_was_seen() {
    let on = "at = '1s'\nwithin = '1s'\nexpect = { name = 'led0', high = true }";
    let hello = "at = 0\nexpect = { message = 'hello' }";
    let blinks = Vec::from_iter((0..6).map(|n| led(1000 + 100 * n, "led0", n % 2 == 0)));
    for (step, events, words) in [
        (on, &blinks[..], ""),
        (&format!("{on}\nat-least = 3\nat-most = 3"), &blinks, ""),
        (
            &format!("{on}\nat-most = 2"),
            &blinks,
            "Expected led0 to turn on 1 to 2 times between 1 s and 2 s, but that happened 3 times.",
        ),
        (
            &format!("{on}\nat-least = 2"),
            &[led(1100, "led0", true), led(1200, "led0", true)],
            "Expected led0 to turn on at least twice between 1 s and 2 s, but that happened only once.",
        ),
        (
            on,
            &[led(999, "led0", true), led(1500, "led0", false), led(2001, "led0", true)],
            "Expected led0 to turn on between 1 s and 2 s, but that happened at 0.999 s (too early) and at 2.001 s (too late).",
        ),
        (&format!("{on}\n[[step]]\nat = '1s'\npress = 'button0'"), &[led(999, "led0", true)], ""),
        (
            on,
            &[led(1250, "led1", true)],
            "Expected led0 to turn on between 1 s and 2 s, but that did not happen. Instead, led1 turned on at 1.25 s.",
        ),
        ("at = 0\nexpect = { message = \"hi\\n\" }", &[log(1, "hi")], ""),
        (hello, &[log(4000, "oh, hello there")], ""),
        (
            hello,
            &[crash(20)],
            "Expected the program to print \"hello\", but nothing was printed. This may be why: \
             `main` crashed at 0.02 s (it panicked with \"oh no\" on line 7 of src/main.rs).",
        ),
        ("at = 0\nwithin = '1s'\nnever = { kind = 'fault' }", &[crash(1001)], ""),
        (
            "at = 0\nnever = { name = 'Main', message = 'bug' }",
            &[log(5, "a bug")],
            "Expected `Main` not to print \"bug\", but `main` printed \"a bug\" at 0.005 s.",
        ),
        (
            "at = 0\nwithin = '9s'\nnever = { kind = 'fault' }",
            &[],
            "Expected the program not to crash in the first 9 s, but the run ended at 5 s.",
        ),
    ] {
        assert_eq!(verdict(step, events), words, "{step}");
    }
    let flood = vec![log(1, &"long ".repeat(1000)); 1000];
    assert!(verdict(hello, &flood).len() < 500);
}

#[test]
fn a_run_has_passed_early_only_when_nothing_could_change_that() {
    let has_passed = |step: &str, events: &[Event]| judge(step, events).has_passed();
    let (once, never) = ("at = 0\nexpect = { message = 'a' }", "at = 0\nnever = { message = 'a' }");
    assert!(has_passed(once, &[log(1, "a")]) && !has_passed(once, &[log(1, "b")]));
    assert!(!has_passed(never, &[log(9000, "b")]));
    let briefly = format!("{once}\nat-most = 1\nwithin = '1s'");
    assert!(!has_passed(&briefly, &[log(1, "a"), log(1000, "b")]));
    assert!(has_passed(&briefly, &[log(1, "a"), log(1001, "a")]));
}

/// The keys that the refusal of an unknown one lists must be those that events really have.
#[test]
fn each_key_that_a_pattern_may_have_is_one_of_its_event() {
    let listed = |pattern: &str| {
        let remedy =
            read(format!("[[step]]\nat = 0\nexpect = {{ {pattern} }}")).unwrap_err().remedy;
        let list = remedy.rsplit_once(": ").unwrap().1.trim_end_matches('.');
        Vec::from_iter(list.split(", ").map(str::to_owned))
    };
    let mut all = json!({"build_id": "b", "reset": "fault", "message": "m", "level": "warn", "file": "f",
        "line": 1, "cause": "memory", "outcome": "end", "backtrace": [], "count": 2, "recovery_us": 1,
        "step": "rolled-back", "counter": 3, "standing": "on-trial", "key_id": 0, "abi": 1, "tasks": [],
        "deadlines": 4, "runs": 5, "throttled": 6, "events": 7, "metric": "run-time"});
    let more = json!({"p50_us": 1, "p99_us": 1, "max_us": 1, "buckets": [], "high": true, "lost": 8,
        "reason": "r", "role": "idle", "priority": 9, "cpu": 1, "stack_used": 10, "stack_size": 11,
        "faults": 12, "used": 13, "size": 14, "core": 1, "ns": 0, "input": {},
        "by": "harvester", "length_us": 15, "value": -16, "on": true, "pixels": "a".repeat(2048), "duty": 17});
    all.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let kinds = listed("kind = '?'");
    assert_eq!(kinds.len(), 25);
    for kind in kinds {
        all["kind"] = kind.as_str().into();
        all["step"] = if kind == "persist" { "stalled" } else { "rolled-back" }.into();
        let keys =
            listed(&format!("kind = '{kind}', zzz = 1")).into_iter().filter(|key| key != "name");
        let pattern = Vec::from_iter(keys.map(|key| format!("{key} = {}", all[&key]))).join(", ");
        let step = format!("at = 0\nexpect = {{ {pattern} }}");
        assert_eq!(verdict(&step, &[event(1, "led0", all.clone())]), "");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn every_ordinary_spelling_gives_the_same_scenario(
        changes in prop::sample::subsequence(vec![
            ("1500ms", "1.5 s"), ("\"2s\"", "\"2 Seconds\""), ("\"0s\"", "0"), ("\"500ms", "\"0,5\u{a0}s"),
            ("button0", "Button 0"), ("led0", "LED0"), ("true", "\"On\""), ("= 3", "= \"3\""),
            ("at-least", "at_least"), ("power-cut", "powerCut"), ("stack-overflow", "Stack overflow"),
            ("[[step]]", "[[Steps]]"), ("kind = \"pin\", ", ""), ("\"4s\"", "“4s”"), ("hold =", "hold:"),
        ], 0..=15),
        line_end in prop::sample::select(vec!["\n", "\r\n", "\r", " \t\n"]),
        [shouts, marked, is_wide]: [bool; 3],
    ) {
        let text = changes.iter().fold(CLEAN.to_owned(), |text, (old, new)| text.replace(old, new));
        let text = if shouts { text.to_uppercase() } else { text }.replace('\n', line_end);
        let text = if marked { format!("\u{feff}{text}") } else { text };
        let bytes = if is_wide { text.encode_utf16().flat_map(u16::to_le_bytes).collect() } else { text.into_bytes() };
        prop_assert_eq!(read(bytes), Ok(read(CLEAN).unwrap()));
    }

    #[test]
    fn any_damage_gives_a_scenario_or_a_place_in_the_file(
        (at, length) in (0..CLEAN.len(), 0..12usize),
        new in "[\\[\\]{}\"'=,.\n0-9a-zé“-]{0,4}",
    ) {
        let text = format!("{}{new}{}", &CLEAN[..at], &CLEAN[CLEAN.len().min(at + length)..]);
        if let Err(problem) = read(&text) {
            prop_assert!(problem.line as usize <= text.lines().count() + 1 && !problem.remedy.is_empty());
        }
    }
}

#[test]
fn a_sensors_value_is_read_however_it_is_spelt() {
    for (step, wanted) in [
        ("temperature = 30", 30_000),
        ("temperature = -5.5", -5500),
        ("Temperature = '\u{2212}5,5 °C'", -5500),
        ("temperature = '21.125 degrees'", 21_125),
        ("slider = 4095", 4095),
        ("slider = '50 %'", 2048),
    ] {
        let steps = read(format!("[[step]]\nat = 0\n{step}")).unwrap().steps;
        let Action::Sensor(input) = steps[0].action else { panic!("{steps:?}") };
        assert!(step.to_lowercase().starts_with(input.name.name()));
        assert_eq!(input.value, wanted, "{step}");
    }
}

#[test]
fn a_part_that_the_board_lacks_is_refused_with_its_line() {
    let refusal = |board, step: &str| {
        let scenario = read(format!("\n[[step]]\nat = 0\n{step}")).unwrap();
        scenario.fit(find_board(board).unwrap()).err().map(|(line, why)| format!("{line}: {why}"))
    };
    let steps = ["temperature = 5", "slider = 5", "never = { kind = 'display' }"];
    assert_eq!(steps.map(|step| refusal("virtual-rv32-dual", step)), [None, None, None]);
    let [temperature, slider, display] = steps.map(|step| refusal("nrf52840-dk", step));
    assert_eq!(temperature, None);
    assert_eq!(slider.unwrap(), "2: nrf52840-dk has no slider to set. Choose a virtual board.");
    assert_eq!(display.unwrap(), "2: nrf52840-dk reports no `display`. Choose a virtual board.");
    assert!(refusal("microbit-v1", steps[0]).unwrap().contains("no temperature sensor"));
}

#[test]
fn a_picture_must_be_the_very_one() {
    let shown = |digit: &str| {
        [event(
            100,
            "display",
            json!({"kind": "display", "on": true, "pixels": digit.repeat(2048)}),
        )]
    };
    let rows = format!("{}\n", "A".repeat(32)).repeat(64);
    let step = format!("at = 0\nexpect.pixels = '''\n{rows}'''");
    assert_eq!(verdict(&step, &shown("a")), "");
    assert_eq!(
        verdict(&step, &shown("b")),
        "Expected the display to show a certain picture, but that did not happen. \
         Instead, the display showed a new picture at 0.1 s."
    );
}
