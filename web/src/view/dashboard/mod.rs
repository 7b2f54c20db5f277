//! What the board is doing, live.

mod console;
mod faults;
mod latency;
mod loaded;
mod power;
mod tasks;
mod timeline;
mod timeline_paint;

use tussock_api::board::BoardState;
use yew::prelude::*;

pub use self::console::{ConsoleView, console_line};
pub use self::faults::frame;
pub use self::power::{stall_link, stall_text, stall_title};
pub use self::timeline::TimelineView;
use super::widgets::{Edge, Placeholder, Splitter, Tab, TabList};
use crate::control::{Handle, Monitor, use_watch};
use crate::state::files::file_name;

#[derive(PartialEq, Properties)]
pub struct MonitorProps {
    pub monitor: Handle<Monitor>,
}

#[component]
pub fn DashboardView(MonitorProps { monitor }: &MonitorProps) -> Html {
    html! {
        <aside class="dashboard" aria-label="Dashboard">
            <Splitter label="Width of the dashboard" edge={Edge::Left} />
            <TimelineView {monitor} />
            <tasks::Tasks {monitor} />
            if let Some(ide) = monitor.ide() {
                <loaded::Loaded {ide} />
            }
            <Health {monitor} />
        </aside>
    }
}

#[component]
fn Health(MonitorProps { monitor }: &MonitorProps) -> Html {
    use_board(monitor.clone());
    let selected = use_state(|| 0);
    let faults =
        Tab { count: monitor.dashboard.read().faults.total, alarming: true, ..Tab::new("Faults") };
    let stalls = monitor.dashboard.read().power.stalls().len() as u64;
    let power = Tab { count: stalls, alarming: true, ..Tab::new("Power") };
    let select = selected.setter();
    html! {
        <section class="health" aria-label="Faults, latency and power">
            <div class="tab-row">
                <TabList label="Faults, latency and power" tabs={vec![faults, Tab::new("Latency"), power]}
                    selected={*selected} on_select={move |index| select.set(index)} />
                <span class="note" title={monitor.ide().and_then(|ide| ide.board_type()).map(|board| board.tested)}>
                    {monitor.clock_note()}
                </span>
            </div>
            if *selected == 0 {
                <faults::Faults {monitor} />
            } else if *selected == 1 {
                <latency::Latency {monitor} />
            } else {
                <power::PowerPanel {monitor} />
            }
        </section>
    }
}

/// Redraws the component when the board's state or its events change.
#[hook]
fn use_board(monitor: Handle<Monitor>) {
    use_watch(monitor.board.watchers());
    use_watch(monitor.dashboard.watchers());
}

/// What a view shows while it is empty: `purpose`, unless the board's state is the reason.
fn nothing_yet(monitor: &Handle<Monitor>, title: &'static str, purpose: &'static str) -> Html {
    let detail = match monitor.state() {
        BoardState::Stopped | BoardState::Running => purpose,
        BoardState::Starting => "The board is starting…",
        BoardState::Failed if monitor.ide().is_none() => "The board is not running.",
        BoardState::Failed if monitor.is_real() => {
            "The board is not running. Press Flash to try again."
        }
        BoardState::Failed => "The board failed. Press Run to start it again.",
    };
    html! { <Placeholder {title} {detail} /> }
}

/// A place that the board named. It is a link if the project has the file.
fn source_link(monitor: &Handle<Monitor>, path: &str, line: u32, short: bool) -> Html {
    let title = format!("{path}:{line}");
    let short_text = format!("{}:{line}", file_name(path));
    let Some(ide) = monitor.ide().filter(|ide| ide.workspace.read().files.contains_key(path))
    else {
        return html! { <span class="place" {title}>{short_text}</span> };
    };
    let (text, path) = (if short { short_text } else { title.clone() }, path.to_owned());
    let onclick = ide.action(move |ide| ide.reveal(ide.running_version(), &path, line, 1));
    html! { <button class="link place" {title} {onclick}>{text}</button> }
}
