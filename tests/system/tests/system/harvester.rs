//! A persistent task on a harvester: in a scenario, and live with the power switch and Run.

use reqwest::Method;
use serde_json::json;
use tussock_api::board::BoardUpdate;
use tussock_api::event::{Breaker, Detail, Event, PersistStep};
use tussock_api::telemetry::History;
use tussock_system::{Client, Service};

use crate::project::{Project, count, message, program};

const SCENARIO: &str = "step = [
    { at = '0s', harvester = { on = '2ms', off = '3ms' } },
    { at = '0s', expect = { kind = 'persist', step = 'stalled' }, within = '100ms' },
    { at = '0s', never = { kind = 'commit' }, within = '100ms' },
    { at = '99ms', harvester = { capacitor = '47 µF', power = '6mW' } },
    { at = '130ms', never = { kind = 'persist', step = 'stalled' } },
    { at = '130ms', expect = { kind = 'commit' }, at-least = 5 },
    { at = '0s', never = { kind = 'gap' } },
]";

fn counted(event: &Event) -> Option<u32> {
    message(event)?.rsplit_once(' ')?.1.parse().ok()
}

fn is_stall(detail: &Detail) -> bool {
    matches!(detail, Detail::Persist { step: PersistStep::Stalled, .. })
}

fn is_boot(detail: &Detail) -> bool {
    matches!(detail, Detail::Boot { .. })
}

#[test]
fn a_transaction_stalls_at_its_line_on_a_weak_harvester_and_finishes_on_a_stronger() {
    let project = Project::of("long_transaction");
    project.write("steps.toml", SCENARIO);
    let steps = project.folder().join("steps.toml");
    let options = ["--scenario", steps.to_str().unwrap(), "--for", "300ms", "--json"];
    let events = project.run("sim", &options).expect(0).events();

    let outages = Vec::from_iter(events.iter().filter_map(|event| match event.detail {
        Detail::Outage { length_us, by: Breaker::Harvester } => Some((event.t_us, length_us?)),
        _ => None,
    }));
    let weak = (0..20).map(|cycle| (2000 + 5000 * cycle, 3000));
    // 47 µF holds 135.36 µJ between its two voltages, which 6 mW take 22.56 ms to bring or to use up.
    let strong = (0..4).map(|cycle| (122_560 + 45_120 * cycle, 22_560));
    assert_eq!(outages, Vec::from_iter(weak.chain(strong)));
    assert_eq!(count(&events, is_boot), 1 + outages.len());

    let mut counts = Vec::from_iter(events.iter().filter_map(counted));
    counts.dedup();
    assert!(counts.len() > 5 && counts.iter().copied().eq(1..=counts.len() as u32), "{counts:?}");

    let source = program("long_transaction");
    let begins = source.lines().position(|line| line.contains(".transaction(")).unwrap() as u32 + 1;
    let stall = &events.iter().find(|event| is_stall(&event.detail)).unwrap().detail;
    let Detail::Persist { file, line, .. } = stall else { unreachable!() };
    assert_eq!((file.as_deref(), *line), (Some("src/main.rs"), Some(begins)));
    let plain = project.run("sim", &options[..4]).expect(0).stdout;
    assert!(
        plain.contains(&format!("No progress: `main` stalled at src/main.rs:{begins}")),
        "{plain}"
    );
    // Only the first under each harvester is news.
    assert!(plain.matches("boot").count() == 2 && plain.contains("harvester: 24."), "{plain}");
}

#[test]
fn the_batteryless_sensor_gets_its_samples_through_on_charges_of_ten_milliseconds() {
    let project = Project::new("batteryless-sensor");
    project
        .write("steps.toml", "step = [{ at = '0s', harvester = { on = '10ms', off = '10ms' } }]");
    let steps = project.folder().join("steps.toml");
    let options = ["--scenario", steps.to_str().unwrap(), "--for", "2s", "--json"];
    let events = project.run("sim", &options).expect(0).events();
    assert!(count(&events, is_boot) >= 100);
    assert_eq!(count(&events, |it| is_stall(it) || matches!(it, Detail::Fault { .. })), 0);
    let reports = Vec::from_iter(events.iter().filter_map(message));
    assert!(reports.iter().any(|it| it.starts_with("8 samples")), "{reports:?}");
}

#[tokio::test]
async fn a_live_board_keeps_its_count_through_a_harvester_the_switch_a_reset_and_run_until_it_is_erased()
 {
    let service = Service::start(&[]).await.unwrap();
    let client = Client::guest(&service.url).await.unwrap();
    let mut project = client.create("empty").await.unwrap();
    let source = program("long_transaction");
    client.save(&mut project, "src/main.rs", &source).await.unwrap();
    let mut stream = client.follow_board(&project).await.unwrap();
    let board = format!("/boards/{}", project.board);
    let post =
        async |route, body| drop(client.post(&format!("{board}/{route}"), &body).await.unwrap());
    // The events up to the end of the message with which they are enough.
    let mut until = async |are_enough: &dyn Fn(&[Event]) -> bool| {
        let mut all = Vec::new();
        let gather = |update| {
            if let BoardUpdate::Events { events } = update {
                all.extend(events);
            }
            are_enough(&all).then_some(())
        };
        stream.find(gather).await.unwrap();
        assert_eq!(count(&all, |it| matches!(it, Detail::Gap { .. } | Detail::Fault { .. })), 0);
        all
    };
    let after_boot = |events: &[Event]| {
        events.iter().skip_while(|event| !is_boot(&event.detail)).find_map(counted)
    };
    client.build(&project, true).await.unwrap();
    until(&|events| events.iter().filter_map(counted).any(|count| count > 20)).await;

    let too_short = json!({ "period": { "on_us": 1, "off_us": 3000 } });
    let refusal = client.post(&format!("{board}/harvester"), &too_short).await.unwrap_err();
    assert!(format!("{refusal:#}").contains("100 µs"), "{refusal:#}");
    post("harvester", json!({ "period": { "on_us": 2000, "off_us": 3000 } })).await;
    until(&|events| count(events, is_stall) > 50).await;
    let history: History = client.get(&format!("{board}/history")).await.unwrap();
    let kept = Vec::from_iter(history.events.into_iter().map(|received| received.event));
    let harvested =
        &kept[kept.iter().position(|it| matches!(it.detail, Detail::Supply { .. })).unwrap()..];
    assert_eq!((count(harvested, is_stall), count(harvested, is_boot)), (1, 0));

    Client::send(client.request(Method::DELETE, &format!("{board}/harvester"))).await.unwrap();
    let mut last = 20;
    let mut goes_on = |events: Vec<Event>| {
        let first = after_boot(&events).unwrap();
        assert!(first >= last, "{first} after {last}");
        last = first;
    };
    until(&|events| events.iter().any(|event| counted(event).is_some())).await;
    post("power", json!({ "power": "off" })).await;
    until(&|all| count(all, |it| matches!(it, Detail::Outage { length_us: None, .. })) > 0).await;
    post("power", json!({ "power": "on" })).await;
    goes_on(until(&|events| after_boot(events).is_some()).await);
    post("reset", json!({})).await;
    goes_on(until(&|events| after_boot(events).is_some()).await);
    client.save(&mut project, "src/main.rs", &source.replace("first", "second")).await.unwrap();
    client.build(&project, true).await.unwrap();
    goes_on(until(&|events| after_boot(events).is_some()).await);
    post("power", json!({ "power": "erase" })).await;
    assert_eq!(after_boot(&until(&|events| after_boot(events).is_some()).await), Some(1));
}
