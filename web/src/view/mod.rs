//! Yew components. They show the state and call `control`, and decide nothing themselves.

mod account;
mod dashboard;
mod header;
mod home;
mod ide;
mod sign_in;
mod widgets;

use gloo_events::EventListener;
use yew::prelude::*;

use self::header::Header;
use self::widgets::{Link, Placeholder, use_title};
use crate::browser::window;
use crate::control::{Handle, Identity, Session, use_watch};
use crate::state::route::Route;

#[component]
pub fn App() -> Html {
    let session = (*use_memo((), |()| Handle::new(Session::new()))).clone();
    use_watch(session.route.watchers());
    use_watch(session.entry.watchers());
    use_effect_with(session.clone(), |session| {
        session.spawn(async |session| session.identify_until_answered().await);
        let session = session.clone();
        let listener = EventListener::new(&window(), "popstate", move |_| session.follow_address());
        || drop(listener)
    });
    let page = match session.route.get() {
        Route::Home => html! { <home::Home /> },
        Route::Account => html! { <account::AccountPage /> },
        Route::Project(id) => html! { <ide::ProjectPage key={id.to_string()} {id} /> },
        Route::Unknown => html! { <UnknownPage /> },
    };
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
