//! Fills triangles into a few rows of a picture. Bands are small enough for the cache, and each
//! is drawn by one thread.

use std::sync::Mutex;
use std::thread;

use glam::{DVec2, UVec2, Vec2, Vec4};

use crate::Picture;
use crate::picture::shares;

const ROWS: u32 = 16;

/// A corner on the screen, in samples, with values that run linearly across the screen.
#[derive(Clone, Copy)]
pub struct Point {
    pub spot: Vec2,
    pub values: [Vec4; 2],
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub colour: Vec4,
    pub depth: f32,
}

pub struct Band {
    /// Its top left, and the corner beyond its bottom right.
    pub bounds: [UVec2; 2],
    samples: Vec<Sample>,
}

/// Draws over `picture` with `draw`, at `samples` times its width and height.
pub fn in_bands(picture: &mut Picture, samples: u32, draw: impl Fn(&mut Band) + Sync) {
    let (width, each) = (picture.width as usize, samples as usize);
    let bands = Mutex::new((0..).zip(picture.texels.chunks_mut(width * ROWS as usize)));
    let work = || {
        let mut band = Band {
            bounds: [UVec2::ZERO; 2],
            samples: Vec::new(),
        };
        while let Some((at, texels)) = bands.lock().ok().and_then(|mut it| it.next()) {
            let (top, rows) = (at * ROWS, (texels.len() / width) as u32);
            band.bounds = [UVec2::new(0, top), UVec2::new(width as u32, top + rows)];
            band.bounds = band.bounds.map(|corner| corner * samples);
            band.samples.clear();
            for row in texels.chunks(width) {
                let start = band.samples.len();
                for &texel in row {
                    let (colour, depth) = (shares(texel), 0.0);
                    (band.samples).extend(std::iter::repeat_n(Sample { colour, depth }, each));
                }
                for _ in 1..each {
                    band.samples.extend_from_within(start..start + width * each);
                }
            }
            draw(&mut band);
            let blocks = band.samples.chunks(width * each * each);
            for (row, block) in texels.chunks_mut(width).zip(blocks) {
                for (x, texel) in row.iter_mut().enumerate() {
                    let mut sum = Vec4::ZERO;
                    for y in 0..each {
                        for sample in &block[(y * width + x) * each..][..each] {
                            sum += sample.colour;
                        }
                    }
                    let mean = sum * (255.0 / (each * each) as f32) + 0.5;
                    *texel = [mean.x as u8, mean.y as u8, mean.z as u8, u8::MAX];
                }
            }
        }
    };
    let threads = thread::available_parallelism().map_or(1, |count| count.get().min(8));
    thread::scope(|scope| {
        for _ in 1..threads {
            // If there is no thread to be had, this one does the work.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
}

impl Band {
    /// Whether anything between these heights can be in it.
    #[inline]
    pub fn meets(&self, top: f32, bottom: f32) -> bool {
        bottom >= self.bounds[0].y as f32 && top <= self.bounds[1].y as f32
    }

    /// The corners of a triangle of `points`, if it can be in this band.
    #[inline]
    pub fn corners<'a>(&self, points: &'a [Point], [a, b, c]: [u32; 3]) -> Option<[&'a Point; 3]> {
        let point = |at: u32| &points[at as usize];
        let (a, b, c) = (point(a), point(b), point(c));
        let top = a.spot.y.min(b.spot.y).min(c.spot.y);
        (self.meets(top, a.spot.y.max(b.spot.y).max(c.spot.y))).then_some([a, b, c])
    }

    /// Calls `shade` for each sample within `clip` whose centre is in the triangle. Two triangles
    /// that share an edge never share a sample.
    #[inline]
    pub fn fill(
        &mut self,
        [a, b, c]: [&Point; 3],
        clip: [UVec2; 2],
        shade: impl Fn(&mut Sample, Vec4, Vec4),
    ) {
        let (low, high) = (clip[0].max(self.bounds[0]), clip[1].min(self.bounds[1]));
        let (ab, ac) = (b.spot - a.spot, c.spot - a.spot);
        let area = ab.perp_dot(ac);
        if !area.is_normal() {
            return;
        }
        let slopes = |at: usize| {
            let (to_b, to_c) = (b.values[at] - a.values[at], c.values[at] - a.values[at]);
            [to_b * ac.y - to_c * ab.y, to_c * ab.x - to_b * ac.x].map(|it| it / area)
        };
        let ([across, down], [across_2, down_2]) = (slopes(0), slopes(1));
        let mut spots = [a, b, c].map(|it| it.spot.as_dvec2());
        spots.sort_by(|a, b| a.y.total_cmp(&b.y));
        let [top, middle, bottom] = spots;
        let first_after = |it: f64| (it + 0.5) as u32;
        for row in first_after(top.y).max(low.y)..first_after(bottom.y).min(high.y) {
            let y = f64::from(row) + 0.5;
            let on =
                |from: DVec2, to: DVec2| from.x + (to.x - from.x) * (y - from.y) / (to.y - from.y);
            let short = if y <= middle.y {
                on(top, middle)
            } else {
                on(middle, bottom)
            };
            let long = on(top, bottom);
            let left = first_after(short.min(long)).max(low.x);
            let right = first_after(short.max(long)).min(high.x);
            if left >= right {
                continue;
            }
            let from_a = Vec2::new(left as f32 + 0.5, y as f32) - a.spot;
            let first = a.values[0] + across * from_a.x + down * from_a.y;
            let second = a.values[1] + across_2 * from_a.x + down_2 * from_a.y;
            let start = (row - self.bounds[0].y) as usize * self.bounds[1].x as usize;
            let mut steps = 0.0;
            for sample in &mut self.samples[start + left as usize..start + right as usize] {
                shade(sample, first + across * steps, second + across_2 * steps);
                steps += 1.0;
            }
        }
    }
}
