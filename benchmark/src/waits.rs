//! The wait-state analysis of large traces, beside `otf2-print`, which only reads them.

use std::fs;

use pilothouse_tests::Sandbox;
use pilothouse_tests::made_up::Ring;
use serde_json::Value;

use crate::measure::Cost;
use crate::table::{Target, row};

const EVENTS: u64 = 100_000_000;
const RANKS: usize = 32;
const ROUNDS: usize = 3;
/// So that two events in seven are of MPI calls, each of which has a partner.
const KERNELS: u64 = 4;

/// Returns its events.
fn write(here: &Sandbox, name: &str, ranks: usize, events: u64) -> f64 {
    let ring = Ring {
        kernels: KERNELS,
        steps: (2 * events).div_ceil(ranks as u64 * (4 * KERNELS + 17)),
        ..Ring::of_size(ranks, events)
    };
    ring.write(&here.path(name)) as f64
}

fn analyze(here: &Sandbox, run: &str) -> Cost {
    let cost = Cost::of(&mut here.pilothouse(&format!("analyze {run} --json")));
    let result: Value = serde_json::from_str(&cost.output).expect("JSON");
    let mut findings = result["findings"].as_array().expect("findings").iter();
    let late = findings.find(|finding| finding["property"] == "late_sender");
    assert_eq!(late.expect("a late sender")["cause"]["procedure"], "kernel");
    cost
}

pub fn measure() {
    let here = &Sandbox::default();
    let events = write(here, "large", RANKS, EVENTS);
    let fewer = write(here, "small", RANKS, EVENTS / 10);
    let spread = write(here, "wide", 10 * RANKS, EVENTS);
    here.ok("export large --to otf2 -o otf2");
    crate::measure::forget_peak();
    let round = |_| {
        let peer = Cost::of_line(here, "otf2-print --silent otf2/traces.otf2");
        let [large, small, wide] = ["large", "small", "wide"].map(|run| analyze(here, run));
        (
            [peer.wall_s, large.wall_s, small.wall_s, wide.wall_s],
            [large.peak_bytes, small.peak_bytes, wide.peak_bytes],
        )
    };
    let (times, peaks): (Vec<_>, Vec<_>) = (0..ROUNDS).map(round).unzip();
    fs::remove_dir_all(here.path("otf2")).expect("the export");
    let what = "Wait states of 100 M events on 32 ranks";
    row(what, "M events/s", Target::None, &times, |[_, own, ..]| {
        events / own / 1e6
    });
    row(
        "The same",
        "× `otf2-print --silent`",
        Target::AtLeast(0.5),
        &times,
        |[peer, own, ..]| peer / own,
    );
    row(
        "Its memory",
        "MB",
        Target::AtMost(1000.0),
        &peaks,
        |[own, ..]| own / 1e6,
    );
    row(
        "Ten times the events",
        "× the time",
        Target::AtMost(11.0),
        &times,
        |[_, large, small, _]| 10.0 * (large / events) / (small / fewer),
    );
    row(
        "The same",
        "× the memory",
        Target::AtMost(1.1),
        &peaks,
        |[large, small, _]| large / small,
    );
    row(
        "Ten times the ranks",
        "× the time of an event",
        Target::AtMost(1.0),
        &times,
        |[_, large, _, wide]| (wide / spread) / (large / events),
    );
    row(
        "Its memory",
        "MB",
        Target::AtMost(1000.0),
        &peaks,
        |[.., wide]| wide / 1e6,
    );
}
