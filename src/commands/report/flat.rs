//! The table of regions.

use pilothouse_analysis::callers::Callers;
use pilothouse_analysis::profile::Profile;

use super::cells::{FigureTable, Lead, label, left_out, share, source};
use super::choice::{Choice, SortKey};
use crate::commands::terminal::quantities::{counted, percent};
use crate::commands::terminal::table::Column;

pub fn render(profile: &Profile, choice: &Choice, width: usize) -> String {
    let lead = if choice.sort == Some(SortKey::Inclusive) {
        Lead::Inclusive
    } else {
        Lead::Exclusive
    };
    let mut table = FigureTable::new(profile, lead, Column::text("Region", 20));
    let regions = choice.regions(profile);
    let (shown, hidden) = regions.split_at(choice.rows().min(regions.len()));
    let callers = Callers::new(profile);
    for index in choice.with_outside(profile, shown) {
        let Some(index) = index else {
            table.row_for_outside();
            continue;
        };
        let row = &profile.regions[index];
        table.row(
            label(&row.region),
            source(profile, &callers, index),
            &row.figures,
        );
    }
    let mut result = table.render(width);
    if !hidden.is_empty() {
        let hidden_s = hidden
            .iter()
            .map(|&index| profile.regions[index].figures.exclusive_s)
            .sum();
        let (regions, share) = (
            counted(hidden.len() as u64, "more region"),
            share(profile, hidden_s),
        );
        let what = format!("{regions}, with {} of the time", percent(share));
        result += &left_out(&what, width);
    }
    result
}
