//! The other files that users write.

#[path = "../../../analysis/tests/metrics/sensed.rs"]
mod sensed;

use std::fs;
use std::path::Path;

use pilothouse_analysis::control::{Answer, Controller};
use pilothouse_analysis::measure::{Frame, Sheet, Source};
use pilothouse_directives::Study;
use pilothouse_findings::Properties;
use pilothouse_format::service::scalar::REAL;
use pilothouse_model::{Document, Model, Setup};
use pilothouse_notes::{Stop, Store};
use pilothouse_simulation::Machine;

use self::sensed::Sensed;
use crate::{bundle, seeds};

/// A study may have millions of experiments, and then takes seconds to plan.
const MOST_PLANNED: f64 = 2000.0;

pub fn directive_seeds() -> Vec<Vec<u8>> {
    let texts = [seeds::blocks("directives"), seeds::files(&["sh", "c"])].concat();
    let has_directive = |text: &&Vec<u8>| memchr::memmem::find(text, b"pilothouse$").is_some();
    let languages = |text: &Vec<u8>| [0, 1, 2].map(|first| [&[first], &text[..]].concat());
    texts
        .iter()
        .filter(has_directive)
        .flat_map(languages)
        .collect()
}

/// The first byte chooses the file's language.
pub fn directives(input: &[u8]) -> Option<()> {
    let names = ["a.sh", "a.c", "a.f", "a.f90", "a.py", "Makefile", "a.txt"];
    let (&first, text) = input.split_first()?;
    let folder = bundle::to_folder(text, &[names[usize::from(first) % names.len()]]);
    let study = Study::read(folder.path())
        .map_err(|it| it.to_string())
        .ok()?;
    let sizes = study.parameters.iter().map(|it| it.values.len() as f64);
    (sizes.product::<f64>() <= MOST_PLANNED).then_some(())?;
    let plan = study.plan().map_err(|it| it.to_string()).ok()?;
    for experiment in plan.iter().take(3) {
        (study.files.iter()).for_each(|file| _ = study.render(file, experiment));
    }
    Some(())
}

/// Gives `each` six windows of a run that has the names of the manual's examples.
fn sense(mut each: impl FnMut(&Frame)) {
    let mut run = Sensed::new();
    for name in ["omega", "block", "work"] {
        run.declare(name, REAL, ["1", "0.1", "64"]);
    }
    for step in 0..6 {
        for name in ["residual", "frame"] {
            run.state(name, step % 2, 500, step.into(), 0.1_f64.powi(step as i32));
        }
        run.spend("solve", 0, [1, step.into()]);
        run.change(0, "omega", "1.5");
        each(&run.frame());
    }
}

pub fn metrics(input: &[u8]) -> Option<()> {
    let mut sheet = Sheet::parse(Source::new("a", input).ok()?).ok()?;
    sense(|frame| _ = (sheet.step(frame, true), sheet.by_rank(frame)));
    sheet.failures();
    Some(())
}

pub fn controller(input: &[u8]) -> Option<()> {
    let mut controller = Controller::parse(Source::new("a", input).ok()?).ok()?;
    sense(|frame| {
        for decision in controller.step(frame, true) {
            controller.answer(&decision, Answer::Pretended);
        }
    });
    Some(())
}

pub fn properties(input: &[u8]) -> Option<()> {
    thread_local!(static BUILT_IN: Properties = Properties::default());
    BUILT_IN.with(Properties::clone).add("a", input).ok()
}

pub fn machine(input: &[u8]) -> Option<()> {
    Machine::parse(&Source::new("a", input).ok()?, &["login1".into()])
        .ok()
        .map(drop)
}

pub fn model(input: &[u8]) -> Option<()> {
    let path = pilothouse_tests::root().join("examples/models/a.model");
    let document = Document::new(&path, str::from_utf8(input).ok()?.into()).ok()?;
    let _ = (document.removed(2), document.duplicated(3));
    let setup = Setup {
        max_steps: 20_000,
        ..Setup::default()
    };
    Model::compile(&document)
        .ok()?
        .simulate(setup)
        .ok()
        .map(drop)
}

const NOTES: [&str; 2] = [
    "notes/84d67527c8721301.note.json",
    "notes/84d67527c8721301.tour.json",
];

pub fn note_seeds() -> Vec<Vec<u8>> {
    let run = bundle::to_folder(&bundle::of_folder(&seeds::kept_run(), &NOTES), &NOTES);
    let stops = [0.0, 2.0].map(|at_s| Stop {
        at_s,
        view: Default::default(),
    });
    let tour = Store::of(run.path())
        .add_tour("a", "b", stops.into(), &[])
        .unwrap();
    let stored = run
        .path()
        .join(Path::new("notes").join(format!("{}.tour.json", tour.id)));
    let text = fs::read_to_string(stored)
        .unwrap()
        .replace(&tour.id.to_string(), "84d67527c8721301");
    fs::write(run.path().join(NOTES[1]), text).unwrap();
    vec![bundle::of_folder(run.path(), &NOTES)]
}

pub fn notes(input: &[u8]) -> Option<()> {
    let run = bundle::to_folder(input, &NOTES);
    let contents = Store::of(run.path()).read();
    contents.notes.iter().for_each(|it| _ = it.about.words());
    (contents.tours.iter()).for_each(|it| _ = it.stop_at(it.length_s()));
    contents.damaged.is_empty().then_some(())
}
