//! What `measure` and `control` share: a run followed window by window, and a user's file about it.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Context;
pub use pilothouse_analysis::measure::Following;
use pilothouse_analysis::measure::{Doubt, Gravity, Problem, Source, shown};
use pilothouse_expression::Value;
use pilothouse_sensors::live::{Client, LiveError};
use pilothouse_sensors::steering::{Reason, Request, Setting};

use super::terminal::{printable, safe};

/// For a program to come up with the names that a file uses.
const GRACE: Duration = Duration::from_secs(3);
const CHECK_EVERY: Duration = Duration::from_millis(500);

pub fn open(run: &Path) -> Result<Following, LiveError> {
    Following::open(run, |count| {
        eprintln!("warning: {count} records or blocks are missing, so some values are too low");
    })
}

/// For `--resume`. Returns false if the program has yet to start.
pub fn resume(client: &mut Client, who: &str) -> anyhow::Result<bool> {
    match client.steer(Request::new(
        vec![Setting::new("pilothouse.paused", false)],
        who,
    )) {
        Ok(_) | Err(LiveError::Ended(_)) => Ok(true),
        Err(LiveError::Steering(refusal)) if refusal.reason == Reason::NoProcess => Ok(false),
        Err(error) => Err(safe(format!("cannot resume the run: {error}"))),
    }
}

/// Reads no more than is needed to see that a file is too large.
pub fn read(file: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let most = Source::MAX_BYTES as u64 + 1;
    let read = File::open(file).and_then(|it| it.take(most).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", file.display()))?;
    Ok(bytes)
}

pub fn source(file: &Path, bytes: &[u8]) -> Result<Source, Problem> {
    let folder = file.parent().unwrap_or(file);
    let source = Source::new(&file.to_string_lossy(), bytes)?;
    Ok(source.with_models(folder, pilothouse_model::open_for_metrics))
}

/// Tells once of each name that the run does not have.
pub struct Doubts {
    told: HashSet<String>,
    since: Instant,
    next_check: Instant,
}

impl Doubts {
    pub fn new() -> Self {
        let (told, now) = (HashSet::new(), Instant::now());
        Self {
            told,
            since: now,
            next_check: now,
        }
    }

    pub fn is_due(&self) -> bool {
        Instant::now() >= self.next_check
    }

    /// Warns of what may yet be right, and fails for what cannot.
    pub fn review(
        &mut self,
        doubts: Vec<Doubt>,
        source: &Source,
        has_ended: bool,
    ) -> anyhow::Result<()> {
        self.next_check = Instant::now() + CHECK_EVERY;
        let grave = if has_ended {
            Gravity::NotYet
        } else {
            Gravity::Wrong
        };
        let mut errors = Vec::new();
        for Doubt { error, gravity } in doubts {
            let is_time = gravity >= grave || has_ended || self.since.elapsed() > GRACE;
            let key = format!("{} {}", gravity >= grave, error.message);
            if !is_time || !self.told.insert(key) {
                continue;
            }
            let problem = source.problem(error);
            match gravity >= grave {
                true => errors.push(problem.to_string()),
                false if has_ended => eprintln!("warning: {}", safe(problem)),
                false => eprintln!("warning: so far {}", safe(problem)),
            }
        }
        if errors.is_empty() {
            Ok(())
        } else {
            Err(safe(errors.join("\nerror: ")))
        }
    }
}

pub fn text(value: &Value) -> String {
    match value {
        Value::Real(number) => shown(*number),
        other => printable(&other.to_string()),
    }
}

/// JSON has no number for what is not finite, so that is a text: `NaN`, `inf` or `-inf`.
pub fn json(value: &Value) -> serde_json::Value {
    match *value {
        Value::Integer(number) => number.into(),
        Value::Real(number) if number.is_finite() => number.into(),
        Value::Logical(holds) => holds.into(),
        _ => value.to_string().into(),
    }
}
