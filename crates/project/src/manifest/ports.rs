//! `[channels.NAME]`, `[buffers.NAME]` and `[maps.NAME]`, by which tasks and handlers are connected.

use sha2::{Digest, Sha256};
use toml::de::DeValue;
use tussock_wire::package::{
    self, Access, MAX_BUFFER_BYTES, MAX_BUFFERS, MAX_CAPACITY, MAX_ITEM_BYTES, MAX_PORTS,
};

use super::{Key, MAX_NAME_BYTES, Manifest, Reader, Value, is_name};
use crate::{Problem, suggest};

const DEFAULT_CAPACITY: u32 = 8;

/// Any bytes are a value of these, and they have no padding, so a hostile sender can do no harm with one.
const NUMBERS: [&str; 10] = ["u8", "i8", "u16", "i16", "u32", "i32", "f32", "u64", "i64", "f64"];

/// What a port belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connection {
    /// A queue of values.
    Channel,
    /// Bytes that tasks share.
    Buffer,
    /// Numbers that handlers share too. To the kernel it is a buffer.
    Map,
}

impl Connection {
    /// Its section of the manifest, and the module that has its statics.
    pub fn plural(self) -> &'static str {
        match self {
            Connection::Channel => "channels",
            Connection::Buffer => "buffers",
            Connection::Map => "maps",
        }
    }
}

/// An end of a channel, or a view of a buffer or a map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    /// What it belongs to.
    pub connection: Connection,
    /// The name of its static, in capitals.
    pub name: String,
    /// The Rust type of a channel's values or of a map, or `u8`.
    pub item: String,
    /// What the kernel knows of it.
    pub words: package::Port,
}

impl Port {
    /// The number type that its item is, or is an array of.
    pub fn number(&self) -> &str {
        self.item.trim_start_matches('[').split(';').next().unwrap_or_default()
    }
}

