//! The parts that several views share.

mod action;
mod choice;
mod dialog;
mod icon;
mod load;
mod poll;
mod splitter;
mod tab_list;
mod table;
mod tail;

use yew::prelude::*;

pub use self::action::{CommandButton, FormButton, attempt, deleting, posting};
pub use self::choice::{Choice, choices, typed};
pub use self::dialog::{Dialog, Field, Fields, FormDialog, submit};
pub use self::icon::Icon;
pub use self::load::use_load;
pub use self::poll::{OFTEN_MS, SELDOM_MS, use_poll};
pub use self::splitter::{Edge, Splitter};
pub use self::tab_list::{Tab, TabList};
pub use self::table::{Pager, badge, moment, presence, table};
pub use self::tail::use_tail;
use super::use_session;
use crate::browser::document;
use crate::control::use_watch;
use crate::state::route::Route;

#[hook]
pub fn use_title(title: String) {
    use_effect_with(title, |title| document().set_title(&format!("{title} · Tussock")));
}

#[derive(PartialEq, Properties)]
pub struct PlaceholderProps {
    pub title: AttrValue,
    #[prop_or_default]
    pub detail: AttrValue,
    #[prop_or_default]
    pub children: Html,
}

/// What a view shows in place of its content while it has none.
#[component]
pub fn Placeholder(props: &PlaceholderProps) -> Html {
    html! {
        <div class="placeholder">
            <strong>{&props.title}</strong>
            if !props.detail.is_empty() {
                <p>{&props.detail}</p>
            }
            {props.children.clone()}
        </div>
    }
}

pub fn loading(what: &str) -> Html {
    html! {
        <div class="placeholder" role="status">
            <span class="spinner" />
            <p>{format!("Loading {what}…")}</p>
        </div>
    }
}

/// Something optional that keeps its place while it is absent. Yew matches children by position, so
/// a bare `Option` would have its siblings made anew, and lose their focus and contents.
pub fn slot(content: Option<Html>) -> Html {
    content.unwrap_or_default()
}

pub fn alert(message: &str) -> Html {
    html! { <p class="alert" role="alert">{message}</p> }
}

/// A line across the page, under the header, with what can be done about it.
pub fn banner(text: String, action: &str, onclick: Callback<MouseEvent>) -> Html {
    html! {
        <div class="banner" role="alert">
            <span>{text}</span>
            <button class="button" {onclick}>{action}</button>
        </div>
    }
}

/// Something to copy that is shown only once.
pub fn secret(explanation: String, secret: &str) -> Html {
    html! { <div class="card secret" role="status"><p>{explanation}</p><code>{secret}</code></div> }
}

/// A titled part of a page, with its tools beside the title.
pub fn section(title: &'static str, tools: Html, content: Html) -> Html {
    html! {
        <section aria-label={title}>
            <div class="section-head"><h2>{title}</h2><div class="tools">{tools}</div></div>
            {content}
        </section>
    }
}

/// A button that shows only an icon. `label` is its tooltip and what a screen reader says.
pub fn icon_button(icon: Icon, label: impl Into<AttrValue>, onclick: Callback<MouseEvent>) -> Html {
    let label = label.into();
    html! {
        <button type="button" class="icon-button" title={&label} aria-label={&label} {onclick}>
            {icon.html()}
        </button>
    }
}

/// A bar that is `share` full. With `warn`, it turns amber when it is nearly so.
pub fn meter(share: f64, warn: bool) -> Html {
    let share = if share.is_finite() { share.clamp(0.0, 1.0) } else { 0.0 };
    let class = classes!("meter", (warn && share > 0.9).then_some("is-high"));
    html! { <span {class}><span style={format!("width:{:.1}%", share * 100.0)} /></span> }
}

#[derive(PartialEq, Properties)]
pub struct LinkProps {
    pub to: Route,
    #[prop_or_default]
    pub class: Classes,
    #[prop_or_default]
    pub is_current: bool,
    pub children: Html,
}

#[component]
pub fn Link(props: &LinkProps) -> Html {
    let to = props.to;
    let session = use_session();
    use_watch(session.organisation.watchers());
    let href = to.address(session.organisation.get());
    let onclick = session.callback(move |session, event: MouseEvent| {
        if !(event.ctrl_key() || event.meta_key() || event.shift_key()) {
            event.prevent_default();
            session.navigate(to);
        }
    });
    html! {
        <a {href} class={props.class.clone()} aria-current={props.is_current.then_some("page")} {onclick}>
            {props.children.clone()}
        </a>
    }
}
