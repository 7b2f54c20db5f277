//! What happens because time has passed. Every replica does all of it, and each step is safe to repeat.

use std::time::Duration;

use tokio::time::sleep;

use crate::app::App;
use crate::error::Result;
use crate::{
    accounts, agents, alerts, boards, builds, fleet, language, projects, telemetry, workspaces,
};

const SECOND: Duration = Duration::from_secs(1);

/// Runs for ever.
pub async fn run(app: &App) {
    tokio::join!(
        // The delays let runners and agents that outlived the last server find this one.
        repeat(3 * SECOND, SECOND / 2, || builds::queue::expire_leases(app)),
        repeat(agents::SILENCE, SECOND, || boards::sweep::release_from_lost_agents(app)),
        repeat(Duration::ZERO, SECOND, || boards::sweep::stop_idle(app)),
        repeat(Duration::ZERO, SECOND, || boards::sweep::make_room(app)),
        repeat(Duration::ZERO, 2 * SECOND, || boards::updates::trim(app)),
        repeat(Duration::ZERO, SECOND, || alerts::deliver(app)),
        repeat(Duration::ZERO, 10 * SECOND, || telemetry::samples::roll_up(&app.db)),
        repeat(Duration::ZERO, 10 * SECOND, || async {
            app.forget_unused();
            Ok(())
        }),
        repeat(Duration::ZERO, 60 * SECOND, || language::forget(app)),
        repeat(Duration::ZERO, 600 * SECOND, || forget(app)),
    );
}

async fn repeat<Step>(delay: Duration, pause: Duration, step: impl Fn() -> Step)
where
    Step: Future<Output = Result<()>>,
{
    sleep(delay).await;
    loop {
        // A failure is already logged. It usually means that Postgres is away, and then so were the
        // heartbeats that this step judges by.
        let wait = if step().await.is_ok() { pause } else { pause.max(delay) };
        sleep(wait).await;
    }
}

async fn forget(app: &App) -> Result<()> {
    app.hub.forget_unused_topics();
    app.meters.forget_idle_accounts();
    accounts::forget_expired(&app.db, app.config.guest_days).await?;
    boards::updates::forget_old(&app.db).await?;
    telemetry::samples::forget_old(&app.db).await?;
    telemetry::faults::forget_old(&app.db).await?;
    projects::bin::forget_old(&app.db).await?;
    fleet::packages::let_go(&app.db).await?;
    builds::retention::forget_old(app).await?;
    workspaces::audit::forget_old(&app.db).await?;
    sqlx::query!(
        "with lost as (delete from agents where seen_at < now() - interval '1 day')
         delete from runners where seen_at < now() - interval '30 days'"
    )
    .execute(&app.db)
    .await?;
    app.artifacts.collect(&app.db).await
}
