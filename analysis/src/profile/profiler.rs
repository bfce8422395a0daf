//! Gathers records, and merges the threads into one profile.

use std::collections::{BTreeMap, BTreeSet};

use pilothouse_format::damage::Damage;
use pilothouse_format::facts::TextKey;
use pilothouse_format::records::{
    Checkpoint, CommandEnd, Counter, Event, HostId, Record, RunEnd, Tally, Thread, ThreadId, Ticks,
};
use pilothouse_format::unit::Unit;
use rustc_hash::FxHashMap;

use super::call_paths::CallPaths;
use super::merge::{Merger, Stream};
use super::processes::{Joined, Member, Processes};
use super::replay::Replay;
use super::roster::Roster;
use super::vocabulary::{Meaning, Vocabulary};
use super::{
    CounterProfile, Figures, OpenStack, Overhead, ProcessState, Profile, Scope, Shortfall, Size,
};
use crate::clock::RunClock;
use crate::sources::tell_apart;

#[derive(Clone, Default)]
struct ThreadRecords {
    /// `None` if its definition is lost.
    thread: Option<Thread>,
    checkpoint: Checkpoint,
    paths: CallPaths,
    /// By number, each with its node in `paths`.
    tallies: FxHashMap<u32, (usize, Tally)>,
    replay: Option<Replay>,
}

/// Takes the records of a run in their order, and makes its [`Profile`].
#[derive(Clone, Default)]
pub struct Profiler {
    profile: Profile,
    units: Vec<Unit>,
    clock: RunClock,
    processes: Processes,
    threads: BTreeMap<ThreadId, ThreadRecords>,
    command_end: Option<CommandEnd>,
    run_end: Option<RunEnd>,
    /// The hosts other than `run`'s, and how many events went unrecorded on those that have ended.
    hosts: BTreeMap<HostId, String>,
    host_ends: BTreeMap<HostId, u64>,
    live: bool,
    pub(super) keeps_paths: bool,
    vocabulary: Vocabulary,
    counters: Vec<Counter>,
}

impl Profiler {
    pub fn add(&mut self, record: Record) {
        match record {
            Record::Run(run) => self.profile.run = run,
            Record::Clock(clock) => self.clock.add(clock),
            Record::Alignment(alignment) => self.clock.align(alignment),
            Record::Host(host) => {
                self.hosts.insert(host.host_id, host.name);
            }
            Record::HostEnd(end) => {
                self.host_ends.insert(end.host_id, end.unrecorded_events);
            }
            Record::Unit(unit) => self.units.push(unit),
            Record::NamedRegion(named) => self.profile.catalog.add_named(&named),
            Record::Source(_) | Record::Fact(_) => {}
            Record::FactKind(kind) => self.vocabulary.add_kind(kind),
            Record::Text(text) => self.vocabulary.add_text(text),
            Record::Tally(tally) => {
                let ThreadRecords { paths, tallies, .. } = self.thread(tally.thread);
                tallies.insert(tally.tally, (paths.index(tally.path), tally));
            }
            Record::Counter(counter) => self.counters.push(counter),
            Record::Memory(memory) => self.processes.add_memory(&memory),
            Record::Process(image) => self.processes.add(image),
            Record::ProcessEnd(end) => self.processes.end(end),
            Record::Thread(thread) => {
                self.processes.add_thread(thread);
                self.thread(thread.thread).thread = Some(thread);
            }
            Record::Path(path) => self.thread(path.thread).paths.define(&path),
            Record::Totals(totals) => self.thread(totals.thread).paths.set_totals(totals),
            Record::Samples(samples) => self.thread(samples.thread).paths.set_samples(&samples),
            Record::Checkpoint(checkpoint) => {
                self.thread(checkpoint.thread).checkpoint = checkpoint
            }
            Record::Gap(gap) => self.lose(gap.events.saturating_add(gap.facts)),
            Record::Notice(notice) => self.notice(notice.text),
            Record::Change(change) => self.profile.changes.add(change),
            Record::Divergence(it) => self.profile.changes.add_divergence(&it),
            Record::CommandEnd(end) => self.command_end = Some(end),
            Record::RunEnd(end) => self.run_end = Some(end),
            // What live sensors record adds nothing to a profile.
            _ => {}
        }
    }

    pub fn add_damage(&mut self, damage: Damage) {
        self.profile.damage.push(damage);
    }

    pub(super) fn set_size(&mut self, size: Size) {
        self.profile.size = size;
    }

    /// Notes that the run is still being written.
    pub fn set_live(&mut self) {
        self.live = true;
    }

    /// Whether every thread has its last checkpoint, so that events could add nothing.
    pub fn has_final_totals(&self) -> bool {
        self.threads.values().all(|thread| thread.checkpoint.last)
    }

    /// Takes a thread's next events, which count wherever they go further than its totals.
    pub fn add_events(&mut self, thread: ThreadId, events: &[Event]) {
        let ThreadRecords { paths, replay, .. } = self.thread(thread);
        replay.get_or_insert_default().add(paths, events);
    }

