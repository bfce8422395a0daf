//! The lines of a file, with those of the files that it includes in their place.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use pilothouse_format::text::without_bom;

use super::preprocessor::{self, Conditionals};
use super::{after_word, fixed_form, indentation};
use crate::options::{Form, Options};

const MAX_INCLUDE_DEPTH: usize = 32;
const MAX_BYTES: usize = 1 << 30;

pub struct Source {
    /// Every line, each followed by a line feed. An offset into it is a position.
    pub text: Vec<u8>,
    pub lines: Vec<Line>,
    /// The names of the user's files. The compiled file is first.
    pub files: Vec<Vec<u8>>,
    /// For each inclusion, the one that holds it. Inclusion 0 is the compiled file.
    pub inclusions: Vec<usize>,
    pub conditionals: Conditionals,
}

pub struct Line {
    pub start: usize,
    /// Before the line's ending.
    pub end: usize,
    pub kind: LineKind,
    pub file: usize,
    pub number: u32,
    pub inclusion: usize,
    /// The arm of a preprocessor conditional that holds the line, or 0.
    pub arm: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineKind {
    Text,
    /// `# 70 "file"`.
    Marker,
    /// Any other line that is the preprocessor's.
    Preprocessor,
    /// Followed by the lines of this inclusion.
    Include(usize),
    MissingInclude,
}

impl Source {
    /// Fails with the reason why the file cannot be probed.
    pub fn load(text: &[u8], options: &Options) -> Result<Self, String> {
        let path = options.path.as_os_str().as_bytes();
        let mut loader = Loader {
            options,
            source: Self {
                text: Vec::with_capacity(text.len() + 1),
                lines: Vec::new(),
                files: Vec::new(),
                inclusions: vec![0],
                conditionals: Conditionals::default(),
            },
            file_indexes: HashMap::new(),
            contents: HashMap::new(),
        };
        loader.read(text, path, 0, 0)?;
        Ok(loader.source)
    }

    pub fn line(&self, index: usize) -> &[u8] {
        &self.text[self.lines[index].start..self.lines[index].end]
    }

    /// The index of the line that holds `position`.
    pub fn line_at(&self, position: usize) -> usize {
        self.lines.partition_point(|line| line.start <= position) - 1
    }

    pub fn file_name(&self, line: usize) -> String {
        String::from_utf8_lossy(&self.files[self.lines[line].file]).into_owned()
    }
}

struct Loader<'a> {
    options: &'a Options,
    source: Source,
    file_indexes: HashMap<Vec<u8>, usize>,
    contents: HashMap<PathBuf, Option<Rc<[u8]>>>,
}

impl Loader<'_> {
    fn read(
        &mut self,
        text: &[u8],
        path: &[u8],
        inclusion: usize,
        depth: usize,
    ) -> Result<(), String> {
        if depth > MAX_INCLUDE_DEPTH {
            return Err(format!(
                "its included files nest too deep: the limit is {MAX_INCLUDE_DEPTH} levels"
            ));
        }
        if self.source.text.len() + text.len() > MAX_BYTES {
            return Err("it is larger than 1 GiB with its included files".to_owned());
        }
        let (mut file, mut number) = (self.file(path), 1_u32);
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            // In the preprocessor's output, the mark comes after some markers.
            let line = without_bom(line);
            let index = self.source.lines.len();
            let arm = self.source.conditionals.current();
            let hidden = self.options.is_raw() && self.source.conditionals.read(line, index);
            let start = self.source.text.len();
            self.source.text.extend_from_slice(line);
            self.source.text.push(b'\n');
            self.source.lines.push(Line {
                start,
                end: start + line.len(),
                kind: LineKind::Text,
                file,
                number,
                inclusion,
                arm,
            });
            number = number.saturating_add(1);
            let mut included = None;
            if let Some((next, name)) = preprocessor::marker(line) {
                number = next;
                file = name.map_or(file, |name| self.file(&name));
                self.source.lines[index].kind = LineKind::Marker;
            } else if hidden || line.starts_with(b"#") {
                self.source.lines[index].kind = LineKind::Preprocessor;
                if self.options.is_raw() && !self.source.conditionals.is_dead() {
                    included = preprocessor::included(line).map(|name| (name, path));
                }
            } else {
                let main = self.options.path.as_os_str().as_bytes();
                included = included_name(line, self.options).map(|name| (name, main));
            }
            if let Some((name, beside)) = included {
                self.include(name, beside, index, depth)?;
            }
        }
        Ok(())
    }

    /// Reads the file `name`, which is looked for beside the file `beside` first.
    fn include(
        &mut self,
        name: &[u8],
        beside: &[u8],
        line: usize,
        depth: usize,
    ) -> Result<(), String> {
        let options = self.options;
        let folder = Path::new(OsStr::from_bytes(beside)).parent();
        let mut folders = folder
            .into_iter()
            .chain(options.include_dirs.iter().map(PathBuf::as_path));
        let found = folders.find_map(|folder| {
            let path = folder.join(OsStr::from_bytes(name));
            let content = self.contents.entry(path.clone()).or_insert_with(|| {
                let location = options.directory.join(&path);
                let content = location.is_file().then(|| std::fs::read(location).ok());
                content.flatten().map(Rc::from)
            });
            Some((content.clone()?, path))
        });
        let Some((content, path)) = found else {
            self.source.lines[line].kind = LineKind::MissingInclude;
            return Ok(());
        };
        let inclusion = self.source.inclusions.len();
        let parent = self.source.lines[line].inclusion;
        self.source.inclusions.push(parent);
        self.source.lines[line].kind = LineKind::Include(inclusion);
        // In a raw file the included lines stay where they are, which makes them an arm of their own.
        if options.is_raw() {
            self.source.conditionals.open(line, false);
        }
        self.read(&content, path.as_os_str().as_bytes(), inclusion, depth + 1)?;
        if options.is_raw() {
            self.source.conditionals.close();
        }
        Ok(())
    }

    fn file(&mut self, name: &[u8]) -> usize {
        let files = &mut self.source.files;
        *self.file_indexes.entry(name.to_vec()).or_insert_with(|| {
            files.push(name.to_vec());
            files.len() - 1
        })
    }
}

/// The file that an `INCLUDE` line names.
fn included_name<'a>(line: &'a [u8], options: &Options) -> Option<&'a [u8]> {
    let skip_blanks = |text: &'a [u8]| &text[indentation(text)..];
    let mut rest = match options.form {
        Form::Fixed => {
            let fields = fixed_form::fields(line, options);
            let is_continuation =
                fields.continues && line[..fields.body.start].starts_with(b"     ");
            (!is_continuation).then(|| &line[..fields.body.end])?
        }
        Form::Free => skip_blanks(line),
    };
    if let [first, b'$', b' ' | b'\t', code @ ..] = rest
        && options.reads_openmp()
        && (*first == b'!' || options.form == Form::Fixed && b"cC*".contains(first))
    {
        rest = code;
    }
    for letter in ["i", "n", "c", "l", "u", "d", "e"] {
        rest = after_word(skip_blanks(rest), letter)?;
    }
    let (quote @ (b'"' | b'\''), rest) = skip_blanks(rest).split_first()? else {
        return None;
    };
    let (name, rest) = rest.split_at(rest.iter().position(|byte| byte == quote)?);
    matches!(skip_blanks(&rest[1..]), [] | [b'!', ..]).then_some(name)
}
