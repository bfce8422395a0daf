//! Sets: values, ranges, and texts with sets inside.

use pilothouse_format::text;

use crate::error::{Fault, grouped};
use crate::escapes::{self, Letter, trim};
use crate::{MAX_DEPTH, MAX_VALUES, Value, decimal};

/// Of all the texts in a set.
const MAX_BYTES: usize = 64 << 20;

/// The set that `letters` start with, and what follows it.
pub fn read(letters: &[Letter], depth: usize) -> Result<(Vec<Value>, &[Letter]), Fault> {
    if depth == MAX_DEPTH {
        return Err(Fault::new(
            format!("sets are nested more than {MAX_DEPTH} deep"),
            "write `\\{` for a brace in a text",
        ));
    }
    let (mut items, mut open, mut start) = (Vec::new(), 0, 1);
    for (at, letter) in letters.iter().enumerate() {
        if open == 1 && (letter.is(',') || letter.is('}')) {
            items.push(trim(&letters[start..at]));
            start = at + 1;
        }
        open += i32::from(letter.is('{')) - i32::from(letter.is('}'));
        if open == 0 {
            return Ok((values(&items, depth)?, &letters[start..]));
        }
    }
    Err(Fault::new(
        "a `{` is never closed",
        "end the set with `}`, on the same line",
    ))
}

fn values(items: &[&[Letter]], depth: usize) -> Result<Vec<Value>, Fault> {
    let (mut values, mut bytes) = (Vec::new(), 0);
    for item in items {
        let more = expand(item, depth)?;
        bytes += bytes_of(&more);
        values.extend(more);
        check_size(values.len(), bytes)?;
    }
    // An empty text is a value among texts, as in `{-g,}`. Among numbers it is a slip.
    let is_empty = |value: &Value| value.text().is_empty();
    if values.iter().all(is_empty) {
        return Err(Fault::new(
            "a set is empty",
            "give it values, as in `{1, 2, 4}` or `{1:8}`",
        ));
    }
    if values.iter().any(is_empty) && values.iter().all(|it| is_empty(it) || it.is_number()) {
        return Err(Fault::new(
            "a value is missing in a set of numbers",
            "remove the comma that is too many",
        ));
    }
    Ok(values)
}

fn expand(item: &[Letter], depth: usize) -> Result<Vec<Value>, Fault> {
    let brace = |letters: &[Letter]| letters.iter().position(|it| it.is('{'));
    if brace(item).is_none() && is_range(item) {
        let texts = decimal::range(&escapes::text(item))?;
        return Ok(texts
            .into_iter()
            .map(|text| Value::new(text, None))
            .collect());
    }
    let (mut values, mut rest, mut sets) = (vec![Value::new(String::new(), None)], item, 0);
    while let Some(at) = brace(rest) {
        let before = &escapes::text(&rest[..at]);
        let (inner, after) = read(&rest[at..], depth + 1)?;
        let count = values.len() * inner.len();
        check_size(
            count,
            bytes_of(&values) * inner.len()
                + bytes_of(&inner) * values.len()
                + before.len() * count,
        )?;
        let pairs = values
            .iter()
            .flat_map(|it| inner.iter().map(move |inner| (it, inner)));
        let join = |(it, inner): (&Value, &Value)| {
            Value::new(
                format!("{it}{before}{inner}"),
                inner.number().filter(|_| sets == 0),
            )
        };
        (values, rest) = (pairs.map(join).collect(), after);
        sets += 1;
    }
    let end = escapes::text(rest);
    check_size(values.len(), bytes_of(&values) + end.len() * values.len())?;
    Ok(values
        .iter()
        .map(|it| Value::new(format!("{it}{end}"), it.number()))
        .collect())
}

/// `1:x` and `a:z` are meant as ranges, if wrong ones. `node:4` is a text.
fn is_range(item: &[Letter]) -> bool {
    let parts: Vec<_> = item.split(|it| it.is(':')).map(trim).collect();
    parts.len() > 1
        && (parts.iter().all(|part| part.len() <= 1)
            || parts[0].is_empty()
            || text::number(&escapes::text(parts[0])).is_some())
}

fn bytes_of(values: &[Value]) -> usize {
    values.iter().map(|value| value.text().len()).sum()
}

fn check_size(count: usize, bytes: usize) -> Result<(), Fault> {
    if count <= MAX_VALUES && bytes <= MAX_BYTES {
        return Ok(());
    }
    let fix = format!(
        "a set holds at most {} values and {} MiB",
        grouped(MAX_VALUES),
        MAX_BYTES >> 20
    );
    Err(Fault::new(
        format!("a set has {} values or more", grouped(count)),
        fix,
    ))
}
