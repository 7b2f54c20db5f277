//! A workspace with a project, and boards that were flashed with it.

use std::time::Duration;

use serde_json::{Value, json};
use tussock_api::build::BuildReport;
use tussock_api::fleet::{Fleet as Overview, FleetBoard};
use tussock_api::project::Project;
use tussock_api::release::Release;
use tussock_api::rollout::{Rollout, RolloutState, Target, TargetPage, TargetState};
use tussock_api::runner::Outcome;
use uuid::Uuid;

use super::device::Device;
use super::loader::bundle;
use super::{Agent, Client, Service, eventually, report};

pub struct Fleet {
    pub service: Service,
    pub user: Client,
    pub project: Project,
    pub boards: Vec<Device>,
}

impl Fleet {
    /// That many boards, `lab-01` and up, which run `a=1 b=1`.
    pub async fn start(boards: usize) -> Self {
        let service = Service::start().await;
        let user = service.user("olga").await;
        Self::of(service, user, boards).await
    }

    pub async fn of(service: Service, user: Client, boards: usize) -> Self {
        let project = user.new_project().await;
        let mut fleet = Fleet { service, user, project, boards: Vec::new() };
        let build = fleet.build(&[("a", "1"), ("b", "1")]).await;
        for _ in 0..boards {
            fleet.add(build).await;
        }
        fleet
    }

    pub async fn add(&mut self, build: Uuid) {
        let new = json!({ "build": build, "count": 1, "group": "lab" });
        let [id] = self.user.post("/fleet/virtual-boards", new).await.json::<[Uuid; 1]>();
        self.boards.push(Device::start(
            id,
            Agent::connect(&self.service.server, Uuid::new_v4(), 1, &[]).await,
        ));
        self.board_until(self.boards.len() - 1, |board| {
            board.reported.values().any(|it| it.build.is_some())
        })
        .await;
    }

    pub async fn build(&mut self, tasks: &[(&str, &str)]) -> Uuid {
        self.build_as("tasks/a.rs", tasks, report()).await
    }

    /// Changes that file, and has the project built as these tasks.
    pub async fn build_as(
        &mut self,
        file: &str,
        tasks: &[(&str, &str)],
        report: BuildReport,
    ) -> Uuid {
        let save = json!({ "base_version": self.project.version, "changes": { file: Uuid::new_v4().to_string() } });
        self.user.post(&format!("/projects/{}/saves", self.project.id), save).await.ok();
        self.project.version += 1;
        let (build, runner) = (self.user.build(&self.project, false).await, self.service.runner());
        let job = runner.claim().await;
        runner.upload(&job, &bundle(tasks)).await.ok();
        runner.finish(&job, Outcome::Built(report)).await.ok();
        build.id
    }

    pub async fn release(&mut self, name: &str, tasks: &[(&str, &str)]) -> Release {
        let build = self.build(tasks).await;
        self.user.post("/releases", json!({ "name": name, "build": build })).await.json()
    }

    /// `options` are the keys of the request besides its release. There is no soak unless they have one.
    pub async fn roll_out(&self, release: &Release, mut options: Value) -> Rollout {
        options["scope"]["release"] = json!(release.id);
        options["soak_seconds"] = json!(options["soak_seconds"].as_u64().unwrap_or(0));
        self.user.post("/rollouts", options).await.json()
    }

    pub async fn act(&self, rollout: &Rollout, action: &str) -> Rollout {
        self.user.command(&format!("/rollouts/{}/{action}", rollout.id)).await.json()
    }

    pub async fn until(&self, rollout: &Rollout, wanted: impl Fn(&Rollout) -> bool) -> Rollout {
        let path = format!("/rollouts/{}", rollout.id);
        eventually(async || Some(self.user.get(&path).await.json()).filter(&wanted)).await
    }

    pub async fn reaches(&self, rollout: &Rollout, state: RolloutState) -> Rollout {
        self.until(rollout, |rollout| rollout.state == state).await
    }

    /// In order of name.
    pub async fn targets(&self, rollout: &Rollout) -> Vec<Target> {
        let mut page: TargetPage =
            self.user.get(&format!("/rollouts/{}/targets", rollout.id)).await.json();
        page.targets.sort_by(|a, b| a.name.cmp(&b.name));
        page.targets
    }

    pub async fn states(&self, rollout: &Rollout) -> Vec<TargetState> {
        self.targets(rollout).await.iter().map(|target| target.state).collect()
    }

    pub async fn overview(&self) -> Overview {
        self.user.get("/fleet").await.json()
    }

    pub async fn board_until(
        &self,
        index: usize,
        wanted: impl Fn(&FleetBoard) -> bool,
    ) -> FleetBoard {
        let path = format!("/fleet/boards/{}", self.boards[index].id);
        eventually(async || Some(self.user.get(&path).await.json()).filter(&wanted)).await
    }

    pub async fn until_runs(&self, index: usize, set: &str) {
        eventually(async || (self.boards[index].runs() == set).then_some(())).await;
    }

    pub fn runs(&self) -> Vec<String> {
        self.boards.iter().map(Device::runs).collect()
    }

    /// Switches a board off, and moves its last word back in place of waiting.
    pub async fn take_offline(&self, index: usize) {
        self.boards[index].state().is_off = true;
        let id = self.boards[index].id;
        let age =
            format!("update boards set heard_at = now() - interval '1 hour' where id = '{id}'");
        let is_old =
            format!("select from boards where id = '{id}' and not is_online(state, heard_at)");
        // A summary may still be on its way.
        eventually(async || {
            self.service.sql(&age).await;
            tokio::time::sleep(Duration::from_millis(400)).await;
            self.service.sql(&is_old).await.pop().map(drop)
        })
        .await;
    }

    /// Returns once the engine has taken a whole step that began after this was called.
    pub async fn let_the_engine_look(&self) {
        for _ in 0..2 {
            self.service.sql("update boards set is_due = true where project_id is null").await;
            eventually(async || {
                self.service.sql("select from boards where is_due").await.is_empty().then_some(())
            })
            .await;
        }
    }

    pub async fn stop(self) {
        drop(self.boards);
        self.service.stop().await;
    }
}
