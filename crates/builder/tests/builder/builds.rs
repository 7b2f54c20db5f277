use tussock_api::build::Severity;
use tussock_project::{Files, Language, Manifest, Task, templates};
use tussock_sandbox::Kind;

use crate::fixture::{
    BOTH_KINDS, build, build_with, builder, manifest, program, project, toolchain,
};

fn contains(elf: &[u8], text: &str) -> bool {
    elf.windows(text.len()).any(|window| window == text.as_bytes())
}

/// A soak leaves out none.
fn stride() -> usize {
    if std::env::var_os("TUSSOCK_SOAK").is_some() { 1 } else { 3 }
}

#[tokio::test]
async fn every_template_builds_cleanly_and_compiles_only_its_own_code() {
    // `tests/system` builds and runs them all in any case.
    for template in templates::all().iter().step_by(stride()) {
        let files = template.files();
        let built = build(&files).await;
        let report = &built.firmware().report;
        assert!((1..report.flash_capacity).contains(&report.flash_bytes), "{report:?}");
        assert!((1..report.ram_capacity).contains(&report.ram_bytes), "{report:?}");
        assert_eq!(built.diagnostics, []);

        let tasks = Manifest::read(&files).unwrap().tasks;
        let (loaded, linked): (Vec<_>, Vec<_>) = tasks.iter().partition(|task| task.is_loaded);
        let (in_c, loaded): (Vec<&Task>, Vec<_>) =
            loaded.into_iter().partition(|task| task.language == Language::C);
        let mut own: Vec<String> = linked.iter().map(|task| task.crate_name()).collect();
        // Loaded tasks are binaries of the project's package, in a run of Cargo of their own.
        own.extend(loaded.first().map(|_| template.name.clone()));
        own.extend(in_c.iter().map(|task| task.file()));
        own.push(files.get("src/main.rs").map_or("firmware".to_owned(), |_| template.name.clone()));
        own.sort();
        assert_eq!(built.compiled(), own);
    }
}

#[tokio::test]
async fn the_same_source_gives_the_same_elf_in_either_sandbox_and_an_edit_another() {
    let mut files = templates::find("recovery").unwrap().files();
    let first = build(&files).await;
    for kind in BOTH_KINDS {
        let builder = builder(kind).await.with_spare();
        for _ in 0..2 {
            let again = build_with(&builder, &files).await;
            assert!(again.firmware().elf == first.firmware().elf, "{kind}");
            assert_eq!(again.compiled(), first.compiled());
            assert!(again.log[0].ends_with(&kind.to_string()));
        }
    }
    files.insert("tasks/parser.rs".parse().unwrap(), program("")).unwrap();
    let edited = build(&files).await;
    assert!(edited.firmware().elf != first.firmware().elf);
    assert_eq!(edited.firmware().report.build_id, first.firmware().report.build_id);
}

#[tokio::test]
async fn each_offline_crate_is_already_compiled() {
    let offered = toolchain().crates().offered.clone();
    let lines: Vec<&str> = offered.iter().map(|it| it.declaration.as_str()).collect();
    let everywhere = offered.iter().filter(|it| it.is_everywhere).map(|it| it.declaration.as_str());
    let all = everywhere.collect::<Vec<_>>().join("\n");
    for dependencies in lines.into_iter().step_by(stride()).chain([all.as_str()]) {
        let built = build(&project(&[("Cargo.toml", &manifest(dependencies))])).await;
        built.firmware();
        assert_eq!(built.compiled(), ["example"], "{dependencies}");
    }
}

#[tokio::test]
async fn the_optional_crates_work_together_and_compile_on_demand_for_another_processor() {
    let with = |names: &[&str]| {
        let offered = toolchain().crates().offered.clone().into_iter();
        let lines = offered.filter(|it| names.contains(&it.name.as_str())).map(|it| it.declaration);
        manifest(&lines.collect::<Vec<_>>().join("\n"))
    };
    let body = "use embedded_graphics::prelude::*;
        #[derive(zerocopy::IntoBytes, zerocopy::Immutable)]
        struct Packet(i32);
        let x = (fixed::types::I16F16::from_num(1.5) * 2).to_num();
        core::hint::black_box(zerocopy::IntoBytes::as_bytes(&Packet(Point::new(x, 0).x)));";
    let manifest = with(&["embedded-graphics", "fixed", "zerocopy"]);
    build(&project(&[("Cargo.toml", &manifest), ("src/main.rs", &program(body))])).await.firmware();

    let manifest = with(&["embedded-can"]);
    let files = [("Cargo.toml", &*manifest), ("Tussock.toml", "board = 'virtual-rv32-dual'")];
    let built = build(&project(&files)).await;
    built.firmware();
    assert_eq!(built.compiled(), ["embedded-can", "example"]);
}

