//! One thread's call tree, and the way from what was measured to exclusive and inclusive times.

use std::collections::BTreeMap;

use pilothouse_format::key::RegionKey;
use pilothouse_format::records::{Path, PathId, Samples, Ticks, Totals};
use rustc_hash::FxHashMap;

use super::Figures;

pub const ROOT: usize = 0;

#[derive(Clone, Copy, Default)]
pub struct Node {
    /// An earlier node; the root, if the path's definition is lost.
    pub parent: usize,
    pub key: RegionKey,
    pub recursive: bool,
    /// The ancestor that a lossy fold leads back to.
    lossy_fold_to: Option<u32>,
    pub totals: Totals,
}

#[derive(Clone)]
pub struct CallPaths {
    pub nodes: Vec<Node>,
    indexes: FxHashMap<PathId, u32>,
    /// Weights, by the nodes of the timed path and of the path.
    samples: FxHashMap<(usize, usize), Ticks>,
}

impl Default for CallPaths {
    fn default() -> Self {
        Self {
            nodes: vec![Node::default()],
            indexes: FxHashMap::from_iter([(PathId(0), ROOT as u32)]),
            samples: FxHashMap::default(),
        }
    }
}

impl CallPaths {
    /// The node of a path, which is made if it is new.
    #[inline]
    pub fn index(&mut self, path: PathId) -> usize {
        *self.indexes.entry(path).or_insert_with(|| {
            self.nodes.push(Node::default());
            self.nodes.len() as u32 - 1
        }) as usize
    }

    pub fn define(&mut self, path: &Path) {
        let parent = self.index(path.parent);
        let (own, context) = (self.index(path.path), self.index(path.context));
        if own != ROOT {
            let node = &mut self.nodes[own];
            node.parent = if parent < own { parent } else { ROOT };
            (node.key, node.recursive) = (path.key, path.recursive);
            node.lossy_fold_to = path.lossy.then_some(context as u32);
        }
    }

    pub fn set_totals(&mut self, totals: Totals) {
        let own = self.index(totals.path);
        if own != ROOT {
            self.nodes[own].totals = totals;
        }
    }

    pub fn set_samples(&mut self, samples: &Samples) {
        let pair = (self.index(samples.timed_path), self.index(samples.path));
        self.samples.insert(pair, samples.weight);
    }

    /// The figures of each node. The root's inclusive time is the thread's time in regions.
    pub fn figures(&self, tick_s: f64) -> Vec<Figures> {
        let seconds = |ticks: Ticks| ticks.0 as f64 * tick_s;
        let measured = |Node { totals, .. }: &Node| Figures {
            count: totals.count,
            timed: totals.timed.min(totals.count),
            open: totals.open,
            inclusive_s: 0.0,
            exclusive_s: seconds(Ticks(totals.inclusive.0.saturating_sub(totals.nested.0))),
            min_s: totals.min.map(seconds),
            max_s: totals.max.map(seconds),
            inclusive_estimated: totals.timed < totals.count,
            exclusive_estimated: totals.timed < totals.count,
        };
        let mut figures: Vec<_> = self.nodes.iter().map(measured).collect();
        self.share_pools(&mut figures, tick_s);
        for (index, node) in self.nodes.iter().enumerate().skip(1).rev() {
            figures[index].inclusive_s += figures[index].exclusive_s;
            figures[node.parent].inclusive_s += figures[index].inclusive_s;
            // Whatever time of an untimed child no sample caught stays with its parent.
            figures[node.parent].exclusive_estimated |= node.totals.timed < node.totals.count;
        }
        self.mend_lossy_folds(&mut figures, tick_s);
        figures
    }

    /// The nodes with an execution that has not ended, outermost first. What a folded call has called
    /// lies beside the way to that call, and so comes after it.
    pub fn open_nodes(&self) -> Vec<usize> {
        let nodes = &self.nodes;
        let above = |node: usize| (node != ROOT).then_some(nodes[node].parent);
        // For each node on the way to an open one: its children on such ways, and the outermost
        // node that a fold below it leads back to.
        let mut ways = BTreeMap::<usize, (Vec<usize>, usize)>::new();
        let mut open = Vec::new();
        for (index, node) in nodes.iter().enumerate().skip(1).rev() {
            if node.totals.open == 0 && !ways.contains_key(&index) {
                continue;
            }
            let mut ancestors = std::iter::successors(above(index), |&it| above(it));
            let fold = (node.recursive).then(|| ancestors.find(|&it| nodes[it].key == node.key));
            let back_to = ways.get(&index).map_or(index, |way| way.1);
            let back_to = back_to.min(fold.flatten().unwrap_or(index));
            let way = ways.entry(node.parent).or_insert((Vec::new(), node.parent));
            way.1 = way.1.min(back_to);
            // The last is taken first.
            let place = if back_to < index { way.0.len() } else { 0 };
            way.0.insert(place, index);
        }
        let mut pending = vec![ROOT];
        while let Some(node) = pending.pop() {
            open.extend((nodes[node].totals.open > 0).then_some(node));
            pending.extend(ways.remove(&node).into_iter().flat_map(|way| way.0));
        }
        open
    }

    /// On entry each exclusive time is a *pool*: the time of the path's timed executions, less that
    /// of the timed executions inside them. The samples tell which paths it was really spent in.
    fn share_pools(&self, figures: &mut [Figures], tick_s: f64) {
        let mut samples: Vec<_> = self
            .samples
            .iter()
            .filter(|(_, weight)| weight.0 > 0)
            .collect();
        samples.sort_unstable();
        let mut shares = Vec::with_capacity(samples.len());
        for group in samples.chunk_by(|((a, _), _), ((b, _), _)| a == b) {
            let (&(timed, _), _) = group[0];
            let pool = std::mem::take(&mut figures[timed].exclusive_s);
            let weights: f64 = group.iter().map(|(_, weight)| weight.0 as f64).sum();
            let weight_s = if timed == ROOT {
                tick_s
            } else {
                pool / weights
            };
            for &(&(_, path), weight) in group {
                shares.push((path, weight.0 as f64 * weight_s));
                if path != timed {
                    figures[timed].exclusive_estimated = true;
                    figures[path].exclusive_estimated = true;
                }
            }
        }
        for (path, seconds) in shares.into_iter().filter(|&(path, _)| path != ROOT) {
            figures[path].exclusive_s += seconds;
        }
    }

    /// What runs past a lossy fold is listed under the ancestor that it leads back to, and so is
    /// missing from the subtrees between the two. Their measured times have it, perhaps twice.
    fn mend_lossy_folds(&self, figures: &mut [Figures], tick_s: f64) {
        // An ancestor has a lower index, so the lowest target below a node tells if a fold skips it.
        let mut lowest_target = vec![u32::MAX; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().skip(1).rev() {
            let target = lowest_target[index].min(node.lossy_fold_to.unwrap_or(u32::MAX));
            lowest_target[node.parent] = lowest_target[node.parent].min(target);
        }
        for (index, node) in self.nodes.iter().enumerate().skip(1) {
            if (lowest_target[index] as usize) < index {
                let measured_s = node.totals.inclusive.0 as f64 * tick_s;
                let at_most_s = figures[node.parent].inclusive_s;
                let own = &mut figures[index];
                own.inclusive_s = own.inclusive_s.max(measured_s.min(at_most_s));
                own.inclusive_estimated = true;
            }
        }
    }
}
