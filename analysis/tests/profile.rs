//! Profiles of made-up records, whose right figures are known. A tick is a second.

use std::collections::HashMap;

use fastrand::Rng;
use pilothouse_analysis::profile::{
    self, Figures, ProcessState, Profile, Profiler, Shortfall, Thoroughness,
};
use pilothouse_format::RunWriter;
use pilothouse_format::key::RegionKey;
use pilothouse_format::records::*;

const THREAD: ThreadId = ThreadId(2);
const PROCESS: ProcessId = ProcessId(1);

fn start() -> Vec<Record> {
    vec![
        Record::Clock(Clock {
            host_id: HostId(0),
            time: Ticks(0),
            elapsed_ns: 0,
        }),
        Record::Clock(Clock {
            host_id: HostId(0),
            time: Ticks(1),
            elapsed_ns: 1_000_000_000,
        }),
        Record::Process(Process {
            process: PROCESS,
            pid: 41,
            ..Process::default()
        }),
        Record::Thread(Thread {
            thread: THREAD,
            process: PROCESS,
            tid: 41,
            ..Thread::default()
        }),
    ]
}

fn end(orderly: bool) -> Vec<Record> {
    vec![
        Record::Checkpoint(Checkpoint {
            thread: THREAD,
            last: true,
            ..Checkpoint::default()
        }),
        Record::ProcessEnd(ProcessEnd {
            process: PROCESS,
            time: Ticks(0),
            orderly,
        }),
        Record::RunEnd(RunEnd::default()),
    ]
}

fn path(id: u32, parent: u32, key: u64) -> Path {
    let (path, parent, key) = (PathId(id), PathId(parent), RegionKey(key));
    Path {
        thread: THREAD,
        path,
        parent,
        key,
        context: path,
        ..Path::default()
    }
}

fn totals(id: u32, [count, timed, inclusive, nested]: [u64; 4]) -> Totals {
    let (path, inclusive, nested) = (PathId(id), Ticks(inclusive), Ticks(nested));
    Totals {
        thread: THREAD,
        path,
        count,
        timed,
        inclusive,
        nested,
        ..Totals::default()
    }
}

/// A path, with its count, timed count, inclusive time and nested time.
fn ran(path: Path, figures: [u64; 4]) -> [Record; 2] {
    [
        Record::Path(path),
        Record::Totals(totals(path.path.0, figures)),
    ]
}

fn sampled(timed: u32, path: u32, weight: u64) -> Record {
    let (timed_path, path, weight) = (PathId(timed), PathId(path), Ticks(weight));
    Record::Samples(Samples {
        thread: THREAD,
        timed_path,
        path,
        weight,
    })
}

fn profile_of(parts: &[&[Record]]) -> Profile {
    let mut profiler = Profiler::default();
    start()
        .into_iter()
        .chain(parts.concat())
        .for_each(|record| profiler.add(record));
    profiler.finish()
}

fn figures(profile: &Profile, key: u64) -> Figures {
    profile
        .regions
        .iter()
        .find(|region| region.key.0 == key)
        .expect("the region ran")
        .figures
}

/// Count, inclusive and exclusive time, with `~` before an estimate.
fn summary(profile: &Profile, key: u64) -> String {
    let found = figures(profile, key);
    let [inclusive, exclusive] = [found.inclusive_estimated, found.exclusive_estimated]
        .map(|mark| if mark { "~" } else { "" });
    format!(
        "{} {inclusive}{} {exclusive}{}",
        found.count, found.inclusive_s, found.exclusive_s
    )
}

#[test]
fn a_pool_is_shared_out_by_its_samples() {
    let profile = profile_of(&[
        &ran(path(1, 0, 1), [1, 1, 100, 20]),
        &ran(path(2, 1, 2), [1000, 10, 12, 0]),
        &ran(path(3, 2, 3), [5, 5, 8, 0]),
        &[sampled(1, 1, 999), sampled(1, 1, 1), sampled(1, 2, 3)],
        &ran(path(4, 0, 4), [9, 0, 0, 0]),
        &[sampled(0, 4, 7), sampled(0, 0, 50)],
        &end(true),
    ]);
    let found = [1, 2, 3, 4].map(|key| summary(&profile, key));
    assert_eq!(found, ["1 100 ~20", "1000 ~80 ~72", "5 8 8", "9 ~7 ~7"]);
    assert_eq!((profile.measured_s, profile.is_complete()), (107.0, true));
}

#[test]
fn recursion_counts_once() {
    let folded = Path {
        context: PathId(2),
        recursive: true,
        ..path(3, 2, 2)
    };
    let profile = profile_of(&[
        &ran(path(1, 0, 1), [1, 1, 100, 90]),
        &ran(path(2, 1, 2), [1, 1, 90, 80]),
        &ran(folded, [176, 176, 400, 350]),
        &ran(path(4, 2, 3), [88, 88, 30, 0]),
    ]);
    assert_eq!(
        [1, 2, 3].map(|key| summary(&profile, key)),
        ["1 100 10", "177 90 60", "88 30 30"]
    );
}

