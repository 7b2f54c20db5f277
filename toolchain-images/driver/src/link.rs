//! The linker stage, from rustc's arguments to the ELF file.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::arch::Arch;
use crate::assembly::{self, Listing};
use crate::ir::{self, Module};
use crate::plan::Plan;
use crate::tools::{llvm, run as run_tool};
use crate::wrapper::KEEP_UNWINDING;

/// Names a folder in which to keep the intermediate files, for whoever debugs this stage.
const KEEP_VARIABLE: &str = "TUSSOCK_LINK_FILES";

/// Only a loaded task has this function.
const LOADED_ENTRY: &str = " @__tussock_start_task(";
/// And only the bootloader has this one.
const BOOTLOADER_ENTRY: &str = "__tussock_bootloader_reset";

/// Links a program. `arguments` are those that rustc would give to `ld.lld`.
pub fn run(arguments: impl Iterator<Item = String>) -> Result<()> {
    let inputs = Inputs::parse(arguments)?;
    let scratch = tempfile::tempdir()?;
    let folder =
        env::var_os(KEEP_VARIABLE).map_or_else(|| scratch.path().to_owned(), PathBuf::from);
    fs::create_dir_all(&folder)?;

    let text = whole_program(&inputs, &folder)?;
    if env::var_os(KEEP_VARIABLE).is_some() {
        fs::write(folder.join("original.ll"), &text)?;
    }
    let module = Module::parse(&text)?;
    let arch = Arch::of(module.triple)?;
    if module.assembly.iter().any(|line| line.contains(BOOTLOADER_ENTRY)) {
        // It has no run time, and so no checks.
        fs::write(folder.join("program.ll"), &text)?;
        let flags = ["-O2", "-function-sections", "-filetype=obj", "program.ll", "-o", "program.o"];
        run_tool(llc(&module, arch, &folder)?.args(flags))?;
        let mut lld = lld(&inputs)?;
        return run_tool(lld.arg(folder.join("program.o")).args(["-o", &inputs.output])).map(drop);
    }
    fs::write(folder.join("edited.ll"), ir::edit(&module, arch)?)?;

    run_tool(
        llc(&module, arch, &folder)?
            .args(["-O2", "-data-sections", "-stack-size-section", "-asm-verbose=false"])
            .args(["-exception-model=dwarf", "-enable-machine-outliner=never"])
            .args(["-trap-unreachable", "-no-trap-after-noreturn", "edited.ll", "-o", "plain.s"]),
    )?;
    let plain = fs::read_to_string(folder.join("plain.s"))?;
    let listing = Listing::parse(&plain, &module, arch)?;
    let plan = Plan::new(&module, &listing, &project_crates())?;
    fs::write(folder.join("checked.s"), assembly::rewrite(&listing, &plan, arch)?)?;

    // Rust's toolchain has no assembler, but llc assembles what a module includes. The program's own
    // `global_asm!` comes in only here, because llc does not print it back faithfully.
    let (triple, assembly) = (module.triple, module.assembly.join("\n"));
    let shell = format!(
        "target triple = \"{triple}\"\n{assembly}\nmodule asm \".include \\22checked.s\\22\"\n"
    );
    fs::write(folder.join("program.ll"), shell)?;
    run_tool(llc(&module, arch, &folder)?.args([
        "-filetype=obj",
        "program.ll",
        "-o",
        "program.o",
    ]))?;

    // The builder makes a loaded task's relocations from the linker's.
    let relocations = text.contains(LOADED_ENTRY).then_some("--emit-relocs");
    run_tool(lld(&inputs)?.args(relocations).arg(folder.join("program.o")).args([
        "--build-id=sha1",
        // Code that the linker drops is otherwise described as at 0, where most boards have code of their own.
        "-zdead-reloc-in-nonalloc=.debug_aranges=0xf0000000",
        "-zdead-reloc-in-nonalloc=.debug_line=0xffffffff",
        "-o",
        &inputs.output,
    ]))?;
    Ok(())
}

/// The crates whose source is the project's own, besides its tasks.
fn project_crates() -> Vec<String> {
    let names =
        ["CARGO_CRATE_NAME", "CARGO_PKG_NAME"].into_iter().filter_map(|name| env::var(name).ok());
    names.map(|name| name.replace('-', "_")).collect()
}

