//! Draws a list on the processor. It follows `adapter/list.wgsl` step by step.

use glam::{Mat4, Vec2, Vec3, Vec4, Vec4Swizzles};

use super::band::{Band, Point, in_bands};
use crate::camera::visible_part;
use crate::picture::shares;
use crate::shapes::Form;
use crate::shot::{HOLE, STROKE_LIFT};
use crate::{Picture, Sheet, Shot, Solid};

/// A corner in clip space.
#[derive(Clone, Copy)]
struct Vertex {
    clip: Vec4,
    colour: Vec4,
    uv: Vec2,
}

#[derive(Clone, Copy)]
enum Paint<'a> {
    Sheet(&'a Sheet),
    Solid,
    /// Its `uv` is the distance from the middle, and the width.
    Stroke,
}

/// Triangles on the screen that are painted alike.
struct Batch<'a> {
    paint: Paint<'a>,
    hides: bool,
    points: Vec<Point>,
    triangles: Vec<[u32; 3]>,
    heights: [f32; 2],
}

struct Projector<'a> {
    shot: &'a Shot,
    clip_from_world: Mat4,
    /// Of the picture, in samples.
    size: Vec2,
}

/// The shapes of `shot`, without its labels. It needs no adapter.
pub fn rasterise(shot: &Shot) -> Picture {
    let (size, samples) = (shot.size(), shot.samples.max(1));
    let projector = Projector {
        shot,
        clip_from_world: shot.camera.clip_from_world(),
        size: (size * samples).as_vec2(),
    };
    let ([sheets, veils], [opaque, clear]) = (shot.sheets(), shot.solids());
    let batches: Vec<_> = (sheets.iter().map(|it| projector.sheet(it, true)))
        .chain(opaque.iter().map(|it| projector.solid(*it, true)))
        .chain([projector.strokes()])
        .chain(clear.iter().map(|it| projector.solid(*it, false)))
        .chain(veils.iter().map(|it| projector.sheet(it, false)))
        .collect();
    let mut picture = Picture::filled(size.x, size.y, shot.background);
    in_bands(&mut picture, samples, |band| {
        batches.iter().for_each(|batch| batch.draw(band));
    });
    for texel in picture.texels.iter_mut().take_while(|_| shot.is_grey) {
        let brightness = shares(*texel).xyz().dot(Vec3::new(0.299, 0.587, 0.114));
        texel[..3].fill((255.0 * brightness).round() as u8);
    }
    picture
}

/// `normal` is in the camera's axes, so the lights move with the viewer.
fn lit(colour: Vec4, normal: Vec3) -> Vec4 {
    let key = normal.dot(Vec3::new(-0.41, 0.61, 0.68)).max(0.0);
    let gloss = normal.dot(Vec3::new(-0.22, 0.33, 0.918)).max(0.0).powi(16);
    let rim = (1.0 - normal.z.abs()).powi(3);
    let light = 0.5 + 0.08 * normal.y + 0.48 * key + 0.14 * rim;
    (colour.xyz() * light + 0.13 * gloss).extend(colour.w)
}

impl<'a> Projector<'a> {
    fn spot(&self, clip: Vec4) -> Vec2 {
        (Vec2::new(clip.x, -clip.y) / clip.w + 1.0) * self.size / 2.0
    }

    fn point(&self, Vertex { clip, colour, uv }: Vertex) -> Point {
        let values = [colour, Vec4::new(uv.x, uv.y, 1.0, clip.z)];
        Point {
            spot: self.spot(clip),
            values: values.map(|it| it / clip.w),
        }
    }

    fn sheet(&self, sheet: &'a Sheet, hides: bool) -> Batch<'a> {
        let vertices = sheet.mesh.corners.iter().map(|corner| Vertex {
            clip: self.clip_from_world * corner.place.extend(1.0),
            colour: shares(corner.tint),
            uv: corner.uv,
        });
        let vertices: Vec<_> = vertices.collect();
        self.batch(Paint::Sheet(sheet), hides, &vertices, &sheet.mesh.triangles)
    }

    fn solid(&self, (form, solid): (Form, &Solid), hides: bool) -> Batch<'a> {
        let (body, size) = (form.body(), solid.extent());
        let view_from_own = self.shot.camera.world_from_view().inverse() * solid.rotation;
        let vertices = body.corners.iter().map(|&[place, normal]| {
            let place = solid.centre + solid.rotation * (place * size);
            let normal = (view_from_own * (normal / size)).normalize();
            Vertex {
                clip: self.clip_from_world * place.extend(1.0),
                colour: lit(shares(solid.colour), normal),
                uv: Vec2::ZERO,
            }
        });
        let vertices: Vec<_> = vertices.collect();
        self.batch(Paint::Solid, hides, &vertices, &body.triangles)
    }

