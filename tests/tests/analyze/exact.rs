//! Made-up runs, whose every figure is known.

use pilothouse_format::facts::{TextKey, counter};
use pilothouse_format::records::{Counter, Machine, PathId, Record, Tally, ThreadId};
use pilothouse_tests::made_up::MadeUp;
use pilothouse_tests::{Sandbox, output};
use serde_json::{Value, json};

use crate::{analyze, list, number};

const MS: u64 = 1_000_000;

fn assert_near(value: &Value, expected: f64) {
    assert!(
        (number(value) - expected).abs() < 1e-6,
        "{value} is not {expected}"
    );
}

fn named<'a>(items: &'a Value, key: &str, name: &str) -> &'a Value {
    let found = list(items).iter().find(|it| it[key] == name);
    found.unwrap_or_else(|| panic!("no {name} in {items:#}"))
}

/// After 500 ms in `MPI_Init`, each rank is in each procedure for its milliseconds. Then all meet at a
/// barrier. Threads have their ranks' numbers, and the procedures' paths the ids 3, 4 and so on.
fn program(sandbox: &Sandbox, run: &str, procedures: &[(&str, &[u64])]) -> MadeUp {
    let mut made = MadeUp::new(&sandbox.path(run));
    let main = made.procedure("main");
    let keys: Vec<_> = procedures.iter().map(|it| made.procedure(it.0)).collect();
    let [init, barrier] = ["MPI_Init", "MPI_Barrier"].map(|name| made.region(name, "mpi"));
    let ranks = 0..procedures[0].1.len();
    let busy = |rank: usize| procedures.iter().map(|it| it.1[rank]).sum::<u64>();
    let end = (500 + ranks.clone().map(busy).max().unwrap_or(0)) * MS;
    for rank in ranks {
        made.rank("host", 0);
        made.enter(rank, main, 0);
        made.call(rank, init, [0, 500 * MS]);
        let mut now = 500 * MS;
        for (&key, (_, lengths)) in keys.iter().zip(procedures) {
            made.call(rank, key, [now, now + lengths[rank] * MS]);
            now += lengths[rank] * MS;
        }
        made.collective(rank, barrier, [now, end], None);
        made.exit(rank, end);
    }
    made
}

#[test]
fn start_up_is_no_finding_and_time_is_ranked_once() {
    let sandbox = Sandbox::default();
    program(
        &sandbox,
        "run",
        &[("read", &[100; 4]), ("solve", &[100, 100, 500, 100])],
    )
    .finish();
    let analysis = analyze(&sandbox, "run");
    let [wait, imbalance] = list(&analysis["findings"]) else {
        panic!("{analysis:#}")
    };
    assert_eq!(
        (&wait["property"], &wait["procedure"]),
        (&json!("wait_at_barrier"), &json!("main"))
    );
    assert_eq!(
        (&wait["cause"]["procedure"], &wait["cause"]["ranks"]),
        (&json!("solve"), &json!([2]))
    );
    assert_eq!(wait["losers"][0]["ranks"], json!([0, 1, 3]));
    assert_eq!(
        (&imbalance["procedure"], &imbalance["part_of"]),
        (&json!("solve"), &json!(0))
    );
    assert_near(&wait["seconds"], 1.2);
    assert_near(&wait["severity"], 1.2 / 4.4);
    assert_near(&wait["gain_s"], 0.4);
    assert_near(&analysis["efficiency"]["parallel"], 0.5);
    assert_near(&analysis["efficiency"]["communication"], 1.0);
    assert_near(
        &named(&analysis["phases"], "name", "solve")["efficiency"]["load_balance"],
        0.4,
    );
    assert_eq!(analysis["critical_path"][0]["procedure"], "solve");
    let outlier = &analysis["rank_groups"][1];
    assert_eq!(
        (
            &outlier["ranks"],
            &outlier["outlier"],
            &outlier["differs_in"]
        ),
        (&json!([2]), &json!(true), &json!("solve"))
    );

    for (view, words) in [
        ("", "1. Wait at barrier in main (made_up.c:10)"),
        ("", "Rank 2 takes longer in solve (made_up.c:30)."),
        ("--by rank", "rank 3"),
        ("--by property", "Wait at barrier"),
        ("--by region", "1.20 s"),
        ("--overheads", "control of parallelism"),
        ("--class loss", "made_up.c:10"),
        ("--efficiency", "40.0%"),
        ("--critical-path", "rank 2"),
    ] {
        let text = sandbox.ok(&format!("analyze run {view}"));
        assert!(text.contains(words), "{view}: {text}");
    }
}

