//! The viewer's charts, as a picture of their own.

use std::time::Duration;

use egui::{CentralPanel, Context, Event, Frame};
use glam::UVec2;
use pilothouse_panels::Panels;
use pilothouse_render::{Frames, Picture, Renderer, Rgba};
use pilothouse_world::{Source, View, World};

/// While durations are being counted, it looks for them this often.
const LOOK_EVERY: Duration = Duration::from_millis(100);

pub struct Chart {
    context: Context,
    panels: Panels,
    renderer: Renderer,
    /// Counts this person's histogram, since a source keeps only one.
    counter: Source,
    frames: Frames,
    background: Rgba,
}

fn counter_for(world: &World) -> Source {
    let (folder, is_live) = (world.folder.clone(), world.is_live);
    Source::of(World {
        folder,
        is_live,
        ..World::default()
    })
}

impl Chart {
    pub fn new(world: &World) -> Self {
        Self {
            context: Context::default(),
            panels: Panels::default(),
            renderer: Renderer::on_processor(),
            counter: counter_for(world),
            frames: Frames::default(),
            background: [0; 4],
        }
    }

    /// Makes a frame with the looks of `styled`, and says when it needs another.
    pub fn step(
        &mut self,
        (source, styled): (&Source, &Context),
        view: &mut View,
        raster: (UVec2, f32),
        input: (Vec<Event>, f64),
    ) -> Duration {
        let mut world = source.world();
        if self.counter.world().is_live != world.is_live {
            self.counter = counter_for(&world);
        }
        let counter = if world.has_folder() {
            &self.counter
        } else {
            source
        };
        let counted = counter.world();
        (world.durations, world.is_counting) = (counted.durations, counted.is_counting);
        world.version += counted.version;

        self.context.set_theme(styled.theme());
        self.context.set_global_style(styled.global_style());
        let wait = self.frames.step(&self.context, raster, input, |ui| {
            let panel = CentralPanel::default().frame(Frame::new().inner_margin(10));
            panel.show(ui, |ui| self.panels.show_charts(ui, &world, view, counter));
        });
        let is_awaited = world.is_counting || counter.world().version != counted.version;
        self.background = view.theme.surface();
        if is_awaited {
            wait.min(LOOK_EVERY)
        } else {
            wait
        }
    }

    /// Of the last frame.
    pub fn picture(&mut self) -> Option<Picture> {
        self.frames
            .picture(&self.context, &mut self.renderer, self.background)
            .ok()
    }
}
