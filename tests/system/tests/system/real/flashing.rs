//! The page's flasher, with whatever can go wrong.

use std::process::Command;

use tempfile::TempDir;
use tussock_agent::DebugProbe;
use tussock_api::probe::Contents;
use tussock_image::Image;
use tussock_link::{CmsisDap, Error, Probe, inspect};
use tussock_probe::{Kind, Trouble, VirtualProbe, lister_in};
use tussock_system::flashing::{flash, flash_with, live_update};
use tussock_system::repository;

const PAIRS: [(&str, Kind); 2] =
    [("microbit-v2", Kind::CmsisDap), ("nucleo-f411re", Kind::StLink2)];
/// A stack pointer, a reset vector, and a loop there.
const FOREIGN: [u32; 3] = [0x2000_1000, 9, 0xe7fd_bf00];

fn plug(board: &str, kind: Kind) -> (TempDir, VirtualProbe) {
    let folder = tempfile::tempdir().unwrap();
    let probe =
        VirtualProbe::start(folder.path(), "probe", tussock_board_spec::find(board).unwrap(), kind)
            .unwrap();
    (folder, probe)
}

fn load_foreign(probe: &VirtualProbe) -> Vec<u8> {
    let mut device = probe.device();
    device.chip().load(FOREIGN.map(u32::to_le_bytes).as_flattened());
    device.chip().flash()
}

#[track_caller]
fn assert_holds(probe: &VirtualProbe, image: &Image) {
    let mut device = probe.device();
    assert!(
        device.chip().flash().starts_with(&image.flash),
        "the flash of {} differs",
        image.board.name
    );
    assert_eq!(device.chip().complaint, None);
}

/// Evenly spread, or in a soak all of the first and the last and many between.
fn moments(packets: u64) -> Vec<u64> {
    let soaks = crate::project::is_soak();
    let (edge, count) = if soaks { (40, 60) } else { (0, 6) };
    (0..edge)
        .chain((1..=count).map(|index| index * packets / (count + 1)))
        .chain(packets - edge..packets)
        .collect()
}

/// A soak has both.
fn pairs(sample: usize) -> Vec<(&'static str, Kind)> {
    if crate::project::is_soak() { PAIRS.into() } else { vec![PAIRS[sample]] }
}

#[test]
fn every_kind_of_probe_flashes_and_then_writes_only_what_has_changed() {
    let more = [("microbit-v1", Kind::SmallCmsisDap), ("stm32f072-disco", Kind::StLink3)];
    for (board, kind) in PAIRS.into_iter().chain(more) {
        let ((_folder, probe), [first, second]) =
            (plug(board, kind), [1, 2].map(|version| live_update(board, version).unwrap()));
        let (origin, persist) = (first.board.flash.origin, &first.board.persist);
        let data =
            (persist.origin - origin) as usize..(persist.origin - origin + persist.size) as usize;
        probe.device().chip().load(&[vec![0xff; data.start], vec![0x5a; data.len()]].concat());
        let whole = flash(&probe, kind, &first, false).unwrap();
        assert_holds(&probe, &first);
        assert_eq!(flash(&probe, kind, &first, false), Ok(0));
        let edit = flash(&probe, kind, &second, false).unwrap();
        assert!(0 < edit && edit < whole / 2, "{board}: {edit} of {whole}");
        assert_holds(&probe, &second);
        // Persistent data stays whole, unless the loader needs its room.
        let flash = probe.device().chip().flash();
        let kept = flash[data.clone()].chunks(256).filter(|bytes| **bytes == [0x5a; 256]).count();
        assert_eq!(kept * 256, if persist.excludes_loader { 0 } else { data.len() }, "{board}");
    }
}

#[test]
fn a_flash_that_is_cut_anywhere_fails_and_the_next_reads_past_the_stale_reply_and_repairs_it() {
    for (board, kind) in pairs(0) {
        let ((_folder, probe), image) = (plug(board, kind), live_update(board, 1).unwrap());
        load_foreign(&probe);
        flash(&probe, kind, &image, true).unwrap();
        let (packets, mut stale) = (probe.device().packets, 0);
        for moment in moments(packets) {
            load_foreign(&probe);
            probe.device().plan(moment, Trouble::Unplug);
            let outcome = flash(&probe, kind, &image, true);
            // How often the board's report is asked for varies, so the last cuts may never come.
            if probe.device().has_plan() && moment > packets * 9 / 10 {
                probe.unplug();
            } else {
                assert_eq!(outcome, Err(Error::Unplugged), "{board}, cut at {moment}");
            }
            stale += probe.device().replies.len();
            probe.plug().unwrap();
            flash(&probe, kind, &image, true)
                .unwrap_or_else(|error| panic!("{board}, cut at {moment}: {error}"));
            assert_holds(&probe, &image);
        }
        assert!(stale > 0);
    }
}

