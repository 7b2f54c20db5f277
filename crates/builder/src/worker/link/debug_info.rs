//! The source lines of a linked program, from its DWARF.

use std::sync::Arc;

use gimli::{Dwarf, EndianArcSlice, LittleEndian};
use object::Object;
use tussock_bpf::abi::region;
use tussock_ebpf::notes::Line;

use super::{CODE, Layout};
use crate::handler::ROOT;
use crate::protocol::PROJECT;

pub(super) type Reader = EndianArcSlice<LittleEndian>;

pub(super) struct DebugInfo {
    pub dwarf: Arc<Dwarf<Reader>>,
    context: addr2line::Context<Reader>,
}

impl DebugInfo {
    pub fn read(layout: &Layout) -> Option<Self> {
        let dwarf = Dwarf::load(|id| {
            let bytes =
                layout.file.section_by_name(id.name()).map(|section| layout.relocated(&section));
            bytes
                .transpose()
                .map(|bytes| Reader::new(bytes.unwrap_or_default().into(), LittleEndian))
        });
        let dwarf = Arc::new(dwarf.ok()?);
        Some(DebugInfo { context: addr2line::Context::from_arc_dwarf(dwarf.clone()).ok()?, dwarf })
    }

    /// The innermost place that the user wrote, of the calls that were inlined at an address.
    pub fn place(&self, address: u64) -> Option<(String, u32)> {
        let mut frames = self.context.find_frames(address).skip_all_loads().ok()?;
        while let Some(frame) = frames.next().ok()? {
            let Some((file, line)) = frame.location.and_then(|it| it.file.zip(it.line)) else {
                continue;
            };
            let is_own = file.strip_prefix(PROJECT).is_some() && !file.ends_with(ROOT);
            if is_own && line > 0 {
                return Some((file.to_owned(), line));
            }
        }
        None
    }

    pub fn lines(&self, instructions: usize) -> Vec<Line> {
        let line = |position: u32| {
            let (file, line) = self.place(region::address(CODE, 8 * position))?;
            Some(Line { position, file, line, text: String::new() })
        };
        let mut lines: Vec<_> = (0..instructions as u32).filter_map(line).collect();
        lines.dedup_by(|next, last| (&next.file, next.line) == (&last.file, last.line));
        lines
    }
}
