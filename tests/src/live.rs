//! A run that lasts until the test ends it, and Python with packages from PyPI.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::cluster::eventually;
use crate::{Sandbox, binary, succeed};

/// Its program runs until its standard input is closed.
pub struct LiveRun {
    child: Child,
    pub connection: String,
}

impl LiveRun {
    /// Starts `pilothouse run -o run ARGUMENTS`, and waits for that many processes to have `actuator`.
    pub fn start(sandbox: &Sandbox, arguments: &str, actuator: &str, processes: usize) -> Self {
        let mut command = sandbox.pilothouse(&format!("run -o run {arguments}"));
        crate::mpi::on_a_small_machine(&mut command).stdin(Stdio::piped());
        command.stderr(File::create(sandbox.path("said")).expect("a new file"));
        let child = command.spawn().expect("`run` starts");
        let mut connection = None;
        eventually("a connection string", || {
            let said = fs::read_to_string(sandbox.path("said")).unwrap_or_default();
            let line = said
                .split_inclusive('\n')
                .find(|it| it.contains("pilothouse://") && it.ends_with('\n'));
            connection = line
                .and_then(|it| {
                    it.split_whitespace()
                        .find(|word| word.starts_with("pilothouse://"))
                })
                .map(str::to_owned);
            connection.is_some()
        });
        let connection = connection.unwrap_or_default();
        eventually("the actuators", || {
            sandbox.sensors(&format!("run name={actuator}")).len() == processes
        });
        Self { child, connection }
    }

    /// Ends the program, which must succeed.
    pub fn finish(mut self) {
        assert!(self.child.wait().expect("a status").success());
    }
}

impl Drop for LiveRun {
    fn drop(&mut self) {
        // `wait` closes its input.
        let _ = self.child.wait();
    }
}

impl Sandbox {
    /// `sensors ARGUMENTS --json`.
    pub fn sensors(&self, arguments: &str) -> Vec<Value> {
        serde_json::from_str(&self.ok(&format!("sensors {arguments} --json"))).expect("a list")
    }
}

/// The process id of the manager of `run`.
pub fn manager(sandbox: &Sandbox) -> Option<String> {
    let session = fs::read_link(sandbox.path("run/session")).expect("a live run");
    let mark = format!("\0manager\0{}\0", session.display());
    let is_it = |process: &fs::DirEntry| {
        fs::read(process.path().join("cmdline"))
            .is_ok_and(|it| String::from_utf8_lossy(&it).contains(&mark))
    };
    let found = fs::read_dir("/proc")
        .expect("a live run")
        .flatten()
        .find(is_it)?;
    found.file_name().into_string().ok()
}

/// The interpreter of a virtual environment with these packages, which is kept beside the binary.
pub fn python_with(packages: &[&str]) -> PathBuf {
    let folder = binary()
        .parent()
        .unwrap_or(Path::new("."))
        .join(format!("python-{}", packages.join("-")));
    let mut done = File::options()
        .append(true)
        .create(true)
        .open(folder.with_added_extension("done"))
        .expect("a lock file");
    done.lock().expect("a lock");
    if done.metadata().expect("a file").len() == 0 {
        succeed(Command::new("python3").args(["-m", "venv"]).arg(&folder));
        let pip = ["install", "--quiet", "--disable-pip-version-check"];
        succeed(
            Command::new(folder.join("bin/pip"))
                .args(pip)
                .args(packages),
        );
        writeln!(done).expect("room on the disk");
    }
    folder.join("bin/python")
}

/// Builds `steady.c`, and starts it with these options of `run` and that many calls a step.
pub fn steady(options: &str, calls: u32) -> (Sandbox, LiveRun) {
    let sandbox = Sandbox::default();
    sandbox.copy_program("live/steady.c");
    sandbox.ok("cc --select all gcc -O1 steady.c -o steady");
    let run = LiveRun::start(
        &sandbox,
        &format!("{options} -- ./steady {calls}"),
        "gain",
        1,
    );
    (sandbox, run)
}
