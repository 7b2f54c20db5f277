//! Writes the selected board's constants and link script.

mod build_peripherals;
mod build_wiring;

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use tussock_board_spec::{
    BOOTLOADER_BYTES, Board, Loader, Persist, Protection, Slots, WIRING_SECTION, WIRING_VARIABLE,
    Wiring,
};

use tussock_wire::kernel::HEADER_BYTES;

/// The lines that the kernel and its drivers handle.
const KERNEL_LINES: [&str; 6] = ["ALARM", "CONSOLE", "INPUT", "DOORBELL", "UART", "ETHERNET"];

/// Room on the handlers' stack for the frames that lie above a handler's own, or that the boot leaves.
const ENTRY_BYTES: u32 = 256;

fn has_feature(name: &str) -> bool {
    env::var_os(format!("CARGO_FEATURE_{}", name.to_uppercase().replace('-', "_"))).is_some()
}

fn slots(board: &Board) -> Option<Slots> {
    board.slots().filter(|_| has_feature("slots"))
}

fn main() -> Result<(), Box<dyn Error>> {
    let selected: Vec<&Board> =
        tussock_board_spec::all().iter().filter(|board| has_feature(&board.name)).collect();
    let [board] = selected[..] else {
        println!(
            "cargo::error=Select exactly one board, as in `--features tussock/board-virtual-m4`."
        );
        return Ok(());
    };
    let own_wiring = env::var(WIRING_VARIABLE).ok();
    let mut board = board.clone();
    if let Some(text) = &own_wiring {
        board.wiring = Wiring::parse(text)?;
    }
    let serial = board.hardware.as_ref().and_then(|hardware| board.wiring.serial(hardware));
    board.interrupts.lines.extend(serial.map(|serial| ("CONSOLE".to_owned(), serial.line)));
    let uart = board.hardware.as_ref().and_then(|hardware| board.wiring.uart_device(hardware));
    board.interrupts.lines.extend(uart.map(|(_, line)| ("UART".to_owned(), line)));
    let board = &board;
    let cores = if has_feature("multicore") { board.cores } else { 1 };
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("board.rs"), constants(board, cores)?)?;
    let script = if has_feature("loaded") {
        format!("INCLUDE defmt.x\n{}", fs::read_to_string("task.x")?)
    } else if has_feature("bootloader") {
        bootloader_script(board)?
    } else {
        link_script(board, cores)? + &own_wiring.map(wiring_section).unwrap_or_default()
    };
    fs::write(out.join("tussock.x"), script)?;
    println!("cargo::rustc-link-search={}", out.display());
    println!("cargo::rerun-if-env-changed={WIRING_VARIABLE}");
    println!(
        "cargo::rerun-if-changed=link.x\ncargo::rerun-if-changed=task.x\ncargo::rerun-if-changed=boot.x\ncargo::rerun-if-changed={}",
        board.name
    );
    Ok(())
}

