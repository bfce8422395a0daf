//! Notes and tours, and a window in a shared view.

mod command;
mod edits;
mod pictures;
mod window;

use pilothouse_tests::made_up::ring;
use pilothouse_tests::{Sandbox, json, output};
use serde_json::Value;

fn notes(sandbox: &Sandbox, run: &str) -> Vec<Value> {
    serde_json::from_value(json(sandbox, &format!("notes {run}"))["notes"].take()).unwrap()
}

fn check_refusals(sandbox: &Sandbox, cases: &[(&str, &str)]) {
    for (arguments, words) in cases {
        let done = output(&mut sandbox.pilothouse(arguments));
        let said = String::from_utf8_lossy(&done.stderr);
        let is_refused = matches!(done.status.code(), Some(1 | 2));
        assert!(is_refused && said.contains(words), "{arguments}: {said}");
    }
}
