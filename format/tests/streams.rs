//! Runs come back as they were written, and whatever happens to their files, what is intact still does.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path as FilePath, PathBuf};

use fastrand::Rng;
use pilothouse_format::block::columns;
use pilothouse_format::damage::{Damage, Fault};
use pilothouse_format::descriptor::{self, Coding, Descriptor, Field, Layout, Shape, Type, Value};
use pilothouse_format::facts::{FactKindId, TextKey};
use pilothouse_format::frame::{self, HEADER_BYTES, Header};
use pilothouse_format::key::RegionKey;
use pilothouse_format::records::*;
use pilothouse_format::run::{OpenError, read_events, read_records};
use pilothouse_format::{RunReader, RunWriter, kinds};

#[derive(Debug, Default, PartialEq)]
struct Content {
    records: Vec<Record>,
    events: BTreeMap<ThreadId, Vec<Event>>,
}

fn read(run: &FilePath) -> (Content, Vec<Damage>) {
    let mut content = Content::default();
    let damage = RunReader::open(run)
        .unwrap()
        .for_each_block(|reader, block| {
            reader.rows(block)?;
            if block.kind() == kinds::EVENT {
                let (thread, events) = reader.events(block)?;
                content.events.entry(thread).or_default().extend(events);
            }
            content.records.extend(reader.records(block)?);
            Ok(())
        });
    (content, damage)
}

/// Of any magnitude, since each has its own number of bytes.
fn number(rng: &mut Rng) -> u64 {
    rng.u64(..) >> rng.u32(..64)
}

/// One record of each kind, in the order in which a writer stores them.
fn records(rng: &mut Rng) -> Vec<Record> {
    let text = |rng: &mut Rng| {
        (0..rng.usize(..20))
            .map(|_| rng.char(..))
            .collect::<String>()
    };
    let (time, key) = (Ticks(number(rng)), RegionKey(number(rng)));
    let (thread, process, path) = (
        ThreadId(number(rng)),
        ProcessId(number(rng)),
        PathId(rng.u32(..)),
    );
    let run = Run {
        command: vec![text(rng), String::new(), text(rng)],
        budget: rng.bool().then(|| rng.f64()),
        timed_cost_s: rng.f64(),
        ..Run::default()
    };
    let (min, max) = (rng.bool().then_some(Ticks(0)), Some(Ticks(u64::MAX)));
    vec![
        Record::Run(run),
        Record::Clock(Clock {
            host_id: HostId(number(rng)),
            time,
            elapsed_ns: number(rng),
        }),
        Record::Host(Host {
            host_id: HostId(number(rng)),
            name: text(rng),
        }),
        Record::Alignment(Alignment {
            host_id: HostId(number(rng)),
            time,
            reference: number(rng),
            error_ns: number(rng),
        }),
        Record::NamedRegion(NamedRegion {
            key,
            name: text(rng),
            region_kind: text(rng),
            library: text(rng),
        }),
        Record::FactKind(pilothouse_format::facts::io::kind()),
        Record::Text(Text {
            key: TextKey(number(rng)),
            text: text(rng),
        }),
        Record::Process(Process {
            pid_namespace: number(rng),
            process,
            pid: rng.u32(..),
            host: text(rng),
            ..Process::default()
        }),
        Record::Thread(Thread {
            thread,
            process,
            tid: rng.u32(..),
            lane: 1,
            time,
        }),
        Record::Path(Path {
            thread,
            path,
            key,
            lossy: rng.bool(),
            ..Path::default()
        }),
        Record::Gap(Gap {
            thread,
            events: number(rng),
            facts: number(rng),
        }),
        Record::Totals(Totals {
            thread,
            path,
            count: number(rng),
            min,
            max,
            ..Totals::default()
        }),
        Record::Samples(Samples {
            thread,
            timed_path: PathId(0),
            path,
            weight: time,
        }),
        Record::Tally(Tally {
            thread,
            tally: rng.u32(..),
            path,
            fact_kind: FactKindId(number(rng)),
            values: vec![rng.i64(..), -1, i64::MIN],
            ..Tally::default()
        }),
        Record::Checkpoint(Checkpoint {
            thread,
            time,
            last: true,
            unmatched_ends: number(rng),
            setup: Ticks(number(rng)),
            cpu_ns: rng.bool().then(|| number(rng)),
        }),
        Record::Counter(Counter {
            host: text(rng),
            name: text(rng),
            missing: text(rng),
        }),
        Record::Memory(Memory {
            process,
            time,
            resident: number(rng),
            peak: number(rng),
        }),
        Record::ProcessEnd(ProcessEnd {
            process,
            time,
            orderly: rng.bool(),
        }),
        Record::Notice(Notice { text: text(rng) }),
        Record::CommandEnd(CommandEnd {
            time,
            status: 137,
            signal: 9,
        }),
        Record::Source(Source {
            path: text(rng),
            hash: rng.u64(..),
            text: vec![0, 255, 10],
        }),
        Record::HostEnd(HostEnd {
            host_id: HostId(number(rng)),
            time,
            unrecorded_events: number(rng),
        }),
        Record::RunEnd(RunEnd {
            time,
            unrecorded_events: number(rng),
        }),
    ]
}

