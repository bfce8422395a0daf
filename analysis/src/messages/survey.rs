//! The first reading of a trace: who is which rank, where their facts are, and what is amiss.

use std::collections::BTreeMap;

use pilothouse_format::facts::mpi;
use pilothouse_format::kinds::{EVENT, FACT};
use pilothouse_format::records::{HostId, ProcessId, Record, ThreadId};
use pilothouse_format::run::Block;
use rustc_hash::{FxHashMap, FxHashSet};

use super::channels::{Direction, Envelope, Latecomers};
use super::cursor::{FactReader, Operation};
use super::losses::{Sequence, Trust};
use crate::clock::RunClock;
use crate::profile::ProcessState;
use crate::profile::processes::{Member, Processes};
use crate::profile::traffic::Side;
use crate::profile::vocabulary::{Meaning, Vocabulary};

/// The order of a rank's operations is followed for this many sets of envelopes, not for each one.
const BUCKETS: u64 = 1024;

pub struct Survey {
    pub clock: RunClock,
    pub ranks: Vec<Rank>,
    /// Indexes into `ranks`, by world and rank.
    pub rank_of: FxHashMap<(i64, u32), u32>,
    pub threads: Vec<Talker>,
    /// By world, sender and receiver: how many more messages were tallied as sent than as received.
    pub surplus: FxHashMap<(i64, i64, i64), i64>,
}

pub struct Rank {
    pub member: Member,
    pub has_exited: bool,
    pub trust: Trust,
    /// The requests of the sends that were taken back.
    pub cancelled: FxHashSet<i64>,
    /// A cancellation is among the missing facts, so any send may be the one that it took back.
    pub lost_a_cancellation: bool,
    pub latecomers: [Latecomers; 2],
}

/// A thread that sends or receives.
pub struct Talker {
    pub thread: ThreadId,
    pub host: HostId,
    /// An index into [`Survey::ranks`].
    pub rank: u32,
    pub blocks: [Vec<Block>; 2],
}

#[derive(Default)]
struct ThreadFacts {
    process: Option<ProcessId>,
    member: Option<Member>,
    sequence: Sequence,
    /// The blocks of sends and of receives, of posted receives, and of other operations' ends.
    blocks: [Vec<Block>; 2],
    posted: Vec<Block>,
    completed: Vec<Block>,
    cancelled: Vec<i64>,
    /// For each direction and bucket, the highest `order` so far.
    highest: [FxHashMap<u64, i64>; 2],
    /// Each with its request.
    latecomers: [Vec<(Envelope, i64, i64)>; 2],
    /// How many of its receives had been posted before.
    posted_and_received: u64,
    /// The side, peer and count of each tally of messages.
    tallies: FxHashMap<u32, (Side, i64, u64)>,
    /// A call that was only counted is tallied, but leaves neither a fact nor a hole.
    has_untimed: bool,
    has_gap: bool,
    has_ended: bool,
}

impl ThreadFacts {
    fn tallied(&self, side: Side) -> u64 {
        let of_side = self.tallies.values().filter(|(own, ..)| *own == side);
        of_side.fold(0, |sum, &(.., count)| sum.saturating_add(count))
    }

    /// For each side, how many facts are stored and how many were tallied.
    fn counts(&self) -> [(u64, u64); 3] {
        let rows = |blocks: &[Block]| blocks.iter().map(|block| block.rows() as u64).sum();
        [
            (rows(&self.blocks[0]), self.tallied(Side::Sent)),
            (rows(&self.blocks[1]), self.tallied(Side::Received)),
            (self.cancelled.len() as u64, self.tallied(Side::Cancelled)),
        ]
    }

    fn talks(&self) -> bool {
        self.counts() != [(0, 0); 3] || !self.posted.is_empty()
    }

    fn follow_order(&mut self, direction: Direction, operations: impl Iterator<Item = Operation>) {
        for operation in operations {
            self.posted_and_received +=
                u64::from(direction == Direction::Receive && operation.request != 0);
            let envelope = Envelope::of(&operation);
            let highest = self.highest[direction as usize].entry(envelope.0 % BUCKETS);
            let highest = highest.or_insert(operation.order);
            if operation.order < *highest {
                self.latecomers[direction as usize].push((
                    envelope,
                    operation.order,
                    operation.request,
                ));
            }
            *highest = operation.order.max(*highest);
        }
    }
}

#[derive(Default)]
struct Surveyor {
    clock: RunClock,
    processes: Processes,
    vocabulary: Vocabulary,
    threads: BTreeMap<ThreadId, ThreadFacts>,
    is_damaged: bool,
}

impl Survey {
    pub fn take(reader: &mut FactReader, progress: &mut dyn FnMut(u64, u64)) -> Self {
        let mut surveyor = Surveyor::default();
        surveyor.vocabulary.add_built_in_kinds();
        while let Some(block) = reader.run.next_block() {
            progress(reader.run.position(), reader.run.total_bytes());
            let read = block.ok().and_then(|block| surveyor.read(reader, block));
            surveyor.is_damaged |= read.is_none();
        }
        surveyor.finish(reader)
    }

