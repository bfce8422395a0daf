//! Findings in sentences.

use pilothouse_analysis::quantities::{count, percent, seconds};
use pilothouse_format::paths::base_name;

use crate::metrics::Metric;
use crate::model::Model;
use crate::role::Role;
use crate::{Finding, Place};

const MOST_RANGES: usize = 6;

/// Rising numbers, as in `0-2`, `5`.
pub(crate) fn ranges(numbers: &[u32]) -> Vec<String> {
    let runs = numbers.chunk_by(|a, b| a.checked_add(1) == Some(*b));
    let range = |run: &[u32]| match run {
        [first, _, .., last] => vec![format!("{first}-{last}")],
        few => few.iter().map(u32::to_string).collect(),
    };
    runs.flat_map(range).collect()
}

fn named(noun: &str, numbers: &[u32]) -> String {
    let ranges = ranges(numbers);
    match numbers.len() {
        1 => format!("{noun} {}", ranges[0]),
        _ if ranges.len() <= MOST_RANGES => format!("{noun}s {}", ranges.join(", ")),
        all => format!("{all} {noun}s ({}, …)", ranges[..MOST_RANGES].join(", ")),
    }
}

/// Rising ranks, as in `rank 2` or `ranks 0-2, 5`.
pub fn ranks_named(ranks: &[u32]) -> String {
    named("rank", ranks)
}

impl Place {
    /// The procedure, or else the region.
    pub fn name(&self) -> &str {
        self.procedure.as_deref().unwrap_or(&self.region)
    }

    /// `file:line`, with the file's base name. Empty if it is not known.
    pub fn position(&self) -> String {
        let file = self.file.as_deref().map(base_name);
        (file.zip(self.line)).map_or(String::new(), |(file, line)| format!("{file}:{line}"))
    }
}

impl std::fmt::Display for Place {
    /// As in `pack (call memcpy, halo.c:12)`.
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut details = vec![self.region.clone(), self.position()];
        details.retain(|it| !it.is_empty() && it != self.name());
        match self.name() {
            crate::tree::OUTSIDE => write!(out, "code without probes"),
            name if details.is_empty() => write!(out, "{name}"),
            name => write!(out, "{name} ({})", details.join(", ")),
        }
    }
}

fn capital(text: String) -> String {
    text[..1].to_uppercase() + &text[1..]
}

pub(crate) fn what(finding: &Finding, says: &str, executions: f64, model: &Model) -> String {
    let notable =
        |it: &&crate::Losers| it.seconds / it.ranks.len() as f64 >= 0.1 * worst_s(finding);
    let mut ranks: Vec<_> = finding
        .losers
        .iter()
        .filter(notable)
        .flat_map(|it| it.ranks.clone())
        .collect();
    ranks.sort_unstable();
    let who = match ranks.len() {
        _ if model.ranks.len() == 1 && model.processors > 1 => "The threads spend".into(),
        _ if model.ranks.len() == 1 => "The program spends".into(),
        0 => "The ranks spend".into(),
        1 => capital(ranks_named(&ranks)) + " spends",
        all if all == model.ranks.len() => "All ranks spend".into(),
        _ => capital(ranks_named(&ranks)) + " spend",
    };
    let says = says.replace("{count}", &count(executions.round() as u64));
    let says = says.replace("{region}", &finding.place.region);
    format!("{who} {} {says}.", seconds(finding.seconds))
}

fn worst_s(finding: &Finding) -> f64 {
    (finding.losers.first()).map_or(0.0, |it| it.seconds / it.ranks.len() as f64)
}

/// Empty where the finding is its own cause.
pub(crate) fn why(finding: &Finding, lead: Metric, role: Role, model: &Model) -> String {
    let cause = &finding.cause;
    if !lead.is_wait() && lead != Metric::Imbalance {
        return String::new();
    }
    let (who, several) = match (&cause.ranks[..], &cause.threads[..]) {
        ([], _) => return "The run does not tell who is waited for.".into(),
        (ranks, []) => (ranks_named(ranks), ranks.len() > 1),
        (_, threads) if model.ranks.len() == 1 => (named("thread", threads), threads.len() > 1),
        (ranks, threads) => {
            let who = format!("{} of {}", named("thread", threads), ranks_named(ranks));
            (who, threads.len() > 1)
        }
    };
    let does = match (lead, role) {
        (Metric::LockWait, _) => ["holds it in", "hold it in"],
        (_, Role::Startup) => ["starts later, after", "start later, after"],
        _ => ["takes longer in", "take longer in"],
    };
    let share = match cause.share {
        ..0.9 => format!(", which explains {} of it", percent(cause.share)),
        _ => String::new(),
    };
    let caller = match &cause.path[..] {
        [_, .., caller, _] if lead != Metric::LockWait => format!(", called from {caller}"),
        _ => String::new(),
    };
    format!(
        "{} {} {}{caller}{share}.",
        capital(who),
        does[usize::from(several)],
        cause.place
    )
}
