//! What a reader must know to trust the tables, in words.

use std::collections::BTreeMap;

use console::style;
use pilothouse_analysis::catalog::{Coverage, RegionKind};
use pilothouse_analysis::caveats::{is_imported, overhead_in_words};
pub use pilothouse_analysis::caveats::{shortfall, why_empty};
use pilothouse_analysis::profile::{OpenStack, ProcessState, ProcessSummary, Profile, Shortfall};

use super::cells::{label, position, short_label};
use super::{counters, traffic};
use crate::commands::terminal::paragraph;
use crate::commands::terminal::quantities::{count, counted, percent, seconds};

/// How many items of a list the default report shows. JSON has them all.
const FEW: usize = 5;

/// Above this, overhead is worth a word of advice even when no budget was set.
const NOTABLE_OVERHEAD: f64 = 0.05;

/// What to do about hosts whose records did not all come.
fn missing_hosts(profile: &Profile) -> Option<String> {
    let names_hosts = |shortfall: &Shortfall| match shortfall {
        Shortfall::HostsCutOff(hosts) | Shortfall::RanksAbsent(_, hosts) => !hosts.is_empty(),
        _ => false,
    };
    let advice = "what is left on a host can be saved: run `pilothouse recover` there";
    profile
        .shortfalls
        .iter()
        .any(names_hosts)
        .then(|| advice.to_owned())
}

/// A launcher kills the other ranks once one has died, so the first is the one to look at.
fn first_killed(profile: &Profile) -> Option<String> {
    let end_s = |process: &ProcessSummary| process.start_s + process.wall_s;
    let killed = (profile.processes.iter()).filter(|process| process.end == ProcessState::Killed);
    let first = killed.min_by(|a, b| end_s(a).total_cmp(&end_s(b)))?;
    let has_ranks = profile.processes.iter().any(|process| process.rank > 0);
    let rank = if has_ranks {
        format!("rank {}, ", first.rank)
    } else {
        String::new()
    };
    let (pid, host, end) = (first.pid, &first.host, seconds(end_s(first)));
    (profile.processes.len() > 1)
        .then(|| format!("the first to die was {rank}process {pid} on {host}, at {end}"))
}

/// The first few of `items`, and how many more there are.
fn few(items: impl ExactSizeIterator<Item = String>, where_else: &str) -> Vec<String> {
    let more = items.len().saturating_sub(FEW) as u64;
    let last = (more > 0).then(|| format!("… and {} more ({where_else} lists all)", count(more)));
    items.take(FEW).chain(last).collect()
}

fn open_stack(profile: &Profile, stack: &OpenStack) -> String {
    const ENDS: usize = 6;
    let name = |&region: &usize| short_label(&profile.regions[region].region);
    let mut names: Vec<_> = stack.regions.iter().map(name).collect();
    if names.len() > 2 * ENDS + 1 {
        let left_out = format!("({} more)", names.len() - 2 * ENDS);
        names.splice(ENDS..names.len() - ENDS, [left_out]);
    }
    // A wrapped function has no line, but its call has.
    let innermost = (stack.regions.iter().rev())
        .map(|&region| position(&profile.regions[region].region))
        .find(|place| !place.is_empty());
    let thread = if stack.tid == stack.pid {
        String::new()
    } else {
        format!(", thread {}", stack.tid)
    };
    let rank = match profile.processes.iter().any(|process| process.rank > 0) {
        true => format!("rank {}, ", stack.rank),
        false => String::new(),
    };
    let place = innermost.map(|place| format!(" ({place})"));
    format!(
        "open in {rank}process {}{thread}: {}{}",
        stack.pid,
        names.join(" > "),
        place.unwrap_or_default()
    )
}

/// Each thing that went wrong, with its details.
pub fn problems(profile: &Profile) -> Vec<(String, Vec<String>)> {
    let mut problems = Vec::new();
    if !profile.is_complete() {
        let reasons: Vec<_> = profile.shortfalls.iter().map(shortfall).collect();
        let mut details = few(profile.damage.iter().map(ToString::to_string), "--json");
        details.extend(missing_hosts(profile));
        details.extend(first_killed(profile));
        details.extend(few(
            profile
                .open_stacks
                .iter()
                .map(|stack| open_stack(profile, stack)),
            "--json",
        ));
        problems.push((
            format!("the run is incomplete: {}", reasons.join("; ")),
            details,
        ));
    }
    let unmatched = profile.traffic.unmatched();
    if unmatched > 0 && !profile.shortfalls.contains(&Shortfall::Live) {
        let pairs = profile
            .traffic
            .links
            .iter()
            .map(|link| (link, traffic::unmatched(link)));
        let pairs = pairs.filter(|(_, what)| !what.is_empty());
        let pairs: Vec<_> = pairs
            .map(|(link, what)| format!("from rank {} to rank {}: {what}", link.from, link.to))
            .collect();
        problems.push((
            counted(unmatched, "unmatched message"),
            few(pairs.into_iter(), "--by partner"),
        ));
    }
    let mut plain = few(profile.notices.iter().cloned(), "--json");
    plain.extend(counters::missing(profile));
    if profile.lost_events > 0 {
        plain.push(format!(
            "{} could not be stored",
            counted(profile.lost_events, "event")
        ));
    }
    if profile.unmatched_ends > 0 {
        let ends = counted(profile.unmatched_ends, "`end`");
        plain.push(format!(
            "{ends} of a user's region found no open region of that name"
        ));
    }
    problems.extend(plain.into_iter().map(|text| (text, Vec::new())));
    problems
}

