//! The messages to show of a range of time. Where there are too many, the slowest are always among
//! them, and the rest are chosen by a hash, so that those that are shown stay while the user zooms in.

use std::cmp::Reverse;

use pilothouse_format::block::put_varint;

use crate::tree::{Item, Node, overlap, take};
use crate::{Timeline, nanoseconds, seconds};

/// How many pages are read for a picture, and for the messages in flight at one instant.
const PAGES_FOR_A_PICTURE: usize = 64;
const PAGES_FOR_AN_INSTANT: usize = 4096;
const STRETCHES: u64 = 128;

/// From the entry of the call that sent it to the exit of the one that received it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Message {
    /// Indexes into [`Timeline::lines`].
    pub from: usize,
    pub to: usize,
    pub sent_s: f64,
    pub arrived_s: f64,
    pub bytes: u64,
}

#[derive(Clone, Copy)]
pub struct Sent {
    /// The numbers of the streams of probes that sent and received it.
    pub streams: [u32; 2],
    pub times: [u64; 2],
    pub bytes: u64,
}

fn choose(messages: &mut Vec<Sent>, most: usize, range: [u64; 2]) {
    if messages.len() <= most {
        return;
    }
    let slowest = most / 8;
    messages.select_nth_unstable_by_key(slowest, |sent| Reverse(sent.times[1] - sent.times[0]));
    // Each stretch of time gives its first, then each its second, so that a burst does not take all.
    let stretch = (range[1].saturating_sub(range[0]) / STRETCHES + 1).next_power_of_two();
    let rest = messages.drain(slowest..).map(|sent| {
        let mixed =
            (sent.times[0] ^ u64::from(sent.streams[0]) << 40).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (
            (sent.times[1].min(range[1]) / stretch, mixed ^ mixed >> 32),
            sent,
        )
    });
    let mut rest: Vec<_> = rest.collect();
    rest.sort_unstable_by_key(|it| it.0);
    for stretch in rest.chunk_by_mut(|a, b| a.0.0 == b.0.0) {
        stretch
            .iter_mut()
            .zip(0..)
            .for_each(|(it, turn)| it.0.0 = turn);
    }
    rest.select_nth_unstable_by_key(most - slowest, |it| it.0);
    messages.extend(rest[..most - slowest].iter().map(|it| it.1));
}

impl Item for Sent {
    const PAGE: usize = 256;

    fn range(&self) -> [u64; 2] {
        self.times
    }

    fn encode(messages: &[Self], out: &mut Vec<u8>) {
        let first = messages.iter().map(|sent| sent.times[0]).min().unwrap_or(0);
        put_varint(out, first);
        for &Self {
            streams: [from, to],
            times: [sent, arrived],
            bytes,
        } in messages
        {
            for number in [from.into(), to.into(), sent - first, arrived - sent, bytes] {
                put_varint(out, number);
            }
        }
    }

    fn decode(mut input: &[u8], _: u64, mut each: impl FnMut(Self)) {
        let first = take(&mut input);
        while !input.is_empty() {
            let [from, to, after, delay, bytes] = std::array::from_fn(|_| take(&mut input));
            let sent = first.saturating_add(after);
            each(Self {
                streams: [from as u32, to as u32],
                times: [sent, sent.saturating_add(delay)],
                bytes,
            });
        }
    }

    fn sum_up(messages: &mut Vec<Self>, range: [u64; 2]) -> u64 {
        choose(messages, Self::PAGE, range);
        0
    }
}

impl Timeline {
    /// At most `most` of those under way within `range_s` whose ends are `wanted`, and whether that is all.
    pub fn messages(
        &self,
        range_s: [f64; 2],
        most: usize,
        wanted: impl Fn(usize, usize) -> bool,
    ) -> (Vec<Message>, bool) {
        let (mut found, is_all) = self.under_way(range_s, PAGES_FOR_A_PICTURE);
        found.retain(|sent| self.message(sent).is_some_and(|it| wanted(it.from, it.to)));
        let is_all = is_all && found.len() <= most;
        choose(&mut found, most, range_s.map(nanoseconds));
        (
            found.iter().filter_map(|sent| self.message(sent)).collect(),
            is_all,
        )
    }

    /// Those that were sent and had not arrived, and whether that is all of them.
    pub fn in_flight(&self, time_s: f64) -> (Vec<Message>, bool) {
        let (found, is_all) = self.under_way([time_s; 2], PAGES_FOR_AN_INSTANT);
        (
            found.iter().filter_map(|sent| self.message(sent)).collect(),
            is_all,
        )
    }

    fn under_way(&self, range_s: [f64; 2], most_pages: usize) -> (Vec<Sent>, bool) {
        let (tree, range) = (&self.0.messages, range_s.map(nanoseconds));
        let mut nodes: Vec<Node> = tree.roots(range).collect();
        // Level by level, so that the sample is equally dense everywhere.
        for level in (1..tree.levels.len()).rev() {
            let mut finer = Vec::new();
            for &node in &nodes {
                match tree.children(node, range).filter(|_| node.0 == level) {
                    Some(children) => finer.extend(children),
                    None => finer.push(node),
                }
            }
            if finer.len() > most_pages {
                break;
            }
            nodes = finer;
        }
        let (mut found, mut is_all) = (tree.tail.clone(), true);
        for node in nodes {
            is_all &= tree
                .page(node)
                .read(self.0.file.as_ref(), |sent| found.push(sent))
                & (node.0 == 0);
        }
        found.retain(|sent| overlap(sent.times, range));
        (found, is_all)
    }

    fn message(&self, sent: &Sent) -> Option<Message> {
        let [from, to] = sent
            .streams
            .map(|stream| *self.0.line_of.get(stream as usize)?);
        Some(Message {
            from: from? as usize,
            to: to? as usize,
            sent_s: seconds(sent.times[0]),
            arrived_s: seconds(sent.times[1]),
            bytes: sent.bytes,
        })
    }
}
