//! The views that are tables.

use std::collections::BTreeMap;

use console::{Style, style};
use pilothouse_analysis::quantities::{bar, percent, seconds};
use pilothouse_findings::{
    Analysis, Class, CriticalRegion, Efficiency, Interval, Scaling, ScalingPoint, ranks_named,
};

use super::By;
use super::findings::title;
use crate::commands::terminal::paragraph;
use crate::commands::terminal::table::{Column, Table};

const BAR: usize = 10;

fn bars() -> Column {
    Column::bars(BAR).optional(0)
}

fn source() -> Column {
    Column::path("Source", 12)
        .styled(Style::new().dim())
        .optional(1)
}

pub fn signed(time_s: f64) -> String {
    format!(
        "{}{}",
        if time_s < 0.0 { "-" } else { "" },
        seconds(time_s.abs())
    )
}

/// A table of the first `most` of `rows`.
pub fn table(columns: Vec<Column>, rows: Vec<Vec<String>>, most: usize, width: usize) -> String {
    let (mut table, more) = (Table::new(columns), rows.len().saturating_sub(most));
    rows.into_iter().take(most).for_each(|row| table.row(row));
    let rest = style(format!("… {more} more (--all shows them)")).dim();
    match more {
        0 => table.render(width),
        _ => format!("{}{rest}\n", table.render(width)),
    }
}

