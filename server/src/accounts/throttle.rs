//! Limits on rates. They go by account wherever there is one, because a school is one address.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use sqlx::PgExecutor;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tussock_api::limits;
use uuid::Uuid;

use crate::error::{Error, Result};

/// A count of attempts that all replicas share.
pub struct Throttle {
    key: String,
    attempts: u32,
    seconds: f64,
    cause: &'static str,
}

impl Throttle {
    pub fn passwords(name_key: &str) -> Self {
        Throttle {
            key: format!("password {name_key}"),
            attempts: limits::PASSWORD_ATTEMPTS,
            seconds: 300.0,
            cause: "There were too many wrong passwords for this name.",
        }
    }

    pub fn arrivals(address: IpAddr) -> Self {
        Throttle {
            key: format!("arrival {address}"),
            attempts: limits::ARRIVALS_PER_MINUTE,
            seconds: 60.0,
            cause: "Too many people are signing in or starting from this address.",
        }
    }

    pub fn class_codes(address: IpAddr) -> Self {
        Throttle {
            key: format!("class {address}"),
            cause: "Too many class codes were tried from this address. Sign-in cards still work.",
            ..Self::arrivals(address)
        }
    }

    pub fn pairings(address: IpAddr) -> Self {
        Throttle {
            key: format!("pairing {address}"),
            attempts: limits::PAIRING_ATTEMPTS,
            seconds: 60.0,
            cause: "Too many codes were tried from this address.",
        }
    }

    pub fn builds(account: Uuid, attempts: u32) -> Self {
        Throttle {
            key: format!("builds {account}"),
            attempts,
            seconds: 24.0 * 3600.0,
            cause: "This account has used all of its builds for a day. An administrator can allow more.",
        }
    }

    /// Call it before the attempt, so that attempts made in parallel are counted too.
    pub async fn count(&self, db: impl PgExecutor<'_>) -> Result<()> {
        let row = sqlx::query!(
            r#"insert into throttles as old (key, attempts, resets_at)
               values ($1, 1, now() + make_interval(secs => $2))
               on conflict (key) do update set
                   attempts = case when old.resets_at < now() then 1 else old.attempts + 1 end,
                   resets_at = case when old.resets_at < now() then excluded.resets_at else old.resets_at end
               returning attempts, ceil(extract(epoch from resets_at - now()))::bigint as "seconds!""#,
            self.key,
            self.seconds
        )
        .fetch_one(db)
        .await?;
        if row.attempts as u32 > self.attempts {
            return Err(Error::throttled(self.cause, row.seconds.max(1) as u64));
        }
        Ok(())
    }

    pub async fn clear(&self, db: impl PgExecutor<'_>) -> Result<()> {
        sqlx::query!("delete from throttles where key = $1", self.key).execute(db).await?;
        Ok(())
    }
}

const WINDOW: Duration = Duration::from_secs(10);

/// What each account takes of this replica.
#[derive(Default)]
pub struct Meters(Mutex<HashMap<Uuid, Meter>>);

struct Meter {
    since: Instant,
    requests: u32,
    changes: Arc<Semaphore>,
    streams: Arc<Semaphore>,
}

impl Meters {
    pub fn count_request(&self, account: Uuid) -> Result<()> {
        self.with(account, |meter| {
            if meter.since.elapsed() >= WINDOW {
                (meter.since, meter.requests) = (Instant::now(), 0);
            }
            meter.requests += 1;
            let limit = limits::REQUESTS_PER_10_SECONDS;
            if meter.requests > limit {
                let cause = format!("This account made more than {limit} requests in 10 s.");
                let wait = WINDOW.saturating_sub(meter.since.elapsed());
                return Err(Error::throttled(cause, wait.as_secs() + 1));
            }
            Ok(())
        })
    }

    /// Changes may have large bodies, and may each hold a connection in another workspace. Taking turns
    /// keeps one account from using up memory and connections.
    pub async fn take_turn(&self, account: Uuid) -> OwnedSemaphorePermit {
        let changes = self.with(account, |meter| meter.changes.clone());
        changes.acquire_owned().await.expect("the semaphore is never closed")
    }

    /// The stream counts for as long as the permit is held.
    pub fn open_stream(&self, account: Uuid) -> Result<OwnedSemaphorePermit> {
        self.with(account, |meter| meter.streams.clone().try_acquire_owned()).map_err(|_| {
            let limit = limits::STREAMS;
            Error::throttled(format!("This account has {limit} streams open. Close some tabs."), 5)
        })
    }

    pub fn forget_idle_accounts(&self) {
        self.0.lock().unwrap().retain(|_, meter| {
            let has_permits = |semaphore| Arc::strong_count(semaphore) > 1;
            meter.since.elapsed() < WINDOW
                || has_permits(&meter.changes)
                || has_permits(&meter.streams)
        });
    }

    fn with<T>(&self, account: Uuid, change: impl FnOnce(&mut Meter) -> T) -> T {
        change(self.0.lock().unwrap().entry(account).or_insert_with(|| Meter {
            since: Instant::now(),
            requests: 0,
            changes: Arc::new(Semaphore::new(limits::PARALLEL_CHANGES)),
            streams: Arc::new(Semaphore::new(limits::STREAMS)),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_accounts_changes_take_turns_and_keep_no_other_waiting() {
        use futures_util::FutureExt;
        let (meters, busy) = (Meters::default(), Uuid::new_v4());
        let turn = |account| meters.take_turn(account).now_or_never();
        let mut turns = Vec::from_iter((0..limits::PARALLEL_CHANGES).map(|_| turn(busy).unwrap()));
        assert!(turn(busy).is_none() && turn(Uuid::new_v4()).is_some());
        turns.pop();
        assert!(turn(busy).is_some());
    }

    #[test]
    fn requests_are_limited_by_account_until_the_window_has_passed() {
        let (meters, busy) = (Meters::default(), Uuid::new_v4());
        for _ in 0..limits::REQUESTS_PER_10_SECONDS {
            meters.count_request(busy).unwrap();
        }
        assert!(meters.count_request(busy).is_err());
        meters.count_request(Uuid::new_v4()).unwrap();
        meters.with(busy, |meter| meter.since -= WINDOW);
        meters.count_request(busy).unwrap();
    }
}
