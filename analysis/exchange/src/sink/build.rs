//! Writes the gathered steps as a run, one process after another. A tick is a nanosecond.

use std::io;
use std::path::Path;

use pilothouse_format::RunWriter;
use pilothouse_format::block::FactBlock;
use pilothouse_format::records::*;
use rustc_hash::FxHashMap;

use super::binding::{Nature, arrange};
use super::calls::{Calls, Shared};
use super::facts::{self, Fact, Kind, Library, communicator_number, text_label};
use super::{Sink, thread_id};
use crate::Imported;
use crate::model::{Collective, Nanos, Step};
use crate::sorter::Row;

const ROWS_BETWEEN_FLUSHES: u64 = 1 << 16;
const PROCESSES_BETWEEN_FLUSHES: u32 = 256;
/// No more steps of one moment than this are arranged together.
const MOST_AT_ONCE: usize = 1 << 16;

struct Builder<'a> {
    sink: &'a Sink,
    shared: Shared<'a>,
    kinds: &'a [FactBlock],
    natures: Vec<Nature>,
    /// `MPI_Recv` and `MPI_Send`, for messages that stand in no routine.
    stand_ins: [u32; 2],
    /// Of each thread, from the run's start.
    lives: Vec<[u64; 2]>,
    origin: Nanos,
    /// By world, sender and receiver, how many more were sent than received.
    surplus: FxHashMap<(Option<u32>, [i64; 2]), i64>,
    messages: u64,
    rows: u64,
}

/// One thread of the process that is being written.
struct Lane<'a> {
    calls: Calls<'a>,
    /// For each series: how many values it has had, or a counter's last reading.
    series: FxHashMap<u32, u64>,
}

impl Sink {
    /// `progress` gets the steps written, and all of them.
    pub fn write(mut self, folder: &Path, progress: &dyn Fn(u64, u64)) -> io::Result<Imported> {
        self.steps.finish()?;
        self.outline.series = std::mem::take(&mut self.series.items);
        let stand_ins = ["MPI_Recv", "MPI_Send"].map(|name| self.region(name, None));
        let steps_back = self
            .arrivals
            .iter()
            .map(|it| it.orders[0].1 + it.orders[1].1.min(it.orders[2].1));
        self.doubt(
            steps_back.sum(),
            "event",
            "{} came out of order, so the events were sorted by their times",
        );

        let kinds = Vec::from_iter(facts::kinds().iter().map(FactBlock::new));
        let (origin, lives) = self.lives();
        let mut builder = Builder {
            sink: &self,
            shared: Shared {
                writer: RunWriter::append_to(folder)?,
                keys: &self.keys,
                namesakes: &self.namesakes,
                has_profile: self.stated.is_some(),
                events: 0,
                overlaps: 0,
                stray_exits: 0,
                unended: 0,
                too_deep: 0,
            },
            kinds: &kinds,
            natures: self.natures(),
            stand_ins,
            lives,
            origin,
            surplus: FxHashMap::default(),
            messages: 0,
            rows: 0,
        };
        let end = builder.write_all(progress)?;
        let Builder {
            shared,
            surplus,
            messages,
            ..
        } = builder;
        let Shared {
            mut writer,
            events,
            overlaps,
            stray_exits,
            unended,
            too_deep,
            ..
        } = shared;

        self.doubt(
            overlaps,
            "execution",
            "{} overlapped the end of another on the same thread, where each was split in two",
        );
        self.doubt(stray_exits, "exit", "{} had no entry, and went unused");
        self.doubt(
            unended,
            "execution",
            "{} had no exit, and ended with the process",
        );
        self.doubt(
            too_deep,
            "execution",
            "{} lay too deep in the stack to be used",
        );
        let unmatched = surplus.values().map(|surplus| surplus.unsigned_abs()).sum();
        self.doubt(
            if self.stated.is_some() { 0 } else { unmatched },
            "message",
            "the trace has only one end of {}",
        );
        let doubts = self.doubts.iter().map(|doubt| format!("import: {doubt}"));
        for text in self.notices.iter().cloned().chain(doubts) {
            writer.record(&Record::Notice(Notice { text }));
        }
        writer.record(&Record::CommandEnd(CommandEnd {
            time: end,
            ..CommandEnd::default()
        }));
        if !self.is_cut_short {
            writer.record(&Record::RunEnd(RunEnd {
                time: end,
                unrecorded_events: 0,
            }));
        }
        writer.flush()?;
        writer.finish()?;
        let (processes, threads) = (self.outline.processes.len(), self.outline.threads.len());
        Ok(Imported {
            format: "",
            processes,
            threads,
            events,
            messages,
            doubts: self.doubts,
            remarks: self.remarks,
        })
    }

