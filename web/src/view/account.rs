//! The account's page: its password, its API tokens and its signing key.

use gloo_net::http::Method;
use tussock_api::account::{Account, AccountKind, IssuedToken, NewToken, PasswordChange, Token};
use tussock_api::school::{REFUSAL_PAGE, SchoolRefusal};
use tussock_api::workspace::Workspace;
use yew::prelude::*;

use super::header::{Header, Sections};
use super::settings::Key;
use super::widgets::{
    Choice, Field, FormDialog, Icon, Placeholder, alert, choices, icon_button, loading, secret,
    slot, submit, use_load, use_title,
};
use super::{use_identity, use_session, use_workspaces};
use crate::browser::{ago, api, date_time, window};
use crate::control::{Entry, Identity};
use crate::state::membership::{Membership, ROLES};
use crate::state::words::{from_slug, slug};

#[component]
pub fn AccountPage() -> Html {
    use_title("Account".into());
    let sign_in = use_session().action(|session| session.entry.set(Some(Entry::SignIn)));
    let refusal = school_refusal();
    let content = match use_identity() {
        Identity::Unknown => loading("your account"),
        Identity::Known(Account { name: Some(name), kind, .. }) => html! {
            <>
                <h1>{"Account"}</h1>
                <Profile {name} {kind} />
                if kind != AccountKind::Card {
                    <Tokens />
                    <Key path="/signing-key" boards="Your personal boards" />
                }
            </>
        },
        _ if refusal.is_some() => html! {
            <Placeholder title="Your school's sign-in did not work" detail={refusal.unwrap_or_default()}>
                <button class="button is-primary" onclick={sign_in}>{"Sign in"}</button>
            </Placeholder>
        },
        _ => html! {
            <Placeholder title="You are not signed in" detail="Sign in to manage your password and API tokens.">
                <button class="button is-primary" onclick={sign_in}>{"Sign in"}</button>
            </Placeholder>
        },
    };
    html! { <><Header><Sections /></Header><main class="page">{content}</main></> }
}

/// Why the school's sign-in has sent the browser here, if it has.
fn school_refusal() -> Option<&'static str> {
    let location = window().location();
    let address = location.pathname().ok()? + &location.search().ok()?;
    Some(match from_slug(address.strip_prefix(REFUSAL_PAGE)?)? {
        SchoolRefusal::Stale => {
            "That sign-in is too old, already used, or from another browser. Sign in again, with cookies allowed."
        }
        SchoolRefusal::Denied => {
            "The sign-in was cancelled, or your school does not let this account use Tussock. Try again, or ask your teacher."
        }
        SchoolRefusal::Rejected => {
            "The school's answer could not be confirmed. Try again. If it fails again, the server's log tells its administrator why."
        }
        SchoolRefusal::Disabled => "This account is disabled. Ask the service's administrator.",
        SchoolRefusal::Unavailable => {
            "The sign-in could not be finished just now. Try again in a moment, or use a class code."
        }
    })
}

#[derive(PartialEq, Properties)]
struct ProfileProps {
    name: AttrValue,
    kind: AccountKind,
}

#[component]
fn Profile(props: &ProfileProps) -> Html {
    let changing = use_state(|| false);
    let changed = use_state(|| false);
    let error = use_state(|| None::<String>);
    let set_error = error.setter();
    let sign_out = use_session().action(move |session| {
        let set_error = set_error.clone();
        session.spawn(async move |session| {
            set_error.set(session.sign_out().await.err().map(|problem| problem.message));
        });
    });
    let set_changed = changed.setter();
    let on_submit = submit(async move |fields| {
        let change = PasswordChange { current: fields.get("current"), new: fields.get("new") };
        let result = api::send(Method::PUT, "/account/password", &change).await;
        result.map(|()| set_changed.set(true)).map_err(|problem| problem.message)
    });
    let show = |open| {
        let changing = changing.clone();
        Callback::from(move |()| changing.set(open))
    };
    let means = match props.kind {
        AccountKind::Card => {
            Some("With a class's sign-in card. If you lose it, your teacher can make a new one.")
        }
        AccountKind::School => {
            Some("With your school's account. On a shared computer, sign out of that too.")
        }
        AccountKind::Guest | AccountKind::Password => None,
    };
    html! {
        <section aria-label="Profile">
            <ul class="card rows">
                <li>
                    <span class="row-title">{format!("Signed in as {}", props.name)}<small>{means}</small></span>
                    <span class="note" role="status">{changed.then_some("Password changed")}</span>
                    if props.kind == AccountKind::Password {
                        <button class="button" onclick={show(true).reform(drop)}>{"Change password"}</button>
                    }
                    <button class="button" onclick={sign_out}>{"Sign out"}</button>
                </li>
            </ul>
            {slot(error.as_deref().map(alert))}
            if *changing {
                <FormDialog title="Change password" action="Change" {on_submit} on_close={show(false)}>
                    <p>{"This signs you out everywhere else."}</p>
                    <Field name="current" label="Current password" purpose="current-password" />
                    <Field name="new" label="New password" purpose="new-password" />
                </FormDialog>
            }
        </section>
    }
}

