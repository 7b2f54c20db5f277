//! The rustc wrapper: compiles board crates to bitcode that can unwind from any call.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::tools;

/// Where the wrapper finds the `core` and `alloc` that `tussock-sysroot` built.
pub const SYSROOT_VARIABLE: &str = "TUSSOCK_SYSROOT";

/// Set while those are being built.
pub const BUILDING_SYSROOT_VARIABLE: &str = "TUSSOCK_BUILDING_SYSROOT";

/// Any function may overflow the stack and unwind, so LLVM must never conclude that one cannot.
pub const KEEP_UNWINDING: &str = "-disable-nounwind-inference";

/// The wrapper puts its own description of this target in place of rustc's, to give it atomics.
pub const CORTEX_M0: &str = "thumbv6m-none-eabi";

/// The kernel's own dependencies that have much code.
const KERNEL_LIBRARIES: [&str; 14] = [
    "rlsf",
    "p256",
    "primeorder",
    "crypto_bigint",
    "elliptic_curve",
    "smoltcp",
    "embassy_net",
    "coap_lite",
    "embassy_boot",
    "snow",
    "curve25519_dalek",
    "chacha20",
    "poly1305",
    "chacha20poly1305",
];

/// Where that description is.
pub fn specification(sysroot: &Path) -> PathBuf {
    sysroot.join("lib/rustlib").join(CORTEX_M0).join(format!("{CORTEX_M0}.json"))
}

/// What the wrapper knows besides rustc's arguments.
pub struct Setting {
    pub sysroot: PathBuf,
    pub building_sysroot: bool,
    pub linker: PathBuf,
}

/// The command that stands in for `rustc arguments…`.
pub fn command(rustc: OsString, arguments: Vec<String>) -> Result<Command> {
    let mut command = Command::new(&rustc);
    if arguments.iter().any(|argument| argument == "-vV") {
        // Under clippy, rustc is the first argument of another wrapper.
        let inner = arguments.first().filter(|argument| !argument.starts_with('-'));
        tools::check_version(inner.map_or(&rustc, |path| path.as_ref()))?;
    }
    if value_of(&arguments, "--target").is_none() {
        command.args(arguments);
        return Ok(command);
    }
    let setting = Setting {
        sysroot: env::var_os(SYSROOT_VARIABLE)
            .with_context(|| {
                format!("{SYSROOT_VARIABLE} is not set. Point it at the output of tussock-sysroot.")
            })?
            .into(),
        building_sysroot: env::var_os(BUILDING_SYSROOT_VARIABLE).is_some(),
        linker: env::current_exe().context("cannot find the driver")?.with_file_name("tussock-ld"),
    };
    if links(&arguments) {
        command.env(tools::FOLDER_VARIABLE, tools::folder(&rustc)?);
    }
    command.env("RUSTC_BOOTSTRAP", "1").args(board_arguments(arguments, &setting)?);
    Ok(command)
}

fn value_of<'a>(arguments: &'a [String], flag: &str) -> Option<&'a str> {
    arguments.iter().enumerate().find_map(|(index, argument)| {
        match argument.strip_prefix(flag)? {
            "" => arguments.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        }
    })
}

fn links(arguments: &[String]) -> bool {
    value_of(arguments, "--crate-type") == Some("bin")
        && value_of(arguments, "--emit").is_some_and(|kinds| kinds.contains("link"))
}

/// Removes the code generation options that the driver decides, whatever the profile says.
fn without_overridden(arguments: Vec<String>) -> Vec<String> {
    const OVERRIDDEN: &[&str] = &[
        "panic",
        "lto",
        "linker",
        "linker-plugin-lto",
        "embed-bitcode",
        "debuginfo",
        "split-debuginfo",
        "strip",
        "incremental",
        "codegen-units",
    ];
    let overridden =
        |option: &str| OVERRIDDEN.contains(&option.split('=').next().unwrap_or(option));
    let mut kept = Vec::new();
    let mut arguments = arguments.into_iter().peekable();
    while let Some(argument) = arguments.next() {
        let dropped = match argument.strip_prefix("-C") {
            Some("") => arguments.next_if(|option| overridden(option)).is_some(),
            Some(option) => overridden(option),
            None => false,
        };
        if !dropped {
            kept.push(argument);
        }
    }
    kept
}

