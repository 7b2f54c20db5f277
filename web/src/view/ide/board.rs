//! A picture of the board.

use tussock_api::board::{BoardState, Led};
use tussock_api::event::Role;
use tussock_api::probe::Progress;
use web_sys::Element;
use yew::prelude::*;

use super::{IdeProps, panel};
use crate::control::{Handle, Ide, Overlay, use_watch};
use crate::state::format;
use crate::view::widgets::{Icon, Placeholder, icon_button, meter};

#[component]
pub fn BoardView(IdeProps { ide }: &IdeProps) -> Html {
    use_watch(ide.monitor.board.watchers());
    use_watch(ide.monitor.dashboard.watchers());
    use_watch(ide.monitor.interrupted.watchers());
    use_watch(ide.debugger.state.watchers());
    let Some(board_type) = ide.board_type() else {
        return html! { <Placeholder title="This server has no boards" /> };
    };
    let is_running = ide.board_state() == BoardState::Running;
    let dashboard = ide.monitor.dashboard.read();
    let (power, hardware) = (&dashboard.power, ide.hardware());
    let is_dark = is_running && power.is_dark;
    let progress = hardware.as_ref().and_then(|it| it.progress);
    let (class, state) = match ide.board_state() {
        _ if ide.monitor.interrupted.get() => ("is-waiting", "Reconnecting…"),
        _ if progress.is_some() => ("is-waiting", "Flashing…"),
        BoardState::Stopped if hardware.as_ref().is_some_and(|it| it.holder.is_none()) => {
            ("", "Not connected")
        }
        BoardState::Stopped => ("", "Stopped"),
        BoardState::Starting => ("is-waiting", "Starting…"),
        BoardState::Running if power.off_since.is_some() => ("", "Off"),
        BoardState::Running if ide.debugger.state.read().halt().is_some() => {
            ("is-waiting", "Halted")
        }
        BoardState::Running => ("is-running", "Running"),
        BoardState::Failed => ("is-failed", "Failed"),
    };
    let led = |Led { name, color }: &Led| {
        let is_lit = is_running && ide.monitor.dashboard.read().is_high(name);
        let label = format!("{name} is {}", if is_lit { "on" } else { "off" });
        html! {
            <span class={classes!("led", is_lit.then_some("is-lit"))} data-color={color.clone()}
                role="img" aria-label={label}>
                {(!board_type.has_matrix).then_some(name)}
            </span>
        }
    };
    let pin = |name: &String| {
        let is_high = is_running && ide.monitor.dashboard.read().is_high(name);
        let label = format!("{name} is {}", if is_high { "high" } else { "low" });
        html! { <span class={classes!("pin", is_high.then_some("is-high"))} role="img" aria-label={label}>{name}</span> }
    };
    let is_driven = ide.drives_board();
    let button =
        |name: &String| html! { <PushButton {ide} name={name.clone()} enabled={is_driven} /> };
    let trouble = hardware.as_ref().and_then(|it| it.probe.trouble.clone());
    let asleep = ide
        .monitor
        .dashboard
        .read()
        .usage()
        .iter()
        .find(|(_, usage)| usage.role == Role::Idle)
        .map(|(_, usage)| usage.cpu);
    html! {
        <section class="board" aria-label="Board">
            <div class="pane-head">
                <h2>{"Board"}</h2>
                if ide.monitor.may_change {
                    {icon_button(Icon::Plug, "Boards", ide.action(|ide| ide.show(Overlay::Boards)))}
                }
                if is_running && ide.monitor.may_change {
                    {icon_button(Icon::Reset, "Reset the board", ide.action(|ide| ide.command_board("reset")))}
                }
                <span class={classes!("state", class)} role="status">{state}</span>
            </div>
            <div class={classes!("circuit", is_dark.then_some("is-off"))} title={board_type.tested.clone()}>
                <div class={if board_type.has_matrix { "matrix" } else { "parts" }} style={format!("--columns:{}", board_type.leds.len().isqrt())}>
                    {for board_type.leds.iter().map(led)}
                </div>
                if let Some(display) = panel::display(ide) {
                    <button class="bezel" title="Enlarge the display" onclick={ide.action(|ide| ide.show(Overlay::Display))}>
                        <span class="unseen">{"Enlarge: "}</span>
                        {display}
                    </button>
                } else {
                    <div class="chip">{if is_dark { "No power" } else { &board_type.title }}</div>
                }
                {panel::controls(ide)}
                {panel::outputs(ide)}
                <div class="parts">{for board_type.buttons.iter().map(button)}</div>
                <div class="parts">{for board_type.pins.iter().map(pin)}</div>
            </div>
            if let Some(Progress { stage, done, total }) = progress {
                <p class="note flashing">
                    {format!("{stage:?}…")}
                    {meter(f64::from(done) / f64::from(total), false)}
                </p>
            }
            if is_running && power.is_harvested {
                <p class="note">{power.harvest()}</p>
            } else if is_dark {
                <p class="note">{"RAM is lost"}</p>
            } else if let Some(share) = asleep.filter(|_| is_running) {
                <p class="note" title="The share of time in which the processor waits for an interrupt">
                    {format!("Asleep {}", format::percent(share))}
                </p>
            }
            if is_driven {
                <super::power::PowerControls {ide} />
                <super::signal::Generator {ide} />
            }
            if let Some(reason) = trouble.or(ide.monitor.board.read().as_ref().and_then(|board| board.reason.clone())) {
                <p class="note">{reason}</p>
            }
        </section>
    }
}

#[derive(PartialEq, Properties)]
struct PushButtonProps {
    ide: Handle<Ide>,
    name: AttrValue,
    enabled: bool,
}

/// It is down for as long as the pointer, Space or Enter is.
#[component]
fn PushButton(PushButtonProps { ide, name, enabled }: &PushButtonProps) -> Html {
    let held = use_mut_ref(|| false);
    let redraw = use_force_update();
    if !enabled {
        held.replace(false);
    }
    let is_held = *held.borrow();
    let button = name.clone();
    let hold = ide.callback(move |ide, pressed: bool| {
        if held.replace(pressed) != pressed {
            ide.monitor.set_button(&button, pressed);
            redraw.force_update();
        }
    });
    let onpointerdown = hold.reform(|event: PointerEvent| {
        event.target_unchecked_into::<Element>().set_pointer_capture(event.pointer_id()).ok();
        event.button() == 0
    });
    let key = |pressed| {
        let hold = hold.clone();
        move |event: KeyboardEvent| {
            if matches!(event.key().as_str(), " " | "Enter") && !(pressed && event.ctrl_key()) {
                event.prevent_default();
                hold.emit(pressed);
            }
        }
    };
    // A screen reader clicks without a pointer or a key.
    let pulse = hold.clone();
    let onclick = move |event: MouseEvent| {
        if event.detail() == 0 {
            [true, false].into_iter().for_each(|pressed| pulse.emit(pressed));
        }
    };
    html! {
        <button class="push-button" disabled={!enabled} aria-pressed={is_held.to_string()}
            {onpointerdown}
            onpointerup={hold.reform(|_| false)} onpointercancel={hold.reform(|_| false)}
            onkeydown={key(true)} onkeyup={key(false)} onblur={hold.reform(|_| false)} {onclick}>
            {name}
        </button>
    }
}
