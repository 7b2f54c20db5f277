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
        let bundle = Bundle::parse(elf).map_err(|_| refuse("its tasks are damaged".to_owned()))?;
        let file = ElfFile32::<LittleEndian>::parse(elf).map_err(|why| refuse(why.to_string()))?;
        let rtt = file.symbol_by_name(rtt::SYMBOL).map(|rtt| rtt.address() as u32);
        let mut image = Image { flash: Vec::new(), rtt };
        for segment in file.elf_program_headers() {
            let bytes = segment.data(LittleEndian, elf);
            let bytes = bytes.map_err(|()| refuse("a segment lies outside the file".to_owned()))?;
            if segment.p_type(LittleEndian) != PT_LOAD || bytes.is_empty() {
                continue;
            }
            image.place(board, segment.p_paddr(LittleEndian), bytes)?;
        }
        if !bundle.tasks.is_empty() {
            for (address, bytes) in link::provision(board, identity, &bundle.packages())?.written()
            {
                image.place(board, address, bytes)?;
            }
        }
        if image.flash.is_empty() {
            return Err(refuse("it holds no code".to_owned()));
        }
        Ok(image)
    }

    pub fn place(&mut self, board: &Board, address: u32, bytes: &[u8]) -> Result<()> {
        let (start, length, name) =
            (address.wrapping_sub(board.flash.origin) as usize, bytes.len(), &board.name);
        if start + length > board.flash.size as usize {
            return Err(refuse(format!(
                "its {length} bytes at {address:#010x} lie outside the flash of {name}"
            )));
        }
        self.flash.resize(self.flash.len().max(start + length), ERASED);
        self.flash[start..][..length].copy_from_slice(bytes);
        Ok(())
    }
}

fn refuse(why: String) -> Error {
    Error::Firmware(format!("The firmware cannot be loaded: {why}."))
}
