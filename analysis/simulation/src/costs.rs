//! When an MPI call ends on another machine. Times are nanoseconds.
//!
//! Each operation is *ready* once its partners have come, and *arrives* a cost later. The same sum
//! on the recording's own machine tells whether the call waited for an arrival, and how much of it
//! no cost explains. That rest is kept, so that a run on an unchanged machine stays as it was.

use pilothouse_analysis::catalog::RegionKind;
use pilothouse_analysis::profile::Profile;
use pilothouse_trace::{Ending, Gathered, Moment, Need, Network, Pace, Trace, Transfer};

use crate::placement::Placement;
use crate::warp::Warps;
use crate::{CollectiveKind, Group, Link, Machine};

/// A call that was still open this long before its partner came has been held up by it.
const HELD_UP_NS: f64 = 10_000.0;

/// What the routine of a call path does.
#[derive(Clone, Copy, PartialEq)]
pub enum Routine {
    Other,
    SynchronousSend,
    /// With whether a member gets a block from every member.
    Collective(CollectiveKind, bool),
}

impl Routine {
    fn named(name: &str) -> Self {
        use CollectiveKind::*;
        let kinds = [
            ("barrier", Barrier, false),
            ("bcast", Broadcast, false),
            ("allreduce", Allreduce, false),
            ("reduce_scatter", Alltoall, false),
            ("reduce", Reduce, false),
            ("scan", Scan, false),
            // With a few neighbours, all that a member gets costs about as much as one block.
            ("neighbor", Broadcast, false),
            ("allgather", Allgather, true),
            ("gather", Gather, true),
            ("scatter", Scatter, false),
            ("alltoall", Alltoall, true),
        ];
        let name = name.to_lowercase();
        match kinds.iter().find(|(word, ..)| name.contains(word)) {
            Some(&(_, kind, is_from_all)) => Self::Collective(kind, is_from_all),
            None if name.contains("ssend") => Self::SynchronousSend,
            None => Self::Other,
        }
    }

    /// For each of the profile's paths, and for none.
    pub fn of_paths(profile: &Profile) -> Vec<Self> {
        let regions = profile.regions.iter().map(|it| match it.region.kind {
            RegionKind::Mpi => Self::named(&it.region.name),
            _ => Self::Other,
        });
        let regions = Vec::from_iter(regions);
        let paths = profile.paths.iter().map(|path| regions[path.region]);
        paths.chain([Self::Other]).collect()
    }
}

/// A machine, with the run's ranks and communicators on it.
pub struct Stage {
    pub machine: Machine,
    pub placement: Placement,
    pub groups: Vec<Group>,
}

impl Stage {
    pub fn new(machine: Machine, placement: Placement, trace: &Trace) -> Self {
        let node = |&process: &u32| placement.processes[process as usize];
        let groups = trace.groups().map(|it| machine.group(it.iter().map(node)));
        Self {
            groups: groups.collect(),
            machine,
            placement,
        }
    }

    /// Of two threads.
    #[inline]
    pub fn nodes(&self, threads: [usize; 2]) -> [u32; 2] {
        threads.map(|thread| self.placement.threads[thread])
    }

    #[inline]
    fn link(&self, threads: [usize; 2]) -> Link {
        let [one, other] = self.nodes(threads);
        self.machine.link(one, other)
    }
}

pub struct Costs<'a> {
    pub recorded: &'a Stage,
    pub simulated: &'a Stage,
    /// The machine's description alone gives the time of a transfer, and no recorded rest is kept.
    pub is_described: bool,
    pub routines: &'a [Routine],
    pub paces: &'a [Pace],
    /// Of each thread.
    pub speeds: &'a [f64],
    pub warps: &'a mut Warps,
}

/// What it takes, on the recording's machine and on the simulated one.
#[derive(Clone, Copy)]
struct Cost {
    before: f64,
    after: f64,
}

impl Cost {
    /// Scales what the network has caused beyond the cost. That shrinks with it, but does not grow.
    fn relief(self) -> f64 {
        match self.after < self.before {
            true => self.after / self.before,
            false => 1.0,
        }
    }
}

/// The arrivals of one call.
struct Arrivals {
    left: f64,
    is_described: bool,
    /// The routine's own speed-up.
    scale: f64,
    latest: Moment,
    /// The share of the rest that stays, by the last recorded arrival.
    kept: f64,
}

impl Arrivals {
    /// Unless it `is_known` whom the call waited for, its rest may be a wait, which must stay.
    fn add(&mut self, ready: Moment, cost: Cost, is_known: bool) {
        let taken = cost.before.min(self.left - ready.recorded).max(0.0);
        let takes = match self.is_described {
            true => cost.after,
            false => taken * cost.relief() + (cost.after - cost.before).max(0.0),
        };
        if ready.recorded + taken >= self.latest.recorded {
            self.kept = match (is_known, self.is_described) {
                (false, _) => 1.0,
                (true, true) => 0.0,
                (true, false) => cost.relief(),
            };
        }
        self.latest = self.latest.latest(Moment {
            recorded: ready.recorded + taken,
            simulated: ready.simulated + takes * self.scale,
        });
    }
}

/// The messages that one call gets over one kind of link, whose bytes follow each other.
#[derive(Clone, Copy)]
struct Queue {
    first: Moment,
    cost: Cost,
    has_many: bool,
}

