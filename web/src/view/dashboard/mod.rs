//! What the board is doing, live.

mod console;
mod faults;
mod latency;
mod loaded;
mod tasks;
mod timeline;
mod timeline_paint;

use tussock_api::board::BoardState;
use yew::prelude::*;

pub use self::console::ConsoleView;
use super::ide::IdeProps;
use super::widgets::{Edge, Placeholder, Splitter, Tab, TabList};
use crate::control::{Handle, Ide, use_watch};
use crate::state::files::file_name;

#[component]
pub fn DashboardView(IdeProps { ide }: &IdeProps) -> Html {
    html! {
        <aside class="dashboard" aria-label="Dashboard">
            <Splitter label="Width of the dashboard" edge={Edge::Left} />
            <timeline::TimelineView {ide} />
            <tasks::Tasks {ide} />
            <loaded::Loaded {ide} />
            <Health {ide} />
        </aside>
    }
}

#[component]
fn Health(IdeProps { ide }: &IdeProps) -> Html {
    use_board(ide.clone());
    let selected = use_state(|| 0);
    let faults =
        Tab { count: ide.dashboard.read().faults.total, alarming: true, ..Tab::new("Faults") };
    let select = selected.setter();
    html! {
        <section class="health" aria-label="Faults and latency">
            <div class="tab-row">
                <TabList label="Faults and latency" tabs={vec![faults, Tab::new("Latency")]}
                    selected={*selected} on_select={move |index| select.set(index)} />
                <span class="note" title={ide.board_type().map(|board| board.tested.clone())}>
                    {if ide.is_real() { "By the board's own clock" } else { "Emulated time, not hardware latency" }}
                </span>
            </div>
            if *selected == 0 {
                <faults::Faults {ide} />
            } else {
                <latency::Latency {ide} />
            }
        </section>
    }
}

/// Redraws the component when the board's state or its events change.
#[hook]
fn use_board(ide: Handle<Ide>) {
    use_watch(ide.board.watchers());
    use_watch(ide.dashboard.watchers());
}

/// What a view shows while it is empty: `purpose`, unless the board's state is the reason.
fn nothing_yet(ide: &Handle<Ide>, title: &'static str, purpose: &'static str) -> Html {
    let detail = match ide.board_state() {
        BoardState::Stopped | BoardState::Running => purpose,
        BoardState::Starting => "The board is starting…",
        BoardState::Failed if ide.is_real() => {
            "The board is not running. Press Flash to try again."
        }
        BoardState::Failed => "The board failed. Press Run to start it again.",
    };
    html! { <Placeholder {title} {detail} /> }
}

/// A place that the board named. It is a link if the project has the file.
fn source_link(ide: &Handle<Ide>, path: &str, line: u32, short: bool) -> Html {
    let title = format!("{path}:{line}");
    let short_text = format!("{}:{line}", file_name(path));
    if !ide.workspace.read().files.contains_key(path) {
        return html! { <span class="place" {title}>{short_text}</span> };
    }
    let (text, path) = (if short { short_text } else { title.clone() }, path.to_owned());
    let onclick = ide.action(move |ide| ide.reveal(ide.running_version(), &path, line, 1));
    html! { <button class="link place" {title} {onclick}>{text}</button> }
}
