//! Draws an editor with no window.

use std::time::Duration;

use egui::Context;
use pilothouse_render::{Error, Frames, Picture, Renderer};

use crate::Editor;

/// Enough for the simulation to be shown, and for the panels to find their sizes.
const FRAMES_TO_SETTLE: usize = 4;

pub struct OffScreen {
    pub editor: Editor,
    context: Context,
    /// In pixels.
    size: [u32; 2],
    /// Pixels to a point.
    scale: f32,
    now_s: f64,
    frames: Frames,
}

impl OffScreen {
    pub fn new(editor: Editor, context: Context, size: [u32; 2], scale: f32) -> Self {
        let mut screen = Self {
            editor,
            context,
            size,
            scale,
            now_s: 0.0,
            frames: Frames::default(),
        };
        screen.settle();
        screen
    }

    /// Makes a frame, a tenth of a second after the last.
    fn step(&mut self) {
        self.now_s += 0.1;
        let (raster, input) = ((self.size.into(), self.scale), (Vec::new(), self.now_s));
        (self.frames).step(&self.context, raster, input, |ui| self.editor.ui(ui));
    }

    /// Waits for the simulation, and until it is shown.
    fn settle(&mut self) {
        for _ in 0..FRAMES_TO_SETTLE {
            self.editor.forecast.wait(Duration::MAX);
            self.step();
        }
    }

    /// Of the last frame. Every picture must be made by the same renderer, which keeps the fonts.
    pub fn picture(&mut self, renderer: &mut Renderer) -> Result<Picture, Error> {
        (self.frames).picture(&self.context, renderer, self.editor.theme.background())
    }
}
