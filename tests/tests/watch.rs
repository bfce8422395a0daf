//! `watch`: its lines, and its view in a real terminal.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use pilothouse_tests::builds::stderr;
use pilothouse_tests::cluster::{Cluster, eventually};
use pilothouse_tests::live::{LiveRun, steady};
use pilothouse_tests::mpi::Mpi;
use pilothouse_tests::terminal::Terminal;
use pilothouse_tests::{Sandbox, output, succeed};
use serde_json::Value;

fn relax() -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.copy_program("watch/relax.c");
    sandbox.ok("cc --select all mpicc.openmpi -O1 relax.c -o relax");
    sandbox
}

/// Lets the program go on if a test fails while it is paused, since it would never end.
struct Unpause<'a>(&'a Sandbox);

impl Drop for Unpause<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            output(&mut self.0.pilothouse("steer run paused=false"));
        }
    }
}

fn windows(text: &str) -> Vec<Value> {
    let windows: Vec<Value> = text
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        windows
            .iter()
            .all(|it| it["start_s"].as_f64() < it["end_s"].as_f64()),
        "{text}"
    );
    assert!(
        windows
            .windows(2)
            .all(|pair| pair[0]["end_s"] == pair[1]["start_s"]),
        "{text}"
    );
    windows
}

fn sum(windows: &[Value], like: &Value, field: &str) -> f64 {
    let regions = windows
        .iter()
        .flat_map(|window| window["regions"].as_array().unwrap());
    let same = regions.filter(|it| {
        ["name", "kind", "file", "line"]
            .iter()
            .all(|key| it[key] == like[key])
    });
    same.map(|region| region.pointer(field).and_then(Value::as_f64).unwrap())
        .sum()
}

#[test]
fn the_windows_of_a_finished_run_add_up_to_its_report() {
    let sandbox = relax();
    let (_, report) = sandbox.record_mpi(
        Mpi::OpenMpi,
        "run",
        "--budget none --counters page-faults",
        3,
        "./relax 110",
    );
    let all = windows(&sandbox.ok("watch run --json --until 220"));
    assert_eq!(report.count("procedure", "sweep"), 330);
    for region in report.0["regions"].as_array().unwrap() {
        assert_eq!(
            sum(&all, region, "/count"),
            region["count"].as_f64().unwrap(),
            "{region}"
        );
        let (own_s, whole_s) = (
            sum(&all, region, "/inclusive_s"),
            region["inclusive_s"].as_f64().unwrap(),
        );
        assert!(
            (own_s - whole_s).abs() < 0.05 + 0.05 * whole_s,
            "{own_s} in {region}"
        );
    }
    let main = report.region("procedure", "main");
    for field in ["/counters/page-faults", "/counters_exclusive/page-faults"] {
        let whole = main.pointer(field).unwrap().as_f64().unwrap();
        assert!(
            (sum(&all, main, field) - whole).abs() <= 0.02 * whole,
            "{field} of {main}"
        );
    }
    let last = &all[all.len() - 1];
    assert_eq!(
        [
            &last["probes"][0]["virtual_time"],
            &last["progress"]["virtual_time"]
        ],
        [110.0; 2]
    );
    assert!((last["progress"]["done"].as_f64().unwrap() - 109.0 / 219.0).abs() < 1e-9);
    assert!(all.iter().any(|window| window["ranks"][2]["rank"] == 2));
    assert_eq!(
        windows(&sandbox.ok("watch run --json --until 220 --count 2")),
        all[..2]
    );

    let text = sandbox.ok("watch run --until residual=1e-3");
    assert_eq!(text.lines().count(), all.len());
    for part in [
        "3 processes",
        "in MPI",
        "sweep",
        "residual = 0.331",
        "step 110",
    ] {
        assert!(text.contains(part), "{part}:\n{text}");
    }

    let terminal = Terminal::open(&sandbox, 120, 40);
    terminal.press(&["$P watch run; echo status $?", "Enter"]);
    terminal.shows(&[
        "ended",
        "whole run",
        "330",
        "residual = 0.331",
        "omega",
        "status 0",
    ]);
}

#[test]
fn lines_start_at_the_present_and_end_with_the_run() {
    let (sandbox, run) = steady("", 1);
    sandbox.ok("steer run window=0.05");
    let first = windows(&sandbox.ok("watch run --json --count 3"));
    let later = windows(&sandbox.ok(&format!("watch {} --json --count 4", run.connection)));
    assert_eq!([first.len(), later.len()], [3, 4]);
    assert!(later[0]["start_s"].as_f64() >= first[2]["end_s"].as_f64());
    assert_eq!(
        windows(&sandbox.ok("watch run --json --from-start --count 1"))[0]["start_s"],
        0.0
    );

    let mut watcher = sandbox.pilothouse(&format!("watch {} --json", run.connection));
    let mut watcher = watcher
        .stdout(fs::File::create(sandbox.path("lines")).unwrap())
        .spawn()
        .unwrap();
    let lines = || fs::read_to_string(sandbox.path("lines")).unwrap();
    eventually("a line", || lines().contains("\"work\""));
    let mut deaf = sandbox
        .pilothouse("watch run")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    drop(deaf.stdout.take());
    assert!(deaf.wait().unwrap().success());
    run.finish();
    assert!(watcher.wait().unwrap().success());
    assert!(
        sandbox.ok("watch run --json").ends_with(&lines()),
        "live and stored windows are the same"
    );
}