pub fn warnings(profile: &Profile, width: usize) -> String {
    let lead = format!("{} ", style("warning:").yellow().bold());
    let mut result = String::new();
    for (problem, details) in problems(profile) {
        result += &paragraph(&lead, &problem, width);
        result.extend(
            details
                .iter()
                .map(|detail| paragraph("  - ", detail, width)),
        );
    }
    result
}

/// The estimated overhead and, if it is high, what to do. `run` is the run as it is typed.
pub fn overhead(profile: &Profile, run: &str) -> String {
    let (overhead, budget) = (&profile.overhead, profile.run.budget);
    let estimate = overhead_in_words(profile);
    let select = format!("leave out the busiest regions with `pilothouse select {run}`.");
    match budget {
        _ if overhead.share > budget.unwrap_or(NOTABLE_OVERHEAD)
            && overhead.setup_s > overhead.seconds / 2.0 =>
        {
            let (setup, threads) = (seconds(overhead.setup_s), profile.threads.len() as u64);
            format!(
                "{estimate}, most of it the {setup} that setting up {} took.",
                counted(threads, "thread")
            )
        }
        // The governor aims at the budget, so it lands a little to either side.
        Some(budget) if overhead.share > (1.25 * budget).max(0.001) => {
            format!(
                "{estimate}, over the budget of {}. To lower it, {select}",
                percent(budget)
            )
        }
        Some(budget) => format!("{estimate} (budget {}).", percent(budget)),
        None if overhead.share > NOTABLE_OVERHEAD => {
            format!("{estimate}, with no budget. Run with `--budget 2`, or {select}")
        }
        None => format!("{estimate}, with no budget."),
    }
}

pub fn footnotes(profile: &Profile, run: &str, width: usize) -> String {
    let mut result = String::new();
    if !profile.regions.is_empty() && !is_imported(profile) {
        result += &paragraph("Overhead: ", &overhead(profile, run), width);
    }
    if profile
        .regions
        .iter()
        .any(|region| region.figures.is_estimated())
    {
        let (timed, counted) = (profile.overhead.timed, profile.overhead.counted);
        let text = format!(
            "~ marks an estimate: {} of {} executions were timed, and samples share out the rest. \
             Counts are exact.",
            count(timed),
            count(timed + counted),
        );
        result += &paragraph("Times:    ", &text, width);
    }
    if !profile.run.only.is_empty() {
        let text = format!("processes that match `{}` were recorded.", profile.run.only);
        result += &paragraph("Only:     ", &text, width);
    }
    result += &coverage(profile, width);
    let unprobed = few(unprobed(profile, true).into_iter(), "--unprobed");
    result.extend(unprobed.iter().map(|line| paragraph("  - ", line, width)));
    result
}

fn coverage(profile: &Profile, width: usize) -> String {
    let Coverage {
        probed,
        too_small,
        excluded,
        r#unsafe,
        rejected,
    } = profile.catalog.coverage;
    let left_out = [
        (too_small, "too small to time"),
        (excluded, "excluded by rules"),
        (r#unsafe, "unsafe to probe"),
        (rejected, "rejected by the compiler when probed"),
    ];
    let all = probed + left_out.iter().map(|(number, _)| number).sum::<u64>();
    if all == 0 && profile.catalog.unprobed_files.is_empty() || is_imported(profile) {
        return String::new();
    }
    let mut parts = vec![format!(
        "{} of {}",
        count(probed),
        counted(all, "procedure")
    )];
    let left_out = left_out.iter().filter(|(number, _)| *number > 0);
    parts.extend(left_out.map(|(number, why)| format!("{} {why}", count(*number))));
    paragraph("Probed:   ", &(parts.join("; ") + "."), width)
}

/// A line for each thing that could not be probed. If `brief`, calls and loops share a line by reason.
fn unprobed(profile: &Profile, brief: bool) -> Vec<String> {
    let catalog = &profile.catalog;
    let files = catalog.unprobed_files.iter();
    let mut lines: Vec<_> = files
        .map(|file| format!("{} is not probed: {}", file.file.path, file.reason))
        .collect();
    let mut by_reason = BTreeMap::<_, u64>::new();
    for unprobed in &catalog.unprobed_regions {
        let region = &unprobed.region;
        let reason = unprobed.reason.lines().collect::<Vec<_>>().join(" ");
        if brief && region.kind != RegionKind::Procedure {
            *by_reason.entry((region.kind, reason)).or_default() += 1;
        } else {
            let why = if unprobed.rejected {
                "the compiler rejected its probes: "
            } else {
                ""
            };
            lines.push(format!(
                "{} ({}) is not probed: {why}{reason}",
                label(region),
                position(region)
            ));
        }
    }
    let grouped = by_reason.into_iter().map(|((kind, reason), number)| {
        let because = if number == 1 {
            "because"
        } else {
            "each because"
        };
        format!(
            "{} not probed, {because} {reason}",
            counted(number, kind.word())
        )
    });
    lines.extend(grouped);
    lines
}

pub fn unprobed_in_full(profile: &Profile, width: usize) -> String {
    let lines = unprobed(profile, false);
    let list = if lines.is_empty() {
        "Nothing was left out as unsafe, and the compiler rejected no probe.\n".to_owned()
    } else {
        lines
            .iter()
            .map(|line| paragraph("  - ", line, width))
            .collect()
    };
    warnings(profile, width) + &*coverage(profile, width) + &*list
}
