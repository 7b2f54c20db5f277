//! The loader on an emulated board: over many updates, and over the serial port.

use std::io::{Read, Write};
use std::process::Stdio;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use tussock_api::event::{DeployStep, Detail};
use tussock_board_spec::Board;
use tussock_kernel_tests::{count::plain_qemu, is_soak};
use tussock_sandbox::Sandbox;
use tussock_sim::{Script, simulate};
use tussock_toolchain::Toolchain;
use tussock_update::host::{Bundle, Draft, Outcome, Sender, SigningKey, Update};
use tussock_wire::package::{HEADER_BYTES, Header};

use crate::power::build;
use crate::project::{count, messages};

async fn two_tasks() -> (Sandbox, &'static Board, Arc<[u8]>) {
    let board = tussock_board_spec::find("virtual-m4").unwrap();
    let sandbox = Sandbox::connect(Toolchain::find().unwrap().image()).await.unwrap();
    let build = build(
        &sandbox,
        board,
        "started",
        "loop { tussock::time::sleep(core::time::Duration::MAX) }",
    )
    .await;
    (sandbox, board, build)
}

/// The build's packages. The first is made new, by a right to pins that no board has.
fn packages(build: &[u8], version: u32) -> Vec<Vec<u8>> {
    let mut packages: Vec<_> =
        Bundle::parse(build).unwrap().packages().into_iter().map(Vec::from).collect();
    let mut header = Header::parse(&packages[0]).unwrap();
    header.fields.pins = version << 16;
    let header = header.to_bytes();
    packages[0][..HEADER_BYTES].copy_from_slice(&header);
    packages
}

#[tokio::test]
async fn replacements_leave_the_kernels_heap_as_it_was_and_never_fill_the_store() {
    let (sandbox, board, build) = two_tasks().await;
    let versions = if is_soak() { 1000 } else { 20 };
    // Every tenth is left to pass its trial.
    let time =
        |version: u32| Duration::from_millis(u64::from(700 * version + 2000 * (version / 10)));
    let script = (1..=versions).fold(Script::lasting(time(versions + 5)), |script, version| {
        script.deploy_packages(time(version), packages(&build, version))
    });
    let events = simulate(&sandbox, board, &build, script).await.unwrap();
    let steps = |wanted| {
        count(&events, |each| matches!(each, Detail::Deploy { step, .. } if *step == wanted))
    };
    assert_eq!(
        [DeployStep::Replaced, DeployStep::Moved, DeployStep::RolledBack].map(steps),
        [versions as usize, 0, 0]
    );
    assert_eq!(
        (steps(DeployStep::Confirmed), messages(&events).len()),
        (versions as usize / 10 + 1, versions as usize + 2)
    );
    let lists = |wanted| {
        events.iter().any(|event| matches!(&event.detail, Detail::Installed(it) if it.counter == wanted && it.tasks.len() == 2))
    };
    assert_eq!((1..=versions + 1).find(|&counter| !lists(counter)), None);
    let mut heap = events.iter().filter(|event| matches!(event.detail, Detail::Heap { .. }));
    assert_eq!(heap.next().unwrap().detail, heap.next_back().unwrap().detail);
}

#[tokio::test]
async fn an_update_goes_over_the_serial_port_and_its_replies_come_back_there() {
    let ((_, board, build), key) = (two_tasks().await, SigningKey::from_seed(&[7; 32]));
    let (mut qemu, _files, _) = plain_qemu(board, &build, &key.public()).unwrap();
    qemu.args(["-chardev", "stdio,id=port,signal=off", "-serial", "chardev:port"])
        .stdin(Stdio::piped());
    let mut qemu = qemu.spawn().unwrap();
    let (mut input, mut output) = (qemu.stdin.take().unwrap(), qemu.stdout.take().unwrap());
    let (heard, replies) = mpsc::channel();
    std::thread::spawn(move || {
        let mut byte = [0];
        while output.read_exact(&mut byte).is_ok() && heard.send(byte).is_ok() {}
    });

    let start = Instant::now();
    let mut send = |counter, key: &SigningKey| {
        let packages = packages(&build, counter);
        let order = Draft::new(Default::default(), counter, &packages).unwrap().sign(key);
        let now = || start.elapsed().as_millis() as u64;
        let mut sender = Sender::new(Update { order, packages, healthy_ms: Some(0) }, now());
        while sender.outcome().is_none() {
            sender.poll(now()).inspect(|request| input.write_all(request).unwrap());
            replies
                .recv_timeout(Duration::from_millis(10))
                .ok()
                .inspect(|byte| sender.receive(byte, now()));
        }
        sender.outcome().unwrap()
    };
    let outcomes = [send(2, &key), send(3, &SigningKey::from_seed(&[8; 32]))];
    qemu.kill().unwrap();
    qemu.wait().unwrap();
    assert_eq!(outcomes[0], Outcome::Confirmed);
    assert!(outcomes[1].failure().unwrap().contains("not signed with the key"), "{outcomes:?}");
}
