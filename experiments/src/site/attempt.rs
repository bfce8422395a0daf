//! One attempt at an experiment, in its folder.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Instant, SystemTime};

use pilothouse_analysis::quantities::seconds;
use pilothouse_repository::{Experiment, RunSummary, State};
use pilothouse_sensors::status_number;

use super::Place;
use super::process::{self, End};
use super::tree::{self, Purpose};
use crate::error::{OnFile, Result};
use crate::files::{self, Lock};
use crate::job::Job;
use crate::settings::Mode;

/// The variables in which schedulers name the folder that a job was submitted from.
const SUBMIT_FOLDERS: [&str; 4] = [
    "SLURM_SUBMIT_DIR",
    "PBS_O_WORKDIR",
    "LS_SUBCWD",
    "SGE_O_WORKDIR",
];

/// An experiment's folder.
pub struct Folder(pub PathBuf);

impl Folder {
    /// Held while it runs.
    pub fn lock(&self) -> PathBuf {
        self.0.join("lock")
    }

    /// Written only for a scheduler.
    pub fn job_file(&self) -> PathBuf {
        self.0.join("job.json")
    }

    pub fn result_file(&self) -> PathBuf {
        self.0.join("result.json")
    }

    pub fn result(&self) -> Option<Experiment> {
        files::read_json(&self.result_file())
    }

    pub fn done(&self) -> Option<Experiment> {
        self.result().filter(|it| it.state == State::Done)
    }
}

/// Runs the job unless it is done, and stores its result.
pub fn attempt(place: &Place, job: &Job) -> Result<Experiment> {
    let folder = place.experiment(&job.experiment.key);
    files::make_folder(&folder.0)?;
    let Some(_lock) = Lock::wait_for(&folder.lock(), || !place.is_stopped())? else {
        return Ok(place.never_ran(job, (State::Cancelled, "it was stopped".into())));
    };
    if let Some(done) = folder.done() {
        return Ok(done);
    }
    let [work, run, output, errors] =
        ["work", "run", "output.txt", "errors.txt"].map(|it| folder.0.join(it));
    if work.exists() {
        process::clear(&folder.0);
        for stale in [&folder.result_file(), &work, &run] {
            files::remove(stale)?;
        }
    }
    fill(place, job, &work)?;

    let mut command = command(place, job, &work, &run);
    place.set_up(&mut command, &job.run, &work);
    command.env("PILOTHOUSE_REPEAT", job.experiment.repeat.to_string());
    // Job scripts start by going there.
    command.envs(SUBMIT_FOLDERS.map(|name| (name, &work)));
    command.stdout(File::create(&output).on("write", &output)?);
    command.stderr(File::create(&errors).on("write", &errors)?);
    let (began, clock) = (SystemTime::now(), Instant::now());
    let end = process::run(&mut command, &folder.0, job.time_limit, &place.stop);
    let wall_s = clock.elapsed().as_secs_f64();

    let mut result = place.blank(job);
    (result.state, result.message) = match end {
        Ok(End::Exited(status)) => {
            let number = i32::from(status_number(status));
            result.exit_status = Some(number);
            match number {
                0 => (State::Done, String::new()),
                _ if place.is_stopped() => (State::Cancelled, "it was stopped".into()),
                _ => (State::Failed, failure(number, &errors)),
            }
        }
        Ok(End::TimedOut) => {
            let limit = seconds(job.time_limit.unwrap_or_default().as_secs_f64());
            (
                State::TimedOut,
                format!("it passed its time limit of {limit}"),
            )
        }
        Ok(End::Stopped) => (State::Cancelled, "it was stopped".into()),
        Err(error) => (State::Failed, format!("it cannot start: {error}")),
    };
    let mut remarks = Vec::new();
    if job.mode != Mode::Off && run.exists() {
        match RunSummary::read(&run) {
            Ok(summary) => result.measured = summary.measured,
            Err(error) => remarks.push(format!("its run cannot be read: {error}")),
        }
    }
    let measured = &mut result.measured;
    measured.command = job.run.text.clone();
    measured.metrics.entry("wall_s".into()).or_insert(wall_s);
    let began = began
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    measured.started_unix_s.get_or_insert(began.as_secs_f64());
    for wanted in &job.outputs {
        match wanted.read(&work, [&output, &errors]) {
            Some(value) => result.outputs.push((wanted.name.clone(), value)),
            None => remarks.push(format!(
                "no value was found for the output `{}`",
                wanted.name
            )),
        }
    }
    if result.state == State::Done {
        result.message = remarks.join("; ");
    }
    files::write_json(&folder.result_file(), &result)?;
    Ok(result)
}

fn fill(place: &Place, job: &Job, work: &Path) -> Result<()> {
    tree::copy(&job.origin, work, Purpose::Run)?;
    // Those that the build has read are this experiment's already, and keep their times for `make`.
    let is_missing = |path: &Path| job.build.is_none() || !work.join(path).exists();
    let mut missing = job.varied.iter().filter(|it| is_missing(&it.path));
    missing.try_for_each(|file| tree::write(file, work, &place.sources(job)))
}

fn command(place: &Place, job: &Job, work: &Path, run: &Path) -> Command {
    let arguments = job
        .run
        .arguments(|program| tree::is_compiled(&work.join(program)));
    if job.mode == Mode::Off {
        let mut command = Command::new(&arguments[0]);
        command.args(&arguments[1..]);
        return command;
    }
    let mut command = Command::new(&place.program);
    command
        .args(["run", "--quiet", "--mode", job.mode.word(), "-o"])
        .arg(run);
    command.args(job.numbers.iter().map(|it| format!("--param={it}")));
    if !job.counters.is_empty() {
        command.arg(format!("--counters={}", job.counters.join(",")));
    }
    command.arg("--").args(arguments);
    command
}

fn failure(status: i32, errors: &Path) -> String {
    match files::telling_line(&files::tail(errors)) {
        line if line.is_empty() => format!("exit status {status}"),
        line => format!("exit status {status}: {line}"),
    }
}
