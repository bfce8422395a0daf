//! What is known of a run, window by window.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pilothouse_format::key::RegionKey;
use pilothouse_format::paths::base_name;
use pilothouse_format::records::{
    HostId, Machine, NodeFigures, Peak, ProbeValue, ProcessId, Record, WindowRank,
};
use pilothouse_sensors::live::{Attributes, Condition};
use rustc_hash::FxHashMap;

use super::actuators::Actuators;
use crate::catalog::{Region, RegionKind};
use crate::windows::{Window, WindowMerger};

/// How many values of probes may wait for their windows before a long run is taken piece by piece.
const CROWD: usize = 1 << 18;

/// For what a value is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Run,
    Host(HostId),
    Rank(u32),
}

#[derive(Debug, Default)]
pub(super) struct Host {
    pub attributes: Attributes,
    pub machine: Option<Machine>,
    pub peak: Option<Peak>,
    pub figures: Option<NodeFigures>,
    /// The end of the last window that it has closed.
    closed_ns: u64,
    /// From when the program has had a process on it, and whether the windows have come so far.
    used_from_ns: Option<u64>,
    has_begun: bool,
}

#[derive(Debug, Default)]
pub(super) struct Rank {
    pub host_id: HostId,
    pub attributes: Attributes,
    /// It has appeared in a window. A finished run tells of its ranks before their time.
    pub has_begun: bool,
    /// Its processes in the present window.
    pub rows: Vec<WindowRank>,
}

#[derive(Debug, Default)]
pub(super) struct Probe {
    pub fields: Vec<String>,
    pub most_values: usize,
    pub latest: BTreeMap<u32, ProbeValue>,
    /// By rank, which of the present window's values are this probe's.
    pub present: BTreeMap<u32, Vec<usize>>,
}

/// The run's definitions, and the latest value of all that lasts from one window to the next.
#[derive(Default)]
pub struct Known {
    windows: WindowMerger,
    /// Rises whenever the catalog does.
    pub(super) edition: u64,
    pub(super) counters: BTreeSet<String>,
    pub(super) hosts: BTreeMap<HostId, Host>,
    pub(super) ranks: BTreeMap<u32, Rank>,
    homes: FxHashMap<ProcessId, HostId>,
    pub(super) probes: BTreeMap<String, Probe>,
    pub(super) actuators: Actuators,
}

/// One window of the whole run, and the values that probes stated in it, in the order of time.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub known: &'a Known,
    pub window: &'a Window,
    pub values: &'a [ProbeValue],
}

#[derive(Default)]
pub struct Observer {
    known: Known,
    /// By time, and then by arrival.
    waiting: BTreeMap<(u64, u64), ProbeValue>,
    arrived: u64,
    window: Window,
    values: Vec<ProbeValue>,
}

impl Observer {
    /// The kinds of records that it reads.
    pub const KINDS: [&str; 15] = [
        "run",
        "clock",
        "alignment",
        "host_end",
        "unit",
        "named_region",
        "process",
        "machine",
        "peak",
        "node",
        "probe*",
        "window*",
        "reduction",
        "actuator",
        "change",
    ];

    pub fn add(&mut self, record: Record) {
        let Record::ProbeValue(value) = record else {
            return self.known.add(record);
        };
        let probe = self.known.probe_named(&value.name);
        probe.most_values = probe.most_values.max(value.values.len());
        self.arrived += 1;
        let (_, open_ns) = self.known.home(value.process);
        self.waiting
            .insert((value.elapsed_ns.max(open_ns), self.arrived), value);
    }

    /// Whether frames should be taken now, to save memory, even though there are more records.
    pub fn is_crowded(&self) -> bool {
        self.waiting.len() > CROWD
    }

    /// Notes that no more records will come, so that no host is waited for.
    pub fn end(&mut self) {
        self.known.windows.end();
    }

    pub fn known(&self) -> &Known {
        &self.known
    }

