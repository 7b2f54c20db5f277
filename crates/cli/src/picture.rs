//! A virtual board's display, in a terminal.

use tussock_api::panel::{HEIGHT, Pixels, WIDTH};

/// The column and row of each of a Braille character's dots, from its lowest bit.
const DOTS: [(usize, usize); 8] = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)];

/// With a dot for each pixel, it takes 66 columns and 18 lines.
pub fn draw(pixels: &Pixels) -> String {
    let edge = "─".repeat(WIDTH / 2);
    let mut text = format!("┌{edge}┐\n");
    for top in (0..HEIGHT).step_by(4) {
        let cell = |left: usize| {
            let dots = DOTS.iter().rev().map(|(x, y)| pixels.is_lit(left + x, top + y));
            char::from_u32(0x2800 | dots.fold(0, |bits, is_lit| bits << 1 | u32::from(is_lit)))
        };
        text += &format!("│{}│\n", String::from_iter((0..WIDTH).step_by(2).filter_map(cell)));
    }
    text + &format!("└{edge}┘")
}

/// What is said of the display at the end of a run, in place of each picture.
#[derive(Default)]
pub struct Pictures {
    count: u64,
    last: Option<(u64, Pixels)>,
    is_on: bool,
}

impl Pictures {
    pub fn note(&mut self, t_us: u64, on: bool, pixels: &Pixels) {
        self.is_on = on;
        if on {
            (self.count, self.last) = (self.count + 1, Some((t_us, pixels.clone())));
        }
    }

    pub fn ending(&self) -> String {
        let Some((t_us, pixels)) = &self.last else { return String::new() };
        let (count, seconds) = (self.count, *t_us as f64 / 1e6);
        let until = if self.is_on { "" } else { " until it went dark" };
        format!(
            "\nPictures on the display: {count}. --timeline draws each. From {seconds:.3} s{until} it showed:\n{}\n",
            draw(pixels)
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_pixel_is_the_dot_in_its_place() {
        let text = draw(&Pixels::from_fn(|x, y| x == y && x < 4 || (x, y) == (127, 63)));
        let lines = Vec::from_iter(text.lines());
        assert!(lines.len() == 18 && lines.iter().all(|line| line.chars().count() == 66));
        assert!(lines[1].starts_with("│⠑⢄\u{2800}") && lines[16].ends_with("\u{2800}⢀│"), "{text}");
    }
}
