//! Wait states, their causes, the critical path and replay, from a trace.
//!
//! Memory grows with the threads and call paths, not with the events:
//!
//! 1. All cores reduce each thread's events and facts to *steps*, in temporary files.
//! 2. A [replay](Trace::replay) runs all threads' steps together. It pairs messages, finds what each
//!    call waited for, simulates a [`Network`], and hands on one stream of [`Turn`]s.
//! 3. Beside it, other cores follow that stream for the causes, the critical path and the times.

mod causes;
mod critical_path;
mod doubts;
mod paths;
mod reduce;
mod replay;
mod results;
mod routines;
mod scratch;
mod shelf;
mod simulation;
mod sites;
mod spans;
mod sparse;
mod steps;
mod summary;
mod survey;
mod workers;

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::sync_channel;
use std::{io, thread};

use pilothouse_analysis::profile::{Profile, Shortfall};
use pilothouse_format::RunReader;
use pilothouse_format::run::OpenError;

pub use reduce::Timescale;
pub use replay::{
    Awaited, Batch, Ending, Gathered, Ideal, Meeting, Moment, Need, Network, Order, Pace, Point,
    Report, Transfer, Turn, Wait,
};
pub use results::*;
pub use routines::Routine;
pub use simulation::Origins;
pub use sites::UnprobedCalls;
pub use steps::Act;

/// How far the replay may be ahead of those that follow it.
const BATCHES_AHEAD: usize = 8;

/// Into how many intervals a run is cut, at most.
pub const INTERVALS: usize = 100;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error(
        "cannot keep the trace's calls in a temporary file: {0}\n  set TMPDIR to a folder with about 8 bytes of room for each event"
    )]
    Scratch(#[from] io::Error),
}

/// Analyses the run in the folder `run`, whose whole profile is `profile`. `None` if it has no
/// events. `progress` gets the work done, and all of it.
pub fn analyze(
    run: &Path,
    profile: &Profile,
    progress: &mut dyn FnMut(u64, u64),
) -> Result<Option<Analysis>, Error> {
    let trace = Trace::load(run, profile, &mut |done, all| progress(done, 2 * all))?;
    let second_half = &mut |done, all| progress(all + done, 2 * all);
    trace.map(|trace| trace.analyze(second_half)).transpose()
}

/// A run's trace, reduced to what a replay needs. It can be replayed any number of times.
pub struct Trace<'a> {
    profile: &'a Profile,
    paths: paths::Paths,
    calls: sites::UnprobedCalls,
    reduced: reduce::Reduced,
    /// The nanoseconds at which [`Analysis::whole`] begins and ends.
    window: [i64; 2],
    is_finalized: bool,
    is_switched: bool,
    /// Facts may be missing anywhere, or at the ends of threads.
    has_holes: bool,
    is_cut_short: bool,
}

impl<'a> Trace<'a> {
    /// As for [`analyze`].
    pub fn load(
        run: &Path,
        profile: &'a Profile,
        progress: &mut dyn FnMut(u64, u64),
    ) -> Result<Option<Self>, Error> {
        let (reader, paths) = (RunReader::open(run)?, paths::Paths::new(profile));
        let loaded = Self::reduce(reader, profile, paths, INTERVALS, progress)?;
        Ok(loaded.map(|(trace, _)| trace))
    }

    fn reduce(
        reader: RunReader,
        profile: &'a Profile,
        paths: paths::Paths,
        intervals: usize,
        progress: &mut dyn FnMut(u64, u64),
    ) -> Result<Option<(Self, survey::Survey)>, Error> {
        if profile.size.events == 0 {
            return Ok(None);
        }
        let mut reader = reader.through_index();
        let mut survey = survey::Survey::take(&mut reader, profile, &paths);
        let reduced = reduce::reduce(&reader, profile, &paths, &survey, intervals, progress)?;
        let Some(reduced) = reduced else {
            return Ok(None);
        };
        let lives = || reduced.tracks.iter().map(|track| track.life);
        let initialized = lives().filter_map(|life| life.initialized).min();
        let start = initialized.or(lives().map(|life| life.start).min());
        let is_switched = survey.is_switched || profile.run.mode == "summary";
        let is_cut = |shortfall: &Shortfall| *shortfall != Shortfall::Damaged;
        let mut trace = Self {
            profile,
            paths,
            calls: std::mem::take(&mut survey.calls),
            window: [start.unwrap_or(0); 2],
            is_finalized: lives().any(|life| life.is_finalized),
            is_switched,
            has_holes: is_switched || profile.lost_events > 0 || reduced.damaged_blocks > 0,
            is_cut_short: profile.shortfalls.iter().any(is_cut),
            reduced,
        };
        for (track, number) in trace.reduced.tracks.iter().zip(0..) {
            if trace.may_end_on(number) {
                trace.window[1] = trace.window[1].max(track.life.end);
            }
        }
        Ok(Some((trace, survey)))
    }

    /// The index in the profile of a [`Turn`]'s track.
    #[inline]
    pub fn thread(&self, track: u32) -> usize {
        self.reduced.tracks[track as usize].thread
    }

    /// What a rank's other threads do after `MPI_Finalize` is not part of the run.
    fn may_end_on(&self, track: u32) -> bool {
        let track = &self.reduced.tracks[track as usize];
        let is_first = self.profile.threads[track.thread].number == 0;
        !self.is_finalized || track.life.is_finalized || is_first
    }

    /// Gives `each` all threads' turns, with the times that they had and would have on `network`.
    pub fn replay(
        &self,
        network: &mut impl Network,
        each: &mut dyn FnMut(Batch),
    ) -> Result<Report, Error> {
        Ok(replay::replay(self, network, each)?)
    }

    /// How many a replay gives.
    pub fn turns(&self) -> u64 {
        let tracks = self.reduced.tracks.iter();
        tracks.map(|track| track.steps + 1).sum()
    }

    pub fn analyze(&self, progress: &mut dyn FnMut(u64, u64)) -> Result<Analysis, Error> {
        let (mut causes, mut spans) = (causes::Causes::new(self), spans::Spans::new(self));
        let mut tree = critical_path::Tree::new(self);
        let followers: [&mut (dyn FnMut(&Batch) + Send); 2] =
            [&mut |batch| causes.add(batch), &mut |batch| {
                tree.add(batch);
                spans.add(batch);
            }];
        let (mut done, turns) = (0, self.turns());
        let report = thread::scope(|scope| {
            let senders = followers.map(|follow| {
                let (sender, batches) = sync_channel::<Arc<Batch>>(BATCHES_AHEAD);
                scope.spawn(move || batches.into_iter().for_each(|batch| follow(&batch)));
                sender
            });
            self.replay(&mut Ideal, &mut |batch| {
                done += batch.turns.len() as u64;
                progress(done, turns);
                let batch = Arc::new(batch);
                // A follower stops only by a panic, which the scope passes on.
                (senders.iter()).for_each(|sender| _ = sender.send(batch.clone()));
            })
        })?;
        let mut summary = summary::Summary::new(self);
        let waits = summary.waits(causes.sums);
        let critical_path = summary.critical_path(tree.finish(), &spans.traced_ns);
        let traced_ns = &spans.traced_ns[..self.profile.paths.len()];
        Ok(Analysis {
            events: self.reduced.events,
            delays: summary.delays(&waits, &critical_path),
            waits,
            critical_path,
            whole: spans.whole(),
            phases: spans.phases(),
            intervals: spans.intervals(),
            traced_s: traced_ns.iter().map(|ns| ns / 1e9).collect(),
            doubts: doubts::doubts(self, &report),
            is_switched: self.is_switched,
        })
    }
}
