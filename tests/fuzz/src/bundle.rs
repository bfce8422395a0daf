//! Several things as one input. Marks part them, so that a mutation which adds or removes bytes
//! spoils one part and not all that follow.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

pub type Mark = [u8; 4];

const FILE: Mark = *b"\xfeFI\xfd";

pub fn split(bytes: &[u8], mark: Mark) -> impl Iterator<Item = &[u8]> {
    let mut rest = Some(bytes);
    std::iter::from_fn(move || {
        let bytes = rest?;
        let at = memchr::memmem::find(bytes, &mark);
        rest = at.map(|at| &bytes[at + mark.len()..]);
        Some(&bytes[..at.unwrap_or(bytes.len())])
    })
}

/// The files of these names. One that is missing is empty.
pub fn of_folder(folder: &Path, names: &[&str]) -> Vec<u8> {
    let read = |name| fs::read(folder.join(name)).unwrap_or_default();
    Vec::from_iter(names.iter().map(read)).join(&FILE[..])
}

/// A folder in which the parts have these names.
pub fn to_folder(bundle: &[u8], names: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in names.iter().zip(split(bundle, FILE)) {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}