#[test]
fn work_that_one_rank_does_alone_is_named_as_a_whole() {
    let sandbox = Sandbox::default();
    let mut made = MadeUp::new(&sandbox.path("run"));
    let [main, output, format, shared] =
        ["main", "output", "format", "shared"].map(|name| made.procedure(name));
    let barrier = made.region("MPI_Barrier", "mpi");
    for rank in 0..3 {
        made.rank("host", 0);
        made.enter(rank, main, 0);
        made.call(rank, shared, [0, 100 * MS]);
        if rank == 0 {
            made.enter(0, output, 100 * MS);
            made.call(0, format, [100 * MS, 500 * MS]);
            made.call(0, shared, [500 * MS, 700 * MS]);
            made.exit(0, 700 * MS);
        }
        let arrival = if rank == 0 { 700 } else { 100 };
        made.collective(rank, barrier, [arrival * MS, 700 * MS], None);
        made.exit(rank, 700 * MS);
    }
    made.finish();
    assert_eq!(
        analyze(&sandbox, "run")["findings"][0]["why"],
        "Rank 0 takes longer in format (made_up.c:30), called from output, which explains 66.7% of it. \
         No other rank runs output (made_up.c:20), which takes 600 ms."
    );
}

#[test]
fn ranks_that_do_different_things_for_equally_long_are_balanced() {
    let sandbox = Sandbox::default();
    program(&sandbox, "run", &[("ocean", &[400, 0]), ("ice", &[0, 400])]).finish();
    assert_eq!(analyze(&sandbox, "run")["findings"], json!([]));
}

#[test]
fn overhead_against_a_sequential_run_adds_up() {
    let sandbox = Sandbox::default();
    program(
        &sandbox,
        "one",
        &[("set_up", &[100]), ("solve", &[1000]), ("gone", &[20])],
    )
    .finish();
    program(
        &sandbox,
        "two",
        &[
            ("set_up", &[100, 100]),
            ("solve", &[450, 600]),
            ("pack", &[30, 30]),
        ],
    )
    .finish();
    let analysis = analyze(&sandbox, "two --sequential one");
    let (whole, regions) = (&analysis["overheads"], &analysis["overheads"]["regions"]);
    assert_near(&whole["useful_s"], 1.12);
    assert_near(&whole["time_s"], 2.46);
    for (class, seconds) in [
        ("additional_computation", 0.06),
        ("loss_of_parallelism", 0.25),
        ("control_of_parallelism", 1.0),
        ("unidentified", 0.03),
    ] {
        assert_near(&whole["classes"][class], seconds);
        let sum: f64 = list(regions)
            .iter()
            .map(|it| number(&it["classes"][class]))
            .sum();
        assert_near(&sum.into(), seconds);
    }
    assert_near(
        &named(regions, "region", "set_up")["classes"]["loss_of_parallelism"],
        0.1,
    );
    let solve = &named(&analysis["scaling"]["regions"], "name", "solve")["runs"][1];
    assert_near(&solve["speedup"], 1.0 / 0.6);
    assert_near(&solve["efficiency"], 0.5 / 0.6);
    assert_near(&analysis["scaling"]["runs"][1]["speedup"], 1.12 / 0.73);
    assert_eq!(
        output(&mut sandbox.pilothouse("analyze one --sequential two"))
            .status
            .code(),
        Some(1)
    );
}

#[test]
fn a_users_property_is_found_in_the_smallest_region() {
    let sandbox = Sandbox::default();
    program(
        &sandbox,
        "run",
        &[("read", &[50, 50]), ("solve", &[400, 400])],
    )
    .finish();
    let own = "[long]\r\ncondition = 'work_s > 0.5 s'\r\nseverity = 'work_s / total_s'\r\nconfidence = 0.5\r\n";
    sandbox.write("own.toml", format!("\u{feff}{own}"));
    let analysis = analyze(&sandbox, "run --properties own.toml");
    let [finding] = list(&analysis["findings"]) else {
        panic!("{analysis:#}")
    };
    assert_eq!(
        (&finding["property"], &finding["path"]),
        (&json!("long"), &json!(["main", "solve"]))
    );
    assert_near(&finding["seconds"], 0.8);
    assert_near(&finding["confidence"], 0.5);

    sandbox.write("own.toml", own.replace("'work_s /", "'wrok_s /"));
    let done = output(&mut sandbox.pilothouse("analyze run --properties own.toml"));
    let said = String::from_utf8_lossy(&done.stderr);
    assert!(
        said.contains("own.toml:3:13") && said.contains("did you mean `work_s`"),
        "{said}"
    );
    assert_eq!(done.status.code(), Some(1));
}

