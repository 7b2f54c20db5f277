//! All that explains one build, parsed once for the decoders of many boards.

use std::sync::Arc;

use tussock_ebpf::Built;
use tussock_update::host::Bundle;

use super::{Symbols, SymbolsError, build_id, task_files};

/// The parsed ELF files and the handlers of one bundle. See [`crate::Decoder::read_build`].
pub struct BuildSymbols {
    pub(crate) files: Vec<Arc<Symbols>>,
    pub(crate) handlers: Vec<Arc<Built>>,
    pub(crate) problem: Option<SymbolsError>,
}

impl BuildSymbols {
    pub(crate) fn read(build: &[u8], known: &[Arc<Symbols>]) -> Result<Self, SymbolsError> {
        let bundle = Bundle::parse(build).map_err(|_| SymbolsError::Bundle)?;
        let handlers = Built::all(&bundle).into_iter().map(Arc::new).collect();
        let read = |elf| {
            let id = build_id(elf)?;
            let known = known.iter().find(|known| known.build_id() == id).cloned();
            known.map_or_else(|| Symbols::of_one(elf).map(Arc::new), Ok)
        };
        let mut symbols = BuildSymbols { files: Vec::new(), handlers, problem: None };
        for elf in task_files(&bundle).chain([bundle.firmware]) {
            match read(elf) {
                Ok(file) => symbols.files.push(file),
                Err(error) => _ = symbols.problem.get_or_insert(error),
            }
        }
        Ok(symbols)
    }

    /// Why one of its ELF files was left out, if any was.
    pub fn problem(&self) -> Option<&SymbolsError> {
        self.problem.as_ref()
    }
}
