//! A server's virtual board, when its power is switched and when nobody watches it.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use tussock_api::agent::{Input, Power};
use tussock_api::event::{Detail, Event, Reset, Retreat, Standing, WITHHELD};
use tussock_sim::{Controls, Deploy, Identity, News, VirtualBoard};
use tussock_system::PATIENCE;
use tussock_trace::Decoder;
use tussock_update::host::{Bundle, Draft, SigningKey};

use crate::project::{count, messages};
use crate::settings::{Built, lists};

const ID: [u8; 16] = [3; 16];

/// It counts ten times a second with a switch every millisecond, and fails when a byte is typed.
const MAIN: &str = r#"#![no_std]
#![no_main]
use tussock::time::{Duration, sleep};
#[tussock::main(priority = 1)]
fn main() {
    let fail = || panic!("{}", tussock::console::read_byte());
    tussock::task::Builder::new("failing").priority(2).stack(1024).spawn_restartable(fail).unwrap();
    for count in 1u32.. {
        tussock::info!("{}", count);
        (0..100).for_each(|_| sleep(Duration::from_millis(1)));
    }
}"#;
const TASK: &str = "#![no_std]\n#![no_main]\n#[tussock::main]\nfn main() { \
                    loop { tussock::time::sleep(core::time::Duration::MAX) } }";

/// Its decoder has only the bytes, as a server's has.
struct Live {
    built: Built,
    board: VirtualBoard,
    controls: Controls,
    decoder: Decoder,
    events: Vec<Event>,
    failures: Vec<String>,
    counter: u32,
}

fn key() -> SigningKey {
    SigningKey::from_seed(&[5; 32])
}

impl Live {
    async fn start() -> Self {
        let files = [("Tussock.toml", ""), ("src/main.rs", MAIN), ("tasks/idler.rs", TASK)];
        let built = Built::new("virtual-m4", &files).await;
        let identity = Identity { id: ID, key: key().public().to_vec() };
        let board =
            VirtualBoard::start(&built.sandbox, built.board, &built.build, identity).await.unwrap();
        let mut decoder = Decoder::new(built.board);
        decoder.add_build(&built.build).unwrap();
        let (controls, events, failures) = (board.controls(), Vec::new(), Vec::new());
        let mut live = Live { built, board, controls, decoder, events, failures, counter: 1 };
        live.count_on(2).await;
        live
    }

    /// Says whether there was any news before the deadline.
    async fn hear(&mut self, deadline: Instant) -> bool {
        let Ok(news) = timeout_at(deadline, self.board.news()).await else { return false };
        match news.unwrap().unwrap() {
            News::Trace(poll) => {
                self.events.extend(self.decoder.feed(poll.each_ref().map(Vec::as_slice)))
            }
            News::Supply(supply) => self.events.extend(self.decoder.supply(supply)),
            News::Panel(change) => self.events.push(change.into()),
            News::DeployFailed(failed) => self.failures.push(failed.reason),
            News::Debug(state) => panic!("nobody debugs this board: {state:?}"),
        }
        true
    }

    async fn until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !is_done(self) {
            assert!(self.hear(deadline).await, "{:?} {:?}", lists(&self.events), self.failures);
        }
    }

    async fn count_on(&mut self, lines: usize) {
        let wanted = messages(&self.events).len() + lines;
        self.until(|live| messages(&live.events).len() >= wanted).await;
    }

    /// Gives the reason, if the board went back from its last order.
    async fn settle(&mut self) -> Option<Retreat> {
        self.until(|live| {
            let last = lists(&live.events).pop().unwrap();
            last.counter == live.counter && last.standing != Standing::OnTrial
        })
        .await;
        lists(&self.events).pop().unwrap().retreat
    }

    fn power(&self, power: Power) {
        assert!(self.controls.send(Input::Power(power)));
    }

    /// Returns once the board has been silent for far longer than lies between two summaries.
    async fn switch_off(&mut self) {
        self.power(Power::Off);
        let deadline = Instant::now() + PATIENCE;
        while self.hear(Instant::now() + Duration::from_secs(2)).await {
            assert!(Instant::now() < deadline, "it goes on talking");
        }
    }

    fn deploy(&mut self, packages: Vec<Vec<u8>>) {
        self.counter += 1;
        let order = Draft::new(ID, self.counter, &packages).unwrap().sign(&key());
        assert!(self.controls.deploy(Deploy { counter: self.counter, order, packages }));
    }

    /// An update whose one new package takes several requests.
    fn deploy_settings(&mut self) {
        let (names, value) = (Vec::from_iter((0..32).map(|it| it.to_string())), "x".repeat(128));
        let values = Vec::from_iter(names.iter().map(|name| (&**name, &*value)));
        self.deploy(self.built.with(self.built.settings(&values)));
    }

    /// Each boot is a power-on from which the count starts afresh, and board time goes steadily on through its outage.
    fn assert_boots(&self, boots: usize) {
        let is_boot = |it: &Event| matches!(it.detail, Detail::Boot { reset: Reset::PowerOn, .. });
        let lives = Vec::from_iter(self.events.split(is_boot).skip(1).map(messages));
        assert_eq!(lives.len(), boots);
        for life in lives {
            assert!(
                life.iter().map(|line| line.parse::<usize>().unwrap()).eq(1..=life.len()),
                "{life:?}"
            );
        }
        let is_steady = |pair: &[Event]| {
            let end = match pair[0].detail {
                Detail::Outage { length_us: Some(length), .. } => pair[0].t_us + length,
                _ => pair[0].t_us,
            };
            (end..end + 50_000).contains(&pair[1].t_us)
        };
        assert_eq!(self.events.windows(2).find(|pair| !is_steady(pair)), None);
        let is_mark = |it: &Detail| matches!(it, Detail::Boot { .. } | Detail::Gap { .. });
        assert_eq!(count(&self.events, is_mark), boots);
    }
}

