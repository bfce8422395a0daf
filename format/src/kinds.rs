//! The descriptor of each kind of record, and the way between a record and its row. A new kind is a
//! struct in `records.rs` and one line in the table below.

use std::sync::LazyLock;

use crate::block::{events, facts};
use crate::descriptor::{Descriptor, Field, INSTANT, Layout, Shape, Type, Value};
use crate::facts::{FactKindId, TextKey};
use crate::key::RegionKey;
use crate::records::*;
use crate::section;

/// The name of the descriptor of events.
pub const EVENT: &str = events::KIND;
/// How the names of the descriptors of facts start.
pub const FACT: &str = facts::PREFIX;

/// A Rust type that a field can have.
trait Cell: Default {
    fn field(name: &str) -> Field;
    fn to_value(&self) -> Value;
    /// The default, if `value` is of another type.
    fn from_value(value: Value) -> Self;
}

macro_rules! cells {
    ($($rust:ty: $stored:ident $unit:literal, $variant:ident, $to:expr, $from:expr;)*) => {$(
        impl Cell for $rust {
            fn field(name: &str) -> Field {
                Field::new(name, Type::$stored).measured_in($unit)
            }

            fn to_value(&self) -> Value {
                Value::$variant($to(Self::clone(self)))
            }

            fn from_value(value: Value) -> Self {
                match value {
                    Value::$variant(inner) => $from(inner),
                    _ => Self::default(),
                }
            }
        }
    )*};
}

cells! {
    bool: Bool "", Bool, bool::from, bool::from;
    u32: U32 "", Unsigned, u64::from, |number| number as u32;
    u64: U64 "", Unsigned, u64::from, u64::from;
    i64: I64 "", Signed, i64::from, i64::from;
    HostId: U64 "", Unsigned, |HostId(id)| id, HostId;
    FactKindId: Hash "", Unsigned, |FactKindId(id)| id, FactKindId;
    TextKey: Hash "", Unsigned, |TextKey(key)| key, TextKey;
    f64: F64 "", Float, f64::from, f64::from;
    String: Text "", Text, String::from, String::from;
    Vec<u8>: Bytes "", Bytes, Vec::from, Vec::from;
    Ticks: U64 "ticks", Unsigned, |Ticks(ticks)| ticks, Ticks;
    ProcessId: U64 "", Unsigned, |ProcessId(id)| id, ProcessId;
    ThreadId: U64 "", Unsigned, |ThreadId(id)| id, ThreadId;
    PathId: U32 "", Unsigned, |PathId(id)| u64::from(id), |id| PathId(id as u32);
    RegionKey: Hash "", Unsigned, |RegionKey(key)| key, RegionKey;
}

impl<T: Cell> Cell for Option<T> {
    fn field(name: &str) -> Field {
        T::field(name).shaped(Shape::Optional)
    }

    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Absent, T::to_value)
    }

    fn from_value(value: Value) -> Self {
        (value != Value::Absent).then(|| T::from_value(value))
    }
}

impl<T: Cell> Cell for Vec<T> {
    fn field(name: &str) -> Field {
        T::field(name).shaped(Shape::List)
    }

    fn to_value(&self) -> Value {
        Value::List(self.iter().map(T::to_value).collect())
    }

    fn from_value(value: Value) -> Self {
        match value {
            Value::List(items) => items.into_iter().map(T::from_value).collect(),
            _ => Vec::new(),
        }
    }
}

/// The field for a member of a record. Two names have a meaning that their Rust type lacks.
fn field_of<T: Cell>(name: &str, _member: &T) -> Field {
    match name {
        "time" => T::field(name).measured_in(INSTANT),
        "hash" => Field::new(name, Type::Hash),
        _ => T::field(name),
    }
}

macro_rules! kinds {
    ($($variant:ident $name:literal $about:literal { $($member:ident)* })*) => {
        /// The kinds that are stored in columns, in the order in which a writer flushes them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[expect(clippy::enum_variant_names, reason = "each is named after its record")]
        pub(crate) enum Kind {
            $($variant,)*
        }

        fn column_descriptors() -> Vec<Descriptor> {
            vec![$({
                // Naming every member makes a forgotten one a compile error.
                let $variant { $($member),* } = $variant::default();
                let fields = vec![$(field_of(stringify!($member), &$member)),*];
                Descriptor::new($name, $about, Layout::Columns, fields)
            }),*]
        }

        /// The kind and the values of a record. Units and facts are stored in ways of their own.
        pub(crate) fn to_row(record: &Record) -> Option<(Kind, Vec<Value>)> {
            match record {
                $(Record::$variant(record) => {
                    Some((Kind::$variant, vec![$(record.$member.to_value()),*]))
                })*
                Record::Unit(_) | Record::Fact(_) => None,
            }
        }

        /// What makes a record of each row of this kind, if this version knows it. Fields are matched
        /// by name: unknown ones are ignored, and missing ones get their default.
        pub(crate) fn from_row(descriptor: &Descriptor) -> Box<FromRow> {
            match descriptor.name.as_str() {
                $($name => {
                    $(let $member = descriptor.position(stringify!($member));)*
                    Box::new(move |row| {
                        Some(Record::$variant($variant { $($member: take(row, $member)),* }))
                    })
                })*
                name if name.starts_with(FACT) => {
                    Box::new(|row| facts::from_row(row).map(Record::Fact))
                }
                _ => Box::new(|_| None),
            }
        }
    };
}