#[derive(Clone)]
enum Asking {
    Create,
    Revoke(Token),
}

#[component]
fn Tokens() -> Html {
    let tokens = use_load((), || api::get::<Vec<Token>>("/tokens"));
    let asking = use_state(|| None);
    let workspaces = use_workspaces().unwrap_or_default();
    let issued = use_state(|| None::<IssuedToken>);
    let ask = |question: Option<Asking>| {
        let asking = asking.clone();
        Callback::from(move |()| asking.set(question.clone()))
    };
    let row = |token: &Token| {
        let used = token.last_used_ms.map_or("never used".into(), |at| format!("used {}", ago(at)));
        let revoke = ask(Some(Asking::Revoke(token.clone()))).reform(drop);
        html! {
            <li key={token.id.to_string()}>
                <span class="row-title">{&token.name}<small>{reach(token, &workspaces)}</small></span>
                <span class="note">{format!("Made {}, {used}", ago(token.created_ms))}</span>
                {icon_button(Icon::Trash, format!("Revoke {}", token.name), revoke)}
            </li>
        }
    };
    let (reload, set_issued, on_close) = (tokens.reload.clone(), issued.setter(), ask(None));
    let finish = move |result: api::Result<Option<IssuedToken>>| {
        set_issued.set(result.map_err(|problem| problem.message)?);
        reload.emit(());
        Ok(())
    };
    let dialog = (*asking).clone().map(|asking| match asking {
        Asking::Create => {
            let on_submit = submit(async move |fields| {
                let days = Some(fields.get("days")).filter(|days| !days.trim().is_empty());
                let days = days.map(|days| days.trim().parse()).transpose();
                let new = NewToken {
                    name: fields.get("name"),
                    workspace: fields.get("workspace").parse().ok(),
                    role: from_slug(&fields.get("role")),
                    days: days.map_err(|_| "Give the days as a whole number, or leave them empty.")?,
                };
                finish(api::post("/tokens", &new).await.map(Some))
            });
            let named = workspaces.iter().map(|it| (it.id.to_string(), it.title().to_owned()));
            let options: Vec<_> = [(String::new(), "All of mine".into())].into_iter().chain(named).collect();
            html! {
                <FormDialog title="New API token" action="Create" {on_submit} {on_close}>
                    <Field name="name" label="Name" hint="Say where it will be used." />
                    <Choice name="workspace" label="Workspace" {options} />
                    <Choice name="role" label="At most the role of" options={choices(Some("My own"), &ROLES)} />
                    <Field name="days" label="Days" hint="Empty for one that works until it is revoked." required=false />
                </FormDialog>
            }
        }
        Asking::Revoke(Token { id, name, .. }) => {
            let on_submit = submit(async move |_| {
                finish(api::delete(&format!("/tokens/{id}")).await.map(|()| None))
            });
            html! {
                <FormDialog title="Revoke token" action="Revoke" destructive=true {on_submit} {on_close}>
                    <p>{format!("Whatever uses “{name}” loses access at once.")}</p>
                </FormDialog>
            }
        }
    });
    html! {
        <section aria-label="API tokens">
            <div class="section-head">
                <h2>{"API tokens"}</h2>
                <button class="button" onclick={ask(Some(Asking::Create)).reform(drop)}>
                    {Icon::Plus.html()}{"New token"}
                </button>
            </div>
            if let Some(issued) = &*issued {
                {secret(format!("Copy “{}” now. It is not shown again.", issued.token.name), &issued.secret)}
            }
            <div class="card">
                {tokens.view("your tokens", |tokens| match tokens.is_empty() {
                    true => html! { <Placeholder title="No tokens" detail="A token lets a script act as you." /> },
                    false => html! { <ul class="rows">{for tokens.iter().map(row)}</ul> },
                })}
            </div>
            <p class="note">
                {"Send a token as "}<code>{"Authorization: Bearer TOKEN"}</code>{". See the "}
                <a href={format!("{}/openapi.json", tussock_api::BASE)}>{"API's description"}</a>{"."}
            </p>
            {slot(dialog)}
        </section>
    }
}

/// Where a token works, as what, and for how long.
fn reach(token: &Token, workspaces: &[Workspace]) -> String {
    let named = workspaces.iter().find(|it| Some(it.id) == token.workspace);
    let mut text = match (token.workspace, named) {
        (None, _) => "In all your workspaces".into(),
        (_, Some(workspace)) => format!("Only in {}", workspace.title()),
        (_, None) => "Only in an organisation that you have left".into(),
    };
    text.extend(token.role.map(|role| format!(", at most as {}", slug(role))));
    text.extend(token.expires_ms.map(|at| format!(", until {}", date_time(at))));
    text
}
