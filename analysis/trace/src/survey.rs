//! Reads a run's definitions, and finds out which blocks are which thread's.

use pilothouse_analysis::clock::RunClock;
use pilothouse_analysis::profile::Profile;
use pilothouse_format::RunReader;
use pilothouse_format::facts::mpi;
use pilothouse_format::kinds::{EVENT, FACT};
use pilothouse_format::records::{self, HostId, Record, ThreadId, Ticks};
use pilothouse_format::run::Block;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::paths::Paths;
use crate::shelf::{Blocks, Shelf};
use crate::sites::UnprobedCalls;
use crate::workers;

/// The facts that make an MPI call a step.
pub const FACTS: [&str; 5] = [
    mpi::SEND,
    mpi::POSTED,
    mpi::RECEIVE,
    mpi::COMPLETED,
    mpi::COLLECTIVE,
];
const DEFINITIONS: [&str; 8] = [
    "clock",
    "alignment",
    "unit",
    "process",
    "thread",
    "path",
    "switch",
    "change",
];
/// A thread's paths are numbered as they come, so a higher number is nonsense.
const MOST_PATHS: u32 = 1 << 26;
const SORTED_AT_ONCE: usize = 2048;

/// One thread in one program image.
#[derive(Default)]
pub struct Stream {
    pub host: HostId,
    /// The profile's path for each of its own.
    pub paths: Vec<u32>,
    pub events: Blocks,
    /// For each of [`FACTS`].
    pub facts: [Blocks; 5],
    pub event_count: u64,
    /// The first and the last moment in all those blocks.
    pub ends: Option<[Ticks; 2]>,
    /// The requests of the sends that it took back.
    pub cancelled: Vec<i64>,
}

impl Stream {
    fn add(&mut self, block: Block, shelf: &mut Shelf) {
        if let Some(times) = block.times() {
            let [first, last] = self.ends.unwrap_or([times.first, times.last]);
            self.ends = Some([first.min(times.first), last.max(times.last)]);
        }
        let kind = block.kind().strip_prefix(FACT);
        match FACTS.iter().position(|&fact| Some(fact) == kind) {
            Some(kind) => shelf.push(&mut self.facts[kind], block),
            None => {
                self.event_count += block.rows() as u64;
                shelf.push(&mut self.events, block);
            }
        }
    }
}

#[derive(Default)]
pub struct Survey {
    pub clock: RunClock,
    pub streams: FxHashMap<ThreadId, Stream>,
    pub shelf: Shelf,
    pub communicator_sizes: FxHashMap<i64, u32>,
    pub calls: UnprobedCalls,
    pub damaged_blocks: u64,
    /// Tracing was switched on or off on the way.
    pub is_switched: bool,
}

/// What a worker has learned of one block.
enum Finding {
    Thread(ThreadId),
    Cancelled(ThreadId, Vec<i64>),
    Sizes(Vec<(i64, u32)>),
}

impl Survey {
    pub fn take(reader: &mut RunReader, profile: &Profile, paths: &Paths) -> Self {
        let mut survey = Self::default();
        let children = profile.paths.iter().zip(0..).map(|(path, index)| {
            let parent = path.parent.map_or(paths.root(), |parent| parent as u32);
            ((parent, profile.regions[path.region].key), index)
        });
        let children: FxHashMap<_, u32> = children.collect();
        let (mut blocks, mut hosts) = (Vec::new(), FxHashMap::default());
        let wanted: FxHashSet<_> = (FACTS.into_iter())
            .chain([mpi::SEND_CANCELLED, mpi::COMMUNICATOR])
            .collect();
        let mut define = |survey: &mut Self, record| match record {
            Record::Clock(clock) => survey.clock.add(clock),
            Record::Alignment(alignment) => survey.clock.align(alignment),
            Record::Unit(unit) => survey.calls.add(&unit),
            Record::Process(image) => _ = hosts.insert(image.process, image.host_id),
            Record::Thread(thread) => {
                let host = hosts.get(&thread.process).copied().unwrap_or_default();
                survey.streams.entry(thread.thread).or_default().host = host;
            }
            Record::Path(records::Path {
                thread,
                path,
                parent,
                key,
                ..
            }) if (1..MOST_PATHS).contains(&path.0) => {
                let own = &mut survey.streams.entry(thread).or_default().paths;
                let parent = own.get(parent.0 as usize).copied().unwrap_or(paths.root());
                own.resize(own.len().max(path.0 as usize + 1), paths.root());
                // A live run may have gained a path since its profile was made.
                own[path.0 as usize] = children.get(&(parent, key)).copied().unwrap_or(parent);
            }
            Record::Switch(switch) => {
                survey.is_switched |= ["tracing", "flight", "recording"].contains(&&*switch.sensor);
            }
            Record::Change(change) => survey.is_switched |= change.name == "mode",
            _ => {}
        };
        let damage = reader.for_each_block(|reader, block| {
            let fact = block.kind().strip_prefix(FACT);
            if block.kind() == EVENT || fact.is_some_and(|kind| wanted.contains(kind)) {
                blocks.push(block.clone());
                if blocks.len() == SORTED_AT_ONCE {
                    survey.sort(reader, std::mem::take(&mut blocks));
                }
            } else if DEFINITIONS.contains(&block.kind()) {
                let records = reader.records(block)?;
                (records.into_iter()).for_each(|record| define(&mut survey, record));
            }
            Ok(())
        });
        survey.damaged_blocks += damage.len() as u64;
        survey.sort(reader, blocks);
        survey
    }

    /// The index does not name a block's thread, so each must be opened.
    fn sort(&mut self, reader: &RunReader, blocks: Vec<Block>) {
        let start = || (reader.again(), [Vec::new(), Vec::new()]);
        let (findings, _) = workers::map(&blocks, start, &mut || (), |(reader, columns), block| {
            let kind = block.kind().strip_prefix(FACT);
            let names: &[_] = match kind {
                Some(mpi::SEND_CANCELLED) => &["thread", "request"],
                Some(mpi::COMMUNICATOR) => &["communicator", "size"],
                _ => &["thread"],
            };
            (reader.numbers(block, names, &mut columns[..names.len()])).ok()?;
            let [first, second] = columns.each_ref().map(|it| it.iter().map(|&it| it as i64));
            let thread = ThreadId(*columns[0].first()?);
            Some(match kind {
                Some(mpi::SEND_CANCELLED) => Finding::Cancelled(thread, second.collect()),
                Some(mpi::COMMUNICATOR) => {
                    Finding::Sizes(first.zip(second.map(|size| size as u32)).collect())
                }
                _ => Finding::Thread(thread),
            })
        });
        for (block, finding) in blocks.into_iter().zip(findings) {
            match finding {
                None => self.damaged_blocks += 1,
                Some(Finding::Sizes(sizes)) => self.communicator_sizes.extend(sizes),
                Some(Finding::Cancelled(thread, requests)) => {
                    (self.streams.entry(thread).or_default().cancelled).extend(requests);
                }
                Some(Finding::Thread(thread)) => {
                    (self.streams.entry(thread).or_default()).add(block, &mut self.shelf);
                }
            }
        }
    }
}
