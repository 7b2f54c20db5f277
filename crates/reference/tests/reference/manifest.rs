use std::collections::BTreeSet;

use tussock_api::language::{Query, Reply};
use tussock_api::reference::{ReferenceEntry, TextBlock};
use tussock_project::{Files, Manifest};
use tussock_reference::reference;

use crate::{ask, complete, errors, labels, project};

const FILE: &str = "Tussock.toml";

#[test]
fn tables_keys_and_values_are_completed_from_the_project() {
    let cases = [
        ("[¦", "tasks handlers channels buffers maps peripherals"),
        ("[tasks.logger]\n[tasks.¦]", "sensor"),
        ("[tasks.sen¦sor]", "logger sensor"),
        (
            "¦\nformat = 1\n[tasks.sensor]",
            "board network gateway tasks.logger handlers.light channels.NAME buffers.NAME maps.NAME peripherals.NAME",
        ),
        ("[Buffers.a] # x = [\r\nbytes = 1\r\nw¦ = 'a'", "write read"),
        ("maps.a = { type = '[u8; 2]', ¦", "write read"),
        ("[handlers.light]\nedge = \"r¦", "both rising falling"),
        ("[channels.a]\nfrom = [\n  'sensor',\n  '¦'\n]", "logger sensor light main"),
        ("[channels.a]\nto = ¦", "logger sensor main"),
        ("[tasks.sensor]\n# ¦", ""),
        ("colours.a.¦", ""),
    ];
    for (text, expected) in cases {
        assert_eq!(labels(FILE, text), expected, "{text}");
    }
    let snippet = |text| complete(FILE, text).remove(0).snippet;
    assert_eq!(snippet("board = ¦"), "\"virtual-m4\"");
    assert_eq!(snippet("board = \"virtual-¦\""), "virtual-m4");
    assert_eq!(snippet("[tasks.sensor]\npr¦"), "priority = ${0:1}");
    for board in tussock_board_spec::all() {
        let text = format!("board = '{}'\n[handlers.light]\nwrites = ['¦", board.name);
        let parts = Vec::from_iter(board.wiring.led_names().chain(board.wiring.pin_names()));
        assert_eq!(labels(FILE, &text), parts.join(" "));
    }
}

#[test]
fn a_key_is_explained_and_a_mistake_is_the_parsers() {
    let hover = |text| format!("{:?}", ask(FILE, text, |at| Query::Hover { at }));
    assert!(hover("[tasks.a]\nst¦ack = 1").contains("From 128 to 16777216. The default is `2048`"));
    assert!(hover("board = 'micro¦bit-v1'").contains("16 KiB of RAM"));
    let find = |text| ask(FILE, text, |at| Query::Definition { at });
    assert_eq!(find("maps.a.ty¦pe = 1"), Reply::Reference { path: "maps.NAME.type".into() });
    assert!(
        matches!(find("[tasks.log¦ger]"), Reply::Place { span } if span.file == "tasks/logger.c")
    );
    let found = errors(FILE, "\u{feff}# 🌾\r\n[tasks.sensor]\r\n  prio = 1");
    assert!(found[0].starts_with("3:3 unknown key `prio`. Did you mean `priority`?"), "{found:?}");
    assert!(errors("Cargo.toml", "[package]\nname = \"a")[0].starts_with("2:"));
}

