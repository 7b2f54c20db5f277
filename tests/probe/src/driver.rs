//! Offers virtual probes to probe-rs. Its own CMSIS-DAP driver opens only real USB devices, so this one stands in,
//! and gathers transfers into packets by the same rules. Everything above the packets is probe-rs's.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use probe_rs::CoreStatus;
use probe_rs::architecture::arm::DapProbe;
use probe_rs::architecture::arm::sequences::ArmDebugSequence;
use probe_rs::architecture::arm::{
    ArmCommunicationInterface, ArmDebugInterface, ArmError, DapError, RawDapAccess, RegisterAddress,
};
use probe_rs::probe::list::{Lister, ProbeListItem, ProbeLister};
use probe_rs::probe::{
    DebugProbe, DebugProbeError, DebugProbeInfo, DebugProbeSelector, Probe, ProbeCreationError,
    ProbeFactory, WireProtocol,
};

use crate::Cable;

/// Names the folder for [`lister`].
pub const FOLDER_VARIABLE: &str = "TUSSOCK_VIRTUAL_PROBES";
const NAME: &str = "Virtual CMSIS-DAP";
const READS: u8 = 2;

type Probed<T> = Result<T, DebugProbeError>;

pub fn lister() -> Lister {
    lister_in(Path::new(&std::env::var_os(FOLDER_VARIABLE).unwrap_or_default()))
}

pub fn lister_in(folder: &Path) -> Lister {
    Lister::with_lister(Box::new(Folder(folder.to_owned())))
}

#[derive(Debug)]
struct Folder(PathBuf);

impl ProbeLister for Folder {
    fn open(&self, selector: &DebugProbeSelector) -> Probed<Probe> {
        let mut cable =
            Cable::claim(&self.0.join(selector.serial_number.as_deref().unwrap_or_default()))
                .map_err(failure)?;
        while cable.read(1024).is_ok() {}
        let mut driver = Driver { cable, packet_bytes: 64, kilohertz: 1000, waiting: Vec::new() };
        let size = driver.ask(&[0x00, 0xff])?;
        driver.packet_bytes = u16::from_le_bytes([size[2], size[3]]).into();
        Ok(Probe::new(driver))
    }

    fn list_with_access(&self, _: Option<&DebugProbeSelector>) -> Vec<ProbeListItem> {
        let serials = std::fs::read_dir(&self.0)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name().into_string().ok());
        serials
            .map(|serial| {
                ProbeListItem::accessible(DebugProbeInfo::new(
                    NAME, 0x0d28, 0x0204, serial, &Factory, None, false,
                ))
            })
            .collect()
    }
}

/// probe-rs wants one in each description. Probes are opened by their [`Folder`].
#[derive(Debug)]
struct Factory;

impl std::fmt::Display for Factory {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(NAME)
    }
}

impl ProbeFactory for Factory {
    fn open(&self, _: &DebugProbeSelector) -> Probed<Box<dyn DebugProbe>> {
        Err(ProbeCreationError::NotFound.into())
    }

    fn list_probes(&self) -> Vec<ProbeListItem> {
        Vec::new()
    }
}

#[derive(Debug)]
struct Driver {
    cable: Cable,
    packet_bytes: usize,
    kilohertz: u32,
    /// Writes wait for a read, or until they fill a packet.
    waiting: Vec<Vec<u8>>,
}

fn failure(error: tussock_link::Error) -> DebugProbeError {
    DebugProbeError::Other(error.to_string())
}

fn request(address: RegisterAddress) -> u8 {
    u8::from(address.is_ap()) | address.a2_and_3()
}

impl Driver {
    fn ask(&mut self, request: &[u8]) -> Probed<Vec<u8>> {
        self.cable.write(request).and_then(|()| self.cable.read(self.packet_bytes)).map_err(failure)
    }

    fn check(&mut self, status: u8) -> Result<(), ArmError> {
        let (error, abort) = match status {
            1 => return Ok(()),
            2 => (DapError::WaitResponse, 0x01),
            4 => (DapError::FaultResponse, 0x1e),
            _ => return Err(DapError::NoAcknowledge.into()),
        };
        self.ask(&[0x08, 0, abort, 0, 0, 0])?;
        Err(error.into())
    }

    /// Gives the bytes that were read.
    fn send_waiting(&mut self) -> Result<Vec<u8>, ArmError> {
        let waiting = std::mem::take(&mut self.waiting);
        if waiting.is_empty() {
            return Ok(Vec::new());
        }
        let reply = self.ask(&[vec![0x05, 0, waiting.len() as u8], waiting.concat()].concat())?;
        self.check(reply[2]).map(|()| reply[3..].to_vec())
    }

    fn block(&mut self, request: u8, count: usize, bytes: &[u8]) -> Result<Vec<u8>, ArmError> {
        let reply =
            self.ask(&[&[0x06, 0, count as u8, (count >> 8) as u8, request], bytes].concat())?;
        self.check(reply[3]).map(|()| reply[4..].to_vec())
    }

