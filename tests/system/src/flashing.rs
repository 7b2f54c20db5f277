//! Flashing a twin as the page does, with no server.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use tussock_agent::SystemClock;
use tussock_api::Uuid;
use tussock_api::probe::Stage;
use tussock_image::{Identity, Image};
use tussock_link::{CmsisDap, Probe, StLink};
use tussock_probe::{Kind, VirtualProbe};
use tussock_update::host::SigningKey;

use crate::tussock;

/// The template `live-update`, whose display logs that version. As on a server, each has an identity of its own.
pub fn live_update(board: &str, version: u8) -> Result<Image> {
    let folder = tempfile::tempdir()?;
    let project = folder.path().join("project");
    let run = |name: &str, arguments: &[&str]| {
        let output =
            tussock().arg(name).arg(&project).args(["--board", board]).args(arguments).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    };
    run("new", &["--template", "live-update"])?;
    let display = project.join("tasks/display.rs");
    fs::write(
        &display,
        fs::read_to_string(&display)?.replace("version 1", &format!("version {version}")),
    )?;
    run("build", &[])?;
    built(&project, board, version)
}

/// What `tussock build` has left in that project, with the identity of that number.
pub fn built(project: &Path, board: &str, number: u8) -> Result<Image> {
    let identity = Identity {
        id: Uuid::from_bytes([number; 16]),
        key: SigningKey::from_seed(&[7; 32]).public(),
    };
    let build = fs::read(project.join(format!("target/{board}/firmware.elf")))?;
    Ok(Image::read(&build, tussock_project::find_board(board)?, &identity)?)
}

/// Gives the bytes that were written.
pub fn flash_with(
    probe: &mut impl Probe,
    image: &Image,
    replace: bool,
) -> tussock_link::Result<u32> {
    let (plan, mut written) = (tussock_plan::plan(image, replace).expect("the board is real"), 0);
    let mut report = |progress: tussock_api::probe::Progress| {
        written = if progress.stage == Stage::Writing { progress.total } else { written }
    };
    pollster::block_on(tussock_link::flash(
        probe,
        &plan,
        &image.firmware(),
        &SystemClock,
        &mut report,
    ))?;
    Ok(written)
}

/// With the page's driver for that kind of probe.
pub fn flash(
    probe: &VirtualProbe,
    kind: Kind,
    image: &Image,
    replace: bool,
) -> tussock_link::Result<u32> {
    match kind {
        Kind::CmsisDap | Kind::SmallCmsisDap => {
            flash_with(&mut CmsisDap::new(probe.cable()), image, replace)
        }
        _ => flash_with(&mut StLink::new(probe.cable()), image, replace),
    }
}
