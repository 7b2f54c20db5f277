//! What a board will not take, and that it then runs what it ran.

use tussock_update::Layout;
use tussock_update::host::{self, Draft, Outcome, SigningKey, Update};
use tussock_wire::link::{Need, Refusal, Reply, Request};
use tussock_wire::package::{ABI, Fields};
use tussock_wire::trace::payload::Retreat;

use crate::rig::{Rig, fields, hashes, key, layouts, package, package_with};

fn rig() -> (Rig, Layout) {
    let layout = layouts()[0];
    (Rig::flashed(layout, &[package(&layout, "task", 0, 100)]), layout)
}

/// Gives the explanation.
#[track_caller]
fn refused(rig: &mut Rig, order: Vec<u8>, packages: &[Vec<u8>], reason: Refusal) -> String {
    let before = rig.running();
    let outcome = rig.run(Update { order, packages: packages.to_vec(), healthy_ms: Some(0) });
    let Some(Outcome::Refused(refused)) = outcome else { panic!("{outcome:?}") };
    assert_eq!(Refusal::from_code(refused.reason), Some(reason));
    assert_eq!((rig.running(), rig.rebooted(None).running()), (before.clone(), before));
    host::explain(refused)
}

#[track_caller]
fn refused_set(packages: impl Fn(&Layout) -> Vec<Vec<u8>>, reason: Refusal) -> String {
    let (mut rig, layout) = rig();
    let packages = packages(&layout);
    let order = rig.draft(&packages).sign(&key());
    let words = refused(&mut rig, order, &packages, reason);
    rig.deploy(&[package(&layout, "task", 1, 100)]);
    words
}

#[test]
fn an_order_must_be_signed_by_the_owner_for_this_board_and_new() {
    let (mut rig, layout) = rig();
    let new = [package(&layout, "task", 1, 100)];
    let draft = rig.draft(&new);
    refused(&mut rig, draft.sign(&SigningKey::from_seed(&[2; 32])), &new, Refusal::Signature);
    refused(
        &mut rig,
        Draft { board: [8; 16], ..draft.clone() }.sign(&key()),
        &new,
        Refusal::OtherBoard,
    );
    let mut altered = draft.sign(&key());
    altered[16] ^= 1;
    refused(&mut rig, altered, &new, Refusal::Signature);
    assert_eq!(rig.flash().written, 0);

    rig.deploy(&new);
    rig.deploy(&[package(&layout, "task", 2, 100)]);
    let old = draft.sign(&key());
    refused(&mut rig, old.clone(), &new, Refusal::Replayed);
    let reply = rig.installer.handle(Request::Order(&old), || 0);
    assert_eq!(reply, Reply::Refused(Refusal::Replayed.with(2, 3)));
}

#[test]
fn a_rotated_key_replaces_the_old_one_through_a_reset() {
    let ((mut rig, layout), next) = (rig(), SigningKey::from_seed(&[2; 32]));
    let (same, new) = ([package(&layout, "task", 0, 100)], [package(&layout, "task", 1, 100)]);
    let order = Draft { next_key: Some(next.public()), ..rig.draft(&same) }.sign(&key());
    assert_eq!(
        rig.run(Update { order, packages: vec![], healthy_ms: None }),
        Some(Outcome::Confirmed)
    );
    let mut rig = rig.rebooted(None);
    assert_eq!(rig.installer.status().key_id, tussock_update::key_id(&next.public()));
    let draft = rig.draft(&new);
    refused(&mut rig, draft.sign(&key()), &new, Refusal::Signature);
    assert_eq!(
        rig.run(Update { order: draft.sign(&next), ..rig.update(&new) }),
        Some(Outcome::Confirmed)
    );
}

#[test]
fn a_package_that_is_changed_or_cut_on_the_way_is_refused() {
    let (mut rig, layout) = rig();
    let new = package(&layout, "task", 1, 300);
    let (before, order) = (rig.running(), rig.update(std::slice::from_ref(&new)).order);
    let mut send = |bytes: &[u8]| {
        let mut reply = rig.installer.handle(Request::Order(&order), || 0);
        while let Reply::Need(Need { offset, .. }) = reply {
            reply = rig
                .installer
                .handle(Request::Chunk(Need { entry: 0, offset }, &bytes[offset as usize..]), || 0);
        }
        assert_eq!(rig.running(), before);
        let Reply::Refused(refused) = reply else { panic!("{reply:?}") };
        Refusal::from_code(refused.reason).unwrap()
    };
    for length in [0, 7, 100, 200, new.len() - 1] {
        assert_eq!(send(&new[..length]), Refusal::Truncated);
    }
    assert_eq!(send(&[&new[..], &[0]].concat()), Refusal::Tampered);
    for at in (0..new.len()).step_by(7) {
        let mut changed = new.clone();
        changed[at] ^= 4;
        let reason = send(&changed);
        assert!(at < 260 || reason == Refusal::Tampered, "{at}: {reason:?}");
    }
}

#[test]
fn a_package_for_another_board_type_or_a_newer_kernel_is_refused() {
    refused_set(
        |layout| vec![package(&Layout { board: "other", ..*layout }, "task", 1, 100)],
        Refusal::OtherBoardType,
    );
    let newer = |layout: &Layout| {
        vec![package_with(layout, "task", 1, 100, Fields { abi: ABI + 1, ..fields() })]
    };
    let words = refused_set(newer, Refusal::Abi);
    assert!(
        words.contains(&format!("ABI {}", ABI + 1)) && words.contains(&format!("ABI {ABI}.")),
        "{words}"
    );

    let (mut rig, layout) = rig();
    let order = rig.update(&newer(&layout)).order;
    assert_eq!(
        rig.installer.handle(Request::Order(&order), || 0),
        Reply::Refused(Refusal::Abi.with(ABI + 1, ABI))
    );
    assert_eq!(rig.flash().written, 0);
}

#[test]
fn a_set_that_does_not_fit_or_names_a_task_twice_is_refused() {
    refused_set(
        |layout| vec![package(layout, "task", 1, layout.store.bytes() as usize)],
        Refusal::NoFlash,
    );
    let hungry = |layout: &Layout| Fields { ram_bytes: layout.ram.bytes() + 1, ..fields() };
    refused_set(
        |layout| vec![package_with(layout, "task", 1, 100, hungry(layout))],
        Refusal::NoRam,
    );
    refused_set(
        |layout| (0..17).map(|n| package(layout, &n.to_string(), 1, 9)).collect(),
        Refusal::TooManyTasks,
    );
    refused_set(
        |layout| (1..3).map(|n| package(layout, "twin", n, 100)).collect(),
        Refusal::Malformed,
    );
}

#[test]
fn only_what_is_new_is_on_trial_and_a_reset_ends_the_trial() {
    let (mut rig, layout) = rig();
    let set = [package(&layout, "task", 0, 100), package(&layout, "added", 0, 100)];
    let (before, update) = (rig.running(), Update { healthy_ms: None, ..rig.update(&set) });
    let mut frames = 0;
    rig.run_over(
        Update { order: Draft { trial_ms: u32::MAX, ..rig.draft(&set) }.sign(&key()), ..update },
        |bytes| {
            frames += 1;
            bytes.retain(|_| frames < 10);
        },
    );
    assert_eq!(
        hashes(&set).iter().map(|hash| rig.installer.is_on_trial(hash)).collect::<Vec<_>>(),
        [false, true]
    );
    let rig = rig.rebooted(None);
    assert_eq!((rig.running(), rig.installer.status().retreat), (before, Retreat::Reset as u32));
}
