//! What flashing a `microbit-v2` writes, and how many packets it takes.

use anyhow::{Context, Result, ensure};
use probe_rs::Permissions;
use probe_rs::flashing::DownloadOptions;
use tussock_image::Image;
use tussock_probe::{Kind, VirtualProbe, lister_in};
use tussock_system::flashing::{flash, live_update};

use crate::report;

const BOARD: &str = "microbit-v2";

pub fn run() -> Result<()> {
    let (first, edited, folder) =
        (live_update(BOARD, 1)?, live_update(BOARD, 2)?, tempfile::tempdir()?);
    let mut worst = 0f64;
    for kind in [Kind::SmallCmsisDap, Kind::CmsisDap] {
        let probe = VirtualProbe::start(folder.path(), "bench", first.board, kind)?;
        flash_with_probe_rs(folder.path(), &first)?;
        ensure!(
            probe.device().chip().flash().starts_with(&first.flash),
            "probe-rs wrote something else"
        );
        let theirs = std::mem::take(&mut probe.device().packets);

        probe.device().chip().load(&[]);
        let whole = flash(&probe, kind, &first, false)?;
        let ours = probe.device().packets;
        eprintln!("{kind:?}: {ours} round trips, and {theirs} for probe-rs");
        worst = worst.max(ours as f64 / theirs as f64);
        if kind == Kind::SmallCmsisDap {
            let edit = flash(&probe, kind, &edited, false)?;
            eprintln!("an edit writes {edit} bytes, and a full flash {whole}");
            report("flash.edit_bytes", f64::from(edit) / f64::from(whole), "ratio");
        }
    }
    report("flash.web_vs_probe_rs", worst, "ratio");
    Ok(())
}

/// As `probe-rs download --verify` does, and then a reset. It is given only the bytes that the image has.
fn flash_with_probe_rs(folder: &std::path::Path, image: &Image) -> Result<()> {
    let (lister, plan) = (lister_in(folder), tussock_plan::plan(image, false).context("no plan")?);
    let mut session =
        lister.open(&lister.list_all()[0])?.attach(&*plan.probe_target, Permissions::default())?;
    let mut loader = session.target().flash_loader();
    for sector in plan.sectors.iter().filter(|sector| !sector.bytes.is_empty()) {
        loader.add_data(sector.address.into(), &sector.bytes)?;
    }
    let mut options = DownloadOptions::default();
    options.verify = true;
    loader.commit(&mut session, options)?;
    Ok(session.core(0)?.reset()?)
}
