//! The account's page: its password, its API tokens and its signing key.

use gloo_net::http::Method;
use tussock_api::account::{Account, IssuedToken, NewToken, PasswordChange, Token};
use tussock_api::deploy::SigningKey;
use yew::prelude::*;

use super::header::Header;
use super::widgets::{
    Field, FormDialog, Icon, Placeholder, alert, icon_button, loading, slot, submit, use_load,
    use_title,
};
use super::{use_identity, use_session};
use crate::browser::{ago, api};
use crate::control::{Entry, Identity};

#[component]
pub fn AccountPage() -> Html {
    use_title("Account".into());
    let sign_in = use_session().action(|session| session.entry.set(Some(Entry::SignIn)));
    let content = match use_identity() {
        Identity::Unknown => loading("your account"),
        Identity::Known(Account { name: Some(name), .. }) => html! {
            <>
                <h1>{"Account"}</h1>
                <Profile {name} />
                <Tokens />
                <Key />
            </>
        },
        _ => html! {
            <Placeholder title="You are not signed in" detail="Sign in to manage your password and API tokens.">
                <button class="button is-primary" onclick={sign_in}>{"Sign in"}</button>
            </Placeholder>
        },
    };
    html! { <><Header /><main class="page">{content}</main></> }
}

#[derive(PartialEq, Properties)]
struct ProfileProps {
    name: AttrValue,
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
    html! {
        <section aria-label="Profile">
            <ul class="card rows">
                <li>
                    <span class="row-title">{format!("Signed in as {}", props.name)}</span>
                    <span class="note" role="status">{changed.then_some("Password changed")}</span>
                    <button class="button" onclick={show(true).reform(drop)}>{"Change password"}</button>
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
                <span class="row-title">{&token.name}</span>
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
                finish(api::post("/tokens", &NewToken { name: fields.get("name") }).await.map(Some))
            });
            html! {
                <FormDialog title="New API token" action="Create" {on_submit} {on_close}>
                    <Field name="name" label="Name" hint="Say where it will be used." />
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
                <div class="card secret" role="status">
                    <p>{format!("Copy “{}” now. It is not shown again.", issued.token.name)}</p>
                    <code>{&issued.secret}</code>
                </div>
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

#[component]
fn Key() -> Html {
    let key = use_load((), || api::get::<SigningKey>("/signing-key"));
    let asking = use_state(|| false);
    let show = |open| {
        let asking = asking.clone();
        Callback::from(move |()| asking.set(open))
    };
    let reload = key.reload.clone();
    let on_submit = submit(async move |_| {
        api::command("/signing-key")
            .await
            .map(|()| reload.emit(()))
            .map_err(|problem| problem.message)
    });
    html! {
        <section aria-label="Signing key">
            <div class="section-head"><h2>{"Signing key"}</h2></div>
            <div class="card">
                {key.view("your key", |key| html! {
                    <ul class="rows">
                        <li>
                            <span class="row-title"><code>{format!("{:08x}", key.key_id)}</code></span>
                            <span class="note">{"Your boards install only what it has signed"}</span>
                            <button class="button" onclick={show(true).reform(drop)}>{"Replace"}</button>
                        </li>
                    </ul>
                })}
            </div>
            if *asking {
                <FormDialog title="Replace the signing key" action="Replace" {on_submit} on_close={show(false)}>
                    <p>{"Each board takes the new key with its next deploy, and then refuses the old one."}</p>
                </FormDialog>
            }
        </section>
    }
}