fn constants(board: &Board, cores: u8) -> Result<String, Box<dyn Error>> {
    let mut text = match &board.hardware {
        Some(hardware) => build_wiring::chip(&board.wiring, hardware),
        None => fs::read_to_string(format!("{}/board.rs", board.name))?,
    };
    let mut constant = |doc: &str, name: &str, kind: &str, value: &dyn std::fmt::Debug| {
        writeln!(text, "/// {doc}\npub const {name}: {kind} = {value:?};")
    };
    let buttons: Vec<u32> = board.wiring.buttons.iter().map(|button| button.pin.number).collect();
    let button_line = |index| board.interrupts.lines[&format!("BUTTON{index}")];
    let button_lines: Vec<u8> = (0..buttons.len()).map(button_line).collect();
    // Where RAM is scarce, the loader takes some of the timeline's.
    let timeline =
        board.trace.timeline >> u32::from(has_feature("loader") && board.links_by_default());
    let rings = [board.trace.control, board.trace.log, timeline];
    constant("The board's name.", "NAME", "&str", &board.name)?;
    constant("The cores that run tasks.", "CORES", "usize", &cores)?;
    constant("The rate of the kernel's clock.", "TICK_HZ", "u32", &board.tick_hz)?;
    constant("The size of RAM.", "RAM_BYTES", "usize", &board.ram.size)?;
    let pins: Vec<u32> = board.wiring.pins.iter().map(|pin| pin.pin.number).collect();
    // A real chip's flash has a lock of its own, and HALs must be able to write to it.
    let guarded = match board.hardware {
        Some(_) => (0, 4096),
        None => (
            board.flash.origin,
            board.firmware_bytes(has_feature("loader"), has_feature("handlers")).0,
        ),
    };
    constant(
        "The start and the size of what the MPU keeps read-only.",
        "READ_ONLY",
        "(usize, usize)",
        &guarded,
    )?;
    constant("The first address of flash.", "FLASH_ORIGIN", "usize", &board.flash.origin)?;
    let input_lines = input_lines(board);
    constant(
        "Every line that has the `INPUT` interrupt's handler.",
        "INPUT_LINES",
        &format!("[u8; {}]", input_lines.len()),
        &input_lines,
    )?;
    constant("The general-purpose pins.", "PINS", &format!("[u32; {}]", pins.len()), &pins)?;
    constant("The size of each trace ring.", "TRACE_BYTES", "[usize; 3]", &rings)?;
    constant("How many LEDs there are.", "LED_COUNT", "usize", &board.wiring.leds.len())?;
    constant(
        "The pin of each button.",
        "BUTTON_PINS",
        &format!("[u32; {}]", buttons.len()),
        &buttons,
    )?;
    constant(
        "The interrupt of each button.",
        "BUTTON_LINES",
        &format!("[u8; {}]", buttons.len()),
        &button_lines,
    )?;

    let Loader { tasks, granule, chunk, identity, journal, store, protection, .. } = &board.loader;
    let ram = board.loaded_ram(has_feature("handlers"));
    let ram_origin = board.ram.origin + board.ram.size - ram;
    text.push_str("/// The `[loader]` table.\n#[allow(missing_docs)]\npub mod loader {\n");
    let numbers = [
        ("TASKS", (*tasks).into()),
        ("RAM_ORIGIN", ram_origin),
        ("RAM_SIZE", ram),
        ("GRANULE", *granule),
        ("CHUNK", *chunk),
        ("IDENTITY", *identity),
        ("JOURNAL_ORIGIN", journal.origin),
        ("JOURNAL_SIZE", journal.size),
        ("JOURNAL_SECTOR", journal.erase_size),
        ("STORE_ORIGIN", store.origin),
        ("STORE_SIZE", store.size),
        ("STORE_SECTOR", store.erase_size),
    ];
    for (name, value) in numbers {
        writeln!(text, "pub const {name}: u32 = {value};")?;
    }
    let spans = slots(board).map(|it| [it.active, it.spare, it.state].map(|it| (it.start, it.end)));
    writeln!(text, "pub const SLOTS: Option<[(u32, u32); 3]> = {spans:?};")?;
    writeln!(text, "pub const PROTECTS_EIGHTHS: bool = {};\n}}", *protection == Protection::ArmV7)?;

    let Persist { origin, size, log, excludes_loader } = &board.persist;
    text.push_str("/// The `[persist]` table.\n#[allow(missing_docs)]\npub mod persist {\n");
    let numbers = [
        ("ORIGIN", *origin),
        ("SIZE", *size),
        ("CAPACITY", board.persist.capacity()),
        ("SECTOR", board.flash.erase_size),
        ("BANK", log.as_ref().map_or(*size, |log| log.bank)),
    ];
    for (name, value) in numbers {
        writeln!(text, "pub const {name}: u32 = {value};")?;
    }
    writeln!(text, "pub const IS_FLASH: bool = {};", log.is_some())?;
    writeln!(text, "pub const EXCLUDES_LOADER: bool = {excludes_loader};\n}}")?;

    text += &build_peripherals::constants(board);

    let modules =
        [("kernel_lines", "the kernel and its drivers", true), ("lines", "programs", false)];
    for (module, owner, is_kernel) in modules {
        writeln!(
            text,
            "/// The interrupts that {owner} handle.\n#[allow(missing_docs)]\npub mod {module} {{"
        )?;
        for (name, line) in &board.interrupts.lines {
            if KERNEL_LINES.contains(&name.as_str()) == is_kernel {
                writeln!(text, "pub const {name}: u8 = {line};")?;
            }
        }
        text.push_str("}\n");
    }
    Ok(text)
}

