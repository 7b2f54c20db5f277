//! What a build makes: a firmware's ELF file, with its loaded tasks behind it.
//!
//! ```text
//! firmware │ bootloader │ package, ELF │ package, ELF │ … │ the length of each but the first │ tasks │ format │ "TUSB"
//! ```
//!
//! Tools that read ELF files ignore the rest. A firmware that loads no tasks has nothing behind it.

use tussock_wire::package::Flaw;

const MAGIC: u32 = u32::from_le_bytes(*b"TUSB");
const FORMAT: u32 = 1;

/// The parts of a build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bundle<'a> {
    /// The firmware's ELF file.
    pub firmware: &'a [u8],
    /// The flash from its origin that starts that firmware. Most have none, and start by themselves.
    pub bootloader: &'a [u8],
    /// Its loaded tasks.
    pub tasks: Vec<BundledTask<'a>>,
}

/// One loaded task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BundledTask<'a> {
    /// What a board is sent.
    pub package: &'a [u8],
    /// What explains its logs and backtraces. One of Tock's apps has none.
    pub elf: &'a [u8],
}

impl<'a> Bundle<'a> {
    /// Takes a build apart.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Flaw> {
        let mut rest = bytes;
        let mut take = |length: u32| {
            rest.len().checked_sub(length as usize).and_then(|at| rest.split_off(at..))
        };
        let mut word = || Some(u32::from_le_bytes(*take(4)?.first_chunk()?));
        match (word(), word()) {
            (Some(MAGIC), Some(FORMAT)) => {}
            (Some(MAGIC), Some(format)) => return Err(Flaw::Format(format)),
            _ => return Ok(Bundle { firmware: bytes, bootloader: &[], tasks: Vec::new() }),
        }
        let count =
            word().filter(|&count| count as usize <= crate::MAX_TASKS).ok_or(Flaw::Malformed)?;
        let lengths: Option<Vec<_>> = (0..count).map(|_| word().zip(word())).collect();
        let bootloader = word().ok_or(Flaw::Truncated)?;
        let task = |(elf, package)| Some(BundledTask { elf: take(elf)?, package: take(package)? });
        let tasks =
            lengths.and_then(|lengths| lengths.into_iter().map(task).collect::<Option<Vec<_>>>());
        let mut tasks = tasks.ok_or(Flaw::Truncated)?;
        tasks.reverse();
        let bootloader = take(bootloader).ok_or(Flaw::Truncated)?;
        Ok(Bundle { firmware: rest, bootloader, tasks })
    }

    /// Puts it together.
    pub fn to_bytes(&self) -> Vec<u8> {
        let tasks = self.tasks.iter().flat_map(|task| [task.package, task.elf]);
        let parts = || [self.bootloader].into_iter().chain(tasks.clone());
        let mut bytes = self.firmware.to_vec();
        // A build script can leave any bytes at the end of a firmware, and those must not pass for tasks.
        if !self.tasks.is_empty() || Bundle::parse(self.firmware).as_ref() != Ok(self) {
            parts().for_each(|part| bytes.extend(part));
            let lengths = parts().map(|part| part.len() as u32);
            bytes.extend(
                lengths.chain([self.tasks.len() as u32, FORMAT, MAGIC]).flat_map(u32::to_le_bytes),
            );
        }
        bytes
    }

    /// Its tasks' packages.
    pub fn packages(&self) -> Vec<&'a [u8]> {
        self.tasks.iter().map(|task| task.package).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_firmware_cannot_bring_tasks_of_its_own() {
        let forged = Bundle {
            firmware: b"elf",
            bootloader: b"",
            tasks: vec![BundledTask { package: b"code", elf: b"" }],
        }
        .to_bytes();
        let build = Bundle { firmware: &forged, bootloader: b"", tasks: Vec::new() };
        assert_eq!(Bundle::parse(&build.to_bytes()), Ok(build));
    }
}
