//! From the facts of a thread's MPI calls to their operations.
//!
//! A receive is matched where it was posted, which is MPI's own rule. What a wildcard will get is
//! looked up among the facts ahead.

use pilothouse_format::facts::mpi::ANY;
use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::{Cursor, Decoder, Fact};
use crate::WaitKind;
use crate::paths::Pattern;
use crate::scratch::MOST;
use crate::shelf::Shelf;
use crate::steps::{Operation, Part, Route, Share, Start, mix};
use crate::survey::Stream;

/// How many receives may end between the posting of a wildcard and its own end. Past that, it
/// counts as posted where it ends.
const LOOK_AHEAD: usize = 4096;
/// Sends need never be completed. Past this many open requests they are forgotten.
const MOST_OPEN: usize = 4096;
const BUCKETS: usize = 1 << 16;
/// Indexes into [`FACTS`](crate::survey::FACTS).
const SENT: usize = 0;
const POSTED: usize = 1;
const RECEIVED: usize = 2;
const COMPLETED: usize = 3;
const COLLECTED: usize = 4;

/// How many messages were sent and received, by sets of channels.
#[derive(Clone)]
pub struct Balance {
    /// Sends less receives.
    surplus: Vec<i32>,
    pub sends: u64,
    /// Ends of messages whose other process has no trace.
    pub strays: u64,
}

impl Default for Balance {
    fn default() -> Self {
        Self {
            surplus: vec![0; BUCKETS],
            sends: 0,
            strays: 0,
        }
    }
}

impl Balance {
    fn count(&mut self, route: Route, change: i32) {
        let surplus = &mut self.surplus[route.channel as usize % BUCKETS];
        *surplus = surplus.wrapping_add(change);
    }

    pub fn add(&mut self, other: &Self) {
        let pairs = self.surplus.iter_mut().zip(&other.surplus);
        pairs.for_each(|(own, other)| *own = own.wrapping_add(*other));
        self.sends += other.sends;
        self.strays += other.strays;
    }

    #[inline]
    pub fn is_even(&self, channel: u64) -> bool {
        self.surplus[channel as usize % BUCKETS] == 0
    }

    /// How many messages have only one end, and how many there are in all.
    pub fn unmatched(&self) -> (u64, u64) {
        let sum = |of: fn(i32) -> i32| -> u64 {
            let counts = self.surplus.iter().map(|&it| of(it).unsigned_abs());
            counts.map(u64::from).sum()
        };
        let all = self.sends + sum(|surplus| surplus.min(0));
        (self.strays + sum(|surplus| surplus), self.strays + all)
    }
}

/// What a thread's requests need to know of its process.
pub struct Member<'a> {
    pub process: u32,
    pub rank: u32,
    /// The processes of its world that have a trace, by rank.
    pub peers: &'a FxHashMap<i64, u32>,
    pub cancelled: FxHashSet<i64>,
    /// A posted receive may be cancelled, or end in another thread.
    pub may_lose_posts: bool,
}

pub struct Requests<'a> {
    member: &'a Member<'a>,
    cursors: [Cursor<'a>; 5],
    /// The slot of each open request, and whether it is a send.
    open: FxHashMap<i64, (u32, bool)>,
    most_open: usize,
    free: Vec<u32>,
    slots: u32,
    /// The first fact of the next call.
    pub next: Option<Fact>,
    /// Of the call that was taken last.
    pub operations: Vec<Operation>,
    /// How many collectives it joined on each communicator.
    pub collectives: FxHashMap<u64, u64>,
}

impl<'a> Requests<'a> {
    pub fn new(
        member: &'a Member,
        stream: &'a Stream,
        shelf: &'a Shelf,
        decoder: &mut Decoder,
    ) -> Self {
        let cursor = |kind| Cursor::new(kind, shelf.read(&stream.facts[kind]), decoder);
        let mut requests = Self {
            member,
            cursors: std::array::from_fn(cursor),
            open: FxHashMap::default(),
            most_open: MOST_OPEN,
            free: Vec::new(),
            slots: 0,
            next: None,
            operations: Vec::new(),
            collectives: FxHashMap::default(),
        };
        requests.find_next();
        requests
    }

    fn find_next(&mut self) {
        let firsts = self.cursors.iter().filter_map(Cursor::peek);
        self.next = firsts.min_by_key(|it| (it.time, it.sequence)).copied();
    }

