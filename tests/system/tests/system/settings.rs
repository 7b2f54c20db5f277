//! A board's settings, as tasks on an emulated board read them.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;
use std::time::Duration;

use tussock_api::event::{Cause, Detail, Event, Installed, Retreat, Standing};
use tussock_board_spec::Board;
use tussock_project::Files;
use tussock_sandbox::Sandbox;
use tussock_sim::{Script, simulate};
use tussock_system::repository;
use tussock_toolchain::Toolchain;
use tussock_update::host::{self, Bundle};
use tussock_wire::package::{ABI, Header};

use crate::project::{count, messages, said_by};

/// Each of these says what `rate` is whenever that changes.
const READER: &str = r#"#![no_std]
#![no_main]
#[tussock::main]
fn main() {
    let mut last = Some(u32::MAX);
    loop {
        let rate = tussock::settings::parse::<u32>("rate");
        if core::mem::replace(&mut last, rate) != rate {
            tussock::info!("{}", rate.unwrap_or(0));
        }
        tussock::time::sleep(core::time::Duration::from_millis(20));
    }
}"#;
const READER_IN_C: &str = r#"#include <string.h>
#include <tussock.h>
int main(void) {
    for (char last[4] = "";; tussock_sleep_ms(20)) {
        char rate[4] = "0";
        tussock_setting("rate", rate, sizeof rate);
        if (strcmp(rate, last)) tussock_info("%s", rate);
        memcpy(last, rate, sizeof rate);
    }
}"#;

pub struct Built {
    pub sandbox: Sandbox,
    pub board: &'static Board,
    pub build: Arc<[u8]>,
}

impl Built {
    pub async fn new(board: &str, files: &[(&str, &str)]) -> Self {
        let board = tussock_board_spec::find(board).unwrap();
        let toolchain = Toolchain::find().unwrap();
        let sandbox = Sandbox::connect(toolchain.image()).await.unwrap();
        let builder = tussock_builder::Builder::new(toolchain, sandbox.clone()).with_cache();
        let files = Files::from_texts(files.iter().copied()).unwrap();
        let build = builder.build(&files, Some(&board.name), drop).await.unwrap().elf.into();
        Built { sandbox, board, build }
    }

    pub fn settings(&self, values: &[(&str, &str)]) -> Vec<u8> {
        let values = values.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()));
        host::settings(&self.board.name, &BTreeMap::from_iter(values))
    }

    /// Its own packages, and one more.
    pub fn with(&self, package: Vec<u8>) -> Vec<Vec<u8>> {
        let own = Bundle::parse(&self.build).unwrap().packages();
        own.into_iter().map(Vec::from).chain([package]).collect()
    }

    async fn run(&self, script: Script) -> Vec<Event> {
        simulate(&self.sandbox, self.board, &self.build, script).await.unwrap()
    }
}

pub fn lists(events: &[Event]) -> Vec<&Installed> {
    let lists = events.iter().filter_map(|event| match &event.detail {
        Detail::Installed(list) => Some(list),
        _ => None,
    });
    lists.collect()
}

/// The events after each boot.
fn lives(events: &[Event]) -> Vec<&[Event]> {
    events.split(|event| matches!(event.detail, Detail::Boot { .. })).skip(1).collect()
}

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn hash(package: &[u8]) -> Option<String> {
    Some(hex::encode(host::hash(package)))
}

#[tokio::test]
async fn every_kind_of_task_follows_a_change_and_a_power_cut_keeps_what_was_confirmed() {
    let files = [
        ("Tussock.toml", "[tasks]\nrust.loaded = true\nc.loaded = true"),
        ("tasks/rust.rs", READER),
        ("tasks/c.c", READER_IN_C),
        ("src/main.rs", READER),
    ];
    for board in ["virtual-m4", "virtual-m33-dual", "virtual-rv32-dual"] {
        let built = Built::new(board, &files).await;
        let rate = |value| built.settings(&[("name", "pump"), ("rate", value), ("rates", "9")]);
        let script = Script::lasting(millis(5500))
            .deploy_packages(millis(100), built.with(rate("10")))
            .deploy_packages(millis(1000), built.with(rate("20")))
            .cut_power(millis(4000), millis(10))
            .deploy_packages(millis(4200), built.with(rate("30")))
            .cut_power(millis(5200), millis(10));
        let events = built.run(script).await;
        for name in ["rust", "c", "main"] {
            let said = Vec::from_iter(lives(&events).iter().map(|life| said_by(life, name)));
            assert_eq!(said, [&["0", "10", "20"][..], &["20", "30"], &["20"]], "{board}: {name}");
        }
        let lists = lists(&events);
        assert!(lists.iter().all(|list| list.tasks.len() == 2 && list.abi == ABI), "{lists:?}");
        let reports =
            Vec::from_iter(lists.iter().map(|it| (it.standing, it.retreat, it.settings.clone())));
        let expected = [
            (Standing::Confirmed, None, None),
            (Standing::OnTrial, None, hash(&rate("10"))),
            (Standing::OnTrial, None, hash(&rate("20"))),
            (Standing::Confirmed, None, hash(&rate("20"))),
            (Standing::Confirmed, None, hash(&rate("20"))),
            (Standing::OnTrial, None, hash(&rate("30"))),
            (Standing::RolledBack, Some(Retreat::Reset), hash(&rate("20"))),
        ];
        assert_eq!(reports, expected, "{board}");
    }
}

