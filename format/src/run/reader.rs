//! Reads a run, block by block, in constant memory. The run may be live, cut short or damaged.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::stream_reader::{Hole, Snapshot, StreamReader};
use super::{stream_name, stream_numbers};
use crate::block::columns::{Decoder, check_growth};
use crate::block::events::EventDecoder;
use crate::block::table;
use crate::damage::{Content, Damage, Fault};
use crate::descriptor::{self, Descriptor, Layout, Type, Value};
use crate::frame::{HEADER_BYTES, Header, KindId, TimeRange};
use crate::records::{Event, Record, ThreadId};
use crate::{kinds, section};

/// A stray file with a high number must not make millions of streams look missing.
const MOST_MISSING_IN_A_ROW: u32 = 16;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("cannot read the run `{}`: {error}\n  {}", path.display(), advice(error))]
    Unreadable { path: PathBuf, error: io::Error },
    #[error("`{}` is not a run: it holds no `.stream` file\n  a run is a folder that `pilothouse run -o FOLDER -- COMMAND` writes", .0.display())]
    NotARun(PathBuf),
}

fn advice(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::PermissionDenied => {
            "if it is somebody else's live run, use its connection string and a key from its owner"
        }
        _ => "a run is a folder that `pilothouse run -o FOLDER -- COMMAND` writes",
    }
}

/// A block of records of one kind. Its payload is not read until the reader is asked for it.
#[derive(Clone, Debug)]
pub struct Block {
    pub descriptor: Arc<Descriptor>,
    /// An index into the reader's streams.
    stream: usize,
    offset: u64,
    header: Header,
}

impl Block {
    pub const NOTE_BYTES: usize = 16 + HEADER_BYTES;

    pub fn kind(&self) -> &str {
        &self.descriptor.name
    }

    pub fn rows(&self) -> usize {
        self.header.rows as usize
    }

    pub fn bytes(&self) -> u64 {
        self.header.frame_bytes()
    }

    /// `None` for a kind that has no instant.
    pub fn times(&self) -> Option<TimeRange> {
        self.header.times
    }

    /// All of it but its descriptor, for those who have too many blocks to hold.
    pub fn to_note(&self) -> [u8; Self::NOTE_BYTES] {
        let mut note = [0; Self::NOTE_BYTES];
        note[..8].copy_from_slice(&(self.stream as u64).to_le_bytes());
        note[8..16].copy_from_slice(&self.offset.to_le_bytes());
        note[16..].copy_from_slice(&self.header.to_bytes());
        note
    }

    /// The block of this note, if it is one with that descriptor.
    pub fn from_note(note: &[u8; Self::NOTE_BYTES], descriptor: &Arc<Descriptor>) -> Option<Self> {
        let (words, _) = note.as_chunks();
        let header = Header::parse(&note[16..]).ok()?;
        (header.kind == descriptor.id).then(|| Self {
            descriptor: descriptor.clone(),
            stream: u64::from_le_bytes(words[0]) as usize,
            offset: u64::from_le_bytes(words[1]),
            header,
        })
    }
}

/// Gives the blocks of each stream in turn. The methods that take a [`Block`] expect the one that
/// [`next_block`](Self::next_block) returned last, but for [`numbers`](Self::numbers).
pub struct RunReader {
    streams: Vec<Snapshot>,
    trust_index: bool,
    /// How many streams have been started, and the bytes in those that are finished.
    started: usize,
    finished_bytes: u64,
    current: Option<StreamReader>,
    /// The stream that was last gone back to.
    revisited: Option<(usize, StreamReader)>,
    descriptors: HashMap<KindId, Arc<Descriptor>>,
    searched_for_descriptors: bool,
    payload: Vec<u8>,
    decoder: Decoder,
    event_decoder: EventDecoder,
}