    /// Takes all the facts of the next call, which is `call`.
    pub fn take(
        &mut self,
        call: &Fact,
        pattern: Option<Pattern>,
        decoder: &mut Decoder,
        balance: &mut Balance,
    ) {
        self.clear();
        while let Some(send) = self.cursors[SENT].next_of(call, decoder) {
            match self.route(&send, true) {
                _ if send.request != 0 && self.member.cancelled.contains(&send.request) => {}
                Some(route) => {
                    balance.count(route, 1);
                    balance.sends += 1;
                    self.start(send.request, Start::Send(route, send.bytes.max(0) as u64));
                }
                None => balance.strays += u64::from(send.peer >= 0),
            }
        }
        while let Some(posted) = self.cursors[POSTED].next_of(call, decoder) {
            let is_plain = posted.peer != ANY && posted.tag != ANY && !self.member.may_lose_posts;
            let outcome = match is_plain {
                true => Some(posted),
                false => self.outcome(posted.request, decoder),
            };
            let route = outcome.and_then(|receive| self.route(&receive, false));
            if let Some(route) = route.filter(|_| posted.request != 0) {
                self.start(posted.request, Start::Post(route));
            }
        }
        while let Some(share) = self.cursors[COLLECTED].next_of(call, decoder) {
            let communicator = mix([share.communicator as u64]);
            *self.collectives.entry(communicator).or_default() += 1;
            let is_root = share.peer == i64::from(self.member.rank);
            let part = match pattern.map(|pattern| pattern.kind) {
                Some(WaitKind::WaitAtBarrier) => Part::Barrier,
                Some(WaitKind::WaitAtNxn) => Part::Nxn,
                // Between two groups, those beside the root take no part.
                _ if share.peer < 0 => Part::Bystander,
                Some(WaitKind::LateBroadcast) if is_root => Part::Source,
                Some(WaitKind::LateBroadcast) => Part::Listener,
                Some(_) if is_root => Part::Sink,
                Some(_) => Part::Contributor,
                None => Part::Bystander,
            };
            let is_uniform = pattern.is_some_and(|pattern| pattern.is_uniform);
            let own = Share {
                communicator,
                order: share.tag as u64 & MOST,
                part,
                is_strict: part == Part::Barrier || is_uniform && share.bytes > 0,
                bytes: share.bytes.max(0) as u64,
            };
            self.start(share.request, Start::Collective(own));
        }
        while let Some(receive) = self.cursors[RECEIVED].next_of(call, decoder) {
            let Some(route) = self.route(&receive, false) else {
                balance.strays += u64::from(receive.peer >= 0);
                continue;
            };
            balance.count(route, -1);
            if !self.end(receive.request) {
                self.start(0, Start::Post(route));
            }
        }
        while let Some(completed) = self.cursors[COMPLETED].next_of(call, decoder) {
            self.end(completed.request);
        }
        self.find_next();
    }

    /// A probe states no fact. It has waited for what the thread asks for next.
    pub fn probe(&mut self, decoder: &mut Decoder) {
        self.clear();
        let ahead = (0..LOOK_AHEAD).map_while(|by| self.cursors[RECEIVED].ahead(by, decoder));
        let next = { ahead }.find(|receive| !self.open.contains_key(&receive.request));
        if let Some(route) = next.and_then(|receive| self.route(&receive, false)) {
            self.start(0, Start::Probe(route));
        }
    }

    /// `MPI_Finalize` is a collective of the world.
    pub fn finalize(&mut self, world: i64) {
        self.clear();
        let communicator = mix([world as u64, 0]);
        self.collectives.insert(communicator, 1);
        let share = Share {
            communicator,
            order: 0,
            part: Part::Finalize,
            is_strict: false,
            bytes: 0,
        };
        self.start(0, Start::Collective(share));
    }

    fn clear(&mut self) {
        let ended = self.operations.drain(..).filter(|it| it.ends);
        self.free.extend(ended.map(|operation| operation.slot));
    }

    #[inline]
    fn route(&self, fact: &Fact, is_send: bool) -> Option<Route> {
        let (own, peer) = (self.member.process, *self.member.peers.get(&fact.peer)?);
        let (from, to) = if is_send { (own, peer) } else { (peer, own) };
        let ends = u64::from(from) << 32 | u64::from(to);
        let channel = mix([ends, fact.communicator as u64, fact.tag as u64]);
        Some(Route { channel, peer })
    }

    /// The fact in which a posted receive gets its message, if it does.
    fn outcome(&mut self, request: i64, decoder: &mut Decoder) -> Option<Fact> {
        for by in 0..LOOK_AHEAD {
            let ends = [RECEIVED, COMPLETED].map(|kind| self.cursors[kind].ahead(by, decoder));
            match ends {
                [Some(receive), _] if receive.request == request => return Some(receive),
                [_, Some(cancelled)] if cancelled.request == request => break,
                [None, _] => break,
                _ => {}
            }
        }
        None
    }

    #[inline]
    fn start(&mut self, request: i64, start: Start) {
        let slot = self.free.pop().unwrap_or(self.slots);
        self.slots = self.slots.max(slot + 1);
        if request != 0 {
            if self.open.len() >= self.most_open {
                let sends = self.open.extract_if(|_, (_, is_send)| *is_send);
                self.free.extend(sends.map(|(_, (slot, _))| slot));
                self.most_open = MOST_OPEN.max(2 * self.open.len());
            }
            let is_send = matches!(start, Start::Send(..));
            let replaced = self.open.insert(request, (slot, is_send));
            self.free.extend(replaced.map(|(slot, _)| slot));
        }
        self.operations.push(Operation {
            slot,
            start: Some(start),
            ends: request == 0,
        });
    }

    /// Returns whether the request was open.
    #[inline]
    fn end(&mut self, request: i64) -> bool {
        let open = (request != 0).then(|| self.open.remove(&request)).flatten();
        self.operations.extend(open.map(|(slot, _)| Operation {
            slot,
            start: None,
            ends: true,
        }));
        open.is_some()
    }
}
