//! A virtual board's sensors, display and PWM outputs. Each is absent until the program has used it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::rc::Rc;

use tussock_api::event::{Detail, Event};
use tussock_api::panel::{HEIGHT, Pixels, Sensor, WIDTH};

use super::insert_bounded;

#[derive(Clone, Default, PartialEq)]
pub struct Picture {
    pub is_on: bool,
    /// An SVG path, with a rectangle for each run of lit pixels in a row.
    pub path: Rc<str>,
    lit: usize,
}

impl Picture {
    fn new(is_on: bool, pixels: &Pixels) -> Self {
        let (mut path, mut lit) = (String::new(), 0);
        for y in 0..HEIGHT {
            let mut length = 0;
            for x in 0..=WIDTH {
                if pixels.is_lit(x, y) {
                    length += 1;
                } else if length > 0 {
                    let _ = write!(path, "M{x} {y}h-{length}v1H{x}z");
                    lit += std::mem::take(&mut length);
                }
            }
        }
        Picture { is_on, path: path.into(), lit }
    }

    /// For someone who cannot see it.
    pub fn description(&self) -> String {
        match (self.is_on, self.lit) {
            (false, _) => "The display is off".to_owned(),
            (true, 0) => "The display is blank".to_owned(),
            (true, lit) => format!("The display has {lit} of its pixels lit"),
        }
    }
}

#[derive(Default)]
pub struct Panel {
    pub sensors: BTreeMap<Sensor, i32>,
    pub picture: Option<Picture>,
    pub duties: BTreeMap<String, u16>,
}

impl Panel {
    /// Says whether the event was one of its own.
    pub fn apply(&mut self, event: &Event) -> bool {
        match &event.detail {
            Detail::Sensor { value } => {
                self.sensors.extend(Sensor::named(&event.name).map(|sensor| (sensor, *value)));
            }
            Detail::Display { on, pixels } => self.picture = Some(Picture::new(*on, pixels)),
            Detail::Pwm { duty } => insert_bounded(&mut self.duties, event.name.clone(), *duty),
            _ => return false,
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::dashboard::{Dashboard, event};

    #[test]
    fn a_run_of_pixels_is_one_rectangle_even_at_an_edge() {
        let pixels = Pixels::from_fn(|x, y| y == 0 && x < 3 || y == 63 && x > 125);
        let picture = Picture::new(true, &pixels);
        assert_eq!(&*picture.path, "M3 0h-3v1H3zM128 63h-2v1H128z");
        assert_eq!(picture.description(), "The display has 5 of its pixels lit");
    }

    #[test]
    fn only_the_parts_that_are_used_appear_and_they_leave_the_timeline_alone() {
        let mut dashboard = Dashboard::default();
        for (name, value) in [("slider", 1), ("slider", 2), ("invented", 3)] {
            dashboard.apply(event(5, name, Detail::Sensor { value }));
        }
        assert_eq!(dashboard.panel.sensors, BTreeMap::from([(Sensor::Slider, 2)]));
        assert!(dashboard.panel.picture.is_none() && dashboard.timeline.now == 0);
    }
}
