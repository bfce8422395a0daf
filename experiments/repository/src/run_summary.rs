//! Reduces a run to what a repository keeps of it.

use std::collections::BTreeMap;
use std::path::Path;

use pilothouse_analysis::catalog::{self, RegionKind};
use pilothouse_analysis::labels::short_label;
use pilothouse_analysis::profile::{ProcessState, Profile, Shortfall};
use pilothouse_findings::{Analysis, Breakdown, Class, Options, Place, Run, analyze_runs};
use pilothouse_format::paths::base_name;
use pilothouse_format::records::Record;
use pilothouse_format::run::read_records;
use xxhash_rust::xxh3::xxh3_128;

use crate::{Error, Finding, Machine, Measured, Metrics, Region, State};

const MOST_FINDINGS: usize = 20;

#[derive(Clone, Debug)]
pub struct RunSummary {
    /// The same wherever the run is moved or copied, and however far it has come.
    pub key: String,
    /// The file name of what was measured.
    pub program: String,
    /// Those of `run --param`.
    pub parameters: Vec<(String, String)>,
    pub state: State,
    pub exit_status: Option<i32>,
    /// Why it is not done.
    pub message: String,
    pub measured: Measured,
}

impl RunSummary {
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let runs = [Run::open(folder, &mut |_, _| {})?];
        let analysis = analyze_runs(&runs, &Options::default(), &mut |_, _| {})?;
        let profile = &runs[0].profile;
        let (state, message) = outcome(profile);
        let findings = analysis.findings.iter().filter(|it| it.part_of.is_none());
        let parameters = profile
            .run
            .parameters
            .iter()
            .filter_map(|it| it.split_once('='));
        Ok(Self {
            key: key(profile),
            program: profile.program().unwrap_or("unknown").to_owned(),
            parameters: parameters.map(|it| (it.0.into(), it.1.into())).collect(),
            state,
            exit_status: profile.status.map(|it| it as i32),
            message,
            measured: Measured {
                command: profile.run.command.join(" "),
                started_unix_s: Some(profile.run.started_unix_s).filter(|&it| it > 0.0),
                machine: machine(folder, profile)?,
                metrics: of_whole(profile, &analysis),
                regions: of_regions(profile, &analysis),
                findings: findings.take(MOST_FINDINGS).map(finding).collect(),
            },
        })
    }
}

fn key(profile: &Profile) -> String {
    let run = &profile.run;
    let (command, parameters) = (run.command.join("\0"), run.parameters.join("\0"));
    let mut text = format!(
        "{}\0{}\0{}\0{command}\0{parameters}",
        run.started_unix_s, run.host, run.directory
    );
    // Imported and simulated runs have no start of their own, and only their figures differ.
    if run.started_unix_s == 0.0 || run.directory.is_empty() {
        text += &format!("\0{}\0{}", profile.wall_s, profile.measured_s);
    }
    format!("{:032x}", xxh3_128(text.as_bytes()))
}

fn outcome(profile: &Profile) -> (State, String) {
    let message = match profile.status {
        _ if profile.shortfalls.contains(&Shortfall::Live) => {
            return (State::Running, "it was still running".to_owned());
        }
        Some(status @ 1..) => format!("exit status {status}"),
        _ if (profile.processes.iter()).any(|it| it.end == ProcessState::Killed) => {
            "a process was killed".to_owned()
        }
        _ if !profile.is_complete() => "its record is incomplete".to_owned(),
        _ => return (State::Done, String::new()),
    };
    (State::Failed, message)
}

fn machine(folder: &Path, profile: &Profile) -> Result<Option<Machine>, Error> {
    let first = profile.processes.first();
    let host = first.map_or(&profile.run.host, |it| &it.host);
    let mut machine = Machine {
        name: host.clone(),
        ..Machine::default()
    };
    let describe = |record| match record {
        Record::Machine(it) if it.host == *host => {
            (machine.processor, machine.memory_bytes) = (it.processor, it.memory_bytes);
            (machine.cores, machine.hardware_threads) = (it.cores, it.hardware_threads);
        }
        _ => {}
    };
    read_records(folder, |kind| kind == "machine", describe)
        .map_err(pilothouse_findings::Error::from)?;
    Ok((!host.is_empty()).then_some(machine))
}

fn of_whole(profile: &Profile, analysis: &Analysis) -> Metrics {
    let processes = || profile.processes.iter();
    let cpu_s = processes().filter_map(|it| it.cpu_s).reduce(|a, b| a + b);
    let peak = processes().filter_map(|it| it.peak_resident_bytes).max();
    let mut all = vec![
        ("wall_s", Some(profile.wall_s)),
        ("cpu_s", cpu_s),
        ("peak_resident_bytes", peak.map(|it| it as f64)),
    ];
    let mut metrics = Metrics::new();
    if analysis.run.ranks > 0 {
        let (traffic, efficiency) = (&profile.traffic, analysis.efficiency);
        let (sent, collectives) = (traffic.sizes.values(), traffic.collectives.values());
        let io =
            (profile.files.iter()).map(|it| it.io.read_bytes.saturating_add(it.io.written_bytes));
        all.extend([
            ("time_s", Some(analysis.run.time_s)),
            ("ranks", Some(analysis.run.ranks as f64)),
            ("processors", Some(analysis.run.processors as f64)),
            ("parallel_efficiency", Some(efficiency.parallel)),
            ("load_balance", Some(efficiency.load_balance)),
            ("communication_efficiency", Some(efficiency.communication)),
            ("messages", Some(sum(sent.clone().map(|it| it.count)))),
            ("message_bytes", Some(sum(sent.map(|it| it.bytes)))),
            ("collective_bytes", Some(sum(collectives.map(|it| it.sent)))),
            ("io_bytes", Some(sum(io))),
        ]);
        metrics.extend(classes(&analysis.overheads.whole));
    }
    all.extend((profile.counters.iter()).map(|it| (it.name.as_str(), it.total.inclusive())));
    let known = all
        .into_iter()
        .filter_map(|it| Some((it.0.to_owned(), it.1?)));
    metrics.extend(known);
    metrics
}

