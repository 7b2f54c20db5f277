//! Which USB devices are probes, and what to tell the user when one cannot be had.

use std::fmt;

const ARM: u16 = 0x0d28;
const ST: u16 = 0x0483;
const SEGGER: u16 = 0x1366;
/// Those whose devices the browser offers. The others make CMSIS-DAP probes: Raspberry Pi, NXP, Keil and pid.codes.
pub const VENDORS: [u16; 7] = [ARM, ST, SEGGER, 0x2e8a, 0x1fc9, 0xc251, 0x1209];
const ST_LINKS: [u16; 9] = [0x3748, 0x374a, 0x374b, 0x374e, 0x374f, 0x3752, 0x3753, 0x3754, 0x3757];
const VENDOR_CLASS: u8 = 0xff;

pub const NO_WEBUSB: &str =
    "This browser has no WebUSB. Use Chrome or Edge, pair an agent, or download the firmware.";
pub const NOT_SECURE: &str = "Browsers allow USB only on HTTPS pages and on localhost. Open Tussock there, pair an agent, or download the firmware.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    CmsisDap,
    StLink,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Interface {
    pub number: u8,
    pub class: u8,
    pub name: String,
    /// Out and in. An older micro:bit's has none.
    pub endpoints: Option<(u8, u8)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    Unsupported(&'static str),
    Cancelled,
    Blocked,
    Denied,
    NoDriver,
    Busy,
    /// By that tab or agent of the user's own.
    Held(String),
    Unplugged,
    JLink,
    OldFirmware,
    NoProbe,
}

impl Refusal {
    /// From the name of an exception.
    pub fn of_choosing(exception: &str) -> Self {
        if exception == "NotFoundError" { Refusal::Cancelled } else { Refusal::Blocked }
    }

    pub fn of_opening(exception: &str, user_agent: &str) -> Self {
        match exception {
            "NotFoundError" => Refusal::Unplugged,
            "SecurityError" if user_agent.contains("Windows") => Refusal::NoDriver,
            "SecurityError" => Refusal::Denied,
            _ => Refusal::Busy,
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Refusal::Unsupported(why) => why,
            Refusal::Cancelled => "No board was chosen. If yours was not in the list, try another cable: some carry only power.",
            Refusal::Blocked => "The browser does not let this site use USB. Allow it in the site's settings, or ask whoever manages this computer.",
            Refusal::Denied => "The system does not let you open this probe. On Linux, install the udev rules that `tussock-agent udev-rules` prints, and plug it in again.",
            Refusal::NoDriver => "Windows has no driver for this probe, or another program has it open. Close that, or install the probe's driver or WinUSB.",
            Refusal::Busy => "Another program or tab has this probe open. Close it, or unplug the board and plug it in again.",
            Refusal::Held(holder) => return write!(formatter, "This board is open in {holder}."),
            Refusal::Unplugged => "The board was unplugged. Plug it in again.",
            Refusal::JLink => "A browser cannot drive a J-Link. Pair an agent, which can, or download the firmware and copy it to the board's drive.",
            Refusal::OldFirmware => "This probe's own firmware is too old for WebUSB. Update it from its maker's site, or pair an agent.",
            Refusal::NoProbe => "That device is neither a CMSIS-DAP v2 probe nor an ST-Link. Choose another, or pair an agent.",
        })
    }
}

pub fn check_vendor(vendor: u16) -> Result<(), Refusal> {
    if vendor == SEGGER { Err(Refusal::JLink) } else { Ok(()) }
}

pub fn choose_interface(
    vendor: u16,
    product: u16,
    all: Vec<Interface>,
) -> Result<(Protocol, Interface), Refusal> {
    let own = all.into_iter().filter(|it| it.class == VENDOR_CLASS);
    if vendor == ST && ST_LINKS.contains(&product) {
        let first = own.filter(|it| it.endpoints.is_some()).min_by_key(|it| it.number);
        return first.map(|it| (Protocol::StLink, it)).ok_or(Refusal::OldFirmware);
    }
    let fitting =
        own.filter(|it| vendor == ARM || it.name.contains("CMSIS-DAP") && it.endpoints.is_some());
    let best = fitting.min_by_key(|it| (it.endpoints.is_none(), it.number));
    best.map(|it| (Protocol::CmsisDap, it)).ok_or(if vendor == ARM {
        Refusal::OldFirmware
    } else {
        Refusal::NoProbe
    })
}

/// As probe-rs gives it, so that a board is the same to a tab and to an agent. An old ST-Link's is not text.
pub fn serial(vendor: u16, product: u16, given: &str) -> String {
    match given {
        "" => format!("{vendor:04x}:{product:04x}"),
        _ if vendor == ST && given.len() < 24 => {
            given.bytes().map(|byte| format!("{byte:02X}")).collect()
        }
        _ => given.replace(char::is_control, " "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn interface(number: u8, class: u8, name: &str, has_endpoints: bool) -> Interface {
        Interface {
            number,
            class,
            name: name.to_owned(),
            endpoints: has_endpoints.then_some((2, 1)),
        }
    }

    #[test]
    fn bulk_endpoints_are_preferred_to_an_older_micro_bits_control_transfers() {
        let all = [
            interface(3, 3, "CMSIS-DAP v1", true),
            interface(4, 0xff, "WebUSB", false),
            interface(5, 0xff, "", true),
        ];
        let chosen =
            |count| choose_interface(ARM, 0x0204, all[..count].to_vec()).map(|(_, it)| it.number);
        assert_eq!([3, 2, 1].map(chosen), [Ok(5), Ok(4), Err(Refusal::OldFirmware)]);
    }

    #[test]
    fn another_device_of_a_probes_maker_is_no_probe() {
        assert_eq!(
            choose_interface(ST, 0xdf11, vec![interface(0, 0xff, "DFU", true)]),
            Err(Refusal::NoProbe)
        );
    }

    #[test]
    fn an_old_st_links_serial_number_becomes_text() {
        assert_eq!(serial(ST, 0x3748, "Q\u{6}\0"), "510600");
    }
}
