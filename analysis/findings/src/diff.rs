//! Whether a program got slower, and where, beyond what noise explains.

use std::collections::{BTreeMap, BTreeSet};

use pilothouse_analysis::caveats::is_simulated;
use pilothouse_format::paths::base_name;
use serde::Serialize;

use crate::Run;
use crate::across::{Identity, Row, rows};
use crate::doubts::Doubts;
use crate::model::Model;

/// What is taken for noise with one run on each side: a share of the time, and one stall.
const GUESSED_SHARE: f64 = 0.1;
const GUESSED_S: f64 = 0.02;
/// Repeats may agree by chance, so noise is never taken to be less.
const LEAST_SHARE: f64 = 0.02;
const LEAST_S: f64 = 0.002;
/// A simulation only rounds.
const SIMULATED_SHARE: f64 = 1e-4;
/// Student's t for a one-sided 1% chance, by degrees of freedom from 1.
const T_99: [f64; 10] = [
    31.82, 6.965, 4.541, 3.747, 3.365, 3.143, 2.998, 2.896, 2.821, 2.764,
];

#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    /// The run is slower by more than the threshold, and that is not noise.
    pub regression: bool,
    pub threshold: f64,
    /// The longest rank's time, without `MPI_Init` and `MPI_Finalize`.
    pub total: Change,
    /// Own times, for one processor. The largest change is first.
    pub regions: Vec<RegionChange>,
    /// How many runs each side has.
    pub repeats: [usize; 2],
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Change {
    /// Means over the repeats.
    pub before_s: f64,
    pub after_s: f64,
    pub change_s: f64,
    /// A change up to this size tells nothing.
    pub noise_s: f64,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Same,
    Slower,
    Faster,
}

#[derive(Clone, Debug, Serialize)]
pub struct RegionChange {
    pub name: String,
    pub kind: &'static str,
    /// As in the later runs, if they have it.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// Its earlier name, if it seems to have been renamed.
    pub was: Option<String>,
    pub before_count: u64,
    pub after_count: u64,
    #[serde(flatten)]
    pub change: Change,
}

/// What a comparison needs of one run.
pub struct Sample {
    time_s: f64,
    processors: usize,
    /// Processor time, and its share of all threads' time.
    cpu: Option<(f64, f64)>,
    rows: BTreeMap<Identity, Row>,
    /// The share of the time that each kind of region has in each procedure.
    shape: BTreeMap<(String, String), f64>,
    reasons: Vec<String>,
    is_simulated: bool,
    /// A replay keeps that of its recording.
    started_unix_s: f64,
}

impl Sample {
    pub(crate) fn new(run: &Run) -> Self {
        let (model, profile) = (Model::new(run), &run.profile);
        let cpu_s: Option<f64> = profile.processes.iter().map(|it| it.cpu_s).sum();
        let mut shape = BTreeMap::new();
        for (node, own_s) in model.own_s.iter().enumerate() {
            let place = model.tree.place(node);
            let key = (place.procedure.unwrap_or_default(), place.region);
            *shape.entry(key).or_default() += own_s / model.total_s;
        }
        Self {
            time_s: model.time_s,
            processors: model.processors,
            cpu: cpu_s.map(|cpu_s| (cpu_s, cpu_s / model.total_s)),
            rows: rows(&model),
            shape,
            reasons: Doubts::new(profile, None).reasons,
            is_simulated: is_simulated(profile),
            started_unix_s: profile.run.started_unix_s,
        }
    }

