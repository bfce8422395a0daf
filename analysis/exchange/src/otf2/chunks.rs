//! The coding of OTF2's files of definitions and of events.
//!
//! A file is a row of chunks of one size, but for the last. A chunk starts with its byte order and the
//! numbers of its first and last record. A record is a kind, mostly a length, and fields, to which later
//! versions add. A time stamp holds for the events that follow it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use pilothouse_format::text::utf8_or_latin1;

use super::codes::{UNDEFINED, event};

const END_OF_CHUNK: u8 = 0;
const END_OF_BUFFER: u8 = 1;
pub const END_OF_FILE: [u8; 2] = [2, END_OF_BUFFER];
pub const HEADER: u8 = 3;
const TIME_STAMP: u8 = 5;
pub const LITTLE_ENDIAN: u8 = 0x42;
pub const BIG_ENDIAN: u8 = 0x23;
const HEADER_BYTES: usize = 18;
/// What a record needs beside its fields: a time stamp, its kind and length, and the file's end.
const MARGIN: usize = 32;

#[derive(Clone, Copy)]
pub enum Field<'a> {
    Byte(u8),
    /// Stored as a count of bytes, and those.
    Number(u64),
    Text(&'a str),
}

#[inline]
fn put_number(out: &mut Vec<u8>, number: u64) {
    if number == UNDEFINED {
        return out.push(0xff);
    }
    let unused = number.leading_zeros() as usize / 8;
    out.push(8 - unused as u8);
    out.extend_from_slice(&number.to_le_bytes());
    out.truncate(out.len() - unused);
}

pub struct ChunkWriter {
    file: File,
    size: usize,
    chunk: Vec<u8>,
    fields: Vec<u8>,
    /// The last time stamp in this chunk.
    time: Option<u64>,
    records: u64,
}

impl ChunkWriter {
    pub fn create(path: &Path, size: usize) -> io::Result<Self> {
        let mut writer = Self {
            file: File::create(path)?,
            size,
            chunk: Vec::new(),
            fields: Vec::new(),
            time: None,
            records: 0,
        };
        writer.begin_chunk();
        Ok(writer)
    }

    fn begin_chunk(&mut self) {
        self.chunk.clear();
        self.chunk.extend([HEADER, LITTLE_ENDIAN]);
        self.chunk.extend((self.records + 1).to_le_bytes());
        self.chunk.resize(HEADER_BYTES, 0);
        self.time = None;
    }

    fn write_chunk(&mut self) -> io::Result<()> {
        self.chunk[10..HEADER_BYTES].copy_from_slice(&self.records.to_le_bytes());
        self.file.write_all(&self.chunk)
    }

    #[inline]
    fn begin_record(&mut self, time: Option<u64>, kind: u8, bytes: usize) -> io::Result<()> {
        if self.chunk.len() + bytes + MARGIN > self.size {
            if HEADER_BYTES + bytes + MARGIN > self.size {
                return Err(io::Error::other("a definition is too long for OTF2"));
            }
            self.chunk.resize(self.size, END_OF_CHUNK);
            self.write_chunk()?;
            self.begin_chunk();
        }
        if let Some(stamp) = time {
            if std::mem::replace(&mut self.time, time) != time {
                self.chunk.push(TIME_STAMP);
                self.chunk.extend_from_slice(&stamp.to_le_bytes());
            }
            self.records += 1;
        }
        self.chunk.push(kind);
        Ok(())
    }

    /// An event that [`event::is_bare`].
    #[inline]
    pub fn bare(&mut self, time: u64, kind: u8, number: u64) -> io::Result<()> {
        self.begin_record(Some(time), kind, 9)?;
        put_number(&mut self.chunk, number);
        Ok(())
    }

    /// An event or, without a time, a definition.
    pub fn record(&mut self, time: Option<u64>, kind: u8, fields: &[Field]) -> io::Result<()> {
        self.fields.clear();
        for field in fields {
            match *field {
                Field::Byte(byte) => self.fields.push(byte),
                Field::Number(number) => put_number(&mut self.fields, number),
                Field::Text(text) => self
                    .fields
                    .extend(text.bytes().filter(|&byte| byte != 0).chain([0])),
            }
        }
        let bytes = self.fields.len();
        self.begin_record(time, kind, bytes)?;
        self.chunk.push(bytes.min(0xff) as u8);
        if bytes >= 0xff {
            self.chunk.extend((bytes as u64).to_le_bytes());
        }
        self.chunk.extend_from_slice(&self.fields);
        Ok(())
    }

