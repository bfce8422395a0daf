//! Feeds each parser with bytes, and then what reads its result. `scripts/fuzz` runs these targets
//! under libFuzzer. A panic, an overflow, a hang, or a gigabyte of memory is a fault.

mod bundle;
mod runs;
mod seeds;
mod sources;
mod texts;
mod traces;
mod wire;

pub struct Target {
    pub name: &'static str,
    /// Where the parser lies. The fuzzer is given the words that are quoted there.
    pub folder: &'static str,
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// `None` if the input was refused.
    pub feed: fn(&[u8]) -> Option<()>,
}

macro_rules! targets {
    ($($name:literal $folder:literal $seeds:expr, $feed:expr;)*) => {
        pub const TARGETS: &[Target] =
            &[$(Target { name: $name, folder: $folder, seeds: $seeds, feed: $feed }),*];
    };
}

targets! {
    "stream" "format/src/run" runs::stream_seeds, runs::stream;
    "frames" "format/src" runs::frame_seeds, runs::frames;
    "records" "format/src/facts" runs::run_seeds, runs::records;
    "run" "format/src/facts" runs::run_seeds, runs::run;
    "agent" "sensors/transport/src" wire::agent_seeds, wire::agent;
    "manager" "sensors/src/live" wire::manager_seeds, wire::manager;
    "serve" "viewer-3d/share/src" wire::serve_seeds, wire::serve;
    "otf2" "analysis/exchange/src/otf2" traces::otf2_seeds, traces::otf2;
    "perfetto" "analysis/exchange/src/perfetto" traces::perfetto_seeds, traces::file;
    "chrome" "analysis/exchange/src/chrome" traces::chrome_seeds, traces::file;
    "sddf" "analysis/exchange/src/sddf" traces::sddf_seeds, traces::file;
    "directives" "experiments/directives/src" texts::directive_seeds, texts::directives;
    "fixed-form" "instrumenter/fortran/src" || sources::seeds(&["f"]), sources::fixed_form;
    "free-form" "instrumenter/fortran/src" || sources::seeds(&["f90", "F90"]), sources::free_form;
    "c" "instrumenter/c/src" || sources::seeds(&["c"]), sources::c;
    "rules" "instrumenter/plan/src/rules" || seeds::blocks("selection"), sources::rules;
    "header" "instrumenter/wrap/src/header" || seeds::files(&["h"]), sources::header;
    "wrap" "instrumenter/wrap/src/language" sources::wrap_seeds, sources::wrap;
    "metrics" "analysis/src/measure" || seeds::examples("measure", "metrics"), texts::metrics;
    "controller" "analysis/src/control" || seeds::examples("control", "toml"), texts::controller;
    "properties" "analysis/findings/src" || seeds::blocks("properties"), texts::properties;
    "machine" "analysis/simulation/src/machine" || seeds::examples("what-if", "toml"), texts::machine;
    "model" "analysis/model/src" || seeds::examples("models", "model"), texts::model;
    "notes" "viewer-3d/notes/src" texts::note_seeds, texts::notes;
}
