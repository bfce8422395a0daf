//! Finds the time of the regions that are only counted, by looking where the thread is.
//!
//! This costs the program a cache miss for each look, and does not distort what it measures. Timing
//! one execution in many would measure mostly the clock, and would miss the rare long one.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;
use std::time::Duration;

use pilothouse_format::key::RegionKey;
use pilothouse_format::records::{PathId, Samples, ThreadId, Ticks, Totals};
use pilothouse_format::shm::state;

use super::plan::Selection;
use super::view::View;

/// Samples come this often at first, so that a short run has enough, and then ever more rarely.
const FASTEST: Duration = Duration::from_micros(200);
const SLOWEST: Duration = Duration::from_millis(5);
/// With no core to spare, each time that the agent wakes costs the program some tens of microseconds.
/// So it looks this many times less often there, within these bounds.
const SPARING: u32 = 8;
const ON_A_FULL_HOST: [Duration; 2] = [Duration::from_millis(3), Duration::from_millis(8)];
const SAMPLES_BEFORE_SLOWING: f64 = 2000.0;
/// A sample stands for the time since the last, up to this: the agent may have been stopped.
const HEAVIEST_S: f64 = 0.05;
/// An untimed path is timed again if, in a window of this length, it took a tenth of the time and
/// its executions were this long on average.
const WINDOW_S: f64 = 0.1;
const LONG_S: f64 = 200e-6;

pub struct Sampler {
    ticks_per_second: f64,
    last: Ticks,
    /// Time that no sample stands for, while there were untimed paths.
    unseen: u64,
    /// By timed path and path: the weight, and whether the run has yet to get it.
    weights: BTreeMap<(PathId, PathId), (u64, bool)>,
    window_start: Ticks,
    /// The untimed paths met in this window: their count when first met, and their weight since.
    window: HashMap<PathId, (u64, u64)>,
}

impl Sampler {
    pub fn new(view: &View, ticks_per_second: u64) -> Self {
        let started = Ticks(view.started.get());
        Self {
            ticks_per_second: ticks_per_second.max(1) as f64,
            last: started,
            unseen: 0,
            weights: BTreeMap::new(),
            window_start: started,
            window: HashMap::new(),
        }
    }

    /// For a thread all of whose executions have been timed until `now`, with these totals.
    pub fn late(view: &View, ticks_per_second: u64, totals: &[Totals], now: Ticks) -> Self {
        let mut sampler = Self::new(view, ticks_per_second);
        sampler.last = now;
        for it in totals {
            sampler.add(it.path, it.path, it.inclusive.0.saturating_sub(it.nested.0));
        }
        sampler
    }

    /// By timed path and path, in that order.
    pub fn weights(&self) -> impl Iterator<Item = ((PathId, PathId), u64)> {
        (self.weights.iter()).map(|(&pair, &(weight, _))| (pair, weight))
    }

    /// Takes a sample, and returns how soon the next is due. Only `timed` regions get timing back.
    pub fn sample(&mut self, view: &View, timed: &Selection, now: Ticks) -> Duration {
        let Some((timed_path, path)) = position(view) else {
            return FASTEST;
        };
        let weight = now
            .0
            .saturating_sub(self.last.0)
            .min(self.ticks(HEAVIEST_S));
        self.unseen += self.gap_before(view, now);
        self.last = now;
        // Until something was left untimed, all time was the timed path's own.
        let since = view.sampled_since.get();
        let sampled = if since == 0 {
            0
        } else {
            weight.min(now.0.saturating_sub(since))
        };
        self.add(timed_path, timed_path, weight - sampled);
        self.add(timed_path, path, sampled);
        if since == 0 {
            return Duration::MAX;
        }
        self.watch_for_long_executions(view, timed, (path, sampled), now);
        let age_s = now.0.saturating_sub(since) as f64 / self.ticks_per_second;
        let interval =
            (age_s / SAMPLES_BEFORE_SLOWING).clamp(FASTEST.as_secs_f64(), SLOWEST.as_secs_f64());
        // At random, so as not to fall into step with the program.
        Duration::from_secs_f64(interval * (0.5 + fastrand::f64()))
    }

