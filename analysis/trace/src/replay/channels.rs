//! The sends, or else the posted receives, that wait for their other end on each channel.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::turns::{Order, Point};

const NONE: u32 = u32::MAX;
/// How many unreceived messages a process's inbox remembers, and how many are looked at.
const INBOX: usize = 4096;
const SEARCHED: usize = 256;

/// A send or a posted receive.
#[derive(Clone, Copy, Debug, Default)]
pub struct End {
    pub point: Point,
    /// Where its thread keeps it, for as long as that slot has this serial.
    pub slot: u32,
    pub serial: u32,
    /// The rest is of a send. This is when the call that started it returned.
    pub left: f64,
    pub bytes: u64,
    /// Its place in the receiver's [`Inbox`].
    pub number: u64,
}

struct Queue {
    head: u32,
    tail: u32,
    holds_sends: bool,
}

#[derive(Default)]
pub struct Channels {
    /// None is empty, since a program may use each tag only once.
    queues: FxHashMap<u64, Queue>,
    /// Each with the next in its queue.
    nodes: Vec<(End, u32)>,
    free: Vec<u32>,
}

impl Channels {
    pub fn waiting(&self) -> usize {
        self.nodes.len() - self.free.len()
    }

    pub fn first(&self, channel: u64, is_send: bool) -> Option<&End> {
        let queue = self.queues.get(&channel)?;
        (queue.holds_sends == is_send).then(|| &self.nodes[queue.head as usize].0)
    }

    #[inline]
    pub fn take(&mut self, channel: u64, is_send: bool) -> Option<End> {
        let queue = self.queues.get_mut(&channel)?;
        if queue.holds_sends != is_send {
            return None;
        }
        let (end, next) = self.nodes[queue.head as usize];
        self.free.push(std::mem::replace(&mut queue.head, next));
        if next == NONE {
            self.queues.remove(&channel);
        }
        Some(end)
    }

    /// The channel holds none of the opposite kind.
    #[inline]
    pub fn put(&mut self, channel: u64, is_send: bool, end: End, is_first: bool) {
        let node = self.free.pop().unwrap_or(self.nodes.len() as u32);
        match self.nodes.get_mut(node as usize) {
            Some(free) => *free = (end, NONE),
            None => self.nodes.push((end, NONE)),
        }
        match self.queues.entry(channel) {
            Entry::Vacant(entry) => {
                entry.insert(Queue {
                    head: node,
                    tail: node,
                    holds_sends: is_send,
                });
            }
            Entry::Occupied(entry) => {
                let queue = entry.into_mut();
                if is_first {
                    self.nodes[node as usize].1 = std::mem::replace(&mut queue.head, node);
                } else {
                    self.nodes[std::mem::replace(&mut queue.tail, node) as usize].1 = node;
                }
            }
        }
    }
}

/// When each message to one process was sent, and by which track, until it is received.
#[derive(Clone, Default)]
pub struct Inbox {
    sent: VecDeque<(f64, u32)>,
    /// The number of the first.
    first: u64,
}

impl Inbox {
    /// When the first was sent.
    #[inline]
    pub fn glance(&self) -> Option<f64> {
        self.sent.front().map(|sent| sent.0)
    }

    #[inline]
    pub fn add(&mut self, sent: Point) -> u64 {
        if self.sent.len() == INBOX {
            self.remove(self.first);
        }
        self.sent.push_back((sent.at.recorded, sent.track));
        self.first + self.sent.len() as u64 - 1
    }

    #[inline]
    pub fn remove(&mut self, number: u64) {
        if let Some(sent) = self.sent.get_mut(number.wrapping_sub(self.first) as usize) {
            sent.0 = f64::INFINITY;
        }
        while self
            .sent
            .pop_front_if(|sent| sent.0.is_infinite())
            .is_some()
        {
            self.first += 1;
        }
    }

    /// Of a wait from `entered` for the send at `awaited`.
    pub fn order(&self, entered: f64, awaited: Point) -> Order {
        let (mut order, until) = (Order::Right, awaited.at.recorded);
        for &(sent, track) in self.sent.iter().take(SEARCHED) {
            if track == awaited.track && sent < entered.midpoint(until) {
                return Order::Reversed;
            } else if sent < until {
                order = Order::Wrong;
            }
        }
        order
    }
}
