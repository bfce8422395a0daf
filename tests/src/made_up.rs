//! Writes traces of exact content and any size, with no program. A tick is a nanosecond.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path as Folder;

use pilothouse_format::RunWriter;
use pilothouse_format::block::{EventBlock, FactBlock};
use pilothouse_format::facts::mpi;
use pilothouse_format::key::RegionKey;
use pilothouse_format::records::*;
use pilothouse_format::unit::{Probe, Procedure, SourceFile, Span, Unit};

use crate::Sandbox;

const EVENTS_IN_A_BLOCK: usize = 8192;
/// The kinds of facts that are written.
const FACTS: [&str; 7] = [
    mpi::SEND,
    mpi::RECEIVE,
    mpi::COLLECTIVE,
    mpi::POSTED,
    mpi::COMPLETED,
    mpi::SEND_CANCELLED,
    mpi::COMMUNICATOR,
];

/// A run in the making. Threads are numbered as they are added, from 0, and so are ranks.
pub struct MadeUp {
    writer: RunWriter,
    kinds: [FactKind; 7],
    threads: Vec<Script>,
    /// For each rank, its first thread and whether it ends in order.
    ranks: Vec<(usize, bool)>,
    procedures: u32,
    events: u64,
}

struct Script {
    rank: usize,
    events: EventBlock,
    facts: [FactBlock; 7],
    /// Facts so far: of all kinds, and of each.
    sequence: u64,
    orders: [u64; 7],
    /// Each path's parent and region, with its totals. Its id is one more than its index.
    paths: Vec<(PathId, RegionKey, Totals)>,
    open: Vec<(PathId, u64)>,
    tallies: BTreeMap<(usize, PathId, Vec<i64>), Tally>,
    now: u64,
}

fn mpi_kind(name: &str) -> FactKind {
    let found = mpi::kinds().into_iter().find(|kind| kind.name == name);
    found.expect("a kind of MPI's")
}

fn id(thread: usize) -> ThreadId {
    ThreadId(thread as u64 + 1)
}

impl MadeUp {
    pub fn new(folder: &Folder) -> Self {
        fs::create_dir_all(folder).expect("a new folder");
        let mut run = Self {
            writer: RunWriter::append_to(folder).expect("a new stream"),
            kinds: FACTS.map(mpi_kind),
            threads: Vec::new(),
            ranks: Vec::new(),
            procedures: 0,
            events: 0,
        };
        run.record(Record::Run(Run {
            command: vec!["made-up".into()],
            mode: "trace".into(),
            ..Run::default()
        }));
        [0, 1].into_iter().for_each(|time| run.clock(time));
        (mpi::kinds().into_iter()).for_each(|kind| run.record(Record::FactKind(kind)));
        run
    }

    pub fn record(&mut self, record: Record) {
        self.writer.record(&record);
    }

    fn clock(&mut self, time: u64) {
        self.record(Record::Clock(Clock {
            time: Ticks(time),
            elapsed_ns: time,
            ..Clock::default()
        }));
    }

    /// A region of the kind `mpi`, `openmp`, `io`, `user` or `library`.
    pub fn region(&mut self, name: &str, kind: &str) -> RegionKey {
        let key = RegionKey::of_user_region(name.as_bytes());
        self.record(Record::NamedRegion(NamedRegion {
            key,
            name: name.into(),
            region_kind: kind.into(),
            library: kind.into(),
        }));
        key
    }

    /// The nth has the lines from 10n of `made_up.c`.
    pub fn procedure(&mut self, name: &str) -> RegionKey {
        let key = RegionKey::of_user_region(name.as_bytes());
        self.procedures += 1;
        let line = 10 * self.procedures;
        self.record(Record::Unit(Unit {
            files: vec![SourceFile {
                path: "made_up.c".into(),
                hash: 0,
            }],
            procedures: vec![Procedure {
                name: name.into(),
                symbol: name.into(),
                span: Span {
                    file: 0,
                    line,
                    end_line: line + 8,
                },
                probe: Probe::Probed(key),
                ..Procedure::default()
            }],
            ..Unit::default()
        }));
        key
    }

    /// Adds the next rank, and returns its first thread.
    pub fn rank(&mut self, host: &str, start: u64) -> usize {
        self.rank_with(Process {
            host: host.into(),
            time: Ticks(start),
            ..Process::default()
        })
    }

