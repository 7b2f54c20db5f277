//! Paints the timeline a column of pixels at a time, darker where a lane ran for more of it.

use std::ops::Range;

use tussock_api::event::Role;
use wasm_bindgen::JsCast;
use web_sys::{CanvasRenderingContext2d as Context, HtmlCanvasElement};

use crate::browser::shim::token;
use crate::browser::window;
use crate::state::dashboard::Dashboard;
use crate::state::dashboard::power::{Power, Progress};
use crate::state::dashboard::rows::Row;
use crate::state::dashboard::timeline::{Lane, MarkKind, Timeline};
use crate::state::dashboard::viewport::Viewport;

pub const LANE_HEIGHT: f64 = 20.0;
/// Steps of shade. The lightest is still plain to see, so that a run of a microsecond shows.
const SHADES: f64 = 4.0;
const SOLID: Range<f64> = 0.6..1.0;

/// About the width of a character on the ruler, where a label that would be cut off is left out.
const DIGIT_WIDTH: f64 = 5.5;

struct Palette {
    task: String,
    handler: String,
    idle: String,
    fault: String,
    restart: String,
    replay: String,
    deploy: String,
    warning: String,
    grid: String,
    text: String,
    font: String,
}

impl Palette {
    fn read() -> Self {
        Palette {
            task: token("chart-task"),
            handler: token("chart-handler"),
            idle: token("border"),
            fault: token("danger"),
            restart: token("accent"),
            replay: token("chart-replay"),
            deploy: token("text"),
            warning: token("warning"),
            grid: token("border"),
            text: token("text-muted"),
            font: format!("11px {}", token("font-text")),
        }
    }
}

/// Everything that a picture depends on, but the palette.
#[derive(PartialEq)]
struct Scene {
    view: Viewport,
    revision: u64,
    size: (i32, i32),
}

pub struct Painter {
    ruler: HtmlCanvasElement,
    lanes: HtmlCanvasElement,
    palette: Palette,
    painted: Option<Scene>,
}

impl Painter {
    pub fn new(ruler: HtmlCanvasElement, lanes: HtmlCanvasElement) -> Self {
        Painter { ruler, lanes, palette: Palette::read(), painted: None }
    }

    pub fn retheme(&mut self) {
        (self.palette, self.painted) = (Palette::read(), None);
    }

    pub fn paint(&mut self, dashboard: &Dashboard, view: Viewport) {
        let timeline = &dashboard.timeline;
        let size = (self.lanes.client_width(), self.lanes.client_height());
        let scene = Some(Scene { view, revision: timeline.revision, size });
        if self.painted == scene {
            return;
        }
        self.painted = scene;
        let Some((ruler, context)) = prepare(&self.ruler).zip(prepare(&self.lanes)) else { return };
        let (width, height) = (f64::from(size.0), f64::from(size.1));
        let frame = Frame { context, palette: &self.palette, timeline, view, width, height };
        frame.grid(&ruler);
        let rows = dashboard.rows();
        for (index, row) in rows.iter().enumerate() {
            let top = index as f64 * LANE_HEIGHT;
            match row {
                Row::Supply(power) => frame.outages(power, top),
                Row::Runs(lane) => frame.lane(lane, top),
                Row::Progress(_, task) => frame.progress(task, top),
            }
        }
        frame.marks(&rows);
    }
}

/// Sizes and clears a canvas, and gives a context that measures in CSS pixels.
fn prepare(canvas: &HtmlCanvasElement) -> Option<Context> {
    let ratio = window().device_pixel_ratio();
    let (width, height) = (f64::from(canvas.client_width()), f64::from(canvas.client_height()));
    let pixels = ((width * ratio).round() as u32, (height * ratio).round() as u32);
    if (canvas.width(), canvas.height()) != pixels {
        canvas.set_width(pixels.0);
        canvas.set_height(pixels.1);
    }
    let context: Context = canvas.get_context("2d").ok()??.unchecked_into();
    context.set_transform(ratio, 0.0, 0.0, ratio, 0.0, 0.0).ok()?;
    context.clear_rect(0.0, 0.0, width, height);
    Some(context)
}

struct Frame<'a> {
    context: Context,
    palette: &'a Palette,
    timeline: &'a Timeline,
    view: Viewport,
    width: f64,
    height: f64,
}

