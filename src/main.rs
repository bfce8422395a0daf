//! The command line, and nothing else.

mod commands;

use std::process::ExitCode;

use clap::Parser;

/// Measure, watch and steer C and Fortran programs while they run
#[derive(Parser)]
#[command(name = "pilothouse", version)]
#[command(after_help = "Example:
  pilothouse build -- make
  pilothouse run -o first -- mpirun -n 4 ./solver
  pilothouse report first")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    if let Some(status) = commands::as_slurm_hook() {
        return status;
    }
    let command = commands::Command::read_quickly().unwrap_or_else(|| Cli::parse().command);
    command.execute().unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

/// A reader such as `head` that has seen enough is no failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<std::io::Error>())
        .any(|cause| cause.kind() == std::io::ErrorKind::BrokenPipe)
}
