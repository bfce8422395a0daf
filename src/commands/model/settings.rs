//! The values of parameters on the command line.

use pilothouse_expression::Expression;

const MAX_CASES: usize = 10_000;

pub type Values = Vec<(String, f64)>;

#[derive(Clone)]
pub struct Sweep {
    pub name: String,
    values: Vec<f64>,
}

/// Any formula without names, such as `2^20` or `5 us`, or a rate.
fn number(text: &str) -> Result<f64, String> {
    let formula = Expression::compile(text, &[""; 0]);
    let value = formula.and_then(|it| it.real::<f64>(&[])).ok();
    let value = value.or_else(|| pilothouse_model::rate(text));
    let value = value.filter(|it| it.is_finite());
    value.ok_or_else(|| format!("`{}` is no number", text.escape_debug()))
}

fn split(text: &str) -> Result<(String, &str), String> {
    let (name, value) = text
        .split_once('=')
        .ok_or("expected a name, `=` and a value")?;
    Ok((name.trim().into(), value))
}

pub fn value(text: &str) -> Result<(String, f64), String> {
    let (name, value) = split(text)?;
    Ok((name, number(value)?))
}

pub fn steps(text: &str) -> Result<u64, String> {
    let steps = Some(number(text)? as u64).filter(|&it| it > 0);
    steps.ok_or("expected 1 or more".into())
}

pub fn sweep(text: &str) -> Result<Sweep, String> {
    let (name, list) = split(text)?;
    let mut values = Vec::new();
    for item in list.split(',') {
        match Vec::from_iter(item.split(':'))[..] {
            [only] => values.push(number(only)?),
            [low, high] => values.extend(range(low, high, "1")?),
            [low, high, step] => values.extend(range(low, high, step)?),
            _ => return Err("a range is LOW:HIGH, LOW:HIGH:STEP or LOW:HIGH:xFACTOR".into()),
        }
    }
    Ok(Sweep { name, values })
}

fn range(low: &str, high: &str, step: &str) -> Result<Vec<f64>, String> {
    let (low, high) = (number(low)?, number(high)?);
    let (factor, step) = match step.trim().strip_prefix(['x', '*']) {
        Some(factor) => (number(factor)?, 0.0),
        None => (1.0, number(step)?),
    };
    // So that 0.1:0.3:0.1 ends with 0.3.
    let rounded = |value: f64| format!("{value:.13e}").parse::<f64>().unwrap_or(value);
    let nth = |n: usize| rounded(low * factor.powi(n as i32) + step * n as f64);
    if low > high || nth(1) <= nth(0) || factor < 1.0 {
        return Err("a range must rise".into());
    }
    let high = rounded(high);
    let values = Vec::from_iter((0..=MAX_CASES).map(nth).take_while(|&it| it <= high));
    match values.len() > MAX_CASES {
        true => Err(format!("a sweep has at most {MAX_CASES} values")),
        false => Ok(values),
    }
}

/// Every combination. In each, the swept values come last and in their order.
pub fn cases(set: &Values, sweeps: &[Sweep]) -> anyhow::Result<Vec<Values>> {
    let names =
        Vec::from_iter((set.iter().map(|it| &it.0)).chain(sweeps.iter().map(|it| &it.name)));
    for (index, name) in names.iter().enumerate() {
        let is_new = !names[..index]
            .iter()
            .any(|it| it.eq_ignore_ascii_case(name));
        anyhow::ensure!(is_new, "`{}` is given twice", name.escape_debug());
    }
    let count: f64 = sweeps.iter().map(|it| it.values.len() as f64).product();
    anyhow::ensure!(
        count <= MAX_CASES as f64,
        "the sweep has {count} cases, and the most are {MAX_CASES}"
    );
    Ok(sweeps.iter().fold(vec![set.clone()], |cases, sweep| {
        let extended = cases.iter().flat_map(|case| {
            let with = |&value| [&case[..], &[(sweep.name.clone(), value)]].concat();
            sweep.values.iter().map(with)
        });
        extended.collect()
    }))
}
