//! A probe as USB shows it, with the trouble that tests give it.

use std::collections::VecDeque;
use std::time::Duration;

use crate::chip::Chip;
use crate::cmsis_dap::CmsisDap;
use crate::port::{Port, Refusal};
use crate::st_link::StLink;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Kind {
    /// With packets of 512 bytes.
    CmsisDap,
    /// With packets of 64 bytes, as on a micro:bit.
    SmallCmsisDap,
    StLink2,
    StLink3,
    /// A V2 whose firmware is too old to use.
    OldStLink,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    Wait,
    Fault,
    /// The packet is carried out, and its reply is still there when the probe is back.
    Unplug,
}

enum Protocol {
    CmsisDap(CmsisDap),
    StLink(StLink),
}

pub struct Device {
    /// How many transfers the host has sent.
    pub packets: u64,
    /// How long each takes.
    pub delay: Duration,
    /// Those that the host has not collected.
    pub replies: VecDeque<Vec<u8>>,
    pub(crate) is_plugged: bool,
    /// Tells a cable from those of before the last unplug.
    pub(crate) plugs: u64,
    pub(crate) is_claimed: bool,
    kind: Kind,
    protocol: Protocol,
    port: Port,
    planned: Option<(u64, Trouble)>,
}

impl Kind {
    fn protocol(self) -> Protocol {
        match self {
            Kind::CmsisDap => Protocol::CmsisDap(CmsisDap::new(512)),
            Kind::SmallCmsisDap => Protocol::CmsisDap(CmsisDap::new(64)),
            Kind::StLink2 => Protocol::StLink(StLink::new(2, 37)),
            Kind::StLink3 => Protocol::StLink(StLink::new(3, 7)),
            Kind::OldStLink => Protocol::StLink(StLink::new(2, 17)),
        }
    }
}

impl Device {
    pub(crate) fn new(chip: Chip, kind: Kind) -> Self {
        let (protocol, port, replies) = (kind.protocol(), Port::new(chip), VecDeque::new());
        Device {
            packets: 0,
            delay: Duration::ZERO,
            replies,
            is_plugged: false,
            plugs: 0,
            is_claimed: false,
            kind,
            protocol,
            port,
            planned: None,
        }
    }

    pub fn chip(&mut self) -> &mut Chip {
        &mut self.port.chip
    }

    /// It comes after that many more packets.
    pub fn plan(&mut self, packets: u64, trouble: Trouble) {
        self.planned = Some((self.packets + packets, trouble));
    }

    /// Whether what was planned is still to come.
    pub fn has_plan(&self) -> bool {
        self.planned.is_some() || self.port.planned.is_some()
    }

    /// The board loses its power too.
    pub(crate) fn unplug(&mut self) {
        (self.is_plugged, self.is_claimed, self.protocol, self.planned) =
            (false, false, self.kind.protocol(), None);
        self.plugs += 1;
        self.port.cycle_power();
    }

    pub(crate) fn take(&mut self, bytes: &[u8]) {
        let due =
            self.planned.take_if(|(packet, _)| *packet == self.packets).map(|(_, trouble)| trouble);
        if let Some(trouble @ (Trouble::Wait | Trouble::Fault)) = due {
            // So that it falls inside packets too.
            self.port.planned = Some((
                self.packets % 7,
                if trouble == Trouble::Wait { Refusal::Wait } else { Refusal::Fault },
            ));
        }
        self.packets += 1;
        self.replies.extend(match &mut self.protocol {
            Protocol::CmsisDap(dap) => Some(dap.obey(&mut self.port, bytes)),
            Protocol::StLink(link) => link.obey(&mut self.port, bytes),
        });
        if due == Some(Trouble::Unplug) {
            self.unplug();
        }
    }
}
