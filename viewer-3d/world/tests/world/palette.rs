//! The palette, as people with each kind of colour blindness see it.

use pilothouse_analysis::catalog::{Catalog, Region, RegionKind};
use pilothouse_format::key::RegionKey;
use pilothouse_world::palette::{Activity, Ramp, Rgba, Theme, ink_on};

const THEMES: [Theme; 2] = [Theme::Dark, Theme::Light];
/// Normal sight, and then protanopia, deuteranopia and tritanopia by the model of Machado, Oliveira
/// and Fernandes (2009), for linear RGB.
const SIGHTS: [[[f32; 3]; 3]; 4] = [
    [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
    [
        [0.152, 1.053, -0.205],
        [0.115, 0.786, 0.099],
        [-0.004, -0.048, 1.052],
    ],
    [
        [0.367, 0.861, -0.228],
        [0.280, 0.673, 0.047],
        [-0.012, 0.043, 0.969],
    ],
    [
        [1.256, -0.077, -0.179],
        [-0.078, 0.931, 0.148],
        [0.005, 0.691, 0.304],
    ],
];

fn weighed(colour: Rgba, weights: [f32; 3]) -> f32 {
    let linear = colour.map(|it| (f32::from(it) / 255.0).powf(2.2));
    (0..3).map(|at| linear[at] * weights[at]).sum()
}

fn luminance(colour: Rgba) -> f32 {
    weighed(colour, [0.2126, 0.7152, 0.0722])
}

fn contrast(a: Rgba, b: Rgba) -> f32 {
    let ratio = (luminance(a) + 0.05) / (luminance(b) + 0.05);
    ratio.max(1.0 / ratio)
}

/// In steps of sRGB, for the sight to which the two are most alike.
fn distance(a: Rgba, b: Rgba) -> f32 {
    let seen = |colour, row| weighed(colour, row).clamp(0.0, 1.0).powf(1.0 / 2.2) * 255.0;
    let squares = SIGHTS.map(|rows| rows.map(|row| (seen(a, row) - seen(b, row)).powi(2)));
    let distances = squares.iter().map(|it| it.iter().sum::<f32>().sqrt());
    distances.fold(f32::MAX, f32::min)
}

#[test]
fn activities_and_series_stay_apart_for_every_sight() {
    assert!(
        distance([200, 90, 60, 255], [110, 140, 60, 255]) < 30.0,
        "a red and a green"
    );
    let mut alike = Vec::new();
    for theme in THEMES {
        let activities = Activity::ALL.map(|it| theme.activity(it));
        for colours in [activities, std::array::from_fn(|index| theme.series(index))] {
            let pairs = (0..8).flat_map(|a| (0..a).map(move |b| (colours[a], colours[b])));
            alike.extend(
                pairs
                    .map(|(a, b)| (a, b, distance(a, b)))
                    .filter(|it| it.2 < 30.0),
            );
        }
    }
    assert!(alike.is_empty(), "{alike:02x?}");
}

#[test]
fn text_can_be_read_and_ramps_lead_away_from_the_background() {
    for theme in THEMES {
        let inks = [
            Theme::text,
            Theme::faint,
            Theme::accent,
            Theme::steering,
            Theme::good,
            Theme::warning,
            Theme::error,
        ];
        for ink in inks.map(|ink| ink(theme)) {
            assert!(contrast(ink, theme.surface()) >= 4.5, "{ink:02x?}");
        }
        for ramp in [Ramp::Heat, Ramp::Amount] {
            let colours = (0..=16_u8).map(|step| theme.ramp(ramp, f32::from(step) / 16.0));
            assert!(
                colours
                    .clone()
                    .map(|it| contrast(it, theme.background()))
                    .is_sorted()
            );
            assert!(
                colours
                    .into_iter()
                    .all(|it| contrast(it, ink_on(it)) >= 4.0)
            );
        }
    }
}

#[test]
fn charts_and_time_lines_agree_on_what_is_a_wait() {
    for (kind, name, waits) in [
        (RegionKind::Library, "pthread_mutex_lock", true),
        (RegionKind::Library, "pthread_rwlock_rdlock", true),
        (RegionKind::Library, "sem_wait", true),
        (RegionKind::Library, "cnd_wait", true),
        (RegionKind::Library, "pthread_create", false),
        (RegionKind::OpenMp, "omp_set_lock", true),
        (RegionKind::OpenMp, "omp_unset_lock", false),
    ] {
        let region = Region {
            name: name.into(),
            kind,
            ..Catalog::default().region(RegionKey(0))
        };
        let in_charts = Activity::of(&region) == Activity::ThreadWait;
        let in_lines = pilothouse_timeline::Activity::of(&region).is_waiting();
        assert_eq!([in_charts, in_lines], [waits; 2], "{name}");
    }
}
