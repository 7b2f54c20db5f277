//! What a probe would write to flash for a build.

use object::elf::PT_LOAD;
use object::read::elf::{ElfFile32, ProgramHeader};
use object::{LittleEndian, Object, ObjectSymbol};
use tussock_board_spec::Board;
use tussock_update::host::Bundle;
use tussock_wire::rtt;

use super::{Result, link};
use crate::protocol::{Error, Identity};

pub const ERASED: u8 = 0xff;

pub struct Image {
    /// Flash from its origin to the last byte that is written.
    pub flash: Vec<u8>,
    /// The address of the RTT control block, if the firmware has one.
    pub rtt: Option<u32>,
}

impl Image {
    pub fn read(elf: &[u8], board: &'static Board, identity: Option<Identity>) -> Result<Self> {
        let refuse =
            |why: String| Error::Firmware(format!("The firmware cannot be loaded: {why}."));
        let bundle = Bundle::parse(elf).map_err(|_| refuse("its tasks are damaged".to_owned()))?;
        let file = ElfFile32::<LittleEndian>::parse(elf).map_err(|why| refuse(why.to_string()))?;
        let mut flash = Vec::new();
        let mut place = |start: usize, bytes: &[u8]| {
            flash.resize(flash.len().max(start + bytes.len()), ERASED);
            flash[start..][..bytes.len()].copy_from_slice(bytes);
        };
        for segment in file.elf_program_headers() {
            let bytes = segment.data(LittleEndian, elf);
            let bytes = bytes.map_err(|()| refuse("a segment lies outside the file".to_owned()))?;
            if segment.p_type(LittleEndian) != PT_LOAD || bytes.is_empty() {
                continue;
            }
            let address = segment.p_paddr(LittleEndian);
            let start = address.wrapping_sub(board.flash.origin) as usize;
            let end = start + bytes.len();
            if end > board.flash.size as usize {
                let (length, name) = (bytes.len(), &board.name);
                return Err(refuse(format!(
                    "its {length} bytes at {address:#010x} lie outside the flash of {name}"
                )));
            }
            place(start, bytes);
        }
        if !bundle.tasks.is_empty() {
            for (address, bytes) in link::provision(board, identity, &bundle.packages())?.written()
            {
                place((address - board.flash.origin) as usize, bytes);
            }
        }
        if flash.is_empty() {
            return Err(refuse("it holds no code".to_owned()));
        }
        Ok(Image { flash, rtt: file.symbol_by_name(rtt::SYMBOL).map(|rtt| rtt.address() as u32) })
    }
}
