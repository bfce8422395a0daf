//! Sorts a thread's tallies into traffic, file I/O and the facts of the user's own wrappers.

use std::collections::BTreeMap;
use std::sync::Arc;

use pilothouse_format::facts::{FactKindId, OTHERS, ValueType, io};
use pilothouse_format::records::{FactKind, Tally};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Figures;
use super::call_paths::CallPaths;
use super::processes::Member;
use super::traffic::{Exchange, Origin, Side, Traffic, TrafficCounter, Volume};
use super::vocabulary::{Meaning, Vocabulary};

/// How often something was called, and how long that took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Calls {
    pub count: u64,
    pub seconds: f64,
    /// Not all of them were timed.
    pub estimated: bool,
}

impl Calls {
    fn add(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.seconds += other.seconds;
        self.estimated |= other.estimated;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Io {
    /// Reads, writes and all others.
    pub calls: u64,
    pub reads: u64,
    pub read_bytes: u64,
    pub writes: u64,
    pub written_bytes: u64,
    pub seconds: f64,
    pub estimated: bool,
}

impl Io {
    fn new(operation: i64, calls: Calls, bytes: u64) -> Self {
        let of = |wanted| match operation == wanted {
            true => (calls.count, bytes),
            false => (0, 0),
        };
        let (reads, read_bytes) = of(io::operation::READ);
        let (writes, written_bytes) = of(io::operation::WRITE);
        Self {
            calls: calls.count,
            reads,
            read_bytes,
            writes,
            written_bytes,
            seconds: calls.seconds,
            estimated: calls.estimated,
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.reads = self.reads.saturating_add(other.reads);
        self.read_bytes = self.read_bytes.saturating_add(other.read_bytes);
        self.writes = self.writes.saturating_add(other.writes);
        self.written_bytes = self.written_bytes.saturating_add(other.written_bytes);
        self.seconds += other.seconds;
        self.estimated |= other.estimated;
    }
}

/// The calls on one file from one path, an index into [`Profile::paths`](super::Profile::paths).
#[derive(Clone, Debug, PartialEq)]
pub struct FileAccess {
    pub file: Arc<str>,
    pub path: Option<usize>,
    pub io: Io,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum FactValue {
    Integer(i64),
    Real(f64),
    Text(Arc<str>),
    /// A null pointer where a text was expected.
    Nothing,
}

/// The facts of one of the user's kinds that one region stated with the same labels.
#[derive(Clone, Debug, PartialEq)]
pub struct FactSum {
    pub kind: Arc<FactKind>,
    /// An index into [`Profile::regions`](super::Profile::regions).
    pub region: Option<usize>,
    /// `None` for those that a thread had no room to tell apart.
    pub labels: Option<Vec<FactValue>>,
    pub sums: Vec<FactValue>,
    pub calls: Calls,
}

/// What one thread moved.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moved {
    /// Point to point, cancelled messages included.
    pub sent: Volume,
    pub io: Io,
}

impl Moved {
    pub fn add(&mut self, other: &Self) {
        self.sent = self.sent.plus(other.sent);
        self.io.add(&other.io);
    }
}

/// Stands for the files that a thread had no room to tell apart.
pub const OTHER_FILES: &str = "[other files]";

/// One thread's tallies, each with its node in `paths`.
pub struct ThreadTallies<'a> {
    pub tallies: &'a [(usize, Tally)],
    pub paths: &'a CallPaths,
    pub member: Option<Member>,
    pub tick_s: f64,
    /// For each node, its figures and its merged path and region. `None` outside the scope.
    pub merged: Option<(&'a [Figures], &'a [Option<PathAndRegion>])>,
}

type PathAndRegion = (usize, usize);
/// A kind of fact, its region and its labels.
type FactKey = (FactKindId, Option<usize>, Vec<i64>);

impl ThreadTallies<'_> {
    /// The time of the calls that were not timed is what samples gave their path. It is shared among
    /// the path's tallies by what their own timed calls lead one to expect.
    fn calls(&self, figures: &[Figures]) -> Vec<Calls> {
        let seconds = |ticks: u64| ticks as f64 * self.tick_s;
        let untimed = |tally: &Tally| tally.count.saturating_sub(tally.timed) as f64;
        let expected_s = |node: usize, tally: &Tally| match tally.timed {
            0 => untimed(tally) * figures[node].inclusive_s / figures[node].count.max(1) as f64,
            timed => untimed(tally) * seconds(tally.spent.0) / timed as f64,
        };
        let mut sums = FxHashMap::<_, (f64, f64)>::default();
        for (node, tally) in self
            .tallies
            .iter()
            .filter(|(_, tally)| untimed(tally) > 0.0)
        {
            let (calls, all_expected_s) = sums.entry((*node, tally.fact_kind)).or_default();
            *calls += untimed(tally);
            *all_expected_s += expected_s(*node, tally);
        }
        let calls = self.tallies.iter().map(|(node, tally)| {
            let totals = self.paths.nodes[*node].totals;
            let sampled_s = figures[*node].inclusive_s - seconds(totals.inclusive.0);
            let (calls, all_expected_s) =
                (sums.get(&(*node, tally.fact_kind)).copied()).unwrap_or_default();
            let mut untimed_s = expected_s(*node, tally);
            if all_expected_s > 0.0 && totals.count > totals.timed {
                let covered = (calls / (totals.count - totals.timed) as f64).min(1.0);
                untimed_s *= sampled_s.max(0.0) * covered / all_expected_s;
            }
            Calls {
                count: tally.count,
                seconds: seconds(tally.spent.0) + untimed_s,
                estimated: tally.timed < tally.count,
            }
        });
        calls.collect()
    }
}

/// The tallies of all threads, added up.
#[derive(Default)]
pub struct TallySums {
    traffic: TrafficCounter,
    files: BTreeMap<(i64, Option<usize>), Io>,
    facts: BTreeMap<FactKey, (Calls, Vec<i64>)>,
}

fn amount(value: i64) -> u64 {
    value.max(0) as u64
}

impl TallySums {
    pub fn add(&mut self, vocabulary: &Vocabulary, thread: &ThreadTallies) -> Moved {
        let mut moved = Moved::default();
        let calls = thread.merged.map(|(figures, _)| thread.calls(figures));
        if let (Some(member), Some(_)) = (thread.member, thread.merged) {
            self.traffic.include(member);
        }
        for (index, (node, tally)) in thread.tallies.iter().enumerate() {
            let Some((meaning, kind)) = vocabulary.kinds.get(&tally.fact_kind) else {
                continue;
            };
            let (path, region) = thread.merged.and_then(|(_, merged)| merged[*node]).unzip();
            let origin = Origin {
                member: thread.member,
                in_scope: thread.merged.is_some(),
                path,
            };
            let exchange = |sent, received| Exchange {
                count: tally.count,
                sent: amount(sent),
                received: amount(received),
            };
            let calls = calls.as_ref().map(|calls| calls[index]);
            match (*meaning, &tally.values[..], calls) {
                (Meaning::Messages(side), &[peer, size_class, bytes], _) => {
                    let (count, bytes) = (tally.count, amount(bytes));
                    let volume = Volume { count, bytes };
                    (self.traffic).add_messages(origin, side, peer, size_class, volume);
                    if side == Side::Sent {
                        moved.sent = moved.sent.plus(volume);
                    }
                }
                (Meaning::Collective, &[sent, received], _) => {
                    (self.traffic).add_collective(origin, exchange(sent, received));
                }
                (Meaning::OneSided, &[peer, sent, received], _) => {
                    (self.traffic).add_one_sided(origin, peer, exchange(sent, received));
                }
                (Meaning::Io, &[file, mut operation, bytes], Some(calls)) => {
                    if operation == OTHERS {
                        operation = operation_of(thread.tallies, *node);
                    }
                    let io = Io::new(operation, calls, amount(bytes));
                    self.files.entry((file, path)).or_default().add(&io);
                    moved.io.add(&io);
                }
                (Meaning::UsersOwn, _, Some(calls)) => self.add_fact(kind, region, tally, calls),
                _ => {}
            }
        }
        moved
    }

