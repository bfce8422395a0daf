//! Applies the edits. Every character of the user's keeps its line number and its column.

use std::io::Write;

use pilothouse_format::text::BYTE_ORDER_MARK;

use super::edit::{Change, Edit, NewLine, Place};
use crate::options::{Form, Options};
use crate::read::source::{LineKind, Source};
use crate::read::{fixed_form, indentation};

/// New lines stay within this many columns, whatever the form.
pub const NEW_LINE_WIDTH: usize = 72;

/// A new line that starts so is a directive, of any length.
pub const OPENMP: &str = "!$omp ";

struct Renderer<'a> {
    source: &'a Source,
    options: &'a Options,
    output: Vec<u8>,
    ending: &'static [u8],
    /// The file and number that the compiler will give to the next line.
    next: Option<(usize, u32)>,
}

/// What is left to write of a line that is being cut up.
struct Rest {
    line: usize,
    text: Vec<u8>,
    /// The offset in the user's line at which `text` starts to follow it, and that in `text`.
    from: (usize, usize),
    /// What must be added to an offset in `text` to get its column, because of a tab.
    shift: usize,
    sentinel: &'static [u8],
}

pub fn render(source: &Source, options: &Options, edits: Vec<Edit>, original: &[u8]) -> Vec<u8> {
    if edits.is_empty() && options.readable {
        return original.to_vec();
    }
    // An included file is copied in only if it, or one that it includes, changes.
    let mut copied = vec![false; source.inclusions.len()];
    copied[0] = true;
    for edit in &edits {
        let mut inclusion = source.lines[edit.line].inclusion;
        while !std::mem::replace(&mut copied[inclusion], true) {
            inclusion = source.inclusions[inclusion];
        }
    }
    let first_line = original.split(|&byte| byte == b'\n').next();
    let is_crlf = options.readable && first_line.is_some_and(|line| line.ends_with(b"\r"));
    let mut renderer = Renderer {
        source,
        options,
        output: Vec::with_capacity(2 * original.len()),
        ending: if is_crlf { b"\r\n" } else { b"\n" },
        next: None,
    };
    if options.readable && original.starts_with(BYTE_ORDER_MARK) {
        renderer.output.extend(BYTE_ORDER_MARK);
    }
    let mut edits = &edits[..];
    for (index, line) in source.lines.iter().enumerate() {
        let own;
        (own, edits) = edits.split_at(edits.iter().take_while(|e| e.line == index).count());
        if copied[line.inclusion] {
            let is_replaced = matches!(line.kind, LineKind::Include(inner) if copied[inner]);
            renderer.line(index, own, is_replaced);
        }
    }
    renderer.output
}

