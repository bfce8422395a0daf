//! What a client can ask of the sensors. Every agent gets each order, and answers for its host.

use serde::{Deserialize, Serialize};

use super::rules::{Rule, Subject};
use crate::live::{Query, SensorKind};

/// For the flight recorder's reach, and for how long a save goes on.
pub const LONGEST_FLIGHT_S: f64 = 3600.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "order", rename_all = "snake_case")]
pub enum Order {
    Switch(Switch),
    /// Has the flight recorder keep the last `seconds` of the processes that match. 0 stops it.
    Flight {
        seconds: f64,
        #[serde(default)]
        query: Query,
    },
    /// Stores what the flight recorder holds, and what happens in the next `after_s`, with a marker.
    Save {
        text: String,
        #[serde(default)]
        after_s: f64,
    },
    /// Host 0 stores it.
    Marker {
        text: String,
    },
    /// The host `from` measures its way to `to`, and stores a `Link` with this `request`.
    Links {
        request: u64,
        from: u64,
        to: u64,
    },
    /// Each host measures its peak rates, which takes all its processors for about a second, and
    /// stores a `Peak`.
    Peak,
}

/// Of the switches that match a sensor, the latest holds, also for processes that start later.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Switch {
    pub sensor: SensorKind,
    pub on: bool,
    /// Conditions on a process's attributes, on `region`, and on a probe's `name`.
    #[serde(default)]
    pub query: Query,
    /// An expression that says what to keep.
    #[serde(default)]
    pub filter: Option<String>,
    /// An expression that makes one number of a window's data, which is stored in its place.
    #[serde(default)]
    pub reduce: Option<String>,
    /// For the hardware sensor of a run without `--counters`: what to count, in the same words.
    #[serde(default)]
    pub counters: Option<String>,
}

impl Order {
    /// Refuses a switch that no run could follow.
    pub fn check(&self) -> Result<(), String> {
        self.rule().map(drop)
    }

    /// The rule that it adds, if it is one that switches.
    pub(super) fn rule(&self) -> Result<Option<Rule>, String> {
        match self {
            Self::Switch(switch) => switch.rule().map(Some),
            Self::Flight { seconds, query } => {
                let mut rule = Rule::new(Subject::Flight, span(*seconds)? > 0.0, query);
                rule.seconds = *seconds;
                if rule.has_regions() || rule.has_condition("name") {
                    return Err("the flight recorder keeps all regions of a process".into());
                }
                Ok(Some(rule))
            }
            _ => Ok(None),
        }
    }
}

pub(super) fn span(seconds: f64) -> Result<f64, String> {
    match seconds {
        0.0..=LONGEST_FLIGHT_S => Ok(seconds),
        _ => Err(format!(
            "{seconds} s is not between 0 and {LONGEST_FLIGHT_S} s"
        )),
    }
}

impl Switch {
    pub(super) fn rule(&self) -> Result<Rule, String> {
        use SensorKind::{Actuator, Hardware, Node, Probe, Summary, Tracing};
        let word = self.sensor.word();
        let mut rule = Rule::new(Subject::Sensor(self.sensor), self.on, &self.query);
        (rule.filter, rule.reduce) = (self.filter.clone(), self.reduce.clone());
        rule.compile()?;
        let has = |key: &&str| rule.has_condition(key);
        Err(match self.sensor {
            Actuator => "an actuator is not switched, but steered".into(),
            Node if ["region", "rank", "pid", "program"].iter().any(has) => {
                "the node sensor belongs to a whole host; choose it by host= or site=".into()
            }
            _ if !self.on && !rule.formula.is_empty() => {
                "a sensor that is off takes no filter and no reduction".into()
            }
            Tracing | Summary | Hardware if self.reduce.is_some() => {
                format!("the {word} sensor takes a filter, but no reduction")
            }
            kind if kind != Probe && !rule.covers_name(word) => {
                "only probes are chosen by `name`; for a region, write region=".into()
            }
            kind if self.counters.is_some() && (kind, self.on) != (Hardware, true) => {
                "counters go with switching the hardware sensor on".into()
            }
            _ => return Ok(rule),
        })
    }

    pub fn new(sensor: SensorKind, on: bool, query: Query) -> Self {
        Self {
            sensor,
            on,
            query,
            filter: None,
            reduce: None,
            counters: None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    /// How many processes, or for an order to whole hosts how many hosts, it applies to now.
    pub matched: u64,
    /// Why a host has not followed it.
    #[serde(default)]
    pub refusals: Vec<String>,
}

impl Reply {
    /// Adds another host's reply.
    pub fn merge(&mut self, other: Self) {
        self.matched = self.matched.saturating_add(other.matched);
        for refusal in other.refusals {
            if !self.refusals.contains(&refusal) {
                self.refusals.push(refusal);
            }
        }
    }
}
