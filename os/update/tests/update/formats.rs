//! Packages, orders and frames, whole and spoilt.

use proptest::collection::vec;
use proptest::prelude::*;
use tussock_update::host::{self, Draft};
use tussock_wire::link::{Deframer, Need, Request, frame_bytes};
use tussock_wire::order::Order;
use tussock_wire::package::{Flaw, Package, Patch, Relocation};

use crate::rig::{ID, Rig, key, layouts, package, seeded};

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Boards keep these, so a change here needs a new format.
#[test]
fn the_first_formats_do_not_change() {
    let layout = *layouts().last().unwrap();
    let packages = [package(&layout, "task", 1, 40)];
    let flash = host::provision(layout, &ID, &key().public(), &packages).unwrap();
    let flash: Vec<u8> = flash.written().flat_map(|(_, bytes)| bytes.to_vec()).collect();
    let order = Draft::new(ID, 2, &packages).unwrap().sign(&key());
    assert_eq!(
        [&packages[0], &order, &flash].map(|bytes| hex(&host::hash(bytes)[..6])),
        ["f5f4b208e6f9", "66e64ca1955a", "e5bac9392e80"]
    );
    assert_eq!(
        hex(Request::Confirm(2).frame(1, &mut [0; 32]).unwrap()),
        "00040104010202010105cae0923c00"
    );
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_package_or_an_order_is_read_only_whole(bytes in 8..200usize, length: prop::sample::Index) {
        let package = package(&layouts()[0], "task", 1, bytes);
        let header = Package::parse(&package).unwrap().header;
        prop_assert_eq!((header.name, header.fields.image_bytes), (&b"task"[..], bytes as u32));
        prop_assert_eq!(Package::parse(&package[..length.index(package.len())]).err(), Some(Flaw::Truncated));

        let order = Draft::new(ID, 2, &[&package, &package]).unwrap().sign(&key());
        prop_assert!(Order::parse(&order).unwrap().entries().all(|(_, hash)| *hash == host::hash(&package)));
        prop_assert_eq!(Order::parse(&order[..length.index(order.len())]).err(), Some(Flaw::Truncated));
    }

    #[test]
    fn whatever_passes_as_a_package_stays_within_its_bytes(changes in vec((0..260usize, any::<u8>()), 1..4)) {
        let mut bytes = package(&layouts()[0], "task", 1, 100);
        changes.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        if let Ok(package) = Package::parse(&bytes) {
            let fields = package.header.fields;
            prop_assert_eq!(package.image().len() as u32, fields.image_bytes);
            prop_assert_eq!(package.ports().count() as u32, fields.ports);
            for index in 0..fields.relocations {
                prop_assert!(Relocation::at(&bytes, &fields, index).unwrap().position + 4 <= fields.image_bytes);
            }
        }
    }

    #[test]
    fn a_bundle_comes_apart_as_it_was_put_together(firmware: Vec<u8>, parts in vec(any::<(Vec<u8>, Vec<u8>)>(), 1..4), at: prop::sample::Index, byte: u8) {
        let tasks = parts.iter().map(|(package, elf)| host::BundledTask { package, elf }).collect();
        let bundle = host::Bundle { firmware: &firmware, bootloader: &firmware[..firmware.len() / 2], tasks };
        let mut bytes = bundle.to_bytes();
        prop_assert_eq!(host::Bundle::parse(&bytes), Ok(bundle));
        // A wrong length among the last words gives other parts or a flaw, and loses no byte.
        let at = bytes.len() - 1 - at.index(20);
        bytes[at] = byte;
        prop_assert!(host::Bundle::parse(&bytes).map_or(true, |it| it.tasks.is_empty() || it.to_bytes() == bytes));
    }

    #[test]
    fn a_tbf_that_is_taken_lies_within_its_bytes(changes in vec((0..8usize, prop_oneof![0..200u32, any::<u32>()]), 0..3), length in 0..200usize) {
        let mut words = [2 | 32 << 16, 128, 1, 0, 1 | 12 << 16, 1, 0, 1024];
        changes.iter().for_each(|&(at, word)| words[at] = word);
        words[3] ^= words.iter().fold(0, |sum, word| sum ^ word);
        let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).chain([0; 200]).take(length).collect();
        match tussock_abi::tbf::Tbf::parse(&bytes) {
            Ok(tbf) => prop_assert!(tbf.entry < tbf.total_bytes && tbf.program <= tbf.total_bytes && tbf.total_bytes as usize <= length),
            Err(_) => prop_assert!(!changes.is_empty() || length < 128),
        }
    }

    #[test]
    fn a_frame_is_found_whatever_came_before_it(before: Vec<u8>, body in vec(any::<u8>(), 0..600), tag: u16, offset: u32) {
        let (request, mut room) = (Request::Chunk(Need { entry: 1, offset }, &body), [0; frame_bytes(608)]);
        let (last, frame) = request.frame(tag, &mut room).unwrap().split_last().unwrap();
        let mut deframer = Deframer::<{ frame_bytes(608) }>::new();
        prop_assert!(before.iter().chain(frame).all(|&byte| deframer.push(byte).is_none()));
        let message = deframer.push(*last).unwrap();
        prop_assert_eq!((message.tag, message.request()), (tag, Some(Ok(request))));
    }

    #[test]
    fn a_frame_with_a_wrong_bit_is_dropped(body in vec(any::<u8>(), 0..300), at: prop::sample::Index, bit in 0..8u8) {
        let mut frame = Request::Order(&body).frame(1, &mut [0; 400]).unwrap().to_vec();
        *at.get_mut(&mut frame) ^= 1u8 << bit;
        let mut deframer = Deframer::<400>::new();
        prop_assert!(frame.iter().all(|&byte| deframer.push(byte).is_none()));
    }

    #[test]
    fn a_riscv_pair_adds_up_to_its_address(base: u32, target: u32) {
        let bits = |patch| Relocation { position: 0, patch, is_in_ram: true, target }.mask_and_bits(0, base).1;
        let (high, store) = (bits(Patch::High20), bits(Patch::Low12Store));
        let lows = [bits(Patch::Low12) as i32 >> 20, store as i32 >> 25 << 5 | (store >> 7 & 31) as i32];
        prop_assert_eq!(lows.map(|low| high.wrapping_add_signed(low)), [base.wrapping_add(target); 2]);
    }

    #[test]
    fn requests_that_nobody_signed_write_nothing(requests in vec((0..4u8, any::<Vec<u8>>(), 0..3u32), 1..8)) {
        let layout = layouts()[3];
        let mut rig = Rig::flashed(layout, &[package(&layout, "task", 1, 100)]);
        for (kind, bytes, number) in &requests {
            let chunk = Request::Chunk(Need { entry: *number, offset: 0 }, bytes);
            let request = [Request::Status, Request::Order(bytes), chunk, Request::Confirm(*number)];
            prop_assert!(!rig.exchange(request[usize::from(*kind)].frame(0, &mut [0; 400]).unwrap()).is_empty());
        }
        prop_assert_eq!(rig.flash().written, 0);
    }
}