    /// The next window, if it is ready. Records come host by host, so ask only once all that there
    /// are so far have been added.
    pub fn next_frame(&mut self) -> Option<Frame<'_>> {
        self.window = self.known.windows.next_window()?;
        let later = self
            .waiting
            .split_off(&((self.window.end_s * 1e9).round() as u64, u64::MAX));
        self.values = std::mem::replace(&mut self.waiting, later)
            .into_values()
            .collect();
        self.known.advance(&self.window, &self.values);
        Some(Frame {
            known: &self.known,
            window: &self.window,
            values: &self.values,
        })
    }
}

impl Frame<'_> {
    pub fn end_s(&self) -> f64 {
        self.window.end_s
    }

    pub fn length_s(&self) -> f64 {
        self.window.length_s()
    }
}

impl Known {
    fn add(&mut self, record: Record) {
        self.actuators.add(&record);
        self.windows.add(&record);
        match record {
            Record::Run(run) => self.counters.extend(run.counters),
            Record::Unit(_) | Record::NamedRegion(_) => self.edition += 1,
            Record::Window(window) => {
                self.host(window.host_id).closed_ns = window.end_ns;
                self.counters.extend(window.counters);
            }
            Record::Actuator(declared) => {
                let (_, open_ns) = self.home(declared.process);
                self.actuators.declare(&declared, open_ns as f64 / 1e9);
            }
            Record::Change(change) => {
                let (host, open_ns) = self.home(change.process);
                self.actuators.expect(change, host, open_ns as f64 / 1e9);
            }
            Record::Process(process) => {
                self.homes.insert(process.process, process.host_id);
                let mut attributes = Attributes::from([
                    ("host".into(), process.host.into()),
                    ("site".into(), process.site.into()),
                ]);
                let host = self.host(process.host_id);
                host.attributes = attributes.clone();
                host.used_from_ns.get_or_insert(host.closed_ns);
                attributes.insert("program".into(), base_name(&process.program).into());
                attributes.insert("rank".into(), process.rank.into());
                let rank = self.ranks.entry(process.rank).or_default();
                (rank.host_id, rank.attributes) = (process.host_id, attributes);
            }
            Record::Machine(machine) => _ = self.host(machine.host_id).machine.insert(machine),
            Record::Peak(peak) => _ = self.host(peak.host_id).peak.insert(peak),
            Record::Probe(probe) if !probe.fields.is_empty() => {
                self.probe_named(&probe.name).fields = probe.fields;
            }
            _ => {}
        }
    }

    /// A process's host, and the first moment of the window that is open there. What is stored too
    /// late for its own window counts in that one, so that a finished run gives what the live one gave.
    fn home(&self, process: ProcessId) -> (HostId, u64) {
        let id = self.homes.get(&process).copied().unwrap_or_default();
        (
            id,
            self.hosts
                .get(&id)
                .map_or(0, |host| host.closed_ns.saturating_add(1)),
        )
    }

    fn host(&mut self, id: HostId) -> &mut Host {
        self.hosts.entry(id).or_default()
    }

    fn probe_named(&mut self, name: &str) -> &mut Probe {
        self.probes.entry(name.to_owned()).or_default()
    }

    fn advance(&mut self, window: &Window, values: &[ProbeValue]) {
        self.actuators.advance(window.end_s);
        self.ranks.values_mut().for_each(|rank| rank.rows.clear());
        self.probes
            .values_mut()
            .for_each(|probe| probe.present.clear());
        for row in &window.ranks {
            let rank = self.ranks.entry(row.rank).or_default();
            rank.has_begun = true;
            rank.rows.push(*row);
        }
        for part in &window.parts {
            let host = self.host(part.host_id);
            host.has_begun = host.used_from_ns.is_some_and(|it| it < part.end_ns);
        }
        for figures in &window.nodes {
            self.host(figures.host_id).figures = Some(*figures);
        }
        for (index, value) in values.iter().enumerate() {
            self.ranks.entry(value.rank).or_default().has_begun = true;
            let probe = self.probe_named(&value.name);
            probe.present.entry(value.rank).or_default().push(index);
        }
        for probe in self.probes.values_mut() {
            for (&rank, indexes) in &probe.present {
                let last = indexes.last().map(|&index| values[index].clone());
                probe.latest.extend(last.map(|value| (rank, value)));
            }
        }
    }