    /// The same, with the host, site, attributes and start of `process`.
    pub fn rank_with(&mut self, process: Process) -> usize {
        let start = process.time.0;
        let (rank, thread) = (self.ranks.len(), self.threads.len());
        self.ranks.push((thread, true));
        self.record(Record::Process(Process {
            process: ProcessId(rank as u64 + 1),
            pid: id(thread).0 as u32,
            rank: rank as u32,
            program: "made-up".into(),
            ..process
        }));
        self.thread(rank, start)
    }

    pub fn thread(&mut self, rank: usize, start: u64) -> usize {
        let thread = self.threads.len();
        self.record(Record::Thread(Thread {
            thread: id(thread),
            process: ProcessId(rank as u64 + 1),
            tid: id(thread).0 as u32,
            lane: 0,
            time: Ticks(start),
        }));
        self.threads.push(Script {
            rank,
            events: EventBlock::default(),
            facts: self.kinds.each_ref().map(FactBlock::new),
            sequence: 0,
            orders: [0; 7],
            paths: Vec::new(),
            open: Vec::new(),
            tallies: BTreeMap::new(),
            now: start,
        });
        thread
    }

    /// The rank is killed at `time`, in whatever it has entered.
    pub fn kill(&mut self, rank: usize, time: u64) {
        self.ranks[rank].1 = false;
        self.threads[self.ranks[rank].0].now = time;
    }

    pub fn enter(&mut self, thread: usize, key: RegionKey, time: u64) -> PathId {
        let script = &mut self.threads[thread];
        let parent = script.open.last().map_or(PathId(0), |open| open.0);
        let known = (script.paths.iter()).position(|path| (path.0, path.1) == (parent, key));
        let path = PathId(known.unwrap_or(script.paths.len()) as u32 + 1);
        if known.is_none() {
            let (thread, totals) = (id(thread), Totals::default());
            (script.paths).push((
                parent,
                key,
                Totals {
                    thread,
                    path,
                    ..totals
                },
            ));
            self.writer.record(&Record::Path(Path {
                thread,
                path,
                parent,
                key,
                context: path,
                ..Path::default()
            }));
        }
        let totals = &mut script.paths[path.0 as usize - 1].2;
        (totals.count, totals.timed) = (totals.count + 1, totals.timed + 1);
        totals.open += 1;
        script.open.push((path, time));
        self.event(thread, path, time, false);
        path
    }

    /// Leaves the innermost region.
    pub fn exit(&mut self, thread: usize, time: u64) {
        let script = &mut self.threads[thread];
        let (path, entered) = script.open.pop().expect("an open region");
        let (totals, length) = (
            &mut script.paths[path.0 as usize - 1].2,
            Ticks(time - entered),
        );
        totals.open -= 1;
        totals.inclusive.0 += length.0;
        totals.min = Some(totals.min.map_or(length, |min| min.min(length)));
        totals.max = totals.max.max(Some(length));
        if let Some((outer, _)) = script.open.last() {
            script.paths[outer.0 as usize - 1].2.nested.0 += length.0;
        }
        self.event(thread, path, time, true);
    }

    pub fn call(&mut self, thread: usize, key: RegionKey, [entered, left]: [u64; 2]) -> PathId {
        let path = self.enter(thread, key, entered);
        self.exit(thread, left);
        path
    }

    /// A call that sends to the rank `to`, blocking, with tag 0.
    pub fn send(&mut self, thread: usize, key: RegionKey, times: [u64; 2], to: usize, bytes: u64) {
        self.message(0, thread, key, times, [to as u64, bytes]);
    }

    pub fn receive(
        &mut self,
        thread: usize,
        key: RegionKey,
        times: [u64; 2],
        from: usize,
        bytes: u64,
    ) {
        self.message(1, thread, key, times, [from as u64, bytes]);
    }

    /// A call that takes part in the next collective of all ranks.
    pub fn collective(
        &mut self,
        thread: usize,
        key: RegionKey,
        times: [u64; 2],
        root: Option<usize>,
    ) {
        let root = root.map_or(mpi::OUTSIDE as u64, |root| root as u64);
        let order = self.threads[thread].orders[2] + 1;
        self.state(2, thread, key, times, &[8, 8, 1, root, 0, order]);
    }

