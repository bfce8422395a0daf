//! `pilothouse what-if`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use console::Term;
use pilothouse_analysis::measure::Source;
use pilothouse_simulation::machine::units::shown_bandwidth;
use pilothouse_simulation::{
    Change, Faster, Lengths, Link, Networks, Outcome, Quantity, Scenario, what_if,
};
use serde_json::{Value, json};

use super::run_argument::to_folder;
use super::terminal::quantities::{counted, percent, seconds};
use super::terminal::table::{Column, Table};
use super::terminal::{Progress, paragraph, printable, shell_word, width_of};

/// Replay a trace with another latency, bandwidth or CPU speed, or with a region made faster
///
/// The result is a run, which `report`, `analyze`, `diff`, `view` and `export` open.
///
/// WHERE is a node, a link such as `node0:node3`, `within` for all inside nodes, or `between` for all
/// between them. A node is a host's name, or a number from 0. Without WHERE, all change.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pilothouse what-if run -o faster --region solve=2x
  pilothouse what-if run -o ethernet --ranks-per-node 4 --latency between=50us --bandwidth between=10Gbit/s
  pilothouse what-if run -o straggler --cpu-speed node3=0.5x
  pilothouse what-if run -o there --recorded-on here.toml --machine there.toml")]
pub struct Args {
    /// A run with a trace
    run: PathBuf,
    /// The run to make: a new or empty folder. Without it, only the lengths are shown
    #[arg(short, long, value_name = "RUN")]
    output: Option<PathBuf>,
    /// A time such as 2us, or a factor such as 10x
    #[arg(long, value_name = "[WHERE=]VALUE", value_parser = |it: &str| Quantity::Latency.change(it))]
    latency: Vec<Change>,
    /// A rate such as 10GB/s, 100Gbit/s or inf, or a factor such as 0.5x
    #[arg(long, value_name = "[WHERE=]VALUE", value_parser = |it: &str| Quantity::Bandwidth.change(it))]
    bandwidth: Vec<Change>,
    /// How many times as fast the processors are, such as 2x
    #[arg(long, value_name = "[NODE=]FACTOR", value_parser = |it: &str| Quantity::CpuSpeed.change(it))]
    cpu_speed: Vec<Change>,
    /// How many times as fast a region is, with all that it calls but MPI; by its name, or as FILE:LINE
    #[arg(long, value_name = "REGION=FACTOR")]
    region: Vec<Faster>,
    /// Place the ranks anew, on nodes named node0, node1 and so on
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    ranks_per_node: Option<u32>,
    /// Replay on the machine in this file, such as `pilothouse calibrate` writes
    #[arg(long, value_name = "FILE")]
    machine: Option<PathBuf>,
    /// The machine file of the recording; without it, the trace tells of its network
    #[arg(long, value_name = "FILE")]
    recorded_on: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

fn source(path: &Path) -> anyhow::Result<Source> {
    let mut bytes = Vec::new();
    (File::open(path))
        .and_then(|file| {
            file.take(Source::MAX_BYTES as u64 + 1)
                .read_to_end(&mut bytes)
        })
        .with_context(|| format!("cannot read the machine file `{}`", path.display()))?;
    Ok(Source::new(&path.to_string_lossy(), &bytes)?)
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let scenario = Scenario {
        recorded_on: args.recorded_on.as_deref().map(source).transpose()?,
        machine: args.machine.as_deref().map(source).transpose()?,
        ranks_per_node: args.ranks_per_node,
        changes: [args.latency, args.bandwidth, args.cpu_speed].concat(),
        regions: args.region,
    };
    let mut folder = args.run.clone();
    let _copy = to_folder(&mut folder, true)?;
    super::agent::recover(&folder);
    let (output, mut progress) = (args.output.as_deref(), Progress::new("Replaying"));
    let outcome = what_if(&folder, &scenario, output, &mut |done, all| {
        progress.set(done, all)
    })?;
    drop(progress);
    for doubt in &outcome.doubts {
        eprintln!("warning: {}", printable(doubt));
    }
    if args.json {
        writeln!(io::stdout(), "{}", as_json(&outcome, output))?;
        return Ok(ExitCode::SUCCESS);
    }
    write!(io::stdout(), "{}", as_text(&outcome))?;
    if scenario.machine.is_some() && scenario.recorded_on.is_none() {
        eprintln!("note: without `--recorded-on`, the file's flop rate is not used");
    }
    let word = |path: &Path| printable(&shell_word(&path.to_string_lossy()));
    match output {
        Some(output) => eprintln!("next: pilothouse diff {} {}", word(&args.run), word(output)),
        None => eprintln!("next: add `-o RUN` to keep the result as a run"),
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) fn link_json(link: &Link) -> Value {
    json!({
        "latency_s": link.latency_s, "bandwidth": link.bandwidth,
        "eager_limit": link.eager_limit, "handshake_s": link.handshake_s,
    })
}

fn as_json(outcome: &Outcome, output: Option<&Path>) -> Value {
    let lengths = |it: Lengths| json!({"recorded_s": it.recorded, "simulated_s": it.simulated});
    let links = |it: Networks| json!({"recorded": it.recorded.as_ref().map(link_json), "simulated": link_json(&it.simulated)});
    json!({
        "run": output.map(Path::to_string_lossy), "scenario": outcome.scenario,
        "wall": lengths(outcome.wall), "program": lengths(outcome.program),
        "events": outcome.events, "nodes": outcome.nodes,
        "within": outcome.within.map(links), "between": outcome.between.map(links),
        "warnings": outcome.doubts,
    })
}

fn as_text(outcome: &Outcome) -> String {
    let numbers = ["Recorded", "Simulated", "Change"].map(Column::number);
    let mut table = Table::new([Column::text("", 16)].into_iter().chain(numbers));
    for (title, it) in [
        ("Program", outcome.program),
        ("Whole command", outcome.wall),
    ] {
        let change = match it.simulated / it.recorded - 1.0 {
            change if !change.is_finite() || change.abs() < 0.0005 => "none".to_owned(),
            change if change < 0.0 => format!("-{}", percent(-change)),
            change => format!("+{}", percent(change)),
        };
        table.row([
            title.into(),
            seconds(it.recorded),
            seconds(it.simulated),
            change,
        ]);
    }
    for (place, links) in [("within", outcome.within), ("between", outcome.between)] {
        let Some(links) = links else { continue };
        let mut row = |title: &str, shown: fn(Link) -> String| {
            let recorded = links.recorded.map_or("unknown".into(), shown);
            let title = format!("{title} {place} nodes");
            table.row([title, recorded, shown(links.simulated), String::new()]);
        };
        row("Latency", |link| seconds(link.latency_s));
        row("Bandwidth", |link| shown_bandwidth(link.bandwidth));
    }
    let [events, nodes] = [
        counted(outcome.events, "event"),
        counted(outcome.nodes as u64, "node"),
    ];
    let (heading, width) = (
        format!("Replayed {events} on {nodes}, with {}.", outcome.scenario),
        width_of(&Term::stdout()),
    );
    format!(
        "{}\n{}",
        paragraph("", &heading, width),
        table.render(width)
    )
}
