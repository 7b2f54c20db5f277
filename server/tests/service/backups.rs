//! What a restore refuses. `tests/system` restores a fleet.

use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tussock_api::deploy::SigningKey;
use tussock_api::project::BinnedProject;
use tussock_server::{Config, Server, back_up, restore};

use crate::support::{Service, config};

async fn refusal(config: &Config, file: &Path) -> String {
    format!("{:#}", restore(config.clone(), file).await.unwrap_err())
}

fn cut_dump_short(from: &Path, to: &Path) {
    let mut old = zip::ZipArchive::new(fs::File::open(from).unwrap()).unwrap();
    let mut new = zip::ZipWriter::new(fs::File::create(to).unwrap());
    for index in 0..old.len() {
        let entry = old.by_index(index).unwrap();
        let name = entry.name().unwrap().into_owned();
        let length = entry.size() / if name == "database.dump" { 2 } else { 1 };
        new.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        io::copy(&mut entry.take(length), &mut new).unwrap();
    }
    new.finish().unwrap();
}

#[tokio::test]
async fn a_restore_takes_a_whole_backup_its_key_and_an_empty_installation_or_changes_nothing() {
    let (service, folder) = (Service::start().await, tempfile::tempdir().unwrap());
    let user = service.user("olga").await;
    let project = user.new_project().await;
    let build = user.build(&project, false).await.id;
    service.runner().build_next(b"firmware").await;
    let (project, key) =
        (user.reopen(&project).await, user.get("/signing-key").await.json::<SigningKey>());
    let guest = service.guest().await;
    let binned = guest.new_project().await.id;
    let long_ago = format!(
        "create schema other; create table other.grades ();
         update projects set deleted_at = now() - interval '1 year' where id = '{binned}';
         update credentials set used_at = now() - interval '1 year'
         where account_id in (select id from accounts where name is null)"
    );
    service.sql(&long_ago).await;
    let [file, copy] = ["backup.zip", "copy.zip"].map(|name| folder.path().join(name));
    let contents = back_up(service.config.clone(), &file, false).await.unwrap();
    assert_eq!(
        (contents.projects, contents.firmware_files, contents.has_secret_key),
        (2, 1, false)
    );
    assert_eq!(fs::metadata(&file).unwrap().mode() & 0o777, 0o600);
    assert!(back_up(service.config.clone(), &file, true).await.is_err());
    assert!(back_up(config(folder.path()), &copy, true).await.is_err() && !copy.exists());

    assert!(refusal(&service.config, &file).await.contains("Stop it first"));
    let Service { server, config: used, data } = service;
    server.shutdown().await.unwrap();
    assert!(refusal(&used, &file).await.contains("people's work"));

    // It has been started once, and so has tables, an administrator and a key of its own.
    let new =
        Service::start_with(|config| config.admin_password = Some("the first password".into()))
            .await;
    new.sql("create schema other").await;
    new.sql("create database shared").await;
    let mut shared = used.clone();
    shared.database_url = Some(new.database_url().replace("///postgres", "///shared"));
    let other = sqlx::PgPool::connect(shared.database_url.as_ref().unwrap()).await.unwrap();
    sqlx::raw_sql("create table installation (); create table grades ()")
        .execute(&other)
        .await
        .unwrap();
    assert!(refusal(&shared, &file).await.contains("another program's table, grades"));
    other.close().await;
    let Service { server, config: mut empty, data: _data } = new;
    server.shutdown().await.unwrap();
    assert!(refusal(&empty, &file).await.contains("another secret key"));
    empty.old_secret_key =
        Some(fs::read_to_string(data.path().join("secret-key")).unwrap().trim().into());
    let whole = fs::read(&file).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&[][..], &whole[..whole.len() - 30], &flipped] {
        fs::write(&copy, damaged).unwrap();
        assert!(refusal(&empty, &copy).await.contains("is damaged"));
    }
    // One that ends half way through the database can be done again.
    cut_dump_short(&file, &copy);
    assert!(refusal(&empty, &copy).await.contains("pg_restore"));

    assert_eq!(restore(empty.clone(), &file).await.unwrap(), contents);
    empty.old_secret_key = None;
    let server = Server::start(empty).await.unwrap();
    let user = user.at(&server.url());
    assert_eq!(
        (user.reopen(&project).await, user.get("/signing-key").await.json()),
        (project, key)
    );
    assert_eq!(user.get(&format!("/builds/{build}/firmware")).await.ok().body, b"firmware");
    let bin: Vec<BinnedProject> = guest.at(&server.url()).get("/bin").await.json();
    let a_month_ago = SystemTime::now() - Duration::from_hours(24 * 30);
    assert!(UNIX_EPOCH + Duration::from_millis(bin[0].deleted_ms as u64) > a_month_ago);
    server.shutdown().await.unwrap();
}
