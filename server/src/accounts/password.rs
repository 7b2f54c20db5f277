//! Passwords, stored by Argon2id with the library's defaults.

use argon2::password_hash::SaltString;
use argon2::{Argon2, PasswordHash, PasswordHasher, PasswordVerifier};
use tokio::sync::Semaphore;
use tussock_api::ProblemCode;
use tussock_api::limits::{PASSWORD_MAX_CHARACTERS, PASSWORD_MIN_CHARACTERS};

use super::{code, secret};
use crate::error::{Error, Result};

/// Each hash takes 19 MiB and a core, so a class that signs in at once takes turns.
static HASHERS: Semaphore = Semaphore::const_new(2);

pub fn check(password: &str) -> Result<()> {
    if !(PASSWORD_MIN_CHARACTERS..=PASSWORD_MAX_CHARACTERS).contains(&password.chars().count()) {
        return Err(Error::invalid(format!(
            "A password has {PASSWORD_MIN_CHARACTERS} to {PASSWORD_MAX_CHARACTERS} characters. \
             Choose another."
        )));
    }
    Ok(())
}

/// Checks a new password and hashes it.
pub async fn hash(password: String) -> Result<String> {
    check(&password)?;
    in_turn(move || hash_now(&password)).await?.map_err(Error::internal)
}

/// One that can be read out, and its hash.
pub async fn generate() -> Result<(String, String)> {
    let password = code::generate::<16>().to_ascii_lowercase();
    Ok((password.clone(), hash(password).await?))
}

/// Takes as long for an account that does not exist, whose hash is `None`.
pub async fn verify(password: String, stored: Option<String>) -> Result<()> {
    let matches = in_turn(move || match stored {
        Some(stored) => PasswordHash::new(&stored)
            .and_then(|hash| Argon2::default().verify_password(password.as_bytes(), &hash))
            .is_ok(),
        None => {
            std::hint::black_box(hash_now(&password)).ok();
            false
        }
    });
    let wrong = || Error::new(ProblemCode::WrongPassword, "The name or the password is wrong.");
    matches.await?.then_some(()).ok_or_else(wrong)
}

fn hash_now(password: &str) -> argon2::password_hash::Result<String> {
    let salt = SaltString::encode_b64(&secret::random::<16>())?;
    Ok(Argon2::default().hash_password(password.as_bytes(), &salt)?.to_string())
}

async fn in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let turn = HASHERS.acquire().await.expect("the semaphore is never closed");
    // The turn goes with the work, which goes on even if the request is dropped.
    let work = move || (work(), turn).0;
    Ok(tokio::task::spawn_blocking(work).await?)
}
