//! Signing in and signing up, over whatever page is open, so that no typing is interrupted.

use tussock_api::account::Credentials;
use tussock_api::limits::PASSWORD_MIN_CHARACTERS;
use tussock_api::school::{School, SchoolSignIn, SchoolVisit};
use yew::prelude::*;

use super::widgets::{Field, FormDialog, Link, alert, slot, submit, use_load};
use super::{use_is_open, use_session};
use crate::browser::{api, window};
use crate::control::{Entry, use_store};
use crate::state::route::Route;

const HAS_CODE: &str = "I have a class code";

#[derive(PartialEq, Properties)]
pub struct EntryProps {
    pub entry: Entry,
}

#[component]
pub fn EntryDialog(&EntryProps { entry }: &EntryProps) -> Html {
    let session = use_session();
    let (entry, about) = match use_is_open() {
        true => (entry, "Projects that you made as a guest in this browser join your account."),
        false => (
            Entry::SignIn,
            "This service's administrator makes its accounts, and resets their passwords.",
        ),
    };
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
        <FormDialog {title} action={title} {on_submit} {on_close} footer={html! { <OtherEntries /> }}>
            <p>{about}</p>
            <Field name="name" label="Name or e-mail address" purpose="username" />
            <Field name="password" label="Password" {purpose} {hint} />
        </FormDialog>
    }
}

/// The ways in that need no password of Tussock's.
#[component]
fn OtherEntries() -> Html {
    let school = use_load((), || api::get::<Option<School>>("/school"));
    let error = use_store(|| None::<String>);
    let visit = error.action(|error| {
        error.set(None);
        error.spawn(async |error| error.set(visit_school().await.err().map(|it| it.message)));
    });
    let session = use_session();
    let close = session.action(|session| session.entry.set(None));
    html! {
        <div class="other-entries">
            if let Some(Some(School { name })) = school.value() {
                <button type="button" class="button" onclick={visit}>{format!("Sign in with {name}")}</button>
            }
            {slot(error.read().as_deref().map(alert))}
            <div class="other-entries-link" onclick={close}>
                // Leaving a project could lose typing that is not saved yet.
                if matches!(session.route.get(), Route::Project(_)) {
                    <a href={Route::Code.path()} target="_blank">{HAS_CODE}</a>
                } else {
                    <Link to={Route::Code}>{HAS_CODE}</Link>
                }
            </div>
        </div>
    }
}

async fn visit_school() -> api::Result<()> {
    let location = window().location();
    let path = location.pathname().unwrap_or_default();
    // The account's page is where a failed sign-in ends, and not what the user came for.
    let return_to = match Route::parse(&path) {
        Route::Account | Route::Code | Route::Unknown => Route::Home.path(),
        _ => [Ok(path), location.search(), location.hash()].into_iter().flatten().collect(),
    };
    let SchoolVisit { url } = api::post("/school/sign-ins", &SchoolSignIn { return_to }).await?;
    location.assign(&url).map_err(|_| api::unavailable("The school's address is not valid.".into()))
}
