//! Blocks of entries and exits. The agent spends its time here, so both columns are coded in one
//! pass, straight from wherever the events lie.

use super::columns::Decoder;
use super::packed::{LONG_STEP, Packer, SUCCESSORS};
use super::{put_sized, put_varint};
use crate::damage::Fault;
use crate::descriptor::{Coding, Descriptor, Field, INSTANT, Layout, Type};
use crate::frame::{self, HEADER_BYTES, Header, KindId, TimeRange};
use crate::records::{Event, PathId, ThreadId, Ticks};

pub const KIND: &str = "event";

pub fn descriptor() -> Descriptor {
    let fields = vec![
        Field::new("thread", Type::U64).coded(Coding::Constant),
        Field::new("time", Type::U64)
            .coded(Coding::Delta)
            .measured_in(INSTANT),
        Field::new("path", Type::U32).coded(Coding::Successor),
        Field::new("exit", Type::Bool).coded(Coding::LowBit),
    ];
    Descriptor::new(
        KIND,
        "An entry to a path, or an exit from it.",
        Layout::Columns,
        fields,
    )
}

/// One thread's events, coded as they are added.
pub struct EventBlock {
    rows: usize,
    first: Ticks,
    /// The last event's time, and its path and exit flag as one number.
    time: u64,
    value: u32,
    steps: Box<[u8; Self::CAPACITY]>,
    long_steps: Vec<u64>,
    successors: Box<[u32; SUCCESSORS]>,
    miss_flags: Box<[u8; Self::CAPACITY / 8]>,
    misses: Vec<u64>,
}

impl Default for EventBlock {
    fn default() -> Self {
        Self {
            rows: 0,
            first: Ticks(0),
            time: 0,
            value: 0,
            steps: Box::new([0; _]),
            long_steps: Vec::new(),
            successors: Box::new([0; _]),
            miss_flags: Box::new([0; _]),
            misses: Vec::new(),
        }
    }
}

impl EventBlock {
    pub const CAPACITY: usize = 1 << 16;
    pub const GROUP: usize = 128;

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The time of the last event that was added.
    pub fn latest(&self) -> Ticks {
        Ticks(self.time)
    }

    /// Empties the block, for events that come no earlier than `since`.
    pub fn restart(&mut self, since: Ticks) {
        if self.rows > 0 {
            self.miss_flags[..self.rows.div_ceil(8)].fill(0);
            self.successors.fill(0);
        }
        self.long_steps.clear();
        self.misses.clear();
        (self.rows, self.time, self.value) = (0, since.0, 0);
    }

    /// Adds an event to a block that is not full. The counters of two cores may differ a little, so
    /// a time that goes back is stored as the one before it.
    #[inline]
    pub fn push(&mut self, event: Event) {
        if self.rows == 0 {
            self.first = event.time.max(self.latest());
            self.time = self.first.0;
        }
        let step = event.time.0.saturating_sub(self.time);
        self.steps[self.rows] = step.min(LONG_STEP.into()) as u8;
        if step >= LONG_STEP.into() {
            self.long_steps.push(step);
        }
        let value = u64::from(event.path.0) << 1 | u64::from(event.exit);
        let successor = &mut self.successors[self.value as usize % SUCCESSORS];
        if u64::from(std::mem::replace(successor, value as u32)) != value {
            self.note_miss(self.rows, value);
        }
        (self.rows, self.time, self.value) = (self.rows + 1, self.time + step, value as u32);
    }

    /// Adds a group of events that follow others, unless their time goes back, and returns whether
    /// it did. Each has its time from `base`, and twice its path plus its exit flag. When they come
    /// fast, most of this is vector instructions.
    #[inline]
    pub fn extend(
        &mut self,
        base: Ticks,
        times: &[u32; Self::GROUP],
        values: &[u32; Self::GROUP],
    ) -> bool {
        let row = self.rows;
        let (Ok(before), Some(short_steps)) = (
            u32::try_from(self.time.wrapping_sub(base.0)),
            self.steps
                .get_mut(row..row + Self::GROUP)
                .filter(|_| row > 0),
        ) else {
            return false;
        };
        short_steps[0] = times[0].wrapping_sub(before) as u8;
        // A step is long if it, or the number after it, has a bit beyond a byte.
        let long_bits = |step: u32| step | step.wrapping_add(1);
        let mut bits = long_bits(times[0].wrapping_sub(before));
        for (short_step, (&time, &earlier)) in short_steps[1..]
            .iter_mut()
            .zip(times[1..].iter().zip(times))
        {
            *short_step = time.wrapping_sub(earlier) as u8;
            bits |= long_bits(time.wrapping_sub(earlier));
        }
        let last = times[Self::GROUP - 1];
        if bits > LONG_STEP.into() || last < before {
            if times[0] < before || !times.is_sorted() {
                return false;
            }
            let mut earlier = before;
            for (short_step, &time) in short_steps.iter_mut().zip(times) {
                if time - earlier >= LONG_STEP.into() {
                    *short_step = LONG_STEP;
                    self.long_steps.push((time - earlier).into());
                }
                earlier = time;
            }
        }
        let (mut previous, mut missed) = (self.value, 0_u128);
        let successors = &mut *self.successors;
        for (at, &value) in values.iter().enumerate() {
            let successor = &mut successors[previous as usize % SUCCESSORS];
            if *successor != value {
                std::hint::cold_path();
                *successor = value;
                missed |= 1 << at;
            }
            previous = value;
        }
        while missed != 0 {
            let at = missed.trailing_zeros() as usize;
            self.note_miss(row + at, values[at].into());
            missed &= missed - 1;
        }
        (self.rows, self.time, self.value) =
            (row + Self::GROUP, base.0 + u64::from(last), previous);
        true
    }

