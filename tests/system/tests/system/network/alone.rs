//! A board in a simulation, which has only a gateway for company.

use std::time::Duration;

use tussock_api::event::{Detail, Event};
use tussock_sim::{Script, simulate};

use super::{build, built, faults, said_by};
use crate::settings::Built;

const REMOVAL: Duration = Duration::from_millis(2500);

async fn run(Built { board, build, .. }: &Built) -> Vec<Event> {
    let toolchain = tussock_toolchain::Toolchain::find().unwrap();
    let sandbox = tussock_sandbox::Sandbox::connect(toolchain.image()).await.unwrap();
    let script = Script::lasting(Duration::from_secs(4)).deploy_packages(REMOVAL, Vec::new());
    simulate(&sandbox, board, build, script).await.unwrap()
}

fn check(events: &[Event]) {
    let both = [
        "Some(10.77.0.2) Some(fd74:7573:736b:0000:0054:55ff:fe53:0002)",
        "10.77.0.1 Ok(fd74:7573:736b:0000:0000:0000:0000:0001) Err(NotFound)",
        "Err(ConnectionRefused) Err(AddrInUse)",
        "Err(InvalidInput) Err(InvalidInput) Err(TimedOut)",
        "[None, None, None, Some(TooManySockets)]",
        "its port again: Ok(())",
    ];
    let linked = [
        "starved: (Err(OutOfMemory), Err(ConnectionReset)), and then Ok((39, 10.77.0.1:53))",
        "the server's port is free",
    ];
    assert_eq!(said_by(events, "loaded"), both, "{:?}", faults(events));
    assert_eq!(said_by(events, "linked"), [&both[..], &linked].concat(), "{:?}", faults(events));
    assert_eq!(said_by(events, "hostile"), ["many were done: true", "done"]);
    let freed = events
        .iter()
        .rfind(|event| event.name == "linked" && crate::project::message(event).is_some());
    assert!(u128::from(freed.unwrap().t_us) > REMOVAL.as_micros());

    let foreign = "hostile: it passed the kernel memory that is not its own";
    let mut faults = faults(events);
    assert!(faults.remove(2).starts_with("network: "), "{faults:?}");
    let open = |task| format!("{task}: with all of its sockets open");
    assert_eq!(faults, [&open("linked"), &open("loaded"), foreign, foreign]);
    let is_refusal =
        |it: &Detail| matches!(it, Detail::Fault { message, .. } if message.contains("`uses`"));
    assert!(events.iter().any(|event| event.name == "intruder" && is_refusal(&event.detail)));
    assert!(said_by(events, "intruder").is_empty());
}

#[tokio::test]
async fn sockets_are_limited_and_end_with_their_task() {
    check(&run(built().await).await);
    if crate::project::is_soak() {
        check(&run(&build("virtual-m33-dual").await).await);
    }
}
