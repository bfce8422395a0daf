mod findings;
mod follow;
mod tables;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::bail;
use clap::ValueEnum;
use console::Term;
use pilothouse_findings::{Analysis, BUILT_IN, Class, Error, Options, Run, analyze_runs};
use pilothouse_sensors::live::Readable;

pub use tables::{signed, table};

use super::following::read;
use super::terminal::{self, Progress, printable, safe};

/// Say what is slow, on which line, who caused it, and what fixing it would gain
///
/// With several runs, the one on the most processors is analysed against the one on the fewest.
///
/// Example: pilothouse analyze first
#[derive(clap::Args)]
pub struct Args {
    /// A run's directory, or a live run's connection string
    #[arg(value_name = "RUN", required_unless_present = "print_properties")]
    runs: Vec<PathBuf>,

    /// Print everything as JSON; with --follow, one line each time
    #[arg(long)]
    json: bool,

    /// Sum the findings
    #[arg(long, value_enum, ignore_case = true, group = "view")]
    by: Option<By>,

    /// Show the overhead classes of each region
    #[arg(long, group = "view")]
    overheads: bool,

    /// Show the regions that have this class of overhead
    #[arg(long, value_parser = class, group = "view")]
    class: Option<Class>,

    /// Show efficiency by phase and over time
    #[arg(long, group = "view")]
    efficiency: bool,

    /// Show the regions on the critical path
    #[arg(long, group = "view")]
    critical_path: bool,

    /// Show so many findings or rows [default: 5 findings above 1%, or 20 rows]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Show all of them
    #[arg(long, conflicts_with = "top")]
    all: bool,

    /// Count overhead against this run of the sequential program
    #[arg(long, value_name = "RUN")]
    sequential: Option<PathBuf>,

    /// The problem grows with the number of processors
    #[arg(long)]
    weak: bool,

    /// Add the properties of this file
    #[arg(long, value_name = "FILE")]
    properties: Vec<PathBuf>,

    /// Print the built-in properties, in the form of such a file
    #[arg(long, exclusive = true)]
    print_properties: bool,

    #[command(flatten)]
    follow: follow::Args,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum By {
    Property,
    Region,
    Rank,
}

fn class(text: &str) -> Result<Class, String> {
    let wanted = text
        .to_lowercase()
        .replace(['-', ' '], "_")
        .replace("iza", "isa");
    let mut fitting = Class::ALL
        .into_iter()
        .filter(|it| it.name().starts_with(&wanted));
    match (fitting.next(), fitting.next()) {
        (Some(class), None) => Ok(class),
        _ => Err(format!(
            "choose from {}",
            Class::ALL.map(Class::name).join(", ")
        )),
    }
}

/// A run, and the folder that it is read from.
pub fn open(named: &Path, with_trace: bool) -> anyhow::Result<(Run, Readable)> {
    let mut folder = named.to_owned();
    let readable = super::run_argument::to_folder(&mut folder, with_trace)?;
    super::agent::recover(&folder);
    let mut progress = Progress::new("reading the run");
    let mut run = Run::open(&folder, &mut |done, all| progress.set(done, all))?;
    run.name = named.display().to_string();
    Ok((run, readable))
}

/// An analysis, and the run that it is about.
struct Analysed {
    analysis: Analysis,
    run: Run,
    folder: Readable,
}

impl Args {
    fn analyze(&self, options: &Options) -> anyhow::Result<Analysed> {
        let named = self.sequential.iter().chain(&self.runs);
        let opened: anyhow::Result<Vec<_>> = named.map(|it| open(it, true)).collect();
        let (mut runs, mut folders): (Vec<_>, Vec<_>) = opened?.into_iter().unzip();
        if let Some(processors @ (0 | 2..)) = self.sequential.as_ref().map(|_| runs[0].processors())
        {
            bail!(
                "`{}` ran on {processors} processors, so it is no sequential run\n  to compare with it, name it as one more RUN",
                printable(&runs[0].name)
            );
        }
        let mut progress = Progress::new("analysing the trace");
        let analysis = match analyze_runs(&runs, options, &mut |done, all| progress.set(done, all))
        {
            Err(Error::Property(problem)) => return Err(safe(problem)),
            result => result?,
        };
        let at = runs
            .iter()
            .position(|it| it.name == analysis.run.name)
            .unwrap_or(0);
        Ok(Analysed {
            analysis,
            run: runs.swap_remove(at),
            folder: folders.swap_remove(at),
        })
    }

    fn text(&self, analysed: &Analysed) -> String {
        let (analysis, width) = (&analysed.analysis, terminal::width_of(&Term::stdout()));
        let top = self.top.or(self.all.then_some(usize::MAX));
        let rows = top.unwrap_or(20);
        let mut sections = vec![findings::heading(analysis, width)];
        if analysis.run.ranks == 0 {
            return findings::closing(analysis, width);
        }
        if let Some(by) = self.by {
            sections.push(tables::grouped(analysis, by, rows, width));
        } else if self.overheads || self.class.is_some() {
            sections.push(tables::classes(analysis, width));
            sections.push(tables::overheads(analysis, self.class, rows, width));
        } else if self.efficiency {
            sections.push(tables::phases(analysis, width));
            sections.push(tables::over_time(analysis, rows, width));
        } else if self.critical_path {
            sections.push(tables::critical_path(analysis, rows, width));
        } else {
            sections.push(findings::list(analysed, top, width));
            sections.push(findings::overview(analysis, width));
            sections.extend(
                analysis
                    .scaling
                    .iter()
                    .map(|it| tables::scaling(it, rows, width)),
            );
        }
        sections.push(findings::closing(analysis, width));
        sections.retain(|section| !section.is_empty());
        sections.join("\n")
    }
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let mut out = io::stdout().lock();
    if args.print_properties {
        out.write_all(BUILT_IN.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut options = Options {
        weak: args.weak,
        ..Options::default()
    };
    for file in &args.properties {
        options
            .properties
            .add(&file.to_string_lossy(), &read(file)?)
            .map_err(safe)?;
    }
    let analysed = match args.follow.is_wanted() {
        true => follow::follow(&args, &options, &mut out)?,
        false => args.analyze(&options)?,
    };
    if !args.json {
        out.write_all(args.text(&analysed).as_bytes())?;
    } else if !args.follow.is_wanted() {
        writeln!(out, "{}", serde_json::to_string_pretty(&analysed.analysis)?)?;
    }
    Ok(ExitCode::SUCCESS)
}
