//! What to do about the failures whose own messages do not say, or say it for another setting.

use tussock_project::{MANIFEST, Manifest, Problem, suggest};
use tussock_toolchain::OfflineCrates;

use crate::staging::Staged;

pub(crate) const DECLARE_TUSSOCK: &str = "Write `tussock = \"0.1\"` under `[dependencies]`.";

const SHRINK_FLASH: &str = "Shrink constant tables and included files, or set `opt-level = \"s\"` \
                            under `[profile.release]` in Cargo.toml.";

pub(crate) fn unknown_crate(package: &str, crates: &OfflineCrates) -> String {
    let mut names: Vec<&str> = crates.offered.iter().map(|it| it.name.as_str()).collect();
    if names.contains(&package) {
        return known_to_work(package, crates);
    }
    names.dedup();
    let available = suggest(package, "available crates", names);
    format!("{available} To use another, copy it into the project and depend on it by `path`.")
}

pub(crate) fn known_to_work(package: &str, crates: &OfflineCrates) -> String {
    let offered = crates.offered.iter().filter(|it| it.name == package);
    let lines: Vec<String> = offered.map(|it| format!("`{}`", it.declaration)).collect();
    let vendored = crates.vendored.iter().filter(|(name, _)| name == package);
    let versions: Vec<&str> = vendored.map(|(_, version)| version.as_str()).collect();
    if package == "tussock" {
        DECLARE_TUSSOCK.to_owned()
    } else if !lines.is_empty() {
        format!("Write {}.", lines.join(" or "))
    } else if !versions.is_empty() {
        let versions = versions.join(" and ");
        format!("The toolchain has {package} {versions}. Try it with `default-features = false`.")
    } else {
        unknown_crate(package, crates)
    }
}

/// Reads lld's "section '.x' will not fit in region 'RAM': overflowed by N bytes", and the link script's like.
pub(crate) fn does_not_fit(linker: &str, staged: &Staged, main: &str) -> Option<Problem> {
    let manifest = &staged.manifest;
    let overflows = linker.lines().filter_map(|line| {
        let (region, rest) = line.split_once("will not fit in region '")?.1.split_once('\'')?;
        let bytes = rest.split_once("overflowed by ")?.1.split(' ').next()?;
        Some((bytes.parse::<u64>().ok()?, region))
    });
    // Each section after the first that overflows is reported too, with the total so far.
    let board = manifest.board;
    let Some((excess, region)) = overflows.max() else {
        return linker.contains("the flash that keeps persistent data").then(|| {
            let cause = format!(
                "the firmware does not fit in the {} bytes of flash that {} has below its persistent data",
                board.persist.origin.saturating_sub(board.flash.origin),
                board.name
            );
            Problem::in_file(main, cause, SHRINK_FLASH)
        });
    };
    let stacks: u64 = manifest
        .tasks
        .iter()
        .filter(|task| !task.is_loaded)
        .map(|task| u64::from(task.stack))
        .sum();
    let (flash, ram) = board.firmware_bytes(manifest.loads(), !manifest.handlers.is_empty());
    let slot = board.boot.as_ref().filter(|_| manifest.has_bootloader());
    let flash = slot.map_or(flash, |boot| boot.slot - tussock_wire::kernel::HEADER_BYTES);
    let (file, memory, size, remedy) = match region {
        "FLASH" if staged.has_stock_firmware() => (MANIFEST, "flash", flash, ask_for_less(manifest)),
        "FLASH" => (main, "flash", flash, SHRINK_FLASH.to_owned()),
        _ if ram < board.ram.size && board.links_by_default() => (
            MANIFEST,
            "RAM",
            ram,
            "Its loader leaves this board no room for linked tasks or a `main`. Link every task, or load every one.".to_owned(),
        ),
        _ if stacks > u64::from(ram) / 2 => {
            let remedy = format!("Lower the tasks' `stack`, which add up to {stacks} bytes.");
            (MANIFEST, "RAM", ram, remedy)
        }
        _ => (main, "RAM", ram, "Shrink the largest statics or stacks.".to_owned()),
    };
    let cause = format!(
        "the firmware does not fit in {memory}: it needs {excess} bytes more than the {size} that {} has",
        board.name
    );
    Some(Problem::in_file(file, cause, remedy))
}

/// For a firmware that has none of the project's own code.
fn ask_for_less(manifest: &Manifest) -> String {
    let way = match manifest.handlers.is_empty() {
        true => {
            "Link every task with `loaded = false`, which frees the flash that loaded ones have"
        }
        false => "The kernel has no room for eBPF handlers here. Do their work in linked code",
    };
    format!("{way}, or choose a board with more flash.")
}
