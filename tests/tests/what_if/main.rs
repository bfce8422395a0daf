//! `what-if` and `calibrate`, on real runs. Exact answers are tested with the simulation itself.

mod commands;
mod real;

use pilothouse_tests::{Sandbox, json, number};
use serde_json::Value;

fn what_if(here: &Sandbox, arguments: &str) -> Value {
    json(here, &format!("what-if {arguments}"))
}

/// The recorded and the simulated length of the program.
fn lengths(outcome: &Value) -> [f64; 2] {
    ["recorded_s", "simulated_s"].map(|name| number(&outcome["program"][name]))
}

/// Up to the rounding of many events to nanoseconds.
#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!(
        (found - expected).abs() <= 2e-3 * expected + 1e-6,
        "{found} is not {expected}"
    );
}
