//! The template gallery and the user's projects.

use gloo_net::http::Method;
use tussock_api::project::{NewProject, ProjectSummary, Rename, Template};
use yew::prelude::*;

use super::header::{Header, Sections};
use super::widgets::{
    Field, FormDialog, Icon, Link, Placeholder, alert, icon_button, loading, slot, submit,
    use_load, use_title,
};
use super::{use_identity, use_session, use_workspaces};
use crate::browser::{ago, api};
use crate::control::Identity;
use crate::state::membership::{Membership, ONLY_VIEWS};
use crate::state::route::{Route, within};

#[component]
pub fn Home() -> Html {
    use_title("Projects".into());
    let identity = use_identity();
    let is_guest = matches!(&identity, Identity::Known(account) if account.name.is_none());
    let session = use_session();
    use_workspaces();
    let (path, workspace) = (within("/projects", session.organisation.get()), session.workspace());
    let only_views = workspace.as_ref().is_some_and(|it| !it.may_change());
    let projects = match identity {
        Identity::Unknown => loading("your projects"),
        Identity::Nobody => no_projects(),
        Identity::Known(account) => {
            html! { <Projects key={format!("{} {path}", account.id)} path={path.clone()} {only_views} /> }
        }
    };
    let gallery = html! {
        <section aria-label="Templates"><h2>{"Start from a template"}</h2><Gallery /></section>
    };
    // An organisation's members come for its projects, so those are first.
    if session.organisation.get().is_some() {
        return html! {
            <>
                <Header><Sections /></Header>
                {slot(only_views.then(|| html! { <p class="banner is-quiet">{ONLY_VIEWS}</p> }))}
                <main class="page">
                    <h1>{workspace.as_ref().map_or("Organisation", Membership::title)}</h1>
                    <section aria-label="Projects"><h2>{"Projects"}</h2><div class="card">{projects}</div></section>
                    {slot((!only_views).then_some(gallery))}
                </main>
            </>
        };
    }
    html! {
        <>
            <Header><Sections /></Header>
            <main class="page">
                <h1>{"Write firmware in Rust. Watch it run."}</h1>
                <p class="lead">
                    {"Pick a template and press Run: it is built and started on a virtual \
                      microcontroller. You need no board and no account."}
                </p>
                {gallery}
                <section aria-label="Your projects">
                    <h2>{"Your projects"}</h2>
                    <div class="card">{projects}</div>
                    if is_guest {
                        <p class="note">
                            {"You are a guest, so only this browser can open these. Sign up to keep them."}
                        </p>
                    }
                </section>
            </main>
        </>
    }
}

#[component]
fn Gallery() -> Html {
    let session = use_session();
    let templates = use_load((), || api::get::<Vec<Template>>("/templates"));
    let starting = use_state(|| None::<String>);
    let error = use_state(|| None::<String>);
    let card = |template: &Template| {
        let is_starting = starting.as_ref() == Some(&template.name);
        let (name, starting, error) = (template.name.clone(), starting.clone(), error.clone());
        let onclick = session.action(move |session| {
            if starting.is_some() {
                return;
            }
            starting.set(Some(name.clone()));
            let (name, starting, error) = (name.clone(), starting.clone(), error.clone());
            session.spawn(async move |session| {
                let new = NewProject { template: Some(name), ..NewProject::default() };
                error.set(session.start_project(&new).await.err().map(|problem| problem.message));
                starting.set(None);
            });
        });
        html! {
            <button class="card template" aria-busy={is_starting.to_string()} {onclick}>
                {sketch(&template.name)}
                <strong>{&template.title}</strong>
                <span>{&template.description}</span>
            </button>
        }
    };
    html! {
        <>
            {templates.view("the templates", |templates| html! {
                <div class="gallery">{for templates.iter().map(card)}</div>
            })}
            {slot(error.as_deref().map(alert))}
        </>
    }
}

