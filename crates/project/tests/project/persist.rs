use tussock_project::{Files, Manifest, Problem, find_board, templates};
use tussock_wire::package::Access;

/// With the tasks `a` and `b` in Rust, and the files in `more`.
fn read(board: &str, manifest: &str, more: &[&str]) -> Result<Manifest, Problem> {
    let sources = ["tasks/a.rs", "tasks/b.rs"].iter().chain(more).map(|path| (*path, ""));
    let files = Files::from_texts(sources.chain([("Tussock.toml", manifest)])).unwrap();
    Manifest::read_for(&files, Some(find_board(board).unwrap()))
}

fn channel(more: &str) -> String {
    format!("channels.x = {{ type = 'u8', from = 'a', to = 'b', {more} }}")
}

#[test]
fn a_loaded_task_in_rust_has_a_partition_unless_its_board_must_link_it() {
    let stores = |board, manifest: &str, more| {
        let tasks = read(board, manifest, more).unwrap().tasks;
        tasks.iter().map(|task| (task.is_loaded, task.store_bytes())).collect::<Vec<_>>()
    };
    assert_eq!(
        stores("virtual-m4", "tasks.a.PERSIST = '300'", &["tasks/c.c"]),
        [(true, 300), (true, 1024), (true, 0)]
    );
    let small = "nucleo-f411re";
    assert_eq!(stores(small, &channel("persistent = false"), &[]), [(true, 1024); 2]);
    assert_eq!(stores(small, &channel("Persistent = 'True'"), &[]), [(false, 0); 2]);
    assert_eq!(stores(small, "tasks.b.persist = 65536", &[]), [(false, 0); 2]);

    for name in ["persistent-counter", "batteryless-sensor"] {
        for board in tussock_board_spec::all() {
            let manifest = Manifest::read_for(&templates::find(name).unwrap().files(), Some(board));
            assert_eq!(manifest.unwrap().loads(), !board.persist.excludes_loader);
        }
    }
}

#[test]
fn the_ends_of_a_persistent_channel_meet_only_each_other() {
    let ends = |more| {
        let tasks = read("virtual-m4", &channel(more), &[]).unwrap().tasks;
        let words = [0, 1].map(|index| tasks[index].ports[0].words);
        words.map(|it| (Access::from_code(it.access).unwrap(), (it.id_low, it.id_high)))
    };
    let [(send, sender), (receive, receiver)] = ends("persistent = true");
    assert_eq!((send, receive), (Access::SendPersistent, Access::ReceivePersistent));
    assert_eq!(sender, receiver);
    assert_ne!(sender, ends("persistent = false")[0].1);
}

#[test]
fn what_a_board_cannot_keep_is_refused_with_its_place_cause_and_remedy() {
    let lasting = channel("persistent = true");
    let buffers =
        ["p", "q", "r"].map(|it| format!("buffers.{it} = {{ bytes = 4, write = 'b' }}\n"));
    let buffers = buffers.concat();
    let many: String =
        "pqrst".chars().map(|it| lasting.replace(".x", &format!(".{it}")) + "\n").collect();
    let handler = "\nhandlers.h.on = 'button0'";
    let (large, medium, small) = ("virtual-m4", "stm32f407-disco", "microbit-v1");
    let cases: [(&str, String, &[&str], &str); 16] = [
        (
            large,
            "tasks.a.persist = 255".into(),
            &[],
            "1:19: `persist` is out of range. Give a number from 256 to 65536",
        ),
        (medium, "tasks.a.persist = 2049".into(), &[], "from 256 to 2048"),
        (
            large,
            "tasks.c.persist = 256".into(),
            &["tasks/c.c"],
            "1:19: only a task in Rust can persist",
        ),
        (large, channel("persistent = 'yes'"), &[], "`persistent` is not true or false"),
        (
            large,
            lasting.replace("'a'", "['a', 'main']"),
            &[],
            "1:36: a persistent channel has one sender",
        ),
        (large, lasting.replace("'b'", "'c'"), &["tasks/c.c"], "1:46: `c` is not a task in Rust"),
        (
            large,
            lasting.replace("'a'", "'h'") + handler,
            &["handlers/h.rs"],
            "`h` is not a task in Rust",
        ),
        (large, buffers.clone() + "tasks.b.persist = 256", &[], "4:19: `b` has 3 buffers and maps"),
        (large, buffers + &lasting, &[], "`b` has 3 buffers and maps"),
        (small, lasting.replace("'u8'", "'[u8; 113]'"), &[], "1:10: this channel needs 1088 bytes"),
        (small, many, &[], "in 5 parts, and microbit-v1 has 1984 in at most 4"),
        (medium, "tasks.a.persist = 1025\ntasks.b.persist = 2048".into(), &[], "need 4096 bytes"),
        (
            small,
            lasting.clone() + "\ntasks.b.loaded = true",
            &[],
            "2:18: microbit-v1 has no room for both persistent data and the loader, which tasks/b.rs needs. Remove `loaded",
        ),
        (small, lasting.clone(), &["tasks/c.c"], "which tasks/c.c needs. Write that task in Rust"),
        (small, lasting.clone() + handler, &["handlers/h.rs"], "which handlers/h.rs needs"),
        ("nucleo-f411re", lasting + "\ntasks.a.heap = 0", &[], "this board links its tasks"),
    ];
    for (board, manifest, more, expected) in cases {
        let message = read(board, &manifest, more).unwrap_err().to_string();
        assert!(message.contains(expected), "{manifest}\n{message}");
    }
}
