//! From a run's records to its world. It does no I/O.

use std::sync::Arc;

use pilothouse_analysis::clock::RunClock;
use pilothouse_analysis::profile::Profiler;
use pilothouse_analysis::progress::Progress;
use pilothouse_analysis::sources::tell_apart;
use pilothouse_analysis::tasks::TaskGraph;
use pilothouse_analysis::windows::WindowMerger;
use pilothouse_format::records::{HostId, ProcessId, Record, Switch};
use pilothouse_format::unit::Unit;
use rustc_hash::FxHashMap;

use crate::hosts::Network;
use crate::moments::{add_change, insert_thinned};
use crate::{RankProfiles, World, notes};

/// Takes a run's records in their order.
#[derive(Default)]
pub struct Gatherer {
    /// Only the parts that come from records are in use.
    world: World,
    profiler: Arc<Profiler>,
    windows: WindowMerger,
    tasks: TaskGraph,
    /// That of the world's tasks.
    tasks_revision: u64,
    network: Network,
    clock: RunClock,
    homes: FxHashMap<ProcessId, HostId>,
    units: Vec<Unit>,
    has_trace: bool,
    stale: Stale,
}

/// What has changed since the last world was made.
#[derive(Clone, Copy, Default)]
struct Stale {
    profile: bool,
    hosts: bool,
    news: bool,
    time: bool,
}

/// Whether it tells of more than the passing of time.
pub(crate) fn is_news(record: &Record) -> bool {
    matches!(
        record,
        Record::Process(_)
            | Record::ProcessEnd(_)
            | Record::ProbeValue(_)
            | Record::Change(_)
            | Record::Marker(_)
            | Record::Switch(_)
            | Record::Link(_)
            | Record::Notice(_)
    )
}

impl Gatherer {
    /// The kinds of records that it uses for all but the profile.
    pub(crate) const KINDS: [&str; 18] = [
        "clock",
        "alignment",
        "host",
        "host_end",
        "unit",
        "named_region",
        "source",
        "process",
        "machine",
        "link",
        "node",
        "window*",
        "probe*",
        "change",
        "marker",
        "switch",
        "text",
        "thread",
    ];

    pub fn add(&mut self, record: Record) {
        self.windows.add(&record);
        self.tasks.add(&record);
        self.stale.hosts |= self.network.add(&record);
        self.stale.news |= is_news(&record);
        let world = &mut self.world;
        match record {
            Record::Source(it) => _ = Arc::make_mut(&mut world.sources).insert(it.hash, it.text),
            Record::Probe(it) => Arc::make_mut(&mut world.curves).name_fields(&it),
            Record::ProbeValue(it) => {
                world.end_s = world.end_s.max(it.elapsed_ns as f64 / 1e9);
                Arc::make_mut(&mut world.curves).add(it);
            }
            Record::Change(it) => {
                let host = self.homes.get(&it.process).copied().unwrap_or_default();
                let time_s = self.clock.elapsed_s(host, it.time);
                world.end_s = world.end_s.max(time_s);
                add_change(Arc::make_mut(&mut world.changes), &it, time_s);
            }
            Record::Marker(it) => insert_thinned(Arc::make_mut(&mut world.markers), it, |it| {
                it.elapsed_ns as f64
            }),
            Record::Switch(it) => insert_thinned(Arc::make_mut(&mut world.switches), it, |it| {
                it.elapsed_ns as f64
            }),
            Record::Window(_)
            | Record::WindowRank(_)
            | Record::WindowRegion(_)
            | Record::NodeFigures(_)
            | Record::Reduction(_)
            | Record::Fact(_) => {}
            other => self.add_to_profile(other),
        }
    }

    fn add_to_profile(&mut self, record: Record) {
        match &record {
            Record::Clock(it) => self.clock.add(*it),
            Record::Alignment(it) => self.clock.align(*it),
            Record::Process(it) => _ = self.homes.insert(it.process, it.host_id),
            Record::Unit(it) => self.units.push(it.clone()),
            Record::Run(it) => self.has_trace |= it.mode == "trace",
            _ => {}
        }
        // Totals count from their checkpoint on, and the others here only tell the time.
        self.stale.profile |= !matches!(
            record,
            Record::Clock(_) | Record::Alignment(_) | Record::Memory(_) | Record::Totals(_)
        );
        Arc::make_mut(&mut self.profiler).add(record);
    }

    /// Merges the windows that are ready. `is_current` says that no more records are at hand.
    pub fn take_windows(&mut self, is_current: bool) {
        let next = match is_current {
            true => WindowMerger::next_window,
            false => WindowMerger::next_old_window,
        };
        while let Some(window) = next(&mut self.windows) {
            self.world.end_s = self.world.end_s.max(window.end_s);
            Arc::make_mut(&mut self.world.history).add(window);
            self.stale.time = true;
        }
    }

    /// Notes that no more records will come. `stored` has read the finished run, damage and all.
    pub fn end(&mut self, stored: Option<Profiler>) {
        self.windows.end();
        self.take_windows(true);
        if let Some(profiler) = stored {
            (self.profiler, self.has_trace) = (Arc::new(profiler), false);
        }
        self.stale.profile = true;
    }

    /// Time passes in a paused run too, but that is not worth a new picture.
    pub(crate) fn has_changed(&self, is_paused: bool) -> bool {
        let stale = self.stale;
        let has_tasks = self.tasks.revision() != self.tasks_revision;
        stale.news || !is_paused && (stale.profile || stale.time || has_tasks)
    }

    /// The world so far, without what only the manager or the trace can tell.
    pub fn world(&mut self, is_live: bool) -> World {
        let (stale, world) = (std::mem::take(&mut self.stale), &mut self.world);
        if stale.profile || world.is_live != is_live {
            world.ranks = Arc::new(RankProfiles::new(self.profiler.clone(), is_live));
            world.profile = world.ranks.make(None);
        }
        if stale.profile || stale.hosts {
            world.hosts = Arc::new(self.network.hosts(&world.profile));
            world.links = Arc::new(self.network.links(&world.hosts, &world.profile));
        }
        if world.units.len() != self.units.len() {
            let mut units = self.units.clone();
            tell_apart(&mut units);
            world.units = Arc::new(units);
        }
        if std::mem::replace(&mut self.tasks_revision, self.tasks.revision()) != self.tasks_revision
        {
            world.tasks = Arc::new(self.tasks.snapshot());
        }
        world.is_live = is_live;
        world.end_s = world.end_s.max(world.profile.wall_s);
        world.progress = Progress::of(&world.curves, None);
        let is_switched_on = |it: &Switch| it.on && it.sensor == "tracing";
        world.has_trace = self.has_trace
            || world.profile.size.events > 0
            || is_live && world.switches.iter().any(is_switched_on);
        world.notes = notes::of(&world.profile, world.has_trace);
        world.clone()
    }
}
