//! The timeline's controls. The canvas is painted once a frame, apart from Yew's redraws.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use gloo_events::{EventListener, EventListenerOptions};
use gloo_render::{AnimationFrame, request_animation_frame};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlCanvasElement};
use yew::prelude::*;

use super::timeline_paint::{LANE_HEIGHT, Painter};
use super::{MonitorProps, nothing_yet, use_board};
use crate::browser::window;
use crate::control::{Handle, Monitor, use_watch};
use crate::state::dashboard::rows::Row;
use crate::state::dashboard::viewport::Viewport;
use crate::state::format;
use crate::view::widgets::{Icon, icon_button};

/// How long a live view takes to make up two thirds of its distance from the board.
const EASING_MS: f64 = 150.0;

#[component]
pub fn TimelineView(MonitorProps { monitor }: &MonitorProps) -> Html {
    use_board(monitor.clone());
    use_watch(monitor.viewport.watchers());
    let (dashboard, view) = (monitor.dashboard.read(), monitor.viewport.get());
    let zoom_by = |factor| monitor.action(move |monitor| zoom(monitor, factor));
    let follow = monitor.action(|monitor| {
        monitor.viewport.update(|view| match view.following {
            true => view.following = false,
            false => *view = Viewport::default(),
        });
    });
    let class = |row: &Row| match row {
        Row::Supply(_) => Some("is-supply"),
        Row::Runs(_) => None,
        Row::Progress(..) => Some("is-progress"),
    };
    let names: Vec<_> =
        dashboard.rows().iter().map(|row| (dashboard.label(row).into(), class(row))).collect();
    html! {
        <section class="timeline" aria-label="Timeline">
            <div class="pane-head">
                <h2>{"Timeline"}</h2>
                <span class="note">{format::duration(view.width / 1e3)}</span>
                {icon_button(Icon::Minus, "Zoom out", zoom_by(2.0))}
                {icon_button(Icon::Plus, "Zoom in", zoom_by(0.5))}
                <button class="button is-small" aria-pressed={view.following.to_string()} onclick={follow}>
                    {if monitor.is_record { "End" } else { "Live" }}
                </button>
            </div>
            if names.is_empty() {
                {nothing_yet(monitor, "Nothing has run", "Tasks and interrupts are drawn here as they run.")}
            } else {
                <Lanes {monitor} {names} />
            }
        </section>
    }
}

