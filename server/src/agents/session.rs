//! Keeps what one agent runs in step with what the database says that it should.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tussock_api::agent::{FromAgent, ToAgent, TraceBatch, WINDOW};
use tussock_api::probe::Probe;
use tussock_api::{ProblemCode, limits};
use uuid::Uuid;

use super::decoding::{Batch, Wishes};
use super::ingest::{Ingest, Report};
use super::pairings::Holder;
use super::{admission, probes};
use crate::app::App;
use crate::boards::sweep;
use crate::debugging::{self, Briefing};
use crate::error::{Error, Result};
use crate::hub::{Delivery, Recipient, Topic};

const HEARTBEAT: Duration = Duration::from_secs(2);

pub struct Session {
    app: App,
    agent: Uuid,
    /// A runner has none.
    holder: Option<Holder>,
    connection: Uuid,
    capacity: u32,
    outbox: mpsc::Sender<ToAgent>,
    runs: Mutex<HashMap<Uuid, Held>>,
    /// Its last list of probes, if another agent had one of them. It is tried again until that lets go.
    contested: tokio::sync::Mutex<Option<Vec<Probe>>>,
    /// Set by a run that could not store its trace.
    failed: CancellationToken,
}

/// A run that the agent holds, or is about to be sent.
struct Held {
    reports: mpsc::Sender<Report>,
    task: AbortOnDropHandle<()>,
    /// What the agent was last told, if that is known.
    watched: Option<bool>,
    wishes: watch::Sender<Wishes>,
}

impl Session {
    pub fn new(
        app: App,
        agent: Uuid,
        holder: Option<Holder>,
        capacity: u32,
        outbox: mpsc::Sender<ToAgent>,
    ) -> Self {
        let (connection, runs, failed) =
            (Uuid::new_v4(), Mutex::default(), CancellationToken::new());
        let capacity = if holder.is_some() { 0 } else { capacity };
        Session {
            app,
            agent,
            holder,
            connection,
            capacity,
            outbox,
            runs,
            contested: Default::default(),
            failed,
        }
    }

    /// Takes over from any earlier connection, and settles which of the agent's runs go on.
    pub async fn open(&self, held: Vec<Uuid>) -> Result<()> {
        let holder = self.holder.as_ref();
        sqlx::query!(
            "insert into agents as old (id, connection, workspace_id, pairing_id, credential_id, name)
             select $1, $2, $3, $4, $5, $6
             where (select count(*) from agents where workspace_id = $3 and id <> $1
                    and connection is not null and seen_at > now() - make_interval(secs => $8)) < $7
             on conflict (id) do update set connection = $2, seen_at = now(), pairing_id = $4, credential_id = $5
             where old.workspace_id is not distinct from $3 and old.pairing_id is not distinct from $4
             returning id",
            self.agent,
            self.connection,
            holder.map(|holder| holder.workspace),
            holder.and_then(|holder| holder.pairing),
            holder.and_then(|holder| holder.credential),
            holder.map(|holder| holder.name.as_str()),
            2 * limits::PAIRINGS as i64, super::SILENCE.as_secs_f64()
        )
        .fetch_optional(&self.app.db)
        .await?
        .ok_or_else(|| Error::invalid("The agent's ID is taken, or its account has too many connected."))?;
        self.send(ToAgent::Welcome).await;

        if holder.is_some() {
            probes::take_back(&self.app, self.agent, &held).await?;
        }
        let held = HashSet::<Uuid>::from_iter(held);
        let assigned: HashMap<_, _> = self.assigned().await?.into_iter().collect();
        // A real board's run that the agent lacks is simply sent again.
        if holder.is_none() {
            sweep::release(
                &self.app,
                assigned.keys().filter(|run| !held.contains(run)).copied().collect(),
            )
            .await?;
        }
        for run in held {
            if let Some(wishes) = assigned.get(&run) {
                self.hold(run, false, *wishes);
            } else {
                self.send(ToAgent::Stop { run }).await;
            }
        }
        if holder.is_none() {
            self.app.first_agent.set(()).ok();
        }
        Ok(())
    }

