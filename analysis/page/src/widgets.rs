//! The pieces that sections are made of. The style sheet gives a class such as `k0` or `mpi`
//! its colour.

use maud::{Markup, Render, html};
use pilothouse_analysis::quantities::{percent, plural, round_step, seconds};

/// A share as an SVG length. What is no number becomes 0.
pub fn length(share: f64) -> String {
    let share = if share > 0.0 { share.min(1.0) } else { 0.0 };
    format!("{:.3}%", 100.0 * share)
}

/// `part` ÷ `whole`, or 0 of nothing.
pub fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

/// A bar of shares side by side, each with its class.
pub fn stack<'a>(parts: impl IntoIterator<Item = (&'a str, f64)>) -> Markup {
    let visible = parts.into_iter().filter(|part| part.1 > 0.0);
    let placed = visible.scan(0.0, |end, (class, share)| {
        Some((class, std::mem::replace(end, *end + share), share))
    });
    html! {
        svg.bar aria-hidden="true" {
            @for (class, start, share) in placed {
                rect class=(class) x=(length(start)) width=(length(share)) height="100%" {}
            }
        }
    }
}

pub fn bar(class: &str, share: f64) -> Markup {
    stack([(class, share)])
}

/// One entry of a legend.
pub fn key(class: &str, name: impl Render) -> Markup {
    html! { span.key { i class=(class) {} (name) } }
}

pub fn tile(name: &str, value: &str, remark: &str) -> Markup {
    html! { div.tile { span { (name) } strong { (value) } small { (remark) } } }
}

/// The first few of `items`, and the others behind a click.
pub fn first_few(items: &[Markup], noun: &str) -> Markup {
    const FEW: usize = 6;
    let (first, rest) = items.split_at(if items.len() > FEW + 1 {
        FEW
    } else {
        items.len()
    });
    html! {
        @for item in first { (item) }
        @if !rest.is_empty() {
            details.rest { summary { (rest.len()) " more " (plural(noun)) } @for item in rest { (item) } }
        }
    }
}

/// Says why there is nothing to show.
pub fn absence(text: &str) -> Markup {
    html! { p.absent { (sentence(text)) } }
}

/// A text in which commands and names stand between backticks.
pub fn sentence(text: &str) -> Markup {
    let are_paired = text.matches('`').count().is_multiple_of(2);
    let parts = text.split(|letter| are_paired && letter == '`');
    html! { @for (at, part) in parts.enumerate() { @if at % 2 == 1 { code { (part) } } @else { (part) } } }
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}

/// The start of a text of any length.
pub fn clipped(text: &str, letters: usize) -> String {
    match text.char_indices().nth(letters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A table that a click on a heading sorts. A heading that starts with `<` is that of a column of
/// text, and an empty one that of a column of bars.
pub fn table(headings: &[&str], rows: Markup) -> Markup {
    html! {
        div.scroll { table {
            thead { tr { @for heading in headings {
                @let text = heading.strip_prefix('<');
                th.text[text.is_some()] {
                    @if !heading.is_empty() { button type="button" { (text.unwrap_or(heading)) } }
                }
            } } }
            tbody { (rows) }
        } }
    }
}

/// A cell that is sorted by `value`.
pub fn number_cell(value: f64, shown: &str) -> Markup {
    html! { td data-value=(format!("{value:.6e}")) { (shown) } }
}

pub fn seconds_cell(time_s: f64) -> Markup {
    let sign = if time_s < 0.0 { "−" } else { "" };
    number_cell(time_s, &format!("{sign}{}", seconds(time_s.abs())))
}

pub fn percent_cell(share: f64) -> Markup {
    number_cell(share, &percent(share))
}

/// Round moments from `start_s` to `end_s`, at most `most` and one, each with its share of the way
/// and its label.
pub fn time_ticks([start_s, end_s]: [f64; 2], most: usize) -> Vec<(f64, String)> {
    let least = (end_s - start_s) / most as f64;
    if !least.is_normal() || least < 0.0 {
        return Vec::new();
    }
    let step = round_step(least);
    let (unit, per_s) = match end_s {
        ..1e-3 => ("µs", 1e6),
        ..1.0 => ("ms", 1e3),
        _ => ("s", 1.0),
    };
    let decimals = (-(step * per_s * 1.01).log10().floor()).max(0.0) as usize;
    let moments = (0..=most).map(|at| ((start_s / step).ceil() + at as f64) * step);
    let tick = |time_s: f64| {
        let label = format!("{:.decimals$} {unit}", time_s * per_s);
        ((time_s - start_s) / (end_s - start_s), label)
    };
    moments.filter(|&it| it <= end_s).map(tick).collect()
}

/// Marks with labels below a plot. The style sheet leaves out every other one where space is short.
pub fn axis(ticks: &[(f64, String)]) -> Markup {
    html! {
        svg.axis {
            @for (at, label) in ticks {
                @let anchor = match at { ..0.02 => "start", 0.98.. => "end", _ => "middle" };
                line x1=(length(*at)) x2=(length(*at)) y2="5" {}
                text x=(length(*at)) y="18" text-anchor=(anchor) { (label) }
            }
        }
    }
}
