//! What the analysis of a trace finds.
//!
//! A `thread` is an index into [`Profile::threads`](pilothouse_analysis::profile::Profile::threads)
//! and a `path` one into its `paths`. A path of `None` is code outside every region, such as all of
//! a program without probes. Moments count from the start of the run.

use std::sync::Arc;

use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Analysis {
    pub events: u64,
    /// The longest first.
    pub waits: Vec<WaitState>,
    /// The causes of all waits together, the costliest first.
    pub delays: Vec<Delay>,
    pub critical_path: CriticalPath,
    /// From the first return of `MPI_Init` to the last call of `MPI_Finalize`, or else all events.
    pub whole: Span,
    /// The outermost regions of the user's own, or else the procedures that the main program calls.
    pub phases: Vec<Phase>,
    /// At most [`INTERVALS`](crate::INTERVALS), which together are `whole`.
    pub intervals: Vec<Span>,
    /// For each path, its exclusive time in the trace. That of sampled paths is the caller's.
    pub traced_s: Vec<f64>,
    /// Empty for a trace that lacks nothing.
    pub doubts: Vec<Doubt>,
    /// Tracing was switched on or off on the way.
    pub is_switched: bool,
}

impl Analysis {
    /// From 0 to 1.
    pub fn confidence(&self) -> f64 {
        self.doubts.iter().map(|doubt| doubt.confidence).product()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Doubt {
    /// Such as "the trace has only one end of 12 of 400 messages".
    pub reason: String,
    /// Below 1.
    pub confidence: f64,
}

/// No moment of a thread belongs to two of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitKind {
    LateSender,
    LateReceiver,
    WaitAtBarrier,
    WaitAtNxn,
    LateBroadcast,
    EarlyReduce,
    /// For the last rank to call `MPI_Finalize`. It is in no [`Times`].
    WaitAtFinalize,
    OpenmpBarrier,
    OpenmpImplicitBarrier,
    /// To enter `critical` or `ordered`.
    OpenmpCritical,
    OpenmpLock,
    /// At `taskwait` and the end of a task group, with no task to run.
    OpenmpTaskwait,
    /// An OpenMP thread between parallel regions. Its path is the region that ends the wait.
    IdleThread,
    PthreadBarrier,
    PthreadLock,
    /// For a condition, a semaphore or another thread's end.
    PthreadWait,
}

impl WaitKind {
    pub fn is_mpi(self) -> bool {
        self <= Self::WaitAtFinalize
    }
}

/// All waits of one kind on one call path.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WaitState {
    pub kind: WaitKind,
    /// Of the call that waited, such as `MPI_Waitall`.
    pub path: Option<usize>,
    pub site: Site,
    pub count: u64,
    /// Summed over threads.
    pub seconds: f64,
    /// The part of a late sender's `seconds` during which an earlier message lay unreceived.
    pub wrong_order_s: f64,
    /// The part of that which is [`Order::Reversed`](crate::Order::Reversed).
    pub reversed_s: f64,
    /// Each thread that waited, in their order, with its seconds.
    pub threads: Vec<(usize, f64)>,
    /// The costliest first. They add up to `seconds`, less the waits whose cause is not known.
    pub causes: Vec<Cause>,
}

/// The place in the user's source that a call path stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Site {
    /// The innermost of the user's procedures. `None` for a program without probes.
    pub procedure: Option<Arc<str>>,
    /// Empty, with line 0, where it is not known.
    pub file: String,
    pub line: u32,
    /// The line is that of the very call or construct, not just of something around it.
    pub is_exact: bool,
}

/// Waiting that one thread caused by spending longer on one path than those who waited for it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cause {
    pub thread: usize,
    /// The innermost region, which may be a loop, a call site or a wrapped function.
    pub path: Option<usize>,
    /// Its `procedure` is the one to name.
    pub site: Arc<Site>,
    /// Of those who waited for this very thread.
    pub direct_s: f64,
    /// Of those who waited for a thread that was late only because it had waited.
    pub indirect_s: f64,
}

impl Cause {
    pub fn seconds(&self) -> f64 {
        self.direct_s + self.indirect_s
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Delay {
    #[serde(flatten)]
    pub cause: Cause,
    /// An estimate of how much sooner the run would end without it: its time on the critical path,
    /// beyond what the other threads spend there.
    pub gain_s: f64,
}

/// The chain of work and messages, with no waiting in it, that ends when the run does.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct CriticalPath {
    pub length_s: f64,
    /// The longest first. They add up to `length_s`.
    pub parts: Vec<CriticalPart>,
    /// The same by region, the longest first.
    pub regions: Vec<CriticalRegion>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct CriticalPart {
    pub thread: usize,
    pub path: Option<usize>,
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct CriticalRegion {
    /// An index into the profile's `regions`.
    pub region: Option<usize>,
    pub seconds: f64,
    /// What exceeds the threads' mean, which sharing the region's work evenly would gain.
    pub imbalance_s: f64,
}

/// How one thread spent a [`Span`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Times {
    /// All that is not one of the other three. It includes I/O.
    pub useful_s: f64,
    /// In MPI, but for `MPI_Init` and `MPI_Finalize`.
    pub mpi_s: f64,
    /// In OpenMP's and pthreads' barriers, locks and other waits.
    pub threading_s: f64,
    /// Between parallel regions.
    pub idle_s: f64,
    /// The part of `mpi_s` that is in wait states.
    pub mpi_waiting_s: f64,
}

impl Times {
    pub fn total_s(&self) -> f64 {
        self.useful_s + self.mpi_s + self.threading_s + self.idle_s
    }
}

/// The run, a phase of it, or an interval.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Span {
    pub start_s: f64,
    /// For a phase, the longest that a thread was in it.
    pub length_s: f64,
    /// Its length on a network with no latency and no limit to its bandwidth.
    pub ideal_s: f64,
    /// Those with events, in their order. A phase has only the ones that were in it.
    pub threads: Vec<(usize, Times)>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Phase {
    /// An index into the profile's `regions`.
    pub region: usize,
    #[serde(flatten)]
    pub span: Span,
}

/// `parallel` = `load_balance` × `communication`, and `communication` = `serialisation` × `transfer`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Efficiency {
    pub parallel: f64,
    pub load_balance: f64,
    pub communication: f64,
    pub serialisation: f64,
    pub transfer: f64,
}

impl Span {
    pub fn most_useful_s(&self) -> f64 {
        let useful = self.threads.iter().map(|(_, times)| times.useful_s);
        useful.fold(0.0, f64::max)
    }

    /// Over all its threads. `None` if none of them did anything useful.
    pub fn efficiency(&self) -> Option<Efficiency> {
        let useful_s: f64 = self.threads.iter().map(|(_, times)| times.useful_s).sum();
        let (mean_s, most_s) = (useful_s / self.threads.len() as f64, self.most_useful_s());
        (most_s > 0.0).then(|| Efficiency {
            parallel: mean_s / self.length_s,
            load_balance: mean_s / most_s,
            communication: most_s / self.length_s,
            serialisation: most_s / self.ideal_s,
            transfer: self.ideal_s / self.length_s,
        })
    }
}
