//! Lists of a run's blocks. All but the end of a long one lies in a temporary file, so that a longer
//! trace takes no more memory.

use std::fs::File;
use std::os::unix::fs::FileExt;

use pilothouse_format::run::Block;

const BLOCKS_IN_A_PAGE: usize = 32;
const PAGE_BYTES: usize = BLOCKS_IN_A_PAGE * Block::NOTE_BYTES;

/// One thread's blocks of one kind.
#[derive(Default)]
pub struct Blocks {
    /// Where its pages are in the file. Their blocks have the descriptor of the first of `held`.
    pages: Vec<u64>,
    held: Vec<Block>,
}

impl Blocks {
    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }
}

#[derive(Default)]
pub struct Shelf {
    file: Option<File>,
    bytes: u64,
}

impl Shelf {
    /// Blocks that cannot be stored stay in memory.
    pub fn push(&mut self, list: &mut Blocks, block: Block) {
        let is_alike = |it: &Block| it.descriptor.id == block.descriptor.id;
        if list.held.len() == BLOCKS_IN_A_PAGE
            && list.held.iter().all(is_alike)
            && let Some(page) = self.store(&list.held)
        {
            list.pages.push(page);
            list.held.clear();
        }
        // Of many threads, most have only one block of a kind.
        list.held.reserve_exact(usize::from(list.held.is_empty()));
        list.held.push(block);
    }

    fn store(&mut self, blocks: &[Block]) -> Option<u64> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile().ok()?),
        };
        let (notes, page) = (
            Vec::from_iter(blocks.iter().map(Block::to_note)),
            self.bytes,
        );
        file.write_all_at(notes.as_flattened(), page).ok()?;
        self.bytes += PAGE_BYTES as u64;
        Some(page)
    }

    pub fn read<'a>(&'a self, list: &'a Blocks) -> Reader<'a> {
        Reader {
            shelf: self,
            list,
            next: 0,
            page: Vec::new(),
        }
    }
}

/// Gives a list's blocks in their order, with `None` for each that cannot be read back.
pub struct Reader<'a> {
    shelf: &'a Shelf,
    list: &'a Blocks,
    next: usize,
    page: Vec<[u8; Block::NOTE_BYTES]>,
}

impl Iterator for Reader<'_> {
    type Item = Option<Block>;

    fn next(&mut self) -> Option<Option<Block>> {
        let (Blocks { pages, held }, at) = (self.list, self.next);
        self.next += 1;
        let Some(&page) = pages.get(at / BLOCKS_IN_A_PAGE) else {
            let block = held.get(at - pages.len() * BLOCKS_IN_A_PAGE)?;
            return Some(Some(block.clone()));
        };
        if at.is_multiple_of(BLOCKS_IN_A_PAGE) {
            self.page.resize(BLOCKS_IN_A_PAGE, [0; _]);
            let read = |file: &File| file.read_exact_at(self.page.as_flattened_mut(), page).ok();
            if self.shelf.file.as_ref().and_then(read).is_none() {
                self.page.clear();
            }
        }
        let note = self.page.get(at % BLOCKS_IN_A_PAGE);
        Some(note.and_then(|note| Block::from_note(note, &held[0].descriptor)))
    }
}