#[test]
fn past_a_lossy_fold_measured_times_are_kept_within_bounds() {
    for (measured, expected) in [(70, "2 ~70 5"), (170, "2 ~100 5")] {
        let folded = Path {
            context: PathId(1),
            recursive: true,
            lossy: true,
            ..path(3, 2, 1)
        };
        let profile = profile_of(&[
            &ran(path(1, 0, 1), [1, 1, 100, 70]),
            &ran(path(2, 1, 2), [2, 2, measured, measured - 5]),
            &ran(folded, [2, 2, 65, 60]),
            &ran(path(4, 1, 3), [1, 1, 60, 0]),
        ]);
        assert_eq!(
            [1, 2, 3].map(|key| summary(&profile, key)),
            ["3 100 35", expected, "1 60 60"]
        );
    }
}

#[test]
fn regions_stay_open_only_where_the_process_did_not_exit() {
    let open = [
        Record::Path(path(1, 0, 1)),
        Record::Totals(Totals {
            open: 1,
            ..totals(1, [1, 1, 9, 0])
        }),
    ];
    let (exited, killed) = (
        profile_of(&[&open, &end(true)]),
        profile_of(&[&open, &end(false)]),
    );
    assert_eq!((figures(&exited, 1).open, exited.open_stacks.len()), (0, 0));
    assert_eq!(
        (figures(&killed, 1).open, killed.open_stacks[0].pid),
        (1, 41)
    );
    assert_eq!(killed.shortfalls, [Shortfall::ProcessesKilled(1)]);
    assert_eq!(
        profile_of(&[&open]).shortfalls,
        [Shortfall::NoEnd, Shortfall::ProcessesWithoutEnd(1)]
    );
}

#[test]
fn the_innermost_open_region_comes_last_also_under_recursion() {
    let open = |path: Path| {
        let totals = Totals {
            open: 1,
            ..totals(path.path.0, [1, 1, 9, 0])
        };
        [Record::Path(path), Record::Totals(totals)]
    };
    // Region 1 called 2 and 3 before it first called itself, from its loop 4. Now it is in them again.
    let folded = Path {
        context: PathId(1),
        recursive: true,
        ..path(5, 4, 1)
    };
    let paths = [path(1, 0, 1), path(2, 1, 2), path(3, 2, 3), path(4, 1, 4)];
    let profile = profile_of(&[&paths.map(open).concat(), &open(folded), &end(false)]);
    let stack = profile.open_stacks[0].regions.iter();
    let keys: Vec<_> = stack.map(|&it| profile.regions[it].key.0).collect();
    assert_eq!(keys, [1, 4, 1, 2, 3]);
}

#[test]
fn images_of_one_pid_are_one_process_and_lanes_are_no_threads() {
    let (process, time) = (ProcessId(7), Ticks(5));
    let thread = |id, tid, lane| {
        Record::Thread(Thread {
            thread: ThreadId(id),
            process,
            tid,
            lane,
            time,
        })
    };
    let profile = profile_of(&[
        &[Record::Process(Process {
            process,
            pid: 41,
            program: "next".into(),
            time,
            ..Process::default()
        })],
        &[thread(8, 41, 0), thread(9, 42, 0), thread(10, 43, 1)],
        &[Record::ProcessEnd(ProcessEnd {
            process,
            time,
            orderly: true,
        })],
        &[
            Record::Gap(Gap {
                facts: 0,
                thread: THREAD,
                events: 5,
            }),
            Record::Gap(Gap {
                facts: 0,
                thread: THREAD,
                events: 6,
            }),
        ],
        &end(true),
        &[Record::RunEnd(RunEnd {
            time,
            unrecorded_events: 100,
        })],
    ]);
    let [process] = &profile.processes[..] else {
        panic!("{:?}", profile.processes)
    };
    assert_eq!(
        (process.threads, &*process.program, process.end),
        (2, "next", ProcessState::Exited)
    );
    assert_eq!(profile.lost_events, 111);
}

#[test]
fn overhead_is_a_share_of_the_time_without_it() {
    let run = Run {
        timed_cost_s: 1.0,
        counted_cost_s: 0.125,
        ..Run::default()
    };
    let profile = profile_of(&[&[Record::Run(run)], &ran(path(1, 0, 1), [90, 10, 100, 0])]);
    assert_eq!(
        (profile.overhead.seconds, profile.overhead.share),
        (20.0, 0.25)
    );

    let wrapped = Record::NamedRegion(NamedRegion {
        key: RegionKey(1),
        region_kind: "mpi".into(),
        ..NamedRegion::default()
    });
    let first = [Record::Run(profile.run), wrapped];
    let profile = profile_of(&[&first, &ran(path(1, 0, 1), [90, 10, 100, 0])]);
    assert_eq!(profile.overhead.seconds, 35.0);
    let words = pilothouse_analysis::caveats::overhead_in_words(&profile);
    assert_eq!(words, "53.8% or far more");
}

