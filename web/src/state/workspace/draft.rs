//! What the browser keeps of the text that the server has not acknowledged.

use serde::{Deserialize, Serialize};
use tussock_api::Uuid;

const FORMAT: u32 = 1;

/// A new text for a file, or its deletion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub path: String,
    pub text: Option<String>,
    /// Fingerprints of the texts that this one grew out of, which it may replace unasked.
    pub ancestors: Vec<u64>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    format: u32,
    pub edits: Vec<Edit>,
    /// Refused saves on the server whose text `edits` contains or supersedes.
    pub supersedes: Vec<Uuid>,
}

impl Draft {
    pub fn new(edits: Vec<Edit>, supersedes: Vec<Uuid>) -> Self {
        Draft { format: FORMAT, edits, supersedes }
    }

    pub fn encode(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn decode(stored: &str) -> Option<Self> {
        serde_json::from_str(stored).ok().filter(|draft: &Draft| draft.format == FORMAT)
    }
}

/// FNV-1a, which unlike the standard library's hash is the same in every release of the page.
pub fn fingerprint(text: Option<&String>) -> u64 {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.map_or(0, |text| text.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}
