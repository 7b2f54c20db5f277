use tussock_project::{Files, Manifest};

fn read(manifest: &str, task: &str) -> Result<(String, u16, bool), String> {
    let files = Files::from_texts([(task, ""), ("Tussock.toml", manifest)]).unwrap();
    let manifest =
        Manifest::read(&files).map_err(|it| format!("{}: {}. {}", it.line, it.cause, it.remedy))?;
    let gateway = manifest.gateway.clone().unwrap();
    Ok((gateway.host, gateway.port, manifest.has_bootloader()))
}

fn at(address: &str) -> Result<(String, u16, bool), String> {
    read(&format!("network = 'ethernet'\ngateway = {address}"), "tasks/a.rs")
}

#[test]
fn a_gateway_is_a_name_or_an_address_with_any_port() {
    for (text, host, port) in [
        ("'service'", "service", 8877),
        ("' Gateway.Example.org.:9000 '", "gateway.example.org", 9000),
        ("'192.0.2.7'", "192.0.2.7", 8877),
        ("'192.0.2.7:1'", "192.0.2.7", 1),
        ("'2001:db8::7'", "2001:db8::7", 8877),
        ("'[2001:db8::7]'", "2001:db8::7", 8877),
        ("'[2001:db8::7]:9000'", "2001:db8::7", 9000),
    ] {
        assert_eq!(at(text), Ok((host.to_owned(), port, true)));
    }
    let without_room =
        read("board = 'virtual-m33-dual'\nnetwork = 'ethernet'\ngateway = 'service'", "tasks/a.rs");
    assert_eq!(without_room, Ok(("service".to_owned(), 8877, false)));
}

#[test]
fn one_that_cannot_work_is_refused_with_the_reason() {
    for text in [
        "true",
        "''",
        "'https://example.org'",
        "'a b'",
        "'a:0'",
        "'a:65536'",
        "'192.0.2.300'",
        "'a..b'",
        "'é.org'",
    ] {
        assert!(at(text).unwrap_err().starts_with("2: `gateway` is not a host's name"), "{text}");
    }
    for text in ["'localhost:8877'", "'127.0.0.1'", "'[::]:8877'"] {
        assert!(at(text).unwrap_err().contains("cannot reach its gateway"), "{text}");
    }
    let both = "network = 'ethernet'\ngateway = 'service'";
    for (manifest, task, cause) in [
        ("gateway = 'service'", "tasks/a.rs", "no network"),
        (
            "board = 'nrf52840-dk'\nnetwork = 'ppp'\ngateway = '2001:db8::7'",
            "tasks/a.rs",
            "only IPv4",
        ),
        (both, "src/main.rs", "only a project with a loaded task"),
        (both, "tasks/gateway.rs", "own task is then called `gateway`"),
    ] {
        assert!(read(manifest, task).unwrap_err().contains(cause), "{cause}");
    }
}
