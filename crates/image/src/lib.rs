//! What goes into a board's flash for a build, for an emulator, a probe or a file.

mod describe;
mod files;

use std::ops::Range;

use object::elf::{PT_LOAD, ProgramHeader32};
use object::read::elf::{ElfFile32, ProgramHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};
use tussock_api::Uuid;
use tussock_api::probe::{Contents, Firmware, Sector};
use tussock_board_spec::{BOOTLOADER_BYTES, Board, WIRING_SECTION, Wiring};
use tussock_update::host::{self, Bundle};
use tussock_update::{SECRET_OFFSET, Secret};
use tussock_wire::kernel::HEADER_BYTES;
use tussock_wire::order::PublicKey;
use tussock_wire::rtt;

pub use self::describe::{blink, describe};

pub const ERASED: u8 = 0xff;

/// Why a build cannot be put on a board.
#[derive(Debug, thiserror::Error)]
#[error("The firmware cannot be loaded: {0}.")]
pub struct Error(String);

/// What flashing tells a board about itself.
pub struct Identity {
    pub id: Uuid,
    /// The key whose orders it obeys.
    pub key: PublicKey,
}

pub struct Image {
    pub board: &'static Board,
    /// That board's, or the project's own.
    pub wiring: Wiring,
    /// Flash from its origin to the last byte that is written.
    pub flash: Vec<u8>,
    /// The address of the RTT control block, if the firmware has one.
    pub rtt: Option<u32>,
    build_id: Vec<u8>,
    /// Only a firmware that loads tasks has one.
    identity: Option<Uuid>,
    /// Where the firmware is in `flash`, if it lies behind a bootloader.
    slot: Option<Range<usize>>,
    calls_gateway: bool,
}

/// Whether a build has a network, which on a virtual board is Ethernet.
pub fn has_ethernet(board: &Board, build: &[u8]) -> bool {
    let has_task =
        |file: ElfFile32<LittleEndian>| file.symbol_by_name("__tussock_network_task").is_some();
    board.interrupts.lines.contains_key("ETHERNET") && ElfFile32::parse(build).is_ok_and(has_task)
}

/// The linker has the file's own headers loaded too, where there is room below the code. Those are left out.
pub fn flashed_segments<'a>(
    file: &ElfFile32<'a, LittleEndian>,
) -> impl Iterator<Item = &'a ProgramHeader32<LittleEndian>> {
    let segments = file.elf_program_headers().iter();
    segments.filter(|it| it.p_type(LittleEndian) == PT_LOAD && it.p_offset(LittleEndian) != 0)
}

impl Image {
    /// One with nothing in it.
    pub fn empty(board: &'static Board) -> Self {
        Image {
            board,
            wiring: board.wiring.clone(),
            flash: Vec::new(),
            rtt: None,
            build_id: Vec::new(),
            identity: None,
            slot: None,
            calls_gateway: false,
        }
    }

    /// Only what is in a build's ELF file.
    pub fn of_elf(build: &[u8], board: &'static Board) -> Result<Self, Error> {
        let file = ElfFile32::<LittleEndian>::parse(build).map_err(|why| Error(why.to_string()))?;
        let mut image = Image {
            rtt: file.symbol_by_name(rtt::SYMBOL).map(|rtt| rtt.address() as u32),
            build_id: file.build_id().ok().flatten().unwrap_or_default().to_vec(),
            calls_gateway: file.symbol_by_name("__tussock_gateway_task").is_some(),
            ..Image::empty(board)
        };
        if let Some(section) = file.section_by_name(WIRING_SECTION) {
            let text = section.data().ok().and_then(|bytes| str::from_utf8(bytes).ok());
            let wiring =
                text.and_then(|text| Wiring::parse(text).ok()).filter(|it| it.check(board).is_ok());
            image.wiring = wiring.ok_or_else(|| Error("its board.toml is damaged".to_owned()))?;
        }
        let mut room = board.flash.size as usize;
        for segment in flashed_segments(&file) {
            let bytes = segment
                .data(LittleEndian, build)
                .map_err(|()| Error("a segment lies outside the file".to_owned()))?;
            room = room
                .checked_sub(bytes.len())
                .ok_or_else(|| Error(format!("it is larger than the flash of {}", board.name)))?;
            if !bytes.is_empty() {
                image.place(segment.p_paddr(LittleEndian), bytes)?;
            }
        }
        if image.flash.is_empty() {
            return Err(Error("it holds no code".to_owned()));
        }
        Ok(image)
    }

