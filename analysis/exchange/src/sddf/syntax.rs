//! Reads SDDF's descriptors and records. Each ends in `;;`, so a bad one costs only itself.

use std::io::{BufRead, Read};
use std::ops::Range;

use pilothouse_format::text::utf8_or_latin1;
use rustc_hash::FxHashMap;

const LONGEST_STATEMENT: usize = 1 << 24;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Number(f64),
    Text(String),
    List(Vec<f64>),
}

pub struct Record<'a> {
    pub name: &'a str,
    /// The names of its values.
    pub fields: &'a [String],
    pub values: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Text(&'a [u8]),
    Word(&'a [u8]),
    Mark(u8),
}

/// The tokens of one statement. Each is a range of `bytes` with its first character, or 0 for a word.
#[derive(Default)]
struct Statement {
    bytes: Vec<u8>,
    tokens: Vec<(u8, Range<usize>)>,
    line: u64,
}

impl Statement {
    fn add(&mut self, first: u8, bytes: impl IntoIterator<Item = u8>) {
        let start = self.bytes.len();
        self.bytes.extend(bytes);
        self.tokens.push((first, start..self.bytes.len()));
    }

    /// Takes tokens from `rest`, and returns whether they end the statement.
    fn scan(&mut self, rest: &mut &[u8]) -> bool {
        let is_mark = |byte: &u8| b"\"{}[],;:#".contains(byte);
        loop {
            *rest = rest.trim_ascii_start();
            let word = rest
                .iter()
                .take_while(|byte| !byte.is_ascii_whitespace() && !is_mark(byte))
                .count();
            if let Some(word) = rest.split_off(..word).filter(|word| !word.is_empty()) {
                self.add(0, word.iter().copied());
                continue;
            }
            match rest.split_off_first().copied() {
                None => return false,
                Some(b';') if rest.first() == Some(&b';') => {
                    *rest = &rest[1..];
                    return true;
                }
                Some(b'"') => self.add(
                    b'"',
                    std::iter::from_fn(|| match *rest.split_off_first()? {
                        b'"' => None,
                        b'\\' => rest.split_off_first().map(|&byte| match byte {
                            b'n' => b'\n',
                            b'r' => b'\r',
                            b't' => b'\t',
                            other => other,
                        }),
                        byte => Some(byte),
                    }),
                ),
                Some(b',') => {}
                Some(mark) => self.add(mark, []),
            }
        }
    }

    fn tokens(&self) -> impl Iterator<Item = Token<'_>> {
        self.tokens.iter().map(|(first, range)| match first {
            0 => Token::Word(&self.bytes[range.clone()]),
            b'"' => Token::Text(&self.bytes[range.clone()]),
            mark => Token::Mark(*mark),
        })
    }
}

