//! `control`: decision procedures that drive a run's actuators.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use pilothouse_analysis::control::{Answer, Controller, Decision, Outcome};
use pilothouse_sensors::live::{Client, LiveError};
use pilothouse_sensors::steering::{Reason, Request, Setting};
use serde_json::json;

use super::following::{self, Doubts, Following, json, text};
use super::terminal::quantities::counted;
use super::terminal::{printable, safe};

/// After so many changes in a row that were refused, the cause is taken to last.
const MOST_REFUSALS: u32 = 3;
/// After a refusal nothing is decided for so long. A run that ends meanwhile was the cause.
const REST: Duration = Duration::from_secs(2);

const EXAMPLE: &str = r#"The file is TOML. Inputs are formulas, as `pilothouse measure --help` describes them.

  [[search]]                  # tunes for the best value of a metric
  actuator = "block"
  maximize = "rate(residual.step)"   # or minimize
  measure = "2s"              # each trial; also tolerance, and scale = "log"

  [[threshold]]               # between the two levels nothing changes
  actuator = "verbose"
  input = "residual.r"
  above = 1e3
  set_above = true
  below = 1
  set_below = false

  [[pid]]
  actuator = "work"
  input = "rate(residual.step)"
  target = 50
  kp = -0.1                   # and ki, kd; negative if raising the actuator lowers the input

  [[fuzzy]]
  actuator = "window"
  apply = "multiply"          # or "add", or "set"
  rules = ["if data is low then shorter", "if data is high then longer"]
  inputs.data = { value = "data_rate / 10 kB", low = [0, 0, 1], high = [1, 2, 2] }
  output = { shorter = [0.6, 0.8, 1], longer = [1, 1.25, 1.5] }

Each also takes:
  min, max           a narrower range than the actuator's own
  every              the least time between two changes
  max_change         the largest single change; min_change, the smallest
  where              which processes, such as "rank=0-3"
  clock, settle      a formula to count in, in place of time, and how long to wait after a change
A table [metrics] gives formulas names.

Example: pilothouse control first tune.toml"#;

/// Let decision procedures drive a run's actuators, until it ends
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    /// A run directory or a connection string. A finished run gets a dry run
    run: PathBuf,
    /// The decision procedures
    file: PathBuf,
    /// Say what would be changed, but change nothing
    #[arg(long)]
    dry_run: bool,
    /// Once attached, let a paused run go on
    #[arg(long, conflicts_with = "dry_run")]
    resume: bool,
    /// Print one line of JSON for each decision, and one for the outcome
    #[arg(long)]
    json: bool,
}

struct Driver<'a> {
    args: &'a Args,
    /// `None` in a dry run.
    client: Option<Client>,
    refusals: u32,
    /// The last refusal, while it has not been told of.
    refused: Option<(Instant, anyhow::Error)>,
    has_applied: bool,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let source = following::source(&args.file, &following::read(&args.file)?);
    let mut controller = source.and_then(Controller::parse).map_err(safe)?;
    let mut following = following::open(&args.run)?;
    let mut doubts = Doubts::new();
    doubts.review(
        controller.doubts(following.known()),
        controller.source(),
        following.has_ended,
    )?;
    let is_acting = following.is_live && !args.dry_run;
    let client = is_acting.then(|| Client::connect(&args.run)).transpose()?;
    let mut driver = Driver {
        args: &args,
        client,
        refusals: 0,
        refused: None,
        has_applied: false,
    };
    if following.is_live {
        eprintln!(
            "{} the run until it ends",
            if is_acting {
                "controlling"
            } else {
                "following"
            }
        );
    }
    let result = driver.drive(&mut controller, &mut following, &mut doubts);
    driver.conclude(&controller.outcomes())?;
    result.map(|()| ExitCode::SUCCESS)
}

