//! Reduces each thread's events and facts to steps, on all cores, and keeps those in temporary
//! files. So no more than a block of each kind is ever decoded for each core.

mod facts;
mod ledger;
mod requests;
mod timescale;
mod walk;

use std::cmp::Reverse;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use pilothouse_analysis::profile::Profile;
use pilothouse_format::RunReader;
use rustc_hash::FxHashMap;

use crate::paths::Paths;
use crate::scratch::{Extent, Writer};
use crate::sparse::Sparse;
use crate::steps::{Act, mix};
use crate::survey::{Stream, Survey};
use crate::workers;
use facts::Decoder;
pub use ledger::{Grid, Ledger, Sums};
pub use requests::Balance;
use requests::{Member, Requests};
pub use timescale::Timescale;
pub use walk::Life;
use walk::{Source, Walk};

/// A thread that has events.
pub struct Track {
    /// Indexes into the profile.
    pub thread: usize,
    pub process: u32,
    pub life: Life,
    pub ledger: Ledger,
    pub extent: Extent,
    pub steps: u64,
}

#[derive(Clone, Debug)]
pub struct Communicator {
    /// The processes that have collectives on it.
    pub members: Vec<u32>,
    /// They are as many as it has, so it is no inter-communicator and none lacks a trace.
    pub is_whole: bool,
    /// They all have the same number of collectives.
    pub is_even: bool,
}

pub struct Reduced {
    pub tracks: Vec<Track>,
    pub grid: Grid,
    pub balance: Balance,
    pub communicators: FxHashMap<u64, Communicator>,
    pub events: u64,
    pub damaged_blocks: u64,
}

pub struct Worker {
    decoder: Decoder,
    events: [Vec<u64>; 3],
    /// Nanoseconds by path, since the last step.
    work: Sparse<i64>,
    out: Writer,
    balance: Balance,
}

struct Job<'a> {
    thread: usize,
    streams: Vec<&'a Stream>,
    events: u64,
    /// Its first and last moment.
    range: [i64; 2],
}

struct Context<'a> {
    profile: &'a Profile,
    paths: &'a Paths,
    survey: &'a Survey,
    members: Vec<Member<'a>>,
    grid: Grid,
    events_done: AtomicU64,
}

/// `None` if no thread has an event. Ledgers get so many `intervals`.
pub fn reduce(
    reader: &RunReader,
    profile: &Profile,
    paths: &Paths,
    survey: &Survey,
    intervals: usize,
    progress: &mut dyn FnMut(u64, u64),
) -> io::Result<Option<Reduced>> {
    let jobs = jobs(profile, survey);
    let moments = || jobs.iter().flat_map(|job| job.range);
    let Some((first, last)) = moments().min().zip(moments().max()) else {
        return Ok(None);
    };
    let mut worlds = FxHashMap::<_, FxHashMap<_, _>>::default();
    (profile.processes.iter()).for_each(|process| _ = worlds.entry(process.world).or_default());
    for process in jobs.iter().map(|job| profile.threads[job.thread].process) {
        let own = &profile.processes[process];
        (worlds.entry(own.world).or_default()).insert(own.rank.into(), process as u32);
    }
    let context = Context {
        profile,
        paths,
        survey,
        members: members(profile, &jobs, &worlds),
        grid: Grid::over(first, last, intervals),
        events_done: AtomicU64::new(0),
    };
    let start = || Worker {
        decoder: Decoder::new(reader.again()),
        events: Default::default(),
        work: Sparse::new(paths.count()),
        out: Writer::default(),
        balance: Balance::default(),
    };
    let events = jobs.iter().map(|job| job.events).sum();
    let tick = &mut || progress(context.events_done.load(Ordering::Relaxed), events);
    let (walked, workers) = workers::map(&jobs, start, tick, |it, job| context.walk(it, job));
    let mut walked = walked.into_iter().collect::<io::Result<Vec<_>>>()?;
    walked.sort_by_key(|(track, _)| track.thread);
    let mut reduced = Reduced {
        communicators: communicators(&walked, survey),
        tracks: walked.into_iter().map(|(track, _)| track).collect(),
        grid: context.grid,
        balance: Balance::default(),
        events,
        damaged_blocks: survey.damaged_blocks,
    };
    for worker in workers {
        reduced.balance.add(&worker.balance);
        reduced.damaged_blocks += worker.decoder.damaged_blocks;
    }
    Ok(Some(reduced))
}

