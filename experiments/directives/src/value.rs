//! One value of a parameter.

use std::fmt;

use pilothouse_format::text;
use serde::{Serialize, Serializer};

use crate::decimal::is_padded;

/// In JSON it is a number if it reads as one, and else a text.
#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    text: String,
    number: Option<f64>,
}

impl Value {
    pub(crate) fn new(text: String, number: Option<f64>) -> Self {
        Self {
            number: text::number(&text).or(number),
            text,
        }
    }

    /// What goes into the files.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What it is as a number. For a text with one inner set, as in `-n {1:4}`, it is that set's number.
    pub fn number(&self) -> Option<f64> {
        self.number
    }

    /// Whether all of its text is a number.
    pub fn is_number(&self) -> bool {
        text::number(&self.text).is_some()
    }

    pub(crate) fn operand(&self) -> pilothouse_expression::Value {
        match (self.text.parse::<i64>(), text::number(&self.text)) {
            (Ok(whole), _) => whole.into(),
            (_, Some(real)) => real.into(),
            _ => pilothouse_expression::unquoted(&self.text).into(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.text.fmt(out)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let is_too_long = self.text.bytes().all(|it| it.is_ascii_digit());
        match self.text.parse() {
            _ if is_padded(&self.text) => out.serialize_str(&self.text),
            Ok(whole) => out.serialize_i64(whole),
            Err(_) => match self.number.filter(|_| !is_too_long && self.is_number()) {
                Some(real) => out.serialize_f64(real),
                None => out.serialize_str(&self.text),
            },
        }
    }
}
