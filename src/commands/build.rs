use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use pilothouse_instrumenter::{Outcome, Shims, check_rules};

use super::cc::{Choice, exit_code, log};

/// Run a build with probes in all that it compiles
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pilothouse build -- make -j8\n  \
    pilothouse build --shims shims && cmake -B build -DCMAKE_C_COMPILER=$PWD/shims/gcc")]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Build nothing, but write a one-word stand-in for each compiler into this folder
    #[arg(long, value_name = "DIR", conflicts_with = "command")]
    shims: Option<PathBuf>,
    /// The build's own command
    #[arg(
        required_unless_present = "shims",
        trailing_var_arg = true,
        value_name = "CMD"
    )]
    command: Vec<OsString>,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let settings = args.choice.settings()?;
    check_rules(&settings)?;
    let pilothouse = env::current_exe().context("cannot find this program's own path")?;
    let shims = Shims::new(&pilothouse, &settings)?;
    if let Some(folder) = &args.shims {
        let names = shims.write(folder)?;
        let names: Vec<_> = names.iter().map(|name| name.to_string_lossy()).collect();
        eprintln!(
            "pilothouse: {} holds {}",
            folder.display(),
            names.join(", ")
        );
        return Ok(ExitCode::SUCCESS);
    }
    let (status, outcomes) = shims.run(&args.command)?;
    log(&outcomes)?;
    if outcomes
        .iter()
        .any(|it| !it.is_cxx() && it.source_remains())
    {
        print_summary(&outcomes);
        if status.success() {
            eprintln!("  next: pilothouse run -- ./PROGRAM");
        }
    } else if status.success() {
        eprintln!(
            "pilothouse: nothing was instrumented, since none of your C or Fortran was compiled\n  \
             after a configure step, go on with `pilothouse build -- make` or the like\n  \
             if the build was up to date, clean it first (`make clean`)\n  \
             if its compiler has a name of its own, set CC=\"pilothouse cc COMPILER\", and FC"
        );
    }
    Ok(exit_code(status))
}

/// How many reasons for leaving a file alone are listed.
const REASONS_SHOWN: usize = 8;

pub fn print_summary(outcomes: &[Outcome]) {
    // Libtool compiles each file twice.
    let mut seen = BTreeSet::new();
    let outcomes: Vec<_> = (outcomes.iter())
        .filter(|it| seen.insert((&it.directory, &it.file, it.procedures, &it.unchanged)))
        .collect();
    let sum = |count: fn(&Outcome) -> usize| outcomes.iter().copied().map(count).sum::<usize>();
    let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    eprintln!(
        "pilothouse: probed {} of {} in {}",
        sum(|file| file.probed),
        counted(sum(|file| file.procedures), "procedure"),
        counted(sum(|file| usize::from(!file.is_cxx())), "file"),
    );
    let (unfit, faults) = (sum(|file| file.unfit.len()), sum(|file| file.faults.len()));
    if unfit > 0 {
        eprintln!("  {} cannot be probed safely", counted(unfit, "procedure"));
    }
    if faults > 0 {
        eprintln!("  the safety net was needed {}", counted(faults, "time"));
    }
    let mut unchanged: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for outcome in outcomes {
        if let Some(reason) = &outcome.unchanged {
            unchanged.entry(reason).or_default().push(&outcome.file);
        }
    }
    for (reason, files) in unchanged.iter().take(REASONS_SHOWN) {
        match files.len() - 1 {
            0 => eprintln!("  {} is unchanged: {reason}", files[0]),
            more => eprintln!("  {} and {more} more are unchanged: {reason}", files[0]),
        }
    }
    let rest: usize = unchanged.values().skip(REASONS_SHOWN).map(Vec::len).sum();
    if rest > 0 {
        eprintln!("  and {rest} more; PILOTHOUSE_LOG=FILE lists every file");
    }
}