#[test]
fn a_very_deep_path_needs_no_stack() {
    const DEPTH: u64 = 300_000;
    let level = |id: u64| {
        ran(
            path(id as u32, id as u32 - 1, id),
            [1, 1, DEPTH + 1 - id, DEPTH - id],
        )
    };
    let profile = profile_of(&[&(1..=DEPTH).flat_map(level).collect::<Vec<_>>()]);
    assert_eq!(summary(&profile, 1), "1 300000 1");
}

/// A random trace that stops anywhere, and each region's count, inclusive and exclusive time.
fn trace(rng: &mut Rng) -> (Vec<Record>, Vec<Event>, HashMap<u64, [u64; 3]>) {
    let (mut records, mut events, mut expected) =
        (start(), Vec::new(), HashMap::<u64, [u64; 3]>::new());
    let (mut stack, mut ids, mut time) = (Vec::<(u32, u64)>::new(), HashMap::new(), 0);
    for _ in 0..rng.usize(1..2000) {
        let step = rng.u64(..50);
        time += step;
        for (depth, &(_, key)) in stack.iter().enumerate() {
            let outermost = !stack[..depth].iter().any(|&(_, outer)| outer == key);
            let times = expected.entry(key).or_default();
            times[1] += step * u64::from(outermost);
            times[2] += step * u64::from(depth + 1 == stack.len());
        }
        let exited = stack.pop_if(|_| rng.bool()).map(|(id, _)| id);
        let id = exited.unwrap_or_else(|| {
            let (parent, key, next) = (
                stack.last().map_or(0, |top| top.0),
                rng.u64(1..6),
                ids.len() as u32 + 1,
            );
            let id = *ids.entry((parent, key)).or_insert_with(|| {
                let recursive = stack.iter().any(|&(_, outer)| outer == key);
                records.push(Record::Path(Path {
                    recursive,
                    ..path(next, parent, key)
                }));
                next
            });
            expected.entry(key).or_default()[0] += 1;
            stack.push((id, key));
            id
        });
        events.push(Event {
            time: Ticks(time),
            path: PathId(id),
            exit: exited.is_some(),
        });
    }
    (records, events, expected)
}

#[test]
fn a_run_without_totals_is_recovered_from_its_events() {
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let (run, (records, events, expected)) = (tempfile::tempdir().unwrap(), trace(rng));
        let mut writer = RunWriter::append_to(run.path()).unwrap();
        records.iter().for_each(|record| writer.record(record));
        // As an early checkpoint would have left them.
        writer.record(&Record::Totals(Totals {
            open: 1,
            ..totals(1, [1, 1, 0, 0])
        }));
        events
            .chunks(rng.usize(1..300))
            .for_each(|block| writer.events(THREAD, block));
        writer.finish().unwrap();

        let profile = profile::load(run.path(), Thoroughness::Full, &mut |_, _| {}).unwrap();
        for (key, [count, inclusive, exclusive]) in expected {
            assert_eq!(
                summary(&profile, key),
                format!("{count} {inclusive} {exclusive}"),
                "seed {seed}"
            );
        }
        let open: u64 = profile
            .regions
            .iter()
            .map(|region| region.figures.open)
            .sum();
        assert_eq!(
            open as usize,
            events.len() - 2 * events.iter().filter(|event| event.exit).count()
        );
        assert!(!profile.is_complete());
    }
}

#[test]
fn replay_finds_its_way_after_a_break() {
    let event = |(time, path, exit)| Event {
        time: Ticks(time),
        path: PathId(path),
        exit,
    };
    let mut profiler = Profiler::default();
    let paths = [path(1, 0, 1), path(2, 1, 2)].map(Record::Path);
    start()
        .into_iter()
        .chain(paths)
        .for_each(|record| profiler.add(record));
    profiler.add_events(
        THREAD,
        &[(0, 1, false), (10, 2, false), (14, 2, true), (15, 2, false)].map(event),
    );
    profiler.interrupt_events();
    profiler.add_events(
        THREAD,
        &[(100, 2, false), (103, 2, true), (110, 1, true)].map(event),
    );
    let profile = profiler.finish();
    assert_eq!(
        [1, 2].map(|key| summary(&profile, key)),
        ["1 25 18", "3 7 7"]
    );
    assert_eq!(
        (figures(&profile, 2).min_s, figures(&profile, 2).max_s),
        (Some(3.0), Some(4.0))
    );
}
