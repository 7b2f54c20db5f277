//! A package: one task's image, with what a board must know to place and run it.
//!
//! ```text
//! header │ ports │ relocations │ padding to 32 bytes │ image
//! ```
//!
//! The relocations come before the image, so that a board can apply them while it writes. Each one sets
//! bits and adds nothing, so a copy that has been relocated can be relocated again. A package is known
//! by the SHA-256 of its bytes as they are sent.

use crate::words::{codes, payloads, put_words, split_words};

/// The first word.
pub const MAGIC: u32 = u32::from_le_bytes(*b"TUSP");

/// The version of this layout.
pub const FORMAT: u32 = 1;

/// The version of the system calls that this kernel offers. It runs packages for any version up to it.
pub const ABI: u32 = 1;

/// Where a task's ELF has its image.
pub const LINKED_FLASH: u32 = 0x1000_0000;

/// Where a task's ELF has its statics.
pub const LINKED_RAM: u32 = 0x2000_0000;

/// What a board aligns an image and its statics to.
pub const ALIGNMENT: u32 = 32;

/// The room for a task's or a board's name, which is padded with zeros.
pub const NAME_BYTES: usize = 32;

/// The length of a GNU build ID.
pub const BUILD_ID_BYTES: usize = 20;

/// The bytes of a header.
pub const HEADER_BYTES: usize = 4 * Fields::WORDS + 2 * NAME_BYTES + BUILD_ID_BYTES;

/// The most channels and buffers that one task may be connected to.
pub const MAX_PORTS: usize = 16;

/// The most of those that may be buffers, each of which takes a region of the MPU.
pub const MAX_BUFFERS: usize = 3;

/// The largest value on a channel. The kernel copies one while it holds its lock.
pub const MAX_ITEM_BYTES: u32 = 256;

/// The most values in a channel.
pub const MAX_CAPACITY: u32 = 1024;

/// The largest shared buffer.
pub const MAX_BUFFER_BYTES: u32 = 64 << 10;

/// No size in a header is larger, so sums of them do not overflow.
pub const MAX_BYTES: u32 = 1 << 24;

/// The SHA-256 of a package.
pub type Hash = [u8; 32];

codes! {
    /// How a task starts and fails.
    Kind {
        /// It checks its stack against the limit register, and reports its own panics.
        Rust = 1,
        /// It has only the MPU.
        C = 2,
        /// Its image is a TBF, and it gets Tock's error codes where the others would be stopped.
        Tock = 3,
        /// It is no task, but an eBPF handler: see [`crate::handler`].
        Handler = 4,
        /// It is no task, but what tasks can read: see [`crate::settings`].
        Settings = 5,
    }
}

codes! {
    /// What a task may do with a channel or a buffer.
    Access {
        /// Send on a channel.
        Send = 1,
        /// Receive from a channel.
        Receive = 2,
        /// Read a buffer.
        Read = 3,
        /// Read and write a buffer.
        Write = 4,
        /// Send on a persistent channel.
        SendPersistent = 5,
        /// Receive from one.
        ReceivePersistent = 6,
    }
}

payloads! {
    /// The words of a header. The board type's name, the task's name and its build ID follow.
    Fields {
        /// [`MAGIC`].
        magic,
        /// [`FORMAT`].
        format,
        /// The [`ABI`] that it needs.
        abi,
        /// A [`Kind`].
        kind,
        /// The highest priority at which it may run.
        priority,
        /// The percentage of a core that it may use, from 1 to 100.
        budget,
        /// How many [`Port`]s follow the header.
        ports,
        /// How many [`Relocation`]s follow those.
        relocations,
        /// The length of the image.
        image_bytes,
        /// The offset in the image at which it starts.
        entry,
        /// The stack that its code may use.
        stack_bytes,
        /// The offset of its statics in its RAM. Its stack, with the reserves, lies below.
        statics_offset,
        /// The RAM that it can reach: stack, statics and heap.
        ram_bytes,
        /// The RAM above that, in which drivers keep their state for it.
        grant_bytes,
        /// The LEDs that it may set, a bit each.
        leds,
        /// The buttons that it may read, and from [`Fields::PERIPHERALS_SHIFT`] up the pins that it may use as selects.
        buttons,
        /// The pins that it may use, and from [`Fields::PERIPHERALS_SHIFT`] up the peripherals.
        pins,
        /// What else it may use: [`Fields::CONSOLE_INPUT`], [`Fields::NETWORK`], and a store, whose bytes are from [`Fields::STORE_SHIFT`] up.
        rights,
    }

    /// A task's end of a channel, or its view of a buffer. Ends meet if all but `access` is the same.
    Port {
        /// The low word of a hash of its name and type.
        id_low,
        /// The high word.
        id_high,
        /// An [`Access`].
        access,
        /// The bytes of one value, or of the whole buffer.
        bytes,
        /// How many values a channel holds, or 0 for a buffer.
        capacity,
    }
}

