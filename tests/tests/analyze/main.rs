//! `analyze` and `diff`, on real programs with planted faults and on made-up runs.

mod exact;
mod live;
mod planted;

use pilothouse_tests::{Sandbox, json, number, root};
use serde_json::Value;

fn analyze(sandbox: &Sandbox, arguments: &str) -> Value {
    json(sandbox, &format!("analyze {arguments}"))
}

fn list(value: &Value) -> &[Value] {
    value
        .as_array()
        .unwrap_or_else(|| panic!("{value} is no list"))
}

/// Builds `tests/programs/analyze/<source>` as `program`.
fn built(source: &str) -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.copy_program(&format!("analyze/{source}"));
    let compiler = match source {
        "ranks.c" | "phases.c" => "mpicc.openmpi",
        "ranks.f90" | "phases.f90" => "mpif90.openmpi",
        _ => "gcc -fopenmp",
    };
    sandbox.ok(&format!("cc {compiler} -O2 {source} -o program"));
    sandbox
}

/// The line of that source which has `mark` in a comment.
fn line_of(source: &str, mark: &str) -> usize {
    let path = root().join("tests/programs/analyze").join(source);
    let text = std::fs::read_to_string(path).expect("the source");
    let is_marked = |line: &str| {
        line.ends_with(&format!("/* {mark} */")) || line.ends_with(&format!("! {mark}"))
    };
    1 + text.lines().position(is_marked).expect("the mark")
}
