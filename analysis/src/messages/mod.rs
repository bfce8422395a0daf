//! Pairs each send in a trace with its receive, and puts both on one line of time.
//!
//! The facts are read twice. A survey finds what a reader in the order of time could not know yet:
//! sends that are cancelled later, receives that complete out of order, and where facts are
//! missing. Then all threads are replayed together, and each message is handed on as it arrives. So
//! memory grows with the messages that are under way or out of order, and by a note for each block.
//!
//! A pair that is in doubt is never made: its send and its receive are [`State::Unknown`].

mod channels;
mod cursor;
mod logical_clock;
mod losses;
mod replay;
mod summary;
mod survey;

use std::ops::ControlFlow;
use std::path::Path;

use pilothouse_format::RunReader;
use pilothouse_format::records::{PathId, ThreadId};
use pilothouse_format::run::OpenError;
use serde::Serialize;

pub use logical_clock::LogicalClock;
pub use summary::{Bin, Delays, Summary};

/// A point-to-point message, or the one end of it that is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Message {
    /// Ranks in `MPI_COMM_WORLD`; `None` for a process of another world.
    pub from: Option<u32>,
    pub to: Option<u32>,
    pub communicator: i64,
    pub tag: i64,
    /// As sent, or as received if the send is not known.
    pub bytes: u64,
    pub state: State,
    /// The call that sent it, or started to.
    pub send: Option<Call>,
    /// The call that completed its receive.
    pub receive: Option<Call>,
    /// By how much it would have arrived before it was sent, going by the hosts' clocks alone.
    pub repaired_s: f64,
}

/// One execution of an MPI routine. Times are from the start of the run, aligned and repaired.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Call {
    pub thread: ThreadId,
    pub path: PathId,
    /// 0 for a blocking operation.
    pub request: i64,
    pub entered_s: f64,
    pub left_s: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Matched,
    /// Its receiver ended without receiving it.
    NotReceived,
    /// Its sender was killed before the send returned.
    NotSent,
    /// Facts that would tell are missing.
    Unknown,
    /// The other end is in another world.
    Outside,
}

impl Message {
    pub fn sent_s(&self) -> Option<f64> {
        self.send.map(|call| call.entered_s)
    }

    pub fn arrived_s(&self) -> Option<f64> {
        self.receive.map(|call| call.left_s)
    }

    pub fn delay_s(&self) -> Option<f64> {
        Some(self.arrived_s()? - self.sent_s()?)
    }
}

/// Gives `each` every message of the run in the folder `run`, for as long as it asks for more. They
/// come roughly in the order in which they arrived. `progress` gets the work done, and all of it.
/// Returns how many sends were cancelled; those are no messages.
pub fn for_each(
    run: &Path,
    progress: &mut dyn FnMut(u64, u64),
    each: &mut dyn FnMut(&Message) -> ControlFlow<()>,
) -> Result<u64, OpenError> {
    let mut reader = cursor::FactReader::new(RunReader::open(run)?.through_index());
    let survey = survey::Survey::take(&mut reader, &mut |done, all| progress(done, 2 * all));
    let cancelled = survey
        .ranks
        .iter()
        .map(|rank| rank.cancelled.len() as u64)
        .sum();
    replay::replay(
        survey,
        reader,
        &mut |done, all| progress(all + done, 2 * all),
        each,
    );
    Ok(cancelled)
}
