use tussock_project::{Files, Manifest, Problem, find_board, templates};

/// With the tasks `a` and `b` in Rust, and the files in `more`.
fn read(board: &str, manifest: &str, more: &[(&str, &str)]) -> Result<Manifest, Problem> {
    let own = [("tasks/a.rs", ""), ("tasks/b.rs", ""), ("Tussock.toml", manifest)];
    let files = Files::from_texts(own.into_iter().chain(more.iter().copied())).unwrap();
    Manifest::read_for(&files, Some(find_board(board).unwrap()))
}

/// Tables called `x`, `y` and so on, each on a line, which belong to `a` unless they say otherwise.
fn tables(all: &[&str]) -> String {
    let table = |(name, settings): (char, &&str)| {
        let tasks = if settings.contains("tasks") { "" } else { ", tasks = 'a'" };
        format!("peripherals.{name} = {{ part = {settings}{tasks} }}\n")
    };
    ('x'..='z').zip(all).map(table).collect()
}

#[test]
fn each_task_has_its_own_peripherals_with_their_defaults() {
    let text = tables(&[
        "'I2C0', tasks = ['a', 'b', 'main']",
        "'spi0', mode = 3, select = 'pin2'",
        "'uart0'",
    ]);
    let manifest = read("virtual-m4", &text, &[]).unwrap();
    let of = |owner| {
        let own = manifest.peripherals_of(owner);
        Vec::from_iter(own.map(|it| format!("{}: {}({})", it.name, it.type_name(), it.arguments())))
    };
    assert_eq!(
        of("a"),
        ["X: I2c(0, 100000)", "Y: Spi(0, 1000000, 3, Some(2))", "Z: Uart(0, 115200)"]
    );
    assert_eq!([of("b"), of("main")], [["X: I2c(0, 100000)"]; 2]);
}

#[test]
fn the_sensor_template_suits_every_board_that_has_pwm() {
    let files = templates::find("sensor-display").unwrap().files();
    for board in tussock_board_spec::all() {
        let refusal = Manifest::read_for(&files, Some(board)).err().map(|it| it.cause);
        let lack = (board.name == "microbit-v1").then(|| "microbit-v1 has no `pwm0`".to_owned());
        assert_eq!(refusal, lack, "{}", board.name);
    }
}

#[test]
fn what_a_board_lacks_and_what_clashes_is_refused_with_what_it_has() {
    let cases: [(&str, &[&str], &str); 16] = [
        (
            "microbit-v1",
            &["'uart0'"],
            "microbit-v1 has no `uart0`. Its peripherals are: i2c0, spi0, adc0, adc1, adc2.",
        ),
        ("virtual-m4", &["'i2c1'"], "virtual-m4 has no `i2c1`"),
        ("virtual-m4", &["0"], "`part` is not a name in quotes"),
        (
            "microbit-v2",
            &["'adc1'", "'pwm0'"],
            "P0.03 is needed for `pwm0` here, and `x` has it for `adc1`",
        ),
        ("microbit-v2", &["'adc0'", "'spi0', select = 'pin0'"], "pwm0 (P0.03), pwm1 (P0.00)."),
        (
            "stm32f407-disco",
            &["'pwm0'", "'pwm1', hz = 50"],
            "shares its timer with `x`, which runs at 1000 Hz",
        ),
        ("virtual-m4", &["'pwm0'", "'pwm0'"], "`x` has `pwm0` already"),
        ("virtual-m4", &["'uart0', tasks = ['a', 'b']"], "only one task can have `uart0`"),
        ("virtual-m4", &["'uart0', hz = 9600"], "`uart0` has no `hz`. Write `baud`."),
        ("virtual-m4", &["'adc0', select = 'pin0'"], "`adc0` has no `select`"),
        ("virtual-m4", &["'i2c0', hz = 1_000_000"], "Give 100_000 or 400_000."),
        ("virtual-m4", &["'spi0', hz = 1000"], "Give at least 400_000."),
        ("virtual-m4", &["'pwm0', hz = 100_001"], "Give at most 100_000."),
        ("virtual-m4", &["'spi0', select = 'led0'"], "The pins are: pin0, pin1, pin2, pin3."),
        ("virtual-m4", &["'i2c0', tasks = 'c'"], "`c` is not a task in Rust"),
        ("virtual-m4", &["'i2c0', tasks = 'd'"], "there is no task named `d`"),
    ];
    for (board, all, expected) in cases {
        let problem = read(board, &tables(all), &[("tasks/c.c", "")]).unwrap_err();
        assert!(problem.to_string().contains(expected), "{problem}");
        assert_eq!(problem.line as usize, all.len(), "{problem}");
    }
    let uart = tables(&["'uart0'"]);
    let refusal = |board, text: String, more| read(board, &text, more).unwrap_err().cause;
    assert_eq!(
        refusal("nrf52840-dk", format!("{uart}tasks.b.uses = 'pin1'"), &[]),
        "P1.02 is needed for `uart0` here, and `b` has it for `pin1`"
    );
    let ppp = format!("network = 'ppp'\n{}", tables(&["'pwm0'"]));
    assert!(refusal("microbit-v2", ppp, &[]).ends_with("`network` has it for `uart0`"));
    let handler = &[("handlers/h.rs", "")];
    assert!(
        refusal("nrf52840-dk", format!("{uart}handlers.h.on = 'pin0'"), handler)
            .contains("`h` has it")
    );
    assert!(
        refusal("stm32f072-disco", format!("{uart}tasks.a.loaded = true"), &[]).contains("no room")
    );
    read("nucleo-f411re", &tables(&["'pwm0'", "'pwm1', hz = 50"]), &[]).unwrap();
    read(
        "virtual-m4",
        &tables(&["'spi0', select = 'pin0'", "'spi0', select = 'pin0', mode = 1"]),
        &[],
    )
    .unwrap();
}

