//! Lends a workspace's real boards to the students who sit by them.
//!
//! A loan is a second row for the board, at the student's desk, to which its agent is moved. Every check by
//! workspace then keeps other students away from it, and its trace ends with the loan.

use sqlx::PgConnection;
use uuid::Uuid;

use crate::app::lock_workspace;
use crate::boards::runs;
use crate::error::Result;
use crate::fleet::desired;
use crate::hub::{self, Topic};

pub async fn lock_desks(db: &mut PgConnection, class: Uuid) -> Result<()> {
    sqlx::query!("select id from workspaces where id in (select desk_id from students where class_id = $1) for no key update", class)
        .fetch_all(db)
        .await?;
    Ok(())
}

/// Locks and names the desk to which a workspace has lent that board, if it has. The workspace must be locked.
pub async fn lock_borrower(
    db: &mut PgConnection,
    workspace: Uuid,
    serial: &str,
) -> Result<Option<Uuid>> {
    let desk = sqlx::query_scalar!(
        "select workspaces.id from boards as own join boards as lent on lent.lent_from = own.id
         join workspaces on workspaces.id = lent.workspace_id
         where own.workspace_id = $1 and own.serial = $2 for no key update of workspaces",
        workspace,
        serial
    );
    Ok(desk.fetch_optional(db).await?)
}

/// Ends and begins loans until each board is with whoever has its seat in the class that has the boards. The
/// workspace must be locked.
pub async fn settle(db: &mut PgConnection, workspace: Uuid) -> Result<()> {
    let changes = sqlx::query!(
        r#"select own.id, lent.id as "loan?", lent.workspace_id as "borrower?", desk_id as "sitter?"
           from boards as own
           left join boards as lent on lent.lent_from = own.id
           left join (students join classes on classes.id = class_id and has_boards and classes.workspace_id = $1)
               on fold(students.seat) = fold(own.seat)
           where own.workspace_id = $1 and own.serial is not null and lent.workspace_id is distinct from desk_id"#,
        workspace
    );
    let changes = changes.fetch_all(&mut *db).await?;
    // Each desk is locked before any board, as a student's own request would.
    for desk in Vec::from_iter(changes.iter().flat_map(|it| [it.borrower, it.sitter]).flatten()) {
        lock_workspace(db, desk).await?;
    }
    for change in changes {
        if let Some(loan) = change.loan {
            end(db, workspace, change.id, loan).await?;
        }
        if let Some(desk) = change.sitter {
            begin(db, change.id, desk).await?;
        }
    }
    Ok(())
}

/// If the student's own laptop holds the board, it does not come back with it.
async fn end(db: &mut PgConnection, workspace: Uuid, board: Uuid, loan: Uuid) -> Result<()> {
    let holder = sqlx::query_scalar!(
        "with ended as (delete from boards where id = $2 returning agent_id, probe, seen)
         update boards set probe = ended.probe, seen = ended.seen, reason = null,
             agent_id = (select id from agents where id = ended.agent_id and workspace_id = $3)
         from ended where id = $1 returning ended.agent_id",
        board,
        loan,
        workspace
    );
    let holder = holder.fetch_optional(&mut *db).await?.flatten();
    hub::notify_all(&mut *db, holder.map(Topic::Agent).into_iter().chain([Topic::Board(loan)]))
        .await?;
    runs::announce(db, board).await
}

/// A desk at which the board has been plugged in has a row for it already.
async fn begin(db: &mut PgConnection, board: Uuid, desk: Uuid) -> Result<()> {
    let loan = sqlx::query_scalar!(
        "with own as (select * from boards where id = $1 for no key update)
         insert into boards as old (workspace_id, serial, name, lent_from, agent_id, probe, seen)
         select $2, serial, name, id, agent_id, probe, seen from own
         on conflict (workspace_id, serial) do update
         set lent_from = $1, agent_id = coalesce(old.agent_id, excluded.agent_id),
             probe = case when old.agent_id is null then excluded.probe else old.probe end,
             seen = case when old.agent_id is null then excluded.seen else old.seen end
         returning id",
        board,
        desk
    );
    let loan = loan.fetch_one(&mut *db).await?;
    let reason = "The board is lent to a student.";
    desired::forsake(db, board, reason).await?;
    runs::lose_holder(db, board, reason).await?;
    runs::announce(db, loan).await
}
