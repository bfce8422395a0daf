//! `model`, and the commands that take a model or its run. Exact times are tested with the simulation.

mod commands;
mod diagram;
mod live;

use pilothouse_tests::json;
use serde_json::Value;

fn is_near(found: &Value, expected: f64) -> bool {
    (found.as_f64()).is_some_and(|found| (found - expected).abs() <= 1e-3 * expected)
}

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    assert!(is_near(found, expected), "{found} is not {expected}");
}
