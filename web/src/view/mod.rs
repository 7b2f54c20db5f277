//! Yew components. They show the state and call `control`, and decide nothing themselves.

mod account;
mod administration;
mod agents;
mod classes;
mod dashboard;
mod enrolments;
mod fleet;
mod frame;
mod header;
mod home;
mod ide;
mod join;
mod laptop;
mod marks;
mod parts;
mod projects;
mod reference;
mod releases;
mod rollouts;
mod settings;
mod shared;
mod sign_in;
mod switcher;
mod widgets;

use gloo_events::EventListener;
use tussock_api::Uuid;
use tussock_api::workspace::Workspace;
use yew::prelude::*;

use self::header::{Header, Sections};
pub use self::parts::{FLEET, IDE, Part, start};
use self::widgets::{Link, Placeholder, loading, use_title};
use crate::browser::window;
use crate::control::{Handle, Identity, Session, use_watch};
use crate::state::route::Route;

/// Which thing a page is about.
#[derive(PartialEq, Properties)]
pub struct IdProps {
    pub id: Uuid,
}

#[derive(PartialEq, Properties)]
struct AppProps {
    part: Part,
    session: Handle<Session>,
}

#[component]
fn App(AppProps { part, session }: &AppProps) -> Html {
    use_watch(session.route.watchers());
    use_watch(session.entry.watchers());
    use_effect_with(session.clone(), |session| {
        session.spawn(async |session| session.identify_until_answered().await);
        session.spawn(async |session| session.ask_about_sign_up().await);
        let session = session.clone();
        let listener = EventListener::new(&window(), "popstate", move |_| session.follow_address());
        || drop(listener)
    });
    // Roles change, so they are asked for again on each page and after each change.
    use_watch(session.identity.watchers());
    use_watch(session.revision.watchers());
    let asker = session.clone();
    let occasion = (session.identity.get(), session.route.get(), session.revision.get());
    use_effect_with(occasion, move |(identity, ..)| {
        if matches!(identity, Identity::Known(_)) {
            asker.spawn(async |session| session.list_workspaces().await);
        }
    });
    let page = (part.page)(session.route.get());
    parts::use_handover(*part, session.clone(), page.is_none());
    let page = page.unwrap_or_else(|| {
        html! { <><Header><Sections /></Header><main class="page">{loading("the page")}</main></> }
    });
    html! {
        <ContextProvider<Handle<Session>> context={session.clone()}>
            {page}
            if let Some(entry) = session.entry.get() {
                <sign_in::EntryDialog {entry} />
            }
        </ContextProvider<Handle<Session>>>
    }
}

#[component]
fn UnknownPage() -> Html {
    use_title("Not found".into());
    html! {
        <>
            <Header />
            <main class="page">
                <Placeholder title="There is no page at this address">
                    <Link class="button" to={Route::Home}>{"Go to your projects"}</Link>
                </Placeholder>
            </main>
        </>
    }
}

/// Whether anyone may sign up. The component is redrawn once the server has said.
#[hook]
fn use_is_open() -> bool {
    let session = use_session();
    use_watch(session.is_closed.watchers());
    !session.is_closed.get()
}

#[hook]
fn use_session() -> Handle<Session> {
    use_context().expect("App provides the session")
}

/// Who is using the page. The component is redrawn when that changes.
#[hook]
fn use_identity() -> Identity {
    let session = use_session();
    use_watch(session.identity.watchers());
    session.identity.get()
}

/// The user's workspaces, once they are known. The component is redrawn when they or the chosen one change.
#[hook]
fn use_workspaces() -> Option<Vec<Workspace>> {
    let session = use_session();
    use_watch(session.workspaces.watchers());
    use_watch(session.organisation.watchers());
    session.workspaces.get()
}
