//! The actuators that every process has.

use pilothouse_expression::quantity;
use pilothouse_format::records::ProcessId;
use pilothouse_format::service::scalar::LOGICAL;

use super::number::Number;
use super::request::{Reason, Refusal, Request, Setting};
use crate::Mode;
use crate::live::{Attributes, Query};
use crate::sensing::{LONGEST_WINDOW_S, SHORTEST_WINDOW_S};

/// Tells a built-in actuator from one of the program's that has the same name.
pub const PREFIX: &str = "pilothouse.";
pub const NAMES: [&str; 3] = ["mode", "window", "paused"];
pub const MODES: [(&str, Mode); 3] = [
    ("off", Mode::Off),
    ("summary", Mode::Summary),
    ("trace", Mode::Trace),
];
pub const WINDOWS_S: (f64, f64) = (SHORTEST_WINDOW_S, LONGEST_WINDOW_S);

/// What steering needs of the rest of the agent.
pub trait Switches {
    /// `None` once the process has ended.
    fn attributes(&self, process: ProcessId) -> Option<&Attributes>;
    fn mode(&self, process: ProcessId) -> Mode;
    fn set_mode(&mut self, mode: Mode, query: &Query, by: &str);
    fn window_s(&self) -> f64;
    fn set_window(&mut self, seconds: f64);
}

/// What a request asks of the built-in actuators.
#[derive(Default)]
pub struct BuiltIns {
    pub mode: Option<Mode>,
    pub window_s: Option<f64>,
    pub paused: Option<bool>,
}

impl BuiltIns {
    /// Reads the values whose names have the prefix.
    pub fn of(request: &Request) -> Result<Self, Refusal> {
        let mut found = Self::default();
        for Setting { name, value } in &request.values {
            let Some(name) = name.strip_prefix(PREFIX) else {
                continue;
            };
            let wrong = |wanted| {
                let message = format!("`{name}` takes {wanted}, and `{value}` is not that");
                Refusal::new(Reason::WrongType, message)
            };
            match name {
                "mode" => {
                    let mode = MODES.iter().find(|mode| mode.0.eq_ignore_ascii_case(value));
                    found.mode = Some(mode.ok_or_else(|| wrong("`summary`, `trace` or `off`"))?.1);
                }
                "window" => {
                    let seconds = quantity(value).ok_or_else(|| wrong("a time in seconds"))?;
                    let (min, max) = WINDOWS_S;
                    if !(min..=max).contains(&seconds) {
                        let message = format!(
                            "`window` = {value} is outside its range, {min} to {max} seconds"
                        );
                        return Err(Refusal::new(Reason::OutOfRange, message));
                    }
                    found.window_s = Some(seconds);
                }
                _ => {
                    let paused = Number::parse(value, LOGICAL + 1);
                    let paused = paused.ok_or_else(|| wrong("`true` or `false`"))?;
                    found.paused = Some(paused == Number::Logical(true));
                }
            }
        }
        Ok(found)
    }
}

/// The values for the program's own actuators.
pub fn own_values(request: &Request) -> impl Iterator<Item = &Setting> {
    (request.values.iter()).filter(|setting| !setting.name.starts_with(PREFIX))
}
