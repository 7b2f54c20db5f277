//! Decides what each function's check is, and refuses programs that break the kernel's rules.

use anyhow::{Result, bail, ensure};
use tussock_abi::check::{Check, Class, TASK_START_BYTES, fixed_slack_bytes};

use crate::arch::Arch;
use crate::assembly::Listing;
use crate::graph::{Depth, Graph, Node};
use crate::ir::{Function, Mark, Module, Note, OVERFLOW_HANDLER, TASK_CRATE_PREFIX};
use crate::report::Stack;

/// What `compiler_builtins` may need for copying memory and for arithmetic, and what its maths and any C may need.
/// These are native code without checks.
const MEMORY_BYTES: u32 = 96;
const HELPER_BYTES: u32 = 192;
const FOREIGN_BYTES: u32 = 800;

/// The kernel's functions through which it enters a linked task.
const TASK_START: [&str; 2] = ["::task::instance::run`", "::task::instance::Instance>::call`"];

/// What is done to one function.
pub struct Treatment {
    /// The bytes that its check asks for. Absent if it needs no check.
    pub need: Option<u32>,
    pub class: Class,
    pub argument_bytes: u32,
    /// No panic may unwind through it.
    pub is_barrier: bool,
    pub in_table: bool,
}

pub struct Plan {
    /// One for each body of the listing.
    pub treatments: Vec<Treatment>,
    /// Bytes that may be written below a stack's limit.
    pub slack: u32,
    pub has_table: bool,
    /// The crates of the files in `tasks/`.
    pub task_crates: Vec<String>,
    pub stacks: Vec<Stack>,
}

/// Who calls a function that is not itself marked.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cover {
    /// The program, so it checks.
    Program,
    /// Only the kernel's entries, whose whole depth is in the slack.
    Kernel,
    /// Both. A check could fail with the kernel's lock held, so it too runs in the slack.
    Shared,
}

/// The program's functions in the order of the listing, which is also the graph's.
struct Program<'a, 'm> {
    module: &'a Module<'m>,
    functions: Vec<&'a Function<'m>>,
    graph: Graph,
    project: &'a [String],
}

impl Plan {
    pub fn new(module: &Module, listing: &Listing, project: &[String]) -> Result<Self> {
        let program = Program::new(module, listing, project);
        program.refuse_waiting_in_handlers()?;
        let arch = Arch::of(module.triple)?;
        let has_checks = module.index_of(OVERFLOW_HANDLER).is_some();
        let covered = program.covered();

        let mut unchecked =
            program.graph.nodes.iter().map(|node| node.native_bytes).max().unwrap_or(0);
        let (mut treatments, mut before_panic) = (Vec::new(), 0);
        for (at, function) in program.functions.iter().enumerate() {
            let need = match function.mark {
                // The kernel's stacks need their room all the same.
                Some(Mark::Sealed | Mark::Blocking | Mark::Slack) if !has_checks => {
                    let depth = program.graph.depth(at, &|at| program.is_panicking(at));
                    unchecked = unchecked.max(depth.with_native_bytes);
                    None
                }
                _ if !has_checks => None,
                Some(Mark::Sealed | Mark::Blocking | Mark::Slack) => {
                    unchecked = unchecked.max(program.bounded_depth(at)?.with_native_bytes);
                    // This check fails only when a panic is due, which may then start here.
                    (function.mark != Some(Mark::Slack) && !function.no_unwind).then_some(0)
                }
                _ if covered[at] == Cover::Kernel => None,
                _ if covered[at] == Cover::Shared => {
                    let depth = program.bounded_depth(at)?;
                    if program.may_panic(at) {
                        before_panic = before_panic.max(depth.bytes);
                    }
                    unchecked = unchecked.max(depth.with_native_bytes);
                    None
                }
                _ => Some(program.graph.nodes[at].frame_bytes).filter(|&bytes| bytes > 0),
            };
            let argument_bytes = function.stack_argument_bytes(module, arch);
            ensure!(
                argument_bytes <= Check::MAX_ARGUMENT_BYTES,
                "{} takes more than {} bytes of arguments. Pass them by reference.",
                program.describe(at),
                Check::MAX_ARGUMENT_BYTES
            );
            treatments.push(Treatment {
                need,
                class: program.class(at),
                argument_bytes,
                is_barrier: function.no_unwind || program.is_kernel_entry(at),
                in_table: function.mark != Some(Mark::Placed),
            });
        }
        // A shared function may panic, and so enter the run time from inside the slack.
        let slack =
            (fixed_slack_bytes(module.has_fpu()) + before_panic + unchecked).next_multiple_of(8);
        Ok(Plan {
            treatments,
            slack,
            has_table: module.unwinds(),
            task_crates: module.task_crates(),
            stacks: program.stacks(&covered, arch),
        })
    }
}

