//! What became of each source, for the user and for the log.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use pilothouse_format::unit::{Probe, Unit};
use serde::{Deserialize, Serialize};

use crate::Error;

/// Why a C++ file is compiled unchanged.
pub(crate) const CXX: &str = "C++ gets no probes";

/// One line of the log.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub file: String,
    /// Where `file` is named from.
    pub directory: String,
    pub procedures: usize,
    pub probed: usize,
    /// Why the whole file was compiled unchanged.
    pub unchanged: Option<String>,
    /// The procedures that cannot be probed safely, each with its place and the reason.
    pub unfit: Vec<String>,
    /// Each use of the safety net.
    pub faults: Vec<String>,
}

impl Outcome {
    pub fn of(unit: &Unit) -> Self {
        let mut outcome = Self {
            file: unit.files[0].path.clone(),
            directory: unit.directory.clone(),
            procedures: unit.procedures.len(),
            unchanged: unit.unprobed.clone(),
            ..Self::default()
        };
        for procedure in &unit.procedures {
            let describe = |why: &str| {
                let file = &unit.files[procedure.span.file as usize].path;
                let (line, name) = (procedure.span.line, &procedure.name);
                format!("{file}:{line}: `{name}` has no probes: {why}")
            };
            match &procedure.probe {
                Probe::Probed(_) => outcome.probed += 1,
                Probe::Unsafe(reason) => outcome.unfit.push(describe(reason)),
                Probe::Rejected(message) => {
                    let why = format!("the compiler rejected them ({message})");
                    outcome.faults.push(describe(&why));
                }
                Probe::None | Probe::TooSmall | Probe::Excluded => {}
            }
        }
        outcome
    }

    /// Counts the file's being compiled unchanged as a use of the safety net.
    pub(crate) fn into_fault(mut self) -> Self {
        self.faults.extend(self.unchanged_note());
        self
    }

    /// C++ is never probed, so that is no news about one file.
    pub fn is_cxx(&self) -> bool {
        self.unchanged.as_deref() == Some(CXX)
    }

    /// A configure script removes the programs that it tries.
    pub fn source_remains(&self) -> bool {
        Path::new(&self.directory).join(&self.file).exists()
    }

    pub fn unchanged_note(&self) -> Option<String> {
        let reason = self.unchanged.as_ref().filter(|_| !self.is_cxx())?;
        Some(format!("{} has no probes: {reason}", self.file))
    }

    /// What the user should hear at once: the safety net, and source past a limit.
    pub fn notes(&self) -> Vec<String> {
        let left_out = self.unfit.iter().cloned().chain(self.unchanged_note());
        let too_deep = left_out.filter(|note| note.contains("too deep"));
        self.faults.iter().cloned().chain(too_deep).collect()
    }

    /// Adds one line in one write, so that parallel compiles can share a log.
    pub fn append_to(&self, log: &Path) -> Result<(), Error> {
        let mut line = serde_json::to_vec(self).expect("an outcome is plain data");
        line.push(b'\n');
        let file = OpenOptions::new().create(true).append(true).open(log);
        let written = file.and_then(|mut file| file.write_all(&line));
        written.map_err(Error::at(log))
    }

    pub fn read_log(log: &Path) -> Result<Vec<Self>, Error> {
        let text = fs::read_to_string(log).map_err(Error::at(log))?;
        Ok(text.lines().flat_map(serde_json::from_str).collect())
    }
}
