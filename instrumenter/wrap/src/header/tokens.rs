//! Splits C into tokens.

use std::collections::HashSet;

use pilothouse_format::text::unescaped;

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    /// An index into [`Tokens::files`].
    pub file: usize,
    pub line: usize,
}

#[derive(Default)]
pub struct Tokens<'a> {
    pub tokens: Vec<Token<'a>>,
    pub files: Vec<String>,
    /// Each file, and one that it includes.
    pub inclusions: HashSet<(String, String)>,
}

pub fn is_word(text: &str) -> bool {
    text.starts_with(|first: char| is_in_word(first) && !first.is_ascii_digit())
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '$') || !character.is_ascii()
}

/// The tokens of one line without comments, each a slice of it. Operators come as single
/// characters, and a number may come in parts.
pub fn split(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        line = line.trim_start();
        let first = line.chars().next()?;
        let length = if is_in_word(first) {
            line.find(|next| !is_in_word(next)).unwrap_or(line.len())
        } else if matches!(first, '"' | '\'') {
            literal_length(line)
        } else if line.starts_with("...") {
            3
        } else {
            1
        };
        let token;
        (token, line) = line.split_at(length);
        Some(token)
    })
}

/// Of the literal that `text` starts with. One that is not closed ends with its line.
pub fn literal_length(text: &str) -> usize {
    let (bytes, mut is_escaped) = (text.as_bytes(), false);
    for (at, &byte) in bytes.iter().enumerate().skip(1) {
        match byte {
            b'\n' => return at,
            _ if byte == bytes[0] && !is_escaped => return at + 1,
            _ => is_escaped = byte == b'\\' && !is_escaped,
        }
    }
    bytes.len()
}

impl<'a> Tokens<'a> {
    pub fn of(preprocessed: &'a str) -> Self {
        let mut all = Self {
            files: vec![String::new()],
            ..Self::default()
        };
        let (mut file, mut line) = (0, 1);
        for text in preprocessed.lines() {
            let Some(directive) = text.trim_start().strip_prefix('#') else {
                let tokens = split(text).map(|text| Token { text, file, line });
                all.tokens.extend(tokens);
                line = line.saturating_add(1);
                continue;
            };
            let words: Vec<&str> = split(directive).collect();
            let number = words.first().and_then(|word| word.parse().ok());
            let (Some(number), Some(name)) = (number, words.get(1)) else {
                line = line.saturating_add(1);
                continue;
            };
            let name = unquote(name);
            if words.get(2) == Some(&"1") {
                all.inclusions
                    .insert((all.files[file].clone(), name.clone()));
            }
            (file, line) = (all.files.len(), number);
            all.files.push(name);
        }
        all
    }
}

pub fn unquote(literal: &str) -> String {
    let inner = literal.strip_prefix('"').unwrap_or(literal);
    unescaped(inner.strip_suffix('"').unwrap_or(inner).as_bytes())
}
