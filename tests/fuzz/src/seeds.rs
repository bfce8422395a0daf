//! First inputs: the project's own examples, and runs that it writes.

use std::path::{Path, PathBuf};
use std::{env, fs};

use pilothouse_analysis::catalog::RegionKind;
use pilothouse_exchange::{Collective, Message, RunBuilder, Step};
use pilothouse_tests::made_up::Ring;
use pilothouse_tests::root;

/// Longer examples would slow the fuzzer down.
const LONGEST_FILE: usize = 6000;

/// The examples and test programs whose names end so.
pub fn files(endings: &[&str]) -> Vec<Vec<u8>> {
    let folders = ["examples", "tests/cases", "tests/programs"];
    let walk = |folder| walkdir::WalkDir::new(root().join(folder)).sort_by_file_name();
    let paths = folders.into_iter().flat_map(walk).flatten();
    let is_wanted = |path: &PathBuf| {
        endings
            .iter()
            .any(|it| path.extension() == Some(it.as_ref()))
    };
    let contents = paths
        .map(|it| it.into_path())
        .filter(is_wanted)
        .flat_map(fs::read);
    contents.filter(|it| it.len() <= LONGEST_FILE).collect()
}

/// The blocks of code on a page of the manual.
pub fn blocks(page: &str) -> Vec<Vec<u8>> {
    let text = fs::read_to_string(root().join(format!("docs/{page}.md"))).unwrap();
    let blocks = text.split("```").skip(1).step_by(2);
    blocks
        .filter_map(|it| Some(it.split_once('\n')?.1.into()))
        .collect()
}

pub fn examples(page: &str, ending: &str) -> Vec<Vec<u8>> {
    [blocks(page), files(&[ending])].concat()
}

pub fn kept_run() -> PathBuf {
    root().join("tests/programs/trust/kept/format-1/run")
}

/// What `each` makes of three small runs, and of those in the folder `$PILOTHOUSE_FUZZ_RUNS`.
pub fn of_runs<T: IntoIterator<Item = Vec<u8>>>(each: impl Fn(&Path) -> T) -> Vec<Vec<u8>> {
    let [ring, steps] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let small = Ring {
        steps: 4,
        kernels: 1,
        ..Ring::of_size(3, 0)
    };
    small.write(ring.path());
    write_each_step(steps.path());
    let mut runs = vec![kept_run(), ring.path().into(), steps.path().into()];
    if let Some(folder) = env::var_os("PILOTHOUSE_FUZZ_RUNS") {
        runs.extend(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
    }
    runs.iter().flat_map(|run| each(run)).collect()
}

/// Two ranks that take each kind of step that the formats of other tools share.
fn write_each_step(folder: &Path) {
    let mut run = RunBuilder::create(folder, "steps").unwrap();
    let main = run.region("main", RegionKind::Procedure, "steps.c", 1);
    for peer in [1, 0] {
        let rank = run.add_rank("node");
        let thread = run.add_thread(rank);
        let message = |request| Message {
            peer: Some(peer),
            bytes: 8,
            request,
            ..Message::default()
        };
        let (sent, received) = (8, 8);
        let steps = [
            ("MPI_Irecv", Step::Post(message(1))),
            ("MPI_Isend", Step::Send(message(2))),
            ("MPI_Wait", Step::Receive(message(1))),
            ("MPI_Wait", Step::Complete { request: 2 }),
            ("MPI_Irecv", Step::Post(message(3))),
            ("MPI_Wait", Step::Cancel { request: 3 }),
            (
                "MPI_Bcast",
                Step::Collective(Collective {
                    root: Some(0),
                    sent,
                    ..Collective::default()
                }),
            ),
            (
                "MPI_Put",
                Step::OneSided {
                    peer,
                    communicator: 0,
                    sent,
                    received,
                },
            ),
        ];
        run.enter(thread, 0, main);
        for ((name, step), time) in steps.into_iter().zip((100..).step_by(100)) {
            let routine = run.region(name, RegionKind::Mpi, "", 0);
            run.enter(thread, time, routine);
            run.push(thread, time + 10, step);
            run.leave(thread, time + 50);
        }
        run.leave(thread, 1000);
    }
    run.finish("a seed", &|_, _| {}).unwrap();
}
