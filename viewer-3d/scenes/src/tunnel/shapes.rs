//! The wall and what stands on it: the time axis, rings and the cutting plane.

use std::sync::Arc;

use egui::Align2;
use glam::{Vec2, Vec3};
use pilothouse_analysis::quantities::round_step;
use pilothouse_render::{Corner, Mesh, Picture, Rgba, Sheet, Tag};
use pilothouse_world::Subject;
use pilothouse_world::palette::{faded, mix};

use super::Layer;
use super::facts::moment;
use super::sketch::{Sketch, WALL};
use super::tube::{Band, Tube};
use crate::{Drawing, LegendEntry, Stage};

/// Up to so many slots have a gap between them.
const MOST_APART: usize = 96;
const MOST_RINGS: usize = 24;

pub struct Shapes<'a> {
    pub stage: Stage<'a>,
    pub layer: &'a Layer,
    pub tube: Tube,
    pub sketch: Sketch,
    pub drawing: Drawing,
}

impl Shapes<'_> {
    pub fn is_flat(&self) -> bool {
        self.tube.unrolled > 0.5
    }

    pub fn along(&self, time_s: f64) -> Option<f32> {
        Some(self.layer.along(time_s)).filter(|it| (0.0..=1.0).contains(it))
    }

    /// `height` is that of the picture, in slots.
    pub fn bands(&self, height: usize) -> Vec<Band> {
        let (slots, count) = (&self.layer.slots, self.layer.slots.each.len());
        let gap = (0.06_f32).min(0.004 * count as f32);
        let band = |from: f32, to: f32, gap: f32| Band {
            around: [from + gap, to - gap].map(|slot| slots.around(slot)),
            v: [from + 1e-3, to - 1e-3].map(|slot| slot / height as f32),
        };
        match count <= MOST_APART {
            true => (0..count)
                .map(|slot| band(slot as f32, slot as f32 + 1.0, gap))
                .collect(),
            false => vec![band(0.0, count as f32, 0.0)],
        }
    }

    pub fn sheet(&mut self, mesh: Mesh, picture: Arc<Picture>, tag: Tag) {
        let (mesh, is_one_sided) = (Arc::new(mesh), tag == Some(WALL) && !self.is_flat());
        (self.sketch.list.sheets).push(Sheet {
            mesh,
            picture,
            is_smooth: false,
            is_one_sided,
            tag,
        });
    }

    pub fn wall(&mut self) {
        let (
            Layer {
                grid,
                wall,
                range_s,
                ..
            },
            tube,
        ) = (self.layer, self.tube);
        let u =
            range_s.map(|time_s| ((time_s - grid.start_s) / (grid.end_s() - grid.start_s)) as f32);
        // The far end is darker, which is what makes it look far.
        let far = mix([120, 120, 135, 255], [255; 4], tube.unrolled);
        let edges = |around| {
            [
                (tube.at(0.0, around), far),
                (tube.at(1.0, around), [255; 4]),
            ]
        };
        let mesh = tube.mesh(&self.bands(wall.rows * wall.slots_in_a_row), u, edges);
        if !self.is_flat() {
            self.glass(&mesh);
        }
        self.sheet(mesh, wall.picture.clone(), Some(WALL));
        if wall.slots_in_a_row > 1 {
            let text = format!(
                "a row shows the most unusual of {} lines",
                wall.slots_in_a_row
            );
            self.drawing.legend.push(LegendEntry::Text(text));
        }
    }

    /// The wall's outside, through which its inside is seen.
    fn glass(&mut self, inside: &Mesh) {
        let mut mesh = inside.clone();
        mesh.triangles.iter_mut().for_each(|it| it.reverse());
        for corner in &mut mesh.corners {
            corner.tint = faded(corner.tint, super::tube::GLASS);
        }
        self.sketch.list.sheets.push(Sheet {
            mesh: Arc::new(mesh),
            picture: self.layer.wall.picture.clone(),
            is_smooth: false,
            is_one_sided: true,
            tag: None,
        });
    }

    fn ring(&mut self, along: f32, colour: Rgba, width: f32, tag: Tag) {
        let tube = self.tube;
        self.sketch.path(
            &tube.arc([0.0, 1.0], |around| tube.at(along, around)),
            colour,
            width,
            tag,
        );
    }

    /// Runs along the slit or, flat, below the diagram.
    pub fn axis(&mut self) {
        let ([from_s, to_s], theme) = (self.layer.range_s, self.stage.view.theme);
        let rough_s = (to_s - from_s)
            / if self.is_flat() {
                f64::from(self.stage.size.x / 130.0).max(3.0)
            } else {
                7.0
            };
        let step_s = round_step(rough_s);
        let (first, edge) = (
            (from_s / step_s).ceil(),
            1.0235 - 0.012 * self.tube.unrolled,
        );
        for time_s in (0..40).map(|tick| (first + f64::from(tick)) * step_s) {
            let Some(along) = self.along(time_s) else {
                break;
            };
            self.ring(along, faded(theme.background(), 0.45), 1.0, None);
            let ends = [1.0, 1.008].map(|around| self.tube.at(along, around));
            self.sketch.path(&ends, theme.faint(), 1.0, None);
            let anchor = if self.is_flat() {
                Align2::CENTER_TOP
            } else {
                Align2::CENTER_CENTER
            };
            let text = moment(time_s.abs(), step_s);
            self.sketch
                .label(self.tube.at(along, edge), text, theme.text(), 50.0 + along)
                .anchor = anchor;
        }
        self.sketch.path(
            &[0.0, 1.0].map(|along| self.tube.at(along, 1.0)),
            theme.faint(),
            1.0,
            None,
        );
        [0.0, 1.0]
            .into_iter()
            .for_each(|along| self.ring(along, theme.grid(), 1.5, None));
    }

    /// For changes and markers, the moment that is played, and the span that is selected.
    pub fn rings(&mut self) {
        let (view, tube) = (self.stage.view, self.tube);
        let marks = self.stage.world.timeline.marks().iter().rev();
        let marks: Vec<_> = marks
            .filter_map(|mark| Some((mark, self.along(mark.time_s)?)))
            .collect();
        for (count, (mark, along)) in marks.into_iter().enumerate() {
            let colour = mark
                .change
                .map_or(view.theme.good(), |_| view.theme.steering());
            let tag = mark.change.and_then(|id| {
                self.sketch
                    .tag(Subject::Change { id }, tube.at(along, 0.25))
            });
            if count < MOST_RINGS || self.is_flat() {
                self.ring(along, colour, 2.5, tag);
            } else {
                self.sketch.path(
                    &[0.0, 0.02].map(|around| tube.at(along, around)),
                    colour,
                    2.5,
                    tag,
                );
            }
            let place = tube.at(along, if self.is_flat() { -0.005 } else { 0.26 });
            let label = self.sketch.label(
                place,
                mark.text.chars().take(40).collect(),
                colour,
                70.0 + along,
            );
            (label.anchor, label.tag, label.size) = (Align2::CENTER_BOTTOM, tag, 13.0);
        }
        if let Some(along) = view.moment_s.and_then(|it| self.along(it)) {
            self.ring(along, view.theme.text(), 2.0, None);
        }
        if let Some(Subject::Span {
            line,
            start_s,
            end_s,
            ..
        }) = view.selection
            && let Some(&Some(slot)) = self.layer.slots.of_line.get(line as usize)
        {
            let edges = [0.0, 1.0].map(|edge| self.layer.slots.around(slot as f32 + edge));
            let [first, last] = [start_s, end_s].map(|it| self.layer.along(it).clamp(0.0, 1.0));
            let mut outline = tube.arc(edges, |around| tube.at(first, around));
            outline.extend(tube.arc(edges, |around| tube.at(last, around)).iter().rev());
            outline.push(outline[0]);
            self.sketch.path(&outline, view.theme.text(), 2.0, None);
        }
    }

    pub fn plane(&mut self, along: f32) {
        let (tube, colour) = (self.tube, self.stage.view.theme.accent());
        let rim = tube.arc([0.0, 1.0], |around| tube.at(along, around));
        let corner = |&place: &Vec3| Corner {
            place,
            uv: Vec2::splat(0.5),
            tint: faded(colour, 0.2),
        };
        let triangles = (2..rim.len() as u32).map(|at| [0, at - 1, at]).collect();
        let picture = Picture {
            width: 1,
            height: 1,
            texels: vec![[255; 4]],
        };
        if rim.len() > 2 {
            self.sheet(
                Mesh {
                    corners: rim.iter().map(corner).collect(),
                    triangles,
                },
                Arc::new(picture),
                None,
            );
        }
        self.ring(along, colour, 3.0, None);
    }
}
