//! The first page: the user's projects, and the ways to start one.

mod gallery;
mod importing;
mod projects;

use tussock_api::account::AccountKind;
use yew::prelude::*;

use self::projects::{Projects, no_projects};
use super::enrolments::Enrolments;
use super::header::{Header, Sections};
use super::widgets::{loading, section, slot, use_title};
use super::{use_identity, use_is_open, use_session, use_workspaces};
use crate::control::Identity;
use crate::state::membership::{Membership, ONLY_VIEWS};

#[component]
pub fn Home() -> Html {
    use_title("Projects".into());
    let (identity, session) = (use_identity(), use_session());
    use_workspaces();
    let is_open = use_is_open();
    let (organisation, workspace) = (session.organisation.get(), session.workspace());
    let only_views = workspace.as_ref().is_some_and(|it| !it.may_change());
    let kind = if let Identity::Known(account) = &identity { Some(account.kind) } else { None };
    let heading = match (organisation, kind) {
        (Some(_), _) => {
            html! { <h1>{workspace.as_ref().map_or("Organisation", Membership::title)}</h1> }
        }
        (None, Some(AccountKind::Card)) => html! { <h1>{"Your work"}</h1> },
        (None, _) => html! {
            <>
                <h1>{"Write firmware in Rust. Watch it run."}</h1>
                <p class="lead">
                    {"Pick a template and press Run: it is built and started on a virtual microcontroller. "}
                    {if is_open { "You need no board and no account." } else { "You need no board." }}
                </p>
            </>
        },
    };
    let list = match identity {
        Identity::Unknown => html! { <div class="card">{loading("your projects")}</div> },
        Identity::Nobody => html! { <div class="card">{no_projects()}</div> },
        Identity::Known(account) => {
            html! { <Projects key={format!("{} {organisation:?}", account.id)} {organisation} {only_views} /> }
        }
    };
    let guest = (kind == Some(AccountKind::Guest)).then(|| {
        html! { <span class="note">{"You are a guest, so only this browser can open these. Sign up to keep them."}</span> }
    });
    let title = if organisation.is_some() { "Projects" } else { "Your projects" };
    let projects = section(title, slot(guest), list);
    // A first visit is for the templates, and every later one for the projects.
    let (above, below) = match kind.is_some() || organisation.is_some() {
        true => (projects, html! {}),
        false => (html! {}, projects),
    };
    html! {
        <>
            <Header><Sections /></Header>
            {slot(only_views.then(|| html! { <p class="banner is-quiet">{ONLY_VIEWS}</p> }))}
            <main class="page">
                {heading}
                <Enrolments />
                {above}
                if !only_views {
                    <section aria-label="Templates">
                        <div class="section-head"><h2>{"Start from a template"}</h2><importing::Importer /></div>
                        <gallery::Gallery />
                    </section>
                }
                {below}
            </main>
        </>
    }
}