    /// Fortran's names match in any letter case.
    pub(super) fn probe(&self, name: &str) -> Option<&Probe> {
        let alike = || {
            self.probes
                .iter()
                .find(|(it, _)| it.eq_ignore_ascii_case(name))
        };
        self.probes
            .get(name)
            .or_else(|| alike().map(|(_, probe)| probe))
    }

    pub(super) fn ranks_in(&self, place: Place) -> impl Iterator<Item = (u32, &Rank)> {
        let range = match place {
            Place::Rank(rank) => rank..=rank,
            _ => 0..=u32::MAX,
        };
        (self
            .ranks
            .range(range)
            .map(|(&number, rank)| (number, rank)))
        .filter(move |(_, rank)| {
            rank.has_begun && !matches!(place, Place::Host(id) if id != rank.host_id)
        })
    }

    /// A host on which only the launcher runs is no part of the program.
    pub(super) fn hosts_in(&self, place: Place) -> impl Iterator<Item = (HostId, &Host)> {
        let only = match place {
            Place::Run => None,
            Place::Host(id) => Some(id),
            Place::Rank(rank) => self.ranks.get(&rank).map(|rank| rank.host_id),
        };
        let range = only.map_or(HostId(0)..=HostId(u64::MAX), |id| id..=id);
        let hosts = self.hosts.range(range).map(|(&id, host)| (id, host));
        hosts.filter(|(_, host)| host.has_begun)
    }

    /// The regions that `NAME` or `FILE:LINE` stands for. A call has the name of what it calls, so it
    /// counts only where that has no probes of its own.
    pub(super) fn regions(&self, pattern: &str) -> Vec<RegionKey> {
        let condition = |value: &str| Condition {
            key: String::new(),
            value: value.to_lowercase(),
        };
        let place = (pattern.rsplit_once(':'))
            .and_then(|(file, line)| Some((file, line.parse::<u32>().ok()?)));
        let name = condition(pattern);
        let is_meant = |region: &Region| match place {
            Some((file, line)) => region.line == line && region.file.full_path().ends_with(file),
            None => name.holds_for(&region.name.to_lowercase()),
        };
        let found: Vec<_> = self
            .windows
            .catalog()
            .probed()
            .filter(|(_, it)| is_meant(it))
            .collect();
        let is_inner = |region: &Region| matches!(region.kind, RegionKind::Call | RegionKind::Loop);
        let all_inner = found.iter().all(|(_, region)| is_inner(region));
        let wanted = found.iter().filter(|(_, it)| all_inner || !is_inner(it));
        wanted.map(|&(key, _)| key).collect()
    }

    pub(super) fn region_names(&self) -> Vec<Arc<str>> {
        let named = self
            .windows
            .catalog()
            .probed()
            .filter(|(_, it)| it.kind != RegionKind::Loop);
        let mut names: Vec<_> = named.map(|(_, it)| it.name.clone()).collect();
        names.sort();
        names.dedup();
        names
    }
}

/// What a probe's `NAME.FIELD` stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    VirtualTime,
    Count,
    Value(usize),
}

impl Probe {
    pub fn field(&self, name: Option<&str>) -> Option<Field> {
        let Some(name) = name else {
            return Some(Field::Value(0));
        };
        let exact = self.fields.iter().position(|it| it == name);
        let own = exact.or_else(|| {
            self.fields
                .iter()
                .position(|it| it.eq_ignore_ascii_case(name))
        });
        let count = self.most_values.max(self.fields.len());
        let numbered = || {
            name.parse::<usize>()
                .ok()?
                .checked_sub(1)
                .filter(|&it| it < count)
        };
        match (own.or_else(numbered), &*name.to_lowercase()) {
            (Some(index), _) => Some(Field::Value(index)),
            (None, "step" | "virtual_time") => Some(Field::VirtualTime),
            (None, "count") => Some(Field::Count),
            _ => None,
        }
    }
}
