//! Stand-ins for the compilers, so that a build needs no change to its files.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs};

use glob::Pattern;
use pilothouse_format::paths::is_executable;

use crate::compiler::{self, Compiler, INSIDE, SHIM_MARKER};
use crate::{Error, Outcome, Settings, cache, interrupt};

/// C++ drivers are here for the sake of `pilothouse.h` and of static links.
const DRIVERS: &str = "cc gcc clang c89 c99 gfortran f77 f95 c++ g++ clang++ \
    mpicc mpifort mpif77 mpif90 mpicxx mpic++ mpiCC";

const CATCHER: &str = include_str!("../assets/catch_compilers.c");

/// Each driver's name, also with a target before it and a version or an MPI library after it.
fn name_patterns() -> impl Iterator<Item = String> {
    let shapes = "@ @-[0-9]* @.openmpi @.mpich x86_64-*-@ x86_64-*-@-[0-9]*";
    let names = |name| shapes.split(' ').map(move |shape| shape.replace('@', name));
    DRIVERS.split_whitespace().flat_map(names)
}

/// The compilers on `PATH`, by name.
fn compilers() -> BTreeMap<OsString, PathBuf> {
    let patterns: Vec<Pattern> = name_patterns().flat_map(|p| Pattern::new(&p)).collect();
    let mut found = BTreeMap::new();
    for folder in compiler::path_without_shims() {
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        for entry in entries.filter(|_| folder.is_absolute()) {
            let name = entry.file_name();
            let is_compiler = patterns.iter().any(|p| p.matches(&name.to_string_lossy()));
            if is_compiler && is_executable(&entry.path()) {
                found.entry(name).or_insert(entry.path());
            }
        }
    }
    found
}

/// What `settings` say, as the variables that `pilothouse cc` reads.
fn variables(settings: &Settings) -> Result<Vec<(&'static str, OsString)>, Error> {
    let mut variables = Vec::new();
    if let Some(select) = settings.select {
        variables.push(("PILOTHOUSE_SELECT", select.to_string().into()));
    }
    if let Some(rules) = &settings.rules {
        let rules = rules.canonicalize().map_err(Error::at(rules))?;
        variables.push(("PILOTHOUSE_RULES", rules.into()));
    }
    Ok(variables)
}

fn quoted(word: &OsStr) -> Vec<u8> {
    let quoted = shlex::bytes::try_quote(word.as_bytes());
    quoted.expect("a path holds no zero byte").into_owned()
}

/// The scripts, and the program `pilothouse` that they run.
pub struct Shims {
    pilothouse: PathBuf,
    variables: Vec<(&'static str, OsString)>,
    scripts: Vec<(OsString, Vec<u8>)>,
}

impl Shims {
    const START: &[u8] = b"#!/bin/sh\n# Written by `pilothouse build`.\n";

    pub fn new(pilothouse: &Path, settings: &Settings) -> Result<Self, Error> {
        let variables = variables(settings)?;
        let mut start = Self::START.to_vec();
        // CMake remembers a shim's path, so a later build must be able to choose again.
        for (name, value) in &variables {
            start.extend(format!("[ -n \"${name}\" ] || export {name}=").bytes());
            start.extend(quoted(value));
            start.push(b'\n');
        }
        start.extend([b"exec ", &*quoted(pilothouse.as_os_str()), b" cc "].concat());
        let script = |real: PathBuf| [&*start, &quoted(real.as_os_str()), b" \"$@\"\n"].concat();
        let scripts = compilers().into_iter().map(|(name, to)| (name, script(to)));
        Ok(Self {
            pilothouse: pilothouse.to_owned(),
            variables,
            scripts: scripts.collect(),
        })
    }

