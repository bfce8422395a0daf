//! A thread's facts of one kind, decoded a block at a time, with a look ahead.

use std::collections::VecDeque;

use pilothouse_format::RunReader;
use pilothouse_format::run::Block;

use crate::shelf::Reader;

/// What a kind does not have is 0.
#[derive(Clone, Copy, Debug)]
pub struct Fact {
    pub sequence: u64,
    pub time: u64,
    pub duration: u64,
    pub path: u32,
    pub request: i64,
    /// Or the root.
    pub peer: i64,
    pub communicator: i64,
    /// Or a collective's order.
    pub tag: i64,
    /// Sent, or got from a collective.
    pub bytes: i64,
}

const COMMON: [&str; 5] = ["sequence", "time", "duration", "path", "request"];
/// The further fields of each of [`FACTS`](crate::survey::FACTS).
const OWN: [&[&str]; 5] = [
    &["peer", "communicator", "tag", "bytes"],
    &["peer", "communicator", "tag"],
    &["peer", "communicator", "tag"],
    &[],
    &["root", "communicator", "order", "received"],
];

pub struct Decoder {
    pub run: RunReader,
    columns: [Vec<u64>; 9],
    pub damaged_blocks: u64,
}

impl Decoder {
    pub fn new(run: RunReader) -> Self {
        Self {
            run,
            columns: Default::default(),
            damaged_blocks: 0,
        }
    }

    fn decode(&mut self, kind: usize, block: Option<Block>, facts: &mut VecDeque<Fact>) {
        let names = [&COMMON, OWN[kind]].concat();
        let (wanted, absent) = self.columns.split_at_mut(names.len());
        let read = block.filter(|block| self.run.numbers(block, &names, wanted).is_ok());
        let Some(rows) = read.map(|block| block.rows()) else {
            self.damaged_blocks += 1;
            return;
        };
        for column in absent {
            column.clear();
            column.resize(rows, 0);
        }
        let columns = self.columns.each_ref().map(|column| &column[..rows]);
        facts.extend((0..rows).map(|row| Fact {
            sequence: columns[0][row],
            time: columns[1][row],
            duration: columns[2][row],
            path: columns[3][row] as u32,
            request: columns[4][row] as i64,
            peer: columns[5][row] as i64,
            communicator: columns[6][row] as i64,
            tag: columns[7][row] as i64,
            bytes: columns[8][row] as i64,
        }));
    }
}

pub struct Cursor<'a> {
    kind: usize,
    blocks: Reader<'a>,
    /// Empty only at the end.
    ready: VecDeque<Fact>,
}

impl<'a> Cursor<'a> {
    pub fn new(kind: usize, blocks: Reader<'a>, decoder: &mut Decoder) -> Self {
        let mut cursor = Self {
            kind,
            blocks,
            ready: VecDeque::new(),
        };
        cursor.ahead(0, decoder);
        cursor
    }

    #[inline]
    pub fn peek(&self) -> Option<&Fact> {
        self.ready.front()
    }

    #[inline]
    pub fn ahead(&mut self, by: usize, decoder: &mut Decoder) -> Option<Fact> {
        while self.ready.len() <= by {
            decoder.decode(self.kind, self.blocks.next()?, &mut self.ready);
        }
        Some(self.ready[by])
    }

    /// The next one, if the same call stated it.
    #[inline]
    pub fn next_of(&mut self, call: &Fact, decoder: &mut Decoder) -> Option<Fact> {
        let execution = |fact: &Fact| (fact.time, fact.duration, fact.path);
        let fact = *self.peek().filter(|&it| execution(it) == execution(call))?;
        self.ready.pop_front();
        self.ahead(0, decoder);
        Some(fact)
    }
}
