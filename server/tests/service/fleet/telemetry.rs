use serde_json::{Value, json};
use sqlx::Row;
use tussock_api::ProblemCode::NotFound;
use tussock_api::event::{Cause, Detail};
use tussock_api::rollout::RolloutState;
use tussock_api::telemetry::{FaultGroup, History, KeptFault, Series};

use crate::support::trace::logs;
use crate::support::{Fleet, eventually};

async fn text(fleet: &Fleet, path: &str) -> String {
    String::from_utf8(fleet.user.get(path).await.ok().body.clone()).unwrap()
}

/// Two boards on which `a` has been failing since the release `2.0`.
async fn failing_fleet() -> Fleet {
    let mut fleet = Fleet::start(2).await;
    let release = fleet.release("2.0", &[("a", "faulty"), ("b", "1")]).await;
    let rollout = fleet.roll_out(&release, json!({ "gates": { "faults_per_hour": null } })).await;
    fleet.reaches(&rollout, RolloutState::Completed).await;
    let counted =
        "select from board_samples where faults > 0 group by board_id having count(*) > 2";
    eventually(async || (fleet.service.sql(counted).await.len() == 2).then_some(())).await;
    fleet
}

#[tokio::test]
async fn faults_are_grouped_by_component_version_and_line_and_keep_the_moments_before_them() {
    let fleet = failing_fleet().await;
    let [group] = fleet.user.get("/fleet/faults").await.json::<[FaultGroup; 1]>();
    assert_eq!(
        (group.component.as_str(), group.version.label.as_str(), group.cause),
        ("a", "2.0", Cause::Panic)
    );
    assert_eq!(
        (group.file.as_deref(), group.line, group.boards),
        (Some("src/parse.rs"), Some(7), 2)
    );
    assert!(group.faults >= 6 && group.latest.len() == 2);

    let kept: KeptFault = fleet.user.get(&format!("/faults/{}", group.latest[0].id)).await.json();
    assert!(matches!(kept.event.detail, Detail::Fault { message, .. } if message == "=oops <b>"));
    assert_eq!((logs(&kept.before).last(), kept.version), (Some(&"about to fail"), group.version));
    let one = format!("/fleet/faults?board={}", fleet.boards[0].id);
    assert_eq!(fleet.user.get(&one).await.json::<[FaultGroup; 1]>()[0].boards, 1);
    let stranger = fleet.service.guest().await;
    stranger.get(&one).await.refused(NotFound);
    stranger.get(&one.replace("faults", "series")).await.refused(NotFound);

    let metrics = text(&fleet, "/metrics").await;
    for line in [
        "tussock_boards{state=\"online\"} 2\n",
        "tussock_component_boards{component=\"a\",version=\"2.0\",",
        "tussock_component_faults_per_board_hour{component=\"b\"} 0\n",
        "tussock_component_latency_p99_seconds{component=\"a\"} 0.00002",
    ] {
        assert!(metrics.contains(line), "{line} is not in {metrics}");
    }
    fleet.stop().await;
}

#[tokio::test]
async fn old_samples_are_rolled_up_without_loss_and_then_expire() {
    let mut fleet = failing_fleet().await;
    fleet.take_offline(0).await;
    fleet.take_offline(1).await;
    let of_board = format!("&board={}", fleet.boards[0].id);
    let totals = async |fleet: &Fleet, query: &str| {
        let series: Series = fleet.user.get(&format!("/fleet/series?range={query}")).await.json();
        let points = series.components.iter().filter(|it| it.name == "a").flat_map(|it| &it.points);
        points.fold((0, 0, 0), |sum, it| {
            (sum.0 + it.figures.faults, sum.1 + it.figures.restarts, sum.2 + it.figures.samples)
        })
    };
    let (all, one) =
        (totals(&fleet, "hour").await, totals(&fleet, &format!("hour{of_board}")).await);
    assert!(one.0 > 0 && one.0 == one.1 && one.2 > 0 && all > one, "{one:?} {all:?}");
    let series: Series = fleet.user.get("/fleet/series").await.json();
    assert_eq!(Vec::from_iter(series.markers.iter().map(|marker| marker.label.as_str())), ["2.0"]);

    // Each start of the server rolls up and forgets.
    fleet.boards.clear();
    let rows = "select (select count(*) from board_samples where span = 0), (select count(*) from board_samples),
                       (select count(*) from fleet_samples where span = 60), (select count(*) from fleet_samples)";
    for (hours, kept) in [
        (4, [false, true, true, true]),
        (72, [false, true, false, true]),
        (400, [false, false, false, true]),
        (2000, [false; 4]),
    ] {
        let ago = format!("interval '{hours} hours'");
        let age = format!(
            "update rollups set until = until - {ago}; update board_samples set at = at - {ago}; update fleet_samples set at = at - {ago}"
        );
        fleet.service.sql(&age).await;
        let summed = "select from rollups where span = 3600 and until > now() - interval '2 hours'";
        eventually(async || fleet.service.sql(summed).await.pop()).await;
        fleet.service = fleet.service.restart().await;
        fleet.user = fleet.user.at(&fleet.service.server.url());
        let is_kept = async || {
            let row = fleet.service.sql(rows).await.remove(0);
            [0, 1, 2, 3].map(|column| row.get::<i64, _>(column) > 0)
        };
        eventually(async || (is_kept().await == kept).then_some(())).await;
        if hours == 4 {
            assert_eq!([totals(&fleet, "six-hours").await, totals(&fleet, "day").await], [all; 2]);
        }
        assert_eq!(totals(&fleet, "month").await, if kept[3] { all } else { (0, 0, 0) });
        assert_eq!(
            totals(&fleet, &format!("month{of_board}")).await,
            if kept[1] { one } else { (0, 0, 0) }
        );
    }
    fleet.stop().await;
}

