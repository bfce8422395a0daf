//! Replays all threads' steps together, and finds what each call waited for.
//!
//! Calls end in the order of time, and a thread enters its next call as soon as it has left one.
//! So when a call ends, all that began before then is known. If clocks disagree and its send is
//! not, it blocks until that comes, and a logical clock moves its thread on.

mod agenda;
mod calls;
mod channels;
mod collectives;
mod messages;
mod needs;
mod network;
mod resumption;
mod threads;
mod turns;
mod warming;

use std::io;
use std::ops::Range;

use pilothouse_analysis::messages::LogicalClock;
use rustc_hash::FxHashMap;

use crate::Trace;
use crate::paths::Account;
use crate::reduce::{Balance, Track};
use crate::scratch::Reader;
use crate::steps::{Act, Call, Operation, Part, Route};
use agenda::Agenda;
use channels::{Channels, End, Inbox};
use collectives::Collectives;
use needs::Details;
pub use network::{Ending, Gathered, Ideal, Need, Network, Pace, Transfer};
pub use turns::{Awaited, Batch, Meeting, Moment, Order, Point, Turn, Wait};

const TURNS_IN_A_BATCH: usize = 2048;
const WORK_IN_A_BATCH: usize = 1 << 16;

/// What a replay had to put right, or do without.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Report {
    /// Calls that ended before what they needed had begun, and by how much at most.
    pub repaired: u64,
    pub longest_repair_ns: f64,
    /// Receives and collectives whose partners could not come first.
    pub given_up: u64,
    pub has_overflowed: bool,
}

#[derive(Clone, Copy, Default)]
enum Open {
    #[default]
    Nothing,
    Send,
    Post(Route),
    Probe(Route),
    /// Its gathering, and the [`Share`](crate::steps::Share)'s part and strictness.
    Collective(u32, Part, bool),
}

/// An operation under way.
#[derive(Clone, Default)]
struct Slot {
    open: Open,
    serial: u32,
    started: f64,
    partner: Option<End>,
    details: Details,
}

/// A thread, which is always in a call.
struct Runner {
    process: u32,
    input: Reader,
    clock: LogicalClock,
    call: Call,
    entered: Point,
    /// When it left the call before, if it has had one.
    resumed: Moment,
    has_started: bool,
    /// When the call ends by the aligned clock, and by the logical one if nothing pushes it.
    aligned: i64,
    left: f64,
    slots: Vec<Slot>,
    /// The slots that the call ends, and how many of them are known to be ready.
    ending: Vec<u32>,
    ready: usize,
    is_blocked: bool,
    /// The last to arrive at its threads' barrier, and when they met before.
    release: Option<(Point, f64)>,
}

#[derive(Clone, Default)]
struct Process {
    tracks: Range<usize>,
    running: u32,
    inbox: Inbox,
    /// The latest start of a team or thread, and end of a thread.
    fork: Option<Point>,
    end: Option<Point>,
    /// The latest end of a thread by each clock.
    ended: Moment,
    /// When its threads last met.
    met: f64,
}

/// How a call ends.
struct Exit {
    simulated: f64,
    wait: Option<Wait>,
    meeting: Option<Meeting>,
}

/// The last two threads that took a lock, each with the path of its call.
type Takers = [Option<(u32, u32)>; 2];

struct Replay<'a, N> {
    trace: &'a Trace<'a>,
    balance: &'a Balance,
    network: &'a mut N,
    needs: Vec<Need>,
    /// The latest end of a process by each clock.
    ended: Moment,
    runners: Vec<Runner>,
    processes: Vec<Process>,
    /// How many of them have a trace.
    ranks: u32,
    agenda: Agenda,
    blocked: usize,
    channels: Channels,
    is_all_patchy: bool,
    collectives: Collectives,
    /// By process and region.
    takers: FxHashMap<(u32, Option<u32>), Takers>,
    batch: Batch,
    turns: u64,
    report: Report,
}

