//! A class's students, and the code by which others join.

use gloo_net::http::Method;
use tussock_api::class::{Card, Cards, Student, StudentEdit};
use yew::prelude::*;

use super::cards::card;
use super::roster::RosterDialog;
use super::use_class;
use crate::browser::{api, origin};
use crate::state::class::filled;
use crate::state::format;
use crate::state::membership::Membership;
use crate::state::route::Route;
use crate::view::frame::use_workspace;
use crate::view::use_session;
use crate::view::widgets::{
    CommandButton, Dialog, Field, FormButton, Placeholder, SELDOM_MS, attempt, deleting, moment,
    posting, section, slot, table, use_poll,
};

#[component]
pub fn Students() -> Html {
    let (session, class, may_change) = (use_session(), use_class(), use_workspace().may_change());
    let students = use_poll::<Vec<Student>>(format!("/classes/{}/students", class.id), SELDOM_MS);
    let (is_importing, issued) = (use_state(|| false), use_state(|| None::<Card>));
    let list = students.view("the students", |all| match all.is_empty() {
        true => html! {
            <Placeholder title="No students yet" detail="Import your gradebook's export as it is, or let them join by a code." />
        },
        false => table(
            &["Seat", "Name", "ID", "E-mail address", "Last here", ""],
            all.iter().map(|student| row(student, may_change, issued.setter())),
        ),
    });
    let (open, close, dismiss) = (is_importing.setter(), is_importing.setter(), issued.setter());
    let on_close = session.action(move |session| {
        close.set(false);
        session.refresh();
    });
    let tools = html! {
        <>
            <span class="note">{students.value().map(|all| format::counted(all.len() as u64, "student"))}</span>
            <button class="button is-primary" disabled={!may_change} onclick={move |_| open.set(true)}>{"Import a roster"}</button>
        </>
    };
    let new_card = issued.as_ref().map(|issued| {
        html! {
            <Dialog title="New sign-in card" on_close={move |()| dismiss.set(None)}>
                {card(&class.name, issued)}
                <p>{"You can print it under Sign-in cards."}</p>
            </Dialog>
        }
    });
    html! {
        <>
            {slot(may_change.then(|| html! { <JoinCode /> }))}
            {section("Students", tools, html! { <div class="card">{list}</div> })}
            {slot(is_importing.then(|| html! { <RosterDialog class={class.id} {on_close} /> }))}
            {slot(new_card)}
        </>
    }
}

fn row(student: &Student, may_change: bool, issued: UseStateSetter<Option<Card>>) -> Html {
    let (id, name, disabled) = (student.id, &student.name, !may_change);
    let edit = attempt(async move |fields| {
        let edit = StudentEdit { name: fields.get("name"), seat: filled(&fields.get("seat")) };
        Ok(api::send(Method::PUT, &format!("/students/{id}"), &edit).await?)
    });
    let renew = attempt(async move |_| {
        issued.set(Some(api::post_empty(&format!("/students/{id}/card")).await?));
        Ok(())
    });
    html! {
        <tr key={id.to_string()}>
            <td>{student.seat.clone()}</td>
            <th scope="row">{name}<small>{student.account.as_ref().map(|it| format!("Also signs in as {it}"))}</small></th>
            <td>{student.school_id.clone()}</td>
            <td>{student.email.clone()}</td>
            <td>{moment(student.last_seen_ms)}</td>
            <td>
                <div class="actions">
                    <FormButton label="Edit" subject={name.clone()} class="is-small" {disabled} title="Edit student"
                        action="Save" on_submit={edit}>
                        <Field name="name" label="Name" initial={name.clone()} />
                        <Field name="seat" label="Seat" initial={student.seat.clone().unwrap_or_default()} required=false
                            hint="Whoever has it gives it up. With no seat, they use a virtual board." />
                    </FormButton>
                    <FormButton label="New code" subject={format!("for {name}")} class="is-small" {disabled}
                        title="New code" action="Make a new code" on_submit={renew}>
                        <p>{format!("The card of {name} stops working, and they are signed out everywhere. Their work stays.")}</p>
                        if let Some(account) = &student.account {
                            <p>{format!("The account {account} no longer reaches it.")}</p>
                        }
                    </FormButton>
                    <FormButton label="Remove" subject={name.clone()} class="is-small" {disabled} title="Remove student"
                        action="Remove" destructive=true on_submit={deleting(format!("/students/{id}"))}>
                        <p>{format!("{name} goes for good, with their card and all of their work, collected work too.")}</p>
                    </FormButton>
                </div>
            </td>
        </tr>
    }
}

#[component]
fn JoinCode() -> Html {
    let class = use_class().id;
    let cards = use_poll::<Cards>(format!("/classes/{class}/cards"), SELDOM_MS);
    let path = format!("/classes/{class}/join-code");
    let content = cards.view("the join code", |Cards { join_code, .. }| {
        let text = match join_code {
            Some(_) => format!(
                "Anyone who types it at {}{} joins as a new student.",
                origin(),
                Route::Code.path()
            ),
            None => "There is none, so only those with a card come in.".to_owned(),
        };
        let label = if join_code.is_some() { "Change the code" } else { "Make a join code" };
        html! {
            <ul class="rows">
                <li>
                    <span class="row-title">{"Join code"}<small>{text}</small></span>
                    <code class="class-code">{join_code.clone()}</code>
                    <CommandButton {label} on_press={posting(path.clone())} />
                    if join_code.is_some() {
                        <CommandButton label="End the code" on_press={deleting(path)} />
                    }
                </li>
            </ul>
        }
    });
    html! { <section aria-label="Join code"><div class="card">{content}</div></section> }
}
