//! `pilothouse select`.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use console::Term;
use pilothouse_analysis::catalog::Region;
use pilothouse_analysis::profile::Profile;
use pilothouse_analysis::selection::{Exclusion, Prediction, Selection, select};
use pilothouse_analysis::sources::distinctive_end;
use pilothouse_instrumenter::{RULES_FILE, rule_conditions};

use super::report::{self, label, position};
use super::terminal::quantities::{bytes, count, counted, percent, seconds};
use super::terminal::table::{Column, Table};
use super::terminal::{self, paragraph, printable, shell_word};

/// How many of the regions that are left out the summary names.
const NAMED: usize = 10;

/// Write rules that leave a run's busiest regions out of the next build, and predict its cost
///
/// Example: pilothouse select first --overhead 1
#[derive(clap::Args)]
pub struct Args {
    /// A run directory, or the connection string of a live run
    run: PathBuf,
    /// The overhead to aim for when every execution is timed
    #[arg(long, value_name = "PERCENT", default_value = "2", value_parser = share)]
    overhead: f64,
    /// Where to write the rules; `-` is standard output
    #[arg(short, long, value_name = "FILE", default_value = RULES_FILE)]
    output: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    /// Print the predictions as JSON
    #[arg(long)]
    json: bool,
}

fn share(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').trim().parse().ok();
    let percent = percent.filter(|percent: &f64| percent.is_finite() && *percent > 0.0);
    percent
        .map(|percent| percent / 100.0)
        .ok_or("expected a percentage above 0, such as 2 or 0.5")
}

pub fn execute(mut args: Args) -> anyhow::Result<ExitCode> {
    let _folder = super::run_argument::to_folder(&mut args.run, false)?;
    let profile = report::load(&args.run)?;
    if profile.regions.is_empty() {
        bail!(
            "the run has no figures to choose by\n  {}",
            report::why_empty(&profile)
        );
    }
    if profile.run.timed_cost_s <= 0.0 {
        bail!("the run's record of what a probe costs is lost\n  record another run");
    }
    eprint!(
        "{}",
        report::warnings(&profile, terminal::width_of(&Term::stderr()))
    );
    let selection = select(&profile, args.overhead);
    let rules = rules(&profile, &selection);
    let to_file = args.output != Path::new("-");
    if to_file {
        save(&args, &rules)?;
    }
    let text = if args.json {
        let excluded: Vec<_> = selection
            .exclusions
            .iter()
            .map(|exclusion| exclusion.region)
            .collect();
        let (before, after) = (selection.before, selection.after);
        let json = serde_json::json!({"before": before, "after": after, "excluded": excluded, "rules": rules});
        format!("{json:#}\n")
    } else if to_file {
        summary(&selection, &args, terminal::width_of(&Term::stdout()))
    } else {
        rules
    };
    io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn save(args: &Args, rules: &str) -> anyhow::Result<()> {
    let path = &args.output;
    match if args.force {
        File::create(path)
    } else {
        File::create_new(path)
    } {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => bail!(
            "`{}` exists\n  give --force to replace it, or -o for another name\n  nothing was changed",
            path.display()
        ),
        file => file
            .and_then(|mut file| file.write_all(rules.as_bytes()))
            .with_context(|| format!("cannot write `{}`", path.display())),
    }
}

fn rule(profile: &Profile, region: &Region) -> String {
    let file = distinctive_end(&profile.catalog, &region.file);
    let (kind, file) = (region.kind.word(), file.to_string_lossy());
    let conditions = rule_conditions(kind, &region.name, &file, region.line);
    format!("exclude {conditions}")
}

fn each_takes(exclusion: &Exclusion) -> String {
    seconds(exclusion.inclusive_s / exclusion.count.max(1) as f64)
}

fn rules(profile: &Profile, selection: &Selection) -> String {
    let Prediction {
        overhead,
        trace_bytes,
        ..
    } = selection.after;
    let mut text = format!(
        "# Chosen by `pilothouse select` from a run of: {}\n\
         # Predicted with every execution timed: {} overhead, and a trace of {}.\n\
         select {}\n",
        printable(&profile.run.command.join(" ")),
        percent(overhead),
        bytes(trace_bytes as f64),
        if profile.catalog.any_too_small {
            "auto"
        } else {
            "all"
        },
    );
    for exclusion in &selection.exclusions {
        let (rule, times) = (
            rule(profile, exclusion.region),
            counted(exclusion.count, "time"),
        );
        let _ = writeln!(text, "{rule:<64} # {times}, {} each", each_takes(exclusion));
    }
    if !profile.catalog.excluded.is_empty() {
        text += "\n# Left out of that run already.\n";
        text.extend(
            profile
                .catalog
                .excluded
                .iter()
                .map(|region| rule(profile, region) + "\n"),
        );
    }
    text
}

fn summary(selection: &Selection, args: &Args, width: usize) -> String {
    let mut text = String::new();
    let exclusions = &selection.exclusions;
    if !exclusions.is_empty() {
        let mut table = Table::new([
            Column::text("Left out", 16),
            Column::number("Count"),
            Column::number("Each").optional(1),
            Column::path("Source", 12).optional(2),
        ]);
        for exclusion in exclusions.iter().take(NAMED) {
            let region = exclusion.region;
            table.row([
                label(region),
                count(exclusion.count),
                each_takes(exclusion),
                position(region),
            ]);
        }
        text += &table.render(width);
        if exclusions.len() > NAMED {
            let _ = writeln!(
                text,
                "… and {} more",
                count((exclusions.len() - NAMED) as u64)
            );
        }
        text.push('\n');
    }
    let mut table = Table::new([
        Column::text("With every execution timed", 10),
        Column::number("Executions").optional(1),
        Column::number("Overhead"),
        Column::number("Trace size"),
    ]);
    for (name, predicted) in [
        ("as it was built", selection.before),
        ("with these rules", selection.after),
    ] {
        let (overhead, size) = (
            percent(predicted.overhead),
            bytes(predicted.trace_bytes as f64),
        );
        table.row([name.to_owned(), count(predicted.executions), overhead, size]);
    }
    text += &table.render(width);

    let file = shell_word(&args.output.to_string_lossy());
    let mut advice = match exclusions.len() as u64 {
        0 => format!("No further region needs to be left out, so {file} keeps the build as it is."),
        all => format!("Wrote {file}, which leaves out {}.", counted(all, "region")),
    };
    if selection.after.overhead > 1.1 * args.overhead {
        advice += " The rest of the overhead is in your own regions, which no rule removes.";
    }
    advice += &match exclusions.len() {
        0 => String::new(),
        _ if args.output.ends_with(RULES_FILE) => {
            " Rebuild from clean; `pilothouse cc` finds the file.".to_owned()
        }
        _ => format!(" Rebuild from clean, with `pilothouse cc --rules {file}`."),
    };
    text + "\n" + &*paragraph("", &advice, width)
}