#[tokio::test]
async fn a_history_scrolls_back_whole_and_its_exports_keep_text_as_text() {
    let fleet = Fleet::start(1).await;
    let path = format!("/boards/{}", fleet.boards[0].id);
    let lines =
        Vec::from_iter((0..600).map(|number| format!("=SUM(A1);\"{number}\" {}", "x".repeat(400))));
    for some in lines.chunks(100) {
        fleet.boards[0].state().lines.extend_from_slice(some);
        eventually(async || fleet.boards[0].state().lines.is_empty().then_some(())).await;
    }
    let newest = async || fleet.user.get(&format!("{path}/history")).await.json::<History>();
    let events = |page: &History| Vec::from_iter(page.events.iter().map(|it| it.event.clone()));
    let is_whole = |page: &History| logs(&events(page)).last() == Some(&lines[599].as_str());
    let page = eventually(async || Some(newest().await).filter(is_whole)).await;
    let (mut all, mut before, mut pages) = (events(&page), page.before, 1);
    while let Some(cursor) = before {
        let page: History = fleet.user.get(&format!("{path}/history?before={cursor}")).await.json();
        (all, before, pages) = ([events(&page), all].concat(), page.before, pages + 1);
    }
    assert!(pages > 1 && matches!(all[0].detail, Detail::Boot { .. }));
    assert_eq!(logs(&all), lines);

    let sheet = text(&fleet, &format!("{path}/export?format=csv")).await;
    let rows = csv::Reader::from_reader(sheet.as_bytes()).into_records().map(Result::unwrap);
    let cells = Vec::from_iter(rows.filter(|row| &row[3] == "log").map(|row| row[5].to_owned()));
    assert_eq!(cells, Vec::from_iter(lines.iter().map(|line| format!("'{line}"))));
    let trace: Value = fleet.user.get(&format!("{path}/export")).await.json();
    let items = trace["traceEvents"].as_array().unwrap();
    let log = items.iter().find(|item| item["cat"] == "log").unwrap();
    let track = items
        .iter()
        .find(|item| item["name"] == "thread_name" && item["tid"] == log["tid"])
        .unwrap();
    assert_eq!(
        (&log["name"], &track["args"]["name"]),
        (&json!(format!("log: {}", lines[0])), &json!("worker"))
    );
    fleet.stop().await;
}

#[tokio::test]
async fn summaries_are_stored_one_by_one_only_while_someone_follows_the_board() {
    let fleet = Fleet::start(1).await;
    let stored = async || {
        let row = "select (select count(*) from board_updates where lane = 'samples'), max(batch) from boards";
        let row = fleet.service.sql(row).await.remove(0);
        (row.get::<i64, _>(0), row.get::<i64, _>(1))
    };
    fleet.service.sql("update boards set watched_at = now() - interval '1 minute'").await;
    let kept = eventually(async || {
        let (kept, batch) = stored().await;
        let (later, _) =
            eventually(async || Some(stored().await).filter(|now| now.1 > batch + 5)).await;
        (later == kept).then_some(kept)
    })
    .await;
    let _viewer =
        fleet.user.follow::<Value>(&format!("/boards/{}/events", fleet.boards[0].id)).await;
    eventually(async || (stored().await.0 > kept).then_some(())).await;
    fleet.stop().await;
}
