//! Finished experiments, placed by what differs among them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use pilothouse_page::widgets::clipped;
use pilothouse_repository::{Experiment, mean_and_deviation, number, numbers};

/// Stands for the value of a parameter that an experiment lacks, or that is empty.
const NONE: &str = "(none)";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Parameter,
    /// A version or an application: experiments that differ in it are not repeats.
    Program,
    /// A site or a machine, which the scheduler chooses.
    Place,
}

pub struct Dimension {
    pub name: String,
    pub kind: Kind,
    /// Numbers rise, and so do other parameters' texts. Programs and places are in the order of use.
    pub values: Vec<String>,
    /// If all values are different numbers, or one text around such.
    pub numbers: Option<Vec<f64>>,
    /// For each experiment, the index of its value.
    pub at: Vec<usize>,
}

impl Dimension {
    fn new<'a>(name: &str, kind: Kind, texts: impl Iterator<Item = &'a str>) -> Self {
        let texts = Vec::from_iter(texts.map(|it| if it.is_empty() { NONE } else { it }));
        let mut seen = BTreeSet::new();
        let mut values = Vec::from_iter(texts.iter().copied().filter(|&it| seen.insert(it)));
        if kind == Kind::Parameter {
            values.sort_by_cached_key(|it| natural_key(it));
            let key = |text: &str| number(text).unwrap_or(f64::INFINITY);
            values.sort_by(|a, b| key(a).total_cmp(&key(b)));
        }
        let mut numbers = numbers(&values).filter(|_| kind == Kind::Parameter);
        if let Some(numbers) = &mut numbers {
            let mut both = Vec::from_iter(numbers.iter().copied().zip(values));
            both.sort_by(|a, b| a.0.total_cmp(&b.0));
            (*numbers, values) = both.into_iter().unzip();
        }
        let indexes: HashMap<_, _> = values.iter().copied().zip(0..).collect();
        Self {
            name: name.to_owned(),
            kind,
            numbers: numbers.filter(|it| it.is_sorted_by(|a, b| a < b)),
            at: texts.iter().map(|it| indexes[it]).collect(),
            values: values.into_iter().map(|it| clipped(it, 200)).collect(),
        }
    }

    pub fn varies(&self) -> bool {
        self.values.len() > 1
    }

    pub fn value_of(&self, experiment: usize) -> &str {
        &self.values[self.at[experiment]]
    }
}

/// Puts `-n 2` before `-n 10`.
fn natural_key(text: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = (text.as_bytes()).chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let key = |run: &[u8]| match run[0].is_ascii_digit() {
        true => (run.len(), run.to_vec()),
        false => (usize::MAX, run.to_vec()),
    };
    runs.map(key).collect()
}

pub struct Grid<'a> {
    pub experiments: Vec<&'a Experiment>,
    /// Every parameter, and the others if they vary.
    pub dimensions: Vec<Dimension>,
    /// The repeats of each combination, as indexes into `experiments`.
    pub points: Vec<Vec<usize>>,
}

/// The names in any of the lists, in the order in which they first come.
pub fn names<'a>(lists: impl Iterator<Item = &'a Vec<(String, String)>>) -> Vec<&'a str> {
    let mut seen = BTreeSet::new();
    let names = lists.flatten().map(|it| it.0.as_str());
    names.filter(|&it| seen.insert(it)).collect()
}

/// Empty if the list lacks it.
pub fn value<'a>(list: &'a [(String, String)], name: &str) -> &'a str {
    list.iter().find(|it| it.0 == name).map_or("", |it| &it.1)
}

impl<'a> Grid<'a> {
    pub fn new(experiments: Vec<&'a Experiment>) -> Self {
        let all = || experiments.iter();
        let parameter = |name| {
            let values = all().map(|it| value(&it.parameters, name));
            Dimension::new(name, Kind::Parameter, values)
        };
        let names = names(all().map(|it| &it.parameters));
        let mut dimensions = Vec::from_iter(names.into_iter().map(parameter));
        let machines = all().map(|it| it.measured.machine.as_ref().map_or("", |it| &it.name));
        let others = [
            Dimension::new(
                "application",
                Kind::Program,
                all().map(|it| &*it.application),
            ),
            Dimension::new("version", Kind::Program, all().map(|it| &*it.version)),
            Dimension::new("site", Kind::Place, all().map(|it| &*it.site)),
            Dimension::new("machine", Kind::Place, machines),
        ];
        dimensions.extend(others.into_iter().filter(Dimension::varies));
        let mut points = BTreeMap::<Vec<_>, Vec<_>>::new();
        for index in 0..experiments.len() {
            let telling = dimensions.iter().filter(|it| it.kind != Kind::Place);
            let key = telling.map(|it| it.at[index]).collect();
            points.entry(key).or_default().push(index);
        }
        Self {
            points: points.into_values().collect(),
            experiments,
            dimensions,
        }
    }

    /// The dimensions in which points differ.
    pub fn telling(&self) -> impl Iterator<Item = &Dimension> {
        (self.dimensions.iter()).filter(|it| it.varies() && it.kind != Kind::Place)
    }

    /// Such as `p = 4, n = 100`.
    pub fn describe(&self, experiment: usize) -> String {
        let part = |it: &Dimension| format!("{} = {}", it.name, it.value_of(experiment));
        clipped(&Vec::from_iter(self.telling().map(part)).join(", "), 200)
    }

    /// The mean over a point's repeats, and their standard deviation if there are several.
    pub fn mean(
        &self,
        point: &[usize],
        of: impl Fn(&Experiment) -> Option<f64>,
    ) -> Option<(f64, Option<f64>)> {
        let values = Vec::from_iter(point.iter().filter_map(|&it| of(self.experiments[it])));
        mean_and_deviation(&values)
    }
}

pub fn metric(name: &str) -> impl Fn(&Experiment) -> Option<f64> {
    move |it| it.measured.metrics.get(name).copied()
}