#[test]
fn a_projects_own_board_names_pins_that_its_chip_can_serve() {
    let own = |board, chip: &str, lines: &str| {
        read(board, &tables(&["'i2c0'"]), &[("board.toml", &format!("chip = '{chip}'\n{lines}"))])
    };
    let pill = |lines| own("nucleo-f411re", "STM32F411RE", lines);
    let manifest = pill("i2c = [{ clock = 'PA8', data = 'PC9' }]").unwrap();
    let route = manifest
        .wiring
        .route(manifest.peripherals[0].part, manifest.board.hardware.as_ref().unwrap());
    assert_eq!(route.map(|it| (it.unit, it.pins)), Some((3, vec![(8, 4), (41, 4)])));
    let buses = "spi = [{ clock = 'PA5', send = 'PA7', receive = 'PA6' }, { clock = 'PB3', send = 'PB5', receive = 'PB4' }]";
    assert_eq!(
        own("nucleo-f411re", "STM32F411RE", buses).unwrap_err().cause,
        "board.toml has no `i2c0`"
    );
    let cases = [
        ("", "board.toml has no `i2c0`. It has no peripherals."),
        (
            "i2c = [{ clock = 'PB6', data = 'PC9' }]",
            "Use PB6 or PB8 for I2C1_SCL, PB7 or PB9 for I2C1_SDA; or",
        ),
        (
            "i2c = [{ clock = 'PB6', data = 'PB7' }, { clock = 'PB8', data = 'PB9' }]",
            "the device that i2c0 has",
        ),
        (
            "leds = [{ pin = 'PB6' }]\ni2c = [{ clock = 'PB6', data = 'PB7' }]",
            "board.toml:3:8: PB6 is used twice",
        ),
        (
            "console = { send = 'PA9', receive = 'PA10' }\nuart = [{ send = 'PB6', receive = 'PB7' }]",
            "that the console has",
        ),
        ("adc = [{ pin = 'PB5' }]", "cannot have adc0 on these pins"),
    ];
    for (lines, expected) in cases {
        let problem = pill(lines).unwrap_err().to_string();
        assert!(problem.contains(expected), "{problem}");
    }
    let nordic = |lines| own("microbit-v1", "nRF51822", lines).unwrap_err().cause;
    assert_eq!(nordic("pwm = [{ pin = 'P0.01' }]"), "the nRF51822 has no device left for `pwm`");
    assert_eq!(nordic("i2c = [{ clock = 'P0.01', data = 'P0.01' }]"), "P0.01 is used twice");
}
