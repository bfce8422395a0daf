//! `report --traffic` and `--by partner`: what the ranks sent each other.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use console::Style;
use pilothouse_analysis::callers::Callers;
use pilothouse_analysis::profile::{Exchange, Figures, Link, Profile, Traffic, size_range};

use super::cells::{called_from, faint, label, left_out, time};
use super::choice::Choice;
use super::matrix;
use crate::commands::terminal::histogram::{Class, histogram};
use crate::commands::terminal::paragraph;
use crate::commands::terminal::quantities::{bar, bytes, count, counted};
use crate::commands::terminal::table::{Column, Table};

const BAR_WIDTH: usize = 10;
const NO_TRAFFIC: &str = "The run has no point-to-point messages.";

/// The sections of `--traffic`. `delays` goes beside the sizes.
pub fn sections(profile: &Profile, choice: &Choice, delays: String, width: usize) -> Vec<String> {
    let (traffic, callers) = (&profile.traffic, Callers::new(profile));
    let senders = traffic.senders.iter().map(|(&path, volume)| {
        let (count, sent) = (volume.count, volume.bytes);
        (
            path,
            Exchange {
                count,
                sent,
                received: 0,
            },
        )
    });
    let collectives = traffic
        .collectives
        .iter()
        .map(|(&path, &exchange)| (path, exchange));
    vec![
        match traffic.links.is_empty() {
            true => paragraph("", NO_TRAFFIC, width),
            false => matrix::render(&traffic.links, width),
        } + &*leftovers(traffic, width),
        sizes(traffic, width),
        delays,
        calls(
            profile,
            &callers,
            ["Sent by", "Messages"],
            senders,
            choice,
            width,
        ),
        calls(
            profile,
            &callers,
            ["Collective", "Calls"],
            collectives,
            choice,
            width,
        ),
        one_sided(traffic, choice, width),
    ]
}

fn leftovers(traffic: &Traffic, width: usize) -> String {
    let kinds = [
        (
            traffic.outside,
            "went to processes of another MPI_COMM_WORLD",
        ),
        (
            traffic.unattributed,
            "went to partners that are not recorded",
        ),
    ];
    let lines = kinds
        .iter()
        .filter(|(volume, _)| volume.count > 0)
        .map(|(volume, what)| {
            let (messages, size) = (
                counted(volume.count, "more message"),
                bytes(volume.bytes as f64),
            );
            paragraph("", &format!("{messages} ({size}) {what}."), width)
        });
    lines.collect()
}

/// A power of two, as people say it.
fn binary(size: u128) -> String {
    let unit = (size.max(1).ilog2() / 10) as usize;
    let units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    format!("{} {}", size >> (10 * unit), units[unit])
}

fn sizes(traffic: &Traffic, width: usize) -> String {
    let classes = traffic.sizes.iter().map(|(&class, volume)| {
        let (least, most) = size_range(class).into_inner();
        Class {
            name: match most {
                ..=1 => binary(most.into()),
                2..1024 => format!("{least} to {most} B"),
                _ => format!(
                    "{} to < {}",
                    binary(least.into()),
                    binary(u128::from(most) + 1)
                ),
            },
            count: volume.count,
            more: bytes(volume.bytes as f64),
        }
    });
    match &classes.collect::<Vec<_>>()[..] {
        [] => String::new(),
        classes => histogram(["Size", "Messages", "Bytes"], classes, width),
    }
}

