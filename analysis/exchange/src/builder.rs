//! Writes a run that never ran, from the steps of its threads.

use std::path::Path;
use std::sync::Arc;

use pilothouse_analysis::catalog::RegionKind;
use pilothouse_analysis::caveats::SIMULATED;
use pilothouse_format::records::Source;
use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Nanos, Process, Step, Thread, WORLD};
use crate::sink::Sink;
use crate::sorter::{ROWS_HELD, Sorter};
use crate::{Error, Imported, NewRun};

/// Threads may take turns in any order, but each one's steps come in the order of time. Steps beyond
/// 64 MB wait in a temporary file.
///
/// A message or a collective stands between the entry and the exit of its MPI routine. Communicator
/// [`WORLD`] holds all ranks.
pub struct RunBuilder {
    run: NewRun,
    sink: Sink,
    /// How many each process has.
    threads: Vec<u32>,
}

impl RunBuilder {
    /// `run` is a new or empty folder. `program` is shown as its command.
    pub fn create(run: &Path, program: &str) -> Result<Self, Error> {
        let run = NewRun::begin(run)?;
        let mut sink = Sink::new(Sorter::new(run.folder(), ROWS_HELD));
        sink.outline.command = vec![program.into()];
        sink.outline.communicators = vec![Vec::new()];
        let threads = Vec::new();
        Ok(Self { run, sink, threads })
    }

    /// Returns its rank, by which steps name it. It has no thread yet.
    pub fn add_rank(&mut self, host: &str) -> u32 {
        let outline = &mut self.sink.outline;
        let rank = outline.processes.len() as u32;
        outline.processes.push(Process {
            rank,
            world: Some(0),
            host: host.into(),
            pid: rank + 1,
            program: outline.command[0].clone(),
            ..Process::default()
        });
        outline.communicators[WORLD as usize].push(rank);
        self.threads.push(0);
        rank
    }

    /// Returns its number among the threads of all ranks.
    pub fn add_thread(&mut self, rank: u32) -> u32 {
        let (threads, count) = (
            &mut self.sink.outline.threads,
            &mut self.threads[rank as usize],
        );
        threads.push(Thread {
            process: rank,
            tid: rank + 1 + *count,
            number: *count,
            lane: 0,
        });
        *count += 1;
        threads.len() as u32 - 1
    }

    /// The same description gives the same region. One without a place has line 0.
    pub fn region(&mut self, name: &str, kind: RegionKind, file: &str, line: u32) -> u32 {
        let copy = self.sink.sources.iter().find(|it| it.path == file);
        let hash = copy.map_or(0, |it| it.hash);
        (self.sink).region_with(name, Some(kind), (file, line), |it| {
            Arc::make_mut(&mut it.file).hash = hash
        })
    }

    /// Keeps a copy of a file, for the regions that name it from now on.
    pub fn keep_source(&mut self, path: &str, text: &[u8]) {
        self.sink.sources.push(Source {
            path: path.into(),
            hash: xxh3_64(text),
            text: text.into(),
        });
    }

    pub fn enter(&mut self, thread: u32, time: Nanos, region: u32) {
        self.sink.enter(thread, time, region);
    }

    /// Ends the innermost region.
    pub fn leave(&mut self, thread: u32, time: Nanos) {
        self.sink.push(thread, time, Step::Leave { region: None });
    }

    pub fn push(&mut self, thread: u32, time: Nanos, step: Step) {
        self.sink.push(thread, time, step);
    }

    /// `origin` goes on from [`SIMULATED`]. `progress` gets the steps written, and all of them.
    pub fn finish(mut self, origin: &str, progress: &dyn Fn(u64, u64)) -> Result<Imported, Error> {
        self.sink.notices.push(format!("{SIMULATED}{origin}"));
        let written = self.sink.write(self.run.folder(), progress);
        self.run.publish(written)
    }
}
