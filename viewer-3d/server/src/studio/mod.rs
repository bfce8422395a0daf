//! The thread that draws one person's view, for them and for those who follow.
//!
//! It draws only on change, and only as fast as its quickest watcher takes pictures.

mod canvas;
mod chart;
mod input;
mod requests;
mod sight;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::time::{Duration, Instant};
use std::{io, thread};

use pilothouse_notes::Contents;
use pilothouse_render::Renderer;
use pilothouse_share::{News, Pane, PersonId, Request, Sight, Spot, StereoMode};
use pilothouse_viewer::{Action, OffScreen, Options, Stereo, Viewer};
use pilothouse_world::{View, World};

use crate::feed::{Feed, Still};
use crate::hub::Hub;
use crate::priority::processor_time;
use crate::room::Commission;
use crate::subjects;
use canvas::Canvas;
use chart::Chart;

const MOST_CUES: usize = 1024;
const BETWEEN_FRAMES: Duration = Duration::from_millis(33);
/// The sharp picture comes once there has been no input for this long.
const REST: Duration = Duration::from_millis(220);
/// A live run's scene never quite stops, so the motion that input has set off is over by then.
const LONGEST_MOTION: Duration = Duration::from_millis(1500);
/// What nobody has asked for is drawn at most this often, and with a twentieth of one processor,
/// unless that would leave more than 5 s between two pictures.
const BETWEEN_UPDATES: Duration = Duration::from_millis(250);
const IDLE_FACTOR: u32 = 20;

pub enum Cue {
    /// With when it came.
    Input(Box<Request>, Instant),
    /// Take up this view, which is a leader's.
    Mirror(Box<View>),
    /// The run, the notes or the people have changed.
    Look,
    /// Somebody has room for another picture.
    Room,
    Tell(Sender<(View, Option<Arc<Still>>)>),
}

struct Studio {
    hub: Arc<Hub>,
    id: PersonId,
    /// Its own person's.
    feed: Arc<Feed>,
    screen: OffScreen,
    chart: Option<Chart>,
    canvases: [Canvas; 2],
    notes: Arc<Contents>,
    /// The id of the last tour that was played.
    tour: Option<String>,
    world_version: u64,
    /// The chart's view, which has no camera.
    charted: Option<View>,
    /// The view has changed since the scene's last step.
    is_behind: bool,
    is_pressed: bool,
    /// Pictures are drawn with fewer pixels.
    is_in_motion: bool,
    started: Instant,
    /// The time of the scene's last step.
    stepped: Instant,
    /// When each pane last had input, and when the scene last had some that moves it.
    touched: [Instant; 2],
    moved: Instant,
    /// When each may next be drawn unasked.
    next_update: [Instant; 2],
}

/// The thread ends when the sender is dropped.
pub fn start(
    hub: &Arc<Hub>,
    id: PersonId,
    mut view: View,
    feed: Arc<Feed>,
) -> io::Result<SyncSender<Cue>> {
    let (hub, (sender, cues)) = (hub.clone(), mpsc::sync_channel(MOST_CUES));
    thread::Builder::new()
        .name("studio".into())
        .spawn(move || {
            // A view that cannot be drawn must not cost its person all further pictures.
            for _ in 0..3 {
                let view = std::mem::take(&mut view);
                if catch_unwind(AssertUnwindSafe(|| {
                    Studio::new(&hub, id, view, &feed)?.work(&cues)
                }))
                .is_ok()
                {
                    return;
                }
            }
            feed.close();
        })?;
    Ok(sender)
}

impl Studio {
    fn new(hub: &Arc<Hub>, id: PersonId, view: View, feed: &Arc<Feed>) -> Option<Self> {
        let (context, options) = (
            egui::Context::default(),
            Options {
                view,
                is_served: true,
                ..Options::default()
            },
        );
        let viewer = Viewer::new(hub.source.clone(), options, &context).ok()?;
        let now = Instant::now();
        let long_ago = now.checked_sub(LONGEST_MOTION).unwrap_or(now);
        Some(Self {
            hub: hub.clone(),
            id,
            feed: feed.clone(),
            screen: OffScreen::new(viewer, context, Renderer::on_processor(), [1, 1].into()),
            chart: None,
            canvases: Pane::ALL.map(Canvas::new),
            notes: Arc::default(),
            tour: None,
            world_version: 0,
            charted: None,
            is_behind: true,
            is_pressed: false,
            is_in_motion: false,
            started: now,
            stepped: now,
            touched: [now; 2],
            moved: long_ago,
            next_update: [now; 2],
        })
    }