    fn shift(&self, process: u32) -> Nanos {
        self.shifts.get(process as usize).copied().unwrap_or(0)
    }

    /// When the run starts, and each thread's start and end from then.
    fn lives(&self) -> (Nanos, Vec<[u64; 2]>) {
        let lives = Vec::from_iter(self.outline.threads.iter().enumerate().map(|(at, thread)| {
            let seen = self.arrivals.get(at).and_then(|arrivals| arrivals.life);
            let stated = self
                .stated
                .as_ref()
                .and_then(|stated| stated.lives.get(at).copied());
            let life = seen
                .into_iter()
                .chain(stated)
                .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
            life.map(|life| life.map(|time| time.saturating_add(self.shift(thread.process))))
        }));
        let starts = lives.iter().flatten().map(|[start, _]| *start);
        let origin = starts
            .chain(self.stated.as_ref().map(|_| 0))
            .min()
            .unwrap_or(0);
        let from_origin = |life: Option<[Nanos; 2]>| {
            life.map_or([0; 2], |life| life.map(|time| time.abs_diff(origin)))
        };
        (origin, lives.into_iter().map(from_origin).collect())
    }
}

impl<'a> Builder<'a> {
    /// Returns when the last process ends.
    fn write_all(&mut self, progress: &dyn Fn(u64, u64)) -> io::Result<Ticks> {
        let outline = &self.sink.outline;
        let mut threads = vec![Vec::new(); outline.processes.len()];
        outline
            .threads
            .iter()
            .zip(0..)
            .for_each(|(thread, at)| threads[thread.process as usize].push(at));
        let life = |(process, threads): (&crate::model::Process, &Vec<u32>)| {
            let stated = process.life.map(|life| life.map(|time| time.max(0) as u64));
            let lives = threads
                .iter()
                .map(|&thread| self.lives[thread as usize])
                .filter(|&life| life != [0; 2]);
            lives
                .chain(stated)
                .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
                .unwrap_or_default()
        };
        let lives = Vec::from_iter(outline.processes.iter().zip(&threads).map(life));
        let end = lives.iter().map(|[_, end]| *end).max().unwrap_or(0).max(1);
        let sizes = self
            .sink
            .define(&mut self.shared.writer, [&lives, &self.lives], end);

        let mut memberships = vec![Vec::new(); outline.processes.len()];
        for (members, index) in outline.communicators.iter().zip(0..) {
            for (&process, rank) in members.iter().zip(0..) {
                memberships[process as usize].push(Fact::new(
                    Kind::Communicator,
                    &[communicator_number(index), rank, members.len() as i64],
                ));
            }
        }
        for (at, (process, mut first_facts)) in
            outline.processes.iter().zip(memberships).enumerate()
        {
            if let Some(world) = process.world {
                first_facts.insert(
                    0,
                    Fact::new(
                        Kind::Rank,
                        &[
                            communicator_number(world),
                            process.rank.into(),
                            sizes[&world].into(),
                        ],
                    ),
                );
            }
            self.process(
                at as u32,
                &threads[at],
                &first_facts,
                lives[at][1],
                progress,
            )?;
        }
        Ok(Ticks(end))
    }

