//! Each property is the first finding of a real program that has it, and of no balanced twin.
//!
//! Sizes are held to the programs' own clocks. A rank that the machine holds up has a second fault,
//! which may well be the larger one, so a run that does not fit is made again. A mistake in the
//! analysis fails every time.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};

use pilothouse_tests::mpi::Mpi;
use pilothouse_tests::{Sandbox, succeed};
use serde_json::{Value, json};

use crate::{analyze, built, line_of, list, number};

const ATTEMPTS: u32 = 8;

type Verdict = Result<(), String>;

/// `attempt` gets a new name for its run.
fn in_some_attempt(mut attempt: impl FnMut(&str) -> Verdict) {
    static RUNS: AtomicU32 = AtomicU32::new(0);
    let mut complaints = Vec::new();
    for _ in 0..ATTEMPTS {
        match attempt(&format!("run{}", RUNS.fetch_add(1, Ordering::Relaxed))) {
            Ok(()) => return,
            Err(complaint) => complaints.push(complaint),
        }
    }
    panic!("{}", complaints.join("\n"));
}

/// When each rank entered and left, by what it did and then by rank.
struct Clock(BTreeMap<(String, usize), Vec<[f64; 2]>>);

impl Clock {
    fn of(printed: &str) -> Self {
        let mut times = BTreeMap::<_, Vec<_>>::new();
        for line in printed.lines() {
            let words: Vec<_> = line.split_whitespace().collect();
            let [rank, entered, left] =
                [1, 2, 3].map(|at| words[at].parse::<f64>().expect("a number"));
            times
                .entry((words[0].to_owned(), rank as usize))
                .or_default()
                .push([entered, left]);
        }
        Self(times)
    }

    fn spent(&self, what: &str, rank: usize) -> f64 {
        self.0[&(what.to_owned(), rank)]
            .iter()
            .map(|[entered, left]| left - entered)
            .sum()
    }

    /// How long the ranks in `waiting` were in their calls before the last of `awaited` entered.
    fn waited(&self, waiting: &[usize], awaited: &[usize]) -> f64 {
        let calls = |rank: usize| &self.0[&("call".to_owned(), rank)];
        let wait = |(step, [entered, left]): (usize, &[f64; 2])| {
            let last = awaited
                .iter()
                .map(|&it| calls(it)[step][0])
                .fold(0.0, f64::max);
            (last.min(*left) - entered).max(0.0)
        };
        waiting
            .iter()
            .flat_map(|&rank| calls(rank).iter().enumerate().map(wait))
            .sum()
    }
}

/// Whether `finding` has all that `expected` has, and is within 5% of `size_s`.
fn fits(finding: &Value, expected: &Value, size_s: f64) -> Verdict {
    fn has(value: &Value, expected: &Value) -> bool {
        match expected.as_object() {
            Some(fields) => fields.iter().all(|(key, field)| has(&value[key], field)),
            None => value == expected,
        }
    }
    let is_near = |seconds: f64| (seconds - size_s).abs() <= 0.05 * size_s;
    match has(finding, expected) && finding["seconds"].as_f64().is_some_and(is_near) {
        true => Ok(()),
        false => Err(format!(
            "expected {expected} of {size_s} s, but found {finding}"
        )),
    }
}

fn is_clean(analysis: &Value) -> Verdict {
    match list(&analysis["findings"])
        .iter()
        .find(|it| number(&it["severity"]) > 0.05)
    {
        Some(finding) => Err(format!("the twin has {finding}")),
        None => Ok(()),
    }
}

fn on_ranks(sandbox: &Sandbox, run: &str, mode: &str, ranks: u32, arguments: &str) -> Clock {
    let (options, program) = (
        format!("--mode {mode}"),
        format!("--timeout 120 ./program {arguments}"),
    );
    Clock::of(&succeed(&mut sandbox.mpirun(
        Mpi::OpenMpi,
        run,
        &options,
        ranks,
        &program,
    )))
}

fn at(source: &str, property: &str, procedure: &str, mark: &str) -> Value {
    json!({"property": property, "procedure": procedure, "file": source, "line": line_of(source, mark)})
}

/// Checks the first finding, which is about `waiting`, and the twin. `more` sees the faulty run.
fn check_wait(
    fault: &str,
    expected: Value,
    ranks: [&[usize]; 2],
    more: impl Fn(&Value, f64) -> Verdict,
) {
    let sandbox = built("ranks.c");
    let mut expected = expected;
    expected["cause"] = json!({"procedure": "prepare", "line": line_of("ranks.c", "the delay"), "ranks": [ranks[1].last()]});
    in_some_attempt(|run| {
        let size_s = on_ranks(&sandbox, run, "trace", 3, fault).waited(ranks[0], ranks[1]);
        let analysis = analyze(&sandbox, run);
        fits(&analysis["findings"][0], &expected, size_s)?;
        more(&analysis, size_s)
    });
    in_some_attempt(|run| {
        on_ranks(&sandbox, run, "trace", 3, &format!("{fault} twin"));
        is_clean(&analyze(&sandbox, run))
    });
}

