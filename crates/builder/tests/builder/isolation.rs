//! Builds that misbehave, in both kinds of sandbox.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use tussock_builder::{Error, Event, LIMITS};
use tussock_project::Files;
use tussock_sandbox::Limits;

use crate::fixture::{BOTH_KINDS, build_with, builder, manifest, program, project};

fn script(body: &str) -> Files {
    project(&[("build.rs", &format!("fn main() {{ {body} }}"))])
}

fn procedural_macro(body: &str) -> Files {
    let code = format!(
        "use proc_macro::TokenStream;\n#[proc_macro]\npub fn run(_: TokenStream) -> TokenStream {{ {body} }}"
    );
    project(&[
        ("Cargo.toml", &manifest("unruly.path = 'unruly'")),
        (
            "unruly/Cargo.toml",
            "package = { name = 'unruly', edition = '2024' }\nlib.proc-macro = true",
        ),
        ("unruly/src/lib.rs", &code),
        ("src/main.rs", &program("unruly::run!();")),
    ])
}

async fn assert_stopped(files: Files, limits: Limits, file: &str, limit: &str) {
    for kind in BOTH_KINDS {
        let built = build_with(&builder(kind).await.with_limits(limits), &files).await;
        let Err(error @ Error::Limit(_)) = &built.result else { panic!("{kind}: {built:#?}") };
        assert!(error.to_string().contains(limit), "{kind}: {error}");
        let last = built.diagnostics.last().unwrap();
        assert_eq!((&*last.file, &last.message), (file, &error.to_string()));
    }
}

#[tokio::test]
async fn a_build_that_loops_ends_at_the_time_limit() {
    let limits = Limits { time: Duration::from_secs(3), ..LIMITS };
    assert_stopped(script("loop {}"), limits, "build.rs", "the time limit of 3 s").await;
    let constant = program("") + "#[allow(long_running_const_eval)]\nconst _: () = loop {};";
    let files = project(&[("src/main.rs", &constant)]);
    assert_stopped(files, limits, "src/main.rs", "the time limit of 3 s").await;
}

#[tokio::test]
async fn a_build_that_forks_ends_at_the_process_limit() {
    let limits = Limits { processes: 64, ..LIMITS };
    let processes = "if std::env::args().len() > 1 { loop { std::thread::park(); } }
        let me = std::env::current_exe().unwrap();
        loop { std::process::Command::new(&me).arg(\"wait\").spawn().unwrap(); }";
    let threads = "loop { std::thread::spawn(|| loop { std::thread::park() }); }";
    for body in [processes, threads] {
        assert_stopped(script(body), limits, "build.rs", "the limit of 64 processes").await;
    }
}

#[tokio::test]
async fn a_build_that_eats_memory_ends_at_the_memory_limit() {
    let limits = Limits { memory_bytes: 256 << 20, ..LIMITS };
    let growing = "loop { std::hint::black_box(vec![1u8; 1 << 20].leak()); }";
    let at_once = "std::hint::black_box(vec![1u8; 1 << 60]);";
    for body in [growing, at_once] {
        assert_stopped(script(body), limits, "build.rs", "the memory limit of 256 MiB").await;
    }
    assert_stopped(procedural_macro(growing), limits, "src/main.rs", "the memory limit").await;
}

#[tokio::test]
async fn a_build_that_fills_the_disk_ends_at_the_disk_limit() {
    let body = "use std::io::Write;
        let mut file = std::fs::File::create(std::env::var(\"OUT_DIR\").unwrap() + \"/big\").unwrap();
        loop { file.write_all(&[0; 1 << 16]).unwrap(); }";
    let limits = Limits { disk_bytes: 64 << 20, ..LIMITS };
    assert_stopped(script(body), limits, "build.rs", "the disk limit of 64 MiB").await;
}

#[tokio::test]
async fn a_build_that_floods_its_output_ends_at_the_output_limit() {
    let flood = "loop { println!(\"{}\", \"flood \".repeat(1000)); }";
    assert_stopped(script(flood), LIMITS, "build.rs", "the output limit").await;
    assert_stopped(procedural_macro(flood), LIMITS, "src/main.rs", "the output limit").await;
}

#[tokio::test]
async fn a_planted_file_and_variable_cannot_be_read() {
    // A test cannot safely set a variable of its own, so it runs itself again with one.
    if std::env::var_os("PLANTED").is_none() {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        again.args(["--exact", "isolation::a_planted_file_and_variable_cannot_be_read"]);
        let output = again.env("PLANTED", "planted-marker").output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout).replace("test result:", "result:");
        assert!(printed.contains("result: ok. 1 passed"), "{printed}");
        return;
    }
    // Not in `/tmp`, which a sandbox would cover even if it showed the rest of the machine.
    let file = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let planted = file.path();
    std::fs::write(planted, "planted-marker").unwrap();
    std::fs::set_permissions(planted, std::fs::Permissions::from_mode(0o644)).unwrap();

    let reads_everything = script(&format!(
        "let mut seen = std::fs::read_to_string({planted:?}).unwrap_or_default();
         for process in std::fs::read_dir(\"/proc\").unwrap().flatten() {{
             seen += &std::fs::read_to_string(process.path().join(\"environ\")).unwrap_or_default();
         }}
         for line in seen.split('\\0') {{ println!(\"cargo::warning={{line}}\"); }}"
    ));
    for kind in BOTH_KINDS {
        let builder = builder(kind).await;
        let with_main = async |body: String| {
            build_with(&builder, &project(&[("src/main.rs", &program(&body))])).await
        };
        for path in [planted.display().to_string(), format!("../..{}", planted.display())] {
            let built = with_main(format!("include_str!({path:?});")).await;
            built.assert_error("src/main.rs:6:1", &["No such file"]);
        }
        let built = with_main("env!(\"PLANTED\");".to_owned()).await;
        built.assert_error("src/main.rs:6:1", &["`PLANTED` not defined"]);

        let built = build_with(&builder, &reads_everything).await;
        built.firmware();
        let seen = built.log.join("\n");
        assert!(seen.contains("TUSSOCK_SYSROOT="), "the script read no environment: {seen}");
        assert!(!seen.contains("planted-marker"), "{seen}");
    }
}

#[tokio::test]
async fn a_build_leaves_nothing_for_the_next() {
    let files = script("std::fs::File::create_new(\"/tmp/left-behind\").unwrap();");
    for kind in BOTH_KINDS {
        let builder = builder(kind).await.with_spare();
        for _ in 0..2 {
            build_with(&builder, &files).await.firmware();
        }
    }
}

#[tokio::test]
async fn dropping_a_build_ends_its_processes() {
    let marker = format!("spin-{}", std::process::id());
    let files = script(&format!(
        "std::fs::write(\"/proc/self/comm\", {marker:?}).unwrap(); loop {{ std::thread::park(); }}"
    ));
    let becomes = async |wanted: bool| {
        let is_ours = |process: std::fs::DirEntry| {
            std::fs::read_to_string(process.path().join("comm")).is_ok_and(|it| it.trim() == marker)
        };
        while std::fs::read_dir("/proc").unwrap().flatten().any(is_ours) != wanted {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    for kind in BOTH_KINDS {
        let builder = builder(kind).await;
        let mut streamed = false;
        let on_event =
            |event| streamed |= matches!(event, Event::Log(it) if it.contains("Compiling"));
        tokio::select! {
            result = builder.build(&files, None, on_event) => panic!("{result:?}"),
            () = becomes(true) => {}
        }
        assert!(streamed);
        tokio::time::timeout(Duration::from_secs(30), becomes(false)).await.unwrap();
    }
}
