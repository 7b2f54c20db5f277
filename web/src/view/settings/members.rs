//! An organisation's members, and those who are invited.

use gloo_net::http::Method;
use tussock_api::limits::INVITATION_DAYS;
use tussock_api::workspace::{
    Invitation, IssuedInvitation, Member, NewInvitation, Role, RoleChange,
};
use yew::prelude::*;

use crate::browser::{api, date_time, origin};
use crate::control::use_store;
use crate::state::membership::{Membership, ROLES};
use crate::state::route::Route;
use crate::state::words::{from_slug, slug, title};
use crate::view::frame::use_workspace;
use crate::view::widgets::{
    Choice, Field, Fields, FormButton, Placeholder, SELDOM_MS, attempt, choices, deleting, secret,
    section, slot, use_poll,
};

fn role_field(role: Role) -> Html {
    html! {
        <>
            <Choice name="role" label="Role" options={choices(None, &ROLES)} value={slug(role)} />
            <p class="note">
                {"A viewer looks. A developer also edits, flashes, releases and rolls out. \
                  An owner also manages members, the signing key and the webhook."}
            </p>
        </>
    }
}

fn chosen_role(fields: &Fields) -> Role {
    from_slug(&fields.get("role")).unwrap_or(Role::Viewer)
}

#[component]
pub fn Members() -> Html {
    let workspace = use_workspace();
    let path = format!("/workspaces/{}/members", workspace.id);
    let members = use_poll::<Vec<Member>>(path.clone(), SELDOM_MS);
    let row = |member: &Member| {
        let (path, name) = (format!("{path}/{}", member.id), &member.name);
        let remove = deleting(path.clone());
        let change = attempt(async move |fields| {
            Ok(api::send(Method::PUT, &path, &RoleChange { role: chosen_role(&fields) }).await?)
        });
        html! {
            <li key={member.id.to_string()}>
                <span class="row-title" title={format!("Joined {}", date_time(member.joined_ms))}>{name}</span>
                <span class="note">{title(member.role)}</span>
                if workspace.may_manage() {
                    <FormButton label="Change role" subject={format!("of {name}")} class="is-small"
                        title={format!("Role of {name}")} action="Change" on_submit={change}>
                        {role_field(member.role)}
                    </FormButton>
                    <FormButton label="Remove" subject={name.clone()} class="is-small" title="Remove member"
                        action="Remove" destructive=true on_submit={remove}>
                        <p>{format!("{name} loses access at once. What they made here stays.")}</p>
                    </FormButton>
                }
            </li>
        }
    };
    let list = members
        .view("the members", |all| html! { <ul class="rows">{for all.iter().map(row)}</ul> });
    section("Members", html! {}, html! { <div class="card">{list}</div> })
}

#[component]
pub fn Invitations() -> Html {
    let workspace = use_workspace();
    let path = format!("/workspaces/{}/invitations", workspace.id);
    let invitations = use_poll::<Vec<Invitation>>(path.clone(), SELDOM_MS);
    let issued = use_store(|| None::<IssuedInvitation>);
    let (target, made) = (path.clone(), issued.clone());
    let on_submit = attempt(async move |fields| {
        let new = NewInvitation { name: fields.get("name"), role: chosen_role(&fields) };
        made.set(Some(api::post(&target, &new).await?));
        Ok(())
    });
    let tools = html! {
        <FormButton label="Invite" title="Invite a member" action="Make a link" {on_submit}>
            <Field name="name" label="For" hint="Only a reminder: whoever has the link can join." />
            {role_field(Role::Developer)}
        </FormButton>
    };
    let row = |it: &Invitation| {
        html! {
            <li key={it.id.to_string()}>
                <span class="row-title">{&it.name}</span>
                <span class="note">{format!("{}, until {}", title(it.role), date_time(it.expires_ms))}</span>
                <FormButton label="Revoke" subject={it.name.clone()} class="is-small" title="Revoke invitation"
                    action="Revoke" destructive=true on_submit={deleting(format!("{path}/{}", it.id))}>
                    <p>{format!("The link for {} stops working.", it.name)}</p>
                </FormButton>
            </li>
        }
    };
    let is_open = |issued: &IssuedInvitation| {
        invitations.value().is_some_and(|all| all.iter().any(|it| it.id == issued.invitation.id))
    };
    let link = issued.get().filter(is_open).map(|IssuedInvitation { invitation, secret: text }| {
        let explanation = format!(
            "Send this to {}. It works once, for {INVITATION_DAYS} days, and is not shown again.",
            invitation.name
        );
        secret(explanation, &format!("{}{}#{text}", origin(), Route::Join.path()))
    });
    let list = invitations.view("the invitations", |all| match all.is_empty() {
        true => html! { <Placeholder title="No open invitations" detail="An invitation is a link that works once." /> },
        false => html! { <ul class="rows">{for all.iter().map(row)}</ul> },
    });
    section("Invitations", tools, html! { <>{slot(link)}<div class="card">{list}</div></> })
}
