//! What databases hold and installed agents send. A sample may be added, but never changed.

use serde::de::DeserializeOwned;
use tussock_api::agent::{FromAgent, ToAgent};
use tussock_api::build::BuildStatus;
use tussock_api::check::{Check, CheckResult};
use tussock_api::debug::Breakpoint;
use tussock_api::event::{Event, Installed};
use tussock_api::probe::Probe;
use tussock_api::rollout::Gates;

#[track_caller]
fn read<T: DeserializeOwned>(json: &str) -> T {
    serde_json::from_str(&json.replace("ID", r#""01020304-0506-0708-090a-0b0c0d0e0f10""#)).unwrap()
}

#[test]
fn stored_values_still_read() {
    read::<BuildStatus>(
        r#"{"state": "succeeded", "cached": false, "duration_ms": 1, "report": {"board": "virtual-m4", "build_id": "ab",
            "flash_bytes": 1, "flash_capacity": 2, "ram_bytes": 3, "ram_capacity": 4}}"#,
    );
    read::<BuildStatus>(r#"{"state": "failed", "failure": {"kind": "project", "message": "a"}}"#);
    read::<BuildStatus>(r#"{"state": "cancelled", "replaced": true}"#);
    read::<Event>(r#"{"t_us": 1, "name": "a", "kind": "log", "message": "b"}"#);
    read::<Event>(
        r#"{"t_us": 1, "name": "a", "kind": "fault", "cause": "panic", "outcome": "restart", "message": "b", "backtrace": []}"#,
    );
    read::<Installed>(
        r#"{"counter": 1, "standing": "confirmed", "key_id": 2, "abi": 1, "tasks": [{"name": "a", "hash": "ab",
            "language": "rust", "activity": "running", "flash_bytes": 1, "ram_bytes": 2}]}"#,
    );
    read::<Probe>(
        r#"{"serial": "1", "product": "a", "can_flash": true, "contents": {"tussock": {"build_id": "ab"}}}"#,
    );
    read::<Check>(r#"{"name": "a", "scenario": "b"}"#);
    read::<CheckResult>(r#"{"kind": "judged", "verdicts": [{"name": "a", "failure": null}]}"#);
    read::<Breakpoint>(r#"{"file": "a", "line": 1}"#);
    read::<Gates>(
        r#"{"faults_per_hour": 0, "missed_per_hour": null, "p99_percent": 50, "p99_slack_us": 1, "silence_seconds": 2, "failed_boards": 3}"#,
    );
}

/// Each message of a real board's agent, and then its bytes. A runner is upgraded with its server.
#[test]
fn version_1_of_the_agent_protocol_stays() {
    let mut lines = include_str!("agent-1.txt").lines();
    while let (Some(message), Some(expected)) = (lines.next(), lines.next()) {
        let bytes = match message.split_once(' ').unwrap() {
            ("from", json) => read::<FromAgent>(json).encode(),
            (_, json) => read::<ToAgent>(json).encode(),
        };
        let actual = String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
        assert_eq!(actual, expected, "{message}");
    }
}