    /// Notes that events of some thread are missing before the next ones.
    pub fn interrupt_events(&mut self) {
        let replays = self
            .threads
            .values_mut()
            .filter_map(|thread| thread.replay.as_mut());
        replays.for_each(Replay::interrupt);
    }

    fn thread(&mut self, thread: ThreadId) -> &mut ThreadRecords {
        self.threads.entry(thread).or_default()
    }

    fn lose(&mut self, events: u64) {
        self.profile.lost_events = self.profile.lost_events.saturating_add(events);
    }

    fn notice(&mut self, text: String) {
        if !self.profile.notices.contains(&text) {
            self.profile.notices.push(text);
        }
    }

    pub fn finish(self) -> Profile {
        self.finish_part(&Scope::default())
    }

    /// The profile of the threads in `scope`. What is said of the run as a whole stays the same.
    pub fn finish_part(mut self, scope: &Scope) -> Profile {
        tell_apart(&mut self.units);
        for unit in self.units.drain(..) {
            self.profile.catalog.add_unit(&unit);
        }
        self.vocabulary.add_built_in_kinds();
        self.find_ranks();
        self.lose(self.unrecorded_events());
        let processes = self.processes.joined(&self.clock);
        self.profile.absent_ranks = self
            .processes
            .absent_ranks(!self.profile.run.hosts.is_empty());
        self.profile.shortfalls = self.shortfalls(&processes);
        let mut roster = Roster::new(processes, scope);

        let counter_labels = self.list_counters();
        let mut merger = Merger::new(&mut self.profile, &self.vocabulary, counter_labels);
        merger.keeps_paths = self.keeps_paths;
        let (mut thread_s, mut setup_s, mut latest_s) = (0.0, 0.0, 0.0_f64);
        let mut is_rate_lost = false;
        for mut records in std::mem::take(&mut self.threads).into_values() {
            let image = (records.thread).and_then(|thread| self.processes.image(thread.process));
            let host = image.map(|image| image.host_id).unwrap_or_default();
            let replayed = (records.replay.take()).map(|replay| replay.improve(&mut records.paths));
            let end = records.checkpoint.time.max(replayed.unwrap_or_default());
            if self.clock.is_known(host) && end > Ticks(0) {
                latest_s = latest_s.max(self.clock.elapsed_s(host, end));
            }
            let mut tallies = Vec::from_iter(records.tallies.into_values());
            tallies.sort_unstable_by_key(|(_, tally)| tally.tally);
            let process = records.thread.map(|thread| thread.process);
            let stream = Stream {
                paths: records.paths,
                tallies,
                member: process.and_then(|process| self.processes.member(process)),
                tick_s: self.clock.tick_s(host),
                exited: process.map(|id| self.processes.state(id)) == Some(ProcessState::Exited),
            };
            let seat = records.thread.and_then(|thread| roster.seat(&thread));
            if !seat.map_or(scope.is_whole(), |seat| seat.in_scope) {
                merger.pass_over(&stream);
                continue;
            }
            let mut merged = merger.merge(&stream);
            let (profile, checkpoint) = (&mut *merger.profile, records.checkpoint);
            is_rate_lost |= !self.clock.is_known(host) && !merged.thread.regions.is_empty();
            setup_s += checkpoint.setup.0 as f64 * stream.tick_s;
            profile.unmatched_ends =
                (profile.unmatched_ends).saturating_add(checkpoint.unmatched_ends);

            let own = &mut merged.thread;
            if records.thread.is_some_and(|thread| thread.lane > 0) {
                // A lane's time is part of its thread's.
                (own.counters, merged.under_wrappers_s) = (Vec::new(), None);
            } else {
                // A process's first thread has run since the process began, with probes or without.
                let start = records.thread.map(|thread| match image {
                    Some(image) if image.pid == thread.tid => image.time.min(thread.time),
                    _ => thread.time,
                });
                let life = start.map_or(0, |start| end.0.saturating_sub(start.0));
                own.streams = Vec::from_iter(records.thread.map(|thread| thread.thread));
                own.wall_s = own.in_regions_s.max(life as f64 * stream.tick_s);
                own.cpu_s = checkpoint.cpu_ns.map(|cpu_ns| cpu_ns as f64 / 1e9);
                thread_s += own.wall_s;
            }
            for (counter, own) in profile.counters.iter_mut().zip(&own.counters) {
                counter.total.add(own);
            }
            if let Some(thread) = records.thread.filter(|_| !merged.open.is_empty()) {
                profile.open_stacks.push(OpenStack {
                    rank: seat.map_or(0, |seat| seat.rank),
                    pid: image.map_or(0, |image| image.pid),
                    tid: thread.tid,
                    regions: std::mem::take(&mut merged.open),
                });
            }
            if let Some(seat) = seat {
                roster.add(seat, merged);
            }
        }
        merger.finish();
        if is_rate_lost {
            self.notice(
                "the clock's rate is lost, so times are right only relative to each other".into(),
            );
        }

        let wall_s = self.end_s().max(latest_s);
        let mut profile = self.profile;
        (profile.processes, profile.threads) = roster.finish();
        profile.wall_s = wall_s;
        profile.status = self.command_end.map(|end| end.status);
        if profile.is_complete() && profile.is_mpi_cut_short() {
            profile.shortfalls.push(Shortfall::MpiCutShort);
        }
        let mut all = Figures::default();
        profile
            .regions
            .iter()
            .for_each(|region| all.add(&region.figures));
        profile.measured_s = all.exclusive_s;
        profile.outside_s =
            (profile.threads.iter()).fold(0.0, |sum, thread| sum + thread.outside_s);
        profile.overhead = Overhead::estimate(&profile, &all, setup_s, thread_s);
        profile
    }

