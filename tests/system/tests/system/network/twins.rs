//! Real boards' links and bootloader, on their twins. Each compiles a network stack, so only a soak runs them.

use std::io::{Read, Write};
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::FutureExt;
use tokio::time::timeout;
use tussock_api::deploy::{DeployState, NewDeploy};
use tussock_board_spec::Board;
use tussock_network::Network;
use tussock_sim::twin::{Stop, Twin};
use tussock_system::flashing::built;
use tussock_system::operator::eventually;

use super::site::{
    CRASH, Ending, Field, KERNEL_BYTES, counter, hear_more, lines, outcome, program,
};
use crate::project::Project;
use crate::real::lab::Watch;

const SLICE: Duration = Duration::from_millis(10);

/// Runs a download no faster than real time, until what this gives is dropped. `cable` is called between slices.
fn power_on(
    board: &'static Board,
    flash: &[u8],
    mut cable: impl FnMut(&mut Twin) + Send + 'static,
) -> Result<Arc<()>> {
    let root = tussock_toolchain::Toolchain::find()?.image().root;
    let mut twin = Twin::start(&root, board, &board.wiring)?;
    twin.load(board.flash.origin, flash)?;
    twin.reset()?;
    let power = Arc::new(());
    let supply = Arc::downgrade(&power);
    std::thread::spawn(move || {
        while supply.strong_count() > 0 {
            let began = Instant::now();
            cable(&mut twin);
            match twin.run(SLICE.as_nanos() as u32, None).unwrap().1 {
                Stop::Reset => twin.reset().unwrap(),
                stop => assert_eq!(stop, Stop::Elapsed),
            }
            std::thread::sleep(SLICE.saturating_sub(began.elapsed()));
        }
    });
    Ok(power)
}

/// Waits for the board's call, and replaces its task.
async fn take_a_task(field: &mut Field) -> Result<Watch> {
    field.project.board = field.only_board().await?.id;
    let mut watch = field.lab.watch(&field.project).await;
    hear_more(&mut watch, "count", "first").await;
    let build = Some(field.build(&[("tasks/count.rs", &counter("second"))]).await?);
    field.post("deploys", &NewDeploy { build, stopped: None }).await?;
    assert_eq!(outcome(&mut watch, 2).await.0.state, DeployState::Confirmed);
    hear_more(&mut watch, "count", "second").await;
    Ok(watch)
}

