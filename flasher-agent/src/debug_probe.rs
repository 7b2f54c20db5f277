//! A debug probe, by way of probe-rs.

use probe_rs::architecture::arm::dp::DpAddress;
use probe_rs::architecture::arm::memory::ArmMemoryInterface;
use probe_rs::architecture::arm::sequences::DefaultArmSequence;
use probe_rs::architecture::arm::{ArmDebugInterface, ArmError, DapError, FullyQualifiedApAddress};
use probe_rs::flashing::{DownloadOptions, FlashProgress, ProgressEvent, ProgressOperation};
use probe_rs::probe::list::{Accessibility, Lister, ProbeListItem};
use probe_rs::probe::{DebugProbeInfo, WireProtocol};
use probe_rs::{Permissions, Session};
use tussock_api::probe::{Plan, Progress, Stage};
use tussock_link::{Access, Change, Clock, Error, Probe, Result};

use crate::Choice;

const KILOHERTZ: u32 = 4000;
const RESET_PIN: u32 = 0x80;

pub const NO_PERMISSION: &str = "You may not open this probe. Run `tussock-agent udev-rules | sudo tee /etc/udev/rules.d/69-tussock.rules`, \
    and plug it in again.";
const NO_DRIVER: &str =
    if cfg!(windows) { " If none has, install its maker's driver, or WinUSB." } else { "" };

pub(crate) fn list(lister: &Lister, choice: &Choice) -> impl Iterator<Item = ProbeListItem> {
    lister
        .list_all_with_access()
        .into_iter()
        .filter(|it| choice.probes.is_empty() || choice.probes.contains(&serial(&it.info)))
}

/// A probe without a serial number is known by its make, so two of those count as one.
pub(crate) fn serial(info: &DebugProbeInfo) -> String {
    info.serial_number
        .clone()
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| format!("{:04x}:{:04x}", info.vendor_id, info.product_id))
}

pub struct DebugProbe {
    lister: Lister,
    info: DebugProbeInfo,
    port: Option<Box<dyn ArmDebugInterface>>,
    holds_reset: bool,
}

type Cause = Box<dyn std::error::Error>;

impl DebugProbe {
    pub fn new(lister: Lister, info: DebugProbeInfo) -> Self {
        DebugProbe { lister, info, port: None, holds_reset: false }
    }

    /// What probe-rs's error means here. `otherwise` is for one that says nothing more exact.
    fn explain(&self, error: Cause, otherwise: impl FnOnce(String) -> Error) -> Error {
        let causes = Vec::from_iter(std::iter::successors(Some(&*error), |error| error.source()));
        let words =
            Vec::from_iter(causes.iter().map(|it| it.to_string().trim_end_matches('.').to_owned()))
                .join(": ");
        tracing::debug!("{}: {words}", serial(&self.info));
        if let Some(error) = causes.iter().find_map(|it| it.downcast_ref::<DapError>()) {
            return match error {
                DapError::WaitResponse => Error::Busy,
                DapError::NoAcknowledge => Error::NoChip,
                _ => Error::Fault,
            };
        }
        match self
            .lister
            .list_all_with_access()
            .iter()
            .find(|it| serial(&it.info) == serial(&self.info))
        {
            None => Error::Unplugged,
            Some(listed) if listed.accessibility == Accessibility::PermissionDenied => {
                Error::Other(NO_PERMISSION.to_owned())
            }
            Some(_) if words.contains("firmware") && words.contains("outdated") => {
                Error::OldProbe(self.info.identifier.clone())
            }
            Some(_) => otherwise(words),
        }
    }

    fn open(&mut self) -> Result<probe_rs::probe::Probe> {
        self.port = None;
        let busy = |words| {
            Error::Other(format!(
                "The probe cannot be opened ({words}). Close any other program or browser tab that has it.{NO_DRIVER}"
            ))
        };
        let mut probe =
            self.lister.open(&self.info).map_err(|error| self.explain(error.into(), busy))?;
        // A probe that has neither choice goes on with its own.
        probe.select_protocol(WireProtocol::Swd).ok();
        probe.set_speed(KILOHERTZ).ok();
        Ok(probe)
    }

    fn with_port<T>(
        &mut self,
        work: impl FnOnce(&mut dyn ArmDebugInterface) -> std::result::Result<T, ArmError>,
    ) -> Result<T> {
        let outcome = work(self.port.as_deref_mut().ok_or(Error::NoChip)?);
        outcome.map_err(|error| self.explain(error.into(), |_| Error::Fault))
    }

    fn with_memory<T>(
        &mut self,
        work: impl FnOnce(&mut dyn ArmMemoryInterface) -> std::result::Result<T, ArmError>,
    ) -> Result<T> {
        self.with_port(|port| {
            let mut memory =
                port.memory_interface(&FullyQualifiedApAddress::v1_with_default_dp(0))?;
            let outcome = work(&mut *memory)?;
            memory.flush().map(|()| outcome)
        })
    }
}

