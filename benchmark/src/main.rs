//! Measures each speed and memory target against a floor or a peer, in the same run.
//!
//! What is compared takes turns, round after round. Other work on the machine can only slow a run
//! down, so a row's result compares the fastest run of each. Beside it stand the median and the
//! range of the rounds' own ratios.

mod applications;
mod builds;
mod feeds;
mod lua;
mod measure;
mod memory;
mod messages;
mod overhead;
mod planning;
mod predict;
mod probes;
mod replay;
mod scale;
mod serve;
mod shares;
mod simulation;
mod steering;
mod study;
mod table;
mod threads;
mod trace_size;
mod turns;
mod viewer;
mod waits;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

#[derive(Parser)]
struct Args {
    /// What to measure [default: all]
    parts: Vec<Part>,

    /// Give `overhead` only these programs: lua, sqlite, zlib, blas, hpcc, mumps
    #[arg(long, value_delimiter = ',')]
    programs: Vec<String>,

    /// Only instrument this preprocessed C file. It is how `sqlite` gets a process to measure
    #[arg(long, hide = true)]
    instrument: Option<PathBuf>,

    /// Only draw frames of this run. It is how `viewer` gets a process to measure
    #[arg(long, hide = true)]
    frames_of: Option<PathBuf>,

    /// `cargo bench` passes this, and `cargo test` does not
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Probes,
    Overhead,
    Lua,
    Memory,
    Build,
    Sqlite,
    Threads,
    Pingpong,
    Agent,
    Scale,
    Latency,
    Clients,
    Feed,
    Steering,
    Viewer,
    Waits,
    Planning,
    Study,
    Predict,
    Replay,
    Simulation,
    Serve,
    Lapack,
}

fn main() {
    let mut args = Args::parse();
    if let Some(file) = args.instrument {
        return builds::instrument(&file);
    }
    if let Some(run) = args.frames_of {
        return viewer::frames(&run);
    }
    if !args.bench {
        return;
    }
    if args.parts.is_empty() {
        args.parts = Part::value_variants().to_vec();
    }
    table::heading();
    for part in args.parts {
        measure::forget_peak();
        match part {
            Part::Probes => probes::measure(),
            Part::Overhead => overhead::measure(&applications::named(&args.programs)),
            Part::Lua => lua::measure(),
            Part::Memory => memory::measure(),
            Part::Build => builds::lua(),
            Part::Sqlite => builds::sqlite(),
            Part::Threads => threads::measure(),
            Part::Pingpong => messages::pingpong(),
            Part::Agent => messages::agent(),
            Part::Scale => scale::measure(),
            Part::Latency => feeds::latency(),
            Part::Clients => feeds::clients(),
            Part::Feed => feeds::trace(),
            Part::Steering => steering::measure(),
            Part::Waits => waits::measure(),
            Part::Viewer => viewer::measure(),
            Part::Planning => planning::measure(),
            Part::Study => study::measure(),
            Part::Predict => predict::measure(),
            Part::Replay => replay::measure(),
            Part::Simulation => simulation::measure(),
            Part::Serve => serve::measure(),
            Part::Lapack => builds::lapack(),
        }
    }
}
