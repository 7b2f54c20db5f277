//! Makes the package of each loaded task, and puts them behind the firmware.

pub(crate) mod elf;
mod tab;

use tussock_api::limits::FIRMWARE_BYTES;
use tussock_board_spec::Board;
use tussock_project::{
    CONSOLE_INPUT, Files, Language, MANIFEST, Manifest, Peripheral, Problem, Task,
};
use tussock_update::host::{self, Bundle, BundledTask};
use tussock_wire::package::{ABI, Fields, Header, Kind, Package, Relocation};

pub use self::tab::app_name;

/// A loaded task's package with its ELF, if it has one, or a handler's with its notes.
pub(crate) struct Packaged {
    pub name: String,
    pub package: Vec<u8>,
    pub elf: Vec<u8>,
    /// All that it takes of the board's RAM, before alignment.
    pub ram_bytes: u32,
}

/// What a package says of its program, as against what the manifest says.
struct Program {
    kind: Kind,
    image: Vec<u8>,
    relocations: Vec<Relocation>,
    build_id: Vec<u8>,
    entry: u32,
    stack_bytes: u32,
    statics_offset: u32,
    /// Without the heap.
    ram_bytes: u32,
}

/// Every loaded task. `elfs` has those that are compiled, in the manifest's order.
pub(crate) fn all(
    manifest: &Manifest,
    files: &Files,
    elfs: Vec<Vec<u8>>,
) -> Result<Vec<Packaged>, Problem> {
    let mut elfs = elfs.into_iter();
    let package = |task: &Task| match files.get(&task.file()).filter(|_| task.is_tock_app()) {
        Some(tab) => from_tab(task, manifest, tab),
        None => from_elf(task, manifest, elfs.next().unwrap_or_default()),
    };
    manifest.tasks.iter().filter(|task| task.is_loaded).map(package).collect()
}

/// `elf` came out of a sandbox, where a build script may have replaced it.
fn from_elf(task: &Task, manifest: &Manifest, elf: Vec<u8>) -> Result<Packaged, Problem> {
    let kind = if task.language == Language::C { Kind::C } else { Kind::Rust };
    let program = elf::read(&elf, kind, task.stack).map_err(|reason| {
        let remedy = "Remove any assembly, linker script or linker argument that fixes an address, or link the task.";
        Problem::in_file(&task.file(), format!("this task cannot be loaded: {reason}"), remedy)
    })?;
    let heap = match kind {
        _ if kind == Kind::C || manifest.board.links_by_default() => 0,
        _ => 8192,
    };
    finish(task, manifest, program, task.heap.unwrap_or(heap), elf)
}

fn from_tab(task: &Task, manifest: &Manifest, tab: &[u8]) -> Result<Packaged, Problem> {
    let program = tab::read(tab, manifest.board)
        .map_err(|(cause, remedy)| Problem::in_file(&task.file(), cause, remedy))?;
    finish(task, manifest, program, task.heap.unwrap_or(0), Vec::new())
}

fn finish(
    task: &Task,
    manifest @ Manifest { board, wiring, .. }: &Manifest,
    program: Program,
    heap: u32,
    elf: Vec<u8>,
) -> Result<Packaged, Problem> {
    let granted = |names: &mut dyn Iterator<Item = String>, is_pin| {
        names.enumerate().map(|(bit, name)| u32::from(task.may_use(&name, is_pin)) << bit).sum()
    };
    let of_peripherals = |bits: fn(&Peripheral) -> u32| {
        let own = manifest.peripherals_of(&task.name);
        own.fold(0, |all, it| all | bits(it)) << Fields::PERIPHERALS_SHIFT
    };
    let parts = of_peripherals(|it| 1 << (it.part.kind.first_bit() + it.part.index));
    let (buttons, pins): (u32, u32) =
        (granted(&mut wiring.button_names(), false), granted(&mut wiring.pin_names(), true));
    let ram_bytes = program.ram_bytes.saturating_add(heap);
    let console = if task.may_use(CONSOLE_INPUT, false) { Fields::CONSOLE_INPUT } else { 0 };
    let network = if task.uses_network() { Fields::NETWORK } else { 0 };
    let fields = Fields {
        abi: ABI,
        kind: program.kind as u32,
        priority: task.priority.into(),
        budget: task.budget,
        entry: program.entry,
        stack_bytes: program.stack_bytes,
        statics_offset: program.statics_offset,
        ram_bytes,
        grant_bytes: task.grants,
        leds: granted(&mut wiring.led_names(), false),
        buttons: buttons | of_peripherals(|it| it.bus_selects),
        pins: pins | parts,
        rights: network | console | task.store_bytes() << Fields::STORE_SHIFT,
        ..Fields::default()
    };
    let (board_name, name) = (board.name.as_bytes(), task.name.as_bytes());
    let header = Header { fields, board: board_name, name, build_id: &program.build_id };
    let ports: Vec<_> = task.ports.iter().map(|port| port.words).collect();
    let package = host::package(header, &ports, &program.relocations, &program.image);
    if Package::parse(&package).is_err() {
        let cause = format!("this task is far too large for {}", board.name);
        return Err(Problem::in_file(
            &task.file(),
            cause,
            "Shrink its stack, heap, statics or tables.",
        ));
    }
    Ok(Packaged { name: task.name.clone(), package, elf, ram_bytes: ram_bytes + task.grants })
}

/// The whole build, once the board's own installer has found room for its tasks.
pub(crate) fn bundle(
    firmware: &[u8],
    bootloader: &[u8],
    tasks: &[Packaged],
    board: &'static Board,
) -> Result<Vec<u8>, Problem> {
    let tasks = tasks.iter().map(|task| BundledTask { package: &task.package, elf: &task.elf });
    let bundle = Bundle { firmware, bootloader, tasks: tasks.collect() };
    if !bundle.tasks.is_empty() {
        host::provision(
            host::layout(board, &bundle.packages(), !bootloader.is_empty()),
            &Default::default(),
            &[0; _],
            &bundle.packages(),
        )
        .map_err(|refused| {
            Problem::in_file(
                MANIFEST,
                format!("the loaded tasks do not fit {}", board.name),
                host::explain(refused),
            )
        })?;
    }
    let bytes = bundle.to_bytes();
    if bytes.len() > FIRMWARE_BYTES {
        let cause =
            format!("with its debug information the build is over {FIRMWARE_BYTES} bytes long");
        return Err(Problem::in_file(
            MANIFEST,
            cause,
            "Link some of the loaded tasks, or merge them.",
        ));
    }
    Ok(bytes)
}
