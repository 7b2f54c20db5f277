//! A board that has no processor: the real installer on flash in memory, behind an agent.

use serde_json::json;
use tussock_api::agent::{FromAgent, RunState, ToAgent};
use tussock_api::board::Run;
use tussock_api::project::Project;
use tussock_update::host::{self, Bundle, BundledTask, MemoryFlash};
use tussock_update::{Installer, MAX_TASKS};
use tussock_wire::link::{Reply, Request};
use tussock_wire::package::{ABI, Fields, Header};
use tussock_wire::trace::payload::Retreat;
use uuid::Uuid;

use super::trace::Tracer;
use super::{Agent, Client, Service};

pub type Loader = Installer<MemoryFlash, MAX_TASKS>;

/// A build whose tasks have these names and images.
pub fn bundle(tasks: &[(&str, &str)]) -> Vec<u8> {
    let fields = Fields { abi: ABI, kind: 1, budget: 100, ram_bytes: 256, ..Fields::default() };
    let package = |(name, image): &(&str, &str)| {
        let header = Header { fields, board: b"virtual-m4", name: name.as_bytes(), build_id: &[] };
        host::package(header, &[], &[], image.as_bytes())
    };
    let packages: Vec<_> = tasks.iter().map(package).collect();
    let tasks = packages.iter().map(|package| BundledTask { package, elf: &[] }).collect();
    Bundle { firmware: b"firmware", bootloader: b"", tasks }.to_bytes()
}

pub struct LoadingBoard {
    pub user: Client,
    pub agent: Agent,
    pub project: Project,
    pub run: Uuid,
    loader: Loader,
    tracer: Tracer,
}

impl LoadingBoard {
    /// A new project that runs the tasks `a` and `b`.
    pub async fn start(service: &Service, user: &Client) -> Self {
        let (mut agent, project) = (service.agent().await, user.new_project().await);
        user.build(&project, true).await;
        service.runner().build_next(&bundle(&[("a", "1"), ("b", "1")])).await;
        let ToAgent::Start { run, firmware, key, .. } = agent.next().await else {
            panic!("no start")
        };
        let layout = tussock_board_spec::find("virtual-m4").unwrap().into();
        let packages = Bundle::parse(&firmware).unwrap().packages();
        let flash = host::provision(layout, run.as_bytes(), &key.try_into().unwrap(), &packages);
        let mut loader = Loader::new(flash.unwrap(), layout, 4096);
        loader.boot();
        agent.send(FromAgent::State { run, state: RunState::Running }).await;
        let mut board = LoadingBoard {
            user: user.clone(),
            agent,
            project,
            run,
            loader,
            tracer: Tracer::boot(run),
        };
        board.report().await;
        board
    }

    pub fn path(&self, action: &str) -> String {
        format!("/boards/{}/{action}", self.project.board)
    }

    /// Saves a change, and has it built as these tasks.
    pub async fn build(&mut self, service: &Service, tasks: &[(&str, &str)]) -> serde_json::Value {
        self.user.save(&self.project, self.project.version, &format!("{tasks:?}")).await.ok();
        self.project.version += 1;
        let build = self.user.build(&self.project, false).await;
        service.runner().build_next(&bundle(tasks)).await;
        json!({ "build": build.id })
    }

    /// Takes the next order, and fails unless the installer accepts it.
    pub async fn install(&mut self) -> Run {
        let ToAgent::Deploy { order, packages, .. } = self.agent.next().await else {
            panic!("no order")
        };
        let mut request = Request::Order(&order);
        loop {
            match self.loader.handle(request, || 0) {
                Reply::Need(need) => request = Request::Chunk(need, &packages[need.entry as usize]),
                Reply::Status(_) => return self.report().await,
                Reply::Refused(refused) => panic!("{}", host::explain(refused)),
            }
        }
    }

    pub async fn confirm(&mut self) -> Run {
        self.loader.handle(Request::Confirm(self.loader.status().counter), || 0);
        self.report().await
    }

    pub async fn retreat(&mut self) -> Run {
        assert!(self.loader.retreat(Retreat::Fault));
        self.report().await
    }

    pub async fn status(&self) -> Run {
        self.user.board(&self.project).await.run.unwrap()
    }

    async fn report(&mut self) -> Run {
        self.agent.trace(self.tracer.installed(&self.loader).batch()).await;
        self.status().await
    }
}