fn link_script(board: &Board, cores: u8) -> Result<String, Box<dyn Error>> {
    let (flash, ram, lines) = (&board.flash, &board.ram, &board.interrupts.lines);
    let (code, ram_bytes) = (
        slots(board).map_or(board.code(has_feature("loader")), |slots| {
            slots.active.start + HEADER_BYTES..slots.active.end
        }),
        board.firmware_bytes(has_feature("loader"), has_feature("handlers")).1,
    );
    let mut text = format!(
        "MEMORY {{\n  FLASH (rx) : ORIGIN = {:#x}, LENGTH = {:#x}\n  RAM (rw) : ORIGIN = {:#x}, LENGTH = {ram_bytes:#x}\n",
        code.start,
        code.len(),
        ram.origin
    );
    if code.start == flash.origin || slots(board).is_some() {
        text += "}\nREGION_ALIAS(\"VECTORS\", FLASH);\n";
    } else {
        writeln!(
            text,
            "  VECTORS (r) : ORIGIN = {:#x}, LENGTH = {:#x}\n}}",
            flash.origin,
            board.loader.identity - flash.origin
        )?;
    }
    writeln!(text, "__tussock_ram_start = {:#x};", ram.origin)?;
    writeln!(
        text,
        "__tussock_identity = {:#x};",
        if has_feature("loader") { board.loader.identity } else { 0 }
    )?;
    writeln!(text, "__tussock_ram_end = {:#x};", ram.origin + ram.size)?;
    writeln!(text, "__tussock_store_origin = {:#x};", board.persist.origin)?;
    // A program may have a handler for the device that is otherwise the UART.
    let shares_uart = |name: &String| {
        !KERNEL_LINES.contains(&name.as_str()) && lines.get("UART") == lines.get(name)
    };
    for name in lines.keys() {
        let default = if shares_uart(name) { "interrupt_UART" } else { "unhandled" };
        writeln!(text, "PROVIDE(__tussock_interrupt_{name} = __tussock_{default});")?;
    }
    let on_line = |line| lines.iter().filter(move |(_, number)| **number == line);
    let vector = |line| match on_line(line)
        .max_by_key(|(name, _)| (shares_uart(name), *name == "UART"))
    {
        Some((name, _)) => format!("LONG(__tussock_interrupt_{name})"),
        None if input_lines(board).contains(&line) => "LONG(__tussock_interrupt_INPUT)".to_owned(),
        None => "LONG(__tussock_unhandled)".to_owned(),
    };
    let vectors: Vec<String> = (0..board.interrupts.count).map(vector).collect();

    // Handlers of one level never nest, so each level needs what its largest handler does.
    let level_bytes = |level| {
        let names = lines.keys().filter(|name| !KERNEL_LINES.contains(&name.as_str()));
        names.fold("0".to_owned(), |largest, name| {
            let need = format!("__tussock_stack_{level}_{name}");
            format!(
                "MAX({largest}, DEFINED({need}) ? {need} + __tussock_slack + {ENTRY_BYTES} : 0)"
            )
        })
    };
    let levels: Vec<String> = (1..=3).map(level_bytes).collect();
    let script = fs::read_to_string("link.x")?
        .replace("@VECTORS@", &vectors.join(" "))
        .replace("@ENTRY_BYTES@", &ENTRY_BYTES.to_string())
        .replace("@HANDLER_BYTES@", &levels.join(" + "))
        .replace("@OTHER_CORES@", &(cores - 1).to_string());
    Ok(text + &script)
}

fn bootloader_script(board: &Board) -> Result<String, Box<dyn Error>> {
    let vectors = slots(board).ok_or("this board has no bootloader")?.active.start + HEADER_BYTES;
    let numbers = [
        ("@ORIGIN@", board.flash.origin),
        ("@BYTES@", BOOTLOADER_BYTES),
        ("@STACK@", board.ram.origin + board.ram.size),
        // It lies behind the processor's 16 vectors and the interrupts'.
        ("@NOTE@", vectors + 4 * (16 + u32::from(board.interrupts.count))),
        ("@IDENTITY@", board.loader.identity),
    ];
    let fill = |text: String, (name, value): (_, u32)| text.replace(name, &format!("{value:#x}"));
    Ok(numbers.into_iter().fold(fs::read_to_string("boot.x")?, fill))
}

fn input_lines(board: &Board) -> Vec<u8> {
    let of_pin = |(pin, _): (tussock_board_spec::PinNumber, _)| {
        board.hardware.as_ref()?.edge_lines.get(pin.number as usize % 16).copied()
    };
    let lines = board.wiring.inputs().filter_map(of_pin).chain([board.interrupts.lines["INPUT"]]);
    BTreeSet::from_iter(lines).into_iter().collect()
}

/// Whatever runs the firmware reads the wiring from here.
fn wiring_section(text: String) -> String {
    let bytes = Vec::from_iter(text.bytes().map(|byte| format!("BYTE({byte})")));
    format!("SECTIONS {{ {WIRING_SECTION} 0 (INFO) : {{ {} }} }}\n", bytes.join(" "))
}
