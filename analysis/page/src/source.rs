//! The lines of source that the page holds, the links to them, and their listing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use maud::{Markup, html};
use pilothouse_analysis::catalog::{File, Region};
use pilothouse_analysis::highlight::{Class, Syntax, highlight};
use pilothouse_analysis::labels::{position, short_label};
use pilothouse_analysis::profile::{Profile, RegionProfile};
use pilothouse_analysis::quantities::{count, counted, percent};
use pilothouse_analysis::sources::lines_from;
use pilothouse_findings::{Analysis, Place};
use pilothouse_format::paths::base_name;
use pilothouse_format::records::Record;
use pilothouse_format::run::{OpenError, read_records};

use crate::findings;
use crate::regions::marked_seconds;
use crate::widgets::{absence, bar, clipped, first_few, sentence, share};

const MOST_FILES: usize = 80;
const MOST_LINES: usize = 8000;
const LONGEST_LINE: usize = 240;
/// A file of at most so many lines is shown whole, if there is room.
const SHORT_FILE: usize = 1000;
/// The lines around a region or a finding, in a file that is not.
const BEFORE: u32 = 4;
const AFTER: u32 = 10;

struct Listing<'a> {
    file: &'a File,
    lines: Vec<Vec<(Class, String)>>,
    shown: BTreeSet<u32>,
}

pub struct Sources<'a> {
    /// The most important first.
    listings: Vec<Listing<'a>>,
    /// Files that are neither in the run nor on the disk.
    missing: usize,
}

