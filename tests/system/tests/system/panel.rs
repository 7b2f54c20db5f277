//! The virtual board's sensors and display, in a scenario.

use tussock_api::event::{Detail, Event};

use crate::project::Project;

/// The template draws at most a few hundred milliseconds after a change.
const SCENARIO: &str = "step = [
    { at = '0s', expect = { message = '21.5 C, slider 2048' }, within = '500ms' },
    { at = '500ms', temperature = '-5,5 °C' },
    { at = '500ms', slider = '100%' },
    { at = '500ms', expect = { message = '-5.5 C, slider 4095' }, within = '500ms' },
    { at = '500ms', expect = { kind = 'display', on = true }, within = '500ms' },
    { at = '500ms', expect = { kind = 'pwm', name = 'pwm0', duty = 65535 }, within = '500ms' },
    { at = '1s', power-cut = '100ms' },
    { at = '1s', expect = { kind = 'display', on = false }, within = '50ms' },
    { at = '1100ms', expect = { message = '-5.5 C, slider 4095' }, within = '500ms' },
]";

#[test]
fn a_scenario_sets_the_sensors_which_outlast_an_outage_and_the_display_follows() {
    let project = Project::new("sensor-display");
    project.write("steps.toml", SCENARIO);
    let steps = project.folder().join("steps.toml");
    let options = ["--scenario", steps.to_str().unwrap(), "--for", "1600ms", "--json"];
    let events = project.run("sim", &options).expect(0).events();
    assert!(events.is_sorted_by_key(|event| event.t_us));

    let shown_at = |t_us: u64| {
        let is_shown = |it: &&Event| it.t_us <= t_us && matches!(it.detail, Detail::Display { .. });
        &events.iter().rfind(is_shown).unwrap().detail
    };
    assert_ne!(shown_at(499_000), shown_at(999_000));
    assert_eq!(shown_at(999_000), shown_at(1_600_000));

    let plain = project.run("sim", &options[..4]).expect(0).stdout;
    assert!(plain.contains("temperature  sensor  -5.5 °C"), "{plain}");
    assert_eq!(plain.matches('┌').count(), 1, "{plain}");

    project
        .run("sim", &[&options[..4], &["--board", "nrf52840-dk"]].concat())
        .expect(1)
        .saying("steps.toml:4: nrf52840-dk has no slider");
}
