//! A prediction for people.

use std::collections::BTreeMap;

use console::{Style, style};
use pilothouse_analysis::quantities::{counted, number, percent, seconds};
use pilothouse_fit::{Basis, Dominant, Estimate, Prediction, RegionPrediction};
use pilothouse_format::paths::base_name;

use crate::commands::analyze::table;
use crate::commands::terminal::table::Column;
use crate::commands::terminal::{paragraph, printable};

const MOST_REGIONS: usize = 15;
/// Regions below this share of the largest are shown only with `--all`.
const LEAST_SHARE: f64 = 0.002;

fn place(at: &BTreeMap<String, f64>) -> Vec<String> {
    let setting = |(name, value): (&String, &f64)| format!("{name} = {}", number(*value));
    at.iter().map(setting).collect()
}

fn interval(estimate: &Estimate) -> String {
    format!(
        "{} to {}",
        seconds(estimate.low_s),
        seconds(estimate.high_s)
    )
}

pub fn render(prediction: &Prediction, all: bool, width: usize) -> String {
    let estimate = &prediction.estimate;
    let mut at = place(&prediction.at);
    at.extend((prediction.held.iter()).map(|(name, value)| format!("{name} = {value}")));
    let (at, total) = (printable(&at.join(", ")), seconds(prediction.total_s));
    let (headline, lead) = match estimate.reliable {
        true => (
            format!(
                "At {at} the run will take {total} (90% interval: {})",
                interval(estimate)
            ),
            "  seconds = ",
        ),
        false => (
            format!(
                "No reliable prediction for {at}. A guess is {total} ({})",
                interval(estimate)
            ),
            "  perhaps seconds = ",
        ),
    };
    let mut text = format!("{}\n", style(headline).bold());
    text += &paragraph(lead, &estimate.model, width);
    if let Some(dominant) = prediction.dominant.as_ref().filter(|_| estimate.reliable) {
        text += &format!("\n{}", paragraph("", &dominance(dominant), width));
    }

    let largest_s = prediction.regions.first().map_or(0.0, |it| it.inclusive_s);
    let matters = |it: &&RegionPrediction| {
        let is_large = it.inclusive_s.max(it.measured_s) >= LEAST_SHARE * largest_s;
        all || is_large && !matches!(&*it.region.kind, "loop" | "call")
    };
    let shown: Vec<_> = prediction.regions.iter().filter(matters).collect();
    let most = if all { usize::MAX } else { MOST_REGIONS };
    if !shown.is_empty() {
        text += &format!("\n{}", regions(&shown, most, width));
    }

    let mut notes = vec![format!(
        "Fitted to {} at {}; the nearest took {}. A region's time includes what it calls, and is summed over ranks and threads.",
        counted(prediction.runs as u64, "run"),
        counted(prediction.points.len() as u64, "point"),
        seconds(prediction.points[0].measured_s)
    )];
    if shown.iter().take(most).any(|it| !it.estimate.reliable) {
        notes.push("? marks a formula that is not to be trusted; --json says why.".into());
    }
    text.push('\n');
    for note in notes.iter().chain(&prediction.notes) {
        text += &style(paragraph("", note, width)).dim().to_string();
    }
    text
}

fn dominance(dominant: &Dominant) -> String {
    let mut text = format!(
        "`{}` will dominate, with {} of the run ({} at the nearest point).",
        dominant.region.label,
        percent(dominant.share),
        percent(dominant.measured_share)
    );
    if let Some(overtaken) = &dominant.overtakes {
        let (label, at) = (&overtaken.region.label, place(&overtaken.at).join(", "));
        text += &format!(" It overtakes `{label}` near {at}.");
    }
    text
}

fn regions(shown: &[&RegionPrediction], most: usize, width: usize) -> String {
    let row = |it: &&RegionPrediction| {
        let (region, estimate) = (&it.region, &it.estimate);
        let mark = if estimate.reliable { "" } else { "? " };
        let basis = match estimate.shape_from {
            Basis::Times => "",
            Basis::Counts => "counts",
            Basis::Bytes => "bytes",
        };
        let source = match region.line {
            0 => String::new(),
            line => format!("{}:{line}", base_name(&region.file)),
        };
        vec![
            region.label.clone(),
            seconds(it.measured_s),
            seconds(it.inclusive_s),
            interval(estimate),
            format!("{mark}{}", estimate.model),
            basis.to_owned(),
            source,
        ]
    };
    let dim = || Style::new().dim();
    let columns = vec![
        Column::text("Region", 12),
        Column::number("Nearest").optional(2),
        Column::number("Predicted"),
        Column::number("Interval").optional(3),
        Column::text("Formula", 30),
        Column::text("Shape from", 6).styled(dim()).optional(0),
        Column::path("Source", 12).styled(dim()).optional(0),
    ];
    table(columns, shown.iter().map(row).collect(), most, width)
}
