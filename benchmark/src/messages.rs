//! What recording adds to a message, beside EZTrace, and what many ranks cost their agent.

use std::fs;

use crate::applications::LAUNCHER;
use crate::measure::{Cost, workplace};
use crate::table::{Target, median_row, single};

const ROUNDS: usize = 21;
/// As in `pingpong.c`.
const TRIPS: u64 = 421 * 500;

pub fn pingpong() {
    let here = &workplace();
    Cost::of_line(here, "mpicc.openmpi -O2 pingpong.c -o pingpong");
    let latencies = |cost: Cost| {
        let line = cost
            .output
            .lines()
            .find_map(|line| line.strip_prefix("latency "));
        let (median, mean) = line
            .and_then(|line| line.split_once(' '))
            .expect("two times");
        [median, mean].map(|seconds| seconds.parse::<f64>().expect("a time"))
    };
    let recorded = |mode: &str| {
        let cost = Cost::of_run(here, &format!("--mode {mode} -- {LAUNCHER} ./pingpong"));
        let report = here.report("run").0;
        assert!(report["messages"][1]["count"] == TRIPS && report["lost_events"] == 0);
        latencies(cost)
    };
    let round = |_| {
        let plain = latencies(Cost::of_line(here, &format!("{LAUNCHER} ./pingpong")));
        let [summary, trace] = ["summary", "trace"].map(recorded);
        let peer = Cost::of_line(here, &format!("{LAUNCHER} eztrace -t openmpi ./pingpong"));
        fs::remove_dir_all(here.path("pingpong_trace")).expect("EZTrace's data");
        [plain, summary, trace, latencies(peer)]
    };
    let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
    let plain = rounds.iter().map(|round| round[0][0] * 1e9);
    median_row("Ping-pong of 8 bytes, one way", "ns", Target::None, plain);
    let rows = [
        ("`summary`", Target::AtMost(1.1)),
        ("`trace`", Target::AtMost(1.2)),
        ("EZTrace", Target::None),
    ];
    for (index, (what, target)) in (1..).zip(rows) {
        let ratios = |which: usize| {
            rounds
                .iter()
                .map(move |round| round[index][which] / round[0][which])
        };
        median_row(&format!("Ping-pong, {what}"), "× plain", target, ratios(0));
        median_row(
            "The same, with its slow batches",
            "× plain",
            Target::None,
            ratios(1),
        );
    }
}

/// So many messages that each rank's rings are used all the way round.
pub fn agent() {
    const MESSAGES: u64 = 70_000;
    let here = &workplace();
    Cost::of_line(here, "mpicc.openmpi -O2 ring.c -o ring");
    for mode in ["summary", "trace"] {
        let line = format!("--mode {mode} -- mpirun.openmpi -n 128 ./ring {MESSAGES}");
        let peak_bytes = Cost::of_run(here, &line).printed();
        let report = here.report("run").0;
        assert!(peak_bytes > 0.0 && report["messages"][127]["count"] == MESSAGES);
        assert_eq!(report["lost_events"], 0);
        let what = format!("The agent's peak memory for 128 ranks, `{mode}`");
        single(&what, "MB", Target::AtMost(300.0), peak_bytes / 1e6);
    }
}