/// Gives `each` every record, or why a statement is none, with its line. Returns the line on which the
/// file is cut off, if it is.
pub fn read(
    input: &mut dyn BufRead,
    mut each: impl FnMut(u64, Result<Record, &'static str>),
) -> Option<u64> {
    let (mut descriptors, mut statement, mut line) =
        (FxHashMap::default(), Statement::default(), Vec::new());
    let mut number = 1;
    loop {
        line.clear();
        let read = input
            .take(LONGEST_STATEMENT as u64)
            .read_until(b'\n', &mut line);
        if line.is_empty() {
            return (read.is_err() || !statement.tokens.is_empty()).then_some(statement.line);
        }
        let mut rest = if number == 1 {
            line.trim_ascii_start()
                .strip_prefix(b"SDDFA")
                .unwrap_or(&line)
        } else {
            &line
        };
        loop {
            if statement.tokens.is_empty() {
                statement.line = number;
            }
            if !statement.scan(&mut rest)
                && statement.bytes.len() + 8 * statement.tokens.len() < LONGEST_STATEMENT
            {
                break;
            }
            let tokens = Vec::from_iter(statement.tokens());
            match &tokens[..] {
                [Token::Mark(b'#'), _, Token::Mark(b':'), rest @ ..] => match descriptor(rest) {
                    Some((name, fields)) => drop(descriptors.insert(name, fields)),
                    None => each(
                        statement.line,
                        Err("it is not a descriptor such as `#1: \"name\" { double \"t\"; };;`"),
                    ),
                },
                [
                    Token::Text(name),
                    Token::Mark(b'{'),
                    rest @ ..,
                    Token::Mark(b'}'),
                ] => each(statement.line, record(&descriptors, name, rest)),
                // The attributes of the file, and commands.
                [] | [Token::Word([b'/', b'*', ..] | [b'%', ..]), ..] => {}
                _ => each(
                    statement.line,
                    Err("it is neither a descriptor nor a record"),
                ),
            }
            statement.tokens.clear();
            statement.bytes.clear();
        }
        number += u64::from(line.ends_with(b"\n"));
    }
}

fn descriptor(mut tokens: &[Token]) -> Option<(String, Vec<String>)> {
    let (mut name, mut fields) = (None, Vec::new());
    loop {
        tokens = match tokens {
            [
                Token::Word(b"//"),
                Token::Text(_),
                Token::Text(_),
                rest @ ..,
            ] => rest,
            [Token::Text(own), Token::Mark(b'{'), rest @ ..] if name.is_none() => {
                name = Some(utf8_or_latin1(own));
                rest
            }
            [Token::Word(_), Token::Text(field), rest @ ..] => {
                fields.push(utf8_or_latin1(field));
                rest
            }
            [Token::Mark(b'}')] => return Some((name?, fields)),
            [Token::Mark(b'[' | b']' | b';'), rest @ ..] => rest,
            _ => return None,
        };
    }
}

fn record<'a>(
    descriptors: &'a FxHashMap<String, Vec<String>>,
    name: &[u8],
    mut tokens: &[Token],
) -> Result<Record<'a>, &'static str> {
    let (name, fields) = descriptors
        .get_key_value(&utf8_or_latin1(name))
        .ok_or("no descriptor before it has its name")?;
    let mut values = Vec::with_capacity(fields.len());
    while !tokens.is_empty() {
        values.push(value(&mut tokens).ok_or("one of its values is no number, text or array")?);
    }
    (values.len() == fields.len())
        .then_some(Record {
            name,
            fields,
            values,
        })
        .ok_or("it has more or fewer values than its descriptor has fields")
}

fn number(word: &[u8]) -> Option<f64> {
    match word {
        [b'\'', letter, b'\''] => Some((*letter).into()),
        _ => str::from_utf8(word).ok()?.parse().ok(),
    }
}

/// An array's stated lengths are not needed, and one of several dimensions becomes flat.
fn value(tokens: &mut &[Token]) -> Option<Value> {
    while let [
        Token::Mark(b'['),
        Token::Word(_),
        Token::Mark(b']'),
        rest @ ..,
    ] = tokens
    {
        *tokens = rest;
    }
    let (mut depth, mut list, mut text) = (0_usize, Vec::new(), None);
    loop {
        match *tokens.split_off_first()? {
            Token::Word(word) if depth == 0 => return number(word).map(Value::Number),
            Token::Word(word) => list.push(number(word)?),
            Token::Text(bytes) => text = text.or_else(|| Some(utf8_or_latin1(bytes))),
            Token::Mark(b'{') => depth += 1,
            Token::Mark(b'}') => depth = depth.checked_sub(1)?,
            Token::Mark(_) => return None,
        }
        if depth == 0 {
            return Some(text.map_or(Value::List(list), Value::Text));
        }
    }
}

impl Value {
    pub fn number(&self) -> Option<f64> {
        let Self::Number(number) = self else {
            return None;
        };
        Some(*number)
    }

    pub fn text(&self) -> Option<&str> {
        let Self::Text(text) = self else { return None };
        Some(text)
    }
}
