//! The window sensor: closes a window, and sums its processes' figures by region.

use std::collections::BTreeMap;
use std::fs;

use pilothouse_expression::Value;
use pilothouse_format::RunWriter;
use pilothouse_format::facts::TextKey;
use pilothouse_format::key::RegionKey;
use pilothouse_format::records::{Record, Reduction, Window, WindowRank, WindowRegion};

use super::formula::Verdict;
use super::member::attribute;
use super::rules::Subject;
use super::{Sensing, Threads};
use crate::agent::thread::Workbench;
use crate::clock::processor_time_s;
use crate::live::SensorKind;

/// What an expression can ask about one region of one process in one window.
pub const VARIABLES: [&str; 4] = ["count", "inclusive_s", "exclusive_s", "bytes"];
/// However many paths there are, the next window is this many times as long as reading them took.
const REST: u64 = 4;

impl Sensing<'_> {
    pub(super) fn close_window(
        &mut self,
        (end_ns, last): (u64, bool),
        threads: &mut Threads,
        bench: &mut Workbench,
        writer: &mut RunWriter,
    ) {
        let (time, bytes_before) = (self.clock.read(), writer.bytes());
        let began_s = processor_time_s();
        for thread in threads.values_mut() {
            if let Some(member) = self.members.get_mut(&thread.process()) {
                thread.measure(self.session.clock().now(), &mut member.ledger, writer);
            }
        }
        let reading_ns = ((processor_time_s() - began_s) * 1e9) as u64;
        for thread in threads.values_mut() {
            self.read_probes(thread, true, writer);
        }
        let counters = self.counter_names();
        self.sum_up(end_ns, &counters, writer);
        self.measure_node(end_ns, last, writer);
        self.reduce(end_ns, writer);
        // After an error the records wait, and the collector tells of it.
        let _ = writer.write_pending();
        self.bytes += writer.bytes().saturating_sub(bytes_before);
        for thread in threads.values_mut() {
            if self.is_watched {
                thread.drain(true, bench, writer);
            }
            self.bytes += std::mem::take(&mut thread.traced_bytes);
        }
        let bytes_before = writer.bytes();
        writer.record(&Record::Window(Window {
            host_id: self.session.host_id(),
            time,
            start_ns: self.schedule.start_ns,
            end_ns,
            length_ns: self.schedule.length_ns,
            bytes: self.bytes,
            counters,
            last,
        }));
        let _ = writer.write_pending();
        self.bytes = writer.bytes().saturating_sub(bytes_before);
        self.schedule.advance(end_ns, end_ns + REST * reading_ns);
        self.members.retain(|_, member| member.block.is_some());
        self.ended = 0;
    }

    pub(super) fn counter_names(&self) -> Vec<String> {
        let names = fs::read_to_string(self.session.folder().join(crate::counters::NAMES_FILE));
        (names.unwrap_or_default().lines().map(String::from)).collect()
    }

    fn sum_up(&mut self, end_ns: u64, counters: &[String], writer: &mut RunWriter) {
        const WINDOW: Subject = Subject::Sensor(SensorKind::Window);
        let (host_id, clock) = (self.session.host_id(), &self.clock);
        let counter_keys: Vec<_> = (counters.iter().map(|it| TextKey::of(it.as_bytes()))).collect();
        let mut regions = BTreeMap::<RegionKey, WindowRegion>::new();
        for (&process, member) in &mut self.members {
            let ledger = std::mem::take(&mut member.ledger);
            if !self.rules.is_on(Subject::Recording, &member.attributes) {
                continue;
            }
            let places = self.rules.of(WINDOW, &member.attributes);
            if !places.is_empty() {
                self.names.decode();
            }
            let mut rank = WindowRank {
                host_id,
                end_ns,
                process,
                rank: member.rank,
                sent_bytes: ledger.sent,
                received_bytes: ledger.received,
                io_bytes: ledger.io,
                ..WindowRank::default()
            };
            for (key, figures) in ledger.regions {
                let (name, inclusive_ns) = (self.names.get(key), clock.span_ns(figures.inclusive));
                let exclusive_ns = clock.span_ns(figures.exclusive);
                rank.count += figures.count;
                rank.busy_ns += exclusive_ns;
                rank.mpi_ns += if name.kind == "mpi" { exclusive_ns } else { 0 };
                (rank.hottest_ns, rank.hottest) =
                    (rank.hottest_ns, rank.hottest).max((exclusive_ns, key));
                let row = |variable: &str| match variable {
                    "count" => Some(Value::Integer(figures.count as i64)),
                    "inclusive_s" => Some(Value::Real(inclusive_ns as f64 * 1e-9)),
                    "exclusive_s" => Some(Value::Real(exclusive_ns as f64 * 1e-9)),
                    "bytes" => Some(Value::Integer(figures.bytes as i64)),
                    _ => (name.variable(variable))
                        .or_else(|| attribute(&member.attributes, variable)),
                };
                let rules = &mut self.rules.list;
                if let Some(&at) = places.iter().find(|&&at| rules[at].covers_region(name)) {
                    let rule = &mut rules[at];
                    if !rule.on
                        || rule.formula.judge("window", &row, &mut self.allowance) == Verdict::Drop
                    {
                        continue;
                    }
                }
                let sum = regions.entry(key).or_insert_with(|| WindowRegion {
                    host_id,
                    end_ns,
                    key,
                    least_ns: u64::MAX,
                    ..WindowRegion::default()
                });
                sum.count += figures.count;
                sum.inclusive_ns += inclusive_ns;
                sum.exclusive_ns += exclusive_ns;
                sum.processes += 1;
                sum.least_ns = sum.least_ns.min(inclusive_ns);
                sum.most_ns = sum.most_ns.max(inclusive_ns);
                sum.estimated |= figures.estimated;
                sum.bytes += figures.bytes;
                if !figures.counters.is_empty() {
                    let lists = [&mut sum.counters, &mut sum.counters_inclusive];
                    for (at, sums) in lists.into_iter().enumerate() {
                        sums.resize(counter_keys.len(), 0);
                        for (sum, name) in sums.iter_mut().zip(&counter_keys) {
                            *sum += figures.counters.get(name).map_or(0, |both| both[at]);
                        }
                    }
                }
            }
            if self.rules.is_on(WINDOW, &member.attributes) {
                writer.record(&Record::WindowRank(rank));
            }
        }
        (regions.into_values()).for_each(|region| writer.record(&Record::WindowRegion(region)));
    }

    fn reduce(&mut self, end_ns: u64, writer: &mut RunWriter) {
        for rule in &mut self.rules.list {
            for (sensor, value) in rule.formula.reduce(&mut self.allowance) {
                writer.record(&Record::Reduction(Reduction {
                    host_id: self.session.host_id(),
                    end_ns,
                    sensor,
                    expression: rule.reduce.clone().unwrap_or_default(),
                    value,
                }));
            }
        }
        self.tell_of_troubles(writer);
    }
}
