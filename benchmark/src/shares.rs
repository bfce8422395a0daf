//! The regions' shares of the time, against `perf record` on the plain build.
//!
//! Both sides give all time to the innermost procedure or loop that has a probe. For `perf` that is
//! found from the lines of a sample's call chain, inlined calls included. MPI's start and end are
//! left out, since they mostly sleep, and `perf` sees only running code.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use pilothouse_analysis::catalog::RegionKind;
use pilothouse_analysis::profile::{self, Thoroughness};
use pilothouse_tests::succeed;

use crate::applications::{Built, PLAIN, PROBED};
use crate::table::{Target, median, single};

pub const ROUNDS: usize = 3;
const START_AND_END: [&str; 3] = ["MPI_Init", "MPI_Init_thread", "MPI_Finalize"];
const LARGEST: usize = 10;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    name: String,
    /// Within its source tree.
    file: PathBuf,
    lines: std::ops::RangeInclusive<u32>,
}

/// In percent.
pub type Shares = HashMap<Place, f64>;

/// Those of the run that was made last.
pub fn recorded(built: &Built) -> Shares {
    let run = built.here.path("run");
    let profile = profile::load(&run, Thoroughness::Quick, &mut |_, _| ()).expect("a run");
    assert!(profile.is_complete());
    let (mut holders, mut seconds) = (Vec::<Option<Place>>::new(), Shares::new());
    for path in &profile.paths {
        let region = &profile.regions[path.region].region;
        let file = &region.file;
        let holder = match region.kind {
            RegionKind::Mpi if START_AND_END.contains(&&*region.name) => None,
            RegionKind::Procedure | RegionKind::Loop => Some(Place {
                name: region.name.to_string(),
                file: within(built, PROBED, &Path::new(&file.directory).join(&file.path)),
                lines: region.line..=region.end_line,
            }),
            _ => path.parent.and_then(|parent| holders[parent].clone()),
        };
        if let Some(holder) = &holder {
            *seconds.entry(holder.clone()).or_default() += path.figures.exclusive_s;
        }
        holders.push(holder);
    }
    in_percent(seconds)
}

/// Prints the greatest difference among the regions that are the largest by either tool.
pub fn compare(built: &Built, ours: &[Shares]) {
    let places: Vec<_> = ours[0].keys().collect();
    let perfs: Vec<_> = (0..ROUNDS).map(|_| sampled(built, &places)).collect();
    let share = |rounds: &[Shares], place: &Place| {
        median(
            rounds
                .iter()
                .map(|it| it.get(place).copied().unwrap_or(0.0)),
        )
    };
    let mut rows: Vec<_> = (places.iter())
        .map(|&place| (share(ours, place), share(&perfs, place), place))
        .collect();
    rows.sort_by(|a, b| b.0.max(b.1).total_cmp(&a.0.max(a.1)));
    rows.truncate(LARGEST);
    for (ours, perf, Place { name, file, lines }) in &rows {
        let (file, line) = (file.display(), lines.start());
        eprintln!("{ours:5.1}%, and {perf:5.1}% by perf: {name}, {file}:{line}");
    }
    let worst = rows
        .iter()
        .map(|it| (it.0 - it.1).abs())
        .fold(0.0, f64::max);
    let what = "Its ten largest regions' shares against `perf`, at worst";
    single(what, "points off", Target::AtMost(3.0), worst);
}

/// The object and the address of each call, from the innermost.
type Chain<'a> = Vec<(&'a str, &'a str)>;

fn sampled(built: &Built, places: &[&Place]) -> Shares {
    let perf = "perf record -q -N -o ../perf.data -e cpu-clock -F 997 --call-graph dwarf,32768 --";
    succeed(&mut built.plain(perf));
    let text = (built.here).sh("perf script -i perf.data -F ip,dso --no-inline; rm perf.data");
    let tree = built.here.path(PLAIN);
    let calls = |sample| -> Chain {
        let calls = str::lines(sample).filter_map(|line| line.trim().split_once(' '));
        (calls.map(|(address, object)| (object.trim_matches(['(', ')']), address)))
            .filter(|(object, _)| Path::new(object).starts_with(&tree))
            .collect()
    };
    let chains: Vec<_> = text.split("\n\n").map(calls).collect();
    let holders = holders(built, chains.iter().flatten().copied().collect(), places);
    let mut samples = Shares::new();
    for chain in &chains {
        if let Some(&place) = chain.iter().find_map(|call| holders.get(call)) {
            *samples.entry(place.clone()).or_default() += 1.0;
        }
    }
    assert!(samples.values().sum::<f64>() > 1000.0);
    in_percent(samples)
}

/// For those of the calls that lie in one of the places, the innermost.
fn holders<'a>(
    built: &Built,
    calls: BTreeSet<(&'a str, &'a str)>,
    places: &[&'a Place],
) -> HashMap<(&'a str, &'a str), &'a Place> {
    let holder = |position: &str| {
        let (file, line) = position.split(" (").next()?.rsplit_once(':')?;
        let (file, line) = (within(built, PLAIN, file.as_ref()), line.parse().ok()?);
        let around = (places.iter()).filter(|it| it.file == file && it.lines.contains(&line));
        around.copied().max_by_key(|it| it.lines.start())
    };
    let (mut holders, calls) = (HashMap::new(), Vec::from_iter(calls));
    for calls in calls.chunk_by(|a, b| a.0 == b.0) {
        let mut addr2line = built.here.command("addr2line");
        addr2line.args(["--addresses", "--inlines", "--exe", calls[0].0]);
        let text = succeed(addr2line.args(calls.iter().map(|it| it.1)));
        let lines: Vec<_> = text.lines().collect();
        let answers = lines.split(|it| it.starts_with("0x")).skip(1);
        for (&call, positions) in calls.iter().zip(answers) {
            holders.extend((positions.iter().find_map(|it| holder(it))).map(|it| (call, it)));
        }
    }
    holders
}

fn within(built: &Built, tree: &str, file: &Path) -> PathBuf {
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let inner = file.strip_prefix(built.here.path(tree));
    inner.unwrap_or(&file).to_owned()
}

fn in_percent(mut amounts: Shares) -> Shares {
    let total: f64 = amounts.values().sum();
    amounts.values_mut().for_each(|it| *it *= 100.0 / total);
    amounts
}
