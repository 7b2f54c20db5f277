//! The real boards that an agent has plugged in. A run on one goes on wherever its firmware is seen again.

use std::collections::BTreeMap;

use sqlx::PgConnection;
use tussock_api::agent::ToAgent;
use tussock_api::board::BoardState;
use tussock_api::build::BuildStatus;
use tussock_api::event::{Installed, Standing};
use tussock_api::probe::{Contents, Firmware, Probe, Progress};
use tussock_api::{ProblemCode, limits};
use tussock_board_spec::Board;
use uuid::Uuid;

use super::library::Stock;
use crate::app::App;
use crate::boards::runs::{self, Real};
use crate::boards::{images, sweep};
use crate::classes;
use crate::error::{Error, Result};
use crate::fleet::desired;
use crate::words::{from_json, one_line};

/// The workspace stays locked for as long as this many take.
const PROBES_AT_ONCE: usize = 32;
const IMPOSTOR: &str = "It claims the identity of a board that is running elsewhere. Flash it, which gives it its own.";

/// Takes the list of all that an agent has, and says whether any of it is another's.
pub async fn report(app: &App, agent: Uuid, probes: &[Probe]) -> Result<bool> {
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
    // Every computer has ports of the same names.
    let serial = |probe: &Probe| {
        if probe.can_flash || probe.is_remote {
            probe.serial.clone()
        } else {
            format!("{} on {}", probe.serial, holder.name)
        }
    };
    let mut probes: BTreeMap<_, _> =
        probes.iter().cloned().filter_map(fit_to_store).map(|it| (serial(&it), it)).collect();
    super::admission::dismiss_forgotten(&app.db, (holder.workspace, agent), &mut probes).await?;

    // An agent that connects again has mostly what it had, and that takes no lock.
    let held = sqlx::query!(
        r#"select id, serial as "serial!", probe from boards where agent_id = $1 and serial is not null"#,
        agent
    );
    for board in held.fetch_all(&app.db).await? {
        match probes.get(&board.serial) {
            Some(probe) if board.probe == Some(serde_json::to_string(probe)?) => {
                drop(probes.remove(&board.serial))
            }
            Some(_) => {}
            None => unplug(app, agent, board.id).await?,
        }
    }
    let mut is_contested = false;
    for some in Vec::from_iter(probes).chunks(PROBES_AT_ONCE) {
        // When a whole fleet joins, its users wait behind a few agents and not behind all.
        let _turn = app.meters.take_turn(holder.workspace).await;
        let mut tx = app.begin_in(holder.workspace).await?;
        sqlx::query!(
            "insert into boards (workspace_id, serial, name) select $1, new, new from unnest($2::text[]) as new
             where not exists (select from boards where workspace_id = $1 and serial = new)
             limit greatest(0, $3 - (select count(serial) from boards where workspace_id = $1))",
            holder.workspace,
            &Vec::from_iter(some.iter().map(|(serial, _)| serial.clone())),
            limits::REAL_BOARDS as i64
        )
        .execute(&mut *tx)
        .await?;
        for (serial, probe) in some {
            is_contested |= store(&mut tx, holder.workspace, agent, serial, probe).await?;
        }
        tx.commit().await?;
    }
    Ok(is_contested)
}