    fn note_miss(&mut self, row: usize, value: u64) {
        self.miss_flags[row / 8] |= 1 << (row % 8);
        self.misses.push(value);
    }
}

pub struct Encoder {
    kind: KindId,
    packer: Packer,
}

impl Default for Encoder {
    fn default() -> Self {
        Self {
            kind: descriptor().id,
            packer: Packer::default(),
        }
    }
}

impl Encoder {
    /// Replaces `frame` with the frame of `block`, which is not empty.
    pub fn encode(&mut self, thread: ThreadId, block: &EventBlock, frame: &mut Vec<u8>) {
        frame.clear();
        frame.resize(HEADER_BYTES, 0);
        put_sized(frame, |out| put_varint(out, thread.0));
        put_sized(frame, |out| {
            put_varint(out, block.first.0);
            self.packer.planes(out, &block.long_steps);
            self.packer.chunk(out, &block.steps[..block.rows]);
        });
        put_sized(frame, |out| {
            self.packer.planes(out, &block.misses);
            self.packer
                .sparse_chunk(out, &block.miss_flags[..block.rows.div_ceil(8)]);
        });
        put_sized(frame, |_| ());
        let header = Header {
            kind: self.kind,
            rows: block.rows as u32,
            times: Some(TimeRange {
                first: block.first,
                last: block.latest(),
            }),
            ..Header::default()
        };
        frame::seal(frame, header);
    }
}

/// Decodes event blocks by their descriptor, so fields that a later version adds do no harm.
#[derive(Default)]
pub struct EventDecoder {
    columns: [Vec<u64>; 4],
    events: Vec<Event>,
}

impl EventDecoder {
    pub fn decode(
        &mut self,
        decoder: &mut Decoder,
        descriptor: &Descriptor,
        rows: usize,
        payload: &[u8],
    ) -> Result<(ThreadId, &[Event]), Fault> {
        let names = ["thread", "time", "path", "exit"];
        decoder.numbers(descriptor, rows, payload, &names, &mut self.columns)?;
        let [threads, times, paths, exits] = &self.columns;
        self.events.clear();
        self.events.extend(Event::of_columns(times, paths, exits));
        Ok((
            ThreadId(threads.first().copied().unwrap_or_default()),
            &self.events,
        ))
    }
}

impl Event {
    /// The events that these decoded columns hold.
    #[inline]
    pub fn of_columns(times: &[u64], paths: &[u64], exits: &[u64]) -> impl Iterator<Item = Self> {
        (times.iter().zip(paths).zip(exits)).map(|((&time, &path), &exit)| Self {
            time: Ticks(time),
            path: PathId(path as u32),
            exit: exit != 0,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::*;

    #[test]
    fn groups_are_coded_as_single_events_are() {
        let (rng, base) = (&mut fastrand::Rng::with_seed(1), Ticks(7 << 32));
        let (mut grouped, mut single) = (EventBlock::default(), EventBlock::default());
        // It wraps round on the way, which must count as going back.
        let (mut time, mut taken) = (u32::MAX - 6_000_000, 0);
        for _ in 0..500 {
            let times = from_fn(|_| {
                let step = match rng.u16(..1024) {
                    0 => rng.i32(-50..0),
                    1 => rng.i32(254..257),
                    _ => rng.i32(0..255),
                };
                time = time.wrapping_add_signed(step);
                time
            });
            let values = from_fn(|_| rng.u32(2..6));
            let is_taken = grouped.extend(base, &times, &values);
            taken += u32::from(is_taken);
            for (time, value) in times.into_iter().zip(values) {
                let (time, path) = (Ticks(base.0 + u64::from(time)), PathId(value >> 1));
                let event = Event {
                    time,
                    path,
                    exit: value & 1 != 0,
                };
                single.push(event);
                if !is_taken {
                    grouped.push(event);
                }
            }
        }
        let frames = [grouped, single].map(|block| {
            let mut frame = Vec::new();
            Encoder::default().encode(ThreadId(1), &block, &mut frame);
            frame
        });
        assert!(
            frames[0] == frames[1] && (300..500).contains(&taken),
            "{taken}"
        );
    }
}
