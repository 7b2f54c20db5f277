//! The totals of outages and of persistent tasks' progress, and the transactions that make none.

use yew::prelude::*;

use super::{MonitorProps, nothing_yet, source_link, use_board};
use crate::control::{Handle, Monitor, Overlay};
use crate::state::dashboard::power::{Progress, Stall};
use crate::state::format;

#[component]
pub fn PowerPanel(MonitorProps { monitor }: &MonitorProps) -> Html {
    use_board(monitor.clone());
    let dashboard = monitor.dashboard.read();
    let power = &dashboard.power;
    let outages = match power.outages.count {
        0 if power.off_since.is_none() => "No outages".into(),
        0 => "1 outage".into(),
        _ => format!(
            "{}, off for {} in all",
            format::counted(power.outage_count(), "outage"),
            format::duration(power.outages.sum as f64 / 1e3)
        ),
    };
    // The last outage's recovery may be yet to come, so a harvester's view ends with it.
    let inspect = power.outages.last().map(|(time, length)| {
        let cycle = power.harvester.and_then(|harvester| harvester.cycle().ok());
        let (time, width) = cycle.map_or((time as f64, 2.5 * length as f64), |cycle| {
            let period = (cycle.on_us + cycle.off_us) as f64 * 1e3;
            (time as f64 - 2.8 * period, 4.0 * period)
        });
        monitor.action(move |monitor| monitor.viewport.update(|view| view.inspect(time, width)))
    });
    let erase = monitor.ide().filter(|ide| ide.drives_board()).map(|ide| {
        let onclick = ide.action(|ide| ide.show(Overlay::Erase));
        html! { <button class="button is-small" {onclick}>{"Erase the persistent memory…"}</button> }
    });
    html! {
        <div class="panel power scrolls" role="tabpanel" aria-label="Power" tabindex="0">
            if power.tasks.is_empty() && power.outage_count() == 0 {
                {nothing_yet(monitor, "No outages or transactions", "Persistent tasks' commits, undos and replays are counted here.")}
            } else {
                <p class="fault-facts">
                    <span>{outages}</span>
                    if let Some(onclick) = inspect {
                        <button class="link" {onclick}>{"Show on the timeline"}</button>
                    }
                </p>
                if power.tasks.is_empty() {
                    <p class="note">{"No task has committed a transaction, so each outage starts them all afresh."}</p>
                } else {
                    <div class="tasks">
                        <table>
                            <thead>
                                <tr>
                                    <th scope="col">{"Task"}</th>
                                    <th scope="col">{"Commits"}</th>
                                    <th scope="col" title="Unfinished transactions that were undone, and their bytes">{"Undone"}</th>
                                    <th scope="col">{"Replays"}</th>
                                    <th scope="col" title="Finished transactions that replays did not run again">{"Bypassed"}</th>
                                </tr>
                            </thead>
                            <tbody>{for power.tasks.iter().map(|(name, task)| row(name, task))}</tbody>
                        </table>
                    </div>
                }
                <div>{for power.stalls().iter().map(|stall| html! {
                    <article class="fault">
                        <header><h3>{stall_title(stall)}</h3>{stall_link(monitor, stall)}</header>
                        <p>{stall_text(stall)}</p>
                    </article>
                })}</div>
            }
            <p class="power-tools">{erase}</p>
        </div>
    }
}

fn row(name: &str, task: &Progress) -> Html {
    let undone = format!("{} · {}", format::count(task.undos.count), format::bytes(task.undos.sum));
    html! {
        <tr key={name}>
            <th scope="row" title={name.to_owned()}>{name}</th>
            <td class={classes!(task.stall.is_some().then_some("is-danger"))}>{format::count(task.commits.count)}</td>
            <td>{undone}</td>
            <td>{format::count(task.replays.count)}</td>
            <td>{format::count(task.replays.sum)}</td>
        </tr>
    }
}

pub fn stall_title(stall: &Stall) -> String {
    format!("No progress in {}", stall.name)
}

pub fn stall_text(stall: &Stall) -> String {
    format::sentence(&stall.message)
}

pub fn stall_link(monitor: &Handle<Monitor>, stall: &Stall) -> Option<Html> {
    stall.place.as_ref().map(|(path, line)| source_link(monitor, path, *line, false))
}
