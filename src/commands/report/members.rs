//! `report --by`: a row for each site, host, rank, process or thread.

use pilothouse_analysis::groups::{Group, GroupTotals, Level, Spread, groups};
use pilothouse_analysis::profile::Profile;

use super::cells::{OUTSIDE, label, left_out, time};
use super::choice::Choice;
use crate::commands::terminal::paragraph;
use crate::commands::terminal::quantities::{bar, bytes, count, counted, percent, plural, seconds};
use crate::commands::terminal::table::{Column, Table};

const BAR_WIDTH: usize = 10;

/// What a group is called after its level's word: `3`, or for a thread `3.1`, by rank and number.
pub struct Names<'a> {
    profile: &'a Profile,
    level: Level,
    /// The level that tells the run's processes apart.
    processes_by: Level,
}

impl<'a> Names<'a> {
    pub fn new(profile: &'a Profile, level: Level) -> Self {
        let mut pairs = profile.processes.windows(2);
        let processes_by = match Level::natural(profile) {
            _ if pairs.any(|pair| pair[0].rank == pair[1].rank) => Level::Process,
            natural => natural,
        };
        Self {
            profile,
            level,
            processes_by,
        }
    }

    pub fn title(&self) -> &'static str {
        match (self.level, self.processes_by) {
            (Level::Site, _) => "Site",
            (Level::Host, _) => "Host",
            (Level::Rank, _) => "Rank",
            (Level::Process, _) => "Pid",
            (Level::Thread, Level::Rank) => "Rank.thread",
            (Level::Thread, Level::Process) => "Pid.thread",
            (Level::Thread, _) => "Thread",
        }
    }

    pub fn of(&self, group: &Group) -> String {
        let process = &self.profile.processes[group.processes[0]];
        let number = || self.profile.threads[group.threads[0]].number;
        match (self.level, self.processes_by) {
            (Level::Site, _) if process.site.is_empty() => "(none)".to_owned(),
            (Level::Site, _) => process.site.clone(),
            (Level::Host, _) => process.host.clone(),
            (Level::Rank, _) => process.rank.to_string(),
            (Level::Process, _) => process.pid.to_string(),
            (Level::Thread, Level::Rank) => format!("{}.{}", process.rank, number()),
            (Level::Thread, Level::Process) => format!("{}.{}", process.pid, number()),
            (Level::Thread, _) => number().to_string(),
        }
    }

    /// Such as `rank 3`.
    pub fn in_full(&self, group: &Group) -> String {
        format!("{} {}", self.level.word(), self.of(group))
    }
}

/// A column of figures. It is left out if they are all 0.
struct Figure {
    title: &'static str,
    importance: u8,
    of: fn(&GroupTotals) -> Option<f64>,
    shown: fn(f64) -> String,
}

#[rustfmt::skip]
const FIGURES: [Figure; 10] = [
    Figure { title: "Wall", importance: 9, of: |own| Some(own.wall_s), shown: seconds },
    Figure { title: "CPU", importance: 9, of: |own| own.cpu_s, shown: seconds },
    Figure { title: "MPI", importance: 8, of: |own| Some(own.mpi_s), shown: seconds },
    Figure { title: "Barrier", importance: 8, of: |own| Some(own.barrier_s), shown: seconds },
    Figure { title: "Locks", importance: 7, of: |own| Some(own.lock_s), shown: seconds },
    Figure { title: "I/O", importance: 6, of: |own| Some(own.io_s), shown: seconds },
    Figure { title: "Sent", importance: 3, of: |own| Some(own.moved.sent.bytes as f64), shown: bytes },
    Figure { title: "Read", importance: 1, of: |own| Some(own.moved.io.read_bytes as f64), shown: bytes },
    Figure { title: "Written", importance: 1, of: |own| Some(own.moved.io.written_bytes as f64), shown: bytes },
    Figure { title: "Memory", importance: 2, of: |own| Some(own.peak_resident_bytes? as f64), shown: bytes },
];

/// The time that the table leads with: a group's work, or its time in the regions that were chosen.
fn lead_s(profile: &Profile, group: &Group, totals: &GroupTotals, choice: &Choice) -> (f64, bool) {
    let uses = choice.uses(profile, group);
    let estimated = uses.iter().any(|used| used.estimated);
    match choice.is_narrowed() {
        true => (
            uses.iter().fold(0.0, |sum, used| sum + used.exclusive_s),
            estimated,
        ),
        false => (totals.work_s, false),
    }
}

