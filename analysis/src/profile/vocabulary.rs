//! What the kinds and texts in a run's facts mean.

use std::sync::Arc;

use pilothouse_format::facts::{FactKindId, TextKey, ValueType, counter, io, mpi};
use pilothouse_format::records::{FactKind, Text};
use rustc_hash::FxHashMap;

use super::FactValue;
use super::traffic::Side;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Rank,
    Messages(Side),
    Collective,
    OneSided,
    Io,
    Counter,
    UsersOwn,
}

fn built_in() -> impl Iterator<Item = FactKind> {
    mpi::kinds()
        .into_iter()
        .chain([io::kind(), counter::kind()])
}

/// Only the name, labels and sums tell, so that a version with more details is understood.
fn meaning_of(kind: &FactKind) -> Meaning {
    let is_like = |own: &FactKind| {
        (&own.name, &own.labels, &own.sums) == (&kind.name, &kind.labels, &kind.sums)
    };
    if !built_in().any(|own| is_like(&own)) {
        return Meaning::UsersOwn;
    }
    match kind.name.as_str() {
        mpi::RANK => Meaning::Rank,
        mpi::SEND => Meaning::Messages(Side::Sent),
        mpi::SEND_CANCELLED => Meaning::Messages(Side::Cancelled),
        mpi::RECEIVE => Meaning::Messages(Side::Received),
        mpi::COLLECTIVE => Meaning::Collective,
        mpi::ONE_SIDED => Meaning::OneSided,
        io::IO => Meaning::Io,
        counter::COUNTER => Meaning::Counter,
        _ => Meaning::UsersOwn,
    }
}

/// The kinds and texts that facts refer to.
#[derive(Clone, Default)]
pub struct Vocabulary {
    pub(super) kinds: FxHashMap<FactKindId, (Meaning, Arc<FactKind>)>,
    texts: FxHashMap<TextKey, Arc<str>>,
}

impl Vocabulary {
    pub fn add_kind(&mut self, kind: FactKind) {
        let entry = self.kinds.entry(kind.id);
        entry.or_insert_with(|| (meaning_of(&kind), Arc::new(kind)));
    }

    /// Pilothouse's own kinds are known even if their records are lost.
    pub fn add_built_in_kinds(&mut self) {
        built_in().for_each(|kind| self.add_kind(kind));
    }

    pub fn add_text(&mut self, text: Text) {
        self.texts.entry(text.key).or_insert(text.text.into());
    }

    pub fn meaning(&self, kind: FactKindId) -> Option<Meaning> {
        self.kinds.get(&kind).map(|(meaning, _)| *meaning)
    }

    pub fn text(&self, value: i64) -> Arc<str> {
        let lost = || format!("[lost text {value:016x}]").into();
        let text = self.texts.get(&TextKey(value as u64));
        text.cloned().unwrap_or_else(lost)
    }

    pub(super) fn value(&self, value_type: ValueType, value: i64) -> FactValue {
        match value_type {
            ValueType::Integer => FactValue::Integer(value),
            ValueType::Real => FactValue::Real(f64::from_bits(value as u64)),
            ValueType::Text if value == 0 => FactValue::Nothing,
            ValueType::Text => FactValue::Text(self.text(value)),
        }
    }
}
