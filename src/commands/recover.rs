use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use pilothouse_sensors::hosts::spool::Spool;

/// Add to a run what a host could not send
///
/// On that host, `pilothouse recover` stores what is left and names its folder. If the run can be
/// reached from there, `pilothouse recover RUN` adds it at once. If not, copy the folder to where the
/// run is, and give both.
///
/// Example: pilothouse recover first
#[derive(clap::Args)]
pub struct Args {
    /// The run directory
    run: Option<PathBuf>,

    /// Folders that `pilothouse recover` has named on other hosts [default: this host's]
    #[arg(value_name = "FOLDER")]
    folders: Vec<PathBuf>,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let Some(run) = args.run else {
        list();
        return Ok(ExitCode::SUCCESS);
    };
    pilothouse_format::RunReader::open(&run)?;
    super::agent::recover(&run);
    for folder in &args.folders {
        merge(&Spool::open(folder)?, &run)?;
    }
    if args.folders.is_empty() {
        let mut spools = Spool::all();
        spools.retain(|spool| spool.belongs_to(&run).unwrap_or(false));
        if spools.is_empty() {
            say(&format!("this host has nothing of {}", run.display()));
        }
        for spool in spools {
            complete(&spool);
            let is_growing = spool.is_growing();
            merge(&spool, &run)?;
            if is_growing {
                say("  it is still being recorded; do this again when the job has ended");
            } else {
                spool.remove();
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The work goes on if nobody reads on.
fn say(text: &str) {
    let _ = writeln!(io::stdout(), "{text}");
}

fn list() {
    let spools = Spool::all();
    for spool in &spools {
        complete(spool);
        let (folder, origin) = (spool.folder.display(), &spool.origin);
        let state = if spool.is_growing() {
            ", whose agent is still at work"
        } else {
            ""
        };
        let (run, host) = (origin.run.display(), &origin.run_host);
        say(&format!("{folder}\n  is of {run} on {host}{state}"));
    }
    match spools.len() {
        0 => say("this host has nothing left of any run"),
        _ => say("copy each folder to its run's host, and there: pilothouse recover RUN FOLDER"),
    }
}

fn complete(spool: &Spool) {
    for trouble in spool.complete(&super::agent::helpers()) {
        eprintln!("warning: {trouble}");
    }
}

fn merge(spool: &Spool, run: &Path) -> anyhow::Result<()> {
    let host = spool.origin.host.escape_debug();
    match spool.merge_into(run)? {
        0 => say(&format!("the run already has all that {host} stored")),
        bytes => say(&format!("added {bytes} bytes from {host}")),
    }
    Ok(())
}
