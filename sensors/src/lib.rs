//! The node agent, and starting a program under it.
//!
//! The agent is a process of its own, in a session of its own, so that what kills the job spares
//! it. All but its latest samples, the open window and what the flight recorder holds is in shared
//! memory or in the run, so another agent can take over at any moment.

pub mod agent;
pub mod clock;
mod command;
pub mod counters;
pub mod hosts;
pub mod live;
pub mod manager;
mod mapping;
pub mod mpi;
pub mod preload;
mod recording;
pub mod relay;
mod script;
pub mod sensing;
pub mod session;
mod setup;
pub mod steering;
mod supervisor;
pub mod witness;

pub use command::status_number;
pub use hosts::hooks::quoted;
pub use recording::{Mode, Outcome, RecordError, Settings, record};
pub use setup::{SessionFile, Setup};
pub use supervisor::{Helpers, recover};

/// Names the runtime to a probed program.
const RUNTIME_VARIABLE: &str = "PILOTHOUSE_RUNTIME";

/// A name that the runtime shares, as the standard library takes it.
fn variable(name: &std::ffi::CStr) -> &std::ffi::OsStr {
    std::os::unix::ffi::OsStrExt::from_bytes(name.to_bytes())
}
