//! Where an invitation's link leads.

use tussock_api::account::Account;
use tussock_api::workspace::NewMembership;
use yew::prelude::*;

use super::header::Header;
use super::widgets::{CommandButton, Placeholder, alert, attempt, loading, slot, use_title};
use super::{use_identity, use_session};
use crate::browser::{api, window};
use crate::control::{Entry, Identity, use_watch};
use crate::state::route::Route;

fn secret() -> String {
    window().location().hash().unwrap_or_default().trim_start_matches('#').into()
}

#[component]
pub fn JoinPage() -> Html {
    use_title("Invitation".into());
    let session = use_session();
    use_watch(session.notice.watchers());
    let open = |entry| session.action(move |session| session.entry.set(Some(entry)));
    let joiner = session.clone();
    let on_press = attempt(async move |_| {
        let joined = api::post("/memberships", &NewMembership { secret: secret() }).await?;
        joiner.enter_organisation(&joined, Route::Home).await;
        Ok(())
    });
    let title = "You are invited to an organisation";
    let content = match use_identity() {
        _ if secret().is_empty() => html! {
            <Placeholder title="This link is not whole" detail="Open all of it, with what follows the #." />
        },
        Identity::Unknown => loading("your account"),
        Identity::Known(Account { name: Some(name), .. }) => html! {
            <Placeholder {title} detail={format!("You join as {name}, and its members see that name.")}>
                <CommandButton label="Join" class="is-primary" {on_press} />
                {slot(session.notice.get().as_deref().map(alert))}
            </Placeholder>
        },
        _ => html! {
            <Placeholder {title} detail="Members have accounts, so sign up or sign in first.">
                <div class="actions">
                    <button class="button" onclick={open(Entry::SignIn)}>{"Sign in"}</button>
                    <button class="button is-primary" onclick={open(Entry::SignUp)}>{"Sign up"}</button>
                </div>
            </Placeholder>
        },
    };
    html! { <><Header /><main class="page">{content}</main></> }
}
