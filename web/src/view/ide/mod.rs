//! The page of one project.

mod banners;
mod board;
mod boards;
mod build_output;
mod clash;
mod classwork;
mod crates;
mod debug;
mod editor;
mod file_tree;
mod handlers;
mod keeping;
mod memory;
mod overlay;
mod palette;
mod panel;
mod power;
mod problems;
mod search;
mod signal;
mod toolbar;

use gloo_events::{EventListener, EventListenerOptions, EventListenerPhase};
use tussock_api::ProblemCode;
use tussock_api::build::Severity;
use wasm_bindgen::JsCast;
use web_sys::Element;
use yew::prelude::*;

pub use self::handlers::{replayed, variables};
use super::dashboard::{ConsoleView, DashboardView};
use super::header::Header;
use super::widgets::{Edge, Link, Placeholder, Splitter, Tab, TabList, use_load};
use super::{IdProps, use_identity, use_session};
use crate::browser::{document, window};
use crate::control::{Entry, Handle, Ide, Panel, use_watch};
use crate::state::membership::Membership;
use crate::state::palette::chord;
use crate::state::route::Route;

#[derive(PartialEq, Properties)]
pub struct IdeProps {
    pub ide: Handle<Ide>,
}

#[component]
pub fn ProjectPage(&IdProps { id }: &IdProps) -> Html {
    let project = use_load(id, move || Ide::open(id));
    let sign_in = use_session().action(|session| session.entry.set(Some(Entry::SignIn)));
    let (answer, reload) = (project.answer.clone(), project.reload.clone());
    let identity = use_identity();
    use_effect_with(identity, move |_| match answer.as_deref() {
        Some(Ok(ide)) => ide.save_now(),
        Some(Err(_)) => reload.emit(()),
        None => {}
    });
    let content = match project.answer.as_deref() {
        Some(Ok(ide)) => return html! { <Workbench {ide} /> },
        Some(Err(problem))
            if matches!(problem.code, ProblemCode::NotFound | ProblemCode::SignedOut) =>
        {
            html! {
                <Placeholder title="This project is not here"
                    detail="It was deleted, or it belongs to an account that you are not signed in to.">
                    <div class="actions">
                        <Link class="button" to={Route::Home}>{"Go to your projects"}</Link>
                        <button class="button is-primary" onclick={sign_in}>{"Sign in"}</button>
                    </div>
                </Placeholder>
            }
        }
        _ => project.view("the project", |_| html! {}),
    };
    html! { <><Header /><main class="page">{content}</main></> }
}

#[component]
fn Workbench(IdeProps { ide }: &IdeProps) -> Html {
    let session = use_session();
    use_effect_with(ide.clone(), move |ide| {
        if !ide.is_visit {
            session.organisation.set(ide.home.organisation());
        }
        ide.start();
        let (ide, listeners) = (ide.clone(), (listen(ide), guard_leaving(ide)));
        move || {
            drop(listeners);
            ide.close();
        }
    });
    html! {
        <>
            <Header><toolbar::Toolbar {ide} /></Header>
            <classwork::ClassworkBar {ide} />
            <banners::Banners {ide} />
            <power::StallBanner {ide} />
            <main class="workbench">
                <aside class="sidebar">
                    <file_tree::FileTree {ide} />
                    <board::BoardView {ide} />
                    <memory::Memory {ide} />
                </aside>
                <div class="centre">
                    <editor::EditorPane {ide} />
                    <Output {ide} />
                </div>
                <DashboardView monitor={&ide.monitor} />
            </main>
            <overlay::Overlays {ide} />
            <clash::Clashes {ide} />
        </>
    }
}

/// The keys that work wherever the focus is, and the comings and goings of the tab.
fn listen(ide: &Handle<Ide>) -> [EventListener; 4] {
    let on = |name: &'static str, handle: fn(&Handle<Ide>, &Event)| {
        let (ide, options) = (ide.clone(), EventListenerOptions::enable_prevent_default());
        EventListener::new_with_options(&window(), name, options, move |event| handle(&ide, event))
    };
    [
        on("keydown", |ide, event| {
            // A password manager's autofill sends plain events under this name.
            let Some(key) = event.dyn_ref::<KeyboardEvent>() else { return };
            let in_dialog = matches!(document().query_selector("dialog[open]"), Ok(Some(_)));
            let held = [key.ctrl_key() || key.meta_key(), key.shift_key(), key.alt_key()];
            let command = ide.command_for(&chord(held, &key.key(), &key.code()));
            if let Some(command) = command.filter(|_| !in_dialog) {
                event.prevent_default();
                if !key.repeat() {
                    (command.act)(ide);
                }
            }
        }),
        on("focus", |ide, _| ide.catch_up()),
        on("online", |ide, _| ide.save_now()),
        on("beforeunload", |ide, event| {
            if !ide.draft_is_stored.get() {
                event.prevent_default();
            }
        }),
    ]
}

/// The header's links leave the project with no `beforeunload`.
fn guard_leaving(ide: &Handle<Ide>) -> EventListener {
    const QUESTION: &str =
        "Your changes are not saved, and this browser cannot keep them. Leave and lose them?";
    let (ide, phase) = (ide.clone(), EventListenerPhase::Capture);
    let options = EventListenerOptions { phase, passive: false };
    EventListener::new_with_options(&window(), "click", options, move |event| {
        let is_at_risk = !ide.draft_is_stored.get() && ide.save_trouble.read().is_some();
        let target = event.target_dyn_into::<Element>().filter(|_| is_at_risk);
        let link =
            target.and_then(|it| it.closest("a[href]:not([target]), #workspaces button").ok()?);
        if link.is_some() && window().confirm_with_message(QUESTION) == Ok(false) {
            event.prevent_default();
            event.stop_propagation();
        }
    })
}

/// The area under the editor.
#[component]
fn Output(IdeProps { ide }: &IdeProps) -> Html {
    const PANELS: [Panel; 6] = [
        Panel::Console,
        Panel::Problems,
        Panel::Build,
        Panel::Handlers,
        Panel::Debug,
        Panel::Search,
    ];
    use_watch(ide.panel.watchers());
    use_watch(ide.language.problems.watchers());
    let (panel, problems) = (ide.panel.get(), ide.language.problems.read());
    let mut tabs =
        Vec::from(["Console", "Problems", "Build", "Handlers", "Debug", "Search"].map(Tab::new));
    tabs[1].count = problems.list.len() as u64;
    tabs[1].alarming =
        problems.list.first().is_some_and(|it| it.diagnostic.level == Severity::Error);
    let selected = PANELS.iter().position(|&other| other == panel).unwrap_or(0);
    let on_select = ide.callback(|ide, index: usize| ide.panel.set(PANELS[index]));
    html! {
        <section class="output" aria-label="Output">
            <Splitter label="Height of the output" edge={Edge::Top} />
            <TabList label="Output" {tabs} {selected} {on_select} />
            // The console stays while it is hidden, and so keeps its filter and half-typed input.
            <ConsoleView monitor={&ide.monitor} hidden={panel != Panel::Console} />
            if panel == Panel::Problems {
                <problems::Problems {ide} />
            } else if panel == Panel::Build {
                <build_output::BuildLog {ide} />
            } else if panel == Panel::Handlers {
                <handlers::Handlers {ide} />
            } else if panel == Panel::Debug {
                <debug::DebugPanel {ide} />
            } else if panel == Panel::Search {
                <search::SearchPanel {ide} />
            }
        </section>
    }
}
