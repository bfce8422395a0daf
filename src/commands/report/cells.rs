//! How regions and their figures appear in every table.

use console::Style;
use pilothouse_analysis::callers::Callers;
use pilothouse_analysis::catalog::{Region, RegionKind};
pub use pilothouse_analysis::labels::{label, position, short_label};
use pilothouse_analysis::profile::{Figures, Profile};

use crate::commands::terminal::paragraph;
use crate::commands::terminal::quantities::{bar, count, percent, seconds};
use crate::commands::terminal::table::{Column, Table};

const BAR_WIDTH: usize = 10;

/// The row for the time that code without probes took between its wrapped calls.
pub const OUTSIDE: &str = "(outside regions)";

/// Where a call inside `caller` is: on the line of a call site, or else somewhere in a region.
pub fn called_from(caller: &Region) -> String {
    match (caller.kind, position(caller)) {
        (RegionKind::Call, position) => format!("from {position}"),
        (_, position) if position.is_empty() => format!("from {}", label(caller)),
        (_, position) => {
            let procedure = caller.procedure.as_ref().unwrap_or(&caller.name);
            format!("from {procedure}, {position}")
        }
    }
}

/// A region's position. A wrapped function gets its costliest caller's, and how many others it has.
pub fn source(profile: &Profile, callers: &Callers, region: usize) -> String {
    let all = callers.of_region(region);
    let Some(costliest) = all.iter().find_map(|caller| caller.region) else {
        return position(&profile.regions[region].region);
    };
    let place = called_from(&profile.regions[costliest].region);
    match all.len() - 1 {
        0 => place,
        others => format!("{place} +{others}"),
    }
}

/// The line under a table that says `what` it leaves out.
pub fn left_out(what: &str, width: usize) -> String {
    let text = format!("{what} (--all shows them)");
    faint().apply_to(paragraph("… ", &text, width)).to_string()
}

pub fn time(time_s: f64, estimated: bool) -> String {
    format!("{}{}", if estimated { "~" } else { "" }, seconds(time_s))
}

pub fn share(profile: &Profile, time_s: f64) -> f64 {
    if profile.total_s() > 0.0 {
        time_s / profile.total_s()
    } else {
        0.0
    }
}

pub fn faint() -> Style {
    Style::new().dim()
}

/// The time that a table leads with, and shows as a share.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lead {
    Exclusive,
    Inclusive,
}

/// A table of regions and all their figures.
pub struct FigureTable<'a> {
    profile: &'a Profile,
    lead: Lead,
    table: Table,
}

impl<'a> FigureTable<'a> {
    pub fn new(profile: &'a Profile, lead: Lead, names: Column) -> Self {
        let [first, second] = lead.order("Exclusive", "Inclusive");
        let table = Table::new([
            names,
            Column::number(first),
            Column::number("Share").optional(1),
            Column::bars(BAR_WIDTH).optional(0),
            Column::number(second).optional(4),
            Column::number("Count").optional(5),
            Column::number("Min").styled(faint()).optional(2),
            Column::number("Max").styled(faint()).optional(2),
            Column::path("Source", 12).styled(faint()).optional(3),
        ]);
        Self {
            profile,
            lead,
            table,
        }
    }

    pub fn row(&mut self, name: String, source: String, figures: &Figures) {
        let [first, second] = self.lead.order(
            (figures.exclusive_s, figures.exclusive_estimated),
            (figures.inclusive_s, figures.inclusive_estimated),
        );
        let share = share(self.profile, first.0);
        self.table.row([
            if figures.open > 0 {
                name + " (open)"
            } else {
                name
            },
            time(first.0, first.1),
            percent(share),
            bar(share, BAR_WIDTH),
            time(second.0, second.1),
            count(figures.count),
            figures.min_s.map_or("-".to_owned(), seconds),
            figures.max_s.map_or("-".to_owned(), seconds),
            source,
        ]);
    }

    pub fn row_for_outside(&mut self) {
        let (time, share) = (
            seconds(self.profile.outside_s),
            share(self.profile, self.profile.outside_s),
        );
        let cells = [time.clone(), percent(share), bar(share, BAR_WIDTH), time];
        self.table
            .row([OUTSIDE.to_owned()].into_iter().chain(cells));
    }

    /// A row without figures.
    pub fn remark(&mut self, text: String) {
        self.table.row([text]);
    }

    pub fn render(&self, width: usize) -> String {
        self.table.render(width)
    }
}

impl Lead {
    fn order<T>(self, exclusive: T, inclusive: T) -> [T; 2] {
        match self {
            Self::Exclusive => [exclusive, inclusive],
            Self::Inclusive => [inclusive, exclusive],
        }
    }
}
