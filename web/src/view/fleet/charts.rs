//! Latency, restarts and faults over time, with a marker for each deploy.

use std::rc::Rc;

use tussock_api::telemetry::{Marker, Range, Series};
use tussock_api::{Timestamp, Uuid};
use web_sys::Element;
use yew::prelude::*;

use crate::browser::date_time;
use crate::control::{Handle, Store, use_store};
use crate::state::fleet::chart::{Chart, Measure, step_beside, step_near, trimmed};
use crate::state::membership::Membership;
use crate::state::route::Route;
use crate::state::words::{from_slug, slug};
use crate::view::frame::use_workspace;
use crate::view::widgets::{Choice, Link, Placeholder, SELDOM_MS, choices, section, use_poll};

const RANGES: [Range; 5] = [Range::Hour, Range::SixHours, Range::Day, Range::Week, Range::Month];
const MEASURES: [Measure; 3] = [Measure::Latency, Measure::Restarts, Measure::Faults];
/// As many as the stylesheet has.
const COLOURS: usize = 6;

#[derive(PartialEq, Properties)]
pub struct ChartsProps {
    /// Without one, they are the whole fleet's.
    #[prop_or_default]
    pub board: Option<Uuid>,
    /// Whose clock the times are by.
    pub note: &'static str,
}

#[component]
pub fn Charts(&ChartsProps { board, note }: &ChartsProps) -> Html {
    let range = use_store(|| Range::Hour);
    let cursor = use_store(|| None);
    let mut path = format!("/fleet/series?range={}", slug(range.get()));
    path.extend(board.map(|board| format!("&board={board}")));
    let workspace = use_workspace();
    let series = use_poll::<Series>(workspace.path(&path), SELDOM_MS);
    let content = series.view("the charts", |series| match series.components.is_empty() {
        true => html! {
            <Placeholder title="No figures yet" detail="Nothing was reported in this time." />
        },
        false => {
            let series = Rc::new(trimmed(series));
            html! { <div class="charts">{for MEASURES.map(|it| chart(&series, it, &cursor))}</div> }
        }
    });
    let on_change =
        range.callback(|range, text: String| range.set(from_slug(&text).unwrap_or(Range::Hour)));
    let tools = html! {
        <>
            <span class="note">{note}</span>
            <Choice label="Time shown" options={choices(None, &RANGES)} {on_change} />
        </>
    };
    section("Over time", tools, html! { <div class="card">{content}</div> })
}

/// `cursor` is the step that all the charts read out.
fn chart(series: &Rc<Series>, measure: Measure, cursor: &Handle<Store<Option<Timestamp>>>) -> Html {
    let (chart, at) = (Chart::new(series, measure), cursor.get());
    let (pointed, keyed) = (series.clone(), series.clone());
    let onpointermove = cursor.callback(move |cursor, event: PointerEvent| {
        let width = event.target_unchecked_into::<Element>().get_bounding_client_rect().width();
        let step = step_near(&pointed, f64::from(event.offset_x()) / width.max(1.0));
        if cursor.get() != step {
            cursor.set(step);
        }
    });
    let onkeydown = cursor.callback(move |cursor, event: KeyboardEvent| {
        if let key @ ("ArrowLeft" | "ArrowRight") = event.key().as_str() {
            cursor.set(step_beside(&keyed, cursor.get(), key == "ArrowRight"));
        }
    });
    let leave = cursor.action(|cursor| cursor.set(None));
    let left = |x: f64| format!("left:{x:.2}%");
    // The first chart's markers are enough for the Tab key.
    let marker = |marker: &Marker| {
        let title = format!("{}, {}", marker.label, date_time(marker.at_ms));
        html! {
            <span class="marker" style={left(chart.x(marker.at_ms))} title={title.clone()}>
                if measure == Measure::Latency {
                    <Link to={Route::Rollout(marker.rollout)}><span class="unseen">{title}</span></Link>
                }
            </span>
        }
    };
    let colour = |index: usize| format!("--line:var(--series-{})", index % COLOURS);
    let minute = |at_ms| date_time(at_ms).get(5..16).map(String::from);
    let summary = if measure == Measure::Latency { "latest" } else { "in all" };
    html! {
        <figure class="chart" aria-label={measure.title()}>
            <figcaption>
                <strong>{measure.title()}</strong>
                <span class="note">{at.map_or(summary.into(), date_time)}</span>
            </figcaption>
            <div class="chart-area">
                for (y, label) in chart.ticks() {
                    <span class="tick" style={format!("top:{y:.2}%")}><span>{label}</span></span>
                }
                <svg viewBox="0 0 100 100" preserveAspectRatio="none" tabindex="0" role="img"
                    aria-label="Left and Right read out each step." {onpointermove} {onkeydown}
                    onpointerleave={leave.reform(drop)} onblur={leave.reform(drop)}>
                    for (index, component) in series.components.iter().enumerate() {
                        <path d={chart.line(component)} style={colour(index)} />
                    }
                </svg>
                <>{for series.markers.iter().map(marker)}</>
                if let Some(at) = at {
                    <span class="cursor" style={left(chart.x_of_step(at))} />
                }
            </div>
            <p class="chart-times"><span>{minute(series.from_ms)}</span><span>{minute(series.to_ms)}</span></p>
            <dl>
                for (index, component) in series.components.iter().enumerate() {
                    <div style={colour(index)}><dt>{&component.name}</dt><dd>{chart.readout(component, at)}</dd></div>
                }
            </dl>
        </figure>
    }
}
