//! What every procedure needs around its law: limits, and patience until a change has taken effect.

use std::ops::Range;

use pilothouse_expression::{Error, Value};
use pilothouse_sensors::live::Query;

use super::table::Table;
use super::{Law, Outcome, Reading, Wish};
use crate::measure::{
    ActuatorKind, ActuatorState, Doubt, Frame, Known, MetricId, Metrics, Text, conditions,
};

pub const KEYS: [&str; 10] = [
    "actuator",
    "name",
    "where",
    "min",
    "max",
    "every",
    "max_change",
    "min_change",
    "clock",
    "settle",
];

/// Once a change shows on one process, the others' records are awaited for so long. A host may be lost.
const STRAGGLERS_S: f64 = 3.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub(super) index: usize,
    /// How many changes of the actuator had landed.
    changes: u64,
    pub time_s: f64,
    pub procedure: String,
    pub actuator: String,
    pub query: Query,
    pub from: Value,
    pub to: Value,
    pub why: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Applied {
        processes: u64,
    },
    /// It will be asked for again.
    Refused,
    /// In a dry run. The procedure goes on as if the actuator had the value.
    Pretended,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Ready,
    /// Until the count of changes that the windows show has gone from `before` to `after`, and so the
    /// last one is on every process.
    Landing {
        before: u64,
        after: u64,
        seen_s: Option<f64>,
    },
    /// Until the clock has passed this.
    Settling {
        until: f64,
    },
    /// A judge has nothing to go by after a change that was only pretended.
    Stopped,
}

pub struct Pilot {
    name: String,
    actuator: String,
    at: Range<usize>,
    query: Query,
    range: (f64, f64),
    every_s: f64,
    max_change: f64,
    min_change: f64,
    clock: MetricId,
    settle: Option<f64>,
    law: Box<dyn Law>,
    inputs: Vec<MetricId>,
    phase: Phase,
    /// What the law last asked for, until the actuator has it.
    wish: Option<Wish>,
    /// The clock at the end of the last window, and at the last reading.
    clock_before: Option<f64>,
    clock_read: Option<f64>,
    readings: u64,
    decided_s: f64,
    changes: u64,
    last: Option<Value>,
    is_pretending: bool,
}

impl Pilot {
    pub fn read(
        kind: &str,
        table: &Table,
        law: Box<dyn Law>,
        metrics: &mut Metrics,
    ) -> Result<Self, Error> {
        let actuator = table.required("actuator", "\"omega\"")?.text()?;
        let text = |key| table.get(key).map(|it| it.text()).transpose();
        let range = (
            table.number("min")?.unwrap_or(f64::MIN),
            table.number("max")?.unwrap_or(f64::MAX),
        );
        if range.0 > range.1 {
            return Err(table.required("max", "")?.wrong("at least `min`"));
        }
        Ok(Self {
            name: text("name")?.map_or(kind, |it| it.text).to_owned(),
            actuator: actuator.text.to_owned(),
            at: actuator.at(),
            query: text("where")?.map_or(Ok(Query::default()), conditions)?,
            range,
            every_s: table.not_negative("every")?.unwrap_or(0.0),
            max_change: table.positive("max_change")?.unwrap_or(f64::INFINITY),
            min_change: table.not_negative("min_change")?.unwrap_or(0.0),
            clock: metrics.add(text("clock")?.unwrap_or(Text {
                text: "time",
                start: 0,
            }))?,
            settle: table
                .not_negative("settle")?
                .or(law.is_judge().then_some(0.0)),
            inputs: law.inputs(),
            law,
            phase: Phase::Ready,
            wish: None,
            clock_before: None,
            clock_read: None,
            readings: 0,
            decided_s: f64::NEG_INFINITY,
            changes: 0,
            last: None,
            is_pretending: false,
        })
    }

    pub fn doubt(&self, known: &Known) -> Option<Doubt> {
        let Some(actuator) = self.narrowed(known) else {
            return known.doubt_actuator(&self.actuator, &self.at);
        };
        let is_empty = actuator.kind != ActuatorKind::Word && actuator.min > actuator.max;
        let objection = match is_empty {
            true => "`min` and `max` leave nothing of its range".to_owned(),
            false => self.law.objection(&actuator)?,
        };
        let message = format!("`{}` cannot be driven so: {objection}", self.actuator);
        Some(Doubt::certain(Error::new(self.at.clone(), message)))
    }

    fn narrowed(&self, known: &Known) -> Option<ActuatorState> {
        let mut actuator = known.actuator(&self.actuator, &self.query)?;
        (actuator.min, actuator.max) = (
            actuator.min.max(self.range.0),
            actuator.max.min(self.range.1),
        );
        if actuator.kind == ActuatorKind::Integer {
            (actuator.min, actuator.max) = (actuator.min.ceil(), actuator.max.floor());
        }
        actuator.value = self
            .last
            .clone()
            .filter(|_| self.is_pretending)
            .unwrap_or(actuator.value);
        Some(actuator)
    }

