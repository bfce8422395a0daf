//! Payloads: how records are packed into a frame, and read back by their descriptor.

pub mod columns;
pub(crate) mod events;
pub(crate) mod facts;
pub(crate) mod packed;
pub(crate) mod table;

pub use self::events::EventBlock;
pub use self::facts::FactBlock;
use crate::damage::Fault;

/// Constant columns and shared offsets let a few bytes stand for any number of values. A payload is
/// malformed if its values and the bytes of their texts are more than this many times its length.
pub(crate) const MOST_GROWTH: usize = 16;

/// Reads from the front of a slice. Running out of bytes is [`Fault::Malformed`].
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, bytes: usize) -> Result<&'a [u8], Fault> {
        let (taken, rest) = self.0.split_at_checked(bytes).ok_or(Fault::Malformed)?;
        self.0 = rest;
        Ok(taken)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        self.take(N)?.try_into().map_err(|_| Fault::Malformed)
    }

    fn varint(&mut self) -> Result<u64, Fault> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let [byte] = self.array()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(Fault::Malformed)
    }

    /// Bytes that follow their length as a `u32`.
    fn sized(&mut self) -> Result<&'a [u8], Fault> {
        let bytes = u32::from_le_bytes(self.array()?);
        self.take(bytes as usize)
    }
}

/// Appends `number`, seven bits to a byte, from the lowest.
#[inline]
pub fn put_varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Appends what `write` appends, after its length as a `u32`.
fn put_sized(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len() + 4;
    out.resize(start, 0);
    write(out);
    let bytes = (out.len() - start) as u32;
    out[start - 4..start].copy_from_slice(&bytes.to_le_bytes());
}
