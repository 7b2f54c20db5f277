//! Which builds go. Only spare ones do, and only under their workspace's lock, since a release or a deploy may be taking one.

use sqlx::PgConnection;
use tussock_api::limits;
use uuid::Uuid;

use crate::app::App;
use crate::error::Result;

/// Drops a project's oldest builds, past the most that it keeps.
pub async fn trim(db: &mut PgConnection, project: Uuid) -> Result<()> {
    sqlx::query!(
        "delete from builds
         where id in (select id from builds where project_id = $1 order by created_at desc offset $2)
           and id in (select id from spare_builds where project_id = $1)",
        project,
        limits::BUILDS as i64
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Drops builds by their age, but for each project's newest.
pub async fn forget_old(app: &App) -> Result<()> {
    let old = sqlx::query!(
        r#"select workspace_id, array_agg(spare.id) as "builds!" from spare_builds as spare join projects on projects.id = project_id
           where created_at < now() - make_interval(days => $1)
             and exists (select from builds where project_id = spare.project_id and created_at > spare.created_at and check_run_id is null)
           group by workspace_id limit 1000"#,
        app.config.build_days.cast_signed()
    );
    for row in old.fetch_all(&app.db).await? {
        let mut tx = app.begin_in(row.workspace_id).await?;
        sqlx::query!(
            "delete from builds where id in (select id from spare_builds where id = any($1))",
            &row.builds
        )
        .execute(&mut *tx)
        .await?;
        tx.commit().await?;
    }
    Ok(())
}