#[test]
fn counters_give_findings_only_if_they_were_counted() {
    let sandbox = Sandbox::default();
    let with = |run: &str, counts: &[(&str, i64)]| {
        let mut made = program(&sandbox, run, &[("gather", &[1000])]);
        for (tally, &(name, value)) in (100..).zip(counts) {
            made.record(Record::Counter(Counter {
                host: "host".into(),
                name: name.into(),
                missing: String::new(),
            }));
            made.record(Record::Tally(Tally {
                thread: ThreadId(1),
                tally,
                path: PathId(3),
                fact_kind: counter::kind().id,
                count: 1,
                values: vec![TextKey::of(name.as_bytes()).0 as i64, value, 1, 1],
                ..Tally::default()
            }));
        }
        made.finish();
        analyze(&sandbox, run)["findings"].take()
    };
    for (run, count, property, seconds) in [
        ("a", ("instructions", 250_000), "low_ipc", 0.75),
        ("b", ("cache-misses", 6_000), "cache_misses", 0.6),
        ("c", ("branch-misses", 20_000), "branch_misses", 0.3),
    ] {
        let findings = with(run, &[("cycles", 1_000_000), count]);
        assert_eq!(
            (&findings[0]["property"], &findings[0]["procedure"]),
            (&json!(property), &json!("gather"))
        );
        assert_near(&findings[0]["seconds"], seconds);
    }
    assert_eq!(with("lacking", &[("cycles", 1_000_000)]), json!([]));
    assert_eq!(
        with(
            "good",
            &[("cycles", 1_000_000), ("instructions", 2_000_000)]
        ),
        json!([])
    );
}

#[test]
fn a_killed_rank_lowers_the_confidence() {
    let sandbox = Sandbox::default();
    let mut made = program(&sandbox, "run", &[("solve", &[100, 500])]);
    made.kill(0, 1000 * MS);
    made.finish();
    let first = &analyze(&sandbox, "run")["findings"][0];
    assert_near(&first["seconds"], 0.4);
    assert!(
        number(&first["confidence"]) < 1.0
            && first["reasons"]
                .to_string()
                .contains("did not end in order"),
        "{first}"
    );
}

#[test]
fn a_crowded_host_casts_doubt_on_slight_waits_alone() {
    let sandbox = Sandbox::default();
    for (hardware_threads, slow_ms, is_doubted) in
        [(1, 110, true), (1, 500, false), (2, 110, false)]
    {
        let run = format!("run-{hardware_threads}-{slow_ms}");
        let mut made = program(&sandbox, &run, &[("solve", &[100, slow_ms])]);
        made.record(Record::Machine(Machine {
            host: "host".into(),
            hardware_threads,
            ..Machine::default()
        }));
        made.finish();
        let first = &analyze(&sandbox, &run)["findings"][0];
        assert_eq!(number(&first["confidence"]) < 1.0, is_doubted, "{first}");
    }
}

#[test]
fn many_short_teams_are_a_finding() {
    let sandbox = Sandbox::default();
    let mut made = MadeUp::new(&sandbox.path("run"));
    let (main, create) = (
        made.procedure("main"),
        made.region("pthread_create", "library"),
    );
    made.rank("host", 0);
    made.enter(0, main, 0);
    for start in (0..1000).step_by(5) {
        made.call(0, create, [start * MS, (start + 2) * MS]);
    }
    made.exit(0, 1000 * MS);
    made.finish();
    let first = &analyze(&sandbox, "run")["findings"][0];
    assert_eq!(
        [&first["property"], &first["procedure"]],
        ["fork_and_join", "main"]
    );
    assert_near(&first["seconds"], 0.4);
}

#[test]
fn diff_fails_only_beyond_noise_and_threshold() {
    let sandbox = Sandbox::default();
    for (run, solve_ms) in [
        ("a1", 1000),
        ("a2", 1004),
        ("a3", 996),
        ("b1", 1080),
        ("b2", 1084),
        ("b3", 1076),
        ("wild", 1400),
    ] {
        program(
            &sandbox,
            run,
            &[("read", &[100; 2]), ("solve", &[solve_ms; 2])],
        )
        .finish();
    }
    // An edit has moved `solve` to another line, and renamed `read`.
    program(
        &sandbox,
        "edited",
        &[("solve", &[1500; 2]), ("load", &[100; 2])],
    )
    .finish();
    let diff = |arguments: &str| {
        let done = output(&mut sandbox.pilothouse(&format!("diff {arguments} --json")));
        (
            done.status.code(),
            serde_json::from_slice::<Value>(&done.stdout).unwrap_or_default(),
        )
    };
    for (arguments, status) in [
        ("a1 a2", 0),
        ("a1 b1", 0),
        ("a1 a2 a3 --vs b1 b2 b3", 1),
        ("a1 a2 a3 --vs b1 b2 b3 --threshold 10", 0),
        ("a1 a2 wild --vs b1 b2 wild", 0),
        ("a1 wild", 1),
        ("wild a1", 0),
        ("a1", 2),
        ("a1 nowhere", 1),
    ] {
        assert_eq!(diff(arguments).0, Some(status), "{arguments}");
    }
    let (_, result) = diff("a1 edited");
    let solve = &result["regions"][0];
    assert_eq!(
        (&solve["name"], &solve["verdict"], &solve["line"]),
        (&json!("solve"), &json!("slower"), &json!(20))
    );
    assert_near(&solve["change_s"], 0.5);
    let load = named(&result["regions"], "name", "load");
    assert_eq!(
        (&load["was"], &load["verdict"]),
        (&json!("read"), &json!("same"))
    );
    assert!(
        sandbox
            .ok("diff wild a1")
            .starts_with("Faster: 1.50 s → 1.10 s")
    );
}
