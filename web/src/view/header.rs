//! The bar at the top of every page.

use yew::prelude::*;

use super::switcher::Switcher;
use super::widgets::{Icon, Link, icon_button};
use super::{use_identity, use_is_open, use_session};
use crate::browser::shim;
use crate::control::{Entry, Identity, use_watch};
use crate::state::route::Route;

const SECTIONS: [(Route, &str); 9] = [
    (Route::Home, "Projects"),
    (Route::Fleet, "Fleet"),
    (Route::Releases, "Releases"),
    (Route::Rollouts, "Rollouts"),
    (Route::Classes, "Classes"),
    (Route::Settings, "Settings"),
    (Route::Tutorial, "Tutorial"),
    (Route::Reference, "Reference"),
    (Route::Administration, "Administration"),
];

#[derive(PartialEq, Properties)]
pub struct HeaderProps {
    #[prop_or_default]
    pub children: Html,
}

#[component]
pub fn Header(props: &HeaderProps) -> Html {
    let session = use_session();
    let open = |entry| session.action(move |session| session.entry.set(Some(entry)));
    let (identity, is_open) = (use_identity(), use_is_open());
    let is_named = matches!(&identity, Identity::Known(account) if account.name.is_some());
    let has_workspaces = is_named && !identity.is_card();
    let account = match identity {
        Identity::Unknown => html! {},
        Identity::Known(account) if is_named => html! {
            <Link class="button is-quiet account-name" to={Route::Account}>
                <span>{account.name}</span>
            </Link>
        },
        _ if !is_open => {
            html! { <button class="button" onclick={open(Entry::SignIn)}>{"Sign in"}</button> }
        }
        _ => html! {
            <>
                <button class="button is-quiet" onclick={open(Entry::SignIn)}>{"Sign in"}</button>
                <button class="button" onclick={open(Entry::SignUp)}>{"Sign up"}</button>
            </>
        },
    };
    html! {
        <header class="header">
            <Link class="brand" to={Route::Home}>{Icon::Grass.html()}{"Tussock"}</Link>
            if has_workspaces {
                <Switcher />
            }
            <div class="header-middle">{props.children.clone()}</div>
            {icon_button(Icon::Moon, "Switch between light and dark", (|_| shim::toggle_theme()).into())}
            {account}
        </header>
    }
}

/// The links to a workspace's pages.
#[component]
pub fn Sections() -> Html {
    let session = use_session();
    use_watch(session.route.watchers());
    let present = session.route.get().section();
    let identity = use_identity();
    let is_offered = |(to, _): &(Route, &str)| match to {
        Route::Home | Route::Tutorial | Route::Reference => true,
        Route::Administration => matches!(&identity, Identity::Known(it) if it.is_administrator),
        _ => !identity.is_card(),
    };
    html! {
        <nav class="sections" aria-label="Pages">
            for (to, label) in SECTIONS.into_iter().filter(is_offered) {
                <Link class="tab" {to} is_current={to == present}>{label}</Link>
            }
        </nav>
    }
}
