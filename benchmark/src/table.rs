//! Prints results as the rows of a Markdown table.

#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    None,
}

pub fn heading() {
    println!("| | Result | Median | Range | Target |\n|---|---|---|---|---|");
}

/// A row from measurements that were taken in rounds, each of which is better the lower it is.
/// `formula` makes the row's figure of one round's.
pub fn row<const N: usize>(
    what: &str,
    unit: &str,
    target: Target,
    rounds: &[[f64; N]],
    formula: impl Fn([f64; N]) -> f64,
) {
    let least = |index: usize| {
        rounds
            .iter()
            .map(|round| round[index])
            .fold(f64::INFINITY, f64::min)
    };
    let result = formula(std::array::from_fn(least));
    print(
        what,
        unit,
        target,
        result,
        &sorted(rounds.iter().copied().map(formula)),
    );
}

/// A row for a figure that chance can also lower, so that its best round says nothing.
pub fn median_row(what: &str, unit: &str, target: Target, rounds: impl Iterator<Item = f64>) {
    let values = sorted(rounds);
    print(what, unit, target, values[values.len() / 2], &values);
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let values = sorted(values);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

fn print(what: &str, unit: &str, target: Target, result: f64, values: &[f64]) {
    let show = |value: f64| match result.abs() {
        100.0.. => format!("{value:.0}"),
        10.0.. => format!("{value:.1}"),
        // An overhead is read from the digits after the 1.
        0.95..1.1 => format!("{value:.3}"),
        0.2.. => format!("{value:.2}"),
        _ => format!("{value:.3}"),
    };
    let spread = match *values {
        [least, .., most] => {
            format!(
                "{} | {} to {}",
                show(values[values.len() / 2]),
                show(least),
                show(most)
            )
        }
        _ => " | ".to_owned(),
    };
    let verdict = |met| if met { "met" } else { "**missed**" };
    let target = match target {
        Target::AtMost(limit) => format!("≤ {limit}, {}", verdict(result <= limit)),
        Target::AtLeast(limit) => format!("≥ {limit}, {}", verdict(result >= limit)),
        Target::None => String::new(),
    };
    println!("| {what} | {} {unit} | {spread} | {target} |", show(result));
}

/// A row for a figure that was measured once.
pub fn single(what: &str, unit: &str, target: Target, value: f64) {
    row(what, unit, target, &[[value]], |[value]| value);
}
