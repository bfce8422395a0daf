//! Merges the threads' call trees, tallies and counters into one profile.

use std::collections::BTreeMap;

use pilothouse_format::facts::OTHERS;
use pilothouse_format::key::RegionKey;
use pilothouse_format::records::Tally;
use rustc_hash::FxHashMap;

use super::call_paths::{CallPaths, ROOT};
use super::counters::{self, Reading, add_readings};
use super::processes::Member;
use super::tallies::{TallySums, ThreadTallies};
use super::vocabulary::{Meaning, Vocabulary};
use super::{Figures, PathProfile, PathUse, Profile, RegionProfile, RegionUse, ThreadProfile};

/// One stream of probes: a thread in one program image, or one of its lanes.
pub struct Stream {
    pub paths: CallPaths,
    /// Each with its node in `paths`.
    pub tallies: Vec<(usize, Tally)>,
    pub member: Option<Member>,
    pub tick_s: f64,
    /// Its process ended in order, so nothing is open.
    pub exited: bool,
}

/// What a stream adds to its thread.
pub struct Merged {
    /// Only the figures are set.
    pub thread: ThreadProfile,
    /// The regions that it was in at its end, outermost first.
    pub open: Vec<usize>,
    /// The part of its time in regions that lies under a wrapped function, not the user's own code.
    pub under_wrappers_s: Option<f64>,
}

pub struct Merger<'a> {
    pub profile: &'a mut Profile,
    pub keeps_paths: bool,
    vocabulary: &'a Vocabulary,
    regions: FxHashMap<RegionKey, usize>,
    paths: FxHashMap<(Option<usize>, usize), usize>,
    sums: TallySums,
    /// The value that stands for each counter's name.
    counter_labels: Vec<i64>,
}

impl<'a> Merger<'a> {
    pub fn new(
        profile: &'a mut Profile,
        vocabulary: &'a Vocabulary,
        counter_labels: Vec<i64>,
    ) -> Self {
        Self {
            profile,
            keeps_paths: false,
            vocabulary,
            regions: FxHashMap::default(),
            paths: FxHashMap::default(),
            sums: TallySums::default(),
            counter_labels,
        }
    }

    /// Takes from a stream outside the scope what the other ends of its messages need.
    pub fn pass_over(&mut self, stream: &Stream) {
        self.sums.add(self.vocabulary, &tallies_of(stream));
    }

    pub fn merge(&mut self, stream: &Stream) -> Merged {
        let figures = stream.paths.figures(stream.tick_s);
        let readings = self.readings(stream);
        let readings_of = |node: usize| readings.iter().map(move |counter| counter[node]);
        let mut merged = vec![None::<(usize, usize)>; figures.len()];
        let mut by_region = BTreeMap::<usize, (Figures, Vec<Reading>)>::new();
        let mut under_wrappers_s = None;
        for (index, node) in stream.paths.nodes.iter().enumerate().skip(1) {
            let mut own = figures[index];
            if stream.exited {
                own.open = 0;
            }
            let region = self.region(node.key);
            let parent = merged[node.parent].map(|(path, _)| path);
            let path = self.path(parent, region, node.recursive);
            merged[index] = Some((path, region));
            self.profile.paths[path].figures.add(&own);
            add_readings(&mut self.profile.paths[path].counters, readings_of(index));
            if node.parent == ROOT && self.profile.regions[region].is_wrapped() {
                *under_wrappers_s.get_or_insert(0.0) += own.inclusive_s;
            }
            if node.recursive {
                (own.inclusive_s, own.inclusive_estimated) = (0.0, false);
            }
            let (sum, counters) = by_region.entry(region).or_default();
            sum.add(&own);
            counters.resize(readings.len(), Reading::default());
            for (counter, own) in counters.iter_mut().zip(readings_of(index)) {
                counter.add_path(&own, node.recursive);
            }
        }
        let mut thread = ThreadProfile {
            in_regions_s: figures[ROOT].inclusive_s,
            regions: Vec::with_capacity(by_region.len()),
            counters: readings_of(ROOT).collect(),
            ..ThreadProfile::default()
        };
        for (region, (mut own, counters)) in by_region {
            own.inclusive_s = (own.inclusive_s.max(own.exclusive_s)).min(thread.in_regions_s);
            let all = &mut self.profile.regions[region];
            all.figures.add(&own);
            add_readings(
                &mut all.counters,
                counters.into_iter().map(Reading::at_least_its_own),
            );
            thread.regions.push(RegionUse {
                region: region as u32,
                count: own.count,
                inclusive_s: own.inclusive_s,
                exclusive_s: own.exclusive_s,
                estimated: own.is_estimated(),
            });
        }
        if self.keeps_paths {
            let used = |(merged, own): (&Option<(usize, usize)>, &Figures)| {
                merged.map(|(path, _)| PathUse {
                    path,
                    count: own.count,
                    exclusive_s: own.exclusive_s,
                })
            };
            thread.paths = merged.iter().zip(&figures).filter_map(used).collect();
        }
        let tallies = ThreadTallies {
            merged: Some((&figures, &merged)),
            ..tallies_of(stream)
        };
        thread.moved = self.sums.add(self.vocabulary, &tallies);
        let open = match stream.exited {
            true => Vec::new(),
            false => stream.paths.open_nodes(),
        };
        Merged {
            thread,
            open: open.iter().filter_map(|&it| Some(merged[it]?.1)).collect(),
            under_wrappers_s,
        }
    }

    pub fn finish(self) {
        let profile = self.profile;
        (profile.traffic, profile.files, profile.facts) = self.sums.finish(self.vocabulary);
    }

    /// For each counter, a reading for each node.
    fn readings(&mut self, stream: &Stream) -> Vec<Vec<Reading>> {
        let labelled = |label: i64| {
            let vocabulary = self.vocabulary;
            stream.tallies.iter().filter(move |(_, tally)| {
                tally.values.first() == Some(&label)
                    && vocabulary.meaning(tally.fact_kind) == Some(Meaning::Counter)
            })
        };
        let some_are_lost = labelled(OTHERS).next().is_some();
        let counters = self.profile.counters.iter_mut().zip(&self.counter_labels);
        let readings = counters.map(|(counter, &label)| {
            let (readings, starved) =
                counters::readings(&stream.paths, labelled(label), some_are_lost);
            counter.starved |= starved;
            readings
        });
        readings.collect()
    }

    fn region(&mut self, key: RegionKey) -> usize {
        let Profile {
            regions, catalog, ..
        } = &mut self.profile;
        *self.regions.entry(key).or_insert_with(|| {
            regions.push(RegionProfile {
                key,
                region: catalog.region(key),
                figures: Figures::default(),
                counters: Vec::new(),
            });
            regions.len() - 1
        })
    }

    fn path(&mut self, parent: Option<usize>, region: usize, recursive: bool) -> usize {
        let paths = &mut self.profile.paths;
        *self.paths.entry((parent, region)).or_insert_with(|| {
            paths.push(PathProfile {
                parent,
                region,
                recursive,
                figures: Figures::default(),
                counters: Vec::new(),
            });
            paths.len() - 1
        })
    }
}

fn tallies_of(stream: &Stream) -> ThreadTallies<'_> {
    ThreadTallies {
        tallies: &stream.tallies,
        paths: &stream.paths,
        member: stream.member,
        tick_s: stream.tick_s,
        merged: None,
    }
}
