//! How to flash an image, with probe-rs's algorithm for its chip.

use std::sync::LazyLock;

use probe_rs::config::Registry;
use probe_rs::flashing::FlashAlgorithm;
use tussock_api::probe::{Algorithm, Plan};
use tussock_image::Image;

static CHIPS: LazyLock<Registry> = LazyLock::new(Registry::from_builtin_families);

/// Nothing for a board that exists only in the emulator.
pub fn plan(image: &Image, replace: bool) -> Option<Plan> {
    let (board, origin) = (image.board, image.board.flash.origin);
    let probe_target = board.hardware.as_ref()?.probe_target.clone();
    let target = CHIPS.get_target_by_name(&probe_target).ok()?;
    let fitting = target
        .flash_algorithms
        .iter()
        .filter(|it| it.flash_properties.address_range.contains(&origin.into()));
    let laid_out = FlashAlgorithm::assemble_from_raw_with_core(
        fitting.max_by_key(|it| it.default)?,
        &target.cores.first()?.name,
        &target,
    )
    .ok()?;
    let narrow = |address: u64| address as u32;
    let algorithm = Algorithm {
        address: narrow(laid_out.load_address),
        words: laid_out.instructions,
        init: laid_out.pc_init.map(narrow),
        uninit: laid_out.pc_uninit.map(narrow),
        erase_sector: narrow(laid_out.pc_erase_sector),
        program_page: narrow(laid_out.pc_program_page),
        static_base: narrow(laid_out.static_base),
        stack_top: narrow(laid_out.stack_top),
        buffers: laid_out.page_buffers.into_iter().map(narrow).collect(),
        page_bytes: laid_out.flash_properties.page_size,
        flash_origin: origin,
        erase_timeout_ms: laid_out.flash_properties.erase_sector_timeout,
    };
    Some(Plan {
        chip: board.wiring.chip.clone(),
        probe_target,
        algorithm,
        sectors: image.sectors(),
        replace,
    })
}
