//! The Tock Binary Format, version 2: a header of typed entries, and then the program.
//!
//! Footers hold credentials, which are not looked at: the order that installs an app vouches for it.

/// The newest Tock whose system calls this kernel has.
pub const KERNEL_VERSION: (u16, u16) = (2, 2);

const BASE_BYTES: usize = 16;
const PERMISSION_BYTES: usize = 16;

const MAIN: u16 = 1;
const WRITEABLE_REGIONS: u16 = 2;
const NAME: u16 = 3;
const FIXED_ADDRESSES: u16 = 5;
const PERMISSIONS: u16 = 6;
const NEEDED_KERNEL: u16 = 8;
const PROGRAM: u16 = 9;

/// Why a TBF cannot be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfit {
    /// It is shorter than it says.
    Truncated,
    /// It is in another version of the format, or is no TBF.
    Version(u16),
    /// Its header's checksum is wrong.
    Checksum,
    /// Its header contradicts itself.
    Malformed,
    /// It has no program.
    Padding,
    /// It was linked for one address.
    FixedAddress,
    /// It needs this version of Tock.
    Kernel(u16, u16),
}

/// A TBF that can be run.
#[derive(Clone, Copy, Debug)]
pub struct Tbf<'a> {
    entries: &'a [u8],
    /// Its whole length.
    pub total_bytes: u32,
    /// Whether it is to be started.
    pub is_enabled: bool,
    /// The offset of its first instruction.
    pub entry: u32,
    /// The offset of what follows the header and the protected bytes.
    pub program: u32,
    /// The least RAM that it needs.
    pub ram_bytes: u32,
    /// Its name, which may be empty.
    pub name: &'a str,
    /// What it may call, if it has limited itself.
    pub permissions: Option<Permissions<'a>>,
}

fn half(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// Each entry's type and value. One that runs past the end has no value.
fn entries(mut rest: &[u8]) -> impl Iterator<Item = (u16, Option<&[u8]>)> {
    core::iter::from_fn(move || {
        let (kind, length) = (half(rest, 0)?, usize::from(half(rest, 2)?));
        let value = rest.get(4..4 + length);
        rest = rest.get(4 + length.next_multiple_of(4)..).unwrap_or_default();
        Some((kind, value))
    })
}

impl<'a> Tbf<'a> {
    /// Reads the TBF at the start of `bytes`.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Unfit> {
        let base = bytes.get(..BASE_BYTES).ok_or(Unfit::Truncated)?;
        let [first, total_bytes, flags] = [0, 4, 8].map(|at| word(base, at).unwrap_or(0));
        let (version, header_bytes) = (first as u16, first >> 16);
        if version != 2 {
            return Err(Unfit::Version(version));
        } else if !(BASE_BYTES as u32..=total_bytes).contains(&header_bytes)
            || header_bytes % 4 != 0
        {
            return Err(Unfit::Malformed);
        }
        let header =
            bytes.get(..total_bytes as usize).and_then(|all| all.get(..header_bytes as usize));
        let header = header.ok_or(Unfit::Truncated)?;
        // The checksum is the exclusive or of the other words.
        if header.as_chunks().0.iter().fold(0, |sum, word| sum ^ u32::from_le_bytes(*word)) != 0 {
            return Err(Unfit::Checksum);
        }

        let all = header.get(BASE_BYTES..).unwrap_or_default();
        let (mut program, mut name, mut permissions) = (None, "", None);
        for (kind, value) in entries(all) {
            let value = value.ok_or(Unfit::Malformed)?;
            match (kind, value.len()) {
                (MAIN, 12) => program = program.or(Some(value)),
                (PROGRAM, 20) => program = Some(value),
                (NAME, _) => name = str::from_utf8(value).map_err(|_| Unfit::Malformed)?,
                (FIXED_ADDRESSES, 8) if value == [0xff; 8] => {}
                (FIXED_ADDRESSES, 8) => return Err(Unfit::FixedAddress),
                (PERMISSIONS, length)
                    if half(value, 0)
                        .is_some_and(|n| length == 2 + PERMISSION_BYTES * usize::from(n)) =>
                {
                    permissions = value.get(2..).map(Permissions);
                }
                (NEEDED_KERNEL, 4) => {
                    let [major, minor] = [0, 2].map(|at| half(value, at).unwrap_or(0));
                    if major != KERNEL_VERSION.0 || minor > KERNEL_VERSION.1 {
                        return Err(Unfit::Kernel(major, minor));
                    }
                }
                (WRITEABLE_REGIONS, length) if length % 8 == 0 => {}
                (
                    MAIN | PROGRAM | FIXED_ADDRESSES | PERMISSIONS | NEEDED_KERNEL
                    | WRITEABLE_REGIONS,
                    _,
                ) => {
                    return Err(Unfit::Malformed);
                }
                _ => {}
            }
        }
        let program = program.ok_or(Unfit::Padding)?;
        let [entry, protected, ram_bytes] = [0, 4, 8].map(|at| word(program, at).unwrap_or(0));
        let [entry, program] =
            [entry & !1, protected].map(|offset| offset.saturating_add(header_bytes));
        if entry >= total_bytes || program > total_bytes {
            return Err(Unfit::Malformed);
        }
        let is_enabled = flags & 1 != 0;
        Ok(Tbf {
            entries: all,
            total_bytes,
            is_enabled,
            entry,
            program,
            ram_bytes,
            name,
            permissions,
        })
    }

    /// The offset and the size of each part of its flash that it means to have written.
    pub fn writeable_regions(&self) -> impl Iterator<Item = (u32, u32)> + use<'a> {
        let lists = entries(self.entries).filter(|(kind, _)| *kind == WRITEABLE_REGIONS);
        let regions = lists.flat_map(|(_, value)| value.unwrap_or_default().chunks_exact(8));
        regions.filter_map(|region| word(region, 0).zip(word(region, 4)))
    }
}

/// The drivers and commands that an app has limited itself to.
#[derive(Clone, Copy, Debug)]
pub struct Permissions<'a>(&'a [u8]);

impl Permissions<'_> {
    /// Whether it may give the driver that command, or without one, subscribe to it and allow it memory.
    pub fn allow(&self, driver: usize, command: Option<usize>) -> bool {
        let mut entries = self.0.chunks_exact(PERMISSION_BYTES);
        entries.any(|entry| {
            let has = |command: usize| {
                word(entry, 4) == Some((command / 64) as u32)
                    && entry[8 + command % 64 / 8] >> (command % 8) & 1 != 0
            };
            word(entry, 0) == Some(driver as u32) && command.is_none_or(has)
        })
    }
}
