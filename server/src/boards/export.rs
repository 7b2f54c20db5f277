//! A run's events as files for other tools.

use std::collections::BTreeMap;

use axum::response::Response;
use serde_json::{Map, Value, json};
use tussock_api::event::{Detail, Event};

use crate::error::Result;
use crate::words::{Sheet, download, word};

/// The keys of an event's detail, `kind` among them.
fn fields(event: &Event) -> Result<Map<String, Value>> {
    Ok(serde_json::from_value(serde_json::to_value(&event.detail)?)?)
}

fn take_text(fields: &mut Map<String, Value>, key: &str) -> String {
    match fields.remove(key) {
        Some(Value::String(text)) => text,
        None | Some(Value::Null) => String::new(),
        Some(other) => other.to_string(),
    }
}

/// A row for each event and the time at which it was received. What has no column is JSON in the last.
pub fn csv(events: &[(&str, Event)]) -> Result<Response> {
    let mut sheet = Sheet::new(&[
        "received", "t_us", "name", "kind", "level", "message", "file", "line", "more",
    ])?;
    for (time, event) in events {
        let mut fields = fields(event)?;
        let [kind, level, message, file, line] =
            ["kind", "level", "message", "file", "line"].map(|key| take_text(&mut fields, key));
        let more = if fields.is_empty() { String::new() } else { Value::from(fields).to_string() };
        sheet.row(&[
            time,
            &event.t_us.to_string(),
            &event.name,
            &kind,
            &level,
            &message,
            &file,
            &line,
            &more,
        ])?;
    }
    sheet.download("history.csv")
}

/// Chrome's trace format: a track for each task and handler with its runs and its events, and counters.
pub fn perfetto<'a>(events: impl Iterator<Item = &'a Event>) -> Result<Response> {
    let mut items =
        vec![json!({ "ph": "M", "pid": 1, "name": "process_name", "args": { "name": "board" } })];
    let mut tracks = BTreeMap::new();
    // What has begun and not ended: the task of each core, and each handler. Each has its track, name and start.
    let mut open = BTreeMap::<(u8, Option<&str>), (usize, &str, f64)>::new();
    for event in events {
        let (name, next) = (event.name.as_str(), tracks.len() + 2);
        let track = *tracks.entry(name).or_insert(next);
        let time = |ns: u16| event.t_us as f64 + f64::from(ns) / 1000.0;
        let counter = |name: String, value: Value| json!({ "ph": "C", "pid": 1, "ts": event.t_us, "name": name, "args": { "value": value } });
        let slice = |(track, name, start): (usize, &str, f64), core: u8, end: f64| json!({ "ph": "X", "pid": 1, "tid": track, "name": name, "ts": start, "dur": (end - start).max(0.0), "args": { "core": core } });
        let item = match event.detail {
            Detail::Switch { core, ns } => open
                .insert((core, None), (track, name, time(ns)))
                .map(|last| slice(last, core, time(ns))),
            Detail::HandlerEnter { core, ns } => {
                open.insert((core, Some(name)), (track, name, time(ns)));
                None
            }
            Detail::HandlerExit { core, ns } => {
                open.remove(&(core, Some(name))).map(|run| slice(run, core, time(ns)))
            }
            Detail::Usage { cpu, .. } => Some(counter(format!("{name} cpu"), cpu.into())),
            Detail::Heap { used, .. } => Some(counter("heap bytes".to_owned(), used.into())),
            Detail::Pin { high } => Some(counter(name.to_owned(), u8::from(high).into())),
            Detail::Latency { metric, p99_us, .. } => {
                Some(counter(format!("{name} {} p99 µs", word(metric)), p99_us.into()))
            }
            Detail::Handler { runs, .. } => Some(counter(format!("{name} runs"), runs.into())),
            Detail::Outage { length_us, by } => {
                let ran = std::mem::take(&mut open)
                    .into_iter()
                    .map(|((core, _), run)| slice(run, core, time(0)));
                items.extend(ran);
                length_us.map(|length| json!({ "ph": "X", "pid": 1, "tid": track, "cat": "outage", "name": "outage", "ts": event.t_us, "dur": length, "args": { "by": by } }))
            }
            _ => {
                // Nobody knows how long whatever ran went on for.
                if matches!(event.detail, Detail::Boot { .. } | Detail::Gap { .. }) {
                    open.clear();
                }
                let mut fields = fields(event)?;
                let [kind, message] = ["kind", "message"].map(|key| take_text(&mut fields, key));
                let title =
                    if message.is_empty() { kind.clone() } else { format!("{kind}: {message}") };
                Some(
                    json!({ "ph": "i", "s": "t", "pid": 1, "tid": track, "ts": event.t_us, "cat": kind, "name": title, "args": fields }),
                )
            }
        };
        items.extend(item);
    }
    let title = |(name, track)| json!({ "ph": "M", "pid": 1, "tid": track, "name": "thread_name", "args": { "name": name } });
    items.extend(tracks.into_iter().map(title));
    let file = json!({ "displayTimeUnit": "ns", "traceEvents": items });
    Ok(download("trace.json", "application/json", serde_json::to_vec(&file)?))
}

#[cfg(test)]
mod tests {
    use tussock_api::event::Breaker;

    use super::*;

    #[tokio::test]
    async fn switches_and_handlers_become_slices_and_none_spans_a_gap() {
        let event = |t_us, name: &str, detail| Event { t_us, name: name.to_owned(), detail };
        let switch = |t_us, name| event(t_us, name, Detail::Switch { core: 0, ns: 500 });
        let events = [
            switch(10, "motor"),
            event(12, "tick", Detail::HandlerEnter { core: 0, ns: 0 }),
            event(13, "tick", Detail::HandlerExit { core: 0, ns: 0 }),
            switch(20, "idle"),
            event(30, "kernel", Detail::Gap { lost: None, reason: String::new() }),
            switch(40, "motor"),
            event(50, "kernel", Detail::Outage { length_us: Some(20), by: Breaker::Switch }),
            switch(80, "idle"),
        ];
        let file = axum::body::to_bytes(perfetto(events.iter()).unwrap().into_body(), usize::MAX);
        let file: Value = serde_json::from_slice(&file.await.unwrap()).unwrap();
        let slices =
            file["traceEvents"].as_array().unwrap().iter().filter(|item| item["ph"] == "X");
        let slices =
            slices.map(|it| format!("{} {} {} {}", it["tid"], it["name"], it["ts"], it["dur"]));
        assert_eq!(
            Vec::from_iter(slices),
            [
                r#"3 "tick" 12.0 1.0"#,
                r#"2 "motor" 10.5 10.0"#,
                r#"2 "motor" 40.5 9.5"#,
                r#"5 "outage" 50 20"#
            ]
        );
    }
}
