//! `report --by file`: I/O by file and calling region.

use pilothouse_analysis::callers::{self, Callers};
use pilothouse_analysis::profile::{Io, Profile};

use super::cells::{faint, label, left_out, position, time};
use super::choice::Choice;
use crate::commands::terminal::paragraph;
use crate::commands::terminal::quantities::{bytes, count, counted};
use crate::commands::terminal::table::{Column, Table};

/// How many of a file's callers are shown, unless all rows are asked for.
const CALLERS: usize = 5;

fn cells(name: String, io: &Io, source: String) -> [String; 9] {
    let if_any = |calls: u64, text: String| if calls > 0 { text } else { String::new() };
    let others = io.calls.saturating_sub(io.reads).saturating_sub(io.writes);
    let moved = io.read_bytes as f64 + io.written_bytes as f64;
    [
        name,
        time(io.seconds, io.estimated),
        if_any(io.reads, bytes(io.read_bytes as f64)),
        if_any(io.reads, count(io.reads)),
        if_any(io.writes, bytes(io.written_bytes as f64)),
        if_any(io.writes, count(io.writes)),
        if_any(others, count(others)),
        match moved > 0.0 && io.seconds > 0.0 {
            true => bytes(moved / io.seconds).replace("bytes", "B") + "/s",
            false => String::new(),
        },
        source,
    ]
}

pub fn render(profile: &Profile, choice: &Choice, width: usize) -> String {
    let mut files = callers::files(profile, &Callers::new(profile));
    if files.is_empty() {
        return paragraph("", "The run has no I/O.", width);
    }
    files.retain(|file| {
        let is_caller = |(caller, _): &(_, Io)| choice.admits_either(profile, *caller, None);
        choice.mentions(&file.file) || file.callers.iter().any(is_caller)
    });
    if files.is_empty() {
        return paragraph(
            "",
            "No file matches, nor does a region that uses one.",
            width,
        );
    }
    let mut table = Table::new([
        Column::path("File, and who used it", 26),
        Column::number("Time"),
        Column::number("Read").optional(6),
        Column::number("Reads").optional(4),
        Column::number("Written").optional(5),
        Column::number("Writes").optional(4),
        Column::number("Others").styled(faint()).optional(1),
        Column::number("Rate").styled(faint()).optional(2),
        Column::path("Source", 12).styled(faint()).optional(3),
    ]);
    let most_callers = if choice.rows() == usize::MAX {
        usize::MAX
    } else {
        CALLERS
    };
    let here = format!("{}/", profile.run.directory);
    for file in files.iter().take(choice.rows()) {
        let name = file
            .file
            .strip_prefix(&here)
            .filter(|name| here.len() > 1 && !name.is_empty());
        let mut name = name.unwrap_or(&file.file).to_owned();
        // Launchers give one to each rank, also where their own output goes to a file.
        if name.starts_with("/dev/pts/") {
            name += " (terminal)";
        }
        table.row(cells(name, &file.io, String::new()));
        if let [(None, _)] = file.callers[..] {
            continue;
        }
        for (index, (caller, io)) in file.callers.iter().enumerate().take(most_callers) {
            let branch = if index + 1 == file.callers.len() {
                '└'
            } else {
                '├'
            };
            let caller = caller.map(|caller| &profile.regions[caller].region);
            let name = caller.map_or("(no region)".to_owned(), label);
            table.row(cells(
                format!("{branch} {name}"),
                io,
                caller.map(position).unwrap_or_default(),
            ));
        }
        if let Some(more @ 1..) = file.callers.len().checked_sub(most_callers) {
            table.row([format!("└ {}", counted(more as u64, "more region"))]);
        }
    }
    let mut result = table.render(width);
    if let Some(hidden @ 1..) = files.len().checked_sub(choice.rows()) {
        result += &left_out(&counted(hidden as u64, "more file"), width);
    }
    if files.iter().any(|file| file.io.estimated) {
        let text = "~ marks an estimate: not every call was timed. Counts and bytes are exact.";
        result = result + "\n" + &*paragraph("", text, width);
    }
    result
}
