//! Has Open MPI, MPICH and Slurm call `pilothouse` on each host before they start the program there.
//! A hook of the user's own still runs, after ours.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use pilothouse_format::shm::{JOB_VARIABLE, PROGRAM_VARIABLE};

use super::job::{Job, OPEN_MPI_VARIABLE};
use super::launcher;
use crate::preload::Wrapping;
use crate::variable;

const FORK_AGENT: &str = "orte_fork_agent";
/// In these, MPICH does not use ssh unless it is told to.
const BATCH_VARIABLES: [&str; 5] = [
    "SLURM_NODELIST",
    "LSF_BINDIR",
    "PBS_ENVIRONMENT",
    "SGE_ROOT",
    "LOADL_HOSTFILE",
];
/// Slurm's variable for each hook, and ours for the user's own.
pub const PROLOG: [&str; 2] = ["SLURM_TASK_PROLOG", "PILOTHOUSE_TASK_PROLOG"];
pub const EPILOG: [&str; 2] = ["SLURM_TASK_EPILOG", "PILOTHOUSE_TASK_EPILOG"];

/// A command, as it is changed.
pub struct Launch {
    pub arguments: Vec<OsString>,
    pub variables: Vec<(OsString, OsString)>,
}

impl Launch {
    /// Has the launcher take `job` to the other hosts. Returns what went wrong, in words for the user.
    pub fn carry(&mut self, job: &Job, runtime: &Path) -> Result<(), String> {
        let text = job.encode().map_err(|error| error.to_string())?;
        self.set(variable(JOB_VARIABLE), &text);
        self.set(OPEN_MPI_VARIABLE, text);
        let given = env::var(variable(PROGRAM_VARIABLE)).ok();
        let program = &(given.filter(|path| !path.is_empty()))
            .or_else(|| env::current_exe().ok()?.to_str().map(str::to_owned))
            .unwrap_or_else(|| "pilothouse".into());
        self.set(variable(PROGRAM_VARIABLE), program);
        for (option, [theirs, ours]) in [("task-prolog", PROLOG), ("task-epilog", EPILOG)] {
            let own = self.replace(&[option], program);
            let own = own.or(env::var_os(theirs)).filter(|own| own != &**program);
            self.set(ours, own.unwrap_or_default());
            self.set(theirs, program);
        }
        self.hook_hydra(program, runtime, &job.wrapping())?;
        self.hook_open_mpi(program)
    }

    fn hook_open_mpi(&mut self, program: &str) -> Result<(), String> {
        if program.contains(|letter: char| letter.is_whitespace() || "\"$`\\".contains(letter)) {
            return Err(format!(
                "Open MPI cannot start `{program}` on other hosts; set PILOTHOUSE_PROGRAM to a \
                 path without blanks"
            ));
        }
        let variable = format!("OMPI_MCA_{FORK_AGENT}");
        let own = self
            .value(&[FORK_AGENT])
            .or(env::var_os(&variable))
            .or_else(fork_agent_on_file);
        let mut agent = OsString::from(format!("{program} join --"));
        if let Some(own) = own.filter(|own| !own.is_empty()) {
            agent.extend([" ".as_ref(), &*own]);
        }
        if self.replace(&[FORK_AGENT], &agent).is_none() {
            self.set(&variable, agent);
        }
        Ok(())
    }

    fn hook_hydra(
        &mut self,
        program: &str,
        runtime: &Path,
        wrapping: &Wrapping,
    ) -> Result<(), String> {
        let inherited = |names: [&str; 2]| names.into_iter().find_map(env::var_os);
        let is_batch = BATCH_VARIABLES
            .iter()
            .any(|name| env::var_os(name).is_some());
        let kind = (self.value(&["launcher", "bootstrap"]))
            .or(inherited(["HYDRA_LAUNCHER", "HYDRA_BOOTSTRAP"]))
            .or((!is_batch).then(|| "ssh".into()));
        let Some(kind) = kind.filter(|kind| kind == "ssh" || kind == "rsh") else {
            return Ok(());
        };
        let script = hydra_launcher()?;
        let own = (self.replace(&["launcher-exec", "bootstrap-exec"], &script))
            .or(inherited(["HYDRA_LAUNCHER_EXEC", "HYDRA_BOOTSTRAP_EXEC"]));
        if own.as_ref().is_none_or(|own| *own != script) {
            self.set("PILOTHOUSE_REMOTE_SHELL", own.unwrap_or(kind));
        }
        self.set("HYDRA_LAUNCHER_EXEC", script);
        let cache = runtime
            .ancestors()
            .nth(2)
            .unwrap_or(runtime)
            .to_string_lossy();
        let libraries = wrapping.libraries.iter();
        let options = (libraries.map(|library| format!("--wrap={}", library.display()))).chain(
            wrapping
                .without
                .iter()
                .map(|name| format!("--no-wrap={name}")),
        );
        let options: Vec<_> = options.map(|option| quoted(&option)).collect();
        let unpack = format!("join --unpack {} {}", quoted(&cache), options.join(" "));
        let steps = format!(
            "{{ {} {unpack} || pilothouse {unpack}; }} </dev/null >/dev/null 2>&1; exec \"$@\"",
            quoted(program)
        );
        self.set(
            "PILOTHOUSE_UNPACK",
            format!("/bin/sh -c {} sh", quoted(&steps)),
        );
        Ok(())
    }

    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.variables
            .push((name.as_ref().to_owned(), value.as_ref().to_owned()));
    }

    /// Which argument holds the value of one of the launcher's options, and after how many bytes.
    fn place(&self, names: &[&str]) -> Option<(usize, usize)> {
        let own = &self.arguments[..launcher::before_the_program(&self.arguments)];
        own.iter().enumerate().find_map(|(at, word)| {
            let word = word.to_str()?;
            let (name, value) = word
                .split_once('=')
                .map_or((word, None), |(a, b)| (a, Some(b)));
            let is_option = name.starts_with('-') || name == FORK_AGENT;
            let place = value.map_or((at + 1, 0), |_| (at, name.len() + 1));
            let is_named = is_option && names.contains(&name.trim_start_matches('-'));
            (is_named && place.0 < self.arguments.len()).then_some(place)
        })
    }

    fn value(&self, names: &[&str]) -> Option<OsString> {
        let (at, start) = self.place(names)?;
        Some(self.arguments[at].to_str()?[start..].into())
    }

    /// Returns the value that the option had.
    fn replace(&mut self, names: &[&str], value: impl AsRef<OsStr>) -> Option<OsString> {
        let (old, (at, start)) = (self.value(names)?, self.place(names)?);
        let mut word = OsString::from(&self.arguments[at].to_str()?[..start]);
        word.push(value);
        self.arguments[at] = word;
        Some(old)
    }
}

fn fork_agent_on_file() -> Option<OsString> {
    let file = Path::new(&env::var_os("HOME")?).join(".openmpi/mca-params.conf");
    String::from_utf8_lossy(&fs::read(file).ok()?)
        .lines()
        .find_map(|line| {
            let (name, value) = line.split_once('=')?;
            (name.trim() == FORK_AGENT).then(|| value.trim().into())
        })
}

fn hydra_launcher() -> Result<PathBuf, String> {
    let script = pilothouse_probe_kit::cached_file("launcher", include_bytes!("hydra_launcher.sh"));
    let script = script.map_err(|error| error.to_string())?;
    let made = fs::set_permissions(&script, fs::Permissions::from_mode(0o700));
    made.map_err(|error| format!("{}: {error}", script.display()))?;
    Ok(script)
}

/// As one word for a shell.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