impl Driver<'_> {
    fn drive(
        &mut self,
        controller: &mut Controller,
        following: &mut Following,
        doubts: &mut Doubts,
    ) -> anyhow::Result<()> {
        let mut is_to_resume = self.args.resume;
        loop {
            let is_over = following.has_ended && self.client.is_some();
            let is_armed = !(following.is_history || is_over);
            while let Some(frame) = following.next_frame() {
                for decision in controller.step(&frame, is_armed && self.refused.is_none()) {
                    controller.answer(&decision, self.carry_out(&decision)?);
                }
            }
            if let Some(problem) = controller.failures().pop() {
                return Err(safe(problem));
            }
            if following.has_ended || doubts.is_due() {
                let found = controller.doubts(following.known());
                doubts.review(found, controller.source(), following.has_ended)?;
            }
            if following.has_ended {
                return Ok(());
            }
            if let Some((_, error)) = self.refused.take_if(|(at, _)| at.elapsed() > REST) {
                anyhow::ensure!(self.refusals < MOST_REFUSALS, error);
                eprintln!("warning: {error}");
            }
            if let Some(client) = self
                .client
                .as_mut()
                .filter(|_| is_to_resume && following.is_current())
            {
                is_to_resume = !following::resume(client, "control --resume")?;
            }
            following.catch_up()?;
        }
    }

    fn carry_out(&mut self, decision: &Decision) -> anyhow::Result<Answer> {
        let Some(client) = &mut self.client else {
            self.tell(decision, None, false)?;
            return Ok(Answer::Pretended);
        };
        let who = format!(
            "control {} ({})",
            self.args.file.display(),
            decision.procedure
        );
        let request = Request::new(vec![Setting::new(&decision.actuator, &decision.to)], who);
        match client.steer(Request {
            query: decision.query.clone(),
            ..request
        }) {
            Ok(applied) => {
                (self.refusals, self.has_applied) = (0, true);
                self.tell(decision, applied.step, true)?;
                Ok(Answer::Applied {
                    processes: applied.processes,
                })
            }
            Err(LiveError::Ended(_)) => Ok(Answer::Refused),
            // The program is over, and the job goes on without it.
            Err(LiveError::Steering(it)) if it.reason == Reason::NoProcess && self.has_applied => {
                Ok(Answer::Refused)
            }
            Err(error) => {
                self.refusals += 1;
                let error = safe(format!(
                    "cannot set {}={}: {error}",
                    decision.actuator,
                    text(&decision.to)
                ));
                self.refused = Some((Instant::now(), error));
                Ok(Answer::Refused)
            }
        }
    }

    fn tell(&self, decision: &Decision, step: Option<u64>, is_applied: bool) -> io::Result<()> {
        let Decision {
            time_s,
            procedure,
            actuator,
            from,
            to,
            why,
            ..
        } = decision;
        if self.args.json {
            let line = json!({
                "time_s": time_s, "procedure": procedure, "actuator": actuator, "from": json(from),
                "to": json(to), "why": why, "applied": is_applied, "step": step,
            });
            return writeln!(io::stdout(), "{line}");
        }
        let step = step
            .map(|step| format!(" at step {step}"))
            .unwrap_or_default();
        let (verb, from, to) = (
            if is_applied { "set" } else { "would set" },
            text(from),
            text(to),
        );
        let said = format!("{procedure}: {verb} {actuator} from {from} to {to}{step}: {why}");
        writeln!(io::stdout(), "{time_s:>9.3}  {}", printable(&said))
    }

    fn conclude(&self, outcomes: &[Outcome]) -> io::Result<()> {
        if self.args.json {
            let outcomes = outcomes.iter().map(|it| {
                json!({
                    "procedure": it.procedure, "actuator": it.actuator, "changes": it.changes,
                    "last": it.last.as_ref().map(json), "conclusion": it.conclusion,
                })
            });
            return writeln!(
                io::stdout(),
                "{}",
                json!({"outcomes": Vec::from_iter(outcomes)})
            );
        }
        let verb = if self.client.is_some() {
            "made"
        } else {
            "would have made"
        };
        for Outcome {
            procedure,
            actuator,
            changes,
            last,
            conclusion,
        } in outcomes
        {
            let last = last
                .as_ref()
                .map(|it| format!(", the last to {}", text(it)))
                .unwrap_or_default();
            let conclusion = conclusion
                .as_ref()
                .map(|it| format!("; {it}"))
                .unwrap_or_default();
            let said = format!(
                "{procedure} {verb} {} of {actuator}{last}{conclusion}",
                counted(*changes, "change")
            );
            writeln!(io::stdout(), "{}", printable(&said))?;
        }
        Ok(())
    }
}
