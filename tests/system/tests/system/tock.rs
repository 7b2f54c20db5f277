//! Tock's own apps, through `tussock sim --app`.

use std::fs;
use std::process::Command;

use tussock_api::event::{Cause, Detail, Event};
use tussock_system::repository;

use crate::project::{Project, count, messages, run};

const SCRIPT: &str =
    "SECTIONS { .text 0 : { *(.start) *(.text*) *(.rodata*) } /DISCARD/ : { *(.ARM.*) } }";

/// `programs/tock_abi.c`, as code that runs at any address on any Cortex-M.
fn compile(project: &Project) -> Vec<u8> {
    project.write("app/link.x", SCRIPT);
    let mut clang = Command::new("clang");
    clang
        .current_dir(project.folder().join("app"))
        .arg(repository().join("tests/system/programs/tock_abi.c"));
    clang.args([
        "--target=thumbv6m-none-eabi",
        "-fropi",
        "-Os",
        "-ffreestanding",
        "-fno-jump-tables",
        "-Wall",
        "-Werror",
    ]);
    run(clang.args(["-c", "-o", "app.o"])).expect(0);
    let mut lld = Command::new("ld.lld");
    run(lld.current_dir(project.folder().join("app")).args([
        "-Tlink.x",
        "--oformat=binary",
        "app.o",
        "-o",
        "app.bin",
    ]))
    .expect(0);
    fs::read(project.folder().join("app/app.bin")).unwrap()
}

/// A TBF with the entries Main, WriteableFlashRegions, PackageName, KernelVersion and Permissions.
fn tbf(code: &[u8], kernel: u32) -> Vec<u8> {
    let entry =
        |kind: u32, words: &[u32]| [&[kind | (4 * words.len() as u32) << 16], words].concat();
    let name = u32::from_le_bytes(*b"abi!");
    // Each driver has all its commands, but for the debugger's first. They follow a count of 16 bits.
    let allowed =
        [0u32, 1, 2, 3, 4, 8].map(|driver| [driver, 0, if driver == 8 { !2 } else { !0 }, 0]);
    let halves = allowed.as_flattened().iter().flat_map(|word| [word & 0xffff, word >> 16]);
    let halves: Vec<u32> = [6].into_iter().chain(halves).chain([0]).collect();
    let mut permissions =
        entry(6, &halves.chunks(2).map(|it| it[0] | it[1] << 16).collect::<Vec<_>>());
    permissions[0] -= 2 << 16;
    let entries = [
        entry(1, &[1, 0, 2560]),
        entry(2, &[256, 64]),
        entry(3, &[name]),
        entry(8, &[kernel]),
        permissions,
    ]
    .concat();
    let header_bytes = 16 + 4 * entries.len();
    let total = (header_bytes + code.len()).next_power_of_two();
    let mut words = [&[2 | (header_bytes as u32) << 16, total as u32, 1, 0], &entries[..]].concat();
    words[3] = words.iter().fold(0, |sum, word| sum ^ word);
    let mut bytes: Vec<u8> =
        words.into_iter().flat_map(u32::to_le_bytes).chain(code.iter().copied()).collect();
    bytes.resize(total, 0);
    bytes
}

/// Writes a bundle with that build in it, and gives its path.
fn tab(project: &Project, file: &str, tbf: &[u8]) -> String {
    project.write(
        "app/metadata.toml",
        "tab-version = 1\nname = \"ABI check\"\nbuild-date = 2024-01-02T03:04:05Z\n",
    );
    let folder = project.folder().join("app");
    fs::write(folder.join(file), tbf).unwrap();
    run(Command::new("tar").current_dir(&folder).args(["-cf", "app.tab", "metadata.toml", file]))
        .expect(0);
    folder.join("app.tab").to_string_lossy().into_owned()
}

#[test]
fn an_app_finds_every_rule_of_the_system_calls_kept() {
    let project = Project::new("empty");
    project.write("src/main.rs", "#![no_std]\n#![no_main]\n#[tussock::main]\nfn main() {}\n");
    let app = tab(&project, "cortex-m0.tbf", &tbf(&compile(&project), 2 | 2 << 16));
    project.write(
        "steps.toml",
        "step = [{ at = '300ms', press = 'button1' }, { at = '500ms', type = 'abc' }]",
    );
    let steps = project.folder().join("steps.toml");
    let source = fs::read_to_string(repository().join("tests/system/programs/tock_abi.c")).unwrap();
    for board in ["virtual-m4", "virtual-m33-dual", "microbit-v1"] {
        let arguments = [
            "--board",
            board,
            "--app",
            &app,
            "--scenario",
            steps.to_str().unwrap(),
            "--for",
            "800ms",
            "--json",
            "--usage",
        ];
        let mut events = project.run("sim", &arguments).expect(0).events();
        let led: Vec<&Detail> =
            events.iter().filter(|event| event.name == "led0").map(|event| &event.detail).collect();
        assert_eq!(led, [&Detail::Pin { high: true }, &Detail::Pin { high: false }], "{board}");

        events.retain(|event| event.name == "abi_check");
        let (kept, others): (Vec<&str>, _) =
            messages(&events).into_iter().partition(|line| line.starts_with("ok "));
        assert_eq!(others, ["LowLevelDebug: App 0x1 prints 0xbeef 0x0"], "{board}");
        // One rule must never be reached, and one line is printed by a rule's own write.
        assert_eq!(kept.len(), source.matches(" rule(\"").count(), "{board}: {kept:#?}");
        let is_fault = |event: &&Event| matches!(event.detail, Detail::Fault { .. });
        let faults: Vec<_> = events.iter().filter(is_fault).map(|event| &event.detail).collect();
        assert!(
            matches!(faults[..], [Detail::Fault { cause: Cause::Memory, message, .. }] if message.contains("does not exist")),
            "{faults:?}"
        );
        assert_eq!(count(&events, |each| matches!(each, Detail::Restart { .. })), 2);
        assert_eq!(count(&events, |each| *each == Detail::Exit), 1);
    }
}

#[test]
fn an_app_that_cannot_run_is_refused_with_its_reason() {
    let project = Project::new("empty");
    let good = tbf(&[0; 300], 2);
    let mut damaged = good.clone();
    damaged[20] ^= 1;
    let cases = [
        ("cortex-m4.tbf", &good[..200], "the app is cut short"),
        ("cortex-m4.tbf", &damaged, "checksum"),
        ("cortex-m4.tbf", &tbf(&[0; 300], 3), "needs Tock 3.0"),
        ("rv32imac.tbf", &good, "no build for cortex-m4"),
    ];
    for (file, bytes, words) in cases {
        project.run("sim", &["--app", &tab(&project, file, bytes)]).expect(1).saying(words);
    }
    let app = tab(&project, "cortex-m4.tbf", &good);
    project
        .run("sim", &["--app", &app, "--board", "virtual-rv32-dual"])
        .expect(1)
        .saying("Choose a Cortex-M");
    fs::write(&app, &fs::read(&app).unwrap()[..1700]).unwrap();
    project.run("sim", &["--app", &app]).expect(1).saying("not a whole Tock application bundle");
    project.run("sim", &["--app", "absent.tab"]).expect(1).saying("Cannot read absent.tab");
}