#[tokio::test]
async fn a_board_is_silent_while_off_and_comes_back_with_its_flash_and_takes_the_order_that_waited()
{
    let mut live = Live::start().await;
    live.power(Power::On);
    live.deploy_settings();
    assert_eq!(live.settle().await, None);

    live.switch_off().await;
    let before = live.events.len();
    assert!(live.controls.send(Input::Console(b"x".into())) && live.controls.send(Input::Reset));
    live.deploy(live.built.with(live.built.settings(&[])));
    assert!(!live.hear(Instant::now() + Duration::from_secs(1)).await);

    live.power(Power::On);
    assert_eq!(live.settle().await, None);
    let first = lists(&live.events[before..])[0];
    assert!(first.counter == 2 && first.settings.is_some(), "{first:?}");
    assert_eq!(count(&live.events, |it| matches!(it, Detail::Fault { .. })), 0);
    live.assert_boots(2);
}

#[tokio::test]
async fn an_update_fails_when_the_power_stays_off() {
    let mut live = Live::start().await;
    live.switch_off().await;
    live.deploy_settings();
    live.until(|live| !live.failures.is_empty()).await;
    assert!(live.failures[0].contains("stopped answering"), "{:?}", live.failures);
}

#[tokio::test]
async fn an_armed_cut_falls_in_the_next_update_and_in_no_other() {
    let mut live = Live::start().await;
    live.power(Power::CutInUpdate);
    live.count_on(3).await;
    live.assert_boots(1);

    live.deploy_settings();
    assert_eq!(live.settle().await, None);
    live.assert_boots(2);
    let counters = Vec::from_iter(lists(&live.events).iter().map(|list| list.counter));
    assert_eq!(counters, [1, 1, 2, 2], "it boots the old set, and then tries the new");

    live.deploy(live.built.with(live.built.settings(&[])));
    assert_eq!(live.settle().await, None);
    live.assert_boots(2);

    // Taking the settings away writes no package.
    live.power(Power::CutInUpdate);
    let own = Bundle::parse(&live.built.build).unwrap().packages();
    live.deploy(own.into_iter().map(Vec::from).collect());
    assert_eq!(live.settle().await, Some(Retreat::Reset));
    live.assert_boots(3);
    assert_eq!(live.failures, [""; 0]);
}

#[tokio::test]
async fn an_unwatched_board_sends_only_the_switches_before_a_fault() {
    let is_switch = |it: &Detail| matches!(it, Detail::Switch { .. });
    let is_fault = |it: &Event| matches!(it.detail, Detail::Fault { .. });
    let mut live = Live::start().await;
    live.controls.set_watched(false);
    live.until(|live| {
        let recent =
            &live.events[live.events.iter().rposition(|it| is_switch(&it.detail)).unwrap()..];
        messages(recent).len() > 10
    })
    .await;

    let quiet = live.events.len();
    assert!(live.controls.send(Input::Console(b"x".into())));
    live.until(|live| live.events.iter().any(is_fault)).await;
    live.count_on(10).await;
    let fault = live.events.iter().find(|it| is_fault(it)).unwrap().t_us;
    let switches = Vec::from_iter(live.events[quiet..].iter().filter(|it| is_switch(&it.detail)));
    let last = switches.last().unwrap();
    assert!(last.name == "failing" && (fault - 5000..=fault).contains(&last.t_us), "{last:?}");
    let mains = Vec::from_iter(switches.iter().filter(|it| it.name == "main").map(|it| it.t_us));
    assert!((100..200).contains(&mains.len()), "{}", mains.len());
    assert!(mains[mains.len() - 1] - mains[0] > 100_000, "{mains:?}");
    assert!(mains.is_sorted_by(|earlier, later| (*earlier..earlier + 3000).contains(later)));

    live.controls.set_watched(true);
    let resumed = live.events.len();
    live.until(|live| count(&live.events[resumed..], is_switch) > 1000).await;
    let gaps = live.events.iter().filter_map(|event| match &event.detail {
        Detail::Gap { lost, reason } => Some((*lost, reason.as_str())),
        _ => None,
    });
    assert_eq!(Vec::from_iter(gaps), [(None, WITHHELD); 2]);
}
