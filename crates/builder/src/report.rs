//! Measures a firmware.

use std::ops::Range;

use object::read::elf::{ElfFile32, ProgramHeader};
use object::{LittleEndian, Object, ObjectSection, SectionFlags};
use tussock_api::build::BuildReport;
use tussock_board_spec::Board;
use tussock_project::Problem;

use crate::cargo_manifest::CARGO_TOML;

/// The file came out of a sandbox, where a build script may have replaced it or its link script.
pub(crate) fn read(elf: &[u8], board: &Board) -> Result<BuildReport, Problem> {
    measure(elf, board).map_err(|reason| {
        let cause = format!("the build's output is not firmware for {}: {reason}", board.name);
        let remedy = "Remove any linker script or linker argument that the project adds.";
        Problem::in_file(CARGO_TOML, cause, remedy)
    })
}

fn measure(elf: &[u8], board: &Board) -> Result<BuildReport, &'static str> {
    let file = ElfFile32::<LittleEndian>::parse(elf).map_err(|_| "it is not a 32-bit ELF file")?;
    let region = |origin: u32, size: u32| u64::from(origin)..u64::from(origin) + u64::from(size);
    let flash = region(board.flash.origin, board.flash.size);
    let ram = region(board.ram.origin, board.ram.size);

    let loaded = tussock_image::flashed_segments(&file);
    let mut flash_bytes = 0;
    for segment in loaded.map(|it| region(it.p_paddr(LittleEndian), it.p_filesz(LittleEndian))) {
        if !segment.is_empty() {
            if !holds(&flash, &segment) {
                return Err("part of it would be loaded outside flash");
            }
            flash_bytes += segment.end - segment.start;
        }
    }
    let allocated = file.sections().filter(|section| {
        let alloc = u64::from(object::elf::SHF_ALLOC);
        matches!(section.flags(), SectionFlags::Elf { sh_flags } if sh_flags & alloc != 0)
    });
    let spans = allocated.map(|section| section.address()..section.address() + section.size());
    let ram_bytes: u64 = spans.filter(|span| holds(&ram, span)).map(|it| it.end - it.start).sum();
    if ram_bytes > board.ram.size.into() || flash_bytes > board.flash.size.into() {
        return Err("its sections overlap");
    }
    let build_id = file.build_id().ok().flatten().filter(|id| (1..=64).contains(&id.len()));
    Ok(BuildReport {
        board: board.name.clone(),
        own_board: None,
        has_bootloader: false,
        tasks: Vec::new(),
        flash_bytes: flash_bytes as u32,
        flash_capacity: board.flash.size,
        ram_bytes: ram_bytes as u32,
        ram_capacity: board.ram.size,
        build_id: hex::encode(build_id.ok_or("it has no build ID")?),
    })
}

fn holds(outer: &Range<u64>, inner: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
