//! How deeply a real board sleeps, by its twin's own clock.

use std::time::{Duration, Instant};

use tussock_api::probe::Contents;
use tussock_board_spec::{Board, Led};
use tussock_image::Image;
use tussock_link::{Probe, StLink, inspect};
use tussock_probe::{Kind, VirtualProbe};
use tussock_sim::twin::{Stop, Twin};
use tussock_system::PATIENCE;
use tussock_system::flashing::{built, live_update};
use tussock_toolchain::Toolchain;

use crate::project::Project;

/// Longer than a chip stays restless, and than it then measures its slow clock.
const SETTLE_MS: u32 = 2600;

/// A board with no probe.
struct Alone {
    twin: Twin,
    board: &'static Board,
}

impl Alone {
    fn start(image: &Image) -> Self {
        let (board, toolchain) = (image.board, Toolchain::find().unwrap());
        let mut twin = Twin::start(&toolchain.image().root, board, &board.wiring).unwrap();
        twin.load(board.flash.origin, &image.flash).unwrap();
        twin.reset().unwrap();
        let mut alone = Alone { twin, board };
        // An erased nRF52 makes its settings and resets itself.
        if alone.twin.run(50_000_000, None).unwrap().1 == Stop::Reset {
            alone.twin.reset().unwrap();
        }
        alone.run(SETTLE_MS);
        alone
    }

    fn of(project: &Project, board: &str) -> Self {
        project.run("build", &["--board", board]).expect(0);
        Self::start(&built(&project.folder(), board, 1).unwrap())
    }

    fn run(&mut self, millis: u32) {
        let stop = self.twin.run(millis * 1_000_000, None).unwrap().1;
        assert_eq!(stop, Stop::Elapsed, "{}", self.board.name);
    }

    /// The share of the next second that it sleeps deeply.
    fn deep_percent(&mut self) -> u128 {
        let before = self.twin.deep_sleep().unwrap().1;
        self.run(1000);
        (self.twin.deep_sleep().unwrap().1 - before).as_millis() / 10
    }

    fn run_until_deep(&mut self) {
        for _ in 0..100 {
            if self.twin.deep_sleep().unwrap().0 {
                return;
            }
            self.run(1);
        }
        panic!("{} does not sleep deeply", self.board.name);
    }

    fn sent(&mut self) -> String {
        String::from_utf8(self.twin.serial(&[]).unwrap()).unwrap().trim().to_owned()
    }

    fn press(&mut self) {
        let button = &self.board.wiring.buttons[0];
        for is_pressed in [true, false] {
            self.twin.set_pin(button.pin.number, is_pressed != button.active_low).unwrap();
            self.run(40);
        }
        assert_eq!(self.sent(), "pressed", "{}", self.board.name);
    }

    fn is_lit(&mut self, led: &Led) -> bool {
        let is_high = self.twin.drives_high(led.pin.number).unwrap();
        match led.row {
            Some(row) => !is_high && self.twin.drives_high(row.number).unwrap(),
            None => is_high != led.active_low,
        }
    }

    /// The milliseconds until the first LED next changes.
    fn until_change(&mut self) -> u32 {
        let led = &self.board.wiring.leds[0];
        let before = self.is_lit(led);
        let has_changed = |_: &u32| {
            self.run(1);
            self.is_lit(led) != before
        };
        (1..300).find(has_changed).expect("the LED changes")
    }
}

#[test]
fn the_clocks_stop_unless_a_driver_needs_them_and_time_is_kept() {
    let project = Project::of("sleeper");
    for board in super::sample(true) {
        let (mut alone, name) = (Alone::of(&project, &board.name), &board.name);
        // That is past a new measurement of the slow clock, which is some percent off its nominal rate.
        alone.until_change();
        (0..4).for_each(|_| alone.run(3000));
        alone.run(200);
        let rest = alone.until_change();
        assert!(rest.abs_diff(50) <= 3, "{name} is {rest} ms from its next change");

        let has_matrix = board.wiring.leds[0].row.is_some();
        let steps = [
            ("nothing", true),
            ("the timer", false),
            ("a stopped timer", true),
            ("an input", false),
            ("an output", true),
            ("two LEDs", !has_matrix),
            ("one LED", true),
            ("a reader of the console", false),
        ];
        for (index, (using, is_deep)) in steps.into_iter().enumerate() {
            if index > 0 {
                alone.press();
                assert_eq!(alone.deep_percent(), 0, "{name} after a press");
                alone.run(SETTLE_MS - 1000);
            }
            let percent = alone.deep_percent();
            assert!(
                if is_deep { percent >= 80 } else { percent == 0 },
                "{name}, {using}: {percent}%"
            );
            if is_deep {
                alone.run_until_deep();
            }
        }
        alone.twin.serial(b"hello\n").unwrap();
        alone.run(50);
        assert_eq!(alone.sent(), "got hello", "{name}");
    }
}

