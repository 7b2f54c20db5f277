//! Virtual boards that belong to a fleet, so that all of it can be tried without hardware.

use axum::Json;
use axum::extract::State;
use sqlx::PgPool;
use tussock_api::agent::{Input, Power, ToAgent};
use tussock_api::fleet::NewVirtualBoards;
use tussock_api::{ProblemCode, limits};
use uuid::Uuid;

use crate::accounts::Caller;
use crate::app::App;
use crate::boards::runs;
use crate::builds;
use crate::error::{Error, Result};
use crate::http::{Payload, checked_name};
use crate::hub::{self, Delivery, Recipient};
use crate::words::{count, word};
use crate::workspaces::audit;

/// Adds virtual boards to the fleet, and starts them
#[utoipa::path(post, path = "/fleet/virtual-boards", request_body = NewVirtualBoards, responses((status = 200, body = [String])))]
pub async fn add_virtual_boards(
    State(app): State<App>,
    caller: Caller,
    Payload(new): Payload<NewVirtualBoards>,
) -> Result<Json<Vec<Uuid>>> {
    let group = checked_name(&new.group)?;
    let mut tx = app.begin_in(caller.workspace).await?;
    let report = builds::succeeded(&mut *tx, caller.workspace, new.build).await?.report;
    let present = sqlx::query_scalar!(
        r#"select count(*) as "count!" from fleet_boards where workspace_id = $1 and serial is null"#,
        caller.workspace
    );
    let room = (limits::FLEET_VIRTUAL_BOARDS as i64 - present.fetch_one(&mut *tx).await?).max(0);
    if new.count == 0 {
        return Err(Error::invalid("Add at least one board."));
    } else if i64::from(new.count) > room {
        let most = limits::FLEET_VIRTUAL_BOARDS;
        let message = format!(
            "A fleet has at most {most} virtual boards, and this one has room for {room} more. Add fewer, or remove some."
        );
        return Err(Error::new(ProblemCode::Quota, message));
    }
    let ids = sqlx::query_scalar!(
        "insert into boards (workspace_id, name, group_name, visited_at)
         select $1, numbered, $2, now()
         from generate_series(1, $4::integer) as number, concat($2::text, '-', to_char(number, 'FM99900')) as numbered
         where numbered not in (select name from fleet_boards where workspace_id = $1)
         order by number limit $3 returning id",
        caller.workspace,
        group,
        i64::from(new.count),
        (limits::REAL_BOARDS + limits::FLEET_VIRTUAL_BOARDS) as i32
    );
    let ids = ids.fetch_all(&mut *tx).await?;
    for id in &ids {
        runs::begin(&mut tx, *id, new.build, &report.board, None).await?;
    }
    audit::record(&mut *tx, &caller, "board.add", group, &count(new.count, "virtual board"))
        .await?;
    tx.commit().await?;
    Ok(Json(ids))
}

/// Says whether the board is a fleet's virtual one, and does nothing to any other.
pub async fn switch_power(app: &App, caller: &Caller, id: Uuid, power: Power) -> Result<bool> {
    let refuse = |message| Err(Error::new(ProblemCode::WrongState, message));
    let mut tx = app.begin_in(caller.workspace).await?;
    let board = sqlx::query!(
        r#"update boards set visited_at = now() where id = $1 and project_id is null and serial is null
           returning state, run_id as "run!", build_id, board_type as "board_type!""#,
        id
    );
    let Some(board) = board.fetch_optional(&mut *tx).await? else { return Ok(false) };
    match (board.state.as_str(), &power, board.build_id) {
        ("running", ..) => {
            let order = ToAgent::Input { run: board.run, input: Input::Power(power) };
            hub::deliver(&mut *tx, Delivery { to: Recipient::Run(board.run), order }).await?;
        }
        ("starting", Power::On, _) => {}
        // Its flash went with its emulator. It keeps its desired set, and so catches up.
        (_, Power::On, Some(build)) => {
            sqlx::query!(
        "update targets set state = 'pending', is_silent = false, installed_at = null, first_counter = null, last_counter = null
         where board_id = $1 and (state in ('updating', 'soaking') or is_silent)", id).execute(&mut *tx).await?;
            runs::begin(&mut tx, id, build, &board.board_type, None).await?
        }
        (_, Power::On, None) => {
            return refuse("The board's project has been deleted. Remove it, and add another.");
        }
        _ => return refuse("The board is not running. Switch it on, and wait until it is online."),
    }
    super::audit_board(&mut tx, caller, id, "board.power", &word(power)).await?;
    tx.commit().await?;
    Ok(true)
}

/// Keeps them from being stopped as idle.
pub async fn visit(db: &PgPool, workspace: Uuid) -> Result<()> {
    sqlx::query!(
        "update boards set visited_at = now() where id in (
             select id from boards where workspace_id = $1 and serial is null and visited_at < now() - interval '1 minute'
             for no key update skip locked)",
        workspace
    )
    .execute(db)
    .await?;
    Ok(())
}
