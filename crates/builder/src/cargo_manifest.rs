//! The project's `Cargo.toml`: checked against the toolchain, and extended for the files in `tasks/`.

use std::ops::Range;
use std::path::Path;

use toml::de::{DeTable, DeValue};
use toml::{Table, Value};
use tussock_project::{Files, Problem, Task, Text};
use tussock_toolchain::{CargoSetting, OfflineCrates};

use crate::remedy;

pub(crate) const CARGO_TOML: &str = "Cargo.toml";
/// The folder of the tasks' manifests.
pub(crate) const GENERATED: &str = ".tussock";

const DEFAULT: &str = r#"[package]
name = "firmware"
version = "0.1.0"
edition = "2024"

[dependencies]
tussock = "0.1"
"#;

pub(crate) struct CargoManifest {
    text: Text,
    table: Table,
    dependencies: Vec<Dependency>,
}

struct Dependency {
    /// The name in the registry, which may differ from the key.
    package: String,
    key: Range<usize>,
    default_features: bool,
}

impl CargoManifest {
    pub fn read(files: &Files, crates: &OfflineCrates) -> Result<Self, Problem> {
        let mut paths = files.iter().map(|(path, _)| path.as_str());
        let bytes =
            match (files.get(CARGO_TOML), paths.find(|it| it.eq_ignore_ascii_case(CARGO_TOML))) {
                (Some(bytes), _) => bytes,
                (None, None) => DEFAULT.as_bytes(),
                (None, Some(path)) => {
                    let cause = "Cargo does not read its manifest under this name";
                    return Err(Problem::in_file(path, cause, "Rename it to Cargo.toml."));
                }
            };
        let text = Text::decode(CARGO_TOML, bytes);
        let parsed = text.parse_toml()?;
        if !parsed.get("package").is_some_and(|package| package.get_ref().is_table()) {
            let remedy =
                "Start the file with `[package]`, `name = \"firmware\"` and `edition = \"2024\"`.";
            return Err(text.problem(0..0, "there is no `[package]` section", remedy));
        }
        let dependencies = check_dependencies(&text, &parsed, files, crates)?;
        let table = text.as_str().parse().map_err(|error: toml::de::Error| {
            text.problem(error.span().unwrap_or(0..0), error.message(), "Correct the value.")
        })?;
        Ok(Self { text, table, dependencies })
    }

    /// That of a project which has none.
    pub fn stock() -> Self {
        let table = DEFAULT.parse().expect("the default is valid");
        Self { text: Text::decode(CARGO_TOML, DEFAULT.as_bytes()), table, dependencies: Vec::new() }
    }

    /// Whether it asks nothing of the kernel's features, or of how that is compiled.
    pub fn leaves_the_kernel_alone(&self) -> bool {
        let tussock = self.table.get("dependencies").and_then(|all| all.get("tussock"));
        tussock.is_some_and(Value::is_str)
            && ["profile", "features", "patch", "target"]
                .iter()
                .all(|key| !self.table.contains_key(*key))
    }

    /// Whether it has a HAL or a register crate, with which the program may set the clocks and use any device.
    pub fn has_chip_crate(&self) -> bool {
        let names = ["stm32", "nrf5", "embassy-nrf", "microbit"];
        self.dependencies.iter().any(|it| names.iter().any(|name| it.package.contains(name)))
    }

    pub fn names_a_binary(&self) -> bool {
        self.table.contains_key("bin")
    }

    /// A mistake on the line that asks for `package`, if there is one.
    pub fn problem_with(&self, package: &str, cause: String, remedy: String) -> Problem {
        let dependency = self.dependencies.iter().find(|it| it.package == package);
        self.text.problem(dependency.map_or(0..0, |it| it.key.clone()), cause, remedy)
    }

    /// The first dependency that has its default features, although those are known to need `std`.
    pub fn with_default_std(&self, crates: &OfflineCrates) -> Option<&str> {
        let needs_std = |package: &&str| {
            let mut offered = crates.offered.iter().filter(|it| it.name == *package);
            offered.any(|it| it.declaration.contains("default-features = false"))
        };
        let defaults = self.dependencies.iter().filter(|it| it.default_features);
        defaults.map(|it| it.package.as_str()).find(needs_std)
    }

