//! A real board's trace, across resets, absences and other firmware.

use std::time::Duration;

use tussock_api::board::BoardState;
use tussock_api::event::{Detail, Event};
use tussock_system::flashing::live_update;

use super::lab::{Lab, Watch};
use crate::project::{count, messages};

const BOARD: &str = "nucleo-f411re";

#[tokio::test]
async fn a_reset_gives_one_marker_and_no_event_twice_and_another_build_is_never_decoded() {
    let lab = Lab::start().await;
    let probe = lab.plug(BOARD);
    let project = lab.project("blink", BOARD).await;
    let mut watch = lab.flash(&project).await;
    let blinks = |events: &[_]| {
        Vec::from_iter(
            messages(events)
                .into_iter()
                .map(|line| line.strip_prefix("blink ").unwrap().parse::<u32>().unwrap()),
        )
    };
    for boots in 1..=3 {
        watch
            .until(|watch| {
                count(&watch.events, |it| matches!(it, Detail::Boot { .. })) == boots
                    && blinks(&watch.events).last() >= Some(&2)
            })
            .await;
        match boots {
            1 => drop(
                lab.client.post(&format!("/boards/{}/reset", project.board), &()).await.unwrap(),
            ),
            2 => probe.device().chip().reset(),
            _ => {}
        }
    }
    let lives = Vec::from_iter(
        watch.events.split(|event| matches!(event.detail, Detail::Boot { .. })).map(blinks),
    );
    assert!(
        lives.len() == 4
            && lives[0].is_empty()
            && lives.iter().all(|life| life.iter().copied().eq(1..=life.len() as u32)),
        "{lives:?}"
    );

    let other = live_update(BOARD, 9).unwrap();
    probe.device().chip().load(&other.flash);
    let stopped = watch.status(|board| board.state == BoardState::Stopped).await;
    assert!(stopped.reason.unwrap().contains("flashed by something else"));
    assert_eq!(blinks(&watch.events).iter().filter(|count| **count == 1).count(), 3);
}

#[tokio::test]
async fn tasks_keep_their_deadlines_while_nobody_reads_and_the_loss_is_counted() {
    let mut lab = Lab::start().await;
    let probe = lab.plug(BOARD);
    let mut project = lab.project("empty", BOARD).await;
    let text = "#![no_std] #![no_main]
        use tussock::time::{Duration, Periodic};
        #[tussock::main] fn main() {
            let (mut period, mut missed) = (Periodic::new(Duration::from_millis(10)), 0);
            for round in 0u32.. {
                missed += period.wait();
                tussock::info!(\"{} {}\", round, missed);
            }
        }";
    lab.client.save(&mut project, "src/main.rs", text).await.unwrap();
    let mut watch = lab.flash(&project).await;
    watch.until(|watch| messages(&watch.events).len() > 10).await;
    // Each line ends with how many deadlines have been missed.
    let rounds = |events: &[_]| {
        Vec::from_iter(
            messages(events)
                .into_iter()
                .map(|line| line.strip_suffix(" 0").unwrap().parse::<u64>().unwrap()),
        )
    };
    let absent = |watch: &Watch| {
        rounds(&watch.events).last().unwrap() + 1 - rounds(&watch.events).len() as u64
    };
    let run_unread =
        || probe.device().chip().twin.run(Duration::from_secs(4).as_nanos() as u32, None).unwrap();

    run_unread();
    watch.until(|watch| absent(watch) > 0).await;
    let lost =
        |event: &Event| if let Detail::Gap { lost, .. } = event.detail { lost } else { None };
    watch.until(|watch| watch.events.iter().filter_map(lost).sum::<u64>() >= absent(watch)).await;

    let gaps = |watch: &Watch| count(&watch.events, |it| matches!(it, Detail::Gap { .. }));
    lab.stop_agent();
    watch.status(|board| board.state == BoardState::Stopped).await;
    let before = (absent(&watch), gaps(&watch));
    run_unread();
    lab.start_agent(&[]);
    watch.until(|watch| absent(watch) > before.0).await;
    assert!(gaps(&watch) > before.1);
    assert!(rounds(&watch.events).is_sorted_by(|earlier, later| earlier < later));
}
