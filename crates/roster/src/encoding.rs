//! Which encoding a file is in. Excel's plain CSV is in its computer's code page, and does not say which.

use std::borrow::Cow;
use std::collections::BTreeSet;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// On fewer different words than this, the detector takes one code page for another.
const ENOUGH_WORDS: usize = 8;
/// The detector tries some 25 code pages on each byte, and learns nothing more from more.
const SAMPLE_BYTES: usize = 64 << 10;
/// The accented letters that go together in a word.
const ALPHABETS: [&str; 5] =
    ["àâçéèêëîïôöûüÿœ", "áàâãçéêíóôõúü", "áàçéèíìïñóòúùü", "äåéëïöüßšž", "åæéøöü"];
/// It counts only if the detector agrees, since its ð, ý and þ are the ğ, ı and ş of Turkish too.
const ICELANDIC: &str = "áæðéíóöúýþ";
/// What may stand beside a letter in western text.
const PUNCTUATION: &str = "\u{a0}\u{ad}‘’‚“”„«»´–—…•·°";

/// Nothing if the code page cannot be told.
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    if Encoding::for_bom(bytes).is_some() || str::from_utf8(bytes).is_ok() {
        // A byte order mark overrides the encoding that is asked for.
        return Some(UTF_8.decode(bytes).0);
    }
    // The detector takes Inês for Inęs, so it is asked only about what does not read as western.
    let western = WINDOWS_1252.decode(bytes).0;
    if words(&western).all(is_western) {
        return Some(western);
    } else if is_mostly_utf8(bytes) {
        return None;
    }
    let text = detect(bytes).decode_without_bom_handling_and_without_replacement(bytes)?;
    if text == western {
        // That is also its answer when it has none, so nine words in ten must bear it out.
        let is_odd =
            |word: &&str| !is_western(word) && !is_spelled_in(ICELANDIC, &word.to_lowercase());
        let is_legible = !words(&western).any(is_garbled)
            && 10 * words(&western).filter(is_odd).count() < words(&western).count();
        return is_legible.then_some(western);
    }
    let is_sure = BTreeSet::from_iter(words(&text)).len() >= ENOUGH_WORDS;
    is_sure.then_some(text)
}

fn detect(bytes: &[u8]) -> &'static Encoding {
    let lines = bytes.split_inclusive(|byte| b"\r\n".contains(byte));
    let sample = lines.filter(|line| !line.is_ascii()).flatten().copied();
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // It is not told that this is the end, since the sample may stop within a character.
    detector.feed(&Vec::from_iter(sample.chain(*b"\n").take(SAMPLE_BYTES)), false);
    detector.guess(None, Utf8Detection::Deny)
}

/// As when rows from another file have been joined on.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let (mut good, mut bad) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        good += chunk.valid().chars().filter(|it| !it.is_ascii()).count();
        bad += chunk.invalid().len();
    }
    good > bad
}

/// Those that are not plain ASCII.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_gap = |it: char| it.is_ascii() && !it.is_ascii_alphabetic() || PUNCTUATION.contains(it);
    text.split(is_gap).filter(|word| !word.is_ascii())
}

fn is_western(word: &str) -> bool {
    let small = word.to_lowercase();
    // Signs such as € and the º of Nº may end a word or stand alone.
    let letters = small.trim_end_matches(['€', '£', '§', '©', '®', '™', '²', '½', 'º', 'ª']);
    // Only before a capital is ¿ not the ż of Polish.
    let letters = letters.trim_start_matches('¿');
    let fits = |alphabet: &&str| is_spelled_in(alphabet, letters);
    // These are also the ő, ś, ě, ů and ć of central Europe, which stand where they do not.
    let is_misplaced = |(at, letter): (usize, char)| {
        let rest = &letters[at + letter.len_utf8()..];
        match letter {
            'õ' => !rest.starts_with('e'),
            'œ' => !rest.starts_with(['u', 'i']),
            'ì' | 'ù' => !rest.is_empty(),
            'æ' => rest.is_empty(),
            _ => false,
        }
    };
    !is_garbled(word) && ALPHABETS.iter().any(fits) && !letters.char_indices().any(is_misplaced)
}

fn is_spelled_in(alphabet: &str, word: &str) -> bool {
    word.chars().all(|it| it.is_ascii() || alphabet.contains(it))
}

/// Whether no western language could have it: it has a sign before a small letter, or no plain letter at all.
fn is_garbled(word: &str) -> bool {
    let is_sign = |it: char| !it.is_alphabetic() || "ºª".contains(it);
    let mut pairs = word.chars().zip(word.chars().skip(1));
    pairs.any(|(first, second)| is_sign(first) && second.is_lowercase())
        || word.chars().count() > 1 && !word.contains(|it: char| it.is_ascii())
}
