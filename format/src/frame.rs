//! The frame: a checksummed header and payload. Streams and the section of units are both
//! sequences of frames.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io::Read;

use xxhash_rust::xxh3::xxh3_64;
use zstd::bulk::{Compressor, Decompressor};

use crate::damage::Fault;
use crate::records::Ticks;

pub const MAGIC: [u8; 8] = *b"\x89PILOT\r\n";
pub const VERSION: u8 = 1;
pub const HEADER_BYTES: usize = 56;

/// The most that a payload may hold, before or after compression.
pub const MAX_PAYLOAD_BYTES: usize = 1 << 30;
pub const MAX_ROWS: usize = 1 << 20;

/// A shorter payload has little to gain, beside its header and the copy of that in the index.
const SHORTEST_COMPRESSED: usize = 256;
/// Building a Huffman table for fewer bytes takes more time than the space is worth.
pub(crate) const SHORTEST_HUFFMAN_CODED: usize = 1024;
/// A payload that claims to be longer gets its memory only as it turns out to need it.
const LONGEST_EXPANDED_AT_ONCE: usize = 1 << 20;

thread_local! {
    // A new context asks the processor what it can do, which under a hypervisor takes longer than
    // coding a small frame.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// Names the descriptor of a frame's payload. Equal ids mean equal descriptors, in any stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct KindId(pub u32);

impl KindId {
    pub const DESCRIPTORS: Self = Self(0);
    /// Fixed, since object files outlive versions and a table can grow without changing its id.
    pub const UNIT: Self = Self(1);
}

/// The earliest and the latest instant in a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeRange {
    pub first: Ticks,
    pub last: Ticks,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub kind: KindId,
    pub rows: u32,
    pub times: Option<TimeRange>,
    pub compressed: bool,
    pub payload_bytes: u32,
    pub checksum: u64,
}

const COMPRESSED: u8 = 1;
const HAS_TIMES: u8 = 2;

impl Header {
    /// The length of the whole frame, with its padding.
    pub fn frame_bytes(&self) -> u64 {
        HEADER_BYTES as u64 + u64::from(self.payload_bytes).next_multiple_of(8)
    }

    pub fn to_bytes(self) -> [u8; HEADER_BYTES] {
        let mut bytes = [0; HEADER_BYTES];
        bytes[..8].copy_from_slice(&MAGIC);
        bytes[8..12].copy_from_slice(&self.payload_bytes.to_le_bytes());
        bytes[12] = VERSION;
        bytes[13] = u8::from(self.compressed) * COMPRESSED;
        bytes[16..24].copy_from_slice(&self.checksum.to_le_bytes());
        bytes[24..28].copy_from_slice(&self.kind.0.to_le_bytes());
        bytes[28..32].copy_from_slice(&self.rows.to_le_bytes());
        if let Some(times) = self.times {
            bytes[13] |= HAS_TIMES;
            bytes[32..40].copy_from_slice(&times.first.0.to_le_bytes());
            bytes[40..48].copy_from_slice(&times.last.0.to_le_bytes());
        }
        let own_checksum = xxh3_64(&bytes[..48]);
        bytes[48..].copy_from_slice(&own_checksum.to_le_bytes());
        bytes
    }

    /// The header at the start of `bytes`.
    pub fn parse(bytes: &[u8]) -> Result<Self, Fault> {
        let known = bytes.len().min(MAGIC.len());
        if bytes[..known] != MAGIC[..known] {
            return Err(Fault::NoFrame);
        }
        let bytes: &[u8; HEADER_BYTES] = bytes.first_chunk().ok_or(Fault::CutShort)?;
        let u32_at = |at: usize| u32::from_le_bytes(std::array::from_fn(|i| bytes[at + i]));
        let u64_at = |at: usize| u64::from_le_bytes(std::array::from_fn(|i| bytes[at + i]));
        if u64_at(48) != xxh3_64(&bytes[..48]) {
            return Err(Fault::NoFrame);
        }
        if bytes[12] != VERSION {
            return Err(Fault::Version(bytes[12]));
        }
        if u32_at(8) as usize > MAX_PAYLOAD_BYTES || u32_at(28) as usize > MAX_ROWS {
            return Err(Fault::Malformed);
        }
        Ok(Self {
            kind: KindId(u32_at(24)),
            rows: u32_at(28),
            times: (bytes[13] & HAS_TIMES != 0).then(|| TimeRange {
                first: Ticks(u64_at(32)),
                last: Ticks(u64_at(40)),
            }),
            compressed: bytes[13] & COMPRESSED != 0,
            payload_bytes: u32_at(8),
            checksum: u64_at(16),
        })
    }

    /// The payload as it is stored, from the bytes that follow the header, if it is intact.
    pub fn verify<'a>(&self, body: &'a [u8]) -> Result<&'a [u8], Fault> {
        let padded = self.frame_bytes() as usize - HEADER_BYTES;
        let body = body.get(..padded).ok_or(Fault::CutShort)?;
        if xxh3_64(body) != self.checksum {
            return Err(Fault::Checksum);
        }
        Ok(&body[..self.payload_bytes as usize])
    }

    /// Undoes the compression of a stored payload.
    pub fn expand<'a>(&self, stored: &'a [u8]) -> Result<Cow<'a, [u8]>, Fault> {
        if !self.compressed {
            return Ok(Cow::Borrowed(stored));
        }
        let stated = Decompressor::upper_bound(stored);
        if let Some(bytes) = stated.filter(|&bytes| bytes <= LONGEST_EXPANDED_AT_ONCE) {
            let payload = DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress(stored, bytes));
            return payload.map(Cow::Owned).map_err(|_| Fault::Malformed);
        }
        let mut payload = Vec::new();
        zstd::stream::read::Decoder::with_buffer(stored)
            .and_then(|zstd| {
                zstd.take(MAX_PAYLOAD_BYTES as u64)
                    .read_to_end(&mut payload)
            })
            .map_err(|_| Fault::Malformed)?;
        Ok(Cow::Owned(payload))
    }
}

/// Makes a frame of `frame`, which holds room for a header and then the payload.
pub fn seal(frame: &mut Vec<u8>, mut header: Header) {
    header.payload_bytes = (frame.len() - HEADER_BYTES) as u32;
    frame.resize(frame.len().next_multiple_of(8), 0);
    header.checksum = xxh3_64(&frame[HEADER_BYTES..]);
    frame[..HEADER_BYTES].copy_from_slice(&header.to_bytes());
}

/// A frame around `payload`, compressed if that makes it shorter.
pub fn wrap(mut header: Header, payload: &[u8]) -> Vec<u8> {
    let compress = |zstd: &mut Compressor| {
        // A level below 0 only looks for repeats.
        let is_short = payload.len() < SHORTEST_HUFFMAN_CODED;
        zstd.set_compression_level(if is_short { -1 } else { 1 })?;
        zstd.compress(payload)
    };
    let packed = (payload.len() >= SHORTEST_COMPRESSED)
        .then(|| COMPRESSOR.with_borrow_mut(compress).ok())
        .flatten()
        .filter(|packed| packed.len() < payload.len());
    header.compressed = packed.is_some();
    let mut frame = vec![0; HEADER_BYTES];
    frame.extend_from_slice(packed.as_deref().unwrap_or(payload));
    seal(&mut frame, header);
    frame
}

/// Where the first valid header in `bytes` starts.
pub fn find_header(bytes: &[u8]) -> Option<usize> {
    bytes
        .windows(HEADER_BYTES)
        .position(|window| window[..8] == MAGIC && Header::parse(window).is_ok())
}
