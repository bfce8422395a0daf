//! Follows a live run, and has finer sensors on for a while where a property holds.

use std::collections::HashSet;
use std::io::Write;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use pilothouse_analysis::quantities::{percent, seconds};
use pilothouse_findings::{Focus, Options};
use pilothouse_sensors::live::{Client, LiveError, SensorKind};
use pilothouse_sensors::sensing::{Order, Switch};
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGQUIT};

use super::Analysed;
use super::findings::title;
use crate::commands::signals::stop_on_signals;
use crate::commands::terminal::printable;

/// A finding gets finer sensors from this severity, for so many rounds.
const WORTH_IT: f64 = 0.05;
const ROUNDS_ON: u32 = 3;

#[derive(clap::Args)]
#[group(id = "following")]
pub struct Args {
    /// Follow a live run, and switch finer sensors on for a while where a property holds
    #[arg(long)]
    follow: bool,

    /// With --follow, the time between analyses [default: 2]
    #[arg(long, value_name = "SECONDS", requires = "follow", value_parser = crate::commands::sensor_options::seconds)]
    every: Option<f64>,

    /// With --follow, stop after so many analyses
    #[arg(long, value_name = "N", requires = "follow")]
    count: Option<u64>,

    /// With --follow, what to count where a property asks for counters
    #[arg(
        long,
        value_name = "A,B",
        requires = "follow",
        default_value = "task-clock,page-faults,cycles,instructions"
    )]
    counters: String,
}

impl Args {
    pub fn is_wanted(&self) -> bool {
        self.follow
    }
}

/// What has been switched on. However the command ends, it is switched off again.
struct Sensors<'a> {
    client: Client,
    counters: &'a str,
    on: Vec<Focus>,
    rounds_on: u32,
    /// The findings that have had their turn.
    done: HashSet<String>,
}

impl Sensors<'_> {
    /// Returns whether the run has followed.
    fn switch(&mut self, focus: &Focus, on: bool) -> bool {
        let counters =
            (on && focus.sensor == SensorKind::Hardware).then(|| self.counters.to_owned());
        let switch = Switch {
            counters,
            ..Switch::new(focus.sensor, on, focus.query.clone())
        };
        let refusal = match self.client.order(Order::Switch(switch)) {
            Ok(reply) if reply.refusals.is_empty() => return true,
            Ok(reply) => reply.refusals.join("; "),
            Err(LiveError::Ended(_)) => return false,
            Err(error) => error.to_string(),
        };
        eprintln!(
            "warning: cannot switch the {} sensor: {}",
            focus.sensor.word(),
            printable(&refusal)
        );
        false
    }

    /// Whether somebody else has the sensor on. To switch it off afterwards would undo that.
    fn is_taken(&mut self, focus: &Focus) -> bool {
        let (ranks, _) = focus.query.split("rank");
        let sensors = self.client.sensors(&ranks).unwrap_or_default();
        sensors
            .iter()
            .any(|it| it.kind == focus.sensor && it.state.get("on") == Some(&true.into()))
    }

    /// Returns what it has switched, and whether on.
    fn review(&mut self, Analysed { analysis, .. }: &Analysed) -> Vec<(Focus, bool)> {
        self.rounds_on += 1;
        if !self.on.is_empty() && self.rounds_on < ROUNDS_ON {
            return Vec::new();
        }
        let mut wanted = analysis.foci.clone();
        wanted.retain(|focus| {
            let finding = &analysis.findings[focus.finding];
            let key = format!("{} {}", focus.sensor.word(), title(finding));
            finding.severity >= WORTH_IT && self.done.insert(key)
        });
        // What is new after a turn is what that turn has found out.
        if !self.on.is_empty() {
            return self
                .switch_off()
                .into_iter()
                .map(|focus| (focus, false))
                .collect();
        }
        wanted.retain(|focus| !self.is_taken(focus));
        self.rounds_on = 0;
        for focus in wanted {
            if self.switch(&focus, true) {
                self.on.push(focus);
            }
        }
        self.on.iter().map(|focus| (focus.clone(), true)).collect()
    }

    fn switch_off(&mut self) -> Vec<Focus> {
        let mut on = std::mem::take(&mut self.on);
        on.retain(|focus| self.switch(focus, false));
        on
    }
}

impl Drop for Sensors<'_> {
    fn drop(&mut self) {
        self.switch_off();
    }
}

/// Returns the last analysis: at the run's end, after `--count`, or on a signal.
pub(super) fn follow(
    args: &super::Args,
    options: &Options,
    out: &mut impl Write,
) -> anyhow::Result<Analysed> {
    let is_interrupted = stop_on_signals()?;
    // Also in the background of a script, where it starts with these ignored.
    for signal in [SIGINT, SIGQUIT] {
        signal_hook::flag::register(signal, is_interrupted.clone())?;
    }
    let (mut sensors, mut said, mut rounds) = (None::<Sensors>, String::new(), 0);
    loop {
        let started = Instant::now();
        let analysed = args.analyze(options)?;
        let analysis = &analysed.analysis;
        rounds += 1;
        let is_last = !analysis.run.live
            || args.follow.count.is_some_and(|it| rounds >= it)
            || is_interrupted.load(Ordering::SeqCst);
        if sensors.is_none() && !is_last {
            sensors = match Client::connect(analysis.run.name.as_ref()) {
                Err(LiveError::Ended(_)) => None,
                client => Some(Sensors {
                    client: client?,
                    counters: &args.follow.counters,
                    on: Vec::new(),
                    rounds_on: 0,
                    done: HashSet::new(),
                }),
            };
        }
        let switched = sensors
            .as_mut()
            .filter(|_| !is_last)
            .map(|it| it.review(&analysed))
            .unwrap_or_default();
        if args.json {
            let switch = |(it, on): &(Focus, bool)| json!({"sensor": it.sensor.word(), "on": on, "where": it.query.to_string()});
            let mut line = serde_json::to_value(analysis)?;
            line["switched"] = switched.iter().map(switch).collect();
            writeln!(out, "{line}")?;
        } else if !is_last {
            let at = seconds(analysed.run.profile.wall_s);
            if let Some(first) = analysis.findings.first().filter(|it| title(it) != said) {
                said = title(first);
                writeln!(
                    out,
                    "{at:>8}  {said}, {}. {}",
                    percent(first.severity),
                    printable(&first.why)
                )?;
            }
            for (focus, on) in &switched {
                let (sensor, state) = (focus.sensor.word(), if *on { "on" } else { "off" });
                writeln!(
                    out,
                    "{at:>8}  {sensor} {state}: {}",
                    printable(&focus.query.to_string())
                )?;
            }
        }
        if is_last {
            return Ok(analysed);
        }
        // A large run gets as much rest as its analysis takes.
        let (ended, rest_s) = (Instant::now(), started.elapsed().as_secs_f64());
        let rest_s = rest_s.max(args.follow.every.unwrap_or(2.0));
        while ended.elapsed().as_secs_f64() < rest_s && !is_interrupted.load(Ordering::SeqCst) {
            std::thread::sleep(Duration::from_millis(20));
        }
        if is_interrupted.load(Ordering::SeqCst) {
            sensors = None;
        }
    }
}
