//! The form that starts a rollout, beside its preview.

use tussock_api::Uuid;
use tussock_api::fleet::Fleet;
use tussock_api::release::{Component, Release};
use tussock_api::rollout::Rollout;
use yew::prelude::*;

use super::preview::PreviewView;
use crate::browser::{api, random_id};
use crate::control::{Handle, Store, use_store};
use crate::state::fleet::plan::Plan;
use crate::state::membership::Membership;
use crate::state::route::Route;
use crate::view::fleet::counted;
use crate::view::frame::use_workspace;
use crate::view::use_session;
use crate::view::widgets::{
    Choice, CommandButton, Link, Placeholder, SELDOM_MS, attempt, section, typed, use_poll,
    use_title,
};

#[derive(PartialEq, Properties)]
pub struct NewRolloutProps {
    pub release: Option<Uuid>,
}

#[component]
pub fn NewRolloutPage(&NewRolloutProps { release }: &NewRolloutProps) -> Html {
    use_title("New rollout".into());
    let (session, workspace) = (use_session(), use_workspace());
    let releases = use_poll::<Vec<Release>>(workspace.path("/releases"), SELDOM_MS);
    let fleet = use_poll::<Fleet>(workspace.path("/fleet"), SELDOM_MS);
    let plan = use_store(|| Plan::new(release));
    // However often Start is pressed on this visit, and whichever answers are lost, one rollout starts.
    let key = *use_memo((), |()| random_id());
    releases.view("the releases", |releases| {
        let Some(release) = plan.update_quietly(|plan| plan.settle_on(releases)) else {
            return html! {
                <Placeholder title="No release to roll out" detail="There is none, or this one was withdrawn.">
                    <Link class="button" to={Route::Releases}>{"Go to the releases"}</Link>
                </Placeholder>
            };
        };
        let (started, scope) = (plan.get(), plan.read().scope(release));
        let (path, wanted) = (workspace.path("/rollouts"), scope.clone());
        let on_press = attempt(async move |_| {
            let rollout: Rollout = api::post(&path, &started.request(wanted?, key)?).await?;
            session.navigate(Route::Rollout(rollout.id));
            Ok(())
        });
        let disabled = !workspace.may_change() || scope.is_err();
        html! {
            <>
                <div class="page-head">
                    <h1><Link to={Route::Rollouts}>{"Rollouts"}</Link>{"New rollout"}</h1>
                    <CommandButton label="Start rollout" class="is-primary" {disabled} {on_press} />
                </div>
                <div class="columns is-even">
                    <div class="plan">
                        {scope_fields(&plan, releases, release, fleet.value())}
                        {pace_fields(&plan)}
                    </div>
                    <PreviewView {scope} plan={plan.get()} />
                </div>
            </>
        }
    })
}

fn scope_fields(
    plan: &Handle<Store<Plan>>,
    all: &[Release],
    release: &Release,
    fleet: Option<&Fleet>,
) -> Html {
    let set = |change: fn(&mut Plan, String)| {
        plan.callback(move |plan, text| plan.update(|plan| change(plan, text)))
    };
    let offered = all.iter().filter(|it| it.withdrawn_ms.is_none());
    let options: Vec<_> = offered.map(|it| (it.id.to_string(), it.name.clone())).collect();
    let component = |Component { name, .. }: &Component| {
        let (checked, toggled) = (!plan.read().left_out.contains(name), name.clone());
        let onchange = set(Plan::toggle).reform(move |_| toggled.clone());
        html! { <label><input type="checkbox" {checked} {onchange} />{name}</label> }
    };
    let (groups, tags) = fleet.map(|it| (it.groups.clone(), it.tags.clone())).unwrap_or_default();
    let meaning = match plan.read().left_out.is_empty() {
        true => "The boards get exactly these, and lose any others.",
        false => "Only the ticked ones change. The boards keep all else.",
    };
    let content = html! {
        <div class="card fields">
            <Choice name="release" label="Release" {options} value={release.id.to_string()}
                on_change={set(|plan, id| (plan.release, plan.left_out) = (id.parse().ok(), Default::default()))} />
            <Choice name="group" label="Group" options={counted("Any group", &groups)}
                on_change={set(|plan, group| plan.group = group)} />
            <Choice name="tag" label="Tag" options={counted("Any tag", &tags)}
                on_change={set(|plan, tag| plan.tag = tag)} />
            <div class="ticks" role="group" aria-label="Components">
                <>{for release.components.iter().map(component)}</>
                <small>{meaning}</small>
            </div>
        </div>
    };
    section("What goes where", html! {}, content)
}

fn pace_fields(plan: &Handle<Store<Plan>>) -> Html {
    let field = |label: &'static str, hint: &'static str, text: fn(&mut Plan) -> &mut String| {
        let value = plan.update_quietly(|plan| text(plan).clone());
        let oninput = plan.callback(move |plan, event: InputEvent| {
            plan.update(|plan| *text(plan) = typed(&event));
        });
        html! {
            <div class="field">
                <label>{label}<input autocomplete="off" {value} {oninput} /></label>
                <small>{hint}</small>
            </div>
        }
    };
    let content = html! {
        <div class="card fields">
            {field("Waves", "One more takes the rest.", |plan| &mut plan.waves)}
            {field("Soak time, seconds", "For each board.", |plan| &mut plan.soak_seconds)}
            {field("Boards that may fail", "One more halts it.", |plan| &mut plan.failed_boards)}
            {field("More faults an hour", "Empty for no limit.", |plan| &mut plan.faults_per_hour)}
            {field("More misses an hour", "Of deadlines. Empty for no limit.", |plan| &mut plan.missed_per_hour)}
            {field("Silence, seconds", "Once its update has begun.", |plan| &mut plan.silence_seconds)}
            {field("Rise of p99, percent", "Empty for no limit.", |plan| &mut plan.p99_percent)}
            {field("Rise that always passes, µs", "Whatever its percentage.", |plan| &mut plan.p99_slack_us)}
        </div>
    };
    let note = html! { <span class="note">{"Each board is compared with itself before"}</span> };
    section("Waves and gates", note, content)
}
