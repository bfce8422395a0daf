//! `report --by region`: how evenly each region's time is spread.

use pilothouse_analysis::callers::Callers;
use pilothouse_analysis::groups::{Level, Spread, groups, spreads};
use pilothouse_analysis::profile::Profile;

use super::cells::{OUTSIDE, faint, label, left_out, source, time};
use super::choice::{Choice, SortKey};
use super::members::Names;
use crate::commands::terminal::paragraph;
use crate::commands::terminal::quantities::{bar, counted, percent, seconds};
use crate::commands::terminal::table::{Column, Table};

const BAR_WIDTH: usize = 8;

pub fn render(profile: &Profile, level: Level, choice: &Choice, width: usize) -> String {
    let (groups, names) = (groups(profile, level), Names::new(profile, level));
    let (spreads, callers) = (spreads(profile, &groups), Callers::new(profile));
    let is_inclusive = choice.sort == Some(SortKey::Inclusive);
    let mut table = Table::new([
        Column::text("Region", 20),
        Column::number("Min").optional(4),
        Column::number("Mean"),
        Column::number("Max").optional(5),
        Column::number("Imbalance"),
        Column::bars(BAR_WIDTH).optional(0),
        Column::text("Slowest", 8).optional(3),
        Column::number("Ran on").styled(faint()).optional(1),
        Column::path("Source", 12).styled(faint()).optional(2),
    ]);
    let cells = |name: String, spread: &Spread, estimated: bool, source: String| {
        let slowest = groups.get(spread.slowest).filter(|_| spread.max_s > 0.0);
        [
            name,
            seconds(spread.min_s),
            time(spread.mean_s, estimated),
            seconds(spread.max_s),
            percent(spread.imbalance()),
            bar(spread.imbalance(), BAR_WIDTH),
            slowest.map(|group| names.of(group)).unwrap_or_default(),
            match spread.members {
                members if members < groups.len() => format!("{members} of {}", groups.len()),
                _ => String::new(),
            },
            source,
        ]
    };
    let regions = choice.regions(profile);
    let (shown, hidden) = regions.split_at(choice.rows().min(regions.len()));
    for index in choice.with_outside(profile, shown) {
        let Some(index) = index else {
            let spread = Spread::of(groups.iter().map(|group| group.totals(profile).outside_s));
            table.row(cells(OUTSIDE.to_owned(), &spread, false, String::new()));
            continue;
        };
        let (region, figures) = (
            &profile.regions[index].region,
            &profile.regions[index].figures,
        );
        let (spread, estimated) = match is_inclusive {
            true => (&spreads[index].inclusive, figures.inclusive_estimated),
            false => (&spreads[index].exclusive, figures.exclusive_estimated),
        };
        table.row(cells(
            label(region),
            spread,
            estimated,
            source(profile, &callers, index),
        ));
    }
    let mut result = table.render(width);
    if !hidden.is_empty() {
        result += &left_out(&counted(hidden.len() as u64, "more region"), width);
    }
    let text = format!(
        "{} time over {}. Imbalance is 1 − mean ÷ max: the share of the slowest one's time that an even spread would save.{}",
        if is_inclusive {
            "Inclusive"
        } else {
            "Exclusive"
        },
        counted(groups.len() as u64, level.word()),
        if is_inclusive {
            ""
        } else {
            " `--sort inclusive` compares inclusive times."
        },
    );
    result + "\n" + &*paragraph("", &text, width)
}