/// The program as the text of one LLVM module.
fn whole_program(inputs: &Inputs, folder: &Path) -> Result<String> {
    // rustc has merged and optimised every crate but those marked `no_builtins`.
    let merged = folder.join("merged.bc");
    let bitcode = match &inputs.bitcode[..] {
        [only] if !inputs.has_other_crates => Path::new(only),
        several => {
            let flags = ["--lto-O0", "-mllvm", KEEP_UNWINDING, "--plugin-opt=emit-llvm", "-o"];
            run_tool(lld(inputs)?.args(several).args(flags).arg(&merged))?;
            &merged
        }
    };
    let text = run_tool(llvm("llvm-dis")?.arg(bitcode).args(["-o", "-"]))?;
    if ir::wants_unwinding(&text) {
        return Ok(text);
    }
    let passes = "-passes=function(lower-invoke,simplifycfg),globaldce";
    run_tool(llvm("opt")?.arg(bitcode).args([passes, "-S", "-o", "-"]))
}

fn llc(module: &Module, arch: Arch, folder: &Path) -> Result<Command> {
    let mut command = llvm("llc")?;
    command.current_dir(folder).args(arch.code_generation_flags(module));
    Ok(command)
}

fn lld(inputs: &Inputs) -> Result<Command> {
    let mut command = llvm("rust-lld")?;
    command.args(["-flavor", "gnu", "-Ttussock.x"]).args(&inputs.native);
    Ok(command)
}

#[derive(Debug, Default)]
struct Inputs {
    output: String,
    bitcode: Vec<String>,
    /// Flags, native objects and archives.
    native: Vec<String>,
    has_other_crates: bool,
}

impl Inputs {
    fn parse(arguments: impl Iterator<Item = String>) -> Result<Self> {
        let mut expanded = Vec::new();
        for argument in arguments {
            match argument.strip_prefix('@') {
                Some(file) => expanded.extend(fs::read_to_string(file)?.lines().map(unescape)),
                None => expanded.push(argument),
            }
        }
        let mut inputs = Inputs::default();
        let mut arguments = expanded.into_iter();
        while let Some(argument) = arguments.next() {
            match argument.as_str() {
                "-o" => inputs.output = arguments.next().context("-o names no file")?,
                "-flavor" => drop(arguments.next()),
                // The script of `cortex-m-rt` would discard the unwind table, and ours covers defmt's.
                "-Tlink.x" | "-Tdefmt.x" | "--eh-frame-hdr" => {}
                _ if argument.starts_with("-plugin-opt") => {}
                _ if argument.ends_with(".o") && is_bitcode(&argument)? => {
                    inputs.bitcode.push(argument)
                }
                _ => {
                    inputs.has_other_crates |=
                        argument.ends_with(".rlib") && !argument.contains("libcompiler_builtins");
                    inputs.native.push(argument);
                }
            }
        }
        ensure!(!inputs.bitcode.is_empty(), "no input is bitcode. Compile through tussock-rustc.");
        Ok(inputs)
    }
}

/// In a response file, rustc puts a backslash before each space and backslash.
fn unescape(line: &str) -> String {
    line.split("\\\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join("\\")
}

fn is_bitcode(path: &str) -> Result<bool> {
    let mut magic = [0; 2];
    fs::File::open(path)
        .and_then(|mut file| file.read_exact(&mut magic))
        .context(path.to_owned())?;
    Ok(&magic == b"BC")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bitcode_is_told_from_native_objects_in_a_response_file_too() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
        fs::write(path("a b.o"), b"BC\xc0\xde").unwrap();
        fs::write(path("c.o"), b"\x7fELF").unwrap();
        let list = format!("{}\n{}\n-o\nout\n-Tlink.x\n", path("a\\ b.o"), path("c.o"));
        fs::write(path("list"), list).unwrap();

        let arguments = [format!("@{}", path("list")), "libcompiler_builtins-1.rlib".to_owned()];
        let inputs = Inputs::parse(arguments.into_iter()).unwrap();
        assert_eq!(inputs.bitcode, [path("a b.o")]);
        assert_eq!(inputs.native, [path("c.o"), "libcompiler_builtins-1.rlib".to_owned()]);
        assert_eq!((inputs.output.as_str(), inputs.has_other_crates), ("out", false));
    }
}
