//! Numbers in a temporary file, written and read back in chunks. A number's first three bits give
//! its length, so neither side has a branch to mispredict.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// The highest number that fits.
pub const MOST: u64 = u64::MAX >> 3;
const HEADER: usize = 8;
/// The replay holds a chunk of each thread.
const CHUNK: usize = 8 << 10;

#[derive(Default)]
pub struct Writer {
    file: Option<Arc<File>>,
    /// Where the present extent began, and where the file ends.
    extent: Range<u64>,
    chunk: Vec<u8>,
}

/// What one thread's steps take up.
#[derive(Clone)]
pub struct Extent(Arc<File>, Range<u64>);

impl Writer {
    #[inline]
    pub fn put(&mut self, number: u64) {
        let word = number << 3;
        let more = (word | 1).ilog2() as usize / 8;
        let end = self.chunk.len() + more + 1;
        self.chunk
            .extend_from_slice(&(word | more as u64).to_le_bytes());
        self.chunk.truncate(end);
    }

    /// A chunk may end here, and does if it is full.
    #[inline]
    pub fn may_break(&mut self) -> io::Result<()> {
        match self.chunk.len() < CHUNK {
            true => Ok(()),
            false => self.write().map(drop),
        }
    }

    fn write(&mut self) -> io::Result<Arc<File>> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(Arc::new(tempfile::tempfile()?)),
        };
        let length = self.chunk.len() as u64;
        self.chunk.splice(..0, length.to_le_bytes());
        file.write_all_at(&self.chunk, self.extent.end)?;
        self.extent.end += self.chunk.len() as u64;
        self.chunk.clear();
        Ok(file.clone())
    }

    /// All that was put since the last extent.
    pub fn end_extent(&mut self) -> io::Result<Extent> {
        let extent = Extent(self.write()?, self.extent.clone());
        self.extent.start = self.extent.end;
        Ok(extent)
    }
}

pub struct Reader {
    rest: Extent,
    /// With eight bytes to spare at its end.
    chunk: Vec<u8>,
    at: usize,
}

impl Reader {
    pub fn new(rest: Extent) -> Self {
        let chunk = Vec::new();
        Self { rest, chunk, at: 0 }
    }

    /// Comes wherever the writer may have broken a chunk.
    #[inline]
    pub fn refill(&mut self) -> io::Result<()> {
        if self.at + 8 >= self.chunk.len() {
            let (Extent(file, rest), mut header) = (&mut self.rest, [0; HEADER]);
            file.read_exact_at(&mut header, rest.start)?;
            let length = u64::from_le_bytes(header) as usize;
            self.chunk
                .reserve_exact((length + 8).saturating_sub(self.chunk.len()));
            self.chunk.resize(length + 8, 0);
            file.read_exact_at(&mut self.chunk[..length], rest.start + HEADER as u64)?;
            rest.start += (HEADER + length) as u64;
            self.at = 0;
        }
        Ok(())
    }

    /// A byte from each of the next few lines of the cache.
    #[inline]
    pub fn glance(&self) -> [Option<u8>; 3] {
        [0, 64, 128].map(|ahead| self.chunk.get(self.at + ahead).copied())
    }

    #[inline]
    pub fn get(&mut self) -> u64 {
        let bytes = self.chunk[self.at..].first_chunk().copied();
        let word = u64::from_le_bytes(bytes.unwrap_or_default());
        let more = word & 7;
        self.at += more as usize + 1;
        (word & u64::MAX >> (56 - 8 * more)) >> 3
    }
}
