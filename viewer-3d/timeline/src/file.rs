//! The index's file: pages in any order, then a directory of them, then a footer.
//!
//! The footer is four `u64`: [`MAGIC`], the run's fingerprint, and the directory's length and checksum.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use pilothouse_format::block::put_varint;
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::xxh3_64;

use crate::messages::Sent;
use crate::piece::Piece;
use crate::tree::{Content, FANOUT, Item, Level, Page, Tree, take};

pub const FILE_NAME: &str = "timeline.cache";
/// Its last byte is the version, which changes with any coding, and with how events become spans.
const MAGIC: u64 = u64::from_le_bytes(*b"PHLINES1");
const FOOTER_BYTES: u64 = 32;
/// A longer file has its pages checked as they are read, not all when it is opened.
const CHECKED_AT_ONCE: u64 = 32 << 20;

#[derive(Clone, Copy)]
pub struct Place {
    offset: u64,
    bytes: u32,
    checksum: u32,
}

#[derive(Default)]
pub struct Trees {
    /// For each stream of probes.
    pub traces: Vec<Tree<Piece>>,
    pub messages: Tree<Sent>,
    pub is_run_damaged: bool,
}

pub struct Pages {
    file: File,
    path: PathBuf,
    is_spoilt: AtomicBool,
}

impl Pages {
    /// `None` if it is missing, stale or damaged.
    pub fn open(path: &Path, fingerprint: u64) -> Option<(Self, Trees)> {
        let file = path.is_file().then(|| File::open(path).ok())??;
        let end = file.metadata().ok()?.len().checked_sub(FOOTER_BYTES)?;
        let mut footer = [[0; 8]; 4];
        file.read_exact_at(footer.as_flattened_mut(), end).ok()?;
        let [magic, of_run, length, checksum] = footer.map(u64::from_le_bytes);
        let start = end
            .checked_sub(length)
            .filter(|_| [magic, of_run] == [MAGIC, fingerprint])?;
        let mut directory = vec![0; length as usize];
        file.read_exact_at(&mut directory, start).ok()?;
        let input = &mut (xxh3_64(&directory) == checksum).then_some(&directory[..])?;
        let trees = Trees {
            is_run_damaged: take(input) != 0,
            messages: read_tree(input, start)?,
            traces: std::iter::from_fn(|| (!input.is_empty()).then(|| read_tree(input, start)))
                .collect::<Option<_>>()?,
        };
        let pages = Self {
            file,
            path: path.to_owned(),
            is_spoilt: false.into(),
        };
        let levels = trees
            .traces
            .iter()
            .flat_map(|tree| &tree.levels)
            .chain(&trees.messages.levels);
        let is_whole = |page: &Page| matches!(page.content, Content::Stored(place) if pages.read(place).is_some());
        (end > CHECKED_AT_ONCE || levels.flat_map(|level| &level.pages).all(is_whole))
            .then_some((pages, trees))
    }

    /// If the page is damaged, the file is removed, so that the next to open the run builds it again.
    pub fn read(&self, place: Place) -> Option<Vec<u8>> {
        let mut bytes = vec![0; place.bytes as usize];
        if self.file.read_exact_at(&mut bytes, place.offset).is_ok()
            && xxh3_64(&bytes) as u32 == place.checksum
        {
            return Some(bytes);
        }
        if !self.is_spoilt.swap(true, Relaxed) {
            let _ = fs::remove_file(&self.path);
        }
        None
    }

    pub fn is_spoilt(&self) -> bool {
        self.is_spoilt.load(Relaxed)
    }
}

fn read_tree<T>(input: &mut &[u8], pages_end: u64) -> Option<Tree<T>> {
    let (mut tree, mut count) = (Tree::default(), take(input) as usize);
    while count > 0 {
        let mut pages = Vec::with_capacity(count.min(input.len()));
        for _ in 0..count {
            let [start, length, grain, offset, bytes, checksum] =
                std::array::from_fn(|_| take(input));
            if bytes == 0 || offset.checked_add(bytes)? > pages_end {
                return None;
            }
            pages.push(Page {
                range: [start, start.checked_add(length)?],
                grain,
                content: Content::Stored(Place {
                    offset,
                    bytes: bytes as u32,
                    checksum: checksum as u32,
                }),
            });
        }
        tree.levels.push(Level {
            first: 0,
            pages: pages.into(),
        });
        count /= FANOUT;
    }
    Some(tree)
}

fn write_tree<T>(tree: &Tree<T>, out: &mut Vec<u8>) {
    put_varint(
        out,
        tree.levels
            .first()
            .map_or(0, |leaves| leaves.pages.len() as u64),
    );
    for Page {
        range,
        grain,
        content,
    } in tree.levels.iter().flat_map(|level| &level.pages)
    {
        if let Content::Stored(Place {
            offset,
            bytes,
            checksum,
        }) = *content
        {
            for number in [
                range[0],
                range[1] - range[0],
                *grain,
                offset,
                bytes.into(),
                checksum.into(),
            ] {
                put_varint(out, number);
            }
        }
    }
}

/// A file in the making, to which several threads add. It gets its name only when it is whole.
pub struct Draft {
    file: NamedTempFile,
    end: AtomicU64,
}

impl Draft {
    pub fn beside(path: &Path) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(".timeline-")
            .permissions(fs::Permissions::from_mode(0o666));
        let file = builder.tempfile_in(path.parent().unwrap_or(path))?;
        Ok(Self {
            file,
            end: 0.into(),
        })
    }

    /// Moves the pages that the tree can spare to the file.
    pub fn store<T: Item>(&self, tree: &mut Tree<T>, is_finished: bool) -> io::Result<()> {
        let mut pages = tree.spare_pages(is_finished);
        let mut buffer = Vec::with_capacity(pages.len() << 11);
        let mut places = Vec::new();
        for page in &pages {
            if let Content::Held(bytes) = &page.content {
                places.push(Place {
                    offset: buffer.len() as u64,
                    bytes: bytes.len() as u32,
                    checksum: xxh3_64(bytes) as u32,
                });
                buffer.extend_from_slice(bytes);
            }
        }
        let start = self.end.fetch_add(buffer.len() as u64, Relaxed);
        for (page, place) in pages.iter_mut().zip(places) {
            page.content = Content::Stored(Place {
                offset: start + place.offset,
                ..place
            });
        }
        self.file.as_file().write_all_at(&buffer, start)
    }

    pub fn finish(self, path: &Path, fingerprint: u64, trees: &Trees) -> io::Result<Pages> {
        let mut out = vec![u8::from(trees.is_run_damaged)];
        write_tree(&trees.messages, &mut out);
        trees
            .traces
            .iter()
            .for_each(|tree| write_tree(tree, &mut out));
        let footer = [MAGIC, fingerprint, out.len() as u64, xxh3_64(&out)];
        out.extend_from_slice(footer.map(u64::to_le_bytes).as_flattened());
        self.file
            .as_file()
            .write_all_at(&out, self.end.into_inner())?;
        Ok(Pages {
            file: self.file.persist(path)?,
            path: path.to_owned(),
            is_spoilt: false.into(),
        })
    }
}
