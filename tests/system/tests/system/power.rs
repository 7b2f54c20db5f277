//! The power goes at a write to flash, in the middle of an install or a rollback on an emulated board.

use std::sync::Arc;
use std::time::Duration;

use tussock_api::event::{Detail, Event};
use tussock_board_spec::Board;
use tussock_kernel_tests::is_soak;
use tussock_project::Files;
use tussock_sandbox::Sandbox;
use tussock_sim::{Script, simulate};
use tussock_toolchain::Toolchain;
use tussock_update::host::{Bundle, provision};

use crate::project::{count, messages};

const MANIFEST: &str = "[tasks]\na.loaded = true\nb.loaded = true";

/// Two tasks, each of which says its version and then does `more`.
pub async fn build(sandbox: &Sandbox, board: &Board, version: &str, more: &str) -> Arc<[u8]> {
    let task = format!(
        "#![no_std]\n#![no_main]\n#[tussock::main]\nfn main() {{ tussock::info!(\"{version}\"); {more} }}"
    );
    let files = Files::from_texts([
        ("Tussock.toml", MANIFEST),
        ("tasks/a.rs", &task),
        ("tasks/b.rs", &task),
    ])
    .unwrap();
    let builder =
        tussock_builder::Builder::new(Toolchain::find().unwrap(), sandbox.clone()).with_cache();
    builder.build(&files, Some(&board.name), drop).await.unwrap().elf.into()
}

/// Some words of the first free sectors of the store, and of the journal's next records.
fn addresses(board: &'static Board, old: &[u8]) -> Vec<u32> {
    let flash = provision(
        board.into(),
        &Default::default(),
        &[0; _],
        &Bundle::parse(old).unwrap().packages(),
    )
    .unwrap();
    let ends: Vec<u32> = flash.written().map(|(start, bytes)| start + bytes.len() as u32).collect();
    let (journal, store) = (ends[1], ends[2]);
    let (in_journal, in_store) = if is_soak() { (8, 256) } else { (72, 4096) };
    (journal..journal + 400)
        .step_by(in_journal)
        .chain((store + 2048..store + 10_000).step_by(in_store))
        .collect()
}

#[tokio::test]
async fn the_old_or_the_new_set_boots_on_the_cortex_m4() {
    the_old_or_the_new_set_boots("virtual-m4", 3).await;
}

/// It takes seconds over a signature.
#[tokio::test]
#[ignore = "for `./dev soak`"]
async fn the_old_or_the_new_set_boots_on_the_microbit() {
    the_old_or_the_new_set_boots("microbit-v1", 12).await;
}

async fn the_old_or_the_new_set_boots(board: &str, seconds: u64) {
    let board = tussock_board_spec::find(board).unwrap();
    let sandbox = Sandbox::connect(Toolchain::find().unwrap().image()).await.unwrap();
    let old = build(&sandbox, board, "old", "").await;
    let is_boot = |event: &Event| matches!(event.detail, Detail::Boot { .. });
    for (more, may_stay) in [("", true), ("panic!()", false)] {
        let (new, mut cuts, mut switches) = (build(&sandbox, board, "new", more).await, 0, 0);
        for address in addresses(board, &old) {
            let (start, off) = (Duration::from_millis(50), Duration::from_millis(10));
            let script = Script::lasting(Duration::from_secs(seconds)).deploy(start, &new).unwrap();
            let events =
                simulate(&sandbox, board, &old, script.cut_power_at_write(start, address, off))
                    .await
                    .unwrap();
            assert_eq!(
                count(&events, |each| matches!(each, Detail::Gap { .. })),
                0,
                "{address:#x}: {events:#?}"
            );
            let runs: Vec<_> = events.split(is_boot).skip(1).map(messages).collect();
            assert_eq!(runs[0][..2], ["old"; 2]);
            switches += usize::from(runs.concat().contains(&"new"));
            if let Some(rebooted) = runs.get(1) {
                cuts += 1;
                assert!(
                    rebooted[..2] == ["old"; 2] || may_stay && rebooted[..2] == ["new"; 2],
                    "{address:#x}: {runs:?}"
                );
            }
            // Whatever the cut has left, the board is at a whole set in the end.
            let last = runs.last().unwrap().last_chunk::<2>().unwrap();
            assert!(
                *last == ["old"; 2] || may_stay && *last == ["new"; 2],
                "{address:#x}: {runs:?}"
            );
        }
        assert!(cuts >= 4, "only {cuts} runs wrote to the word that was watched");
        assert!(switches > 0, "the new tasks never ran");
    }
}