fn events(rng: &mut Rng, count: usize) -> Vec<Event> {
    let (mut time, wild) = (rng.u64(..1 << 60), rng.u8(..4));
    let event = |index: usize| {
        let (step, path) = match rng.u8(..16) < wild * wild {
            true => (number(rng) >> 22, (number(rng) >> 32) as u32),
            false => ([0, 24, 49, 254, 255, 256][rng.usize(..6)], index as u32 % 7),
        };
        time += step;
        Event {
            time: Ticks(time),
            path: PathId(path),
            exit: index % 2 == 1,
        }
    };
    (0..count).map(event).collect()
}

/// A finished run of several flushes, and its stream.
fn write(run: &FilePath, rng: &mut Rng, block_sizes: &[usize]) -> (Content, PathBuf) {
    let mut writer = RunWriter::append_to(run).unwrap();
    let mut content = Content::default();
    for (thread, &count) in (1..).map(ThreadId).zip(block_sizes) {
        let (records, events) = (records(rng), events(rng, count));
        records
            .iter()
            .rev()
            .for_each(|record| writer.record(record));
        writer.events(thread, &events);
        writer.flush().unwrap();
        content.records.extend(records);
        content
            .events
            .extend((count > 0).then_some((thread, events)));
    }
    writer.finish().unwrap();
    (content, run.join("0000.stream"))
}

fn frames(stream: &[u8]) -> Vec<(usize, Header)> {
    let at = |offset: usize| Some((offset, Header::parse(&stream[offset..]).ok()?));
    std::iter::successors(at(0), |(offset, header)| {
        at(offset + header.frame_bytes() as usize)
    })
    .collect()
}

/// `found` holds nothing that was not written, and lacks at most this many blocks.
fn assert_intact_part(found: &Content, written: &Content, lost_blocks: usize) {
    assert!(
        found
            .records
            .iter()
            .all(|record| written.records.contains(record))
    );
    assert!(
        found
            .events
            .iter()
            .all(|(thread, events)| written.events[thread] == *events)
    );
    let blocks = |content: &Content| content.records.len() + content.events.len();
    assert!(blocks(written) <= blocks(found) + lost_blocks);
}

#[test]
fn records_and_events_come_back() {
    for seed in 0..12 {
        let (run, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(seed));
        let (written, _) = write(run.path(), &mut rng, &[0, 1, 7, 8, 9, 1023, 8192, 70_001]);
        assert!(read(run.path()) == (written, vec![]), "seed {seed}");
    }
}

#[test]
fn any_changed_byte_is_named_and_costs_one_block_at_most() {
    let (run, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(1));
    let (written, stream) = write(run.path(), &mut rng, &[50, 1500]);
    let original = fs::read(&stream).unwrap();
    for at in (0..original.len()).step_by(7) {
        let mut bytes = original.clone();
        bytes[at] ^= 1 << rng.u8(..8);
        fs::write(&stream, bytes).unwrap();
        let (found, damage) = read(run.path());
        let [damage] = &damage[..] else {
            panic!("byte {at}: {damage:?}")
        };
        assert!((damage.offset..damage.offset + damage.bytes).contains(&(at as u64)));
        assert!(
            damage.content.is_some(),
            "the index knows what stood at {at}"
        );
        assert_intact_part(&found, &written, 1);
    }
}

#[test]
fn a_cut_anywhere_is_named_and_keeps_what_came_before() {
    let (run, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(2));
    let (written, stream) = write(run.path(), &mut rng, &[50, 1500]);
    let original = fs::read(&stream).unwrap();
    let frames = frames(&original);
    for (index, &(offset, header)) in frames.iter().enumerate() {
        for kept in [0, 3, HEADER_BYTES, header.frame_bytes() as usize - 1] {
            fs::write(&stream, &original[..offset + kept]).unwrap();
            let (found, damage) = read(run.path());
            let named: Vec<_> = damage
                .iter()
                .map(|lost| (lost.offset, lost.fault))
                .collect();
            assert_eq!(named, [(offset as u64, Fault::CutShort)]);
            assert_intact_part(&found, &written, frames.len() - index);
        }
    }
}

