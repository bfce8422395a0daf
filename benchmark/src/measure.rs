//! What one command costs.

use std::fs;
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;

use pilothouse_tests::Sandbox;
use pilothouse_tests::mpi::on_a_small_machine;

pub struct Cost {
    pub wall_s: f64,
    /// Of the command and all that it waited for, such as an agent.
    pub cpu_s: f64,
    pub peak_bytes: f64,
    pub output: String,
}

impl Cost {
    /// The command must succeed.
    #[expect(
        clippy::zombie_processes,
        reason = "`wait4` waits for it, to learn what it used"
    )]
    pub fn of(command: &mut Command) -> Self {
        let start = Instant::now();
        on_a_small_machine(command);
        let spawned = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let mut output = String::new();
        child
            .stdout
            .take()
            .expect("a pipe")
            .read_to_string(&mut output)
            .expect("text");
        let mut status = 0;
        // SAFETY: `rusage` is plain integers, and the call writes only to it and to `status`.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
            usage
        };
        assert_eq!(status, 0, "{command:?} failed");
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6;
        Self {
            wall_s: start.elapsed().as_secs_f64(),
            cpu_s: seconds(usage.ru_utime) + seconds(usage.ru_stime),
            peak_bytes: usage.ru_maxrss as f64 * 1024.0,
            output,
        }
    }

    /// Of `pilothouse run` with these arguments, into a fresh `run`.
    pub fn of_run(sandbox: &Sandbox, arguments: &str) -> Self {
        let _ = fs::remove_dir_all(sandbox.path("run"));
        Self::of(&mut sandbox.pilothouse(&format!("run --quiet -o run {arguments}")))
    }

    /// Of a command line that is split at blanks.
    pub fn of_line(sandbox: &Sandbox, line: &str) -> Self {
        let mut words = line.split_whitespace();
        Self::of(
            sandbox
                .command(words.next().expect("a program"))
                .args(words),
        )
    }

    /// The number that the command printed.
    pub fn printed(&self) -> f64 {
        self.output.trim().parse().expect("a number")
    }
}

/// A sandbox that holds the benchmark's programs.
pub fn workplace() -> Sandbox {
    let sandbox = Sandbox::default();
    for entry in fs::read_dir(pilothouse_tests::root().join("benchmark/programs"))
        .expect("programs")
        .flatten()
    {
        fs::copy(
            entry.path(),
            sandbox.path(&entry.file_name().to_string_lossy()),
        )
        .expect("a copy");
    }
    sandbox
}

/// The share that the report of `run` states.
pub fn stated_overhead(sandbox: &Sandbox) -> f64 {
    let share = sandbox.report("run").0["overhead"]["share"].as_f64();
    share.expect("a stated overhead")
}

/// A child's peak memory starts at its parent's, which writing a large run raises.
pub fn forget_peak() {
    // SAFETY: it only hands free memory back to the system.
    unsafe { libc::malloc_trim(0) };
    fs::write("/proc/self/clear_refs", "5").expect("a peak that can be reset");
}
