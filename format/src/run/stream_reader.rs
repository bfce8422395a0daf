//! Finds the frames of one stream, and finds them again after damage.

use std::collections::VecDeque;
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use super::index::Index;
use super::spare::{self, Spare};
use crate::damage::Fault;
use crate::frame::{self, HEADER_BYTES, Header};

const SCAN_BYTES: usize = 1 << 18;
/// A run of many threads has many small frames, each too little for a system call of its own.
const READ_AHEAD_BYTES: usize = 8 << 10;
const SMALL_FRAME_BYTES: usize = READ_AHEAD_BYTES / 8;

/// A stream as it was when the run was opened. What its writer adds later is not read.
#[derive(Clone)]
pub struct Snapshot {
    pub path: PathBuf,
    pub bytes: u64,
    /// A writer still holds the stream.
    pub live: bool,
    /// How long the index says that it is, which gives away a cut between two frames.
    indexed_bytes: u64,
}

impl Snapshot {
    pub fn take(path: PathBuf) -> Self {
        // In this order, since an index never runs ahead of its stream, nor a dead writer's at all.
        let indexed_bytes = Index::of(&path).stream_bytes();
        let locked = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let live = path.is_file() && File::open(&path).is_ok_and(locked);
        let bytes = path.metadata().map_or(0, |metadata| metadata.len());
        Self {
            path,
            bytes,
            live,
            indexed_bytes,
        }
    }

    /// Whether the frame at `offset` is not known to have been whole at some time.
    pub fn never_indexed(&self, offset: u64) -> bool {
        offset >= self.indexed_bytes
    }
}

/// Bytes that hold no frame that can be read.
pub struct Hole {
    pub offset: u64,
    pub bytes: u64,
    pub fault: Fault,
    pub header: Option<Header>,
}

pub struct StreamReader {
    snapshot: Snapshot,
    file: File,
    index: Index,
    trust_index: bool,
    offset: u64,
    /// The start of the frame before `offset`, if its payload was bad. Bytes may be missing from it,
    /// which would put the next frame before `offset`.
    suspect: Option<u64>,
    /// Copies of frames that were just found damaged, which come next, and the one given last.
    spares: VecDeque<Spare>,
    spare: Option<Spare>,
    /// Bytes that were read along with a small frame, and their offset.
    ahead: (Vec<u8>, u64),
}

impl StreamReader {
    pub fn open(snapshot: &Snapshot, trust_index: bool) -> Result<Self, Fault> {
        if !snapshot.path.is_file() {
            return Err(Fault::Missing);
        }
        Ok(Self {
            file: File::open(&snapshot.path).map_err(unreadable)?,
            index: Index::of(&snapshot.path),
            snapshot: snapshot.clone(),
            trust_index,
            offset: 0,
            suspect: None,
            spares: VecDeque::new(),
            spare: None,
            ahead: (Vec::new(), 0),
        })
    }

    pub fn position(&self) -> u64 {
        self.offset.min(self.snapshot.bytes)
    }

    /// The offset and header of the next frame.
    pub fn next(&mut self) -> Option<Result<(u64, Header), Hole>> {
        self.spare = self.spares.pop_front();
        if let Some(spare) = &self.spare {
            return Some(Ok((spare.offset, spare.header)));
        }
        let (offset, suspect) = (self.offset, self.suspect.take());
        let end = self.snapshot.bytes;
        if offset >= end.max(self.snapshot.indexed_bytes) {
            return None;
        }
        let indexed = self.index.header_at(offset);
        let header = indexed
            .filter(|_| self.trust_index)
            .map_or_else(|| self.read_header(), Ok);
        let fault = match header {
            Ok(header) if offset + header.frame_bytes() <= end => {
                self.offset += header.frame_bytes();
                return Some(Ok((offset, header)));
            }
            Ok(_) => Fault::CutShort,
            Err(fault) => fault,
        };
        let found = self.scan(suspect.unwrap_or(offset) + 1);
        self.offset = found.unwrap_or(u64::MAX);
        let mut header = header.ok().or(indexed);
        let hole_end = match found {
            Some(found) if found <= offset => return self.next(),
            Some(found) => found,
            None if fault == Fault::CutShort && self.snapshot.live => return None,
            None => {
                let frame_end = offset + header.map_or(0, |header| header.frame_bytes());
                end.max(self.snapshot.indexed_bytes).max(frame_end)
            }
        };
        self.spares = spare::find(&self.snapshot.path, offset..hole_end).into();
        let bytes = hole_end - offset;
        header = header.filter(|header| header.frame_bytes() == bytes);
        Some(Err(Hole {
            offset,
            bytes,
            fault,
            header,
        }))
    }

    fn read_header(&self) -> Result<Header, Fault> {
        let mut bytes = [0; HEADER_BYTES];
        let left = self.snapshot.bytes.saturating_sub(self.offset);
        let bytes = &mut bytes[..left.min(HEADER_BYTES as u64) as usize];
        self.file
            .read_exact_at(bytes, self.offset)
            .map_err(unreadable)?;
        Header::parse(bytes)
    }

    /// The offset of the first valid header from `offset` on.
    fn scan(&self, mut offset: u64) -> Option<u64> {
        let mut window = vec![0; SCAN_BYTES + HEADER_BYTES];
        while offset < self.snapshot.bytes {
            let length = (self.snapshot.bytes - offset).min(window.len() as u64);
            let window = &mut window[..length as usize];
            if self.file.read_exact_at(window, offset).is_ok()
                && let Some(at) = frame::find_header(window)
            {
                return Some(offset + at as u64);
            }
            offset += SCAN_BYTES as u64;
        }
        None
    }

    /// Reads the stored payload of the frame at `offset` into `payload`, and checks it.
    pub fn load(
        &mut self,
        offset: u64,
        header: &Header,
        payload: &mut Vec<u8>,
    ) -> Result<(), Fault> {
        if let Some(spare) = &self.spare {
            payload.clone_from(&spare.payload);
            return Ok(());
        }
        if let Some(stored) = self.small_payload(offset, header) {
            stored.clone_into(payload);
            return Ok(());
        }
        payload.resize(header.frame_bytes() as usize - HEADER_BYTES, 0);
        let read = self
            .file
            .read_exact_at(payload, offset + HEADER_BYTES as u64)
            .map_err(unreadable);
        let length = read
            .and_then(|()| Ok(header.verify(payload)?.len()))
            .inspect_err(|_| {
                self.suspect = Some(offset);
                self.spares = spare::find(&self.snapshot.path, offset..offset + 1).into();
            })?;
        payload.truncate(length);
        Ok(())
    }

    /// `None` if the frame is not small, or if anything is amiss.
    fn small_payload(&mut self, offset: u64, header: &Header) -> Option<&[u8]> {
        let length = Some(header.frame_bytes()).filter(|&it| it <= SMALL_FRAME_BYTES as u64)?;
        let (bytes, start) = &mut self.ahead;
        if offset < *start || offset + length > *start + bytes.len() as u64 {
            // A thread's blocks lie together, but are not read in their order.
            *start = offset.saturating_sub(SMALL_FRAME_BYTES as u64);
            bytes.resize(READ_AHEAD_BYTES, 0);
            let read = self.file.read_at(bytes, *start).unwrap_or(0);
            bytes.truncate(read);
        }
        let body = bytes.get((offset - *start) as usize + HEADER_BYTES..)?;
        header.verify(body).ok()
    }
}

fn unreadable(error: io::Error) -> Fault {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => Fault::CutShort,
        kind => Fault::Unreadable(kind),
    }
}
