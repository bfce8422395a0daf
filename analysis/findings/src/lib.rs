//! Says what is slow in a run, where, and who caused it.
//!
//! Totals give nearly everything, so every run can be analysed; a trace adds wait states and their
//! causes. The way: a `model` of ranks on one call `tree`, an `account` of every second, a `search`
//! for each of the `properties`, and a `ranking` in which no lost time counts twice.

mod account;
mod across;
mod baseline;
mod blame;
mod breakdown;
pub mod diff;
mod doubts;
mod efficiency;
mod focus;
mod hosts;
mod imbalance;
mod like_ranks;
mod metrics;
mod model;
mod properties;
mod ranking;
mod results;
mod role;
mod scaling;
mod search;
mod traced;
mod tree;
mod words;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pilothouse_analysis::caveats::why_empty;
use pilothouse_analysis::measure::Problem;
use pilothouse_analysis::profile::{Profile, Shortfall, Thoroughness, load_by_thread};
use pilothouse_format::records::Record;
use pilothouse_format::run::{OpenError, read_records};
use pilothouse_trace::UnprobedCalls;

use account::Account;
use baseline::Baseline;
use doubts::Doubts;
pub use focus::Focus;
use model::Model;
pub use properties::{BUILT_IN, Properties};
use ranking::Ranking;
pub use results::*;
use search::Search;
use traced::Traced;
pub use words::ranks_named;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error(transparent)]
    Trace(#[from] pilothouse_trace::Error),
    #[error(transparent)]
    Property(#[from] Problem),
}

/// Gets the work done and all the work, in any unit, and may start over.
pub type Progress<'a> = &'a mut dyn FnMut(u64, u64);

/// A run's totals, and the folder that has its trace.
pub struct Run {
    /// What results call it.
    pub name: String,
    pub profile: Profile,
    folder: PathBuf,
    calls: UnprobedCalls,
    /// By host.
    hardware_threads: BTreeMap<String, u32>,
}

impl Run {
    pub fn open(folder: &Path, progress: Progress) -> Result<Self, Error> {
        let mut profile = load_by_thread(folder, Thoroughness::Quick, progress)?;
        // The events may go further than the totals that are left.
        let is_cut = |it: &Shortfall| matches!(it, Shortfall::NoEnd | Shortfall::Damaged);
        if profile.shortfalls.iter().any(is_cut) {
            profile = load_by_thread(folder, Thoroughness::Full, progress)?;
        }
        let (mut calls, mut hardware_threads) = (UnprobedCalls::default(), BTreeMap::new());
        let is_wanted = |kind: &str| matches!(kind, "unit" | "machine");
        read_records(folder, is_wanted, |record| match record {
            Record::Unit(unit) => calls.add(&unit),
            Record::Machine(it) => _ = hardware_threads.insert(it.host, it.hardware_threads),
            _ => {}
        })?;
        Ok(Self {
            name: folder.display().to_string(),
            profile,
            calls,
            hardware_threads,
            folder: folder.to_owned(),
        })
    }

    /// Its ranks, times the threads that work in each.
    pub fn processors(&self) -> usize {
        Model::new(self).processors
    }

    /// For [`diff::diff`]. `None` if the run has no times.
    pub fn sample(&self) -> Option<diff::Sample> {
        (self.profile.total_s() > 0.0).then(|| diff::Sample::new(self))
    }
}

#[derive(Default)]
pub struct Options {
    pub properties: Properties,
    /// The problem grows with the number of processors.
    pub weak: bool,
}

/// Analyses the run in a folder with the built-in properties.
pub fn analyze(run: &Path, progress: Progress) -> Result<Analysis, Error> {
    analyze_runs(&[Run::open(run, progress)?], &Options::default(), progress)
}

/// Analyses the last of the runs with the most processors, against the first with the fewest.
pub fn analyze_runs(
    runs: &[Run],
    options: &Options,
    progress: Progress,
) -> Result<Analysis, Error> {
    let mut models: Vec<_> = runs.iter().map(|run| (run, Model::new(run))).collect();
    models.sort_by_key(|it| it.1.processors);
    let Some(((run, model), smaller)) = models.split_last() else {
        return Ok(Analysis::default());
    };
    let base = smaller
        .iter()
        .find(|it| (1..model.processors).contains(&it.1.processors));
    let baseline = base.map(|base| Baseline::new(model, &base.1, options.weak));
    let trace = pilothouse_trace::analyze(&run.folder, &run.profile, progress)?;
    let traced = trace.map(|trace| Traced::new(model, trace));
    let trace = traced
        .as_ref()
        .filter(|it| it.is_whole)
        .map(|it| &it.analysis);
    let mut doubts = Doubts::new(&run.profile, traced.as_ref());
    doubts.crowding = hosts::crowding(model, &run.hardware_threads);
    doubts.unseen_work = hosts::unseen_work(model);
    if let Some((base, _)) = base.filter(|it| !it.0.profile.is_complete()) {
        doubts.add(
            0.8,
            format!("`{}`, which it is compared with, is incomplete", base.name),
        );
    }

    let account = Account::new(model, traced.as_ref(), baseline.as_ref());
    let scale = baseline.as_ref().map_or(1.0, |it| it.scale);
    let search = Search::new(model, &account.metrics, scale, trace.is_some());
    let (findings, foci) =
        Ranking::new(model, &account, &search, &options.properties)?.finish(&doubts);
    let named: Vec<_> = models
        .iter()
        .map(|(run, model)| (run.name.clone(), model))
        .collect();
    let startup_s = model
        .ranks
        .iter()
        .fold(0.0, |sum, rank| sum + rank.startup_s);
    Ok(Analysis {
        findings,
        foci,
        efficiency: efficiency::whole(model, trace),
        phases: efficiency::phases(model, trace),
        over_time: match trace {
            Some(trace) => efficiency::of_intervals(trace),
            None => efficiency::of_windows(&run.folder, model)?,
        },
        overheads: breakdown::overheads(
            model,
            &account.breakdowns,
            baseline.is_some_and(|it| it.is_sequential),
        ),
        critical_path: trace.map_or(Vec::new(), |it| {
            breakdown::critical_path(model, &it.critical_path)
        }),
        rank_groups: like_ranks::groups(model),
        scaling: (runs.len() > 1).then(|| scaling::scaling(&named, options.weak)),
        run: RunFigures {
            name: run.name.clone(),
            command: run.profile.run.command.clone(),
            ranks: model.ranks.len(),
            processors: model.processors,
            time_s: model.time_s,
            startup_s: startup_s / model.ranks.len().max(1) as f64,
            total_s: model.total_s,
            traced: trace.is_some(),
            live: run.profile.shortfalls.contains(&Shortfall::Live),
        },
        confidence: doubts.confidence,
        reasons: doubts.reasons,
        notes: notes(model, &search, options, trace.is_some()),
    })
}

fn notes(model: &Model, search: &Search, options: &Options, is_traced: bool) -> Vec<String> {
    if model.ranks.is_empty() {
        return vec![why_empty(model.profile).to_owned()];
    }
    let mut notes = Vec::new();
    if !is_traced && model.processors > 1 {
        notes.push(
            "A whole trace (`pilothouse run --mode trace`) would add the kind of each wait and who caused it, \
             the critical path, and serialisation and transfer efficiency."
                .to_owned(),
        );
    }
    if model.tree.procedures.is_empty() {
        notes.push("Build with `pilothouse cc` to see procedures and lines.".to_owned());
    }
    for property in options.properties.0.iter().filter(|it| !it.is_built_in) {
        if let Some(counter) = search.missing_counter(property) {
            notes.push(format!(
                "`{}` was left out, since the run has not counted `{counter}`.",
                property.name
            ));
        }
    }
    notes
}
