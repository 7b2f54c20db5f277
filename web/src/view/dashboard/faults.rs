//! Faults, with their cause, their recovery and their backtrace.

use tussock_api::event::{Frame, Outcome};
use yew::prelude::*;

use super::{MonitorProps, nothing_yet, source_link, use_board};
use crate::control::{Handle, Monitor};
use crate::state::dashboard::faults::{FaultGroup, cause_title};
use crate::state::format;

#[component]
pub fn Faults(MonitorProps { monitor }: &MonitorProps) -> Html {
    use_board(monitor.clone());
    let dashboard = monitor.dashboard.read();
    let groups = &dashboard.faults.groups;
    html! {
        <div class="panel scrolls" role="tabpanel" aria-label="Faults" tabindex="0">
            if groups.is_empty() {
                {nothing_yet(monitor, "No faults", "Panics and stack overflows are traced to their line here.")}
            } else {
                {for groups.iter().map(|fault| html! { <Fault key={fault.number} {monitor} fault={fault.clone()} /> })}
            }
        </div>
    }
}

#[derive(PartialEq, Properties)]
struct FaultProps {
    monitor: Handle<Monitor>,
    fault: FaultGroup,
}

#[component]
fn Fault(FaultProps { monitor, fault }: &FaultProps) -> Html {
    let recovery = match (fault.outcome, fault.recovery_us) {
        _ if fault.is_of_bpf => "Only that run ended".into(),
        (_, Some(time)) => format!("Restarted in {}", format::duration(time)),
        (Outcome::Restart, None) => "Restarting…".into(),
        (Outcome::End, None) => "Ended".into(),
        (Outcome::Reset, None) => "The board was reset".into(),
    };
    let (time, lasted) = (fault.t_us as f64 * 1e3, fault.recovery_us.unwrap_or(1e3) * 1e3);
    let inspect = monitor
        .action(move |monitor| monitor.viewport.update(|view| view.inspect(time, lasted * 2.5)));
    let title = cause_title(fault.cause);
    let times =
        if fault.count > 1 { format!("{} times, last", fault.count) } else { "Once,".into() };
    html! {
        <article class="fault">
            <header>
                <h3>{format!("{title} in {}", fault.name)}</h3>
                {fault.place.as_ref().map(|(path, line)| source_link(monitor, path, *line, false))}
            </header>
            if !fault.message.is_empty() && !fault.message.eq_ignore_ascii_case(title) {
                <p class="fault-message">{&fault.message}</p>
            }
            <p class="fault-facts">
                <span class={classes!("badge", fault.recovery_us.map(|_| "is-good"))}>{recovery}</span>
                <span>{format!("{times} at {} s", format::board_time(fault.t_us))}</span>
                <button class="link" onclick={inspect}>{"Show on the timeline"}</button>
            </p>
            <ol class="backtrace" aria-label="Backtrace">
                {for fault.backtrace.iter().map(|call| frame(monitor, call))}
            </ol>
        </article>
    }
}

pub fn frame(monitor: &Handle<Monitor>, frame: &Frame) -> Html {
    html! {
        <>
            <li class={classes!((!frame.in_project).then_some("is-quiet"))}>
                <span class="function" title={frame.function.clone()}>{&frame.function}</span>
                if frame.repeats > 1 {
                    <span class="badge">{format!("×{}", frame.repeats)}</span>
                }
                {frame.file.as_ref().zip(frame.line).map(|(path, line)| source_link(monitor, path, line, false))}
            </li>
            if frame.omitted_after > 0 {
                <li class="is-quiet">
                    {format!("… {} left out", format::counted(frame.omitted_after.into(), "frame"))}
                </li>
            }
        </>
    }
}
