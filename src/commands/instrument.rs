use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use indicatif::ProgressBar;
use pilothouse_instrumenter::{Outcome, instrument_tree};

use super::build::print_summary;
use super::cc::{Choice, check_strict, log, print_notes};

/// Write a readable copy of a source tree, with probes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pilothouse instrument solver -o probed\n  \
    make -C probed CC=\"gcc $(pilothouse flags)\"")]
pub struct Args {
    /// The tree, which is only read
    dir: PathBuf,
    /// A new or empty folder for the copy
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    choice: Choice,
    /// Compiler flags (-D, -I and the like) for the files that compile_commands.json does not list
    #[arg(last = true, value_name = "FLAG")]
    flags: Vec<OsString>,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let settings = args.choice.settings()?;
    let bar = ProgressBar::no_length();
    let progress = |sources: usize| {
        bar.set_length(sources as u64);
        bar.inc(1);
    };
    let outcomes = instrument_tree(&args.dir, &args.output, &args.flags, &settings, &progress);
    bar.finish_and_clear();
    let outcomes = outcomes?;
    log(&outcomes)?;
    print_notes(outcomes.iter().flat_map(Outcome::notes));
    print_summary(&outcomes);
    if args.flags.is_empty() && outcomes.iter().any(|it| it.unchanged.is_some()) {
        eprintln!("  if a file needs -D or -I, give those flags after `--`: `-- -DHAVE_CONFIG_H`");
    }
    check_strict(&outcomes)?;
    eprintln!(
        "  next: build {} with the flags from `pilothouse flags`",
        args.output.display()
    );
    Ok(ExitCode::SUCCESS)
}
