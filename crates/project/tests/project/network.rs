use tussock_project::{Files, Link, Manifest};

fn read(manifest: &str) -> Result<Option<Link>, String> {
    let tasks = ["a", "b", "c", "d", "e"].map(|name| (format!("tasks/{name}.rs"), ""));
    let files = Files::from_texts(tasks.into_iter().chain([("Tussock.toml".to_owned(), manifest)]));
    let manifest = Manifest::read(&files.unwrap());
    manifest.map(|it| it.network).map_err(|it| format!("{}: {}. {}", it.line, it.cause, it.remedy))
}

#[test]
fn a_link_is_taken_where_the_board_has_what_it_needs() {
    assert_eq!(read(""), Ok(None));
    assert_eq!(read("network = 'ethernet'\ntasks.a.uses = ['network']"), Ok(Some(Link::Ethernet)));
    assert_eq!(read("board = 'nrf52840-dk'\nnetwork = 'ppp'"), Ok(Some(Link::Ppp)));
    assert_eq!(read("board = 'stm32f407-disco'\nnetwork = 'w5500'"), Ok(Some(Link::W5500)));
}

#[test]
fn a_network_that_cannot_work_is_refused_with_the_reason() {
    let five =
        ["a", "b", "c", "d", "e"].map(|name| format!("tasks.{name}.uses = 'network'\n")).concat();
    let cases = [
        (
            "network = true",
            "1: `network` is not the name of a link in quotes. The links are: ethernet, ppp, w5500.",
        ),
        ("network = 'ethernt'", "Did you mean `ethernet`?"),
        ("[tasks.a]\nnetwork = 'ethernet'", "2: `network` is inside a task's section"),
        ("[tasks.a]\nuses = ['network']", "2: `a` uses the network, and the project has none"),
        ("board = 'microbit-v1'\nnetwork = 'w5500'", "2: microbit-v1 has 16 KiB of RAM"),
        (
            "board = 'nrf52840-dk'\nnetwork = 'ethernet'",
            "has no Ethernet. Choose `\"ppp\"` or `\"w5500\"`",
        ),
        (
            "board = 'virtual-rv32-dual'\nnetwork = 'ethernet'",
            "has no Ethernet. Choose the board `virtual-m4`",
        ),
        ("network = 'w5500'\ntasks.a.uses = ['led0', 'pin1']", "takes `pin1`"),
        (
            &format!("network = 'ethernet'\n{five}"),
            "5 loaded tasks use the network, and at most 4 may",
        ),
    ];
    for (manifest, words) in cases {
        let refusal = read(manifest).unwrap_err();
        assert!(refusal.contains(words), "{refusal}");
    }
}
