//! One call tree for all runs, fitted from the leaves up.
//!
//! A path's own time usually has one term, where a procedure that several callers use, or one with
//! all that it calls, has many. So paths are fitted, and the rest are sums.

use rustc_hash::FxHashMap;

use crate::curve::{Curve, Fitter, Hint, Quality};
use crate::design::Design;
use crate::measurement::{Measurement, Path, Totals};
use crate::regions::{History, Regions, effort};

/// Smaller paths count as their callers' own time.
const MAX_NODES: usize = 600;
/// So do those that ran at fewer points than this, and not at all of them.
const FEWEST_POINTS: usize = 4;
/// Parts may add up to so many times their whole, since each has a fit of its own.
pub const OVERFULL: f64 = 1.2;

#[derive(Clone, Copy, PartialEq)]
pub enum Threads {
    /// Summed, as a report's regions are.
    All,
    /// The mean of the ranks' first threads, which adds up to the time of the run.
    Leading,
}

pub struct Node {
    pub parent: usize,
    /// An index into [`Regions::all`]. The root has none.
    pub region: Option<usize>,
    pub history: History,
    pub own: Curve,
    pub whole: Curve,
    /// The counts and bytes of what takes most of its time.
    pub hints: Vec<Hint>,
}

/// The root comes first, and a node after its parent. With [`Threads::Leading`] the root is the
/// run, and its own time is what lies outside all regions.
pub struct Tree(pub Vec<Node>);

impl Tree {
    pub fn fitted(
        design: &Design,
        regions: &Regions,
        threads: Threads,
        fitter: &mut Fitter,
    ) -> Self {
        let mut tree = Self::merged(design, regions, threads);
        let all_s = tree.0[0].history.inclusive(design).values[0].unwrap_or(0.0);
        let surroundings = tree.surroundings(design, fitter, all_s);
        let mut children = vec![Vec::<usize>::new(); tree.0.len()];
        for index in (0..tree.0.len()).rev() {
            let node = &tree.0[index];
            let (mut own, whole) = (
                node.history.exclusive(design),
                node.history.inclusive(design),
            );
            if node
                .region
                .is_none_or(|it| regions.all[it].0.is_start_or_end())
            {
                (own.quality, own.undisturbed) = (Quality::Outside, None);
            }
            let mut hints = node.history.hints(design, fitter, effort(&whole, all_s));
            let below = || children[index].iter().map(|&child| &tree.0[child]);
            let largest = below().max_by(|a, b| a.whole.value.total_cmp(&b.whole.value));
            let inherited = largest.iter().flat_map(|child| &child.hints);
            let inherited: Vec<_> =
                (inherited.filter(|it| !hints.contains(it)).take(2).cloned()).collect();
            hints.extend(inherited);
            let own_hints = match own.quality {
                Quality::Outside => Vec::new(),
                _ => [&hints, surroundings[index].as_slice()].concat(),
            };
            let own = fitter.fit(&own, &own_hints, effort(&own, all_s));
            let parts: Vec<_> = below().map(|child| &child.whole).chain([&own]).collect();
            let whole = match (index, parts.len()) {
                // The jitter of the start would only blur the shape of the main program.
                (0, ..=2) => Curve::sum(parts),
                _ => fitter.whole(&whole, &parts, &hints, effort(&whole, all_s)),
            };
            // The root is its own parent, but no part of itself.
            children[node.parent].extend((index > 0).then_some(index));
            let node = &mut tree.0[index];
            (node.own, node.whole, node.hints) = (own, whole, hints);
        }
        for (index, children) in children.iter().enumerate() {
            tree.contain(index, children, design);
        }
        tree
    }

    /// Where a path was fitted as a whole and its parts promise more, the vague ones give way.
    fn contain(&mut self, index: usize, children: &[usize], design: &Design) {
        let node = &self.0[index];
        let parts_s = node.own.value
            + children
                .iter()
                .map(|&it| self.0[it].whole.value)
                .sum::<f64>();
        if parts_s <= OVERFULL * node.whole.value {
            return;
        }
        let (whole, series) = (node.whole.clone(), node.history.inclusive(design));
        let node = &mut self.0[index];
        node.own
            .yield_to(&whole, node.history.exclusive(design).share_of(&series));
        for &child in children {
            let child = &mut self.0[child];
            child
                .whole
                .yield_to(&whole, child.history.inclusive(design).share_of(&series));
        }
    }

    /// For each node whose own time is sampled, the formula of the nearest timed path around it.
    /// A few samples say little of a shape, and what they share out may be known exactly.
    fn surroundings(&self, design: &Design, fitter: &mut Fitter, all_s: f64) -> Vec<Option<Hint>> {
        let mut timed = Vec::<usize>::new();
        let mut hints = Vec::new();
        for (index, node) in self.0.iter().enumerate() {
            let is_timed = index == 0 || node.history.inclusive(design).quality == Quality::Timed;
            timed.push(if is_timed { index } else { timed[node.parent] });
            let is_sampled = node.history.exclusive(design).quality == Quality::Sampled;
            hints.push(is_sampled.then_some(timed[index]).and_then(|around| {
                let series = self.0[around].history.inclusive(design);
                Hint::share_of(&fitter.fit(&series, &[], effort(&series, all_s)))
            }));
        }
        hints
    }

