//! Splits bytes, in any encoding, into tokens. Any input gives a result.

use std::collections::HashMap;

use pilothouse_format::text::{unescaped, without_bom};

use super::{HashLine, Keyword, Kind, Place, Source, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage<'a> {
    Preprocessed,
    /// As the user wrote it, in the file of this name.
    Original(&'a str),
}

const OPERATORS: [&[u8]; 22] = [
    b"...", b"<<=", b">>=", b"->", b"++", b"--", b"<<", b">>", b"<=", b">=", b"==", b"!=", b"&&",
    b"||", b"+=", b"-=", b"*=", b"/=", b"%=", b"&=", b"|=", b"^=",
];

/// `bytes` must be shorter than 4 GiB.
pub fn lex<'a>(bytes: &'a [u8], stage: Stage) -> Source<'a> {
    let mut lexer = Lexer {
        source: Source {
            bytes,
            ..Source::default()
        },
        bytes,
        at: bytes.len() - without_bom(bytes).len(),
        place: Place {
            line: 1,
            ..Place::default()
        },
        ..Lexer::default()
    };
    lexer.enter_file(match stage {
        Stage::Preprocessed => String::new(),
        Stage::Original(name) => name.to_owned(),
    });
    lexer.run();
    let mut source = lexer.source;
    settle_keywords(&mut source);
    pair_brackets(&mut source);
    source
}

#[derive(Default)]
struct Lexer<'a> {
    source: Source<'a>,
    bytes: &'a [u8],
    at: usize,
    place: Place,
    include_depth: usize,
    file_indexes: HashMap<String, u32>,
}