#[test]
fn a_board_whose_tasks_are_half_replaced_is_never_taken_for_whole() {
    let (board, kind) = PAIRS[0];
    let ((_folder, probe), [first, second]) =
        (plug(board, kind), [1, 2].map(|version| live_update(board, version).unwrap()));
    flash(&probe, kind, &first, false).unwrap();
    probe.device().packets = 0;
    flash(&probe, kind, &second, false).unwrap();
    let (packets, mut blanks) = (probe.device().packets, 0);
    for moment in moments(packets * 9 / 10) {
        probe.device().chip().load(&first.flash);
        probe.device().plan(moment, Trouble::Unplug);
        assert_eq!(flash(&probe, kind, &second, false), Err(Error::Unplugged));
        probe.plug().unwrap();
        let mut dap = CmsisDap::new(probe.cable());
        pollster::block_on(dap.connect()).unwrap();
        let contents = pollster::block_on(inspect(&mut dap)).unwrap().contents;
        match [&first, &second].into_iter().find(|image| image.firmware().contents == contents) {
            Some(image) => assert_holds(&probe, image),
            None => assert_eq!(contents, Contents::Blank),
        }
        blanks += u32::from(contents == Contents::Blank);
    }
    assert!(blanks > 0);
}

#[test]
fn a_wait_or_a_fault_anywhere_is_tried_again() {
    for (board, kind) in pairs(1) {
        let ((_folder, probe), image) = (plug(board, kind), live_update(board, 1).unwrap());
        flash(&probe, kind, &image, false).unwrap();
        let packets = probe.device().packets;
        for (moment, trouble) in moments(packets * 9 / 10)
            .into_iter()
            .zip([Trouble::Wait, Trouble::Fault].into_iter().cycle())
        {
            probe.device().chip().load(&[]);
            probe.device().plan(moment, trouble);
            flash(&probe, kind, &image, false)
                .unwrap_or_else(|error| panic!("{board}, {trouble:?} at {moment}: {error}"));
            assert!(!probe.device().has_plan());
            assert_holds(&probe, &image);
        }
    }
}

#[test]
fn nothing_is_erased_on_another_chip_or_of_other_firmware_without_leave() {
    let ((_folder, probe), kind) = (plug("stm32f407-disco", Kind::StLink2), Kind::StLink2);
    let before = load_foreign(&probe);
    let refusal = |board, replace| {
        flash(&probe, kind, &live_update(board, 1).unwrap(), replace).unwrap_err().to_string()
    };
    assert!(
        refusal("nucleo-f411re", true)
            .starts_with("The build is for the STM32F411RE, and this board has the STM32F407VG")
    );
    assert!(refusal("stm32f407-disco", false).contains("not Tussock's"));
    assert!(probe.device().chip().flash() == before);

    // This firmware can only be reached with the reset pin held.
    probe.device().chip().takes_pins = true;
    assert!(refusal("stm32f407-disco", false).contains("not Tussock's"));
    assert!(probe.device().chip().flash() == before);
}

#[test]
fn a_locked_nrf52_is_opened_only_with_leave() {
    let ((_folder, probe), image) =
        (plug("microbit-v2", Kind::CmsisDap), live_update("microbit-v2", 1).unwrap());
    let before = load_foreign(&probe);
    probe.device().chip().is_locked = true;
    assert!(flash(&probe, Kind::CmsisDap, &image, false).is_err());
    assert!(probe.device().chip().flash() == before);
    flash(&probe, Kind::CmsisDap, &image, true).unwrap();
    assert_holds(&probe, &image);
}

#[test]
fn pyocd_reads_back_exactly_what_the_agent_or_the_page_has_flashed() {
    let python = std::env::var_os("TUSSOCK_PYOCD").expect("`./dev test` installs pyOCD");
    for (board, kind) in PAIRS {
        let ((folder, probe), image) = (plug(board, kind), live_update(board, 1).unwrap());
        let lister = lister_in(folder.path());
        match kind {
            Kind::CmsisDap => {
                let info = lister.list_all().remove(0);
                flash_with(&mut DebugProbe::new(lister, info), &image, false)
            }
            _ => flash(&probe, kind, &image, false),
        }
        .unwrap();
        let mut wanted = image.flash.clone();
        wanted.extend([0xff; 4096]);
        let mut command = Command::new(&python);
        command.arg(repository().join("tests/probe/read_back.py")).arg(folder.path().join("probe"));
        let output = command
            .args([
                format!("{kind:?}"),
                image.board.flash.origin.to_string(),
                wanted.len().to_string(),
            ])
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let difference =
            output.stdout.iter().zip(&wanted).position(|(read, wanted)| read != wanted);
        assert_eq!((output.stdout.len(), difference), (wanted.len(), None), "{board}");
    }
}
