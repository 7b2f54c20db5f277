//! What has been read from builds, shared by all the runs of a workspace that use them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;
use tussock_api::probe::Firmware;
use tussock_board_spec::Board;
use tussock_image::{Identity, Image};
use tussock_trace::{BuildSymbols, Decoder};
use uuid::Uuid;

use crate::app::App;
use crate::artifacts::patiently;
use crate::error::{Error, Result};

/// A decoder lends files that it knows by their build IDs, which a user can forge. So workspaces share nothing.
#[derive(Default)]
pub struct Library(Mutex<HashMap<(Uuid, String), Arc<Stock>>>);

/// One build. It is kept for as long as a run holds it.
pub struct Stock {
    digest: String,
    /// The inner `None` is for a build that has no usable symbols.
    symbols: tokio::sync::Mutex<Option<Option<BuildSymbols>>>,
    firmware: OnceCell<Firmware>,
}

impl Library {
    pub fn get(&self, workspace: Uuid, digest: String) -> Arc<Stock> {
        let mut stocks = self.0.lock().unwrap();
        let stock = stocks.entry((workspace, digest.clone()));
        stock
            .or_insert_with(|| {
                Arc::new(Stock { digest, symbols: Default::default(), firmware: OnceCell::new() })
            })
            .clone()
    }

    pub fn forget_unused(&self) {
        self.0.lock().unwrap().retain(|_, stock| Arc::strong_count(stock) > 1);
    }
}

impl Stock {
    /// The decoder uses the symbols only while the board reports their build ID, and says so otherwise.
    pub async fn teach(&self, app: &App, mut decoder: Decoder) -> Result<Decoder> {
        let mut symbols = self.symbols.lock().await;
        if symbols.is_none() {
            let Some(build) = patiently(app, || app.artifacts.find(&self.digest)).await else {
                return Ok(decoder);
            };
            let read;
            (read, decoder) = spawn_blocking(move || (decoder.read_build(&build), decoder)).await?;
            *symbols = Some(
                read.inspect_err(|error| tracing::debug!("a build has no usable symbols: {error}"))
                    .ok(),
            );
        }
        symbols.iter().flatten().for_each(|symbols| decoder.learn(symbols));
        Ok(decoder)
    }

    /// What it takes to follow it on a real board, but for the board's identity.
    pub async fn firmware(&self, app: &App, board: &'static Board) -> Result<&Firmware> {
        let read = async || {
            let build = app.artifacts.get(&self.digest).await?;
            let anyone = Identity { id: Uuid::nil(), key: [0; _] };
            let image = spawn_blocking(move || Image::read(&build, board, &anyone)).await?;
            Ok(image.map_err(Error::invalid)?.firmware())
        };
        self.firmware.get_or_try_init(read).await
    }
}
