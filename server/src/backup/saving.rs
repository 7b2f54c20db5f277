//! Taking a backup. Servers go on working meanwhile, and it holds what was there at one moment.

use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::{Contents, DATABASE, DESCRIPTION, Description, FIRMWARE, FORMAT, run};
use crate::Config;
use crate::artifacts::{Artifacts, REMOVAL_LOCK};
use crate::database::Database;
use crate::vault::{self, Vault};

const NOTHING: &str = "Give the server's own --data and DATABASE_URL";

/// Writes a file that only its owner can read, and that has its name only once it is whole.
///
/// A secret key that the server made for itself goes into it if `with_key` is set. One that was configured never does.
pub async fn back_up(config: Config, to: &Path, with_key: bool) -> Result<Contents> {
    ensure!(!to.exists(), "{} is there already. Choose another name.", to.display());
    ensure!(config.has_database(), "{} has no database. {NOTHING}.", config.data.display());
    let folder = std::path::absolute(to)?.with_file_name("");
    let cannot_write = || format!("Cannot write {}", to.display());
    let file = tempfile::NamedTempFile::new_in(&folder).with_context(cannot_write)?;
    // It is not upgraded, so that a newer version can take the backup from which the older one would come back.
    let database = Database::visit(&config).await?;
    let written =
        write(&config, &database, BufWriter::new(file.as_file()), &folder, with_key).await;
    database.close().await?;
    let contents = written?;
    file.as_file().sync_all()?;
    file.persist_noclobber(to).with_context(cannot_write)?;
    Ok(contents)
}

async fn write(
    config: &Config,
    database: &Database,
    to: impl Write + Seek,
    scratch: &Path,
    with_key: bool,
) -> Result<Contents> {
    let artifacts = Artifacts::open(config).await?;
    let mut holder = database.pool.begin().await?;
    sqlx::query("select pg_advisory_xact_lock_shared($1)")
        .bind(REMOVAL_LOCK)
        .execute(&mut *holder)
        .await?;
    let mut tx =
        database.pool.begin_with("begin isolation level repeatable read read only").await?;
    // These are not checked against today's tables, since they must suit every version's.
    let facts = sqlx::query_as(
        "select pg_export_snapshot(), (select max(version) from _sqlx_migrations), (select count(*) from projects),
                substr(to_jsonb(installation) ->> 'sealed_key', 3),
                array(select distinct firmware from builds where firmware is not null)
         from installation",
    );
    let (snapshot, migration, projects, sealed_key, digests): (
        String,
        i64,
        i64,
        Option<String>,
        Vec<String>,
    ) = facts
        .fetch_one(&mut *tx)
        .await
        .with_context(|| format!("The database is not Tussock's. {NOTHING}"))?;

    let mut dump = tempfile::tempfile_in(scratch)?;
    let options =
        ["--format=custom", "--no-owner", "--no-acl", "--schema=public", "--snapshot", &snapshot];
    run(database.client("pg_dump")?.args(options).stdout(dump.try_clone()?)).await?;
    tx.commit().await?;
    let (mut zip, packed) =
        (ZipWriter::new(to), SimpleFileOptions::default().compression_level(Some(1)));
    zip.start_file(
        DATABASE,
        SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true),
    )?;
    dump.rewind()?;
    io::copy(&mut dump, &mut zip)?;

    let sealed = hex::decode(sealed_key.as_deref().unwrap_or_default())?;
    let secret_key = vault::stored_secret_key(config)?
        .filter(|key| with_key && Vault::is_opened_by(&sealed, key));
    let mut contents = Contents {
        projects: projects as u64,
        has_secret_key: secret_key.is_some(),
        ..Contents::default()
    };
    for digest in digests {
        let Some(bytes) = artifacts.find(&digest).await? else {
            contents.lost_files += 1;
            continue;
        };
        zip.start_file(format!("{FIRMWARE}{digest}"), packed)?;
        zip.write_all(&bytes)?;
        contents.firmware_files += 1;
    }
    ensure!(
        contents.firmware_files > 0 || contents.lost_files == 0,
        "The store has none of the builds' firmware. Give the server's own --data and TUSSOCK_S3_URL, or if it is lost, build any project first."
    );
    holder.commit().await?;
    let version = env!("CARGO_PKG_VERSION").to_owned();
    let description =
        Description { format: FORMAT, version, migration, sealed_key, secret_key, contents };
    zip.start_file(DESCRIPTION, packed)?;
    serde_json::to_writer_pretty(&mut zip, &description)?;
    zip.finish()?.flush()?;
    Ok(description.contents)
}
