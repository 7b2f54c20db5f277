//! What a board says it has installed, and the builds that explain it.

use tussock_api::event::{Detail, Installed, Retreat};
use tussock_trace::{BuildSymbols, Decoder, SymbolsError};
use tussock_update::host::{Bundle, BundledTask};
use tussock_wire::trace::payload::{self, Component, Standing};
use tussock_wire::trace::{Kind, Origin};

use crate::elf::elf;
use crate::stream::{ALPHA, BUILD, Stream, board, decoder, story};

const FORMATS: &[(&str, &str)] = &[("info", "count {=u32}")];

fn installed(standing: Standing, tail: &[u8]) -> Installed {
    let (standing, retreat) = (standing as u32, payload::Retreat::Reset as u32);
    let head = payload::Installed { standing, retreat, abi: 3, ..Default::default() };
    let mut stream = Stream::booted();
    stream.record(Kind::Installed, Origin::KERNEL, &head.to_words(), tail);
    match stream.decode(decoder()).pop().unwrap().detail {
        Detail::Installed(installed) => installed,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_board_reports_its_abi_and_its_settings_and_a_reason_only_when_it_has_gone_back() {
    let plain = installed(Standing::Confirmed, &[]);
    assert_eq!((plain.abi, plain.retreat, plain.settings), (3, None, None));
    let back = installed(Standing::RolledBack, &[0xab; 32]);
    assert_eq!((back.retreat, back.settings), (Some(Retreat::Reset), Some("ab".repeat(32))));
}

#[test]
fn one_parse_of_a_build_serves_decoders_on_any_thread() {
    let symbols = Decoder::new(board()).read_build(&elf(BUILD, FORMATS)).unwrap();
    let last_line = |symbols: &BuildSymbols| {
        let mut decoder = Decoder::new(board());
        decoder.learn(symbols);
        story(&Stream::booted().count(ALPHA, 7).decode(decoder)).pop().unwrap()
    };
    let other = std::thread::scope(|scope| scope.spawn(|| last_line(&symbols)).join().unwrap());
    assert_eq!([last_line(&symbols), other], ["0 alpha: count 7"; 2]);
}

#[test]
fn a_firmware_that_cannot_be_read_still_leaves_its_tasks_explained() {
    let (file, task) = (elf(b"task", FORMATS), Origin::new(1, 0, 3));
    let tasks = vec![BundledTask { package: b"", elf: &file }];
    let build = Bundle { firmware: b"not ELF.", bootloader: b"", tasks }.to_bytes();
    let mut decoder = Decoder::new(board());
    let symbols = decoder.read_build(&build).unwrap();
    assert!(matches!(symbols.problem(), Some(SymbolsError::NotElf(_))));
    assert!(matches!(Decoder::new(board()).add_build(&build), Err(SymbolsError::NotElf(_))));

    decoder.learn(&symbols);
    let mut stream = Stream::booted();
    let (words, tail) = (Component::default().to_words(), [&[0; 32], &b"task"[..]].concat());
    stream.usage(task, "loaded", 0).record(Kind::Component, task, &words, &tail).count(task, 7);
    assert_eq!(story(&stream.decode(decoder)).last().unwrap(), "0 loaded: count 7");
}
