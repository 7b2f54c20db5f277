//! Restoring a backup. All of the file is checked before the database changes, and that changes in one transaction.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use serde_json::Value;
use sqlx::PgPool;
use tokio::process::Command;
use tussock_api::limits::FIRMWARE_BYTES;
use tussock_api::project::BIN_DAYS;
use zip::ZipArchive;

use super::{Contents, DATABASE, DESCRIPTION, Description, FIRMWARE, FORMAT, run};
use crate::artifacts::{Artifacts, digest_of};
use crate::database::{Database, MIGRATIONS, SERVER};
use crate::vault::{self, Vault};
use crate::{Config, postgres};

const DESCRIPTION_BYTES: u64 = 1 << 20;
/// How long whatever is in a bin stays there at least.
const BIN_GRACE_DAYS: u32 = 7;

type Archive = ZipArchive<BufReader<File>>;

/// Fills an installation that has nobody's work, and whose servers are stopped. It keeps its own secret key.
pub async fn restore(mut config: Config, from: &Path) -> Result<Contents> {
    let file = File::open(from).with_context(|| format!("Cannot read {}", from.display()))?;
    let damaged =
        || format!("{} is damaged, or is no backup of Tussock's. Use another copy", from.display());
    let mut zip = ZipArchive::new(BufReader::new(file)).with_context(damaged)?;
    let described: Value = read(&mut zip, DESCRIPTION, DESCRIPTION_BYTES)
        .and_then(|bytes| Ok(serde_json::from_slice(&bytes)?))
        .with_context(damaged)?;
    let newest = MIGRATIONS.iter().map(|migration| migration.version).max();
    ensure!(
        described["format"].as_u64() <= Some(FORMAT.into())
            && described["migration"].as_i64() <= newest,
        "The backup is of a newer Tussock, version {}. Restore it with that one.",
        described["version"]
    );
    let description: Description = serde_json::from_value(described).with_context(damaged)?;
    config.old_secret_key = description.secret_key.clone().or(config.old_secret_key);
    if let Some(sealed) = description.sealed_key {
        Vault::unlock(&hex::decode(sealed).with_context(damaged)?, &config)?;
    }

    let database = Database::visit(&config).await?;
    let restored = async {
        require_empty(&database.pool).await?;
        require_suitable_client(&database.pool).await?;
        // The data folder has room for a database, which the folder for temporary files may not.
        let mut dump = tempfile::tempfile_in(&config.data).or_else(|_| tempfile::tempfile())?;
        io::copy(&mut zip.by_name(DATABASE).with_context(damaged)?, &mut dump)
            .with_context(damaged)?;
        dump.rewind()?;
        let artifacts = Artifacts::open(&config).await?;
        for index in 0..zip.len() {
            let name = zip.by_index(index).with_context(damaged)?.name()?.into_owned();
            let Some(digest) = name.strip_prefix(FIRMWARE) else { continue };
            let bytes = read(&mut zip, &name, FIRMWARE_BYTES as u64).with_context(damaged)?;
            let bytes = Bytes::from(bytes);
            ensure!(digest_of(bytes.clone()).await? == digest, "{}.", damaged());
            artifacts.put_listed(digest, bytes).await?;
        }
        let mut pg_restore = database.client("pg_restore")?;
        description.secret_key.map(|key| vault::keep_restored_key(&config, key)).transpose()?;
        sqlx::raw_sql("drop schema public cascade; create schema public")
            .execute(&database.pool)
            .await?;
        run(pg_restore
            .args(["--single-transaction", "--no-owner", "--no-acl", "--schema=public"])
            .stdin(dump))
        .await?;
        database.upgrade().await?;
        allow_for_lost_time(&database.pool).await?;
        Vault::open(&database.pool, &config).await?;
        sqlx::raw_sql("analyze").execute(&database.pool).await?;
        Ok(description.contents)
    };
    let restored = restored.await;
    database.close().await?;
    restored
}

/// Boards may have moved on since the backup, and must not be taken back to it. Nor may its age expire anyone's work.
async fn allow_for_lost_time(db: &PgPool) -> Result<()> {
    let changes = sqlx::query(
        "with paused as (
             update rollouts set state = 'paused',
                 reason = 'It was restored from a backup. Resume it unless its boards have had something newer since.'
             where state = 'running'
                or state = 'completed' and exists (select from targets where rollout_id = rollouts.id and is_open)),
         boards as (update boards set is_restored = true where serial is not null),
         guests as (
             update credentials set used_at = now()
             where token_name is null and account_id in (select id from accounts where name is null))
         update projects set deleted_at = now() - make_interval(days => $1)
         where deleted_at < now() - make_interval(days => $1)",
    );
    changes.bind((BIN_DAYS - BIN_GRACE_DAYS).cast_signed()).execute(db).await?;
    Ok(())
}

/// From 17 on, `pg_restore` sets a parameter that an older Postgres does not know, and would fail after the tables are gone.
async fn require_suitable_client(db: &PgPool) -> Result<()> {
    let server = sqlx::query_scalar("select current_setting('server_version_num')::int / 10000");
    let server: i32 = server.fetch_one(db).await?;
    let said =
        Command::new(postgres::find_program("pg_restore")?).arg("--version").output().await?;
    let said = String::from_utf8_lossy(&said.stdout);
    let client = said.split(|it: char| !it.is_ascii_digit()).find_map(|it| it.parse::<i32>().ok());
    ensure!(
        server >= 17 || client < Some(17),
        "This is Postgres {server}, into which {} cannot restore. Use Postgres 17 or newer, or the clients of {server} for both the backup and the restore.",
        said.trim()
    );
    Ok(())
}

fn read(zip: &mut Archive, name: &str, most: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    zip.by_name(name)?.take(most + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// One that has been started has its tables, and may have its first administrator.
async fn require_empty(db: &PgPool) -> Result<()> {
    let facts = sqlx::query_as(
        "select exists (select from pg_stat_activity where datname = current_database() and application_name = $1),
                array(select tablename::text from pg_tables where schemaname = 'public' and tablename <> '_sqlx_migrations')",
    );
    let (is_served, tables): (bool, Vec<String>) = facts.bind(SERVER).fetch_one(db).await?;
    ensure!(!is_served, "A server is using this installation. Stop it first.");
    for table in &tables {
        let is_ours =
            MIGRATIONS.iter().any(|it| it.sql.as_str().contains(&format!(" table {table} (")));
        ensure!(
            is_ours,
            "The database has another program's table, {table}. Name an empty one in DATABASE_URL."
        );
    }
    if !tables.is_empty() {
        let is_used = sqlx::query_scalar(
            "select exists (select from projects) or exists (select from boards) or exists (select from classes)
                 or exists (select from accounts where name is not null offset 1)",
        );
        let is_used: bool = is_used.fetch_one(db).await?;
        ensure!(
            !is_used,
            "This installation has people's work, which a restore would replace. Choose an empty one."
        );
    }
    Ok(())
}
