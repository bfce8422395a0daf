//! The numbers in the values of a run's parameters.

/// The finite number that a parameter or an output spells, Fortran's `1.5d-3` included.
pub fn number(text: &str) -> Option<f64> {
    pilothouse_format::text::number(text.trim())
}

/// The one number in a text such as `-n 4`, with what stands before it and after it.
pub fn framed(text: &str) -> Option<(&str, &str, &str)> {
    let is_digit = |it: char| it.is_ascii_digit();
    let (before, rest) = text.split_at(text.find(is_digit)?);
    let (inside, after) = rest.split_at(rest.rfind(is_digit)? + 1);
    // A sign or a point may or may not belong to the number.
    let has_sign = before.ends_with(['-', '.']);
    (number(inside).is_some() && !has_sign).then_some((before, inside, after))
}

/// The numbers that all these texts spell, or else those in which alone they differ, as `-n 2` and `-n 16` do.
pub fn numbers(texts: &[&str]) -> Option<Vec<f64>> {
    let spelled: Option<Vec<_>> = texts.iter().map(|it| number(it)).collect();
    let mut shared = None;
    let inner = texts.iter().map(|text| {
        let (before, inside, after) = framed(text)?;
        let is_alike = *shared.get_or_insert((before, after)) == (before, after);
        number(inside).filter(|_| is_alike)
    });
    spelled.or_else(|| inner.collect())
}