pub(super) fn grouped(analysis: &Analysis, by: By, most: usize, width: usize) -> String {
    // For each group: its seconds, and the largest finding in it with its own.
    let mut groups = BTreeMap::<(u32, String), (f64, f64, String)>::new();
    let mut add = |key, time_s: f64, largest: String| {
        let group = groups.entry(key).or_default();
        group.0 += time_s;
        if time_s > group.1 {
            (group.1, group.2) = (time_s, largest);
        }
    };
    for finding in analysis.findings.iter().filter(|it| it.part_of.is_none()) {
        match by {
            By::Property => add(
                (0, finding.title.clone()),
                finding.seconds,
                finding.place.to_string(),
            ),
            By::Region => add(
                (0, finding.place.name().into()),
                finding.seconds,
                title(finding),
            ),
            By::Rank => {
                for losers in &finding.losers {
                    let each_s = losers.seconds / losers.ranks.len() as f64;
                    losers.ranks.iter().for_each(|&rank| {
                        add((rank, ranks_named(&[rank])), each_s, title(finding))
                    });
                }
            }
        }
    }
    if groups.is_empty() {
        return "There are no findings.\n".into();
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
    let whole_s = analysis.run.total_s
        / if by == By::Rank {
            analysis.run.ranks as f64
        } else {
            1.0
        };
    let row = |((rank, name), (lost_s, _, largest)): ((u32, String), (f64, f64, String))| {
        let caused = analysis.findings.iter().filter(|it| {
            by == By::Rank
                && it.part_of.is_none()
                && !it.why.is_empty()
                && it.cause.ranks.contains(&rank)
        });
        let caused = caused
            .map(|it| it.seconds * it.cause.share / it.cause.ranks.len() as f64)
            .reduce(|a, b| a + b);
        let share = lost_s / whole_s;
        vec![
            name,
            seconds(lost_s),
            percent(share),
            bar(share, BAR),
            caused.map_or(String::new(), seconds),
            largest,
        ]
    };
    let name = ["Property", "Region", "Rank"][by as usize];
    let columns = vec![
        Column::text(name, 12),
        Column::number("Lost"),
        Column::number("Share"),
        bars(),
        Column::number("Caused"),
        Column::text("Most by", 20),
    ];
    table(columns, groups.into_iter().map(row).collect(), most, width)
}

pub fn classes(analysis: &Analysis, width: usize) -> String {
    let (overheads, whole) = (&analysis.overheads, &analysis.overheads.whole);
    let first = if overheads.against_sequential {
        "sequential time"
    } else {
        "own work"
    };
    let classes = Class::ALL.map(|class| (class.title(), whole.of(class)));
    let rows = [(first.to_owned(), whole.useful_s)]
        .into_iter()
        .chain(classes)
        .chain([("all".into(), whole.time_s)]);
    let row = |(name, time_s): (String, f64)| {
        let share = time_s / whole.time_s;
        vec![name, signed(time_s), percent(share), bar(share, BAR)]
    };
    let columns = vec![
        Column::text("Class", 22),
        Column::number("Time"),
        Column::number("Share"),
        bars(),
    ];
    table(columns, rows.map(row).collect(), usize::MAX, width)
}

pub fn overheads(analysis: &Analysis, class: Option<Class>, most: usize, width: usize) -> String {
    let mut regions: Vec<_> = analysis.overheads.regions.iter().collect();
    let (mut columns, mut rows) = (vec![Column::text("Region", 12)], Vec::new());
    if let Some(class) = class {
        regions.retain(|it| it.breakdown.of(class).abs() >= 1e-9);
        if regions.is_empty() {
            return format!("No region has {}.\n", class.title());
        }
        regions.sort_by(|a, b| b.breakdown.of(class).total_cmp(&a.breakdown.of(class)));
        columns.extend([
            Column::number(&class.title()),
            Column::number("Of the class"),
            bars(),
        ]);
        let all_s: f64 = regions.iter().map(|it| it.breakdown.of(class).abs()).sum();
        for region in regions {
            let (own_s, place) = (region.breakdown.of(class), &region.place);
            let share = own_s.abs() / all_s;
            rows.push(vec![
                place.region.clone(),
                signed(own_s),
                percent(share),
                bar(share, BAR),
                place.position(),
            ]);
        }
    } else {
        let titles = [
            "Time",
            "Useful",
            "Movement",
            "Sync",
            "Control",
            "Additional",
            "Loss",
            "Unidentified",
        ];
        columns.extend(titles.map(Column::number));
        for region in regions {
            let own = &region.breakdown;
            let cell = |time_s: f64| {
                if time_s.abs() < 1e-9 {
                    String::new()
                } else {
                    signed(time_s)
                }
            };
            let times = [own.time_s, own.useful_s]
                .into_iter()
                .chain(own.classes)
                .map(cell);
            rows.push(
                [region.place.region.clone()]
                    .into_iter()
                    .chain(times)
                    .chain([region.place.position()])
                    .collect(),
            );
        }
    }
    columns.push(source());
    table(columns, rows, most, width)
}

fn efficiencies(names: [&str; 2], rows: Vec<([String; 2], Efficiency)>, width: usize) -> String {
    let mut columns = vec![
        Column::text(names[0], 10),
        Column::number(names[1]),
        Column::number("Parallel"),
        bars(),
    ];
    columns.extend(["Balance", "Communication"].map(Column::number));
    columns.extend(
        ["Serialisation", "Transfer", "MPI", "OpenMP"].map(|it| Column::number(it).optional(2)),
    );
    let row = |(names, it): ([String; 2], Efficiency)| {
        let known = [
            percent(it.parallel),
            bar(it.parallel, BAR),
            percent(it.load_balance),
            percent(it.communication),
        ];
        let further = [it.serialisation, it.transfer, it.mpi, it.openmp]
            .map(|it| it.map_or(String::new(), percent));
        names.into_iter().chain(known).chain(further).collect()
    };
    table(
        columns,
        rows.into_iter().map(row).collect(),
        usize::MAX,
        width,
    )
}

pub fn phases(analysis: &Analysis, width: usize) -> String {
    let mut rows = vec![(
        ["whole run".into(), seconds(analysis.run.time_s)],
        analysis.efficiency,
    )];
    rows.extend(
        analysis
            .phases
            .iter()
            .map(|it| ([it.name.clone(), seconds(it.time_s)], it.efficiency)),
    );
    efficiencies(["Phase", "Time"], rows, width)
}

/// Neighbouring intervals are joined, so that there are at most `most`.
pub fn over_time(analysis: &Analysis, most: usize, width: usize) -> String {
    let intervals = &analysis.over_time;
    if intervals.len() < 2 {
        return String::new();
    }
    let joined = intervals
        .chunks(intervals.len().div_ceil(most.max(1)))
        .map(|chunk| {
            let whole = Interval::joined(chunk);
            (
                [seconds(whole.start_s), seconds(whole.end_s)],
                whole.efficiency,
            )
        });
    efficiencies(["From", "To"], joined.collect(), width)
}

pub fn critical_path(analysis: &Analysis, most: usize, width: usize) -> String {
    if analysis.critical_path.is_empty() {
        return paragraph(
            "",
            "The critical path needs a whole trace: `pilothouse run --mode trace`.",
            width,
        );
    }
    let row = |it: &CriticalRegion| {
        let share = it.seconds / analysis.run.time_s;
        let name = match &it.place.procedure {
            Some(procedure) if *procedure != it.place.region => {
                format!("{procedure}: {}", it.place.region)
            }
            _ => it.place.region.clone(),
        };
        let times = [
            seconds(it.seconds),
            percent(share),
            bar(share, BAR),
            seconds(it.excess_s),
        ];
        [name]
            .into_iter()
            .chain(times)
            .chain([ranks_named(&it.ranks), it.place.position()])
            .collect()
    };
    let columns = vec![
        Column::text("On the critical path", 16),
        Column::number("Time"),
        Column::number("Share"),
        bars(),
        Column::number("Above mean"),
        Column::text("Mostly on", 10),
        source(),
    ];
    table(
        columns,
        analysis.critical_path.iter().map(row).collect(),
        most,
        width,
    )
}

pub fn scaling(scaling: &Scaling, most: usize, width: usize) -> String {
    let mut columns = vec![Column::text("Region", 12)];
    for (at, run) in scaling.runs.iter().enumerate() {
        let is_last = at + 1 == scaling.runs.len();
        let further = |title| {
            if is_last {
                Column::number(title)
            } else {
                Column::number(title).optional(1)
            }
        };
        columns.extend([
            Column::number(&format!("On {}", run.processors)),
            further("Speed-up"),
            further("Efficiency"),
        ]);
    }
    let row = |name: &str, points: Vec<ScalingPoint>| {
        let cells = points.into_iter().enumerate().flat_map(|(at, it)| {
            let ratio = |ratio: Option<f64>, show: fn(f64) -> String| {
                ratio.filter(|_| at > 0).map_or(String::new(), show)
            };
            [
                seconds(it.time_s),
                ratio(it.speedup, |it| format!("{it:.2}")),
                ratio(it.efficiency, percent),
            ]
        });
        [name.to_owned()].into_iter().chain(cells).collect()
    };
    let whole = row(
        "whole run",
        scaling.runs.iter().map(|it| it.point).collect(),
    );
    let regions = scaling
        .regions
        .iter()
        .map(|it| row(&it.name, it.runs.clone()));
    table(
        columns,
        [whole].into_iter().chain(regions).collect(),
        most.saturating_add(1),
        width,
    )
}