impl RunReader {
    pub fn open(directory: &Path) -> Result<Self, OpenError> {
        let path = directory.to_owned();
        let numbers = match stream_numbers(directory) {
            Ok(numbers) if numbers.is_empty() => return Err(OpenError::NotARun(path)),
            Ok(numbers) => numbers,
            Err(error) => return Err(OpenError::Unreadable { path, error }),
        };
        let mut streams = Vec::new();
        let mut expected = 0;
        for number in numbers {
            let first = expected.max(number.saturating_sub(MOST_MISSING_IN_A_ROW));
            streams.extend((first..=number).map(|n| Snapshot::take(path.join(stream_name(n)))));
            expected = number.saturating_add(1);
        }
        // The index of a last stream that is gone gives it away.
        let next = path.join(stream_name(expected));
        if super::index_path(&next).exists() {
            streams.push(Snapshot::take(next));
        }
        Ok(Self::of_streams(streams))
    }

    fn of_streams(streams: Vec<Snapshot>) -> Self {
        Self {
            streams,
            trust_index: false,
            started: 0,
            finished_bytes: 0,
            current: None,
            revisited: None,
            descriptors: HashMap::new(),
            searched_for_descriptors: false,
            payload: Vec::new(),
            decoder: Decoder::default(),
            event_decoder: EventDecoder::default(),
        }
    }

    /// A new reader of the same bytes, from their start.
    pub fn again(&self) -> Self {
        Self::of_streams(self.streams.clone())
    }

    /// Takes headers from the index, so that a block that is not asked for costs no reading at all.
    /// Damage to such a block goes unnoticed.
    pub fn through_index(self) -> Self {
        Self {
            trust_index: true,
            ..self
        }
    }

    /// Whether a writer was still at work when the run was opened.
    pub fn is_live(&self) -> bool {
        self.streams.iter().any(|stream| stream.live)
    }

    pub fn total_bytes(&self) -> u64 {
        self.streams.iter().map(|stream| stream.bytes).sum()
    }

    /// How many of [`total_bytes`](Self::total_bytes) lie behind.
    pub fn position(&self) -> u64 {
        self.finished_bytes + self.current.as_ref().map_or(0, StreamReader::position)
    }

    /// The descriptor of that name among those met so far, for a nested table.
    pub fn descriptor(&self, name: &str) -> Option<&Descriptor> {
        find_by_name(&self.descriptors, name)
    }