/// A row for each routine and caller among `paths`.
fn calls(
    profile: &Profile,
    callers: &Callers,
    [title, unit]: [&str; 2],
    paths: impl Iterator<Item = (usize, Exchange)>,
    choice: &Choice,
    width: usize,
) -> String {
    let mut sums = BTreeMap::<_, (Exchange, Figures)>::new();
    for (path, exchange) in paths {
        let (region, caller) = (profile.paths[path].region, callers.of_path(path));
        if choice.admits_either(profile, Some(region), caller) {
            let (sum, figures) = sums.entry((region, caller)).or_default();
            sum.add(exchange);
            figures.add(&profile.paths[path].figures);
        }
    }
    let mut rows = Vec::from_iter(sums);
    rows.sort_by(|(_, (_, a)), (_, (_, b))| b.inclusive_s.total_cmp(&a.inclusive_s));
    let receives = rows.iter().any(|(_, (sum, _))| sum.received > 0);
    let mut table = Table::new([
        Column::text(title, 20),
        Column::number(unit).optional(5),
        Column::number("Sent"),
        Column::number("Received").optional(2),
        Column::number("Time").optional(4),
        Column::path("Source", 16).styled(faint()).optional(3),
    ]);
    for &((region, caller), (sum, figures)) in rows.iter().take(choice.rows()) {
        table.row([
            label(&profile.regions[region].region),
            count(sum.count),
            bytes(sum.sent as f64),
            if receives {
                bytes(sum.received as f64)
            } else {
                String::new()
            },
            time(figures.inclusive_s, figures.inclusive_estimated),
            caller
                .map(|caller| called_from(&profile.regions[caller].region))
                .unwrap_or_default(),
        ]);
    }
    finished(&table, rows.len(), "more place", choice, width)
}

/// The table, and how many of its `rows` were left out. Empty if there are none at all.
fn finished(table: &Table, rows: usize, noun: &str, choice: &Choice, width: usize) -> String {
    match rows.saturating_sub(choice.rows()) {
        _ if rows == 0 => String::new(),
        0 => table.render(width),
        hidden => table.render(width) + &*left_out(&counted(hidden as u64, noun), width),
    }
}

fn one_sided(traffic: &Traffic, choice: &Choice, width: usize) -> String {
    let mut pairs = Vec::from_iter(&traffic.one_sided);
    pairs.sort_by_key(|(_, sum)| Reverse(sum.sent.saturating_add(sum.received)));
    let mut table = Table::new([
        Column::number("One-sided from"),
        Column::number("To"),
        Column::number("Calls").optional(2),
        Column::number("Put").optional(3),
        Column::number("Got").optional(1),
    ]);
    for ((from, to), sum) in pairs.iter().take(choice.rows()) {
        let sizes = [sum.sent, sum.received].map(|size| bytes(size as f64));
        table.row(
            [from.to_string(), to.to_string(), count(sum.count)]
                .into_iter()
                .chain(sizes),
        );
    }
    finished(&table, pairs.len(), "more pair", choice, width)
}

/// Such as `2 not received`. Empty if all were matched.
pub fn unmatched(link: &Link) -> String {
    let kinds = [
        (link.not_received, "not received"),
        (link.not_sent, "without a recorded send"),
    ];
    let kinds = kinds.iter().filter(|(number, _)| *number > 0);
    let parts: Vec<_> = kinds
        .map(|(number, what)| format!("{} {what}", count(*number)))
        .collect();
    parts.join(", ")
}

/// The sections of `--by partner`.
pub fn partners(profile: &Profile, choice: &Choice, width: usize) -> Vec<String> {
    let traffic = &profile.traffic;
    let mut links = Vec::from_iter(&traffic.links);
    let is_matched = |link: &Link| link.not_received == 0 && link.not_sent == 0;
    links.sort_by_key(|link| {
        (
            is_matched(link),
            Reverse((link.sent.bytes, link.sent.count)),
        )
    });
    let most = links
        .iter()
        .map(|link| link.sent.bytes)
        .max()
        .unwrap_or(0)
        .max(1);
    let mut table = Table::new([
        Column::number("From"),
        Column::number("To"),
        Column::number("Messages").optional(3),
        Column::number("Bytes"),
        Column::bars(BAR_WIDTH).optional(0),
        Column::number("Mean size").optional(1),
        Column::text("Unmatched", 14)
            .styled(Style::new().yellow())
            .optional(4),
    ]);
    for link in links.iter().take(choice.rows()) {
        table.row([
            link.from.to_string(),
            link.to.to_string(),
            count(link.sent.count),
            bytes(link.sent.bytes as f64),
            bar(link.sent.bytes as f64 / most as f64, BAR_WIDTH),
            bytes(link.sent.bytes as f64 / link.sent.count.max(1) as f64),
            unmatched(link),
        ]);
    }
    let pairs = match links.len() {
        0 => paragraph("", NO_TRAFFIC, width),
        rows => finished(&table, rows, "more pair", choice, width),
    };
    vec![
        pairs + &*leftovers(traffic, width),
        one_sided(traffic, choice, width),
    ]
}
