//! Draws with no adapter at all, as on most compute nodes.

mod band;
mod list;

use std::collections::HashMap;

use egui::epaint::{ClippedPrimitive, ImageData, Primitive};
use egui::{Pos2, TextureFilter, TextureId, TexturesDelta};
use glam::{Vec2, Vec4, Vec4Swizzles};

pub use list::rasterise;

use crate::picture::shares;
use crate::{Picture, Screen, Shot};
use band::{Point, in_bands};

#[derive(Default)]
pub struct Processor {
    /// Each with whether it is smooth. As in egui, opacity is multiplied in.
    textures: HashMap<TextureId, (Picture, bool)>,
}

impl Processor {
    pub fn shoot(&mut self, slot: usize, shot: &Shot) -> TextureId {
        let id = TextureId::User(slot as u64);
        self.textures.insert(id, (rasterise(shot), false));
        id
    }

    pub fn update(&mut self, changes: &TexturesDelta) {
        for (id, deltas) in &changes.set {
            for delta in deltas {
                let ImageData::Color(image) = &delta.image;
                let (picture, is_smooth) = self.textures.entry(*id).or_default();
                *is_smooth = delta.options.magnification == TextureFilter::Linear;
                if delta.is_whole() {
                    *picture = Picture::filled(image.width() as u32, image.height() as u32, [0; 4]);
                }
                let [left, top] = delta.pos.unwrap_or_default();
                let rows = picture.texels.chunks_mut(picture.width.max(1) as usize);
                let new = image.as_raw().as_chunks().0.chunks(image.width().max(1));
                for (row, new) in rows.skip(top).zip(new) {
                    row[left..][..new.len()].copy_from_slice(new);
                }
            }
        }
    }

    pub fn free(&mut self, id: &TextureId) {
        self.textures.remove(id);
    }

    pub fn compose(&self, primitives: &[ClippedPrimitive], screen: Screen) -> Picture {
        let pixels = |it: Pos2| Vec2::new(it.x, it.y) * screen.scale;
        let meshes = primitives.iter().filter_map(|clipped| {
            let Primitive::Mesh(mesh) = &clipped.primitive else {
                return None;
            };
            let points = mesh.vertices.iter().map(|it| Point {
                spot: pixels(it.pos),
                values: [
                    shares(it.color.to_array()),
                    Vec4::new(it.uv.x, it.uv.y, 0.0, 0.0),
                ],
            });
            let clip = [clipped.clip_rect.min, clipped.clip_rect.max];
            let clip = clip.map(|it| pixels(it).round().as_uvec2());
            let texture = self.textures.get(&mesh.texture_id)?;
            Some((Vec::from_iter(points), &mesh.indices, clip, texture))
        });
        let meshes: Vec<_> = meshes.collect();
        let mut picture = Picture::filled(screen.size.x, screen.size.y, screen.background);
        in_bands(&mut picture, 1, |band| {
            for (points, indices, clip, (texture, is_smooth)) in &meshes {
                for &triangle in indices.as_chunks().0 {
                    let Some([a, b, c]) = band.corners(points, triangle) else {
                        continue;
                    };
                    // Most of the area is plain fills, which take one texel.
                    let plain = (a.values[1] == b.values[1] && a.values[1] == c.values[1])
                        .then(|| texture.sample(a.values[1].xy(), *is_smooth));
                    band.fill([a, b, c], *clip, |sample, tint, uv| {
                        let texel = plain.unwrap_or_else(|| texture.sample(uv.xy(), *is_smooth));
                        let colour = tint * texel;
                        sample.colour = colour + sample.colour * (1.0 - colour.w);
                    });
                }
            }
        });
        picture
    }
}
