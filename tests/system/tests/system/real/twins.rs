//! Real boards' own images, run by `tussock sim`.

use tussock_api::event::Detail;

use crate::project::{Project, message, messages};

#[test]
fn the_self_test_passes() {
    for board in super::sample(false) {
        let project = Project::new("self-test");
        let (mut scenario, buttons) = (String::new(), board.wiring.buttons.len());
        for index in 0..buttons {
            let at = 3500 + 150 * index;
            scenario += &format!("[[step]]\nat = \"{at}ms\"\npress = \"button{index}\"\n");
        }
        project.write(
            "scenario.toml",
            &(scenario + "[[step]]\nat = \"14200ms\"\ntype = \"hello\\n\"\n"),
        );
        let scenario = project.folder().join("scenario.toml");
        let arguments = [
            "--board",
            &board.name,
            "--for",
            "14400ms",
            "--json",
            "--scenario",
            scenario.to_str().unwrap(),
        ];
        let events = project.run("sim", &arguments).expect(0).events();
        let lines = messages(&events);
        assert_eq!(lines.iter().filter(|line| line.starts_with("ok: ")).count(), 2, "{lines:#?}");
        assert_eq!(lines[lines.len() - 2..], ["You typed: hello", "done"], "{lines:#?}");
        let lit = events.iter().filter(|event| {
            event.name.starts_with("led") && event.detail == Detail::Pin { high: true }
        });
        assert_eq!(lit.count(), board.wiring.leds.len() + 1);
        let edges = events.iter().filter(|event| event.name == "button0");
        let millis = Vec::from_iter(edges.map(|event| (event.t_us + 5000) / 10_000 * 10));
        assert_eq!(millis, [3500, 3600], "{}", board.name);
    }
}

#[test]
fn unmodified_hals_drive_pins_and_the_kernels_time_follows_their_clocks() {
    for (template, first) in
        [("stm32-hal", "running at 84 MHz"), ("nrf-hal", "running on an nRF52833")]
    {
        let events = Project::new(template).sim("1100ms");
        let lines = Vec::from_iter(events.iter().filter(|event| message(event).is_some()));
        assert_eq!(message(lines[0]), Some(first));
        // The run's length is by the twin's clock, and the times are by the kernel's.
        assert_eq!(lines.len(), 6, "{lines:#?}");
        assert!(lines[1..].windows(2).all(|pair| message(pair[0]) != message(pair[1])
            && (pair[1].t_us - pair[0].t_us).abs_diff(250_000) < 1000));
    }
}

#[test]
fn a_project_describes_its_own_board() {
    let project = Project::new("blink");
    project.write("Tussock.toml", "");
    let board = "chip = \"STM32F411RE\"\ncrystal-hz = 25_000_000\nleds = [{ pin = \"PC13\", active-low = true }]\nbuttons = [{ pin = \"PA0\", active-low = true }]\n";
    project.write("board.toml", board);
    assert_eq!(messages(&project.sim("1100ms")), ["blink 1", "blink 2", "blink 3"]);
    project.write("board.toml", &board.replace("PA0", "PC13"));
    project.run("build", &[]).expect(1).saying("board.toml:4");
}
