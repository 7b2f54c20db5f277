//! What a project's manifest and the names of its files say.

use tussock_api::project::Files;
use tussock_project::{BOARD_FILE, Connection, MANIFEST, Manifest, Port, Problem, parts};
use tussock_wire::package::Access;

use crate::index::Program;

/// The real parser's reading. It needs the text of only two files.
pub fn manifest(files: &Files) -> Option<Result<Manifest, Problem>> {
    let mut kept = Vec::new();
    for (path, text) in files {
        match path.as_str() {
            MANIFEST | BOARD_FILE if text.len() > crate::MAX_BYTES => return None,
            MANIFEST | BOARD_FILE => kept.push((path, text.as_str())),
            _ if path.matches('/').count() <= 1 => kept.push((path, "")),
            _ => {}
        }
    }
    Some(Manifest::read(&tussock_project::Files::from_texts(kept).ok()?))
}

/// The names of the tasks or the handlers in a folder, whatever the manifest is like.
pub fn names_in<'a>(files: &'a Files, folder: &'a str) -> impl Iterator<Item = &'a str> {
    files.keys().filter_map(move |path| {
        let (name, ending) = path.strip_prefix(folder)?.strip_prefix('/')?.rsplit_once('.')?;
        (!name.contains('/') && ["rs", "c", "tab"].contains(&ending)).then_some(name)
    })
}

/// A static that the build writes for a file.
pub struct Grant {
    pub module: &'static str,
    pub name: String,
    pub signature: String,
}

/// What a file is compiled into, and what the manifest gives it.
pub struct Unit {
    /// `None` if that cannot be told, as for a module that tasks share.
    pub program: Option<Program>,
    pub root: &'static str,
    pub grants: Vec<Grant>,
}

impl Unit {
    pub fn of(files: &Files, file: &str) -> Self {
        let manifest = manifest(files).and_then(Result::ok);
        let mut program = match file.split('/').next() {
            Some("handlers") => Some(Program::Handler),
            Some("src") => Some(Program::Linked),
            _ => None,
        };
        let root = program.unwrap_or(Program::Loaded).root();
        let mut grants = Vec::new();
        let Some(manifest) = manifest else { return Self { program, root, grants } };
        let mut ports: &[Port] = if file == "src/main.rs" { &manifest.main_ports } else { &[] };
        let mut owner = if file == "src/main.rs" { "main" } else { "" };
        if let Some(task) = manifest.tasks.iter().find(|task| task.file() == file) {
            program = Some(if task.is_loaded { Program::Loaded } else { Program::Linked });
            (ports, owner) = (&task.ports, &task.name);
        }
        if let Some(handler) = manifest.handlers.iter().find(|handler| handler.file() == file) {
            ports = &handler.ports;
            for (number, name) in parts(&manifest.wiring) {
                let has = |mask: u32| mask >> number & 1 != 0;
                let kind = if has(handler.fields.writable) { "Output" } else { "Input" };
                let name = name.to_uppercase();
                let signature = format!("const {name}: {kind}");
                let grant = Grant { module: "parts", name, signature };
                grants.extend(has(handler.fields.readable).then_some(grant));
            }
        }
        grants.extend(ports.iter().map(grant));
        grants.extend(manifest.peripherals_of(owner).map(|it| Grant {
            module: "peripherals",
            name: it.name.clone(),
            signature: format!("static {}: {}", it.name, it.type_name()),
        }));
        Self { program, root, grants }
    }
}

fn grant(port: &Port) -> Grant {
    let Port { connection, name, item, words } = port;
    let access = Access::from_code(words.access);
    let writes = access == Some(Access::Write);
    let sends = matches!(access, Some(Access::Send | Access::SendPersistent));
    let module = if words.is_persistent() { "persist::" } else { "" };
    let kind = match connection {
        Connection::Channel if sends => format!("{module}Sender<{item}>"),
        Connection::Channel => format!("{module}Receiver<{item}>"),
        Connection::Buffer if writes => "BufferWriter".to_owned(),
        Connection::Buffer => "BufferReader".to_owned(),
        Connection::Map => format!("Map<{item}, {writes}>"),
    };
    let signature = format!("static {name}: {kind}");
    Grant { module: connection.plural(), name: name.clone(), signature }
}
