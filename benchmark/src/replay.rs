//! How fast `what-if` replays, and how near it comes to real runs.

use std::fs;

use pilothouse_tests::Sandbox;
use pilothouse_tests::made_up::Ring;
use serde_json::Value;

use crate::measure::Cost;
use crate::table::{Target, median_row, row};

const ROUNDS: usize = 3;
/// So that two events in seven are of MPI calls, each of which has a partner.
const KERNELS: u64 = 4;
const CHANGES: &str = "--latency 2x --region kernel=2x";

pub fn measure() {
    let here = &Sandbox::default();
    accuracy(here);
    speed(here, 32, 40_000);
    speed(here, 100_000, 12);
}

/// From reading the run to having written the new one.
fn speed(here: &Sandbox, ranks: usize, steps: u64) {
    let ring = Ring {
        kernels: KERNELS,
        steps,
        ..Ring::of_size(ranks, 0)
    };
    let events = ring.write(&here.path("ring")) as f64;
    crate::measure::forget_peak();
    let round = |_| {
        let cost = Cost::of(&mut here.pilothouse(&format!("what-if ring -o new {CHANGES} --json")));
        let [recorded, simulated] = lengths(&cost);
        assert!(simulated < 0.6 * recorded);
        fs::remove_dir_all(here.path("new")).expect("a new run");
        [cost.wall_s, cost.peak_bytes]
    };
    let rounds = Vec::from_iter((0..ROUNDS - usize::from(ranks > 1000)).map(round));
    fs::remove_dir_all(here.path("ring")).expect("the run");
    let what = format!("`what-if` of {:.0} M events on {ranks} ranks", events / 1e6);
    row(
        &what,
        "M events/s",
        Target::AtLeast(2.0),
        &rounds,
        |[seconds, _]| events / seconds / 1e6,
    );
    row("Its memory", "MB", Target::None, &rounds, |[_, bytes]| {
        bytes / 1e6
    });
}

/// Recorded and simulated, from `MPI_Init` to `MPI_Finalize`.
fn lengths(cost: &Cost) -> [f64; 2] {
    let outcome: Value = serde_json::from_str(&cost.output).expect("JSON");
    ["recorded_s", "simulated_s"].map(|name| outcome["program"][name].as_f64().expect("a length"))
}

fn accuracy(here: &Sandbox) {
    here.copy_program("what_if/halo.c");
    here.ok("cc mpicc.openmpi -O2 halo.c -o halo");
    Cost::of(&mut here.pilothouse("calibrate --json -- mpirun.openmpi -n 2"));
    let record = |program: &str| {
        Cost::of_run(
            here,
            &format!("--mode trace -- mpirun.openmpi -n 2 ./halo {program}"),
        );
    };
    let replay = |changes: &str| {
        lengths(&Cost::of(
            &mut here.pilothouse(&format!("what-if run {changes} --json")),
        ))
    };
    let error = |predicted: f64, real: f64| 100.0 * (predicted / real - 1.0).abs();
    for (what, program) in [
        (
            "Replay with calibrated values: 64 kB halos",
            "1000 4 20000 8000",
        ),
        ("The same: 128-byte halos, short steps", "20000 2 2000 16"),
    ] {
        let round = |_| {
            record(program);
            let [real, predicted] = replay("--machine machine.toml");
            error(predicted, real)
        };
        median_row(what, "% off", Target::AtMost(5.0), (0..ROUNDS).map(round));
    }
    let round = |_| {
        record("600 8 20000 8000");
        let [_, predicted] = replay("--region relax=2x");
        record("600 4 20000 8000");
        [predicted, replay("")[0]]
    };
    let rounds = Vec::from_iter((0..ROUNDS).map(round));
    let what = "A region 2 × faster, against running it so";
    row(
        what,
        "% off",
        Target::AtMost(5.0),
        &rounds,
        |[predicted, real]| error(predicted, real),
    );
}
