//! Who reaches whom, through the service.

use anyhow::Result;
use tussock_api::board::BoardUpdate;
use tussock_api::project::NewProject;
use tussock_system::{Client, Service, Stream};

use crate::boards::Live;
use crate::project::{message, program};

async fn start_asker(client: &Client, address: &str) -> Result<Stream<BoardUpdate>> {
    let manifest = "network = 'ethernet'\n[tasks.asker]\nuses = ['network']";
    let source = program("net/asker").replace("0.0.0.0", address);
    let files = [("Tussock.toml".into(), manifest.into()), ("tasks/asker.rs".into(), source)];
    let new = NewProject { name: Some("Asker".into()), files: Some(files.into()), template: None };
    let project = client.post("/projects", &new).await?.json().await?;
    let stream = client.follow_board(&project).await?;
    client.succeeded(&client.build(&project, true).await?).await?;
    Ok(stream)
}

async fn next_line(stream: &mut Stream<BoardUpdate>, start: &str) -> Result<String> {
    let event =
        stream.event(|event| message(event).is_some_and(|it| it.starts_with(start))).await?;
    Ok(message(&event).unwrap_or_default()[start.len()..].to_owned())
}

#[tokio::test]
async fn a_board_is_reached_from_its_own_workspace_and_from_no_other() -> Result<()> {
    let service = Service::start(&[]).await?;
    let mut sensor = Live::start(&service, "coap-sensor", None).await?;
    let address = format!("10.77.{}", next_line(&mut sensor.stream, "serving at 10.77.").await?);

    let mut stranger = start_asker(&Client::guest(&service.url).await?, &address).await?;
    let mut neighbour = start_asker(&sensor.client, &address).await?;
    assert_eq!(
        next_line(&mut neighbour, "").await?,
        format!("Ok({address}) Ok((4, {address}:5683))")
    );
    for _ in 0..2 {
        assert_eq!(next_line(&mut stranger, "").await?, "Err(NotFound) Err(TimedOut)");
    }
    Ok(())
}