#[tokio::test]
async fn tasks_need_no_manifests_and_no_main() {
    let task = program("panic!();");
    for (manifest, compiled) in
        [("", "firmware"), ("tasks.read-sensor.loaded = false", "task_read_sensor")]
    {
        let files = [("tasks/read-sensor.rs", task.as_str()), ("Tussock.toml", manifest)];
        let built = build(
            &Files::from_texts(files.into_iter().filter(|(_, text)| !text.is_empty())).unwrap(),
        )
        .await;
        assert_eq!(built.compiled(), ["firmware", compiled]);
        assert!(contains(&built.firmware().elf, "tasks/read-sensor.rs"));
        assert!(!contains(&built.firmware().elf, "../../tasks"));
    }
}

#[tokio::test]
async fn tasks_share_the_projects_dependencies_modules_and_features() {
    let dependencies = "heapless = { version = '0.9', features = ['serde'] }\n\
                        helper.path = 'helper'\n[features]\ndefault = ['loud']\nloud = []";
    let body = "#[cfg(feature = \"loud\")]\nlet size = helper::SIZE + shared::MORE;\n\
                core::hint::black_box((size, heapless::Vec::<u8, 4>::new()));";
    let task = program(body) + "mod shared;\n";
    let files = project(&[
        ("Cargo.toml", &manifest(dependencies)),
        ("helper/Cargo.toml", "[package]\nname = 'helper'\nedition = '2024'"),
        ("helper/src/lib.rs", "#![no_std]\npub const SIZE: u8 = 1;"),
        ("tasks/shared/mod.rs", "pub const MORE: u8 = 2;\nfn unused() {}"),
        ("tasks/one.rs", &task),
        ("tasks/two.rs", &task),
        ("Tussock.toml", "tasks.two.loaded = false"),
    ]);
    let built = build(&files).await;
    built.firmware();
    let warnings: Vec<_> =
        built.diagnostics.iter().map(|it| (it.level, &*it.file, it.line)).collect();
    assert_eq!(warnings, [(Severity::Warning, "tasks/shared/mod.rs", 2)]);
}

#[tokio::test]
async fn a_build_script_can_generate_code_in_either_sandbox() {
    let script = r#"fn main() {
        let out = std::env::var("OUT_DIR").unwrap();
        std::fs::write(format!("{out}/text"), "generated-ahead").unwrap();
    }"#;
    let main =
        program(r#"core::hint::black_box(include_str!(concat!(env!("OUT_DIR"), "/text")));"#);
    for kind in BOTH_KINDS {
        let files = project(&[("build.rs", script), ("src/main.rs", &main)]);
        let built = build_with(&builder(kind).await, &files).await;
        assert!(contains(&built.firmware().elf, "generated-ahead"));
    }
}

#[tokio::test]
async fn files_saved_on_windows_and_leftovers_of_other_tools_do_no_harm() {
    let utf16 = |text: String| -> Vec<u8> {
        let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let files = [
        ("Cargo.toml", utf16(manifest(""))),
        ("src/main.rs", utf16(program(""))),
        ("Cargo.lock", b"version = 99".into()),
        (".cargo/config.toml", b"build.rustflags = ['--nonsense']".into()),
    ];
    let built = build(&Files::from_texts(files).unwrap()).await;
    assert_eq!(built.compiled(), ["example"]);
    built.firmware();
}

#[tokio::test]
async fn the_report_counts_statics_in_ram_and_constants_in_flash() {
    let with_sizes = |ram: u32, flash: u32| {
        let body = format!(
            "static mut BUFFER: [u8; {ram}] = [0; {ram}];\nstatic TABLE: [u8; {flash}] = [7; {flash}];\n\
             core::hint::black_box((&raw mut BUFFER, &TABLE));"
        );
        project(&[("src/main.rs", &program(&body))])
    };
    let builder = builder(Kind::Bubblewrap).await;
    let small = build_with(&builder, &with_sizes(1024, 1024)).await.firmware().report.clone();
    let large = build_with(&builder, &with_sizes(5120, 9216)).await.firmware().report.clone();
    assert_eq!(large.ram_bytes - small.ram_bytes, 4096);
    assert_eq!(large.flash_bytes - small.flash_bytes, 8192);
}

#[tokio::test]
async fn the_log_says_when_a_firmware_has_critical_sections() {
    for (body, expected) in [("critical_section::with(|_| {});", true), ("", false)] {
        let (cargo, main) = (manifest("critical-section = '1'"), program(body));
        let built = build(&project(&[("Cargo.toml", &cargo), ("src/main.rs", &main)])).await;
        built.firmware();
        assert_eq!(built.log.iter().any(|line| line.contains("mask interrupts")), expected);
    }
}
