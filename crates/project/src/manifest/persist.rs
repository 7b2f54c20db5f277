//! What a manifest asks of the board's persistent memory: `persist` of a task, and `persistent` of a channel.

use std::ops::Range;

use toml::de::DeTable;
use tussock_board_spec::Board;
use tussock_wire::package::{Access, MAX_BUFFERS};

use super::{Language, Manifest, Port, Reader, Task, Value, as_flag};
use crate::Problem;

const DEFAULT_BYTES: u32 = 1024;
const LEAST_BYTES: u32 = 256;

impl Task {
    /// The bytes of persistent memory that its package asks for. They are taken only once the task uses them.
    pub fn store_bytes(&self) -> u32 {
        let has_partition = self.is_loaded && self.language == Language::Rust;
        if has_partition { self.persist.unwrap_or(DEFAULT_BYTES) } else { 0 }
    }

    /// Whether the manifest shows that it will open a partition. Any other task may, for all that is known here.
    fn opens_partition(&self) -> bool {
        let has_end = self.ports.iter().any(|port| port.words.is_persistent());
        self.is_loaded && (self.persist.is_some() || has_end)
    }
}

/// The ring of a persistent channel: two positions, and a value more than its capacity, each in whole words
/// and with a seal.
fn ring_bytes(Port { words, .. }: &Port) -> u32 {
    8 + (words.capacity + 1) * (words.bytes.next_multiple_of(4) + 4)
}

/// The place of the first setting that asks for persistent memory.
pub(super) fn first_request(manifest: &DeTable) -> Option<Range<usize>> {
    let settings = |section: &str, key: &'static str| {
        let entries = manifest.get(section).and_then(|it| it.get_ref().as_table());
        entries.into_iter().flatten().filter_map(move |(_, entry)| entry.get_ref().get(key))
    };
    let channels = settings("channels", "persistent").filter(|it| as_flag(it) == Some(true));
    settings("tasks", "persist").chain(channels).map(Value::span).min_by_key(|span| span.start)
}

impl Reader<'_> {
    pub(super) fn persist(
        &self,
        value: &Value,
        task: &Task,
        board: &Board,
    ) -> Result<u32, Problem> {
        if task.language != Language::Rust {
            let remedy = "Remove this line, and send what must last to a task in Rust.";
            return Err(self.0.problem(value.span(), "only a task in Rust can persist", remedy));
        }
        // A linked task ignores the number, so one that suits a larger board does not stop the build.
        let boards =
            if task.is_loaded { std::slice::from_ref(board) } else { tussock_board_spec::all() };
        let most = boards.iter().map(|board| board.persist.capacity() / 2).max();
        self.number("persist", value, LEAST_BYTES..=most.unwrap_or(LEAST_BYTES))
    }

    /// Each end keeps its position in its own store, so it must have one, and be the only one at that end.
    pub(super) fn check_persistent_end(
        &self,
        end: &Value,
        manifest: &Manifest,
    ) -> Result<(), Problem> {
        let [(owner, place)] = self.names(end)?[..] else {
            let cause = "a persistent channel has one sender and one receiver";
            let remedy = "Name one task here, and give any other a channel of its own.";
            return Err(self.0.problem(end.span(), cause, remedy));
        };
        let is_foreign = |task: &Task| task.name == owner && task.language != Language::Rust;
        if manifest.tasks.iter().any(is_foreign)
            || manifest.handlers.iter().any(|handler| handler.name == owner)
        {
            let cause =
                format!("`{owner}` is not a task in Rust, so it cannot use a persistent channel");
            let remedy = "Name a task in Rust or `main`, or remove `persistent`.";
            return Err(self.0.problem(place.span(), cause, remedy));
        }
        Ok(())
    }

    pub(super) fn check_ring(
        &self,
        place: Range<usize>,
        port: &Port,
        board: &Board,
    ) -> Result<(), Problem> {
        let (bytes, most) = (ring_bytes(port), board.persist.capacity() / 2);
        if bytes <= most {
            return Ok(());
        }
        let cause = format!(
            "this channel needs {bytes} bytes of persistent memory, and one on {} can have {most}",
            board.name
        );
        Err(self.0.problem(place, cause, "Lower its `capacity`, or give it a smaller `type`."))
    }

    /// What shows only once all is read. `request` is the [`first_request`].
    pub(super) fn check_persistence(
        &self,
        request: Range<usize>,
        table: &DeTable,
        manifest: &Manifest,
    ) -> Result<(), Problem> {
        let Manifest { board, tasks, handlers, main_ports, .. } = manifest;
        let place_of = |task: &Task, key: &str| {
            let entry = table.get("tasks").and_then(|all| all.get_ref().get(&*task.name));
            entry.and_then(|it| it.get_ref().get(key)).map_or(request.clone(), Value::span)
        };
        if board.persist.excludes_loader {
            let refuse = |place, file: String, remedy: &str| {
                let cause = format!(
                    "{} has no room for both persistent data and the loader, which {file} needs",
                    board.name
                );
                Err(self.0.problem(place, cause, format!("{remedy}, or choose a larger board.")))
            };
            if let Some(handler) = handlers.first() {
                let remedy = "Make that a `#[tussock::handler]` in src/main.rs";
                return refuse(request, handler.file(), remedy);
            } else if let Some(task) = tasks.iter().find(|task| task.is_loaded) {
                let remedy = match task.language {
                    Language::Rust => "Remove `loaded = true`",
                    _ => "Write that task in Rust",
                };
                return refuse(place_of(task, "loaded"), task.file(), remedy);
            }
        }

        let owners = || tasks.iter().filter(|task| task.opens_partition());
        let buffers = |task: &Task| task.ports.iter().filter(|it| it.words.is_buffer()).count();
        if let Some(task) = owners().find(|task| buffers(task) == MAX_BUFFERS) {
            let cause = format!(
                "`{}` has {MAX_BUFFERS} buffers and maps, which leave no region of the MPU for its persistent data",
                task.name
            );
            return Err(self.0.problem(place_of(task, "persist"), cause, "Merge two of them."));
        }

        let ports = tasks.iter().flat_map(|task| &task.ports).chain(main_ports);
        let rings = ports.filter(|port| port.words.access == Access::SendPersistent as u32);
        let rounded =
            |task: &Task| task.store_bytes().max(board.loader.granule).next_power_of_two();
        let parts: Vec<u32> = owners().map(rounded).chain(rings.map(ring_bytes)).collect();
        let (bytes, capacity) = (parts.iter().sum::<u32>(), board.persist.capacity());
        // The table at the start of the store, as `tussock-store` lays it out.
        let entries = (capacity / 512).clamp(4, 32);
        let room = capacity - 16 - 12 * entries;
        if bytes > room || parts.len() > entries as usize {
            let cause = format!(
                "loaded tasks and channels need {bytes} bytes of persistent memory in {} parts, and {} has {room} in at most {entries}",
                parts.len(),
                board.name
            );
            let remedy = "Lower a `persist`, which is rounded up to a power of two, or a `capacity`. Or link some of the tasks.";
            return Err(self.0.problem(request, cause, remedy));
        }
        Ok(())
    }
}
