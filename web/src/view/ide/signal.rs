//! The virtual board's signal generator.

use tussock_api::board::Signal;
use tussock_api::limits::SIGNAL_HERTZ;
use yew::prelude::*;

use super::IdeProps;
use crate::control::use_watch;
use crate::state::format;
use crate::view::widgets::{FormDialog, Icon, icon_button, submit};

#[component]
pub fn Generator(IdeProps { ide }: &IdeProps) -> Html {
    use_watch(ide.signal.watchers());
    let is_open = use_state(|| false);
    let set_open = |open: bool| {
        let setter = is_open.setter();
        Callback::from(move |()| setter.set(open))
    };
    let last = ide.signal.get();
    let inputs: Vec<String> = ide
        .board_type()
        .into_iter()
        .flat_map(|board| [board.pins, board.buttons].concat())
        .collect();
    let options = |chosen: Option<&String>| {
        let option = |name: &String| html! { <option value={name.clone()} selected={chosen == Some(name)}>{name}</option> };
        inputs.iter().map(option).collect::<Html>()
    };
    let handle = ide.clone();
    let on_submit = submit(async move |fields| {
        let signal = Signal {
            pin: fields.get("pin"),
            second_pin: Some(fields.get("second")).filter(|name| !name.is_empty()),
            hertz: whole_number(&fields.get("hertz"))?.unwrap_or(0),
            cycles: whole_number(&fields.get("cycles"))?,
        };
        handle.start_signal(signal).await.map_err(|problem| problem.message)
    });
    let second = last.as_ref().and_then(|signal| signal.second_pin.as_ref());
    html! {
        <div class="generator">
            <button class="button is-small" onclick={set_open(true).reform(drop)}>{"Signal…"}</button>
            if let Some(signal) = &last {
                <span class="note">{format!("{} Hz, {}", format::count(signal.hertz.into()), signal.pin)}</span>
                {icon_button(Icon::Stop, "End the signal", ide.action(|ide| ide.end_signal()))}
            }
            if *is_open {
                <FormDialog title="Signal generator" action="Start" {on_submit} on_close={set_open(false)}>
                    <div class="field">
                        <label>{"Pin"}<select name="pin">{options(last.as_ref().map(|it| &it.pin).or(inputs.first()))}</select></label>
                    </div>
                    <div class="field">
                        <label>{"Frequency in Hz"}<input name="hertz" type="number" min="1" max={SIGNAL_HERTZ.to_string()} required=true /></label>
                    </div>
                    <div class="field">
                        <label>{"Cycles"}<input name="cycles" type="number" min="1" max={u32::MAX.to_string()} placeholder="Until it is ended" /></label>
                    </div>
                    <div class="field">
                        <label>
                            {"Second pin"}
                            <select name="second"><option value="" selected={second.is_none()}>{"None"}</option>{options(second)}</select>
                        </label>
                        <small>{"It follows a quarter of a cycle behind, as a rotary encoder's does."}</small>
                    </div>
                </FormDialog>
            }
        </div>
    }
}

/// The browser has checked that a field of numbers holds a whole one, which may be written as `1e4`.
fn whole_number(text: &str) -> Result<Option<u32>, String> {
    let number = (!text.is_empty()).then(|| text.parse::<f64>().map(|number| number as u32));
    number.transpose().map_err(|_| format!("{text} is not a number."))
}
