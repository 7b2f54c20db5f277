//! Reads a Tock application bundle: a tar file with `metadata.toml` and a TBF for each processor.

use std::io::Read;

use tussock_abi::tbf::{KERNEL_VERSION, Tbf, Unfit};
use tussock_board_spec::Board;
use tussock_wire::package::Kind;

use super::Program;

const REBUILD: &str =
    "Build the app again with libtock-c, and use the .tab file from its build folder.";
const MAX_ENTRIES: usize = 256;

/// A cause and its remedy.
type Refusal = (String, &'static str);

/// The builds that a board's processor runs, the best first.
fn architectures(board: &Board) -> &'static [&'static str] {
    match board.target.split('-').next() {
        Some("thumbv6m") => &["cortex-m0", "cortex-m0plus"],
        Some("thumbv7em") => &["cortex-m4", "cortex-m3", "cortex-m0", "cortex-m0plus"],
        Some("thumbv8m.main") => {
            &["cortex-m33", "cortex-m3", "cortex-m0", "cortex-m0plus", "cortex-m4"]
        }
        _ => &[],
    }
}

/// Each file's name without its folder, and its bytes.
fn entries(tab: &[u8]) -> Result<Vec<(String, Vec<u8>)>, Refusal> {
    let read = |entry: std::io::Result<tar::Entry<&[u8]>>| {
        let (entry, mut bytes) = (entry.ok()?, Vec::new());
        let (name, size) = (
            entry.path().ok()?.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            entry.size(),
        );
        // A sparse entry may claim any length.
        let is_plain = !entry.header().entry_type().is_gnu_sparse();
        (is_plain && entry.take(size).read_to_end(&mut bytes).ok()? as u64 == size)
            .then_some((name, bytes))
    };
    let mut archive = tar::Archive::new(tab);
    let entries = archive
        .entries()
        .ok()
        .and_then(|all| all.take(MAX_ENTRIES).map(read).collect::<Option<Vec<_>>>());
    entries.filter(|entries| !entries.is_empty()).ok_or_else(|| match tab {
        [0x1f, 0x8b, ..] => ("this bundle is compressed".to_owned(), "Unpack it with gunzip."),
        _ => ("this is not a whole Tock application bundle".to_owned(), REBUILD),
    })
}

/// The name that a bundle's metadata gives its app.
pub fn app_name(tab: &[u8]) -> Option<String> {
    let (_, metadata) = entries(tab).ok()?.into_iter().find(|(name, _)| name == "metadata.toml")?;
    let metadata: toml::Table = toml::from_slice(&metadata).ok()?;
    Some(metadata.get("name")?.as_str().filter(|name| !name.is_empty())?.to_owned())
}

pub(super) fn read(tab: &[u8], board: &Board) -> Result<Program, Refusal> {
    let (entries, wanted) = (entries(tab)?, architectures(board));
    if wanted.is_empty() {
        return Err((
            format!("Tock's apps do not run on {}", board.name),
            "Choose a Cortex-M board.",
        ));
    }
    let builds = wanted.iter().flat_map(|architecture| {
        let is_for_it = move |name: &str| {
            name.ends_with(".tbf") && name.split('.').next() == Some(architecture)
        };
        entries.iter().filter(move |(name, _)| is_for_it(name))
    });
    let mut first_refusal = None;
    for (_, bytes) in builds {
        match Tbf::parse(bytes) {
            Ok(tbf) if tbf.is_enabled => return Ok(program(&tbf, bytes)),
            Ok(_) => {
                first_refusal.get_or_insert(("the app is marked as disabled".to_owned(), REBUILD))
            }
            Err(unfit) => first_refusal.get_or_insert(explain(unfit)),
        };
    }
    Err(first_refusal
        .unwrap_or_else(|| (format!("the bundle has no build for {}", wanted.join(", ")), REBUILD)))
}

fn program(tbf: &Tbf, bytes: &[u8]) -> Program {
    Program {
        kind: Kind::Tock,
        image: bytes[..tbf.total_bytes as usize].to_vec(),
        relocations: Vec::new(),
        build_id: Vec::new(),
        entry: tbf.entry,
        stack_bytes: 0,
        statics_offset: 0,
        // Tock rounds an app's RAM up to its MPU's region, and apps have come to rely on some of that.
        ram_bytes: tbf.ram_bytes.saturating_add(tbf.ram_bytes / 8).max(512),
    }
}

fn explain(unfit: Unfit) -> Refusal {
    let (major, minor) = KERNEL_VERSION;
    let cause = match unfit {
        Unfit::Truncated => "the app is cut short".to_owned(),
        Unfit::Version(version) => {
            format!("the app is in version {version} of the Tock Binary Format, and not 2")
        }
        Unfit::Checksum => "the checksum of the app's header is wrong".to_owned(),
        Unfit::Malformed => "the app's header is damaged".to_owned(),
        Unfit::Padding => "the bundle holds padding, and no program".to_owned(),
        Unfit::FixedAddress => "the app was linked for a fixed address".to_owned(),
        Unfit::Kernel(needed, at_least) => {
            let cause = format!(
                "the app needs Tock {needed}.{at_least}, and Tussock has the calls of {major}.0 to {major}.{minor}"
            );
            return (cause, "Build it with a libtock-c for one of those.");
        }
    };
    (cause, REBUILD)
}
