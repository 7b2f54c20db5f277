//! Reads a loaded task's ELF file, in which the linker has left its relocations.

use object::elf::*;
use object::read::elf::{ElfFile32, ProgramHeader};
use object::{
    Architecture, LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags,
    RelocationTarget,
};
use tussock_abi::call::{FRAME_BYTES, RESERVE_BYTES, START_BYTES};
use tussock_wire::package::{
    ALIGNMENT, Kind, LINKED_FLASH, LINKED_RAM, MAX_BYTES, Patch, Relocation,
};

use super::Program;

type Elf<'a> = ElfFile32<'a, LittleEndian>;

/// These are distances, which stay the same as long as both ends move together.
const ARM_RELATIVE: [u32; 8] = [
    R_ARM_NONE,
    R_ARM_REL32,
    R_ARM_THM_PC22,
    R_ARM_THM_JUMP24,
    R_ARM_THM_JUMP19,
    R_ARM_THM_PC11,
    R_ARM_THM_PC9,
    R_ARM_PREL31,
];
const RISC_V_RELATIVE: [u32; 14] = [
    R_RISCV_NONE,
    R_RISCV_BRANCH,
    R_RISCV_JAL,
    R_RISCV_CALL,
    R_RISCV_CALL_PLT,
    R_RISCV_PCREL_HI20,
    R_RISCV_PCREL_LO12_I,
    R_RISCV_PCREL_LO12_S,
    R_RISCV_RVC_BRANCH,
    R_RISCV_RVC_JUMP,
    R_RISCV_ADD16,
    R_RISCV_SUB16,
    R_RISCV_ADD32,
    R_RISCV_SUB32,
];

pub(super) fn read(bytes: &[u8], kind: Kind, stack_bytes: u32) -> Result<Program, String> {
    let file = Elf::parse(bytes).map_err(|_| "the build's output is not a 32-bit ELF file")?;
    let symbol = |name| {
        Ok::<_, String>(file.symbol_by_name(name).ok_or(format!("it lacks `{name}`"))?.address())
    };
    let (image, placements) =
        image(&file, bytes).ok_or("part of it lies outside a task's memory")?;
    let statics =
        offset(symbol("__tussock_bss_end")?, LINKED_RAM).ok_or("its statics are too large")?;
    let reserve = match kind {
        Kind::C => FRAME_BYTES,
        _ => {
            RESERVE_BYTES
                + offset(symbol("__tussock_slack")?, 0).ok_or("its kernel needs too much stack")?
        }
    };
    let statics_offset = (reserve + stack_bytes + START_BYTES).next_multiple_of(ALIGNMENT);
    let is_placed = |section: &object::read::elf::ElfSection32<LittleEndian>| {
        [LINKED_FLASH, LINKED_RAM].iter().any(|&base| offset(section.address(), base).is_some())
    };
    if file.sections().any(|section| is_placed(&section) && section.align() > ALIGNMENT.into()) {
        return Err(format!("something in it is aligned to more than {ALIGNMENT} bytes"));
    }
    Ok(Program {
        kind,
        relocations: relocations(&file, &image, &placements)?,
        image,
        build_id: file.build_id().ok().flatten().ok_or("it has no build ID")?.to_vec(),
        entry: offset(file.entry() & !1, LINKED_FLASH).ok_or("it has no entry")?,
        stack_bytes,
        statics_offset,
        ram_bytes: statics_offset + statics,
    })
}

fn offset(address: u64, base: u32) -> Option<u32> {
    u32::try_from(address.checked_sub(base.into())?).ok().filter(|&offset| offset < MAX_BYTES)
}

/// The addresses at which a part runs, and its offset in the image. They differ for the first values of statics.
type Placement = (std::ops::Range<u64>, u32);

fn image(file: &Elf, bytes: &[u8]) -> Option<(Vec<u8>, Vec<Placement>)> {
    let (mut image, mut placements) = (Vec::new(), Vec::new());
    for segment in file.elf_program_headers().iter().filter(|it| it.p_type(LittleEndian) == PT_LOAD)
    {
        let data = segment.data(LittleEndian, bytes).ok()?;
        if !data.is_empty() {
            let start = offset(segment.p_paddr(LittleEndian).into(), LINKED_FLASH)?;
            let end = start as usize + data.len();
            image.resize(end.next_multiple_of(4).max(image.len()), 0);
            image[start as usize..end].copy_from_slice(data);
            let address = u64::from(segment.p_vaddr(LittleEndian));
            placements.push((address..address + data.len() as u64, start));
        }
    }
    (placements.len() <= 16).then_some((image, placements))
}

fn relocations(
    file: &Elf,
    image: &[u8],
    placements: &[Placement],
) -> Result<Vec<Relocation>, String> {
    let is_arm = file.architecture() == Architecture::Arm;
    let relative: &[u32] = if is_arm { &ARM_RELATIVE } else { &RISC_V_RELATIVE };
    let mut found = Vec::new();
    for section in file.sections() {
        let Some((span, start)) =
            placements.iter().find(|(span, _)| span.contains(&section.address()))
        else {
            continue;
        };
        for (address, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(index), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                continue;
            };
            let symbol = file.symbol_by_index(index).map_err(|_| "a relocation has no symbol")?;
            let home = symbol.section_index().and_then(|index| file.section_by_index(index).ok());
            // The numbers of log formats, and constants such as the slack, are no addresses.
            let home = home.map_or(symbol.address(), |home| home.address());
            let Some(base) =
                [LINKED_FLASH, LINKED_RAM].into_iter().find(|&base| offset(home, base).is_some())
            else {
                continue;
            };
            let patch = match (is_arm, r_type) {
                (true, R_ARM_ABS32) | (false, R_RISCV_32) => Patch::Word,
                (false, R_RISCV_HI20) => Patch::High20,
                (false, R_RISCV_LO12_I) => Patch::Low12,
                (false, R_RISCV_LO12_S) => Patch::Low12Store,
                _ if relative.contains(&r_type)
                    && base == LINKED_FLASH
                    && span.start < LINKED_RAM.into() =>
                {
                    continue;
                }
                _ => {
                    return Err(format!(
                        "the code at {address:#x} cannot be moved (relocation type {r_type})"
                    ));
                }
            };
            let position = span.contains(&address).then(|| start + (address - span.start) as u32);
            let word = position.and_then(|position| image.get(position as usize..)?.first_chunk());
            let (position, word) =
                position.zip(word).ok_or("a relocation lies outside its section")?;
            let target = match patch {
                Patch::Word => u32::from_le_bytes(*word),
                _ => symbol.address().wrapping_add_signed(relocation.addend()) as u32,
            };
            found.push(Relocation {
                position,
                patch,
                is_in_ram: base == LINKED_RAM,
                target: target.wrapping_sub(base),
            });
        }
    }
    found.sort_by_key(|relocation| relocation.position);
    Ok(found)
}

/// The image, the relocations and the entry of a file that is linked like a task but has only code.
pub(crate) fn read_code(bytes: &[u8]) -> Option<(Vec<u8>, Vec<Relocation>, u32)> {
    let file = Elf::parse(bytes).ok()?;
    let (image, placements) = image(&file, bytes)?;
    let relocations = relocations(&file, &image, &placements).ok()?;
    let entry = offset(file.entry(), LINKED_FLASH)
        .filter(|_| relocations.iter().all(|it| !it.is_in_ram))?;
    Some((image, relocations, entry))
}
