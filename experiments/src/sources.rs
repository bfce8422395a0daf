//! The state of a study's files: its version, and a copy that later edits cannot reach.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use glob::Pattern;
use pilothouse_directives::{File, Study};
use serde::{Deserialize, Serialize};

use crate::error::{OnFile, Result};
use crate::files::{self, Digest};
use crate::results::Results;
use crate::settings::Settings;

/// A larger file is known by its size and time, and not by what it holds.
const LARGEST_HASHED: u64 = 64 << 20;

/// Notes and logs. They are copied, but editing them makes no new version.
const NOTES: [&str; 8] = [
    "*.md",
    "*.log",
    "*.html",
    "*.pdf",
    "*~",
    "README*",
    "nohup.out",
    "slurm-*.out",
];

const SOURCE_ENDINGS: [&str; 22] = [
    "c", "h", "i", "s", "cc", "cpp", "cxx", "hpp", "hh", "cu", "f", "for", "ftn", "fpp", "f77",
    "f90", "f95", "f03", "f08", "inc", "cmake", "rules",
];

pub fn is_source(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    SOURCE_ENDINGS
        .iter()
        .any(|it| ending.eq_ignore_ascii_case(it))
}

/// Whether a pattern names the file, or a folder above it.
fn matches(patterns: &[Pattern], path: &Path) -> bool {
    let is_named = |path: &Path| {
        let name = Path::new(path.file_name().unwrap_or_default());
        patterns
            .iter()
            .any(|it| it.matches_path(path) || it.matches_path(name))
    };
    path.ancestors()
        .filter(|it| it.file_name().is_some())
        .any(is_named)
}

/// The hash of a text without its directives, so that another value in a set changes nothing.
pub fn content_hash(bytes: &[u8]) -> String {
    const MARK: &[u8] = b"pilothouse$";
    if bytes[..bytes.len().min(1024)].contains(&0) {
        return Digest::of(bytes);
    }
    let find = |text: &[u8], what: &[u8]| {
        text.windows(what.len())
            .position(|it| it.eq_ignore_ascii_case(what))
    };
    let mut digest = Digest::default();
    for line in bytes.split(|&byte| byte == b'\n') {
        let Some(start) = line.contains(&b'$').then(|| find(line, MARK)).flatten() else {
            digest.add(line);
            continue;
        };
        let (before, directive) = line.split_at(start);
        let end = match before.trim_ascii_end() {
            [.., b'<', b'!', b'-', b'-'] => find(directive, b"-->"),
            [.., b'(', b'*'] => find(directive, b"*)"),
            [.., b'*'] => find(directive, b"*/"),
            _ => None,
        };
        // A carriage return on its own ends a line too.
        let end = end.or_else(|| find(directive, b"\r"));
        let code = [before, end.map_or(&[][..], |end| &directive[end..])].concat();
        if !matches!(code.trim_ascii(), b"c" | b"C") && code.iter().any(u8::is_ascii_alphanumeric) {
            digest.add(code);
        }
    }
    digest.text()
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Version {
    name: String,
    /// The hash of each file that counts.
    files: BTreeMap<String, String>,
}

impl Version {
    /// A file that tells this version from the present files. One that has merely come or gone does
    /// so only if it is a source: any other is a plot or a table, or the input of a new value.
    fn difference<'a>(&'a self, now: &'a BTreeMap<String, String>) -> Option<&'a String> {
        let differs = |path: &&String| match (self.files.get(*path), now.get(*path)) {
            (Some(then), Some(now)) => then != now,
            _ => is_source(Path::new(path)),
        };
        now.keys().chain(self.files.keys()).find(differs)
    }
}

pub struct Sources {
    /// The same for all states of the files that give the same results.
    pub version: String,
    /// The file that made this version a new one.
    pub changed: Option<String>,
    /// Names the copy: a hash of all that it holds.
    pub name: String,
    files: Vec<Member>,
    versions: Vec<Version>,
}

/// A file of the copy.
struct Member {
    path: PathBuf,
    /// Whether the copy only links to it.
    is_shared: bool,
    size: u64,
}

/// Those of the study's files that go into the copy, with their metadata.
fn members<'a>(
    study: &'a Study,
    settings: &Settings,
    results: &Results,
) -> Vec<(&'a File, fs::Metadata)> {
    let root = &results.record.source;
    let identity = |found: &fs::Metadata| (found.dev(), found.ino());
    let printed_to =
        ["/dev/stdout", "/dev/stderr"].map(|it| fs::metadata(it).ok().as_ref().map(identity));
    let repository = results
        .record
        .repository
        .as_ref()
        .or(settings.repository.as_ref());
    let repository = repository.and_then(|it| root.join(it).canonicalize().ok());
    // CMake's build folders hold the path of the original.
    let caches = study
        .files
        .iter()
        .filter(|it| it.path.ends_with("CMakeCache.txt"));
    let foreign = caches.filter_map(|it| it.path.parent().filter(|it| it.file_name().is_some()));
    let foreign: Vec<_> = foreign.collect();
    let member = |file: &'a File| {
        let path = root.join(&file.path);
        let found = fs::metadata(&path).ok()?;
        let is_left_out = foreign.iter().any(|it| file.path.starts_with(it))
            || !(found.is_file() || found.is_dir())
            || printed_to.contains(&Some(identity(&found)))
            || repository
                .as_ref()
                .is_some_and(|it| is_part_of_database(&path, it))
            || !file.is_varied() && matches(&settings.ignored, &file.path);
        (!is_left_out).then_some((file, found))
    };
    study.files.iter().filter_map(member).collect()
}

