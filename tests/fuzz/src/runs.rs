//! Run files. Checksums, compression and the lengths of columns would stop most mutations early, so
//! most of these targets take *open* frames, which have none of them, and seal each anew.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use pilothouse_analysis::measure::Observer;
use pilothouse_analysis::messages;
use pilothouse_analysis::profile::Profiler;
use pilothouse_analysis::windows::WindowMerger;
use pilothouse_findings::{Options, Run, analyze_runs};
use pilothouse_format::frame::{self, HEADER_BYTES, Header, KindId, TimeRange};
use pilothouse_format::records::Ticks;
use pilothouse_format::run::follower::{Cursor, Follower};
use pilothouse_format::run::frames::{Decoded, FrameDecoder, split};
use pilothouse_format::{RunReader, descriptor, kinds};

use crate::bundle::{self, Mark};
use crate::seeds;

const FRAME: Mark = *b"\xfeFR\xfd";
const COLUMN: Mark = *b"\xfeCO\xfd";
const FILES: [&str; 4] = ["0000.stream", "0000.index", "0000.spare", "0001.stream"];

fn opened(header: Header, mut payload: &[u8]) -> Vec<u8> {
    let mut open = [header.kind.0, header.rows].map(u32::to_le_bytes).concat();
    open.push(header.times.is_some().into());
    for times in header.times.iter() {
        open.extend([times.first.0, times.last.0].map(u64::to_le_bytes).concat());
    }
    if [KindId::DESCRIPTORS, KindId::UNIT].contains(&header.kind) {
        return [&open, payload].concat();
    }
    while let Some((length, rest)) = payload.split_first_chunk() {
        let (column, rest) = rest.split_at(u32::from_le_bytes(*length) as usize);
        open.extend([&COLUMN, column].concat());
        payload = rest;
    }
    open
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn sealed(mut open: &[u8]) -> Option<Vec<u8>> {
    let mut header = Header {
        kind: KindId(u32::from_le_bytes(take(&mut open)?)),
        rows: u32::from_le_bytes(take(&mut open)?),
        ..Header::default()
    };
    if take(&mut open)? != [0] {
        let mut time = || take(&mut open).map(u64::from_le_bytes).map(Ticks);
        header.times = Some(TimeRange {
            first: time()?,
            last: time()?,
        });
    }
    let mut columns = bundle::split(open, COLUMN);
    let mut frame = [&[0; HEADER_BYTES], columns.next()?].concat();
    for column in columns {
        frame.extend((column.len() as u32).to_le_bytes());
        frame.extend_from_slice(column);
    }
    frame::seal(&mut frame, header);
    Some(frame)
}

fn sealed_stream(input: &[u8]) -> Vec<u8> {
    Vec::from_iter(bundle::split(input, FRAME).filter_map(sealed)).concat()
}

fn expanded(frame: &[u8]) -> (Header, Vec<u8>) {
    let header = Header::parse(frame).unwrap();
    let stored = header.verify(&frame[HEADER_BYTES..]).unwrap();
    (header, header.expand(stored).unwrap().into_owned())
}

fn frames_of(run: &Path) -> Vec<(Header, Vec<u8>)> {
    let streams = (0..).map_while(|number| fs::read(run.join(format!("{number:04}.stream"))).ok());
    split(&Vec::from_iter(streams).concat())
        .map(expanded)
        .collect()
}

/// Each frame on its own, after its descriptor.
pub fn frame_seeds() -> Vec<Vec<u8>> {
    seeds::of_runs(|run| {
        let (mut seeds, mut descriptors) = (Vec::new(), Vec::new());
        for (header, payload) in frames_of(run) {
            if header.kind == KindId::DESCRIPTORS {
                descriptors.extend(descriptor::decode(&payload).unwrap());
                continue;
            }
            let is_needed = |it: &&descriptor::Descriptor| {
                it.id == header.kind
                    || header.kind == KindId::UNIT && it.layout == descriptor::Layout::Table
            };
            let needed = Vec::from_iter(descriptors.iter().filter(is_needed).cloned());
            let (first, declared) = expanded(&descriptor::encode(&needed));
            seeds.push([opened(first, &declared), opened(header, &payload)].join(&FRAME[..]));
        }
        seeds
    })
}

/// Whole runs, less their sources and the descriptors that every reader knows.
pub fn run_seeds() -> Vec<Vec<u8>> {
    let name_of = |id| {
        kinds::descriptors()
            .iter()
            .find(|it| it.id == id)
            .map(|it| &*it.name)
    };
    let open = |(header, mut payload): (Header, Vec<u8>)| {
        if header.kind == KindId::DESCRIPTORS {
            let mut descriptors = descriptor::decode(&payload).unwrap();
            descriptors.retain(|it| name_of(it.id).is_none());
            descriptors.first()?;
            (_, payload) = expanded(&descriptor::encode(&descriptors));
        }
        (name_of(header.kind) != Some("source")).then(|| opened(header, &payload))
    };
    seeds::of_runs(|run| {
        [Vec::from_iter(frames_of(run).into_iter().filter_map(open)).join(&FRAME[..])]
    })
}

pub fn stream_seeds() -> Vec<Vec<u8>> {
    seeds::of_runs(|run| [bundle::of_folder(run, &FILES)])
}

/// The files as they are: finding frames again after damage, with the index and the spare copies.
pub fn stream(input: &[u8]) -> Option<()> {
    let run = bundle::to_folder(input, &FILES);
    let mut follower = Follower::new(run.path());
    follower.look().ok()?;
    follower.read(&mut Cursor::new(), usize::MAX, |_, _, _| true);
    let mut reader = RunReader::open(run.path()).ok()?;
    reader
        .again()
        .through_index()
        .for_each_block(RunReader::verify);
    reader
        .for_each_block(RunReader::verify)
        .is_empty()
        .then_some(())
}

/// Every decoder, as a feed and as a reader use them.
pub fn frames(input: &[u8]) -> Option<()> {
    let (stream, mut decoder) = (sealed_stream(input), FrameDecoder::default());
    split(&stream).for_each(|frame| _ = decoder.decode(frame));
    let run = bundle::to_folder(&stream, &FILES);
    let mut reader = RunReader::open(run.path()).ok()?;
    let damage = reader.for_each_block(|reader, block| reader.rows(block).map(drop));
    damage.is_empty().then_some(())
}

/// What follows a live run, on records that are intact but make no sense.
pub fn records(input: &[u8]) -> Option<()> {
    let (mut decoder, mut profiler) = (FrameDecoder::default(), Profiler::default());
    let (mut windows, mut observer) = (WindowMerger::default(), Observer::default());
    for frame in split(&sealed_stream(input)) {
        match decoder.decode(frame) {
            Ok(Decoded::Records(records)) => {
                for record in records {
                    windows.add(&record);
                    observer.add(record.clone());
                    profiler.add(record);
                }
            }
            Ok(Decoded::Events(thread, events)) => profiler.add_events(thread, events),
            Err(_) => {}
        }
    }
    windows.end();
    observer.end();
    while windows.next_window().is_some() {}
    while observer.next_frame().is_some() {}
    profiler.finish().regions.first().map(drop)
}

/// What `report` and `analyze` make of the same: messages, wait states and findings.
pub fn run(input: &[u8]) -> Option<()> {
    thread_local!(static OPTIONS: Options = Options::default());
    let run = bundle::to_folder(&sealed_stream(input), &FILES);
    let mut each = |_: &_| ControlFlow::Continue(());
    messages::for_each(run.path(), &mut |_, _| {}, &mut each).ok()?;
    let runs = [Run::open(run.path(), &mut |_, _| {}).ok()?];
    let analysis = OPTIONS.with(|options| analyze_runs(&runs, options, &mut |_, _| {}));
    (analysis.is_ok() && runs[0].profile.damage.is_empty()).then_some(())
}
