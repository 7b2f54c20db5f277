//! Sets a board's sensors, and decides when its display and its PWM outputs are worth a report.

use tussock_api::panel::{PanelChange, Pixels, Sensor, SensorInput};
use tussock_wire::panel::PWM_OUTPUTS;

use super::Result;
use crate::protocol::Report;

/// The least time between two looks. A picture that has stood still from one to the next is taken to be whole.
const LOOK_NANOS: u64 = 10_000_000;
/// The least time between two pictures or duties, and the most that a picture waits for the drawing to pause.
const FRAME_NANOS: u64 = 100_000_000;
const UNWATCHED_FRAME_NANOS: u64 = 1_000_000_000;

type Duties = [u16; PWM_OUTPUTS as usize];

/// What is cheap to learn of the parts.
#[derive(Clone, Copy, Default)]
pub struct Glance {
    /// It changes whenever the display may have.
    pub changes: u32,
    /// Whether the firmware has read each of [`Sensor::ALL`].
    pub are_read: [bool; 2],
    pub duties: Duties,
}

/// A board's sensors and its display, from outside.
pub trait Parts {
    /// Tells a live board from every other. A scripted one is the same in each run.
    fn identify(&mut self, _id: [u8; 16]) -> Result<()> {
        Ok(())
    }

    fn set_sensor(&mut self, input: SensorInput) -> Result<()>;

    fn glance(&mut self) -> Result<Glance>;

    /// Nothing while the display is off.
    fn picture(&mut self) -> Result<Option<Pixels>> {
        Ok(None)
    }
}

/// Times are in nanoseconds of board time.
pub struct Panel<'a> {
    report: &'a dyn Fn(&Report) -> Result<()>,
    pub is_watched: bool,
    /// Whether each sensor's value has been reported.
    are_told: [bool; 2],
    looked: u64,
    changes: u32,
    /// The look after which the display changed, if it has not been read since.
    unread_since: Option<u64>,
    /// What was last reported, and when a picture last was.
    picture: Option<Pixels>,
    pictured: Option<u64>,
    /// The same for the duties.
    duties: Duties,
    modulated: Option<u64>,
}

impl<'a> Panel<'a> {
    /// Gives the sensors their first values.
    pub fn new(parts: &mut dyn Parts, report: &'a dyn Fn(&Report) -> Result<()>) -> Result<Self> {
        for name in Sensor::ALL {
            parts.set_sensor(SensorInput { name, value: name.initial() })?;
        }
        Ok(Panel {
            report,
            is_watched: true,
            are_told: [false; 2],
            looked: 0,
            changes: 0,
            unread_since: None,
            picture: None,
            pictured: None,
            duties: Duties::default(),
            modulated: None,
        })
    }

    pub fn set(&mut self, parts: &mut dyn Parts, input: SensorInput, now: u64) -> Result<()> {
        parts.set_sensor(input)?;
        self.tell_of_sensor(input.name, input.value, now)
    }

    /// After each slice.
    pub fn look(&mut self, parts: &mut dyn Parts, now: u64) -> Result<()> {
        if now < self.looked + LOOK_NANOS {
            return Ok(());
        }
        let (has_changed, duties) = self.glance(parts, now)?;
        let pause = if self.is_watched { FRAME_NANOS } else { UNWATCHED_FRAME_NANOS };
        let has_paused = |last: Option<u64>| last.is_none_or(|last| now >= last + pause);
        if has_paused(self.modulated) {
            self.tell_of_duties(duties, now)?;
        }
        if self.unread_since.is_some_and(|since| !has_changed || now >= since + FRAME_NANOS)
            && has_paused(self.pictured)
        {
            self.show(parts.picture()?, now)?;
        }
        Ok(())
    }

    /// For a board that is about to stand still, and so would get no later look.
    pub fn catch_up(&mut self, parts: &mut dyn Parts, now: u64) -> Result<()> {
        let (_, duties) = self.glance(parts, now)?;
        self.tell_of_duties(duties, now)?;
        if self.unread_since.is_some() { self.show(parts.picture()?, now) } else { Ok(()) }
    }

    /// Just before the power goes.
    pub fn darken(&mut self, parts: &mut dyn Parts, now: u64) -> Result<()> {
        self.glance(parts, now)?;
        self.show(None, now)?;
        self.tell_of_duties(Duties::default(), now)?;
        // The count starts again, and may come to where it was by the next look.
        (self.changes, self.unread_since) = (0, None);
        Ok(())
    }

    /// Says whether the display has changed since the last, and gives the duties.
    fn glance(&mut self, parts: &mut dyn Parts, now: u64) -> Result<(bool, Duties)> {
        let Glance { changes, are_read, duties } = parts.glance()?;
        for sensor in Sensor::ALL {
            if are_read[sensor as usize] && !self.are_told[sensor as usize] {
                self.tell_of_sensor(sensor, sensor.initial(), now)?;
            }
        }
        let before = std::mem::replace(&mut self.looked, now);
        let has_changed = std::mem::replace(&mut self.changes, changes) != changes;
        if has_changed {
            self.unread_since.get_or_insert(before);
        }
        Ok((has_changed, duties))
    }

    fn show(&mut self, picture: Option<Pixels>, now: u64) -> Result<()> {
        self.unread_since = None;
        if picture == self.picture {
            return Ok(());
        }
        if picture.is_some() {
            self.pictured = Some(now);
        }
        self.picture.clone_from(&picture);
        (self.report)(&Report::Panel(PanelChange::Display { at_us: now / 1000, picture }))
    }

