//! The unwind table, which is the same on every architecture.
//!
//! It is an array of [`Site`]s sorted by address, and a string of frame shapes. A site holds for every
//! call from its address up to the next site's, so a lookup is one binary search and runs no bytecode.
//!
//! A shape is a [`Shape`] header and then one byte for each word that the function saves, from the top
//! of its frame downwards: the word's register, or [`UNUSED_SLOT`]. Registers are numbered
//! [`RETURN_ADDRESS`] and then the callee-saved ones: r4 to r11 and s16 to s31 on Arm, s0 to s11 on RISC-V.

/// The register number of the return address.
pub const RETURN_ADDRESS: u8 = 0;

/// A saved word that the unwinder does not restore.
pub const UNUSED_SLOT: u8 = 0xff;

/// The base of a frame that is measured from the stack pointer, not from a frame pointer.
pub const STACK_POINTER: u8 = 0xff;

/// What a panic does in a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Action {
    /// Nothing: it goes on to the caller.
    Pass = 0,
    /// It runs the landing pad, which resumes it.
    Cleanup = 1,
    /// It may not come here: this is a drop, the kernel or a function that promises not to unwind.
    Barrier = 2,
}

/// An entry of the table.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Site {
    /// The address of the first call that it describes.
    pub address: u32,
    /// The action, the shape, and the landing pad's distance from `address`.
    pub detail: u32,
}

impl Site {
    /// The string of shapes is at most this long. Each shape starts at an even offset.
    pub const MAX_SHAPE_BYTES: usize = 1 << 13;

    /// The landing pad's distance, which is even, is shifted left by this much and added to the detail.
    pub const PAD_SHIFT: u32 = 13;

    /// The landing pad is less than this far away.
    pub const MAX_PAD_DISTANCE: u32 = 1 << 18;

    /// The detail without a landing pad.
    pub const fn detail(action: Action, shape_offset: usize) -> u32 {
        action as u32 | (shape_offset as u32) << 1
    }

    /// What a panic does here.
    pub const fn action(self) -> Action {
        match self.detail & 3 {
            0 => Action::Pass,
            1 => Action::Cleanup,
            _ => Action::Barrier,
        }
    }

    /// Where the frame's shape is in the string of shapes.
    pub const fn shape_offset(self) -> usize {
        (self.detail >> 1 & 0x1ffe) as usize
    }

    /// The address of the landing pad.
    pub const fn pad(self) -> u32 {
        self.address.wrapping_add_signed(self.detail as i32 >> 14 << 1)
    }
}

/// The start of a frame's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Shape {
    /// Words from the base to the top of the frame, which is the caller's stack pointer: the low half,
    /// then the high half.
    pub words: [u16; 2],
    /// [`STACK_POINTER`], or the number of the frame pointer.
    pub base: u8,
    /// How many slots follow. With none, the caller cannot be found.
    pub slots: u8,
}

impl Shape {
    /// Bytes from the base to the top of the frame.
    pub const fn size(self) -> usize {
        (self.words[0] as usize | (self.words[1] as usize) << 16) * 4
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pad_may_lie_before_or_after_its_site() {
        let farthest = Site::MAX_PAD_DISTANCE as i32 - 2;
        for distance in [-farthest, -2, 2, farthest] {
            let detail = Site::detail(Action::Barrier, Site::MAX_SHAPE_BYTES - 2);
            let detail = detail.wrapping_add_signed(distance << Site::PAD_SHIFT);
            let site = Site { address: 0x0800_0000, detail };
            assert_eq!(site.pad(), 0x0800_0000u32.wrapping_add_signed(distance));
            assert_eq!(
                (site.action(), site.shape_offset()),
                (Action::Barrier, Site::MAX_SHAPE_BYTES - 2)
            );
        }
    }
}
