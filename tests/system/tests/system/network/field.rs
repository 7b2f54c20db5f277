//! A board that only its network reaches, through the service and a gateway, with a fifth of its packets lost.

use std::time::Duration;

use anyhow::Result;
use reqwest::Method;
use tokio_util::task::AbortOnDropHandle;
use tussock_api::agent::{Input, Power};
use tussock_api::board::BoardState;
use tussock_api::deploy::{DeployState, NewDeploy};
use tussock_api::event::{DeployStep, Detail};
use tussock_api::release::Release;
use tussock_api::rollout::Rollout;
use tussock_network::Network;
use tussock_sim::{Controls, VirtualBoard};
use tussock_system::operator::{await_rollout, eventually};
use tussock_system::{Client, tussock};

use super::relay::Relay;
use super::said_by;
use super::site::{
    CRASH, Ending, Field, HANDLER, KERNEL_BYTES, counter, hear_more, lines, outcome, program,
};
use crate::project::is_soak;
use crate::real::lab::Watch;

/// A transfer and a watchdog together outlast the patience of one wait.
async fn await_bytes(relay: &Relay, bytes: usize) -> Result<()> {
    let has_them = async || Ok((relay.bytes_to_board() > bytes).then_some(()));
    eventually(Duration::from_millis(20), has_them).await
}

fn count_events(watch: &Watch, is_it: fn(&Detail) -> bool) -> usize {
    watch.events.iter().filter(|event| is_it(&event.detail)).count()
}