    /// The names of the descriptors met so far, sorted.
    pub fn kinds(&self) -> Vec<&str> {
        let names = self
            .descriptors
            .values()
            .map(|descriptor| descriptor.name.as_str());
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn next_block(&mut self) -> Option<Result<Block, Damage>> {
        loop {
            let (offset, header) = match self.next_frame()? {
                Ok(frame) => frame,
                Err(hole) if self.is_made_good(&hole) => continue,
                Err(hole) => return Some(Err(self.damage(hole))),
            };
            if header.kind == KindId::DESCRIPTORS {
                match self.learn_descriptors(offset, &header) {
                    Ok(()) => continue,
                    Err(fault) => return Some(Err(self.damaged(offset, header, fault))),
                }
            }
            if !self.descriptors.contains_key(&header.kind) {
                self.search_for_descriptors();
            }
            return Some(match self.descriptors.get(&header.kind) {
                Some(descriptor) => Ok(Block {
                    descriptor: descriptor.clone(),
                    stream: self.started - 1,
                    offset,
                    header,
                }),
                None => Err(self.damaged(offset, header, Fault::NoDescriptor)),
            });
        }
    }

    fn next_frame(&mut self) -> Option<Result<(u64, Header), Hole>> {
        loop {
            if let Some(frame) = self.current.as_mut().and_then(StreamReader::next) {
                return Some(frame);
            }
            self.finished_bytes = self.position();
            self.current = None;
            let snapshot = self.streams.get(self.started)?;
            self.started += 1;
            match StreamReader::open(snapshot, self.trust_index) {
                Ok(stream) => self.current = Some(stream),
                Err(fault) => {
                    return Some(Err(Hole {
                        offset: 0,
                        bytes: 0,
                        fault,
                        header: None,
                    }));
                }
            }
        }
    }

    /// A writer that is killed leaves half a frame. If a later one took over and ended the run, it has
    /// stored or counted all that the frame held.
    fn is_made_good(&self, hole: &Hole) -> bool {
        let (read, later) = self.streams.split_at(self.started);
        let torn =
            |stream: &Snapshot| hole.fault == Fault::CutShort && stream.never_indexed(hole.offset);
        if !read.last().is_some_and(torn) {
            return false;
        }
        // A reader of several streams would ask this again at each torn one, which doubles the work.
        later.iter().any(|stream| {
            let mut reader = Self::of_streams(vec![stream.clone()]).through_index();
            let mut blocks = std::iter::from_fn(|| reader.next_block()).flatten();
            blocks.any(|block| block.kind() == kinds::Kind::RunEnd.descriptor().name)
        })
    }

    fn learn_descriptors(&mut self, offset: u64, header: &Header) -> Result<(), Fault> {
        self.load(offset, header)?;
        for descriptor in descriptor::decode_shared(header, &self.payload)? {
            self.descriptors.insert(descriptor.id, descriptor);
        }
        Ok(())
    }

    /// Ids are the same everywhere, so a lost descriptor can be taken from later in the run or, as a
    /// last resort, from this version's own.
    fn search_for_descriptors(&mut self) {
        if std::mem::replace(&mut self.searched_for_descriptors, true) {
            return;
        }
        let mut ahead = self.again().through_index();
        while let Some(frame) = ahead.next_frame() {
            if let Ok((
                offset,
                header @ Header {
                    kind: KindId::DESCRIPTORS,
                    ..
                },
            )) = frame
            {
                // `self` reports this damage when it gets there.
                let _ = ahead.learn_descriptors(offset, &header);
            }
        }
        let own = kinds::descriptors()
            .iter()
            .map(|own| (own.id, Arc::new(own.clone())));
        for (id, descriptor) in ahead.descriptors.into_iter().chain(own) {
            self.descriptors.entry(id).or_insert(descriptor);
        }
    }

    fn load(&mut self, offset: u64, header: &Header) -> Result<(), Fault> {
        self.current
            .as_mut()
            .ok_or(Fault::Missing)?
            .load(offset, header, &mut self.payload)
    }

    /// Checks the block's checksum, and no more.
    pub fn verify(&mut self, block: &Block) -> Result<(), Damage> {
        let loaded = self.load(block.offset, &block.header);
        loaded.map_err(|fault| self.damaged(block.offset, block.header, fault))
    }

    /// The block's records by descriptor alone: for each, a value for each field.
    pub fn rows(&mut self, block: &Block) -> Result<Vec<Vec<Value>>, Damage> {
        self.verify(block)?;
        let descriptor = &block.descriptor;
        let rows = block
            .header
            .expand(&self.payload)
            .and_then(|payload| match descriptor.layout {
                Layout::Columns => self.decoder.rows(descriptor, block.rows(), &payload),
                Layout::Table => {
                    let nested = |name: &str| find_by_name(&self.descriptors, name);
                    table::decode(descriptor, &payload, &nested).map(|row| vec![row])
                }
                _ => check_growth(block.rows(), descriptor.fields.len(), &payload)
                    .map(|()| vec![vec![Value::Absent; descriptor.fields.len()]; block.rows()]),
            });
        rows.map_err(|fault| self.damaged(block.offset, block.header, fault))
    }

    /// The block's records. There are none if it holds events, or a kind from a later version.
    pub fn records(&mut self, block: &Block) -> Result<Vec<Record>, Damage> {
        if block.kind() == kinds::EVENT {
            self.verify(block).map(|()| Vec::new())
        } else if block.header.kind == KindId::UNIT {
            self.verify(block)?;
            let unit = block
                .header
                .expand(&self.payload)
                .and_then(|bytes| section::decode(&bytes));
            let unit = unit.map_err(|fault| self.damaged(block.offset, block.header, fault))?;
            Ok(vec![Record::Unit(unit)])
        } else if block.descriptor.layout == Layout::Columns {
            self.verify(block)?;
            let records = (block.header.expand(&self.payload))
                .and_then(|bytes| (self.decoder).records(&block.descriptor, block.rows(), &bytes));
            records.map_err(|fault| self.damaged(block.offset, block.header, fault))
        } else {
            self.rows(block).map(|_| Vec::new())
        }
    }

    /// Decodes the whole-number fields `names` of any block met so far into `columns`. A signed
    /// number is given as its bits.
    pub fn numbers(
        &mut self,
        block: &Block,
        names: &[&str],
        columns: &mut [Vec<u64>],
    ) -> Result<(), Fault> {
        let stream = match &mut self.revisited {
            Some((index, stream)) if *index == block.stream => stream,
            other => {
                let snapshot = self.streams.get(block.stream).ok_or(Fault::Missing)?;
                &mut other
                    .insert((block.stream, StreamReader::open(snapshot, true)?))
                    .1
            }
        };
        stream.load(block.offset, &block.header, &mut self.payload)?;
        let (descriptor, payload) = (&block.descriptor, block.header.expand(&self.payload)?);
        (self.decoder).numbers(descriptor, block.rows(), &payload, names, columns)?;
        for field in descriptor
            .fields
            .iter()
            .filter(|field| field.value_type == Type::I64)
        {
            let column = names.iter().position(|&name| name == field.name);
            for number in column.map_or(&mut [][..], |column| &mut columns[column]) {
                *number = *number >> 1 ^ (*number & 1).wrapping_neg();
            }
        }
        Ok(())
    }

    /// The thread and the events of a block of the kind [`kinds::EVENT`].
    pub fn events(&mut self, block: &Block) -> Result<(ThreadId, &[Event]), Damage> {
        self.verify(block)?;
        let malformed = self.damaged(block.offset, block.header, Fault::Malformed);
        let Ok(payload) = block.header.expand(&self.payload) else {
            return Err(malformed);
        };
        self.event_decoder
            .decode(&mut self.decoder, &block.descriptor, block.rows(), &payload)
            .map_err(|_| malformed)
    }

    fn damaged(&self, offset: u64, header: Header, fault: Fault) -> Damage {
        self.damage(Hole {
            offset,
            bytes: header.frame_bytes(),
            fault,
            header: Some(header),
        })
    }

    fn damage(
        &self,
        Hole {
            offset,
            bytes,
            fault,
            header,
        }: Hole,
    ) -> Damage {
        let path = &self.streams[self.started.saturating_sub(1)].path;
        let content = header.and_then(
            |Header {
                 kind, rows, times, ..
             }| {
                let kind = match kind {
                    KindId::DESCRIPTORS => "descriptors".to_owned(),
                    _ => self.descriptors.get(&kind)?.name.clone(),
                };
                Some(Content { kind, rows, times })
            },
        );
        let file = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Damage {
            file,
            offset,
            bytes,
            fault,
            content,
        }
    }

    /// Calls `read` on each block that is left, and returns all the damage that was met.
    pub fn for_each_block(
        &mut self,
        mut read: impl FnMut(&mut Self, &Block) -> Result<(), Damage>,
    ) -> Vec<Damage> {
        let mut damage = Vec::new();
        while let Some(block) = self.next_block() {
            damage.extend(block.and_then(|block| read(self, &block)).err());
        }
        damage
    }
}

fn find_by_name<'a>(
    descriptors: &'a HashMap<KindId, Arc<Descriptor>>,
    name: &str,
) -> Option<&'a Descriptor> {
    // Tables only grow, so the longest descriptor also reads what an earlier version wrote.
    let named = descriptors
        .values()
        .filter(|descriptor| descriptor.name == name);
    named
        .max_by_key(|descriptor| descriptor.fields.len())
        .map(Arc::as_ref)
}

/// Gives `each` every record whose kind is `wanted`, without reading the other blocks.
pub fn read_records(
    run: &Path,
    wanted: impl Fn(&str) -> bool,
    mut each: impl FnMut(Record),
) -> Result<Vec<Damage>, OpenError> {
    Ok(RunReader::open(run)?
        .through_index()
        .for_each_block(|reader, block| {
            if wanted(block.kind()) {
                reader.records(block)?.into_iter().for_each(&mut each);
            }
            Ok(())
        }))
}

/// Gives `each` every block of events. One thread's blocks come in the order of time.
pub fn read_events(
    run: &Path,
    mut each: impl FnMut(ThreadId, &[Event]),
) -> Result<Vec<Damage>, OpenError> {
    Ok(RunReader::open(run)?.for_each_block(|reader, block| {
        if block.kind() == kinds::EVENT {
            let (thread, events) = reader.events(block)?;
            each(thread, events);
        }
        Ok(())
    }))
}
