//! How far a program has come, and when it will finish, from the curves of its probes.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::curves::{Curve, Curves, Pace, ProbeCurves};
use crate::parameters;
use crate::quantities::{duration, number};

/// A probe of this name states the virtual time at which the program ends.
const OWN_GOAL: &str = "progress";
/// A value's trend is that of the last of so many parts of its curve.
const PARTS: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub enum Goal {
    VirtualTime(f64),
    /// `probe` or `probe.field`, and what it is to reach.
    Value(String, f64),
}

#[derive(Debug, thiserror::Error)]
#[error("give a virtual time, such as 5000, or a probe and its last value, such as residual=1e-8")]
pub struct NoGoal;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Progress {
    pub probe: String,
    /// That of the hindmost rank, and how much it gains in a second.
    pub virtual_time: f64,
    pub rate: Option<f64>,
    #[serde(skip)]
    pub goal: Option<Goal>,
    /// From 0 to 1. `None` without a goal.
    pub done: Option<f64>,
    /// From the start of the run. `None` unless the goal is coming nearer.
    pub finish_s: Option<f64>,
}

impl FromStr for Goal {
    type Err = NoGoal;

    fn from_str(text: &str) -> Result<Self, NoGoal> {
        let number = |text: &str| parameters::number(text).ok_or(NoGoal);
        match text.rsplit_once('=') {
            None => Ok(Self::VirtualTime(number(text)?)),
            Some((name, _)) if name.trim().is_empty() => Err(NoGoal),
            Some((name, value)) => Ok(Self::Value(name.trim().to_owned(), number(value)?)),
        }
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::VirtualTime(end) => write!(out, "{end}"),
            Self::Value(name, value) => write!(out, "{name}={value:e}"),
        }
    }
}

impl Progress {
    /// `None` until the probe that it goes by has been passed.
    pub fn of(curves: &Curves, goal: Option<&Goal>) -> Option<Self> {
        let own = curves
            .probes()
            .find(|it| it.name.eq_ignore_ascii_case(OWN_GOAL));
        let stated = own.and_then(|it| it.latest.values.first().copied());
        let stated = stated.filter(|end| end.is_finite()).map(Goal::VirtualTime);
        let goal = goal.cloned().or(stated);
        let (probe, estimate) = match &goal {
            Some(Goal::Value(name, value)) => {
                let curve = curves.all().find(|curve| is_named(curve, name))?;
                (curve.probe, towards_value(&curve, *value))
            }
            _ => {
                // One that is passed only at the start tells nothing of the pace.
                let moving = curves
                    .probes()
                    .find(|it| it.ranks.values().any(|it| steps(it).is_some()));
                let probe = own.or(moving).or(curves.probes().next())?;
                match goal {
                    Some(Goal::VirtualTime(end)) => (probe, towards_virtual_time(probe, end)),
                    _ => (probe, None),
                }
            }
        };
        let hindmost = probe.hindmost()?;
        Some(Self {
            probe: probe.name.clone(),
            virtual_time: hindmost.latest.virtual_time,
            rate: steps(hindmost),
            goal,
            done: estimate
                .map(|(done, _)| done)
                .filter(|it| !it.is_nan())
                .map(|it| it.clamp(0.0, 1.0)),
            finish_s: estimate
                .and_then(|(_, finish_s)| finish_s)
                .filter(|it| it.is_finite()),
        })
    }
}

/// The step, the pace and the finish, the most important first.
pub fn in_words(progress: &Progress, now_s: f64, is_going: bool) -> Vec<String> {
    let mut parts = Vec::new();
    if let Some(done) = progress.done {
        parts.push(format!("{:.0}%", (done * 100.0).floor()));
        parts.extend(match progress.finish_s {
            _ if done >= 1.0 || !is_going => None,
            Some(finish_s) if finish_s < now_s => Some("later than estimated".to_owned()),
            Some(finish_s) => Some(format!("about {} left", duration(finish_s - now_s))),
            None => Some("no finish in sight".to_owned()),
        });
    }
    let step = format!("step {}", number(progress.virtual_time));
    match &progress.goal {
        Some(Goal::VirtualTime(end)) => parts.push(format!("{step} of {}", number(*end))),
        Some(Goal::Value(name, value)) => {
            parts.extend([format!("until {name} = {}", number(*value)), step])
        }
        None => parts.push(step),
    }
    parts.extend(progress.rate.map(|rate| format!("{}/s", number(rate))));
    parts
}

