//! Cuts the workloads' power at seeded instructions, and fills the RAM with noise each time.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use tussock_builder::Firmware;
use tussock_kernel_tests::count::{Run, profile_of};
use tussock_kernel_tests::outages::Boot;
use tussock_kernel_tests::workloads::{self, Rig, Workload};
use tussock_kernel_tests::{Bench, is_soak};

const LONGEST_CHARGE: f64 = 400_000.0;

#[tokio::test]
async fn each_workload_ends_as_if_uncut_in_place_on_a_cortex_m4() -> Result<()> {
    let firmware = Bench::new().await?.firmware(&workloads::program()?, "virtual-m4").await?;
    the_plugin_counts_as_the_single_step_log_does(&firmware)?;
    cut(&firmware, &[])
}

#[tokio::test]
async fn each_workload_ends_as_if_uncut_in_the_flash_of_a_cortex_m0() -> Result<()> {
    // Five tasks fit its RAM only without reserves for unwinding. A panic then resets the board, which is an error.
    let program = workloads::program()?.with("features multicore");
    let firmware = Bench::new().await?.firmware(&program, "microbit-v1").await?;
    cut(&firmware, &["tussock_store3log"])
}

/// One workload sleeps and has interrupts, and the other has the most tasks.
fn the_plugin_counts_as_the_single_step_log_does(firmware: &Firmware) -> Result<()> {
    for workload in Workload::all().filter(|it| matches!(it.name, "sensing" | "pipeline")) {
        let workload = Workload { rounds: 3, ..workload };
        let counted = Rig::new(firmware)?.run_uncut(workload)?.instructions();
        let logged = Run::with_data(firmware, vec![workload.order()])?.steps.len();
        assert_eq!(counted as usize, logged, "{}", workload.name);
    }
    Ok(())
}

/// Some cuts must also fall in functions whose symbols have those texts.
fn cut(firmware: &Firmware, places: &[&str]) -> Result<()> {
    let cuts_each = if is_soak() { 1250 } else { 60 };
    let (mut rig, mut random) = (Rig::new(firmware)?, fastrand::Rng::with_seed(9));
    assert!(rig.recovered.is_some(), "no function marks the end of recovery");
    let (mut addresses, mut runs) = (Vec::new(), 0);
    for workload in Workload::all().map(|it| Workload { rounds: it.rounds / 25, ..it }) {
        let uncut = rig.run_uncut(workload).context(workload.name)?;
        let (tally, stride) = (uncut.tally, uncut.instructions() / 8);
        assert_eq!(tally.strays, 0, "{}", workload.name);
        assert!(messages(workload).contains(&tally.received), "{}: {tally:?}", workload.name);

        let enough = addresses.len() + cuts_each;
        while addresses.len() < enough {
            runs += 1;
            let outcome = rig.run(workload, |earlier| charge(&mut random, earlier, stride));
            let name = format!("run {runs}, of {}", workload.name);
            let outcome = outcome.context(name.clone())?;
            assert_eq!(outcome.tally, tally, "{name}");
            addresses
                .extend(outcome.boots.iter().filter(|it| !it.has_ended).map(|it| it.last_address));
        }
    }
    // A task that fails is restarted, and might still get the right result.
    let ran = profile_of(firmware, rig.machine.profile()?)?;
    assert_eq!(ran.iter().find(|(_, name)| name.contains("unwind")), None);

    let (cuts, different) = (addresses.len(), BTreeSet::from_iter(&addresses).len());
    println!("{}: {cuts} cuts at {different} addresses in {runs} runs", firmware.board.name);
    assert!(different >= if is_soak() { 1500 } else { 150 });
    let functions = profile_of(firmware, addresses.iter().map(|&address| (address, 1)))?;
    for place in ["__tussock_reset", "tussock_persist", "workloads"].iter().chain(places) {
        let inside = functions.iter().filter(|(_, name)| name.contains(place));
        let count: usize = inside.map(|(count, _)| count).sum();
        println!("{count:6} in {place}");
        assert!(count >= cuts / 200, "only {count} cuts fell in {place}: {functions:#?}");
    }
    Ok(())
}

/// A boot from flash is so long that few cuts would come behind it, unless some were aimed there.
fn charge(random: &mut fastrand::Rng, earlier: &[Boot], stride: u32) -> u32 {
    let recovery = earlier.iter().rev().find_map(|boot| boot.until_watched).unwrap_or(0);
    1 + match random.u8(..6) {
        0 => LONGEST_CHARGE.powf(random.f64()) as u32,
        1 => random.u32(..=recovery),
        2 => (recovery + 3000).saturating_sub(random.u32(..6000)),
        _ => recovery + random.u32(..stride),
    }
}

/// How many its tasks must receive.
fn messages(Workload { name, rounds, .. }: Workload) -> std::ops::RangeInclusive<u32> {
    match name {
        "sensing" => rounds..=rounds,
        // The data decides, and the workload counts a stray for each that it has raised and not received.
        "events" => rounds / 2..=2 * rounds,
        "messages" => 3 * rounds..=3 * rounds,
        "pipeline" => 7 * rounds..=7 * rounds,
        _ => 0..=0,
    }
}
