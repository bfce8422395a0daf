//! The sensors and actuators that a finished run had.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use pilothouse_format::paths::base_name;
use pilothouse_format::records::{Process, ProcessId, Record};
use pilothouse_format::run::{OpenError, read_records};
use serde_json::{Map, Value, json};

use super::{Attributes, Query, Sensor, SensorKind};

const KINDS: [&str; 9] = [
    "run",
    "process",
    "counter",
    "probe_value",
    "window_rank",
    "node",
    "machine",
    "actuator",
    "change",
];

pub fn stored_sensors(run: &Path, query: &Query) -> Result<Vec<Sensor>, OpenError> {
    let mut processes = BTreeMap::<ProcessId, Process>::new();
    let mut own = BTreeMap::<(ProcessId, SensorKind, String), Map<String, Value>>::new();
    let (mut everywhere, mut hosts) = (BTreeSet::from([SensorKind::Summary]), BTreeMap::new());
    let mut measured = BTreeSet::new();
    let mut actuators = crate::steering::History::default();
    read_records(
        run,
        |kind| KINDS.contains(&kind),
        |record| match record {
            Record::Run(run) if run.mode == "trace" => _ = everywhere.insert(SensorKind::Tracing),
            Record::Counter(it) if it.missing.is_empty() => {
                _ = everywhere.insert(SensorKind::Hardware)
            }
            Record::Process(process) => _ = processes.insert(process.process, process),
            Record::Machine(machine) => _ = hosts.insert(machine.host_id, machine.host),
            Record::NodeFigures(node) => _ = measured.insert(node.host_id),
            Record::WindowRank(it) => {
                _ = own
                    .entry((it.process, SensorKind::Window, "window".into()))
                    .or_default()
            }
            Record::ProbeValue(it) => {
                _ = own
                    .entry((it.process, SensorKind::Probe, it.name))
                    .or_default()
            }
            other => actuators.add(other),
        },
    )?;
    for (process, name, state) in actuators.states() {
        own.insert((process, SensorKind::Actuator, name), state);
    }
    for (&process, &kind) in processes
        .keys()
        .flat_map(|id| everywhere.iter().map(move |kind| (id, kind)))
    {
        own.entry((process, kind, kind.word().into())).or_default();
    }
    let of_processes = own
        .into_iter()
        .filter_map(|((process, kind, name), state)| {
            let attributes = attributes(processes.get(&process)?);
            Some(Sensor {
                name,
                kind,
                attributes,
                state,
            })
        });
    let of_hosts = measured.iter().filter_map(|host| {
        Some(Sensor {
            name: "node".into(),
            kind: SensorKind::Node,
            attributes: [("host".into(), json!(hosts.get(host)?))].into(),
            state: Map::new(),
        })
    });
    Ok(of_processes
        .chain(of_hosts)
        .filter(|it| query.matches(it))
        .collect())
}

fn attributes(process: &Process) -> Attributes {
    let all = [
        ("program", json!(base_name(&process.program))),
        ("site", json!(process.site)),
        ("host", json!(process.host)),
        ("rank", json!(process.rank)),
        ("pid", json!(process.pid)),
    ];
    let own = process
        .attributes
        .iter()
        .filter_map(|it| it.split_once('='));
    let all = own.map(|(key, value)| (key, json!(value))).chain(all);
    all.map(|(key, value)| (key.to_owned(), value)).collect()
}
