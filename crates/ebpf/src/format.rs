//! Fills in the format of a handler's trace.

/// Rust's `{}` and `{:x}` or C's `%d`, `%u`, `%x` and `%c`, whose flags and widths are ignored.
pub(crate) fn fill(format: &str, is_in_c: bool, values: [u64; 2]) -> String {
    let (mut text, mut rest, mut values) = (String::new(), format, values.into_iter());
    let marks: &[char] = if is_in_c { &['%'] } else { &['{', '}'] };
    while let Some(start) = rest.find(marks) {
        text += &rest[..start];
        let (mark, after) = rest[start..].split_at(1);
        let end = match mark {
            _ if after.starts_with(mark) => None,
            "%" => after.find(|it: char| it.is_ascii_alphabetic() && !"lhzjt".contains(it)),
            "{" => after.find('}'),
            _ => None,
        };
        let Some((end, value)) = end.and_then(|end| Some((end, values.next()?))) else {
            text += mark;
            rest = after.strip_prefix(mark).unwrap_or(after);
            continue;
        };
        let (directive, later) = after.split_at(end + 1);
        // C has widened an `int` by its sign.
        let unsigned = if is_in_c && !directive.contains(['l', 'z', 'j']) {
            u64::from(value as u32)
        } else {
            value
        };
        let prefix = if directive.contains('#') { "0x" } else { "" };
        text += &match directive.trim_end_matches('}').chars().last() {
            Some('x') => format!("{prefix}{unsigned:x}"),
            Some('X') => format!("{prefix}{unsigned:X}"),
            Some('b') => format!("{unsigned:b}"),
            Some('u') if is_in_c => unsigned.to_string(),
            Some('c') if is_in_c => (value as u8).escape_ascii().to_string(),
            _ => (value as i64).to_string(),
        };
        rest = later;
    }
    (text + rest).trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::fill;

    #[test]
    fn each_language_has_its_own_marks_and_what_is_left_over_stays_text() {
        let values = [-1i64 as u64, 65];
        assert_eq!(fill("{} {{%d}} {:#x} {} {", false, values), "-1 {%d} 0x41 {} {");
        assert_eq!(fill("%u 100%% {} %c %d é%\n", true, values), "4294967295 100% {} A %d é%");
        assert_eq!(fill("%lld %08x", true, values), "-1 41");
    }
}
