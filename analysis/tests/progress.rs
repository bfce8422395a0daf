//! Curves and estimated finishes, from made-up probes.

use fastrand::Rng;
use pilothouse_analysis::curves::Curves;
use pilothouse_analysis::progress::{Goal, Progress};
use pilothouse_format::records::ProbeValue;

fn state(curves: &mut Curves, name: &str, rank: u32, step: u64, time_s: f64, value: f64) {
    curves.add(ProbeValue {
        name: name.to_owned(),
        rank,
        elapsed_ns: (time_s * 1e9) as u64,
        virtual_time: step as f64,
        values: vec![value],
        sequence: step,
        ..ProbeValue::default()
    });
}

/// The share that is done and the finish, rounded to hundredths.
fn estimate(curves: &Curves, goal: Option<&str>) -> [Option<f64>; 2] {
    let goal = goal.map(|text| text.parse::<Goal>().unwrap());
    let progress = Progress::of(curves, goal.as_ref()).unwrap();
    [progress.done, progress.finish_s].map(|it| it.map(|it| (it * 100.0).round() / 100.0))
}

#[test]
fn the_finish_is_that_of_the_slowest_rank_at_its_recent_pace() {
    let curves = &mut Curves::default();
    for step in 0..=400 {
        state(curves, "energy", 0, step, step as f64 * 0.05, 1.0);
    }
    // This one was five times as slow in its first 20 steps.
    for step in 0..=120 {
        state(
            curves,
            "energy",
            1,
            step,
            (step + 4 * step.min(20)) as f64 * 0.1,
            1.0,
        );
    }
    assert_eq!(estimate(curves, None), [None, None]);
    assert_eq!(estimate(curves, Some("1000")), [Some(0.12), Some(108.0)]);
    assert_eq!(Progress::of(curves, "other=1".parse().ok().as_ref()), None);
}

#[test]
fn a_program_can_state_its_own_end() {
    let curves = &mut Curves::default();
    (0..=50).for_each(|step| state(curves, "PROGRESS", 0, step, step as f64, 200.0));
    assert_eq!(estimate(curves, None), [Some(0.25), Some(200.0)]);
    assert_eq!(estimate(curves, Some("100")), [Some(0.5), Some(100.0)]);
}

#[test]
fn the_steps_before_a_late_look_count_as_done() {
    let curves = &mut Curves::default();
    state(curves, "progress", 0, 140, 140.0, 200.0);
    assert_eq!(estimate(curves, None), [None, None]);
    (141..=150).for_each(|step| state(curves, "progress", 0, step, step as f64, 200.0));
    assert_eq!(estimate(curves, None), [Some(0.75), Some(200.0)]);
}

#[test]
fn a_residual_falls_by_factors_and_other_values_move_by_amounts() {
    let curves = &mut Curves::default();
    for step in 0..=4000 {
        let time_s = step as f64 / 100.0;
        state(
            curves,
            "residual",
            0,
            step,
            time_s,
            10_f64.powf(-time_s / 20.0),
        );
        state(curves, "filled", 0, step, time_s, 1.0 + time_s);
    }
    assert_eq!(
        estimate(curves, Some("residual=1d-8")),
        [Some(0.25), Some(160.0)]
    );
    assert_eq!(
        estimate(curves, Some("filled.value=81")),
        [Some(0.5), Some(80.0)]
    );
    assert_eq!(estimate(curves, Some("residual=0.1"))[0], Some(1.0));
    assert_eq!(estimate(curves, Some("filled=0.5")), [Some(0.0), None]);
}

#[test]
fn a_curve_stays_small_and_keeps_its_extremes_whatever_comes() {
    const ODD: [f64; 6] = [f64::NAN, f64::INFINITY, f64::MAX, f64::MIN, 0.0, 5e-324];
    for seed in 0..40 {
        let (mut rng, curves, mut finite) =
            (Rng::with_seed(seed), &mut Curves::default(), Vec::new());
        for _ in 0..3000 {
            let value = if rng.u8(..20) == 0 {
                ODD[rng.usize(..6)]
            } else {
                rng.f64() - 0.1
            };
            let step = rng.u64(..) >> (seed * 8 / 5);
            state(
                curves,
                "noise",
                rng.u32(..4),
                step,
                rng.f64() * 100.0,
                value,
            );
            finite.extend(Some(value).filter(|it| it.is_finite()));
        }
        let values: Vec<_> = curves
            .all()
            .flat_map(|curve| curve.points())
            .map(|(_, it)| it)
            .collect();
        assert!(
            values.len() <= 1024 && values.iter().all(|it| (it.min..=it.max).contains(&it.mean))
        );
        assert_eq!(
            values.iter().map(|it| it.count).sum::<f64>(),
            finite.len() as f64
        );
        assert_eq!(
            values.iter().map(|it| it.max).reduce(f64::max),
            finite.into_iter().reduce(f64::max)
        );
        for goal in ["0", "1e300", "noise=0", "noise=1e-9", "noise=-1e300"] {
            let [done, finish_s] = estimate(curves, Some(goal));
            assert!(
                done.is_none_or(|it| (0.0..=1.0).contains(&it))
                    && finish_s.is_none_or(|it| it >= 0.0)
            );
        }
    }
}