impl Costs<'_> {
    /// When a message could start. `None` for a send that does not wait for that.
    fn ready(
        &self,
        call: &Ending,
        it: &Transfer,
        cost: f64,
        eager_limit: u64,
        only_sends: bool,
    ) -> Option<Moment> {
        let entered = call.entered.recorded;
        let came = it
            .joined
            .map_or(it.posted, |joined| joined.latest(it.posted));
        let is_held = self.routines[it.path as usize] == Routine::SynchronousSend
            || only_sends && came.recorded > entered + HELD_UP_NS;
        if it.bytes <= eager_limit && !(it.is_send && is_held) {
            return (!it.is_send).then_some(it.sent);
        }
        let ready = it.sent.latest(it.posted);
        // Many libraries move nothing until both sides wait.
        let moved = it.joined.filter(|joined| {
            let idle = joined.recorded - ready.recorded.max(entered);
            idle > cost && call.left - joined.recorded >= cost / 2.0
        });
        Some(moved.map_or(ready, |joined| ready.latest(joined)))
    }

    fn collective(&self, call: &Ending, it: &Gathered, arrivals: &mut Arrivals) {
        let groups = [self.recorded, self.simulated].map(|stage| stage.groups[it.group as usize]);
        let Routine::Collective(kind, is_from_all) = self.routines[it.path as usize] else {
            // Such as `MPI_Finalize`, whose time is not the network's.
            let [before, after] = [0.0; 2];
            let ready = it.givers.or(it.everyone).unwrap_or(it.started);
            return arrivals.add(ready, Cost { before, after }, false);
        };
        let bytes = it.bytes / u64::from(if is_from_all { groups[0].members } else { 1 });
        let [before, after] = groups.map(|group| 1e9 * group.collective_s(kind, bytes));
        let cost = Cost { before, after };
        let is_eager = groups[1].outer_link().is_eager(bytes);
        let is_held = |last: &Moment| last.recorded > call.entered.recorded + HELD_UP_NS;
        match (it.givers, it.everyone.filter(|it| !is_eager || is_held(it))) {
            (Some(givers), _) if is_eager => arrivals.add(givers, cost, true),
            // A long block passes through other members, which must have come too.
            (Some(givers), all) => {
                arrivals.add(all.unwrap_or(givers.latest(it.started)), cost, true);
            }
            (None, Some(everyone)) => arrivals.add(everyone, cost, true),
            (None, None) if it.is_giver && is_eager => {}
            (None, None) => arrivals.add(it.started, cost, false),
        }
    }
}

impl Network for Costs<'_> {
    fn cpu_speed(&self, thread: usize) -> f64 {
        self.speeds[thread]
    }

    fn exit(&mut self, call: &Ending, needs: &[Need]) -> f64 {
        let (entered, pace) = (call.entered, self.paces[call.path as usize]);
        let mut arrivals = Arrivals {
            left: call.left,
            is_described: self.is_described,
            scale: pace.at(1.0),
            latest: Moment {
                recorded: f64::MIN,
                simulated: f64::MIN,
            },
            kept: 1.0,
        };
        let only_sends = (needs.iter()).all(|need| matches!(need, Need::Message(it) if it.is_send));
        let (mut queues, mut saved) = ([None::<Queue>; 2], 0.0);
        let length = call.left - entered.recorded;
        for need in needs {
            let it = match need {
                Need::Message(it) => it,
                Need::Collective(it) => {
                    self.collective(call, it, &mut arrivals);
                    continue;
                }
            };
            let threads = [call.thread, it.peer];
            let links = [self.recorded, self.simulated].map(|stage| stage.link(threads));
            let [before, after] = links.map(|link| 1e9 * link.message_s(it.bytes));
            let (cost, limit) = (Cost { before, after }, links[1].eager_limit);
            let Some(ready) = self.ready(call, it, before, limit, only_sends) else {
                continue;
            };
            arrivals.add(ready, cost, true);
            if it.is_send {
                continue;
            }
            if it.bytes > limit {
                saved += before.min(length - saved) * (1.0 - cost.relief());
            }
            let [one, other] = self.simulated.nodes(threads);
            let [before, after] = links.map(|link| 1e9 * it.bytes as f64 / link.bandwidth);
            match &mut queues[usize::from(one == other)] {
                Some(queue) => {
                    queue.first.recorded = queue.first.recorded.min(ready.recorded);
                    queue.first.simulated = queue.first.simulated.min(ready.simulated);
                    queue.cost.before += before;
                    queue.cost.after += after;
                    queue.has_many = true;
                }
                none => {
                    *none = Some(Queue {
                        first: ready,
                        cost,
                        has_many: false,
                    });
                }
            }
        }
        for queue in queues.into_iter().flatten().filter(|queue| queue.has_many) {
            arrivals.add(queue.first, queue.cost, true);
        }
        let Arrivals { latest, scale, .. } = arrivals;
        let exit = match latest.recorded >= entered.recorded {
            true => {
                let rest = (call.left - latest.recorded) * arrivals.kept * scale;
                latest.simulated.max(entered.simulated) + rest
            }
            // All had arrived. The call's time is its own, such as for copying a long message.
            false => (latest.simulated).max(entered.simulated + (length - saved) * scale),
        };
        // Readers tell a thread's calls apart by their times.
        exit.max(entered.simulated + length.min(1.0))
    }

    fn passed(&mut self, thread: usize, aligned: i64, simulated: f64) {
        self.warps.add(thread, aligned, simulated);
    }

    fn expect(&self, thread: usize) {
        std::hint::black_box((self.warps.ends(thread), self.speeds[thread]));
    }
}