impl<'a, 'm> Program<'a, 'm> {
    fn new(module: &'a Module<'m>, listing: &Listing, project: &'a [String]) -> Self {
        let functions: Vec<_> =
            listing.bodies.iter().map(|body| &module.functions[body.function]).collect();
        let mut position = vec![None; module.functions.len()];
        for (at, body) in listing.bodies.iter().enumerate() {
            position[body.function] = Some(at);
        }
        let nodes = listing.bodies.iter().zip(&functions).map(|(body, function)| {
            let mut node = Node {
                frame_bytes: body.frame_bytes.saturating_add(function.realignment_bytes()),
                calls_indirectly: function.indirect_calls().next().is_some(),
                ..Node::default()
            };
            for symbol in &body.callees {
                let symbol = listing.aliases.get(symbol).unwrap_or(symbol);
                match module.index_of(symbol).and_then(|index| position[index]) {
                    Some(callee) => node.callees.push(callee),
                    None => node.native_bytes = node.native_bytes.max(native_bytes(symbol)),
                }
            }
            node
        });
        Program { module, graph: Graph { nodes: nodes.collect() }, functions, project }
    }

    fn crate_of(&self, at: usize) -> &str {
        self.functions[at]
            .debug
            .and_then(|node| self.module.debug_info.crate_of(node))
            .unwrap_or("")
    }

    fn is_project(&self, name: &str) -> bool {
        name.starts_with(TASK_CRATE_PREFIX) || self.project.iter().any(|known| known == name)
    }

    fn is_kernel_entry(&self, at: usize) -> bool {
        matches!(self.functions[at].mark, Some(Mark::Sealed | Mark::Blocking | Mark::Slack))
    }

    fn is_panicking(&self, at: usize) -> bool {
        let function = self.functions[at];
        function.no_return && matches!(self.crate_of(at), "core" | "alloc")
            || function.name.ends_with("rust_begin_unwind")
    }

    fn may_panic(&self, at: usize) -> bool {
        let callers = self.graph.reach([at].into_iter(), &|_| false);
        (0..callers.len()).any(|callee| callers[callee].is_some() && self.is_panicking(callee))
    }

    fn class(&self, at: usize) -> Class {
        let function = self.functions[at];
        match self.crate_of(at) {
            _ if self.is_panicking(at) => Class::Panicking,
            _ if function.no_unwind => Class::Never,
            "core" | "alloc" => Class::Core,
            _ if function.debug.is_some_and(|node| self.module.debug_info.owns_arguments(node)) => {
                Class::Owner
            }
            name if self.is_project(name) || self.is_kernel_entry(at) => Class::Safe,
            _ => Class::Library,
        }
    }

    fn covered(&self) -> Vec<Cover> {
        let all = || 0..self.functions.len();
        let addressed = self.module.addressed_functions();
        let is_open =
            |&at: &usize| self.is_panicking(at) || addressed.contains(self.functions[at].name);
        let open = all().filter(is_open).filter(|&at| !self.is_kernel_entry(at));
        let outside = self.graph.reach(open, &|at| self.is_kernel_entry(at));
        let inside = self
            .graph
            .reach(all().filter(|&at| self.is_kernel_entry(at)), &|at| self.is_panicking(at));
        let is_sealed =
            |&at: &usize| matches!(self.functions[at].mark, Some(Mark::Sealed | Mark::Blocking));
        let sealed = self.graph.reach(all().filter(is_sealed), &|at| self.is_panicking(at));
        let cover = |at: usize| match (inside[at], outside[at], sealed[at]) {
            (Some(_), None, _) => Cover::Kernel,
            (_, _, Some(_)) => Cover::Shared,
            _ => Cover::Program,
        };
        all().map(cover).collect()
    }