fn costliest(profile: &Profile, group: &Group, totals: &GroupTotals, choice: &Choice) -> String {
    let uses = choice.uses(profile, group).into_iter();
    match uses.max_by(|a, b| a.exclusive_s.total_cmp(&b.exclusive_s)) {
        Some(used) if choice.is_narrowed() || used.exclusive_s >= totals.outside_s => {
            label(&profile.regions[used.region as usize].region)
        }
        _ if totals.outside_s > 0.0 && !choice.is_narrowed() => OUTSIDE.to_owned(),
        _ => String::new(),
    }
}

pub fn render(profile: &Profile, level: Level, choice: &Choice, width: usize) -> String {
    let (groups, names) = (groups(profile, level), Names::new(profile, level));
    let totals: Vec<_> = groups.iter().map(|group| group.totals(profile)).collect();
    let leads = groups
        .iter()
        .zip(&totals)
        .map(|(group, totals)| lead_s(profile, group, totals, choice));
    let leads: Vec<_> = leads.collect();
    let spread = Spread::of(leads.iter().map(|&(time_s, _)| time_s));
    let is_used = |figure: &&Figure| totals.iter().any(|own| (figure.of)(own) > Some(0.0));
    let applies = |figure: &&Figure| level < Level::Thread || figure.title != "Memory";
    let figures: Vec<_> = FIGURES.iter().filter(is_used).filter(applies).collect();

    let lead = if choice.is_narrowed() {
        "Chosen"
    } else {
        "Work"
    };
    let mut columns = vec![
        Column::text(names.title(), 12),
        Column::text(
            if level < Level::Rank {
                "Processes"
            } else {
                "Host"
            },
            9,
        )
        .optional(4),
        Column::number(lead),
        Column::bars(BAR_WIDTH).optional(5),
    ];
    columns.extend(
        figures
            .iter()
            .map(|figure| Column::number(figure.title).optional(figure.importance)),
    );
    columns.push(Column::text("Most time in", 16).optional(4));
    let mut table = Table::new(columns);

    let has_hosts = profile
        .processes
        .iter()
        .any(|process| process.host != profile.processes[0].host);
    let (order, hidden) = extremes(&leads, choice.rows());
    for index in order {
        let Some(index) = index else {
            table.row(["…".to_owned()]);
            continue;
        };
        let (group, own, (time_s, estimated)) = (&groups[index], &totals[index], leads[index]);
        let place = match level {
            Level::Site | Level::Host => count(group.processes.len() as u64),
            _ if has_hosts => profile.processes[group.processes[0]].host.clone(),
            _ => String::new(),
        };
        let share = if time_s > 0.0 {
            time_s / spread.max_s
        } else {
            0.0
        };
        let first = [
            names.of(group),
            place,
            time(time_s, estimated),
            bar(share, BAR_WIDTH),
        ];
        let cells = figures
            .iter()
            .map(|figure| (figure.of)(own).map_or("-".to_owned(), figure.shown));
        table.row(
            first
                .into_iter()
                .chain(cells)
                .chain([costliest(profile, group, own, choice)]),
        );
    }
    if groups.len() > 1 {
        let first = [
            "mean".to_owned(),
            String::new(),
            seconds(spread.mean_s),
            String::new(),
        ];
        let mean = |figure: &&Figure| {
            let known: Vec<_> = totals.iter().filter_map(figure.of).collect();
            (figure.shown)(known.iter().sum::<f64>() / known.len() as f64)
        };
        table.row(first.into_iter().chain(figures.iter().map(mean)));
    }

    let mut result = table.render(width);
    if hidden > 0 {
        let between = counted(hidden as u64, &format!("more {}", level.word()));
        result += &left_out(&format!("{between} between these"), width);
    }
    let mut text = match choice.is_narrowed() {
        true => "Chosen is the exclusive time of the regions that match.".to_owned(),
        false => "Work is all time but MPI, I/O, barriers and locks.".to_owned(),
    };
    if groups.len() > 1 && spread.max_s > 0.0 {
        text += &format!(
            " Its imbalance over {} is {}, and {} has the most.",
            plural(level.word()),
            percent(spread.imbalance()),
            names.in_full(&groups[spread.slowest])
        );
    }
    result + "\n" + &*paragraph("", &text, width)
}

/// All rows in their order if they fit. Else those with most and with least, around a `None`, and
/// how many are left out.
fn extremes(leads: &[(f64, bool)], rows: usize) -> (Vec<Option<usize>>, usize) {
    let mut order: Vec<_> = (0..leads.len()).collect();
    let hidden = leads.len().saturating_sub(rows);
    if hidden > 0 {
        order.sort_by(|&a, &b| leads[b].0.total_cmp(&leads[a].0));
    }
    let mut order: Vec<_> = order.into_iter().map(Some).collect();
    if hidden > 0 {
        let top = rows - rows / 3;
        order.splice(top..top + hidden, [None]);
    }
    (order, hidden)
}