impl Lexer<'_> {
    fn run(&mut self) {
        let mut line_is_blank = true;
        while let Some(&byte) = self.bytes.get(self.at) {
            if byte == b'\n' {
                self.advance();
                line_is_blank = true;
            } else if self.skip_space() {
            } else if byte == b'#' && line_is_blank {
                self.hash_line();
            } else {
                line_is_blank = false;
                let (start, place) = (self.at as u32, self.place);
                let kind = self.token(byte);
                self.source.tokens.push(Token {
                    start,
                    end: self.at as u32,
                    place,
                    partner: self.source.tokens.len() as u32,
                    kind,
                });
            }
        }
    }

    fn rest(&self) -> &[u8] {
        &self.bytes[self.at..]
    }

    fn advance(&mut self) {
        if let Some(&byte) = self.bytes.get(self.at) {
            self.place.line = self.place.line.wrapping_add(u32::from(byte == b'\n'));
            self.at += 1;
        }
    }

    fn advance_past(&mut self, end: &[u8]) {
        while !self.rest().is_empty() && !self.rest().starts_with(end) {
            self.advance();
        }
        end.iter().for_each(|_| self.advance());
    }

    fn skip_splice(&mut self) -> bool {
        let found = self.rest().starts_with(b"\\\n") || self.rest().starts_with(b"\\\r\n");
        if found {
            self.advance_past(b"\n");
        }
        found
    }

    /// Skips one blank, comment or spliced line break, if that comes next.
    fn skip_space(&mut self) -> bool {
        match self.rest() {
            [b' ' | b'\t' | b'\r' | 0x0b | 0x0c | 0, ..] => self.at += 1,
            [b'/', b'*', ..] => {
                self.at += 2;
                self.advance_past(b"*/");
            }
            [b'/', b'/', ..] => {
                while !matches!(self.rest(), [] | [b'\n', ..]) {
                    if !self.skip_splice() {
                        self.at += 1;
                    }
                }
            }
            [b'\\', ..] => return self.skip_splice(),
            _ => return false,
        }
        true
    }

    fn token(&mut self, first: u8) -> Kind {
        match self.rest() {
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            [b'"' | b'\'', ..] => self.quoted(first),
            _ if is_name_byte(first) => self.word(),
            _ => self.punctuation(first),
        }
    }

    fn number(&mut self) -> Kind {
        loop {
            self.at += match self.rest() {
                [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => 2,
                [b'\'', next, ..] if next.is_ascii_alphanumeric() => 2,
                [byte, ..] if byte.is_ascii_alphanumeric() || b"._".contains(byte) => 1,
                _ => return Kind::Number,
            };
        }
    }

    /// A quote that is never closed, as in the text under `#if 0`, lasts to the end of its line.
    fn quoted(&mut self, quote: u8) -> Kind {
        self.at += 1;
        loop {
            match *self.rest() {
                [] | [b'\n', ..] => return Kind::Quoted,
                [b'\\', _, ..] => {
                    if !self.skip_splice() {
                        self.at += 2;
                    }
                }
                [byte, ..] => {
                    self.at += 1;
                    if byte == quote {
                        return Kind::Quoted;
                    }
                }
            }
        }
    }

    fn word(&mut self) -> Kind {
        let start = self.at;
        self.at += 1;
        while let [byte, rest @ ..] = self.rest()
            && is_name_byte(*byte)
            && (*byte != b'\\' || matches!(rest, [b'u' | b'U', ..]))
        {
            self.at += 1;
        }
        match (&self.bytes[start..self.at], self.rest()) {
            (b"L" | b"u" | b"U" | b"u8", &[quote @ (b'"' | b'\''), ..]) => self.quoted(quote),
            (b"R" | b"LR" | b"uR" | b"UR" | b"u8R", [b'"', rest @ ..]) => {
                let Some(length) = rest.iter().take(17).position(|&byte| byte == b'(') else {
                    return self.quoted(b'"');
                };
                self.advance_past(&[b")", &rest[..length], b"\""].concat());
                Kind::Quoted
            }
            (word, _) => Keyword::reserved(word).map_or(Kind::Name, Kind::Keyword),
        }
    }

    fn punctuation(&mut self, first: u8) -> Kind {
        let (length, kind) = match self.rest() {
            [b'(' | b')' | b',' | b';' | b'{' | b'}' | b'[' | b']', ..] => (1, Kind::Mark(first)),
            [b'<', b':', ..] => (2, Kind::Mark(b'[')),
            [b':', b'>', ..] => (2, Kind::Mark(b']')),
            [b'<', b'%', ..] => (2, Kind::Mark(b'{')),
            [b'%', b'>', ..] => (2, Kind::Mark(b'}')),
            rest => OPERATORS
                .iter()
                .find(|operator| rest.starts_with(operator))
                .map_or((1, Kind::Mark(first)), |found| {
                    (found.len(), Kind::Operator)
                }),
        };
        self.at += length;
        kind
    }

    fn hash_line(&mut self) {
        let (start, place) = (self.at, self.place);
        let mut end = start;
        while let Some(&byte) = self.rest().first().filter(|&&byte| byte != b'\n') {
            if !self.skip_space() {
                match byte {
                    b'"' | b'\'' => drop(self.quoted(byte)),
                    _ => self.at += 1,
                }
                end = self.at;
            }
        }
        let text = self.bytes[start + 1..end].trim_ascii_start();
        let numbered = text.strip_prefix(b"line").unwrap_or(text);
        if self.line_marker(numbered.trim_ascii_start()).is_none() {
            let line = HashLine {
                bytes: start..end,
                before: self.source.tokens.len(),
                place,
            };
            if text.starts_with(b"pragma") {
                self.source.pragmas.push(line);
            } else {
                self.source.other_hash_lines.push(line);
            }
        }
    }

    /// Follows `LINE "FILE" FLAG...`.
    fn line_marker(&mut self, text: &[u8]) -> Option<()> {
        let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let line: u32 = str::from_utf8(&text[..digits]).ok()?.parse().ok()?;
        // The line break that ends the marker is still to come.
        self.place.line = line.wrapping_sub(1);
        if let Some(rest) = text[digits..].trim_ascii_start().strip_prefix(b"\"")
            && let Some(close) = rest.iter().rposition(|&byte| byte == b'"')
        {
            self.enter_file(unescaped(&rest[..close]));
            let flag = |digit| rest[close..].contains(&digit);
            self.include_depth += usize::from(flag(b'1'));
            self.include_depth = self.include_depth.saturating_sub(usize::from(flag(b'2')));
            self.place.system = flag(b'3');
            self.place.included = self.include_depth > 0;
        }
        Some(())
    }

    fn enter_file(&mut self, name: String) {
        let files = &mut self.source.files;
        self.place.file = *self.file_indexes.entry(name).or_insert_with_key(|name| {
            files.push(name.clone());
            files.len() as u32 - 1
        });
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'\\' | 0x80..)
}

/// The dialect is not known, so what follows `asm` or `inline` tells whether it is a keyword.
fn settle_keywords(source: &mut Source) {
    for at in 0..source.len() {
        if source.kind(at) != Kind::Name {
            continue;
        }
        let Some(keyword) = Keyword::of_some_dialects(source.text(at)) else {
            continue;
        };
        let fits = match source.kind(at + 1) {
            Kind::Mark(b'(') => true,
            Kind::Name | Kind::Keyword(_) => true,
            Kind::Mark(b'*') => keyword.is_specifier() && keyword != Keyword::Typeof,
            _ => false,
        };
        if fits {
            source.tokens[at].kind = Kind::Keyword(keyword);
        }
    }
}

fn pair_brackets(source: &mut Source) {
    let mut open = Vec::new();
    for at in 0..source.len() {
        let opener = match source.kind(at) {
            Kind::Mark(b'(' | b'[' | b'{') => {
                open.push(at);
                continue;
            }
            Kind::Mark(b')') => b'(',
            Kind::Mark(b']') => b'[',
            Kind::Mark(b'}') => b'{',
            _ => continue,
        };
        if let Some(first) = open.pop_if(|&mut first| source.is(first, opener)) {
            source.tokens[first].partner = at as u32;
            source.tokens[at].partner = first as u32;
        } else {
            source.unmatched = source.unmatched.or(Some(source.place(at)));
        }
    }
    source.unmatched = source.unmatched.or(open.last().map(|&at| source.place(at)));
}
