//! The profile: how often each region ran and how long it took, summed over processes and threads.
//!
//! A [`Profiler`] takes records and gives a [`Profile`]. Its memory grows with the number of call
//! paths, never with the number of events, and nothing here recurses, since paths can be very deep.

mod call_paths;
mod counters;
mod load;
mod memory;
mod merge;
pub mod processes;
mod profiler;
mod replay;
mod roster;
mod scope;
mod tallies;
mod threads;
pub(crate) mod traffic;
pub(crate) mod vocabulary;

use pilothouse_format::damage::Damage;
use pilothouse_format::key::RegionKey;
use pilothouse_format::paths::base_name;
use pilothouse_format::records::Run;
use serde::Serialize;

pub use counters::{CounterProfile, Reading, add_readings};
pub use load::{Thoroughness, gather, load, load_by_thread, load_part};
pub use profiler::Profiler;
pub use scope::Scope;
pub use tallies::{Calls, FactSum, FactValue, FileAccess, Io, Moved, OTHER_FILES};
pub use threads::{PathUse, RegionUse, ThreadProfile};
pub use traffic::{Exchange, Link, Traffic, Volume, size_range};

use crate::catalog::{Catalog, Region, RegionKind};

#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// All defaults, if that record is lost.
    pub run: Run,
    /// From the start of the command to its end, or to the last record.
    pub wall_s: f64,
    /// The command's exit status, once it has ended.
    pub status: Option<u32>,
    /// In the order of rank and then of start.
    pub processes: Vec<ProcessSummary>,
    /// In the order of their processes, and then of their numbers.
    pub threads: Vec<ThreadProfile>,
    /// The regions that ran, in the order of their first call path.
    pub regions: Vec<RegionProfile>,
    /// The call trees of all threads, merged. A path comes after its parent.
    pub paths: Vec<PathProfile>,
    /// The time inside regions: the sum of all exclusive times.
    pub measured_s: f64,
    /// The time in no region, of the threads that call wrapped functions from code without probes.
    pub outside_s: f64,
    pub traffic: Traffic,
    pub files: Vec<FileAccess>,
    pub facts: Vec<FactSum>,
    pub counters: Vec<CounterProfile>,
    pub overhead: Overhead,
    /// Why figures are missing. Empty for a complete run.
    pub shortfalls: Vec<Shortfall>,
    pub damage: Vec<Damage>,
    pub lost_events: u64,
    /// How many ranks were started of which nothing was recorded.
    pub absent_ranks: u64,
    pub unmatched_ends: u64,
    pub notices: Vec<String>,
    pub changes: crate::changes::Changes,
    pub open_stacks: Vec<OpenStack>,
    pub catalog: Catalog,
    pub size: Size,
}

impl Profile {
    pub fn is_complete(&self) -> bool {
        self.shortfalls.is_empty()
    }

    /// Whether a rank called `MPI_Abort`, or the command failed and a rank never finalised.
    fn is_mpi_cut_short(&self) -> bool {
        let calls = |name: &str| {
            let routines = (self.regions.iter()).filter(|it| it.region.kind == RegionKind::Mpi);
            let named = routines.filter(|it| &*it.region.name == name);
            named.fold(0, |sum, it| it.figures.count.saturating_add(sum))
        };
        let starts = calls("MPI_Init").saturating_add(calls("MPI_Init_thread"));
        calls("MPI_Abort") > 0 || self.status > Some(0) && starts > calls("MPI_Finalize")
    }

    /// The file name of what was measured. A launcher or a script may have come before it.
    pub fn program(&self) -> Option<&str> {
        let measured = self.threads.iter().find(|it| !it.regions.is_empty());
        let measured = measured.and_then(|it| self.processes.get(it.process));
        let programs = measured.into_iter().chain(self.processes.first());
        let mut paths = (programs.map(|it| &it.program)).chain(self.run.command.first());
        paths.find(|it| !it.is_empty()).map(|it| base_name(it))
    }

    /// The bytes that call paths sent, received, read and wrote.
    pub fn moved_bytes(&self) -> impl Iterator<Item = (usize, f64)> {
        let traffic = &self.traffic;
        let messages = traffic.senders.iter().chain(&traffic.receivers);
        let collectives = traffic.collectives.iter();
        let files = self.files.iter().filter_map(|file| {
            let bytes = file.io.read_bytes as f64 + file.io.written_bytes as f64;
            Some((file.path?, bytes))
        });
        (messages.map(|(&path, volume)| (path, volume.bytes as f64)))
            .chain(collectives.map(|(&path, it)| (path, it.sent as f64 + it.received as f64)))
            .chain(files)
    }

