//! The `persist` area: what transactions and outages cost the workloads. `docs/performance.md` has the method.

use anyhow::{Context, Result, ensure};
use tussock_builder::Firmware;
use tussock_kernel_tests::Bench;
use tussock_kernel_tests::count::{median, profile_of, symbol};
use tussock_kernel_tests::workloads::{self, Rig, Workload};

use crate::report;

const M4: &str = "virtual-m4";
const CHARGE: u32 = 16_000;

pub async fn run() -> Result<()> {
    let bench = Bench::new().await?;
    let persistent = workloads::program()?.with("features stack-checks multicore");
    let plain = workloads::baseline(&persistent);
    let counting = bench.firmware(&plain, M4).await?;

    let (mut rows, mut ratios) = (Vec::new(), Vec::new());
    for workload in Workload::all() {
        let name = workload.name;
        let baseline = bench.firmware(&workload.alone_in(&plain), M4).await?;
        let baseline = Rig::new(&baseline)?.run_uncut(workload)?;
        let firmware = bench.firmware(&workload.alone_in(&persistent), M4).await?;
        let mut rig = Rig::new(&firmware)?;
        let uncut = rig.run_uncut(workload)?;
        show_profile(&format!("{name}, uncut"), &firmware, &mut rig)?;
        let failing = rig.run(workload, |_| CHARGE)?;
        show_profile(&format!("{name}, failing"), &firmware, &mut rig)?;
        let tallies = [baseline.tally, uncut.tally, failing.tally];
        ensure!(
            tallies == [baseline.tally; 3] && baseline.tally.strays == 0,
            "{name}: {tallies:?}"
        );

        let [baseline, uncut, all] =
            [&baseline, &uncut, &failing].map(|run| f64::from(run.instructions()));
        let (transactions, boots) = (transactions(&counting, workload)?, failing.boots.len());
        let recoveries =
            failing.boots[1..].iter().filter_map(|boot| Some(boot.until_watched? as usize));
        rows.push(format!(
            "{name:11}{:9.3}{:9.3}{baseline:10}{transactions:14}{:12.0}{:7.0}{boots:7}{:10}{:11.0}",
            uncut / baseline,
            all / baseline,
            baseline / transactions,
            (uncut - baseline) / transactions,
            median(recoveries.collect()).context("no boot got back to work")?,
            (all - uncut) / (boots - 1) as f64,
        ));
        ratios.push([uncut / baseline, all / baseline]);
    }

    eprintln!(
        "workload       uncut  failing  baseline  transactions  each takes  added  boots  recovery  an outage"
    );
    rows.iter().for_each(|row| eprintln!("{row}"));
    for (index, name) in ["persist.overhead", "persist.overhead_failing"].into_iter().enumerate() {
        let product: f64 = ratios.iter().map(|pair| pair[index]).product();
        report(name, product.powf(1.0 / ratios.len() as f64), "ratio");
    }
    Ok(())
}

fn transactions(counting: &Firmware, workload: Workload) -> Result<f64> {
    let mut rig = Rig::new(counting)?;
    rig.run_uncut(workload)?;
    let [count] = rig.machine.read(symbol(counting, "TRANSACTIONS")?)?;
    Ok(count.into())
}

fn show_profile(title: &str, firmware: &Firmware, rig: &mut Rig) -> Result<()> {
    eprintln!("{title}:");
    for (count, function) in profile_of(firmware, rig.machine.profile()?)?.iter().take(6) {
        eprintln!("{count:10} {function}");
    }
    Ok(())
}
