//! The templates, each of which starts a project with one click.

use tussock_api::project::{NewProject, Template};
use yew::prelude::*;

use crate::browser::api;
use crate::view::use_session;
use crate::view::widgets::{alert, slot, use_load};

#[component]
pub fn Gallery() -> Html {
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
        "persistent-counter" => {
            ("M20 58h20V48h20V38h20m40 0h20V28h20V18h20", "M104 24l-9 14h10l-9 14")
        }
        "batteryless-sensor" => {
            ("M20 44l42-28 10 28 42-28 10 28 42-28 10 28", "M62 58h10m42 0h10m42 0h10")
        }
        "sensor-display" => ("M56 14h88v44H56z", "M66 46l16-10 14 6 18-16 20 8"),
        "async-blink" => {
            ("M20 30h20V16h20v14h20V16h20v14h20V16h20v14h40", "M20 58h35V44h35v14h35V44h35v14h20")
        }
        "coap-sensor" => ("M30 22h36v28H30zm104 0h36v28h-36z", "M76 29h48l-6-5M124 43H76l6 5"),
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