fn board_arguments(arguments: Vec<String>, setting: &Setting) -> Result<Vec<String>> {
    let name = value_of(&arguments, "--crate-name").unwrap_or_default().to_owned();
    let links = links(&arguments);
    let is_thumb = value_of(&arguments, "--target").is_some_and(|it| it.starts_with("thumb"));
    let optimised = arguments
        .iter()
        .any(|argument| argument.contains("opt-level=") && !argument.ends_with("=0"));
    let is_tiny = arguments.iter().any(|argument| argument.ends_with("opt-level=z"));
    let mut arguments = without_overridden(arguments);
    if let Some(target) =
        arguments.iter_mut().find(|argument| argument.trim_start_matches("--target=") == CORTEX_M0)
    {
        *target = target.replace(CORTEX_M0, text(&specification(&setting.sysroot))?);
    }
    let mut add =
        |more: &[&str]| arguments.extend(more.iter().map(|&argument| argument.to_owned()));

    // With `panic-in-drop=abort`, calls in drop glue get a landing pad that survives inlining, which is
    // how the run time knows that it is inside a drop without instrumenting any.
    add(&["-Zunstable-options", "-Cpanic=unwind", "-Zpanic-in-drop=abort"]);
    if !optimised {
        // Unoptimised frames are many times larger, which would overflow every stack that a project declares.
        add(&["-Copt-level=1"]);
    }
    if !setting.building_sysroot {
        add(&["--sysroot", text(&setting.sysroot)?]);
    }
    if name == "compiler_builtins" {
        // Calls to these appear only during code generation, so they must be native code already.
        add(&["-Cembed-bitcode=no", "-Cdebuginfo=1", "-Ccodegen-units=10000", "-Copt-level=s"]);
        if is_thumb {
            // A loaded task's addresses must be whole words, for the board to relocate them.
            add(&["-Ctarget-feature=+no-movt"]);
        }
        return Ok(arguments);
    }
    // The linker stage reads argument types from the debug info. It needs none for the code of `core`
    // and the kernel that is not generic, and leaving those out shortens every link.
    let is_kernel = name == "tussock"
        || name.starts_with("tussock_") && !links
        || KERNEL_LIBRARIES.contains(&&*name);
    add(&[if is_kernel || name == "core" { "-Cdebuginfo=1" } else { "-Cdebuginfo=2" }]);
    if is_kernel && !is_tiny {
        // Its fast paths are inlined by hand, and its loops are too short to gain from unrolling.
        add(&["-Copt-level=s"]);
    }
    add(&["-Cembed-bitcode=yes", "-Clinker-plugin-lto", "-Ccodegen-units=1"]);
    add(&[&format!("-Cllvm-args={KEEP_UNWINDING}")]);
    if !setting.building_sysroot && !is_kernel {
        // The driver needs unstable flags, but programs stay on stable Rust.
        add(&["-Zallow-features="]);
    }
    if links {
        add(&[
            "-Clto=fat",
            "-Clinker-flavor=ld.lld",
            &format!("-Clinker={}", text(&setting.linker)?),
        ]);
    }
    Ok(arguments)
}

fn text(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| format!("the path {} is not UTF-8", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewrite(line: &str) -> Vec<String> {
        let setting =
            Setting { sysroot: "/sysroot".into(), building_sysroot: false, linker: "/ld".into() };
        board_arguments(line.split(' ').map(str::to_owned).collect(), &setting).unwrap()
    }

    fn has(arguments: &[String], wanted: &str) -> bool {
        arguments.iter().any(|argument| argument == wanted)
    }

    #[test]
    fn a_profile_cannot_turn_off_unwinding_or_debug_info() {
        let arguments =
            rewrite("--crate-name a -C panic=abort -Cstrip=symbols -C lto -C opt-level=s");
        assert_eq!(arguments[..4], ["--crate-name", "a", "-C", "opt-level=s"]);
        assert!(has(&arguments, "-Cpanic=unwind") && has(&arguments, "-Cdebuginfo=2"));
    }

    #[test]
    fn only_a_binary_that_is_linked_gets_the_linker_stage() {
        assert!(has(&rewrite("--crate-type bin --emit=dep-info,link"), "-Clinker=/ld"));
        assert!(!has(&rewrite("--crate-type bin --emit=dep-info,metadata"), "-Clinker=/ld"));
        assert!(!has(&rewrite("--crate-type lib --emit=link"), "-Clinker=/ld"));
    }

    #[test]
    fn compiler_builtins_stay_native() {
        assert!(!has(&rewrite("--crate-name compiler_builtins"), "-Clinker-plugin-lto"));
        assert!(has(&rewrite("--crate-name heapless"), "-Clinker-plugin-lto"));
    }
}
