//! How soon and how fast a live run's records reach clients on loopback, and what clients cost.

use std::fs;
use std::io::Write;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use pilothouse_format::records::Record;
use pilothouse_sensors::live::{Client, Feed, Item, KeyFile, Subscription};
use pilothouse_tests::Sandbox;
use pilothouse_tests::cluster::first_line;

use crate::measure::workplace;
use crate::table::{Target, median_row, row};

const PATIENCE: Duration = Duration::from_secs(60);

/// A run of `beat`, which has yet to take its steps, and a guest's key to it.
pub struct Beating {
    run: Child,
    key: KeyFile,
}

impl Beating {
    pub fn start(here: &Sandbox, options: &str, arguments: &str) -> Self {
        let _ = fs::remove_dir_all(here.path("run"));
        let _ = fs::remove_file(here.path("guest.key"));
        let mut run = here.pilothouse(&format!("run -q -o run {options} -- ./beat {arguments}"));
        let run = run
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut run = run.spawn().expect("`run` starts");
        assert_eq!(first_line(&mut run), "ready");
        here.ok("key run --for guest");
        let key = KeyFile::read(&here.path("guest.key")).expect("a key");
        Self { run, key }
    }

    fn feed(&self, subscription: Subscription) -> Feed {
        let client = Client::with_key(self.key.clone(), None, PATIENCE);
        Feed::of_client(client.expect("a manager"), subscription)
    }

    pub fn go(&mut self) {
        writeln!(self.run.stdin.as_ref().expect("a pipe")).expect("a program that listens");
    }

    /// The seconds that its steps took.
    pub fn finish(mut self) -> f64 {
        let seconds = first_line(&mut self.run).parse().expect("a number");
        assert!(self.run.wait().expect("a status").success());
        seconds
    }
}

pub fn with_beat() -> Sandbox {
    let here = workplace();
    here.ok("cc --select all gcc -O2 -c region.c");
    here.ok("cc gcc -O2 beat.c region.o -o beat");
    here
}

fn monotonic_s() -> f64 {
    pilothouse_sensors::clock::monotonic_ns() as f64 * 1e-9
}

pub fn latency() {
    const STEPS: u64 = 1000;
    let here = &with_beat();
    let mut run = Beating::start(here, "--window 50ms", &format!("{STEPS} 100000 7000"));
    let mut feed = run.feed(Subscription::of(&["window*", "probe_value"]));
    run.go();
    // The program states the time, which ties the run's clock to this one.
    let (mut start_s, mut windows, mut values) = (None, Vec::new(), Vec::new());
    let mut is_over = false;
    while !is_over {
        let item = feed.next(PATIENCE).expect("a feed");
        let (Item::Records(records), now_s) = (item, monotonic_s()) else {
            panic!("the feed broke off");
        };
        for record in records {
            match record {
                Record::ProbeValue(it) => {
                    start_s = Some(it.values[0] - it.elapsed_ns as f64 * 1e-9);
                    values.push((now_s - it.values[0]) * 1e3);
                    is_over = it.sequence + 1 == STEPS;
                }
                Record::Window(it) => {
                    windows.extend(start_s.map(|at| (now_s - at - it.end_ns as f64 * 1e-9) * 1e3));
                }
                _ => {}
            }
        }
    }
    run.finish();
    median_row(
        "From a window's end to a subscriber",
        "ms",
        Target::AtMost(5.0),
        windows.into_iter(),
    );
    median_row(
        "From a probe to a subscriber",
        "ms",
        Target::None,
        values.into_iter(),
    );
}

pub fn clients() {
    let here = &with_beat();
    let seconds = |clients: usize| {
        let mut run = Beating::start(here, "", "2000 1000000 0");
        let watch = |_| {
            let mut watch = here.pilothouse(&format!("watch {} --json", run.key.connection));
            watch.env("PILOTHOUSE_KEY_FILE", here.path("guest.key"));
            watch
                .stdout(Stdio::piped())
                .spawn()
                .expect("`watch` starts")
        };
        let mut watchers: Vec<_> = (0..clients).map(watch).collect();
        for watcher in &mut watchers {
            assert!(first_line(watcher).contains("end_s"));
        }
        run.go();
        let seconds = run.finish();
        for watcher in watchers {
            assert!(
                watcher
                    .wait_with_output()
                    .expect("a status")
                    .status
                    .success()
            );
        }
        seconds
    };
    let rounds: Vec<_> = (0..9).map(|_| [0, 10].map(seconds)).collect();
    let what = "A program with ten `watch` clients";
    row(
        what,
        "× unwatched",
        Target::AtMost(1.01),
        &rounds,
        |[alone, watched]| watched / alone,
    );
}

pub fn trace() {
    const CALLS: usize = 25_000_000;
    let here = &with_beat();
    let round = |_| {
        let mut run = Beating::start(here, "--mode trace --budget none", &format!("1 {CALLS} 0"));
        let mut feed = run.feed(Subscription::of(&["event"]).whole());
        let (start, mut events) = (Instant::now(), 0);
        run.go();
        while events < 2 * CALLS {
            match feed.next(PATIENCE).expect("a feed") {
                Item::Events(_, block) => events += block.len(),
                Item::Records(_) => {}
                other => panic!("the feed gave {other:?}"),
            }
        }
        let seconds = start.elapsed().as_secs_f64();
        run.finish();
        [seconds / events as f64]
    };
    let rounds: Vec<_> = (0..5).map(round).collect();
    let what = "A traced feed, from the program to a client that decodes it";
    row(
        what,
        "M events/s",
        Target::AtLeast(10.0),
        &rounds,
        |[each_s]| 1e-6 / each_s,
    );
}
