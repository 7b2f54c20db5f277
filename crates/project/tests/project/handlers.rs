use tussock_project::{Files, Manifest, Problem};

fn read(manifest: &str) -> Result<Manifest, Problem> {
    Manifest::read(
        &Files::from_texts([("Tussock.toml", manifest), ("handlers/h.c", ""), ("tasks/t.rs", "")])
            .unwrap(),
    )
}

#[test]
fn a_handler_may_read_what_runs_it_and_what_it_writes() {
    let manifest = read(
        "[handlers.h]\non = ['pin1', 'button0']\nedge = 'rising'\nwrites = 'led1'\nnotify = 't'",
    )
    .unwrap();
    let fields = manifest.handlers[0].fields;
    assert_eq!(
        (fields.sources, fields.edges, fields.writable, fields.readable),
        (0x1_0002, 2, 0x200_0000, 0x201_0002)
    );
    assert_eq!(manifest.handlers[0].ports[0].words.id_low, manifest.tasks[0].ports[0].words.id_low);
}

#[test]
fn a_period_is_written_as_people_write_it() {
    for (text, micros) in [("100us", 100), ("250 µs", 250), ("1.5ms", 1500), ("10s", 10_000_000)] {
        assert_eq!(
            read(&format!("handlers.h.every = '{text}'")).unwrap().handlers[0].fields.period_us,
            micros
        );
    }
}

#[test]
fn a_small_board_with_a_handler_loads_its_tasks() {
    assert!(read("board = 'microbit-v1'\nhandlers.h.on = 'console'").unwrap().tasks[0].is_loaded);
}

#[test]
fn each_mistake_is_named() {
    let cases = [
        ("", "handlers/h.c:1:1: nothing runs this handler. Add `[handlers.h]`"),
        ("handlers.h.on = []", "nothing runs this handler"),
        ("handlers.g.on = 'pin0'", "the handler `g` has no file"),
        ("handlers.h.on = 'buton0'", "Did you mean `button0`?"),
        ("handlers.h.on = 'led0'", "`led0` cannot be in this `on`"),
        ("handlers.h = { on = 'pin0', every = '1ms' }", "not both"),
        ("handlers.h = { on = 'pin0', writes = 'pin0' }", "would run itself"),
        (
            "handlers.h = { on = 'pin0', writes = 'button0' }",
            "`button0` cannot be in this `writes`",
        ),
        ("handlers.h = { on = 'pin0', edge = 'raising' }", "Did you mean `rising`?"),
        ("handlers.h = { on = 'console', edge = 'rising' }", "only for pins and buttons"),
        ("handlers.h = { on = 'pin0', budget = 100001 }", "from 1 to 100000"),
        ("handlers.h.every = '99us'", "from \"100us\" to \"10s\""),
        ("handlers.h.every = 5", "is not a period"),
        ("channels.c = { type = 'u8', from = 't', to = 'h' }", "cannot wait for a value"),
        ("buffers.b = { bytes = 4, write = 'h' }", "Make this a map"),
        ("maps.m = { type = 'u64', write = 'h' }", "a map cannot have this type"),
        ("maps.m = { type = 'u8', write = 'h', read = 'h' }", "twice"),
    ];
    for (text, expected) in cases {
        let message = read(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    let twins = Files::from_texts([("handlers/a.rs", ""), ("tasks/a.c", "")]).unwrap();
    assert!(Manifest::read(&twins).unwrap_err().cause.contains("same name as handlers/a.rs"));
}
