//! The default view: the findings in words, and what to know beside them.

use std::collections::BTreeMap;
use std::fmt::Write;

use console::{Style, measure_text_width, style, truncate_str};
use pilothouse_analysis::quantities::{bar, counted, percent, seconds};
use pilothouse_analysis::sources::lines_of;
use pilothouse_findings::{Analysis, Class, Efficiency, Finding, Place, RankGroup, ranks_named};

use super::Analysed;
use crate::commands::terminal::{paragraph, printable};

const SHOWN: usize = 5;
const NOTABLE: f64 = 0.01;
/// Sentences are hard to read in longer lines.
const WIDEST: usize = 110;

pub fn heading(analysis: &Analysis, width: usize) -> String {
    let run = &analysis.run;
    let mut who = counted(run.ranks as u64, "rank");
    if run.processors > run.ranks {
        let threads = counted(run.processors as u64, "thread");
        who = if run.ranks == 1 {
            threads
        } else {
            format!("{who} with {threads}")
        };
    }
    let mut facts = vec![format!("{} on {who}", seconds(run.time_s))];
    if run.startup_s > 0.0 {
        facts.push(format!(
            "{} more to start and end MPI",
            seconds(run.startup_s)
        ));
    }
    facts.push(
        if run.traced {
            "from a trace"
        } else {
            "from totals"
        }
        .into(),
    );
    let command = printable(&run.command.join(" "));
    let command = style(truncate_str(&command, width, "…")).bold();
    format!(
        "{command}\n{}",
        style(paragraph("", &facts.join(" · "), width)).dim()
    )
}

/// The lines of the run's sources, each file read once.
struct Sources<'a> {
    analysed: &'a Analysed,
    files: BTreeMap<String, Vec<String>>,
}

impl Sources<'_> {
    fn line(&mut self, place: &Place) -> Option<String> {
        let (path, Analysed { run, folder, .. }) = (place.file.clone()?, self.analysed);
        let lines = self.files.entry(path).or_insert_with_key(|path| {
            let file = run.profile.catalog.files().find(|it| it.path == *path);
            file.and_then(|it| lines_of(folder.path(), it).ok()?)
                .unwrap_or_default()
        });
        let line = lines.get((place.line? as usize).checked_sub(1)?)?;
        Some(printable(line.replace('\t', " ").trim()))
    }

    fn quote(&mut self, place: &Place, width: usize) -> String {
        self.line(place).map_or(String::new(), |text| {
            let text = format!("{:>9} │ {text}", place.line.unwrap_or(0));
            format!("{}\n", style(truncate_str(&text, width, "…")).dim())
        })
    }
}

/// Such as `Late sender in exchange, halo.c:30`.
pub fn title(finding: &Finding) -> String {
    let place = Place {
        region: finding.place.name().into(),
        ..finding.place.clone()
    };
    printable(&format!("{} in {place}", finding.title))
}

pub(super) fn list(analysed: &Analysed, top: Option<usize>, width: usize) -> String {
    let (analysis, width) = (&analysed.analysis, width.min(WIDEST));
    let ranked = analysis
        .findings
        .iter()
        .enumerate()
        .filter(|it| it.1.part_of.is_none());
    let ranked: Vec<_> = ranked.collect();
    let notable = ranked.iter().filter(|it| it.1.severity >= NOTABLE).count();
    let (shown, rest) = ranked.split_at(top.unwrap_or(notable.min(SHOWN)).min(ranked.len()));
    let mut sources = Sources {
        analysed,
        files: BTreeMap::new(),
    };
    let one = |(number, &(index, _))| entry(analysis, index, number, &mut sources, width);
    let mut entries: Vec<_> = (1..).zip(shown).map(one).collect();
    if notable == 0 && shown.is_empty() {
        entries.push(format!(
            "{}\n",
            style("Nothing was found that costs as much as 1% of the time.").green()
        ));
    } else if !rest.is_empty() {
        let share = percent(rest.iter().map(|it| it.1.severity).sum());
        let text = format!(
            "{} with {share} together (--all shows them)",
            counted(rest.len() as u64, "smaller finding")
        );
        entries.push(style(paragraph("… ", &text, width)).dim().to_string());
    }
    entries.join("\n")
}

