//! Fits one series of values, and says how sure the result is.

mod evidence;
mod least_squares;
mod search;
mod shapes;
mod simplify;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::formula::{Formula, MAX_PARAMETERS, Place};
use evidence::{Explanation, Points};

/// The most points of one fit.
pub const MAX_POINTS: usize = 120;
/// The share of the probability that lies below an interval, and the share above it.
const TAIL: f64 = 0.05;
/// A count's formula suggests a shape only if it misses no count by more than this.
const HINT_TOLERANCE: f64 = 0.02;
const EXACT: f64 = 1e-4;
/// An interval whose ends differ by less than this factor needs no second opinion.
const PRECISE: f64 = 1.1;
/// One whose ends differ by more is no help in fitting the whole.
const VAGUE: f64 = 3.0;
/// A fit to a whole replaces the sum of its parts' only if its interval is this much narrower.
const NARROWER: f64 = 0.7;
/// Or if it was timed, and more than this share of that sum rests on samples.
const MOSTLY: f64 = 0.5;
/// Undisturbed times have to fit this much better than measured ones. To that comes this share of
/// how much worse they fit for the program's largest regions.
const EVENING_COST: f64 = 1.0;
const TILT: f64 = 0.5;

/// Where the program was measured, and where it is to be predicted.
#[derive(Clone, Debug)]
pub struct Space {
    pub parameters: usize,
    pub target: Place,
    pub roles: [Role; MAX_PARAMETERS],
    /// From the nearest to the target to the farthest.
    pub places: Vec<Place>,
}

/// What a parameter is, which tells what may be expected to depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Ranks,
    /// It makes the run longer, so little will fall as it rises.
    Size,
    Other,
}

