//! A profile by site, host, rank, process or thread, and how evenly each region is spread over them.

use std::collections::BTreeMap;

use pilothouse_format::unit::openmp;
use serde::Serialize;

use crate::catalog::{Region, RegionKind};
use crate::profile::{Moved, Profile, Reading, RegionUse, ThreadProfile, add_readings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Site,
    Host,
    Rank,
    Process,
    Thread,
}

impl Level {
    pub fn word(self) -> &'static str {
        match self {
            Self::Site => "site",
            Self::Host => "host",
            Self::Rank => "rank",
            Self::Process => "process",
            Self::Thread => "thread",
        }
    }

    /// The coarsest level below hosts at which the profile has more than one member.
    pub fn natural(profile: &Profile) -> Self {
        let mut pairs = profile.processes.windows(2);
        if pairs.any(|pair| pair[0].rank != pair[1].rank) {
            Self::Rank
        } else if profile.processes.len() > 1 {
            Self::Process
        } else {
            Self::Thread
        }
    }
}

/// What a region's own time is spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Work,
    Mpi,
    Io,
    Barrier,
    /// Waiting for a lock, a condition, a task or another thread's end.
    Lock,
}

impl Activity {
    pub fn of(region: &Region) -> Self {
        let name = &*region.name;
        let waits = match region.kind {
            RegionKind::Mpi => return Self::Mpi,
            RegionKind::Io => return Self::Io,
            RegionKind::OpenMp => openmp::is_wait(name),
            RegionKind::Library => {
                ["pthread_", "sem_", "mtx_", "cnd_", "thrd_"]
                    .iter()
                    .any(|it| name.starts_with(it))
                    && ["lock", "wait", "join"]
                        .iter()
                        .any(|word| name.contains(word))
                    && !name.ends_with("unlock")
            }
            _ => false,
        };
        match waits {
            true if name.contains("barrier") => Self::Barrier,
            true => Self::Lock,
            false => Self::Work,
        }
    }
}

/// One site, host, rank, process or thread.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    /// Indexes into [`Profile::processes`]. There is at least one.
    pub processes: Vec<usize>,
    /// Indexes into [`Profile::threads`].
    pub threads: Vec<usize>,
}

/// Sums over a group's threads.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct GroupTotals {
    /// The longest life among its threads.
    pub wall_s: f64,
    pub cpu_s: Option<f64>,
    /// The time that shares are of: inside regions, and outside them where that counts.
    pub time_s: f64,
    pub outside_s: f64,
    /// All that is not MPI, I/O or waiting for other threads.
    pub work_s: f64,
    pub mpi_s: f64,
    pub io_s: f64,
    pub barrier_s: f64,
    pub lock_s: f64,
    /// The sum of its processes' peaks, which need not have come at the same time.
    pub peak_resident_bytes: Option<u64>,
    #[serde(skip)]
    pub moved: Moved,
    #[serde(skip)]
    pub counters: Vec<Reading>,
}

/// The members of `level`, in their order.
pub fn groups(profile: &Profile, level: Level) -> Vec<Group> {
    if level == Level::Thread {
        let alone = |(index, thread): (usize, &ThreadProfile)| Group {
            processes: vec![thread.process],
            threads: vec![index],
        };
        return profile.threads.iter().enumerate().map(alone).collect();
    }
    let key = |index: usize| {
        let process = &profile.processes[index];
        match level {
            Level::Site => (process.site.as_str(), 0),
            Level::Host => (process.host.as_str(), 0),
            Level::Rank => ("", process.rank as usize),
            _ => ("", index),
        }
    };
    // Beside MPI, a process without it, such as the one that started the job, is not a part of rank 0.
    let has_mpi = profile.processes.iter().any(|it| it.world.is_some());
    let is_member = |&index: &usize| {
        let process = &profile.processes[index];
        level != Level::Rank || !has_mpi || process.world.is_some() || process.is_launched
    };
    let mut groups = BTreeMap::<_, Group>::new();
    for index in (0..profile.processes.len()).filter(is_member) {
        groups.entry(key(index)).or_default().processes.push(index);
    }
    for (index, thread) in profile.threads.iter().enumerate() {
        if is_member(&thread.process) {
            let group = groups.entry(key(thread.process)).or_default();
            group.threads.push(index);
        }
    }
    groups.into_values().collect()
}

