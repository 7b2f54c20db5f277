//! The console. It follows the newest line until the user scrolls up, and then holds still.

use std::rc::Rc;

use tussock_api::board::BoardState;
use tussock_api::event::Level;
use tussock_api::limits::CONSOLE_INPUT_BYTES;
use web_sys::{HtmlInputElement, HtmlSelectElement};
use yew::prelude::*;

use super::{MonitorProps, nothing_yet, source_link, use_board};
use crate::control::{Handle, Monitor, use_watch};
use crate::state::dashboard::console::{Console, Filter, Kind, Line};
use crate::state::format;
use crate::view::widgets::{Icon, Placeholder, icon_button, slot, use_tail};

/// Lines in the document while following, and how many more each "earlier" adds.
const PAGE: usize = 200;
const LEVELS: [(Level, &str); 5] = [
    (Level::Trace, "All levels"),
    (Level::Debug, "Debug and up"),
    (Level::Info, "Info and up"),
    (Level::Warn, "Warnings and up"),
    (Level::Error, "Errors"),
];

#[derive(PartialEq, Properties)]
pub struct ConsoleProps {
    pub monitor: Handle<Monitor>,
    pub hidden: bool,
}

/// The console as it was when the user scrolled up.
#[derive(Clone)]
struct Held {
    console: Rc<Console>,
    shown: usize,
}

#[component]
pub fn ConsoleView(ConsoleProps { monitor, hidden }: &ConsoleProps) -> Html {
    use_board(monitor.clone());
    let filter = use_state(Filter::default);
    let held = use_state(|| None::<Held>);
    let run = monitor.board.read().as_ref().and_then(|board| Some(board.run.as_ref()?.id));
    let release = held.setter();
    use_effect_with((run, (*filter).clone(), *hidden), move |_| release.set(None));
    let set_held = held.setter();
    let on_follow = monitor.callback(move |monitor, follow: bool| {
        let console = || Rc::new(monitor.dashboard.read().console.clone());
        set_held.set((!follow).then(|| Held { console: console(), shown: PAGE }));
    });
    let (node, onscroll) = use_tail(held.is_none(), on_follow);

    let dashboard = monitor.dashboard.read();
    let (console, shown) =
        held.as_ref().map_or((&dashboard.console, PAGE), |h| (&h.console, h.shown));
    let (lines, has_earlier) = console.tail(&filter, shown);
    let hold = |next: Option<Held>| {
        let held = held.clone();
        Callback::from(move |_| held.set(next.clone()))
    };
    let earlier = held.as_ref().filter(|_| has_earlier).map(|held| {
        let more = hold(Some(Held { shown: held.shown + 5 * PAGE, ..held.clone() }));
        html! { <button class="link" onclick={more}>{"Show earlier lines"}</button> }
    });
    let (words, level, release) = (filter.clone(), filter.clone(), held.setter());
    let oninput = move |event: InputEvent| {
        let input: HtmlInputElement = event.target_unchecked_into();
        words.set(Filter { words: input.value(), level: words.level });
    };
    let onchange = move |event: Event| {
        let index = event.target_unchecked_into::<HtmlSelectElement>().selected_index();
        level.set(Filter { level: LEVELS[index.max(0) as usize].0, words: level.words.clone() });
    };
    let clear = monitor.action(move |monitor| {
        monitor.dashboard.update(|dashboard| dashboard.console.clear());
        release.set(None);
    });
    let purpose = match monitor.state() {
        BoardState::Running => "What the firmware logs or prints appears here.",
        _ if monitor.ide().is_none() || !monitor.may_change => "The board is not running.",
        _ => "Press Run, or Ctrl+Enter, to start the board.",
    };
    html! {
        <div class="panel console" role="tabpanel" aria-label="Console" hidden={*hidden}>
            <div class="console-tools">
                <input type="search" placeholder="Filter" aria-label="Filter the console"
                    value={filter.words.clone()} {oninput} />
                <select aria-label="Least level" {onchange}>
                    {for LEVELS.map(|(level, label)| html! {
                        <option selected={level == filter.level}>{label}</option>
                    })}
                </select>
                {icon_button(Icon::Clear, "Clear the console", clear)}
            </div>
            <div ref={node} class="scrolls" role="log" aria-live="off" tabindex="0" {onscroll}>
                {slot(earlier)}
                if console.is_empty() {
                    {nothing_yet(monitor, "No output", purpose)}
                } else if lines.is_empty() {
                    <Placeholder title="No line passes the filter" />
                } else {
                    <div class="lines">
                        {for lines.iter().map(|line| html! {
                            <LineView key={line.number} {monitor} line={line.clone()} />
                        })}
                    </div>
                }
            </div>
            if held.is_some() {
                <button class="button jump" onclick={hold(None)}>{"Follow new lines"}</button>
            }
            <Prompt {monitor} />
        </div>
    }
}

#[derive(PartialEq, Properties)]
struct LineProps {
    monitor: Handle<Monitor>,
    line: Rc<Line>,
}

#[component]
fn LineView(LineProps { monitor, line }: &LineProps) -> Html {
    let place = line.place.as_ref().map(|(path, line)| source_link(monitor, path, *line, true));
    console_line(line, format::board_time(line.t_us), place)
}

pub fn console_line(line: &Line, time: String, place: Option<Html>) -> Html {
    let class = match line.kind {
        Kind::Log(Level::Trace | Level::Debug) => "is-quiet",
        Kind::Log(Level::Info) | Kind::Print => "",
        Kind::Log(Level::Warn) => "is-warning",
        Kind::Log(Level::Error) => "is-error",
        Kind::Fault => "is-fault",
        Kind::Notice => "is-notice",
    };
    html! {
        <div class={classes!("line", class)}>
            <time>{time}</time>
            <span class="line-name" title={line.name.clone()}>{&line.name}</span>
            <span class="line-text">{&line.text}</span>
            {place}
        </div>
    }
}

#[component]
fn Prompt(MonitorProps { monitor }: &MonitorProps) -> Html {
    use_watch(monitor.board.watchers());
    let input = use_node_ref();
    let typed = input.clone();
    let onsubmit = monitor.callback(move |monitor, event: SubmitEvent| {
        event.prevent_default();
        let Some(input) = typed.cast::<HtmlInputElement>() else { return };
        let line = input.value();
        if line.len() < CONSOLE_INPUT_BYTES {
            monitor.send_line(&line);
            input.set_value("");
        } else {
            let limit = CONSOLE_INPUT_BYTES - 1;
            monitor
                .notice
                .set(Some(format!("A console line is at most {limit} bytes. Shorten it.")));
        }
    });
    html! {
        <form class="prompt" {onsubmit}>
            {Icon::Chevron.html()}
            <input ref={input} aria-label="Send a line to the board" autocomplete="off" spellcheck="false"
                placeholder="Send a line to the board" disabled={monitor.state() != BoardState::Running || !monitor.may_change} />
        </form>
    }
}
