//! A workspace's settings: who is in it, where it reports to, and who did what.

mod alerts;
mod audit;
mod key;
mod members;

use gloo_net::http::Method;
use tussock_api::workspace::NewWorkspace;
use yew::prelude::*;

pub use self::key::Key;
use super::frame::use_workspace;
use super::use_session;
use super::widgets::{Field, FormButton, attempt, use_title};
use crate::browser::api;
use crate::state::membership::Membership;
use crate::state::route::Route;
use crate::state::words::slug;

#[component]
pub fn SettingsPage() -> Html {
    use_title("Settings".into());
    let workspace = use_workspace();
    let (is_shared, may_manage) = (workspace.organisation().is_some(), workspace.may_manage());
    let standing = match is_shared {
        true => format!("An organisation. Your role is {}.", slug(workspace.role)),
        false => "Your own workspace. To share projects and boards, sign up and make an organisation in the header.".into(),
    };
    html! {
        <>
            <div class="page-head">
                <h1>{workspace.title()}</h1>
                if is_shared {
                    <Tools />
                }
            </div>
            <p class="page-facts">{standing}</p>
            if is_shared {
                <div class="columns is-even">
                    <members::Members />
                    if may_manage {
                        <members::Invitations />
                    }
                </div>
            }
            <div class="columns is-even">
                if may_manage {
                    <alerts::WebhookView />
                }
                <alerts::Metrics />
            </div>
            if may_manage && is_shared {
                <Key path={workspace.path("/signing-key")} boards="The organisation's boards" />
            }
            if workspace.may_change() {
                <audit::Audit />
            }
        </>
    }
}

#[component]
fn Tools() -> Html {
    let (session, workspace) = (use_session(), use_workspace());
    let (id, name) = (workspace.id, workspace.title().to_owned());
    let rename = attempt(async move |fields| {
        let new = NewWorkspace { name: fields.get("name") };
        Ok(api::send(Method::PATCH, &format!("/workspaces/{id}"), &new).await?)
    });
    let part = |deletes: bool| {
        let session = session.clone();
        attempt(async move |_| {
            match deletes {
                true => api::delete(&format!("/workspaces/{id}")).await?,
                false => api::command(&format!("/workspaces/{id}/leave")).await?,
            }
            session.navigate_in(None, Route::Home);
            Ok(())
        })
    };
    html! {
        <>
            <FormButton label="Leave" title="Leave the organisation" action="Leave" destructive=true on_submit={part(false)}>
                <p>{format!("You need a new invitation to come back to “{name}”.")}</p>
            </FormButton>
            if workspace.may_manage() {
                <FormButton label="Rename" title="Rename the organisation" action="Rename" on_submit={rename}>
                    <Field name="name" label="Name" initial={name.clone()} />
                </FormButton>
                <FormButton label="Delete" title="Delete the organisation" action="Delete" destructive=true on_submit={part(true)}>
                    <p>{format!("“{name}” goes for good, with its audit log. It must have no projects or boards left.")}</p>
                </FormButton>
            }
        </>
    }
}
