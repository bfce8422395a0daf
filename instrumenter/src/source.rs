//! Which files are C or Fortran, and what a glance at their text tells.

use std::ffi::OsStr;
use std::path::Path;
use std::{fs, io};

use pilothouse_format::text::without_bom;
use pilothouse_format::unit::Language;

use crate::arguments::Argument;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceKind {
    pub language: Language,
    /// Whether the compiler runs the C preprocessor over it, unless a flag says otherwise.
    pub preprocess: bool,
}

impl SourceKind {
    /// What a compiler takes `path` for, after `-x LANGUAGE` or by its suffix.
    pub fn of(path: &Path, language: Option<&OsStr>) -> Option<Self> {
        let (language, preprocess) = match language {
            Some(language) => match language.to_str()? {
                "c" => (Language::C, true),
                "cpp-output" => (Language::C, false),
                "f77" | "f95" => (Language::Fortran, false),
                "f77-cpp-input" | "f95-cpp-input" => (Language::Fortran, true),
                _ => return None,
            },
            None => match path.extension()?.to_str()? {
                "c" => (Language::C, true),
                "i" => (Language::C, false),
                "f" | "for" | "ftn" | "f90" | "f95" | "f03" | "f08" => (Language::Fortran, false),
                "F" | "FOR" | "FTN" | "F90" | "F95" | "F03" | "F08" | "fpp" | "FPP" => {
                    (Language::Fortran, true)
                }
                _ => return None,
            },
        };
        Some(Self {
            language,
            preprocess,
        })
    }
}

pub fn contains(text: &[u8], part: &str) -> bool {
    memchr::memmem::find(text, part.as_bytes()).is_some()
}

/// The line `# 1 "path"`.
pub fn line_marker(path: &[u8]) -> Vec<u8> {
    let mut marker = b"# 1 \"".to_vec();
    for &byte in path {
        match byte {
            b'"' | b'\\' => marker.extend([b'\\', byte]),
            b'\n' => marker.extend(b"\\n"),
            _ => marker.push(byte),
        }
    }
    marker.extend(b"\"\n");
    marker
}

/// The text of `source`, which lies at `location` and is not to be preprocessed.
pub fn read_unpreprocessed(
    location: &Path,
    source: &Argument,
    kind: SourceKind,
) -> io::Result<Vec<u8>> {
    let own = fs::read(location)?;
    let mut text = Vec::new();
    if kind.language == Language::C && !starts_with_marker(&own) {
        text = line_marker(source.words[0].as_encoded_bytes());
    }
    text.extend(without_bom(&own));
    Ok(text)
}

fn starts_with_marker(text: &[u8]) -> bool {
    matches!(text, [b'#', b' ', b'0'..=b'9', ..])
}

/// Whether a line of this Fortran text starts a module or a submodule.
pub fn defines_module(text: &[u8]) -> bool {
    without_bom(text).split(|&byte| byte == b'\n').any(|line| {
        let letters = line.iter().filter(|byte| !byte.is_ascii_whitespace());
        let start: Vec<u8> = letters.take(9).map(u8::to_ascii_lowercase).collect();
        start.starts_with(b"module") || start == b"submodule"
    })
}
