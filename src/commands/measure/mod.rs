//! `measure`: a file of metrics and rules, window by window.

mod actor;
mod printer;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use pilothouse_analysis::measure::Sheet;

use super::following::{self, Doubts, Following};
use super::terminal::safe;
use actor::Actor;
use printer::{Printer, Row};

const EXAMPLE: &str = "\
Example: pilothouse measure run solver.metrics

A file holds one metric or rule on each line:

  mpi_share = mpi_time / busy_time
  step_time = 1 / rate(residual.step)
  imbalance = slowest(solve) / (time(solve) / ranks)
  peak_cpu  = max(node.cpu, over=10s)
  skew      = max(sent_bytes, over=ranks) - min(sent_bytes, over=ranks)
  when residual.r > 1e6: save \"blow-up\"; steer omega = 1.0

Window:   time dt ranks hosts data_bytes data_rate
Ranks:    calls busy_time mpi_time sent_bytes received_bytes io_bytes
Regions:  time(R) exclusive(R) calls(R) bytes(R) slowest(R) fastest(R) counter(NAME, R)
Program:  ACTUATOR PROBE.VALUE PROBE.step PROBE.count time_between(P, Q) bytes_between(P, Q)
          PROBE.step is its virtual time. With several ranks, a value is the mean of their latest.
Hosts:    node.{cpu,io_wait,load,memory_used,memory_available,memory,cores}
          node.{send,receive,read,write}_rate peak.{flops,memory_rate,core_flops,core_memory_rate}
Over:     sum mean min max stddev, with over=ranks|hosts|run|5s|values, rank=0-3, during=PHASE
In time:  rate total integral change previous
Models:   model(\"FILE\", PARAMETER=VALUE, …) in seconds    model(cg, n=…, a=…) in flops
Formulas: + - * / ^ % < <= > >= == != and or not, if A { B } else { C }, 20 ms, 3 MB,
          abs min max clamp sqrt exp log log10 floor ceil round is_finite is_nan
Rules:    when|once|while CONDITION: ACTION; ACTION
Actions:  steer NAME = VALUE [where rank=0-3]    switch SENSOR on|off [where …]
          save \"TEXT\" [before=5s] [after=1s]     mark \"TEXT\"";

/// A saved file is read once it has stayed the same for this long, since editors write in steps.
const REST: Duration = Duration::from_millis(100);

/// Evaluate metrics and rules of your own, on a live or finished run
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    /// A run directory or a connection string
    run: PathBuf,
    /// The metrics and rules. It is read again whenever it is saved
    file: PathBuf,
    /// Print one line of JSON for each window
    #[arg(long)]
    json: bool,
    /// Stop after so many windows
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// Print only the last window's values, and every action
    #[arg(long)]
    last: bool,
    /// List the actions, but do not take them
    #[arg(long)]
    dry_run: bool,
    /// Once attached, let a paused run go on
    #[arg(long, conflicts_with = "dry_run")]
    resume: bool,
}

/// Notices when the file has been saved.
struct Saves {
    taken: Vec<u8>,
    seen: Vec<u8>,
    seen_at: Instant,
}

struct Measuring<'a> {
    args: &'a Args,
    following: Following,
    sheet: Sheet,
    doubts: Doubts,
    actor: Actor<'a>,
    printer: Printer,
    /// Windows up to here are history: they count in totals, but are not shown and fire no rule.
    shown_until_s: f64,
    windows: u64,
    has_failed: bool,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let bytes = following::read(&args.file)?;
    let sheet = parse(&args, &bytes)?;
    let following = following::open(&args.run)?;
    let mut doubts = Doubts::new();
    doubts.review(
        sheet.doubts(following.known()),
        sheet.source(),
        following.has_ended,
    )?;
    let mut actor = Actor::new(&args, following.is_live);
    actor.prepare(&sheet)?;
    let printer = Printer::new(args.json, args.last, sheet.names())?;
    let measuring = Measuring {
        args: &args,
        following,
        sheet,
        doubts,
        actor,
        printer,
        shown_until_s: 0.0,
        windows: 0,
        has_failed: false,
    };
    measuring.follow(Saves {
        seen: bytes.clone(),
        taken: bytes,
        seen_at: Instant::now(),
    })
}

