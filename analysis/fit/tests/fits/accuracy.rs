//! Random programs on a noisy machine, predicted at four times their largest size.

use fastrand::Rng;
use pilothouse_fit::Measurement;

use crate::program::{Part, predict, region, run};

const SHAPES: [fn(f64) -> f64; 10] = [
    |_| 1.0,
    |n| n,
    |n| n,
    |n| n * n.log2(),
    |n| n * n.log2(),
    |n| n * n,
    |n| n * (n - 1.0),
    |n| n * n * n,
    |n| n * n * n,
    |n| n * n.sqrt(),
];
const SIZES: [&[f64]; 4] = [
    &[1.0, 2.0, 4.0, 8.0, 16.0],
    &[1.0, 2.0, 3.0, 4.0, 5.0],
    &[1.0, 2.0, 3.0, 4.0, 6.0, 8.0],
    &[2.0, 3.0, 4.0, 5.0, 6.0, 7.0],
];
const NAMES: [[&str; 2]; 4] = [["a", "a/f"], ["b", "b/f"], ["c", "c/f"], ["d", "d/f"]];

struct Planted {
    name: &'static str,
    shape: fn(f64) -> f64,
    /// At the largest size.
    seconds: f64,
    /// Whether it makes a call for each piece of work.
    has_calls: bool,
}

/// Noise only slows: a whole run, and each region on its own.
#[derive(Clone, Copy, Debug)]
struct Noise {
    usual: f64,
    /// How often a run or a region is disturbed, which costs it 40% on average.
    disturbed: f64,
    /// How much faster the work is at sizes that fit a cache.
    cached: f64,
}

impl Noise {
    fn factor(self, rng: &mut Rng) -> f64 {
        let mut exponential = || -(1.0 - rng.f64()).ln();
        let (usual, disturbance) = (self.usual * exponential(), 0.4 * exponential());
        1.0 + usual + f64::from(rng.f64() < self.disturbed) * disturbance
    }
}

#[derive(Debug, Default)]
struct Score {
    cases: f64,
    within_a_tenth: f64,
    covered: f64,
    warned: f64,
}

impl Score {
    fn add(&mut self, truth: f64, value: f64, estimate: &pilothouse_fit::Estimate) {
        self.cases += 1.0;
        self.within_a_tenth += f64::from((value / truth - 1.0).abs() <= 0.1);
        self.covered += f64::from((estimate.low_s..=estimate.high_s).contains(&truth));
        self.warned += f64::from(!estimate.reliable);
    }
}

/// The scores of whole runs and of regions.
fn suite(noise: Noise, programs: u64) -> [Score; 2] {
    let [mut totals, mut regions] = <[Score; 2]>::default();
    for seed in 0..programs {
        let rng = &mut Rng::with_seed(seed);
        let unit = [10.0, 100.0, 1000.0, 1e5][rng.usize(..4)];
        let sizes: Vec<_> = SIZES[rng.usize(..4)].iter().map(|it| it * unit).collect();
        let largest = sizes[sizes.len() - 1];
        let number = rng.usize(1..=4);
        let plant = |names: &[&'static str; 2]| {
            let (shape, seconds) = (SHAPES[rng.usize(..10)], 0.01 * 50_f64.powf(rng.f64()));
            let has_calls = rng.u8(..3) == 0;
            Planted {
                name: names[usize::from(has_calls)],
                shape,
                seconds,
                has_calls,
            }
        };
        let planted: Vec<_> = NAMES[..number].iter().map(plant).collect();
        let record = |n: f64, slowed: &mut dyn FnMut() -> f64| -> Measurement {
            let machine = slowed() * (1.0 - noise.cached / (1.0 + (n / largest * 3.0).powi(4)));
            let part = |it: &Planted| -> Part {
                let count = if it.has_calls {
                    (it.shape)(n).round()
                } else {
                    1.0
                };
                let growth = (it.shape)(n) / (it.shape)(largest);
                (it.name, count, it.seconds * growth * machine * slowed())
            };
            run(&[("n", n)], &Vec::from_iter(planted.iter().map(part)))
        };
        let runs: Vec<_> = (sizes.iter().map(|&n| record(n, &mut || noise.factor(rng)))).collect();
        let truth = record(4.0 * largest, &mut || 1.0 + 0.7 * noise.usual);
        let prediction = predict(&runs, &format!("n={}", 4.0 * largest));
        totals.add(truth.wall_s, prediction.total_s, &prediction.estimate);
        for (planted, real) in truth
            .regions
            .iter()
            .filter(|it| !["main", "f"].contains(&&*it.0.name))
        {
            let predicted = region(&prediction, &planted.name);
            regions.add(real.inclusive_s, predicted.inclusive_s, &predicted.estimate);
        }
    }
    [totals, regions]
}

/// At least this share of the predictions is within 10%, and at most that share is called a guess.
#[track_caller]
fn check(usual: f64, disturbed: f64, cached: f64, [within_a_tenth, warned]: [f64; 2]) {
    for score in suite(
        Noise {
            usual,
            disturbed,
            cached,
        },
        100,
    ) {
        assert!(
            score.within_a_tenth >= within_a_tenth * score.cases,
            "{score:?}"
        );
        assert!(score.warned <= warned * score.cases, "{score:?}");
        assert!(score.covered >= 0.85 * score.cases, "{score:?}");
    }
}

#[test]
fn on_a_quiet_machine() {
    check(0.002, 0.0, 0.0, [0.97, 0.03]);
}

#[test]
fn on_a_machine_with_other_work() {
    check(0.015, 0.08, 0.0, [0.9, 0.25]);
}

#[test]
fn on_a_noisy_machine() {
    check(0.04, 0.15, 0.0, [0.7, 0.55]);
}

#[test]
fn where_small_sizes_fit_a_cache() {
    check(0.015, 0.05, 0.15, [0.55, 0.45]);
}

#[test]
fn where_time_is_lost_now_in_one_part_and_now_in_another() {
    let is_near = |seed: &u64| {
        let rng = &mut Rng::with_seed(*seed);
        let record = |n: f64| {
            let seconds = 1e-6 * n * n * (1.0 + 0.04 * rng.f64());
            let shares = [(); 3].map(|()| 0.3 + rng.f64());
            let part = |at: usize| {
                let share = shares[at] / shares.iter().sum::<f64>();
                (NAMES[at][0], 1.0, seconds * share)
            };
            run(&[("n", n)], &[0, 1, 2].map(part))
        };
        let runs = [100.0, 200.0, 300.0, 400.0, 500.0].map(record);
        (predict(&runs, "n=2000").total_s / 4.08 - 1.0).abs() < 0.1
    };
    let near = (0..20).filter(is_near).count();
    assert!(near >= 19, "{near} of 20");
}