    /// Whether every message from one rank to another is known to have been received.
    pub fn is_balanced(&self, [from, to]: [u32; 2]) -> bool {
        let (sender, receiver) = (&self.ranks[from as usize], &self.ranks[to as usize]);
        let pair = (
            sender.member.world,
            sender.member.rank.into(),
            receiver.member.rank.into(),
        );
        sender.has_exited
            && sender.trust.is_whole()
            && receiver.trust.is_whole()
            && self.surplus.get(&pair) == Some(&0)
    }
}

impl Surveyor {
    /// `None` if the block is damaged.
    fn read(&mut self, reader: &mut FactReader, block: Block) -> Option<()> {
        let Some(kind) = block.kind().strip_prefix(FACT) else {
            let unused = [
                EVENT, "source", "unit", "path", "totals", "samples", "memory", "text",
            ];
            if !unused.contains(&block.kind()) {
                let records = reader.run.records(&block).ok()?;
                records.into_iter().for_each(|record| self.add(record));
            }
            return Some(());
        };
        let (thread, numbers, times) = reader.outline(&block)?;
        let facts = self.threads.entry(ThreadId(thread)).or_default();
        facts.sequence.add(numbers, times);
        let direction = match kind {
            mpi::SEND => Direction::Send,
            mpi::RECEIVE => Direction::Receive,
            _ => {
                match kind {
                    mpi::POSTED => facts.posted.push(block),
                    mpi::COMPLETED => facts.completed.push(block),
                    mpi::SEND_CANCELLED => {
                        (facts.cancelled).extend(
                            reader
                                .operations(&block)
                                .map(|taken_back| taken_back.request),
                        );
                    }
                    _ => {}
                }
                return Some(());
            }
        };
        facts.follow_order(direction, reader.operations(&block));
        facts.blocks[direction as usize].push(block);
        Some(())
    }