    /// Cuts the triangles at the near plane, and leaves out those that face away.
    fn batch(
        &self,
        paint: Paint<'a>,
        hides: bool,
        vertices: &[Vertex],
        whole: &[[u32; 3]],
    ) -> Batch<'a> {
        let mut points: Vec<_> = vertices.iter().map(|&it| self.point(it)).collect();
        let mut triangles = Vec::new();
        let mut outline = Vec::new();
        for triangle in whole {
            outline.clear();
            for side in 0..3 {
                let [a, b] = [side, (side + 1) % 3].map(|at| vertices[triangle[at] as usize]);
                let Some([start, end]) = visible_part([a.clip, b.clip]) else {
                    continue;
                };
                if start == 0.0 {
                    outline.push(triangle[side]);
                }
                if start > 0.0 || end < 1.0 {
                    let share = if start > 0.0 { start } else { end };
                    outline.push(points.len() as u32);
                    points.push(self.point(Vertex {
                        clip: a.clip.lerp(b.clip, share),
                        colour: a.colour.lerp(b.colour, share),
                        uv: a.uv.lerp(b.uv, share),
                    }));
                }
            }
            triangles.extend((2..outline.len()).map(|at| [0, at - 1, at].map(|at| outline[at])));
        }
        if !matches!(paint, Paint::Sheet(sheet) if !sheet.is_one_sided) {
            triangles.retain(|triangle| {
                let [a, b, c] = triangle.map(|at| points[at as usize].spot);
                (b - a).perp_dot(c - a) < 0.0
            });
        }
        Batch::new(paint, hides, points, triangles)
    }

    fn strokes(&self) -> Batch<'a> {
        let (mut points, mut triangles) = (Vec::new(), Vec::new());
        for stroke in &self.shot.list.strokes {
            let [a, b] = stroke.ends.map(|it| self.clip_from_world * it.extend(1.0));
            let Some(part) = visible_part([a, b]) else {
                continue;
            };
            let width = stroke.width * self.size.y / self.shot.camera.size.y;
            let [from, to] = part.map(|share| self.spot(a.lerp(b, share)));
            let aside = (to - from).normalize_or_zero().perp();
            let first = points.len() as u32;
            for (share, spot) in part.into_iter().zip([from, to]) {
                let clip = a.lerp(b, share);
                let depth = (clip.z / clip.w * STROKE_LIFT).min(1.0);
                let colour = shares(stroke.colours[0]).lerp(shares(stroke.colours[1]), share);
                points.extend([-0.5, 0.5].map(|side| Point {
                    spot: spot + aside * side * (width + 1.0),
                    values: [colour, Vec4::new(side * (width + 1.0), width, 1.0, depth)],
                }));
            }
            triangles.extend([[0, 1, 2], [2, 1, 3]].map(|it| it.map(|at| first + at)));
        }
        Batch::new(Paint::Stroke, false, points, triangles)
    }
}

impl<'a> Batch<'a> {
    fn new(paint: Paint<'a>, hides: bool, points: Vec<Point>, triangles: Vec<[u32; 3]>) -> Self {
        let mut heights = [f32::INFINITY, f32::NEG_INFINITY];
        for point in &points {
            heights = [heights[0].min(point.spot.y), heights[1].max(point.spot.y)];
        }
        Self {
            paint,
            hides,
            points,
            triangles,
            heights,
        }
    }

    fn draw(&self, band: &mut Band) {
        if !band.meets(self.heights[0], self.heights[1]) {
            return;
        }
        match self.paint {
            Paint::Solid => self.fill(band, |colour, _| colour),
            Paint::Sheet(sheet) => self.fill(band, |tint, uv| {
                tint * sheet.picture.sample(uv, sheet.is_smooth)
            }),
            Paint::Stroke => self.fill(band, |colour, uv| {
                let cover = ((uv.y + 1.0) / 2.0 - uv.x.abs()).min(uv.y.min(1.0));
                colour * Vec4::new(1.0, 1.0, 1.0, cover)
            }),
        }
    }

    fn fill(&self, band: &mut Band, colour: impl Fn(Vec4, Vec2) -> Vec4) {
        for &triangle in &self.triangles {
            let Some([a, b, c]) = band.corners(&self.points, triangle) else {
                continue;
            };
            band.fill([a, b, c], band.bounds, |sample, tint, rest| {
                // The slack lets the later of two sheets in one plane win, however they are rounded.
                if rest.w * (1.0 + 2e-6) < sample.depth {
                    return;
                }
                let w = 1.0 / rest.z;
                let colour = colour(tint * w, rest.xy() * w).min(Vec4::ONE);
                if colour.w >= HOLE {
                    sample.colour = sample.colour.lerp(colour, colour.w);
                    if self.hides {
                        sample.depth = rest.w;
                    }
                }
            });
        }
    }
}
