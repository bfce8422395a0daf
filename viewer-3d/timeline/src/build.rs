//! Opens the index of a stored run, and builds it first if need be: the streams of probes on all
//! cores, and the messages beside them.

use std::io;
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use pilothouse_analysis::messages;
use pilothouse_format::RunReader;
use pilothouse_format::facts::mpi;
use pilothouse_format::frame::TimeRange;
use pilothouse_format::kinds::{EVENT, FACT};
use pilothouse_format::records::{Event, ThreadId, Ticks};
use pilothouse_format::run::{Block, OpenError};
use xxhash_rust::xxh3::Xxh3;

use crate::file::{Draft, FILE_NAME, Pages, Trees};
use crate::messages::Sent;
use crate::piece::Piece;
use crate::survey::Survey;
use crate::tracer::Tracer;
use crate::tree::Tree;
use crate::{Timeline, nanoseconds};

/// The kinds of records that a [`Survey`] has use for, windows apart.
const SURVEYED: &str = "run clock alignment unit named_region fact_kind process process_end thread path \
                        checkpoint tally gap switch change marker";
/// About how many events take as long to index as one message.
const MESSAGE_COST: u64 = 16;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Run(#[from] OpenError),
    #[error("cannot write the index of the time lines to `{}`: {error}\n  make room there, or set PILOTHOUSE_CACHE to a folder that has some", path.display())]
    Unwritable { path: PathBuf, error: io::Error },
}

struct Job<'a> {
    run: &'a Path,
    reader: RunReader,
    survey: Survey,
    blocks: Vec<Block>,
    /// The times of the blocks of events that are lost.
    holes: Vec<TimeRange>,
    messages: u64,
    fingerprint: u64,
}

impl Timeline {
    /// The index is kept in the run's folder or, if that cannot be written, in the user's cache.
    /// While it is built, `progress` gets the work done, and all of it.
    pub fn open(run: &Path, progress: &mut dyn FnMut(u64, u64)) -> Result<Self, Error> {
        let mut job = Job::survey(run)?;
        let (file, trees) = match job.blocks.is_empty() {
            true => (None, Trees::default()),
            false => job
                .load_or_build(progress)
                .map(|(file, trees)| (Some(file), trees))?,
        };
        job.survey.is_damaged |= trees.is_run_damaged;
        let traces = trees
            .traces
            .into_iter()
            .map(|tree| (!tree.levels.is_empty()).then(|| Arc::new(tree)));
        let mut index = job.survey.index(&traces.collect::<Vec<_>>());
        (index.messages, index.file) = (Arc::new(trees.messages), file);
        Ok(Self(Arc::new(index)))
    }
}

impl<'a> Job<'a> {
    fn survey(run: &'a Path) -> Result<Self, OpenError> {
        let mut reader = RunReader::open(run)?.through_index();
        let (mut survey, mut blocks, mut messages) = (Survey::default(), Vec::new(), 0);
        let mut hash = Xxh3::new();
        let read = |reader: &mut RunReader, block: &Block, survey: &mut Survey| {
            reader
                .records(block)
                .map(|records| records.iter().for_each(|record| survey.add(record)))
        };
        let damage = reader.for_each_block(|reader, block| {
            let [first, last] = block
                .times()
                .map_or([0; 2], |times| [times.first.0, times.last.0]);
            hash.update(
                [block.rows() as u64, block.bytes(), first, last]
                    .map(u64::to_le_bytes)
                    .as_flattened(),
            );
            match block.kind() {
                EVENT => blocks.push(block.clone()),
                kind if kind.strip_prefix(FACT) == Some(mpi::SEND) => {
                    messages += block.rows() as u64
                }
                kind if SURVEYED.split(' ').any(|wanted| wanted == kind) => {
                    read(reader, block, &mut survey)?
                }
                _ => {}
            }
            Ok(())
        });
        if survey.needs_windows() || blocks.is_empty() {
            reader
                .again()
                .through_index()
                .for_each_block(|reader, block| match block.kind() {
                    "window" | "window_rank" => read(reader, block, &mut survey),
                    _ => Ok(()),
                });
        }
        // The pages name regions and streams by numbers, which damage to a definition would shift.
        hash.update(&(damage.len() as u64).to_le_bytes());
        for doing in survey.regions.doings.iter() {
            hash.update(&(doing.key.0 << 1 | u64::from(doing.activity.is_waiting())).to_le_bytes());
        }
        let lost = damage.into_iter().filter_map(|damage| damage.content);
        let holes: Vec<_> = lost
            .filter(|lost| lost.kind == EVENT)
            .filter_map(|lost| lost.times)
            .collect();
        survey.is_damaged = !holes.is_empty();
        Ok(Self {
            run,
            reader,
            survey,
            blocks,
            holes,
            messages,
            fingerprint: hash.digest(),
        })
    }