impl Group {
    fn threads<'a>(&self, profile: &'a Profile) -> impl Iterator<Item = &'a ThreadProfile> {
        self.threads.iter().map(|&index| &profile.threads[index])
    }

    /// The regions that it ran, in the order of [`Profile::regions`].
    pub fn regions(&self, profile: &Profile) -> Vec<RegionUse> {
        RegionUse::summed(
            self.threads(profile)
                .flat_map(|thread| thread.regions.iter().copied()),
        )
    }

    pub fn totals(&self, profile: &Profile) -> GroupTotals {
        let mut totals = GroupTotals::default();
        for thread in self.threads(profile) {
            totals.wall_s = totals.wall_s.max(thread.wall_s);
            totals.cpu_s = totals
                .cpu_s
                .into_iter()
                .chain(thread.cpu_s)
                .reduce(|a, b| a + b);
            totals.time_s += thread.in_regions_s + thread.outside_s;
            totals.outside_s += thread.outside_s;
            totals.work_s += thread.outside_s;
            totals.moved.add(&thread.moved);
            add_readings(&mut totals.counters, thread.counters.iter().copied());
            for used in &thread.regions {
                *match Activity::of(&profile.regions[used.region as usize].region) {
                    Activity::Work => &mut totals.work_s,
                    Activity::Mpi => &mut totals.mpi_s,
                    Activity::Io => &mut totals.io_s,
                    Activity::Barrier => &mut totals.barrier_s,
                    Activity::Lock => &mut totals.lock_s,
                } += used.exclusive_s;
            }
        }
        let peak = |&index: &usize| profile.processes[index].peak_resident_bytes;
        totals.peak_resident_bytes = self
            .processes
            .iter()
            .filter_map(peak)
            .reduce(u64::saturating_add);
        totals
    }
}

/// How a time differs among groups. One that never ran the region counts as 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spread {
    pub min_s: f64,
    pub mean_s: f64,
    pub max_s: f64,
    /// The index of the first group that has `max_s`.
    pub slowest: usize,
    /// How many of the groups ran it.
    pub members: usize,
}

impl Spread {
    pub fn of(times: impl ExactSizeIterator<Item = f64>) -> Self {
        let (mut spread, groups) = (Self::default(), times.len());
        times
            .enumerate()
            .for_each(|(group, time_s)| spread.add(group, time_s, groups));
        spread
    }

    /// The share of the slowest one's time that an even spread would save: 1 − mean ÷ max.
    pub fn imbalance(&self) -> f64 {
        if self.max_s > 0.0 {
            (1.0 - self.mean_s / self.max_s).max(0.0)
        } else {
            0.0
        }
    }

    fn add(&mut self, group: usize, time_s: f64, groups: usize) {
        if self.members == 0 || time_s > self.max_s {
            (self.max_s, self.slowest) = (time_s, group);
        }
        self.min_s = if self.members == 0 {
            time_s
        } else {
            self.min_s.min(time_s)
        };
        self.mean_s += time_s / groups as f64;
        self.members += 1;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RegionSpread {
    pub inclusive: Spread,
    pub exclusive: Spread,
}

/// One for each of [`Profile::regions`].
pub fn spreads(profile: &Profile, groups: &[Group]) -> Vec<RegionSpread> {
    let mut spreads = vec![RegionSpread::default(); profile.regions.len()];
    for (index, group) in groups.iter().enumerate() {
        for used in group.regions(profile) {
            let spread = &mut spreads[used.region as usize];
            spread.inclusive.add(index, used.inclusive_s, groups.len());
            spread.exclusive.add(index, used.exclusive_s, groups.len());
        }
    }
    for spread in spreads
        .iter_mut()
        .filter(|spread| spread.inclusive.members < groups.len())
    {
        (spread.inclusive.min_s, spread.exclusive.min_s) = (0.0, 0.0);
    }
    spreads
}