#[test]
fn the_clocks_stop_between_transactions_and_run_for_pwm() {
    let project = Project::of("sleepy_sensor");
    let parts = [("bus", "i2c0"), ("device", "spi0"), ("slider", "adc0"), ("dimmer", "pwm0")];
    let tables = parts.map(|(name, part)| {
        format!("peripherals.{name} = {{ part = '{part}', tasks = 'main' }}\n")
    });
    project.write("Tussock.toml", &tables.concat());
    project.write("Cargo.toml", "package = { name = 'sleepy', edition = '2024' }\ndependencies = { tussock = '0.1', embedded-hal = '1' }");
    let soaks = crate::project::is_soak();
    for board in super::sample(true)
        .filter(|it| !it.wiring.pwm.is_empty() && (soaks || it.name == "stm32f407-disco"))
    {
        let mut alone = Alone::of(&project, &board.name);
        for (index, is_deep) in [true, false, true].into_iter().enumerate() {
            if index > 0 {
                alone.press();
                alone.run(SETTLE_MS);
            }
            let percent = alone.deep_percent();
            assert!(
                if is_deep { percent >= 80 } else { percent == 0 },
                "{}, step {index}: {percent}%",
                board.name
            );
        }
        assert_eq!(alone.sent(), "", "{}", board.name);
    }
}

#[test]
fn a_matrix_shows_each_lit_led_in_its_turn_and_no_other() {
    let project = Project::of("sleeper");
    for board in super::boards().filter(|board| board.wiring.leds[0].row.is_some()) {
        let (mut alone, leds) = (Alone::of(&project, &board.name), &board.wiring.leds);
        (0..5).for_each(|_| alone.press());
        let mut seen = vec![0; leds.len()];
        for _ in 0..30 {
            alone.run(1);
            seen.iter_mut().zip(leds).for_each(|(seen, led)| *seen += u32::from(alone.is_lit(led)));
        }
        // The first blinks.
        let [_, second, ref dark @ .., last] = seen[..] else { unreachable!() };
        assert!(second >= 8 && last >= 8 && dark.iter().all(|&times| times == 0), "{seen:?}");
    }
}

#[test]
fn a_hal_or_the_lack_of_the_feature_keeps_the_clocks_running() {
    for (template, board) in [("stm32-hal", "stm32f407-disco"), ("nrf-hal", "microbit-v2")] {
        assert_eq!(Alone::of(&Project::new(template), board).deep_percent(), 0, "{template}");
    }
    let project = Project::of("sleeper");
    let manifest = std::fs::read_to_string(project.folder().join("Cargo.toml")).unwrap();
    let without =
        "tussock = { version = \"0.1\", default-features = false, features = [\"recovery\"] }";
    project.write("Cargo.toml", &manifest.replace("tussock = \"0.1\"", without));
    assert_eq!(Alone::of(&project, "stm32f407-disco").deep_percent(), 0);
}

#[test]
fn a_byte_wakes_a_firmware_that_loads_tasks_for_a_while() {
    for board in super::sample(true) {
        let mut alone = Alone::start(&live_update(&board.name, 1).unwrap());
        assert!(alone.deep_percent() >= 70, "{}", board.name);
        alone.run_until_deep();
        alone.twin.serial(&[0]).unwrap();
        alone.run(10);
        assert_eq!(alone.deep_percent(), 0, "{}", board.name);
        alone.run(SETTLE_MS - 1000);
        assert!(alone.deep_percent() >= 70, "{}", board.name);
    }
}

#[test]
fn a_probes_first_try_wakes_a_stopped_stm32_which_then_stays_within_reach() {
    let (folder, image) = (tempfile::tempdir().unwrap(), live_update("nucleo-f411re", 1).unwrap());
    let probe = VirtualProbe::start(folder.path(), "probe", image.board, Kind::StLink2).unwrap();
    let (mut link, began) = (StLink::new(probe.cable()), Instant::now());
    let deep_time = || probe.device().chip().twin.deep_sleep().unwrap().1;
    probe.device().chip().load(&image.flash);
    while deep_time().is_zero() {
        assert!(began.elapsed() < PATIENCE);
        std::thread::sleep(Duration::from_millis(50));
    }
    // It is awake for a moment now and then, and a try in one of those needs no second.
    while pollster::block_on(link.connect()).is_ok() {
        assert!(began.elapsed() < PATIENCE);
    }
    probe.device().chip().advance(10_000_000);
    pollster::block_on(link.connect()).unwrap();
    let sight = pollster::block_on(inspect(&mut link)).unwrap();
    assert!(matches!(sight.contents, Contents::Tussock { .. }), "{sight:?}");
    let before = deep_time();
    probe.device().chip().advance(4_000_000_000);
    assert_eq!(deep_time(), before);
}