impl Probe for DebugProbe {
    async fn connect(&mut self) -> Result<()> {
        let (mut probe, holds_reset) = (self.open()?, self.holds_reset);
        let attach = move || -> std::result::Result<_, Cause> {
            // An ST-Link needs the pin low to attach, and a CMSIS-DAP probe lets go of it when it does.
            if holds_reset {
                probe.target_reset_assert().ok();
            }
            probe.attach_to_unspecified()?;
            if holds_reset {
                probe.target_reset_assert()?;
            }
            let mut port = probe
                .try_into_arm_debug_interface(DefaultArmSequence::create())
                .map_err(|(_, error)| error)?;
            port.select_debug_port(DpAddress::Default)?;
            Ok(port)
        };
        self.port = Some(attach().map_err(|error| self.explain(error, |_| Error::NoChip))?);
        Ok(())
    }

    /// It is pulled low by the next connection.
    async fn hold_reset(&mut self, is_held: bool) -> Result<()> {
        self.holds_reset = is_held;
        match &mut self.port {
            _ if is_held => Ok(()),
            Some(_) => {
                self.with_port(|port| Ok(port.swj_pins(RESET_PIN, RESET_PIN, 0).map(drop)?))
            }
            None => self
                .open()?
                .target_reset_deassert()
                .map_err(|error| self.explain(error.into(), |_| Error::NoChip)),
        }
    }

    async fn read(&mut self, address: u32, words: usize) -> Result<Vec<u32>> {
        let mut read = vec![0; words];
        self.with_memory(|memory| memory.read_32(address.into(), &mut read)).map(|()| read)
    }

    async fn write(&mut self, address: u32, words: &[u32]) -> Result<()> {
        self.with_memory(|memory| memory.write_32(address.into(), words))
    }

    async fn batch(&mut self, accesses: &[Access]) -> Result<Vec<u32>> {
        if accesses.is_empty() {
            return Ok(Vec::new());
        }
        self.with_memory(|memory| {
            let each = accesses.iter().filter_map(|access| match *access {
                Access::Read(address) => Some(memory.read_word_32(address.into())),
                Access::Write(address, word) => {
                    memory.write_word_32(address.into(), word).err().map(Err)
                }
            });
            each.collect()
        })
    }

    async fn port(&mut self, port: u8, register: u8, value: Option<u32>) -> Result<u32> {
        let address = FullyQualifiedApAddress::v1_with_default_dp(port);
        self.with_port(|port| match value {
            Some(value) => port
                .write_raw_ap_register(&address, register.into(), value)
                .and_then(|()| port.flush())
                .map(|()| 0),
            None => port.read_raw_ap_register(&address, register.into()),
        })
    }

    async fn program(
        &mut self,
        plan: &Plan,
        changes: &[Change<'_>],
        _: &impl Clock,
        report: &mut dyn FnMut(Progress),
    ) -> Result<()> {
        let probe = self.open()?;
        let work = || -> std::result::Result<(), Cause> {
            let mut session = probe.attach(&*plan.probe_target, Permissions::default())?;
            // probe-rs writes from the lowest address, and that sector must come last.
            let is_first = |change: &&Change| {
                changes.last().is_some_and(|lowest| lowest.sector == change.sector)
            };
            let early = changes.iter().map(|it| {
                (it.sector.address, if is_first(&it) { &[][..] } else { &it.sector.bytes })
            });
            commit(&mut session, early, report)?;
            commit(
                &mut session,
                changes.iter().filter(is_first).map(|it| (it.sector.address, &it.sector.bytes[..])),
                &mut |_| {},
            )
        };
        work().map_err(|error| {
            self.explain(error, |words| {
                Error::Other(format!(
                    "Flashing failed ({words}). Check the cable, and flash again."
                ))
            })
        })?;
        self.connect().await
    }
}

/// Erases the sectors that start at those addresses, and writes and verifies their bytes.
fn commit<'a>(
    session: &mut Session,
    sectors: impl Iterator<Item = (u32, &'a [u8])>,
    report: &mut dyn FnMut(Progress),
) -> std::result::Result<(), Cause> {
    let mut loader = session.target().flash_loader();
    for (address, bytes) in sectors {
        loader.add_data(address.into(), if bytes.is_empty() { &[0xff; 4] } else { bytes })?;
    }
    let mut bars = [Stage::Erasing, Stage::Writing, Stage::Verifying].map(|stage| Progress {
        stage,
        done: 0,
        total: 0,
    });
    let index = |operation| match operation {
        ProgressOperation::Fill | ProgressOperation::Erase => 0,
        ProgressOperation::Program => 1,
        ProgressOperation::Verify => 2,
    };
    let mut options = DownloadOptions::default();
    options.verify = true;
    options.progress = FlashProgress::new(move |event| match event {
        ProgressEvent::AddProgressBar { operation, total } => {
            bars[index(operation)].total += total.unwrap_or(0) as u32
        }
        ProgressEvent::Progress { operation, size, .. } => {
            bars[index(operation)].done += size as u32;
            report(bars[index(operation)]);
        }
        _ => {}
    });
    Ok(loader.commit(session, options)?)
}
