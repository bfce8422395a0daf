//! The call graph.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use pilothouse_format::paths::base_name;
use pilothouse_format::unit::{ConstructKind, Language};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::program::{Definition, Program, Target};
use super::{Measured, Measurements, caption};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct CallGraph {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeKind {
    #[default]
    Procedure,
    /// Called by name, and defined in none of the units. It has no file, and line 0.
    External,
    /// Whatever one caller reaches through one pointer or dummy procedure. Its place is a call.
    Indirect,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Node {
    pub name: String,
    pub file: String,
    pub line: u32,
    pub kind: NodeKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    pub local: bool,
    #[serde(flatten)]
    pub measured: Option<Measured>,
    /// A picture starts here, even if the node has callers.
    #[serde(skip)]
    pub is_start: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// The target is chosen at run time.
    pub indirect: bool,
    /// Where the calls stand.
    pub lines: BTreeSet<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Callees,
    Callers,
}

impl Node {
    fn defined(definition: &Definition, measurements: &Measurements) -> Self {
        let procedure = definition.procedure;
        Self {
            name: procedure.name.clone(),
            file: definition.file(procedure.span).to_owned(),
            line: procedure.span.line,
            kind: NodeKind::Procedure,
            language: Some(match definition.unit.language {
                Language::C => "c",
                Language::Fortran => "fortran",
            }),
            module: procedure.module.clone(),
            local: procedure.local,
            measured: measurements.of(&procedure.probe),
            is_start: false,
        }
    }

    pub(super) fn caption(&self) -> String {
        let base_name = base_name(&self.file);
        match self.kind {
            NodeKind::Procedure => caption(format!("{base_name}:{}", self.line), self.measured),
            NodeKind::External => "external".to_owned(),
            NodeKind::Indirect => "indirect".to_owned(),
        }
    }
}

impl CallGraph {
    /// The first nodes are those of [`Program::procedures`], in the same order.
    pub fn new(program: &Program, measurements: &Measurements) -> Self {
        let defined = program
            .procedures
            .iter()
            .map(|same| Node::defined(&same[0], measurements));
        let mut nodes: Vec<_> = defined.collect();
        let mut undefined = FxHashMap::default();
        let mut edges = BTreeMap::<_, BTreeSet<u32>>::new();
        let callers = program.procedures.iter().enumerate();
        for (from, caller) in
            callers.flat_map(|(from, same)| same.iter().map(move |one| (from, one)))
        {
            for call in &caller.procedure.constructs {
                let ConstructKind::Call(callee) = &call.kind else {
                    continue;
                };
                let targets = match program.resolve(caller, callee) {
                    Target::Procedures(targets) => targets,
                    Target::Data => continue,
                    Target::Outside => {
                        let identity = (callee.indirect.then_some(from), &call.name);
                        let index = *undefined.entry(identity).or_insert(nodes.len());
                        if index == nodes.len() && callee.indirect {
                            let name = format!("*{}", call.name.trim_start_matches('*'));
                            let (file, line) = (caller.file(call.span).to_owned(), call.span.line);
                            nodes.push(Node {
                                name,
                                file,
                                line,
                                kind: NodeKind::Indirect,
                                ..Node::default()
                            });
                        } else if index == nodes.len() {
                            nodes.push(Node {
                                name: call.name.clone(),
                                kind: NodeKind::External,
                                ..Node::default()
                            });
                        }
                        BTreeSet::from([index])
                    }
                };
                for to in targets {
                    edges
                        .entry((from, to, callee.indirect))
                        .or_default()
                        .insert(call.span.line);
                }
            }
        }
        let edge = |((from, to, indirect), lines)| Edge {
            from,
            to,
            indirect,
            lines,
        };
        Self {
            nodes,
            edges: edges.into_iter().map(edge).collect(),
        }
    }

    /// For each node, whether it is at most `depth` calls away from one of `starts`.
    pub fn reach(&self, starts: &[usize], direction: Direction, depth: usize) -> Vec<bool> {
        let mut neighbours = vec![Vec::new(); self.nodes.len()];
        for edge in &self.edges {
            match direction {
                Direction::Callees => neighbours[edge.from].push(edge.to),
                Direction::Callers => neighbours[edge.to].push(edge.from),
            }
        }
        let mut reached = vec![false; self.nodes.len()];
        let mut waiting: VecDeque<_> = starts.iter().map(|&start| (start, 0)).collect();
        while let Some((node, distance)) = waiting.pop_front() {
            if !std::mem::replace(&mut reached[node], true) && distance < depth {
                waiting.extend(neighbours[node].iter().map(|&next| (next, distance + 1)));
            }
        }
        reached
    }

    /// Keeps the nodes that `keep` accepts by index and content, and the edges between them.
    pub fn retain(&mut self, keep: impl Fn(usize, &Node) -> bool) {
        let mut new_indexes = Vec::with_capacity(self.nodes.len());
        for (index, node) in std::mem::take(&mut self.nodes).into_iter().enumerate() {
            let kept = keep(index, &node);
            new_indexes.push(kept.then_some(self.nodes.len()));
            self.nodes.extend(kept.then_some(node));
        }
        let renumbered = |edge: Edge| {
            Some(Edge {
                from: new_indexes[edge.from]?,
                to: new_indexes[edge.to]?,
                ..edge
            })
        };
        self.edges = std::mem::take(&mut self.edges)
            .into_iter()
            .filter_map(renumbered)
            .collect();
    }
}
