//! The layers that are compiled in a sandbox, and the order of all layers.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use tussock_board_spec::Board;

use crate::assemble::{PARTS, Parts};
use crate::key::Key;
use crate::store::Dated;
use crate::{CargoSetting, PRECOMPILED, Store, Toolchain};

/// Names the one board whose kernel is compiled ahead, for whoever is working on the kernel.
const ONLY_VARIABLE: &str = "TUSSOCK_PRECOMPILE_ONLY";

/// What to compile ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precompile {
    /// The offline crates. The toolchain has no kernel yet.
    Crates,
    /// The kernel, on top of those.
    Kernel,
}

/// Completes what [`assemble`](crate::assemble) last made, and makes it the current toolchain.
///
/// `compile` is given the toolchain so far. It writes, to the folder, the files that Cargo added to
/// the toolchain's precompiled target folder. `recipe` is any text that changes when `compile` does.
pub async fn complete(
    store: &Store,
    recipe: &str,
    compile: impl AsyncFn(&Toolchain, Precompile, &'static Board, &Path) -> Result<()>,
) -> Result<Toolchain> {
    let parts = fs::read(store.path(PARTS)).context("no toolchain has been assembled")?;
    let parts: Parts = serde_json::from_slice(&parts)?;
    let setting = CargoSetting::in_sandbox().arguments();
    let mut stack = Stack { store, workers: &parts.workers, layers: Vec::new() };

    // What changes least is lowest, since an engine must be sent every layer above a change.
    stack.layers.extend([
        parts.rust.clone(),
        parts.emulators.clone(),
        parts.twin[0].clone(),
        parts.crates.clone(),
    ]);
    stack.layers.extend(parts.sysroots.iter().cloned());
    // The sysroots' names cover Rust and the wrapper. The linker stage does not touch libraries.
    let inputs = Key::new("inputs").all(&parts.sysroots).bytes(&parts.crates).all(setting);
    let inputs = inputs.bytes(recipe).name();
    stack.precompile(Precompile::Crates, &inputs, Some(&parts.driver), &compile).await?;

    stack.layers.extend([
        parts.clang.clone(),
        parts.bpf.clone(),
        parts.driver.clone(),
        parts.kernel.clone(),
    ]);
    let inputs = Key::new("inputs").bytes(inputs).bytes(&parts.kernel).name();
    stack.precompile(Precompile::Kernel, &inputs, None, &compile).await?;

    stack.layers.extend([parts.language.clone(), parts.twin[1].clone(), parts.workers.clone()]);
    let id = Key::new("tussock")
        .all([&inputs, &parts.clang, &parts.bpf, &parts.driver, &parts.build_worker])
        .name();
    let toolchain = Toolchain::open(&store.compose(id, stack.layers)?)?;
    store.make_current(&toolchain)?;
    Ok(toolchain)
}

struct Stack<'a> {
    store: &'a Store,
    workers: &'a str,
    layers: Vec<String>,
}

impl Stack<'_> {
    /// Adds a layer for each board. `borrowed` is a higher layer that compiling needs.
    async fn precompile(
        &mut self,
        what: Precompile,
        inputs: &str,
        borrowed: Option<&str>,
        compile: &impl AsyncFn(&Toolchain, Precompile, &'static Board, &Path) -> Result<()>,
    ) -> Result<()> {
        let mut inputs = inputs.to_owned();
        let only = std::env::var(ONLY_VARIABLE).ok().filter(|_| what == Precompile::Kernel);
        for board in tussock_board_spec::all() {
            if only.as_ref().is_some_and(|only| *only != board.name) {
                continue;
            }
            let (kind, words) = match what {
                Precompile::Crates => ("compiled-crates", "the offline crates"),
                Precompile::Kernel => ("compiled-kernel", "the kernel"),
            };
            // Each layer holds only what the ones before it lack, so it depends on them.
            let name = Key::new(kind).all([&inputs, &board.name, &board.target]).name();
            let doing = format!("Compiling {words} for {}", board.name);
            if let Some(draft) = self.store.begin_layer(&name, &doing)? {
                let mut layers = self.layers.clone();
                layers.extend(borrowed.into_iter().chain([self.workers]).map(str::to_owned));
                let partial = self.store.compose("partial".to_owned(), layers)?;
                let into = draft.path().join(&PRECOMPILED[1..]);
                fs::create_dir_all(&into)?;
                let compiled = compile(&Toolchain::open(&partial)?, what, board, &into).await;
                self.store.discard(&partial)?;
                compiled.with_context(|| format!("{doing} failed"))?;
                self.store.finish_layer(&name, draft, Dated::Compiled)?;
            }
            inputs.clone_from(&name);
            self.layers.push(name);
        }
        Ok(())
    }
}
