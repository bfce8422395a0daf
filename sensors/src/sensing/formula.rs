//! A sensor's filter and reduction. They run in the agent's loop, so they get a small share of its
//! time, and one that fails or runs away is given up.

use std::collections::BTreeMap;
use std::time::Instant;

use pilothouse_expression::{Error, Expression, Input, Value};

use crate::clock::processor_time_s;

const FORMS: [&str; 6] = ["sum", "mean", "min", "max", "last", "count"];
/// The share of a processor that they may use, and how much of that can be saved up.
const SHARE: f64 = 0.1;
const RESERVE_S: f64 = 0.1;

/// Gives the value of a name for one row of data.
pub type Row<'a> = &'a dyn Fn(&str) -> Option<Value>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Keep,
    Drop,
    /// There was no time to look at it.
    Unseen,
}

#[derive(Default)]
pub struct Formula {
    filter: Option<Expression>,
    reduction: Option<Reduction>,
    /// What last went wrong, and whether that is news.
    pub trouble: Option<String>,
    is_news: bool,
}

struct Reduction {
    outer: Expression,
    /// For each of its inputs: the form, and what that is applied to.
    parts: Vec<(String, Expression)>,
    groups: BTreeMap<String, Vec<Summary>>,
}

#[derive(Clone, Copy)]
struct Summary {
    rows: u64,
    nonzero: u64,
    sum: f64,
    least: f64,
    most: f64,
    last: f64,
}

/// The processor time that all formulas may still use.
pub struct Allowance {
    left_s: f64,
    since: Instant,
}

impl Default for Allowance {
    fn default() -> Self {
        Self {
            left_s: RESERVE_S,
            since: Instant::now(),
        }
    }
}

impl Allowance {
    pub fn refill(&mut self) {
        let since = std::mem::replace(&mut self.since, Instant::now());
        self.left_s = (self.left_s + SHARE * (self.since - since).as_secs_f64()).min(RESERVE_S);
    }

    pub fn charge<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let before = processor_time_s();
        let result = work();
        self.left_s -= processor_time_s() - before;
        result
    }

    pub fn is_spent(&self) -> bool {
        self.left_s <= 0.0
    }
}

impl Formula {
    pub fn compile(filter: Option<&str>, reduce: Option<&str>) -> Result<Self, String> {
        let explain = |what, text: &str, error| format!("in the {what} `{text}`: {error}");
        let filter = filter
            .map(|text| Expression::open(text, &[]).map_err(|it| explain("filter", text, it)));
        let reduction = reduce
            .map(|text| Reduction::compile(text).map_err(|it| explain("reduction", text, it)));
        Ok(Self {
            filter: filter.transpose()?,
            reduction: reduction.transpose()?,
            ..Self::default()
        })
    }

    /// Refuses any name but the `known` ones.
    pub fn check(&self, known: &[&str]) -> Result<(), String> {
        let is_known = |input: &&Input| known.contains(&&*input.name.to_ascii_lowercase());
        self.inputs().find(|it| !is_known(it)).map_or(Ok(()), |it| {
            Err(Error::unknown("name", &it.name, 0..0, known.iter().copied()).to_string())
        })
    }

    fn inputs(&self) -> impl Iterator<Item = &Input> {
        let parts = self.reduction.iter().flat_map(|it| &it.parts);
        let all = self.filter.iter().chain(parts.map(|(_, part)| part));
        all.flat_map(Expression::inputs)
    }

    pub fn is_empty(&self) -> bool {
        self.filter.is_none() && self.reduction.is_none()
    }

    /// Says what becomes of a row. One that goes into the reduction of its `group` is dropped.
    pub fn judge(&mut self, group: &str, row: Row, allowance: &mut Allowance) -> Verdict {
        if self.is_empty() {
            return Verdict::Keep;
        } else if allowance.is_spent() {
            if self.trouble.is_none() {
                self.note("the data came too fast for it, and it has not seen all of it".into());
            }
            return Verdict::Unseen;
        }
        // Another probe may have a value of that name.
        let missing = self.inputs().find(|input| value(row, input).is_none());
        if let Some(name) = missing.map(|input| input.name.clone()) {
            if self.trouble.is_none() {
                self.note(format!("`{group}` has no `{name}`, so all of it is kept"));
            }
            return Verdict::Keep;
        }
        let verdict = allowance.charge(|| self.apply(group, row));
        verdict.unwrap_or_else(|error| {
            self.give_up(&error);
            Verdict::Keep
        })
    }

    fn apply(&mut self, group: &str, row: Row) -> Result<Verdict, Error> {
        let values = |expression: &Expression| -> Vec<Value> {
            let inputs = expression.inputs().iter();
            inputs.filter_map(|input| value(row, input)).collect()
        };
        if let Some(filter) = &self.filter
            && !filter.holds(&values(filter))?
        {
            return Ok(Verdict::Drop);
        }
        let Some(Reduction { parts, groups, .. }) = &mut self.reduction else {
            return Ok(Verdict::Keep);
        };
        let summaries = groups.entry(group.to_owned()).or_default();
        summaries.resize(parts.len(), Summary::EMPTY);
        for ((_, part), summary) in parts.iter().zip(summaries) {
            summary.add(part.real(&values(part))?);
        }
        Ok(Verdict::Drop)
    }

