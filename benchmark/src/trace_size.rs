//! How many bytes a trace takes for each event.

use std::fs;

use pilothouse_format::run::read_events;
use pilothouse_tests::Sandbox;

use crate::table::{Target, single};

/// Of the whole folder `run`, with its messages, definitions and copies of sources.
pub fn row(program: &str, here: &Sandbox) {
    assert_eq!(here.report("run").0["lost_events"], 0);
    let events = count_events(here);
    let what = format!("Trace size for {:.1} M events of {program}", events / 1e6);
    let size = bytes_in(here, "run", "") / events;
    single(&what, "bytes per event", Target::AtMost(2.0), size);
}

pub fn count_events(here: &Sandbox) -> f64 {
    let mut count = 0;
    let damage = read_events(&here.path("run"), |_, events| count += events.len()).expect("a run");
    assert!(damage.is_empty());
    count as f64
}

pub fn bytes_in(here: &Sandbox, folder: &str, suffix: &str) -> f64 {
    let files = fs::read_dir(here.path(folder)).expect("a folder").flatten();
    let files = files.filter(|file| file.file_name().to_string_lossy().ends_with(suffix));
    files
        .map(|file| file.metadata().expect("a file").len() as f64)
        .sum()
}
