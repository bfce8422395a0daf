//! What a fit needs to know of one run.

use std::collections::BTreeSet;

use pilothouse_analysis::caveats::shortfall;
pub use pilothouse_analysis::plain_region::PlainRegion as Region;
use pilothouse_analysis::profile::Profile;

#[derive(Clone, Debug, Default)]
pub struct Measurement {
    /// What messages call it.
    pub name: String,
    /// Names and values. Of two with one name, the later holds.
    pub parameters: Vec<(String, String)>,
    pub ranks: u32,
    pub wall_s: f64,
    /// The processor time of the threads that ran regions.
    pub cpu_s: Option<f64>,
    /// The most memory that any process had.
    pub peak_bytes: Option<f64>,
    /// Why its times are not those of the whole program.
    pub shortfall: Option<String>,
    pub exit_status: u32,
    pub regions: Vec<(Region, Totals)>,
    /// A path comes after its parent. Empty if only the regions' totals are known.
    pub paths: Vec<Path>,
}

/// Summed over ranks and threads.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub count: f64,
    pub bytes: f64,
    pub inclusive_s: f64,
    pub exclusive_s: f64,
    /// Whether the inclusive time rests on samples, and whether the exclusive one does.
    pub sampled: [bool; 2],
}

impl Totals {
    pub(crate) fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.bytes += other.bytes;
        self.inclusive_s += other.inclusive_s;
        self.exclusive_s += other.exclusive_s;
        self.sampled = [0, 1].map(|at| self.sampled[at] || other.sampled[at]);
    }
}

#[derive(Clone, Debug, Default)]
pub struct Path {
    /// An index into [`Measurement::paths`].
    pub parent: Option<usize>,
    /// An index into [`Measurement::regions`].
    pub region: usize,
    pub totals: Totals,
    /// The count and the exclusive time of the processes' first threads, whose time is the run's.
    pub leading: [f64; 2],
}

impl Measurement {
    /// `profile` has each thread's own paths.
    pub fn of(name: String, profile: &Profile) -> Self {
        let totals = |figures: &pilothouse_analysis::profile::Figures| Totals {
            count: figures.count as f64,
            bytes: 0.0,
            inclusive_s: figures.inclusive_s,
            exclusive_s: figures.exclusive_s,
            sampled: [figures.inclusive_estimated, figures.exclusive_estimated],
        };
        let mut paths: Vec<_> = (profile.paths.iter())
            .map(|path| Path {
                parent: path.parent,
                region: path.region,
                totals: totals(&path.figures),
                leading: [0.0; 2],
            })
            .collect();
        let first_threads = profile.threads.iter().filter(|thread| thread.number == 0);
        for used in first_threads.flat_map(|thread| &thread.paths) {
            paths[used.path].leading[0] += used.count as f64;
            paths[used.path].leading[1] += used.exclusive_s;
        }
        let mut regions: Vec<_> = (profile.regions.iter())
            .map(|ran| (Region::of(&ran.region), totals(&ran.figures)))
            .collect();
        for (path, bytes) in profile.moved_bytes() {
            paths[path].totals.bytes += bytes;
            regions[paths[path].region].1.bytes += bytes;
        }
        let parameter = |text: &String| {
            let (name, value) = text.split_once('=')?;
            Some((name.trim().to_owned(), value.to_owned()))
        };
        let ranks: BTreeSet<_> = profile.processes.iter().map(|it| it.rank).collect();
        let peaks = profile
            .processes
            .iter()
            .filter_map(|it| it.peak_resident_bytes);
        Self {
            name,
            parameters: profile
                .run
                .parameters
                .iter()
                .filter_map(parameter)
                .collect(),
            ranks: ranks.len() as u32,
            wall_s: profile.wall_s,
            cpu_s: (profile.threads.iter().filter(|it| !it.regions.is_empty()))
                .map(|thread| thread.cpu_s)
                .sum(),
            peak_bytes: peaks.max().map(|it| it as f64),
            shortfall: profile.shortfalls.first().map(shortfall),
            exit_status: profile.status.unwrap_or(0),
            regions,
            paths,
        }
    }
}