    /// This only appends, so the places in Cargo's messages are still those in the user's file.
    ///
    /// Linked tasks are libraries that the firmware depends on, and loaded ones are binaries beside it.
    pub fn for_build(&self, tasks: &[&Task], setting: &CargoSetting) -> String {
        let mut text = self.text.as_str().to_owned();
        for task in tasks.iter().filter(|task| task.is_loaded) {
            text +=
                &format!("\n[[bin]]\nname = '{}'\npath = '{}'\n", task.crate_name(), task.file());
        }
        let tasks = tasks.iter().filter(|task| !task.is_loaded).map(|task| task.crate_name());
        let tasks = tasks.map(|name| (format!("{GENERATED}/{name}"), name));
        // This condition is always true, and keeps clear of however the user wrote `[dependencies]`.
        text += "\n[target.'cfg(all())'.dependencies]\n";
        for (path, name) in tasks.chain([(setting.unifying_crate(), "tussock-unify".to_owned())]) {
            text += &format!("{name} = {{ path = {} }}\n", Value::from(path));
        }
        if !self.table.contains_key("workspace") {
            text += "\n[workspace]\n";
            if self.table["package"].get("resolver").is_none() {
                // The first resolver would give the board the features that macros ask for.
                text += "resolver = \"3\"\n";
            }
        }
        text
    }

    /// A library of one file, with the project's edition, dependencies, features and lints.
    ///
    /// Cargo gives rustc an absolute path under `folder` as a relative one, but leaves `..` in.
    pub fn for_task(&self, task: &Task, folder: &Path) -> String {
        let file = folder.join(task.file()).to_string_lossy().into_owned();
        let mut package = Table::from_iter([("name".to_owned(), task.crate_name().into())]);
        package.extend(pick(&self.table["package"], &["edition", "version"]));
        let library = Table::from_iter([("path".to_owned(), file.into())]);
        let mut manifest = Value::from(self.table.clone());
        rebase_paths(&mut manifest);
        let mut manifest = pick(&manifest, &["dependencies", "target", "features", "lints"]);
        manifest
            .extend([("package".to_owned(), package.into()), ("lib".to_owned(), library.into())]);
        manifest.to_string()
    }
}

fn pick(table: &Value, keys: &[&str]) -> Table {
    keys.iter().filter_map(|key| Some(((*key).to_owned(), table.get(key)?.clone()))).collect()
}

/// A task's manifest is two folders below the project's.
fn rebase_paths(value: &mut Value) {
    for (key, value) in value.as_table_mut().into_iter().flatten() {
        match value {
            Value::String(path) if key == "path" => path.insert_str(0, "../../"),
            _ => rebase_paths(value),
        }
    }
}

fn check_dependencies(
    text: &Text,
    manifest: &DeTable,
    files: &Files,
    crates: &OfflineCrates,
) -> Result<Vec<Dependency>, Problem> {
    let by_target = section(manifest, "target").into_iter().flat_map(DeTable::values);
    let holders = by_target.filter_map(|holder| holder.get_ref().as_table());
    let holders = [manifest].into_iter().chain(holders).chain(section(manifest, "workspace"));
    let kinds = ["dependencies", "build-dependencies", "dev-dependencies"];
    let lists = holders.flat_map(|holder| kinds.map(|kind| section(holder, kind))).flatten();

    let mut dependencies = Vec::new();
    for (key, value) in lists.flatten() {
        let field = |name: &str| value.get_ref().get(name).map(toml::Spanned::get_ref);
        let package = field("package").and_then(DeValue::as_str).unwrap_or(key.get_ref());
        let refuse = |cause: String, remedy: String| Err(text.problem(key.span(), cause, remedy));
        let is_vendored = crates.vendored.iter().any(|(name, _)| name == package);
        if package == "tussock" && ["path", "git", "registry"].iter().any(|it| field(it).is_some())
        {
            let cause = "`tussock` comes with the toolchain, and from nowhere else";
            return refuse(cause.to_owned(), remedy::DECLARE_TUSSOCK.to_owned());
        } else if field("git").is_some() || field("registry").is_some() {
            let cause = format!("`{package}` cannot be fetched, since builds have no network");
            return refuse(cause, remedy::unknown_crate(package, crates));
        } else if let Some(path) = field("path").and_then(DeValue::as_str) {
            let parts = path.split('/').filter(|part| !["", "."].contains(part));
            let manifest = parts.chain([CARGO_TOML]).collect::<Vec<_>>().join("/");
            if files.get(&manifest).is_none() {
                let cause = format!("the project has no file {manifest}");
                return refuse(cause, format!("Put `{package}` in a folder inside the project."));
            }
        } else if package != "tussock" && !is_vendored && field("workspace").is_none() {
            let cause =
                format!("the crate `{package}` is not available, since builds have no network");
            return refuse(cause, remedy::unknown_crate(package, crates));
        }
        let default_features = field("default-features").and_then(DeValue::as_bool) != Some(false);
        let package = package.to_owned();
        dependencies.push(Dependency { package, key: key.span(), default_features });
    }
    if !section(manifest, "dependencies").is_some_and(|list| list.contains_key("tussock")) {
        let cause = "the project does not depend on `tussock`";
        return Err(text.problem(0..0, cause, remedy::DECLARE_TUSSOCK));
    }
    Ok(dependencies)
}

fn section<'t, 'a>(table: &'t DeTable<'a>, key: &str) -> Option<&'t DeTable<'a>> {
    table.get(key)?.get_ref().as_table()
}