    /// Its threads go together, since they share requests and the order of messages.
    fn process(
        &mut self,
        process: u32,
        threads: &[u32],
        first_facts: &[Fact],
        end: u64,
        progress: &dyn Fn(u64, u64),
    ) -> io::Result<()> {
        let sink = self.sink;
        let lane = |&thread: &u32| Lane {
            calls: Calls::new(thread_id(thread), self.kinds),
            series: FxHashMap::default(),
        };
        let mut lanes = Vec::from_iter(threads.iter().map(lane));
        if let (Some(lane), Some(&thread)) = (lanes.first_mut(), threads.first()) {
            first_facts.iter().for_each(|&fact| {
                lane.calls
                    .state(&mut self.shared, self.lives[thread as usize][0], fact)
            });
        }
        let (mut rows, mut moment, mut library) = (
            sink.steps.merge(threads.iter().copied()),
            Vec::new(),
            Library::default(),
        );
        while let Some(first) = rows.pop()? {
            moment.clear();
            moment.push(first);
            while rows.next_time() == Some(first.time) && moment.len() < MOST_AT_ONCE {
                moment.extend(rows.pop()?);
            }
            moment.sort_by_key(|row| row.thread);
            let time = first
                .time
                .saturating_add(sink.shift(process))
                .abs_diff(self.origin);
            for steps in moment.chunk_by_mut(|a, b| a.thread == b.thread) {
                let lane = &mut lanes[threads.partition_point(|&thread| thread < steps[0].thread)];
                lane.calls.advance(&mut self.shared, time);
                if steps.len() > 1 {
                    arrange(&self.natures, steps, lane.calls.innermost());
                }
                for row in steps {
                    self.step(process, lane, &mut library, time, row);
                    self.rows += 1;
                    if self.rows.is_multiple_of(ROWS_BETWEEN_FLUSHES) {
                        self.shared.writer.flush()?;
                        progress(self.rows, sink.turns);
                    }
                }
            }
        }
        for (lane, &thread) in lanes.into_iter().zip(threads) {
            let own_end = if lane.calls.awaits_an_exit() {
                end
            } else {
                self.lives[thread as usize][1]
            };
            lane.calls.finish(&mut self.shared, end);
            self.shared.writer.record(&Record::Checkpoint(Checkpoint {
                thread: thread_id(thread),
                time: Ticks(own_end),
                last: true,
                ..Checkpoint::default()
            }));
        }
        let orderly = !sink.outline.processes[process as usize].killed;
        self.shared.writer.record(&Record::ProcessEnd(ProcessEnd {
            process: ProcessId(u64::from(process) + 1),
            time: Ticks(end),
            orderly,
        }));
        // A flush for each of many small processes would make as many blocks of a few records.
        if process % PROCESSES_BETWEEN_FLUSHES == PROCESSES_BETWEEN_FLUSHES - 1 {
            self.shared.writer.flush()?;
        }
        Ok(())
    }

    fn step(
        &mut self,
        process: u32,
        lane: &mut Lane<'a>,
        library: &mut Library,
        time: u64,
        row: &Row,
    ) {
        let (outline, shared, calls) = (&self.sink.outline, &mut self.shared, &mut lane.calls);
        let own = &outline.processes[process as usize];
        let mut step = row.step;
        match step {
            Step::Enter { region, path } => calls.enter(shared, time, region, path, None),
            Step::Span { region, end } => calls.enter(
                shared,
                time,
                region,
                PathId(0),
                Some(time + end.abs_diff(row.time)),
            ),
            Step::Leave { region } => return calls.leave(shared, time, region),
            Step::Value {
                series,
                value,
                virtual_time,
            } => {
                let sequence = lane.series.entry(series).or_default();
                *sequence += 1;
                return shared.writer.record(&Record::ProbeValue(ProbeValue {
                    name: outline.series[series as usize].clone(),
                    process: ProcessId(u64::from(process) + 1),
                    rank: own.rank,
                    thread: thread_id(row.thread),
                    time: Ticks(time),
                    elapsed_ns: time,
                    virtual_time: if virtual_time.is_nan() {
                        (*sequence - 1) as f64
                    } else {
                        virtual_time
                    },
                    values: vec![value],
                    sequence: *sequence - 1,
                    ..ProbeValue::default()
                }));
            }
            Step::Count { series, count } => {
                let counted =
                    count.saturating_sub(lane.series.insert(series, count).unwrap_or(count));
                let fact = Fact::new(
                    Kind::Counter,
                    &[
                        text_label(&outline.series[series as usize]),
                        counted as i64,
                        1,
                        1,
                    ],
                );
                return calls.facts.tally(fact, calls.path(), Ticks(0));
            }
            _ => {}
        }
        if let Step::Enter { region, .. } | Step::Span { region, .. } = step {
            if !self.natures[region as usize].is_collective {
                return;
            }
            step = Step::Collective(Collective::default());
        }
        let Some(fact) = library.fact(outline, step) else {
            return;
        };
        if let Some((ends, change)) = fact.under_way(own.rank.into()) {
            *self.surplus.entry((own.world, ends)).or_default() += change;
            self.messages += u64::from(fact.kind == Kind::Send);
        }
        // A message takes its times from the call around it, which must not be the whole program.
        let side = usize::from(fact.kind == Kind::Send);
        let talks = calls
            .innermost()
            .is_some_and(|(region, _)| self.natures[region as usize].talks[side]);
        if !talks && !shared.has_profile && matches!(fact.kind, Kind::Send | Kind::Receive) {
            calls.enter(shared, time, self.stand_ins[side], PathId(0), Some(time));
            calls.state(shared, time, fact);
            return calls.advance(shared, time + 1);
        }
        calls.state(shared, time, fact);
    }
}
