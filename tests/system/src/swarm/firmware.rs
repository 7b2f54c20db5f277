//! What simulated boards are flashed with: a real build, as a user downloads it.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use fastrand::Rng;
use reqwest::Method;
use tussock_api::Uuid;
use tussock_api::build::{Build, BuildStatus};
use tussock_board_spec::Board;
use tussock_update::Layout;
use tussock_update::host::{self, Bundle, MemoryFlash};

use super::flash::FragileFlash;
use crate::Client;

pub struct Firmware {
    pub board: &'static Board,
    pub layout: Layout,
    pub build_id: Vec<u8>,
    memory: Arc<MemoryFlash>,
    /// Where the board's ID is in the identity page.
    id_offset: usize,
}

impl Firmware {
    pub async fn download(client: &Client, build: Uuid) -> Result<Self> {
        let Build { status, .. } = client.get(&format!("/builds/{build}")).await?;
        let BuildStatus::Succeeded { report, .. } = status else {
            bail!("the build is {status:?}")
        };
        let file = async |format: &str| {
            let path = format!("/builds/{build}/firmware?format={format}");
            anyhow::Ok(Client::send(client.request(Method::GET, &path)).await?.bytes().await?)
        };
        let (elf, bin) = (file("elf").await?, file("bin").await?);
        let board = tussock_project::find_board(&report.board)?;
        let bundle = Bundle::parse(&elf).ok().context("the build is damaged")?;
        let layout = host::layout(board, &bundle.packages(), report.has_bootloader);

        let mut memory = MemoryFlash::erased(&layout);
        for (address, bytes) in &mut memory.regions {
            let start = (*address - board.flash.origin) as usize;
            *bytes = bin.get(start..start + bytes.len()).context("the image is short")?.to_vec();
        }
        // A download's identity is its build.
        let id_offset = memory.regions[0].1.windows(16).position(|id| id == build.as_bytes());
        let id_offset = id_offset.context("the image has no identity")?;
        let (build_id, memory) = (hex::decode(&report.build_id)?, Arc::new(memory));
        Ok(Firmware { board, layout, build_id, memory, id_offset })
    }

    pub fn flash(&self, identity: Uuid, random: Rng) -> FragileFlash {
        let mut page = self.memory.regions[0].1.clone();
        page[self.id_offset..][..16].copy_from_slice(identity.as_bytes());
        FragileFlash::new(self.memory.clone(), page, random)
    }
}
