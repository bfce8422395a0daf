//! A procedure's region graph: its loops, branches and calls, how they nest, and how control passes
//! between them.

use pilothouse_format::paths::base_name;
use pilothouse_format::unit::openmp::IMPLICIT_BARRIER;
use pilothouse_format::unit::{Construct, ConstructKind, Jump, Probe, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::program::{Definition, Program, Target};
use super::{Measured, Measurements, caption, control_flow};

/// The first node is the procedure, the last its exit, and each comes after its parent.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RegionGraph {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeKind {
    Procedure,
    Loop,
    Branch,
    Arm,
    Call,
    User,
    OpenMp,
    Label,
    Jump,
    Exit,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Node {
    pub name: String,
    pub file: String,
    pub line: u32,
    pub end_line: u32,
    pub kind: NodeKind,
    pub parent: Option<usize>,
    pub probed: bool,
    #[serde(skip)]
    pub probe: Probe,
    /// A call whose target is chosen at run time.
    pub indirect: bool,
    #[serde(flatten)]
    pub measured: Option<Measured>,
    /// An arm that is taken when no other is.
    #[serde(skip)]
    pub(super) is_default: bool,
    #[serde(skip)]
    pub(super) falls_through: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EdgeKind {
    /// Nesting. All other kinds are control flow.
    Contains,
    Next,
    /// From the end of a loop's body to the loop.
    Repeat,
    /// A `return`, `break`, `continue` or `goto`, or into or out of an arm by a side door.
    Jump,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub kind: EdgeKind,
}

impl Node {
    pub fn title(&self) -> String {
        match self.kind {
            NodeKind::Call if self.indirect => format!("*{}()", self.name.trim_start_matches('*')),
            NodeKind::Call => format!("{}()", self.name),
            NodeKind::Loop => format!("{} loop", self.name),
            NodeKind::User => format!("[{}]", self.name),
            NodeKind::OpenMp if !self.name.starts_with("omp_") => format!("omp {}", self.name),
            NodeKind::Label => format!("{}:", self.name),
            NodeKind::Arm if self.name == "if" => "then".to_owned(),
            _ => self.name.clone(),
        }
    }

    pub(super) fn caption(&self) -> String {
        let place = match self.kind {
            NodeKind::Procedure => format!("{}:{}", base_name(&self.file), self.line),
            _ => format!("line {}", self.line),
        };
        caption(place, self.measured)
    }
}

/// What a node holds, by when it runs.
#[derive(Clone, Default)]
pub(super) struct Children {
    /// Before the node itself: the calls in its arguments or its condition.
    pub before: Vec<usize>,
    /// One of these: the arms of a branch.
    pub arms: Vec<usize>,
    /// In turn, after the node itself.
    pub body: Vec<usize>,
}

/// Turns a procedure's constructs into nodes.
struct Builder<'a> {
    definition: &'a Definition<'a>,
    measurements: &'a Measurements,
    nodes: Vec<Node>,
    /// For each construct, the node that takes its children. One that is left out has its parent's.
    node_of: Vec<usize>,
    has_arm: FxHashSet<usize>,
    jumps: Vec<(usize, &'a Jump)>,
}

impl<'a> Builder<'a> {
    fn push(
        &mut self,
        name: &str,
        kind: NodeKind,
        span: Span,
        parent: Option<usize>,
        probe: &Probe,
    ) -> usize {
        self.nodes.push(Node {
            name: name.to_owned(),
            file: self.definition.file(span).to_owned(),
            line: span.line,
            end_line: span.end_line,
            kind,
            parent,
            probed: matches!(probe, Probe::Probed(_)),
            probe: probe.clone(),
            indirect: false,
            measured: self.measurements.of(probe),
            is_default: false,
            falls_through: false,
        });
        self.nodes.len() - 1
    }

    /// The node under which `construct` goes. A call in the condition of an `else if` stands between
    /// the arms of its branch. It runs only if the earlier arms do not, so the chain is nested there.
    fn parent_of(&mut self, construct: &Construct) -> usize {
        let Some(holder) = construct.parent.map(|parent| parent as usize) else {
            return 0;
        };
        let parent = self.node_of.get(holder).copied().unwrap_or(0);
        if let ConstructKind::Arm { .. } = construct.kind {
            self.has_arm.insert(parent);
        } else if self.has_arm.contains(&parent) && self.nodes[parent].name == "if" {
            let span = Span {
                end_line: self.nodes[parent].end_line,
                ..construct.span
            };
            let arm = self.push("else", NodeKind::Arm, span, Some(parent), &Probe::None);
            self.nodes[arm].is_default = true;
            self.node_of[holder] = self.push("if", NodeKind::Branch, span, Some(arm), &Probe::None);
            return self.node_of[holder];
        }
        parent
    }

    fn add(&mut self, program: &Program, construct: &'a Construct, is_last_child: bool) {
        let parent = self.parent_of(construct);
        let ends_own_arm = |target: u32| {
            let Node {
                kind,
                parent: branch,
                ..
            } = self.nodes[parent];
            is_last_child
                && kind == NodeKind::Arm
                && branch == self.node_of.get(target as usize).copied()
        };
        let kind = match &construct.kind {
            ConstructKind::Call(callee)
                if program.resolve(self.definition, callee) == Target::Data =>
            {
                return self.node_of.push(parent);
            }
            // The `break` that ends a `case` says no more than the arm's end does.
            &ConstructKind::Jump(Jump::Break(target)) if ends_own_arm(target) => {
                self.nodes[parent].falls_through = false;
                return self.node_of.push(parent);
            }
            ConstructKind::Call(_) => NodeKind::Call,
            ConstructKind::Loop => NodeKind::Loop,
            ConstructKind::Branch => NodeKind::Branch,
            ConstructKind::Arm { .. } => NodeKind::Arm,
            ConstructKind::User => NodeKind::User,
            ConstructKind::OpenMp => NodeKind::OpenMp,
            ConstructKind::Label => NodeKind::Label,
            ConstructKind::Jump(_) => NodeKind::Jump,
        };
        let index = self.push(
            &construct.name,
            kind,
            construct.span,
            Some(parent),
            &construct.probe,
        );
        self.node_of.push(index);
        let node = &mut self.nodes[index];
        match &construct.kind {
            ConstructKind::Call(callee) => node.indirect = callee.indirect,
            &ConstructKind::Arm {
                default,
                falls_through,
            } => (node.is_default, node.falls_through) = (default, falls_through),
            ConstructKind::Jump(jump) => self.jumps.push((index, jump)),
            _ => {}
        }
    }
}

impl RegionGraph {
    pub fn new(program: &Program, definition: &Definition, measurements: &Measurements) -> Self {
        let procedure = definition.procedure;
        let mut builder = Builder {
            definition,
            measurements,
            nodes: Vec::new(),
            node_of: Vec::new(),
            has_arm: FxHashSet::default(),
            jumps: Vec::new(),
        };
        builder.push(
            &procedure.name,
            NodeKind::Procedure,
            procedure.span,
            None,
            &procedure.probe,
        );
        let constructs = procedure.constructs.iter().enumerate();
        let last_child: FxHashMap<_, _> = constructs
            .clone()
            .map(|(index, own)| (own.parent, index))
            .collect();
        for (index, construct) in constructs {
            builder.add(program, construct, last_child[&construct.parent] == index);
        }
        let end = Span {
            line: procedure.span.end_line,
            ..procedure.span
        };
        builder.push("end", NodeKind::Exit, end, Some(0), &Probe::None);

        let Builder {
            nodes,
            node_of,
            jumps,
            ..
        } = builder;
        let mut graph = Self {
            nodes,
            edges: Vec::new(),
        };
        graph.edges = control_flow::edges(&graph, &jumps, &node_of);
        graph
    }

    pub(super) fn children(&self) -> Vec<Children> {
        let mut children = vec![Children::default(); self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            let Some(parent) = node.parent else { continue };
            let Children { before, arms, body } = &mut children[parent];
            match (self.nodes[parent].kind, node.kind) {
                (NodeKind::Branch, NodeKind::Arm) => arms.push(index),
                (NodeKind::Branch | NodeKind::Call | NodeKind::Jump, _) => before.push(index),
                _ => body.push(index),
            }
        }
        // An implicit barrier is listed at its directive, and comes after the construct's code.
        for own in &mut children {
            let node = |index: &usize| (self.nodes[*index].kind, self.nodes[*index].name.as_str());
            (own.body).sort_by_key(|index| node(index) == (NodeKind::OpenMp, IMPLICIT_BARRIER));
        }
        children
    }
}
