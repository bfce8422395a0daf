//! A stretch of one line: a single span, or several short ones merged.

use pilothouse_format::block::put_varint;

use crate::cells::Longest;
use crate::regions::RegionId;
use crate::tree::{Item, take};

/// No merged piece is longer than this part of its page, so a page has at most twice as many pieces.
const GRAINS_IN_A_PAGE: u64 = 384;

#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub start: u64,
    pub end: u64,
    pub is_merged: bool,
    /// The share of it spent waiting.
    pub waiting: f32,
    /// The longest span that is no wait, and the longest wait.
    pub longest: [Longest; 2],
}

impl Piece {
    #[inline]
    pub fn span(start: u64, end: u64, region: RegionId) -> Self {
        // What is not traced gives way to anything that is.
        let length = if region == RegionId::UNTRACED {
            0
        } else {
            (end - start) as i64
        };
        let own = Longest {
            region,
            seconds: length as f32 * 1e-9,
        };
        let (none, waits) = (Longest::default(), region.is_waiting());
        Self {
            start,
            end,
            is_merged: false,
            waiting: f32::from(waits),
            longest: if waits { [none, own] } else { [own, none] },
        }
    }

    /// The region of a single span, or the likeliest of a merged piece.
    #[inline]
    pub fn region(&self) -> RegionId {
        self.longest[usize::from(self.waiting > 0.5)].region
    }

    fn length(&self) -> f32 {
        (self.end - self.start) as i64 as f32
    }
}

impl Item for Piece {
    const PAGE: usize = 512;

    fn range(&self) -> [u64; 2] {
        [self.start, self.end]
    }

    /// Each starts where the one before it ends.
    fn encode(pieces: &[Self], out: &mut Vec<u8>) {
        for piece in pieces {
            put_varint(out, piece.end - piece.start);
            if !piece.is_merged {
                put_varint(out, u64::from(piece.region().0) << 1);
                continue;
            }
            let [work, wait] = piece.longest;
            put_varint(out, u64::from(work.region.0) << 1 | 1);
            put_varint(out, wait.region.0.into());
            // Rounded up, so that a span never loses to a shorter one.
            let upper_half =
                |longest: Longest| (longest.seconds.to_bits().div_ceil(1 << 16)) as u16;
            let waiting = (piece.waiting * 65535.0 + 0.5) as u16;
            let words = [waiting, upper_half(work), upper_half(wait)];
            out.extend_from_slice(words.map(u16::to_le_bytes).as_flattened());
        }
    }

    #[inline]
    fn decode(mut bytes: &[u8], mut end: u64, mut each: impl FnMut(Self)) {
        while !bytes.is_empty() {
            let start = end;
            end = start.saturating_add(take(&mut bytes));
            let tag = take(&mut bytes);
            let region = RegionId((tag >> 1) as u32);
            each(if tag & 1 == 0 {
                Self::span(start, end, region)
            } else {
                let wait = RegionId(take(&mut bytes) as u32);
                let Some((words, rest)) = bytes.split_first_chunk::<6>() else {
                    return;
                };
                bytes = rest;
                let word = |at: usize| u16::from_le_bytes([words[at], words[at + 1]]);
                let longest = |region, at| Longest {
                    region,
                    seconds: f32::from_bits(u32::from(word(at)) << 16),
                };
                Self {
                    start,
                    end,
                    is_merged: true,
                    waiting: f32::from(word(0)) * (1.0 / 65535.0),
                    longest: [longest(region, 2), longest(wait, 4)],
                }
            });
        }
    }

    fn sum_up(pieces: &mut Vec<Self>, [start, end]: [u64; 2]) -> u64 {
        let grain = (end - start).div_ceil(GRAINS_IN_A_PAGE);
        pieces.dedup_by(|next, merged| {
            let fits = next.end - merged.start <= grain;
            if fits {
                let waited = merged.waiting * merged.length() + next.waiting * next.length();
                (merged.end, merged.is_merged) = (next.end, true);
                merged.waiting = waited / merged.length();
                merged.longest[0].keep_longer(next.longest[0]);
                merged.longest[1].keep_longer(next.longest[1]);
            }
            fits
        });
        grain
    }
}
