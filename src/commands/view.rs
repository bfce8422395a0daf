mod guest;
mod look;
mod output;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, ensure};
use pilothouse_notes::{Contents, Note};
use pilothouse_viewer::{
    OffScreen, Options, SavedViews, Stereo, Tour, Viewer, display, show_window,
};
use pilothouse_world::{Source, World};

use super::model::diagram::Diagram;
use super::notes::{completed, inherit_or_warn};
use super::terminal::{Progress, printable};
use guest::Guest;
use look::{Look, numbers, one_of};
use output::{Output, film, store};

/// The longest side of a picture, in pixels.
const LONGEST: u32 = 8192;

const STEREO: [(&str, Stereo); 2] = [
    ("side-by-side", Stereo::SideBySide),
    ("anaglyph", Stereo::Anaglyph),
];

/// Explore a run in 3D, or draw pictures of it
///
/// In the window, press ? for the keys. Pictures need no display and no graphics adapter.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pilothouse view run
  pilothouse view run --scene calls --png calls.png --size 1920x1080
  pilothouse view run --unrolled --range 1.5:2 --theme light --png waits.png
  pilothouse view 'http://127.0.0.1:7468/?token=…' --follow Ada
  pilothouse view heat.model
  pilothouse view run --frames film && ffmpeg -r 30 -i film/frame-%05d.png film.mp4")]
#[command(group = clap::ArgGroup::new("picture").multiple(true))]
pub struct Args {
    /// A run's folder, the connection string of a live run, a URL that `serve` has printed, or a model's file
    #[arg(required_unless_present = "print_mapping")]
    run: Option<PathBuf>,
    /// Of the picture in pixels, or of the window in points
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = size)]
    size: [u32; 2],
    /// Bind fields to size, shape and colour as this file says; it is read again on every save
    #[arg(long, value_name = "FILE")]
    mapping: Option<PathBuf>,
    /// Print the built-in mapping, to start one from
    #[arg(long, exclusive = true)]
    print_mapping: bool,
    /// Show a graph of your own
    #[arg(long, value_name = "FILE")]
    graph: Option<PathBuf>,
    /// Start from a saved view
    #[arg(long, value_name = "NAME")]
    view: Option<String>,
    /// Start from what this note is about; `pilothouse notes` lists their ids
    #[arg(long, value_name = "ID", conflicts_with_all = ["view", "through"])]
    note: Option<String>,
    /// Play this recorded tour, in the window or into --frames
    #[arg(long, value_name = "NAME", conflicts_with_all = ["view", "note", "through"])]
    tour: Option<String>,
    /// A picture for each eye
    #[arg(long, value_name = "MODE", ignore_case = true, value_parser = one_of(STEREO))]
    stereo: Option<Stereo>,
    /// Keep saved views in this file, not with the run
    #[arg(long, value_name = "FILE")]
    views: Option<PathBuf>,
    /// Write what is shown and where, as a JSON line for each change
    #[arg(long, value_name = "FILE")]
    journal: Option<PathBuf>,
    #[command(flatten, next_help_heading = "What is shown")]
    look: Look,
    #[command(flatten, next_help_heading = "With others")]
    guest: Guest,
    #[command(flatten, next_help_heading = "Without a window")]
    output: Output,
}

