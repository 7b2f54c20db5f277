//! The virtual board's display and PWM outputs, and the controls of its sensors.

use gloo_timers::callback::Timeout;
use tussock_api::board::BoardState;
use tussock_api::panel::{HEIGHT, Sensor, SensorInput, WIDTH, percent};
use yew::prelude::*;

use super::IdeProps;
use crate::control::{Handle, Ide, use_store, use_watch};
use crate::state::dashboard::panel::Picture;
use crate::view::widgets::{Dialog, typed};

/// How long a control shows the user's value and not the board's, which lags behind it.
const HOLD_MS: u32 = 1500;

/// Nothing, if the program has never switched the display on.
pub fn display(ide: &Handle<Ide>) -> Option<Html> {
    let last = ide.monitor.dashboard.read().panel.picture.clone()?;
    let picture = if ide.board_state() == BoardState::Running { last } else { Picture::default() };
    Some(html! {
        <svg class="display" viewBox={format!("0 0 {WIDTH} {HEIGHT}")} role="img" aria-label={picture.description()}>
            <path d={AttrValue::from(picture.path.clone())} />
        </svg>
    })
}

/// One for each sensor that the program has read.
pub fn controls(ide: &Handle<Ide>) -> Html {
    let (sensors, enabled) =
        (ide.monitor.dashboard.read().panel.sensors.clone(), ide.drives_board());
    let control = |(sensor, value): (Sensor, i32)| {
        html! { <Control key={sensor.name()} {ide} {sensor} {value} {enabled} /> }
    };
    sensors.into_iter().map(control).collect()
}

/// A bar for each PWM output that has been above 0.
pub fn outputs(ide: &Handle<Ide>) -> Html {
    let is_running = ide.board_state() == BoardState::Running;
    let output = |(name, duty): (&String, &u16)| {
        let duty = if is_running { percent(*duty) } else { 0 };
        html! {
            <div class="duty" role="img" aria-label={format!("{name} is at {duty}%")} style={format!("--duty:{duty}%")}>
                {name}<span>{duty}{"%"}</span>
            </div>
        }
    };
    ide.monitor.dashboard.read().panel.duties.iter().map(output).collect()
}

#[component]
pub fn DisplayDialog(IdeProps { ide }: &IdeProps) -> Html {
    use_watch(ide.monitor.board.watchers());
    use_watch(ide.monitor.dashboard.watchers());
    html! {
        <Dialog title="Display" class="enlarged" on_close={ide.action(|ide| ide.shell.overlay.set(None))}>
            {display(ide).unwrap_or_else(|| html! { <p class="note">{"The program has not switched it on yet."}</p> })}
            {controls(ide)}
        </Dialog>
    }
}

#[derive(PartialEq, Properties)]
struct ControlProps {
    ide: Handle<Ide>,
    sensor: Sensor,
    value: i32,
    enabled: bool,
}

#[component]
fn Control(&ControlProps { ref ide, sensor, value, enabled }: &ControlProps) -> Html {
    let held = use_store(|| None::<(i32, Timeout)>);
    let value = held.read().as_ref().map_or(value, |(value, _)| *value);
    let oninput = ide.callback(move |ide, event: InputEvent| {
        let Ok(value) = typed(&event).parse() else { return };
        let release = held.clone();
        held.set(Some((value, Timeout::new(HOLD_MS, move || release.set(None)))));
        ide.monitor.set_sensor(SensorInput { name: sensor, value });
    });
    let (label, step) = match sensor {
        Sensor::Temperature => ("Temperature", "500"),
        Sensor::Slider => ("Slider", "1"),
    };
    let (range, text) = (sensor.range(), sensor.describe(value));
    html! {
        <div class="sensor">
            <span aria-hidden="true">{label}</span>
            <span aria-hidden="true">{text.clone()}</span>
            <input type="range" aria-label={label} aria-valuetext={text} disabled={!enabled}
                min={range.start().to_string()} max={range.end().to_string()} {step}
                value={value.to_string()} {oninput} />
        </div>
    }
}