impl Space {
    /// The logarithm of the factor by which `place` has to be scaled.
    pub fn distance(&self, place: &Place) -> f64 {
        let along = |(&from, &to): (&f64, &f64)| match from.min(to) > 0.0 {
            true => (to / from).ln().abs(),
            false => from.max(to).ln_1p(),
        };
        place.iter().zip(&self.target).map(along).sum()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quality {
    /// Counts and bytes.
    Exact,
    Timed,
    /// Times that rest on samples.
    Sampled,
    /// A time that includes starting or ending processes, which differs from run to run.
    Outside,
}

#[derive(Clone, Debug)]
pub struct Series {
    /// For each of [`Space::places`]. `None` where the region did not run.
    pub values: Vec<Option<f64>>,
    /// The same with the usual share of a processor in every run, if that can be told.
    pub undisturbed: Option<Vec<Option<f64>>>,
    pub quality: Quality,
}

impl Series {
    /// At the nearest point.
    pub fn share_of(&self, whole: &Self) -> f64 {
        let [own, all] = [self, whole].map(|it| it.values[0].unwrap_or(0.0));
        (own / all.max(f64::MIN_POSITIVE)).min(1.0)
    }
}

/// What gave a formula its leading term.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    #[default]
    Times,
    Counts,
    Bytes,
}

/// A formula to which a time may be proportional.
#[derive(Clone, Debug, PartialEq)]
pub struct Hint {
    formula: Formula,
    source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Source {
    Counts,
    Bytes,
    /// The time of which samples found this one to be a share.
    Whole,
    /// The sum of the formulas of its parts.
    Parts,
    /// The same, where those rest on samples.
    Samples,
}

impl Hint {
    /// For what samples found within `whole`.
    pub fn share_of(whole: &Curve) -> Option<Self> {
        let (formula, source) = (whole.formula.clone(), Source::Whole);
        (!formula.0.is_empty()).then_some(Self { formula, source })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effort {
    /// One term and a constant, for what hardly matters.
    Quick,
    Full,
}

#[derive(Clone, Debug, Default)]
pub struct Curve {
    pub formula: Formula,
    /// At the target, with its interval.
    pub value: f64,
    pub low: f64,
    pub high: f64,
    /// Of its leading term, if that is a hint.
    source: Option<Source>,
    /// How much of the value rests on samples, and how well the formula explains its series.
    sampled: f64,
    score: f64,
}

impl Curve {
    pub fn sum<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let (mut sum, mut largest) = (Self::default(), 0.0);
        for part in parts {
            sum.formula.add(1.0, &part.formula);
            sum.value += part.value;
            sum.sampled += part.sampled;
            // What slows a run slows all its parts, so their errors do not cancel.
            (sum.low, sum.high) = (sum.low + part.low, sum.high + part.high);
            if part.value > largest {
                (largest, sum.source) = (part.value, part.source);
            }
        }
        sum
    }

    /// If it is less sure than `whole` and would outgrow it, it keeps this share of it instead.
    pub fn yield_to(&mut self, whole: &Self, share: f64) {
        if self.spread() > whole.spread() && self.value > share * whole.value {
            self.formula = Formula::default();
            self.formula.add(share, &whole.formula);
            (self.value, self.source) = (share * whole.value, None);
            (self.low, self.high) = (
                self.low.min(share * whole.low),
                self.high.min(whole.high).max(share * whole.high),
            );
        }
    }

    pub fn basis(&self) -> Basis {
        match self.source {
            Some(Source::Counts) => Basis::Counts,
            Some(Source::Bytes) => Basis::Bytes,
            _ => Basis::Times,
        }
    }

    /// How many times the interval's upper end is its lower one.
    fn spread(&self) -> f64 {
        self.high / self.low.max(f64::MIN_POSITIVE)
    }

    /// The formula as it is shown.
    pub fn readable(&self, space: &Space) -> Formula {
        simplify::simplified(&self.formula, space).rounded(4, &space.target)
    }
}

/// Many regions have the same counts, and a region often the same times as its only call path.
/// Hints are known by their values at the target.
type Key = (Vec<Option<u64>>, Vec<(u64, Source)>, Quality, Effort);

pub struct Fitter<'a> {
    pub space: &'a Space,
    known: FxHashMap<Key, Curve>,
    pub crowding: f64,
    /// By how much undisturbed times have to fit better than measured ones.
    evening_cost: f64,
}

impl<'a> Fitter<'a> {
    /// `crowding` is the share of their time in which runs had no processor. `witnesses` show
    /// whether that disturbs this program: one that sleeps or watches the clock is not slowed.
    pub fn new(space: &'a Space, crowding: f64, witnesses: &[Series]) -> Self {
        let mut fitter = Self {
            space,
            known: FxHashMap::default(),
            crowding: 0.0,
            evening_cost: EVENING_COST,
        };
        let is_precise = |it: &&Series| {
            fitter
                .fit_values(&it.values, it.quality, &[], Effort::Full)
                .spread()
                < PRECISE
        };
        if 3 * witnesses.iter().filter(is_precise).count() < witnesses.len() {
            fitter.crowding = crowding;
            fitter.known.clear();
        }
        for series in witnesses {
            if let Some(undisturbed) = &series.undisturbed {
                let [measured, undisturbed] = [&series.values, undisturbed]
                    .map(|values| fitter.fit_values(values, series.quality, &[], Effort::Full));
                fitter.evening_cost +=
                    TILT * (measured.score - undisturbed.score) / witnesses.len() as f64;
            }
        }
        fitter
    }

    /// Nobody knows in which region a program lost its processor, so the undisturbed times count
    /// only if they fit better.
    pub fn fit(&mut self, series: &Series, hints: &[Hint], effort: Effort) -> Curve {
        let measured = self.fit_values(&series.values, series.quality, hints, effort);
        match &series.undisturbed {
            Some(values) if effort == Effort::Full && measured.spread() > PRECISE => {
                let undisturbed = self.fit_values(values, series.quality, hints, effort);
                match undisturbed.score - self.evening_cost > measured.score {
                    true => undisturbed,
                    false => measured,
                }
            }
            _ => measured,
        }
    }

    /// What did not run at the nearest point is not expected to run at the target.
    fn fit_values(
        &mut self,
        values: &[Option<f64>],
        quality: Quality,
        hints: &[Hint],
        effort: Effort,
    ) -> Curve {
        if values[0].is_none() || values.iter().flatten().all(|&it| it == 0.0) {
            return Curve::default();
        }
        let bits = values.iter().map(|it| it.map(f64::to_bits));
        let space = self.space;
        // In one parameter, the exact formula of a count is cheap to find.
        let is_cheap = quality == Quality::Exact && space.parameters == 1;
        let effort = if is_cheap { Effort::Full } else { effort };
        let marks = hints
            .iter()
            .map(|it| (it.formula.at(&space.target).to_bits(), it.source));
        let key = (bits.collect(), marks.collect(), quality, effort);
        let fit = || {
            let points = Points::new(space, values, quality, self.crowding);
            let is_steady = points.values.iter().all(|&it| it == points.values[0]);
            let parameters = match is_steady && quality == Quality::Exact {
                true => 0,
                false => space.parameters,
            };
            let outcome = search::search(&points, &space.roles[..parameters], hints, effort);
            let value = outcome.formula.at(&space.target);
            Curve {
                formula: outcome.formula,
                value,
                low: quantile(&outcome.explanations, TAIL).min(value),
                high: quantile(&outcome.explanations, 1.0 - TAIL).max(value),
                sampled: if quality == Quality::Sampled {
                    value
                } else {
                    0.0
                },
                score: outcome.score,
                source: outcome.hint.map(|hint| hints[hint].source),
            }
        };
        self.known.entry(key).or_insert_with(fit).clone()
    }