impl Renderer<'_> {
    fn line(&mut self, index: usize, edits: &[Edit], is_replaced: bool) {
        let text = self.source.line(index);
        let mut rest = self.whole(index, edits);
        for edit in edits {
            match (edit.place, &edit.change) {
                (Place::Before, Change::Insert(lines)) => self.insert(lines),
                (Place::At(offset), change) => self.cut(&mut rest, offset, change),
                _ => {}
            }
        }
        if self.source.lines[index].kind == LineKind::Marker {
            self.output.extend([text, self.ending].concat());
            self.next = None;
        } else if !is_replaced && (!rest.text.is_empty() || text.is_empty()) {
            self.write(index, &rest.text);
        }
        for edit in edits {
            if let (Place::After, Change::Insert(lines)) = (edit.place, &edit.change) {
                self.insert(lines);
            }
        }
    }

    fn whole(&self, index: usize, edits: &[Edit]) -> Rest {
        let mut text = self.source.line(index).to_vec();
        for edit in edits {
            if let (Place::At(offset), Change::Overwrite(byte)) = (edit.place, &edit.change) {
                text[offset] = *byte;
            }
        }
        let (shift, is_conditional) = match self.options.form {
            Form::Fixed => {
                let body = fixed_form::fields(&text, self.options).body;
                let shift = fixed_form::BODY_COLUMN.saturating_sub(body.start);
                (shift, text.get(1) == Some(&b'$'))
            }
            Form::Free => (0, text[indentation(&text)..].starts_with(b"!$")),
        };
        Rest {
            line: index,
            text,
            from: (0, 0),
            shift,
            sentinel: if is_conditional { b"!$ " } else { b"" },
        }
    }

    fn cut(&mut self, rest: &mut Rest, offset: usize, change: &Change) {
        let at = offset - rest.from.0 + rest.from.1;
        match change {
            Change::Overwrite(_) => {}
            Change::Insert(lines) => {
                let head = self.split(rest, offset, at, false);
                // Nothing is left of a line that was cut at the same place before.
                if !self.is_empty(&head, rest) {
                    self.write(rest.line, &head);
                }
                self.insert(lines);
            }
            Change::Then => {
                let shift = rest.shift;
                let mut head = self.split(rest, offset, at, false);
                if self.is_empty(&head, rest) {
                    // It goes on with the line before.
                    head = self.continuation(rest.sentinel, b" then");
                } else if head.len() + shift + " then".len() <= self.options.width() {
                    head.extend(b" then");
                } else {
                    self.write_continued(rest.line, head);
                    head = self.continuation(rest.sentinel, b"then");
                }
                self.write(rest.line, &head);
            }
            Change::Wedge(text) => {
                let head = self.split(rest, offset, at, true);
                if !self.is_empty(&head, rest) {
                    self.write_continued(rest.line, head);
                }
                let wedge = self.continuation(rest.sentinel, text.as_bytes());
                self.write_continued(rest.line, wedge);
            }
            Change::Clauses(clauses) => self.clauses(rest, at, clauses),
        }
    }

    /// Takes off what comes before `at`, and leaves the rest as a line of its own.
    fn split(&self, rest: &mut Rest, offset: usize, at: usize, continues: bool) -> Vec<u8> {
        let mut start = match continues {
            true => self.continuation(rest.sentinel, b""),
            false => rest.sentinel.to_vec(),
        };
        let column = at + rest.shift;
        if continues && self.options.form == Form::Free {
            // Blanks after the `&` would part the text from what it continues.
            start.pop();
            start.resize(start.len().max(column.saturating_sub(1)), b' ');
            start.push(b'&');
        }
        start.resize(start.len().max(column), b' ');
        (rest.from, rest.shift) = ((offset, start.len()), 0);
        start.extend(&rest.text[at..]);
        let mut head = std::mem::replace(&mut rest.text, start);
        head.truncate(at);
        head.truncate(head.trim_ascii_end().len());
        head
    }

    /// Whether `head` holds no code, but at most a sentinel and the mark of a continuation.
    fn is_empty(&self, head: &[u8], rest: &Rest) -> bool {
        match self.options.form {
            Form::Fixed => fixed_form::fields(head, self.options).body.is_empty(),
            Form::Free => {
                let code = &head.trim_ascii()[rest.sentinel.trim_ascii().len()..];
                matches!(code.trim_ascii(), b"" | b"&")
            }
        }
    }

    fn continuation(&self, sentinel: &[u8], text: &[u8]) -> Vec<u8> {
        let mut line = sentinel.to_vec();
        if self.options.form == Form::Fixed {
            line.resize(fixed_form::BODY_COLUMN - 1, b' ');
        }
        [&line, &b"&"[..], text].concat()
    }

    fn write_continued(&mut self, origin: usize, mut text: Vec<u8>) {
        if self.options.form == Form::Free {
            text.push(b'&');
        }
        self.write(origin, &text);
    }

    /// `at` is the directive's last character.
    fn clauses(&mut self, rest: &mut Rest, at: usize, clauses: &[String]) {
        let mut line = std::mem::take(&mut rest.text);
        let is_free = self.options.form == Form::Free;
        let indent = vec![
            b' ';
            if is_free {
                indentation(&line).min(32)
            } else {
                0
            }
        ];
        let continued = |text: &[u8]| [&indent[..], b"!$omp&", text].concat();
        let mut comment = Vec::new();
        if is_free {
            comment = line.split_off(at + 1);
            comment.drain(
                ..comment
                    .iter()
                    .position(|&b| b == b'!')
                    .unwrap_or(comment.len()),
            );
            if line.len() + " &".len() > self.options.width() {
                let last = line.split_off(at);
                self.write_continued(rest.line, line);
                line = continued(&last);
            }
        }
        for clause in clauses {
            if is_free {
                line.extend(b" &");
                line.append(&mut comment);
            }
            self.write(rest.line, &line);
            line = continued(format!(" {clause}").as_bytes());
        }
        self.write(rest.line, &line);
    }

    fn insert(&mut self, lines: &[NewLine]) {
        for line in lines {
            if line.text.starts_with(OPENMP) {
                self.directive(line);
                continue;
            }
            let mut text = match (line.conditional, self.options.form) {
                (false, _) => String::new(),
                (true, Form::Fixed) => "!$".to_owned(),
                (true, Form::Free) => "!$ ".to_owned(),
            };
            let mut earliest = match self.options.form {
                Form::Fixed => fixed_form::BODY_COLUMN,
                Form::Free => text.len(),
            };
            if let Some(label) = line.label {
                text += &label.to_string();
                earliest = earliest.max(text.len() + 1);
            }
            if earliest + line.text.len() > NEW_LINE_WIDTH {
                self.long_statement(line, format!("{text:earliest$}"));
                continue;
            }
            let latest = NEW_LINE_WIDTH.saturating_sub(line.text.len());
            let column = line.column.min(latest).max(earliest);
            self.write(
                line.origin,
                format!("{text:column$}{}", line.text).as_bytes(),
            );
        }
    }

    /// Breaks a statement outside its names and strings. `start` comes before it.
    fn long_statement(&mut self, line: &NewLine, start: String) {
        let (mut text, mut quote) = (start.into_bytes(), None);
        let is_break = |letter: char| {
            match (quote, letter) {
                (None, '\'' | '"') => quote = Some(letter),
                (Some(open), _) if open == letter => quote = None,
                _ => {}
            }
            quote.is_none() && " ,(%+".contains(letter)
        };
        for piece in line.text.split_inclusive(is_break) {
            if text.len() + piece.len() >= NEW_LINE_WIDTH {
                let next = self.continuation(b"", b"");
                self.write_continued(line.origin, std::mem::replace(&mut text, next));
            }
            text.extend(piece.bytes());
        }
        self.write(line.origin, &text);
    }

    /// Breaks a long directive between names, since one of them may be a macro.
    fn directive(&mut self, line: &NewLine) {
        let indent = match self.options.form {
            Form::Free if line.column + line.text.len() < NEW_LINE_WIDTH => line.column,
            _ => 0,
        };
        let mut text = " ".repeat(indent);
        let is_break = |letter: char| !letter.is_ascii_alphanumeric() && !"_$".contains(letter);
        for piece in line.text.split_inclusive(is_break) {
            if text.len() + piece.len() >= NEW_LINE_WIDTH {
                let full = std::mem::replace(&mut text, "!$omp&".to_owned());
                self.write_continued(line.origin, full.into());
            }
            text += piece;
        }
        self.write(line.origin, text.as_bytes());
    }

    /// Writes a line that has the file and the number of the line `origin`.
    fn write(&mut self, origin: usize, text: &[u8]) {
        let line = &self.source.lines[origin];
        if self.next != Some((line.file, line.number)) && !self.options.readable {
            let _ = write!(self.output, "# {} \"", line.number);
            for &byte in &self.source.files[line.file] {
                if matches!(byte, b'"' | b'\\') {
                    self.output.push(b'\\');
                }
                self.output.push(if byte == b'\n' { b'?' } else { byte });
            }
            self.output.extend(b"\"\n");
        }
        self.output.extend(text);
        self.output.extend(self.ending);
        self.next = Some((line.file, line.number.saturating_add(1)));
    }
}