    fn work(&mut self, cues: &Receiver<Cue>) -> Option<()> {
        let mut is_wanted = true;
        loop {
            let due = Pane::ALL
                .into_iter()
                .filter_map(|it| self.due(it))
                .min()
                .filter(|_| is_wanted);
            let wait = due.map_or(Duration::MAX, |it| {
                it.saturating_duration_since(Instant::now())
            });
            let first = match cues.recv_timeout(wait) {
                Err(RecvTimeoutError::Disconnected) => return None,
                first => first.ok(),
            };
            let batch = Vec::from_iter(first.into_iter().chain(cues.try_iter()).take(MOST_CUES));
            let mut commission = self.hub.room().commission(self.id);
            is_wanted = commission.is_some();
            if let Some(commission) = &mut commission {
                self.accept(commission);
            }
            let (mut askers, mut has_news) = (Vec::new(), false);
            for cue in batch {
                has_news |= !matches!(cue, Cue::Room);
                match cue {
                    Cue::Input(request, came) if is_wanted => self.obey(*request, came),
                    Cue::Mirror(view) => self.mirror(*view),
                    Cue::Tell(asker) => askers.push(asker),
                    Cue::Input(..) | Cue::Look | Cue::Room => {}
                }
            }
            let Some(commission) = commission else {
                continue;
            };
            for pane in Pane::ALL {
                let is_asked = pane == Pane::Scene && !askers.is_empty();
                if self
                    .due(pane)
                    .is_some_and(|it| is_asked || it <= Instant::now())
                {
                    self.draw(pane);
                    has_news = true;
                }
            }
            if has_news {
                self.report(&commission);
            }
            for asker in askers {
                let _ = asker.send((
                    self.screen.viewer.view.clone(),
                    self.canvases[0].still.clone(),
                ));
            }
        }
    }

    fn due(&self, pane: Pane) -> Option<Instant> {
        let canvas = &self.canvases[pane as usize];
        canvas
            .due()
            .filter(|_| pane == Pane::Scene || canvas.is_seen())
    }

    fn accept(&mut self, commission: &mut Commission) {
        let version = self.hub.source.world().version;
        let is_new = std::mem::replace(&mut self.world_version, version) != version;
        for (at, canvas) in self.canvases.iter_mut().enumerate() {
            canvas.set_audience(
                commission.sizes[at],
                std::mem::take(&mut commission.feeds[at]),
            );
            is_new.then(|| canvas.need_step(self.next_update[at]));
        }
        let viewer = &mut self.screen.viewer;
        viewer.may_steer = commission.may_steer;
        let stereo = match commission.stereo {
            StereoMode::Off => Stereo::Off,
            StereoMode::SideBySide => Stereo::SideBySide,
            StereoMode::Anaglyph => Stereo::Anaglyph,
        };
        if viewer.stereo != stereo || !Arc::ptr_eq(&self.notes, &commission.notes) {
            (viewer.stereo, self.notes) = (stereo, commission.notes.clone());
            viewer.set_notes(self.notes.clone());
            self.stir(Pane::Scene, false);
        }
    }

    /// Input has come for that pane.
    fn stir(&mut self, pane: Pane, moves_it: bool) {
        let now = Instant::now();
        self.touched[pane as usize] = now;
        if moves_it && pane == Pane::Scene {
            (self.moved, self.is_in_motion) = (now, true);
        }
        self.canvases[pane as usize].need_step(now);
    }

    fn is_playing(&self) -> bool {
        let viewer = &self.screen.viewer;
        // Following a live run counts as playing too, but has no moment, and brings few changes.
        viewer.is_replaying() || (viewer.is_on(Action::Play) && viewer.view.moment_s.is_some())
    }

