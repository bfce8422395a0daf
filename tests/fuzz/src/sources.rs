//! The instrumenters, and the files that tell them what to probe or wrap.

use std::ffi::OsString;
use std::path::Path;
use std::slice;

use pilothouse_format::text;
use pilothouse_format::unit::{Language, Unit};
use pilothouse_fortran::Options;
use pilothouse_plan::{Planner, Rules, Select, Selection};
use pilothouse_wrap::{Compiler, Wrappers, generate, prototypes};

use crate::{bundle, seeds};

/// The first byte of a source chooses how it is instrumented, with these bits.
const ALL: u8 = 1;
const INNER_LOOPS: u8 = 2;
const READABLE: u8 = 4;
/// The bits after those stand for these flags, which follow `-fopenmp`.
const FLAGS: [&str; 5] = [
    "-cpp",
    "-fno-openmp",
    "-fbackslash -fd-lines-as-code -fno-automatic",
    "-std=f95 -fno-pad-source",
    "-ffixed-line-length-none -ffree-line-length-none -fopenacc",
];

pub fn seeds(endings: &[&str]) -> Vec<Vec<u8>> {
    let choices = [ALL | INNER_LOOPS, 0, ALL | READABLE].into_iter().cycle();
    let files = seeds::files(endings).into_iter().zip(choices);
    files
        .map(|(text, choice)| [vec![choice], text].concat())
        .collect()
}

fn selection(choice: u8) -> Selection {
    let mut selection = Selection::default();
    if choice & ALL != 0 {
        selection.select = Select::All;
    }
    if choice & INNER_LOOPS != 0 {
        selection.rules = Rules::parse(b"include kind=loop", Path::new("/rules")).unwrap();
    }
    selection
}

/// Decoding checks each index in the unit.
fn check(planner: Planner) -> Option<()> {
    let unit = planner.finish();
    assert_eq!(
        Unit::decode_section(&unit.encode()).0,
        slice::from_ref(&unit)
    );
    unit.unprobed.is_none().then_some(())
}

fn fortran(name: &str, input: &[u8]) -> Option<()> {
    let (&choice, source) = input.split_first()?;
    let chosen = FLAGS
        .iter()
        .zip(3..)
        .filter(|(_, bit)| choice >> bit & 1 != 0);
    let mut flags = vec![OsString::from("-fopenmp")];
    flags.extend(chosen.flat_map(|(flags, _)| flags.split(' ').map(OsString::from)));
    let mut options = Options::from_arguments(Path::new(name), &flags);
    options.readable = choice & READABLE != 0;
    let selection = selection(choice);
    let mut planner = Planner::new(&selection, Language::Fortran, Path::new("/"), name);
    pilothouse_fortran::instrument(source, &options, &mut planner).ok()?;
    check(planner)
}

pub fn fixed_form(input: &[u8]) -> Option<()> {
    fortran("a.f", input)
}

pub fn free_form(input: &[u8]) -> Option<()> {
    fortran("a.f90", input)
}

pub fn c(input: &[u8]) -> Option<()> {
    let (&choice, source) = input.split_first()?;
    let (selection, marked) = (selection(choice), [b"# 1 \"a.c\"\n", source].concat());
    let mut planner = Planner::new(&selection, Language::C, Path::new("/"), "a.c");
    match choice & READABLE {
        0 => pilothouse_c::instrument(&marked, &mut planner).ok()?,
        _ => pilothouse_c::instrument_readable(&marked, source, &mut planner).ok()?,
    };
    check(planner)
}

pub fn rules(input: &[u8]) -> Option<()> {
    const SOURCE: &[u8] = b"subroutine solve\ndo\ndo\ncall get_x\nend do\nend do\nend\n";
    let plan = |selection: &Selection| {
        let mut planner = Planner::new(selection, Language::Fortran, Path::new("/"), "src/cg.f90");
        pilothouse_fortran::instrument(SOURCE, &Options::default(), &mut planner).unwrap();
        planner.finish()
    };
    pilothouse_plan::amended(input, "name=solve", Some("exclude"));
    let mut selection = Selection::default();
    let mut rules = Rules::parse(input, Path::new("/rules")).ok()?;
    rules.set_reach(rules.reach(&[plan(&selection)]).unwrap_or_default());
    selection.rules = rules;
    plan(&selection);
    Some(())
}

pub fn header(input: &[u8]) -> Option<()> {
    prototypes(&text::decode(input)).first().map(drop)
}

pub fn wrap_seeds() -> Vec<Vec<u8>> {
    let declared = seeds::files(&["h"]).pop().unwrap();
    let seeds = seeds::examples("wrapping", "wrap").into_iter();
    let own = b"int f(char *s, int n);\n  before m = n\n  label s\n  sum bytes = m + result\n";
    seeds
        .map(|it| [&declared[..], &it].concat())
        .chain([own.into()])
        .collect()
}

pub fn wrap(input: &[u8]) -> Option<()> {
    let folder = bundle::to_folder(input, &["a.wrap"]);
    let compiler = Compiler {
        program: concat!(env!("CARGO_MANIFEST_DIR"), "/assets/no-compiler").into(),
        flags: Vec::new(),
    };
    let wrappers = Wrappers::read(&folder.path().join("a.wrap"), &compiler).ok()?;
    generate(&wrappers.description);
    Some(())
}
