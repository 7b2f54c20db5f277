//! The agent, through probe-rs and a real service.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use reqwest::Method;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::sleep;
use tussock_api::board::{Board, BoardState};
use tussock_api::deploy::DeployState;
use tussock_api::pairing::Pairing;
use tussock_api::probe::{Contents, INTERRUPTED, Stage};
use tussock_api::project::Project;
use tussock_probe::Trouble;
use tussock_system::{Client, PATIENCE};

use super::lab::{Lab, Watch};
use crate::project::run;

async fn replace_the_display(lab: &Lab, project: &mut Project, watch: &mut Watch) {
    watch.status(|board| board.run.as_ref().is_some_and(|run| run.installed.is_some())).await;
    lab.edit(project, "tasks/display.rs", "version 1", "version 2").await;
    lab.client.deploy(project).await.unwrap();
    let deploy = |board: &Board| {
        board
            .run
            .clone()?
            .deploy
            .filter(|it| !matches!(it.state, DeployState::Sending | DeployState::OnTrial))
    };
    let deploy = deploy(&watch.status(|board| deploy(board).is_some()).await).unwrap();
    assert_eq!(deploy.state, DeployState::Confirmed, "{:?}", deploy.message);
    watch.shows(2).await;
}

#[tokio::test]
async fn each_board_is_flashed_from_blank_streams_its_trace_and_has_a_task_replaced_live() {
    let lab = Lab::start().await;
    for board in super::sample(true) {
        eprintln!("{}", board.name);
        let probe = lab.plug(&board.name);
        let hardware = lab.connected(&board.name).await.hardware.unwrap();
        assert_eq!(
            (hardware.board_type.as_ref(), hardware.probe.contents),
            (Some(&board.name), Contents::Blank)
        );
        let mut project = lab.project("live-update", &board.name).await;
        let mut watch = lab.flash(&project).await;
        assert!(watch.statuses.iter().any(|board| {
            board
                .hardware
                .as_ref()
                .and_then(|it| it.progress)
                .is_some_and(|it| it.stage == Stage::Writing)
        }));
        watch.shows(1).await;
        replace_the_display(&lab, &mut project, &mut watch).await;
        watch.assert_unbroken();
        assert_eq!(probe.device().chip().complaint, None);
    }
}

#[tokio::test]
async fn one_of_two_boards_is_unplugged_while_it_is_flashed_and_the_other_goes_on() {
    let lab = Lab::start().await;
    let (_steady, probe) = (lab.plug("microbit-v2"), lab.plug("nrf52840-dk"));
    let mut steady = lab.flash(&lab.project("live-update", "microbit-v2").await).await;
    let project = lab.project("live-update", "nrf52840-dk").await;
    probe.device().delay = Duration::from_millis(5);
    lab.order_flash(&project, false).await.unwrap();
    let mut watch = lab.watch(&project).await;
    watch
        .status(|board| {
            board
                .hardware
                .as_ref()
                .and_then(|it| it.progress)
                .is_some_and(|it| it.stage == Stage::Writing)
        })
        .await;
    probe.device().plan(5, Trouble::Unplug);
    let failed = watch.status(|board| board.state != BoardState::Starting).await;
    assert_eq!((failed.state, failed.reason.as_deref()), (BoardState::Failed, Some(INTERRUPTED)));

    lab.board("nrf52840-dk", |_, hardware| hardware.holder.is_none()).await;
    probe.device().delay = Duration::ZERO;
    probe.plug().unwrap();
    assert_eq!(
        lab.connected("nrf52840-dk").await.hardware.unwrap().probe.contents,
        Contents::Blank
    );
    let mut watch = lab.flash(&project).await;
    watch.shows(1).await;

    probe.unplug();
    watch.status(|board| board.state == BoardState::Stopped).await;
    probe.plug().unwrap();
    watch.status(|board| board.state == BoardState::Running).await;
    watch.shows(1).await;
    steady.shows(1).await;
    steady.assert_unbroken();
}

