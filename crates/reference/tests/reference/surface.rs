//! The index against rustdoc, which has the compiler's own view of what is public.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tussock_reference::reference;

const TARGET: &str = "thumbv7em-none-eabihf";

/// Documents a crate as `os/check` lints it, and lists its items under `root`.
fn documented(package: &str, features: &str, root: &str) -> BTreeSet<String> {
    let toolchain =
        std::env::var_os("TUSSOCK_TOOLCHAIN").expect("./dev test sets TUSSOCK_TOOLCHAIN");
    let tools = PathBuf::from(toolchain).join("root/opt/tussock");
    let os = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../os");
    let output = Command::new(env!("CARGO"))
        .args(["doc", "--locked", "--no-deps", "--target-dir=target", "--target", TARGET])
        .args(["--package", package, "--features", features])
        .env("RUSTC_WRAPPER", tools.join("bin/tussock-rustc"))
        .env("TUSSOCK_SYSROOT", tools.join("sysroot"))
        .env("CARGO_ENCODED_RUSTDOCFLAGS", format!("--sysroot={}/sysroot", tools.display()))
        .env("DEFMT_LOG", "trace")
        .current_dir(&os)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut paths = BTreeSet::new();
    collect(
        &os.join(format!("target/{TARGET}/doc/{}", package.replace('-', "_"))),
        root,
        &mut paths,
    );
    paths
}

fn collect(folder: &Path, module: &str, paths: &mut BTreeSet<String>) {
    // The folder of a private module has only pages that redirect.
    if !folder.join("index.html").exists() {
        return;
    }
    paths.insert(module.to_owned());
    for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = file.file_name().unwrap().to_str().unwrap();
        if file.is_dir() {
            collect(&file, &format!("{module}::{name}"), paths);
        }
        let [_, name, "html"] = Vec::from_iter(name.split('.'))[..] else { continue };
        let path = format!("{module}::{}", name.trim_end_matches('!'));
        let page = fs::read_to_string(&file).unwrap();
        let others = [
            "deref-methods",
            "trait-implementations",
            "synthetic-implementations",
            "foreign-impls",
            "implementors",
        ];
        let own = &page[..others
            .iter()
            .filter_map(|it| page.find(&format!("<h2 id=\"{it}")))
            .min()
            .unwrap_or(page.len())];
        for anchor in own.split(" id=\"").filter_map(|rest| rest.split('"').next()) {
            let [kind, member] = Vec::from_iter(anchor.split('.'))[..] else { continue };
            let kinds = ["method", "tymethod", "variant", "structfield", "associatedconstant"];
            if kinds.contains(&kind) && member.parse::<u8>().is_err() {
                paths.insert(format!("{path}::{}", member.split('-').next().unwrap()));
            }
        }
        paths.insert(path);
    }
}

#[test]
fn the_index_has_what_rustdoc_finds_in_each_kind_of_program_and_no_more() {
    // The builder writes these for each handler.
    let generated = ["handler::parts", "handler::channels", "handler::maps", "handler::notify"];
    for (package, features, root, excluded) in [
        ("tussock", "board-virtual-m4,network", "tussock", "Only in a loaded task"),
        ("tussock", "board-virtual-m4,loaded,network", "tussock", "Only in src/"),
        ("tussock-handler", "", "handler", "Only"),
    ] {
        let entries =
            reference().entries.iter().filter(|it| it.path.split("::").next() == Some(root));
        let available = entries
            .filter(|it| !it.availability.as_ref().is_some_and(|it| it.starts_with(excluded)));
        let mut indexed = BTreeSet::from_iter(available.map(|it| it.path.clone()));
        indexed.retain(|path| !generated.contains(&path.as_str()));
        let mut real = documented(package, features, root);
        real.retain(|path| {
            let foreign = ["tussock::time::Duration::", "tussock::executor::Spawner::"];
            indexed.contains(path) || !foreign.iter().any(|it| path.starts_with(it))
        });
        assert_eq!(
            Vec::from_iter(real.symmetric_difference(&indexed)),
            [""; 0],
            "{package} {features}"
        );
        assert!(real.len() > 30);
    }
}
