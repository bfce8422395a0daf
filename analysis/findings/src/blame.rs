//! Names the code and the ranks behind a delay.

use std::collections::BTreeMap;

use pilothouse_analysis::catalog::RegionKind;

use crate::Cause;
use crate::model::Model;
use crate::traced::Culprit;
use crate::tree::ROOT;

/// One caller answers for a procedure if this much of the delay comes through it.
const MOST: f64 = 0.7;

/// Sums by key, the largest first.
pub fn ranked<K: Ord>(amounts: impl IntoIterator<Item = (K, f64)>) -> Vec<(K, f64)> {
    let mut sums = BTreeMap::<K, f64>::new();
    for (key, amount) in amounts {
        *sums.entry(key).or_default() += amount;
    }
    let mut sums = Vec::from_iter(sums);
    sums.sort_by(|a, b| b.1.total_cmp(&a.1));
    sums
}

/// The keys with at least `share` of the largest sum, in their order.
pub fn leaders<K: Ord>(amounts: impl IntoIterator<Item = (K, f64)>, share: f64) -> Vec<K> {
    let sums = ranked(amounts);
    let least = sums.first().map_or(0.0, |it| it.1 * share);
    let mut keys: Vec<_> = sums
        .into_iter()
        .filter(|it| it.1 >= least)
        .map(|it| it.0)
        .collect();
    keys.sort();
    keys
}

pub struct Blame<'a> {
    model: &'a Model<'a>,
    /// For each procedure, its time by the procedure that calls it.
    callers: Vec<BTreeMap<Option<usize>, f64>>,
    /// For each procedure, how many ranks run it.
    runners: Vec<usize>,
}

impl<'a> Blame<'a> {
    pub fn new(model: &'a Model) -> Self {
        let tree = &model.tree;
        let mut callers = vec![BTreeMap::new(); tree.procedures.len()];
        for (index, node) in tree.nodes.iter().enumerate().skip(1) {
            if let Some(procedure) = node.procedure.filter(|_| node.entry == index) {
                *callers[procedure]
                    .entry(tree.nodes[node.parent].procedure)
                    .or_default() += model.inclusive_s[index];
            }
        }
        let (mut runners, mut last) = (vec![0; callers.len()], vec![None; callers.len()]);
        for (index, rank) in model.ranks.iter().enumerate() {
            for procedure in rank.cells().filter_map(|it| tree.nodes[it.node].procedure) {
                runners[procedure] += usize::from(last[procedure].replace(index) != Some(index));
            }
        }
        Self {
            model,
            callers,
            runners,
        }
    }

    /// The outermost procedure around the node that one of several ranks runs alone, as its entry.
    pub fn run_by_one(&self, node: usize) -> Option<usize> {
        let tree = &self.model.tree;
        let is_alone = |&node: &usize| {
            let is_procedure =
                (tree.region(node)).is_some_and(|it| it.kind == RegionKind::Procedure);
            let runners = tree.nodes[node].procedure.map(|it| self.runners[it]);
            is_procedure && runners == Some(1) && tree.nodes[node].parent != ROOT
        };
        let outermost = tree.upwards(node).filter(is_alone).last();
        outermost.filter(|_| self.model.ranks.len() > 1)
    }

    pub fn anchor(&self, node: usize) -> usize {
        self.model.anchors[node]
    }

    pub fn procedure(&self, node: usize) -> Option<usize> {
        self.model.tree.nodes[self.anchor(node)].procedure
    }

    /// The node to name for `amounts`, which lie in one procedure. A procedure that serves several
    /// callers, and is at fault for only one, gives way to that call: the smaller region of the two.
    pub fn name(&self, mut amounts: Vec<(usize, f64)>) -> usize {
        let nodes = &self.model.tree.nodes;
        amounts.iter_mut().for_each(|it| it.0 = self.anchor(it.0));
        loop {
            let calls: Vec<_> = amounts
                .iter()
                .map(|it| (nodes[nodes[it.0].entry].parent, it.1))
                .collect();
            let by_caller = ranked(calls.iter().map(|it| (nodes[it.0].procedure, it.1)));
            let all_s: f64 = amounts.iter().map(|it| it.1).sum();
            let procedure = amounts.first().and_then(|it| nodes[it.0].procedure);
            let (Some(procedure), Some(&(caller, through_s))) = (procedure, by_caller.first())
            else {
                break;
            };
            let times = &self.callers[procedure];
            let is_shared = times.get(&caller) < Some(&(0.99 * times.values().sum::<f64>()));
            let calls: Vec<_> = calls
                .into_iter()
                .filter(|it| nodes[it.0].procedure == caller)
                .collect();
            // To name the main program is to say nothing.
            let is_main = |it: &(usize, f64)| nodes[nodes[it.0].entry].parent == ROOT;
            if !is_shared || through_s < MOST * all_s || calls.iter().any(is_main) {
                break;
            }
            amounts = calls;
        }
        self.costliest(&amounts)
    }

    /// The costliest node of the costliest line, whichever way that was reached.
    pub fn costliest(&self, amounts: &[(usize, f64)]) -> usize {
        let nodes = &self.model.tree.nodes;
        let line = |node: usize| (nodes[nodes[node].site].region, nodes[node].region);
        let best = ranked(amounts.iter().map(|it| (line(it.0), it.1)))
            .first()
            .map(|it| it.0);
        let there = ranked(
            amounts
                .iter()
                .copied()
                .filter(|it| Some(line(it.0)) == best),
        );
        there.first().map_or(ROOT, |it| it.0)
    }

    /// The procedure with the most blame. Ranks are named if they have `share` of the worst one's.
    pub fn cause(&self, culprits: &[Culprit], share: f64) -> Option<(usize, Cause)> {
        let procedures = ranked(
            culprits
                .iter()
                .map(|it| (self.procedure(it.node), it.seconds)),
        );
        let &(procedure, seconds) = procedures.first().filter(|it| it.1 > 0.0)?;
        let there = || {
            culprits
                .iter()
                .filter(|it| self.procedure(it.node) == procedure)
        };
        let node = self.name(ranked(there().map(|it| (it.node, it.seconds))));
        let ranks = there().map(|it| (self.model.ranks[it.rank].number, it.seconds));
        let threads: Vec<_> = there()
            .filter_map(|it| Some((it.thread?, it.seconds)))
            .collect();
        let among_threads = threads.iter().map(|it| it.1).sum::<f64>() > 0.5 * seconds;
        let cause = Cause {
            place: self.model.tree.place(node),
            path: self.model.tree.trail(node),
            ranks: leaders(ranks, share),
            threads: leaders(threads.into_iter().filter(|_| among_threads), share),
            share: seconds / procedures.iter().map(|it| it.1).sum::<f64>(),
        };
        Some((node, cause))
    }
}
