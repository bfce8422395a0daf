//! What all formats share: an outline that names things, and for each thread a sequence of steps.
//! Every number that refers to something is an index into the outline.

use pilothouse_analysis::catalog::Region;
use pilothouse_format::paths::base_name;
use pilothouse_format::records::PathId;

/// On a clock that all threads share.
pub type Nanos = i64;

/// The index of `MPI_COMM_WORLD`.
pub const WORLD: u32 = 0;

#[derive(Default)]
pub struct Outline {
    pub command: Vec<String>,
    pub started_unix_s: f64,
    pub processes: Vec<Process>,
    pub threads: Vec<Thread>,
    pub regions: Vec<Region>,
    /// The processes of each communicator, by their rank in it.
    pub communicators: Vec<Vec<u32>>,
    /// The names of the probes' values and of the counters.
    pub series: Vec<String>,
    pub files: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Process {
    pub rank: u32,
    /// Which `MPI_COMM_WORLD` it is in, from 0.
    pub world: Option<u32>,
    pub host: String,
    pub site: String,
    pub pid: u32,
    pub program: String,
    pub killed: bool,
    /// Its start and end, if they are known better than its steps tell.
    pub life: Option<[Nanos; 2]>,
}

impl Process {
    pub fn name(&self) -> String {
        let program = base_name(&self.program);
        match self.world {
            Some(0) => format!("MPI Rank {}", self.rank),
            Some(world) => format!("MPI Rank {} of world {world}", self.rank),
            None => format!("{program} {}", self.pid),
        }
    }
}

#[derive(Clone, Default)]
pub struct Thread {
    pub process: u32,
    pub tid: u32,
    /// Its place in its process, from 0.
    pub number: u32,
    /// Above 0 for signal handlers that interrupted a probe.
    pub lane: u32,
}

impl Thread {
    pub fn name(&self) -> String {
        match self.lane {
            0 => format!("thread {}", self.number),
            _ => format!("thread {}, signal handlers", self.number),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Message {
    /// The process at the other end, if it is in the run.
    pub peer: Option<u32>,
    pub communicator: u32,
    pub tag: i64,
    pub bytes: u64,
    /// 0 for a blocking call.
    pub request: u64,
}

/// The region that it stands in names the operation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Collective {
    pub communicator: u32,
    pub root: Option<u32>,
    pub sent: u64,
    pub received: u64,
    pub request: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// `path` is 0 unless the file has the run's own call paths.
    Enter {
        region: u32,
        path: PathId,
    },
    /// Without a region, it ends the innermost one.
    Leave {
        region: Option<u32>,
    },
    /// An entry that knows its exit.
    Span {
        region: u32,
        end: Nanos,
    },
    Send(Message),
    /// A non-blocking receive starts.
    Post(Message),
    Receive(Message),
    /// One end of an arrow that is bound to a region by its time alone.
    Flow {
        is_send: bool,
        message: Message,
    },
    Collective(Collective),
    /// A non-blocking send or collective has ended.
    Complete {
        request: u64,
    },
    Cancel {
        request: u64,
    },
    OneSided {
        peer: u32,
        communicator: u32,
        sent: u64,
        received: u64,
    },
    /// `operation` is one of [`pilothouse_format::facts::io::operation`].
    Io {
        file: u32,
        operation: u32,
        bytes: u64,
    },
    Value {
        series: u32,
        value: f64,
        virtual_time: f64,
    },
    /// What a counter has counted since the thread began.
    Count {
        series: u32,
        count: u64,
    },
}
