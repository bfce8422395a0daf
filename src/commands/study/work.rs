use std::io::{self, BufReader};
use std::path::PathBuf;
use std::process::ExitCode;

use pilothouse_experiments::site;

/// Serve a `study run` as one of its sites, or run one of its queued experiments
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    #[arg(long)]
    protocol: u32,
    #[arg(long, requires = "task")]
    batch: Option<PathBuf>,
    #[arg(long, requires = "batch")]
    task: Option<usize>,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    anyhow::ensure!(
        args.protocol == site::PROTOCOL,
        "its Pilothouse is another release\n  install the same one at every site"
    );
    let stop = crate::commands::signals::stop_on_signals()?;
    match args.batch.zip(args.task) {
        Some((batch, task)) => Ok(u8::from(!site::run_task(&batch, task, stop)?).into()),
        None => {
            site::serve(BufReader::new(io::stdin()), io::stdout(), stop)?;
            Ok(ExitCode::SUCCESS)
        }
    }
}
