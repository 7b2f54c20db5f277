//! Numbers as people read them.

/// Three significant digits and the unit that suits them.
pub fn duration(microseconds: f64) -> String {
    let (value, unit) = match microseconds {
        ..0.9995 => (microseconds * 1e3, "ns"),
        ..999.5 => (microseconds, "µs"),
        ..999_500.0 => (microseconds / 1e3, "ms"),
        _ => (microseconds / 1e6, "s"),
    };
    format!("{} {unit}", significant(value))
}

pub fn bytes(bytes: u64) -> String {
    match bytes {
        ..1024 => format!("{bytes} B"),
        1024..1_048_576 => format!("{} KiB", significant(bytes as f64 / 1024.0)),
        _ => format!("{} MiB", significant(bytes as f64 / 1_048_576.0)),
    }
}

fn significant(value: f64) -> String {
    let decimals = match value {
        ..9.995 => 2,
        ..99.95 => 1,
        _ => return format!("{value:.0}"),
    };
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').into()
}

/// Board time in seconds, to the millisecond.
pub fn board_time(t_us: u64) -> String {
    format!("{}.{:03}", t_us / 1_000_000, t_us / 1000 % 1000)
}

/// Hours only once there are any, then minutes and seconds.
pub fn uptime(microseconds: u64) -> String {
    let seconds = microseconds / 1_000_000;
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    }
}

pub fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// A count and a noun that takes an s in the plural.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// A share from 0 to 1. Something that ran at all is never shown as zero.
pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.0005 { "<0.1%".into() } else { format!("{:.1}%", share * 100.0) }
}

/// The text with a capital at its start.
pub fn sentence(text: &str) -> String {
    let mut text = text.to_owned();
    text.get_mut(..1).map(str::make_ascii_uppercase);
    text
}

pub fn ago(seconds: u64) -> String {
    match seconds {
        ..60 => "just now".into(),
        60..3600 => format!("{} ago", counted(seconds / 60, "minute")),
        3600..86_400 => format!("{} ago", counted(seconds / 3600, "hour")),
        _ => format!("{} ago", counted(seconds / 86_400, "day")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_round_into_the_next_unit() {
        let texts = [0.0, 0.04, 1.0, 12.34, 100.0, 999.7, 2_500_000.0].map(duration);
        assert_eq!(texts, ["0 ns", "40 ns", "1 µs", "12.3 µs", "100 µs", "1 ms", "2.5 s"]);
    }

    #[test]
    fn sizes_counts_and_shares_are_readable() {
        assert_eq!([1023, 10_240, 1 << 20].map(bytes), ["1023 B", "10 KiB", "1 MiB"]);
        assert_eq!(counted(1_002_003, "sample"), "1,002,003 samples");
        assert_eq!([0.0, 0.0001, 0.256].map(percent), ["0.0%", "<0.1%", "25.6%"]);
        assert_eq!(board_time(61_005_999), "61.005");
        assert_eq!([61_900_000, 3_605_000_000].map(uptime), ["1:01", "1:00:05"]);
        assert_eq!([5, 60, 7200].map(ago), ["just now", "1 minute ago", "2 hours ago"]);
    }
}