    fn message(
        &mut self,
        kind: usize,
        thread: usize,
        key: RegionKey,
        times: [u64; 2],
        [peer, bytes]: [u64; 2],
    ) {
        let class = u64::from(u64::BITS - bytes.leading_zeros());
        let order = self.threads[thread].orders[kind] + 1;
        self.state(
            kind,
            thread,
            key,
            times,
            &[peer, class, bytes, 1, 0, 0, order],
        );
    }

    fn state(
        &mut self,
        kind: usize,
        thread: usize,
        key: RegionKey,
        times: [u64; 2],
        values: &[u64],
    ) {
        let path = self.call(thread, key, times);
        self.fact(kind, thread, path, times, values);
    }

    /// A call that states these facts, each with the name of its kind and all its values.
    pub fn stating(
        &mut self,
        thread: usize,
        key: RegionKey,
        times: [u64; 2],
        facts: &[(&str, Vec<i64>)],
    ) {
        let path = self.call(thread, key, times);
        for (name, values) in facts {
            let kind = FACTS.iter().position(|kind| kind == name).expect("a kind");
            let values: Vec<_> = values.iter().map(|&value| value as u64).collect();
            self.fact(kind, thread, path, times, &values);
        }
    }

    /// Executions that were only counted, and that samples found in the innermost open region.
    pub fn sampled(&mut self, thread: usize, key: RegionKey, at: u64, nanoseconds: u64) {
        let path = self.call(thread, key, [at, at]);
        let (timed_path, _, totals) = &mut self.threads[thread].paths[path.0 as usize - 1];
        totals.count += 1000;
        let samples = Samples {
            thread: id(thread),
            timed_path: *timed_path,
            path,
            weight: Ticks(nanoseconds),
        };
        self.record(Record::Samples(samples));
    }

    fn fact(&mut self, kind: usize, thread: usize, path: PathId, times: [u64; 2], values: &[u64]) {
        let (script, fact_kind) = (&mut self.threads[thread], self.kinds[kind].id);
        let spent = times[1] - times[0];
        script.facts[kind].push(script.sequence, [times[0], spent].map(Ticks), path, values);
        script.sequence += 1;
        script.orders[kind] += 1;
        let (labels, sums) = (fact_kind.labels(), fact_kind.sums());
        if labels + sums == 0 {
            return;
        }
        let mut first: Vec<_> = values[..labels].iter().map(|&label| label as i64).collect();
        first.resize(labels + sums, 0);
        let number = script.tallies.len() as u32 + 1;
        let entry = script.tallies.entry((kind, path, first));
        let tally = entry.or_insert_with_key(|(.., first)| Tally {
            thread: id(thread),
            tally: number,
            path,
            fact_kind,
            values: first.clone(),
            ..Tally::default()
        });
        (tally.count, tally.timed) = (tally.count + 1, tally.timed + 1);
        tally.spent.0 += spent;
        (labels..labels + sums).for_each(|sum| tally.values[sum] += values[sum] as i64);
    }

    fn event(&mut self, thread: usize, path: PathId, time: u64, exit: bool) {
        let script = &mut self.threads[thread];
        assert!(time >= script.now, "time goes back in thread {thread}");
        script.now = time;
        let time = Ticks(time);
        script.events.push(Event { time, path, exit });
        self.events += 1;
        if script.events.rows() == EVENTS_IN_A_BLOCK {
            self.flush(thread);
        }
    }

    /// Ends the thread's blocks here.
    pub fn flush(&mut self, thread: usize) {
        let script = &mut self.threads[thread];
        self.writer.event_block(id(thread), &script.events);
        script.events.restart(Ticks(0));
        (script.facts.iter_mut()).for_each(|facts| self.writer.fact_block(id(thread), facts));
    }

