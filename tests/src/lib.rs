//! What the end-to-end tests share: the built binary, and a folder to work in.

pub mod browser;
pub mod builds;
pub mod cluster;
pub mod debian;
pub mod heap;
pub mod live;
pub mod made_up;
pub mod mpi;
pub mod postgres;
pub mod sensors;
pub mod served;
pub mod sqlite;
pub mod terminal;
pub mod trace;
pub mod window;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::OnceLock;

use serde_json::Value;

/// The root of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("`tests` lies in the root")
}

/// The binary under test: `$PILOTHOUSE`, or else a fresh build of this checkout.
pub fn binary() -> &'static Path {
    static BINARY: OnceLock<PathBuf> = OnceLock::new();
    BINARY.get_or_init(|| std::env::var_os("PILOTHOUSE").map_or_else(build, PathBuf::from))
}

fn build() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--workspace",
        "--bins",
        "--message-format=json-render-diagnostics",
    ]);
    if !cfg!(debug_assertions) {
        cargo.arg("--release");
    }
    // Build scripts watch the variables that cargo sets for a test, and would run again.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    succeed(cargo.current_dir(root()))
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|message| message["target"]["name"] == "pilothouse")
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .expect("cargo names the binary")
}

/// How many seeds a random test tries: `$PILOTHOUSE_TRIALS`, or else the `usual` number.
pub fn trials(usual: u64) -> u64 {
    std::env::var("PILOTHOUSE_TRIALS").map_or(usual, |text| text.parse().expect("a number"))
}

/// Runs `command`, whatever its status.
pub fn output(command: &mut Command) -> Output {
    command
        .output()
        .unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"))
}

/// Runs `command`, which must succeed, and returns its standard output.
pub fn succeed(command: &mut Command) -> String {
    let done = output(command);
    let stdout = String::from_utf8_lossy(&done.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&done.stderr);
    assert!(
        done.status.success(),
        "{command:?}: {}\n{stdout}\n{stderr}",
        done.status
    );
    stdout
}

/// A temporary folder in which commands run.
pub struct Sandbox(tempfile::TempDir);

impl Default for Sandbox {
    fn default() -> Self {
        Self(tempfile::tempdir().expect("a temporary folder"))
    }
}

impl Sandbox {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("a file has a folder")).expect("a new folder");
        fs::write(path, content).expect("a new file");
    }

    /// Copies `tests/programs/<name>` here, under its file name.
    pub fn copy_program(&self, name: &str) {
        let from = root().join("tests/programs").join(name);
        let to = self.0.path().join(from.file_name().expect("a file name"));
        fs::copy(&from, to).unwrap_or_else(|error| panic!("{}: {error}", from.display()));
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path());
        command
    }

    /// `pilothouse` with these arguments, split at blanks.
    pub fn pilothouse(&self, arguments: &str) -> Command {
        let mut command = self.command(binary());
        command.args(arguments.split_whitespace());
        command
    }

    /// Runs `pilothouse`, which must succeed, and returns its standard output.
    pub fn ok(&self, arguments: &str) -> String {
        succeed(&mut self.pilothouse(arguments))
    }

    /// `report RUN --json`.
    pub fn report(&self, run: &str) -> Report {
        Report(json(self, &format!("report {run}")))
    }
}

/// What `pilothouse ARGUMENTS --json` prints.
pub fn json(here: &Sandbox, arguments: &str) -> Value {
    serde_json::from_str(&here.ok(&format!("{arguments} --json"))).expect("JSON")
}

pub fn number(value: &Value) -> f64 {
    let number = value.as_f64();
    number.unwrap_or_else(|| panic!("{value} is no number"))
}

pub struct Report(pub Value);

impl Report {
    pub fn regions(&self, kind: &str) -> impl Iterator<Item = &Value> {
        let regions = self.0["regions"].as_array().expect("a list of regions");
        regions.iter().filter(move |region| region["kind"] == kind)
    }

    /// The first region of that kind and name.
    pub fn region(&self, kind: &str, name: &str) -> &Value {
        let found = self.regions(kind).find(|region| region["name"] == name);
        found.unwrap_or_else(|| panic!("no {kind} `{name}` in {:#}", self.0))
    }

    /// How often the regions of that kind and name ran.
    pub fn count(&self, kind: &str, name: &str) -> u64 {
        let named = self.regions(kind).filter(|region| region["name"] == name);
        named
            .map(|region| region["count"].as_u64().expect("a count"))
            .sum()
    }
}
