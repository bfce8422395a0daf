//! Blocks of facts. Each kind of fact has a descriptor of its own, with a column for each value.

use std::sync::Arc;

use super::packed::{LONG_STEP, Packer};
use super::{put_sized, put_varint};
use crate::descriptor::{Coding, Descriptor, Field, INSTANT, Layout, Type, Value};
use crate::facts::{FactKindId, ValueType};
use crate::frame::{self, Header, TimeRange};
use crate::records::{Fact, FactKind, PathId, ThreadId, Ticks};

/// The name of a kind of fact follows this in the name of its descriptor.
pub const PREFIX: &str = "fact.";
/// The fields before a fact's values.
const COMMON_FIELDS: usize = 6;

fn descriptor(kind: &FactKind) -> Descriptor {
    let mut fields = vec![
        Field::new("fact_kind", Type::Hash).coded(Coding::Constant),
        Field::new("thread", Type::U64).coded(Coding::Constant),
        Field::new("sequence", Type::U64).coded(Coding::Delta),
        (Field::new("time", Type::U64).coded(Coding::Delta)).measured_in(INSTANT),
        Field::new("duration", Type::U64).measured_in("ticks"),
        Field::new("path", Type::U32),
    ];
    fields.extend(kind.fields().map(|(name, value_type)| match value_type {
        ValueType::Integer => Field::new(name, Type::I64),
        ValueType::Real => Field::new(name, Type::F64),
        ValueType::Text => Field::new(name, Type::Hash).measured_in("text"),
    }));
    let about = "What one timed execution stated about itself.";
    let name = format!("{PREFIX}{}", kind.name);
    Descriptor::new(&name, about, Layout::Columns, fields)
}

/// A `Delta` column in the making.
#[derive(Clone, Default)]
struct Steps {
    first: u64,
    last: u64,
    steps: Vec<u8>,
    long_steps: Vec<u64>,
}

impl Steps {
    #[inline]
    fn push(&mut self, value: u64) {
        if self.steps.is_empty() {
            (self.first, self.last) = (value, value);
        }
        let step = value.wrapping_sub(std::mem::replace(&mut self.last, value));
        self.steps.push(step.min(LONG_STEP.into()) as u8);
        if step >= LONG_STEP.into() {
            self.long_steps.push(step);
        }
    }

    fn drain_into(&mut self, out: &mut Vec<u8>, packer: &mut Packer) {
        put_sized(out, |out| {
            put_varint(out, self.first);
            packer.planes(out, &self.long_steps);
            packer.sparse_chunk(out, &self.steps);
        });
        self.steps.clear();
        self.long_steps.clear();
    }
}

/// Facts of one kind and one thread, coded as they come. A clone costs far less than a new one.
#[derive(Clone)]
pub struct FactBlock {
    kind: FactKindId,
    descriptor: Arc<Descriptor>,
    sequences: Steps,
    times: Steps,
    range: Option<TimeRange>,
    /// The durations, the paths, and then each value.
    plain: Vec<Vec<u8>>,
    /// A bit for each value that is stored in eight bytes.
    wide: u32,
}

impl FactBlock {
    pub fn new(kind: &FactKind) -> Self {
        let wide = (kind.fields().enumerate())
            .map(|(at, (_, value_type))| u32::from(value_type != ValueType::Integer) << at);
        Self {
            kind: kind.id,
            descriptor: Arc::new(descriptor(kind)),
            sequences: Steps::default(),
            times: Steps::default(),
            range: None,
            plain: vec![Vec::new(); 2 + kind.id.values()],
            wide: wide.sum(),
        }
    }

    pub fn kind(&self) -> FactKindId {
        self.kind
    }

    pub fn rows(&self) -> usize {
        self.times.steps.len()
    }

    /// `values` has as many as the kind.
    #[inline]
    pub fn push(
        &mut self,
        sequence: u64,
        [time, duration]: [Ticks; 2],
        path: PathId,
        values: &[u64],
    ) {
        self.sequences.push(sequence);
        self.times.push(time.0);
        let (first, last) = self.range.map_or((time, time), |all| (all.first, all.last));
        self.range = Some(TimeRange {
            first: first.min(time),
            last: last.max(time),
        });
        let (common, columns) = self.plain.split_at_mut(2);
        put_varint(&mut common[0], duration.0);
        put_varint(&mut common[1], path.0.into());
        for (at, (column, &value)) in columns.iter_mut().zip(values).enumerate() {
            if self.wide >> at & 1 != 0 {
                column.extend(value.to_le_bytes());
            } else {
                put_varint(column, value << 1 ^ (value as i64 >> 63) as u64);
            }
        }
    }

    pub(crate) fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    /// The frame of the facts so far, which are then forgotten.
    pub(crate) fn take_frame(&mut self, thread: ThreadId, packer: &mut Packer) -> Vec<u8> {
        let header = Header {
            kind: self.descriptor.id,
            rows: self.rows() as u32,
            times: self.range.take(),
            ..Header::default()
        };
        let plain_bytes: usize = self.plain.iter().map(|column| 4 + column.len()).sum();
        let mut payload = Vec::with_capacity(64 + 8 * self.rows() + plain_bytes);
        put_sized(&mut payload, |out| out.extend(self.kind.0.to_le_bytes()));
        put_sized(&mut payload, |out| put_varint(out, thread.0));
        self.sequences.drain_into(&mut payload, packer);
        self.times.drain_into(&mut payload, packer);
        for column in &mut self.plain {
            put_sized(&mut payload, |out| out.append(column));
        }
        frame::wrap(header, &payload)
    }
}

/// The fact in a row of a descriptor whose name starts with [`PREFIX`].
pub(crate) fn from_row(row: &[Value]) -> Option<Fact> {
    let bits = |value: &Value| match *value {
        Value::Unsigned(number) => number,
        Value::Signed(number) => number as u64,
        Value::Float(number) => number.to_bits(),
        _ => 0,
    };
    let (common, values) = row.split_first_chunk::<COMMON_FIELDS>()?;
    let [kind, thread, sequence, time, duration, path] = common.each_ref().map(bits);
    let values = values.iter().take(FactKindId(kind).values());
    Some(Fact {
        fact_kind: FactKindId(kind),
        thread: ThreadId(thread),
        sequence,
        time: Ticks(time),
        duration: Ticks(duration),
        path: PathId(path as u32),
        values: values.map(|value| bits(value) as i64).collect(),
    })
}
