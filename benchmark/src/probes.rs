//! What an entry and its exit cost, against two readings of the clock and against uftrace.

use std::fs;

use crate::measure::{Cost, workplace};
use crate::table::{Target, row};

const CALLS: f64 = 10e6;
const ROUNDS: usize = 31;

pub fn measure() {
    let here = &workplace();
    // Aligned alike, since a few bytes' shift changes a loop this tight by more than an off probe.
    let flags = "-O2 -falign-functions=64 -falign-loops=64 -c";
    Cost::of_line(here, &format!("gcc {flags} driver.c"));
    for (name, extra) in [
        ("plain", ""),
        ("floor", "-DFLOOR"),
        ("mcount", "-pg -mfentry"),
    ] {
        Cost::of_line(here, &format!("gcc {flags} {extra} region.c -o {name}.o"));
    }
    here.ok(&format!("cc --select all gcc {flags} region.c -o c.o"));
    here.ok(&format!(
        "cc --select all gfortran {flags} region.f90 -o fortran.o"
    ));
    for name in ["plain", "floor", "mcount", "c", "fortran"] {
        Cost::of_line(here, &format!("gcc driver.o {name}.o -o {name}"));
    }

    let seconds = |program: &str| Cost::of_line(here, &format!("./{program} {CALLS}")).printed();
    let run = |program: &str, options: &str| {
        Cost::of_run(here, &format!("{options} -- ./{program} {CALLS}"))
    };
    let trace = |program: &str| {
        let cost = run(program, "--mode trace --budget none");
        let report = here.report("run");
        assert!(
            report.count("procedure", "region") == CALLS as u64 && report.0["lost_events"] == 0
        );
        cost
    };

    for (program, language) in [("c", "C"), ("fortran", "Fortran")] {
        let round = |_| {
            let (plain, floor, traced) = (seconds("plain"), seconds("floor"), trace(program));
            let [summary, counted, off] =
                ["--budget none", "", "--mode off"].map(|options| run(program, options).printed());
            [
                plain,
                floor,
                summary,
                traced.printed(),
                traced.cpu_s,
                counted,
                off,
            ]
        };
        let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
        if program == "c" {
            let nanoseconds = |[plain, floor, ..]: [f64; 7]| (floor - plain) / CALLS * 1e9;
            row(
                "Floor: two clock reads",
                "ns",
                Target::None,
                &rounds,
                nanoseconds,
            );
        }
        let rows = [
            ("`summary`, `--budget none`", 1.2),
            ("`trace`, in the program's thread", 1.2),
            ("`trace`, with the agent's CPU time", 1.3),
            ("only counted", 0.15),
            ("off", 0.05),
        ];
        for (index, (what, limit)) in (2..).zip(rows) {
            let ratio = |round: [f64; 7]| (round[index] - round[0]) / (round[1] - round[0]);
            row(
                &format!("{language}: {what}"),
                "× floor",
                Target::AtMost(limit),
                &rounds,
                ratio,
            );
        }
    }

    let round = |_| {
        let peer = format!("uftrace record --no-libcall --no-event -d peer ./mcount {CALLS}");
        let peer = Cost::of_line(here, &peer);
        // Before its pages are written out, which would disturb the next round.
        fs::remove_dir_all(here.path("peer")).expect("uftrace's data");
        [seconds("plain"), peer.cpu_s, trace("c").cpu_s]
    };
    let rounds: Vec<_> = (0..ROUNDS / 6).map(round).collect();
    let ratio = |[plain, peer, ours]: [f64; 3]| (peer - plain) / (ours - plain);
    row(
        "uftrace's CPU time for the same trace",
        "× ours",
        Target::AtLeast(4.0),
        &rounds,
        ratio,
    );
    let starts: Vec<_> = (0..ROUNDS)
        .map(|_| [Cost::of_run(here, "-- true").wall_s])
        .collect();
    row(
        "`run -- true`",
        "ms",
        Target::AtMost(20.0),
        &starts,
        |[seconds]| seconds * 1e3,
    );
}