    /// All of a build, for the board with that identity.
    pub fn read(build: &[u8], board: &'static Board, identity: &Identity) -> Result<Self, Error> {
        let bundle = Bundle::parse(build).map_err(|_| Error("its tasks are damaged".to_owned()))?;
        let (mut image, packages) = (Image::of_elf(build, board)?, bundle.packages());
        if !bundle.bootloader.is_empty() {
            image.add_bootloader(bundle.bootloader)?;
        }
        if !packages.is_empty() {
            let flash = host::provision(
                host::layout(board, &packages, image.slot.is_some()),
                identity.id.as_bytes(),
                &identity.key,
                &packages,
            );
            let flash = flash.map_err(|refused| {
                Error(host::explain(refused).trim_end_matches('.').to_owned())
            })?;
            flash.written().try_for_each(|(address, bytes)| image.place(address, bytes))?;
            image.identity = Some(identity.id);
        }
        Ok(image)
    }

    fn add_bootloader(&mut self, bootloader: &[u8]) -> Result<(), Error> {
        let origin = self.board.flash.origin;
        let room = self.board.slots().map(|slots| {
            (slots.active.start + HEADER_BYTES - origin) as usize
                ..(slots.active.end - origin) as usize
        });
        let fits = |room: &Range<usize>| {
            (room.start + 1..=room.end).contains(&self.flash.len())
                && self.flash[..room.start].iter().all(|byte| *byte == ERASED)
                && bootloader.len() <= BOOTLOADER_BYTES as usize
        };
        let room = room.filter(fits).ok_or_else(|| Error("it lies outside its slot".to_owned()))?;
        self.slot = Some(room.start..self.flash.len());
        self.place(origin, bootloader)
    }

    /// The firmware's own flash, if it lies behind a bootloader.
    pub fn kernel(&self) -> Option<&[u8]> {
        self.flash.get(self.slot.clone()?)
    }

    /// Of flash that did not come from a build, nothing is known.
    pub fn may_have_bootloader(&self) -> bool {
        self.slot.is_some() || self.build_id.is_empty()
    }

    /// Whether its firmware calls a gateway, once it has been given a secret.
    pub fn calls_gateway(&self) -> bool {
        self.calls_gateway && self.identity.is_some()
    }

    /// Gives it that secret.
    pub fn enrol(&mut self, secret: &Secret) -> Result<(), Error> {
        self.place(self.board.loader.identity + SECRET_OFFSET, secret)
    }

    pub fn place(&mut self, address: u32, bytes: &[u8]) -> Result<(), Error> {
        let Board { flash, name, .. } = self.board;
        let (start, length) = (address.wrapping_sub(flash.origin) as usize, bytes.len());
        if start + length > flash.size as usize {
            return Err(Error(format!(
                "its {length} bytes at {address:#010x} lie outside the flash of {name}"
            )));
        }
        // Flash that has a controller takes only whole words.
        self.flash.resize(self.flash.len().max((start + length).next_multiple_of(4)), ERASED);
        self.flash[start..][..length].copy_from_slice(bytes);
        Ok(())
    }

    /// What an agent needs to follow it.
    pub fn firmware(&self) -> Firmware {
        let (ram, build_id) = (&self.board.ram, hex::encode(&self.build_id));
        Firmware {
            contents: Contents::Tussock { build_id, identity: self.identity },
            rtt: self.rtt,
            ram: ram.origin..ram.origin + ram.size,
        }
    }

    /// Whether its code reaches into the flash that otherwise keeps persistent data.
    fn displaces_persistent_data(&self) -> bool {
        let Board { flash, persist, .. } = self.board;
        persist.log.is_some() && self.flash.len() > (persist.origin - flash.origin) as usize
    }

    /// The sectors that it has bytes in, and those that its loader takes to be erased. Persistent data is kept
    /// whole or erased whole, since a part of its log could pass for an older state.
    pub fn sectors(&self) -> Vec<Sector> {
        let Board { flash, loader, persist, .. } = self.board;
        let is_displaced = |address| {
            self.displaces_persistent_data()
                && (persist.origin..persist.origin + persist.size).contains(&address)
        };
        let is_loaders = |address| {
            [&loader.journal, &loader.store]
                .iter()
                .any(|it| (it.origin..it.origin + it.size).contains(&address))
        };
        let sectors = flash.sectors().map(|sector| {
            let rest = self.flash.get((sector.start - flash.origin) as usize..).unwrap_or_default();
            let bytes = &rest[..rest.len().min(sector.len())];
            let length = bytes
                .iter()
                .rposition(|byte| *byte != ERASED)
                .map_or(0, |last| (last + 1).next_multiple_of(4));
            Sector {
                address: sector.start,
                size: sector.len() as u32,
                bytes: bytes[..length].to_vec(),
            }
        });
        let is_erased =
            |address| self.identity.is_some() && is_loaders(address) || is_displaced(address);
        sectors.filter(|it| !it.bytes.is_empty() || is_erased(it.address)).collect()
    }
}