    /// Ends each process with its last event, and then the run. Returns the number of events.
    pub fn finish(mut self) -> u64 {
        (0..self.threads.len()).for_each(|thread| self.flush(thread));
        let mut ends = vec![0; self.ranks.len()];
        for (thread, script) in std::mem::take(&mut self.threads).into_iter().enumerate() {
            ends[script.rank] = script.now.max(ends[script.rank]);
            (script.paths.iter()).for_each(|path| self.record(Record::Totals(path.2)));
            (script.tallies.into_values()).for_each(|tally| self.record(Record::Tally(tally)));
            if self.ranks[script.rank].0 == thread {
                self.record(Record::Tally(Tally {
                    thread: id(thread),
                    fact_kind: mpi_kind(mpi::RANK).id,
                    count: 1,
                    values: vec![1, script.rank as i64, self.ranks.len() as i64],
                    ..Tally::default()
                }));
            }
            self.record(Record::Checkpoint(Checkpoint {
                thread: id(thread),
                time: Ticks(script.now),
                last: true,
                ..Checkpoint::default()
            }));
        }
        for (rank, &end) in ends.iter().enumerate() {
            self.record(Record::ProcessEnd(ProcessEnd {
                process: ProcessId(rank as u64 + 1),
                time: Ticks(end),
                orderly: self.ranks[rank].1,
            }));
        }
        let time = Ticks(ends.into_iter().max().unwrap_or(1));
        self.clock(time.0);
        self.record(Record::CommandEnd(CommandEnd {
            time,
            ..CommandEnd::default()
        }));
        self.record(Record::RunEnd(RunEnd {
            time,
            ..RunEnd::default()
        }));
        self.writer.finish().expect("room for the run");
        self.events
    }
}

/// A ring of ranks. In each step a rank calls `kernel` several times from `compute`, then in `exchange`
/// sends to the next rank and receives from the one before, and every fourth step all reduce.
#[derive(Clone, Copy, Debug)]
pub struct Ring {
    pub ranks: usize,
    pub ranks_per_host: usize,
    pub steps: u64,
    pub kernels: u64,
    /// A kernel takes this long, give or take a tenth.
    pub kernel_ns: u64,
    /// This rank's kernels take three times as long.
    pub slow: Option<usize>,
}

impl Ring {
    /// With at least so many events, of which one in twenty is an end of a message.
    pub fn of_size(ranks: usize, events: u64) -> Self {
        let kernels = 16;
        Self {
            ranks,
            ranks_per_host: 32,
            steps: events.div_ceil(ranks as u64 * (2 * kernels + 8)),
            kernels,
            kernel_ns: 50_000,
            slow: Some(ranks * 2 / 3),
        }
    }

    /// Returns the number of events.
    pub fn write(&self, folder: &Folder) -> u64 {
        const LATENCY: u64 = 2000;
        let (mut run, mut rng) = (MadeUp::new(folder), fastrand::Rng::with_seed(6));
        let [main, compute, kernel, exchange] =
            ["main", "compute", "kernel", "exchange"].map(|name| run.procedure(name));
        let [send, receive, reduce] =
            ["MPI_Send", "MPI_Recv", "MPI_Allreduce"].map(|name| run.region(name, "mpi"));
        for rank in 0..self.ranks {
            run.rank(&format!("node{:02}", rank / self.ranks_per_host), 0);
            run.enter(rank, main, 0);
        }
        let mut now = vec![100; self.ranks];
        for step in 1..=self.steps {
            for (rank, now) in now.iter_mut().enumerate() {
                let length = self.kernel_ns * if self.slow == Some(rank) { 3 } else { 1 };
                run.enter(rank, compute, *now);
                for _ in 0..self.kernels {
                    let end = *now + 100 + rng.u64(length * 9 / 10..=length * 11 / 10);
                    run.call(rank, kernel, [*now + 100, end]);
                    *now = end;
                }
                run.exit(rank, *now + 50);
                run.enter(rank, exchange, *now + 100);
                *now += 200;
                run.send(
                    rank,
                    send,
                    [*now, *now + 500],
                    (rank + 1) % self.ranks,
                    8192,
                );
            }
            let sent = now.clone();
            for (rank, now) in now.iter_mut().enumerate() {
                let from = (rank + self.ranks - 1) % self.ranks;
                let arrived = (*now + 600).max(sent[from]) + LATENCY;
                run.receive(rank, receive, [*now + 600, arrived], from, 8192);
                run.exit(rank, arrived + 50);
                *now = arrived + 100;
            }
            if step % 4 == 0 {
                let done = now.iter().max().map_or(0, |last| last + LATENCY);
                (0..self.ranks)
                    .for_each(|rank| run.collective(rank, reduce, [now[rank], done], None));
                now.fill(done + 100);
            }
        }
        (0..self.ranks).for_each(|rank| run.exit(rank, now[rank]));
        run.finish()
    }
}

/// A sandbox whose `run` is a ring of four ranks.
pub fn ring() -> Sandbox {
    let sandbox = Sandbox::default();
    Ring::of_size(4, 1000).write(&sandbox.path("run"));
    sandbox
}