    fn add(&mut self, record: Record) {
        let threads = &mut self.threads;
        match record {
            Record::Clock(clock) => self.clock.add(clock),
            Record::Alignment(alignment) => self.clock.align(alignment),
            Record::FactKind(kind) => self.vocabulary.add_kind(kind),
            Record::Process(image) => self.processes.add(image),
            Record::ProcessEnd(end) => self.processes.end(end),
            Record::Thread(thread) => {
                threads.entry(thread.thread).or_default().process = Some(thread.process)
            }
            Record::Checkpoint(checkpoint) => {
                threads.entry(checkpoint.thread).or_default().has_ended = checkpoint.last
            }
            Record::Gap(gap) => threads.entry(gap.thread).or_default().has_gap |= gap.facts > 0,
            Record::Tally(tally) => {
                let facts = threads.entry(tally.thread).or_default();
                match self.vocabulary.meaning(tally.fact_kind) {
                    Some(Meaning::Rank) => facts.member = Member::from_labels(&tally.values),
                    Some(Meaning::Messages(side)) => {
                        facts.has_untimed |= tally.timed.saturating_add(1) < tally.count;
                        let peer = tally.values.first().copied().unwrap_or(mpi::OUTSIDE);
                        facts.tallies.insert(tally.tally, (side, peer, tally.count));
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn finish(mut self, reader: &mut FactReader) -> Survey {
        let mut by_process = BTreeMap::<_, Vec<_>>::new();
        for (thread, facts) in std::mem::take(&mut self.threads) {
            by_process
                .entry(facts.process)
                .or_default()
                .push((thread, facts));
        }
        let mut survey = Survey {
            clock: std::mem::take(&mut self.clock),
            ranks: Vec::new(),
            rank_of: FxHashMap::default(),
            threads: Vec::new(),
            surplus: FxHashMap::default(),
        };
        // A thread whose process is not known may be any rank's.
        let has_strays =
            (by_process.remove(&None).iter().flatten()).any(|(_, facts)| facts.talks());
        for (process, mut threads) in by_process {
            let member = threads.iter().find_map(|(_, facts)| facts.member);
            let (Some(process), Some(member)) = (process, member) else {
                continue;
            };
            threads.retain(|(_, facts)| facts.talks());
            for &(side, peer, count) in threads.iter().flat_map(|(_, facts)| facts.tallies.values())
            {
                let (own, count) = (member.rank.into(), count as i64);
                let (pair, change) = match side {
                    Side::Sent => ((member.world, own, peer), count),
                    Side::Cancelled => ((member.world, own, peer), count.wrapping_neg()),
                    Side::Received => ((member.world, peer, own), count.wrapping_neg()),
                };
                let surplus = survey.surplus.entry(pair).or_default();
                *surplus = surplus.wrapping_add(change);
            }
            let mut rank = self.rank(member, process, &mut threads, reader);
            rank.trust.is_lost |= has_strays;
            let index = survey.ranks.len() as u32;
            if let Some(twin) = survey.rank_of.insert((member.world, member.rank), index) {
                (
                    survey.ranks[twin as usize].trust.is_lost,
                    rank.trust.is_lost,
                ) = (true, true);
            }
            survey.ranks.push(rank);
            let image = self.processes.image(process);
            survey
                .threads
                .extend(threads.into_iter().map(|(thread, facts)| Talker {
                    thread,
                    host: image.map(|image| image.host_id).unwrap_or_default(),
                    rank: index,
                    blocks: facts.blocks,
                }));
        }
        survey
    }

    fn rank(
        &self,
        member: Member,
        process: ProcessId,
        threads: &mut [(ThreadId, ThreadFacts)],
        reader: &mut FactReader,
    ) -> Rank {
        let has_exited = self.processes.state(process) == ProcessState::Exited;
        let (mut trust, mut cancelled) = (Trust::default(), FxHashSet::default());
        let mut lost_a_cancellation = false;
        for (thread, facts) in threads.iter() {
            let counts = facts.counts();
            let is_short = counts.iter().any(|(stored, tallied)| stored < tallied);
            let is_unbroken = !(facts.sequence.has_holes() || facts.has_gap || self.is_damaged);
            // If the tallies agree, then whatever is missing is no send or receive.
            let agrees = has_exited && counts.iter().all(|(stored, tallied)| stored == tallied);
            if !(facts.has_ended && (agrees || is_unbroken && !is_short)) {
                trust.horizons.push(facts.sequence.horizon(*thread));
            }
            trust.is_lost |=
                is_short && (facts.has_untimed || facts.has_ended && has_exited && is_unbroken);
            lost_a_cancellation |= counts[2].0 < counts[2].1;
            cancelled.extend(&facts.cancelled);
        }
        let is_settled = |(_, facts): &(_, ThreadFacts)| {
            let posted: u64 = facts.posted.iter().map(|block| block.rows() as u64).sum();
            posted == facts.posted_and_received && !facts.sequence.has_holes()
        };
        if !(has_exited && trust.is_whole() && threads.iter().all(is_settled)) {
            for posted in pending_receives(threads, reader) {
                trust.add_pending(&posted);
            }
        }
        let latecomers = Direction::BOTH.map(|direction| {
            let all = latecomers(threads, direction, reader).into_iter();
            let kept = all.filter(|(.., request)| {
                direction == Direction::Receive || !cancelled.contains(request)
            });
            kept.map(|(envelope, order, _)| (envelope, order)).collect()
        });
        Rank {
            member,
            has_exited,
            trust,
            cancelled,
            lost_a_cancellation,
            latecomers,
        }
    }
}

/// Where threads share envelopes, the order in which the replay will meet their operations is not
/// known, so all of those are listed.
fn latecomers(
    threads: &mut [(ThreadId, ThreadFacts)],
    direction: Direction,
    reader: &mut FactReader,
) -> Vec<(Envelope, i64, i64)> {
    let (mut used, mut shared) = (FxHashSet::default(), FxHashSet::default());
    for (_, facts) in threads.iter() {
        let buckets = facts.highest[direction as usize].keys();
        shared.extend(buckets.copied().filter(|&bucket| !used.insert(bucket)));
    }
    let mut all = Vec::new();
    for (_, facts) in threads {
        all.append(&mut facts.latecomers[direction as usize]);
        for block in facts.blocks[direction as usize]
            .iter()
            .filter(|_| !shared.is_empty())
        {
            let listed = reader
                .operations(block)
                .map(|own| (Envelope::of(&own), own.order, own.request));
            all.extend(listed.filter(|(envelope, ..)| shared.contains(&(envelope.0 % BUCKETS))));
        }
    }
    all
}

fn pending_receives(
    threads: &[(ThreadId, ThreadFacts)],
    reader: &mut FactReader,
) -> Vec<Operation> {
    // In this order a receive is posted before it ends, and few are open at a time.
    let mut blocks = Vec::new();
    for (_, facts) in threads {
        let ends = facts.blocks[Direction::Receive as usize]
            .iter()
            .chain(&facts.completed);
        blocks.extend(
            facts
                .posted
                .iter()
                .map(|block| (block.times().map(|times| times.first), false, block)),
        );
        blocks.extend(ends.map(|block| (block.times().map(|times| times.last), true, block)));
    }
    blocks.sort_by_key(|&(time, ends, _)| (time, ends));
    let mut pending = FxHashMap::default();
    for (_, ends, block) in blocks {
        if !ends {
            pending.extend(
                reader
                    .operations(block)
                    .map(|posted| (posted.request, posted)),
            );
        } else if !pending.is_empty() {
            for ended in reader.operations(block) {
                pending.remove(&ended.request);
            }
        }
    }
    pending.into_values().collect()
}