impl Runner {
    /// It is in a call of no length, which is no step of its own.
    fn new(track: &Track, number: u32) -> Self {
        let (start, mut clock) = (track.life.start as f64, LogicalClock::default());
        let at = Moment {
            recorded: clock.advance(start, f64::MIN),
            simulated: start,
        };
        Self {
            process: track.process,
            input: Reader::new(track.extent.clone()),
            clock,
            call: Call {
                act: Act::Communicate,
                path: 0,
                nanoseconds: 0,
                operations: 0,
            },
            entered: Point {
                track: number,
                turn: 0,
                at,
            },
            resumed: at,
            has_started: false,
            aligned: track.life.start,
            left: start,
            slots: Vec::new(),
            ending: Vec::new(),
            ready: 0,
            is_blocked: false,
            release: None,
        }
    }
}

pub fn replay(
    trace: &Trace,
    network: &mut impl Network,
    each: &mut dyn FnMut(Batch),
) -> io::Result<Report> {
    let reduced = &trace.reduced;
    let mut processes = vec![Process::default(); trace.profile.processes.len()];
    for (index, track) in reduced.tracks.iter().enumerate() {
        let process = &mut processes[track.process as usize];
        process.running += 1;
        process.tracks = index + 1 - process.running as usize..index + 1;
    }
    let runners = reduced.tracks.iter().zip(0..);
    let mut replay = Replay {
        trace,
        balance: &reduced.balance,
        network,
        needs: Vec::new(),
        ended: Moment::default(),
        runners: runners
            .map(|(it, number)| Runner::new(it, number))
            .collect(),
        ranks: processes.iter().filter(|it| it.running > 0).count() as u32,
        processes,
        agenda: Agenda::new(reduced.tracks.len()),
        blocked: 0,
        channels: Channels::default(),
        is_all_patchy: trace.has_holes,
        collectives: Collectives::new(&reduced.communicators, |it| {
            !trace.has_holes && it.is_whole && (it.is_even || trace.is_cut_short)
        }),
        takers: FxHashMap::default(),
        batch: Batch::default(),
        turns: 0,
        report: Report::default(),
    };
    for (runner, track) in replay.runners.iter_mut().zip(0..) {
        runner.call.path = trace.paths.root();
        // A process that starts late is like one that is long in `MPI_Init`.
        if trace.profile.threads[trace.thread(track)].number == 0 {
            runner.call.act = Act::Init;
        }
        replay.agenda.set(track, runner.left, false);
    }
    let mut passing = None;
    while let Some(track) = passing.or_else(|| replay.next_track()) {
        replay.take_turn(track)?;
        passing = replay.is_passing(track).then_some(track);
        let Batch { turns, work } = &replay.batch;
        if turns.len() >= TURNS_IN_A_BATCH || work.len() >= WORK_IN_A_BATCH {
            let next = Batch {
                turns: Vec::with_capacity(turns.len()),
                work: Vec::with_capacity(work.capacity()),
            };
            each(std::mem::replace(&mut replay.batch, next));
        }
    }
    each(replay.batch);
    Ok(replay.report)
}

