//! Finds out which chip a probe has and what it runs, and leaves it running.

use tussock_api::Uuid;
use tussock_api::probe::Contents;

use crate::{Clock, Error, Probe, Result, cortex_m, to_bytes};

const WAKE_MS: u32 = 50;

const PROCESSOR: u32 = 0xe000_ed00;
const CORTEX_M0: u32 = 0xc20;
const CORTEX_M4: u32 = 0xc24;

/// An STM32's identity, with its debug configuration in the next word, and its flash in KiB.
const F4_IDENTITY: u32 = 0xe004_2000;
const F4_FLASH: u32 = 0x1fff_7a20;
const F4_CLOCKS: u32 = 0x4002_3830;
const F0_IDENTITY: u32 = 0x4001_5800;
const F0_CLOCKS: u32 = 0x4002_1014;
const F0_FLASH: u32 = 0x1fff_f7cc;
const STM32_ORIGIN: u32 = 0x0800_0000;
/// A Nordic chip's page size and number of pages, and an nRF52's part number.
const NORDIC_FLASH: u32 = 0x1000_0010;
const NORDIC_PART: u32 = 0x1000_0100;

/// The access port by which a locked nRF52 is erased.
const CONTROL_PORT: u8 = 1;
const CONTROL_IDENTITY: (u8, u32) = (0xfc, 0x0288_0000);
const RESET: u8 = 0x00;
const ERASE_ALL: u8 = 0x04;
const IS_ERASING: u8 = 0x08;
const IS_OPEN: u8 = 0x0c;
const ERASE_MS: u64 = 15_000;

/// Tussock has this in a reserved vector. The addresses of its build ID's note and of its identity page follow.
const MARK: (u32, u32) = (0x20, u32::from_le_bytes(*b"TUSK"));
/// The note follows the firmware's vectors, which may lie behind a bootloader.
const VECTORS_BELOW: u32 = 64 << 10;
const BUILD_ID: (u32, usize) = (16, 5);
const BOARD_ID: (u32, usize) = (8, 4);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sight {
    /// As `board.toml` names it, if it is one of those. Otherwise it says what is known.
    pub chip: Option<String>,
    pub contents: Contents,
}

/// A word that this chip may not have.
async fn try_word(probe: &mut impl Probe, address: u32) -> Result<u32> {
    probe
        .word(address)
        .await
        .or_else(|error| if error == Error::Fault { Ok(0) } else { Err(error) })
}

pub async fn inspect<P: Probe>(probe: &mut P) -> Result<Sight> {
    if !P::DEBUGS {
        let contents = match contents(probe, 0).await {
            Err(Error::Fault) => contents(probe, STM32_ORIGIN).await,
            found => found,
        };
        return Ok(Sight { chip: None, contents: contents? });
    }
    let processor = try_word(probe, PROCESSOR).await? >> 4 & 0xfff;
    if processor == 0 {
        let is_locked_nrf52 = probe.port(CONTROL_PORT, CONTROL_IDENTITY.0, None).await
            == Ok(CONTROL_IDENTITY.1)
            && probe.port(CONTROL_PORT, IS_OPEN, None).await? == 0;
        return if is_locked_nrf52 {
            Ok(Sight { chip: None, contents: Contents::Locked })
        } else {
            Err(Error::Fault)
        };
    }
    // An F4's memory reads as rubbish while it sleeps, until it has been told of the probe. So it is stopped for a moment.
    let is_f4 = processor == CORTEX_M4 && is_stm32(try_word(probe, F4_IDENTITY).await?);
    let pauses = is_f4
        && probe.word(F4_IDENTITY + 4).await? & 1 == 0
        && !cortex_m::state(probe).await?.is_halted;
    if pauses {
        cortex_m::halt(probe).await?;
    }
    let look = async {
        let (chip, origin) = chip(probe, processor).await?;
        let contents = match contents(probe, origin).await {
            Err(Error::Fault) => Contents::Locked,
            found => found?,
        };
        let sight = Sight { chip: Some(chip), contents };
        // Other firmware is only looked at.
        if matches!(sight.contents, Contents::Tussock { .. }) {
            keep_awake(probe, &sight).await?;
        }
        Ok(sight)
    };
    let sight = look.await;
    if pauses {
        cortex_m::release(probe).await?;
    }
    sight
}

fn is_stm32(identity: u32) -> bool {
    (0x400..0x500).contains(&(identity & 0xfff))
}