impl<'a> Sources<'a> {
    /// The lines of the findings come first, and then those of the `listed` regions, in their order.
    pub fn choose(
        run: &Path,
        profile: &'a Profile,
        analysis: &Analysis,
        listed: &[&'a RegionProfile],
    ) -> Result<Self, OpenError> {
        let files: HashMap<_, _> = (profile.regions.iter())
            .map(|it| (it.region.file.path.as_str(), &*it.region.file))
            .collect();
        let places = findings::shown(analysis).flat_map(|(_, it)| [&it.place, &it.cause.place]);
        let wanted: Vec<_> = places
            .filter_map(|it| Some((*files.get(it.file.as_deref()?)?, it.line?)))
            .chain(listed.iter().map(|it| (&*it.region.file, it.region.line)))
            .filter(|&(_, line)| line > 0)
            .collect();
        let mut chosen = Vec::<&File>::new();
        for &(file, _) in &wanted {
            let is_new = chosen.iter().all(|known| !is_same(known, file));
            chosen.extend((is_new && chosen.len() < MOST_FILES).then_some(file));
        }
        let mut copies = HashMap::new();
        read_records(
            run,
            |kind| kind == "source",
            |record| match record {
                Record::Source(it) if chosen.iter().any(|file| file.hash == it.hash) => {
                    copies.insert(it.hash, it.text);
                }
                _ => {}
            },
        )?;
        let read = |file: &&'a File| Listing::read(file, copies.get(&file.hash).cloned());
        let mut listings: Vec<_> = chosen.iter().filter_map(read).collect();
        let mut room = MOST_LINES;
        for (file, line) in wanted {
            if let Some(listing) = listings.iter_mut().find(|it| is_same(it.file, file)) {
                listing.show(
                    line.saturating_sub(BEFORE),
                    line.saturating_add(AFTER),
                    &mut room,
                );
            }
        }
        for listing in listings
            .iter_mut()
            .filter(|it| it.lines.len() <= SHORT_FILE)
        {
            listing.show(1, u32::MAX, &mut room);
        }
        let missing = chosen.len() - listings.len();
        listings.retain(|it| !it.shown.is_empty());
        Ok(Self { listings, missing })
    }

    fn find(&self, path: &str, line: u32) -> Option<(usize, &Listing<'_>)> {
        let mut all = self.listings.iter().enumerate();
        all.find(|(_, it)| it.file.path == path && it.shown.contains(&line))
    }

    fn link(&self, path: &str, line: u32) -> Option<String> {
        self.find(path, line)
            .map(|(at, _)| format!("#line-{at}-{line}"))
    }

    pub fn link_of(&self, region: &Region) -> Option<String> {
        self.link(&region.file.path, region.line)
    }

    pub fn position_of(&self, region: &Region) -> Markup {
        linked(&position(region), self.link_of(region))
    }

    /// Its words, and its link if the page has that line.
    fn locate(&self, place: &Place) -> Option<(String, Option<String>)> {
        let (path, line) = place.file.as_deref().zip(place.line)?;
        let name = base_name(path);
        Some((format!("{name}:{line}"), self.link(path, line)))
    }

    pub fn position(&self, place: &Place) -> Markup {
        let located = self.locate(place);
        located
            .map(|(words, link)| linked(&words, link))
            .unwrap_or_default()
    }

    /// A sentence, with a link where it names `place`, or else after it.
    pub fn with_link(&self, text: &str, place: &Place) -> Markup {
        let Some((words, Some(link))) = self.locate(place) else {
            return sentence(text);
        };
        let (before, after) = text.split_once(&words).unwrap_or((text, ""));
        html! { (sentence(before)) @if before == text { " " } a href=(link) { (words) } (sentence(after)) }
    }

    /// With the names of its region and its procedure.
    pub fn place(&self, place: &Place) -> Markup {
        let name = match &place.procedure {
            Some(procedure) if place.region.is_empty() => procedure.clone(),
            Some(procedure) if !place.region.starts_with(procedure) => {
                format!("{procedure}: {}", place.region)
            }
            _ => place.region.clone(),
        };
        html! { code { (clipped(&name, 200)) } " " (self.position(place)) }
    }

    /// The line of `place`, between its neighbours.
    pub fn excerpt(&self, place: &Place) -> Markup {
        let line = place.line.unwrap_or(0);
        html! {
            @if let Some((_, listing)) = place.file.as_ref().and_then(|path| self.find(path, line)) {
                div.scroll { table.listing {
                    @for &at in listing.shown.range(line.saturating_sub(2)..=line + 2) {
                        tr.marked[at == line] { td.line { (at) } td.code { (listing.code(at)) } }
                    }
                } }
            }
        }
    }

    pub fn render(&self, profile: &Profile, analysis: &Analysis) -> Markup {
        let render = |(at, listing): (usize, &Listing)| listing.render(at, profile, analysis);
        html! {
            @if self.listings.is_empty() && self.missing == 0 {
                (absence("The run names no source: it was imported, or the program was not built with `pilothouse cc`."))
            }
            (first_few(&Vec::from_iter(self.listings.iter().enumerate().map(render)), "file"))
            @if self.missing > 0 {
                (absence(&format!("Left out: {} of which the run has no copy.", counted(self.missing as u64, "file"))))
            }
        }
    }
}

/// A header is one file, in whichever folder the compiler ran.
fn is_same(a: &File, b: &File) -> bool {
    a.hash == b.hash && a.path == b.path
}

fn linked(text: &str, link: Option<String>) -> Markup {
    let text = clipped(text, 200);
    html! { @if let Some(link) = link { a.place href=(link) { (text) } } @else { span.place { (text) } } }
}

impl<'a> Listing<'a> {
    fn read(file: &'a File, copy: Option<Vec<u8>>) -> Option<Self> {
        let lines = lines_from(copy, file)?;
        let is_fortran = lines.iter().any(|line| {
            let line = line.trim_start().to_ascii_lowercase();
            line.starts_with("end ") || line.starts_with("call ")
        });
        let lines = highlight(Syntax::of(&file.path, is_fortran, &lines), &lines);
        let shown = BTreeSet::new();
        Some(Self { file, lines, shown })
    }

    /// Adds these lines, if there is `room` for all of them.
    fn show(&mut self, first: u32, last: u32, room: &mut usize) {
        let lines = first.max(1)..=last.min(self.lines.len() as u32);
        let new: Vec<_> = lines.filter(|line| !self.shown.contains(line)).collect();
        if let Some(left) = room.checked_sub(new.len()) {
            *room = left;
            self.shown.extend(new);
        }
    }

