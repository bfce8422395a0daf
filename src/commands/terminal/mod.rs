//! What commands share to print for people: tables, quantities, progress and safe text.

pub mod histogram;
pub mod table;

use std::fmt::Write;
use std::time::{Duration, Instant};

use console::Term;
use indicatif::{ProgressBar, ProgressStyle};
pub use pilothouse_analysis::quantities;

const WIDTH_WITHOUT_TERMINAL: usize = 120;
const NARROWEST: usize = 40;

/// The columns that output to `terminal` may take.
pub fn width_of(terminal: &Term) -> usize {
    let from_environment = std::env::var("COLUMNS")
        .ok()
        .and_then(|text| text.parse().ok());
    let measured = terminal
        .size_checked()
        .map(|(_, columns)| usize::from(columns));
    let width = from_environment.filter(|&width| width > 0).or(measured);
    width.unwrap_or(WIDTH_WITHOUT_TERMINAL).max(NARROWEST)
}

/// `text` with everything escaped that would steer a terminal.
pub fn printable(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || reorders {
            result.extend(character.escape_default());
        } else {
            result.push(character);
        }
    }
    result
}

/// An error that may hold a user's text, in lines that are safe to print.
pub fn safe(error: impl ToString) -> anyhow::Error {
    let lines: Vec<_> = error.to_string().lines().map(printable).collect();
    anyhow::anyhow!(lines.join("\n"))
}

/// `text`, made printable and broken at blanks into lines of at most `width` columns. The first line
/// starts with `lead`, and the others with as many blanks. A longer word stays whole.
pub fn paragraph(lead: &str, text: &str, width: usize) -> String {
    let indent = console::measure_text_width(lead);
    let (mut result, mut column) = (lead.to_owned(), indent);
    let text = printable(text);
    for word in words(&text, width.saturating_sub(indent)) {
        let length = console::measure_text_width(word);
        if column > indent && column + 1 + length > width {
            let _ = write!(result, "\n{:indent$}", "");
            column = indent;
        } else if column > indent {
            result.push(' ');
            column += 1;
        }
        result.push_str(word);
        column += length;
    }
    result + "\n"
}

/// A command in backquotes is one word, so that it can be copied, unless it is wider than `room`.
fn words(text: &str, room: usize) -> Vec<&str> {
    let mut quoted = false;
    let breaks = |character| {
        quoted ^= character == '`';
        character == ' ' && !quoted
    };
    let pieces = text.split(breaks).flat_map(|piece| {
        let is_too_wide = console::measure_text_width(piece) > room;
        piece.split(move |character| character == ' ' && is_too_wide)
    });
    pieces.filter(|word| !word.is_empty()).collect()
}

/// `word` as it must be typed to a shell.
pub fn shell_word(word: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || "_-+=/.,:@%".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// A bar on standard error, which appears only on a terminal and only once the work proves long.
pub struct Progress {
    what: &'static str,
    started: Instant,
    bar: Option<ProgressBar>,
}

impl Progress {
    const PATIENCE: Duration = Duration::from_millis(300);

    pub fn new(what: &'static str) -> Self {
        Self {
            what,
            started: Instant::now(),
            bar: None,
        }
    }

    pub fn set(&mut self, done: u64, total: u64) {
        if self.started.elapsed() < Self::PATIENCE {
            return;
        }
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left");
            let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
            ProgressBar::new(total)
                .with_style(style)
                .with_message(self.what)
        });
        bar.set_length(total);
        bar.set_position(done);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
        }
    }
}