#[tokio::test]
async fn only_its_own_user_sees_an_agents_boards_and_can_revoke_it() {
    let mut lab = Lab::new().await;
    run(&mut lab.command(&["run"])).expect(1).saying("not paired yet");
    let code = lab.pair(&lab.service.url).await;
    run(&mut lab.command(&["pair", &lab.service.url, &code]))
        .expect(1)
        .saying("wrong, used or too old");
    let probe = lab.plug("nucleo-f411re");
    assert!(run(&mut lab.command(&["doctor"])).expect(0).stdout.contains("STM32F411RE"));
    lab.start_agent(&[]);
    let board = format!("/boards/{}", lab.connected("nucleo-f411re").await.id);
    let pairing =
        format!("/pairings/{}", lab.client.get::<Vec<Pairing>>("/pairings").await.unwrap()[0].id);

    let other = Client::guest(&lab.service.url).await.unwrap();
    assert_eq!(other.get::<Vec<Board>>("/boards").await.unwrap(), []);
    let commands = ["blink", "release", "reset", "stop"]
        .map(|command| (Method::POST, format!("{board}/{command}")));
    for (method, path) in commands.into_iter().chain([
        (Method::GET, board.clone()),
        (Method::DELETE, board.clone()),
        (Method::DELETE, pairing.clone()),
    ]) {
        assert_eq!(other.request(method, &path).send().await.unwrap().status(), 404, "{path}");
    }

    // The board is blank, and its LED is PA5.
    lab.client.post(&format!("{board}/blink"), &()).await.unwrap();
    let began = Instant::now();
    for is_lit in [true, false, true] {
        while probe.device().chip().twin.drives_high(5).unwrap() != is_lit {
            assert!(began.elapsed() < PATIENCE);
            sleep(Duration::from_millis(10)).await;
        }
    }

    Client::send(lab.client.request(Method::DELETE, &pairing)).await.unwrap();
    assert_eq!(lab.agent.take().unwrap().wait().unwrap().code(), Some(1));
    lab.board("nucleo-f411re", |_, hardware| hardware.holder.is_none()).await;
    Client::send(lab.client.request(Method::DELETE, &board)).await.unwrap();
    assert_eq!(lab.client.get::<Vec<Board>>("/boards").await.unwrap(), []);
}

#[tokio::test]
async fn the_unit_runs_this_agent_and_gives_up_unpaired_and_the_rules_name_each_maker() {
    let lab = Lab::new().await;
    let unit = run(&mut lab.command(&["systemd-unit"])).expect(0).stdout;
    let value = |key: &str| unit.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    let mut start = lab.command(&["run"]);
    assert_eq!(value("ExecStart="), format!("{:?} run", start.get_program()));
    run(&mut start).expect(value("RestartPreventExitStatus=").parse().unwrap());

    let rules = run(&mut lab.command(&["udev-rules"])).expect(0).stdout;
    for maker in ["0d28", "0483", "1366"] {
        assert!(rules.contains(&format!("ATTRS{{idVendor}}==\"{maker}\"")), "{rules}");
    }
}

/// Passes whatever it is sent on to that address, while the flag is set.
async fn proxy(to: String) -> (String, Arc<AtomicBool>) {
    let (listener, is_up) =
        (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(AtomicBool::new(true)));
    let answer = (format!("http://{}", listener.local_addr().unwrap()), is_up.clone());
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let (mut far, is_up) = (TcpStream::connect(&to).await.unwrap(), is_up.clone());
            tokio::spawn(async move {
                let outage = async {
                    while is_up.load(Relaxed) {
                        sleep(Duration::from_millis(50)).await;
                    }
                };
                tokio::select! {
                    biased;
                    () = outage => {}
                    _ = tokio::io::copy_bidirectional(&mut near, &mut far) => {}
                }
            });
        }
    });
    answer
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_dials_out_through_a_proxy_and_loses_nothing_in_an_outage() {
    let mut lab = Lab::new().await;
    let (address, is_up) = proxy(lab.service.url.replace("http://", "")).await;
    lab.proxy = Some(address);
    // This name resolves nowhere, so only the proxy leads to the service.
    lab.pair("http://tussock.invalid").await;
    lab.start_agent(&[]);
    let _probe = lab.plug("nucleo-f411re");
    let mut watch = lab.flash(&lab.project("live-update", "nucleo-f411re").await).await;
    watch.shows(1).await;

    is_up.store(false, Relaxed);
    watch.status(|board| board.state == BoardState::Stopped).await;
    let before = watch.counts().len();
    is_up.store(true, Relaxed);
    watch.until(|watch| watch.counts().len() > before + 20).await;
    watch.assert_unbroken();
}

#[tokio::test]
async fn a_downloaded_file_is_recognised_on_a_serial_port_and_updated_over_it() {
    let mut lab = Lab::new().await;
    let probe = lab.plug("nucleo-f411re");
    let mut project = lab.client.create("live-update").await.unwrap();
    lab.edit(&mut project, "Tussock.toml", "virtual-m4", "nucleo-f411re").await;
    let build = lab.client.build(&project, false).await.unwrap();
    lab.client.succeeded(&build).await.unwrap();
    let file = Client::send(
        lab.client.request(Method::GET, &format!("/builds/{}/firmware?format=bin", build.id)),
    )
    .await
    .unwrap();
    let file = file.bytes().await.unwrap();
    probe.device().chip().load(&file);

    lab.pair(&lab.service.url).await;
    lab.start_agent(&["--probe", "none", "--serial", probe.serial_port()]);
    project.board =
        lab.board(probe.serial_port(), |board, _| board.state == BoardState::Running).await.id;
    let mut watch = lab.watch(&project).await;
    watch.shows(1).await;
    replace_the_display(&lab, &mut project, &mut watch).await;
    assert!(
        lab.order_flash(&project, false)
            .await
            .unwrap_err()
            .to_string()
            .contains("serial port cannot flash")
    );
}