    /// What each task and handler needs of the stack that it declares. The kernel's part is in the
    /// slack, and a panic's in the reserve.
    fn stacks(&self, covered: &[Cover], arch: Arch) -> Vec<Stack> {
        let is_free =
            |at| self.is_panicking(at) || self.is_kernel_entry(at) || covered[at] != Cover::Program;
        let overhang = self.task_start_bytes().unwrap_or(0).saturating_sub(TASK_START_BYTES);
        let stack = |note: Note| {
            let entry = self.entry_of(&note)?;
            // On a small board the loader's stack has no slack.
            let is_loader =
                note.name.as_deref() == Some("loader") && !self.is_project(self.crate_of(entry));
            let depth = self
                .graph
                .depth(entry, &|at| if is_loader { self.is_panicking(at) } else { is_free(at) });
            let bytes = match self.functions[entry].mark {
                _ if is_loader => depth.with_native_bytes,
                Some(Mark::Handler) => depth.bytes,
                _ => depth.bytes.saturating_add(overhang),
            };
            let debug_info = &self.module.debug_info;
            let place =
                note.location.and_then(|at| debug_info.place_in(at, |name| self.is_project(name)));
            Some(Stack {
                name: note.name.unwrap_or_default(),
                declared: note.stack,
                worst_case: bytes.saturating_add(arch.entry_bytes()),
                recursion: depth.recursion.map(|at| self.describe(at)),
                indirect_call: depth.indirect_call.map(|at| self.describe(at)),
                line: place.as_ref().map(|place| place.line),
                file: place.map(|place| place.file),
            })
        };
        self.module.notes().into_iter().filter_map(stack).collect()
    }

    /// The frames of [`TASK_START`], which a loaded task does not have.
    fn task_start_bytes(&self) -> Option<u32> {
        let is_candidate = |at: &usize| self.functions[*at].name.contains("instance");
        let [run, call] = TASK_START.map(|end| {
            (0..self.functions.len())
                .filter(is_candidate)
                .find(|&at| self.describe(at).ends_with(end))
        });
        let callers = self.graph.reach(run.into_iter(), &|_| false);
        let chain = std::iter::successors(Some(call?), |&at| callers[at].filter(|&it| it != at));
        Some(chain.map(|at| self.graph.nodes[at].frame_bytes).sum())
    }

    fn entry_of(&self, note: &Note) -> Option<usize> {
        let entry = &self.module.functions[self.module.resolve(note.entry)?];
        self.functions.iter().position(|function| function.name == entry.name)
    }

    fn bounded_depth(&self, entry: usize) -> Result<Depth> {
        let depth = self.graph.depth(entry, &|at| self.is_panicking(at));
        if let Some(culprit) = depth.recursion.or(depth.indirect_call) {
            bail!(
                "the kernel entry {} has no bound on its stack, because of {}",
                self.describe(entry),
                self.describe(culprit)
            );
        }
        Ok(depth)
    }

    fn refuse_waiting_in_handlers(&self) -> Result<()> {
        let marked = |mark| {
            (0..self.functions.len()).filter(move |&at| self.functions[at].mark == Some(mark))
        };
        let callers = self.graph.reach(marked(Mark::Handler), &|at| self.is_panicking(at));
        let Some(mut at) = marked(Mark::Blocking).find(|&at| callers[at].is_some()) else {
            return Ok(());
        };

        // The message goes on the project's line that is nearest to the wait.
        let debug_info = &self.module.debug_info;
        let mut place = None;
        while let Some(caller) = callers[at].filter(|&caller| caller != at) {
            let call = self.functions[caller].call_to(self.functions[at].name);
            place = place.or_else(|| debug_info.place_in(call?, |name| self.is_project(name)));
            at = caller;
        }
        let place = place.or_else(|| debug_info.place(self.functions[at].debug?));
        let note = self.module.notes().into_iter().find(|note| self.entry_of(note) == Some(at));
        bail!(
            "{}this call may wait, and the interrupt handler {} reaches it. A handler never waits: \
             use the `try_` form of the call, or notify a task that does the work.",
            place.map_or(String::new(), |place| format!("{place}: ")),
            note.and_then(|note| note.name).map_or(self.describe(at), |name| format!("`{name}`"))
        )
    }

    fn describe(&self, at: usize) -> String {
        format!("`{:#}`", rustc_demangle::demangle(self.functions[at].name))
    }
}

fn native_bytes(symbol: &str) -> u32 {
    // The run time's assembly, the Cortex-M0's atomics, and names that the link script gives to checked
    // functions.
    const OUR_OWN: [&str; 5] =
        ["__tussock_", "__sync_", "_Unwind_Resume", "_defmt_", "_critical_section_"];
    let name = symbol.trim_start_matches("__aeabi_");
    match symbol {
        _ if OUR_OWN.iter().any(|prefix| symbol.starts_with(prefix)) => 0,
        _ if ["memc", "memmove", "memset", "bcmp"].iter().any(|stem| name.starts_with(stem)) => {
            MEMORY_BYTES
        }
        _ if symbol.starts_with("__") => HELPER_BYTES,
        _ => FOREIGN_BYTES,
    }
}
