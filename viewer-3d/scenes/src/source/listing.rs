//! One source file, with the procedures, loops and calls that start on each line.

use std::collections::BTreeMap;

use pilothouse_analysis::catalog::{File, RegionKind};
use pilothouse_analysis::highlight::{Class, Syntax, highlight};
use pilothouse_analysis::profile::Profile;
use pilothouse_analysis::sources::files_named;
use pilothouse_format::unit::{Language, Span, Unit};
use pilothouse_plan::Rules;
use pilothouse_world::{Subject, View, World};

use super::next_build::would_probe;
use crate::diagram::Facts;
use crate::mapping::Look;
use crate::measures::{Measure, Measures, Spot, key_of};

#[derive(Default)]
pub struct Text {
    pub file: File,
    pub lines: Vec<Vec<(Class, String)>>,
    /// The same, plain and in lower case.
    pub plain: Vec<String>,
}

impl Text {
    /// Without lines, if the run has no copy and the file has changed.
    pub fn of(world: &World, file: File) -> Self {
        let lines = world.lines_of(&file).unwrap_or_default();
        let has_file = |unit: &&Unit| unit.files.iter().any(|it| it.hash == file.hash);
        let is_fortran = world
            .units
            .iter()
            .find(has_file)
            .is_some_and(|it| it.language == Language::Fortran);
        let lines = highlight(Syntax::of(&file.path, is_fortran, &lines), &lines);
        let plain = |pieces: &Vec<(Class, String)>| {
            String::from_iter(pieces.iter().map(|it| &*it.1)).to_ascii_lowercase()
        };
        Self {
            file,
            plain: lines.iter().map(plain).collect(),
            lines,
        }
    }
}

fn file_of(unit: &Unit, span: Span) -> Option<File> {
    let own = unit.files.get(span.file as usize)?;
    Some(File {
        path: own.path.clone(),
        directory: unit.directory.clone(),
        hash: own.hash,
    })
}

/// The file that the view is about, and the line if it names one. `open` is the file shown so far.
pub fn target(
    world: &World,
    view: &View,
    profile: &Profile,
    open: &File,
) -> Option<(File, Option<u32>)> {
    let place = |spot: Spot, is_exact: bool| {
        let (unit, procedure, construct) = spot.within(&world.units);
        let span = construct.map_or(procedure.span, |it| it.span);
        Some((
            file_of(unit, span)?,
            (is_exact || construct.is_some()).then_some(span.line),
        ))
    };
    let focus = || place(Spot::in_focus(world, view, profile)?, false);
    let selected = match &view.selection {
        Some(Subject::Line { file, line }) => {
            let at_hand = [Some(open.clone()), focus().map(|it| it.0)]
                .into_iter()
                .flatten();
            let others = files_named(&world.profile.catalog, file.as_ref())
                .into_iter()
                .take(1)
                .cloned();
            at_hand
                .filter(|it| it.path == *file)
                .chain(others)
                .next()
                .map(|it| (it, Some(*line)))
        }
        Some(Subject::Region { key } | Subject::Span { key, .. }) => {
            Spot::of(&world.units, *key).and_then(|it| place(it, true))
        }
        _ => None,
    };
    selected.or_else(focus)
}

/// A procedure, loop, call or other region in the file.
pub struct Mark {
    pub spot: Spot,
    pub facts: Facts,
    pub end_line: u32,
    /// The callee of a call.
    pub callee: Option<String>,
    pub measure: Option<Measure>,
    /// Whether the next build probes it, if a click can change that.
    pub is_selected: Option<bool>,
    pub look: Option<Look>,
}

/// By line. The one whose figures the line shows comes first.
pub fn marks(
    world: &World,
    profile: &Profile,
    file: &File,
    rules: Option<&Rules>,
) -> BTreeMap<u32, Vec<Mark>> {
    let (measures, mut marks) = (Measures::new(profile), BTreeMap::<_, Vec<Mark>>::new());
    for (spot, procedure) in Spot::all(&world.units) {
        let files = &world.units[spot.unit].files;
        let is_here = |span: Span| {
            files
                .get(span.file as usize)
                .is_some_and(|it| it.hash == file.hash && it.path.ends_with(file.base_name()))
        };
        if !is_here(procedure.span) && !procedure.constructs.iter().any(|it| is_here(it.span)) {
            continue;
        }
        let whole = (
            None,
            "procedure",
            &procedure.name,
            procedure.span,
            &procedure.probe,
            measures.of(&procedure.probe, false),
        );
        let constructs = procedure
            .constructs
            .iter()
            .zip(measures.of_constructs(procedure).0)
            .enumerate();
        let parts = constructs.filter_map(|(index, (own, measure))| {
            let kind = RegionKind::of_construct(&own.kind)?.word();
            Some((Some(index), kind, &own.name, own.span, &own.probe, measure))
        });
        for (construct, kind, name, span, probe, measure) in
            [whole].into_iter().chain(parts).filter(|it| is_here(it.3))
        {
            let (spot, line) = (
                Spot { construct, ..spot },
                Subject::Line {
                    file: file.path.clone(),
                    line: span.line,
                },
            );
            let subject = key_of(probe).map_or(line, |key| Subject::Region { key });
            let is_selected = rules.and_then(|it| would_probe(it, world, spot));
            let facts = Facts::new("source.line", format!("{name} ({kind})"), Some(subject))
                .with_count("line", span.line);
            let facts = measure
                .iter()
                .fold(facts, |facts, it| it.told(facts, profile));
            let facts = (facts
                .with("probed", key_of(probe).is_some())
                .with_known("probed_next", is_selected))
            .quietly()
            .with("name", &**name)
            .with("kind", kind);
            let callee = (kind == "call").then(|| name.to_ascii_lowercase());
            let mark = Mark {
                spot,
                facts,
                end_line: span.end_line,
                callee,
                measure,
                is_selected,
                look: None,
            };
            marks.entry(span.line).or_default().push(mark);
        }
    }
    let weight = |mark: &Mark| mark.measure.as_ref().map_or(-1.0, |it| it.inclusive_s);
    for on_line in marks.values_mut() {
        on_line.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    }
    marks
}
