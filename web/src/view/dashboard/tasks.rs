//! Processor and stack use by task.

use tussock_api::event::Role;
use yew::prelude::*;

use super::{MonitorProps, nothing_yet, use_board};
use crate::state::dashboard::Usage;
use crate::state::format;
use crate::view::widgets::meter;

#[component]
pub fn Tasks(MonitorProps { monitor }: &MonitorProps) -> Html {
    use_board(monitor.clone());
    let dashboard = monitor.dashboard.read();
    let rows = dashboard.usage();
    let (title, purpose) = match dashboard.power.is_harvested {
        true => ("No report", "No charge has lasted until the board's next one."),
        false => ("No tasks", "Each task's use of the CPU and its stack is listed here."),
    };
    html! {
        <section class="tasks scrolls" aria-label="Tasks">
            <table>
                <thead>
                    <tr>
                        <th scope="col">{"Task"}</th>
                        <th scope="col">{"Priority"}</th>
                        <th scope="col" colspan="2">{"CPU"}</th>
                        <th scope="col" colspan="2">{"Stack, bytes"}</th>
                        <th scope="col" title="Deadlines that a periodic task missed">{"Missed"}</th>
                        <th scope="col">{"Faults"}</th>
                    </tr>
                </thead>
                <tbody>{for rows.iter().map(|(name, usage)| row(name, usage, dashboard.missed(name)))}</tbody>
            </table>
            if rows.is_empty() {
                {nothing_yet(monitor, title, purpose)}
            }
        </section>
    }
}

fn row(name: &str, usage: &Usage, missed: u64) -> Html {
    let priority = match usage.role {
        _ if usage.ended => "ended".into(),
        Role::Task => usage.priority.to_string(),
        Role::Handler => "interrupt".into(),
        Role::Idle => "–".into(),
    };
    let (used, size) = (usage.stack_used, usage.stack_size);
    html! {
        <tr key={name} class={classes!((usage.ended || usage.role == Role::Idle).then_some("is-quiet"))}>
            <th scope="row" title={name.to_owned()}>{name}</th>
            <td>{priority}</td>
            <td class="bar">{meter(usage.cpu, false)}</td>
            <td class="figure">{format::percent(usage.cpu)}</td>
            if size == 0 {
                <td colspan="2">{"–"}</td>
            } else {
                <td class="bar">{meter(f64::from(used) / f64::from(size), true)}</td>
                <td class="figure">{format!("{used} / {size}")}</td>
            }
            <td class={classes!((missed > 0).then_some("is-warning"))}>{missed}</td>
            <td class={classes!((usage.faults > 0).then_some("is-danger"))}>{usage.faults}</td>
        </tr>
    }
}
