//! For each thread, the way from recorded nanoseconds to simulated ones: straight lines between
//! points. Full pages of points go to a temporary file.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// 32 MB, over all threads.
const POINTS_HELD: usize = 1 << 21;
/// Thirty-six years either way, so that no difference overflows.
const FARTHEST: i64 = 1 << 60;

/// Recorded, and simulated. Two with one recorded time make a jump.
pub type Point = [i64; 2];

#[derive(Clone, Default)]
struct Warp {
    /// The first recorded time of each stored page, its place in the file, and its length. A page
    /// starts with the points that end the one before.
    pages: Vec<(i64, u64, usize)>,
    last_page: Vec<Point>,
    first: Option<Point>,
}

/// Where the last time that was asked for lay.
#[derive(Default)]
struct Stretch {
    thread: usize,
    from: Point,
    until: i64,
    slope: f64,
    /// The index of `from` in its page.
    at: usize,
}

pub struct Warps {
    warps: Vec<Warp>,
    page_length: usize,
    file: File,
    written: u64,
    /// The page that was read last, and its place in the file.
    page: (Vec<Point>, Option<u64>),
    stretch: Stretch,
    /// The first failure of the file.
    error: Option<io::Error>,
}

impl Warps {
    pub fn new(threads: usize, file: File) -> Self {
        Self {
            warps: vec![Warp::default(); threads],
            page_length: (POINTS_HELD / threads.max(1)).clamp(32, 1024),
            file,
            written: 0,
            page: (Vec::new(), None),
            stretch: Stretch::default(),
            error: None,
        }
    }

    /// Whether all has gone well so far.
    pub fn check(&mut self) -> io::Result<()> {
        self.error.take().map_or(Ok(()), Err)
    }

    #[inline]
    pub fn add(&mut self, thread: usize, recorded: i64, simulated: f64) {
        let warp = &mut self.warps[thread];
        let mut point = [
            recorded,
            (simulated.round() as i64).clamp(-FARTHEST, FARTHEST),
        ];
        let lag = |[recorded, simulated]: Point| simulated - recorded;
        let points = &mut warp.last_page;
        if let Some(last) = points.last() {
            point = [point[0].max(last[0]), point[1].max(last[1])];
        }
        match points[..] {
            [] => warp.first = Some(point),
            [.., last] if last == point => return,
            // The last point lies on the way to this one.
            [.., a, b] if a[0] == point[0] || lag(a) == lag(point) && lag(b) == lag(point) => {
                points.pop();
            }
            [.., last] if last[0] < point[0] && points.len() >= self.page_length => {
                self.store_page(thread);
            }
            _ => {}
        }
        self.warps[thread].last_page.push(point);
    }

    fn store_page(&mut self, thread: usize) {
        let Warp {
            pages, last_page, ..
        } = &mut self.warps[thread];
        let words = last_page.as_flattened().iter();
        let bytes = Vec::from_iter(words.flat_map(|word| word.to_le_bytes()));
        if let Err(error) = self.file.write_all_at(&bytes, self.written) {
            self.error.get_or_insert(error);
        }
        pages.push((last_page[0][0], self.written, last_page.len()));
        self.written += bytes.len() as u64;
        let end = last_page[last_page.len() - 1][0];
        last_page.retain(|point| point[0] == end);
    }

    /// The thread's first point and its last, if it has any.
    #[inline]
    pub fn ends(&self, thread: usize) -> Option<[Point; 2]> {
        let warp = &self.warps[thread];
        Some([warp.first?, *warp.last_page.last()?])
    }

    /// The earliest and the latest simulated time for a recorded one. Beyond its ends, a thread
    /// keeps its lag.
    #[inline]
    pub fn at(&mut self, thread: usize, recorded: i64) -> [i64; 2] {
        let it = &self.stretch;
        if it.thread == thread && it.from[0] < recorded && recorded < it.until {
            return [it.from[1] + ((recorded - it.from[0]) as f64 * it.slope) as i64; 2];
        }
        self.seek(thread, recorded)
    }

    fn seek(&mut self, thread: usize, recorded: i64) -> [i64; 2] {
        let warp = &self.warps[thread];
        let is_stored = warp.last_page.first().is_some_and(|it| recorded < it[0]);
        let points = match &warp.pages[..] {
            pages @ [_, ..] if is_stored => {
                let after = pages.partition_point(|page| page.0 <= recorded);
                let (_, place, length) = pages[after.saturating_sub(1)];
                if self.page.1.replace(place) != Some(place) {
                    let read = read_page(&self.file, place, length, &mut self.page.0);
                    self.error = self.error.take().or(read.err());
                }
                &self.page.0
            }
            _ => &warp.last_page,
        };
        // Times mostly come in order, so the next point is the first to try.
        let is_last_before = |at: &usize| {
            points.get(*at).is_some_and(|it| it[0] <= recorded)
                && points.get(at + 1).is_none_or(|it| it[0] > recorded)
        };
        let near = (self.stretch.at..self.stretch.at + 2).find(is_last_before);
        let search = || {
            points
                .partition_point(|it| it[0] <= recorded)
                .checked_sub(1)
        };
        let Some(at) = near.or_else(search) else {
            return [recorded + points.first().map_or(0, |it| it[1] - it[0]); 2];
        };
        let (from, next) = (points[at], points.get(at + 1));
        let slope = next.map_or(1.0, |to| {
            (to[1] - from[1]) as f64 / (to[0] - from[0]) as f64
        });
        self.stretch = Stretch {
            thread,
            from,
            until: next.map_or(i64::MAX, |to| to[0]),
            slope,
            at,
        };
        match points[at.saturating_sub(1)] {
            before if before[0] == recorded => [before[1], from[1]],
            _ => [from[1] + ((recorded - from[0]) as f64 * slope) as i64; 2],
        }
    }
}

fn read_page(file: &File, place: u64, length: usize, points: &mut Vec<Point>) -> io::Result<()> {
    let mut bytes = vec![0; length * size_of::<Point>()];
    points.clear();
    file.read_exact_at(&mut bytes, place)?;
    let pairs = bytes.as_chunks::<8>().0.as_chunks::<2>().0;
    points.extend(pairs.iter().map(|pair| pair.map(i64::from_le_bytes)));
    Ok(())
}