#[test]
fn a_slow_reader_is_told_what_it_missed() {
    let sandbox = Sandbox::default();
    sandbox.copy_program("live/steady.c");
    sandbox.ok("cc --select all gcc -O1 steady.c -o steady");
    let run = LiveRun::start(
        &sandbox,
        "--budget none --window 0.02 -- ./steady 30000",
        "gain",
        1,
    );
    let mut watcher = sandbox.pilothouse("watch run --json");
    let mut watcher = watcher
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(watcher.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    lines.next().unwrap();
    let signal = |name: &str| {
        succeed(
            sandbox
                .command("kill")
                .args([name, &watcher.id().to_string()]),
        )
    };
    signal("-STOP");
    sandbox.ok("steer run mode=trace");
    let size = |file: fs::DirEntry| file.metadata().map_or(0, |it| it.len());
    let stored = || {
        fs::read_dir(sandbox.path("run"))
            .unwrap()
            .flatten()
            .map(size)
            .sum::<u64>()
    };
    eventually("a long trace", || stored() > 36 << 20);
    sandbox.ok("steer run mode=summary");
    signal("-CONT");
    let told = lines.find(|line| line.contains("\"missed\"")).unwrap();
    assert!(
        windows(&told)[0]["missed"]["window"].as_u64() > Some(0),
        "{told}"
    );
    drop(lines);
    assert!(stderr(&watcher.wait_with_output().unwrap()).contains("fell behind the run"));
    run.finish();
}

#[test]
fn what_cannot_be_watched_is_refused() {
    let sandbox = Sandbox::default();
    for (arguments, status, hint) in [
        ("missing", 1, "pilothouse run -o"),
        ("pilothouse://nowhere", 1, "pilothouse list"),
        ("run --until soon", 2, "residual=1e-8"),
        ("run --count many", 2, "--count"),
    ] {
        let done = output(&mut sandbox.pilothouse(&format!("watch {arguments}")));
        assert_eq!(
            (done.status.code(), &done.stdout[..]),
            (Some(status), &b""[..])
        );
        assert!(stderr(&done).contains(hint), "{}", stderr(&done));
    }
}

#[test]
fn the_view_shows_a_job_and_steers_it() {
    let sandbox = relax();
    let run = LiveRun::start(&sandbox, "-- mpirun.openmpi -n 3 ./relax", "omega", 3);
    let terminal = Terminal::open(&sandbox, 120, 36);
    terminal.press(&["$P watch run --until 100000; echo status $?", "Enter"]);
    let screen = terminal.shows(&[
        "3 processes",
        "of 100,000",
        " left",
        "MPI_Barrier",
        "residual = ",
        "0.1 to 1.9",
    ]);
    assert!(
        screen
            .chars()
            .any(|sign| ('\u{2801}'..='\u{28ff}').contains(&sign)),
        "no curve:\n{screen}"
    );

    terminal.press(&["BTab", "Enter", "2.5", "Enter"]);
    terminal.shows(&["outside its range"]);
    terminal.press(&["Right", "Right", "Right", "Left", "Enter"]);
    terminal.shows(&["omega = 1.02 at step"]);
    assert!(
        sandbox
            .sensors("run name=omega")
            .iter()
            .all(|it| it["value"] == 1.02)
    );

    let _unpause = Unpause(&sandbox);
    let step = || sandbox.sensors("run name=paused rank=0")[0]["step"].as_u64();
    terminal.press(&["p"]);
    terminal.shows(&["paused = true", "p go on"]);
    eventually("a stop", || step().is_some());
    let before = step();
    terminal.press(&["s"]);
    terminal.shows(&["took one step"]);
    eventually("one more step", || step() == before.map(|step| step + 1));
    terminal.press(&["p"]);
    terminal.shows(&["paused = false"]);

    for (columns, rows) in [(1, 1), (5, 3), (20, 6), (40, 13), (76, 16), (300, 90)] {
        terminal.resize(columns, rows);
        terminal.press(&["Tab", "End", "Tab", "z", "Tab", "z", "Tab", "a", "?", "x"]);
    }
    terminal.resize(100, 30);
    terminal.press(&["u", "residual=1e-300", "Enter"]);
    terminal.shows(&["until residual = 1e-300", "Regions", "Actuators"]);
    run.finish();
    terminal.shows(&["ended", "whole run", "status 0"]);
    assert_eq!(terminal.state("alternate_on"), "0");
}

#[test]
fn the_terminal_is_given_back_on_every_way_out() {
    let (sandbox, run) = steady("", 1);
    sandbox.write(
        "watcher",
        "#!/bin/sh\necho $$ >pid\nexec \"$P\" watch run\n",
    );
    fs::set_permissions(sandbox.path("watcher"), fs::Permissions::from_mode(0o755)).unwrap();
    let pid = || {
        fs::read_to_string(sandbox.path("pid"))
            .unwrap()
            .trim()
            .to_owned()
    };
    let terminal = Terminal::open(&sandbox, 80, 24);
    // Under job control, the shell would mend the terminal's modes itself.
    terminal.press(&["set +m; ulimit -c 0; before=$(stty -g)", "Enter"]);
    for (way, status) in [
        ("q", 0),
        ("C-c", 0),
        ("-TERM", 143),
        ("-HUP", 129),
        ("-QUIT", 131),
    ] {
        let check =
            format!("./watcher; echo \"{way} $? $(test $before = $(stty -g) && echo restored)\"");
        terminal.press(&[&check, "Enter"]);
        terminal.shows(&["q leave"]);
        match way.starts_with('-') {
            true => _ = succeed(sandbox.command("kill").args([way, &pid()])),
            false => terminal.press(&[way]),
        }
        terminal.shows(&[&format!("{way} {status} restored")]);
        assert_eq!(
            [
                terminal.state("alternate_on"),
                terminal.state("cursor_flag")
            ],
            ["0", "1"]
        );
    }
    terminal.press(&["set -m; ./watcher", "Enter"]);
    terminal.shows(&["q leave"]);
    terminal.press(&["C-z"]);
    terminal.shows(&["Stopped"]);
    terminal.press(&["fg", "Enter"]);
    terminal.shows(&["q leave", "Regions"]);
    drop(terminal);
    let state = || fs::read_to_string(format!("/proc/{}/stat", pid()));
    eventually("an end with the terminal", || {
        state().is_err() || state().is_ok_and(|it| it.contains(") Z"))
    });
    run.finish();
}

#[test]
fn a_guest_sees_names_as_text_and_cannot_steer() {
    let sandbox = Sandbox::default();
    sandbox.copy_program("watch/names.c");
    sandbox.ok("cc gcc names.c -o names");
    let run = LiveRun::start(&sandbox, "-- ./names \x1b[2J", "paused", 1);
    sandbox.ok("key run --for ada");
    let terminal = Terminal::open(&sandbox, 160, 30);
    terminal.press(&[
        &format!("PILOTHOUSE_KEY_FILE=ada.key $P watch {}", run.connection),
        "Enter",
    ]);
    let names = [r"\u{1b}[2J", r"[\u{1b}]0;title\u{7}]", r"two\nlines = NaN"];
    terminal.shows(&[&names[..], &["watch only", "paused"]].concat());
    terminal.press(&["p"]);
    terminal.shows(&["your key is for watching only"]);
    run.finish();
    terminal.shows(&[&names[..], &["ended"]].concat());
    assert!(!terminal.state("pane_title").contains("title"));
    let text = sandbox.ok("watch run");
    assert!(
        names[1..].iter().all(|name| text.contains(name)) && !text.contains('\x1b'),
        "{text}"
    );
}

#[test]
fn the_windows_of_three_hosts_are_merged() {
    let cluster = Cluster::default();
    cluster.common.copy_program("watch/relax.c");
    cluster.ok("pilothouse cc --select all mpicc.openmpi /tmp/common/relax.c -o /tmp/common/relax");
    let printed = cluster.ok(
        "timeout 300 pilothouse run -o run -q --no-wrap mpi,io,pthreads --window 0.2 -- \
           mpirun.openmpi --host head,b,c -n 3 /tmp/common/relax 100 >&2 &
         while kill -0 $! && ! pilothouse report run >/dev/null 2>&1; do sleep 0.1; done
         pilothouse watch run --json && wait $!",
    );
    let is_of_all = |it: &Value| {
        it["hosts"] == 3
            && it["regions"]
                .as_array()
                .unwrap()
                .iter()
                .any(|it| it["processes"] == 3)
    };
    assert!(windows(&printed).iter().any(is_of_all), "{printed}");
    let stored = windows(&cluster.common.ok("watch head/work/run --json"));
    let report = cluster.report("run");
    assert_eq!(
        sum(&stored, report.region("procedure", "sweep"), "/count"),
        300.0
    );
    for (level, name) in [("host", "b "), ("site", "site-c ")] {
        let text = cluster
            .common
            .ok(&format!("report head/work/run --by {level}"));
        assert!(text.lines().any(|line| line.starts_with(name)), "{text}");
    }
}