    /// The same processor time, spread in the same way over more time: others had the processors.
    fn is_stretched(&self, other: &Self) -> bool {
        let Some(((own_s, own_share), (other_s, other_share))) = self.cpu.zip(other.cpu) else {
            return false;
        };
        let common =
            |(key, share): (_, &f64)| other.shape.get(key).map_or(0.0, |it| it.min(*share));
        own_share.max(other_share) > 0.2
            && (own_s - other_s).abs() < 0.15 * own_s.min(other_s)
            && self.shape.iter().map(common).sum::<f64>() > 0.85
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

impl Change {
    /// `guessed_s` is added to the noise where the repeats are too few to measure it. It is `None`
    /// where there is no noise.
    fn new([before, after]: &[Vec<f64>; 2], guessed_s: Option<f64>) -> Self {
        let (before_s, after_s) = (mean(before), mean(after));
        let shorter_s = before_s.min(after_s);
        let squares = |values: &[f64]| {
            values
                .iter()
                .map(|it| (it - mean(values)).powi(2))
                .sum::<f64>()
        };
        let freedom = before.len() + after.len() - 2;
        let deviation_s = ((squares(before) + squares(after)) / freedom.max(1) as f64).sqrt();
        let error_s = deviation_s * (1.0 / before.len() as f64 + 1.0 / after.len() as f64).sqrt();
        let noise_s = match (guessed_s, freedom) {
            (None, _) => SIMULATED_SHARE * shorter_s,
            (Some(guessed_s), 0 | 1) => {
                (GUESSED_SHARE * shorter_s + GUESSED_S + guessed_s).max(3.0 * error_s)
            }
            _ => {
                (T_99[freedom.min(T_99.len()) - 1] * error_s).max(LEAST_SHARE * shorter_s + LEAST_S)
            }
        };
        let change_s = after_s - before_s;
        let verdict = match change_s {
            _ if change_s.abs() <= noise_s => Verdict::Same,
            0.0.. => Verdict::Slower,
            _ => Verdict::Faster,
        };
        Self {
            before_s,
            after_s,
            change_s,
            noise_s,
            verdict,
        }
    }
}

/// A procedure that is gone, by the one new procedure of its file that is called as often.
fn renamed<'a>(before: &'a Sample, after: &'a Sample) -> BTreeMap<&'a Identity, &'a Identity> {
    let only = |own: &'a Sample, other: &Sample| {
        let mut traits = BTreeMap::<_, Vec<_>>::new();
        for (identity, row) in own.rows.iter().filter(|it| !other.rows.contains_key(it.0)) {
            let file = row.file.as_deref().map(base_name);
            let key = file.map(|file| (identity.kind, file, row.count.round() as u64));
            traits.entry(key).or_default().push(identity);
        }
        traits
    };
    let (gone, new) = (only(before, after), only(after, before));
    let pair = |(key, gone): (&Option<_>, &Vec<&'a Identity>)| match (&gone[..], &new.get(key)?[..])
    {
        (&[gone], &[new]) if key.is_some() => Some((new, gone)),
        _ => None,
    };
    gone.iter().filter_map(pair).collect()
}

/// Each side has at least one run. `threshold` is a share of the earlier time.
pub fn diff(before: &[Sample], after: &[Sample], threshold: f64) -> Diff {
    let sides = [before, after];
    let repeats = sides.map(<[_]>::len);
    // A recording and its replays have met the same disturbances.
    let is_exact = repeats == [1, 1]
        && (before[0].is_simulated || after[0].is_simulated)
        && before[0].started_unix_s == after[0].started_unix_s;
    let is_guessed = repeats[0] + repeats[1] < 4 && !is_exact;
    let is_stretched = is_guessed && before[0].is_stretched(&after[0]);
    let times = sides.map(|side| Vec::from_iter(side.iter().map(|it| it.time_s)));
    let stretch = mean(&times[1]).max(mean(&times[0])) / mean(&times[1]).min(mean(&times[0])) - 1.0;
    let stretch = if is_stretched { 1.5 * stretch } else { 0.0 };
    let all = || before.iter().chain(after);
    let stall_s = all()
        .flat_map(|it| it.rows.values())
        .map(|it| it.stall_s)
        .fold(0.0, f64::max);
    let change = |times: &[Vec<f64>; 2], stall_s: f64| {
        let guessed_s = stall_s + stretch * mean(&times[0]).min(mean(&times[1]));
        Change::new(times, (!is_exact).then_some(guessed_s))
    };
    let total = change(&times, stall_s);

    let renamed = renamed(&before[0], &after[0]);
    let mut identities: BTreeSet<_> = all().flat_map(|it| it.rows.keys()).collect();
    renamed.values().for_each(|old| _ = identities.remove(old));
    let region = |identity: &Identity| {
        let was = renamed.get(identity).copied();
        let rows = [(before, was.unwrap_or(identity)), (after, identity)]
            .map(|(side, identity)| Vec::from_iter(side.iter().map(|it| it.rows.get(identity))));
        let figures = |of: fn(&Row) -> f64| {
            rows.each_ref()
                .map(|side| Vec::from_iter(side.iter().map(|it| it.map_or(0.0, of))))
        };
        let known = || rows.iter().flatten().flatten();
        let (times, counts) = (figures(|row| row.own_s), figures(|row| row.count));
        let stall_s = known().map(|row| row.stall_s).fold(0.0, f64::max);
        RegionChange {
            name: identity.name.clone(),
            kind: identity.kind,
            file: known().last().and_then(|row| row.file.clone()),
            line: known().last().and_then(|row| row.line),
            was: was.map(|it| it.name.clone()),
            before_count: mean(&counts[0]).round() as u64,
            after_count: mean(&counts[1]).round() as u64,
            change: change(&times, stall_s),
        }
    };
    let mut regions: Vec<_> = identities.into_iter().map(region).collect();
    regions.sort_by(|a, b| b.change.change_s.abs().total_cmp(&a.change.change_s.abs()));

    // The noise of the whole can hide a change that is plain in one region. Waiting is as noisy as
    // the whole, and time that has only moved there from another region does not count.
    let matters = |change: &Change| change.change_s > threshold * total.before_s;
    let is_plain = |change: &Change| change.verdict == Verdict::Slower && matters(change);
    let shows = |it: &RegionChange| {
        it.kind != "mpi" && is_plain(&it.change) && total.change_s > 0.5 * it.change.change_s
    };
    let regression = matters(&total) && (is_plain(&total) || regions.iter().any(shows));

    let mut notes = Vec::new();
    if is_guessed {
        notes.push(
            "With so few runs the noise is a guess. Give three on each side to measure it.".into(),
        );
    }
    if is_stretched && stretch > GUESSED_SHARE {
        notes.push("Both used the same processor time, in the same places, so one ran on a busier machine.".into());
    }
    if all().any(|it| it.processors != before[0].processors) {
        notes.push("The runs have different numbers of processors; `pilothouse analyze` shows how they scale.".into());
    }
    for (name, side) in ["An earlier", "A later"].into_iter().zip(sides) {
        let reasons: BTreeSet<_> = side.iter().flat_map(|it| &it.reasons).collect();
        notes.extend(
            reasons
                .into_iter()
                .map(|it| format!("{name} run is in doubt: {it}.")),
        );
    }
    Diff {
        regression,
        threshold,
        total,
        regions,
        repeats,
        notes,
    }
}
