//! `pilothouse model`.

pub mod diagram;
mod settings;
mod tables;

use std::cell::RefCell;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use pilothouse_analysis::quantities::number;
use pilothouse_model::{
    DEFAULT_STEPS, Error, KERNELS, Model, Question, Setup, is_kernel, read_machine,
};
use serde_json::json;

use super::terminal::{Progress, safe, shell_word};
use settings::{Sweep, Values};

const EXAMPLE: &str = "\
Examples:
  pilothouse model heat.model --set ranks=1024 --machine cluster.toml
  pilothouse model heat.model --sweep ranks=1:4096:x4 --json
  pilothouse model heat.model -o run && pilothouse analyze run
  pilothouse model gmres --set n=1e6 --set a=5e6 --set r=30
  pilothouse view heat.model

A model has one statement on each line, and every rank carries it out:

  param ranks = 16
  param n = 4096
  let cells = n^2 / ranks
  loop step count = 100
    compute stencil flops = 5 * cells
    send to = (rank + 1) % ranks, bytes = 8 * n
    receive from = (rank + ranks - 1) % ranks
    if step % 10 == 0
      allreduce bytes = 8
    end
  end

Blocks:   compute time flops    loop count … end    if … else … end    parallel threads … end
          send to bytes tag blocking    receive from tag    barrier
          broadcast|reduce|gather|scatter bytes root    allreduce|allgather|alltoall|scan bytes
Others:   param, let, function f(x) = …, use \"FILE\",
          machine [\"FILE\"] flop_rate cpu_speed cores latency[_between] bandwidth[_between]
Formulas: rank ranks thread threads, a loop's name, fitted(\"fit.json\", REGION),
          cg(n, a) bicg(n, a) gmres(n, a, r) qmr(n, a) sor(n, a)";

/// Predict the time of a program that is described from blocks, with no run
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    /// A model's file, or a solver kernel: cg, bicg, gmres, qmr or sor
    #[arg(required_unless_present = "print_kernels")]
    model: Option<String>,
    /// Give a parameter another value; may be repeated
    #[arg(long, visible_alias = "param", value_name = "NAME=VALUE", value_parser = settings::value)]
    set: Vec<(String, f64)>,
    /// Simulate for each of A,B,C or LOW:HIGH[:STEP] or LOW:HIGH:xFACTOR; several give all combinations
    #[arg(long, value_name = "NAME=VALUES", value_parser = settings::sweep)]
    sweep: Vec<Sweep>,
    /// Simulate on this machine, whatever the model says of its own
    #[arg(long, value_name = "FILE")]
    machine: Option<PathBuf>,
    /// Print only the value of this function or `let`, or the seconds of this block
    #[arg(long, value_name = "NAME")]
    of: Option<String>,
    /// Also write the simulation as a run, into a new or empty folder
    #[arg(short, long, value_name = "RUN", conflicts_with_all = ["sweep", "of"])]
    output: Option<PathBuf>,
    /// Print JSON: an object, or a list of them for a sweep
    #[arg(long)]
    json: bool,
    /// Give up after so many steps; a step is one block on one rank
    #[arg(long, value_name = "N", default_value_t = DEFAULT_STEPS, value_parser = settings::steps)]
    max_steps: u64,
    /// Print the kernels' formulas, to start your own from
    #[arg(long, exclusive = true)]
    print_kernels: bool,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let text = match &args.model {
        Some(name) => run(name, &args)?,
        None => KERNELS.into(),
    };
    io::stdout().write_all(text.as_bytes())?;
    if let Some(run) = &args.output {
        let run = shell_word(&run.to_string_lossy());
        eprintln!("next: pilothouse view {run}, or pilothouse analyze {run}");
    }
    Ok(ExitCode::SUCCESS)
}

fn run(name: &str, args: &Args) -> anyhow::Result<String> {
    let cases = settings::cases(&args.set, &args.sweep)?;
    let machine = args.machine.as_deref().map(read_machine);
    let machine = machine.transpose().map_err(safe)?;
    let setup = Setup {
        machine: machine.as_ref(),
        max_steps: args.max_steps,
        ..Setup::default()
    };
    let here = Path::new("");
    if is_kernel(here, name) || args.of.is_some() {
        anyhow::ensure!(
            args.output.is_none(),
            "a kernel is a formula, and gives no run"
        );
        let given = Vec::from_iter(cases[0].iter().map(|it| &*it.0));
        let question = Question::new(here, name, args.of.as_deref(), &given).map_err(safe)?;
        let answers = each(&cases, args, setup, |setup| question.answer(setup))?;
        let objects = cases.iter().zip(&answers).map(|(values, value)| {
            let parameters = values
                .iter()
                .map(|(name, value)| (name.clone(), json!(value)));
            json!({"parameters": serde_json::Map::from_iter(parameters), "value": value})
        });
        let title = args.of.as_deref().unwrap_or("flops per iteration");
        return Ok(match (args.json, args.sweep.is_empty()) {
            (true, _) => as_json(objects.collect(), args),
            (false, true) => format!("{}\n", answers[0]),
            (false, false) => tables::answers(&args.sweep, &cases, title, &answers),
        });
    }
    let model = Model::open(name.as_ref()).map_err(safe)?;
    anyhow::ensure!(
        model.has_blocks(),
        "the model has no block\n  `pilothouse model --help` shows one; --of NAME gives a formula's value"
    );
    for warning in &model.warnings {
        eprintln!("warning: {}", safe(warning));
    }
    let writing = RefCell::new(Progress::new("Writing the run"));
    let predictions = each(&cases, args, setup, |setup| match &args.output {
        Some(run) => model.record(setup, run, &|done, all| writing.borrow_mut().set(done, all)),
        None => model.simulate(setup),
    })?;
    Ok(match (args.json, args.sweep.is_empty()) {
        (true, _) => as_json(predictions.iter().map(tables::json).collect(), args),
        (false, true) => tables::prediction(&predictions[0]),
        (false, false) => tables::sweep(&args.sweep, &cases, &predictions),
    })
}

/// Asks for each case in turn.
fn each<T>(
    cases: &[Values],
    args: &Args,
    setup: Setup,
    ask: impl Fn(Setup) -> Result<T, Error>,
) -> anyhow::Result<Vec<T>> {
    const PARTS: u64 = 1000;
    let bar = RefCell::new(Progress::new("Simulating"));
    let one = |(index, values): (u64, &Values)| {
        let progress = |done: u64, all: u64| {
            let done = index * PARTS + (done as f64 / all as f64 * PARTS as f64) as u64;
            bar.borrow_mut().set(done, cases.len() as u64 * PARTS);
            true
        };
        let swept = values[values.len() - args.sweep.len()..].iter();
        let swept = swept.map(|(name, value)| format!("\n  with {name} = {}", number(*value)));
        let answer = ask(Setup {
            values,
            progress: &progress,
            ..setup
        });
        answer.map_err(|error| {
            safe(format!(
                "{:#}{}",
                anyhow::Error::from(error),
                String::from_iter(swept)
            ))
        })
    };
    (0..).zip(cases).map(one).collect()
}

fn as_json(mut objects: Vec<serde_json::Value>, args: &Args) -> String {
    match args.sweep.is_empty() {
        true => format!("{:#}\n", objects.remove(0)),
        false => format!("{:#}\n", json!(objects)),
    }
}
