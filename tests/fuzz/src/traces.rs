//! The importers. A run that one of them writes must be whole.

use std::fs;
use std::path::Path;

use pilothouse_analysis::profile::{self, Thoroughness};
use pilothouse_exchange::{Exporter, Options, import};

use crate::{bundle, seeds};

const ARCHIVE: [&str; 8] = [
    "traces.otf2",
    "traces.def",
    "traces/0.evt",
    "traces/1.evt",
    "traces/2.evt",
    "traces/0.def",
    "traces/1.def",
    "traces/2.def",
];

const CHROME: &str = r#"{"traceEvents": [
{"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "Rank 1"}},
{"ph": "M", "name": "thread_name", "pid": "b", "tid": 1, "args": {"name": "first"}},
{"ph": "B", "name": "main", "pid": 1, "tid": "t", "ts": 0, "args": {"file": "m.c", "line": 3}},
{"ph": "X", "name": "MPI_Recv", "pid": 1, "tid": "t", "ts": "1", "dur": 9.5},
{"ph": "f", "bp": "e", "id": "0x1", "pid": 1, "tid": "t", "ts": 10},
{"ph": "E", "pid": 1, "tid": "t", "ts": 11},
{"ph": "s", "id": "0x1", "pid": "b", "tid": 1, "ts": 9, "args": {"bytes": 64, "tag": 2}},
{"ph": "X", "name": "MPI_Send", "pid": "b", "tid": 1, "ts": 9, "dur": 1},
{"ph": "C", "name": "heap", "pid": "b", "ts": 12, "args": {"used": 5}}]}"#;

/// As another tool might write it.
const SDDF: &str = r#"SDDFA
#1: "Procedure Entry" { double "Seconds"; int "Processor Number"; char "Procedure Name"[]; };;
#2: "Procedure Exit" { double "Seconds"; int "Processor Number"; int "Timestamp"[][]; };;
#3: "Blocking Send" { double "Seconds"; int "Processor Number"; int "Destination";
  int "Message Length"; double "Duration"; };;
#4: "Receive End" { double "Seconds"; int "Processor Number"; int "Source"; };;
"Procedure Entry" { 0.0, 0, [5] { "solve" } };; "Blocking Send" { 3, 0, 1, 80, 0.5 };;
"Receive End" { 4, 1, 0 };; "Procedure Exit" { 5e0, 0, [2][1] { {0}, {1} } };;"#;

fn exported(format: &str, read: impl Fn(&Path) -> Vec<u8>) -> Vec<Vec<u8>> {
    seeds::of_runs(|run| {
        let folder = tempfile::tempdir().unwrap();
        let (path, exporter) = (
            folder.path().join("trace"),
            Exporter::named(format).unwrap(),
        );
        let written = exporter.export(run, &path, None, &mut |_, _| {});
        written.map(|_| read(&path))
    })
}

pub fn otf2_seeds() -> Vec<Vec<u8>> {
    exported("otf2", |path| bundle::of_folder(path, &ARCHIVE))
}

pub fn perfetto_seeds() -> Vec<Vec<u8>> {
    exported("perfetto", |path| fs::read(path).unwrap())
}

pub fn chrome_seeds() -> Vec<Vec<u8>> {
    vec![CHROME.into()]
}

pub fn sddf_seeds() -> Vec<Vec<u8>> {
    let own = exported("sddf", |path| fs::read(path).unwrap());
    [own, vec![SDDF.into()]].concat()
}

pub fn otf2(input: &[u8]) -> Option<()> {
    imported(input, &ARCHIVE)
}

pub fn file(input: &[u8]) -> Option<()> {
    imported(input, &["trace"])
}

fn imported(input: &[u8], names: &[&str]) -> Option<()> {
    let folder = bundle::to_folder(input, names);
    let [trace, run] = [names[0], "run"].map(|name| folder.path().join(name));
    import(&trace, &run, &Options::default(), &mut |_, _| {}).ok()?;
    let profile = profile::load(&run, Thoroughness::Full, &mut |_, _| {}).unwrap();
    assert_eq!(profile.damage, []);
    Some(())
}
