//! Export to and import from the formats of other tools.
//!
//! Every format speaks [`model`]: an outline, and each thread's steps. [`source`] makes that of a run,
//! and [`sink`] makes a run of it, whatever order the steps come in. Neither holds a trace in memory.
//! A new format is a module, and a line in [`export`] or [`import`].

mod builder;
mod chrome;
mod csv;
mod error;
mod export;
mod folded;
mod import;
mod model;
mod names;
mod new_run;
mod numbering;
mod otf2;
mod output;
mod parquet;
mod perfetto;
mod sddf;
mod sink;
mod sorter;
mod source;
mod tables;

pub use builder::RunBuilder;
pub use csv::is_formula;
pub use error::Error;
pub use export::{EXPORTERS, Exported, Exporter};
pub use import::{Imported, Options, import};
pub use model::{Collective, Message, Nanos, Step, WORLD};
pub use new_run::NewRun;
pub use sddf::ROLES as SDDF_ROLES;
pub use tables::{TABLES, Table};
