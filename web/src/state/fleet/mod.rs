//! What the pages of a fleet work out from the server's answers and the user's entries.

pub mod chart;
pub mod edit;
pub mod listing;
pub mod plan;
pub mod progress;
pub mod versions;

/// The release `1.0`, with components of those names and hashes.
#[cfg(test)]
fn release(components: &[(&str, &str)]) -> tussock_api::release::Release {
    use serde_json::json;

    let component = |(name, hash): &(&str, &str)| json!({ "name": name, "hash": hash, "is_handler": false, "bytes": 1 });
    let (id, components) =
        (tussock_api::Uuid::nil(), Vec::from_iter(components.iter().map(component)));
    let release = json!({
        "id": id, "name": "1.0", "notes": "", "board_type": "", "build": id, "project": id,
        "project_name": "", "version": 1, "components": components, "created_by": "", "created_ms": 0,
    });
    serde_json::from_value(release).unwrap()
}
