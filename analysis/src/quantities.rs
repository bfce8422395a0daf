//! Numbers as people read them.

/// Three significant digits of `value`, in the largest of `units` that keeps it at 1 or more. Each
/// unit is 1,000 times the one before.
fn scaled(mut value: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        value /= 1000.0;
        unit += 1;
    }
    let decimals = match value {
        _ if unit == 0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$} {}", units[unit])
}

pub fn seconds(seconds: f64) -> String {
    if seconds > 0.0 {
        scaled(seconds * 1e9, &["ns", "µs", "ms", "s"])
    } else {
        "0".to_owned()
    }
}

pub fn bytes(bytes: f64) -> String {
    scaled(bytes, &["bytes", "kB", "MB", "GB", "TB"])
}

pub fn percent(share: f64) -> String {
    let decimals = usize::from(share < 0.9995);
    format!("{:.decimals$}%", share * 100.0)
}

/// Every digit, in groups of three.
pub fn count(count: u64) -> String {
    let mut digits = count.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// `1 process`, `2 processes`.
pub fn counted(number: u64, noun: &str) -> String {
    match number {
        1 => format!("1 {noun}"),
        _ => format!("{} {}", count(number), plural(noun)),
    }
}

pub fn plural(noun: &str) -> String {
    format!("{noun}{}", if noun.ends_with('s') { "es" } else { "s" })
}

/// A value of the program's own: whole, or with four digits.
pub fn number(value: f64) -> String {
    let without_zeros = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    match value.abs() {
        size if !size.is_finite() => value.to_string(),
        size if size < 1e9 && (size.fract() == 0.0 || size >= 1000.0) => {
            format!(
                "{}{}",
                if value < 0.0 { "-" } else { "" },
                count(size.round() as u64)
            )
        }
        size @ 1e-3..1000.0 => without_zeros(&format!(
            "{value:.*}",
            (3.0 - size.log10().floor()) as usize
        )),
        _ => {
            let text = format!("{value:.3e}");
            let (digits, exponent) = text.split_once('e').unwrap_or_default();
            format!("{}e{exponent}", without_zeros(digits))
        }
    }
}

/// Such as `12 s`, `3 min 05 s` or `2 h 10 min`.
pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        ..10 => format!("{:.1} s", seconds.max(0.0)),
        s @ 10..60 => format!("{s} s"),
        s @ 60..3600 => format!("{} min {:02} s", s / 60, s % 60),
        s @ 3600..172_800 => format!("{} h {:02} min", s / 3600, s / 60 % 60),
        s => counted(s / 86_400, "day"),
    }
}

/// A bar that is `width` columns long for a share of 1, in eighths of a column.
pub fn bar(share: f64, width: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * (8 * width) as f64).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// The least of 1, 2 and 5 times a power of ten that is no less than `least`.
pub fn round_step(least: f64) -> f64 {
    let unit = 10f64.powf(least.log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|it| it * unit);
    steps.find(|&step| step >= least).unwrap_or(10.0 * unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_carries_into_the_next_unit() {
        let shown = [0.0, 42e-9, 999.6e-9, 9.996e-3, 0.09996, 0.9996, 86400.0].map(seconds);
        assert_eq!(
            shown,
            [
                "0", "42 ns", "1.00 µs", "10.0 ms", "100 ms", "1.00 s", "86400 s"
            ]
        );
        assert_eq!(
            [0.0123, 0.9996, 12.0].map(percent),
            ["1.2%", "100%", "1200%"]
        );
    }

    #[test]
    fn numbers_keep_four_digits() {
        let shown = [
            0.0,
            -12345.6,
            1.5,
            999.96,
            0.0012346,
            1e-8,
            2.5e300,
            f64::NAN,
        ]
        .map(number);
        assert_eq!(
            shown,
            [
                "0", "-12,346", "1.5", "1000", "0.001235", "1e-8", "2.5e300", "NaN"
            ]
        );
    }
}