impl Reader<'_> {
    pub(super) fn channel(
        &self,
        name: &Key,
        entry: &Value,
        manifest: &mut Manifest,
    ) -> Result<(), Problem> {
        let [item, capacity, from, to, persistent] =
            self.settings(name, entry, ["type", "capacity", "from", "to", "persistent"])?;
        let (item, bytes) =
            self.item(self.required(name, item, "type = \"u32\"")?, Connection::Channel)?;
        let place = capacity.map_or(name.span(), Value::span);
        let capacity = capacity.map(|value| self.number("capacity", value, 1..=MAX_CAPACITY));
        let capacity = capacity.transpose()?.unwrap_or(DEFAULT_CAPACITY);
        let mut port = port(Connection::Channel, name, &item, bytes, capacity);
        let is_persistent = persistent.map_or(Ok(false), |it| self.flag("persistent", it))?;
        let (send, receive) = if is_persistent {
            self.check_ring(place, &port, manifest.board)?;
            // Across an update, a persistent end must not meet one that is not.
            port.words.id_high = !port.words.id_high;
            (Access::SendPersistent, Access::ReceivePersistent)
        } else {
            (Access::Send, Access::Receive)
        };
        for (end, line, access) in [(from, "from = \"TASK\"", send), (to, "to = \"TASK\"", receive)]
        {
            let end = self.required(name, end, line)?;
            if is_persistent {
                self.check_persistent_end(end, manifest)?;
            }
            self.connect(end, &port, access, manifest)?;
        }
        Ok(())
    }

    pub(super) fn buffer(
        &self,
        name: &Key,
        entry: &Value,
        manifest: &mut Manifest,
    ) -> Result<(), Problem> {
        let [bytes, write, read] = self.settings(name, entry, ["bytes", "write", "read"])?;
        let bytes =
            self.number("bytes", self.required(name, bytes, "bytes = 256")?, 1..=MAX_BUFFER_BYTES)?;
        self.share(name, &port(Connection::Buffer, name, "u8", bytes, 0), [write, read], manifest)
    }

    pub(super) fn map(
        &self,
        name: &Key,
        entry: &Value,
        manifest: &mut Manifest,
    ) -> Result<(), Problem> {
        let [item, write, read] = self.settings(name, entry, ["type", "write", "read"])?;
        let (item, bytes) =
            self.item(self.required(name, item, "type = \"[u32; 4]\"")?, Connection::Map)?;
        self.share(name, &port(Connection::Map, name, &item, bytes, 0), [write, read], manifest)
    }

    fn share(
        &self,
        name: &Key,
        port: &Port,
        [write, read]: [Option<&Value>; 2],
        manifest: &mut Manifest,
    ) -> Result<(), Problem> {
        self.connect(
            self.required(name, write, "write = \"TASK\"")?,
            port,
            Access::Write,
            manifest,
        )?;
        read.map_or(Ok(()), |read| self.connect(read, port, Access::Read, manifest))
    }

    /// A handler's `notify` is a channel with its name, which holds one byte.
    pub(super) fn notify(
        &self,
        handler: &Key,
        task: &Value,
        manifest: &mut Manifest,
    ) -> Result<Port, Problem> {
        let mut port = port(Connection::Channel, handler, "u8", 1, 1);
        self.connect(task, &port, Access::Receive, manifest)?;
        port.words.access = Access::Send as u32;
        Ok(port)
    }

    pub(super) fn settings<'v, 'a, const N: usize>(
        &self,
        name: &Key,
        entry: &'v Value<'a>,
        keys: [&str; N],
    ) -> Result<[Option<&'v Value<'a>>; N], Problem> {
        if !is_name(name.get_ref()) {
            let remedy = format!(
                "Start with a letter, and use at most {MAX_NAME_BYTES} of a-z, 0-9, `_` and `-`."
            );
            return Err(self.0.problem(name.span(), "this cannot be a name", remedy));
        }
        let table = self.table(name.get_ref(), entry)?;
        match table.keys().find(|key| !keys.contains(&key.get_ref().as_ref())) {
            Some(key) => Err(self.unknown_key(key, &keys)),
            None => Ok(keys.map(|key| table.get(key))),
        }
    }

    pub(super) fn required<'v, 'a>(
        &self,
        name: &Key,
        value: Option<&'v Value<'a>>,
        line: &str,
    ) -> Result<&'v Value<'a>, Problem> {
        let key = line.split(' ').next().unwrap_or(line);
        let cause = format!("`{}` has no `{key}`", name.get_ref());
        value.ok_or_else(|| {
            self.0.problem(name.span(), cause, format!("Add a line such as `{line}`."))
        })
    }

    /// The type as Rust writes it, and its size.
    fn item(&self, value: &Value, connection: Connection) -> Result<(String, u32), Problem> {
        let (numbers, most, cause) = match connection {
            Connection::Map => (&NUMBERS[..6], MAX_BUFFER_BYTES, "a map cannot have this type"),
            _ => (&NUMBERS[..], MAX_ITEM_BYTES, "a channel cannot carry this type"),
        };
        let size = |number: &str| {
            Some(numbers.iter().find(|it| **it == number)?[1..].parse::<u32>().ok()? / 8)
        };
        let parse = |text: &str| {
            let Some(array) = text.strip_prefix('[') else {
                return Some((text.to_owned(), size(text)?));
            };
            let (number, length) = array.strip_suffix(']')?.split_once(';')?;
            let (number, length) = (number.trim(), length.trim().parse::<u32>().ok()?);
            Some((format!("[{number}; {length}]"), size(number)?.checked_mul(length)?))
        };
        let item = value.get_ref().as_str().and_then(|text| parse(text.trim()));
        item.filter(|(_, bytes)| (1..=most).contains(bytes)).ok_or_else(|| {
            let remedy = format!(
                "Give a number type, or an array such as \"[i32; 3]\" of at most {most} bytes. The number types are: {}.",
                numbers.join(", ")
            );
            self.0.problem(value.span(), cause, remedy)
        })
    }

    /// One name in quotes, or a list of them.
    pub(super) fn names<'v, 'a>(
        &self,
        value: &'v Value<'a>,
    ) -> Result<Vec<(&'v str, &'v Value<'a>)>, Problem> {
        let items = match value.get_ref() {
            DeValue::Array(items) => &items[..],
            _ => std::slice::from_ref(value),
        };
        let name = |item: &'v Value<'a>| {
            let remedy = "Write a name in quotes, or a list such as [\"one\", \"two\"].";
            let name = item.get_ref().as_str().map(|name| (name, item));
            name.ok_or_else(|| self.0.problem(item.span(), "this is not a name", remedy))
        };
        items.iter().map(name).collect()
    }

    fn connect(
        &self,
        ends: &Value,
        port: &Port,
        access: Access,
        manifest: &mut Manifest,
    ) -> Result<(), Problem> {
        let port =
            Port { words: package::Port { access: access as u32, ..port.words }, ..port.clone() };
        for (owner, place) in self.names(ends)? {
            let refuse =
                |cause: String, remedy: &str| Err(self.0.problem(place.span(), cause, remedy));
            let handler = manifest.handlers.iter().position(|handler| handler.name == owner);
            let ports = match manifest.tasks.iter_mut().find(|task| task.name == owner) {
                Some(task) if task.is_tock_app() => {
                    return refuse(
                        format!(
                            "`{owner}` is one of Tock's apps, which have no channels or buffers"
                        ),
                        "Remove it here.",
                    );
                }
                Some(task) => &mut task.ports,
                None if owner == "main" => &mut manifest.main_ports,
                None if handler.is_some() && access == Access::Receive => {
                    return refuse(
                        format!("`{owner}` is a handler, which cannot wait for a value"),
                        "Give it a map to read.",
                    );
                }
                None if handler.is_some() && port.connection == Connection::Buffer => {
                    return refuse(
                        format!("`{owner}` is a handler, which has no buffers"),
                        "Make this a map.",
                    );
                }
                None if let Some(index) = handler => &mut manifest.handlers[index].ports,
                None => {
                    let names = manifest.tasks.iter().map(|task| task.name.as_str());
                    let names = names
                        .chain(manifest.handlers.iter().map(|it| it.name.as_str()))
                        .chain(["main"]);
                    return refuse(
                        format!("there is no task named `{owner}`"),
                        &suggest(owner, "tasks", names),
                    );
                }
            };
            self.add_port(owner, ports, port.clone(), place)?;
        }
        Ok(())
    }

    pub(super) fn add_port(
        &self,
        owner: &str,
        ports: &mut Vec<Port>,
        port: Port,
        place: &Value,
    ) -> Result<(), Problem> {
        let refuse = |cause: String, remedy: &str| Err(self.0.problem(place.span(), cause, remedy));
        let shared = ports.iter().chain([&port]).filter(|port| port.words.is_buffer()).count();
        if ports
            .iter()
            .any(|other| (other.connection, &other.name) == (port.connection, &port.name))
        {
            return refuse(
                format!("`{owner}` is connected to `{}` twice", port.name),
                "Name it only once, at one end.",
            );
        } else if ports.len() == MAX_PORTS || shared > MAX_BUFFERS {
            let cause = format!(
                "`{owner}` has over {MAX_PORTS} connections, or over {MAX_BUFFERS} buffers and maps"
            );
            return refuse(cause, "Merge some of them.");
        }
        ports.push(port);
        Ok(())
    }
}

/// Ends that disagree on the name or the type, as across an update, do not meet.
fn port(connection: Connection, name: &Key, item: &str, bytes: u32, capacity: u32) -> Port {
    let hash = Sha256::digest(format!("{}.{}:{item}", connection.plural(), name.get_ref()));
    let [id_low, id_high] = [0, 1].map(|index| u32::from_le_bytes(hash.as_chunks().0[index]));
    Port {
        connection,
        name: name.get_ref().to_uppercase().replace('-', "_"),
        item: item.to_owned(),
        words: package::Port { id_low, id_high, access: 0, bytes, capacity },
    }
}
