mod rows;
mod sources;
mod text;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::anyhow;
use console::Term;

use super::terminal::{self, paragraph, safe};
use sources::Sources;

/// Fit formulas to runs of several sizes, and predict a size that was not run
///
/// Record five or more runs with `pilothouse run --param n=1000 -o run-1000 -- ./solver 1000`, and so on.
///
/// Example: pilothouse predict run-* --at n=64000
///
/// From a study, in two parameters: pilothouse predict my-study --at n=64000 --at ranks=512
#[derive(clap::Args)]
pub struct Args {
    /// Runs, or a folder of runs; or one study's folder, SQLite repository or PostgreSQL URL
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<OsString>,

    /// The value to predict for, once for each parameter; `ranks` is the number of ranks
    #[arg(long, value_name = "NAME=VALUE", required = true, value_parser = setting, allow_hyphen_values = true)]
    at: Vec<(String, String)>,

    /// A study in the repository, by its name or its key
    #[arg(long, value_name = "NAME")]
    study: Option<String>,

    /// Do not keep the prediction in the repository
    #[arg(long)]
    no_store: bool,

    /// Show every region, loops and calls too
    #[arg(long)]
    all: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').map(|it| (it.0.trim(), it.1.trim())) {
        Some((_, value)) if value.contains(',') && value.contains('=') => {
            Err("give each parameter its own --at, as in `--at n=4000 --at p=64`")
        }
        Some((name, value)) if !name.is_empty() && !value.is_empty() => {
            Ok((name.to_owned(), value.to_owned()))
        }
        _ => Err("write it as NAME=VALUE, such as n=4000"),
    }
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let Sources { runs, keeper } = Sources::read(&args.runs, args.study)?;
    let prediction = pilothouse_fit::predict(runs, &args.at).map_err(safe)?;
    let mut warnings = prediction.warnings.clone();
    if let Some((mut repository, study)) = keeper.filter(|_| !args.no_store)
        && let Err(error) = repository.store_predictions(&study, &rows::of(&prediction))
    {
        warnings.push(format!(
            "the prediction was not stored: {:#}",
            anyhow!(error)
        ));
    }
    let text = match args.json {
        true => serde_json::to_string_pretty(&prediction)? + "\n",
        false => text::render(&prediction, args.all, terminal::width_of(&Term::stdout())),
    };
    let written = io::stdout().write_all(text.as_bytes());
    let width = terminal::width_of(&Term::stderr());
    for warning in warnings {
        eprint!("{}", paragraph("warning: ", &warning, width));
    }
    written?;
    Ok(ExitCode::SUCCESS)
}
