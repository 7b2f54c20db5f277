//! Wakes tasks in every replica, over Postgres's LISTEN and NOTIFY.
//!
//! A notice says only that something changed, and whoever waits reads the database. So notices may be
//! merged, and a viewer that is slow holds nothing but its cursor. Input for a board is the exception:
//! it is carried in the notice, and is lost if its agent is away, as a key press would be.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::postgres::PgListener;
use tokio::sync::{broadcast, watch};
use tokio::time::timeout;
use tussock_api::agent::ToAgent;
use uuid::Uuid;

use crate::error::Result;

const CHANNEL: &str = "tussock_1";
/// After this long without a notice, the connection is tried: one to a machine that is lost never ends by itself.
const QUIET: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Topic {
    /// A build joined or left the queue, or finished.
    Queue,
    /// The build has new output or a new state.
    Build(Uuid),
    /// The board has new updates.
    Board(Uuid),
    /// The board's display or one of its sensors has changed.
    Panel(Uuid),
    /// The virtual boards that runners should hold have changed.
    Runners,
    /// What that agent should do with its real boards has changed.
    Agent(Uuid),
    /// A board or a rollout of some fleet needs attention.
    Fleets,
    /// A replica cannot store what boards say, so their silence is not their own.
    Deafness,
    /// The tunnel has bytes from its agent.
    TunnelUp(Uuid),
    /// The tunnel has bytes for its agent, or has closed.
    TunnelDown(Uuid),
    /// A question waits for that project's analyzer, or the project has been given one.
    Analyzer(Uuid),
    /// A project wants an analyzer.
    Seats,
    /// A question waits for rustc, clippy or rustfmt.
    Tools,
    /// The question was taken or answered.
    Question(Uuid),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Delivery {
    pub to: Recipient,
    pub order: ToAgent,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Recipient {
    /// Whichever agent holds this run.
    Run(Uuid),
    Agent(Uuid),
}

#[derive(Serialize, Deserialize)]
enum Notice {
    Changed(Topic),
    Input(Delivery),
}

/// Inside a transaction, the notice goes out when that commits.
pub async fn notify(db: impl PgExecutor<'_>, topic: Topic) -> Result<()> {
    send(db, &Notice::Changed(topic)).await
}

pub async fn notify_all(
    db: impl PgExecutor<'_>,
    topics: impl IntoIterator<Item = Topic>,
) -> Result<()> {
    let payloads = topics.into_iter().map(|topic| serde_json::to_string(&Notice::Changed(topic)));
    let payloads: Vec<_> = payloads.collect::<Result<_, _>>()?;
    sqlx::query!(
        "select pg_notify($1, payload) from unnest($2::text[]) as payload",
        CHANNEL,
        &payloads
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Passes a small order to whichever replica holds its agent.
pub async fn deliver(db: impl PgExecutor<'_>, delivery: Delivery) -> Result<()> {
    send(db, &Notice::Input(delivery)).await
}

async fn send(db: impl PgExecutor<'_>, notice: &Notice) -> Result<()> {
    let payload = serde_json::to_string(notice)?;
    sqlx::query!("select pg_notify($1, $2)", CHANNEL, payload).execute(db).await?;
    Ok(())
}

pub struct Hub {
    topics: Mutex<HashMap<Topic, watch::Sender<()>>>,
    inputs: broadcast::Sender<Delivery>,
    deaf_at: Mutex<Option<Instant>>,
}

/// Remembers a change that comes while its owner is busy. Subscribe first, then read the database.
pub struct Subscription(watch::Receiver<()>);

impl Subscription {
    pub async fn changed(&mut self) {
        self.0.changed().await.expect("the hub keeps a sender for as long as it has receivers");
    }
}

impl Hub {
    pub fn new() -> Self {
        Hub {
            topics: Mutex::default(),
            inputs: broadcast::Sender::new(4096),
            deaf_at: Mutex::default(),
        }
    }

    pub fn subscribe(&self, topic: Topic) -> Subscription {
        Subscription(self.topics.lock().unwrap().entry(topic).or_default().subscribe())
    }

    pub fn inputs(&self) -> broadcast::Receiver<Delivery> {
        self.inputs.subscribe()
    }

    /// Tells every replica of [`Topic::Deafness`], at most once a second. That takes no room on Postgres's disk.
    pub async fn report_deafness(&self, db: &sqlx::PgPool) {
        let is_due = {
            let mut last = self.deaf_at.lock().unwrap();
            last.take_if(|at| at.elapsed() > Duration::from_secs(1));
            last.is_none() && last.replace(Instant::now()).is_none()
        };
        if is_due {
            notify(db, Topic::Deafness).await.ok();
        }
    }

    pub fn forget_unused_topics(&self) {
        self.topics.lock().unwrap().retain(|_, sender| !sender.is_closed());
    }

    pub async fn listen(db: &sqlx::PgPool) -> sqlx::Result<PgListener> {
        let mut listener = PgListener::connect_with(db).await?;
        listener.listen(CHANNEL).await?;
        Ok(listener)
    }

    /// Hands out notices for ever.
    pub async fn run(&self, db: &sqlx::PgPool, mut listener: PgListener) {
        listener.eager_reconnect(false);
        loop {
            loop {
                match timeout(QUIET, listener.try_recv()).await {
                    Ok(Ok(Some(notification))) => self.dispatch(notification.payload()),
                    Err(_)
                        if matches!(
                            timeout(QUIET, sqlx::raw_sql("select").execute(&mut listener)).await,
                            Ok(Ok(_))
                        ) => {}
                    _ => break,
                }
            }
            tracing::warn!("lost the connection to Postgres; connecting again");
            listener = loop {
                match Self::listen(db).await {
                    Ok(listener) => break listener,
                    Err(_) => tokio::time::sleep(Duration::from_millis(500)).await,
                }
            };
            listener.eager_reconnect(false);
            // Any notice may have been missed meanwhile.
            self.topics.lock().unwrap().values().for_each(|sender| sender.send_replace(()));
        }
    }

    fn dispatch(&self, payload: &str) {
        match serde_json::from_str(payload) {
            Ok(Notice::Changed(topic)) => {
                if let Some(sender) = self.topics.lock().unwrap().get(&topic) {
                    sender.send_replace(());
                }
            }
            // It fails only when this replica holds no agent.
            Ok(Notice::Input(delivery)) => drop(self.inputs.send(delivery)),
            Err(error) => tracing::warn!("ignored a notice: {error}"),
        }
    }
}
