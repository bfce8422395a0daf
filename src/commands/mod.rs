//! One module for each command: its arguments, and how its results are printed.

use std::process::ExitCode;

macro_rules! commands {
    ($($variant:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($variant(Box<$module::Args>),)*
        }

        impl Command {
            pub fn execute(self) -> anyhow::Result<ExitCode> {
                match self {
                    $(Self::$variant(args) => $module::execute(*args),)*
                }
            }
        }
    };
}

/// The same, for the commands of the top level.
macro_rules! first_commands {
    ($($variant:ident => $module:ident,)*) => {
        commands! { $($variant => $module,)* }

        impl Command {
            /// Reads the command line by the description of its own command alone: to describe all
            /// takes longer than the rest of a start. `None` if there is help or an error to print.
            pub fn read_quickly() -> Option<Self> {
                let name = std::env::args_os().nth(1)?;
                $(if *name == *stringify!($module).replace('_', "-") {
                    return read_arguments().map(Self::$variant);
                })*
                None
            }
        }
    };
}

fn read_arguments<T: clap::Args>() -> Option<T> {
    let description = T::augment_args(clap::Command::new("pilothouse"));
    let matches = description.try_get_matches_from(std::env::args_os().skip(1));
    T::from_arg_matches_mut(&mut matches.ok()?).ok()
}

pub use join::as_slurm_hook;

mod add;
mod agent;
mod analyze;
mod build;
mod calibrate;
mod cc;
mod completions;
mod control;
mod demo;
mod diff;
mod doctor;
mod dump;
mod export;
mod flags;
mod following;
mod graph;
mod import;
mod instrument;
mod join;
mod key;
mod links;
mod list;
mod manager;
mod mark;
mod measure;
mod model;
mod notes;
mod peak;
mod predict;
mod query;
mod recover;
mod relay;
mod report;
mod run;
mod run_argument;
mod save;
mod select;
mod sensor_options;
mod sensors;
mod serve;
mod setup;
mod signals;
mod site_relay;
mod steer;
mod study;
mod switch;
mod terminal;
mod view;
mod watch;
mod what_if;
mod witness;
mod wrap;

first_commands! {
    Cc => cc,
    Build => build,
    Instrument => instrument,
    Flags => flags,
    Wrap => wrap,
    Run => run,
    Join => join,
    Relay => relay,
    Recover => recover,
    Report => report,
    Analyze => analyze,
    Diff => diff,
    View => view,
    Serve => serve,
    Notes => notes,
    Study => study,
    Add => add,
    Query => query,
    Predict => predict,
    WhatIf => what_if,
    Calibrate => calibrate,
    Model => model,
    List => list,
    Watch => watch,
    Sensors => sensors,
    Steer => steer,
    Switch => switch,
    Measure => measure,
    Control => control,
    Save => save,
    Mark => mark,
    Links => links,
    Peak => peak,
    Key => key,
    Dump => dump,
    Export => export,
    Import => import,
    Graph => graph,
    Select => select,
    Demo => demo,
    Doctor => doctor,
    Setup => setup,
    Completions => completions,
    Agent => agent,
    Manager => manager,
    SiteRelay => site_relay,
    Witness => witness,
}