    fn tell_of_duties(&mut self, duties: Duties, now: u64) -> Result<()> {
        let told = std::mem::replace(&mut self.duties, duties);
        for (output, duty) in (0u8..).zip(duties) {
            if duty != told[usize::from(output)] {
                self.modulated = Some(now);
                (self.report)(&Report::Panel(PanelChange::Pwm {
                    at_us: now / 1000,
                    output,
                    duty,
                }))?;
            }
        }
        Ok(())
    }

    fn tell_of_sensor(&mut self, sensor: Sensor, value: i32, now: u64) -> Result<()> {
        self.are_told[sensor as usize] = true;
        (self.report)(&Report::Panel(PanelChange::Sensor { at_us: now / 1000, sensor, value }))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    const MILLISECOND: u64 = 1_000_000;

    /// Its picture is a bar of that length.
    #[derive(Default)]
    struct Bar {
        glance: Glance,
        length: usize,
        pictures_read: u32,
    }

    impl Bar {
        fn draw(&mut self, length: u64) {
            self.length = length as usize;
            self.glance.changes += 1;
        }
    }

    impl Parts for Bar {
        fn set_sensor(&mut self, _: SensorInput) -> Result<()> {
            Ok(())
        }

        fn glance(&mut self) -> Result<Glance> {
            Ok(self.glance)
        }

        fn picture(&mut self) -> Result<Option<Pixels>> {
            self.pictures_read += 1;
            Ok(Some(Pixels::from_fn(|x, y| y * 128 + x < self.length)))
        }
    }

    /// What is reported in two seconds, each with its millisecond, if `act` comes before each millisecond's look.
    fn run(act: impl Fn(&mut Panel, &mut Bar, u64)) -> (Vec<String>, u32) {
        let told = RefCell::new(Vec::new());
        let report = |report: &Report| {
            told.borrow_mut().push(match report {
                Report::Panel(PanelChange::Sensor { at_us, sensor, value }) => {
                    format!("{}: {}", at_us / 1000, sensor.describe(*value))
                }
                Report::Panel(PanelChange::Display { at_us, picture }) => {
                    let end = |it: &Pixels| (0..).position(|at| !it.is_lit(at % 128, at / 128));
                    let length = picture.as_ref().and_then(end);
                    format!(
                        "{}: {}",
                        at_us / 1000,
                        length.map_or("off".into(), |it| it.to_string())
                    )
                }
                Report::Panel(PanelChange::Pwm { at_us, output, duty }) => {
                    format!("{}: pwm{output} {duty}", at_us / 1000)
                }
                _ => unreachable!(),
            });
            Ok(())
        };
        let mut bar = Bar::default();
        let mut panel = Panel::new(&mut bar, &report).unwrap();
        for millis in 1..=2000 {
            act(&mut panel, &mut bar, millis);
            panel.look(&mut bar, millis * MILLISECOND).unwrap();
        }
        (told.take(), bar.pictures_read)
    }

    #[test]
    fn a_display_that_is_left_alone_is_never_read() {
        assert_eq!(run(|_, _, _| {}), (Vec::new(), 0));
    }

    #[test]
    fn a_picture_is_told_once_it_is_whole_and_not_again_when_it_is_redrawn() {
        let (told, _) = run(|_, bar, millis| match millis {
            5..=45 => bar.draw(millis),
            500 => bar.draw(45),
            _ => {}
        });
        assert_eq!(told, ["60: 45"]);
    }

    #[test]
    fn endless_drawing_gives_ten_pictures_a_second_or_unwatched_one_and_the_last_is_never_lost() {
        for (is_watched, count, last) in [(true, 10, "1000: 905"), (false, 2, "1100: 905")] {
            let (told, _) = run(|panel, bar, millis| {
                panel.is_watched = is_watched;
                if millis <= 905 {
                    bar.draw(millis);
                }
            });
            assert_eq!((told.len(), &*told[0], &*told[count - 1]), (count, "100: 100", last));
        }
    }

    #[test]
    fn a_halt_shows_the_picture_at_once_and_an_outage_puts_it_out_until_it_is_drawn_again() {
        let (told, _) = run(|panel, bar, millis| match millis {
            1 | 501 => bar.draw(7),
            2 => panel.catch_up(bar, 2 * MILLISECOND).unwrap(),
            500 => {
                panel.darken(bar, 500 * MILLISECOND).unwrap();
                *bar = Bar::default();
            }
            _ => {}
        });
        assert_eq!(told, ["2: 7", "500: off", "520: 7"]);
    }

    #[test]
    fn a_duty_is_told_ten_times_a_second_at_most_and_ends_with_the_power() {
        let (told, _) = run(|panel, bar, millis| match millis {
            ..=150 => bar.glance.duties[1] = millis as u16,
            500 => {
                panel.darken(bar, 500 * MILLISECOND).unwrap();
                *bar = Bar::default();
            }
            _ => {}
        });
        assert_eq!(told, ["10: pwm1 10", "110: pwm1 110", "210: pwm1 150", "500: pwm1 0"]);
    }

    #[test]
    fn a_sensor_is_told_when_it_is_first_read_and_whenever_it_is_set() {
        let slider = SensorInput { name: Sensor::Slider, value: 9 };
        let (told, _) = run(|panel, bar, millis| match millis {
            3 => panel.set(bar, slider, 3 * MILLISECOND).unwrap(),
            15 => bar.glance.are_read = [true; 2],
            _ => {}
        });
        assert_eq!(told, ["3: 9", "20: 21.5 °C"]);
    }
}
