//! One program on the peripherals of virtual boards and of twins.

use std::fs;

use tussock_api::event::{Detail, Event};
use tussock_system::repository;

use crate::project::{Project, is_soak, message, messages};

fn sim(project: &Project, board: &str, time: &str, scenario: &str) -> Vec<Event> {
    project.write("scenario.toml", scenario);
    let path = project.folder().join("scenario.toml");
    let mut arguments = vec!["--board", board, "--for", time, "--json"];
    arguments.extend(if scenario.is_empty() {
        vec![]
    } else {
        vec!["--scenario", path.to_str().unwrap()]
    });
    let events = project.run("sim", &arguments).expect(0).events();
    let fault = events.iter().find(|event| matches!(event.detail, Detail::Fault { .. }));
    assert!(fault.is_none(), "{board}: {fault:?} after {:#?}", messages(&events));
    events
}

fn project(manifest: &str, crates: &[&str], task: &str) -> Project {
    let project = Project::new("empty");
    fs::remove_dir_all(project.folder().join("src")).unwrap();
    let cargo = fs::read_to_string(project.folder().join("Cargo.toml")).unwrap();
    project.write("Cargo.toml", &(cargo + &crates.join("\n")));
    project.write("Tussock.toml", manifest);
    project.write("tasks/worker.rs", task);
    project
}

#[test]
fn one_sensor_program_with_a_third_party_driver_runs_on_the_virtual_board_an_stm32_and_an_nrf52() {
    let project = Project::new("sensor-display");
    for board in ["virtual-m4", "nucleo-f411re", "microbit-v2"] {
        let events = sim(&project, board, "600ms", "[[step]]\nat = '300ms'\ntemperature = -5.5");
        let lines = messages(&events);
        let mut temperatures =
            Vec::from_iter(lines.iter().filter_map(|it| Some(it.split_once(" C, slider ")?.0)));
        temperatures.dedup();
        assert_eq!(temperatures, ["21.5", "-5.5"], "{board}: {lines:?}");
        assert_eq!(lines.contains(&"there is no display"), board != "virtual-m4");
    }
}

/// The kernel's suite runs the same task on the virtual boards.
#[test]
fn every_peripheral_works_on_the_twins() {
    let task =
        fs::read_to_string(repository().join("tests/kernel/programs/parts/devices.rs")).unwrap();
    let crates = [
        "embassy-futures = '0.1'",
        "embedded-hal = '1'",
        "embedded-hal-async = '1'",
        "embedded-io = '0.7'",
        "embedded-io-async = '0.7'",
        "rand_core = '0.6'",
    ];
    let all = [
        "nucleo-f411re",
        "microbit-v2",
        "stm32f072-disco",
        "nrf52840-dk",
        "stm32f407-disco",
        "stm32f412-disco",
    ];
    for board in all.into_iter().take(if is_soak() { 6 } else { 3 }) {
        let pwm = if board == "microbit-v2" { "pwm1" } else { "pwm0" };
        let parts = [
            ("bus", "i2c0"),
            ("device", "spi0"),
            ("port", "uart0"),
            ("slider", "adc0"),
            ("dimmer", pwm),
        ];
        let tables = parts.map(|(name, part)| {
            format!("peripherals.{name} = {{ part = '{part}', tasks = 'worker' }}\n")
        });
        let project = project(&(tables.concat() + "tasks.worker.stack = 3072"), &crates, &task);
        let has_noise =
            tussock_board_spec::find(board).unwrap().hardware.as_ref().unwrap().true_random;
        let last = format!(
            "adc Ok(2048), noise {}, id b\"tussock \"",
            if has_noise { "Some(true)" } else { "None" }
        );
        assert_eq!(
            messages(&sim(&project, board, "700ms", "")),
            [
                "i2c: joined writes give 42 and 128, and a probe Ok(())",
                "i2c: two futures take turns, and read 21 and 75",
                "spi: [1, 2, 0] [5] [0, 0] [3, 4]",
                "uart: too much gives Err(Overrun), and then Ok(1)",
                "pwm: the input reads [1024, 4095, 2048]",
                &last,
            ],
            "{board}"
        );
    }
}

#[test]
fn a_task_that_is_replaced_gives_back_its_bus_and_its_pwm_and_keeps_its_keys() {
    let task = "#![no_std]\n#![no_main]
        use embedded_hal::spi::{Operation, SpiDevice};
        #[tussock::main]
        fn main() {
            let starts = tussock::storage::get::<u32>(\"starts\").unwrap().unwrap_or(0) + 1;
            defmt::unwrap!(tussock::storage::set(\"starts\", &starts));
            tussock::info!(\"start {}\", starts);
            let (mut device, mut dimmer) = (peripherals::DEVICE, peripherals::DIMMER);
            embedded_hal::pwm::SetDutyCycle::set_duty_cycle(&mut dimmer, 99).unwrap();
            device.transaction(&mut [Operation::DelayNs(u32::MAX)]).unwrap();
        }";
    let manifest = "peripherals.device = { part = 'spi0', select = 'pin0', tasks = 'worker' }
        peripherals.dimmer = { part = 'pwm0', tasks = 'worker' }";
    let crates = ["embedded-hal = '1'", "defmt = '1'"];
    // The second has no use for the select or the first output, so only the kernel can change them.
    let first = project(manifest, &crates, task);
    let second =
        project(&manifest.replace("select = 'pin0',", "").replace("pwm0", "pwm1"), &crates, task);
    let scenario = format!(
        "[[step]]\nat = '50ms'\npower-cut = '10ms'\n[[step]]\nat = '200ms'\ndeploy = {:?}",
        second.folder()
    );
    let events = sim(&first, "virtual-m4", "1s", &scenario);
    let last = events.iter().rfind(|event| event.name == "pwm0").unwrap();
    assert!(last.t_us > 200_000 && last.detail == Detail::Pwm { duty: 0 }, "{last:?}");
    let story = events.iter().filter_map(|event| match event.detail {
        Detail::Pin { high } => Some(if high { "high" } else { "low" }),
        _ => message(event),
    });
    assert_eq!(
        Vec::from_iter(story),
        ["high", "start 1", "low", "high", "start 2", "low", "high", "start 3"]
    );
}