    /// Writes the scripts into a folder that holds nothing else, and returns their names.
    pub fn write(&self, folder: &Path) -> Result<Vec<&OsStr>, Error> {
        fs::create_dir_all(folder).map_err(Error::at(folder))?;
        let is_empty = fs::read_dir(folder).map_err(Error::at(folder))?.count() == 0;
        if !is_empty && !folder.join(SHIM_MARKER).exists() {
            let problem = format!("{} holds other files", folder.display());
            return Err(Error::refused(problem, "name a new folder for the shims"));
        }
        self.fill(folder)?;
        Ok(self.scripts.iter().map(|(name, _)| &**name).collect())
    }

    fn fill(&self, folder: &Path) -> Result<(), Error> {
        fs::create_dir_all(folder).map_err(Error::at(folder))?;
        cache::replace(&folder.join(SHIM_MARKER), b"", 0o644)?;
        for (name, script) in &self.scripts {
            let path = folder.join(name);
            // A script's time stamp is part of the key under which its compiler is remembered.
            if !fs::read(&path).is_ok_and(|found| found == *script) {
                cache::replace(&path, script, 0o755)?;
            }
        }
        Ok(())
    }

    /// Runs the command `words` with every compiler wrapped, and gathers what became of each source.
    pub fn run(&self, words: &[OsString]) -> Result<(ExitStatus, Vec<Outcome>), Error> {
        let _signals = interrupt::Deferred::start();
        let scratch = crate::scratch::folder()?;
        let log = scratch.path().join("log");
        fs::write(&log, "").map_err(Error::at(&log))?;
        let started = self.command(words, &log)?.spawn();
        let ended = started.and_then(|mut child| interrupt::watching(child.id(), || child.wait()));
        let status = ended.map_err(|cause| Error::Start {
            program: words[0].clone().into(),
            cause,
        })?;
        Ok((status, Outcome::read_log(&log)?))
    }

    fn command(&self, words: &[OsString], log: &Path) -> Result<Command, Error> {
        // The folder stays, since a configure step may write its path into the build's files.
        let key = format!("{:?}", self.scripts);
        let folder = cache::folder("shims", key.as_bytes())?.join("bin");
        self.fill(&folder)?;
        let path = env::join_paths([folder].into_iter().chain(compiler::path_without_shims()));
        let path = path.map_err(|_| {
            let fix = "set PILOTHOUSE_CACHE to a folder without one";
            Error::refused("the cache folder's path holds a colon", fix)
        })?;
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_remove(INSIDE);
        command.envs(self.variables.iter().cloned());
        command.env("PATH", path).env("PILOTHOUSE_LOG", log);
        // ccache would serve plain objects to this build, and probed ones to the next plain one.
        command.env("CCACHE_DISABLE", "1");
        if let Some(catcher) = catcher() {
            command.env("PILOTHOUSE_BUILD", &self.pilothouse);
            command.env("LD_PRELOAD", appended("LD_PRELOAD", catcher.as_os_str()));
            // A build may run its own tests, and this check would stop those built with ASan.
            let tolerant = OsStr::new("verify_asan_link_order=0");
            command.env("ASAN_OPTIONS", appended("ASAN_OPTIONS", tolerant));
        }
        Ok(command)
    }
}

/// The variable `name`, with `entry` added after a colon.
pub fn appended(name: &str, entry: &OsStr) -> OsString {
    let mut value = env::var_os(name).unwrap_or_default();
    if !value.is_empty() {
        value.push(":");
    }
    value.push(entry);
    value
}

/// The library that catches a compiler named by its full path, if this machine can build it.
fn catcher() -> Option<PathBuf> {
    let names: Vec<String> = name_patterns().map(|name| format!("{name:?}")).collect();
    let source = format!("#define COMPILERS {}\n{CATCHER}", names.join(", "));
    let compiler = Compiler::first_of(&["cc", "gcc", "clang", "gfortran"])?;
    let flags = ["-O1", "-shared", "-fPIC", "-o", "catch_compilers.so"];
    let library = compiler.product("catch_compilers.c", &source, &flags, flags[4]);
    // `LD_PRELOAD` has no way to quote a blank.
    let is_one_word = |path: &PathBuf| !path.as_os_str().as_bytes().contains(&b' ');
    library.ok().flatten().filter(is_one_word)
}
