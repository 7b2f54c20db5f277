//! Which words of an image a record holds.

use core::ops::Range;

use crate::{Image, get};

/// Words that have changed, and are to be kept together.
#[derive(Clone, Copy)]
pub enum Changes<'a> {
    /// Those whose bits are set, which are cleared once they are kept.
    Marked {
        /// The word that the lowest bit stands for.
        first: usize,
        /// A bit for each word from there.
        marks: &'a Image,
    },
    /// Two runs, each as its first word and its length. The second lies above the first, or is empty.
    Runs([(usize, usize); 2]),
    /// The thirty-seconds of the image whose bits are set.
    Parts(u32),
}

impl Changes<'_> {
    /// One run.
    pub const fn run(first: usize, words: usize) -> Self {
        Changes::Runs([(first, words), (0, 0)])
    }

    /// Every part of the image that is not all zeros.
    pub(crate) fn all(image: &Image) -> Self {
        let part_words = image.len().div_ceil(32);
        let is_used =
            |part: &usize| (0..part_words).any(|at| get(image, part * part_words + at) != 0);
        Changes::Parts((0..32).filter(is_used).fold(0, |parts, part| parts | 1 << part))
    }

    /// The first run that starts at `from` or above, in an image of that many words.
    #[inline(never)]
    pub(crate) fn next(&self, from: usize, words: usize) -> Option<Range<usize>> {
        let run = match *self {
            Changes::Marked { first, marks } => {
                let mut start = from.saturating_sub(first);
                let bits = |at: usize| get(marks, at / 32) >> (at % 32);
                while bits(start) & 1 == 0 {
                    start = if bits(start) == 0 { (start | 31) + 1 } else { start + 1 };
                    if start >= 32 * marks.len() {
                        return None;
                    }
                }
                first + start..first + (start..).find(|&at| bits(at) & 1 == 0)?
            }
            Changes::Runs(runs) => {
                let (first, words) = *runs.iter().find(|run| run.0 >= from && run.1 != 0)?;
                first..first + words
            }
            Changes::Parts(parts) => {
                let part_words = words.div_ceil(32);
                let part =
                    (0..32).find(|part| part * part_words >= from && parts >> part & 1 != 0)?;
                part * part_words..(part + 1) * part_words
            }
        };
        (run.start < words).then(|| run.start..run.end.min(words))
    }

    pub(crate) fn clear(&self) {
        if let Changes::Marked { marks, .. } = self {
            marks.iter().for_each(|word| word.store(0, core::sync::atomic::Ordering::Relaxed));
        }
    }
}