/// A manifest in which `table` lacks nothing, with this line in place of any that has its key.
fn with(table: &str, line: &str) -> String {
    let (name, needed): (_, &[_]) = match table {
        "Tussock.toml" if line.starts_with("network") => {
            return format!("{line}\n[handlers.light]\non = 'button0'");
        }
        "Tussock.toml" => return format!("{line}\n[handlers.light]\non = 'pin0'"),
        "tasks.NAME" => ("sensor", &[]),
        "handlers.NAME" if line.starts_with("every") => ("light", &[]),
        "handlers.NAME" => ("light", &["on = 'button0'"]),
        "channels.NAME" if line.starts_with("persistent") => {
            ("a", &["type = 'u8'", "from = 'sensor'", "to = 'main'"])
        }
        "channels.NAME" => ("a", &["type = 'u8'", "from = []", "to = []"]),
        "peripherals.NAME" if line.contains("baud") => ("a", &["part = 'uart0'", "tasks = []"]),
        "peripherals.NAME" => ("a", &["part = 'spi0'", "tasks = []"]),
        "buffers.NAME" => ("a", &["bytes = 1", "write = []"]),
        _ => ("a", &["type = 'u8'", "write = []"]),
    };
    let kept = needed.iter().filter(|it| it.split(' ').next() != line.split(' ').next());
    let handler = if name == "light" { "" } else { "[handlers.light]\non = 'button0'" };
    let kept = Vec::from_iter(kept.copied()).join("\n");
    format!("network = 'ethernet'\n{handler}\n[{}]\n{kept}\n{line}", table.replace("NAME", name))
}

fn read(table: &str, line: &str) -> Result<String, String> {
    let files = Files::from_texts(project(FILE, &with(table, line))).unwrap();
    Manifest::read(&files).map(|it| format!("{it:?}")).map_err(|it| it.remedy)
}

/// The names that the parser lists when it refuses something.
fn listed(refusal: Result<String, String>) -> Option<BTreeSet<String>> {
    let remedy = refusal.unwrap_err();
    let names = remedy.split_once("are: ")?.1.split('.').next()?.split(", ");
    Some(names.map(str::to_owned).collect())
}

#[test]
fn the_documented_keys_values_ranges_and_defaults_are_those_of_the_parser() {
    let under = |table: &'static str| {
        reference().entries.iter().filter(move |it| it.parent.as_deref() == Some(table))
    };
    let tables = under(FILE).map(|it| it.path.as_str()).filter(|path| path.ends_with(".NAME"));
    let (mut ranges, mut defaults, mut choices) = (0, 0, 0);
    for table in tables.chain([FILE]) {
        let documented = BTreeSet::from_iter(under(table).map(|it| it.name.clone()));
        assert_eq!(listed(read(table, "zzz = 1")), Some(documented), "{table}");
        for ReferenceEntry { name, documentation, .. } in
            under(table).filter(|it| !it.path.ends_with("NAME"))
        {
            let Some(TextBlock::Paragraph { runs }) = documentation.last() else {
                panic!("{name}")
            };
            let facts = String::from_iter(runs.iter().map(|run| run.text.as_str()));
            if let Some((_, range)) =
                read(table, &format!("{name} = -1")).unwrap_err().split_once("a number from")
            {
                let range = range.split(',').next().unwrap();
                assert!(facts.starts_with(&format!("From{range}.")), "{table} {name}: {range}");
                ranges += 1;
            }
            if let Some((_, default)) = facts.split_once("The default is ") {
                let line = format!("{name} = {}", default.trim_end_matches('.'));
                // A channel is kept only at its ends.
                let ends = if name == "capacity" {
                    "\n[channels.b]\ntype = 'u8'\nfrom = 'main'\nto = []\n"
                } else {
                    "\n"
                };
                assert_eq!(
                    read(table, &format!("#{name}{ends}{line}")),
                    read(table, &format!("#{name}{ends}")),
                    "{line}"
                );
                defaults += 1;
            }
            let offered = complete(FILE, &with(table, &format!("{name} = ¦")));
            for item in &offered {
                let needs = if name == "gateway" { "network = 'ethernet'\n" } else { "" };
                let line = format!("{needs}{name} = {}", item.snippet);
                let refusal = read(table, &line).err();
                assert!(refusal.is_none(), "{table} {line}: {refusal:?}");
            }
            if ["board", "edge", "pull", "engine", "uses"].contains(&name.as_str()) {
                let offered = BTreeSet::from_iter(offered.into_iter().map(|item| item.label));
                assert_eq!(listed(read(table, &format!("{name} = 'zzz'"))), Some(offered));
                choices += 1;
            }
        }
    }
    assert_eq!((ranges, defaults, choices), (12, 15, 5));
}
