use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::error::ErrorKind;
use console::{Style, Term, style};
use pilothouse_analysis::caveats::why_empty;
use pilothouse_analysis::quantities::{count, percent, seconds};
use pilothouse_findings::diff::{Change, Diff, RegionChange, Sample, Verdict, diff};
use pilothouse_format::paths::base_name;

use super::analyze::{open, signed, table};
use super::terminal::table::Column;
use super::terminal::{self, paragraph, printable};

/// Tell whether a program got slower, and where; fail if it did
///
/// Examples: pilothouse diff before after
///
/// With repeats, the noise is measured: pilothouse diff old-1 old-2 old-3 --vs new-1 new-2 new-3
#[derive(clap::Args)]
pub struct Args {
    /// The earlier run and the later one; with --vs, repeats of the earlier one
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,

    /// Repeats of the later run
    #[arg(long, value_name = "RUN", num_args = 1..)]
    vs: Vec<PathBuf>,

    /// Fail only if the run is slower by more than this
    #[arg(long, value_name = "PERCENT", default_value = "5", value_parser = threshold)]
    threshold: f64,

    /// Show the regions that have not changed too
    #[arg(long)]
    all: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn threshold(text: &str) -> Result<f64, &'static str> {
    match text.trim_end_matches('%').parse::<f64>() {
        Ok(percent) if percent.is_finite() && percent >= 0.0 => Ok(percent / 100.0),
        _ => Err("give a percentage, such as 5"),
    }
}

fn samples(runs: &[PathBuf]) -> anyhow::Result<Vec<Sample>> {
    let sample = |named: &PathBuf| {
        let (run, _folder) = open(named, false)?;
        let why = || {
            format!(
                "`{}` has no times to compare\n  {}",
                printable(&run.name),
                why_empty(&run.profile)
            )
        };
        run.sample().with_context(why)
    };
    runs.iter().map(sample).collect()
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let (before, after) = match (args.runs.len(), args.vs.is_empty()) {
        (_, false) => (&args.runs[..], &args.vs[..]),
        (2, true) => args.runs.split_at(1),
        _ => {
            let message =
                "give two runs, or repeats as in `pilothouse diff A1 A2 A3 --vs B1 B2 B3`\n";
            clap::Error::raw(ErrorKind::WrongNumberOfValues, message).exit()
        }
    };
    let result = diff(&samples(before)?, &samples(after)?, args.threshold);
    let text = match args.json {
        true => serde_json::to_string_pretty(&result)? + "\n",
        false => render(&result, args.all, terminal::width_of(&Term::stdout())),
    };
    // The verdict counts even if nobody reads the text to its end.
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::from(u8::from(result.regression))),
    }
}

fn relative(change: &Change) -> String {
    match change.before_s {
        0.0 => "new".into(),
        _ if change.after_s == 0.0 => "gone".into(),
        before_s => format!("{:+.1}%", 100.0 * change.change_s / before_s),
    }
}

fn render(result: &Diff, all: bool, width: usize) -> String {
    let (total, threshold) = (&result.total, percent(result.threshold));
    let (colour, verdict) = match total.verdict {
        _ if result.regression => (
            Style::new().red(),
            format!("Slower, by more than the threshold of {threshold}"),
        ),
        Verdict::Slower => (
            Style::new().yellow(),
            format!("Slower, but within the threshold of {threshold}"),
        ),
        Verdict::Faster => (Style::new().green(), "Faster".into()),
        Verdict::Same => (Style::new().green(), "No change beyond noise".into()),
    };
    let [before, after, noise] = [total.before_s, total.after_s, total.noise_s].map(seconds);
    let mut text = format!(
        "{}: {before} → {after} ({}, noise ±{noise})\n",
        colour.bold().apply_to(verdict),
        relative(total)
    );
    let row = |region: &RegionChange| {
        let change = &region.change;
        let was = region
            .was
            .as_ref()
            .map_or(String::new(), |was| format!(" (was {was})"));
        let calls = match [region.before_count, region.after_count] {
            [before, after] if before == after => count(after),
            [before, after] => format!("{} → {}", count(before), count(after)),
        };
        let file = region.file.as_deref().map(base_name);
        let source = file
            .zip(region.line)
            .map_or(String::new(), |(file, line)| format!("{file}:{line}"));
        let [before, after, noise] = [change.before_s, change.after_s, change.noise_s].map(seconds);
        let name = format!("{}{was}", region.name);
        vec![
            name,
            before,
            after,
            signed(change.change_s),
            relative(change),
            format!("±{noise}"),
            calls,
            source,
        ]
    };
    let rows = result
        .regions
        .iter()
        .filter(|it| all || it.change.verdict != Verdict::Same);
    let rows: Vec<_> = rows.map(row).collect();
    if !rows.is_empty() {
        let mut columns = vec![Column::text("Region", 12)];
        columns.extend(["Before", "After", "Change", ""].map(Column::number));
        columns.extend(["Noise", "Count"].map(|it| Column::number(it).optional(2)));
        columns.push(
            Column::path("Source", 12)
                .styled(Style::new().dim())
                .optional(1),
        );
        text.push('\n');
        text += &table(columns, rows, if all { usize::MAX } else { 20 }, width);
    }
    for (at, note) in result.notes.iter().enumerate() {
        text += &format!(
            "{}{}",
            if at == 0 { "\n" } else { "" },
            style(paragraph("", note, width)).dim()
        );
    }
    text
}
