//! Counts by class, with bars.

use super::quantities::{bar, count, percent};
use super::table::{Column, Table};

const BAR_WIDTH: usize = 24;

pub struct Class {
    pub name: String,
    pub count: u64,
    /// For the column after the counts.
    pub more: String,
}

/// `titles` are those of a class's three parts.
pub fn histogram(titles: [&str; 3], classes: &[Class], width: usize) -> String {
    let mut table = Table::new([
        Column::number(titles[0]),
        Column::number(titles[1]),
        Column::number("Share").optional(3),
        Column::bars(BAR_WIDTH).optional(1),
        Column::number(titles[2]).optional(2),
    ]);
    let counts = || classes.iter().map(|class| class.count as f64);
    let (all, most) = (counts().sum::<f64>().max(1.0), counts().fold(1.0, f64::max));
    for class in classes {
        let least_visible = if class.count > 0 {
            1.0 / (8 * BAR_WIDTH) as f64
        } else {
            0.0
        };
        table.row([
            class.name.clone(),
            count(class.count),
            percent(class.count as f64 / all),
            bar((class.count as f64 / most).max(least_visible), BAR_WIDTH),
            class.more.clone(),
        ]);
    }
    table.render(width)
}