    /// The reduction of each group that has had rows since the last call.
    pub fn reduce(&mut self, allowance: &mut Allowance) -> Vec<(String, f64)> {
        let Some(reduction) = &mut self.reduction else {
            return Vec::new();
        };
        let results = std::mem::take(&mut reduction.groups).into_iter();
        let results = results.map(|(group, summaries)| {
            let forms = reduction.parts.iter().zip(summaries);
            let values: Vec<_> = forms.map(|((form, _), it)| it.value(form)).collect();
            Ok((group, reduction.outer.real(&values)?))
        });
        let results: Result<_, Error> = allowance.charge(|| results.collect());
        results.unwrap_or_else(|error| {
            self.give_up(&error);
            Vec::new()
        })
    }

    fn give_up(&mut self, error: &Error) {
        (self.filter, self.reduction) = (None, None);
        self.note(format!("it was given up, and everything is kept: {error}"));
    }

    fn note(&mut self, trouble: String) {
        (self.trouble, self.is_news) = (Some(trouble), true);
    }

    pub fn take_news(&mut self) -> Option<&str> {
        (self.trouble.as_deref()).filter(|_| std::mem::take(&mut self.is_news))
    }
}

/// A name may be written in any letter case.
fn value(row: Row, input: &Input) -> Option<Value> {
    row(&input.name).or_else(|| row(&input.name.to_ascii_lowercase()))
}

impl Reduction {
    fn compile(text: &str) -> Result<Self, Error> {
        let outer = Expression::open(text, &FORMS)?;
        let part = |input: &Input| {
            let form = input.name.to_ascii_lowercase();
            let (form, text) = match input.arguments.as_deref() {
                None => ("last".into(), &*input.name),
                Some([]) if form == "count" => (form, "1"),
                Some([only]) if only.key.is_none() => (form, &*only.text),
                Some(_) => return Err(Error::new(0..0, format!("`{form}` takes one argument"))),
            };
            Ok((form, Expression::open(text, &[])?))
        };
        Ok(Self {
            parts: outer.inputs().iter().map(part).collect::<Result<_, _>>()?,
            outer,
            groups: BTreeMap::new(),
        })
    }
}

impl Summary {
    const EMPTY: Self = Self {
        rows: 0,
        nonzero: 0,
        sum: 0.0,
        least: f64::INFINITY,
        most: f64::NEG_INFINITY,
        last: 0.0,
    };

    /// A NaN stays, so that a value that has gone bad is seen.
    fn add(&mut self, value: f64) {
        self.rows += 1;
        self.nonzero += u64::from(value != 0.0);
        self.sum += value;
        self.last = value;
        if value < self.least || value.is_nan() {
            self.least = value;
        }
        if value > self.most || value.is_nan() {
            self.most = value;
        }
    }

    fn value(self, form: &str) -> f64 {
        match form {
            "sum" => self.sum,
            "mean" => self.sum / self.rows as f64,
            "min" => self.least,
            "max" => self.most,
            "count" => self.nonzero as f64,
            _ => self.last,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(formula: &mut Formula, x: f64, allowance: &mut Allowance) -> Verdict {
        formula.judge("p", &|name| (name == "x").then(|| x.into()), allowance)
    }

    #[test]
    fn a_reduction_sums_up_the_rows_that_pass_the_filter() {
        for (text, expected) in [
            ("sum(x)", 14.0),
            ("max(x) - min(x)", 7.0),
            ("mean(x * 3)", 14.0),
            ("count() * 10 + count(x > 2)", 32.0),
            ("max(x, 4)", 4.0),
        ] {
            let mut formula = Formula::compile(Some("x > 1"), Some(text)).unwrap();
            for x in [1.0, 2.0, 9.0, 3.0] {
                let verdict = judge(&mut formula, x, &mut Allowance::default());
                assert_eq!(verdict, Verdict::Drop);
            }
            let allowance = &mut Allowance::default();
            assert_eq!(
                formula.reduce(allowance),
                [("p".into(), expected)],
                "{text}"
            );
            assert_eq!(formula.reduce(allowance), []);
        }
    }

    #[test]
    fn a_runaway_is_given_up_and_a_slow_one_runs_out_of_time() {
        let allowance = &mut Allowance::default();
        let mut endless = Formula::compile(Some("while x > 0 { } false"), None).unwrap();
        assert_eq!(judge(&mut endless, 1.0, allowance), Verdict::Keep);
        assert!(endless.is_empty() && endless.take_news().unwrap().contains("stopped"));
        assert_eq!(endless.take_news(), None);

        let text = "let n = 0; while n < 500 { n = n + x; } false";
        let mut slow = Formula::compile(Some(text), None).unwrap();
        assert!((0..100_000).any(|_| judge(&mut slow, 1.0, allowance) == Verdict::Unseen));
        assert!(slow.take_news().unwrap().contains("too fast"));
    }
}