fn steps(pace: &Pace) -> Option<f64> {
    pace.rate(|pass| pass.virtual_time)
}

fn is_named(curve: &Curve, name: &str) -> bool {
    let in_full = format!("{}.{}", curve.probe.name, curve.field());
    [&curve.probe.name, &in_full]
        .iter()
        .any(|own| own.eq_ignore_ascii_case(name))
}

/// The share that is done, and the finish.
type Estimate = Option<(f64, Option<f64>)>;

/// The run ends with its slowest rank.
fn towards_virtual_time(probe: &ProbeCurves, end: f64) -> Estimate {
    let hindmost = probe.hindmost()?;
    let (first, latest) = (start(hindmost), hindmost.latest.virtual_time);
    let finish_s = |pace: &Pace| {
        Some(pace.latest.time_s + (end - pace.latest.virtual_time).max(0.0) / steps(pace)?)
    };
    let done = if latest >= end {
        1.0
    } else {
        (latest - first) / (end - first)
    };
    Some((
        done,
        probe.ranks.values().filter_map(finish_s).reduce(f64::max),
    ))
}

/// The virtual time of the first pass. For one who came later, the passes before are taken to have
/// been like those since, and it is NaN until there are two.
fn start(Pace { first, latest, .. }: &Pace) -> f64 {
    if first.passes == 0.0 {
        return first.virtual_time;
    }
    let step = (latest.virtual_time - first.virtual_time) / (latest.passes - first.passes);
    match first.virtual_time - first.passes * step {
        start if start < 0.0 && first.virtual_time >= 0.0 => 0.0,
        start => start,
    }
}

/// A positive value that has to fall, as a residual does, is taken to fall by a steady factor. Any
/// other moves by steady amounts.
fn towards_value(curve: &Curve, goal: f64) -> Estimate {
    let points = curve.points();
    let is_factor = goal > 0.0 && points.first()?.1.mean > goal;
    let scaled = |value: f64| {
        if is_factor {
            value.max(f64::MIN_POSITIVE).ln()
        } else {
            value
        }
    };
    let (first, goal) = (scaled(points.first()?.1.mean), scaled(goal));
    let pace = curve.probe.hindmost()?;
    let latest = Some(curve.latest())
        .filter(|it| it.is_finite())
        .map(scaled)?;
    let done = if latest == goal {
        1.0
    } else {
        (latest - first) / (goal - first)
    };
    if done >= 1.0 {
        return Some((done, Some(pace.latest.time_s)));
    }
    let recent = &points[points.len().saturating_sub((points.len() / PARTS).max(3))..];
    let recent: Vec<_> = recent
        .iter()
        .map(|(at, it)| (at.passes.mean, scaled(it.mean)))
        .collect();
    let passes = Some((goal - latest) / slope(&recent)).filter(|&passes| passes > 0.0);
    let rate = pace.rate(|pass| pass.passes);
    Some((
        done,
        passes
            .zip(rate)
            .map(|(passes, rate)| pace.latest.time_s + passes / rate),
    ))
}

/// By least squares.
fn slope(points: &[(f64, f64)]) -> f64 {
    let sum = |term: &dyn Fn(f64, f64) -> f64| points.iter().map(|&(x, y)| term(x, y)).sum::<f64>();
    let [mean_x, mean_y] = [sum(&|x, _| x), sum(&|_, y| y)].map(|sum| sum / points.len() as f64);
    sum(&|x, y| (x - mean_x) * (y - mean_y)) / sum(&|x, _| (x - mean_x).powi(2))
}
