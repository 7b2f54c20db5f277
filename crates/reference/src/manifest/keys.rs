//! The manifest's keys. A test holds their names, values, ranges and defaults against the parser.

use self::Values::{Board, Ends, Number, Parts, Table, Words};

pub struct Key {
    /// `NAME` stands for any name.
    pub path: &'static str,
    pub values: Values,
    /// As TOML has it.
    pub default: Option<&'static str>,
    pub meaning: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Values {
    Table,
    Number(u32, u32),
    /// The choices, or the usual ones, as TOML has them.
    Words(&'static [&'static str]),
    Board,
    /// The board's parts whose names start with one of the first, and the second as they are.
    Parts(&'static [&'static str], &'static [&'static str]),
    /// Tasks and `main`, and handlers too if it says so.
    Ends(bool),
}

const fn key(
    path: &'static str,
    values: Values,
    default: &'static str,
    meaning: &'static str,
) -> Key {
    Key { path, values, default: if default.is_empty() { None } else { Some(default) }, meaning }
}

const ANY_PART: &[&str] = &["led", "button", "pin"];

#[rustfmt::skip]
pub static KEYS: &[Key] = &[
    key("board", Board, r#""virtual-m4""#,
        "The board that the project is built for. It goes before the first table."),
    key("format", Number(1, 1), "1",
        "The version of the manifest's format."),
    key("network", Words(&[r#""ethernet""#, r#""ppp""#, r#""w5500""#]), "",
        "Turns on `tussock::net`, over a virtual board's Ethernet, PPP on `uart0`, or a W5500 on `spi0` with its select on `pin0` and its interrupt on `pin1`. It goes before the first table. A loaded task also needs `network` in its `uses`."),
    key("gateway", Words(&[r#""service""#]), "",
        "Has the board call `tussock-agent gateway` at that name or address, with any port behind a colon, and take its tasks, handlers and kernels from there. It needs a `network`, and goes before the first table."),

    key("tasks.NAME", Table, "",
        "The settings of the task in `tasks/NAME.rs`, `tasks/NAME.c` or `tasks/NAME.tab`. A file without a table takes the defaults."),
    key("tasks.NAME.priority", Number(0, 255), "1",
        "Higher is more urgent. Tasks of equal priority take turns."),
    key("tasks.NAME.stack", Number(128, 16 << 20), "2048",
        "The bytes of stack that the task may use. Reserves come on top. A loaded task on a board with 16 KiB of RAM has 512 unless this is set."),
    key("tasks.NAME.loaded", Words(&["true", "false"]), "true",
        "A loaded task is isolated and can be replaced while the board runs. `false` links a task in Rust into the firmware, which is what a board with 16 KiB of RAM does unless this is set."),
    key("tasks.NAME.persist", Number(256, 64 << 10), "",
        "The bytes of persistent memory that a loaded task in Rust has for `tussock::persist`: at most half of the board's, and rounded up to a power of two. Unless this is set it has 1024, which it takes only if it uses them. A linked task shares the firmware's, which grows by itself. On a board with no room for both persistent data and the loader, setting this links the tasks."),
    key("tasks.NAME.budget", Number(1, 100), "100",
        "The percentage of each 100 ms that a loaded task may run for. 100 is no limit."),
    key("tasks.NAME.heap", Number(0, 4 << 20), "",
        "The bytes of a loaded task's own heap. Unless this is set it has 8192 in Rust, and none in C or on `microbit-v1`."),
    key("tasks.NAME.grants", Number(0, 4 << 20), "320",
        "The bytes in which drivers keep their state for a loaded task. The default is enough for every driver."),
    key("tasks.NAME.uses", Parts(ANY_PART, &["console-input", "network"]), "",
        "The LEDs, buttons and pins that a loaded task may use, `console-input` for reading the console, and `network` for sockets. Unless this is set it has all but the pins and the network."),

    key("handlers.NAME", Table, "",
        "When the eBPF handler in `handlers/NAME.rs` or `handlers/NAME.c` runs, and what it may use. It needs `on` or `every`."),
    key("handlers.NAME.on", Parts(&["button", "pin"], &["console"]), "",
        "The pins and buttons at whose edges it runs, or `\"console\"` for each byte that arrives."),
    key("handlers.NAME.every", Words(&[r#""100us""#, r#""1ms""#, r#""10ms""#, r#""100ms""#, r#""1s""#, r#""10s""#]), "",
        "In place of `on`: the period at which it runs, from `\"100us\"` to `\"10s\"`."),
    key("handlers.NAME.edge", Words(&[r#""both""#, r#""rising""#, r#""falling""#]), r#""both""#,
        "Which edges of the parts in `on` run it."),
    key("handlers.NAME.pull", Words(&[r#""none""#, r#""up""#, r#""down""#]), r#""none""#,
        "The resistor on the pins that it reads."),
    key("handlers.NAME.reads", Parts(ANY_PART, &[]), "",
        "The pins, buttons and LEDs that it may read, besides those in `on` and `writes`."),
    key("handlers.NAME.writes", Parts(&["led", "pin"], &[]), "",
        "The pins and LEDs that it may set."),
    key("handlers.NAME.notify", Ends(false), "",
        "The task that `handler::notify` wakes. That task waits in `channels::NAME.recv()`, with the handler's name in capitals."),
    key("handlers.NAME.budget", Number(1, 100_000), "10000",
        "The instructions that one run may take. A helper's call counts 32 more."),
    key("handlers.NAME.engine", Words(&[r#""native""#, r#""interpreter""#]), r#""native""#,
        "Whether its bytecode is compiled for the board's processor, or interpreted."),

    key("channels.NAME", Table, "",
        "A queue of values, which outlasts the restart or replacement of either end. Code has it as `channels::NAME` in capitals: a `tussock::sync::Sender` or a `tussock::sync::Receiver`."),
    key("channels.NAME.type", Words(&[r#""u8""#, r#""i8""#, r#""u16""#, r#""i16""#, r#""u32""#, r#""i32""#, r#""u64""#, r#""i64""#, r#""f32""#, r#""f64""#, r#""[f32; 3]""#]), "",
        "A number type of 8 to 64 bits, or an array of one, of up to 256 bytes."),
    key("channels.NAME.capacity", Number(1, 1024), "8",
        "How many values it holds."),
    key("channels.NAME.from", Ends(true), "",
        "The tasks and handlers that send: a name or a list. `main` stands for `src/main.rs`."),
    key("channels.NAME.to", Ends(false), "",
        "The tasks that receive: a name or a list. Each value goes to one of them."),
    key("channels.NAME.persistent", Words(&["true", "false"]), "false",
        "Whether its values outlast a power failure, so that each is received exactly once. It then has one sender and one receiver, both in Rust, whose ends are a `tussock::persist::Sender` and a `tussock::persist::Receiver`."),

    key("buffers.NAME", Table, "",
        "Bytes that tasks share. Code has them as `buffers::NAME` in capitals: a `tussock::sync::BufferWriter` or a `tussock::sync::BufferReader`."),
    key("buffers.NAME.bytes", Number(1, 64 << 10), "",
        "Its size."),
    key("buffers.NAME.write", Ends(false), "",
        "The tasks that may write and read it: a name or a list."),
    key("buffers.NAME.read", Ends(false), "",
        "The tasks that may only read it: a name or a list."),

    key("maps.NAME", Table, "",
        "A number or an array that tasks and handlers share. Code has it as `maps::NAME` in capitals, a `tussock::sync::Map`."),
    key("maps.NAME.type", Words(&[r#""u8""#, r#""i8""#, r#""u16""#, r#""i16""#, r#""u32""#, r#""i32""#, r#""[u32; 4]""#]), "",
        "An integer type of 8 to 32 bits, or an array of one. Each number is read and written in one step."),
    key("maps.NAME.write", Ends(true), "",
        "The tasks and handlers that may write and read it: a name or a list."),
    key("maps.NAME.read", Ends(true), "",
        "The tasks and handlers that may only read it: a name or a list."),

    key("peripherals.NAME", Table, "",
        "One of the board's buses or converters. Its tasks have it as `peripherals::NAME` in capitals: a `tussock::hal::I2c`, a `tussock::hal::Spi`, a `tussock::hal::Uart`, a `tussock::hal::Adc` or a `tussock::hal::Pwm`."),
    key("peripherals.NAME.part", Parts(&["i2c", "spi", "uart", "adc", "pwm"], &[]), "",
        "Which it is, such as `\"i2c0\"`. Several tables may name one bus or analogue input, each with settings of its own."),
    key("peripherals.NAME.tasks", Ends(false), "",
        "The tasks in Rust that have it: a name or a list. `main` stands for `src/main.rs`. A UART or a PWM output has one."),
    key("peripherals.NAME.hz", Number(10, 50_000_000), "",
        "The rate. I2C has 100,000, or 400,000 if this says so. SPI has 1,000,000 unless this is set, to at least 400,000, and runs at the chip's next rate below. PWM has 1,000 unless this is set, to at most 100,000."),
    key("peripherals.NAME.baud", Number(2400, 1_000_000), "115200",
        "The UART's rate. It has eight bits, no parity and one stop bit."),
    key("peripherals.NAME.mode", Number(0, 3), "0",
        "An SPI device's mode: twice the clock's polarity, plus its phase."),
    key("peripherals.NAME.select", Parts(&["pin"], &[]), "",
        "The general-purpose pin that is low during an SPI device's transactions."),
];

impl Key {
    /// The key at those names. `tasks` alone is `tasks.NAME`.
    pub fn find(names: &[String]) -> Option<&'static Key> {
        let path = match names {
            [top] => top.clone(),
            [table, _] => format!("{table}.NAME"),
            [table, _, key] => format!("{table}.NAME.{key}"),
            _ => return None,
        };
        KEYS.iter().find(|key| key.path == path || key.path.strip_suffix(".NAME") == Some(&path))
    }

    /// The path of the table that has it, unless it is at the top.
    pub fn table(&self) -> Option<&'static str> {
        Some(self.path.rsplit_once('.').filter(|_| self.values != Table)?.0)
    }

    pub fn name(&self) -> &'static str {
        self.table()
            .map_or(self.path.trim_end_matches(".NAME"), |table| &self.path[table.len() + 1..])
    }

    /// How it is written.
    pub fn signature(&self) -> String {
        let value = match self.values {
            Table => return format!("[{}]", self.path),
            _ if let Some(default) = self.default => default,
            Words(words) => words[words.len() / 2],
            Number(..) => "NUMBER",
            Parts(..) if self.path.starts_with("peripherals") => r#""PART""#,
            Parts(..) => r#"["PART", …]"#,
            Board | Ends(_) => r#""NAME""#,
        };
        format!("{} = {value}", self.name())
    }

    /// Markdown.
    pub fn documentation(&self) -> String {
        let boards = tussock_board_spec::all().iter().map(|board| board.name.as_str());
        let values = match self.values {
            Number(least, most) if least < most => format!("From {least} to {most}. "),
            Words(words) if self.default.is_some() => format!("One of `{}`. ", words.join("`, `")),
            Board => format!("One of `{}`. ", Vec::from_iter(boards).join("`, `")),
            _ => String::new(),
        };
        let default = self.default.map_or(String::new(), |it| format!("The default is `{it}`."));
        format!("{}\n\n{values}{default}", self.meaning).trim_end().to_owned()
    }
}
