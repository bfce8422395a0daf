//! Reads the parameters of runs, and gives them names that a formula can hold.

use pilothouse_analysis::parameters;
use pilothouse_expression::{Expression, nearest};

use crate::curve::Role;
use crate::{Error, Measurement};

/// The parameter that every run has without being given it.
pub const RANKS: &str = "ranks";

/// The time of a run grows at least with this power of its size, however long its start takes.
const LEAST_GROWTH: f64 = 0.05;

/// How many values a message lists.
const FEW: usize = 8;

/// The number that a value spells, Fortran's `1.5d3` included, if a formula can take it.
pub fn number(text: &str) -> Option<f64> {
    let number = parameters::number(text)?;
    (0.0..=1e18).contains(&number).then_some(number.abs())
}

/// `1e3` and `1000` are the same value.
pub fn spelling(text: &str) -> String {
    number(text).map_or_else(|| text.trim().to_owned(), |number| number.to_string())
}

/// As [`parameters::framed`], if a formula can take the number.
fn framed(text: &str) -> Option<(&str, &str, &str)> {
    parameters::framed(text).filter(|it| number(it.1).is_some())
}

/// Where a parameter's values are one text around different numbers, as those of a study's
/// `{-n {1:8}}` are, and `wanted` is none of them, all are reduced to their numbers.
pub fn unframe(runs: &mut [Measurement], name: &str, wanted: &mut String) {
    let values = values_of(&Vec::from_iter(runs.iter()), name);
    let frame = |text| framed(text).map(|(before, _, after)| (before, after));
    let Some(shared) = values.first().and_then(|it| frame(it)) else {
        return;
    };
    let fits = |text| frame(text) == Some(shared);
    let is_new = number(wanted).is_some() || fits(wanted) && !values.contains(wanted);
    if is_new && values.iter().all(|it| fits(it)) {
        let given = runs.iter_mut().flat_map(|run| &mut run.parameters);
        let own = given.filter(|it| it.0 == name).map(|it| &mut it.1);
        for value in own.chain([wanted]) {
            if let Some((_, inside, _)) = framed(value) {
                *value = inside.to_owned();
            }
        }
    }
}

/// `at` with the names as the runs spell them.
pub fn resolve(
    runs: &[Measurement],
    at: &[(String, String)],
) -> Result<Vec<(String, String)>, Error> {
    let known = names(&Vec::from_iter(runs));
    let mut resolved = Vec::<(String, String)>::new();
    for (name, value) in at {
        let is_like = |it: &&&str| identifier(it, &[]).eq_ignore_ascii_case(name);
        let exact = known.iter().find(|it| *it == name);
        let Some(&found) = exact.or_else(|| known.iter().find(is_like)) else {
            let advice = match nearest(name, known.iter().copied()) {
                Some(other) => format!("did you mean `{other}`?"),
                None if known == [RANKS] => {
                    format!("record each run with `pilothouse run --param {name}=VALUE`")
                }
                None => format!("the runs have {}", listed(&known)),
            };
            let name = name.clone();
            return Err(Error::UnknownParameter { name, advice });
        };
        if resolved.iter().any(|(earlier, _)| earlier == found) {
            return Err(Error::Twice(found.to_owned()));
        }
        resolved.push((found.to_owned(), spelling(value)));
    }
    Ok(resolved)
}

pub fn value_of(run: &Measurement, name: &str) -> Option<String> {
    match run.parameters.iter().rfind(|(known, _)| known == name) {
        Some((_, value)) => Some(spelling(value)),
        None => (name == RANKS && run.ranks > 0).then(|| run.ranks.to_string()),
    }
}

/// Each once, in the order of first use.
pub fn names<'a>(runs: &[&'a Measurement]) -> Vec<&'a str> {
    let mut names = Vec::new();
    let given = runs.iter().flat_map(|run| &run.parameters);
    for name in given.map(|(name, _)| name.as_str()).chain([RANKS]) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// Each once: texts, and then numbers by size.
pub fn values_of(runs: &[&Measurement], name: &str) -> Vec<String> {
    let mut values: Vec<_> = runs.iter().filter_map(|run| value_of(run, name)).collect();
    let size = |text: &str| number(text).unwrap_or(-1.0);
    values.sort_by(|a, b| size(a).total_cmp(&size(b)).then(a.cmp(b)));
    values.dedup();
    values
}

pub fn listed(items: &[impl AsRef<str>]) -> String {
    let shown: Vec<_> = items.iter().take(FEW).map(AsRef::as_ref).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// What a formula calls the parameter: `@NX@` is `NX`, `block-size` is `block_size`, and `n=100` is `n`.
pub fn identifier(name: &str, taken: &[String]) -> String {
    let words = name.split(|it: char| !it.is_ascii_alphanumeric());
    let is_word = |it: &&str| !it.bytes().all(|byte| byte.is_ascii_digit());
    let mut word = Vec::from_iter(words.filter(is_word).take(8)).join("_");
    let is_name = |word: &str| {
        let read = Expression::open(word, &[]);
        read.is_ok_and(|it| matches!(it.inputs(), [only] if only.name == word))
    };
    if is_name(name) && !name.contains('.') {
        name.clone_into(&mut word);
    } else if !is_name(&word) {
        word.insert_str(0, "x_");
    }
    while taken.contains(&word) {
        word.push('_');
    }
    word
}

/// How to give this parameter a value, as it is typed in a shell.
pub fn option(name: &str) -> String {
    match name
        .bytes()
        .all(|it| it.is_ascii_alphanumeric() || it == b'_')
    {
        true => format!("--at {name}=VALUE"),
        false if name.contains(['=', '\'']) => format!("--at {}=VALUE", identifier(name, &[])),
        false => format!("--at '{name}=VALUE'"),
    }
}

pub fn role(runs: &[&Measurement], name: &str) -> Role {
    if runs
        .iter()
        .all(|run| value_of(run, name) == value_of(run, RANKS))
    {
        return Role::Ranks;
    }
    let logarithms = |run: &&Measurement| {
        let value = number(&value_of(run, name)?).filter(|&it| it > 0.0)?;
        Some((value.ln(), run.wall_s.ln()))
    };
    let points: Vec<_> = runs.iter().filter_map(logarithms).collect();
    let mean = points.iter().map(|it| it.0).sum::<f64>() / points.len() as f64;
    let together: f64 = points.iter().map(|(x, y)| (x - mean) * y).sum();
    let alone: f64 = points.iter().map(|(x, _)| (x - mean).powi(2)).sum();
    match together > LEAST_GROWTH * alone {
        true => Role::Size,
        false => Role::Other,
    }
}
