//! States one thread's facts and tallies, and one process's requests, as the wrappers would have.

use pilothouse_format::RunWriter;
use pilothouse_format::block::FactBlock;
use pilothouse_format::facts::mpi::{self, ANY, OUTSIDE};
use pilothouse_format::facts::{TextKey, counter, io};
use pilothouse_format::records::{FactKind, PathId, Record, Tally, ThreadId, Ticks};
use rustc_hash::FxHashMap;

use crate::model::{Message, Outline, Step};

const FACTS_IN_A_BLOCK: usize = 4096;

/// Indexes into [`kinds`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Rank,
    Communicator,
    Send,
    Cancelled,
    Receive,
    Posted,
    Completed,
    Collective,
    OneSided,
    Io,
    Counter,
}

pub fn kinds() -> Vec<FactKind> {
    let names = [
        mpi::RANK,
        mpi::COMMUNICATOR,
        mpi::SEND,
        mpi::SEND_CANCELLED,
        mpi::RECEIVE,
        mpi::POSTED,
        mpi::COMPLETED,
        mpi::COLLECTIVE,
        mpi::ONE_SIDED,
    ];
    let mut kinds = mpi::kinds();
    kinds.retain(|kind| names.contains(&&*kind.name));
    kinds.sort_by_key(|kind| names.iter().position(|name| *name == kind.name));
    kinds.extend([io::kind(), counter::kind()]);
    kinds
}

#[derive(Clone, Copy)]
pub struct Fact {
    pub kind: Kind,
    values: [i64; 7],
}

impl Fact {
    pub fn new(kind: Kind, given: &[i64]) -> Self {
        let mut values = [0; 7];
        values[..given.len()].copy_from_slice(given);
        Self { kind, values }
    }

    /// For a fact of rank `own` about a message: its sender and receiver, and how many more are under way.
    pub fn under_way(&self, own: i64) -> Option<([i64; 2], i64)> {
        let peer = Some(self.values[0]).filter(|&peer| peer >= 0)?;
        match self.kind {
            Kind::Send => Some(([own, peer], 1)),
            Kind::Cancelled => Some(([own, peer], -1)),
            Kind::Receive => Some(([peer, own], -1)),
            _ => None,
        }
    }
}

/// The number that a run has for a communicator, or for the world with that index.
pub fn communicator_number(index: u32) -> i64 {
    i64::from(index) + 1
}

pub fn text_label(text: &str) -> i64 {
    TextKey::of(text.as_bytes()).0 as i64
}

pub struct Facts<'a> {
    thread: ThreadId,
    /// An empty block of each of [`kinds`].
    kinds: &'a [FactBlock],
    blocks: Vec<Option<FactBlock>>,
    sequence: u64,
    tallies: FxHashMap<(PathId, Kind, [i64; 3]), Tally>,
}

impl<'a> Facts<'a> {
    pub fn new(thread: ThreadId, kinds: &'a [FactBlock]) -> Self {
        Self {
            thread,
            kinds,
            blocks: kinds.iter().map(|_| None).collect(),
            sequence: 0,
            tallies: FxHashMap::default(),
        }
    }

    /// `times` are the start and the length of the execution that states it.
    pub fn state(&mut self, writer: &mut RunWriter, fact: Fact, path: PathId, times: [Ticks; 2]) {
        let empty = &self.kinds[fact.kind as usize];
        let block = self.blocks[fact.kind as usize].get_or_insert_with(|| empty.clone());
        block.push(
            self.sequence,
            times,
            path,
            &fact.values.map(|value| value as u64)[..empty.kind().values()],
        );
        if block.rows() == FACTS_IN_A_BLOCK {
            writer.fact_block(self.thread, block);
        }
        self.sequence += 1;
        self.tally(fact, path, times[1]);
    }

    pub fn tally(&mut self, fact: Fact, path: PathId, spent: Ticks) {
        let id = self.kinds[fact.kind as usize].kind();
        let (labels, width) = (id.labels(), id.labels() + id.sums());
        if width == 0 {
            return;
        }
        let key = (
            path,
            fact.kind,
            std::array::from_fn(|at| if at < labels { fact.values[at] } else { 0 }),
        );
        // The numbers before these are left to a profile that the file states.
        let number = u32::MAX - self.tallies.len() as u32;
        let tally = self.tallies.entry(key).or_insert_with(|| {
            let mut values = fact.values[..labels].to_vec();
            values.resize(width, 0);
            Tally {
                thread: self.thread,
                tally: number,
                path,
                fact_kind: id,
                values,
                ..Tally::default()
            }
        });
        (tally.count, tally.timed) = (tally.count + 1, tally.timed + 1);
        tally.spent.0 = tally.spent.0.saturating_add(spent.0);
        for at in labels..width {
            tally.values[at] = tally.values[at].saturating_add(fact.values[at]);
        }
    }