#[test]
fn the_reader_finds_its_way_after_bytes_are_lost_or_added() {
    let (run, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(3));
    let (written, stream) = write(run.path(), &mut rng, &[50, 1500, 300]);
    fs::remove_file(stream.with_extension("index")).unwrap();
    let original = fs::read(&stream).unwrap();
    for _ in 0..300 {
        let (mut bytes, at) = (original.clone(), rng.usize(..original.len() - 200));
        let removed = rng.usize(..50);
        let added = std::iter::repeat_n(rng.u8(..), if removed == 0 { 300_000 } else { 0 });
        bytes.splice(at..at + removed, added);
        fs::write(&stream, bytes).unwrap();
        let (found, damage) = read(run.path());
        assert!(!damage.is_empty());
        assert_intact_part(&found, &written, 2);
    }
}

#[test]
fn definitions_outlive_damage_to_the_start() {
    let (run, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(7));
    let (mut written, stream) = write(run.path(), &mut rng, &[5000]);
    let original = fs::read(&stream).unwrap();
    let frames = frames(&original);
    let (events, _) = *frames
        .iter()
        .find(|(_, header)| header.rows == 5000)
        .unwrap();
    let mut flipped = original.clone();
    flipped[events - 20] ^= 1;
    fs::write(&stream, flipped).unwrap();
    let (found, damage) = read(run.path());
    assert!(found == written && damage[0].content.as_ref().unwrap().kind == "path");

    fs::write(&stream, [&vec![0; events], &original[events..]].concat()).unwrap();
    written
        .records
        .retain(|record| !matches!(record, Record::Clock(_) | Record::Alignment(_)));
    let (found, damage) = read(run.path());
    assert_eq!(found.records, written.records);
    assert!(found == written && damage[0].bytes == events as u64);
}

#[test]
fn garbage_under_a_right_checksum_is_refused_without_a_panic() {
    let (run, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(4));
    let (_, stream) = write(run.path(), &mut rng, &[40, 2000]);
    fs::remove_file(stream.with_extension("index")).unwrap();
    let original = fs::read(&stream).unwrap();
    let mut refused = 0;
    for _ in 0..300 {
        let mut bytes = Vec::new();
        for (offset, header) in frames(&original) {
            let stored = header.verify(&original[offset + HEADER_BYTES..]).unwrap();
            let mut payload = header.expand(stored).unwrap().into_owned();
            let at = rng.usize(..payload.len());
            payload[at] = rng.u8(..);
            bytes.extend(frame::wrap(header, &payload));
        }
        fs::write(&stream, bytes).unwrap();
        refused += read(run.path()).1.len();
    }
    assert!(refused > 1000, "{refused}");
}

#[test]
fn many_torn_streams_are_each_reported_and_do_not_hang_the_reader() {
    let run = tempfile::tempdir().unwrap();
    for number in 0..64 {
        fs::write(run.path().join(format!("{number:04}.stream")), frame::MAGIC).unwrap();
    }
    let faults = Vec::from_iter(read(run.path()).1.iter().map(|damage| damage.fault));
    assert_eq!(faults, [Fault::CutShort; 64]);
}

#[test]
fn a_few_bytes_that_stand_for_gigabytes_are_refused() {
    let faults = |layout, fields, rows, payload: &[u8]| {
        let (run, kind) = (
            tempfile::tempdir().unwrap(),
            Descriptor::new("a", "", layout, fields),
        );
        let header = Header {
            kind: kind.id,
            rows,
            ..Header::default()
        };
        let stream = [descriptor::encode(&[kind]), frame::wrap(header, payload)];
        fs::write(run.path().join("0000.stream"), stream.concat()).unwrap();
        Vec::from_iter(read(run.path()).1.iter().map(|damage| damage.fault))
    };
    let text = Field::new("text", Type::Text).coded(Coding::Constant);
    let column = [&[128, 0, 0, 0, 127][..], &[b'a'; 127]].concat();
    for (rows, expected) in [(100, &[][..]), (1 << 20, &[Fault::Malformed])] {
        assert_eq!(
            faults(Layout::Columns, vec![text.clone()], rows, &column),
            expected
        );
        assert_eq!(
            faults(Layout(9), vec![text.clone(); 9], rows, &[]),
            expected
        );
    }

    // A list whose offsets all lead to one text.
    for (items, expected) in [(2_u32, &[][..]), (1000, &[Fault::Malformed])] {
        let mut table = vec![12, 0, 0, 0, 6, 0, 8, 0, 4, 0, 0, 0];
        let offsets = (1..=items).rev().map(|left| 4 * left);
        let numbers = [8, 4, items].into_iter().chain(offsets).chain([4000]);
        table.extend(numbers.flat_map(u32::to_le_bytes).chain([b'a'; 4000]));
        let texts = Field::new("texts", Type::Text).shaped(Shape::List);
        assert_eq!(faults(Layout::Table, vec![texts], 1, &table), expected);
    }
}

