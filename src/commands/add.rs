use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use pilothouse_repository::{Detail, Experiment, Repository, RunSummary, State, Stored};
use serde_json::json;

use super::query::Place;
use super::run_argument::to_folder;
use super::terminal::{Progress, printable};

/// Add runs to a repository. One that is there already stays as it is
///
/// Example: pilothouse add run-small run-large --study sizes
#[derive(clap::Args)]
pub struct Args {
    /// A run's folder or connection string
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    #[command(flatten)]
    place: Place,
    /// The application's name [default: that of the program]
    #[arg(long, value_name = "NAME")]
    application: Option<String>,
    /// The application's version, such as a commit
    #[arg(
        long = "app-version",
        value_name = "NAME",
        default_value = "",
        hide_default_value = true
    )]
    version: String,
    /// A parameter, beside or in place of those of `run --param`
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = named_value)]
    parameters: Vec<(String, String)>,
    /// A result of the program's own, such as residual=1e-9
    #[arg(long = "output", value_name = "NAME=VALUE", value_parser = named_value)]
    outputs: Vec<(String, String)>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn named_value(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err("write it as NAME=VALUE, such as n=1000"),
    }
}

fn experiment(run: &Path, args: &Args) -> anyhow::Result<Experiment> {
    let mut folder = run.to_owned();
    let _copy = to_folder(&mut folder, true)?;
    super::agent::recover(&folder);
    let summary = RunSummary::read(&folder)?;
    let mut parameters = Vec::<(String, String)>::new();
    for (name, value) in summary.parameters.iter().chain(&args.parameters) {
        match parameters.iter_mut().find(|it| it.0 == *name) {
            Some(known) => known.1.clone_from(value),
            None => parameters.push((name.clone(), value.clone())),
        }
    }
    // A connection string is no folder.
    let kept = run.canonicalize().unwrap_or_default();
    Ok(Experiment {
        key: summary.key,
        application: args.application.clone().unwrap_or(summary.program),
        version: args.version.clone(),
        parameters,
        repeat: 1,
        attempts: 1,
        state: summary.state,
        exit_status: summary.exit_status,
        message: summary.message,
        site: String::new(),
        folder: kept.to_string_lossy().into_owned(),
        outputs: args.outputs.clone(),
        measured: summary.measured,
    })
}

/// A run of a combination that is there already is its next repeat.
fn number_repeats(new: &mut [Experiment], stored: Vec<Experiment>) {
    let point = |it: &Experiment| {
        (
            it.application.clone(),
            it.version.clone(),
            it.parameters.clone(),
        )
    };
    let (mut last, mut known) = (HashMap::<_, u32>::new(), HashMap::new());
    for it in stored {
        let last = last.entry(point(&it)).or_default();
        *last = it.repeat.max(*last);
        known.insert(it.key, it.repeat);
    }
    for it in new {
        it.repeat = *known.entry(it.key.clone()).or_insert_with(|| {
            let last = last.entry(point(it)).or_default();
            *last += 1;
            *last
        });
    }
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let location = args.place.location()?;
    // All are read first, so that a wrong one changes nothing.
    let (mut experiments, mut progress) = (Vec::new(), Progress::new("reading the runs"));
    for run in &args.runs {
        progress.set(experiments.len() as u64, args.runs.len() as u64);
        experiments.push(experiment(run, &args)?);
    }
    drop(progress);
    let mut repository = Repository::create(&location)?;
    let study = args.place.study_to_add_to(&mut repository)?;
    number_repeats(
        &mut experiments,
        repository.experiments(&study, Detail::Whole)?,
    );
    let stored = repository.store(&study, &experiments)?;

    let outcomes = experiments
        .iter()
        .zip(stored)
        .map(|(it, stored)| match stored {
            Stored::Added => (it, "added"),
            Stored::Replaced => (it, "updated"),
            Stored::Known => (it, "known"),
        });
    let mut out = io::stdout().lock();
    if args.json {
        let run = |(it, outcome): (&Experiment, _)| json!({"run": it.folder, "key": it.key, "state": it.state, "outcome": outcome});
        let runs = Vec::from_iter(outcomes.map(run));
        let all = json!({"repository": location.to_string(), "study": study.name, "runs": runs});
        writeln!(out, "{all:#}")?;
        return Ok(ExitCode::SUCCESS);
    }
    for ((it, outcome), run) in outcomes.zip(&args.runs) {
        let name = if it.folder.is_empty() {
            "the live run".into()
        } else {
            run.to_string_lossy()
        };
        let line = match it.state {
            _ if outcome == "known" => format!("{name}: is there already"),
            State::Done => format!("{name}: {outcome}"),
            State::Running => {
                format!("{name}: {outcome} as running; add it again when it has ended")
            }
            _ => format!("{name}: {outcome} as failed ({})", it.message),
        };
        writeln!(out, "{}", printable(&line))?;
    }
    let place = format!("Study `{}` in {location}", study.name);
    writeln!(out, "{}", printable(&place))?;
    Ok(ExitCode::SUCCESS)
}