    fn load_or_build(&self, progress: &mut dyn FnMut(u64, u64)) -> Result<(Pages, Trees), Error> {
        let mut attempt = |path: PathBuf| match Pages::open(&path, self.fingerprint) {
            Some(found) => Ok(found),
            None => self
                .build(&path, progress)
                .map_err(|error| Error::Unwritable { path, error }),
        };
        attempt(self.run.join(FILE_NAME)).or_else(|error| {
            let run = self
                .run
                .canonicalize()
                .unwrap_or_else(|_| self.run.to_owned());
            let name = pilothouse_probe_kit::cached_file("run", run.as_os_str().as_bytes());
            attempt(name.map_err(|_| error)?.with_file_name(FILE_NAME))
        })
    }

    fn build(&self, path: &Path, progress: &mut dyn FnMut(u64, u64)) -> io::Result<(Pages, Trees)> {
        let draft = Draft::beside(path)?;
        let events: u64 = self.blocks.iter().map(|block| block.rows() as u64).sum();
        let all = events + MESSAGE_COST * self.messages;
        progress(0, all);
        let (by_stream, holes) = self.blocks_by_stream();
        let (next, done, paired) = (AtomicUsize::new(0), AtomicU64::new(0), AtomicU64::new(0));
        let mut trees = Trees {
            traces: vec![Tree::default(); by_stream.len()],
            is_run_damaged: !holes.is_empty(),
            ..Trees::default()
        };
        thread::scope(|scope| {
            // Nothing is sent: the channel closes when the last thread is done.
            let (working, finished) = mpsc::channel::<()>();
            let (draft, paired, guard) = (&draft, &paired, working.clone());
            let (run, survey) = (self.run, &self.survey);
            let messages = self.messages;
            let pairing = scope.spawn(move || {
                let _guard = guard;
                let progress = &mut |done: u64, all: u64| {
                    let share = done as f64 / all.max(1) as f64;
                    paired.store((share * (MESSAGE_COST * messages) as f64) as u64, Relaxed);
                };
                if messages == 0 {
                    Ok(Tree::default())
                } else {
                    index_messages(run, survey, draft, progress)
                }
            });
            let cores = thread::available_parallelism().map_or(1, usize::from);
            let workers = (0..cores.min(by_stream.len())).map(|_| {
                let mut worker = Worker {
                    reader: self.reader.again(),
                    columns: Default::default(),
                    survey,
                    holes: &holes,
                    draft,
                    done: &done,
                };
                let (guard, next, by_stream) = (working.clone(), &next, &by_stream);
                scope.spawn(move || {
                    let _guard = guard;
                    let numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
                    let streams =
                        numbers.map_while(|number| Some((number, by_stream.get(number)?)));
                    streams
                        .map(|(number, blocks)| Ok((number, worker.index(number, blocks)?)))
                        .collect::<io::Result<Vec<_>>>()
                })
            });
            let workers: Vec<_> = workers.collect();
            drop(working);
            while finished.recv_timeout(Duration::from_millis(50))
                == Err(mpsc::RecvTimeoutError::Timeout)
            {
                progress((done.load(Relaxed) + paired.load(Relaxed)).min(all), all);
            }
            for worker in workers {
                for (number, tree) in joined(worker)? {
                    trees.traces[number] = tree;
                }
            }
            joined(pairing).map(|tree| trees.messages = tree)
        })?;
        progress(all, all);
        Ok((draft.finish(path, self.fingerprint, &trees)?, trees))
    }

