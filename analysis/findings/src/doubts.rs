//! How far the results of a run can be trusted, and why.

use pilothouse_analysis::caveats;
use pilothouse_analysis::profile::{Profile, Shortfall};
use pilothouse_analysis::quantities::{counted, percent};

use crate::traced::Traced;

/// Many small doubts do not make a result worthless.
const LEAST_CONFIDENCE: f64 = 0.1;
/// Probes that cost more than this share change what they measure.
const HIGH_OVERHEAD: f64 = 0.1;

pub struct Doubts {
    pub confidence: f64,
    pub reasons: Vec<String>,
    /// A reason to doubt only what the scheduler could have caused.
    pub crowding: Option<String>,
    /// A reason to doubt only that threads were idle.
    pub unseen_work: Option<String>,
}

impl Doubts {
    pub fn new(profile: &Profile, traced: Option<&Traced>) -> Self {
        let mut doubts = Self {
            confidence: 1.0,
            reasons: Vec::new(),
            crowding: None,
            unseen_work: None,
        };
        match traced {
            Some(traced) => doubts.add_trace(traced),
            None => doubts.add_totals(profile),
        }
        if caveats::is_simulated(profile) {
            doubts.add(0.9, "it is simulated".into());
        }
        if profile.overhead.share > HIGH_OVERHEAD {
            let share = percent(profile.overhead.share);
            doubts.add(0.9, format!("probes have slowed it by about {share}"));
        }
        doubts
    }

    /// A trace's own doubts cover these.
    fn add_totals(&mut self, profile: &Profile) {
        let is_live = profile.shortfalls.contains(&Shortfall::Live);
        for shortfall in &profile.shortfalls {
            let factor = if *shortfall == Shortfall::Live {
                0.95
            } else {
                0.85
            };
            self.add(factor, caveats::shortfall(shortfall));
        }
        if profile.lost_events > 0 {
            self.add(
                0.9,
                format!("it has lost {}", counted(profile.lost_events, "event")),
            );
        }
        for reason in profile
            .notices
            .iter()
            .filter_map(|it| it.strip_prefix("import: "))
        {
            self.add(0.9, reason.to_owned());
        }
        // Messages that are on their way are no fault.
        let unmatched = profile.traffic.unmatched();
        if unmatched > 0 && !is_live {
            self.add(
                0.9,
                format!("it has {}", counted(unmatched, "unmatched message")),
            );
        }
    }

    fn add_trace(&mut self, traced: &Traced) {
        for doubt in &traced.analysis.doubts {
            self.add(doubt.confidence, doubt.reason.clone());
        }
        let covered = traced.coverage.iter().flatten().sum::<f64>() / traced.coverage.len() as f64;
        if covered > 0.0 && covered < 1.0 {
            let reason = format!(
                "the trace holds {} of the time in MPI, and its waits are scaled up",
                percent(covered)
            );
            self.add(0.75 + 0.25 * covered, reason);
        }
    }

    pub fn add(&mut self, factor: f64, reason: String) {
        if !self.reasons.contains(&reason) {
            self.confidence = (self.confidence * factor).max(LEAST_CONFIDENCE);
            self.reasons.push(reason);
        }
    }
}