type FromRow = dyn Fn(&mut [Value]) -> Option<Record>;

fn take<T: Cell>(row: &mut [Value], position: Option<usize>) -> T {
    position.map_or_else(T::default, |at| {
        T::from_value(std::mem::replace(&mut row[at], Value::Absent))
    })
}

kinds! {
    Run "run" "What was run, and how." {
        version command directory host mode budget parameters started_unix_s timed_cost_s
        counted_cost_s counters hosts only
    }
    Clock "clock" "Ties a host's clock to time." { host_id time elapsed_ns }
    Host "host" "An agent on another host." { host_id name }
    Alignment "alignment" "One moment by two hosts' clocks." { host_id time reference error_ns }
    NamedRegion "named_region" "A region that is in no unit." { key name region_kind library }
    FactKind "fact_kind" "What the values of a kind of fact are." { id name labels sums details }
    Text "text" "A text that facts refer to." { key text }
    Machine "machine" "What a host is made of." {
        host_id host processor sockets cores hardware_threads megahertz caches cache_bytes
        memory_bytes numa_nodes disks disk_bytes kernel
    }
    Peak "peak" "The highest rates that a host has reached." {
        host_id host measured_unix_s instructions threads flops core_flops memory_rate
        core_memory_rate
    }
    Probe "probe" "The names of a probe's values." { name fields }
    Process "process" "One program image." {
        process pid pid_namespace rank ranks host host_id site program time attributes
    }
    Thread "thread" "One stream of probes." { thread process tid lane time }
    Path "path" "A region, as entered from one parent path." {
        thread path parent key context recursive lossy
    }
    Gap "gap" "What was dropped from a thread's trace." { thread events facts }
    Totals "totals" "A path's figures since its thread began." {
        thread path count timed open inclusive nested min max
    }
    Samples "samples" "Sampled time in a path, below a timed one." { thread timed_path path weight }
    Tally "tally" "The facts of one path that have the same labels, added up." {
        thread tally path fact_kind count timed spent values
    }
    Checkpoint "checkpoint" "Follows a thread's totals and samples." {
        thread time last unmatched_ends setup cpu_ns
    }
    Counter "counter" "Whether a counter could be used on a host." { host name missing }
    Memory "memory" "A process's resident size." { process time resident peak }
    Actuator "actuator" "An actuator that a process has declared." {
        process rank name value_type value min max place
    }
    Change "change" "One value of a change, as it landed in one process." {
        change process rank ordinal time unix_s step name value value_type bits who
    }
    Divergence "divergence" "A process went on without hearing a decision." {
        change process rank time step values
    }
    Switch "switch" "A sensor has been switched." {
        host_id time elapsed_ns sensor on conditions filter reduce by
    }
    Marker "marker" "A moment worth noting." {
        host_id time elapsed_ns text by saved_from_ns saved_until_ns
    }
    Link "link" "The way from one agent to another." {
        host_id peer time request latency_s least_latency_s bandwidth
    }
    ProbeValue "probe_value" "What the program stated at a probe." {
        name process rank thread time elapsed_ns virtual_time values sequence skipped sent_bytes
    }
    WindowRegion "window_region" "One region in one window of one host." {
        host_id end_ns key count inclusive_ns exclusive_ns processes least_ns most_ns estimated
        bytes counters counters_inclusive
    }
    WindowRank "window_rank" "One process in one window." {
        host_id end_ns process rank count busy_ns mpi_ns sent_bytes received_bytes io_bytes hottest
        hottest_ns
    }
    Reduction "reduction" "What a sensor's reduction made of a window." {
        host_id end_ns sensor expression value
    }
    NodeFigures "node" "A host as a whole, over a stretch of time." {
        host_id start_ns end_ns cpu io_wait load memory_used memory_available network_received
        network_sent disk_read disk_written
    }
    Window "window" "Closes a window of one host." {
        host_id time start_ns end_ns length_ns bytes counters last
    }
    ProcessEnd "process_end" "How a program image ended." { process time orderly }
    Notice "notice" "Something that went wrong while recording." { text }
    CommandEnd "command_end" "How the recorded command ended." { time status signal }
    Source "source" "A copy of a source file." { path hash text }
    HostEnd "host_end" "The end of another host's part." { host_id time unrecorded_events }
    RunEnd "run_end" "The end of the run." { time unrecorded_events }
}

/// Every descriptor that this version writes.
pub fn descriptors() -> &'static [Descriptor] {
    static ALL: LazyLock<Vec<Descriptor>> = LazyLock::new(|| {
        let mut all = column_descriptors();
        all.push(events::descriptor());
        all.extend(section::descriptors());
        all
    });
    &ALL
}

impl Kind {
    pub fn descriptor(self) -> &'static Descriptor {
        &descriptors()[self as usize]
    }

    /// Whether events may refer to records of this kind, which must therefore be stored first.
    pub fn is_definition(self) -> bool {
        self <= Self::Path
    }

    /// If a later record replaces an earlier one, the number of leading fields that they share.
    pub fn identifying_fields(self) -> Option<usize> {
        match self {
            Self::Checkpoint => Some(1),
            Self::Totals | Self::Tally => Some(2),
            Self::Samples => Some(3),
            _ => None,
        }
    }
}