async fn power_on(network: &Network, flash: Vec<u8>) -> Result<(Controls, AbortOnDropHandle<()>)> {
    let sandbox =
        tussock_sandbox::Sandbox::connect(tussock_toolchain::Toolchain::find()?.image()).await?;
    let (board, place) =
        (tussock_project::find_board("virtual-m4")?, ([1; _], network.join("board", 0).unwrap()));
    let mut board = VirtualBoard::start_in_field(&sandbox, board, flash, place).await?;
    let controls = board.controls();
    let pump = tokio::spawn(async move {
        while let Some(news) = board.news().await.unwrap() {
            assert!(!matches!(news, tussock_sim::News::Trace(_)), "something reads its memory");
        }
    });
    Ok((controls, AbortOnDropHandle::new(pump)))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_board_takes_tasks_handlers_and_kernels_through_loss_and_outages_and_nothing_forged()
-> Result<()> {
    let mut field = Field::new(|_| "network = 'ethernet'\ngateway = 'service'".into()).await?;
    let first = field.build(&[]).await?;

    // A board that has been forgotten goes on calling for the rest of the test, and never comes back.
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, field.download(first).await?)?;
    let mut forgotten = tussock();
    forgotten.arg("field").arg(file.path()).args(["--gateway", &field.port.to_string()]);
    let forgotten = Ending(forgotten.spawn()?);
    let path = format!("/boards/{}", field.only_board().await?.id);
    Client::send(field.lab.client.request(Method::DELETE, &path)).await?;

    let network = Network::default();
    network.set_loss(20, 1);
    let relay = Relay::start(&network, field.port).await;
    let (controls, _board) = power_on(&network, field.download(first).await?).await?;
    let board = field.only_board().await?;
    assert!(board.hardware.is_some_and(|it| it.probe.is_remote && it.probe.can_flash));
    field.project.board = board.id;
    let mut watch = field.lab.watch(&field.project).await;
    hear_more(&mut watch, "count", "first").await;

    // A new task and a new handler, as any board of a fleet gets them.
    let handler = HANDLER.replace("first", "second");
    let second = field
        .build(&[("tasks/count.rs", &counter("second")), ("handlers/tally.rs", &handler)])
        .await?;
    let client = &field.lab.client;
    let release = serde_json::json!({ "name": "2", "build": second });
    let release: Release = client.post("/releases", &release).await?.json().await?;
    let rollout = serde_json::json!({ "scope": { "release": release.id }, "soak_seconds": 0 });
    let rollout: Rollout = client.post("/rollouts", &rollout).await?.json().await?;
    await_rollout(client, rollout.id).await?;
    controls.send(Input::Button { name: "button0".into(), pressed: true });
    watch.until(|watch| said_by(&watch.events, "tally").contains(&"second handler")).await;

    // Its order would be refused aloud if it reached the loader again.
    relay.replay_and_forge(1).await;
    hear_more(&mut watch, "count", "second").await;
    for word in ["first", "second"] {
        let counts = lines(&watch, "count", word);
        assert_eq!(counts, Vec::from_iter(1..=counts.len() as u32));
    }
    let is_trouble = |detail: &Detail| {
        matches!(detail, Detail::Fault { .. } | Detail::Deploy { step: DeployStep::Refused, .. })
    };
    let boots = |watch: &Watch| count_events(watch, |detail| matches!(detail, Detail::Boot { .. }));
    assert_eq!((count_events(&watch, is_trouble), boots(&watch)), (0, 1));
    assert!(!relay.has_seen("second") && !relay.has_seen("tally"));

    // A new kernel, whose power fails while it is on its way. Only a flash may restart every task.
    let third = field
        .build(&[("src/main.rs", &counter("kernel")), ("tasks/count.rs", &counter("third"))])
        .await?;
    let refusal = field.post("deploys", &NewDeploy { build: Some(third), stopped: None }).await;
    assert!(refusal.unwrap_err().to_string().contains("must be flashed"));
    let sent = relay.bytes_to_board();
    field.flash(third).await?;
    await_bytes(&relay, sent + 60_000).await?;
    // Nothing may take the place of its order, or leave the board with no run or no build.
    let refusal = field.post("deploys", &NewDeploy { build: Some(second), stopped: None }).await;
    assert!(refusal.unwrap_err().to_string().contains("still under way"));
    assert!(field.post("stop", &()).await.unwrap_err().to_string().contains("is followed"));
    let delete =
        field.lab.client.request(Method::DELETE, &format!("/projects/{}", field.project.id));
    assert!(Client::send(delete).await.is_err());
    assert!([Power::Off, Power::On].into_iter().all(|power| controls.send(Input::Power(power))));
    await_bytes(&relay, relay.bytes_to_board() + KERNEL_BYTES).await?;
    let (deploy, running) = outcome(&mut watch, 3).await;
    assert_eq!((deploy.state, running), (DeployState::Confirmed, third), "{deploy:?}");
    hear_more(&mut watch, "main", "kernel").await;
    hear_more(&mut watch, "count", "third").await;
    assert_eq!(boots(&watch), 3);

    // Kernels that do not boot. The watchdog takes over two minutes to end the one that hangs.
    // With no interrupt left to wake it, since a core that spins is emulated far slower than real time.
    let hangs = "unsafe {
        core::arch::asm!(\"cpsid i\");
        for (register, value) in [(0xe010, 0), (0xe180, !0), (0xe184, !0), (0xed04, 0x0a00_0000_u32)] {
            core::ptr::with_exposed_provenance_mut::<u32>(0xe000_0000 + register).write_volatile(value);
        }
        core::arch::asm!(\"1: wfi\", \"b 1b\");
    }";
    let broken = if is_soak() { vec![CRASH, hangs] } else { vec![CRASH] };
    for (counter, body) in (4..).zip(broken) {
        let build = field.build(&[("src/main.rs", &program(body))]).await?;
        field.flash(build).await?;
        await_bytes(&relay, relay.bytes_to_board() + KERNEL_BYTES).await?;
        let (deploy, running) = outcome(&mut watch, counter).await;
        assert!(
            deploy.message.as_ref().is_some_and(|it| it.contains("the new kernel did not start")),
            "{deploy:?}"
        );
        assert_eq!(running, third);
        hear_more(&mut watch, "main", "kernel").await;
    }
    assert_eq!(field.only_board().await?.state, BoardState::Running);
    // The build cannot bound the stack of its cryptography.
    let room = watch.events.iter().filter_map(|event| match event.detail {
        Detail::Usage { stack_used, stack_size, .. } if event.name == "gateway" => {
            Some(stack_size - stack_used)
        }
        _ => None,
    });
    assert!(room.min() > Some(1024));
    drop(forgotten);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "for `./dev soak`"]
async fn a_board_whose_tasks_take_every_socket_and_all_its_time_still_takes_their_replacement()
-> Result<()> {
    let link = "network = 'ethernet'\ngateway = 'service'
        tasks.left = { priority = 201, stack = 4096, uses = ['network'] }
        tasks.right = { priority = 200, stack = 4096, uses = ['network'] }";
    let mut field = Field::new(|_| link.into()).await?;
    let greedy = |then| {
        program(&format!(
            "let _sockets = [(); 4].map(|()| tussock::net::UdpSocket::bind(0));
            tussock::info!(\"has what it could get\");
            loop {{ {then} }}"
        ))
    };
    let left = greedy("tussock::time::sleep(tussock::time::Duration::from_secs(1))");
    let right = greedy("core::hint::black_box(());");
    let first = field.build(&[("tasks/left.rs", &left), ("tasks/right.rs", &right)]).await?;
    let network = Network::default();
    let _relay = Relay::start(&network, field.port).await;
    let _board = power_on(&network, field.download(first).await?).await?;
    field.project.board = field.only_board().await?.id;
    let mut watch = field.lab.watch(&field.project).await;
    let has_asked = |watch: &Watch, task| said_by(&watch.events, task) == ["has what it could get"];
    watch.until(|watch| has_asked(watch, "left") && has_asked(watch, "right")).await;

    let second = field.build(&[("tasks/right.rs", &counter("calm"))]).await?;
    field.post("deploys", &NewDeploy { build: Some(second), stopped: None }).await?;
    hear_more(&mut watch, "right", "calm").await;
    Ok(())
}