    /// The agent keeps its runs for a while, in case it comes back.
    pub async fn close(self) -> Result<()> {
        drop(self.runs);
        sqlx::query!(
            "update agents set connection = null where id = $1 and connection = $2",
            self.agent,
            self.connection
        )
        .execute(&self.app.db)
        .await?;
        Ok(())
    }

    /// An agent speaks only for the runs that it was given. The rest may just have been stopped.
    pub async fn accept(&self, message: FromAgent) -> Result<()> {
        let (run, report) = match message {
            FromAgent::Hello { .. } => return Err(Error::invalid("The agent said hello twice.")),
            FromAgent::Probes(all) => return self.report(Some(all)).await,
            FromAgent::Progress { run, progress } => {
                return probes::progress(&self.app, self.agent, run, progress).await;
            }
            FromAgent::Called { identity, key, key_id, binding } => {
                let holder = self
                    .holder
                    .as_ref()
                    .ok_or_else(|| Error::invalid("Only a paired agent is a gateway."))?;
                let signature = admission::admit(
                    &self.app,
                    holder.workspace,
                    (identity, key, key_id),
                    &binding,
                )
                .await?;
                self.send(ToAgent::Admit { binding, signature }).await;
                return Ok(());
            }
            FromAgent::Debug { .. } if self.holder.is_some() => return Ok(()),
            FromAgent::Debug { run, state } => {
                return debugging::store(&self.app, self.agent, run, &state).await;
            }
            FromAgent::State { run, state } => (run, Report::State(state)),
            FromAgent::DeployFailed { run, counter, reason } => {
                (run, Report::DeployFailed(counter, reason))
            }
            FromAgent::Trace(TraceBatch { sequence, .. })
            | FromAgent::Supply { sequence, .. }
            | FromAgent::Panel { sequence, .. }
                if i64::try_from(sequence).is_err() =>
            {
                return Err(Error::invalid("A batch's sequence number is out of range."));
            }
            FromAgent::Trace(batch) => (batch.run, Report::Batch(Batch::Trace(batch))),
            FromAgent::Supply { run, sequence, supply } => {
                (run, Report::Batch(Batch::Supply(sequence, supply)))
            }
            FromAgent::Panel { run, sequence, change } => {
                (run, Report::Batch(Batch::Panel(sequence, change)))
            }
        };
        let reports = self.runs.lock().unwrap().get(&run).map(|held| held.reports.clone());
        if let Some(reports) = reports {
            // Only an agent that ignores its window waits here.
            reports.send(report).await.ok();
        }
        Ok(())
    }

    /// Stores a new list of probes, or tries a contested one again.
    async fn report(&self, new: Option<Vec<Probe>>) -> Result<()> {
        let mut contested = self.contested.lock().await;
        if let Some(all) = new.or(contested.take()) {
            *contested = probes::report(&self.app, self.agent, &all).await?.then_some(all);
        }
        Ok(())
    }

    pub async fn keep_in_step(&self) -> Result<Infallible> {
        let topic = if self.holder.is_some() { Topic::Agent(self.agent) } else { Topic::Runners };
        let mut changes = self.app.hub.subscribe(topic);
        let mut briefing = Briefing::default();
        loop {
            self.reconcile(&mut briefing).await?;
            tokio::select! {
                _ = timeout(HEARTBEAT, changes.changed()) => {}
                () = self.failed.cancelled() => {
                    return Err(Error::unavailable("A trace could not be stored. Connect again."));
                }
            }
        }
    }

    pub async fn retry_contested(&self) -> Result<Infallible> {
        loop {
            sleep(HEARTBEAT / 2).await;
            self.report(None).await?;
        }
    }

    pub async fn forward_input(&self) -> Result<Infallible> {
        let mut inputs = self.app.hub.inputs();
        loop {
            match inputs.recv().await {
                Ok(Delivery { to, order }) => {
                    let is_ours = match to {
                        Recipient::Run(run) => self.runs.lock().unwrap().contains_key(&run),
                        Recipient::Agent(agent) => agent == self.agent,
                    };
                    if is_ours {
                        self.send(order).await;
                    }
                }
                Err(RecvError::Lagged(lost)) => tracing::warn!("a slow agent missed {lost} inputs"),
                Err(closed) => return Err(Error::internal(closed)),
            }
        }
    }

