//! The call tree that properties are searched in: the profile's, under one root, with the share of
//! OpenMP's other threads moved to where their team was started.

use std::sync::Arc;

use pilothouse_analysis::catalog::{File, Region, RegionKind};
use pilothouse_analysis::labels::short_label;
use pilothouse_analysis::profile::Profile;
use pilothouse_trace::UnprobedCalls;
use rustc_hash::FxHashMap;

use crate::Place;
use crate::role::Role;

/// The whole program. Its own time is that outside every region.
pub const ROOT: usize = 0;
pub const OUTSIDE: &str = "(outside regions)";

/// A team's work is shared among so many of the paths that start it, at most.
const MOST_STARTS: usize = 32;

#[derive(Clone, Debug)]
pub struct Node {
    /// An earlier node, but for the root.
    pub parent: usize,
    /// An index into the profile's regions.
    pub region: Option<usize>,
    pub role: Role,
    /// The nearest node, from this one up, that is in the user's source; or else the root.
    pub site: usize,
    /// An index into [`Tree::procedures`]. A procedure without a probe shows by its call sites.
    pub procedure: Option<usize>,
    /// The node at which the path entered that procedure.
    pub entry: usize,
    /// The outermost parallel region around it.
    pub team: Option<usize>,
    /// That of the site or, for a wrapped function, of its call if the source tells. 0 if unknown.
    pub line: u32,
    pub recursive: bool,
    pub estimated: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Procedure {
    pub name: Arc<str>,
    pub module: Option<Arc<str>>,
    pub file: Arc<File>,
}

pub struct Tree<'a> {
    pub profile: &'a Profile,
    calls: &'a UnprobedCalls,
    pub nodes: Vec<Node>,
    pub procedures: Vec<Procedure>,
    /// For each of the profile's paths, the nodes that it is shared among, the largest share first.
    shares: Vec<Vec<(usize, f64)>>,
    children: FxHashMap<(usize, usize), usize>,
    numbers: FxHashMap<Procedure, usize>,
}

fn is_parallel(region: &Region) -> bool {
    region.kind == RegionKind::OpenMp && &*region.name == "parallel"
}

impl<'a> Tree<'a> {
    pub fn new(profile: &'a Profile, calls: &'a UnprobedCalls) -> Self {
        let root = Node {
            parent: ROOT,
            region: None,
            role: Role::Work,
            site: ROOT,
            procedure: None,
            entry: ROOT,
            team: None,
            line: 0,
            recursive: false,
            estimated: false,
        };
        let mut tree = Self {
            profile,
            calls,
            nodes: vec![root],
            procedures: Vec::new(),
            shares: vec![Vec::new(); profile.paths.len()],
            children: FxHashMap::default(),
            numbers: FxHashMap::default(),
        };
        let mut of_workers = Vec::<bool>::new();
        let mut starts = FxHashMap::<usize, Vec<(usize, f64)>>::default();
        for (index, path) in profile.paths.iter().enumerate() {
            let is_team = is_parallel(&profile.regions[path.region].region);
            of_workers.push(path.parent.map_or(is_team, |parent| of_workers[parent]));
            if !of_workers[index] {
                tree.add(index, &[(ROOT, 1.0)]);
                if is_team {
                    let above = tree.nodes[tree.shares[index][0].0].parent;
                    let weight = path.figures.inclusive_s.max(1e-12);
                    starts.entry(path.region).or_default().push((above, weight));
                }
            }
        }
        for starts in starts.values_mut() {
            starts.sort_by(|a, b| b.1.total_cmp(&a.1));
            starts.truncate(MOST_STARTS);
            let all: f64 = starts.iter().map(|start| start.1).sum();
            starts.iter_mut().for_each(|start| start.1 /= all);
        }
        for index in (0..profile.paths.len()).filter(|&index| of_workers[index]) {
            let starts = starts.get(&profile.paths[index].region);
            tree.add(index, starts.map_or(&[(ROOT, 1.0)], Vec::as_slice));
        }
        tree
    }

    /// Adds a path below its parent or, if it has none, below `roots`.
    fn add(&mut self, index: usize, roots: &[(usize, f64)]) {
        let path = &self.profile.paths[index];
        let parents = path.parent.map_or(roots, |it| &self.shares[it]).to_vec();
        for (parent, share) in parents {
            let known = self.children.get(&(parent, path.region)).copied();
            let node = known.unwrap_or_else(|| self.new_node(parent, index));
            self.nodes[node].recursive |= path.recursive;
            self.nodes[node].estimated |= path.figures.timed < path.figures.count;
            self.shares[index].push((node, share));
        }
    }