    /// A block's thread is in its payload, so this also finds those that are damaged.
    fn blocks_by_stream(&self) -> (Vec<Vec<&Block>>, Vec<TimeRange>) {
        let (mut reader, mut column) = (self.reader.again(), [Vec::new()]);
        let (mut by_stream, mut holes) = (
            vec![Vec::new(); self.survey.streams.len()],
            self.holes.clone(),
        );
        for block in &self.blocks {
            if reader.numbers(block, &["thread"], &mut column).is_err() {
                holes.extend(block.times());
            } else if let Some(&number) = column[0]
                .first()
                .and_then(|&id| self.survey.numbers.get(&ThreadId(id)))
            {
                by_stream[number as usize].push(block);
            }
        }
        (by_stream, holes)
    }
}

fn joined<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

struct Worker<'a> {
    reader: RunReader,
    columns: [Vec<u64>; 3],
    survey: &'a Survey,
    holes: &'a [TimeRange],
    draft: &'a Draft,
    done: &'a AtomicU64,
}

impl Worker<'_> {
    fn index(&mut self, number: usize, blocks: &[&Block]) -> io::Result<Tree<Piece>> {
        let (mut tree, mut tracer, stream) = (
            Tree::default(),
            Tracer::default(),
            &self.survey.streams[number],
        );
        let (mut events, mut since) = (
            Vec::new(),
            stream.thread.map_or(Ticks(0), |thread| thread.time),
        );
        // A lost block does not say whose it was, but it fits only between two blocks of its own stream.
        let has_hole = |since, until| {
            self.holes
                .iter()
                .any(|hole| since <= hole.first && hole.last <= until)
        };
        for block in blocks {
            self.done.fetch_add(block.rows() as u64, Relaxed);
            if self
                .reader
                .numbers(block, &["time", "path", "exit"], &mut self.columns)
                .is_err()
            {
                tracer.has_lost = true;
                continue;
            }
            if let Some(times) = block.times() {
                tracer.has_lost |= has_hole(std::mem::replace(&mut since, times.last), times.first);
            }
            let [times, paths, exits] = &self.columns;
            events.clear();
            events.extend(Event::of_columns(times, paths, exits));
            tracer.add(self.survey, stream, &events, &mut tree);
            self.draft.store(&mut tree, false)?;
        }
        tracer.has_lost |= has_hole(since, Ticks(u64::MAX));
        tracer
            .rest(self.survey, stream)
            .into_iter()
            .for_each(|rest| tree.push(rest));
        self.draft.store(&mut tree, true).map(|()| tree)
    }
}

fn index_messages(
    run: &Path,
    survey: &Survey,
    draft: &Draft,
    progress: &mut dyn FnMut(u64, u64),
) -> io::Result<Tree<Sent>> {
    let (mut tree, mut stored, mut count) = (Tree::default(), Ok(()), 0_u64);
    let paired = messages::for_each(run, progress, &mut |message| {
        if let (Some(send), Some(receive)) = (message.send, message.receive)
            && let [Some(&from), Some(&to)] =
                [send, receive].map(|call| survey.numbers.get(&call.thread))
        {
            let times = [send.entered_s, receive.left_s.max(send.entered_s)].map(nanoseconds);
            tree.push(Sent {
                streams: [from, to],
                times,
                bytes: message.bytes,
            });
            count += 1;
            if count.is_multiple_of(1 << 15) {
                stored = draft.store(&mut tree, false);
            }
        }
        if stored.is_ok() {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    });
    paired.map_err(io::Error::other)?;
    stored
        .and_then(|()| draft.store(&mut tree, true))
        .map(|()| tree)
}
