//! Encryption at rest. A random key seals signing keys, and is itself in the database only as sealed by the secret
//! key. So changing the secret key rewrites one row, and servers that still have the old one go on working.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use sqlx::PgPool;

use crate::Config;
use crate::accounts::secret;

/// The first byte of whatever is sealed.
const FORMAT: u8 = 1;
const OWN_KEY: &[u8] = b"vault key";

pub struct Vault(LessSafeKey);

impl Vault {
    /// Opens the database's vault, or makes it.
    pub async fn open(db: &PgPool, config: &Config) -> Result<Self> {
        let mut tx = db.begin().await?;
        let sealed = sqlx::query_scalar!("select sealed_key from installation for update");
        let sealed = sealed.fetch_one(&mut *tx).await?;
        let key = sealed.map(|sealed| Self::unlock(&sealed, config)).transpose()?;
        if key == Some(None) {
            tracing::warn!("discarding the signing keys, so every board must be flashed again");
            sqlx::raw_sql("delete from signing_keys; delete from board_keys")
                .execute(&mut *tx)
                .await?;
        }
        let key = key.flatten().unwrap_or_else(|| secret::random::<32>().into());
        let secret = match secret_key(config)? {
            Some(secret) => secret,
            None => store(&key_file(config), secret::generate()).with_context(|| {
                format!(
                    "Cannot write {}. Set TUSSOCK_SECRET_KEY, or choose another folder with --data",
                    key_file(config).display()
                )
            })?,
        };
        sqlx::query!(
            "update installation set sealed_key = $1",
            Self::of_secret(&secret).seal(OWN_KEY, &key)
        )
        .execute(&mut *tx)
        .await?;
        let vault = Self::new(&key);
        // A migration has no key, and so leaves those from before the vault as they were.
        let bare =
            sqlx::query!("select id, key_id, seed from signing_keys where octet_length(seed) = 32");
        for row in bare.fetch_all(&mut *tx).await? {
            let sealed = vault.seal(&seed_label(row.key_id as u32), &row.seed);
            sqlx::query!("update signing_keys set seed = $2 where id = $1", row.id, sealed)
                .execute(&mut *tx)
                .await?;
        }
        tx.commit().await?;
        std::fs::remove_file(restored_key_file(config)).ok();
        Ok(vault)
    }

    /// The vault's own key, by the present secret key or the old one. Nothing if it is lost, and has been given up.
    pub fn unlock(sealed: &[u8], config: &Config) -> Result<Option<Vec<u8>>> {
        let secrets = [
            secret_key(config)?,
            config.old_secret_key.clone(),
            stored_secret_key(config)?,
            read(&restored_key_file(config))?,
        ];
        let key = secrets
            .iter()
            .flatten()
            .find_map(|secret| Self::of_secret(secret).unseal(OWN_KEY, sealed));
        // It names this one loss, so a variable that is left behind cannot turn a later mistake into another.
        let code = format!("lost-{}", hex::encode(&secret::hash(&hex::encode(sealed))[..4]));
        ensure!(
            key.is_some() || config.discard_keys.as_ref() == Some(&code),
            "The signing keys were encrypted with another secret key. Give that as TUSSOCK_SECRET_KEY, or as \
             TUSSOCK_OLD_SECRET_KEY to replace it, or put {} back. If it is lost for good, stop every server \
             and set TUSSOCK_DISCARD_KEYS={code} to keep everything else, but every board must then be flashed again.",
            key_file(config).display()
        );
        Ok(key)
    }

    /// Whether the vault's own key was sealed by that one.
    pub fn is_opened_by(sealed: &[u8], secret: &str) -> bool {
        Self::of_secret(secret).unseal(OWN_KEY, sealed).is_some()
    }

    fn new(key: &[u8]) -> Self {
        Vault(LessSafeKey::new(
            UnboundKey::new(&CHACHA20_POLY1305, key).expect("a key has 32 bytes"),
        ))
    }

    fn of_secret(secret: &str) -> Self {
        Self::new(&secret::hash(&format!("tussock secret key {secret}")))
    }

    /// It opens only with the same label.
    pub fn seal(&self, label: &[u8], bytes: &[u8]) -> Vec<u8> {
        let (nonce, mut bytes) = (secret::random::<NONCE_LEN>(), bytes.to_vec());
        let sealed = self.0.seal_in_place_append_tag(
            Nonce::assume_unique_for_key(nonce),
            Aad::from(label),
            &mut bytes,
        );
        sealed.expect("it is short");
        [&[FORMAT][..], &nonce, &bytes].concat()
    }

    pub fn unseal(&self, label: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, bytes) = sealed.strip_prefix(&[FORMAT])?.split_first_chunk()?;
        let (nonce, mut bytes) = (Nonce::assume_unique_for_key(*nonce), bytes.to_vec());
        Some(self.0.open_in_place(nonce, Aad::from(label), &mut bytes).ok()?.to_vec())
    }
}

/// It does not name the workspace, since a guest's keys move to the account that it signs in to.
pub fn seed_label(key_id: u32) -> Vec<u8> {
    format!("signing key {key_id}").into()
}

fn key_file(config: &Config) -> PathBuf {
    config.data.join("secret-key")
}

fn secret_key(config: &Config) -> Result<Option<String>> {
    config.secret_key.clone().map_or_else(|| stored_secret_key(config), |key| Ok(Some(key)))
}

/// The one that a server made for itself, if one has.
pub fn stored_secret_key(config: &Config) -> Result<Option<String>> {
    read(&key_file(config))
}

fn restored_key_file(config: &Config) -> PathBuf {
    config.data.join("restored-secret-key")
}

/// Keeps a backup's key until the vault has been sealed anew, which a server does if the restore is cut short.
pub fn keep_restored_key(config: &Config, secret: String) -> Result<()> {
    store(&restored_key_file(config), secret).map(drop)
}

fn read(file: &Path) -> Result<Option<String>> {
    match std::fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => Ok(Some(
            text.with_context(|| format!("Cannot read {}", file.display()))?.trim().to_owned(),
        )),
    }
}

/// It is on disk before the database relies on it.
fn store(file: &Path, secret: String) -> Result<String> {
    let folder = std::path::absolute(file)?.with_file_name("");
    std::fs::create_dir_all(&folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
    writeln!(draft, "{secret}")?;
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    std::fs::File::open(folder)?.sync_all()?;
    Ok(secret)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_key_label_and_bytes_open() {
        let (vault, seed) = (Vault::of_secret("one"), [7; 32]);
        let sealed = vault.seal(b"label", &seed);
        assert_eq!(vault.unseal(b"label", &sealed).unwrap(), seed);
        assert_ne!(vault.seal(b"label", &seed), sealed);
        assert_eq!(
            vault.unseal(b"other", &sealed).or(Vault::of_secret("two").unseal(b"label", &sealed)),
            None
        );
        for at in 0..sealed.len() {
            let mut changed = sealed.clone();
            changed[at] ^= 1;
            assert_eq!(
                vault.unseal(b"label", &changed).or(vault.unseal(b"label", &sealed[..at])),
                None
            );
        }
    }
}