impl<N: Network> Replay<'_, N> {
    #[inline]
    fn unblock(&mut self, track: u32) {
        let runner = &mut self.runners[track as usize];
        if runner.is_blocked {
            (runner.is_blocked, self.blocked) = (false, self.blocked - 1);
            self.agenda.set(track, runner.left, false);
        }
    }

    /// Whether the track is at a mere change of pace, which concerns no other. It then goes on at
    /// once, while its state is in the cache, and the agenda is not told.
    #[inline]
    fn is_passing(&self, track: u32) -> bool {
        let Runner { call, process, .. } = &self.runners[track as usize];
        !N::IS_IDEAL
            && (call.act, call.nanoseconds, call.operations) == (Act::Communicate, 0, 0)
            && self.processes[*process as usize].tracks.len() == 1
    }

    fn take_turn(&mut self, track: u32) -> io::Result<()> {
        let gives_up = self.runners[track as usize].is_blocked;
        self.unblock(track);
        if !self.is_ready(track, gives_up) {
            let runner = &mut self.runners[track as usize];
            (runner.is_blocked, self.blocked) = (true, self.blocked + 1);
            self.agenda.set(track, runner.left, true);
            return Ok(());
        }
        let earliest = self.earliest_exit(track);
        let runner = &mut self.runners[track as usize];
        let left = runner.clock.advance(runner.aligned as f64, earliest);
        if earliest > runner.left {
            let longest = &mut self.report.longest_repair_ns;
            *longest = longest.max(earliest - runner.left);
            self.report.repaired += 1;
        }
        runner.ready = 0;
        let (call, entered) = (runner.call, runner.entered);
        let exit = match call.act {
            Act::Communicate | Act::Finalize if N::IS_IDEAL => self.complete(track, left),
            Act::Communicate | Act::Finalize => Exit {
                simulated: self.simulate_call(track, left),
                ..self.complete(track, left)
            },
            _ => self.synchronise(track, left),
        };
        let left = Moment {
            recorded: left,
            simulated: exit.simulated,
        };
        if !N::IS_IDEAL {
            self.resume(track, left);
        }
        let first_work = self.batch.work.len() as u32;
        let until = match call.act.is_last() {
            true => self.finish(track, left),
            false => self.enter_next(track, left)?,
        };
        self.batch.turns.push(Turn {
            track,
            act: call.act,
            path: call.path,
            entered: entered.at,
            left,
            wait: exit.wait,
            meeting: exit.meeting,
            work: first_work..self.batch.work.len() as u32,
            until,
        });
        self.turns += 1;
        Ok(())
    }

    fn resume(&mut self, track: u32, left: Moment) {
        let runner = &mut self.runners[track as usize];
        // A thread that another one starts has no place in the simulation until then.
        if runner.has_started || runner.call.act == Act::Init {
            (self.network).passed(self.trace.thread(track), runner.aligned, left.simulated);
        }
        (runner.resumed, runner.has_started) = (left, true);
    }

    fn finish(&mut self, track: u32, left: Moment) -> Moment {
        let runner = &self.runners[track as usize];
        let process = &mut self.processes[runner.process as usize];
        process.end = Some(runner.entered);
        process.ended = process.ended.latest(left);
        process.running -= 1;
        if process.running == 0 {
            self.ended = self.ended.latest(process.ended);
        }
        self.agenda.finish(track);
        if process.running == 0 && self.blocked > 0 {
            (0..self.runners.len() as u32).for_each(|track| self.unblock(track));
        }
        left
    }

    /// Does the work of the next step, and starts its call.
    fn enter_next(&mut self, track: u32, left: Moment) -> io::Result<Moment> {
        let runner = &mut self.runners[track as usize];
        runner.input.refill()?;
        let (mut useful, mut pace) = (0, 0);
        for _ in 0..runner.input.get() {
            let (path, nanoseconds) = (runner.input.get() as u32, runner.input.get() as i64);
            self.batch.work.push((path, nanoseconds as f64));
            runner.aligned += nanoseconds;
            if !N::IS_IDEAL {
                pace = self.trace.paths[path].pace;
            } else if self.trace.paths[path].role.account() == Account::Useful {
                useful += nanoseconds;
            }
        }
        let recorded = runner.clock.advance(runner.aligned as f64, f64::MIN);
        let work_ns = match N::IS_IDEAL {
            true => useful as f64,
            false => {
                let speed = self.network.cpu_speed(self.trace.thread(track));
                (recorded - left.recorded) * self.trace.paths.paces[pace as usize].at(speed)
            }
        };
        let at = Moment {
            recorded,
            simulated: left.simulated + work_ns,
        };
        let turn = self.turns;
        runner.entered = Point { track, turn, at };
        runner.call = Call::read(&mut runner.input);
        if !N::IS_IDEAL && runner.call.act != Act::Begin {
            (self.network).passed(self.trace.thread(track), runner.aligned, at.simulated);
        }
        runner.aligned += runner.call.nanoseconds as i64;
        runner.left = runner.clock.at(runner.aligned as f64);
        let (left, operations) = (runner.left, runner.call.operations);
        if !self.is_passing(track) {
            self.agenda.set(track, left, false);
        }
        for _ in 0..operations {
            let operation = Operation::read(&mut self.runners[track as usize].input);
            self.start(track, operation);
            if !N::IS_IDEAL {
                self.note(track, &operation);
            }
        }
        Ok(at)
    }
}
