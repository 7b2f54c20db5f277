//! Moves fleets and their rollouts on. Each step is one transaction under the workspace's lock and reads all
//! that it goes by, so any replica may take it, and one that is cut short is simply taken again.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use uuid::Uuid;

use super::reconcile;
use crate::app::App;
use crate::error::Result;
use crate::hub::Topic;
use crate::rollouts::{soak, waves};

const TICK: Duration = Duration::from_secs(1);
/// Reports that come meanwhile share a step.
const PAUSE: Duration = Duration::from_millis(50);

/// Runs for ever. Workspaces take turns, so a large rollout delays a small one by a step at a time.
pub async fn run(app: &App) {
    let mut changes = app.hub.subscribe(Topic::Fleets);
    let (mut awake_since, mut busy) = (Instant::now(), BTreeSet::new());
    loop {
        match wanting(app).await {
            Ok(workspaces) => busy.extend(workspaces),
            // No board could be heard while the database was away.
            Err(_) => awake_since = Instant::now(),
        }
        for workspace in std::mem::take(&mut busy) {
            // A failure is already logged.
            if step(app, workspace, awake_since.elapsed()).await.unwrap_or(false) {
                busy.insert(workspace);
            }
        }
        sleep(PAUSE).await;
        if busy.is_empty() {
            timeout(TICK, changes.changed()).await.ok();
        }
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
async fn step(app: &App, workspace: Uuid, awake: Duration) -> Result<bool> {
    let mut tx = app.db.begin().await?;
    // Waiting for one workspace would hold the others up.
    let lock = sqlx::query!(
        r#"select exists (select from workspaces where id = $1 for no key update skip locked) as "is_ours!",
                  exists (select from workspaces where id = $1) as "is_there!""#,
        workspace
    );
    let lock = lock.fetch_one(&mut *tx).await?;
    if !lock.is_ours {
        return Ok(lock.is_there);
    }
    let judged = soak::step(&mut tx, workspace, awake).await?;
    // A rollout halts before any more of its boards are ordered.
    let advanced = waves::step(&mut tx, workspace).await?;
    let reconciled = reconcile::step(app, &mut tx, workspace).await?;
    tx.commit().await?;
    Ok(judged || advanced || reconciled)
}
