//! The source of a run's program, piece by piece.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use pilothouse_analysis::catalog::{File, RegionKind};
use pilothouse_analysis::highlight::Syntax;
use pilothouse_analysis::profile::{Profile, Thoroughness, load};
use pilothouse_analysis::sources::lines_from;
use pilothouse_format::paths::base_name;
use pilothouse_format::records::Record;
use pilothouse_format::run::read_records;
use pilothouse_format::unit::{Language, Probe, Procedure, Span, Unit};

use crate::Error;
use crate::likeness::{Text, Token};

/// So many tokens on each side of a piece tell it from its twins.
const AROUND: usize = 16;

/// A procedure, or a loop, call or other region in one, with a probe or without.
pub struct Piece {
    pub key: Option<u64>,
    pub kind: RegionKind,
    pub name: String,
    pub module: Option<String>,
    /// Without its folder.
    pub file: String,
    /// Indexes into [`Code::pieces`]. A procedure is its own.
    pub procedure: usize,
    pub parent: Option<usize>,
    text: Rc<Text>,
    range: Range<usize>,
}

impl Piece {
    /// Empty if the run has no copy of the file.
    pub fn tokens(&self) -> &[Token] {
        &self.text.tokens[self.range.clone()]
    }

    /// What comes before it, and after.
    pub fn around(&self) -> [&[Token]; 2] {
        let (before, after) = (
            &self.text.tokens[..self.range.start],
            &self.text.tokens[self.range.end..],
        );
        [
            &before[before.len().saturating_sub(AROUND)..],
            &after[..AROUND.min(after.len())],
        ]
    }
}

pub struct Code {
    pub profile: Profile,
    /// Each procedure is followed by what it holds, in the order of the source.
    pub pieces: Vec<Piece>,
}

impl Code {
    pub fn read(run: &Path) -> Result<Self, Error> {
        let profile = load(run, Thoroughness::Quick, &mut |_, _| {})?;
        let (mut units, mut copies) = (Vec::new(), HashMap::new());
        let is_wanted = |kind: &str| ["unit", "source"].contains(&kind);
        read_records(run, is_wanted, |record| match record {
            Record::Unit(unit) => units.push(unit),
            Record::Source(source) => _ = copies.insert(source.hash, source.text),
            _ => {}
        })?;
        let pieces = Vec::new();
        let mut code = Self { profile, pieces };
        let (mut texts, mut seen) = (HashMap::new(), HashSet::new());
        for unit in &units {
            let mut text_of = |span: Span| {
                let Some(file) = unit.files.get(span.file as usize) else {
                    return Rc::default();
                };
                let mut read = || {
                    let copy = Some(copies.remove(&file.hash)?);
                    let lines = lines_from(copy, &File::default())?;
                    let is_fortran = unit.language == Language::Fortran;
                    Some(Text::new(
                        Syntax::of(&file.path, is_fortran, &lines),
                        &lines,
                    ))
                };
                let known = texts.entry(file.hash);
                Rc::clone(known.or_insert_with(|| Rc::new(read().unwrap_or_default())))
            };
            for procedure in &unit.procedures {
                // One from a header is in many units.
                let file = unit.files.get(procedure.span.file as usize);
                let file = file.map(|it| (it.hash, base_name(&it.path)));
                if seen.insert((file, procedure.span.line, &procedure.symbol)) {
                    code.add(unit, procedure, &mut text_of);
                }
            }
        }
        Ok(code)
    }

    fn add(&mut self, unit: &Unit, own: &Procedure, text_of: &mut impl FnMut(Span) -> Rc<Text>) {
        let procedure = self.pieces.len();
        let mut piece = |kind, name: &str, span: Span, probe: &Probe, parent| {
            let (text, file) = (text_of(span), unit.files.get(span.file as usize));
            let file = file.map(|it| base_name(&it.path));
            Piece {
                key: probe.key().map(|key| key.0),
                kind,
                name: name.to_owned(),
                module: own.module.clone(),
                file: file.unwrap_or_default().to_owned(),
                procedure,
                parent,
                range: text.range(span.line, span.end_line),
                text,
            }
        };
        let whole = piece(RegionKind::Procedure, &own.name, own.span, &own.probe, None);
        self.pieces.push(whole);
        // For each construct, the piece that it is or lies in.
        let mut holders = Vec::<Option<usize>>::new();
        for it in &own.constructs {
            let parent = it.parent.and_then(|at| *holders.get(at as usize)?);
            let Some(kind) = RegionKind::of_construct(&it.kind) else {
                holders.push(parent);
                continue;
            };
            holders.push(Some(self.pieces.len()));
            (self.pieces).push(piece(kind, &it.name, it.span, &it.probe, parent));
        }
    }

    pub fn procedures(&self) -> impl Iterator<Item = (usize, &Piece)> {
        let all = self.pieces.iter().enumerate();
        all.filter(|(at, it)| it.procedure == *at)
    }

    /// The procedure at that index, and what it holds.
    pub fn body(&self, procedure: usize) -> &[Piece] {
        let rest = &self.pieces[procedure..];
        &rest[..rest.partition_point(|it| it.procedure == procedure)]
    }
}
