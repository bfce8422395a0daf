//! What a page is told of the run, as functions of the world.

use std::collections::BTreeSet;

use pilothouse_analysis::windows::Window;
use pilothouse_share::{
    ActuatorState, Controls, MetricState, News, OrderState, RunState, SensorState,
};
use pilothouse_viewer::SCENES;
use pilothouse_world::{Outcome, SceneKind, World};

/// A signal has at most so many points: its latest, and even picks of the others.
const MOST_POINTS: usize = 200;

type Formula = fn(&Window) -> f64;

/// What can be heard of any run.
const OF_WINDOWS: [(&str, Formula); 4] = [
    ("share of time in MPI", |it| {
        let sum = |of: fn(&_) -> u64| it.ranks.iter().map(|it| of(it) as f64).sum::<f64>();
        sum(|it| it.mpi_ns) / sum(|it| it.busy_ns)
    }),
    ("load balance", |it| {
        let useful = || {
            it.ranks
                .iter()
                .map(|it| it.busy_ns.saturating_sub(it.mpi_ns) as f64)
        };
        useful().sum::<f64>() / it.ranks.len() as f64 / useful().fold(0.0, f64::max)
    }),
    ("executions a second", |it| {
        it.ranks.iter().map(|it| it.count as f64).sum::<f64>() / it.length_s()
    }),
    ("bytes sent a second", |it| {
        it.ranks.iter().map(|it| it.sent_bytes as f64).sum::<f64>() / it.length_s()
    }),
];

pub fn program(world: &World) -> &str {
    world.profile.program().unwrap_or("run")
}

pub fn run(world: &World) -> News {
    let files = world
        .profile
        .catalog
        .files()
        .filter(|it| world.sources.contains_key(&it.hash));
    let mut signals = Vec::from_iter(world.metrics.iter().map(|it| it.name.clone()));
    signals.extend(world.curves.all().map(|it| it.name()));
    signals.extend(
        OF_WINDOWS
            .iter()
            .filter(|_| !world.history.windows.is_empty())
            .map(|it| it.0.into()),
    );
    let metrics = world.metrics.iter().map(|it| MetricState {
        line: it.line.clone(),
        name: it.name.clone(),
        value: match world.is_live {
            true => it.samples.last().map(|it| it.value),
            false => it.mean(None, None),
        },
        error: it.error.clone(),
    });
    News::Run(RunState {
        program: program(world).to_owned(),
        ranks: world.rank_count(),
        end_s: world.end_s,
        is_live: world.is_live,
        is_lost: world.is_lost,
        loading: world
            .loading
            .map(|it| format!("{}: {:.0}%", it.what, it.done * 100.0)),
        remarks: world.notes.clone(),
        scenes: SCENES
            .iter()
            .map(|it| it.0)
            .filter(|&it| it != SceneKind::Graph)
            .collect(),
        files: BTreeSet::from_iter(files.map(|it| it.path.clone()))
            .into_iter()
            .collect(),
        signals,
        metrics: metrics.collect(),
    })
}

pub fn controls(world: &World) -> News {
    let order = |key: &str| {
        world.orders.get(key).map(|it| match &it.outcome {
            Outcome::Pending => OrderState::Pending(it.value.clone()),
            Outcome::Applied(words) => OrderState::Applied(words.clone()),
            Outcome::Refused(why) => OrderState::Refused(why.clone()),
        })
    };
    let actuators = world.actuators.iter().map(|it| ActuatorState {
        name: it.name.clone(),
        is_built_in: it.is_built_in(),
        value: it.value(),
        shown: it.shown(),
        share: it.share_of(&world.setting(it)),
        range: it.range(),
        choices: it.choices(),
        place: it.place().map(str::to_owned),
        differs: it.differs,
        order: order(&it.name),
    });
    let sensors = world.sensors.iter().map(|it| SensorState {
        key: it.key(),
        name: it.name.clone(),
        kind: it.kind.word().to_owned(),
        on: it.states.iter().filter(|it| it.1).count(),
        of: it.states.len(),
        order: order(&it.key()),
    });
    News::Controls(Controls {
        why_not: world.why_no_orders().map(str::to_owned),
        actuators: actuators.collect(),
        sensors: sensors.collect(),
    })
}

/// It has no points while the run has nothing of that name.
pub fn signal(world: &World, name: String) -> News {
    let mut points: Vec<[f64; 2]> =
        if let Some(it) = world.metrics.iter().find(|it| it.name == name) {
            it.samples.iter().map(|it| [it.end_s, it.value]).collect()
        } else if let Some(it) = world.curves.all().find(|it| it.name() == name) {
            let latest = [it.probe.latest.elapsed_ns as f64 / 1e9, it.latest()];
            let points = it
                .points()
                .into_iter()
                .map(|(at, value)| [at.time_s.mean, value.mean]);
            points
                .filter(|it| it[0] < latest[0])
                .chain([latest])
                .collect()
        } else if let Some((_, formula)) = OF_WINDOWS.iter().find(|it| it.0 == name) {
            world
                .history
                .windows
                .iter()
                .map(|it| [it.end_s, formula(it)])
                .collect()
        } else {
            Vec::new()
        };
    points.retain(|it| it[1].is_finite());
    let stride = points.len().div_ceil(MOST_POINTS).max(1);
    let points = points.into_iter().rev().step_by(stride).rev().collect();
    News::Signal { name, points }
}
