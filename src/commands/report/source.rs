//! `report --source`: a file's text, with figures beside its lines.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::{anyhow, bail};
use console::style;
use pilothouse_analysis::catalog::{File, Region};
use pilothouse_analysis::highlight::expand_tabs;
use pilothouse_analysis::profile::{Figures, Profile, Reading};
use pilothouse_analysis::ratios::ratios;
use pilothouse_analysis::sources::{files_named, lines_of};
use pilothouse_format::paths::normalized;
use serde::Serialize;

use super::cells::{faint, share, short_label, time};
use super::json::{Counters, Row};
use crate::commands::terminal::printable;
use crate::commands::terminal::quantities::{bar, count, percent};
use crate::commands::terminal::table::{Column, Table};

const BAR_WIDTH: usize = 5;

pub struct Listing<'a> {
    profile: &'a Profile,
    file: &'a File,
    lines: Vec<String>,
    /// The probed regions that start on each line, outermost first.
    regions: BTreeMap<u32, Vec<Probed<'a>>>,
}

type Probed<'a> = (&'a Region, Figures, &'a [Reading]);

#[derive(Serialize)]
pub struct Json<'a> {
    complete: bool,
    file: &'a File,
    lines: Vec<Line<'a>>,
}

#[derive(Serialize)]
struct Line<'a> {
    line: u32,
    text: &'a str,
    regions: Vec<Row<'a>>,
}

impl<'a> Listing<'a> {
    pub fn find(run: &Path, profile: &'a Profile, name: &Path) -> anyhow::Result<Self> {
        let file = choose_file(profile, name)?;
        let lines = lines_of(run, file)?.ok_or_else(|| {
            let path = printable(&file.full_path().to_string_lossy());
            anyhow!("the run has no copy of `{path}`, and that file is gone or has changed since it was compiled\n  rebuild the program and run it again")
        })?;
        let ran: HashMap<_, _> = profile
            .regions
            .iter()
            .map(|ran| (ran.key, (ran.figures, &ran.counters[..])))
            .collect();
        let is_here =
            |other: &File| other.hash == file.hash && other.base_name() == file.base_name();
        let mut regions = BTreeMap::<_, Vec<_>>::new();
        for (key, region) in profile
            .catalog
            .probed()
            .filter(|(_, region)| is_here(&region.file))
        {
            let (figures, counters) = ran.get(&key).copied().unwrap_or_default();
            regions
                .entry(region.line)
                .or_default()
                .push((region, figures, counters));
        }
        for on_line in regions.values_mut() {
            on_line.sort_by(|(a, of_a, _), (b, of_b, _)| {
                a.kind
                    .cmp(&b.kind)
                    .then(of_b.inclusive_s.total_cmp(&of_a.inclusive_s))
                    .then(a.name.cmp(&b.name))
            });
        }
        Ok(Self {
            profile,
            file,
            lines,
            regions,
        })
    }

    fn numbered(&self) -> impl Iterator<Item = (u32, &str, &[Probed<'a>])> {
        (1..).zip(&self.lines).map(|(line, text)| {
            (
                line,
                text.as_str(),
                self.regions.get(&line).map_or(&[][..], Vec::as_slice),
            )
        })
    }

    pub fn to_json(&self) -> Json<'_> {
        let ratios = ratios(&self.profile.counters);
        let lines = self.numbered().map(|(line, text, regions)| {
            let regions = regions.iter().map(|&(region, figures, counters)| {
                Row::new(
                    region,
                    figures,
                    Counters::new(self.profile, &ratios, counters),
                )
            });
            Line {
                line,
                text,
                regions: regions.collect(),
            }
        });
        Json {
            complete: self.profile.is_complete(),
            file: self.file,
            lines: lines.collect(),
        }
    }

    pub fn render(&self, width: usize) -> String {
        let mut table = Table::new([
            Column::number("Count").optional(3),
            Column::number("Inclusive"),
            Column::number("Exclusive").optional(2),
            Column::number("Share").optional(1),
            Column::bars(BAR_WIDTH).optional(1),
            Column::number("Line").styled(faint()),
            Column::whole("", (width / 2).min(width - 20)),
        ]);
        for (line, text, regions) in self.numbered() {
            let text = expand_tabs(text.trim_end(), console::measure_text_width);
            let indent = " ".repeat(text.len() - text.trim_start_matches(' ').len());
            let figures = regions
                .first()
                .map(|(_, figures, _)| self.cells(figures))
                .unwrap_or_default();
            table.row(figures.into_iter().chain([line.to_string(), text]));
            for (region, figures, _) in regions
                .iter()
                .skip(1)
                .filter(|(_, figures, _)| figures.count > 0)
            {
                let text = format!("{indent}↳ {}", short_label(region));
                table.row(self.cells(figures).into_iter().chain([String::new(), text]));
            }
        }
        format!(
            "{}\n{}",
            style(printable(&self.file.path)).bold(),
            table.render(width)
        )
    }

    fn cells(&self, figures: &Figures) -> [String; 5] {
        if *figures == Figures::default() {
            return ["0", "", "", "", ""].map(str::to_owned);
        }
        let share = share(self.profile, figures.inclusive_s);
        [
            count(figures.count),
            time(figures.inclusive_s, figures.inclusive_estimated),
            time(figures.exclusive_s, figures.exclusive_estimated),
            percent(share),
            bar(share, BAR_WIDTH),
        ]
    }
}

fn choose_file<'a>(profile: &'a Profile, name: &Path) -> anyhow::Result<&'a File> {
    const LISTED: usize = 20;
    let list = |paths: BTreeSet<String>| {
        let more = (paths.len() > LISTED).then(|| format!("… and {} more", paths.len() - LISTED));
        let lines = paths.into_iter().take(LISTED).chain(more);
        lines
            .map(|path| format!("\n    {}", printable(&path)))
            .collect::<String>()
    };
    let files = files_named(&profile.catalog, name);
    let full_path = |file: &&File| normalized(&file.full_path()).to_string_lossy().into_owned();
    let paths: BTreeSet<_> = files.iter().map(full_path).collect();
    let name = name.display();
    if paths.len() > 1 {
        bail!(
            "`{name}` fits several of the run's source files\n  give more of the path:{}",
            list(paths)
        );
    }
    // Objects built at different times can hold different versions of one header.
    let time_in = |file: &File| {
        let inside = profile
            .regions
            .iter()
            .filter(|ran| ran.region.file.hash == file.hash);
        inside.map(|ran| ran.figures.exclusive_s).sum::<f64>()
    };
    files
        .into_iter()
        .max_by(|a, b| time_in(a).total_cmp(&time_in(b)))
        .ok_or_else(|| {
            match list(
                profile
                    .catalog
                    .files()
                    .map(|file| file.path.clone())
                    .collect(),
            ) {
                known if known.is_empty() => {
                    anyhow!("the run has no source files: no program with probes ran")
                }
                known => anyhow!("the run has no source file `{name}`\n  it has:{known}"),
            }
        })
}