fn has_part(analysis: &Value, property: &str, size_s: f64) -> Verdict {
    let part = list(&analysis["findings"])
        .iter()
        .find(|it| it["property"] == property);
    fits(part.unwrap_or(&Value::Null), &json!({"part_of": 0}), size_s)
}

#[test]
fn a_late_sender() {
    let expected = at("ranks.c", "late_sender", "exchange", "the receive");
    check_wait("late_sender", expected, [&[0], &[2]], |_, _| Ok(()));
}

#[test]
fn messages_in_the_wrong_order() {
    let expected = at("ranks.c", "wrong_order", "exchange", "the receive");
    check_wait("wrong_order", expected, [&[0], &[2]], |analysis, size_s| {
        has_part(analysis, "late_sender", size_s)
    });
}

#[test]
fn a_late_receiver() {
    let expected = at("ranks.c", "late_receiver", "exchange", "the send");
    check_wait("late_receiver", expected, [&[2], &[0]], |_, _| Ok(()));
}

#[test]
fn a_wait_at_a_barrier() {
    let expected = at("ranks.c", "wait_at_barrier", "meet", "the barrier");
    check_wait(
        "wait_at_barrier",
        expected,
        [&[0, 1, 2]; 2],
        |analysis, size_s| has_part(analysis, "load_imbalance", size_s),
    );
}

#[test]
fn a_wait_at_nxn() {
    let expected = at("ranks.c", "wait_at_nxn", "meet", "the allreduce");
    check_wait("wait_at_nxn", expected, [&[0, 1, 2]; 2], |_, _| Ok(()));
}

#[test]
fn a_late_broadcast() {
    let expected = at("ranks.c", "late_broadcast", "meet", "the broadcast");
    check_wait("late_broadcast", expected, [&[0, 1], &[2]], |_, _| Ok(()));
}

#[test]
fn an_early_reduce() {
    let expected = at("ranks.c", "early_reduce", "meet", "the reduce");
    check_wait("early_reduce", expected, [&[0], &[1, 2]], |_, _| Ok(()));
}

#[test]
fn imbalance_in_fortran_from_a_summary() {
    let sandbox = built("ranks.f90");
    let mut expected = at("ranks.f90", "load_imbalance", "relax", "the delay");
    expected["cause"] = json!({"procedure": "relax", "ranks": [1]});
    in_some_attempt(|run| {
        let clock = on_ranks(&sandbox, run, "summary", 3, "");
        let work_s = [0, 1, 2].map(|rank| clock.spent("relax", rank));
        let analysis = analyze(&sandbox, run);
        fits(
            &analysis["findings"][0],
            &expected,
            2.0 * work_s[1] - work_s[0] - work_s[2],
        )?;
        let balance = work_s.iter().sum::<f64>() / 3.0 / work_s[1];
        let error = |name: &str| (number(&analysis["efficiency"][name]) - balance).abs();
        (error("load_balance").max(error("parallel")) < 0.03)
            .then_some(())
            .ok_or(format!("{balance}: {}", analysis["efficiency"]))
    });
    in_some_attempt(|run| {
        on_ranks(&sandbox, run, "summary", 3, "twin");
        is_clean(&analyze(&sandbox, run))
    });
}

#[test]
fn many_small_messages() {
    let sandbox = built("ranks.c");
    let expected = at("ranks.c", "many_small_messages", "flood", "the flood");
    in_some_attempt(|run| {
        let clock = on_ranks(
            &sandbox,
            run,
            "summary --budget none",
            1,
            "many_small_messages",
        );
        fits(
            &analyze(&sandbox, run)["findings"][0],
            &expected,
            clock.spent("flood", 0),
        )
    });
    in_some_attempt(|run| {
        on_ranks(&sandbox, run, "summary", 1, "many_small_messages twin");
        is_clean(&analyze(&sandbox, run))
    });
}

#[test]
fn calls_that_take_long_with_nobody_late() {
    let sandbox = built("ranks.c");
    for (fault, procedure, mark) in [
        ("polling", "poll", "the test"),
        ("communication", "transfer", "the transfer"),
    ] {
        let expected = at("ranks.c", fault, procedure, mark);
        in_some_attempt(|run| {
            let clock = on_ranks(&sandbox, run, "summary --budget none", 1, fault);
            fits(
                &analyze(&sandbox, run)["findings"][0],
                &expected,
                clock.spent(procedure, 0),
            )
        });
        in_some_attempt(|run| {
            on_ranks(&sandbox, run, "summary", 1, &format!("{fault} twin"));
            is_clean(&analyze(&sandbox, run))
        });
    }
}

