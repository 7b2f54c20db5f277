//! The runner's side of the build protocol.

use reqwest::Method;
use tussock_api::build::{BuildReport, Failure, FailureKind};
use tussock_api::runner::{Claim, Job, Outcome, Output, OutputBatch};
use uuid::Uuid;

use super::client::Reply;
use super::{Client, RUNNER_TOKEN};

pub struct Runner {
    pub client: Client,
    claim: Claim,
}

pub fn report() -> BuildReport {
    BuildReport {
        has_bootloader: false,
        own_board: None,
        tasks: Vec::new(),
        board: "virtual-m4".into(),
        flash_bytes: 1000,
        flash_capacity: 1 << 20,
        ram_bytes: 100,
        ram_capacity: 1 << 18,
        build_id: "abcd".into(),
    }
}

impl Runner {
    pub fn new(url: &str, toolchain: &str) -> Self {
        let claim = Claim { runner: Uuid::new_v4(), toolchain: toolchain.to_owned() };
        Runner { client: Client::new(url).with_token(RUNNER_TOKEN), claim }
    }

    pub async fn claim(&self) -> Job {
        self.client.post("/runner/claim", &self.claim).await.json()
    }

    pub async fn heartbeat(&self, job: &Job) -> Reply {
        self.client.command(&format!("/runner/leases/{}/heartbeat", job.lease)).await
    }

    pub async fn output(&self, job: &Job, offset: u32, items: Vec<Output>) -> Reply {
        let path = format!("/runner/leases/{}/output", job.lease);
        self.client.post(&path, OutputBatch { offset, items }).await
    }

    pub async fn log(&self, job: &Job, offset: u32, lines: &[&str]) -> Reply {
        let items = lines.iter().map(|line| Output::Log { line: line.to_string() });
        self.output(job, offset, items.collect()).await
    }

    pub async fn upload(&self, job: &Job, elf: &[u8]) -> Reply {
        let path = format!("/runner/leases/{}/firmware", job.lease);
        self.client.send_bytes(Method::PUT, &path, elf.to_vec()).await
    }

    pub async fn finish(&self, job: &Job, outcome: Outcome) -> Reply {
        self.client.post(&format!("/runner/leases/{}/finish", job.lease), outcome).await
    }

    pub async fn succeed(&self, job: &Job, elf: &[u8]) {
        self.upload(job, elf).await.ok();
        self.finish(job, Outcome::Built(report())).await.ok();
    }

    /// Builds the next job for a real board, as an ELF file with one word of code.
    pub async fn build_for_microbit(&self, build_id: &str) {
        let header =
            [0x464c_457f, 0x01_0101, 0, 0, 0x28_0002, 1, 0, 52, 0, 0, 0x20_0034, 0x28_0001, 0];
        let segment = [1, 84, 0, 0, 4, 4, 5, 4, 0xe7fe_e7fe];
        let elf = Vec::from_iter(header.into_iter().chain(segment).flat_map(u32::to_le_bytes));
        let job = self.claim().await;
        self.upload(&job, &elf).await.ok();
        let report =
            BuildReport { board: "microbit-v2".into(), build_id: build_id.into(), ..report() };
        self.finish(&job, Outcome::Built(report)).await.ok();
    }

    pub async fn fail(&self, job: &Job) {
        let failure =
            Failure { kind: FailureKind::Project, message: "It does not compile.".into() };
        self.finish(job, Outcome::Failed(failure)).await.ok();
    }

    pub async fn build_next(&self, elf: &[u8]) -> Job {
        let job = self.claim().await;
        self.succeed(&job, elf).await;
        job
    }
}
