//! The expression language. An expression is compiled once and evaluated often; it can do no I/O,
//! and its length, depth, steps and memory are limited.
//!
//! Rhai parses it, and runs all but plain formulas. Its spelling and arithmetic are those of a formula
//! on paper, which Rhai's are not: `1/2` is 0.5, `-2^2` is -4, `and`, `or` and `not` are words, and a
//! number may have a unit (`20 ms`, `3 MB`). `let`, `if`, `while` and `loop` are Rhai's own.

mod arithmetic;
mod engine;
mod error;
mod formula;
mod functions;
mod operators;
mod tokens;
mod translate;
mod value;

use std::ops::Range;

pub use arithmetic::Arithmetic;
pub use error::{Error, nearest};
pub use tokens::quantity;
pub use value::Value;

/// The most bytes in one expression.
pub const MAX_LENGTH: usize = 4096;
/// The deepest nesting of brackets.
pub const MAX_DEPTH: usize = 24;
/// The most steps of one evaluation.
pub const MAX_STEPS: u64 = 20_000;

/// A value that the caller supplies: a name such as `residual.r`, or a call of one of its forms.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub name: String,
    /// `None` for a plain name.
    pub arguments: Option<Vec<Argument>>,
    /// Where the name first stands in the text, in bytes.
    pub at: Range<usize>,
}

/// What stands between the commas of a form, unparsed: `TEXT` or `KEY=TEXT`.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub key: Option<String>,
    pub text: String,
    /// Where `text` stands, in bytes.
    pub at: Range<usize>,
}

impl Argument {
    pub fn unquoted(&self) -> &str {
        unquoted(&self.text)
    }
}

/// `text` without the quotes around it, if it has any.
pub fn unquoted(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

#[derive(Clone, Debug)]
pub struct Expression {
    program: engine::Program,
    inputs: Vec<Input>,
    /// For each input, its place among the values given to `evaluate`.
    places: Vec<usize>,
}

impl Expression {
    /// Compiles an expression over `names`. `evaluate` takes their values in that order. A name
    /// matches in any letter case, unless another matches exactly.
    pub fn compile(text: &str, names: &[impl AsRef<str>]) -> Result<Self, Error> {
        let mut expression = Self::open(text, &[])?;
        let names = || names.iter().map(AsRef::as_ref);
        for (input, place) in expression.inputs.iter().zip(&mut expression.places) {
            let exact = names().position(|name| name == input.name);
            *place = exact
                .or_else(|| names().position(|name| name.eq_ignore_ascii_case(&input.name)))
                .ok_or_else(|| Error::unknown("name", &input.name, input.at.clone(), names()))?;
        }
        Ok(expression)
    }

    /// Compiles an expression over whatever names it uses. `evaluate` takes a value for each of
    /// `inputs`. A call of one of `forms` is an input too, whose arguments are the caller's to
    /// read. A form named like a function, such as `max`, applies where it has one argument
    /// without a key.
    pub fn open(text: &str, forms: &[&str]) -> Result<Self, Error> {
        Self::open_in(Arithmetic::Real, text, forms)
    }

    /// As [`open`](Self::open), with another arithmetic.
    pub fn open_in(arithmetic: Arithmetic, text: &str, forms: &[&str]) -> Result<Self, Error> {
        if text.len() > MAX_LENGTH {
            let message = format!("the expression is longer than {MAX_LENGTH} bytes");
            return Err(Error::new(0..0, message).with_fix("give its parts names of their own"));
        }
        let translation = translate::translate(&tokens::read(text, forms)?, forms)?;
        Ok(Self {
            program: engine::Program::compile(&translation, text, arithmetic)?,
            places: (0..translation.inputs.len()).collect(),
            inputs: translation.inputs,
        })
    }

    /// What the expression reads, each once, in the order of first use.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    pub fn evaluate<V: Clone + Into<Value>>(&self, values: &[V]) -> Result<Value, Error> {
        let input = |index: usize| Some(values.get(self.places[index])?.clone().into());
        let formula = self.program.formula.as_ref();
        if let Some(value) = formula.and_then(|formula| formula.value(&input)) {
            return Ok(value);
        }
        let value = |(input, &place): (&Input, &usize)| match values.get(place) {
            Some(value) => Ok(value.clone().into()),
            None => Err(Error::new(
                input.at.clone(),
                format!("`{}` has no value", input.name),
            )),
        };
        (self.program).run(self.inputs.iter().zip(&self.places).map(value))
    }

    /// Evaluates a condition.
    pub fn holds<V: Clone + Into<Value>>(&self, values: &[V]) -> Result<bool, Error> {
        match self.evaluate(values)? {
            Value::Logical(holds) => Ok(holds),
            other => {
                let message = format!("this gives {}, not true or false", other.kind());
                Err(Error::new(0..0, message).with_fix("compare it with something, as in x > 0"))
            }
        }
    }

    /// Evaluates to a number. True counts as 1 and false as 0.
    pub fn real<V: Clone + Into<Value>>(&self, values: &[V]) -> Result<f64, Error> {
        (self.evaluate(values)?.to_real())
            .ok_or_else(|| Error::new(0..0, "this gives a text, not a number"))
    }
}