    /// Returns the number of events.
    pub fn finish(mut self) -> io::Result<u64> {
        self.chunk.extend(END_OF_FILE);
        self.write_chunk().map(|()| self.records)
    }
}

/// The fields of a record. Each method gives `None` past their end.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub bytes: &'a [u8],
    pub is_big_endian: bool,
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn byte(&mut self) -> Option<u8> {
        self.bytes.split_off_first().copied()
    }

    #[inline]
    fn unsigned(&mut self, length: usize) -> Option<u64> {
        let bytes = self.bytes.split_off(..length)?.iter();
        let shift_in = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        Some(if self.is_big_endian {
            bytes.fold(0, shift_in)
        } else {
            bytes.rev().fold(0, shift_in)
        })
    }

    /// Always eight bytes.
    #[inline]
    pub fn full(&mut self) -> Option<u64> {
        let bytes = self.bytes.split_off(..8)?.try_into().ok()?;
        Some(if self.is_big_endian {
            u64::from_be_bytes(bytes)
        } else {
            u64::from_le_bytes(bytes)
        })
    }

    #[inline]
    pub fn number(&mut self) -> Option<u64> {
        match self.byte()? {
            0xff => Some(UNDEFINED),
            length @ 0..=8 => self.unsigned(length.into()),
            _ => None,
        }
    }

    pub fn numbers<const N: usize>(&mut self) -> Option<[u64; N]> {
        let mut numbers = [0; N];
        for number in &mut numbers {
            *number = self.number()?;
        }
        Some(numbers)
    }

    pub fn list(&mut self, length: u64) -> Option<Vec<u64>> {
        (0..length).map(|_| self.number()).collect()
    }

    pub fn text(&mut self) -> Option<String> {
        let length = self.bytes.iter().position(|&byte| byte == 0)?;
        Some(utf8_or_latin1(&self.bytes.split_off(..=length)?[..length]))
    }
}

/// How the reading of a file ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Whole,
    /// From this offset on, some or all of it could not be read.
    Broken(u64),
}

/// Gives `each` the time, kind and fields of every record. After a record that makes no sense, as
/// `each` may say with `None`, reading goes on with the next chunk.
pub fn read(
    path: &Path,
    size: u64,
    has_events: bool,
    mut each: impl FnMut(u64, u8, Fields) -> Option<()>,
) -> io::Result<Ending> {
    let (mut file, mut chunk) = (File::open(path)?, Vec::new());
    let (mut offset, mut time, mut broken) = (0, 0, None);
    loop {
        chunk.clear();
        (&mut file).take(size).read_to_end(&mut chunk)?;
        let mut rest = Fields {
            bytes: &chunk,
            is_big_endian: chunk.get(1) == Some(&BIG_ENDIAN),
        };
        match read_chunk(&mut rest, has_events, &mut time, &mut each) {
            Some(true) => return Ok(broken.map_or(Ending::Whole, Ending::Broken)),
            Some(false) if chunk.len() as u64 == size => {}
            _ => {
                let first = *broken.get_or_insert(offset + (chunk.len() - rest.bytes.len()) as u64);
                if (chunk.len() as u64) < size {
                    return Ok(Ending::Broken(first));
                }
            }
        }
        offset += size;
    }
}

/// Returns whether the file ends here.
#[inline]
fn read_chunk(
    rest: &mut Fields,
    has_events: bool,
    time: &mut u64,
    each: &mut impl FnMut(u64, u8, Fields) -> Option<()>,
) -> Option<bool> {
    let header = rest.bytes.split_off(..HEADER_BYTES)?;
    (header[0] == HEADER && [LITTLE_ENDIAN, BIG_ENDIAN].contains(&header[1])).then_some(())?;
    loop {
        let kind = rest.byte()?;
        let length = match kind {
            END_OF_CHUNK => return Some(false),
            _ if END_OF_FILE.contains(&kind) => return Some(true),
            TIME_STAMP if has_events => {
                *time = rest.full()?;
                continue;
            }
            _ if has_events && event::is_bare(kind) => 1 + usize::from(*rest.bytes.first()?) % 0xff,
            _ => match rest.byte()? {
                0xff => rest.full()? as usize,
                length => length.into(),
            },
        };
        each(
            *time,
            kind,
            Fields {
                bytes: rest.bytes.split_off(..length)?,
                ..*rest
            },
        )?;
    }
}