    pub fn step(
        &mut self,
        index: usize,
        frame: &Frame,
        metrics: &mut Metrics,
        armed: bool,
    ) -> Option<Decision> {
        let inputs: Vec<_> = self
            .inputs
            .iter()
            .map(|&it| metrics.real(frame, it))
            .collect();
        let clock = metrics
            .real(frame, self.clock)
            .filter(|it| it.is_finite())?;
        let before = self.clock_before.replace(clock)?;
        let actuator = self
            .narrowed(frame.known)
            .filter(|_| armed && self.doubt(frame.known).is_none())?;
        if !self.is_ready(&actuator, frame.end_s(), before, clock) {
            return None;
        }
        let is_held_back = self.next_value(&actuator).is_some();
        // A judge must not judge a value that the actuator does not have yet.
        let may_read = clock > before && !(self.law.is_judge() && is_held_back);
        let is_due = frame.end_s() + 1e-9 >= self.decided_s + self.every_s;
        let inputs: Option<Vec<_>> = inputs.into_iter().collect();
        if let Some(inputs) = inputs.filter(|_| may_read && (is_due || self.law.is_judge())) {
            let read_before = self.clock_read.replace(clock).filter(|&it| it < clock);
            let reading = Reading {
                inputs: &inputs,
                actuator: &actuator,
                window: clock - before,
                elapsed: clock - read_before.unwrap_or(before),
                is_held_back,
            };
            self.readings += 1;
            self.wish = self.law.decide(&reading).or(self.wish.take());
        }
        if !is_due {
            return None;
        }
        let (to, why) = self.next_value(&actuator)?;
        self.decided_s = frame.end_s();
        Some(Decision {
            index,
            changes: actuator.changes,
            time_s: frame.end_s(),
            procedure: self.name.clone(),
            actuator: self.actuator.clone(),
            query: self.query.clone(),
            from: actuator.value,
            to,
            why,
        })
    }

    /// Whether this window, over which the clock went from `before` to `clock`, may be acted on.
    fn is_ready(&mut self, actuator: &ActuatorState, now_s: f64, before: f64, clock: f64) -> bool {
        if let Phase::Landing {
            before,
            after,
            seen_s,
        } = &mut self.phase
            && actuator.changes < *after
            && (actuator.changes == *before || now_s < *seen_s.get_or_insert(now_s) + STRAGGLERS_S)
        {
            return false;
        }
        self.phase = match (self.phase, self.settle) {
            (Phase::Stopped, _) => return false,
            // The clock's reading at this window's end may be from just before the change. So a
            // window counts only if it starts from a later one.
            (Phase::Landing { .. }, Some(settle)) => Phase::Settling {
                until: clock + settle,
            },
            (Phase::Settling { until }, Some(settle)) if before <= until => {
                // A virtual time may start again.
                Phase::Settling {
                    until: until.min(clock + settle),
                }
            }
            _ => Phase::Ready,
        };
        self.phase == Phase::Ready
    }

    /// As much of the wish as the limits allow, if that is a change. Otherwise it is dropped.
    fn next_value(&mut self, actuator: &ActuatorState) -> Option<Wish> {
        let (wished, why) = self.wish.take()?;
        let (Some(now), Some(goal)) = (actuator.value.to_real(), wished.to_real()) else {
            self.wish = (wished != actuator.value).then_some((wished, why));
            return self.wish.clone();
        };
        let within = goal.clamp(actuator.min, actuator.max);
        let most = match actuator.kind {
            ActuatorKind::Real => self.max_change,
            _ => self.max_change.floor().max(1.0),
        };
        let is_far = (within - now).abs() > most * (1.0 + 1e-9);
        let next = if is_far {
            now + most.copysign(within - now)
        } else {
            within
        };
        // Six digits survive a single-precision variable, and are easy to read.
        let next = match actuator.kind {
            ActuatorKind::Real => format!("{next:.5e}").parse().unwrap_or(next),
            _ => next,
        };
        let to = actuator.typed(&next.clamp(actuator.min, actuator.max).into());
        let least = if self.law.is_judge() {
            0.0
        } else {
            self.min_change
        };
        if !goal.is_finite() || to == actuator.value || (within - now).abs() < least {
            return None;
        }
        self.wish = Some((wished, why.clone()));
        let limit = if is_far {
            " (held back by max_change)"
        } else if within != goal {
            " (at its limit)"
        } else {
            ""
        };
        Some((to, why + limit))
    }

    pub fn answer(&mut self, decision: &Decision, answer: Answer) {
        let landing = |before, after| Phase::Landing {
            before,
            after,
            seen_s: None,
        };
        self.phase = match answer {
            Answer::Refused => return,
            Answer::Applied { processes } => {
                landing(decision.changes, decision.changes + processes)
            }
            Answer::Pretended if self.law.is_judge() => Phase::Stopped,
            Answer::Pretended => landing(0, 0),
        };
        // A word needs only one change, however the run then spells it.
        self.wish.take_if(|it| it.0.to_real().is_none());
        self.is_pretending = answer == Answer::Pretended;
        self.changes += 1;
        self.last = Some(decision.to.clone());
    }

    pub fn outcome(&self) -> Outcome {
        let conclusion = match self.phase {
            _ if self.readings == 0 => {
                Some("its inputs never had a value while its clock went on".into())
            }
            Phase::Stopped => Some("a search cannot go on without making its changes".into()),
            _ => self.law.conclusion(),
        };
        Outcome {
            procedure: self.name.clone(),
            actuator: self.actuator.clone(),
            changes: self.changes,
            last: self.last.clone(),
            conclusion,
        }
    }
}
