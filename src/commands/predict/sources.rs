//! Reads the runs to fit, from their folders or from a repository.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::bail;
use pilothouse_analysis::profile::{Thoroughness, load_by_thread};
use pilothouse_fit::{Measurement, Region, Totals};
use pilothouse_format::run::is_run;
use pilothouse_repository::{Detail, Experiment, Metrics, Repository, State, Study};

use crate::commands::query::Place;
use crate::commands::run_argument::to_folder;
use crate::commands::terminal::{Progress, printable};

pub struct Sources {
    pub runs: Vec<Measurement>,
    /// Where they came from, which is where a prediction is kept.
    pub keeper: Option<(Repository, Study)>,
}

impl Sources {
    pub fn read(named: &[OsString], study: Option<String>) -> anyhow::Result<Self> {
        if let [only] = named
            && (study.is_some() || is_repository(only))
        {
            let repository = Some(only.clone());
            return Self::from_repository(&Place { repository, study });
        }
        if study.is_some() || named.iter().any(|it| is_url(it)) {
            bail!(
                "a repository cannot be fitted together with other runs\n  `pilothouse add` puts them into it"
            );
        }
        let folders: Vec<_> = named.iter().flat_map(|it| runs_at(it.as_ref())).collect();
        let mut progress = Progress::new("reading the runs");
        let mut runs = Vec::new();
        for named in &folders {
            progress.set(runs.len() as u64, folders.len() as u64);
            let mut folder = named.clone();
            let _copy = to_folder(&mut folder, false)?;
            crate::commands::agent::recover(&folder);
            let name = match named.exists() {
                true => format!("`{}`", named.display()),
                false => "a live run".to_owned(),
            };
            runs.push(measure(name, &folder)?);
        }
        Ok(Self { runs, keeper: None })
    }

    fn from_repository(place: &Place) -> anyhow::Result<Self> {
        let mut repository = Repository::open(&place.location()?)?;
        let study = place.study(&mut repository)?;
        let experiments = repository.experiments(&study, Detail::Regions)?;
        if experiments.is_empty() {
            bail!(
                "the study `{}` has no results yet\n  `pilothouse study run` makes them, and `pilothouse add` adds single runs",
                printable(&study.name)
            );
        }
        let mut runs: Vec<_> = experiments.iter().map(of_experiment).collect();
        add_origins(&experiments, &mut runs);
        if let Some(with_paths) = with_paths(&experiments, &runs) {
            runs = with_paths;
        }
        let keeper = Some((repository, study));
        Ok(Self { runs, keeper })
    }
}

fn is_url(named: &OsStr) -> bool {
    let text = named.to_string_lossy();
    text.starts_with("postgres://") || text.starts_with("postgresql://")
}

fn is_repository(named: &OsStr) -> bool {
    let path = Path::new(named);
    is_url(named) || path.is_file() || path.is_dir() && !is_run(path) && runs_at(path) == [path]
}

/// The runs in the folder `path`, or else `path` itself.
fn runs_at(path: &Path) -> Vec<PathBuf> {
    let is_study = path.join(pilothouse_experiments::RESULTS_FOLDER).exists();
    let entries = path.read_dir().into_iter().flatten().flatten();
    let mut inside: Vec<_> = entries
        .map(|it| it.path())
        .filter(|it| is_run(it))
        .collect();
    inside.sort();
    match inside.is_empty() || is_study || is_run(path) {
        true => vec![path.to_owned()],
        false => inside,
    }
}

fn measure(name: String, folder: &Path) -> anyhow::Result<Measurement> {
    let profile = load_by_thread(folder, Thoroughness::Quick, &mut |_, _| {})?;
    Ok(Measurement::of(name, &profile))
}

fn of_experiment(experiment: &Experiment) -> Measurement {
    let metric = |metrics: &Metrics, name: &str| metrics.get(name).copied().unwrap_or(0.0);
    let region = |(region, metrics): &(Region, Metrics)| {
        let totals = Totals {
            count: metric(metrics, "count"),
            bytes: metric(metrics, "bytes"),
            inclusive_s: *metrics.get("inclusive_s")?,
            exclusive_s: metric(metrics, "exclusive_s"),
            ..Totals::default()
        };
        Some((region.clone(), totals))
    };
    let measured = &experiment.measured;
    let values = experiment
        .parameters
        .iter()
        .map(|(name, value)| format!("{name}={value}"));
    Measurement {
        name: format!("`{}`", Vec::from_iter(values).join(" ")),
        parameters: experiment.parameters.clone(),
        ranks: metric(&measured.metrics, "ranks") as u32,
        wall_s: metric(&measured.metrics, "wall_s"),
        cpu_s: measured.metrics.get("cpu_s").copied(),
        peak_bytes: measured.metrics.get("peak_resident_bytes").copied(),
        shortfall: (experiment.state != State::Done)
            .then(|| format!("its state is `{}`", experiment.state.word())),
        exit_status: 0,
        regions: measured.regions.iter().filter_map(region).collect(),
        paths: Vec::new(),
    }
}

/// Where experiments differ in what ran or where, that is a parameter too, which `--at` can choose.
fn add_origins(experiments: &[Experiment], runs: &mut [Measurement]) {
    let origin = |it: &Experiment| [it.application.clone(), it.version.clone(), it.site.clone()];
    let origins: Vec<_> = experiments.iter().map(origin).collect();
    for (at, name) in ["application", "version", "site"].into_iter().enumerate() {
        if origins.iter().any(|it| it[at] != origins[0][at]) {
            for (run, origin) in runs.iter_mut().zip(&origins) {
                run.parameters
                    .insert(0, (name.to_owned(), origin[at].clone()));
            }
        }
    }
}

/// A repository has no call paths. They come from the runs themselves, if all are still there.
fn with_paths(experiments: &[Experiment], runs: &[Measurement]) -> Option<Vec<Measurement>> {
    let mut progress = Progress::new("reading the runs");
    let read = |(done, (experiment, stored)): (usize, (&Experiment, &Measurement))| {
        progress.set(done as u64, runs.len() as u64);
        if stored.shortfall.is_some() {
            return Some(stored.clone());
        }
        let folder = Path::new(&experiment.folder);
        let folder = [folder.join("run"), folder.to_owned()]
            .into_iter()
            .find(|it| it.is_absolute() && is_run(it))?;
        let run = measure(stored.name.clone(), &folder).ok()?;
        // Another run may have taken its place since.
        ((run.wall_s - stored.wall_s).abs() < 1e-6).then(|| Measurement {
            parameters: stored.parameters.clone(),
            ..run
        })
    };
    experiments.iter().zip(runs).enumerate().map(read).collect()
}
