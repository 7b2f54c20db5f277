//! Buttons that change something on the server, at once or after a form. The page is then fetched again.

use yew::prelude::*;

use super::dialog::{Fields, FormDialog, Submit, submit};
use crate::browser::api;
use crate::control::{Trouble, use_store};
use crate::view::use_session;

/// As [`submit`], for work that meets both the server's refusals and its own.
pub fn attempt(work: impl AsyncFnOnce(Fields) -> Result<(), Trouble> + Clone + 'static) -> Submit {
    submit(async move |fields| work(fields).await.map_err(|Trouble(message)| message))
}

pub fn posting(path: String) -> Submit {
    attempt(async move |_| Ok(api::command(&path).await?))
}

pub fn deleting(path: String) -> Submit {
    attempt(async move |_| Ok(api::delete(&path).await?))
}

#[derive(PartialEq, Properties)]
pub struct CommandProps {
    pub label: AttrValue,
    #[prop_or_default]
    pub class: Classes,
    #[prop_or_default]
    pub disabled: bool,
    pub on_press: Submit,
}

/// A refusal appears under the header.
#[component]
pub fn CommandButton(props: &CommandProps) -> Html {
    let is_busy = use_store(|| false);
    let (busy, on_press) = (is_busy.clone(), props.on_press.clone());
    let onclick = use_session().callback(move |session, event: MouseEvent| {
        if busy.update(|busy| std::mem::replace(busy, true)) {
            return;
        }
        let (work, busy) = (on_press.emit(Fields(event.target_unchecked_into())), busy.clone());
        session.spawn(async move |session| {
            session.notice.set(work.await.err());
            busy.set(false);
            session.refresh();
        });
    });
    html! {
        <button type="button" class={classes!("button", props.class.clone())} disabled={props.disabled}
            aria-busy={is_busy.get().to_string()} {onclick}>
            {&props.label}
        </button>
    }
}

#[derive(PartialEq, Properties)]
pub struct FormButtonProps {
    pub label: AttrValue,
    /// What it acts on, which tells it from the same button in other rows.
    #[prop_or_default]
    pub subject: Option<AttrValue>,
    #[prop_or_default]
    pub class: Classes,
    #[prop_or_default]
    pub disabled: bool,
    pub title: AttrValue,
    pub action: AttrValue,
    #[prop_or_default]
    pub destructive: bool,
    #[prop_or_default]
    pub waiting: AttrValue,
    pub on_submit: Submit,
    pub children: Html,
}

/// The form is as it was when it opened, so that no poll changes it under the user's hands.
#[component]
pub fn FormButton(props: &FormButtonProps) -> Html {
    let session = use_session();
    let opened = use_state(|| None::<Html>);
    let (set_open, set_closed) = (opened.setter(), opened.setter());
    let on_close = session.action(move |session| {
        set_closed.set(None);
        session.refresh();
    });
    let form = html! {
        <FormDialog title={&props.title} action={&props.action} destructive={props.destructive}
            waiting={&props.waiting} on_submit={&props.on_submit} {on_close}>
            {props.children.clone()}
        </FormDialog>
    };
    let name = props.subject.as_ref().map(|subject| format!("{} {subject}", props.label));
    html! {
        <>
            <button type="button" class={classes!("button", props.class.clone())} aria-label={name}
                disabled={props.disabled} onclick={move |_| set_open.set(Some(form.clone()))}>
                {&props.label}
            </button>
            {super::slot((*opened).clone())}
        </>
    }
}
