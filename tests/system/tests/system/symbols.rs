//! The decoder on real firmware whose debug information has been damaged.

use std::sync::Arc;
use std::time::Duration;

use object::{Object, ObjectSection};
use tussock_api::event::{Detail, Event};
use tussock_sandbox::Sandbox;
use tussock_sim::{Script, VirtualBoard};
use tussock_toolchain::Toolchain;
use tussock_trace::{Decoder, Symbols};

use crate::project::{Project, messages};

#[tokio::test]
async fn damaged_debug_information_costs_only_the_source_lines() -> anyhow::Result<()> {
    let project = Project::new("recovery");
    let built = project.run("build", &["--json"]).expect(0).lines();
    let elf = std::fs::read(built[0]["elf"].as_str().unwrap())?;
    let spec = tussock_board_spec::find("virtual-m4").unwrap();
    let sandbox = Sandbox::connect(Toolchain::find()?.image()).await?;
    let script = Script::lasting(Duration::from_secs(2));
    let mut board = VirtualBoard::start_scripted(&sandbox, spec, &elf, script).await?;
    let mut polls = Vec::new();
    while let Some(poll) = board.next().await? {
        polls.push(poll);
    }
    board.stop().await;

    let decode = |elf: &[u8]| -> Vec<Event> {
        let mut decoder = Decoder::new(spec);
        decoder.add_symbols(Arc::new(Symbols::parse(elf).unwrap()));
        polls.iter().flat_map(|poll| decoder.feed(poll.each_ref().map(Vec::as_slice))).collect()
    };
    let intact = decode(&elf);
    let is_placed = |event: &Event| match &event.detail {
        Detail::Log { file, line, .. } | Detail::Fault { file, line, .. } => {
            *file == Some(format!("tasks/{}.rs", event.name)) && line.is_some()
        }
        _ => true,
    };
    assert!(intact.iter().all(is_placed), "{:?}", intact.iter().find(|event| !is_placed(event)));

    let is_debug = |section: &object::Section| section.name().unwrap().starts_with(".debug_");
    let mut ranges = Vec::new();
    for task in tussock_update::host::Bundle::parse(&elf).unwrap().tasks {
        let (file, base) =
            (object::File::parse(task.elf)?, task.elf.as_ptr().addr() - elf.as_ptr().addr());
        let own = file.sections().filter(is_debug).filter_map(|section| section.file_range());
        ranges.extend(
            own.filter(|(_, size)| *size > 0).map(|(start, size)| (base as u64 + start, size)),
        );
    }
    let mut state = 1u64;
    let mut below = |bound: u64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) % bound
    };
    let (rounds, mut noticed) = (if crate::project::is_soak() { 5000 } else { 60 }, 0);
    for round in 0..rounds {
        let mut damaged = elf.clone();
        let (start, size) = ranges[round % ranges.len()];
        for _ in 0..1 << below(10) {
            damaged[(start + below(size)) as usize] = below(256) as u8;
        }
        let events = decode(&damaged);
        assert_eq!((events.len(), messages(&events)), (intact.len(), messages(&intact)));
        noticed += usize::from(events != intact);
    }
    assert!(noticed > 0);
    Ok(())
}