fn size(text: &str) -> Result<[u32; 2], String> {
    let sides = numbers(&text.replace(['x', 'X', '×'], ",")).ok();
    let sides = sides.filter(|it: &[u32; 2]| it.iter().all(|side| (16..=LONGEST).contains(side)));
    sides.ok_or(format!(
        "give a size such as 1280x720, with sides from 16 to {LONGEST}"
    ))
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let Some(run) = &args.run else {
        io::stdout().write_all(pilothouse_scenes::mapping::BUILT_IN.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    };
    if pilothouse_model::is_model_file(run) {
        return diagram(run, &args);
    }
    let (output, context) = (&args.output, egui::Context::default());
    let has_window = output.png.is_none()
        && output.frames.is_none()
        && output.save.is_none()
        && output.pick.is_empty();
    let visit = args.guest.visit(run, &context)?;
    let waker = has_window.then(|| context.clone());
    let source = Source::open(&visit.run, move || {
        waker.iter().for_each(|it| it.request_repaint())
    })?;
    if has_window {
        display()?;
    }
    let world = source.world();
    if world.has_folder() && visit.link.is_none() {
        inherit_or_warn(&world.folder);
    }
    let saved = SavedViews::of(&world.folder, args.views.as_deref());
    let stops = output.through.iter().map(|name| saved.named(name));
    let mut stops = stops.collect::<Result<Vec<_>, _>>()?;
    let options = Options {
        mapping: args.mapping.clone(),
        graph: args.graph.clone(),
        views: args.views.clone(),
        journal: args.journal.clone(),
        is_bare: !(has_window || output.panels || args.look.needs_panels()),
        is_patient: !has_window,
        author: args.guest.name(),
        ..Options::default()
    };
    let mut viewer = Viewer::new(Arc::new(source), options, &context)?;
    let annotations = viewer.annotations();
    let note = args
        .note
        .as_ref()
        .map(|id| note(&annotations, id))
        .transpose()?;
    let recorded = args
        .tour
        .as_ref()
        .map(|name| recorded(&annotations, name))
        .transpose()?;
    let start = (args
        .view
        .as_ref()
        .map(|name| saved.named(name))
        .transpose()?)
    .or(note.map(Note::view_to_show))
    .or(recorded.and_then(|it| Some(it.stops.first()?.view.clone())))
    .or_else(|| (!stops.is_empty()).then(|| stops.remove(0)))
    .or(visit.view);
    let goes_on = start.is_none() && args.look.is_any_scene() && args.graph.is_none();
    viewer.view = start.unwrap_or_default();
    args.look.apply(&mut viewer.view, args.graph.is_some());
    (viewer.stereo, viewer.open_note) = (args.stereo.unwrap_or_default(), note.map(|it| it.id));
    if !has_window || args.look.needs_the_run() {
        viewer.source().measure(&viewer.view.metrics);
        args.look
            .find_in(&load(viewer.source()), &mut viewer.view)?;
    }
    if let Some(link) = visit.link.filter(|_| has_window) {
        viewer.join(link, args.guest.follow);
    }
    if has_window {
        viewer.replay(recorded.cloned());
        show_window(viewer, context, args.size.into())?;
        return Ok(ExitCode::SUCCESS);
    }
    let tour = match recorded {
        Some(tour) => Tour::recorded(tour.clone()),
        None if output.through.is_empty() => Tour::from(viewer.view.scene, goes_on),
        None => Tour::through(stops),
    };
    let mut screen = OffScreen::new(viewer, context, output.renderer()?, args.size.into());
    screen.scale = output.scale;
    output.draw(&mut screen)?;
    if let Some(folder) = &output.frames {
        film(
            &tour,
            &mut screen,
            folder,
            output.count.unwrap_or(tour.frames()),
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A model's file is shown as a diagram, which has no scenes and no camera.
fn diagram(model: &Path, args: &Args) -> anyhow::Result<ExitCode> {
    let output = &args.output;
    ensure!(
        output.frames.is_none()
            && output.save.is_none()
            && output.pick.is_empty()
            && args.look.is_any_scene(),
        "a model is shown as a diagram, in a window or with --png\n  for the scenes, make it a run: pilothouse model FILE -o RUN"
    );
    let diagram = Diagram::open(model, args.look.theme.unwrap_or_default())?;
    match &output.png {
        Some(path) => store(
            &diagram.draw(
                args.size,
                output.scale,
                output.panels,
                &mut output.renderer()?,
            )?,
            path,
        )?,
        None => diagram.show(args.size, args.journal.as_deref())?,
    }
    Ok(ExitCode::SUCCESS)
}

fn note<'a>(all: &'a Contents, start: &str) -> anyhow::Result<&'a Note> {
    let id = completed(start, &Vec::from_iter(all.notes.iter().map(|it| it.id)))?;
    (all.notes.iter().find(|it| it.id == id)).context("the note is gone")
}

/// The latest of that name, or the one whose id begins so.
fn recorded<'a>(all: &'a Contents, name: &str) -> anyhow::Result<&'a pilothouse_notes::Tour> {
    let id = completed(name, &Vec::from_iter(all.tours.iter().map(|it| it.id))).ok();
    let found = all
        .tours
        .iter()
        .rfind(|it| it.name == name.trim() || Some(it.id) == id);
    found.with_context(|| {
        let name = printable(name);
        format!("there is no tour `{name}`\n  `pilothouse notes RUN` lists them; press O in the window to record one")
    })
}

fn load(source: &Source) -> World {
    let mut shown = None;
    source.loaded(|loading| {
        shown.take_if(|(what, _)| *what != loading.what);
        let (_, bar) = shown.get_or_insert_with(|| (loading.what, Progress::new(loading.what)));
        bar.set((loading.done * 1000.0) as u64, 1000);
    })
}
