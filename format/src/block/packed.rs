//! The codings for long columns of numbers, `Delta` and `Successor`, and the chunks and byte planes
//! that they are made of.

use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::{CParameter, ParamSwitch, Strategy};

use super::{Cursor, put_sized, put_varint};
use crate::damage::Fault;
use crate::frame::SHORTEST_HUFFMAN_CODED;

/// In a `Delta` column, the byte that stands for a step of this size or more.
pub const LONG_STEP: u8 = 255;

/// The entries in the table of a `Successor` column.
pub const SUCCESSORS: usize = 4096;

/// Writes chunks and planes.
pub struct Packer {
    for_noise: Option<Compressor<'static>>,
    for_runs: Option<Compressor<'static>>,
    plane: Vec<u8>,
    compressed: Vec<u8>,
}

impl Default for Packer {
    fn default() -> Self {
        // Noisy time steps hold no matches worth finding. With the longest stride, zstd looks for
        // almost none, and what is left is its Huffman coder, in a format that everyone can read.
        let entropy_only = [
            CParameter::Strategy(Strategy::ZSTD_fast),
            CParameter::TargetLength(1 << 17),
            CParameter::HashLog(6),
            CParameter::LiteralCompressionMode(ParamSwitch::Enable),
        ];
        let zstd = Compressor::new(1).and_then(|mut zstd| {
            entropy_only
                .into_iter()
                .try_for_each(|setting| zstd.set_parameter(setting))?;
            Ok(zstd)
        });
        Self {
            for_noise: zstd.ok(),
            for_runs: Compressor::new(1).ok(),
            plane: Vec::new(),
            compressed: Vec::new(),
        }
    }
}

impl Packer {
    /// Appends `bytes`, compressed if that makes them shorter.
    pub fn chunk(&mut self, out: &mut Vec<u8>, bytes: &[u8]) {
        self.append(out, bytes, false);
    }

    /// The same, for bytes that are mostly zero: it is quicker to find their runs than to count them.
    pub fn sparse_chunk(&mut self, out: &mut Vec<u8>, bytes: &[u8]) {
        self.append(out, bytes, true);
    }

    fn append(&mut self, out: &mut Vec<u8>, bytes: &[u8], has_runs: bool) {
        let zstd = if has_runs {
            &mut self.for_runs
        } else {
            &mut self.for_noise
        };
        self.compressed.clear();
        self.compressed.reserve(bytes.len());
        let shorter = bytes.len() >= SHORTEST_HUFFMAN_CODED
            && zstd.as_mut().is_some_and(|zstd| {
                let written = zstd.compress_to_buffer(bytes, &mut self.compressed);
                written.is_ok_and(|written| written < bytes.len())
            });
        let stored = if shorter { &self.compressed } else { bytes };
        put_sized(out, |out| out.extend_from_slice(stored));
    }

    /// Appends `numbers` as one chunk for each byte of the widest.
    pub fn planes(&mut self, out: &mut Vec<u8>, numbers: &[u64]) {
        let all_bits = numbers.iter().fold(0, |bits, number| bits | number);
        let width = (u64::BITS - all_bits.leading_zeros()).div_ceil(8);
        put_varint(out, numbers.len() as u64);
        out.push(width as u8);
        let mut plane = std::mem::take(&mut self.plane);
        for byte in 0..width {
            plane.clear();
            plane.extend(numbers.iter().map(|number| (number >> (8 * byte)) as u8));
            self.chunk(out, &plane);
        }
        self.plane = plane;
    }
}

/// Reads packed columns, keeping its buffers from one to the next.
#[derive(Default)]
pub struct Unpacker {
    zstd: Decompressor<'static>,
    chunk: Vec<u8>,
    exceptions: Vec<u64>,
}

impl Unpacker {
    /// Reads a chunk of `length` bytes into `self.chunk`.
    fn read_chunk(&mut self, input: &mut Cursor, length: usize) -> Result<(), Fault> {
        let stored = input.sized()?;
        self.chunk.clear();
        self.chunk.reserve(length);
        if stored.len() == length {
            self.chunk.extend_from_slice(stored);
            return Ok(());
        }
        match self.zstd.decompress_to_buffer(stored, &mut self.chunk) {
            Ok(written) if written == length => Ok(()),
            _ => Err(Fault::Malformed),
        }
    }

    /// Reads planes into `self.exceptions`, and returns how many numbers they held. A spare 0 follows
    /// them, so that a loop may load the next exception before it knows whether there is one.
    fn read_planes(&mut self, input: &mut Cursor, at_most: usize) -> Result<usize, Fault> {
        let (count, [width]) = (input.varint()? as usize, input.array()?);
        if count > at_most || width > 8 {
            return Err(Fault::Malformed);
        }
        self.exceptions.clear();
        self.exceptions.resize(count + 1, 0);
        for byte in 0..width {
            self.read_chunk(input, count)?;
            for (number, &part) in self.exceptions.iter_mut().zip(&self.chunk) {
                *number |= u64::from(part) << (8 * byte);
            }
        }
        Ok(count)
    }

    pub fn delta(&mut self, column: &[u8], out: &mut [u64]) -> Result<(), Fault> {
        let input = &mut Cursor(column);
        let mut value = input.varint()?;
        let long_steps = self.read_planes(input, out.len())?;
        self.read_chunk(input, out.len())?;
        let mut used = 0;
        for (slot, &step) in out.iter_mut().zip(&self.chunk) {
            let long = step == LONG_STEP;
            let exception = *self.exceptions.get(used).ok_or(Fault::Malformed)?;
            value = value.wrapping_add(std::hint::select_unpredictable(
                long,
                exception,
                step.into(),
            ));
            used += usize::from(long);
            *slot = value;
        }
        (used == long_steps).then_some(()).ok_or(Fault::Malformed)
    }

    pub fn successor(&mut self, column: &[u8], out: &mut [u64]) -> Result<(), Fault> {
        let input = &mut Cursor(column);
        let misses = self.read_planes(input, out.len())?;
        self.read_chunk(input, out.len().div_ceil(8))?;
        let mut successors = [0_u32; SUCCESSORS];
        let (mut value, mut used) = (0, 0);
        for (slots, &flags) in out.chunks_mut(8).zip(&self.chunk) {
            for (bit, slot) in slots.iter_mut().enumerate() {
                let missed = flags >> bit & 1 != 0;
                let successor = &mut successors[value as usize % SUCCESSORS];
                let exception = *self.exceptions.get(used).ok_or(Fault::Malformed)?;
                value = std::hint::select_unpredictable(missed, exception, u64::from(*successor));
                used += usize::from(missed);
                (*successor, *slot) = (value as u32, value);
            }
        }
        (used == misses).then_some(()).ok_or(Fault::Malformed)
    }
}
