//! Drives a viewer with no window: events in, pictures out.

use std::time::Duration;

use egui::{Context, CursorIcon, Event, Pos2};
use glam::UVec2;
use pilothouse_render::{Frames, Picture, Renderer};
use pilothouse_world::Subject;
use serde::Serialize;

use crate::{Error, Viewer};

/// Layouts settle in a frame or two, and a glide in less than this many tenths of a second.
const MOST_FRAMES: usize = 40;

pub struct OffScreen {
    pub viewer: Viewer,
    pub context: Context,
    /// In pixels.
    pub size: UVec2,
    /// Pixels to a point.
    pub scale: f32,
    renderer: Renderer,
    now_s: f64,
    frames: Frames,
    repaint_after: Duration,
}

/// What a picture has at one pixel.
#[derive(Debug, Serialize)]
pub struct Picked {
    pub x: u32,
    pub y: u32,
    pub colour: [u8; 3],
    pub subject: Option<Subject>,
    /// What its card says.
    pub title: Option<String>,
    pub rows: Vec<(String, String)>,
}

impl OffScreen {
    /// `context` is the one that `viewer` was made with.
    pub fn new(viewer: Viewer, context: Context, renderer: Renderer, size: UVec2) -> Self {
        Self {
            viewer,
            context,
            size,
            scale: 1.0,
            renderer,
            now_s: 0.0,
            frames: Frames::default(),
            repaint_after: Duration::ZERO,
        }
    }

    /// Makes the frame that comes `elapsed_s` after the last. The clock moves in no other way.
    pub fn step(&mut self, events: Vec<Event>, elapsed_s: f64) {
        self.now_s += elapsed_s;
        let (raster, input) = ((self.size, self.scale), (events, self.now_s));
        self.repaint_after = self.frames.step(&self.context, raster, input, |ui| {
            self.viewer.ui(ui, &mut self.renderer)
        });
    }

    /// The last frame asked for no other.
    pub fn is_at_rest(&self) -> bool {
        self.repaint_after == Duration::MAX
    }

    /// When the last frame wants the next.
    pub fn repaint_after(&self) -> Duration {
        self.repaint_after
    }

    /// The pointer's shape in the last frame.
    pub fn cursor(&self) -> CursorIcon {
        self.frames.cursor()
    }

    /// Lets time pass until nothing moves. What never stops, such as playing, is left as it is then.
    pub fn settle(&mut self) {
        for _ in 0..MOST_FRAMES {
            self.step(Vec::new(), 0.1);
            // A panel may have set the source to work.
            let worlds = [&self.viewer.source.loaded(|_| {}), &self.viewer.seen.world];
            let [latest, shown] =
                worlds.map(|it| it.durations.as_ref().map(std::sync::Arc::as_ptr));
            if self.is_at_rest() && latest == shown {
                break;
            }
        }
    }

    pub fn hold_lens(&mut self, x: u32, y: u32) {
        self.viewer.has_lens = true;
        let at = Pos2::new(x as f32, y as f32) / self.scale;
        self.step(vec![Event::PointerMoved(at)], 0.1);
        self.settle();
    }

    /// Of the last frame.
    pub fn picture(&mut self) -> Result<Picture, Error> {
        Ok((self.frames).picture(&self.context, &mut self.renderer, self.viewer.ground())?)
    }

    /// `picture` is that of the last frame.
    pub fn pick(&self, picture: &Picture, x: u32, y: u32) -> Picked {
        let at = Pos2::new(x as f32 + 0.5, y as f32 + 0.5) / self.frames.scale();
        let subject = self.viewer.subject_at(at);
        let card = subject.as_ref().map(|it| self.viewer.describe(it));
        let (title, rows) = card.map(|it| (it.title, it.rows)).unzip();
        let [red, green, blue, _] = picture.at(x, y);
        Picked {
            x,
            y,
            colour: [red, green, blue],
            subject,
            title,
            rows: rows.unwrap_or_default(),
        }
    }
}
