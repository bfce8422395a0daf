use std::process::ExitCode;

mod cancel;
mod plan;
mod progress;
mod report;
mod run;
mod status;
mod work;

/// Build and run every case that the directives in a folder's files describe
///
/// Example: pilothouse study run scaling
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

commands! {
    Plan => plan,
    Run => run,
    Status => status,
    Cancel => cancel,
    Report => report,
    Work => work,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    args.command.execute()
}