    fn code(&self, line: u32) -> Markup {
        let pieces = self.lines[line as usize - 1].iter();
        let fitting = pieces.scan(LONGEST_LINE, |room, (class, text)| {
            let shown = (*room > 0).then(|| (class, clipped(text, *room)));
            *room = room.saturating_sub(text.chars().count());
            shown
        });
        html! {
            @for (class, text) in fitting {
                @match class {
                    Class::Plain => (text),
                    Class::Keyword => b { (text) },
                    Class::Type => b.type { (text) },
                    Class::Number | Class::Text => i.literal { (text) },
                    Class::Comment => i { (text) },
                    Class::Directive => b.directive { (text) },
                }
            }
        }
    }

    /// In its own code, and in the libraries that it calls.
    fn time_s(&self, profile: &Profile) -> f64 {
        let (mut is_here, mut time_s) = (Vec::new(), 0.0);
        for path in &profile.paths {
            let region = &profile.regions[path.region].region;
            let counts = match region.line {
                0 => path.parent.is_some_and(|parent| is_here[parent]),
                _ => is_same(&region.file, self.file),
            };
            time_s += if counts {
                path.figures.exclusive_s
            } else {
                0.0
            };
            is_here.push(counts);
        }
        time_s
    }

    fn render(&self, index: usize, profile: &Profile, analysis: &Analysis) -> Markup {
        let mut on_line = BTreeMap::<u32, &RegionProfile>::new();
        for ran in (profile.regions.iter()).filter(|it| is_same(&it.region.file, self.file)) {
            let longest = on_line.entry(ran.region.line).or_insert(ran);
            if ran.figures.inclusive_s > longest.figures.inclusive_s {
                *longest = ran;
            }
        }
        let most_s = (on_line.values()).fold(0.0, |most, it| it.figures.inclusive_s.max(most));
        let mut marks = BTreeMap::<u32, Vec<_>>::new();
        for (at, finding) in findings::shown(analysis) {
            let is_own_cause = finding.cause.place == finding.place;
            let cause = (!is_own_cause).then_some((&finding.cause.place, "Causes: "));
            for (place, lead) in [(&finding.place, "")].into_iter().chain(cause) {
                if let Some(line) = place
                    .line
                    .filter(|_| place.file.as_ref() == Some(&self.file.path))
                {
                    marks.entry(line).or_default().push(html! {
                        a.badge href={ "#finding-" (at) } { (lead) (finding.title) " " (percent(finding.severity)) }
                    });
                }
            }
        }
        html! {
            details.fold.file open[index == 0] {
                summary {
                    code { (clipped(self.file.path.trim_start_matches("../"), 200)) }
                    span.faint { (percent(share(self.time_s(profile), profile.total_s()))) " of the time" }
                }
                div.scroll.long { table.listing {
                    thead { tr { th { "Count" } th { "Inclusive" } th { "Exclusive" } th {} th { "Line" } th {} } }
                    tbody { @for &line in &self.shown {
                        @let is_after_gap = line > 1 && !self.shown.contains(&(line - 1));
                        tr id={ "line-" (index) "-" (line) } .gap[is_after_gap] .marked[marks.contains_key(&line)] {
                            @if let Some(RegionProfile { region, figures, .. }) = on_line.get(&line) {
                                td data-tip=(clipped(&short_label(region), 100)) { (count(figures.count)) }
                                td { (marked_seconds(figures.inclusive_s, figures.inclusive_estimated)) }
                                td { (marked_seconds(figures.exclusive_s, figures.exclusive_estimated)) }
                                td { (bar("k0", share(figures.inclusive_s, most_s))) }
                            } @else { td {} td {} td {} td {} }
                            td.line { (line) }
                            td.code { (self.code(line)) @for mark in marks.get(&line).into_iter().flatten() { (mark) } }
                        }
                    } }
                } }
            }
        }
    }
}
