//! The machine that a replay simulates. Times are nanoseconds of the run, and threads and paths are
//! indexes into the profile's.

use super::turns::Moment;

pub trait Network {
    /// MPI takes no time at all, and the replay asks nothing of what follows.
    const IS_IDEAL: bool = false;

    /// How many times as fast the thread computes.
    fn cpu_speed(&self, _thread: usize) -> f64 {
        1.0
    }

    /// When an MPI call ends in the simulation.
    fn exit(&mut self, call: &Ending, needs: &[Need]) -> f64;

    /// The thread is at `simulated` where its trace says `aligned`. Neither ever goes back, and from
    /// one such point to the next the thread keeps one pace.
    fn passed(&mut self, _thread: usize, _aligned: i64, _simulated: f64) {}

    /// The thread's turn is about to come, so what is kept of it is worth having in the cache.
    fn expect(&self, _thread: usize) {}
}

/// It has no latency, and no limit to its bandwidth.
pub struct Ideal;

impl Network for Ideal {
    const IS_IDEAL: bool = true;

    fn exit(&mut self, call: &Ending, _: &[Need]) -> f64 {
        call.entered.simulated
    }
}

/// What becomes of a nanosecond of a path's own time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pace {
    /// The part that a faster processor shortens, and the part that it does not.
    pub computing: f64,
    pub fixed: f64,
}

impl Pace {
    pub const PLAIN: Self = Self {
        computing: 1.0,
        fixed: 0.0,
    };

    #[inline]
    pub fn at(self, cpu_speed: f64) -> f64 {
        self.computing / cpu_speed + self.fixed
    }
}

/// An MPI call.
#[derive(Clone, Copy, Debug)]
pub struct Ending {
    pub thread: usize,
    pub path: u32,
    pub entered: Moment,
    /// When it ended in the recording.
    pub left: f64,
}

/// An operation that a call ends. All its moments were recorded before that end.
#[derive(Clone, Copy, Debug)]
pub enum Need {
    Message(Transfer),
    Collective(Gathered),
}

#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub is_send: bool,
    /// The thread at the other end.
    pub peer: usize,
    /// 0 for a probe.
    pub bytes: u64,
    /// Of the call that started this end.
    pub path: u32,
    pub sent: Moment,
    pub posted: Moment,
    /// When the other thread entered the call that ends its own end.
    pub joined: Option<Moment>,
}

#[derive(Clone, Copy, Debug)]
pub struct Gathered {
    /// An index into [`Trace::groups`](crate::Trace::groups).
    pub group: u32,
    /// Of the call that started it, and when that was.
    pub path: u32,
    pub started: Moment,
    /// The most that a member is known to get.
    pub bytes: u64,
    /// It only gives, as the root of a broadcast does.
    pub is_giver: bool,
    /// The last arrival of those whose data it gets, and of all, if that is known.
    pub givers: Option<Moment>,
    pub everyone: Option<Moment>,
}
