//! What a repository holds, as plain data.

use std::collections::BTreeMap;

pub use pilothouse_analysis::parameters::{number, numbers};
pub use pilothouse_analysis::plain_region::PlainRegion as Region;
use serde::{Deserialize, Serialize};

/// A set of experiments that belong together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Study {
    /// Tells it from other people's studies of the same name.
    pub key: String,
    pub name: String,
}

impl Study {
    /// One that is only a name, under which single runs are collected.
    pub fn named(name: &str) -> Self {
        Self {
            key: format!("named:{name}"),
            name: name.to_owned(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// The only state that is final.
    #[default]
    Done,
    Failed,
    TimedOut,
    Cancelled,
    /// A run that was added before its end.
    Running,
}

impl State {
    pub const ALL: [Self; 5] = [
        Self::Done,
        Self::Failed,
        Self::TimedOut,
        Self::Cancelled,
        Self::Running,
    ];

    /// As it is stored.
    pub fn word(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Failed => "failed",
            Self::TimedOut => "timed_out",
            Self::Cancelled => "cancelled",
            Self::Running => "running",
        }
    }
}

/// One repeat of one combination of parameters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Experiment {
    /// A study holds each key once.
    pub key: String,
    pub application: String,
    pub version: String,
    /// Names and values, in the order in which they are shown.
    pub parameters: Vec<(String, String)>,
    /// From 1.
    pub repeat: u32,
    pub attempts: u32,
    pub state: State,
    pub exit_status: Option<i32>,
    /// Why it is not done.
    pub message: String,
    pub site: String,
    /// Where its files are.
    pub folder: String,
    /// What was read from the program's output, by name.
    pub outputs: Vec<(String, String)>,
    pub measured: Measured,
}

/// What a run says of itself. All defaults, if there is no run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measured {
    pub command: String,
    pub started_unix_s: Option<f64>,
    pub machine: Option<Machine>,
    /// Of the whole run. docs/repository.md lists the names.
    pub metrics: Metrics,
    pub regions: Vec<(Region, Metrics)>,
    /// By falling severity.
    pub findings: Vec<Finding>,
}

pub type Metrics = BTreeMap<String, f64>;

/// The host of the first rank.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub name: String,
    pub processor: String,
    pub cores: u32,
    pub hardware_threads: u32,
    pub memory_bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    pub property: String,
    pub title: String,
    pub severity: f64,
    pub confidence: f64,
    pub seconds: f64,
    pub procedure: String,
    pub region: String,
    pub file: String,
    pub line: u32,
    /// The procedure in which the delay arose.
    pub cause: String,
    pub description: String,
    pub advice: String,
}

/// What a fitted model says of one region at one point.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prediction {
    pub at: BTreeMap<String, f64>,
    /// For the whole run, `kind` is [`Region::PROGRAM`].
    pub region: String,
    pub kind: String,
    /// Such as `wall_s` or `inclusive_s`.
    pub metric: String,
    pub model: String,
    pub value: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub warning: String,
}

/// The mean of repeats, and their standard deviation if there are several.
pub fn mean_and_deviation(values: &[f64]) -> Option<(f64, Option<f64>)> {
    let count = values.len() as f64;
    let mean = values.iter().copied().reduce(|a, b| a + b)? / count;
    let squares: f64 = values.iter().map(|it| (it - mean).powi(2)).sum();
    Some((
        mean,
        (count > 1.0).then(|| (squares / (count - 1.0)).sqrt()),
    ))
}
