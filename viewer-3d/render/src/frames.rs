//! egui's frames, made with no window.

use std::time::Duration;

use egui::{Context, CursorIcon, Event, FullOutput, Pos2, RawInput, Rect, ViewportId, vec2};
use glam::UVec2;

use crate::{Error, Picture, Renderer, Rgba, Screen};

#[derive(Default)]
pub struct Frames {
    /// With the textures of all that were not composed.
    last: FullOutput,
    /// In pixels.
    size: UVec2,
}

impl Frames {
    /// Makes a frame of `size` pixels, with `scale` of them to a point. Says when it wants the next.
    pub fn step(
        &mut self,
        context: &Context,
        (size, scale): (UVec2, f32),
        (events, now_s): (Vec<Event>, f64),
        show: impl FnMut(&mut egui::Ui),
    ) -> Duration {
        let points = vec2(size.x as f32, size.y as f32) / scale;
        let mut input = RawInput {
            screen_rect: Some(Rect::from_min_size(Pos2::ZERO, points)),
            time: Some(now_s),
            events,
            ..RawInput::default()
        };
        let viewport = input.viewports.entry(ViewportId::ROOT).or_default();
        viewport.native_pixels_per_point = Some(scale);
        let mut frame = context.run_ui(input, show);
        let older = std::mem::take(&mut self.last.textures_delta);
        let newer = std::mem::replace(&mut frame.textures_delta, older);
        frame.textures_delta.append(newer);
        (self.last, self.size) = (frame, size);
        let viewports = self.last.viewport_output.values();
        (viewports.map(|it| it.repaint_delay).min()).unwrap_or(Duration::MAX)
    }

    /// Pixels to a point, in the last frame.
    pub fn scale(&self) -> f32 {
        self.last.pixels_per_point
    }

    /// The pointer's shape in the last frame.
    pub fn cursor(&self) -> CursorIcon {
        self.last.platform_output.cursor_icon
    }

    /// Of the last frame. Every picture must be made by the same renderer, which keeps the fonts.
    pub fn picture(
        &mut self,
        context: &Context,
        renderer: &mut Renderer,
        background: Rgba,
    ) -> Result<Picture, Error> {
        let screen = Screen {
            size: self.size.max(UVec2::ONE),
            scale: self.scale(),
            background,
        };
        renderer.compose(context, &mut self.last, screen)
    }
}

impl Drop for Frames {
    /// egui insists on being told that textures are dropped on purpose.
    fn drop(&mut self) {
        self.last.textures_delta.clear();
    }
}