    fn new_node(&mut self, parent: usize, path: usize) -> usize {
        let index = self.profile.paths[path].region;
        let (own, above) = (self.nodes.len(), self.nodes[parent].clone());
        let ran = &self.profile.regions[index];
        let region = &ran.region;
        let is_procedure = region.kind == RegionKind::Procedure;
        let name = region.procedure.as_ref();
        let procedure = name.or(is_procedure.then_some(&region.name)).map(|name| {
            let procedure = Procedure {
                name: name.clone(),
                module: region.module.clone(),
                file: region.file.clone(),
            };
            // A loop or a call may come from an included file.
            let is_same = |&it: &usize| !is_procedure && self.procedures[it].name == *name;
            above.procedure.filter(is_same).unwrap_or_else(|| {
                *self.numbers.entry(procedure).or_insert_with_key(|it| {
                    self.procedures.push(it.clone());
                    self.procedures.len() - 1
                })
            })
        });
        let is_site = procedure.is_some() || region.kind == RegionKind::User && above.site == ROOT;
        let procedure = procedure.or(above.procedure);
        self.nodes.push(Node {
            parent,
            region: Some(index),
            role: match above.role {
                Role::Startup => Role::Startup,
                _ => Role::of(region),
            },
            site: if is_site { own } else { above.site },
            procedure,
            entry: if procedure == above.procedure {
                above.entry
            } else {
                own
            },
            team: above.team.or(is_parallel(region).then_some(own)),
            line: match (is_site, ran.is_wrapped() && above.site != ROOT) {
                (true, _) => region.line,
                (_, true) => self.calls.site(self.profile, Some(path)).line,
                _ => above.line,
            },
            recursive: false,
            estimated: false,
        });
        self.children.insert((parent, index), own);
        own
    }

    pub fn shares(&self, path: Option<usize>) -> &[(usize, f64)] {
        path.map_or(&[(ROOT, 1.0)], |path| &self.shares[path])
    }

    /// At the end of these regions, from the program down.
    pub fn node_at(&self, regions: &[usize]) -> Option<usize> {
        // What a folded recursive call has called lies further up.
        let below = |node, &region| {
            let mut parents = self.upwards(node).chain([ROOT]);
            parents.find_map(|parent| self.children.get(&(parent, region)).copied())
        };
        regions.iter().try_fold(ROOT, below)
    }

    pub fn region(&self, node: usize) -> Option<&'a Region> {
        (self.nodes[node].region).map(|region| &self.profile.regions[region].region)
    }

    pub fn procedure(&self, node: usize) -> Option<&Procedure> {
        self.nodes[node].procedure.map(|it| &self.procedures[it])
    }

    /// The node, and those above it but for the root.
    pub fn upwards(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| Some(self.nodes[node].parent))
            .take_while(|&node| node != ROOT)
    }

    /// For each node, the sum of `own` over it and all below it.
    pub fn inclusive(&self, mut own: Vec<f64>) -> Vec<f64> {
        for (index, node) in self.nodes.iter().enumerate().skip(1).rev() {
            own[node.parent] += own[index];
        }
        own
    }

    /// For each node, whether it or one above it is among those that `is_top` picks.
    pub fn within(&self, is_top: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut inside = vec![false; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            inside[index] = inside[node.parent] || is_top(index);
        }
        inside
    }

    /// For each node, the one at which its procedure or region of the user's own begins. Outside
    /// both, a wrapped function stands for itself.
    pub fn holders(&self) -> Vec<usize> {
        let mut holders = vec![ROOT; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().skip(1) {
            let is_own = self
                .region(index)
                .is_some_and(|it| it.kind == RegionKind::User);
            let begins = is_own || node.entry == index || node.site == ROOT;
            holders[index] = if begins { index } else { holders[node.parent] };
        }
        holders
    }

    pub fn place(&self, node: usize) -> Place {
        let site = self.region(self.nodes[node].site).filter(|it| it.line > 0);
        Place {
            procedure: self.procedure(node).map(|it| it.name.to_string()),
            file: site.map(|site| site.file.path.clone()),
            line: site.map(|_| self.nodes[node].line),
            region: self.region(node).map_or(OUTSIDE.into(), short_label),
        }
    }

    /// The place of one of [`Self::holders`], named after the procedure that begins there.
    pub fn holder_place(&self, holder: usize) -> Place {
        let mut place = self.place(holder);
        let is_own = self
            .region(holder)
            .is_some_and(|it| it.kind == RegionKind::User);
        if let Some(name) = place.procedure.clone().filter(|_| !is_own) {
            place.region = name;
        }
        place
    }

    /// The procedures from the program down to the node.
    pub fn trail(&self, node: usize) -> Vec<String> {
        let entries = self.upwards(node).filter(|&it| self.nodes[it].entry == it);
        let mut names: Vec<_> = (entries.filter_map(|it| self.procedure(it)))
            .map(|it| it.name.to_string())
            .collect();
        names.reverse();
        names
    }
}