    fn add_fact(&mut self, kind: &FactKind, region: Option<usize>, tally: &Tally, calls: Calls) {
        let Some((labels, values)) = tally.values.split_at_checked(kind.labels.len()) else {
            return;
        };
        let (all_calls, sums) = (self.facts.entry((kind.id, region, labels.to_vec())))
            .or_insert_with(|| (Calls::default(), vec![0; kind.sums.len()]));
        all_calls.add(calls);
        let types = kind.fields().skip(labels.len());
        for ((sum, &value), (_, value_type)) in sums.iter_mut().zip(values).zip(types) {
            let real = |bits: i64| f64::from_bits(bits as u64);
            *sum = match value_type {
                ValueType::Real => (real(*sum) + real(value)).to_bits() as i64,
                _ => sum.saturating_add(value),
            };
        }
    }

    pub fn finish(self, vocabulary: &Vocabulary) -> (Traffic, Vec<FileAccess>, Vec<FactSum>) {
        let files = self.files.into_iter().map(|((file, path), io)| FileAccess {
            file: match file {
                OTHERS => OTHER_FILES.into(),
                0 => "[unknown]".into(),
                _ => vocabulary.text(file),
            },
            path,
            io,
        });
        let facts = self
            .facts
            .into_iter()
            .map(|((id, region, labels), (calls, sums))| {
                let kind = vocabulary.kinds[&id].1.clone();
                let are_others = !labels.is_empty() && labels.iter().all(|&label| label == OTHERS);
                let values = kind.fields().zip(labels.iter().chain(&sums));
                let values =
                    values.map(|((_, value_type), &value)| vocabulary.value(value_type, value));
                let mut values: Vec<_> = values.collect();
                FactSum {
                    sums: values.split_off(labels.len()),
                    labels: (!are_others).then_some(values),
                    kind,
                    region,
                    calls,
                }
            });
        (self.traffic.finish(), files.collect(), facts.collect())
    }
}

/// A function always reads or always writes, so a path's other tallies tell what one without labels did.
fn operation_of(tallies: &[(usize, Tally)], node: usize) -> i64 {
    let kind = io::kind().id;
    let siblings = (tallies.iter()).filter(|(own, tally)| *own == node && tally.fact_kind == kind);
    let mut operations = siblings.filter_map(|(_, tally)| tally.values.get(1).copied());
    operations
        .find(|&operation| operation != OTHERS)
        .unwrap_or(OTHERS)
}
