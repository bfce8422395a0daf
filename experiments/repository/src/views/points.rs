//! One row for each combination of parameters: the mean and the spread of its finished repeats.

use std::collections::BTreeMap;

use super::LEADING;
use super::pivot::Pivot;
use crate::{Experiment, State, Study, mean_and_deviation, number};

pub fn add(study: &Study, experiments: &[(i64, Experiment)], pivot: &mut Pivot) {
    let mut points = BTreeMap::<_, (usize, Vec<&Experiment>)>::new();
    for (index, (_, it)) in experiments.iter().enumerate() {
        if it.state == State::Done {
            let key = (&it.application, &it.version, &it.site, &it.parameters);
            points.entry(key).or_insert((index, Vec::new())).1.push(it);
        }
    }
    let mut points = Vec::from_iter(points.into_values());
    points.sort_by_key(|it| it.0);
    for (_, repeats) in points {
        let (first, mut record) = (repeats[0], pivot.record());
        record.context("study", &study.name);
        record.context("application", &first.application);
        record
            .context("version", &first.version)
            .context("site", &first.site);
        record.users("parameter", &first.parameters);
        record.brief("repeats", repeats.len() as i64);
        // Leading metrics, then outputs, then the other metrics.
        let mut samples = BTreeMap::<_, Vec<f64>>::new();
        for it in repeats {
            for (name, &value) in &it.measured.metrics {
                let place = LEADING.iter().position(|it| it == name);
                let key = (place.unwrap_or(usize::MAX), name.clone());
                samples.entry(key).or_default().push(value);
            }
            for (name, value) in &it.outputs {
                let name = match it.measured.metrics.contains_key(name) {
                    true => format!("output.{name}"),
                    false => name.clone(),
                };
                if let Some(value) = number(value) {
                    samples
                        .entry((LEADING.len(), name))
                        .or_default()
                        .push(value);
                }
            }
        }
        for ((place, name), values) in samples {
            let (mean, deviation) = mean_and_deviation(&values).unwrap_or_default();
            let spread = format!("{name}_sd");
            let is_brief = place != usize::MAX;
            record
                .metric(&name, mean, is_brief)
                .metric(&spread, deviation, is_brief);
        }
    }
}