#[derive(PartialEq, Properties)]
struct LanesProps {
    monitor: Handle<Monitor>,
    /// Each row's name, and its class if it is not a lane of runs.
    names: Vec<(AttrValue, Option<&'static str>)>,
}

#[component]
fn Lanes(LanesProps { monitor, names }: &LanesProps) -> Html {
    let (ruler, canvas) = (use_node_ref(), use_node_ref());
    let readout = use_state_eq(|| None::<String>);
    let dragged_from = use_mut_ref(|| 0.0);
    let chosen_lane = use_memo((), |()| Cell::new(None::<usize>));
    let nodes = (ruler.clone(), canvas.clone());
    use_effect_with(monitor.clone(), move |monitor| {
        let running =
            nodes.0.cast().zip(nodes.1.cast()).map(|(ruler, lanes)| run(monitor, ruler, lanes));
        || drop(running)
    });

    let drag = dragged_from.clone();
    let onpointerdown = move |event: PointerEvent| {
        event.target_unchecked_into::<Element>().set_pointer_capture(event.pointer_id()).ok();
        drag.replace(fraction_at(&event));
    };
    let set_readout = readout.setter();
    let onpointermove = monitor.callback(move |monitor, event: PointerEvent| {
        let fraction = fraction_at(&event);
        if event.target_unchecked_into::<Element>().has_pointer_capture(event.pointer_id()) {
            pan(monitor, dragged_from.replace(fraction) - fraction);
        }
        let lane = (f64::from(event.offset_y()) / LANE_HEIGHT) as usize;
        // The run under the pointer, give or take a few pixels.
        let near = |slack| describe(monitor, lane, fraction - slack, fraction + slack);
        set_readout.set(near(0.0).or_else(|| near(0.008)));
    });
    let (set_readout, last) = (readout.setter(), names.len().saturating_sub(1));
    let onkeydown = monitor.callback(move |monitor, event: KeyboardEvent| {
        let lane = chosen_lane.get();
        match event.key().as_str() {
            _ if event.ctrl_key() || event.meta_key() || event.alt_key() => return,
            "ArrowLeft" => pan(monitor, -0.2),
            "ArrowRight" => pan(monitor, 0.2),
            "ArrowUp" => chosen_lane.set(Some(lane.map_or(last, |it| it.saturating_sub(1)))),
            "ArrowDown" => chosen_lane.set(Some(lane.map_or(0, |it| last.min(it + 1)))),
            "+" | "=" => zoom(monitor, 0.5),
            "-" => zoom(monitor, 2.0),
            "End" => monitor.viewport.update(|view| view.following = true),
            _ => return,
        }
        event.prevent_default();
        set_readout.set(chosen_lane.get().and_then(|lane| {
            describe(monitor, lane, 0.0, 1.0)
                .or_else(|| Some(monitor.dashboard.read().rows().get(lane)?.describe_nothing()))
        }));
    });
    let clear_readout = readout.setter();
    let leave = Callback::from(move |()| clear_readout.set(None));
    html! {
        <>
            <canvas ref={ruler} class="ruler" aria-hidden="true" />
            <div class="lanes scrolls" style={format!("--lane-height:{LANE_HEIGHT}px")}>
                <ul>{for names.iter().map(|(name, class)| html! { <li class={classes!(*class)} title={name}>{name}</li> })}</ul>
                <canvas ref={canvas} tabindex="0" role="img"
                    style={format!("height:{}px", names.len() as f64 * LANE_HEIGHT)}
                    aria-label="When each task ran. Left and Right pan, plus and minus zoom, End follows, Up and Down read out a row."
                    {onpointerdown} {onpointermove} {onkeydown}
                    onpointerleave={leave.reform(drop)} onblur={leave.reform(drop)} />
            </div>
            <div class="legend note" aria-live="polite">
                if let Some(readout) = &*readout {
                    {readout}
                } else {
                    {legend(&["task", "interrupt", "fault", "restart", "missed", "deploy", "reset", "gap"])}
                }
            </div>
            if names.iter().any(|(_, class)| class.is_some()) {
                <div class="legend note">{legend(&["outage", "commit", "undo", "replay", "stalled", "data"])}</div>
            }
        </>
    }
}

fn legend(kinds: &[&'static str]) -> Html {
    kinds.iter().map(|&kind| html! { <span data-kind={kind}>{kind}</span> }).collect()
}

/// Paints and takes the wheel for as long as the result is kept.
fn run(
    monitor: &Handle<Monitor>,
    ruler: HtmlCanvasElement,
    lanes: HtmlCanvasElement,
) -> impl Sized + use<> {
    let (wheeled, options) = (monitor.clone(), EventListenerOptions::enable_prevent_default());
    let wheel = EventListener::new_with_options(&lanes, "wheel", options, move |event| {
        event.prevent_default();
        turn_wheel(&wheeled, event.unchecked_ref());
    });
    let painter = Rc::new(RefCell::new(Painter::new(ruler, lanes)));
    let themed = painter.clone();
    let theme =
        EventListener::new(&window(), "themechange", move |_| themed.borrow_mut().retheme());
    let frame = Rc::default();
    next_frame(monitor.clone(), painter, 0.0, &frame);
    (wheel, theme, frame)
}

fn next_frame(
    monitor: Handle<Monitor>,
    painter: Rc<RefCell<Painter>>,
    last_frame_ms: f64,
    slot: &Rc<RefCell<Option<AnimationFrame>>>,
) {
    let weak = Rc::downgrade(slot);
    slot.replace(Some(request_animation_frame(move |frame_ms| {
        let share = 1.0 - ((last_frame_ms - frame_ms) / EASING_MS).exp();
        let now = monitor.dashboard.read().timeline.now;
        monitor.viewport.update_quietly(|view| view.follow(now as f64, share));
        painter.borrow_mut().paint(&monitor.dashboard.read(), monitor.viewport.get());
        weak.upgrade().inspect(|slot| next_frame(monitor, painter, frame_ms, slot));
    })));
}

fn fraction_at(event: &MouseEvent) -> f64 {
    let bounds = event.target_unchecked_into::<Element>().get_bounding_client_rect();
    (f64::from(event.client_x()) - bounds.left()) / bounds.width().max(1.0)
}

fn turn_wheel(monitor: &Handle<Monitor>, event: &WheelEvent) {
    let pixels = if event.delta_mode() == WheelEvent::DOM_DELTA_PIXEL { 1.0 } else { 32.0 };
    let (x, y) = (event.delta_x() * pixels, event.delta_y() * pixels);
    if event.shift_key() || x.abs() > y.abs() {
        return pan(monitor, (x + y) / 600.0);
    }
    monitor.viewport.update(|view| {
        view.following = false;
        view.zoom((y / 250.0).exp(), fraction_at(event));
    });
}

fn zoom(monitor: &Handle<Monitor>, factor: f64) {
    monitor.viewport.update(|view| view.zoom(factor, if view.following { 1.0 } else { 0.5 }));
}

fn pan(monitor: &Handle<Monitor>, fraction: f64) {
    let now = monitor.dashboard.read().timeline.now as f64;
    monitor.viewport.update(|view| view.pan(fraction, now));
}

/// What a row has between two fractions of the view.
fn describe(monitor: &Handle<Monitor>, lane: usize, from: f64, to: f64) -> Option<String> {
    let (dashboard, view) = (monitor.dashboard.read(), monitor.viewport.get());
    dashboard.rows().get(lane)?.describe(view.time_at(from) as u64, view.time_at(to) as u64)
}