#[test]
fn kinds_and_fields_from_a_later_version_are_read() {
    let run = tempfile::tempdir().unwrap();
    let fields = vec![
        Field::new("offset", Type::I64),
        Field::new("events", Type::U64),
        Field::new("mystery", Type::U64).coded(Coding(99)),
        Field::new("peers", Type::U32).shaped(Shape::List),
    ];
    let peers = Value::List(vec![Value::Unsigned(4), Value::Unsigned(300)]);
    let mut row = vec![
        Value::Signed(-5),
        Value::Unsigned(12),
        Value::Unsigned(1),
        peers,
    ];
    let later =
        ["gap", "message"].map(|name| Descriptor::new(name, "", Layout::Columns, fields.clone()));
    let blocks = later
        .each_ref()
        .map(|kind| columns::encode(kind, std::slice::from_ref(&row)));
    // The descriptors come last, as they do when only a later copy is left.
    fs::write(
        run.path().join("0000.stream"),
        [blocks.concat(), descriptor::encode(&later)].concat(),
    )
    .unwrap();

    let mut rows = Vec::new();
    let damage = RunReader::open(run.path())
        .unwrap()
        .for_each_block(|reader, block| {
            rows.push((block.kind().to_owned(), reader.rows(block)?));
            Ok(())
        });
    row[2] = Value::Absent;
    assert_eq!(damage, []);
    assert_eq!(
        rows,
        ["gap", "message"].map(|name| (name.to_owned(), vec![row.clone()]))
    );
    assert_eq!(
        read(run.path()).0.records,
        [Record::Gap(Gap {
            facts: 0,
            thread: ThreadId(0),
            events: 12
        })]
    );
}

#[test]
fn half_a_frame_is_no_damage_while_its_writer_lives_or_once_another_has_taken_over() {
    let run = tempfile::tempdir().unwrap();
    let mut writer = RunWriter::append_to(run.path()).unwrap();
    writer.events(ThreadId(1), &events(&mut Rng::with_seed(5), 100));
    let stream = run.path().join("0000.stream");
    let half = &fs::read(&stream).unwrap()[..100];
    fs::File::options()
        .append(true)
        .open(&stream)
        .unwrap()
        .write_all(half)
        .unwrap();
    let mut count = 0;
    assert_eq!(
        read_events(run.path(), |_, events| count += events.len()).unwrap(),
        []
    );
    assert_eq!(count, 100);
    assert!(RunReader::open(run.path()).unwrap().is_live());

    drop(writer);
    assert!(!RunReader::open(run.path()).unwrap().is_live());
    assert_eq!(read(run.path()).1[0].fault, Fault::CutShort);

    let mut successor = RunWriter::append_to(run.path()).unwrap();
    successor.record(&Record::RunEnd(RunEnd::default()));
    successor.finish().unwrap();
    assert_eq!(read(run.path()).1, []);
}

#[test]
fn the_index_spares_the_blocks_that_are_not_wanted() {
    let (run, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(6));
    let (written, stream) = write(run.path(), &mut rng, &[5000, 5000]);
    let mut bytes = fs::read(&stream).unwrap();
    for (offset, header) in frames(&bytes)
        .into_iter()
        .filter(|(_, header)| header.rows == 5000)
    {
        bytes[offset..][..header.frame_bytes() as usize].fill(0);
    }
    fs::write(&stream, bytes).unwrap();
    let mut records = Vec::new();
    let damage = read_records(
        run.path(),
        |kind| kind != kinds::EVENT,
        |record| records.push(record),
    );
    assert_eq!((records, damage.unwrap()), (written.records, vec![]));
    assert_eq!(read(run.path()).1.len(), 2);
}

#[test]
fn each_writer_has_a_stream_and_a_missing_one_is_named() {
    let run = tempfile::tempdir().unwrap();
    assert!(matches!(
        RunReader::open(run.path()),
        Err(OpenError::NotARun(_))
    ));
    let notices = ["a", "b", "c"].map(|text| Record::Notice(Notice { text: text.into() }));
    for notice in &notices {
        let mut writer = RunWriter::append_to(run.path()).unwrap();
        writer.record(notice);
        writer.finish().unwrap();
    }
    assert_eq!(read(run.path()).0.records, notices);
    for gone in ["0000.stream", "0002.stream"] {
        fs::remove_file(run.path().join(gone)).unwrap();
    }
    let (found, damage) = read(run.path());
    assert_eq!(found.records, notices[1..2]);
    let named: Vec<_> = damage.iter().map(Damage::to_string).collect();
    assert_eq!(
        named,
        [
            "0000.stream: the file is missing",
            "0002.stream: the file is missing"
        ]
    );
}