fn entry(
    analysis: &Analysis,
    index: usize,
    number: usize,
    sources: &mut Sources,
    width: usize,
) -> String {
    let finding = &analysis.findings[index];
    let colour = match finding.severity {
        0.2.. => Style::new().red(),
        0.05.. => Style::new().yellow(),
        _ => Style::new().cyan(),
    };
    let size = format!(
        "{:>6} {:<10}",
        percent(finding.severity),
        bar(finding.severity, 10)
    );
    let room = width.saturating_sub(measure_text_width(&size));
    let title = truncate_str(&format!("{number}. {}", title(finding)), room, "…").into_owned();
    let blanks = room.saturating_sub(measure_text_width(&title));
    let mut text = format!(
        "{}{:blanks$}{}\n",
        style(title).bold(),
        "",
        colour.apply_to(size.trim_end())
    );
    let mut what = finding.what.clone();
    if finding.lines.len() > 1 {
        let lines: Vec<_> = finding.lines.iter().map(u32::to_string).collect();
        let _ = write!(what, " It covers lines {}.", lines.join(", "));
    }
    let parts = analysis
        .findings
        .iter()
        .filter(|it| it.part_of == Some(index));
    let parts = parts
        .filter(|it| it.seconds >= 0.1 * finding.seconds)
        .take(2);
    let part = |it: &Finding| {
        format!(
            "{} is {}",
            seconds(it.seconds),
            lower_first(&self::title(it))
        )
    };
    let parts: Vec<_> = parts.map(part).collect();
    if !parts.is_empty() {
        let _ = write!(what, " Of this, {}.", parts.join(", and "));
    }
    text += &paragraph("   ", &what, width);
    text += &sources.quote(&finding.place, width);
    let field = |name: &str, words: &str| match words {
        "" => String::new(),
        _ => paragraph(
            &format!("   {} ", style(format!("{name:<6}")).bold()),
            words,
            width,
        ),
    };
    text += &field("Cause", &finding.why);
    if !finding.why.is_empty() && finding.cause.place.position() != finding.place.position() {
        text += &sources.quote(&finding.cause.place, width);
    }
    let mut gain = match finding.gain_s / analysis.run.time_s {
        ..0.001 => "Next to none by itself: it is not on the critical path.".into(),
        share => format!(
            "Up to {}, or {} of the run.",
            seconds(finding.gain_s),
            percent(share)
        ),
    };
    let is_uneven = |it: &&Finding| it.part_of == Some(index) && it.property == "load_imbalance";
    let uneven = analysis.findings.iter().filter(is_uneven);
    let shared_s: f64 = uneven.map(|it| it.gain_s).sum();
    if shared_s > 0.1 * finding.gain_s && shared_s < 0.9 * finding.gain_s {
        let share = percent(shared_s / analysis.run.time_s);
        let _ = write!(gain, " Sharing the work evenly would gain {share}.");
    }
    text += &field("Gain", &gain);
    text += &field("Try", &finding.advice);
    if finding.confidence < 0.75 * analysis.confidence
        || finding.reasons.len() > analysis.reasons.len()
    {
        let own = finding.reasons[analysis.reasons.len()..]
            .iter()
            .map(|it| format!(": {it}"));
        text += &field(
            "Trust",
            &format!(
                "{:.0}%{}.",
                100.0 * finding.confidence,
                String::from_iter(own)
            ),
        );
    }
    text
}

fn lower_first(text: &str) -> String {
    let mut characters = text.chars();
    characters
        .next()
        .into_iter()
        .flat_map(char::to_lowercase)
        .chain(characters)
        .collect()
}

fn product(efficiency: &Efficiency) -> String {
    let Efficiency {
        parallel,
        load_balance,
        communication,
        ..
    } = *efficiency;
    let [parallel, balance, communication] = [parallel, load_balance, communication].map(percent);
    let mut text = format!("{parallel} = load balance {balance} × communication {communication}");
    if let Some((serialisation, transfer)) = efficiency.serialisation.zip(efficiency.transfer) {
        let _ = write!(
            text,
            " (serialisation {} × transfer {})",
            percent(serialisation),
            percent(transfer)
        );
    }
    if let Some((mpi, openmp)) = efficiency.mpi.zip(efficiency.openmp) {
        let _ = write!(
            text,
            ", or MPI {} × OpenMP {}",
            percent(mpi),
            percent(openmp)
        );
    }
    text
}

fn outlier(group: &RankGroup) -> Option<String> {
    let verb = if group.ranks.len() == 1 {
        "has"
    } else {
        "each have"
    };
    let way = if group.difference_s > 0.0 {
        "more"
    } else {
        "less"
    };
    let place = group
        .differs_in
        .as_ref()
        .map_or("work".into(), |it| format!("in {it}"));
    let size = seconds(group.difference_s.abs());
    (group.outlier).then(|| format!("{} {verb} {size} {way} {place}", ranks_named(&group.ranks)))
}

pub fn overview(analysis: &Analysis, width: usize) -> String {
    let field = |name: &str, words: &str| {
        paragraph(
            &format!("{} ", style(format!("{name:<10}")).bold()),
            words,
            width.min(WIDEST),
        )
    };
    if analysis.run.processors < 2 {
        return String::new();
    }
    let mut text = field("Efficiency", &product(&analysis.efficiency));
    let whole = &analysis.overheads.whole;
    let mut classes = Class::ALL.map(|class| (class, whole.of(class) / whole.time_s));
    classes.sort_by(|a, b| b.1.total_cmp(&a.1));
    let classes = classes.iter().filter(|it| it.1.abs() >= 0.005);
    let classes: Vec<_> = classes
        .map(|(class, share)| format!("{} {}", class.title(), percent(*share)))
        .collect();
    if !classes.is_empty() {
        text += &field(
            "Overhead",
            &(classes.join(", ")
                + if analysis.run.startup_s > 0.0 {
                    " (counting MPI's start and end)"
                } else {
                    ""
                }),
        );
    }
    let groups = &analysis.rank_groups;
    let outliers: Vec<_> = groups.iter().filter_map(outlier).take(3).collect();
    if !outliers.is_empty() {
        text += &field(
            "Outliers",
            &format!(
                "{} than {}",
                outliers.join("; "),
                ranks_named(&groups[0].ranks)
            ),
        );
    } else if groups.len() > 1 && groups.len() < analysis.run.ranks {
        let names: Vec<_> = groups
            .iter()
            .take(4)
            .map(|it| ranks_named(&it.ranks))
            .collect();
        text += &field(
            "Groups",
            &format!("that spend their time alike: {}", names.join("; ")),
        );
    }
    text
}

pub fn closing(analysis: &Analysis, width: usize) -> String {
    let (mut text, width) = (String::new(), width.min(WIDEST));
    if !analysis.reasons.is_empty() {
        let words = format!(
            "Confidence in this run is {:.0}%: {}.",
            100.0 * analysis.confidence,
            analysis.reasons.join("; ")
        );
        text += &style(paragraph("", &words, width)).yellow().to_string();
    }
    for note in &analysis.notes {
        text += &style(paragraph("", note, width)).dim().to_string();
    }
    text
}
