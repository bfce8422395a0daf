//! From the ticks of each host's clock to the seconds of the run.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use pilothouse_format::records::{Alignment, Clock, HostId, Ticks};

/// How fast two hosts' clocks are taken to drift apart, in seconds per second.
const DRIFT: f64 = 20e-6;
/// Offsets are used only if they lie this many times their error apart. So interpolation changes a
/// clock's rate by little, and never turns it back.
const SPACING: f64 = 1000.0;

/// The clocks of all hosts. A host's [`Clock`] records give its rate, and its [`Alignment`] records
/// its offset from the host of `run`.
#[derive(Clone, Debug, Default)]
pub struct RunClock {
    hosts: BTreeMap<HostId, HostClock>,
    /// For each host, in the order of time. Worked out on first use.
    offsets: OnceLock<BTreeMap<HostId, Vec<Offset>>>,
}

#[derive(Clone, Debug, Default)]
struct HostClock {
    line: Line,
    alignments: Vec<Alignment>,
}

/// What to add to a host's own seconds, at one of them.
#[derive(Clone, Copy, Debug)]
struct Offset {
    at_s: f64,
    add_s: f64,
    error_s: f64,
}

impl RunClock {
    pub fn add(&mut self, clock: Clock) {
        self.host(clock.host_id).line.add(clock);
    }

    pub fn align(&mut self, alignment: Alignment) {
        self.host(alignment.host_id).alignments.push(alignment);
    }

    fn host(&mut self, host: HostId) -> &mut HostClock {
        self.offsets.take();
        self.hosts.entry(host).or_default()
    }

    fn line(&self, host: HostId) -> Line {
        self.hosts
            .get(&host)
            .map(|host| host.line)
            .unwrap_or_default()
    }

    /// Whether the run tells the clock's rate. If it does not, a tick is taken for a nanosecond.
    pub fn is_known(&self, host: HostId) -> bool {
        self.line(host).measured_tick_s().is_some()
    }

    pub fn tick_s(&self, host: HostId) -> f64 {
        self.line(host).tick_s()
    }

    pub fn latest(&self, host: HostId) -> Option<Ticks> {
        self.line(host).ends.map(|(_, last)| last.time)
    }

    /// Seconds from the start of the run to `instant`. A later instant never gives fewer.
    pub fn elapsed_s(&self, host: HostId, instant: Ticks) -> f64 {
        let (own_s, offsets) = (self.line(host).elapsed_s(instant), self.offsets(host));
        let (before, after) = offsets.split_at(offsets.partition_point(|each| each.at_s <= own_s));
        match (before.last(), after.first()) {
            (Some(from), Some(to)) => {
                let share = (own_s - from.at_s) / (to.at_s - from.at_s);
                own_s + from.add_s + share * (to.add_s - from.add_s)
            }
            (Some(only), None) | (None, Some(only)) => own_s + only.add_s,
            (None, None) => own_s,
        }
    }

    fn offsets(&self, host: HostId) -> &[Offset] {
        let all = self.offsets.get_or_init(|| {
            let each = |(&id, host): (_, &HostClock)| (id, host.offsets(self.line(HostId(0))));
            self.hosts.iter().map(each).collect()
        });
        all.get(&host).map_or(&[], Vec::as_slice)
    }
}

impl HostClock {
    fn offsets(&self, reference: Line) -> Vec<Offset> {
        let offset = |alignment: &Alignment| {
            let at_s = self.line.elapsed_s(alignment.time);
            Offset {
                at_s,
                add_s: reference.elapsed_s(Ticks(alignment.reference)) - at_s,
                error_s: alignment.error_ns.max(1) as f64 / 1e9,
            }
        };
        let mut measured: Vec<_> = self.alignments.iter().map(offset).collect();
        measured.sort_by(|a, b| a.at_s.total_cmp(&b.at_s));
        let mut kept: Vec<Offset> = Vec::new();
        for next in measured {
            while kept.pop_if(|last| next.replaces(last)).is_some() {}
            if kept.last().is_none_or(|last| !last.replaces(&next)) {
                kept.push(next);
            }
        }
        kept
    }
}

impl Offset {
    /// Whether this one tells more about the other's moment than the other itself does.
    fn replaces(&self, other: &Self) -> bool {
        let apart_s = (self.at_s - other.at_s).abs();
        self.error_s <= other.error_s
            && (self.error_s + DRIFT * apart_s < other.error_s
                || apart_s < SPACING * other.error_s
                || apart_s < 2.0 * (self.add_s - other.add_s).abs())
    }
}

/// The straight line through a host's first and last [`Clock`] record.
#[derive(Clone, Copy, Debug, Default)]
struct Line {
    ends: Option<(Clock, Clock)>,
}

impl Line {
    fn add(&mut self, clock: Clock) {
        let (first, last) = self.ends.get_or_insert((clock, clock));
        if clock.time < first.time {
            *first = clock;
        } else if clock.time > last.time {
            *last = clock;
        }
    }

    fn measured_tick_s(&self) -> Option<f64> {
        let (first, last) = self.ends?;
        let elapsed_ns = last.elapsed_ns.saturating_sub(first.elapsed_ns);
        (elapsed_ns > 0).then(|| elapsed_ns as f64 / (last.time.0 - first.time.0) as f64 / 1e9)
    }

    fn tick_s(&self) -> f64 {
        self.measured_tick_s().unwrap_or(1e-9)
    }

    fn elapsed_s(&self, instant: Ticks) -> f64 {
        let (first, _) = self.ends.unwrap_or_default();
        let ticks = instant.0.wrapping_sub(first.time.0) as i64;
        first.elapsed_ns as f64 / 1e9 + ticks as f64 * self.tick_s()
    }
}
