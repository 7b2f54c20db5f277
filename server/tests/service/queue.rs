use std::collections::BTreeSet;

use futures_util::future::join_all;
use tussock_api::ProblemCode::LeaseLost;
use tussock_api::build::{BuildStatus, BuildUpdate, FailureKind};
use tussock_api::runner::{HEARTBEAT_SECONDS, LEASE_SECONDS};

use crate::builds::{events_path, log};
use crate::support::{Service, eventually};

const EXPIRE: &str = "update builds set lease_expires_at = now() - interval '1 second'";

#[tokio::test]
async fn accounts_take_turns_in_the_order_that_they_are_shown() {
    let service = Service::start().await;
    let (busy, second, third) =
        (service.guest().await, service.guest().await, service.guest().await);
    let mut builds = Vec::new();
    for user in [&busy, &busy, &busy, &second, &second, &third] {
        builds.push((user, user.build(&user.new_project().await, false).await));
    }
    let order = [0, 3, 5, 1, 4, 2].map(|index| &builds[index]);
    for ((user, build), position) in order.iter().zip(1..) {
        assert_eq!(user.status(build).await, BuildStatus::Queued { position, runners: 0 });
    }
    let mut last = busy.follow::<BuildUpdate>(&events_path(&order[5].1)).await;
    let runner = service.runner();
    for (done, (_, build)) in order.iter().enumerate() {
        assert_eq!(runner.build_next(b"firmware").await.build, build.id);
        if let position @ 1.. = 5 - done as u32 {
            let status = BuildStatus::Queued { position, runners: 1 };
            while last.next().await.unwrap() != (BuildUpdate::Status { status: status.clone() }) {}
        }
    }
    service.stop().await;
}

#[tokio::test]
async fn a_build_that_hangs_delays_only_its_own_account() {
    let service = Service::start().await;
    let (hanging, other, runner) = (service.guest().await, service.guest().await, service.runner());
    hanging.build(&hanging.new_project().await, false).await;
    let own_next = hanging.build(&hanging.new_project().await, false).await;
    let hung = runner.claim().await;
    let theirs = other.build(&other.new_project().await, false).await;
    assert_eq!(runner.build_next(b"firmware").await.build, theirs.id);

    // Whoever arrived during the long turn goes before that account's next one.
    let later = other.build(&other.new_project().await, false).await;
    runner.fail(&hung).await;
    assert_eq!(runner.claim().await.build, later.id);
    assert_eq!(runner.claim().await.build, own_next.id);
    service.stop().await;
}

#[tokio::test]
async fn waiting_runners_on_two_replicas_get_each_job_once() {
    let service = Service::start().await;
    let replica = service.replica().await;
    let urls = [service.server.url(), replica.url()];
    let runners: Vec<_> =
        (0..30).map(|n| crate::support::Runner::new(&urls[n % 2], "one")).collect();
    let submit = async || {
        let user = service.guest().await;
        user.build(&user.new_project().await, false).await.id
    };
    let (jobs, builds) = tokio::join!(
        join_all(runners.iter().map(|runner| runner.claim())),
        join_all((0..30).map(|_| submit()))
    );
    assert_eq!(
        jobs.iter().map(|job| job.build).collect::<BTreeSet<_>>(),
        BTreeSet::from_iter(builds)
    );
    replica.shutdown().await.unwrap();
    service.stop().await;
}

#[tokio::test]
async fn heartbeats_keep_a_lease_and_a_silent_runner_loses_its_own() {
    let service = Service::start().await;
    let (first, second) = (service.guest().await, service.guest().await);
    let (alive, silent, spare) = (service.runner(), service.runner(), service.runner());
    first.build(&first.new_project().await, false).await;
    let kept = alive.claim().await;
    let build = second.build(&second.new_project().await, false).await;
    let lost = silent.claim().await;
    silent.log(&lost, 0, &["first attempt"]).await.ok();
    let mut stream = second.follow(&events_path(&build)).await;
    while stream.next().await.unwrap() != log("first attempt") {}

    for _ in 0..=LEASE_SECONDS / HEARTBEAT_SECONDS {
        alive.heartbeat(&kept).await.ok();
    }
    alive.succeed(&kept, b"firmware").await;
    let again = spare.claim().await;
    assert_eq!((again.build, &again.files), (lost.build, &lost.files));
    silent.upload(&lost, b"too late").await.refused(LeaseLost);
    spare.log(&again, 0, &["second attempt"]).await.ok();
    spare.succeed(&again, b"firmware").await;

    let mut rest = stream.rest().await;
    rest.retain(|update| !matches!(update, BuildUpdate::Status { .. }));
    assert_eq!(rest, [BuildUpdate::Retry, log("second attempt")]);
    service.stop().await;
}

#[tokio::test]
async fn a_build_that_keeps_losing_runners_fails_but_one_that_is_given_back_does_not() {
    let service = Service::start().await;
    let (user, runner) = (service.guest().await, service.runner());
    let build = user.build(&user.new_project().await, false).await;
    for _ in 0..6 {
        let job = runner.claim().await;
        runner.client.delete(&format!("/runner/leases/{}", job.lease)).await.ok();
    }
    for _ in 0..5 {
        runner.claim().await;
        service.sql(EXPIRE).await;
    }
    let status =
        eventually(async || Some(user.status(&build).await).filter(BuildStatus::is_finished)).await;
    assert!(
        matches!(status, BuildStatus::Failed { failure } if failure.kind == FailureKind::Service)
    );
    service.stop().await;
}