#[tokio::test]
async fn a_running_task_has_the_old_value_again_after_a_retreat() {
    let failing = "#![no_std]\n#![no_main]\n#[tussock::main]\nfn main() { \
                   tussock::time::sleep(core::time::Duration::from_millis(200)); panic!() }";
    let other = Built::new("virtual-m4", &[("Tussock.toml", ""), ("tasks/bad.rs", failing)]).await;
    let built = Built::new("virtual-m4", &[("Tussock.toml", ""), ("tasks/rust.rs", READER)]).await;
    let rate = |value| built.settings(&[("rate", value)]);
    let mut doomed = built.with(rate("20"));
    doomed.push(Bundle::parse(&other.build).unwrap().packages()[0].to_vec());
    let script = Script::lasting(millis(4500))
        .deploy_packages(millis(100), built.with(rate("10")))
        .deploy_packages(millis(3000), doomed);
    let events = built.run(script).await;
    assert_eq!(said_by(&events, "rust"), ["0", "10", "20", "10"]);
    let last = lists(&events).pop().unwrap();
    assert_eq!((last.retreat, last.settings.clone()), (Some(Retreat::Fault), hash(&rate("10"))));
}

/// It has 16 KiB of RAM and two slots, and takes seconds over a signature.
#[tokio::test]
async fn the_microbit_has_room_for_a_task_and_the_most_settings() {
    let files = [("Tussock.toml", "[tasks]\nrust.loaded = true"), ("tasks/rust.rs", READER)];
    let built = Built::new("microbit-v1", &files).await;
    let (names, long) = (Vec::from_iter((1..32).map(|it| format!("{it:032}"))), "x".repeat(128));
    let values = Vec::from_iter(names.iter().map(|name| (&**name, &*long)).chain([("rate", "10")]));
    let script = Script::lasting(millis(12_000));
    let events =
        built.run(script.deploy_packages(millis(50), built.with(built.settings(&values)))).await;
    assert_eq!(messages(&events), ["0", "10"]);
}

#[tokio::test]
async fn a_firmware_without_the_loader_has_no_settings() {
    let built = Built::new("virtual-m4", &[("Tussock.toml", ""), ("src/main.rs", READER)]).await;
    assert_eq!(messages(&built.run(Script::lasting(millis(100))).await), ["0"]);
}

#[tokio::test]
async fn a_call_with_foreign_memory_stops_only_its_task_and_a_damaged_package_gives_nothing() {
    let rogue =
        fs::read_to_string(repository().join("tests/system/programs/settings_abi.c")).unwrap();
    let files = [("Tussock.toml", ""), ("tasks/rust.rs", READER), ("tasks/rogue.c", &rogue)];
    let built = Built::new("virtual-m4", &files).await;
    let whole = built.settings(&[("rate", "10")]);
    let damaged = |image: &[u8]| host::package(Header::parse(&whole).unwrap(), &[], &[], image);
    let script = Script::lasting(millis(6000))
        .deploy_packages(millis(100), built.with(whole.clone()))
        .deploy_packages(millis(3000), built.with(damaged(b"\x04\x7frate20")))
        .deploy_packages(millis(4000), built.with(built.settings(&[("rate", "30")])))
        .deploy_packages(millis(5000), built.with(damaged(b"\x04\x02rate\xff\xfe")));
    let events = built.run(script).await;
    assert_eq!(said_by(&events, "rust"), ["0", "10", "0", "30", "0"]);
    let fair = ["too small 0 x", "just fits 1 10", "no room 0", "no name 0", "over its name 1 10"];
    assert_eq!(said_by(&events, "rogue"), [&fair[..], &["done"]].concat());
    let is_refusal = |it: &Detail| matches!(it, Detail::Fault { cause: Cause::Memory, message, .. } if message.contains("not its own"));
    assert_eq!((count(&events, is_refusal), lives(&events).len()), (6, 1));
}