fn parse(args: &Args, bytes: &[u8]) -> anyhow::Result<Sheet> {
    following::source(&args.file, bytes)
        .and_then(Sheet::parse)
        .map_err(safe)
}

impl Measuring<'_> {
    fn follow(mut self, mut saves: Saves) -> anyhow::Result<ExitCode> {
        loop {
            let wants_more = self.take_windows()?;
            self.check();
            if !wants_more || self.following.has_ended {
                break;
            }
            if self.following.is_current() {
                self.actor.resume()?;
            }
            match saves.news(self.args).map(|bytes| self.reload(bytes)) {
                Some(Ok(())) => eprintln!("reloaded {}", safe(self.args.file.display())),
                Some(Err(error)) => {
                    eprintln!("error: {error:#}\n  the file's earlier version stays in use")
                }
                None => self.following.catch_up()?,
            }
        }
        self.printer.finish()?;
        if self.shown_until_s == 0.0 {
            anyhow::bail!(
                "the run has no window to measure\n  was the program built with `pilothouse cc`, and run with a mode other than `off`?"
            );
        }
        Ok(ExitCode::from(u8::from(self.has_failed)))
    }

    /// Returns whether more windows are wanted.
    fn take_windows(&mut self) -> anyhow::Result<bool> {
        let is_history = self.following.is_history;
        while let Some(frame) = self.following.next_frame() {
            let is_new = !is_history && frame.end_s() > self.shown_until_s;
            self.shown_until_s = self.shown_until_s.max(frame.end_s());
            let (values, firings) = self.sheet.step(&frame, is_new);
            if !is_new {
                continue;
            }
            let deeds: Vec<_> = firings
                .iter()
                .flat_map(|it| self.actor.act(it, frame.known))
                .collect();
            let (start_s, end_s) = (frame.window.start_s, frame.end_s());
            self.printer.print(Row {
                start_s,
                end_s,
                values,
                deeds,
            })?;
            self.windows += 1;
            if self.args.count == Some(self.windows) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// An error does not stop the other metrics, and the user may yet mend the file.
    fn check(&mut self) {
        let has_ended = self.following.has_ended;
        let mut errors: Vec<_> = self.sheet.failures().into_iter().map(safe).collect();
        if has_ended || self.doubts.is_due() {
            let doubts = self.sheet.doubts(self.following.known());
            errors.extend(
                self.doubts
                    .review(doubts, self.sheet.source(), has_ended)
                    .err(),
            );
        }
        self.has_failed |= !errors.is_empty();
        errors.iter().for_each(|error| eprintln!("error: {error}"));
    }

    /// The run is read anew, so that the new totals are of all of it.
    fn reload(&mut self, bytes: &[u8]) -> anyhow::Result<()> {
        let (mut sheet, mut doubts) = (parse(self.args, bytes)?, Doubts::new());
        doubts.review(sheet.doubts(self.following.known()), sheet.source(), false)?;
        self.actor.prepare(&sheet)?;
        self.following = following::open(&self.args.run)?;
        self.following.is_history = false;
        sheet.succeed(&self.sheet);
        self.printer.rename(sheet.names())?;
        (self.sheet, self.doubts, self.has_failed) = (sheet, doubts, false);
        Ok(())
    }
}

impl Saves {
    fn news(&mut self, args: &Args) -> Option<&[u8]> {
        if self.seen_at.elapsed() < REST {
            return None;
        }
        self.seen_at = Instant::now();
        // A pipe can be read only once.
        let now = args
            .file
            .is_file()
            .then(|| following::read(&args.file).ok())??;
        if std::mem::replace(&mut self.seen, now) != self.seen || self.seen == self.taken {
            return None;
        }
        self.taken.clone_from(&self.seen);
        Some(&self.taken)
    }
}