/// A drawing of what a template's dashboard is like, with one detail in a second colour.
fn sketch(template: &str) -> Html {
    let (main, detail) = match template {
        "recovery" => ("M20 18h160M20 36h62m36 0h62M20 54h160", "M94 30l12 12m0-12l-12 12"),
        "blink" => ("M20 52h20V20h30v32h30V20h30v32h30V20h20", ""),
        "latency" => ("M46 56V44m14 12V16m14 40V26m14 30V38m14 18V47m14 9v-4", "M158 56v-4"),
        "serial-server" => ("M20 18h44l24 18h92M20 36h68M20 54h22", "M52 48l12 12m0-12l-12 12"),
        "gateway" => {
            ("M20 46h14m14 0h14m14 0h14m14 0h14m14 0h14m14 0h20", "M94 14l12 12m0-12l-12 12")
        }
        "flight-control" => {
            ("M20 56c16 0 14-34 32-34 12 0 12 8 24 8h104", "M104 44v10m26-10v10m26-10v10")
        }
        "live-update" => ("M20 24h160M20 48h72", "M108 48h72"),
        "pin-mirror" => ("M20 30h30V16h40v14h40V16h50", "M20 58h33V44h40v14h40V44h47"),
        "debouncer" => ("M20 30h30V16h7v14h7V16h7v14h7V16h102", "M20 58h72V44h88"),
        "quadrature" => ("M20 30h20V16h40v14h40V16h40v14h20", "M20 58h40V44h40v14h40V44h40"),
        "pid-loop" => ("M20 58c16 0 16-42 36-42s16 22 34 22 14-9 30-9h60", "M20 29h8"),
        "self-test" => ("M40 20h70M40 36h70M40 52h70", "M134 38l10 10 20-24"),
        "stm32-hal" | "nrf-hal" => {
            ("M80 16h40v40H80z", "M66 26h8m-8 10h8m-8 10h8m52-20h8m-8 10h8m-8 10h8")
        }
        "fleet-sensor" => {
            ("M44 22h16m16 0h16m16 0h16m16 0h16M44 50h16m16 0h16m48 0h16", "M108 50h16")
        }
        "multicore" => ("M20 24h76m16 0h38", "M112 48h38"),
        _ => ("M84 18c-14 0 0 18-14 18 14 0 0 18 14 18m32-36c14 0 0 18 14 18-14 0 0 18-14 18", ""),
    };
    html! {
        <svg viewBox="0 0 200 72" aria-hidden="true">
            <path d={main} />
            <path class="detail" d={detail} />
        </svg>
    }
}

fn no_projects() -> Html {
    html! { <Placeholder title="No projects yet" detail="Each starts from a template." /> }
}

#[derive(Clone)]
enum Asking {
    Rename(ProjectSummary),
    Delete(ProjectSummary),
}

#[derive(PartialEq, Properties)]
struct ProjectsProps {
    path: String,
    only_views: bool,
}

#[component]
fn Projects(props: &ProjectsProps) -> Html {
    let path = props.path.clone();
    let projects = use_load((), async move || api::get::<Vec<ProjectSummary>>(&path).await);
    let asking = use_state(|| None);
    let ask = |question: Option<Asking>| {
        let asking = asking.clone();
        Callback::from(move |()| asking.set(question.clone()))
    };
    let row = |project: &ProjectSummary| {
        let button = |icon, verb, question: fn(ProjectSummary) -> Asking| {
            let onclick = ask(Some(question(project.clone()))).reform(drop);
            icon_button(icon, format!("{verb} {}", project.name), onclick)
        };
        html! {
            <li key={project.id.to_string()}>
                <Link class="row-title" to={Route::Project(project.id)}>{&project.name}</Link>
                <span class="note">{format!("Changed {}", ago(project.updated_ms))}</span>
                if !props.only_views {
                    {button(Icon::Pencil, "Rename", Asking::Rename)}
                    {button(Icon::Trash, "Delete", Asking::Delete)}
                }
            </li>
        }
    };
    let (reload, on_close) = (projects.reload.clone(), ask(None));
    let finish = move |result: api::Result<()>| {
        result.map(|()| reload.emit(())).map_err(|problem| problem.message)
    };
    let dialog = (*asking).clone().map(|asking| match asking {
        Asking::Rename(ProjectSummary { id, name, .. }) => {
            let on_submit = submit(async move |fields| {
                let rename = Rename { name: fields.get("name") };
                finish(api::send(Method::PATCH, &format!("/projects/{id}"), &rename).await)
            });
            html! {
                <FormDialog title="Rename project" action="Rename" {on_submit} {on_close}>
                    <Field name="name" label="Name" initial={name} />
                </FormDialog>
            }
        }
        Asking::Delete(ProjectSummary { id, name, .. }) => {
            let on_submit =
                submit(async move |_| finish(api::delete(&format!("/projects/{id}")).await));
            html! {
                <FormDialog title="Delete project" action="Delete" destructive=true {on_submit} {on_close}>
                    <p>{format!("“{name}” goes for good, with all its versions and builds.")}</p>
                </FormDialog>
            }
        }
    });
    html! {
        <>
            {projects.view("your projects", |projects| match projects.is_empty() {
                true => no_projects(),
                false => html! { <ul class="rows">{for projects.iter().map(row)}</ul> },
            })}
            {slot(dialog)}
        </>
    }
}
