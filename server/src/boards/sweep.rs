//! Ends the runs that have lost their agent, and the virtual ones that nobody follows. Those of a fleet
//! are left for longer, and looking at the fleet counts.

use std::time::Duration;

use tussock_api::board::BoardState;
use uuid::Uuid;

use super::runs;
use crate::agents;
use crate::app::App;
use crate::error::Result;
use crate::hub::{self, Topic};

/// How often a viewer says that it is still there.
pub fn watch_period(app: &App) -> Duration {
    (app.config.board_idle / 4).min(Duration::from_secs(5))
}

/// How long after a viewer's last word a board counts as watched.
pub fn watched_seconds(app: &App) -> f64 {
    (3 * watch_period(app)).as_secs_f64()
}

pub async fn stop_idle(app: &App) -> Result<()> {
    let idle = sqlx::query_scalar!(
        r#"select run_id as "run!" from boards
           where active and serial is null and watched_at < now() - make_interval(secs => $1)
             and (project_id is not null or visited_at < now() - interval '1 day')"#,
        app.config.board_idle.as_secs_f64()
    );
    let reason = "Stopped because nobody was watching. Press Run to start it again.";
    change_each(app, idle.fetch_all(&app.db).await?, BoardState::Stopped, reason).await
}

/// Tells the runs that found no agent why they wait, and stops an unwatched one for each that is a project's.
pub async fn make_room(app: &App) -> Result<()> {
    let waiting = sqlx::query!(
        r#"select run_id as "run!", project_id from boards
           where active and serial is null and agent_id is null
             and started_at < now() - interval '2 seconds'"#
    )
    .fetch_all(&app.db)
    .await?;
    if waiting.is_empty() {
        return Ok(());
    }
    let unwatched = sqlx::query_scalar!(
        r#"select run_id as "run!" from boards
           where active and serial is null and agent_id is not null
             and watched_at < now() - make_interval(secs => $1)
           order by project_id is null, watched_at limit $2"#,
        watched_seconds(app),
        waiting.iter().filter(|board| board.project_id.is_some()).count() as i64
    );
    let mut unwatched = unwatched.fetch_all(&app.db).await?;
    // One that has found room since must not give way to itself.
    unwatched.retain(|run| !waiting.iter().any(|board| board.run == *run));
    let reason = "Waiting for a runner with room for another board.";
    change_each(app, waiting.iter().map(|board| board.run).collect(), BoardState::Starting, reason)
        .await?;
    let reason = "Stopped because nobody was watching and someone else needed a board.";
    change_each(app, unwatched, BoardState::Stopped, reason).await
}

pub async fn release_from_lost_agents(app: &App) -> Result<()> {
    let orphans = sqlx::query_scalar!(
        r#"select run_id as "run!" from boards
           where active and serial is null and agent_id is not null and not exists (
               select from agents where id = agent_id and seen_at > now() - make_interval(secs => $1))"#,
        agents::SILENCE.as_secs_f64()
    );
    release(app, orphans.fetch_all(&app.db).await?).await?;
    loop {
        let mut tx = app.db.begin().await?;
        let orphan = sqlx::query_scalar!(
            "select id from boards
             where serial is not null and agent_id is not null and not exists (
                 select from agents where id = agent_id and seen_at > now() - make_interval(secs => $1))
             limit 1 for no key update skip locked",
            agents::SILENCE.as_secs_f64()
        );
        let Some(board) = orphan.fetch_optional(&mut *tx).await? else { return Ok(()) };
        runs::lose_holder(
            &mut tx,
            board,
            "The board's agent is away. It is followed again when that is back.",
        )
        .await?;
        tx.commit().await?;
    }
}

/// For virtual runs that their agent no longer has. One that had not begun waits for any agent again.
pub async fn release(app: &App, runs: Vec<Uuid>) -> Result<()> {
    for run in runs {
        let unbegun = sqlx::query!(
            "update boards set agent_id = null where run_id = $1 and state = 'starting' and batch = 0",
            run
        );
        if unbegun.execute(&app.db).await?.rows_affected() > 0 {
            hub::notify(&app.db, Topic::Runners).await?;
        } else {
            let reason = "The runner that hosted the board has gone. Start the board again.";
            change_each(app, vec![run], BoardState::Failed, reason).await?;
        }
    }
    Ok(())
}

/// A transaction each, since the boards are in different workspaces.
pub async fn change_each(
    app: &App,
    runs: Vec<Uuid>,
    state: BoardState,
    reason: &str,
) -> Result<()> {
    for run in runs {
        let mut tx = app.db.begin().await?;
        runs::change(&mut tx, run, state, Some(reason)).await?;
        tx.commit().await?;
    }
    Ok(())
}