/// The largest first.
fn jobs<'a>(profile: &Profile, survey: &'a Survey) -> Vec<Job<'a>> {
    let has_mpi = profile.processes.iter().any(|it| it.world.is_some());
    let jobs = profile.threads.iter().zip(0..).filter_map(|(own, thread)| {
        let process = &profile.processes[own.process];
        // Beside the ranks there may be a launcher, or a script.
        if has_mpi && process.world.is_none() {
            return None;
        }
        let streams = own.streams.iter().filter_map(|id| survey.streams.get(id));
        let streams: Vec<_> = streams.collect();
        let moments = streams.iter().flat_map(|stream| {
            let mut scale = Timescale::new(&survey.clock, stream.host);
            (stream.ends.into_iter().flatten()).map(move |ticks| scale.nanoseconds(ticks.0))
        });
        let mut range = [moments.clone().min()?, moments.max()?];
        // Without probes, a program's own code before and after its wrapped calls leaves no event.
        if !has_mpi && own.number == 0 && own.outside_s > 0.0 && !survey.is_switched {
            let nanoseconds = |seconds: f64| (seconds.clamp(0.0, 1e8) * 1e9) as i64;
            range[0] = range[0].min(nanoseconds(process.start_s));
            range[1] = range[1].max(nanoseconds(process.start_s + process.wall_s));
        }
        let events = streams.iter().map(|stream| stream.event_count).sum();
        Some(Job {
            thread,
            streams,
            events,
            range,
        })
    });
    let mut jobs: Vec<_> = jobs.collect();
    jobs.sort_by_key(|job| Reverse(job.events));
    jobs
}

fn members<'a>(
    profile: &Profile,
    jobs: &[Job],
    worlds: &'a FxHashMap<Option<i64>, FxHashMap<i64, u32>>,
) -> Vec<Member<'a>> {
    let cancels = (profile.regions.iter()).any(|it| &*it.region.name == "MPI_Cancel");
    let processes = profile.processes.iter().zip(0..);
    let members = processes.map(|(own, process)| Member {
        process,
        rank: own.rank,
        peers: &worlds[&own.world],
        cancelled: Default::default(),
        may_lose_posts: cancels,
    });
    let mut members: Vec<_> = members.collect();
    let mut has_talker = vec![false; members.len()];
    for job in jobs {
        let process = profile.threads[job.thread].process;
        for stream in &job.streams {
            members[process].cancelled.extend(&stream.cancelled);
            if stream.facts.iter().any(|blocks| !blocks.is_empty()) {
                members[process].may_lose_posts |= has_talker[process];
                has_talker[process] = true;
            }
        }
    }
    members
}

/// How many collectives a thread joined on each communicator.
type Collectives = Vec<(u64, u64)>;

fn communicators(walked: &[(Track, Collectives)], survey: &Survey) -> FxHashMap<u64, Communicator> {
    let sizes = survey.communicator_sizes.iter();
    let sizes = sizes.map(|(&id, &size)| (mix([id as u64]), size));
    let sizes: FxHashMap<_, _> = sizes.collect();
    let mut all = FxHashMap::<u64, (u64, Communicator)>::default();
    for process in walked.chunk_by(|(a, _), (b, _)| a.process == b.process) {
        let mut counts = FxHashMap::<u64, u64>::default();
        for &(id, count) in process.iter().flat_map(|(_, counts)| counts) {
            *counts.entry(id).or_default() += count;
        }
        for (id, count) in counts {
            let unused = Communicator {
                members: Vec::new(),
                is_whole: true,
                is_even: true,
            };
            let (first, own) = all.entry(id).or_insert((count, unused));
            own.members.push(process[0].0.process);
            own.is_whole = sizes
                .get(&id)
                .is_none_or(|&size| size as usize == own.members.len());
            own.is_even &= count == *first;
        }
    }
    all.into_iter().map(|(id, (_, own))| (id, own)).collect()
}

impl Context<'_> {
    fn walk(&self, worker: &mut Worker, job: &Job) -> io::Result<(Track, Collectives)> {
        let (own, root) = (&self.profile.threads[job.thread], self.paths.root());
        let [start, end] = job.range;
        let mut walk = Walk {
            paths: self.paths,
            worker,
            world: self.profile.processes[own.process].world.unwrap_or(0),
            is_started: own.number > 0,
            ledger: Ledger::new(self.grid),
            life: Life {
                start,
                ..Life::default()
            },
            now: start,
            current: root,
            stack: Vec::new(),
            pace: 0,
            steps: 0,
        };
        if walk.is_started {
            walk.step(Act::Begin, root, start, &[])?;
        }
        let (member, mut collectives) = (&self.members[own.process], Vec::new());
        let shelf = &self.survey.shelf;
        for stream in &job.streams {
            let mut source = Source {
                paths: &stream.paths,
                scale: Timescale::new(&self.survey.clock, stream.host),
                requests: Requests::new(member, stream, shelf, &mut walk.worker.decoder),
            };
            (walk.current, walk.stack) = (root, Vec::new());
            for block in shelf.read(&stream.events) {
                let Some(block) = block else {
                    walk.worker.decoder.damaged_blocks += 1;
                    continue;
                };
                walk.block(&mut source, &block)?;
                (self.events_done).fetch_add(block.rows() as u64, Ordering::Relaxed);
            }
            walk.calls_before(&mut source, u64::MAX)?;
            collectives.extend(source.requests.collectives);
        }
        if !walk.life.is_finalized {
            walk.advance(end)?;
            walk.step(Act::End, root, end, &[])?;
            walk.life.end = walk.now;
        }
        let track = Track {
            thread: job.thread,
            process: own.process as u32,
            life: walk.life,
            ledger: walk.ledger,
            steps: walk.steps,
            extent: worker.out.end_extent()?,
        };
        Ok((track, collectives))
    }
}