    /// When the command ended, or else the last reading of the clock where `run` is.
    fn end_s(&self) -> f64 {
        let here = HostId(0);
        let end = self.command_end.filter(|_| self.clock.is_known(here));
        let end = end.map(|end| end.time).or(self.clock.latest(here));
        end.map_or(0.0, |end| self.clock.elapsed_s(here, end).max(0.0))
    }

    fn find_ranks(&mut self) {
        for records in self.threads.values() {
            let is_rank =
                |tally: &&Tally| self.vocabulary.meaning(tally.fact_kind) == Some(Meaning::Rank);
            let tallies = records.tallies.values().map(|(_, tally)| tally);
            let mut members = tallies
                .filter(is_rank)
                .filter_map(|tally| Member::from_labels(&tally.values));
            if let (Some(thread), Some(member)) = (records.thread, members.next()) {
                self.processes.set_member(thread.process, member);
            }
        }
    }

    /// Puts the counters in the order in which they were asked for, and returns each one's label.
    fn list_counters(&mut self) -> Vec<i64> {
        let Profile { run, counters, .. } = &mut self.profile;
        let stated = self.counters.iter().map(|counter| &counter.name);
        for name in run.counters.iter().chain(stated) {
            if counters.iter().all(|counter| counter.name != *name) {
                let on_hosts = self
                    .counters
                    .iter()
                    .filter(|on| on.name == *name && !on.missing.is_empty());
                counters.push(CounterProfile {
                    name: name.clone(),
                    missing: on_hosts
                        .map(|on| (on.host.clone(), on.missing.clone()))
                        .collect(),
                    ..CounterProfile::default()
                });
            }
        }
        let label = |counter: &CounterProfile| TextKey::of(counter.name.as_bytes()).0 as i64;
        counters.iter().map(label).collect()
    }

    fn unrecorded_events(&self) -> u64 {
        let here = self.run_end.map_or(0, |end| end.unrecorded_events);
        self.host_ends
            .values()
            .copied()
            .fold(here, u64::saturating_add)
    }

    fn unheard_hosts(&self, processes: &[Joined]) -> Vec<String> {
        let short = |name: &String| name.split('.').next().unwrap_or(name).to_lowercase();
        let heard = processes.iter().map(|process| &process.summary.host);
        let heard: BTreeSet<_> = heard.chain(self.hosts.values()).map(short).collect();
        let named = self.profile.run.hosts.iter();
        named
            .filter(|name| !heard.contains(&short(name)))
            .cloned()
            .collect()
    }

    fn shortfalls(&self, processes: &[Joined]) -> Vec<Shortfall> {
        let count = |state| {
            processes
                .iter()
                .filter(|process| process.summary.end == state)
                .count()
        };
        let (killed, without_end) = (count(ProcessState::Killed), count(ProcessState::Unknown));
        let signal = self.command_end.map_or(0, |end| end.signal);
        let unended = self.run_end.is_none();
        let hosts = self
            .hosts
            .iter()
            .filter(|(id, _)| !self.host_ends.contains_key(id));
        let hosts: BTreeSet<_> = hosts.map(|(_, name)| name.clone()).collect();
        let running = self.live && (unended || without_end > 0 || !hosts.is_empty());
        let absent = self.profile.absent_ranks;
        [
            (running, Shortfall::Live),
            (unended && !running, Shortfall::NoEnd),
            (signal != 0, Shortfall::CommandKilled { signal }),
            (killed > 0, Shortfall::ProcessesKilled(killed)),
            (
                without_end > 0 && !running,
                Shortfall::ProcessesWithoutEnd(without_end),
            ),
            (
                !hosts.is_empty() && !running,
                Shortfall::HostsCutOff(hosts.into_iter().collect()),
            ),
            (
                absent > 0 && !running && self.profile.run.only.is_empty(),
                Shortfall::RanksAbsent(absent, self.unheard_hosts(processes)),
            ),
            (self.unrecorded_events() > 0, Shortfall::Unrecorded),
            (!self.profile.damage.is_empty(), Shortfall::Damaged),
        ]
        .into_iter()
        .filter_map(|(applies, shortfall)| applies.then_some(shortfall))
        .collect()
    }
}