    async fn reconcile(&self, briefing: &mut Briefing) -> Result<()> {
        sqlx::query!(
            "update agents set seen_at = now() where id = $1 and connection = $2
                 and not exists (select from credentials where id = credential_id and expires_at < now()) returning id",
            self.agent,
            self.connection
        )
        .fetch_optional(&self.app.db)
        .await?
        .ok_or_else(|| Error::invalid("The agent was revoked, or has made a newer connection."))?;
        if self.capacity > 0 {
            sqlx::query!(
            "with taken as materialized (
                 select id from boards where active and serial is null and agent_id is null order by project_id is null, started_at
                 limit greatest(0, $2 - (select count(*) from boards where active and agent_id = $1))
                 for no key update skip locked)
             update boards set agent_id = $1 from taken where boards.id = taken.id",
            self.agent,
            i64::from(self.capacity)).execute(&self.app.db).await?;
        }
        let assigned = self.assigned().await?;

        // Stops go first, so that the agent has room for the starts.
        let is_over = |run: &Uuid, _: &mut Held| !assigned.iter().any(|(wanted, _)| wanted == run);
        let over: Vec<_> = self.runs.lock().unwrap().extract_if(is_over).collect();
        for (run, held) in over {
            // The task may not have sent its `Start` yet, and must not do so after the `Stop`.
            held.task.abort();
            held.task.await.ok();
            self.send(ToAgent::Stop { run }).await;
        }
        if self.holder.is_some() {
            // Only a run that the agent has been told to forget can begin again. The next turn sends it.
            let held = Vec::from_iter(self.runs.lock().unwrap().keys().copied());
            probes::resume(&self.app, self.agent, &held).await?;
        } else {
            // Before any start or deploy, so that a breakpoint on a first line is hit.
            let runs = Vec::from_iter(assigned.iter().map(|(run, _)| *run));
            for order in briefing.renew(&self.app, &runs).await? {
                self.send(order).await;
            }
        }
        for (run, wishes @ Wishes { watched, .. }) in assigned {
            let told = self.runs.lock().unwrap().get_mut(&run).map(|held| {
                held.wishes.send_if_modified(|known| std::mem::replace(known, wishes) != wishes);
                held.watched.replace(watched)
            });
            match told {
                None => self.hold(run, true, wishes),
                Some(told) if told != Some(watched) => {
                    self.send(ToAgent::Watched { run, watched }).await
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// The runs that the agent should hold.
    async fn assigned(&self) -> Result<Vec<(Uuid, Wishes)>> {
        let runs = sqlx::query!(
            r#"select run_id as "run!", watched_at > now() - make_interval(secs => $2) as "watched!",
                      (select coalesce(max(counter), 1) from deploys where board_id = id) as "ordered!",
                      (select coalesce(min(sample_seconds(soak_seconds)), 60) from targets join rollouts on rollouts.id = rollout_id
                       where board_id = boards.id and targets.state in ('updating', 'soaking')) as "sample_seconds!"
               from boards where active and agent_id = $1 order by started_at"#,
            self.agent,
            sweep::watched_seconds(&self.app)
        );
        let runs = runs.map(|it| {
            (
                it.run,
                Wishes {
                    ordered: it.ordered,
                    watched: it.watched,
                    sample_seconds: it.sample_seconds,
                },
            )
        });
        Ok(runs.fetch_all(&self.app.db).await?)
    }

    fn hold(&self, run: Uuid, start: bool, wishes: Wishes) {
        let (reports, received) = mpsc::channel(2 * WINDOW as usize);
        let ingest =
            Ingest { app: self.app.clone(), agent: self.agent, run, outbox: self.outbox.clone() };
        let (wishes, wished) = watch::channel(wishes);
        let (app, failed) = (self.app.clone(), self.failed.clone());
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            if let Err(error) = ingest.run(start, received, wished).await {
                if error.code() == ProblemCode::Unavailable {
                    app.hub.report_deafness(&app.db).await;
                }
                failed.cancel();
            }
        }));
        self.runs
            .lock()
            .unwrap()
            .insert(run, Held { reports, task, watched: start.then_some(true), wishes });
    }

    async fn send(&self, message: ToAgent) {
        // It fails only once the connection is closing.
        self.outbox.send(message).await.ok();
    }
}