    fn merged(design: &Design, regions: &Regions, threads: Threads) -> Self {
        let paths: Vec<_> = design
            .all_runs()
            .map(|run| paths_of(run, threads))
            .collect();
        let mut outline = Outline::default();
        let places = design.runs.iter().enumerate();
        let places = places.flat_map(|(place, repeats)| repeats.iter().map(move |_| place));
        let nodes: Vec<_> = (paths.iter().zip(&regions.indexes).zip(places))
            .map(|((paths, indexes), place)| outline.add(paths, indexes, place))
            .collect();

        let node = |parent, region| Node {
            parent,
            region,
            history: History(vec![None; paths.len()]),
            own: Curve::default(),
            whole: Curve::default(),
            hints: Vec::new(),
        };
        let mut tree = vec![node(0, None)];
        // For each entry of the outline, the node that gets its time, and whether that is its own.
        let mut homes = vec![(0, true)];
        for (entry, is_kept) in outline.entries.iter().zip(outline.kept(design)).skip(1) {
            let (parent, has_parent) = homes[entry.parent];
            homes.push(match is_kept && has_parent {
                true => {
                    tree.push(node(parent, Some(entry.region)));
                    (tree.len() - 1, true)
                }
                false => (parent, false),
            });
        }
        for (number, run) in design.all_runs().enumerate() {
            for (path, &entry) in paths[number].iter().zip(&nodes[number]) {
                let (home, is_own) = homes[entry];
                let mut totals = path.totals;
                if !is_own {
                    (totals.count, totals.bytes) = (0.0, 0.0);
                    totals.sampled = [false, totals.sampled[1] && totals.exclusive_s > 0.0];
                }
                totals.inclusive_s = totals.exclusive_s;
                tree[home].history.add(number, &totals);
            }
            let inside_s: f64 = paths[number].iter().map(|it| it.totals.exclusive_s).sum();
            let outside_s = match threads {
                Threads::All => 0.0,
                Threads::Leading => (run.wall_s - inside_s).max(0.0),
            };
            let outside = Totals {
                inclusive_s: outside_s,
                exclusive_s: outside_s,
                ..Totals::default()
            };
            tree[0].history.add(number, &outside);
            for index in (1..tree.len()).rev() {
                if let Some(Totals { inclusive_s, .. }) = tree[index].history.0[number] {
                    let (parent, nothing) = (tree[index].parent, Totals::default());
                    tree[parent].history.add(
                        number,
                        &Totals {
                            inclusive_s,
                            ..nothing
                        },
                    );
                }
            }
        }
        Self(tree)
    }
}

/// The run's paths with the figures of these threads. Regions stand for paths that are not known.
fn paths_of(run: &Measurement, threads: Threads) -> Vec<Path> {
    let alone = |(region, (_, totals)): (usize, &(_, Totals))| Path {
        parent: None,
        region,
        totals: *totals,
        leading: [totals.count, totals.exclusive_s],
    };
    let mut paths = match run.paths.is_empty() {
        true => run.regions.iter().enumerate().map(alone).collect(),
        false => run.paths.clone(),
    };
    if threads == Threads::Leading {
        // Processes may also run side by side without being ranks.
        let busy = paths.iter().map(|path| path.leading[1]).sum::<f64>() / run.wall_s;
        let ranks = f64::from(run.ranks.max(1));
        for Path {
            totals, leading, ..
        } in &mut paths
        {
            (totals.count, totals.bytes) = (leading[0] / ranks, totals.bytes / ranks);
            totals.exclusive_s = leading[1] / ranks.max(busy);
        }
    }
    paths
}

#[derive(Default)]
struct Entry {
    parent: usize,
    region: usize,
    /// At how many places it ran, the last of them, and its exclusive time at the nearest.
    places: usize,
    last_place: Option<usize>,
    nearest_s: Option<f64>,
}

/// Every path of every run, with recursion folded.
struct Outline {
    entries: Vec<Entry>,
    known: FxHashMap<(usize, usize), usize>,
}

impl Default for Outline {
    fn default() -> Self {
        Self {
            entries: vec![Entry::default()],
            known: FxHashMap::default(),
        }
    }
}

impl Outline {
    /// Returns the entry of each path. Places come in order.
    fn add(&mut self, paths: &[Path], regions: &[usize], place: usize) -> Vec<usize> {
        let mut indexes = Vec::<usize>::with_capacity(paths.len());
        for path in paths {
            let (parent, region) = (
                path.parent.map_or(0, |it| indexes[it]),
                regions[path.region],
            );
            let entries = &mut self.entries;
            let index = *self.known.entry((parent, region)).or_insert_with(|| {
                let mut above = parent;
                while above != 0 && entries[above].region != region {
                    above = entries[above].parent;
                }
                if above != 0 {
                    return above;
                }
                entries.push(Entry {
                    parent,
                    region,
                    ..Entry::default()
                });
                entries.len() - 1
            });
            let entry = &mut entries[index];
            entry.places += usize::from(entry.last_place.replace(place) != Some(place));
            if place == 0 {
                *entry.nearest_s.get_or_insert(0.0) += path.totals.exclusive_s;
            }
            indexes.push(index);
        }
        indexes
    }

    /// For each entry, whether it is worth a fit of its own.
    fn kept(&self, design: &Design) -> Vec<bool> {
        let fewest = design.space.places.len().min(FEWEST_POINTS);
        let mut sizes: Vec<_> =
            (self.entries.iter().map(|it| it.nearest_s.unwrap_or(0.0))).collect();
        for (index, entry) in self.entries.iter().enumerate().skip(1).rev() {
            sizes[entry.parent] += sizes[index];
        }
        let can_fit =
            |&at: &usize| self.entries[at].places >= fewest && self.entries[at].nearest_s.is_some();
        let mut order: Vec<_> = (1..sizes.len()).filter(can_fit).collect();
        order.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
        let mut kept = vec![false; sizes.len()];
        (order.into_iter().take(MAX_NODES)).for_each(|at| kept[at] = true);
        kept
    }
}
