//! `pilothouse report`.

mod args;
mod cells;
mod changes;
mod choice;
mod closing;
mod counters;
mod digest;
mod facts;
mod files;
mod flat;
mod json;
mod matrix;
mod members;
mod memory;
mod messages;
mod notes;
mod page;
mod part;
mod source;
mod spread;
mod traffic;
mod tree;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use console::{Term, style};
use pilothouse_analysis::caveats::is_imported;
use pilothouse_analysis::profile::{self, Profile, Scope, Thoroughness};

pub use args::Args;
use args::By;
pub use cells::{label, position};
pub use closing::closing_lines;
pub use notes::{warnings, why_empty};

use super::terminal::quantities::{counted, seconds};
use super::terminal::{self, Progress, paragraph, printable, shell_word};

/// The profile of `run`, with a progress bar if that takes long.
pub fn load(run: &Path) -> anyhow::Result<Profile> {
    load_part(run, &Scope::default())
}

fn load_part(run: &Path, scope: &Scope) -> anyhow::Result<Profile> {
    super::agent::recover(run);
    let mut progress = Progress::new("reading the run");
    Ok(profile::load_part(
        run,
        scope,
        Thoroughness::Full,
        &mut |done, total| progress.set(done, total),
    )?)
}

pub fn execute(mut args: Args) -> anyhow::Result<ExitCode> {
    args.named.clone_from(&args.run);
    let needs_trace = args.messages || args.traffic || args.html.is_some();
    let _folder = super::run_argument::to_folder(&mut args.run, needs_trace)?;
    let scope = args.part.scope();
    let profile = load_part(&args.run, &scope)?;
    if profile.processes.is_empty() && !scope.is_whole() {
        anyhow::bail!(
            "nothing in the run has {}\n  `pilothouse report {} --by thread --all` lists what it has",
            printable(&args.part.words()),
            printable(&typed(&args.named))
        );
    }
    if let Some(file) = &args.html {
        page::write(&args.run, &profile, file)?;
        if !args.json {
            eprintln!("wrote {}", printable(&typed(file)));
            return Ok(ExitCode::SUCCESS);
        }
    }
    let width = args
        .width
        .map_or_else(|| terminal::width_of(&Term::stdout()), usize::from);
    let mut out = io::BufWriter::new(io::stdout().lock());
    if let Some(file) = &args.source {
        let listing = source::Listing::find(&args.run, &profile, file)?;
        if args.json {
            json::write(&mut out, &listing.to_json())?;
        } else {
            write!(
                out,
                "{}{}",
                listing.render(width),
                notes::warnings(&profile, width)
            )?;
        }
    } else if args.messages {
        messages::check(&profile)?;
        if args.json {
            messages::write_json(&mut out, &profile, &args)?;
        } else {
            writeln!(out, "{}", heading(&profile, &args, width))?;
            messages::write_text(&mut out, &profile, &args, width)?;
        }
    } else if args.json {
        let mut report = json::Report::new(&profile, &args);
        if args.traffic {
            report.matching = messages::summary(&profile, &args)?;
        }
        json::write(&mut out, &report)?;
    } else if args.unprobed {
        out.write_all(notes::unprobed_in_full(&profile, width).as_bytes())?;
    } else {
        let mut sections = vec![heading(&profile, &args, width)];
        sections.extend(view(&profile, &args, width)?);
        sections.retain(|section| !section.is_empty());
        out.write_all(sections.join("\n").as_bytes())?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// The sections of the view that `args` ask for.
fn view(profile: &Profile, args: &Args, width: usize) -> anyhow::Result<Vec<String>> {
    let choice = &args.choice;
    Ok(if args.memory {
        vec![memory::render(profile, choice, width)]
    } else if profile.regions.is_empty() {
        overview(profile, args, width)
    } else if let Some(level) = args.level() {
        vec![members::render(profile, level, choice, width)]
    } else if args.by == Some(By::Partner) {
        traffic::partners(profile, choice, width)
    } else if args.by == Some(By::File) {
        vec![files::render(profile, choice, width)]
    } else if args.traffic {
        let delays = match messages::summary(profile, args)? {
            Some(summary) => messages::delays(&summary, width),
            None if profile.traffic.links.is_empty() => String::new(),
            None => paragraph(
                "",
                "Delays need a trace: `pilothouse run --mode trace`.",
                width,
            ),
        };
        traffic::sections(profile, choice, delays, width)
    } else if args.facts {
        facts::sections(profile, choice, width)
    } else if choice.regions(profile).is_empty() {
        overview(profile, args, width)
    } else if let Some(level) = args.spread_level(profile) {
        vec![spread::render(profile, level, choice, width)]
    } else if args.counters {
        counters::sections(profile, choice, width)
    } else {
        overview(profile, args, width)
    })
}

fn overview(profile: &Profile, args: &Args, width: usize) -> Vec<String> {
    let (mut sections, mut next) = (Vec::new(), String::new());
    if profile.regions.is_empty() {
        sections.push(paragraph("", notes::why_empty(profile), width));
    } else if !profile
        .regions
        .iter()
        .any(|region| args.choice.admits(&region.region))
    {
        let regions = counted(profile.regions.len() as u64, "region");
        sections.push(paragraph(
            "",
            &format!("No match among the {regions} that ran."),
            width,
        ));
    } else {
        let is_whole = !args.tree && !args.flat;
        if is_whole {
            let lines = digest::lines(profile);
            let shown = |line: &digest::Line| {
                paragraph(
                    &format!("{:11}", format!("{}:", line.topic)),
                    &line.text,
                    width,
                )
            };
            sections.push(lines.iter().map(shown).collect());
            next = digest::next_steps(profile, &lines);
        }
        sections.extend((!args.tree).then(|| flat::render(profile, &args.choice, width)));
        // Without probes in the program, the tree would only repeat the table.
        let has_depth = profile.paths.iter().any(|path| path.parent.is_some());
        let has_tree = args.tree || is_whole && has_depth;
        sections.extend(has_tree.then(|| tree::render(profile, &args.choice, width)));
        if is_whole && !profile.counters.is_empty() {
            sections.extend(counters::in_brief(profile, &args.choice, width));
        }
    }
    sections.extend(changes::render(profile, width));
    let mut footnotes = notes::footnotes(profile, &typed(&args.named), width);
    if !next.is_empty() {
        footnotes += &paragraph("Next:     ", &format!("add {next}."), width);
    }
    sections.push(footnotes);
    sections
}

fn command_line(profile: &Profile) -> String {
    // Other formats hold it as one text.
    if is_imported(profile) {
        return printable(&profile.run.command.join(" "));
    }
    let words: Vec<_> = profile
        .run
        .command
        .iter()
        .map(|word| shell_word(word))
        .collect();
    if words.is_empty() {
        return "(the command is not recorded)".to_owned();
    }
    printable(&words.join(" "))
}

/// What was run, and what went wrong.
fn heading(profile: &Profile, args: &Args, width: usize) -> String {
    let command = &command_line(profile);
    let mut facts = vec![seconds(profile.wall_s)];
    if !args.part.scope().is_whole() {
        facts.push(format!("only {}", args.part.words()));
    }
    if !profile.processes.is_empty() {
        facts.push(population(profile));
    }
    if !profile.run.mode.is_empty() {
        facts.push(format!("{} mode", profile.run.mode));
    }
    if profile.size.events > 0 {
        facts.push(counted(profile.size.events, "event"));
    }
    facts.extend(
        profile
            .status
            .filter(|&status| status != 0)
            .map(|s| format!("exit status {s}")),
    );
    let command = style(console::truncate_str(command, width, "…")).bold();
    let facts = paragraph("", &facts.join(" · "), width);
    format!("{command}\n{facts}{}", notes::warnings(profile, width))
}

fn population(profile: &Profile) -> String {
    let threads: usize = profile
        .processes
        .iter()
        .map(|process| process.threads)
        .sum();
    let processes = counted(profile.processes.len() as u64, "process");
    let hosts = BTreeSet::from_iter(profile.processes.iter().map(|process| &process.host));
    let on = match hosts.len() {
        ..=1 => String::new(),
        hosts => format!(" on {}", counted(hosts as u64, "host")),
    };
    format!("{processes}, {}{on}", counted(threads as u64, "thread"))
}

/// The run's path, for a command that the user may copy.
fn typed(run: &Path) -> String {
    let path = run.to_string_lossy();
    shell_word(&if path.starts_with('-') {
        format!("./{path}")
    } else {
        path.into_owned()
    })
}
