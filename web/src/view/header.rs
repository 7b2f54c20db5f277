//! The bar at the top of every page.

use yew::prelude::*;

use super::widgets::{Icon, Link, icon_button};
use super::{use_identity, use_session};
use crate::browser::shim;
use crate::control::{Entry, Identity};
use crate::state::route::Route;

#[derive(PartialEq, Properties)]
pub struct HeaderProps {
    #[prop_or_default]
    pub children: Html,
}

#[component]
pub fn Header(props: &HeaderProps) -> Html {
    let session = use_session();
    let open = |entry| session.action(move |session| session.entry.set(Some(entry)));
    let account = match use_identity() {
        Identity::Unknown => html! {},
        Identity::Known(account) if account.name.is_some() => html! {
            <Link class="button is-quiet account-name" to={Route::Account}>
                <span>{account.name}</span>
            </Link>
        },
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
            <div class="header-middle">{props.children.clone()}</div>
            {icon_button(Icon::Moon, "Switch between light and dark", (|_| shim::toggle_theme()).into())}
            {account}
        </header>
    }
}
