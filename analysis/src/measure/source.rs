//! A file that a user wrote, and errors that point into it.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use pilothouse_expression::{Argument, Error};

use super::models::{Models, OpenModel};

#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    text: String,
    pub(super) models: Option<Models>,
}

/// A piece of a source, and the byte at which it starts.
#[derive(Clone, Copy, Debug)]
pub struct Text<'a> {
    pub text: &'a str,
    pub start: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Problem {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub message: String,
    pub fix: Option<String>,
}

impl Source {
    pub const MAX_BYTES: usize = 256 << 10;

    pub fn new(name: &str, bytes: &[u8]) -> Result<Self, Problem> {
        let text = pilothouse_format::text::decode(bytes);
        let text = text.replace('\t', " ");
        let text = text
            .replace(['“', '”'], "\"")
            .replace(['‘', '’'], "'")
            .replace('−', "-");
        let source = Self {
            name: name.to_owned(),
            text,
            models: None,
        };
        if bytes.len() > Self::MAX_BYTES {
            let message = format!("the file is larger than {} KiB", Self::MAX_BYTES >> 10);
            return Err(source.problem(Error::new(0..0, message)));
        }
        Ok(source)
    }

    /// Lets its expressions call models, whose files are named from `folder`.
    pub fn with_models(self, folder: &Path, open: OpenModel) -> Self {
        let folder = folder.to_owned();
        let models = Some(Models { folder, open });
        Self { models, ..self }
    }

    pub fn whole(&self) -> Text<'_> {
        Text {
            text: &self.text,
            start: 0,
        }
    }

    pub fn line_at(&self, byte: usize) -> usize {
        self.before(byte).matches('\n').count() + 1
    }

    pub fn problem(&self, error: Error) -> Problem {
        let in_line = self.before(error.at.start).rsplit('\n').next();
        Problem {
            file: self.name.clone(),
            line: self.line_at(error.at.start),
            column: in_line.unwrap_or_default().chars().count() + 1,
            message: error.message,
            fix: error.fix,
        }
    }

    fn before(&self, byte: usize) -> &str {
        &self.text[..self.text.floor_char_boundary(byte)]
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            file,
            line,
            column,
            message,
            fix,
        } = self;
        write!(out, "{message}\n  --> {file}:{line}:{column}")?;
        fix.iter().try_for_each(|fix| write!(out, "\n  {fix}"))
    }
}

impl<'a> Text<'a> {
    /// An argument of a form in the expression that starts at `start`.
    pub fn of_argument(argument: &'a Argument, start: usize) -> Self {
        Self {
            text: &argument.text,
            start: start + argument.at.start,
        }
    }

    pub fn at(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error::new(self.at(), message)
    }

    /// The part in this range, without blanks around it.
    pub fn part(self, range: Range<usize>) -> Self {
        let text = self.text[range.clone()].trim_start();
        let start = self.start + range.end - text.len();
        Self {
            text: text.trim_end(),
            start,
        }
    }

    /// The first word, and the rest.
    pub fn word(self) -> (Self, Self) {
        let end = match self.text.chars().next() {
            Some(quote @ ('"' | '\'')) => self.text[1..].find(quote).map(|end| end + 2),
            _ => self.text.find(char::is_whitespace),
        };
        let end = end.unwrap_or(self.text.len());
        (self.part(0..end), self.part(end..self.text.len()))
    }

    pub fn is(self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    pub fn unquoted(self) -> &'a str {
        pilothouse_expression::unquoted(self.text)
    }

    /// Each character outside quotes, with its place and the depth of the brackets around it.
    pub fn outside_quotes(self) -> impl Iterator<Item = (usize, char, i32)> {
        let (mut quote, mut depth) = (None, 0);
        self.text.char_indices().filter_map(move |(at, character)| {
            match (quote, character) {
                (Some(open), _) if open == character => quote = None,
                (Some(_), _) => {}
                (None, '"' | '\'') => quote = Some(character),
                (None, _) => {
                    depth +=
                        i32::from("({".contains(character)) - i32::from(")}".contains(character));
                    return Some((at, character, depth));
                }
            }
            None
        })
    }

    /// Splits at the first of `separators` that is outside quotes and brackets.
    pub fn split_once(self, separators: &[&str]) -> Option<(Self, Self)> {
        let mut outside = self.outside_quotes().filter(|&(.., depth)| depth <= 0);
        outside.find_map(|(at, ..)| {
            let starts = |it: &&&str| {
                (self.text.get(at..at + it.len())).is_some_and(|here| here.eq_ignore_ascii_case(it))
            };
            let after = at + separators.iter().find(starts)?.len();
            Some((self.part(0..at), self.part(after..self.text.len())))
        })
    }

    pub fn split(mut self, separators: &[&str]) -> Vec<Self> {
        let mut parts = Vec::new();
        while let Some((first, rest)) = self.split_once(separators) {
            parts.push(first);
            self = rest;
        }
        parts.push(self);
        parts.retain(|part| !part.text.is_empty());
        parts
    }
}