    /// The time that shares are of.
    pub fn total_s(&self) -> f64 {
        self.measured_s + self.outside_s
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Figures {
    pub count: u64,
    /// How many of the executions were timed.
    pub timed: u64,
    /// How many had not ended when their process was killed, or when its record ends.
    pub open: u64,
    pub inclusive_s: f64,
    pub exclusive_s: f64,
    /// The shortest and the longest timed execution that ended.
    pub min_s: Option<f64>,
    pub max_s: Option<f64>,
    pub inclusive_estimated: bool,
    pub exclusive_estimated: bool,
}

impl Figures {
    pub fn is_estimated(&self) -> bool {
        self.inclusive_estimated || self.exclusive_estimated
    }

    pub fn add(&mut self, other: &Self) {
        self.count = self.count.saturating_add(other.count);
        self.timed = self.timed.saturating_add(other.timed);
        self.open = self.open.saturating_add(other.open);
        self.inclusive_s += other.inclusive_s;
        self.exclusive_s += other.exclusive_s;
        self.min_s = self.min_s.into_iter().chain(other.min_s).reduce(f64::min);
        self.max_s = self.max_s.into_iter().chain(other.max_s).reduce(f64::max);
        self.inclusive_estimated |= other.inclusive_estimated;
        self.exclusive_estimated |= other.exclusive_estimated;
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct RegionProfile {
    pub key: RegionKey,
    pub region: Region,
    pub figures: Figures,
    /// For each of [`Profile::counters`].
    pub counters: Vec<Reading>,
}

impl RegionProfile {
    /// Whether it is a function of a library, which has no place in the user's source.
    pub fn is_wrapped(&self) -> bool {
        use RegionKind::{Io, Library, Mpi};
        matches!(self.region.kind, Mpi | Io | Library)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PathProfile {
    /// An index into [`Profile::paths`].
    pub parent: Option<usize>,
    /// An index into [`Profile::regions`].
    pub region: usize,
    /// The region is open further up. Where recursion is folded, what it calls is listed up there.
    pub recursive: bool,
    pub figures: Figures,
    /// For each of [`Profile::counters`].
    pub counters: Vec<Reading>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ProcessSummary {
    /// In `MPI_COMM_WORLD`, else as the launcher's environment gives it, else 0.
    pub rank: u32,
    pub host: String,
    pub site: String,
    pub pid: u32,
    pub threads: usize,
    /// The last program, if it called `exec`.
    pub program: String,
    pub end: ProcessState,
    /// The number of its `MPI_COMM_WORLD`, from 0 in the order in which they began.
    pub world: Option<i64>,
    /// A launcher gave it its rank.
    #[serde(skip)]
    pub is_launched: bool,
    /// From the start of the run.
    pub start_s: f64,
    pub wall_s: f64,
    pub cpu_s: Option<f64>,
    pub peak_resident_bytes: Option<u64>,
    /// Its resident size in bytes, at times from the start of the run.
    #[serde(skip)]
    pub resident: Vec<(f64, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ProcessState {
    Exited,
    /// It is still running, or the record of its end is lost.
    Unknown,
    /// By a signal, which a crash is too.
    Killed,
}

/// The regions that one thread was in when its record ends, outermost first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct OpenStack {
    pub rank: u32,
    pub pid: u32,
    pub tid: u32,
    /// Indexes into [`Profile::regions`].
    pub regions: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shortfall {
    Live,
    /// Recording stopped without an end.
    NoEnd,
    CommandKilled {
        signal: u32,
    },
    ProcessesKilled(usize),
    ProcessesWithoutEnd(usize),
    /// MPI ends such ranks with `_exit`, so they need not look killed.
    MpiCutShort,
    /// The records of these hosts stop before their end.
    HostsCutOff(Vec<String>),
    /// Nothing was recorded of so many ranks, and no rule left them out. With the hosts that the
    /// launcher was given, and from which nothing came.
    RanksAbsent(u64, Vec<String>),
    /// Some threads or paths had no shared memory, so counts are too low.
    Unrecorded,
    Damaged,
}

/// What the probes cost, by the run's own measurement of one execution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Overhead {
    pub timed: u64,
    pub counted: u64,
    pub seconds: f64,
    /// The time that the threads would have taken without probes.
    pub program_s: f64,
    /// `seconds` over `program_s`.
    pub share: f64,
    /// The part of `seconds` that setting threads up took.
    #[serde(skip)]
    pub setup_s: f64,
}

impl Overhead {
    /// The cost is an estimate, so a program that is nearly all probes can seem to have no time of
    /// its own. It is granted this share.
    const LEAST_PROGRAM_SHARE: f64 = 0.02;
    /// What a library's wrapper costs beside a probe that counts, as a multiple of that.
    const WRAPPER: f64 = 1.5;

    fn estimate(profile: &Profile, all: &Figures, setup_s: f64, thread_s: f64) -> Self {
        let (timed, counted) = (all.timed, all.count - all.timed);
        let wrapped = profile.regions.iter().filter(|it| it.is_wrapped());
        let wrapped = wrapped.map(|it| it.figures.count.saturating_sub(it.figures.timed) as f64);
        let seconds = timed as f64 * profile.run.timed_cost_s
            + (counted as f64 + wrapped.sum::<f64>() * Self::WRAPPER) * profile.run.counted_cost_s
            + setup_s;
        let program_s = (thread_s - seconds).max(thread_s * Self::LEAST_PROGRAM_SHARE);
        let share = if program_s > 0.0 {
            seconds / program_s
        } else {
            0.0
        };
        Self {
            timed,
            counted,
            seconds,
            program_s,
            share,
            setup_s,
        }
    }
}

/// How much the run holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Size {
    pub bytes: u64,
    pub events: u64,
    pub event_bytes: u64,
}