    /// Goes on from the samples that an agent had stored when it was last at work, at `time`.
    pub fn resume(&mut self, stored: &[Samples], time: Ticks) {
        self.last = self.last.max(time);
        for samples in stored {
            self.weights.insert(
                (samples.timed_path, samples.path),
                (samples.weight.0, false),
            );
        }
    }

    /// The time up to `end` that no sample stands for, if it is over a fifth of the thread's.
    pub fn unseen(&self, view: &View, end: Ticks) -> Ticks {
        let unseen = self.unseen + self.gap_before(view, end);
        Ticks(if unseen > end.0.saturating_sub(view.started.get()) / 5 {
            unseen
        } else {
            0
        })
    }

    fn gap_before(&self, view: &View, time: Ticks) -> u64 {
        match view.sampled_since.get() {
            0 => 0,
            since => time
                .0
                .saturating_sub(self.last.0.max(since) + self.ticks(HEAVIEST_S)),
        }
    }

    fn ticks(&self, seconds: f64) -> u64 {
        (seconds * self.ticks_per_second) as u64
    }

    fn add(&mut self, timed_path: PathId, path: PathId, weight: u64) {
        if weight > 0 && path.0 != 0 {
            let entry = self.weights.entry((timed_path, path)).or_default();
            *entry = (entry.0 + weight, true);
        }
    }

    fn watch_for_long_executions(
        &mut self,
        view: &View,
        timed: &Selection,
        (path, weight): (PathId, u64),
        now: Ticks,
    ) {
        for (path, node) in view
            .lineage(path)
            .filter(|(_, node)| node.counted_tag.get() != 0 && timed.has(RegionKey(node.key())))
        {
            // The first meeting only starts the tally, as the count before it is not known.
            self.window
                .entry(path)
                .and_modify(|tally| tally.1 += weight)
                .or_insert((node.count.get(), 0));
        }
        let window = self.ticks(WINDOW_S);
        if now.0.saturating_sub(self.window_start.0) < window {
            return;
        }
        self.window_start = now;
        let long = self.ticks(LONG_S);
        for (path, (count, weight)) in self.window.drain() {
            let Some(node) = view.all_nodes().get(path.0 as usize) else {
                continue;
            };
            if weight > window / 10 && weight / node.count.get().saturating_sub(count).max(1) > long
            {
                node.counted_tag.set(0);
            }
        }
    }

    /// The weights that have grown since the last call.
    pub fn changed(&mut self, thread: ThreadId) -> Vec<Samples> {
        let changed =
            self.weights
                .iter_mut()
                .filter_map(|(&(timed_path, path), (weight, is_new))| {
                    std::mem::take(is_new).then_some(Samples {
                        thread,
                        timed_path,
                        path,
                        weight: Ticks(*weight),
                    })
                });
        changed.collect()
    }
}

/// When to take the next samples of that many threads, the first of which is due in `due`.
pub fn sparing(due: Duration, threads: usize) -> Duration {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    if threads < *CORES || due == Duration::MAX {
        return due;
    }
    let [fastest, slowest] = ON_A_FULL_HOST;
    let interval = (due * SPARING).clamp(fastest, slowest);
    interval.mul_f64(0.5 + fastrand::f64())
}

/// The thread's innermost timed path, and the path that it is in.
fn position(view: &View) -> Option<(PathId, PathId)> {
    (0..4).find_map(|_| {
        // The three lie in one cache line, so they are nearly always of one instant.
        let (current, top, state) = (view.current.get(), view.top.get(), view.state.get());
        let timed_path = view.path_of_frame(view.frames().last()?);
        let timed_context = view.all_nodes().get(timed_path.0 as usize)?.context.get();
        if state == state::BUSY || current == timed_context {
            return Some((timed_path, timed_path));
        }
        (view.top.get() == top).then(|| (timed_path, view.path_of_context(current)))
    })
}