impl Sources {
    pub fn read(study: &Study, settings: &Settings, results: &Results) -> Result<Self> {
        let notes: Vec<_> = NOTES.iter().flat_map(|it| Pattern::new(it)).collect();
        let (mut files, mut counted, mut all) = (Vec::new(), BTreeMap::new(), Digest::default());
        for (file, found) in members(study, settings, results) {
            let path = results.record.source.join(&file.path);
            let hash = match found.len() {
                // A link to a folder, which is not entered.
                _ if found.is_dir() => Digest::of(
                    fs::read_link(&path)
                        .on("read", &path)?
                        .as_os_str()
                        .as_bytes(),
                ),
                ..=LARGEST_HASHED => content_hash(&fs::read(&path).on("read", &path)?),
                size => Digest::of(format!("{size} {}", found.mtime())),
            };
            let is_shared =
                found.is_dir() || !file.is_varied() && matches(&settings.shared, &file.path);
            all.add(file.path.as_os_str().as_bytes());
            all.add(format!("{hash} {} {is_shared}", found.mode()));
            if file.is_varied() || !matches(&notes, &file.path) {
                counted.insert(file.path.to_string_lossy().into_owned(), hash);
            }
            files.push(Member {
                path: file.path.clone(),
                is_shared,
                size: found.len(),
            });
        }

        let mut versions: Vec<Version> =
            files::read_json(&versions_file(results)).unwrap_or_default();
        // The oldest that fits, so that `ignore` leads back to what has run.
        let known = versions
            .iter()
            .position(|it| it.difference(&counted).is_none());
        let last = versions.last().filter(|_| known.is_none());
        let changed = last.and_then(|it| it.difference(&counted)).cloned();
        let index = known.unwrap_or_else(|| {
            versions.push(Version {
                name: Digest::of(serde_json::to_vec(&counted).unwrap_or_default()),
                files: BTreeMap::new(),
            });
            versions.len() - 1
        });
        versions[index].files.extend(counted);
        Ok(Self {
            version: versions[index].name.clone(),
            changed,
            name: all.text(),
            files,
            versions,
        })
    }

    /// The size of what each experiment gets a copy of, and the largest such file.
    pub fn bulk(&self) -> Option<(u64, &Path)> {
        let copied = || self.files.iter().filter(|it| !it.is_shared);
        let largest = copied().max_by_key(|it| it.size)?;
        Some((copied().map(|it| it.size).sum(), &largest.path))
    }

    pub fn remember(&self, results: &Results) -> Result<()> {
        files::write_json(&versions_file(results), &self.versions)
    }

    /// Makes the copy, unless it is there, and returns its folder.
    pub fn copy(&self, results: &Results) -> Result<PathBuf> {
        let folder = results.folder.join("sources").join(&self.name);
        if folder.exists() {
            return Ok(folder);
        }
        let partial = folder.with_extension("partial");
        files::remove(&partial)?;
        files::make_folder(&partial)?;
        for Member {
            path, is_shared, ..
        } in &self.files
        {
            let (from, to) = (results.record.source.join(path), partial.join(path));
            files::make_folder(to.parent().unwrap_or(&partial))?;
            match is_shared {
                true => symlink(&from, &to).on("create", &to)?,
                false => crate::site::copy_file(&from, &to)?,
            }
        }
        copy_empty_folders(&results.record.source, &partial);
        fs::rename(&partial, &folder).on("create", &folder)?;
        Ok(folder)
    }
}

/// Builds and programs expect their `obj` and `out` to be there.
fn copy_empty_folders(from: &Path, to: &Path) {
    for entry in fs::read_dir(from).into_iter().flatten().flatten() {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        let is_visible = |name: &String| !name.starts_with('.');
        if !entry.file_type().is_ok_and(|it| it.is_dir()) {
            continue;
        }
        if to.is_dir() {
            copy_empty_folders(&from, &to);
        } else if !files::names_in(&from).iter().any(is_visible) {
            let _ = fs::create_dir(to);
        }
    }
}

/// SQLite keeps its journal beside the file.
fn is_part_of_database(path: &Path, database: &Path) -> bool {
    let rest = path
        .as_os_str()
        .as_bytes()
        .strip_prefix(database.as_os_str().as_bytes());
    matches!(rest, Some(b"" | b"-journal" | b"-wal" | b"-shm"))
}

fn versions_file(results: &Results) -> PathBuf {
    results.folder.join("versions.json")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_follows_a_directive_counts() {
        for (opener, closer) in [("/*", "*/"), ("<!--", "-->"), ("(*", "*)"), ("#", "\r")] {
            let hash = |repeats: u32, size: u32| {
                let text = format!("{opener} pilothouse$ repeat {repeats} {closer} n = {size}");
                content_hash(text.as_bytes())
            };
            assert_eq!(hash(1, 10), hash(2, 10), "{opener}");
            assert_ne!(hash(1, 10), hash(1, 20), "{opener}");
        }
    }
}
