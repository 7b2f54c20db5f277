//! Puts a firmware on a chip.
//!
//! Nothing is remembered from one flash to the next: what must change is found from the chip itself. So
//! whatever an unplug leaves behind, the next flash repairs.

use tussock_api::probe::{Contents, Firmware, Plan, Progress, Stage};

use crate::inspect::{self, connect, inspect};
use crate::{Change, Clock, Error, Probe, Result, checksum, cortex_m, rtt, to_bytes};

/// How long a firmware may take to report. A crystal that is missing takes some of that.
const START_MS: u64 = 10_000;
const SETTLE_MS: u32 = 200;

/// Checks the chip, writes what differs, verifies all, and returns once the firmware has itself reported its build ID.
pub async fn flash(
    probe: &mut impl Probe,
    plan: &Plan,
    firmware: &Firmware,
    clock: &impl Clock,
    report: &mut dyn FnMut(Progress),
) -> Result<()> {
    let at = |stage| Progress { stage, done: 0, total: 0 };
    report(at(Stage::Comparing));
    take_over(probe, plan, clock).await?;

    let sectors = Vec::from_iter(plan.sectors.iter().rev());
    let wanted = Vec::from_iter(sectors.iter().map(|it| checksum::of(&it.bytes, it.size)));
    let found = checksum::read(probe, &sectors, clock).await?;
    let differing =
        sectors.iter().zip(found).zip(&wanted).filter(|((_, found), wanted)| found != *wanted);
    let changes = Vec::from_iter(differing.map(|((sector, found), _)| Change {
        sector,
        needs_erase: found != checksum::of(&[], sector.size),
    }));
    if !changes.is_empty() {
        probe.program(plan, &changes, clock, report).await?;
        report(at(Stage::Verifying));
        cortex_m::reset_and_halt(probe, clock).await?;
        let found = checksum::read(probe, &sectors, clock).await?;
        if let Some(index) = found.iter().zip(&wanted).position(|(found, wanted)| found != wanted) {
            let address = sectors[index].address;
            return Err(Error::Other(format!(
                "The flash at {address:#010x} does not hold what was written. Flash again, and if this goes on, the chip is protected or worn out."
            )));
        }
    }

    report(at(Stage::Starting));
    cortex_m::reset_and_halt(probe, clock).await?;
    // RAM outlasts a reset, so the block of the firmware before would pass for a report.
    if let Some(block) = firmware.rtt {
        probe.write(block, &[0]).await?;
    }
    cortex_m::release(probe).await?;
    await_report(probe, firmware, clock).await
}

/// Halts the chip, if it is the right one and may be erased.
async fn take_over(probe: &mut impl Probe, plan: &Plan, clock: &impl Clock) -> Result<()> {
    let look = async {
        connect(probe, clock).await?;
        inspect(probe).await
    };
    let mut sight = match look.await {
        Err(Error::NoChip | Error::Busy | Error::Fault) => {
            cortex_m::connect_under_reset(probe).await?;
            let sight = inspect(probe).await;
            // It is not kept from running until it is known that it may be erased.
            if !sight.as_ref().is_ok_and(|sight| check(sight, plan).is_ok()) {
                // It may take the pins before this is acknowledged.
                cortex_m::release(probe).await.ok();
            }
            sight?
        }
        sight => sight?,
    };
    if sight.chip.is_none() && plan.replace && plan.chip.starts_with("nRF52") {
        inspect::unlock(probe, clock).await?;
        sight = inspect(probe).await?;
    }
    check(&sight, plan)?;
    cortex_m::reset_and_halt(probe, clock).await?;
    inspect::keep_awake(probe, &sight).await
}

fn check(sight: &inspect::Sight, plan: &Plan) -> Result<()> {
    let chip = sight.chip.as_deref().unwrap_or("locked nRF52");
    Err(Error::Other(match sight.contents {
        _ if chip != plan.chip && (sight.chip.is_some() || plan.replace) => {
            format!("The build is for the {}, and this board has the {chip}. Build for the board that you have.", plan.chip)
        }
        Contents::Locked if sight.chip.is_some() => "The chip's flash is read-protected. Remove the protection with its maker's tool, which erases it.".to_owned(),
        Contents::Foreign | Contents::Locked if !plan.replace => "The board has firmware that is not Tussock's. Flash again, and agree to replace it.".to_owned(),
        _ => return Ok(()),
    }))
}

/// The kernel copies its build ID into RAM behind the block's descriptors, before it makes the block valid.
async fn await_report(
    probe: &mut impl Probe,
    firmware: &Firmware,
    clock: &impl Clock,
) -> Result<()> {
    let (Some(address), Contents::Tussock { build_id, .. }) = (firmware.rtt, &firmware.contents)
    else {
        // One without tracing reports nothing.
        clock.sleep(SETTLE_MS).await;
        return cortex_m::check_alive(probe).await;
    };
    let deadline = clock.now_ms() + START_MS;
    loop {
        let is_late = clock.now_ms() > deadline;
        let bytes = to_bytes(&probe.read(address, 64).await?);
        if rtt::Block::parse(address, &bytes, &firmware.ram).is_some()
            && hex::encode(&bytes).contains(build_id)
        {
            return Ok(());
        } else if is_late {
            return Err(Error::Other("The firmware was written and verified, but it has not started. Check the board's boot jumper and its board.toml.".to_owned()));
        }
    }
}
