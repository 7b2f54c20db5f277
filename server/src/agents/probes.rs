//! The real boards that an agent has plugged in. A run on one goes on wherever its firmware is seen again.

use sqlx::PgConnection;
use tussock_api::agent::ToAgent;
use tussock_api::board::BoardState;
use tussock_api::build::BuildStatus;
use tussock_api::event::Installed;
use tussock_api::probe::{Contents, Probe, Progress};
use tussock_api::{ProblemCode, limits};
use uuid::Uuid;

use super::one_line;
use crate::app::App;
use crate::boards::runs::{self, Real};
use crate::boards::{images, parse};
use crate::error::{Error, Result};

/// Takes the list of all that an agent has.
pub async fn report(app: &App, agent: Uuid, probes: Vec<Probe>) -> Result<()> {
    if probes.len() > limits::PROBES {
        return Err(Error::invalid(format!("An agent has at most {} probes.", limits::PROBES)));
    }
    let holder = sqlx::query!(
        r#"select workspace_id as "workspace!", name as "name!" from agents where id = $1 and workspace_id is not null"#,
        agent
    );
    let holder = holder
        .fetch_optional(&app.db)
        .await?
        .ok_or_else(|| Error::invalid("Only a paired agent has probes."))?;
    let mut tx = app.begin_in(holder.workspace).await?;
    let mut serials = Vec::new();
    for probe in probes.into_iter().filter_map(fit_to_store) {
        // Every computer has ports of the same names.
        serials.push(if probe.can_flash {
            probe.serial.clone()
        } else {
            format!("{} on {}", probe.serial, holder.name)
        });
        store(&mut tx, holder.workspace, agent, &serials[serials.len() - 1], &probe).await?;
    }
    let gone = sqlx::query_scalar!(
        "select id from boards where agent_id = $1 and serial <> all($2) for no key update",
        agent,
        &serials
    );
    for board in gone.fetch_all(&mut *tx).await? {
        runs::lose_holder(
            &mut tx,
            board,
            "The board is not connected. It is followed again when it is back.",
        )
        .await?;
    }
    Ok(tx.commit().await?)
}

fn fit_to_store(probe: Probe) -> Option<Probe> {
    let is_build_id =
        |id: &str| id.len() == 40 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
    let contents = match probe.contents {
        Contents::Tussock { build_id, .. } if !is_build_id(&build_id) => Contents::Foreign,
        contents => contents,
    };
    let [chip, trouble] = [probe.chip, probe.trouble].map(|text| text.as_deref().map(one_line));
    (one_line(&probe.serial) == probe.serial).then(|| Probe {
        product: one_line(&probe.product),
        chip,
        contents,
        trouble,
        ..probe
    })
}

async fn store(
    db: &mut PgConnection,
    workspace: Uuid,
    agent: Uuid,
    serial: &str,
    probe: &Probe,
) -> Result<()> {
    sqlx::query!(
        "insert into boards (workspace_id, serial) select $1, $2
         where (select count(serial) from boards where workspace_id = $1) < $3 on conflict do nothing",
        workspace,
        serial,
        limits::REAL_BOARDS as i64
    )
    .execute(&mut *db)
    .await?;
    let found = sqlx::query!(
        "select id, agent_id, probe, contents, replaces from boards where workspace_id = $1 and serial = $2 for no key update",
        workspace,
        serial
    );
    let Some(board) = found.fetch_optional(&mut *db).await? else { return Ok(()) };
    let (text, seen) = (serde_json::to_string(probe)?, serde_json::to_string(&probe.contents)?);
    let is_anothers = board.agent_id.is_some_and(|holder| holder != agent);
    // An agent lists a probe that a tab has open too, and finds it busy.
    if is_anothers && probe.trouble.is_some()
        || (board.agent_id, board.probe.as_ref()) == (Some(agent), Some(&text))
    {
        return Ok(());
    } else if is_anothers {
        runs::lose_holder(db, board.id, "The board was handed over.").await?;
    }
    sqlx::query!(
        "update boards set agent_id = $2, probe = $3, seen = $4 where id = $1",
        board.id,
        agent,
        text,
        seen
    )
    .execute(&mut *db)
    .await?;
    if board.replaces.is_none() && board.contents != Some(seen) {
        adopt(db, workspace, board.id, &probe.contents).await?;
    }
    runs::announce(db, board.id).await
}