impl Fields {
    /// The task may read the console.
    pub const CONSOLE_INPUT: u32 = 1;
    /// The task may use the network.
    pub const NETWORK: u32 = 1 << 7;
    /// See [`Fields::rights`].
    pub const STORE_SHIFT: u32 = 8;
    /// See [`Fields::pins`]. `Kind::first_bit` of the boards' format says which bit is whose.
    pub const PERIPHERALS_SHIFT: u32 = 16;

    /// Where the relocations start.
    pub const fn relocations_offset(&self) -> u32 {
        HEADER_BYTES as u32 + 4 * Port::WORDS as u32 * self.ports
    }

    /// Where the image starts.
    pub const fn image_offset(&self) -> u32 {
        (self.relocations_offset() + Relocation::BYTES as u32 * self.relocations)
            .next_multiple_of(ALIGNMENT)
    }

    /// The length of the package.
    pub const fn total_bytes(&self) -> u32 {
        self.image_offset() + self.image_bytes
    }

    fn is_sound(&self) -> bool {
        let sizes = [self.relocations, self.image_bytes, self.ram_bytes, self.grant_bytes];
        sizes.iter().all(|&size| size <= MAX_BYTES)
            && Kind::from_code(self.kind).is_some()
            && self.priority <= 255
            && (1..=100).contains(&self.budget)
            && self.ports as usize <= MAX_PORTS
            && self.entry < self.image_bytes
            && self.stack_bytes <= self.statics_offset
            && self.statics_offset <= self.ram_bytes
            && self.statics_offset.is_multiple_of(ALIGNMENT)
            && (self.ram_bytes >= 256 || self.kind == Kind::Settings as u32)
    }
}

impl Port {
    /// Whether it is a buffer, and not a channel.
    pub const fn is_buffer(&self) -> bool {
        self.access == Access::Read as u32 || self.access == Access::Write as u32
    }

    /// Whether it is a channel whose values outlast a power failure.
    pub const fn is_persistent(&self) -> bool {
        self.access >= Access::SendPersistent as u32
    }

    fn is_sound(&self) -> bool {
        match Access::from_code(self.access) {
            Some(Access::Read | Access::Write) => {
                (1..=MAX_BUFFER_BYTES).contains(&self.bytes) && self.capacity == 0
            }
            Some(_) => {
                (1..=MAX_ITEM_BYTES).contains(&self.bytes)
                    && (1..=MAX_CAPACITY).contains(&self.capacity)
            }
            None => false,
        }
    }
}

/// Why bytes are not a package.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// They end too soon.
    Truncated,
    /// They are in another format, which is given.
    Format(u32),
    /// They contradict themselves, or are something else altogether.
    Malformed,
}

/// Checks the two words that say what the bytes are, and in which version.
pub(crate) fn check_start(bytes: &[u8], magic: u32, format: u32) -> Result<(), Flaw> {
    match split_words(bytes).ok_or(Flaw::Truncated)?.0 {
        [first, _] if first != magic => Err(Flaw::Malformed),
        [_, version] if version != format => Err(Flaw::Format(version)),
        _ => Ok(()),
    }
}

/// A package's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header<'a> {
    /// Its words.
    pub fields: Fields,
    /// The board type that it is for.
    pub board: &'a [u8],
    /// The task's name.
    pub name: &'a [u8],
    /// Empty if no ELF explains the task.
    pub build_id: &'a [u8],
}

impl<'a> Header<'a> {
    /// Reads the header at the start of `bytes`.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Flaw> {
        check_start(bytes, MAGIC, FORMAT)?;
        let bytes = bytes.get(..HEADER_BYTES).ok_or(Flaw::Truncated)?;
        let (fields, rest) = Fields::parse(bytes).ok_or(Flaw::Truncated)?;
        let (board, rest) = rest.split_at(NAME_BYTES);
        let (name, build_id) = rest.split_at(NAME_BYTES);
        let unpadded = |text: &'a [u8]| text.split(|&byte| byte == 0).next().unwrap_or(text);
        let build_id = if build_id.iter().all(|&byte| byte == 0) { &[] } else { build_id };
        let header = Header { fields, board: unpadded(board), name: unpadded(name), build_id };
        (fields.is_sound() && !header.name.is_empty()).then_some(header).ok_or(Flaw::Malformed)
    }

    /// Its bytes. Text that is too long is cut.
    pub fn to_bytes(&self) -> [u8; HEADER_BYTES] {
        let mut bytes = [0; HEADER_BYTES];
        let rest = put_words(&mut bytes, &self.fields.to_words());
        for (room, text) in rest.chunks_mut(NAME_BYTES).zip([self.board, self.name, self.build_id])
        {
            room.iter_mut().zip(text).for_each(|(place, &byte)| *place = byte);
        }
        bytes
    }
}