    /// The formulas of these bytes and counts, where they vary and have hardly any error.
    pub fn hints(&mut self, bytes: &Series, counts: &Series, effort: Effort) -> Vec<Hint> {
        let all = [(bytes, Source::Bytes), (counts, Source::Counts)].into_iter();
        all.filter_map(|(series, source)| self.hint(series, source, effort))
            .collect()
    }

    fn hint(&mut self, series: &Series, source: Source, effort: Effort) -> Option<Hint> {
        let formula = self.fit(series, &[], effort).formula;
        let pairs = series.values.iter().zip(&self.space.places);
        let errors: Vec<_> = pairs
            .filter_map(|(value, place)| Some((formula.at(place) - (*value)?) / (*value)?.max(1.0)))
            .collect();
        let worst = errors
            .iter()
            .fold(0.0, |worst, error| error.abs().max(worst));
        // Counts that depend on timing are noisy too, and enough terms would fit them.
        let spare = if worst < EXACT { 1 } else { 3 };
        let holds = worst <= HINT_TOLERANCE && errors.len() >= formula.0.len() + spare;
        (holds && !formula.is_constant()).then_some(Hint { formula, source })
    }

    /// The curve of something whose parts have been fitted. Their sum shows a small part that will
    /// overtake the others. But where their shares are uncertain, the whole is the better witness.
    pub fn whole(
        &mut self,
        series: &Series,
        parts: &[&Curve],
        hints: &[Hint],
        effort: Effort,
    ) -> Curve {
        let sum = Curve::sum(parts.iter().copied());
        let near = &self.space.places[0];
        let is_all = |part: &&Curve| {
            part.high >= 0.99 * sum.high && part.formula.at(near) >= 0.99 * sum.formula.at(near)
        };
        let is_shared_out = series.quality == Quality::Timed && sum.sampled > MOSTLY * sum.value;
        if !is_shared_out && (parts.iter().any(is_all) || sum.spread() < PRECISE) {
            return sum;
        }
        let source = if is_shared_out {
            Source::Samples
        } else {
            Source::Parts
        };
        let formula = sum.formula.clone();
        let own = self.fit(
            series,
            &[hints, &[Hint { formula, source }]].concat(),
            effort,
        );
        if !is_shared_out && sum.spread() > VAGUE {
            // Lost time that fell now on one part and now on another bends their formulas, and their
            // sum may still pass through the whole's points.
            let alone = self.fit(series, hints, effort);
            let is_possible = (sum.low..=sum.high).contains(&alone.value);
            if is_possible && alone.spread() < sum.spread().powf(NARROWER) {
                return alone;
            }
        }
        let is_surer = own.source != Some(source) && own.spread() < sum.spread().powf(NARROWER);
        match is_shared_out || is_surer {
            true => own,
            false => sum,
        }
    }
}

/// The value below which lies this share of the probability, over all explanations.
fn quantile(explanations: &[Explanation], share: f64) -> f64 {
    let best = (explanations.iter().map(|it| it.score)).fold(f64::NEG_INFINITY, f64::max);
    let part = |it: &Explanation| {
        // The logistic distribution stands in for the normal one.
        let steepness = 1.8 / it.deviation;
        [(it.score - best).exp(), it.value.max(1e-12).ln(), steepness]
    };
    let parts: Vec<_> = explanations.iter().map(part).collect();
    let wanted = share * parts.iter().map(|part| part[0]).sum::<f64>();
    let (mut low, mut high) = (-30.0_f64, 350.0);
    for _ in 0..22 {
        let middle = (low + high) / 2.0;
        let below = |[weight, centre, steepness]: &[f64; 3]| {
            weight / (1.0 + ((centre - middle) * steepness).exp())
        };
        match parts.iter().map(below).sum::<f64>() < wanted {
            true => low = middle,
            false => high = middle,
        }
    }
    low.exp()
}
