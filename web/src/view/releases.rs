//! A workspace's releases, and making one.

use tussock_api::release::{Component, NewRelease, Release};
use tussock_api::workspace::Workspace;
use yew::prelude::*;

use super::frame::use_workspace;
use super::projects::{ProjectChoice, build_chosen};
use super::use_session;
use super::widgets::{
    Field, FormButton, Link, Placeholder, SELDOM_MS, attempt, moment, posting, table, use_poll,
    use_title,
};
use crate::browser::api;
use crate::control::{Handle, Ide, Trouble, build_project};
use crate::state::fleet::versions::short_hash;
use crate::state::format;
use crate::state::membership::Membership;
use crate::state::route::Route;

#[component]
pub fn ReleasesPage() -> Html {
    use_title("Releases".into());
    let workspace = use_workspace();
    let releases = use_poll::<Vec<Release>>(workspace.path("/releases"), SELDOM_MS);
    let list = releases.view("the releases", |releases| match releases.is_empty() {
        true => html! {
            <Placeholder title="No releases yet"
                detail="A release is a project's tasks and handlers, built, named and never changed again." />
        },
        false => table(
            &["Release", "Components", "Source", "Made", ""],
            releases.iter().map(|release| row(release, workspace.may_change())),
        ),
    });
    html! {
        <>
            <div class="page-head"><h1>{"Releases"}</h1><ReleaseButton {workspace} /></div>
            <section aria-label="Releases"><div class="card">{list}</div></section>
        </>
    }
}

fn row(release: &Release, may_change: bool) -> Html {
    let component = |it: &Component| {
        let kind = if it.is_handler { "handler" } else { "task" };
        html! {
            <li>
                {&it.name}{" "}<code title={it.hash.clone()}>{short_hash(&it.hash)}</code>
                <span class="note">{format!(" {kind}, {}", format::bytes(it.bytes.into()))}</span>
            </li>
        }
    };
    html! {
        <tr key={release.id.to_string()}>
            <th scope="row">{&release.name}<small class="notes">{&release.notes}</small></th>
            <td><ul>{for release.components.iter().map(component)}</ul></td>
            <td>
                <Link to={Route::Project(release.project)}>{&release.project_name}</Link>
                <small>{format!("Version {}, for {}", release.version, release.board_type)}</small>
            </td>
            <td>{moment(Some(release.created_ms))}<small>{format!("by {}", release.created_by)}</small></td>
            <td>
                <div class="actions">
                    if release.withdrawn_ms.is_some() {
                        <span class="badge is-warning">{"Withdrawn "}{moment(release.withdrawn_ms)}</span>
                    } else {
                        <Link class="button" to={Route::NewRollout(Some(release.id))}>{"Roll out"}</Link>
                        <FormButton label="Withdraw" subject={release.name.clone()} disabled={!may_change}
                            title="Withdraw release" action="Withdraw" destructive=true
                            on_submit={posting(format!("/releases/{}/withdraw", release.id))}>
                            <p>{format!(
                                "The rollouts of “{}” are aborted, and no further board takes it. Boards that have it keep it.",
                                release.name,
                            )}</p>
                        </FormButton>
                    }
                </div>
            </td>
        </tr>
    }
}

#[derive(PartialEq, Properties)]
pub struct ReleaseButtonProps {
    pub workspace: Workspace,
    /// The open project. Without one, the form asks which.
    #[prop_or_default]
    pub ide: Option<Handle<Ide>>,
}

#[component]
pub fn ReleaseButton(ReleaseButtonProps { workspace, ide }: &ReleaseButtonProps) -> Html {
    let (session, home, open) = (use_session(), workspace.clone(), ide.clone());
    let on_submit = attempt(async move |fields| {
        let build = match &open {
            Some(ide) if !ide.save_and_wait().await => {
                return Err(Trouble("The project is not saved. Settle that first.".into()));
            }
            Some(ide) => build_project(ide.id, || fields.is_open()).await?,
            None => build_chosen(&home, &fields).await?,
        };
        let new = NewRelease { name: fields.get("name"), build, notes: fields.get("notes") };
        api::post::<Release>(&home.path("/releases"), &new).await?;
        if open.is_some() {
            session.navigate(Route::Releases);
        }
        Ok(())
    });
    let (label, class) =
        if ide.is_some() { ("Release…", "") } else { ("New release", "is-primary") };
    html! {
        <FormButton {label} {class} disabled={!workspace.may_change()} title="New release"
            action="Release" waiting="Building…" {on_submit}>
            <p>{"The project is built as it is now. Its loaded tasks and handlers are the release."}</p>
            if ide.is_none() {
                <ProjectChoice />
            }
            <Field name="name" label="Name" hint="Such as 1.4.0." />
            <div class="field"><label>{"Notes"}<textarea name="notes" rows="3" /></label></div>
        </FormButton>
    }
}
