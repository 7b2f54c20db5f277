//! Moves fleets and their rollouts on. Each step is one transaction under the workspace's lock and reads all
//! that it goes by, so any replica may take it, and one that is cut short is simply taken again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::reconcile;
use crate::app::App;
use crate::error::Result;
use crate::hub::Topic;
use crate::rollouts::{soak, waves};

const TICK: Duration = Duration::from_secs(1);
/// Reports that come meanwhile share a step.
const PAUSE: Duration = Duration::from_millis(50);
/// Workspaces that take a step at once. The others take turns with them.
const PARALLEL: usize = 4;

/// Runs for ever.
pub async fn run(app: &App) {
    let (mut changes, mut deafness) =
        (app.hub.subscribe(Topic::Fleets), app.hub.subscribe(Topic::Deafness));
    let (turns, mut awake_since) = (Arc::new(Semaphore::new(PARALLEL)), Instant::now());
    let mut busy = HashMap::<Uuid, AbortOnDropHandle<()>>::new();
    loop {
        busy.retain(|_, task| !task.is_finished());
        // No board could be heard while the database or the store was away, or full.
        if deafness.changed().now_or_never().is_some() {
            awake_since = Instant::now();
        }
        let workspaces = wanting(app).await.inspect_err(|_| awake_since = Instant::now());
        for workspace in workspaces.unwrap_or_default() {
            let (app, turns) = (app.clone(), turns.clone());
            let work = async move {
                // A failure is already logged.
                while step(&app, &turns, workspace, awake_since.elapsed()).await.unwrap_or(false) {
                    sleep(PAUSE).await;
                }
            };
            busy.entry(workspace).or_insert_with(|| AbortOnDropHandle::new(tokio::spawn(work)));
        }
        sleep(PAUSE).await;
        timeout(TICK, changes.changed()).await.ok();
    }
}

async fn wanting(app: &App) -> Result<Vec<Uuid>> {
    let workspaces = sqlx::query_scalar!(
        r#"select workspace_id as "id!" from due_boards
           union select workspace_id from rollouts where state = 'running'
           union select workspace_id from rollouts
                 where id in (select rollout_id from targets where state in ('updating', 'soaking') or is_silent)"#
    );
    Ok(workspaces.fetch_all(&app.db).await?)
}

/// Says whether there may be more to do at once.
async fn step(app: &App, turns: &Semaphore, workspace: Uuid, awake: Duration) -> Result<bool> {
    let _turn = turns.acquire().await.expect("the semaphore is never closed");
    let mut tx = app.begin_in(workspace).await?;
    let judged = soak::step(&mut tx, workspace, awake).await?;
    // A rollout halts before any more of its boards are ordered.
    let advanced = waves::step(&mut tx, workspace).await?;
    let reconciled = reconcile::step(app, &mut tx, workspace).await?;
    tx.commit().await?;
    Ok(judged || advanced || reconciled)
}
