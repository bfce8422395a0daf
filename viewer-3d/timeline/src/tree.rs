//! A tree of pages that grows at its end. Page n of a level sums up pages 6n to 6n + 5 of the one below.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::file::{Pages, Place};

pub const FANOUT: usize = 6;

pub trait Item: Copy {
    /// How many a page of the lowest level holds.
    const PAGE: usize;

    /// From when to when, in nanoseconds.
    fn range(&self) -> [u64; 2];

    fn encode(items: &[Self], out: &mut Vec<u8>);

    /// `start` is that of the page's range.
    fn decode(bytes: &[u8], start: u64, each: impl FnMut(Self));

    /// Makes about a page of the items of several. Returns the finest detail that is still exact.
    fn sum_up(items: &mut Vec<Self>, range: [u64; 2]) -> u64;
}

#[derive(Clone)]
pub enum Content {
    Held(Arc<[u8]>),
    Stored(Place),
}

#[derive(Clone)]
pub struct Page {
    /// It covers all that lies below it.
    pub range: [u64; 2],
    pub grain: u64,
    pub content: Content,
}

#[derive(Clone, Default)]
pub struct Level {
    /// How many pages were forgotten before the first.
    pub first: usize,
    pub pages: VecDeque<Page>,
}

impl Level {
    fn end(&self) -> usize {
        self.first + self.pages.len()
    }
}

/// A page's level and number.
pub type Node = (usize, usize);

#[derive(Clone)]
pub struct Tree<T> {
    pub levels: Vec<Level>,
    /// The latest items, which fill no page yet.
    pub tail: Vec<T>,
}

impl<T> Default for Tree<T> {
    fn default() -> Self {
        Self {
            levels: Vec::new(),
            tail: Vec::new(),
        }
    }
}

pub fn overlap(a: [u64; 2], b: [u64; 2]) -> bool {
    a[0] <= b[1] && b[0] <= a[1]
}

fn hull(ranges: impl Iterator<Item = [u64; 2]>) -> [u64; 2] {
    ranges.fold([u64::MAX, 0], |all, one| {
        [all[0].min(one[0]), all[1].max(one[1])]
    })
}

impl<T: Item> Tree<T> {
    #[inline]
    pub fn push(&mut self, item: T) {
        self.tail.push(item);
        if self.tail.len() == T::PAGE {
            self.close_page();
        }
    }

    pub fn close_page(&mut self) {
        let mut items = std::mem::take(&mut self.tail);
        let (mut range, mut grain) = (hull(items.iter().map(T::range)), 0);
        let mut bytes = Vec::with_capacity(8 * T::PAGE);
        for level in 0.. {
            if items.is_empty() {
                break;
            }
            if level == self.levels.len() {
                self.levels.push(Level::default());
            }
            bytes.clear();
            T::encode(&items, &mut bytes);
            items.clear();
            let (level, content) = (&mut self.levels[level], Content::Held(bytes[..].into()));
            level.pages.push_back(Page {
                range,
                grain,
                content,
            });
            if level.end().is_multiple_of(FANOUT) {
                let children = level.pages.range(level.pages.len() - FANOUT..);
                range = hull(children.clone().map(|child| child.range));
                children.for_each(|child| _ = child.read(None, |item| items.push(item)));
                grain = T::sum_up(&mut items, range);
            }
        }
        items.shrink_to(T::PAGE);
        self.tail = items;
    }

    /// Forgets the oldest pages of the fullest levels, whose parents then stand for them.
    pub fn trim(&mut self, most_pages: usize) {
        while self
            .levels
            .iter()
            .map(|level| level.pages.len())
            .sum::<usize>()
            > most_pages
        {
            let fullest = self
                .levels
                .iter_mut()
                .rev()
                .max_by_key(|level| level.pages.len());
            let Some(level) = fullest.filter(|level| level.pages.len() >= FANOUT) else {
                return;
            };
            level.pages.drain(..FANOUT);
            level.first += FANOUT;
        }
    }

    /// The pages in memory that no new parent will need or, at the end, all of them.
    pub fn spare_pages(&mut self, is_finished: bool) -> Vec<&mut Page> {
        if is_finished {
            self.close_page();
            self.tail = Vec::new();
        }
        let spare = self.levels.iter_mut().flat_map(|level| {
            let needed = if is_finished { 0 } else { level.end() % FANOUT };
            let pages = level.pages.iter_mut().rev().skip(needed);
            pages.take_while(|page| matches!(page.content, Content::Held(_)))
        });
        spare.collect()
    }

    /// All that it covers.
    pub fn range(&self) -> [u64; 2] {
        let pages = self.roots([0, u64::MAX]).map(|root| self.page(root).range);
        hull(pages.chain(self.tail.iter().map(T::range)))
    }

    pub fn page(&self, (level, number): Node) -> &Page {
        let level = &self.levels[level];
        &level.pages[number - level.first]
    }

    /// The pages that have no parent and overlap `range`, in the order of time.
    pub fn roots(&self, range: [u64; 2]) -> impl Iterator<Item = Node> {
        let levels = self.levels.iter().enumerate().rev();
        let roots = levels.flat_map(|(depth, level)| {
            (level.end() - level.end() % FANOUT..level.end()).map(move |number| (depth, number))
        });
        roots.filter(move |&root| overlap(self.page(root).range, range))
    }

    /// Those that overlap `range`. `None` for a page of the lowest level, and if they are forgotten.
    pub fn children(
        &self,
        (level, number): Node,
        range: [u64; 2],
    ) -> Option<impl Iterator<Item = Node>> {
        let (below, first) = (level.checked_sub(1)?, number * FANOUT);
        let is_kept =
            self.levels[below].first <= first && first + FANOUT <= self.levels[below].end();
        let children = (first..first + FANOUT).map(move |number| (below, number));
        is_kept.then(|| children.filter(move |&child| overlap(self.page(child).range, range)))
    }
}

impl Page {
    /// Returns whether it could be read.
    #[inline]
    pub fn read<T: Item>(&self, file: Option<&Pages>, each: impl FnMut(T)) -> bool {
        let stored;
        let bytes = match &self.content {
            Content::Held(bytes) => Some(&bytes[..]),
            Content::Stored(place) => {
                stored = file.and_then(|file| file.read(*place));
                stored.as_deref()
            }
        };
        bytes
            .map(|bytes| T::decode(bytes, self.range[0], each))
            .is_some()
    }
}

/// The varint at the front, or 0 at the end.
#[inline]
pub fn take(bytes: &mut &[u8]) -> u64 {
    let (mut number, mut shift) = (0, 0);
    while let Some((&byte, rest)) = bytes.split_first() {
        *bytes = rest;
        number |= u64::from(byte & 0x7f).wrapping_shl(shift);
        shift += 7;
        if byte < 0x80 {
            break;
        }
    }
    number
}
