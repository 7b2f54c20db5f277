//! The administrators that no other has made.

use anyhow::anyhow;
use sqlx::{PgConnection, PgPool};
use tussock_api::ProblemCode;
use tussock_api::administration::IssuedPassword;
use uuid::Uuid;

use super::accounts::replace_password;
use crate::Config;
use crate::accounts::{password, sessions};
use crate::database::Database;
use crate::error::Result;
use crate::http::checked_name;

const FIRST_NAME: &str = "admin";

/// Makes the account `admin` while there is no administrator. One that has that name already may be anyone's.
pub async fn ensure_administrator(db: &PgPool, password: String) -> Result<()> {
    let mut tx = db.begin().await?;
    // Replicas start together.
    sqlx::query!("select id from installation for update").fetch_one(&mut *tx).await?;
    let any = sqlx::query!("select id from accounts where is_administrator limit 1");
    if any.fetch_optional(&mut *tx).await?.is_some() {
        return Ok(());
    }
    let account = sessions::create_guest(&mut tx).await?.id;
    match sessions::name_guest(&mut tx, account, FIRST_NAME, &password::hash(password).await?).await
    {
        Err(error) if error.code() == ProblemCode::NameTaken => {
            tracing::warn!(
                "Someone has the name `{FIRST_NAME}`. Make an administrator with `tussock admin NAME`."
            );
            return Ok(());
        }
        named => named?,
    }
    promote(&mut tx, account).await?;
    Ok(tx.commit().await?)
}

/// Makes the account with that name, which may be new, an administrator with a random password.
pub async fn appoint_administrator(config: Config, name: &str) -> anyhow::Result<IssuedPassword> {
    let database = Database::visit(&config).await?;
    database.upgrade().await?;
    let appointed = appoint(&database.pool, name).await;
    database.close().await?;
    appointed.map_err(|error| anyhow!("{}", error.message()))
}

async fn appoint(db: &PgPool, name: &str) -> Result<IssuedPassword> {
    let (name, (password, hash)) = (checked_name(name)?, password::generate().await?);
    let mut tx = db.begin().await?;
    let known = sqlx::query_scalar!(
        "select id from accounts where name_key = $1",
        sessions::name_key(name)
    );
    let account = match known.fetch_optional(&mut *tx).await? {
        Some(account) => account,
        None => {
            let account = sessions::create_guest(&mut tx).await?.id;
            sessions::name_guest(&mut tx, account, name, &hash).await?;
            account
        }
    };
    let name = replace_password(&mut tx, account, &hash).await?;
    promote(&mut tx, account).await?;
    tx.commit().await?;
    Ok(IssuedPassword { account, name, password })
}

async fn promote(db: &mut PgConnection, account: Uuid) -> Result<()> {
    sqlx::query!(
        "update accounts set is_administrator = true, is_disabled = false where id = $1",
        account
    )
    .execute(db)
    .await?;
    Ok(())
}
