//! A model's file: its text, and the statements in it.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pilothouse_analysis::measure::Source;
use pilothouse_format::text::BYTE_ORDER_MARK;

use crate::syntax::{self, Statement};
use crate::{Error, Problem, Spot};

/// It is always well formed, though its formulas may be wrong.
#[derive(Clone, Debug)]
pub struct Document {
    path: PathBuf,
    text: String,
    statements: Vec<Statement>,
}

/// Reads no more than `most` bytes, and refuses a file that has more.
pub(crate) fn read(path: &Path, most: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|it| it.take(most as u64 + 1).read_to_end(&mut bytes));
    let why = match read {
        Ok(length) if length <= most => return Ok(bytes),
        Ok(_) => io::Error::other(format!("it is larger than {} KiB", most >> 10)),
        Err(why) => why,
    };
    let path = path.into();
    Err(Error::Read { path, why })
}

/// Whether `path` is meant as a model, where it might also be a run.
pub fn is_model_file(path: &Path) -> bool {
    let has_ending = (path.extension()).is_some_and(|it| it.eq_ignore_ascii_case("model"));
    let has_blocks = || Document::open(path).is_ok_and(|(it, _)| !it.statements.is_empty());
    (has_ending && !path.is_dir()) || (path.is_file() && has_blocks())
}

impl Document {
    /// Files that it names are looked for beside `path`.
    pub fn new(path: &Path, text: String) -> Result<Self, Problem> {
        if text.len() > Source::MAX_BYTES {
            let message = format!("the model is larger than {} KiB", Source::MAX_BYTES >> 10);
            return Err(Spot { line: 1, column: 1 }.mistake(message).in_file(path));
        }
        Ok(Self {
            statements: syntax::parse(&text).map_err(|it| it.in_file(path))?,
            path: path.into(),
            text,
        })
    }

    /// Also returns the file's bytes, which [`save`](Self::save) wants back.
    pub fn open(path: &Path) -> Result<(Self, Arc<[u8]>), Error> {
        let bytes = read(path, Source::MAX_BYTES)?;
        let text = pilothouse_format::text::decode(&bytes);
        Ok((Self::new(path, text)?, bytes.into()))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn statements(&self) -> &[Statement] {
        &self.statements
    }

    /// Nested ones too, in the order of their lines.
    pub fn all_statements(&self) -> Vec<&Statement> {
        syntax::flatten(&self.statements)
    }

    pub fn at(&self, line: usize) -> Option<&Statement> {
        self.all_statements().into_iter().find(|it| it.line == line)
    }

    pub(crate) fn beside(&self, name: &str) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(name)
    }

    /// What the file holds now; nothing if it is gone.
    pub fn stored(&self) -> Arc<[u8]> {
        (read(&self.path, Source::MAX_BYTES).unwrap_or_default()).into()
    }

    /// Replaces the file in one step, if it still holds `before`, and returns what it then holds.
    /// It keeps its line ends, its byte order mark and its permissions, and becomes UTF-8.
    pub fn save(&self, before: &[u8]) -> Result<Arc<[u8]>, Error> {
        let mut bytes = Vec::new();
        if before.starts_with(BYTE_ORDER_MARK) {
            bytes.extend(BYTE_ORDER_MARK);
        }
        match before.contains(&b'\r') {
            true => bytes.extend(self.text.replace('\n', "\r\n").bytes()),
            false => bytes.extend(self.text.bytes()),
        }
        let failed = |why| Error::Write {
            path: self.path.clone(),
            why,
        };
        // A link stays a link.
        let target = fs::canonicalize(&self.path).or_else(|_| std::path::absolute(&self.path));
        let target = target.map_err(failed)?;
        let draft = draft(&target, &bytes).map_err(failed)?;
        if *self.stored() != *before {
            return Err(Error::ChangedMeanwhile(self.path.clone()));
        }
        draft.persist(&target).map_err(|it| failed(it.error))?;
        Ok(bytes.into())
    }
}

fn draft(target: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let mut draft = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(target))?;
    if let Ok(metadata) = fs::metadata(target) {
        if metadata.permissions().readonly() || !metadata.is_file() {
            return Err(io::Error::other("it is read-only, or no plain file"));
        }
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    Ok(draft)
}
