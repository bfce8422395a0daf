//! The viewer on a made-up trace of 100 M events and 1,024 time lines. `VIEWER_EVENTS` sets another size.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use pilothouse_format::run::read_events;
use pilothouse_render::Renderer;
use pilothouse_tests::Sandbox;
use pilothouse_tests::made_up::Ring;
use pilothouse_viewer::{OffScreen, Options, Viewer};
use pilothouse_world::{Pose, Source, View, World};

use crate::measure::Cost;
use crate::table::{Target, row, single};

const LINES: usize = 1024;
const FRAMES: u32 = 90;

/// Changes the view for a frame, given the starting pose, the run's length, and the share of the frames done.
type Motion = fn(&mut View, Pose, f64, f64);

const MOTIONS: [(&str, Motion); 4] = [
    ("orbiting", |view, home, _, done| {
        let yaw = home.yaw - 1.2 * done as f32;
        view.pose = Some(Pose { yaw, ..home });
    }),
    ("zooming in 4,000 times", |view, _, length_s, done| {
        let half_s = length_s / 2.0 / 4000_f64.powf(done);
        view.range_s = Some([length_s / 2.0 - half_s, length_s / 2.0 + half_s]);
    }),
    (
        "scrubbing a tenth of the run along",
        |view, _, length_s, done| {
            view.range_s = Some([0.0, 0.1].map(|it| (it + 0.2 * done) * length_s));
        },
    ),
    ("unrolling", |view, _, _, done| view.unrolled = done as f32),
];

pub fn measure() {
    let here = Sandbox::default();
    let size = std::env::var("VIEWER_EVENTS").map_or(1e8, |it| it.parse().expect("a number"));
    let events = Ring::of_size(LINES, size as u64).write(&here.path("run"));
    let (start, mut read) = (Instant::now(), 0);
    read_events(&here.path("run"), |_, events| read += events.len() as u64).expect("a run");
    let floor_s = start.elapsed().as_secs_f64();
    assert_eq!(read, events);
    crate::measure::forget_peak();

    let picture = || Cost::of(&mut here.pilothouse("view run --png tunnel.png"));
    let first = picture();
    let what = format!(
        "Indexing {:.0} M events of {LINES} lines, and a picture",
        events as f64 / 1e6
    );
    single(&what, "s", Target::None, first.wall_s);
    single(
        "The same",
        "× only decoding them",
        Target::None,
        first.wall_s / floor_s,
    );
    single(
        "Peak memory while indexing",
        "MB",
        Target::AtMost(1000.0),
        first.peak_bytes / 1e6,
    );
    let index = here
        .path("run/timeline.cache")
        .metadata()
        .expect("an index");
    single(
        "The index",
        "bytes an event",
        Target::None,
        index.len() as f64 / events as f64,
    );
    let rounds = [(); 3].map(|()| [picture().wall_s]);
    row(
        "The first picture, with the index",
        "s",
        Target::AtMost(2.0),
        &rounds,
        |[wall_s]| wall_s,
    );

    let mut frames = Command::new(std::env::current_exe().expect("the benchmark's path"));
    let cost = Cost::of(frames.arg("--frames-of").arg(here.path("run")));
    let mut lines = cost.output.lines();
    let adapter = lines.next().expect("the adapter's name");
    for ((what, _), rate) in MOTIONS.iter().zip(lines) {
        let what = format!("The window at 1280×720 on {adapter}, {what}");
        single(
            &what,
            "frames/s",
            Target::AtLeast(15.0),
            rate.parse().expect("a rate"),
        );
    }
    single(
        "Peak memory while viewing",
        "MB",
        Target::AtMost(1000.0),
        cost.peak_bytes / 1e6,
    );
}

/// Prints the adapter, and the frames per second of each motion. Each frame is the whole window, read back.
pub fn frames(run: &Path) {
    let (world, context) = (World::load(run).expect("a run"), egui::Context::default());
    assert_eq!(world.timeline.lines().len(), LINES);
    let length_s = world.timeline.range_s()[1];
    let viewer = Viewer::new(Arc::new(Source::of(world)), Options::default(), &context);
    let renderer = Renderer::on_adapter().expect("an adapter, such as Mesa's in software");
    println!("{}", renderer.name());
    let mut screen = OffScreen::new(
        viewer.expect("a viewer"),
        context,
        renderer,
        [1280, 720].into(),
    );
    for (_, motion) in MOTIONS {
        screen.viewer.view = View::default();
        screen.settle();
        let (home, before) = (screen.viewer.pose(), screen.picture().expect("a picture"));
        let start = Instant::now();
        let pictures = (1..=FRAMES).map(|frame| {
            motion(
                &mut screen.viewer.view,
                home,
                length_s,
                f64::from(frame) / f64::from(FRAMES),
            );
            screen.step(Vec::new(), 1.0 / 30.0);
            screen.picture().expect("a picture")
        });
        let changed = pictures.filter(|picture| *picture != before).count();
        println!("{}", f64::from(FRAMES) / start.elapsed().as_secs_f64());
        assert_eq!(changed, FRAMES as usize);
    }
}