/// The switch knows a board by an address of its own choosing, which takes the place of the board's in Ethernet's
/// header and ARP's.
fn rename(frame: &mut [u8], old: [u8; 6], new: [u8; 6]) {
    let places = if frame[12..14] == [8, 6] { &[0, 6, 22, 32][..] } else { &[0, 6] };
    for &at in places {
        if frame[at..at + 6] == old {
            frame[at..at + 6].copy_from_slice(&new);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "for `./dev soak`"]
async fn an_stm32_gets_an_address_and_serves_coap_through_a_w5500() -> Result<()> {
    let board = tussock_project::find_board("stm32f407-disco")?;
    let (project, network) = (Project::new("coap-sensor"), Network::default());
    let manifest = std::fs::read_to_string(project.folder().join("Tussock.toml"))?;
    let linked = manifest.replace(r#"uses = ["network", "led0"]"#, "loaded = false");
    project.write("Tussock.toml", &linked.replace("ethernet", "w5500"));
    project.run("build", &["--board", &board.name]).expect(0);
    let (port, mut own) = (network.join("board", 0).unwrap(), [0; 6]);
    let server = SocketAddr::from((port.address().ipv4(), 5683));
    let [select, interrupt] = [0, 1].map(|index| board.wiring.pins[index].pin.number);
    let cable = move |twin: &mut Twin| loop {
        let mut arriving = port.recv().now_or_never();
        arriving.iter_mut().for_each(|frame| rename(frame, port.address().mac(), own));
        let frame = arriving.as_deref().unwrap_or_default();
        let mut sent = twin.ethernet(select, interrupt, frame).unwrap();
        if !sent.is_empty() {
            own.copy_from_slice(&sent[6..12]);
            rename(&mut sent, own, port.address().mac());
            port.send(&sent);
        } else if arriving.is_none() {
            break;
        }
    };
    let _power = power_on(board, &built(&project.folder(), &board.name, 1)?.flash, cable)?;
    let socket = network.bind(0).unwrap();
    // Together these go round the chip's buffer for arriving frames several times.
    for id in 0..100 {
        let request = [&[0x40, 1, 0, id, 0xbb][..], b"temperature\xff", &[id; 900]].concat();
        let ask = async || {
            socket.send_to(&request, server);
            let answer = timeout(Duration::from_secs(1), socket.recv_from()).await;
            Ok(answer.ok().filter(|(answer, _)| answer[3] == id))
        };
        let (answer, _) = eventually(Duration::ZERO, ask).await?;
        assert!(answer.starts_with(b"\x60\x45") && answer.ends_with(b"\xff21.5"), "{answer:?}");
    }
    Ok(())
}

/// A PPP peer that shares no code with the board's. It takes its own address from the machine's name.
fn slirp(line: &UnixStream) -> Result<Ending> {
    let script = "hostname 10.0.2.2 && exec slirp-fullbolt ppp 'dns 127.0.0.1'";
    let mut peer = Command::new("unshare");
    peer.args(["--map-root-user", "--uts", "sh", "-c", script]).env("HOME", "/nonexistent");
    peer.stdin(OwnedFd::from(line.try_clone()?)).stdout(OwnedFd::from(line.try_clone()?));
    Ok(Ending(peer.stderr(Stdio::null()).spawn()?))
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "for `./dev soak`"]
async fn an_nrf52_takes_a_task_and_a_kernel_through_ppp_and_goes_back_from_one_that_crashes()
-> Result<()> {
    let board = tussock_project::find_board("nrf52840-dk")?;
    // To Slirp, that address is the loopback.
    let link =
        |port| format!("board = '{}'\nnetwork = 'ppp'\ngateway = '10.0.2.2:{port}'", board.name);
    let mut field = Field::new(link).await?;
    let first = field.build(&[]).await?;
    let flash = field.download(first).await?;
    let (mut line, far_end) = UnixStream::pair()?;
    let peer = slirp(&far_end)?;
    line.set_nonblocking(true)?;
    static ARRIVED: AtomicUsize = AtomicUsize::new(0);
    let cable = move |twin: &mut Twin| {
        let mut arriving = Vec::new();
        line.read_to_end(&mut arriving).ok();
        ARRIVED.fetch_add(arriving.len(), Relaxed);
        line.write_all(&twin.modem(&arriving).unwrap()).ok();
    };
    let _power = power_on(board, &flash, cable)?;
    let mut watch = take_a_task(&mut field).await?;

    // The peer goes without a word, and the next one knows of no call.
    drop(peer);
    let _peer = slirp(&far_end)?;
    let newest = |watch: &Watch| lines(watch, "count", "second").into_iter().max();
    let later = newest(&watch).map(|count| count + 100);
    watch.until(|watch| newest(watch) > later).await;

    let good = field.build(&[("src/main.rs", &counter("kernel"))]).await?;
    let bad = field.build(&[("src/main.rs", &program(CRASH))]).await?;
    for (counter, build, state) in
        [(3, good, DeployState::Confirmed), (4, bad, DeployState::RolledBack)]
    {
        let (before, began) = (ARRIVED.load(Relaxed), Instant::now());
        field.flash(build).await?;
        // The whole transfer outlasts the patience of one wait.
        for bytes in (before..before + KERNEL_BYTES).step_by(20_000) {
            eventually(SLICE, async || Ok((ARRIVED.load(Relaxed) > bytes).then_some(()))).await?;
        }
        eprintln!("most of a kernel has arrived after {:?}", began.elapsed());
        let (deploy, running) = outcome(&mut watch, counter).await;
        assert_eq!((deploy.state, running), (state, good), "{deploy:?}");
        hear_more(&mut watch, "main", "kernel").await;
    }
    Ok(())
}