fn sum(amounts: impl Iterator<Item = u64>) -> f64 {
    amounts.fold(0, u64::saturating_add) as f64
}

fn classes(breakdown: &Breakdown) -> impl Iterator<Item = (String, f64)> {
    let classes = Class::ALL.map(|it| (format!("{}_s", it.name()), breakdown.of(it)));
    (classes.into_iter()).chain([("useful_s".to_owned(), breakdown.useful_s)])
}

/// A path that leaves the build's folder may name the experiment's own, and would differ for each.
fn stable_path(path: &str) -> String {
    let leaves = path.starts_with(['/', '.']);
    if leaves { base_name(path) } else { path }.to_owned()
}

fn region(region: &catalog::Region) -> Region {
    Region {
        file: stable_path(&region.file.path),
        ..Region::of(region)
    }
}

/// The procedure or the user's region that overheads are booked to.
fn holder(profile: &Profile, place: &Place) -> Region {
    let regions = profile.regions.iter().map(|it| &it.region);
    let named = regions.filter(|it| match it.kind {
        RegionKind::Procedure => *it.name == place.region,
        RegionKind::User => short_label(it) == place.region,
        _ => false,
    });
    let nearest = named.min_by_key(|it| {
        let is_elsewhere = place.file.as_ref() != Some(&it.file.path);
        (is_elsewhere, it.line.abs_diff(place.line.unwrap_or(0)))
    });
    let unprobed = || Region {
        name: place.region.clone(),
        kind: "other".to_owned(),
        label: place.region.clone(),
        ..Region::default()
    };
    nearest.map_or_else(unprobed, region)
}

/// What each region itself sent, received, read and wrote.
fn bytes_by_region(profile: &Profile) -> Vec<f64> {
    let mut bytes = vec![0.0; profile.regions.len()];
    for (path, moved) in profile.moved_bytes() {
        bytes[profile.paths[path].region] += moved;
    }
    bytes
}

fn of_regions(profile: &Profile, analysis: &Analysis) -> Vec<(Region, Metrics)> {
    let mut slowest_s = vec![0.0_f64; profile.regions.len()];
    for used in profile.threads.iter().flat_map(|it| &it.regions) {
        let slowest_s = &mut slowest_s[used.region as usize];
        *slowest_s = slowest_s.max(used.inclusive_s);
    }
    let mut regions = BTreeMap::<_, Metrics>::new();
    let all = profile.regions.iter().zip(slowest_s);
    for ((ran, slowest_s), bytes) in all.zip(bytes_by_region(profile)) {
        let figures = [
            ("count", Some(ran.figures.count as f64)),
            ("inclusive_s", Some(ran.figures.inclusive_s)),
            ("exclusive_s", Some(ran.figures.exclusive_s)),
            ("max_inclusive_s", Some(slowest_s)),
            ("bytes", (bytes > 0.0).then_some(bytes)),
        ];
        let counters = profile.counters.iter().zip(&ran.counters);
        let counters = counters.map(|(counter, it)| (counter.name.as_str(), it.inclusive()));
        let metrics = regions.entry(region(&ran.region)).or_default();
        for (name, value) in figures.into_iter().chain(counters) {
            if let Some(value) = value {
                *metrics.entry(name.to_owned()).or_default() += value;
            }
        }
    }
    for overhead in &analysis.overheads.regions {
        let metrics = regions.entry(holder(profile, &overhead.place)).or_default();
        for (name, seconds) in classes(&overhead.breakdown).filter(|it| it.1 != 0.0) {
            *metrics.entry(name).or_default() += seconds;
        }
    }
    regions.into_iter().collect()
}

fn finding(finding: &pilothouse_findings::Finding) -> Finding {
    let place = &finding.place;
    Finding {
        property: finding.property.clone(),
        title: finding.title.clone(),
        severity: finding.severity,
        confidence: finding.confidence,
        seconds: finding.seconds,
        procedure: place.procedure.clone().unwrap_or_default(),
        region: place.region.clone(),
        file: stable_path(place.file.as_deref().unwrap_or_default()),
        line: place.line.unwrap_or_default(),
        cause: finding.cause.place.procedure.clone().unwrap_or_default(),
        description: format!("{} {}", finding.what, finding.why)
            .trim()
            .to_owned(),
        advice: finding.advice.clone(),
    }
}
