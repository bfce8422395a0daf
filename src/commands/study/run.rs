use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use pilothouse_directives::Study;
use pilothouse_experiments::{Halt, Options, Summary, duration};

use super::progress::{Reporter, parameters};
use super::status;
use crate::commands::signals::stop_on_signals;
use crate::commands::terminal::quantities::{count, counted, number};
use crate::commands::terminal::{printable, shell_word};

/// Build and run the experiments that have no result yet
///
/// Example: pilothouse study run scaling --scheduler slurm --repeat 3
#[derive(clap::Args)]
pub struct Args {
    /// The folder whose files hold the directives
    dir: PathBuf,

    /// Where builds, experiments and results go [default: DIR/pilothouse-results]
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,

    /// A SQLite file or a PostgreSQL URL, which is remembered [default: a file among the results]
    #[arg(long, value_name = "FILE|URL")]
    repository: Option<OsString>,

    /// slurm, none, or the name in a `scheduler` directive
    #[arg(long, value_name = "NAME")]
    scheduler: Option<String>,

    /// Use only these of the study's sites; `local` is this host
    #[arg(long = "site", value_name = "A,B", value_delimiter = ',')]
    sites: Vec<String>,

    /// How many experiments run, or are queued, at once at each site [default: 1 without a scheduler]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    jobs: Option<u16>,

    /// How often each combination runs
    #[arg(long, alias = "repeats", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    repeat: Option<u32>,

    /// How often one that fails or passes its time limit is tried again
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100))]
    retries: Option<u32>,

    /// End an experiment after this time, such as 30s or 2h
    #[arg(long, alias = "timeout", value_name = "TIME", value_parser = duration)]
    time_limit: Option<Duration>,

    /// Also run those that failed or timed out in an earlier `study run`
    #[arg(long)]
    retry_failed: bool,

    /// Leave out the progress
    #[arg(short, long)]
    quiet: bool,

    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let study = Study::read(&args.dir)?;
    super::plan::warn(&study);
    let named = args.output.as_ref().unwrap_or(&args.dir);
    let named = printable(&shell_word(&named.to_string_lossy()));
    let options = Options {
        output: args.output,
        repository: args.repository,
        scheduler: args.scheduler,
        sites: args.sites,
        jobs: args.jobs.map(usize::from),
        repeats: args.repeat,
        retries: args.retries,
        time_limit: args.time_limit,
        retries_failed: args.retry_failed,
    };
    let (stop, mut reporter) = (stop_on_signals()?, Reporter::new(args.quiet));
    let summary = pilothouse_experiments::run(&study, &options, &stop, &mut |it| reporter.tell(it));
    drop(reporter);
    let summary = summary?;
    let text = match args.json {
        true => format!("{:#}\n", as_json(&summary)),
        false => as_text(&summary, &named),
    };
    // The status stands, even if nobody reads on.
    let _ = io::stdout().write_all(text.as_bytes());
    let tally = &summary.status.tally;
    // A search is expected to meet combinations that do not work.
    let is_whole = summary.best.is_some() || !summary.is_search && tally.done == tally.total;
    Ok(match is_whole && summary.halt.is_none() {
        true => ExitCode::SUCCESS,
        false => ExitCode::FAILURE,
    })
}

fn as_json(summary: &Summary) -> serde_json::Value {
    let mut json = status::as_json(&summary.status);
    json["earlier"] = summary.earlier.into();
    if let Some(best) = &summary.best {
        json["best"] = serde_json::json!({
            "parameters": status::by_name(&best.parameters),
            "figure": best.figure,
            "value": best.value,
            "tried": best.tried,
        });
    }
    if let Some(last) = summary.rounds.last() {
        let suspects = last.suspects.iter().map(|it| {
            let mut region = serde_json::json!(it.region);
            region["share"] = it.share.into();
            region
        });
        json["hunt"] = serde_json::json!({
            "rounds": last.number,
            "parameters": status::by_name(&last.parameters),
            "suspects": Vec::from_iter(suspects),
            "findings": last.findings,
        });
    }
    json
}

fn as_text(summary: &Summary, named: &str) -> String {
    let tally = &summary.status.tally;
    let mut lines = status::as_lines(&summary.status);
    if summary.earlier > 0 {
        lines[0] += &format!("; {} from earlier", count(summary.earlier as u64));
    }
    match &summary.best {
        Some(best) => lines.push(printable(&format!(
            "Best of {} tried, out of {}: {}, with {} = {}",
            count(best.tried as u64),
            count(best.planned as u64),
            parameters(&best.parameters),
            best.figure,
            number(best.value),
        ))),
        None if summary.is_search => lines.push("No experiment gave a number to search by".into()),
        None => {}
    }
    if let Some(last) = summary.rounds.last() {
        let rounds = counted(last.number.into(), "round");
        lines.push(format!("The bottleneck, after {rounds}:"));
        lines.extend(super::progress::suspects(last));
    }
    lines.push(match summary.halt {
        Some(Halt::Interrupted) if tally.queued > 0 => format!(
            "Interrupted. The queued jobs go on: run the study again to collect them, \
             or `pilothouse study cancel {named}`"
        ),
        Some(Halt::Interrupted) => "Interrupted. Run the study again to go on".into(),
        Some(Halt::Cancelled) => "Cancelled. Run the study again to go on".into(),
        None => format!("next: `pilothouse study report {named}` or `pilothouse query {named}`"),
    });
    let has_ran = summary.status.setbacks.iter().any(|it| it.attempts > 0);
    if has_ran && tally.failed + tally.timed_out > 0 {
        lines.push("--retry-failed runs those that failed or timed out again".into());
    }
    lines.join("\n") + "\n"
}