async fn unplug(app: &App, agent: Uuid, board: Uuid) -> Result<()> {
    let mut tx = app.db.begin().await?;
    let ours = sqlx::query!(
        "select id from boards where id = $1 and agent_id = $2 for no key update",
        board,
        agent
    );
    if ours.fetch_optional(&mut *tx).await?.is_some() {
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

/// Says whether the probe claims the serial number or the identity of a board that is still being heard elsewhere.
async fn store(
    db: &mut PgConnection,
    workspace: Uuid,
    agent: Uuid,
    serial: &str,
    probe: &Probe,
) -> Result<bool> {
    let borrower = classes::loans::lock_borrower(db, workspace, serial).await?;
    let workspace = borrower.unwrap_or(workspace);
    let found = sqlx::query!(
        r#"select id, agent_id, probe, contents, replaces, is_live(boards) as "is_live!", state = 'failed' as "has_failed!",
                  exists (select from agents where id = agent_id and connection is not null
                            and agents.workspace_id <> boards.workspace_id) as "is_with_lender!"
           from boards where workspace_id = $1 and serial = $2 for no key update"#,
        workspace,
        serial
    );
    let Some(board) = found.fetch_optional(&mut *db).await? else { return Ok(false) };
    let (text, seen) = (serde_json::to_string(probe)?, serde_json::to_string(&probe.contents)?);
    let is_anothers = board.agent_id.is_some_and(|holder| holder != agent);
    // A student's own agent cannot claim a lent board that the class's still has in good order.
    let is_on_hub = board.is_with_lender
        && borrower.is_none()
        && from_json(board.probe.clone())?.is_some_and(|it: Probe| it.trouble.is_none());
    // An agent lists a probe that a tab has open too, and finds it busy.
    if is_anothers && probe.trouble.is_some()
        || (board.agent_id, board.probe.as_ref()) == (Some(agent), Some(&text))
    {
        return Ok(false);
    } else if is_anothers && (board.is_live || is_on_hub) {
        return Ok(true);
    }
    // Nothing but a new call can begin a failed run again, since Flash needs one that goes on.
    let is_news = board.replaces.is_none()
        && (board.contents.as_ref() != Some(&seen) || probe.is_remote && board.has_failed);
    if is_news && is_impostor(db, workspace, agent, &probe.contents).await? {
        let probe = Probe {
            contents: Contents::Foreign,
            trouble: Some(IMPOSTOR.to_owned()),
            ..probe.clone()
        };
        return Box::pin(store(db, workspace, agent, serial, &probe)).await.map(|_| true);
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
    let may_go_on = probe.is_remote && !board.has_failed;
    if is_news && !(may_go_on && take_kernel(db, board.id, &probe.contents).await?) {
        adopt(db, workspace, board.id, &probe.contents).await?;
    }
    runs::announce(db, board.id).await?;
    Ok(false)
}

/// Says whether the board has only changed to a kernel that its run has ordered, or gone back from one. That run goes on.
async fn take_kernel(db: &mut PgConnection, board: Uuid, contents: &Contents) -> Result<bool> {
    let Contents::Tussock { build_id, identity } = contents else { return Ok(false) };
    let changed = sqlx::query!(
        "update boards set contents = seen where id = $1 and identity = $2 and exists (
             select from deploys join builds on builds.id = deploys.build_id where board_id = $1 and strpos(result, $3) > 0)",
        board,
        *identity,
        build_id
    );
    Ok(changed.execute(db).await?.rows_affected() > 0)
}

/// Boards that were flashed from one download share its build's ID as their identity, and are no impostors.
async fn is_impostor(
    db: &mut PgConnection,
    workspace: Uuid,
    agent: Uuid,
    contents: &Contents,
) -> Result<bool> {
    let Contents::Tussock { identity: Some(identity), .. } = contents else { return Ok(false) };
    let found = sqlx::query_scalar!(
        r#"select exists (select from boards where identity = $1 and workspace_id = $2 and agent_id <> $3 and is_live(boards))
                  and not exists (select from builds where id = $1) as "is_taken!""#,
        identity,
        workspace,
        agent
    );
    Ok(found.fetch_one(db).await?)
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
    let Some(BuildStatus::Succeeded { report, .. }) = from_json(build.result)? else {
        return Ok(());
    };
    desired::forsake(db, board, "The board came with other firmware.").await?;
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
         where run_id = any($2) and agent_id is null and (select workspace_id from agents where id = $1)
             in (workspace_id, (select workspace_id from boards as lender where lender.id = boards.lent_from))",
        agent,
        held
    );
    restart(app, agent, kept.fetch_all(&app.db).await?).await
}

/// Lets the runs go on whose firmware the agent sees, apart from those that it holds.
pub async fn resume(app: &App, agent: Uuid, held: &[Uuid]) -> Result<()> {
    let seen = sqlx::query_scalar!(
        r#"select id from boards where agent_id = $1 and serial is not null and state = 'stopped' and follows and seen = contents
             and build_id is not null and run_id <> all($2)
             -- A probe and a gateway can both reach one board.
             and not exists (select from board_keys join boards as other using (identity)
                             where identity = boards.identity and other.id <> boards.id and is_live(other))"#,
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
pub async fn follow(
    app: &App,
    run: Uuid,
    stock: &Stock,
    board: &'static Board,
) -> Result<Option<ToAgent>> {
    let found = sqlx::query!(
        r#"select workspace_id, build_id as "build!", probe, contents, identity, replaces, batch, installed,
                  (select max(counter) from deploys where board_id = id and message is not null) as failed
           from boards where run_id = $1 and active and build_id is not null"#,
        run
    );
    let Some(row) = found.fetch_optional(&app.db).await? else { return Ok(None) };
    let (Some(Probe { serial, is_remote, .. }), Some(contents)) =
        (from_json(row.probe)?, from_json(row.contents)?)
    else {
        return Ok(None);
    };
    let prepare = async {
        let firmware = Firmware { contents, ..stock.firmware(app, board).await?.clone() };
        let Some(replace) = row.replaces else { return Ok((firmware, None)) };
        let mut tx = app.begin_in(row.workspace_id).await?;
        let (workspace, identity) = (row.workspace_id, row.identity.unwrap_or(run));
        let mut image = images::read(app, &mut tx, workspace, row.build, identity).await?;
        super::admission::enrol(app, &mut tx, workspace, identity, row.build, &mut image).await?;
        tx.commit().await?;
        let plan = tokio::task::spawn_blocking(move || tussock_plan::plan(&image, replace)).await?;
        let plan = plan.ok_or_else(|| Error::internal("a real board has no flash algorithm"))?;
        Ok::<_, Error>((firmware, Some(Box::new(plan))))
    };
    let (firmware, plan) = match prepare.await {
        Err(error) if error.code() != ProblemCode::Unavailable => {
            return sweep::change_each(app, vec![run], BoardState::Failed, error.message())
                .await
                .map(|()| None);
        }
        prepared => prepared?,
    };
    // A kernel's trial outlasts a gateway's restart, and is confirmed once its order is sent again.
    let is_open = |it: &Installed| is_remote && it.standing == Standing::OnTrial;
    let installed = from_json(row.installed)?
        .map_or(1, |it: Installed| it.counter.saturating_sub(is_open(&it).into()));
    let counter = installed.max(row.failed.unwrap_or(0) as u32);
    Ok(Some(ToAgent::Follow { run, serial, firmware, plan, sequence: row.batch as u64, counter }))
}
