//! The records of steering.

use crate::records::{ProcessId, Ticks};

/// An actuator that a process has declared. It comes before its changes, and again at the end.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Actuator {
    pub process: ProcessId,
    pub rank: u32,
    pub name: String,
    /// The variable's type, as in [`crate::service::scalar`].
    pub value_type: u32,
    /// As text, which holds any of them exactly. The value is as of this record.
    pub value: String,
    pub min: String,
    pub max: String,
    /// `FILE:LINE`; empty if a function declared it.
    pub place: String,
}

/// One value of a change, as it landed in one process. If an agent dies, the next may repeat it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Change {
    /// Equal for all the values and processes of one change.
    pub change: u64,
    pub process: ProcessId,
    pub rank: u32,
    /// Tells apart the processes of one rank, in the order in which they declared actuators, from 1.
    pub ordinal: u32,
    pub time: Ticks,
    pub unix_s: f64,
    /// The `sync` in which it landed. For a built-in actuator, the last one that was entered.
    pub step: u64,
    pub name: String,
    pub value: String,
    /// The variable's type, as in [`crate::service::scalar`], and its bits. 0 for a built-in.
    pub value_type: u32,
    pub bits: Vec<u64>,
    pub who: String,
}

/// A process had agreed to a step, heard no decision in time, and went on without the change.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Divergence {
    pub change: u64,
    pub process: ProcessId,
    pub rank: u32,
    pub time: Ticks,
    pub step: u64,
    /// Each as `NAME=VALUE`.
    pub values: Vec<String>,
}