/// A whole package, all of whose parts have been checked.
#[derive(Clone, Copy, Debug)]
pub struct Package<'a> {
    /// Its header.
    pub header: Header<'a>,
    bytes: &'a [u8],
}

impl<'a> Package<'a> {
    /// Reads the package at the start of `bytes`.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Flaw> {
        let header = Header::parse(bytes)?;
        let bytes = bytes.get(..header.fields.total_bytes() as usize).ok_or(Flaw::Truncated)?;
        let package = Package { header, bytes };
        let mut free_from = 0;
        let mut is_in_order = |relocation: Relocation| {
            let is_clear = relocation.position >= free_from;
            free_from = relocation.position + 4;
            is_clear && free_from <= header.fields.image_bytes
        };
        let mut relocations = (0..header.fields.relocations)
            .map(|index| Relocation::at(bytes, &header.fields, index));
        let is_sound = package.ports().all(|port| port.is_sound())
            && package.ports().filter(Port::is_buffer).count() <= MAX_BUFFERS
            && relocations.all(|relocation| relocation.is_some_and(&mut is_in_order));
        is_sound.then_some(package).ok_or(Flaw::Malformed)
    }

    /// All of it.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Its channels and buffers, which the task knows by their positions.
    pub fn ports(&self) -> impl Iterator<Item = Port> + use<'a> {
        let table = self.bytes.get(HEADER_BYTES..self.header.fields.relocations_offset() as usize);
        let entries = table.unwrap_or_default().chunks_exact(4 * Port::WORDS);
        entries.filter_map(|entry| Some(Port::parse(entry)?.0))
    }

    /// Its code and constants.
    pub fn image(&self) -> &'a [u8] {
        self.bytes.get(self.header.fields.image_offset() as usize..).unwrap_or_default()
    }
}

codes! {
    /// Which bits of the four bytes at a relocation's position take which bits of an address.
    Patch {
        /// All of them.
        Word = 0,
        /// The immediate of a RISC-V `lui`.
        High20 = 1,
        /// The immediate of a RISC-V load or `addi`.
        Low12 = 2,
        /// The immediate of a RISC-V store.
        Low12Store = 3,
    }
}

/// A place in an image that holds an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Its offset in the image. Positions rise, and are at least four apart.
    pub position: u32,
    /// How the address is written there.
    pub patch: Patch,
    /// Whether the address is among the statics, and not in the image.
    pub is_in_ram: bool,
    /// The address, less that of the statics or of the image.
    pub target: u32,
}

impl Relocation {
    /// The bytes of one.
    pub const BYTES: usize = 8;

    /// The one with that index, in a package that has arrived at least as far as that.
    pub fn at(package: &[u8], fields: &Fields, index: u32) -> Option<Self> {
        let offset = fields.relocations_offset() as usize + Self::BYTES * index as usize;
        let ([first, target], _) = split_words(package.get(offset..)?)?;
        let patch = Patch::from_code(first >> 24 & 0x7f)?;
        Some(Relocation { position: first & 0xff_ffff, patch, is_in_ram: first >> 31 != 0, target })
    }

    /// Its words.
    pub const fn to_words(self) -> [u32; 2] {
        [self.position | (self.patch as u32) << 24 | (self.is_in_ram as u32) << 31, self.target]
    }

    /// The bits that it sets, and what to, with the image and the statics at those addresses.
    pub const fn mask_and_bits(self, image: u32, statics: u32) -> (u32, u32) {
        let address = self.target.wrapping_add(if self.is_in_ram { statics } else { image });
        match self.patch {
            Patch::Word => (u32::MAX, address),
            // The low part is signed.
            Patch::High20 => (0xffff_f000, address.wrapping_add(0x800) & 0xffff_f000),
            Patch::Low12 => (0xfff0_0000, address << 20),
            Patch::Low12Store => (0xfe00_0f80, (address & 0xfe0) << 20 | (address & 0x1f) << 7),
        }
    }
}
