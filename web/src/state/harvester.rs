//! The form that chooses what powers a virtual board.

use tussock_api::power::{HARVEST_MICROWATTS, Harvester};

use super::format;

/// Each kind's name and title.
pub const KINDS: [(&str, &str); 3] =
    [("steady", "Steady"), ("period", "On and off by turns"), ("capacitor", "A capacitor")];
/// Each is a thousand of the unit that the board's harvester takes.
pub const LABELS: [&str; 4] =
    ["Time on, in ms", "Time off, in ms", "Capacitor, in µF", "Harvested power, in mW"];

/// It keeps what was typed for each kind.
#[derive(Clone, Debug, PartialEq)]
pub struct HarvesterForm {
    pub kind: String,
    /// In the order of [`LABELS`].
    pub texts: [String; 4],
}

impl HarvesterForm {
    pub fn new(present: Option<Harvester>) -> Self {
        let [on, off, size, power] = [50_000, 200_000, 47_000, HARVEST_MICROWATTS];
        let (kind, values) = match present {
            None => ("steady", [on, off, size, power]),
            Some(Harvester::Period { on_us, off_us }) => ("period", [on_us, off_us, size, power]),
            Some(Harvester::Capacitor { nanofarads, microwatts }) => {
                ("capacitor", [on, off, nanofarads, microwatts])
            }
        };
        let texts = values.map(|value| (f64::from(value) / 1000.0).to_string());
        HarvesterForm { kind: kind.into(), texts }
    }

    /// The places in [`LABELS`] of the fields that its kind has.
    pub fn fields(&self) -> std::ops::Range<usize> {
        match self.kind.as_str() {
            "period" => 0..2,
            "capacitor" => 2..4,
            _ => 0..0,
        }
    }

    /// What has been chosen and what that comes to, or what is wrong and what to do.
    pub fn outcome(&self) -> Result<(Option<Harvester>, String), String> {
        let harvester = match self.kind.as_str() {
            "period" => Harvester::Period { on_us: self.value(0)?, off_us: self.value(1)? },
            "capacitor" => {
                Harvester::Capacitor { nanofarads: self.value(2)?, microwatts: self.value(3)? }
            }
            _ => return Ok((None, "The power stays on until you switch it off.".into())),
        };
        let cycle = harvester.cycle()?;
        let share = format::percent(cycle.on_us as f64 / (cycle.on_us + cycle.off_us) as f64);
        Ok((Some(harvester), format!("The board is {cycle}. It runs for {share} of the time.")))
    }

    fn value(&self, field: usize) -> Result<u32, String> {
        let (label, most) = (LABELS[field], u32::MAX / 1000);
        match self.texts[field].trim().parse::<f64>() {
            Ok(number) if number > most.into() => Err(format!("{label}: that is far too much.")),
            Ok(number) if number > 0.0 => Ok((number * 1000.0).round() as u32),
            _ => Err(format!("{label}: give a number above 0, such as 4.7.")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_form_gives_back_the_supply_that_it_was_opened_with() {
        let period = Harvester::Period { on_us: 1001, off_us: 60_000_000 };
        let capacitor = Harvester::Capacitor { nanofarads: 4700, microwatts: 290 };
        for present in [None, Some(period), Some(capacitor)] {
            assert_eq!(HarvesterForm::new(present).outcome().unwrap().0, present);
        }
    }

    #[test]
    fn what_is_typed_comes_to_times_or_to_a_remedy() {
        let said = |kind: &str, field: usize, text: &str| {
            let mut form = HarvesterForm { kind: kind.into(), ..HarvesterForm::new(None) };
            form.texts[field] = text.into();
            form.outcome().map(|(_, words)| words)
        };
        let words = "The board is on for 50 ms, off for 150 ms. It runs for 25.0% of the time.";
        assert_eq!(said("period", 1, " 1.5e2 ").unwrap(), words);
        for (kind, field, text, remedy) in [
            ("period", 0, "", "Time on, in ms: give a number"),
            ("period", 1, "NaN", "Time off, in ms: give a number"),
            ("period", 1, "-3", "above 0"),
            ("period", 0, "0.05", "the limits are 100 µs and 60 s"),
            ("capacitor", 2, "1e99", "far too much"),
            ("capacitor", 2, "0.1", "Choose a larger capacitor"),
            ("capacitor", 3, "12", "less than the 12 mW"),
        ] {
            let refusal = said(kind, field, text).unwrap_err();
            assert!(refusal.contains(remedy), "{refusal}");
        }
    }
}
