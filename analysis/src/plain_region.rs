//! A region as plain texts, by which it is stored and is found again in other runs.

use pilothouse_format::paths::base_name;
use serde::{Deserialize, Serialize};

use crate::catalog::Region;
use crate::labels::label;

/// What a region lacks is empty, or 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct PlainRegion {
    /// `name` and `kind` are those of `report --json`.
    pub name: String,
    pub kind: String,
    /// A name that stands on its own, such as `solve: for loop`.
    pub label: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub module: String,
    pub file: String,
    pub line: u32,
}

impl PlainRegion {
    /// The kind of the region that stands for the whole run.
    pub const PROGRAM: &str = "program";

    pub fn program() -> Self {
        Self {
            name: "(program)".to_owned(),
            kind: Self::PROGRAM.to_owned(),
            label: "(program)".to_owned(),
            ..Self::default()
        }
    }

    pub fn of(region: &Region) -> Self {
        Self {
            name: region.name.to_string(),
            kind: region.kind.word().to_owned(),
            label: label(region),
            module: region.module.as_deref().unwrap_or_default().to_owned(),
            file: region.file.path.clone(),
            line: region.line,
        }
    }

    /// Whether it is a piece of the procedure around it, and no more.
    pub fn is_construct(&self) -> bool {
        self.kind != "user" && self.label.contains(": ")
    }

    pub fn is_start_or_end(&self) -> bool {
        self.kind == "mpi" && ["MPI_Init", "MPI_Init_thread", "MPI_Finalize"].contains(&&*self.name)
    }

    /// What stays the same from build to build: no folder, and no line where the name is enough.
    pub fn identity(&self) -> (&str, &str, &str, &str, u32) {
        let file = base_name(&self.file);
        let line = if self.is_construct() { self.line } else { 0 };
        (&self.kind, &self.label, &self.module, file, line)
    }
}