    /// Makes a frame of that pane with the input that waits, as of `now`.
    fn step(&mut self, pane: Pane, now: Instant) {
        let (world, is_playing) = (self.hub.source.world(), self.is_playing());
        let (canvas, viewer) = (&mut self.canvases[pane as usize], &mut self.screen.viewer);
        let (events, before) = (canvas.begin_step(), viewer.view.clone());
        viewer.view.metrics = world.metrics.iter().map(|it| it.line.clone()).collect();
        let wait = if pane == Pane::Scene {
            let quiet = now.saturating_duration_since(self.moved);
            let goes_on = self.is_in_motion
                && viewer.is_moving()
                && (quiet < LONGEST_MOTION || !world.is_live);
            self.is_in_motion = is_playing || quiet < REST || goes_on;
            (self.screen.size, self.screen.scale) = canvas.raster(self.is_in_motion);
            self.screen.step(
                events,
                now.saturating_duration_since(self.stepped).as_secs_f64(),
            );
            (self.stepped, self.is_behind) = (self.stepped.max(now), false);
            let mut charted = self.screen.viewer.view.clone();
            // A key that is held flies on with no further input.
            if std::mem::take(&mut charted.pose) != before.pose {
                self.moved = self.stepped;
            }
            if self.charted.as_ref() != Some(&charted) {
                self.charted = Some(charted);
                self.stir(Pane::Chart, false);
            }
            self.screen.repaint_after()
        } else {
            let chart = self.chart.get_or_insert_with(|| Chart::new(&world));
            let input = (
                events,
                now.saturating_duration_since(self.started).as_secs_f64(),
            );
            let wait = chart.step(
                (&self.hub.source, &self.screen.context),
                &mut viewer.view,
                canvas.raster(false),
                input,
            );
            if viewer.view != before {
                self.stir(Pane::Scene, false);
            }
            wait
        };
        self.plan(pane, now, wait, &world);
    }

    /// The pane has asked for another frame after `wait`.
    fn plan(&mut self, pane: Pane, now: Instant, wait: Duration, world: &World) {
        let is_asked =
            self.is_stirred(pane, now) || now < self.touched[pane as usize] + LONGEST_MOTION;
        let earliest = if is_asked || !world.is_live {
            now
        } else {
            self.next_update[pane as usize]
        };
        if let Some(due) = now.checked_add(wait.max(BETWEEN_FRAMES)) {
            self.canvases[pane as usize].need_step(due.max(earliest));
        }
        if self.is_stirred(pane, now) {
            self.canvases[pane as usize].need_step(now + REST);
        }
    }

    fn is_stirred(&self, pane: Pane, now: Instant) -> bool {
        now < self.touched[pane as usize] + REST || (pane == Pane::Scene && self.is_in_motion)
    }

    fn draw(&mut self, pane: Pane) {
        let (start, at) = (Instant::now(), pane as usize);
        let used_before = processor_time();
        self.step(pane, start);
        if self.canvases[at].is_seen() {
            let is_live = self.hub.source.world().is_live;
            let (picture, is_settling) = match pane {
                Pane::Scene => (
                    self.screen.picture().ok(),
                    self.screen.viewer.is_moving() && !is_live,
                ),
                Pane::Chart => (self.chart.as_mut().and_then(Chart::picture), false),
            };
            let is_at_rest = !self.is_stirred(pane, start) && !is_settling;
            if let Some(picture) = picture {
                if pane == Pane::Scene && self.is_in_motion {
                    self.canvases[at].note_pace(&picture, start.elapsed());
                }
                self.canvases[at].show(picture, is_at_rest, is_live);
            }
        }
        // A picture is drawn on several processors at once.
        let cost = start.elapsed().max(processor_time() - used_before);
        self.next_update[at] = Instant::now()
            + BETWEEN_UPDATES
                .max(IDLE_FACTOR * cost)
                .min(20 * BETWEEN_UPDATES);
    }

    /// Tells the room what it now shows.
    fn report(&mut self, commission: &Commission) {
        let (world, size) = (self.hub.source.world(), self.canvases[0].points());
        if let Some(id) = self.screen.viewer.open_note.take() {
            self.feed.tell(&News::Opened { id: id.to_string() });
        }
        let replays = self
            .tour
            .clone()
            .filter(|_| self.screen.viewer.is_replaying());
        let sight = Sight {
            replays,
            ..sight::sight(&mut self.screen, &world)
        };
        let viewer = &self.screen.viewer;
        let selected = viewer
            .view
            .selection
            .as_ref()
            .map(|it| subjects::words(&world, it));
        let marks = sight::marks(viewer, size, commission);
        let served = commission
            .people
            .iter()
            .filter(|it| it.is_served && commission.has_other_cameras);
        let pointers = Vec::from_iter(served.filter_map(|it| {
            let at = it.pointer?.at;
            let place = viewer
                .place_at(input::points(at, size).to_pos2())
                .filter(|it| it.is_finite());
            Some((
                it.id,
                Spot {
                    at,
                    place: place.map(Into::into),
                },
            ))
        }));

        let mut room = self.hub.room();
        room.set_view(self.id, &viewer.view, selected);
        room.report(self.id, &sight, &marks);
        for (id, spot) in pointers {
            if room
                .members()
                .any(|it| it.past.id == id && it.pointer.is_some_and(|it| it.at == spot.at))
            {
                room.set_pointer(id, Some(spot));
            }
        }
    }
}
