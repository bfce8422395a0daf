//! What default settings cost real programs, and whether the report knows.

use std::{fs, thread};

use pilothouse_tests::succeed;

use crate::applications::{Application, Built};
use crate::measure::stated_overhead;
use crate::table::{Target, median, median_row, single};
use crate::{shares, trace_size, turns};

const ROUNDS: usize = 5;

pub fn measure(applications: &[&Application]) {
    let ratios: Vec<_> = (applications.iter().map(|it| measure_one(&it.build()))).collect();
    if ratios.len() > 1 {
        let what = format!("The median of those {} programs", ratios.len());
        let middle = median(ratios.iter().copied());
        single(&what, "× plain", Target::AtMost(1.01), middle);
    }
}

fn measure_one(built: &Built) -> f64 {
    let Application { name, uses_mpi, .. } = *built.application;
    // The host slows each processor by itself, so a program of one thread keeps to one of them.
    let before = if uses_mpi { "" } else { "taskset -c 0" };
    let round = |_| {
        let [plain, recorded] =
            turns::wall_times([&mut built.plain(before), &mut built.recorded("", before)]);
        built.assert_same_results();
        recorded / plain
    };
    let ratios: Vec<_> = (0..ROUNDS).map(round).collect();
    let ratio = median(ratios.iter().copied());
    let what = format!("{name}, default settings");
    let target = Target::AtMost(if uses_mpi { 1.02 } else { 1.05 });
    median_row(&what, "× plain", target, ratios.into_iter());
    if !uses_mpi {
        let what = "Its instructions, with hot paths only counted";
        single(what, "× plain", Target::None, instructions(built));
    }

    // A run that takes turns would count the other's as its own time.
    let round = |_| {
        succeed(&mut built.recorded("", ""));
        let stated = stated_overhead(&built.here);
        (stated, shares::recorded(built))
    };
    let (stated, shares): (Vec<_>, Vec<_>) = (0..shares::ROUNDS).map(round).unzip();
    let stated = median(stated.into_iter());
    let what = format!("The report's {:.1}% against that", stated * 100.0);
    let points = (1.0 + stated - ratio).abs() * 100.0;
    single(&what, "points off", Target::AtMost(2.0), points);
    shares::compare(built, &shares);
    if name == "HPCC" {
        succeed(&mut built.recorded("--mode trace", ""));
        trace_size::row("HPCC", &built.here);
    }
    ratio
}

/// Under Valgrind time passes faster for each instruction, and would pay for more timing.
fn instructions(built: &Built) -> f64 {
    let counter = "valgrind -q --log-file=/dev/null --tool=cachegrind --cache-sim=no \
        --trace-children=yes --cachegrind-out-file=instructions.%p";
    let commands = [built.plain(counter), built.recorded("--budget 0", counter)];
    let count = |mut command: std::process::Command| {
        succeed(&mut command);
        let folder = fs::read_dir(command.get_current_dir().expect("a folder"));
        let files = folder.expect("a folder").flatten().map(|it| it.path());
        let files = files.filter(|it| it.file_stem().is_some_and(|stem| stem == "instructions"));
        let total = |file| {
            let text = fs::read_to_string(file).expect("counts");
            let (_, total) = text.rsplit_once("summary:").expect("a summary");
            total.trim().parse::<f64>().expect("a count")
        };
        files.map(total).sum::<f64>()
    };
    let [plain, recorded] = thread::scope(|scope| {
        let counts = commands.map(|command| scope.spawn(move || count(command)));
        counts.map(|it| it.join().expect("a count"))
    });
    recorded / plain
}