/// Follows a firmware that got there some other way, if it is one of the workspace's builds. A download's identity is its build.
async fn adopt(
    db: &mut PgConnection,
    workspace: Uuid,
    board: Uuid,
    contents: &Contents,
) -> Result<()> {
    let Contents::Tussock { build_id, identity } = contents else { return Ok(()) };
    let found = sqlx::query!(
        "select builds.id, result from builds join projects on projects.id = project_id
         where workspace_id = $1 and state = 'succeeded' and strpos(result, $2) > 0
         order by exists (select from boards where workspace_id = $1 and identity = $3 and build_id = builds.id) desc,
                  builds.id is not distinct from $3 desc, created_at desc
         limit 1",
        workspace,
        build_id,
        *identity
    );
    let Some(build) = found.fetch_optional(&mut *db).await? else { return Ok(()) };
    let Some(BuildStatus::Succeeded { report, .. }) = parse(build.result)? else { return Ok(()) };
    runs::begin(
        db,
        board,
        build.id,
        &report.board,
        Some(Real { contents, identity: *identity, replaces: None }),
    )
    .await
}

/// Lets the runs go on that the agent has kept through an outage, and that nobody has stopped or taken meanwhile.
pub async fn take_back(app: &App, agent: Uuid, held: &[Uuid]) -> Result<()> {
    let kept = sqlx::query_scalar!(
        "select id from boards
         where run_id = any($2) and agent_id is null and workspace_id = (select workspace_id from agents where id = $1)",
        agent,
        held
    );
    restart(app, agent, kept.fetch_all(&app.db).await?).await
}

/// Lets the runs go on whose firmware the agent sees, apart from those that it holds.
pub async fn resume(app: &App, agent: Uuid, held: &[Uuid]) -> Result<()> {
    let seen = sqlx::query_scalar!(
        "select id from boards where agent_id = $1 and state = 'stopped' and follows and seen = contents
           and build_id is not null and run_id <> all($2)",
        agent,
        held
    );
    restart(app, agent, seen.fetch_all(&app.db).await?).await
}

async fn restart(app: &App, agent: Uuid, boards: Vec<Uuid>) -> Result<()> {
    for board in boards {
        let mut tx = app.db.begin().await?;
        let changed = sqlx::query!(
            "update boards set state = 'starting', reason = null, agent_id = $2
             where id = $1 and follows and not active and build_id is not null and coalesce(agent_id, $2) = $2",
            board,
            agent
        );
        if changed.execute(&mut *tx).await?.rows_affected() > 0 {
            runs::announce(&mut tx, board).await?;
        }
        tx.commit().await?;
    }
    Ok(())
}

pub async fn progress(app: &App, agent: Uuid, run: Uuid, progress: Progress) -> Result<()> {
    let mut tx = app.db.begin().await?;
    let changed = sqlx::query_scalar!(
        "update boards set progress = $3 where run_id = $1 and agent_id = $2 and replaces is not null returning id",
        run,
        agent,
        serde_json::to_string(&progress)?
    );
    if let Some(board) = changed.fetch_optional(&mut *tx).await? {
        runs::tell_viewers(&mut tx, board).await?;
    }
    Ok(tx.commit().await?)
}

/// The order that starts a run or goes on with it. Nothing if the run is over, or cannot begin.
pub async fn follow(app: &App, workspace: Uuid, run: Uuid) -> Result<Option<ToAgent>> {
    let mut tx = app.begin_in(workspace).await?;
    let found = sqlx::query!(
        r#"select build_id as "build!", probe, contents, identity, replaces, batch, installed,
                  (select max(counter) from deploys where board_id = id and message is not null) as failed
           from boards where run_id = $1 and active and build_id is not null"#,
        run
    );
    let Some(row) = found.fetch_optional(&mut *tx).await? else { return Ok(None) };
    let (Some(Probe { serial, .. }), Some(contents)) = (parse(row.probe)?, parse(row.contents)?)
    else {
        return Ok(None);
    };
    let image =
        match images::read(app, &mut tx, workspace, row.build, row.identity.unwrap_or(run)).await {
            Err(error) if error.code() != ProblemCode::Unavailable => {
                runs::change(&mut tx, run, BoardState::Failed, Some(error.message())).await?;
                return Ok(tx.commit().await.map(|()| None)?);
            }
            image => image?,
        };
    tx.commit().await?;
    let firmware = tussock_api::probe::Firmware { contents, ..image.firmware() };
    let plan = match row.replaces {
        Some(replace) => {
            let plan =
                tokio::task::spawn_blocking(move || tussock_plan::plan(&image, replace)).await?;
            Some(Box::new(
                plan.ok_or_else(|| Error::internal("a real board has no flash algorithm"))?,
            ))
        }
        None => None,
    };
    let installed = parse(row.installed)?.map_or(1, |installed: Installed| installed.counter);
    let counter = installed.max(row.failed.unwrap_or(0) as u32);
    Ok(Some(ToAgent::Follow { run, serial, firmware, plan, sequence: row.batch as u64, counter }))
}
