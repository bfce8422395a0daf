//! Finds a source file of a run by the name that a user gives, and its text as it was compiled.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use pilothouse_format::paths::normalized;
use pilothouse_format::records::Record;
use pilothouse_format::run::{OpenError, read_records};
use pilothouse_format::text::without_bom;
use pilothouse_format::unit::Unit;
use xxhash_rust::xxh3::xxh3_64;

use crate::catalog::{Catalog, File};

/// The files whose paths share the longest end with `name`, one for each distinct text. The run may
/// come from another machine, so the folders above need not agree.
pub fn files_named<'a>(catalog: &'a Catalog, name: &Path) -> Vec<&'a File> {
    let name = normalized(name);
    let shared_end = |file: &File| shared_end(&normalized(&file.full_path()), &name);
    let longest = catalog
        .files()
        .map(shared_end)
        .max()
        .filter(|&parts| parts > 0);
    let mut files: Vec<_> = catalog
        .files()
        .filter(|file| Some(shared_end(file)) == longest)
        .collect();
    files.sort_by_key(|&file| (file.hash, file));
    files.dedup_by_key(|file| file.hash);
    files.sort();
    files
}

/// The shortest end of the file's path that no other file of the run has. It holds wherever the
/// source tree is moved to.
pub fn distinctive_end(catalog: &Catalog, file: &File) -> PathBuf {
    let path = normalized(&file.full_path());
    let namesakes = catalog
        .files()
        .filter(|other| other.base_name() == file.base_name());
    let others = namesakes
        .map(|other| normalized(&other.full_path()))
        .filter(|other| *other != path);
    let shared = others
        .map(|other| shared_end(&path, &other))
        .max()
        .unwrap_or(0);
    path.iter()
        .skip(path.iter().count().saturating_sub(shared + 1))
        .collect()
}

/// How many components two paths have in common at their ends.
fn shared_end(a: &Path, b: &Path) -> usize {
    a.iter()
        .rev()
        .zip(b.iter().rev())
        .take_while(|(a, b)| a == b)
        .count()
}

/// The lines of `file`: from the run's copy, or else from the disk if it has not changed since.
pub fn lines_of(run: &Path, file: &File) -> Result<Option<Vec<String>>, OpenError> {
    let mut copy = None;
    read_records(
        run,
        |kind| kind == "source",
        |record| match record {
            Record::Source(source) if source.hash == file.hash => copy = Some(source.text),
            _ => {}
        },
    )?;
    Ok(lines_from(copy, file))
}

/// The same, where the run's copy, if it has one, is at hand.
pub fn lines_from(copy: Option<Vec<u8>>, file: &File) -> Option<Vec<String>> {
    let from_disk = || {
        let path = Some(file.full_path()).filter(|path| path.is_file())?;
        std::fs::read(path)
            .ok()
            .filter(|text| xxh3_64(text) == file.hash)
    };
    copy.or_else(from_disk).map(|text| split_lines(&text))
}

/// Lines end as they do for a compiler: with LF, CRLF or CR. What is not UTF-8 is taken for Latin-1.
fn split_lines(text: &[u8]) -> Vec<String> {
    let text = without_bom(text);
    let mut decoded = String::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        decoded.push_str(chunk.valid());
        decoded.extend(chunk.invalid().iter().copied().map(char::from));
    }
    decoded
        .lines()
        .flat_map(|line| line.split('\r'))
        .map(str::to_owned)
        .collect()
}

/// A recursive build may name two files alike, each from its own folder. This names the files of
/// such units from the folder that they share, as in `a/util.c` and `b/util.c`.
pub fn tell_apart(units: &mut [Unit]) {
    let mut places = HashMap::<String, HashSet<PathBuf>>::new();
    for unit in &*units {
        for file in &unit.files {
            let place = normalized(&Path::new(&unit.directory).join(&file.path));
            places.entry(file.path.clone()).or_default().insert(place);
        }
    }
    let is_unclear = |unit: &&mut Unit| unit.files.iter().any(|file| places[&file.path].len() > 1);
    let unclear: Vec<_> = units.iter_mut().filter(is_unclear).collect();
    let Some(first) = unclear.first() else { return };
    let holds_all = |folder: &&Path| {
        unclear
            .iter()
            .all(|unit| Path::new(&unit.directory).starts_with(folder))
    };
    let shared = Path::new(&first.directory)
        .ancestors()
        .find(holds_all)
        .unwrap_or(Path::new(""))
        .to_owned();
    for unit in unclear {
        let below = Path::new(&unit.directory)
            .strip_prefix(&shared)
            .unwrap_or(Path::new(""));
        for file in &mut unit.files {
            file.path = normalized(&below.join(&file.path))
                .to_string_lossy()
                .into_owned();
        }
        unit.directory = shared.to_string_lossy().into_owned();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_read_as_people_save_them() {
        let lines = split_lines(b"\xef\xbb\xbfa\r\n\r\ncaf\xe9 \xc3\xa9\rlast");
        assert_eq!(lines, ["a", "", "café é", "last"]);
    }
}