#[test]
fn a_small_phase_is_named_and_not_the_helper_that_it_shares() {
    for source in ["phases.c", "phases.f90"] {
        let sandbox = built(source);
        in_some_attempt(|run| {
            on_ranks(&sandbox, run, "trace", 2, "");
            let cause = &analyze(&sandbox, run)["findings"][0]["cause"];
            (cause["procedure"] == "pack" && cause["ranks"] == json!([1]))
                .then_some(())
                .ok_or(format!("{source}: {cause}"))
        });
    }
}

#[test]
fn work_that_does_not_scale() {
    let sandbox = built("ranks.c");
    for (fault, procedure, mark) in [
        ("replicated_work", "set_up", "the set-up"),
        ("poor_scaling", "solve", "the solver"),
    ] {
        let both = |run: &str, arguments: &str| {
            let one = on_ranks(&sandbox, &format!("{run}-1"), "summary", 1, arguments);
            let three = on_ranks(&sandbox, run, "summary", 3, arguments);
            let more_s = (0..3).map(|rank| three.spent(procedure, rank)).sum::<f64>()
                - one.spent(procedure, 0);
            (analyze(&sandbox, &format!("{run} {run}-1")), more_s)
        };
        in_some_attempt(|run| {
            let (analysis, more_s) = both(run, fault);
            fits(
                &analysis["findings"][0],
                &at("ranks.c", fault, procedure, mark),
                more_s,
            )
        });
        in_some_attempt(|run| is_clean(&both(run, &format!("{fault} twin")).0));
    }
}

fn check_threads(expected: Value, options: &str) {
    let sandbox = built("threads.c");
    let fault = expected["property"].as_str().expect("a name");
    let record = |run: &str, twin: &str| {
        let mut command = sandbox.pilothouse(&format!(
            "run -o {run} {options} -- timeout 120 ./program {fault} {twin}"
        ));
        let lost_s: f64 = succeed(command.env("OMP_WAIT_POLICY", "passive"))
            .trim()
            .parse()
            .expect("a number");
        (analyze(&sandbox, run), lost_s)
    };
    in_some_attempt(|run| {
        let (analysis, lost_s) = record(run, "");
        fits(&analysis["findings"][0], &expected, lost_s)
    });
    in_some_attempt(|run| is_clean(&record(run, "twin").0));
}

#[test]
fn a_wait_at_an_openmp_barrier() {
    let mut expected = at("threads.c", "wait_at_barrier", "step", "the barrier");
    expected["cause"] = json!({"procedure": "compute", "threads": [1]});
    check_threads(expected, "--mode trace");
}

#[test]
fn a_wait_for_a_lock() {
    let mut expected = at("threads.c", "lock_wait", "update", "the lock");
    expected["cause"] = json!({"procedure": "update", "line": line_of("threads.c", "the lock")});
    check_threads(expected, "--mode trace");
}

#[test]
fn a_serial_section() {
    check_threads(
        at(
            "threads.c",
            "serial_section",
            "read_input",
            "the serial part",
        ),
        "",
    );
}

#[test]
fn a_serial_section_is_doubted_if_it_hides_a_parallel_region() {
    let sandbox = Sandbox::default();
    sandbox.write(
        "main.c",
        "void hidden(int threads);
         int main(int count, char **words) {
           #pragma omp parallel num_threads(2)
           words[0][0] = 0;
           hidden(count);
         }",
    );
    sandbox.write(
        "hidden.c",
        "#include <time.h>
         void hidden(int threads) {
           #pragma omp parallel num_threads(threads)
           for (struct timespec used = {0}; used.tv_sec == 0 && used.tv_nsec < 200000000;)
             clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
         }",
    );
    sandbox.sh("gcc -fopenmp -c hidden.c; pilothouse cc gcc -fopenmp main.c hidden.o -o program");
    for (arguments, is_doubted) in [("", false), ("parallel", true)] {
        in_some_attempt(|run| {
            sandbox.sh(&format!(
                "OMP_WAIT_POLICY=passive pilothouse run -o {run} -- ./program {arguments}"
            ));
            let analysis = analyze(&sandbox, run);
            let mut findings = list(&analysis["findings"]).iter();
            match findings.find(|it| it["property"] == "serial_section") {
                Some(it) if it["reasons"].to_string().contains("seem idle") == is_doubted => Ok(()),
                other => Err(format!("{other:?}")),
            }
        });
    }
}

#[test]
fn slow_input() {
    check_threads(at("threads.c", "io_share", "load", "the read"), "");
}

#[test]
fn page_faults() {
    let expected = json!({"property": "page_faults", "procedure": "touch"});
    check_threads(expected, "--counters page-faults,task-clock");
}
