//! Signing in and signing up, over whatever page is open, so that no typing is interrupted.

use tussock_api::account::Credentials;
use tussock_api::limits::PASSWORD_MIN_CHARACTERS;
use yew::prelude::*;

use super::use_session;
use super::widgets::{Field, FormDialog, submit};
use crate::control::Entry;

#[derive(PartialEq, Properties)]
pub struct EntryProps {
    pub entry: Entry,
}

#[component]
pub fn EntryDialog(&EntryProps { entry }: &EntryProps) -> Html {
    let session = use_session();
    let on_close = session.action(|session| session.entry.set(None));
    let on_submit = submit(async move |fields| {
        let credentials =
            Credentials { name: fields.get("name"), password: fields.get("password") };
        session.enter(entry, &credentials).await.map_err(|problem| problem.message)
    });
    let (title, purpose, hint) = match entry {
        Entry::SignIn => ("Sign in", "current-password", String::new()),
        Entry::SignUp => {
            ("Sign up", "new-password", format!("At least {PASSWORD_MIN_CHARACTERS} characters."))
        }
    };
    html! {
        <FormDialog {title} action={title} {on_submit} {on_close}>
            <p>{"Projects that you made as a guest in this browser join your account."}</p>
            <Field name="name" label="Name or e-mail address" purpose="username" />
            <Field name="password" label="Password" {purpose} {hint} />
        </FormDialog>
    }
}
