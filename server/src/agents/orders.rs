//! What a run's orders mean for its agent and for its decoder.

use tussock_api::ProblemCode;
use tussock_api::agent::ToAgent;
use tussock_api::event::{Installed, Standing};
use tussock_update::host::Bundle;
use uuid::Uuid;

use crate::app::App;
use crate::artifacts::patiently;
use crate::deploys::kernels;
use crate::error::Result;
use crate::words::from_json;

/// The run's newest order, unless the board is done with it or it has been given up.
pub async fn newest(app: &App, run: Uuid) -> Result<Option<ToAgent>> {
    let found = sqlx::query!(
        r#"select counter, signed_order, message, installed, deploys.settings, firmware as "firmware!",
                  has_kernel, deploys.build_id, boards.workspace_id, identity, components is not null as "is_fleets!",
                  array(select (select bytes from workspace_packages
                                where workspace_id = boards.workspace_id and hash = value limit 1)
                        from jsonb_each_text(components)) as "packages!: Vec<Option<Vec<u8>>>"
           from boards join deploys on board_id = boards.id join builds on builds.id = deploys.build_id
           where run_id = $1 order by counter desc limit 1"#,
        run
    );
    let Some(row) = found.fetch_optional(&app.db).await? else { return Ok(None) };
    let (Some(order), None, counter) = (row.signed_order, row.message, row.counter as u32) else {
        return Ok(None);
    };
    if from_json(row.installed)?
        .is_some_and(|it: Installed| it.counter >= counter && it.standing != Standing::OnTrial)
    {
        return Ok(None);
    }
    // A package that is lost leaves the board to say that it lacks it.
    let mut packages: Vec<_> = row.packages.into_iter().chain([row.settings]).flatten().collect();
    if !row.is_fleets {
        let build = patiently(app, || app.artifacts.find(&row.firmware)).await.unwrap_or_default();
        packages.extend(Bundle::parse(&build).iter().flat_map(Bundle::packages).map(Vec::from));
    }
    if let Some(identity) = row.identity.filter(|_| row.has_kernel) {
        let board = (row.workspace_id, identity);
        match kernels::signed(app, &mut *app.db.acquire().await?, board, row.build_id).await {
            Err(error) if error.code() == ProblemCode::Unavailable => return Err(error),
            kernel => packages.extend(kernel),
        }
    }
    Ok(Some(ToAgent::Deploy { run, counter, order, packages }))
}

/// The digests of the builds whose code the board runs, is about to run or may go back to. The newest is last.
pub async fn builds(app: &App, run: Uuid) -> Result<Vec<String>> {
    let digests = sqlx::query_scalar!(
        r#"with board as (select id, workspace_id, running_counter, reported from boards where run_id = $1),
                near as (
                    select build_id, components from board join deploys on board_id = id
                    where counter in (running_counter,
                                      (select previous from deploys where board_id = id and counter = running_counter),
                                      (select max(counter) from deploys where board_id = id))),
                hashes as (
                    select value from near, jsonb_each_text(components)
                    union select value from board, jsonb_each_text(reported)),
                sources as (
                    select build_id from near
                    union select (select build_id from workspace_packages
                                  where workspace_id = board.workspace_id and hash = value order by created_at limit 1)
                          from board, hashes)
           select firmware as "firmware!" from sources join builds on id = build_id order by created_at"#,
        run
    );
    Ok(digests.fetch_all(&app.db).await?)
}