/// Its name, and where its flash starts.
async fn chip(probe: &mut impl Probe, processor: u32) -> Result<(String, u32)> {
    let (identity, flash) =
        if processor == CORTEX_M0 { (F0_IDENTITY, F0_FLASH) } else { (F4_IDENTITY, F4_FLASH) };
    let device = try_word(probe, identity).await? & 0xfff;
    if is_stm32(device) {
        let word = try_word(probe, flash).await?;
        let name = match (device, if processor == CORTEX_M0 { word & 0xffff } else { word >> 16 }) {
            // A protected chip does not tell its size.
            // The first F407s give an F2's ID.
            (0x413, 1024 | 0) | (0x411, 1024) if processor == CORTEX_M4 => "STM32F407VG".to_owned(),
            (0x431, 512 | 0) => "STM32F411RE".to_owned(),
            (0x441, 1024 | 0) => "STM32F412ZG".to_owned(),
            (0x448, 128 | 0) => "STM32F072RB".to_owned(),
            (_, size) => format!("STM32 with the ID {device:#x} and {size} KiB"),
        };
        return Ok((name, STM32_ORIGIN));
    }
    let geometry = [try_word(probe, NORDIC_FLASH).await?, try_word(probe, NORDIC_FLASH + 4).await?];
    let name = match (processor, geometry) {
        (CORTEX_M0, [1024, 256]) => "nRF51822".to_owned(),
        (CORTEX_M4, [4096, _]) => format!("nRF{:x}", try_word(probe, NORDIC_PART).await?),
        _ => format!("chip with the Cortex core {processor:#x}"),
    };
    Ok((name, 0))
}

async fn contents(probe: &mut impl Probe, origin: u32) -> Result<Contents> {
    let [mark, note, identity] = probe.read(origin + MARK.0, 3).await?[..] else {
        return Err(Error::Garbled);
    };
    // An interrupted write may have left the mark without what lies behind it.
    if mark != MARK.1 || note % 4 != 0 || !(origin..origin + VECTORS_BELOW).contains(&note) {
        let is_blank =
            mark == MARK.1 || mark == u32::MAX && probe.word(origin + 4).await? == u32::MAX;
        return Ok(if is_blank { Contents::Blank } else { Contents::Foreign });
    }
    let build_id = hex::encode(to_bytes(&probe.read(note + BUILD_ID.0, BUILD_ID.1).await?));
    let identity = match identity % 4 == 0 && (origin + 1..origin + (2 << 20)).contains(&identity) {
        true => {
            Uuid::from_slice(&to_bytes(&probe.read(identity + BOARD_ID.0, BOARD_ID.1).await?)).ok()
        }
        false => None,
    };
    // Where the first vectors stay the same, one of these is what is erased first and written last.
    Ok(if identity == Some(Uuid::max()) || build_id.bytes().all(|digit| digit == b'f') {
        Contents::Blank
    } else {
        Contents::Tussock { build_id, identity }
    })
}

/// Keeps an STM32's debug port alive while it sleeps. It also needs a DMA's clock, or RAM may read as rubbish.
pub(crate) async fn keep_awake(probe: &mut impl Probe, sight: &Sight) -> Result<()> {
    let set = match sight.chip.as_deref().unwrap_or_default() {
        chip if chip.starts_with("STM32F4") => {
            &[(F4_IDENTITY + 4, 0b111), (F4_CLOCKS, 1 << 21)][..]
        }
        // The configuration needs a clock of its own.
        "STM32F072RB" => &[(F0_CLOCKS + 4, 1 << 22), (F0_IDENTITY + 4, 0b110), (F0_CLOCKS, 1)],
        _ => &[],
    };
    for &(address, bits) in set {
        let word = probe.word(address).await?;
        if word & bits != bits {
            probe.write(address, &[word | bits]).await?;
        }
    }
    Ok(())
}

/// Tries twice, because the first try only wakes an STM32 that is in Stop mode.
pub async fn connect(probe: &mut impl Probe, clock: &impl Clock) -> Result<()> {
    match probe.connect().await {
        Ok(()) => Ok(()),
        Err(Error::Unplugged) => Err(Error::Unplugged),
        Err(_) => {
            clock.sleep(WAKE_MS).await;
            probe.connect().await
        }
    }
}

/// Erases the whole of a locked nRF52, which opens it.
pub(crate) async fn unlock(probe: &mut impl Probe, clock: &impl Clock) -> Result<()> {
    probe.port(CONTROL_PORT, ERASE_ALL, Some(1)).await?;
    let deadline = clock.now_ms() + ERASE_MS;
    while probe.port(CONTROL_PORT, IS_ERASING, None).await? != 0 {
        if clock.now_ms() > deadline {
            return Err(Error::Busy);
        }
    }
    for (register, value) in [(RESET, 1), (RESET, 0), (ERASE_ALL, 0)] {
        probe.port(CONTROL_PORT, register, Some(value)).await?;
    }
    probe.connect().await
}