impl Frame<'_> {
    fn x(&self, time: u64) -> f64 {
        (self.view.fraction_of(time as f64) * self.width).round()
    }

    fn grid(&self, ruler: &Context) {
        ruler.set_font(&self.palette.font);
        ruler.set_fill_style_str(&self.palette.text);
        self.context.set_fill_style_str(&self.palette.grid);
        for (time, label) in self.view.ticks((self.width / 60.0) as usize) {
            let x = self.x(time as u64);
            if x + label.len() as f64 * DIGIT_WIDTH <= self.width {
                ruler.fill_text(&label, x, 14.0).ok();
            }
            self.context.fill_rect(x, 0.0, 1.0, self.height);
        }
    }

    fn lane(&self, lane: &Lane, top: f64) {
        let color = match lane.role {
            Role::Task => &self.palette.task,
            Role::Handler => &self.palette.handler,
            Role::Idle => &self.palette.idle,
        };
        let until = self.timeline.running_until();
        self.strip(color, top + 4.0..top + 16.0, SOLID, &|start, end| lane.busy(start, end, until));
    }

    /// Bands behind every row, and a bar in its own.
    fn outages(&self, power: &Power, top: f64) {
        let off = |start, end| power.off_within(start, end);
        self.strip(&self.palette.text, 0.0..self.height, 0.0..0.12, &off);
        self.strip(&self.palette.text, top + 6.0..top + 14.0, 0.0..1.0, &off);
        self.hatch(
            0.0,
            self.x(power.outages.kept_since),
            top..top + LANE_HEIGHT,
            &self.palette.text,
        );
    }

    /// Each kind of mark has a height of its own, so that none hides another however many there are.
    fn progress(&self, task: &Progress, top: f64) {
        let any = |(count, _): (u64, u64)| if count > 0 { u64::MAX } else { 0 };
        let palette = self.palette;
        self.strip(&palette.warning, top..top + 5.0, SOLID, &|a, b| any(task.undos.within(a, b)));
        let replays = |a, b| any(task.replays.within(a, b));
        self.strip(&palette.replay, top + 6.0..top + 11.0, SOLID, &replays);
        let commits = top + 12.0..top + 19.0;
        if let Some(stall) = &task.stall {
            let since = stall.t_us.saturating_mul(1000);
            let stalled = |a: u64, b: u64| b.min(self.timeline.now).saturating_sub(a.max(since));
            self.strip(&palette.fault, commits.clone(), SOLID, &stalled);
        }
        self.strip(&palette.restart, commits, SOLID, &|a, b| any(task.commits.within(a, b)));
        self.hatch(0.0, self.x(task.kept_since()), top..top + LANE_HEIGHT, &palette.text);
    }

    /// Fills each column the more strongly, the more of its time `filled` gives.
    fn strip(
        &self,
        color: &str,
        y: Range<f64>,
        alpha: Range<f64>,
        filled: &dyn Fn(u64, u64) -> u64,
    ) {
        self.context.set_fill_style_str(color);
        // Columns are fixed in time and not on the screen, or short runs would flicker as it scrolls.
        let step = self.view.width / self.width.max(1.0);
        let first = (self.view.start / step).round();
        let time = |column: u32| ((first + f64::from(column)) * step) as u64;
        let shade = |column| {
            let (start, end) = (time(column), time(column + 1));
            let share = filled(start, end) as f64 / end.saturating_sub(start).max(1) as f64;
            (share.min(1.0) * SHADES).ceil()
        };
        // Faint columns that overlapped would look like a stronger one.
        let narrowest = if alpha == SOLID { 2.0 } else { 1.0 };
        let columns = self.width as u32;
        let (mut from, mut current) = (0, 0.0);
        for column in 0..=columns {
            let next = if column < columns { shade(column) } else { 0.0 };
            if next == current {
                continue;
            }
            if current > 0.0 {
                let width = f64::from(column - from).max(narrowest);
                let strength = alpha.start + (alpha.end - alpha.start) * current / SHADES;
                self.context.set_global_alpha(strength);
                self.context.fill_rect(from.into(), y.start, width, y.end - y.start);
            }
            (from, current) = (column, next);
        }
        self.context.set_global_alpha(1.0);
    }

    fn marks(&self, rows: &[Row]) {
        self.hatch(0.0, self.x(self.timeline.kept_since), 0.0..self.height, &self.palette.text);
        let mut hatched = 0.0f64;
        for mark in self.timeline.marks().filter(|mark| self.x(mark.time) >= -8.0) {
            let x = self.x(mark.time);
            let row = rows.iter().position(|row| row.is_run_of(&mark.name)).unwrap_or(0);
            let top = row as f64 * LANE_HEIGHT;
            match mark.kind {
                MarkKind::Gap if hatched < self.width => {
                    let from = self.x(self.timeline.known_until(mark.time)).min(x - 2.0);
                    self.hatch(from.max(hatched), x, 0.0..self.height, &self.palette.warning);
                    hatched = hatched.max(x);
                }
                _ if x > self.width + 8.0 => {}
                MarkKind::Fault => self.triangle(x, top + 1.0, 9.0, &self.palette.fault),
                MarkKind::Restart => self.triangle(x, top + 19.0, -9.0, &self.palette.restart),
                MarkKind::Missed => self.triangle(x, top + 1.0, 9.0, &self.palette.warning),
                MarkKind::Deploy => {
                    self.context.set_fill_style_str(&self.palette.deploy);
                    self.context.fill_rect(x, 0.0, 1.0, self.height);
                    self.context.fill_rect(x, top + 1.0, 7.0, 6.0);
                }
                MarkKind::Data => {
                    self.triangle(x, top + 10.0, 6.0, &self.palette.deploy);
                    self.triangle(x, top + 10.0, -6.0, &self.palette.deploy);
                }
                MarkKind::Reset => {
                    self.context.set_fill_style_str(&self.palette.text);
                    self.context.fill_rect(x, 0.0, 2.0, self.height);
                }
                MarkKind::Gap => {}
            }
        }
    }

    fn triangle(&self, x: f64, base: f64, height: f64, color: &str) {
        self.context.set_fill_style_str(color);
        self.context.begin_path();
        self.context.move_to(x - 5.0, base);
        self.context.line_to(x + 6.0, base);
        self.context.line_to(x + 0.5, base + height);
        self.context.fill();
    }

    /// Blanks a stretch of which nothing is known.
    fn hatch(&self, from: f64, to: f64, y: Range<f64>, color: &str) {
        let (from, width) = (from.max(0.0), to.min(self.width) - from.max(0.0));
        if width <= 0.0 {
            return;
        }
        self.context.clear_rect(from, y.start, width, y.end - y.start);
        self.context.set_fill_style_str(color);
        self.context.set_global_alpha(0.35);
        for stripe in 0..((y.end - y.start) / 4.0) as u32 {
            self.context.fill_rect(from, y.start + f64::from(stripe) * 4.0, width, 2.0);
        }
        self.context.set_global_alpha(1.0);
    }
}