    /// With `has_profile`, the file has stated all tallies but that of the rank.
    pub fn finish(mut self, writer: &mut RunWriter, has_profile: bool) {
        self.blocks
            .iter_mut()
            .flatten()
            .for_each(|block| writer.fact_block(self.thread, block));
        let tallies = self
            .tallies
            .into_iter()
            .filter(|((_, kind, _), _)| !has_profile || *kind == Kind::Rank);
        tallies.for_each(|(_, tally)| writer.record(&Record::Tally(tally)));
    }
}

enum Request {
    /// With the labels and the bytes, which a cancellation repeats.
    Send([i64; 3]),
    /// With its `order`.
    Receive(i64),
    Collective,
}

/// What one process's MPI library would know.
#[derive(Default)]
pub struct Library {
    /// By the file's numbers, which may come again. Each has the run's number.
    requests: FxHashMap<u64, (i64, Request)>,
    /// Numbers requests, sends and receives alike.
    count: i64,
    collectives: FxHashMap<u32, i64>,
}

impl Library {
    fn next(&mut self) -> i64 {
        self.count += 1;
        self.count
    }

    fn start(&mut self, foreign: u64, request: Request) -> i64 {
        if foreign == 0 {
            return 0;
        }
        let number = self.next();
        self.requests.insert(foreign, (number, request));
        number
    }

    /// The fact that a step amounts to, if any.
    pub fn fact(&mut self, outline: &Outline, step: Step) -> Option<Fact> {
        let rank = |process: Option<u32>, or: i64| {
            process.map_or(or, |at| outline.processes[at as usize].rank.into())
        };
        let size = |bytes: u64| bytes.min(i64::MAX as u64) as i64;
        let head = |it: &Message| {
            [
                rank(it.peer, OUTSIDE),
                (64 - size(it.bytes).leading_zeros()).into(),
                size(it.bytes),
            ]
        };
        let message = |kind, it: &Message, request, order| {
            let [peer, class, bytes] = head(it);
            Fact::new(
                kind,
                &[
                    peer,
                    class,
                    bytes,
                    communicator_number(it.communicator),
                    it.tag,
                    request,
                    order,
                ],
            )
        };
        Some(match step {
            Step::Send(it)
            | Step::Flow {
                is_send: true,
                message: it,
            } => {
                let request = self.start(it.request, Request::Send(head(&it)));
                message(Kind::Send, &it, request, self.next())
            }
            Step::Post(it) => {
                let order = self.next();
                let request = self.start(it.request, Request::Receive(order));
                Fact::new(
                    Kind::Posted,
                    &[
                        rank(it.peer, ANY),
                        communicator_number(it.communicator),
                        it.tag,
                        request,
                        order,
                    ],
                )
            }
            Step::Receive(it)
            | Step::Flow {
                is_send: false,
                message: it,
            } => match self.requests.remove(&it.request) {
                Some((request, Request::Receive(order))) => {
                    message(Kind::Receive, &it, request, order)
                }
                _ => message(Kind::Receive, &it, 0, self.next()),
            },
            Step::Collective(it) => {
                let request = self.start(it.request, Request::Collective);
                let order = self.collectives.entry(it.communicator).or_default();
                *order += 1;
                Fact::new(
                    Kind::Collective,
                    &[
                        size(it.sent),
                        size(it.received),
                        communicator_number(it.communicator),
                        rank(it.root, OUTSIDE),
                        request,
                        *order,
                    ],
                )
            }
            Step::Complete { request } => {
                Fact::new(Kind::Completed, &[self.requests.remove(&request)?.0])
            }
            Step::Cancel { request } => match self.requests.remove(&request)? {
                (request, Request::Send([peer, class, bytes])) => {
                    Fact::new(Kind::Cancelled, &[peer, class, bytes, request])
                }
                (request, _) => Fact::new(Kind::Completed, &[request]),
            },
            Step::OneSided {
                peer,
                communicator,
                sent,
                received,
            } => Fact::new(
                Kind::OneSided,
                &[
                    rank(Some(peer), OUTSIDE),
                    size(sent),
                    size(received),
                    communicator_number(communicator),
                ],
            ),
            Step::Io {
                file,
                operation,
                bytes,
            } => Fact::new(
                Kind::Io,
                &[
                    text_label(&outline.files[file as usize]),
                    operation.into(),
                    size(bytes),
                ],
            ),
            _ => return None,
        })
    }
}