    fn block_words(&self) -> usize {
        (self.packet_bytes - 6) / 4
    }
}

impl RawDapAccess for Driver {
    fn raw_read_register(&mut self, address: RegisterAddress) -> Result<u32, ArmError> {
        self.waiting.push(vec![request(address) | READS]);
        Ok(u32::from_le_bytes(self.send_waiting()?.as_chunks().0[0]))
    }

    fn raw_write_register(&mut self, address: RegisterAddress, value: u32) -> Result<(), ArmError> {
        self.waiting.push([&[request(address)][..], &value.to_le_bytes()].concat());
        if self.waiting.len() == (self.packet_bytes - 3) / 5 { self.raw_flush() } else { Ok(()) }
    }

    fn raw_read_block(
        &mut self,
        address: RegisterAddress,
        values: &mut [u32],
    ) -> Result<(), ArmError> {
        self.raw_flush()?;
        for words in values.chunks_mut(self.block_words()) {
            let bytes = self.block(request(address) | READS, words.len(), &[])?;
            words
                .iter_mut()
                .zip(bytes.as_chunks().0)
                .for_each(|(word, bytes)| *word = u32::from_le_bytes(*bytes));
        }
        Ok(())
    }

    fn raw_write_block(
        &mut self,
        address: RegisterAddress,
        values: &[u32],
    ) -> Result<(), ArmError> {
        self.raw_flush()?;
        for words in values.chunks(self.block_words()) {
            self.block(
                request(address),
                words.len(),
                &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())),
            )?;
        }
        Ok(())
    }

    fn raw_flush(&mut self) -> Result<(), ArmError> {
        self.send_waiting().map(drop)
    }

    fn jtag_sequence(&mut self, _: u8, _: bool, _: u64) -> Probed<()> {
        Err(DebugProbeError::UnsupportedProtocol(WireProtocol::Jtag))
    }

    fn swj_sequence(&mut self, length: u8, bits: u64) -> Probed<()> {
        self.ask(&[&[0x12, length][..], &bits.to_le_bytes()].concat()).map(drop)
    }

    fn swj_pins(&mut self, levels: u32, chosen: u32, wait: u32) -> Probed<u32> {
        Ok(self.ask(&[&[0x10, levels as u8, chosen as u8][..], &wait.to_le_bytes()].concat())?[1]
            .into())
    }

    fn into_probe(self: Box<Self>) -> Box<dyn DebugProbe> {
        self
    }

    fn core_status_notification(&mut self, status: CoreStatus) -> Probed<()> {
        self.ask(&[0x01, 1, status.is_running().into()]).map(drop)
    }
}

impl DapProbe for Driver {}

impl DebugProbe for Driver {
    fn get_name(&self) -> &str {
        NAME
    }

    fn speed_khz(&self) -> u32 {
        self.kilohertz
    }

    fn set_speed(&mut self, kilohertz: u32) -> Probed<u32> {
        self.kilohertz = kilohertz;
        self.ask(&[&[0x11][..], &(1000 * kilohertz).to_le_bytes()].concat()).map(|_| kilohertz)
    }

    fn attach(&mut self) -> Probed<()> {
        [&[0x02, 1][..], &[0x04, 0, 0xff, 0xff, 0, 0], &[0x13, 0]]
            .into_iter()
            .try_for_each(|request| self.ask(request).map(drop))
    }

    fn detach(&mut self) -> Result<(), probe_rs::Error> {
        self.raw_flush()?;
        Ok(self.ask(&[0x03]).map(drop)?)
    }

    fn target_reset(&mut self) -> Probed<()> {
        self.ask(&[0x0a]).map(drop)
    }

    fn target_reset_assert(&mut self) -> Probed<()> {
        self.swj_pins(0, 0x80, 0).map(drop)
    }

    fn target_reset_deassert(&mut self) -> Probed<()> {
        self.swj_pins(0x80, 0x80, 0).map(drop)
    }

    fn select_protocol(&mut self, protocol: WireProtocol) -> Probed<()> {
        (protocol == WireProtocol::Swd)
            .then_some(())
            .ok_or(DebugProbeError::UnsupportedProtocol(protocol))
    }

    fn active_protocol(&self) -> Option<WireProtocol> {
        Some(WireProtocol::Swd)
    }

    fn has_arm_interface(&self) -> bool {
        true
    }

    fn try_get_arm_debug_interface<'probe>(
        self: Box<Self>,
        sequence: Arc<dyn ArmDebugSequence>,
    ) -> Result<Box<dyn ArmDebugInterface + 'probe>, (Box<dyn DebugProbe>, ArmError)> {
        Ok(ArmCommunicationInterface::create(self, sequence, false))
    }

    fn try_as_dap_probe(&mut self) -> Option<&mut dyn DapProbe> {
        Some(self)
    }

    fn into_probe(self: Box<Self>) -> Box<dyn DebugProbe> {
        self
    }
}
