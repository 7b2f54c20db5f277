//! The program's call graph, and the stack that calls into it need.

use std::collections::{HashMap, VecDeque};

#[derive(Default)]
pub struct Node {
    pub frame_bytes: u32,
    pub callees: Vec<usize>,
    /// What the unchecked native code that it calls may need.
    pub native_bytes: u32,
    pub calls_indirectly: bool,
}

/// The most stack that a call needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Depth {
    /// For the deepest chain of direct calls in which no function occurs twice.
    pub bytes: u32,
    /// The same, with the unchecked native code at the end of a chain.
    pub with_native_bytes: u32,
    /// A function on the way that calls itself again.
    pub recursion: Option<usize>,
    /// A function on the way that calls through a pointer.
    pub indirect_call: Option<usize>,
}

pub struct Graph {
    pub nodes: Vec<Node>,
}

impl Graph {
    /// The depth of a call to `root`, leaving out the callees that `cut` names.
    pub fn depth(&self, root: usize, cut: &dyn Fn(usize) -> bool) -> Depth {
        self.visit(root, cut, &mut HashMap::new())
    }

    /// `seen` has `None` for the functions on the current chain.
    fn visit(
        &self,
        at: usize,
        cut: &dyn Fn(usize) -> bool,
        seen: &mut HashMap<usize, Option<Depth>>,
    ) -> Depth {
        if let Some(known) = seen.get(&at) {
            return known.unwrap_or(Depth { recursion: Some(at), ..Depth::default() });
        }
        seen.insert(at, None);
        let node = &self.nodes[at];
        let indirect_call = node.calls_indirectly.then_some(at);
        let mut depth =
            Depth { with_native_bytes: node.native_bytes, indirect_call, ..Depth::default() };
        for &callee in node.callees.iter().filter(|&&callee| !cut(callee)) {
            let below = self.visit(callee, cut, seen);
            depth.bytes = depth.bytes.max(below.bytes);
            depth.with_native_bytes = depth.with_native_bytes.max(below.with_native_bytes);
            depth.recursion = depth.recursion.or(below.recursion);
            depth.indirect_call = depth.indirect_call.or(below.indirect_call);
        }
        depth.bytes = depth.bytes.saturating_add(node.frame_bytes);
        depth.with_native_bytes = depth.with_native_bytes.saturating_add(node.frame_bytes);
        seen.insert(at, Some(depth));
        depth
    }

    /// For each function that `roots` reach without entering one that `cut` names, who calls it on a
    /// shortest way there. A root has itself.
    pub fn reach(
        &self,
        roots: impl Iterator<Item = usize>,
        cut: &dyn Fn(usize) -> bool,
    ) -> Vec<Option<usize>> {
        let mut callers = vec![None; self.nodes.len()];
        let mut queue: VecDeque<usize> =
            roots.inspect(|&root| callers[root] = Some(root)).collect();
        while let Some(at) = queue.pop_front() {
            for &callee in &self.nodes[at].callees {
                if callers[callee].is_none() && !cut(callee) {
                    callers[callee] = Some(at);
                    queue.push_back(callee);
                }
            }
        }
        callers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(nodes: &[(u32, &[usize])]) -> Graph {
        let node = |&(frame_bytes, callees): &(u32, &[usize])| Node {
            frame_bytes,
            callees: callees.to_vec(),
            ..Node::default()
        };
        Graph { nodes: nodes.iter().map(node).collect() }
    }

    #[test]
    fn depth_follows_the_deepest_chain_and_stops_at_a_cut() {
        let graph = graph(&[(8, &[1, 2]), (16, &[3]), (40, &[3]), (100, &[])]);
        assert_eq!(
            graph.depth(0, &|_| false),
            Depth { bytes: 148, with_native_bytes: 148, ..Depth::default() }
        );
        assert_eq!(graph.depth(0, &|at| at == 2).bytes, 124);
    }

    #[test]
    fn a_cycle_is_counted_once_and_named() {
        let depth = graph(&[(8, &[1]), (16, &[2]), (24, &[1])]).depth(0, &|_| false);
        assert_eq!((depth.bytes, depth.recursion), (48, Some(1)));
    }
}
