//! Values that are read from what a program prints or writes.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use pilothouse_expression::unquoted;
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

/// A longer line is looked at in pieces.
const LONGEST_LINE: u64 = 1 << 20;
const LONGEST_VALUE: usize = 1000;

/// A number as C or Fortran prints it, or else a word.
const VALUE: &str = concat!(
    r"[\s=:]*([-+]?\d?\.\d+[-+]\d{3}\b",
    r"|[-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?|[^\s=:,;][^\s,;]*)"
);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub name: String,
    /// In the experiment's working folder. Without one, what the program printed.
    pub file: Option<String>,
    /// Its first group, or else all that it matches, is the value.
    pattern: String,
}

impl Output {
    /// Reads `NAME [from FILE] [after TEXT | matching REGEX]`. The error is a problem and its fix.
    pub fn parse(text: &str) -> Result<Self, (String, String)> {
        let wrong = |problem: String| {
            let forms = "write `output NAME [from FILE] [after TEXT | matching REGEX]`, \
                         such as `output error after \"L2 norm\"`";
            (problem, forms.to_owned())
        };
        let (name, mut rest) = first_word(text);
        let is_in_name = |it: char| it.is_alphanumeric() || "_-.".contains(it);
        if name.is_empty() || !name.chars().all(is_in_name) {
            return Err(wrong(format!("`{name}` is no name for an output")));
        }
        let mut file = None;
        if let ("from", after) = first_word(rest) {
            let (path, after) = first_word(after);
            if path.is_empty() {
                return Err(wrong("`from` lacks its file".into()));
            }
            (file, rest) = (Some(path.to_owned()), after);
        }
        let (how, what) = first_word(rest);
        let pattern = match (how, unquoted(what)) {
            ("", _) => format!(
                r"(?i)(?:^|\W){}(?:\s*[=:]|\s+(?:is\s)?){VALUE}",
                bytes_of(name)
            ),
            ("after" | "matching", "") => return Err(wrong(format!("`{how}` lacks its text"))),
            ("after", label) => {
                // Fortran pads what it prints.
                let words: Vec<_> = label.split_whitespace().map(bytes_of).collect();
                words.join(r"\s+") + VALUE
            }
            ("matching", pattern) => pattern.to_owned(),
            _ => return Err(wrong(format!("unknown word `{how}`"))),
        };
        if let Err(error) = compile(&pattern) {
            let error = error.to_string();
            let reason = error.lines().last().unwrap_or_default();
            let reason = reason.trim_start_matches("error: ");
            return Err(wrong(format!("the regular expression is wrong: {reason}")));
        }
        let name = name.to_owned();
        Ok(Self {
            name,
            file,
            pattern,
        })
    }

    /// The last value in the text.
    pub fn find(&self, text: impl Read) -> Option<String> {
        let pattern = compile(&self.pattern).ok()?;
        let (mut text, mut line, mut last) = (BufReader::new(text), Vec::new(), None);
        while (&mut text)
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut line)
            .ok()?
            > 0
        {
            if let Some(groups) = pattern.captures_iter(line.trim_ascii_end()).last() {
                let value = groups.get(1).or(groups.get(0))?.as_bytes().trim_ascii();
                let value = String::from_utf8_lossy(&value[..value.len().min(LONGEST_VALUE)]);
                last = Some(value.replace('\0', ""));
            }
            line.clear();
        }
        last.as_deref().map(with_exponent_letter)
    }

    pub(crate) fn read(&self, work: &Path, printed: [&Path; 2]) -> Option<String> {
        // Opening a pipe would wait for ever.
        let find = |path: &Path| path.is_file().then(|| self.find(File::open(path).ok()?))?;
        match &self.file {
            Some(file) => find(&work.join(file)),
            None => printed.into_iter().find_map(find),
        }
    }
}

/// Fortran's `E` format drops its letter before an exponent of three digits: `0.12+105`.
fn with_exponent_letter(value: &str) -> String {
    let parts = value.split_at_checked(value.len().saturating_sub(4));
    let (digits, exponent) = parts.unwrap_or_default();
    let spelled = format!("{digits}E{exponent}");
    let lacks_letter = digits.contains('.') && exponent.starts_with(['-', '+']);
    match lacks_letter && spelled.parse::<f64>().is_ok() {
        true => spelled,
        false => value.to_owned(),
    }
}

fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).unicode(false).build()
}

/// A pattern for just this text.
fn bytes_of(text: &str) -> String {
    let escaped = |byte: u8| match byte.is_ascii_alphanumeric() {
        true => char::from(byte).to_string(),
        false => format!(r"\x{byte:02x}"),
    };
    text.bytes().map(escaped).collect()
}

/// The first word, which may be in quotes, and the rest.
pub(crate) fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    let quoted = ['"', '\''].map(|quote| text.strip_prefix(quote)?.split_once(quote));
    let parted = quoted.into_iter().flatten().next();
    let (word, rest) = parted
        .or_else(|| text.split_once(char::is_whitespace))
        .unwrap_or((text, ""));
    (word, rest.trim_start())
}
