use serde_json::json;
use tussock_api::handler::HandlerInput;
use tussock_ebpf::Built;
use tussock_update::host::Bundle;

use super::project;

const SETTINGS: &str = "on = 'pin0'\nwrites = 'led0'\n[maps.table]\ntype = '[i16; 4]'\nwrite = 'h'\n[channels.out]\ntype = '[u32; 3]'\nfrom = 'h'\nto = 'main'";

fn in_c(line: &str) -> String {
    format!(
        "#include <tussock.h>\nvolatile int total;\nvoid handle(const struct tussock_event *event) {{\n    total++;\n    {line}\n    total++;\n}}\n"
    )
}

fn in_rust(line: &str) -> String {
    format!(
        "use tussock::*;\nstatic TOTAL: Global<i32> = Global::new(0);\npub fn handle(event: &Event) {{\n    TOTAL.set(event.count() as i32);\n    {line}\n}}\n"
    )
}

#[test]
fn what_can_be_refused_is_refused_on_its_line() {
    let cases = [
        (
            "c",
            "total = ((const int *)event)[6];",
            "this reads 4 bytes at offset 24 of the event, beyond its 24 bytes",
        ),
        ("c", "((struct tussock_event *)event)->pins = 1;", "of the event, which it may only read"),
        ("c", "map_table[4] = 1;", "index 4 is past the end"),
        (
            "c",
            "volatile int16_t *p = map_table; p[-1] = 1;",
            "writes 2 bytes at offset -2 of `maps.table`",
        ),
        ("c", "*(volatile int *)0x40000000 = 1;", "where there is no memory"),
        ("c", "tussock_set(2, true);", "a part that the handler may not set"),
        ("c", "total = total * 1.5;", "eBPF has no floating point"),
        ("c", "int missing(void); total = missing();", "`missing` is not defined"),
        ("c", "if (total) handle(event);", "cannot recurse"),
        ("c", "tussock_trace(\"%d %d %d\", 1, 2, 3);", "at most two integers"),
        ("rs", "maps::TABLE[4].set(1);", "will panic at runtime"),
        (
            "rs",
            "TOTAL.set(unsafe { *(&raw const *event).cast::<i32>().add(100) });",
            "at offset 400 of the event",
        ),
        ("rs", "trace!(\"{event}\");", "with no name between them"),
        ("rs", "trace!(\"{} {}\", 1);", "braces for each integer"),
        ("rs", "parts::LED1.set(true);", "its `on`, `reads` and `writes`"),
        ("rs", "TOTAL.set((TOTAL.get() as f32 * 1.5) as i32);", "eBPF has no floating point"),
    ];
    for (ending, line, words) in cases {
        let source = if ending == "c" { in_c(line) } else { in_rust(line) };
        let lines = project(ending, &source, SETTINGS).run("build", &["--json"]).expect(1).lines();
        let error = lines.iter().find(|it| it["level"] == "error").unwrap();
        assert!(error["message"].as_str().unwrap().contains(words), "{line}: {error}");
        assert_eq!(
            (&error["file"], &error["line"]),
            (&json!(format!("handlers/h.{ending}")), &json!(5)),
            "{line}"
        );
    }
    for ending in ["c", "rs"] {
        project(ending, "", SETTINGS).run("build", &[]).expect(1).saying("this one has no `");
    }
}

fn built(ending: &str, source: &str) -> Built {
    let project = project(ending, source, SETTINGS);
    let lines = project.run("build", &["--json"]).expect(0).lines();
    let build = std::fs::read(lines.last().unwrap()["elf"].as_str().unwrap()).unwrap();
    Built::all(&Bundle::parse(&build).unwrap()).pop().unwrap()
}

#[test]
fn a_replay_tells_what_a_handler_does_in_either_language() {
    let c = in_c(
        "tussock_set(TUSSOCK_LED0, event->value); map_table[event->count] -= 2; channel_out_try_send((uint32_t[]){1, 2, event->count}); tussock_trace(\"at %d\", map_table[3]);",
    );
    let rust = in_rust(
        "parts::LED0.set(event.is_high()); let it = &maps::TABLE[event.count() as usize]; it.set(it.get() - 2); channels::OUT.try_send([1, 2, event.count()]); trace!(\"at {}\", maps::TABLE[3].get());",
    );
    for (ending, source) in [("c", c), ("rs", rust)] {
        let handler = built(ending, &source);
        let variables = [("maps.table".to_owned(), json!([0, 0, 0, -5]))].into();
        let input = HandlerInput { value: 1, count: 3, variables, ..HandlerInput::default() };
        let replay = handler.replay(&input);
        assert_eq!((replay.fault, &replay.changed["maps.table"]), (None, &json!([0, 0, 0, -7])));
        assert_eq!(replay.effects, ["sets led0 high", "sends 1, 2, 3 on out", "logs \"at -7\""]);
        assert_eq!(handler.replay(&HandlerInput { count: 4, ..input }).fault.unwrap().line, 5);

        let about = handler.describe();
        let notes = Vec::from_iter(
            about
                .listing
                .iter()
                .filter(|it| it.line == 5)
                .flat_map(|it| &it.instructions)
                .flat_map(|it| &it.note),
        );
        assert!(
            notes.iter().any(|note| *note == "maps.table")
                && notes.iter().any(|note| note.starts_with("\"at ")),
            "{notes:?}"
        );
        assert!(
            !about.has_loop
                && (100..=96 + about.bytecode_bytes / 8 + 32).contains(&about.worst_case),
            "{about:?}"
        );
    }
}

#[test]
fn globals_are_shown_by_their_types_and_functions_keep_their_own_frames() {
    let source = "#include <tussock.h>
        struct { int8_t small; bool flag; uint64_t large; } state = {-1};
        struct { uint16_t x, y; } points[2];
        static const char *const names[] = {\"ab\", \"cd\"};
        __attribute__((noinline)) static int sum(volatile int *values, int count) {
            volatile int total = 0;
            while (count--) total += values[count];
            return total;
        }
        void handle(const struct tussock_event *event) {
            static char letters[2];
            volatile int values[3] = {1, 2, 3};
            state.small--, state.flag = true, state.large = -1;
            points[1].y = sum(values, event->count);
            letters[1] = names[event->value][1];
        }";
    let handler = built("c", source);
    let changed =
        handler.replay(&HandlerInput { count: 3, value: 1, ..HandlerInput::default() }).changed;
    assert_eq!(
        json!(changed),
        json!({ "state.small": -2, "state.flag": true, "state.large": u64::MAX, "points[1].y": 6, "letters": [0, 100] })
    );
    assert!(handler.describe().has_loop);
}

#[test]
fn a_table_of_references_is_constant_and_a_function_need_not_return() {
    let source = "const PATTERNS: [&[u8]; 2] = [&[1, 2], &[3, 4, 5]];
        #[inline(never)] fn give_up(why: u32) -> ! { tussock::trace!(\"no {}\", why); panic!() }
        pub fn handle(event: &tussock::Event) {
            let Some(pattern) = PATTERNS.get(event.count() as usize) else { give_up(event.count()) };
            tussock::trace!(\"last {}\", pattern[pattern.len() - 1]);
        }";
    let handler = built("rs", source);
    let replay = |count| handler.replay(&HandlerInput { count, ..HandlerInput::default() });
    assert_eq!(
        (handler.describe().static_bytes, replay(1).effects),
        (0, vec!["logs \"last 5\"".to_owned()])
    );
    assert_eq!(replay(2).fault.unwrap().line, 2);
}
