//! How near `predict` and Extra-P come to runs of four times the largest size that they were shown.

use std::fs;

use pilothouse_tests::live::python_with;
use pilothouse_tests::{Sandbox, json, succeed};
use serde_json::{Value, json};

use crate::lua;
use crate::measure::Cost;
use crate::table::{Target, median_row, single};

const ROUNDS: usize = 3;
/// A procedure is judged if it takes this share of the large run.
const NOTABLE: f64 = 0.1;

/// What it is, its command, and the largest of five evenly spaced sizes.
const PROGRAMS: [(&str, &str, u32); 6] = [
    ("merge sort", "./growth sort", 2_000_000),
    ("all pairs of bodies", "./growth pairs", 10_000),
    (
        "elimination by order, which outgrows a cache",
        "./growth eliminate",
        500,
    ),
    ("a quadratic part that overtakes", "./growth mixed", 5000),
    ("conjugate gradients by unknowns", "./cg", 70_000),
    ("Lua on an edit distance", "lua/src/lua growth.lua", 700),
];

/// The errors of one round, in percent: for the whole run, and then for each notable procedure.
struct Errors {
    ours: Vec<f64>,
    peer: Vec<f64>,
}

pub fn measure() {
    let here = &lua::with_sources();
    Cost::of(lua::make(here, "pilothouse cc gcc").arg("-j2"));
    here.ok("cc gcc -O2 growth.c -o growth -lm");
    here.ok("cc gfortran -O2 growth.f90 -o cg");
    let mut all = Vec::new();
    for (what, command, largest) in PROGRAMS {
        let (rounds, repeated, spread) = compare(here, command, largest);
        let what = format!("`predict` at 4 × the largest of five sizes: {what}");
        let ours = rounds.iter().map(|it| it.ours[0]);
        median_row(&what, "% off", Target::AtMost(10.0), ours);
        let peer = rounds.iter().map(|it| it.peer[0]);
        median_row("The same by Extra-P", "% off", Target::None, peer);
        let what = "Ours from the runs of all rounds, against the fastest large one";
        single(what, "% off", Target::AtMost(10.0), repeated);
        let what = "The slowest large run, beyond the fastest";
        single(what, "%", Target::None, spread);
        all.extend(rounds);
    }
    for (what, skipped, taken) in [
        ("those runs", 0, 1),
        ("their main procedures", 1, usize::MAX),
    ] {
        let mean = |of: fn(&Errors) -> &[f64]| {
            let errors = all
                .iter()
                .flat_map(|it| of(it).iter().skip(skipped).take(taken));
            errors.clone().sum::<f64>() / errors.count() as f64
        };
        let (ours, peer) = (mean(|it| &it.ours), mean(|it| &it.peer));
        single(&format!("Mean error for {what}"), "%", Target::None, ours);
        single("The same", "× Extra-P's", Target::AtMost(1.0), ours / peer);
    }
}

/// Each round predicts from one run of each size. The truth is the median of the large runs.
/// Also returns the error with repeats, and how far the large runs differ, in percent.
fn compare(here: &Sandbox, command: &str, largest: u32) -> (Vec<Errors>, f64, f64) {
    let (sizes, at) = ([1, 2, 3, 4, 5].map(|it| it * largest / 5), 4 * largest);
    let record = |run: String, n: u32| {
        Cost::of(&mut here.pilothouse(&format!(
            "run --quiet -o {run} --param n={n} -- {command} {n}"
        )));
        here.report(&run).0
    };
    let (mut small, mut large, mut predictions) = (Vec::new(), Vec::new(), Vec::<Value>::new());
    let predict = |runs: &str| json(here, &format!("predict {runs} --at n={at}"));
    fs::create_dir(here.path("runs")).expect("a new folder");
    for round in 0..ROUNDS {
        let name = |n| format!("runs/{round}-{n}");
        small.push(sizes.map(|n| record(name(n), n)));
        predictions.push(predict(&sizes.map(name).join(" ")));
        large.push(record("large".to_owned(), at));
        fs::remove_dir_all(here.path("large")).expect("the run");
    }
    let repeated = seconds(&predict("runs"), None);
    fs::remove_dir_all(here.path("runs")).expect("the runs");
    large.sort_by(|a, b| seconds(a, None).total_cmp(&seconds(b, None)));
    let [fastest, slowest] = [0, ROUNDS - 1].map(|at| seconds(&large[at], None));
    let off = |seconds: f64| 100.0 * (seconds / fastest - 1.0).abs();
    let truth = &large[ROUNDS / 2];
    let notable = procedures(truth)
        .filter(|it| it["inclusive_s"].as_f64() >= Some(NOTABLE * seconds(truth, None)));
    let judged = Vec::from_iter(
        [None]
            .into_iter()
            .chain(notable.map(|it| it["name"].as_str())),
    );
    let errors = |values: Vec<f64>| {
        let error = |(value, &name): (f64, _)| 100.0 * (value / seconds(truth, name) - 1.0).abs();
        values.into_iter().zip(&judged).map(error).collect()
    };
    let series = small.iter().flat_map(|reports| {
        (judged.iter()).map(|&name| reports.each_ref().map(|it| seconds(it, name)))
    });
    let peer = extra_p(
        here,
        &json!({"sizes": sizes, "at": at, "series": Vec::from_iter(series)}),
    );
    let round = |(prediction, peer): (&Value, &[f64])| Errors {
        ours: errors(
            judged
                .iter()
                .map(|&name| seconds(prediction, name))
                .collect(),
        ),
        peer: errors(peer.to_vec()),
    };
    let rounds = predictions.iter().zip(peer.chunks(judged.len()));
    (rounds.map(round).collect(), off(repeated), off(slowest))
}

fn procedures(figures: &Value) -> impl Iterator<Item = &Value> {
    let regions = figures["regions"].as_array().expect("a list of regions");
    regions.iter().filter(|it| it["kind"] == "procedure")
}

/// What a report or a prediction says of this procedure, or else of the whole run.
fn seconds(figures: &Value, procedure: Option<&str>) -> f64 {
    let Some(name) = procedure else {
        let whole = figures.get("total_s").unwrap_or(&figures["wall_s"]);
        return whole.as_f64().expect("a length");
    };
    let named = procedures(figures).filter(|it| it["name"] == name);
    named.filter_map(|it| it["inclusive_s"].as_f64()).sum()
}

fn extra_p(here: &Sandbox, task: &Value) -> Vec<f64> {
    here.write("task.json", task.to_string());
    let mut python = here.command(python_with(&["extrap==4.2.5"]));
    serde_json::from_str(&succeed(python.args(["extrap_fit.py", "task.json"]))).expect("numbers")
}
