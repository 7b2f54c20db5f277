//! Runs users' work for a server: their builds, their virtual boards and their editors' questions.
//!
//! A runner holds a token and nothing else. It dials the server, opens no port, and carries on by
//! itself after the server has been away.

mod boards;
mod builds;
mod checks;
mod estates;
mod forecast;
mod language;
mod networks;

use futures_util::future::try_join_all;
use tokio_util::sync::CancellationToken;
use tussock_api::Uuid;
use tussock_api::runner::Claim;
use tussock_builder::Builder;
use tussock_sandbox::Sandbox;
use tussock_toolchain::Toolchain;

pub use checks::Trial;
use tussock_uplink::Client;
pub use tussock_uplink::{Error, http_client};

/// Whom a runner works for, and how much it takes on.
#[derive(Clone)]
pub struct Config {
    /// Such as `https://tussock.example`.
    pub server: String,
    pub token: String,
    /// How many builds run at once.
    pub builds: u32,
    /// How many virtual boards run at once.
    pub boards: u32,
    /// How many projects have a rust-analyzer at once.
    pub analyzers: u32,
}

/// Works until `shutdown`, and then gives back its builds and stops its boards.
pub async fn run(
    config: Config,
    toolchain: Toolchain,
    sandbox: Sandbox,
    shutdown: CancellationToken,
) -> Result<(), Error> {
    let client = Client::new(&config.server, &config.token)?;
    let builder = Builder::new(toolchain.clone(), sandbox.clone()).with_cache();
    let builder = if config.builds > 0 { builder.with_spare() } else { builder };
    let claim = Claim { runner: Uuid::new_v4(), toolchain: builder.toolchain_id().to_owned() };

    let forecast = forecast::Forecast::default();
    let slots = (0..config.builds)
        .map(|_| builds::take(&client, &builder, &sandbox, &forecast, &claim, &shutdown));
    let boards = async {
        let mut runs = boards::Runs::new(sandbox.clone(), config.boards);
        let ended = if config.boards > 0 {
            tussock_uplink::serve(&client, &mut runs, &shutdown).await
        } else {
            Ok(())
        };
        runs.stop_all().await;
        ended
    };
    // On a thread of its own, so that a large answer delays no lease's heartbeat.
    let stop = shutdown.child_token();
    let stop_questions = stop.clone().drop_guard();
    let own = (
        Client::new(&config.server, &config.token)?,
        builder.clone(),
        config.clone(),
        forecast.clone(),
    );
    let (runner, runtime) = (claim.runner, tokio::runtime::Handle::current());
    let mut thread = tokio::task::spawn_blocking(move || {
        let (client, builder, config, forecast) = &own;
        let seats = language::serve(client, builder, &toolchain, config, forecast, runner);
        runtime.block_on(stop.run_until_cancelled(seats)).unwrap_or(Ok(()))
    });
    let questions = async { (&mut thread).await.expect("the seats do not panic") };
    let ended = tokio::select! {
        ended = async { tokio::try_join!(try_join_all(slots), boards, questions) } => ended.map(drop),
        never = forecast.prepare(&builder, &sandbox, config.boards as usize) => match never {},
    };
    // It would panic if the runtime ended first.
    drop(stop_questions);
    if !thread.is_finished() {
        thread.await.ok();
    }
    ended
}
