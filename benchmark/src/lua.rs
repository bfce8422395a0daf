//! A real program: the Lua interpreter on a script that does little but call.

use std::fs;
use std::process::Command;
use std::time::Instant;

use pilothouse_tests::{Sandbox, binary, debian};

use crate::measure::{Cost, stated_overhead, workplace};
use crate::table::{Target, row};
use crate::trace_size::{self, bytes_in, count_events};

const WANTED_EVENTS: f64 = 100e6;

pub fn with_sources() -> Sandbox {
    let here = workplace();
    debian::source("lua5.4", &here.path("lua"));
    here
}

/// `make` for Lua's own Makefile, with `compiler` in place of `gcc`. `pilothouse` is on its path.
pub fn make(here: &Sandbox, compiler: &str) -> Command {
    Cost::of_line(here, "make -s -C lua/src clean");
    let mut make = here.command("make");
    make.args([
        "-s",
        "-C",
        "lua/src",
        "lua",
        "SYSCFLAGS=-DLUA_USE_LINUX",
        "SYSLIBS=-ldl",
        "AR=ar rc",
    ]);
    make.arg(format!(
        "CC={} -std=gnu99",
        compiler.replace("pilothouse", &format!("'{}'", binary().display()))
    ));
    make
}

fn build(here: &Sandbox, name: &str, compiler: &str) {
    Cost::of(make(here, compiler).arg("-j2"));
    fs::rename(here.path("lua/src/lua"), here.path(name)).expect("the interpreter");
}

pub fn measure() {
    let here = &with_sources();
    build(here, "plain", "gcc");
    build(here, "auto", "pilothouse cc gcc");
    build(here, "all", "pilothouse cc --select all gcc");
    build(here, "mcount", "gcc -pg -mfentry");
    overhead(here);
    trace(here);
}

fn overhead(here: &Sandbox) {
    let round = |_| {
        let plain = Cost::of_line(here, "./plain calls.lua 10");
        let recorded = Cost::of_run(here, "-- ./all calls.lua 10");
        assert_eq!(recorded.output, plain.output);
        let stated = stated_overhead(here);
        [plain.wall_s, recorded.wall_s, stated]
    };
    let rounds: Vec<_> = (0..5).map(round).collect();
    let (what, unit) = ("Lua, `--select all`", "× plain");
    row(what, unit, Target::None, &rounds, |it| it[1] / it[0]);
    let what = "The same, as the report estimates it";
    row(what, unit, Target::None, &rounds, |it| 1.0 + it[2]);
}

fn trace(here: &Sandbox) {
    let record = |program: &str, rounds: f64| {
        Cost::of_run(
            here,
            &format!("--mode trace --budget none -- ./{program} calls.lua {rounds}"),
        );
        count_events(here)
    };
    record("auto", 20.0);
    trace_size::row("Lua", here);
    let events = record("all", (WANTED_EVENTS / record("all", 1.0)).ceil());
    trace_size::row("Lua, `--select all`", here);

    Cost::of_line(
        here,
        "uftrace record --no-libcall --no-event -d peer ./mcount calls.lua 2",
    );
    // Each of its events takes 16 bytes.
    let peer_events = bytes_in(here, "peer", ".dat") / 16.0;
    let round = |_| {
        let peer = Cost::of_line(here, "uftrace report --no-pager -d peer");
        let report = Cost::of(&mut here.pilothouse("report run"));
        let start = Instant::now();
        count_events(here);
        let decoding_s = start.elapsed().as_secs_f64();
        [
            peer.wall_s / peer_events,
            report.wall_s / events,
            report.peak_bytes,
            decoding_s / events,
        ]
    };
    let rounds: Vec<_> = (0..3).map(round).collect();
    let (what, unit) = (
        format!("`report` on {:.0} M events of Lua", events / 1e6),
        "× uftrace's rate",
    );
    row(
        &what,
        unit,
        Target::AtLeast(5.0),
        &rounds,
        |[peer, ours, ..]| peer / ours,
    );
    row(
        "Its peak memory",
        "MB",
        Target::AtMost(200.0),
        &rounds,
        |[.., bytes, _]| bytes / 1e6,
    );
    row(
        "Decoding every one of those events",
        unit,
        Target::None,
        &rounds,
        |[peer, .., ours]| peer / ours,
    );
}
