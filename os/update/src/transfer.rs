//! Writes the packages of a plan, relocating them on the way.

use sha2::{Digest, Sha256};
use tussock_wire::link::{Need, Refusal, Refused};
use tussock_wire::order::Sizes;
use tussock_wire::package::{ABI, ALIGNMENT, Fields, Hash, Header, Package, Relocation};

use crate::layout::write_checked;
use crate::plan::{Plan, Source};
use crate::state::Placed;
use crate::{Flash, Layout};

/// An image starts on a block, so its relocations are all in flash before its first byte is.
const BLOCK: usize = ALIGNMENT as usize;

pub(crate) struct Transfer<const N: usize> {
    pub plan: Plan<N>,
    pub hashes: [Hash; N],
    /// The newest that its packages may need.
    pub abi: u32,
    need: Need,
    /// The header of the package that is being written.
    fields: Fields,
    /// The first relocation that may touch what is still to be written.
    relocation: u32,
    digest: Sha256,
}

impl<const N: usize> Transfer<N> {
    pub fn new() -> Self {
        Transfer {
            plan: Plan::EMPTY,
            hashes: [[0; _]; N],
            abi: ABI,
            need: Need::default(),
            fields: Fields::default(),
            relocation: 0,
            digest: Sha256::new(),
        }
    }

    /// Begins the plan at its first package.
    pub fn rewind(&mut self) {
        self.need = Need::default();
    }

    fn current(&self) -> Option<(Placed, Source, &Hash)> {
        let index = self.need.entry as usize;
        let placed = *self.plan.set.places().get(index)?;
        Some((placed, *self.plan.sources.get(index)?, self.hashes.get(index)?))
    }

    /// Does all that it can without the host, and gives what it needs next, unless it is complete.
    pub fn advance(
        &mut self,
        flash: &mut impl Flash,
        layout: &Layout,
    ) -> Result<Option<Need>, Refused> {
        while let Some((placed, source, _)) = self.current() {
            match source {
                Source::Sent => return Ok(Some(self.need)),
                Source::Kept => {}
                Source::Copied(from) => {
                    self.begin(layout, &placed, flash.read(from, placed.sizes.bytes))?;
                    while self.need.offset < placed.sizes.bytes {
                        let block = block_of(flash.read(from + self.need.offset, BLOCK as u32));
                        self.write(flash, &placed, block)?;
                    }
                    self.seal(flash, &placed)?;
                }
            }
            self.need = Need { entry: self.need.entry + 1, offset: 0 };
        }
        Ok(None)
    }

    /// Takes as many whole blocks as `bytes` has, if they are what is needed.
    pub fn receive(
        &mut self,
        flash: &mut impl Flash,
        layout: &Layout,
        at: Need,
        bytes: &[u8],
    ) -> Result<(), Refused> {
        let Some((placed, Source::Sent, &hash)) = self.current().filter(|_| at == self.need) else {
            return Ok(());
        };
        if at.offset == 0 {
            self.begin(layout, &placed, bytes)?;
            self.digest = Sha256::new();
        }
        let left = (placed.sizes.bytes - at.offset) as usize;
        let length = match bytes.len() {
            length if length > left => return Err(Refusal::Tampered.into()),
            length if length == left => length,
            ..BLOCK => return Err(Refusal::Truncated.into()),
            length => length - length % BLOCK,
        };
        for bytes in bytes.get(..length).unwrap_or_default().chunks(BLOCK) {
            self.digest.update(bytes);
            self.write(flash, &placed, block_of(bytes))?;
        }
        if length == left {
            if self.digest.finalize_reset()[..] != hash {
                return Err(Refusal::Tampered.into());
            }
            self.seal(flash, &placed)?;
            self.need = Need { entry: at.entry + 1, offset: 0 };
        }
        Ok(())
    }

    /// The header is not yet known to be genuine, but the sizes in the order are.
    fn begin(&mut self, layout: &Layout, placed: &Placed, start: &[u8]) -> Result<(), Refused> {
        let Header { fields, board, .. } = Header::parse(start)?;
        let Fields { ram_bytes, grant_bytes, .. } = fields;
        if fields.abi > self.abi {
            return Err(Refusal::Abi.with(fields.abi, ABI));
        } else if board != layout.board.as_bytes() {
            return Err(Refusal::OtherBoardType.into());
        } else if placed.sizes != (Sizes { bytes: fields.total_bytes(), ram_bytes, grant_bytes }) {
            return Err(Refusal::Tampered.into());
        }
        (self.fields, self.relocation) = (fields, 0);
        Ok(())
    }

    fn write(
        &mut self,
        flash: &mut impl Flash,
        placed: &Placed,
        mut block: [u8; BLOCK],
    ) -> Result<(), Refused> {
        let (fields, offset) = (&self.fields, self.need.offset);
        if let Some(position) = offset.checked_sub(fields.image_offset()) {
            let front = flash.read(placed.flash, fields.image_offset());
            let image = placed.flash + fields.image_offset();
            let statics = placed.ram + fields.statics_offset;
            while self.relocation < fields.relocations {
                let relocation =
                    Relocation::at(front, fields, self.relocation).ok_or(Refusal::Malformed)?;
                let (mask, bits) = relocation.mask_and_bits(image, statics);
                let first = relocation.position.wrapping_sub(position);
                for (index, (mask, bits)) in
                    (0..).zip(mask.to_le_bytes().iter().zip(bits.to_le_bytes()))
                {
                    if let Some(byte) = block.get_mut(first.wrapping_add(index) as usize) {
                        *byte = *byte & !mask | bits;
                    }
                }
                // One that reaches beyond this block is looked at again for the next.
                if relocation.position + 4 > position + BLOCK as u32 {
                    break;
                }
                self.relocation += 1;
            }
        }
        write_checked(flash, placed.flash + offset, &block)?;
        self.need.offset += BLOCK as u32;
        Ok(())
    }

    /// Relocating has changed the bytes, so the hash cannot be worked out again and is kept.
    fn seal(&self, flash: &mut impl Flash, placed: &Placed) -> Result<(), Refused> {
        Package::parse(flash.read(placed.flash, placed.sizes.bytes))?;
        let (.., hash) = self.current().ok_or(Refusal::Malformed)?;
        Ok(write_checked(flash, placed.hash_address(), hash)?)
    }
}

fn block_of(bytes: &[u8]) -> [u8; BLOCK] {
    core::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0xff))
}
