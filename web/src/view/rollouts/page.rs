//! One rollout, as it goes.

use tussock_api::rollout::{Rollback, Rollout, RolloutState, Wave};
use yew::prelude::*;

use super::progress;
use super::targets::Targets;
use crate::browser::api;
use crate::state::fleet::progress::{describe_gates, name, reaches_more_boards};
use crate::state::format;
use crate::state::membership::Membership;
use crate::state::route::Route;
use crate::view::frame::use_workspace;
use crate::view::widgets::{
    Choice, CommandButton, FormButton, Link, OFTEN_MS, alert, attempt, badge, moment, posting,
    slot, use_poll, use_title,
};
use crate::view::{IdProps, use_session};

#[component]
pub fn RolloutPage(&IdProps { id }: &IdProps) -> Html {
    let rollout = use_poll::<Rollout>(format!("/rollouts/{id}"), OFTEN_MS);
    use_title(rollout.value().map_or("Rollout".into(), name));
    rollout.view("the rollout", |rollout| {
        let reason = rollout.reason.as_deref().map(|reason| match rollout.state {
            RolloutState::Halted => alert(reason),
            _ => html! { <p class="alert is-quiet">{reason}</p> },
        });
        html! {
            <>
                <div class="page-head">
                    <h1><Link to={Route::Rollouts}>{"Rollouts"}</Link>{name(rollout)}</h1>
                    <Tools rollout={rollout.clone()} />
                </div>
                <div class="page-facts">
                    <span role="status" aria-label="State">{badge(rollout.state)}</span>
                    <span>{"Started "}{moment(Some(rollout.created_ms))}{format!(" by {}", rollout.created_by)}</span>
                    <span>{format!("Changes {}", rollout.components.join(", "))}</span>
                    {rollout.undoes.map(|id| html! { <Link to={Route::Rollout(id)}>{"The rollout that it undoes"}</Link> })}
                </div>
                {slot(reason)}
                <section aria-label="Waves">
                    <ol class="waves">
                        <li class="card">
                            <h3>{"In all"}<span>{boards(rollout.counts.values().sum())}</span></h3>
                            {progress(&rollout.counts)}
                        </li>
                        {for (1..).zip(&rollout.waves).map(wave)}
                    </ol>
                    // Nothing halts a rollback.
                    if rollout.undoes.is_none() {
                        <p class="note">{format!(
                            "Each board soaks for {} s. It fails at {}. {} may fail without a halt.",
                            rollout.soak_seconds, describe_gates(&rollout.gates), boards(rollout.gates.failed_boards),
                        )}</p>
                    }
                </section>
                <Targets rollout={rollout.clone()} />
            </>
        }
    })
}

fn boards(count: u32) -> String {
    format::counted(count.into(), "board")
}

fn wave((number, wave): (u32, &Wave)) -> Html {
    html! {
        <li class={classes!("card", wave.opened_ms.is_none().then_some("is-closed"))}>
            <h3>{format!("Wave {number}")}<span>{boards(wave.counts.values().sum())}</span></h3>
            {progress(&wave.counts)}
        </li>
    }
}

#[derive(PartialEq, Properties)]
pub struct RolloutProps {
    pub rollout: Rollout,
}

#[component]
fn Tools(RolloutProps { rollout }: &RolloutProps) -> Html {
    let (session, id, state) = (use_session(), rollout.id, rollout.state);
    let disabled = !use_workspace().may_change();
    let command = |verb: &str| posting(format!("/rollouts/{id}/{verb}"));
    let roll_back = attempt(async move |fields| {
        let rollback = Rollback { component: fields.get("component") };
        let undoing: Rollout = api::post(&format!("/rollouts/{id}/rollback"), &rollback).await?;
        session.navigate(Route::Rollout(undoing.id));
        Ok(())
    });
    let options: Vec<_> = rollout.components.iter().map(|it| (it.clone(), it.clone())).collect();
    let goes_on = reaches_more_boards(rollout);
    let is_paused = state == RolloutState::Paused;
    html! {
        <>
            if goes_on || is_paused {
                <CommandButton label={if is_paused { "Resume" } else { "Pause" }} {disabled}
                    on_press={command(if is_paused { "resume" } else { "pause" })} />
            } else if state == RolloutState::Halted {
                <FormButton label="Resume" {disabled} title="Resume after the halt" action="Resume"
                    on_submit={command("resume")}>
                    <p>{"The boards that failed are accepted as they are, and the others go on."}</p>
                </FormButton>
            }
            if goes_on || is_paused || state == RolloutState::Halted {
                <FormButton label="Abort" {disabled} title="Abort the rollout" action="Abort" destructive=true
                    on_submit={command("abort")}>
                    <p>{"Boards that have confirmed it keep it, and no other takes it."}</p>
                </FormButton>
            }
            if rollout.undoes.is_none() && !options.is_empty() {
                <FormButton label="Roll back" {disabled} title="Roll back one component" action="Roll back"
                    destructive=true on_submit={roll_back}>
                    <p>{"This ends the rollout. Each board that took the component gets the version that it had before, and keeps the rest."}</p>
                    <Choice name="component" label="Component" {options} />
                </FormButton>
            }
        </>
    }
}
