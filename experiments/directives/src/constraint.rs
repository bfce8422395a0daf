//! Conditions on the values of parameters, or on their positions.

use pilothouse_expression::{self as expression, Arithmetic, Expression};
use pilothouse_format::text;

use crate::escapes::{self, Letter};
use crate::{Error, Parameter, Place};

/// Stands before the index of a parameter whose name the expression language could not read.
const STAND_IN: &str = "parameter__";

#[derive(Debug)]
pub struct Constraint {
    pub place: Place,
    expression: Expression,
    is_of_values: bool,
    /// For each of the expression's inputs: its parameter, and what each position stands for.
    inputs: Vec<(usize, Vec<expression::Value>)>,
}

impl Constraint {
    pub fn read(text: &str, place: Place, parameters: &[Parameter]) -> Result<Self, Error> {
        let (kind, condition) = text.split_at(
            text.find(|it: char| !it.is_alphabetic())
                .unwrap_or(text.len()),
        );
        let arithmetic = match kind.to_lowercase().as_str() {
            _ if condition.trim().is_empty() => None,
            "value" => Some(Arithmetic::Decimal),
            "index" => Some(Arithmetic::Whole),
            _ => None,
        };
        let arithmetic = arithmetic.ok_or_else(|| {
            let fix = "write `constraint value A * B <= 64`, or `constraint index A == B`";
            Error::at(
                &place,
                "a constraint needs `value` or `index`, and a condition",
                fix,
            )
        })?;
        let letters = escapes::letters(condition).map_err(|fault| fault.at(&place))?;
        let explain = |error: expression::Error| {
            let fix = error
                .fix
                .unwrap_or_else(|| "write a condition such as `A * B <= 64`".into());
            Error::at(&place, error.message, fix)
        };
        let expression =
            Expression::open_in(arithmetic, &with_stand_ins(&letters, parameters), &[])
                .map_err(explain)?;
        let mut inputs = Vec::new();
        for input in expression.inputs() {
            let names = || parameters.iter().map(|it| it.name.as_str());
            let stood_for = input
                .name
                .strip_prefix(STAND_IN)
                .and_then(|it| it.parse().ok());
            let index = (stood_for.filter(|&it: &usize| it < parameters.len()))
                .or_else(|| names().position(|it| it == input.name))
                .or_else(|| names().position(|it| it.eq_ignore_ascii_case(&input.name)))
                .ok_or_else(|| {
                    explain(expression::Error::unknown(
                        "parameter",
                        &input.name,
                        0..0,
                        names(),
                    ))
                })?;
            let operands = parameters[index]
                .values
                .iter()
                .zip(1_i64..)
                .map(|(value, position)| match arithmetic {
                    Arithmetic::Whole => position.into(),
                    _ => value.operand(),
                });
            inputs.push((index, operands.collect()));
        }
        Ok(Self {
            place,
            expression,
            is_of_values: !matches!(arithmetic, Arithmetic::Whole),
            inputs,
        })
    }

    pub fn parameters(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().map(|input| input.0)
    }

    /// `positions` must reach as far as the last of its parameters.
    pub fn holds(&self, positions: &[u32], parameters: &[Parameter]) -> Result<bool, Error> {
        let operands = self
            .inputs
            .iter()
            .map(|(index, operands)| operands[positions[*index] as usize].clone());
        // A text such as `-n 4` can be compared with another text, and else stands for its number.
        let numbers = self.inputs.iter().map(|(index, operands)| {
            let position = positions[*index] as usize;
            let value = &parameters[*index].values[position];
            match value.number().filter(|_| !value.is_number()) {
                Some(number) if self.is_of_values => number.into(),
                _ => operands[position].clone(),
            }
        });
        self.expression
            .holds(&Vec::from_iter(operands))
            .or_else(|error| (self.expression.holds(&Vec::from_iter(numbers))).map_err(|_| error))
            .map_err(|error| {
                let value = |index: usize| {
                    format!(
                        "{} = {}",
                        parameters[index].name, parameters[index].values[positions[index] as usize]
                    )
                };
                let values: Vec<_> = self.parameters().map(value).collect();
                let problem = match values.is_empty() {
                    true => error.message,
                    false => format!("{}, with {}", error.message, values.join(" and ")),
                };
                let fix = "put a text in quotes, or compare positions with `constraint index`";
                Error::at(
                    &self.place,
                    problem,
                    error.fix.unwrap_or_else(|| fix.into()),
                )
            })
    }
}

/// Any text can name a parameter, such as `-n 4` or `count=4`. One that is a number needs a backslash.
fn with_stand_ins(letters: &[Letter], parameters: &[Parameter]) -> String {
    let is_inside = |it: char| it.is_alphanumeric() || it == '_';
    let names: Vec<Vec<_>> = parameters
        .iter()
        .map(|it| it.name.chars().collect())
        .collect();
    let (mut text, mut at, mut quote) = (String::new(), 0, None);
    while let Some(&letter) = letters.get(at) {
        let stands_here = |&(index, name): &(usize, &Vec<char>)| {
            let Some(here) = letters.get(at..at + name.len()) else {
                return false;
            };
            let touches = |own: char, next: Option<&Letter>| {
                is_inside(own) && next.is_some_and(|it| is_inside(it.it))
            };
            here.iter().map(|letter| &letter.it).eq(name)
                && !touches(name[0], letters[..at].last())
                && !touches(name[name.len() - 1], letters.get(at + name.len()))
                && (here.iter().any(|it| it.is_escaped)
                    || text::number(&parameters[index].name).is_none())
        };
        let longest = names
            .iter()
            .enumerate()
            .filter(stands_here)
            .max_by_key(|it| it.1.len());
        if let Some((index, name)) = longest.filter(|_| quote.is_none()) {
            // A plain name stays, for the sake of messages; but not one that the language has too.
            let own = &parameters[index].name;
            let is_plain = Expression::open(own, &[])
                .is_ok_and(|it| matches!(it.inputs(), [only] if only.name == *own));
            text += &if is_plain {
                own.clone()
            } else {
                format!(" {STAND_IN}{index} ")
            };
            at += name.len();
            continue;
        }
        quote = match quote {
            None if letter.is('"') || letter.is('\'') => Some(letter.it),
            open => open.filter(|&it| it != letter.it),
        };
        text.push(letter.it);
        at += 1;
    }
    text
}
