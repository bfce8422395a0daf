//! Finds the `mpicc` that belongs to an MPI library.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use pilothouse_format::paths::is_executable;
use pilothouse_wrap::Compiler;

use crate::library::Library;
use crate::{Error, MPICC_VARIABLE};

/// Words that the user has named, or else every compiler for MPI, the nearest to `library` first.
fn candidates(library: &Path) -> Vec<Vec<OsString>> {
    if let Some(named) = env::var_os(MPICC_VARIABLE).filter(|named| !named.is_empty()) {
        let words = named.to_str().filter(|_| !Path::new(&named).exists());
        return vec![match words {
            Some(words) => words.split_whitespace().map(OsString::from).collect(),
            None => vec![named],
        }];
    }
    let beside = (library.ancestors().skip(2).take(3)).map(|folder| folder.join("bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    let mut found: Vec<PathBuf> = Vec::new();
    for folder in beside.chain(env::split_paths(&path).filter(|folder| folder.is_absolute())) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut here: Vec<PathBuf> = (entries.map(|entry| entry.path()))
            .filter(|path| is_mpi_compiler(path) && !is_shim(path))
            .collect();
        here.sort();
        for path in here {
            // Open MPI's are links to one program, which goes by its name.
            let is_same = |other: &PathBuf| {
                other.file_name() == path.file_name()
                    && other.canonicalize().ok() == path.canonicalize().ok()
            };
            if !found.iter().any(is_same) {
                found.push(path);
            }
        }
    }
    found.into_iter().map(|path| vec![path.into()]).collect()
}

fn is_mpi_compiler(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split(['.', '-', '_']).next().unwrap_or_default();
    let is_crays = name == "cc" && env::var_os("CRAYPE_VERSION").is_some();
    (is_crays || ["mpicc", "mpigcc", "mpiicc", "mpiicx"].contains(&stem)) && is_executable(path)
}

/// `pilothouse build` puts scripts of the same names on `PATH`, and they would add probes.
fn is_shim(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.len() < 8192)
        && fs::read_to_string(path).is_ok_and(|text| text.contains("Written by `pilothouse"))
}

/// The first candidate that links with a library of the same name, and so of the same ABI.
pub fn belonging_to(path: &Path, library: &Library, scratch: &Path) -> Result<Compiler, Error> {
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let wanted = library.soname.as_deref().unwrap_or(&file_name);
    let mut tried = Vec::new();
    for words in candidates(path) {
        let Some((program, flags)) = words.split_first() else {
            continue;
        };
        let compiler = Compiler {
            program: program.clone(),
            flags: flags.to_vec(),
        };
        match linked_by(&compiler, scratch) {
            Ok(needed) if needed.iter().any(|name| name.ends_with(wanted)) => return Ok(compiler),
            Ok(needed) => {
                let other = needed.iter().find(|name| name.contains("mpi"));
                let other = other.map_or("no shared MPI library", String::as_str);
                tried.push(format!("`{}` links with {other}", program.display()));
            }
            Err(cause) => tried.push(format!("`{}` {cause}", program.display())),
        }
    }
    Err(Error::NoMpicc {
        library: path.to_owned(),
        tried,
    })
}

/// The libraries that a small MPI program needs when `compiler` builds it.
fn linked_by(compiler: &Compiler, scratch: &Path) -> Result<Vec<String>, String> {
    let [source, output] = ["trial.c", "trial.so"].map(|name| scratch.join(name));
    let trial = "#include <mpi.h>\nint trial(void) { return PMPI_Init(0, 0); }\n";
    fs::write(&source, trial).map_err(|cause| format!("cannot be tried: {cause}"))?;
    let done = std::process::Command::new(&compiler.program)
        .args(["-shared", "-fPIC", "-o"])
        .args([&output, &source])
        .args(&compiler.flags)
        .stdin(std::process::Stdio::null())
        .output()
        .map_err(|cause| format!("does not start: {cause}"))?;
    if !done.status.success() {
        let said = String::from_utf8_lossy(&done.stderr);
        return Err(format!("fails: {}", first_error(&said)));
    }
    Ok(Library::read(&output).unwrap_or_default().needed)
}

/// The line of a compiler's messages that says most.
pub fn first_error(said: &str) -> &str {
    let mut lines = (said.lines().map(str::trim)).filter(|line| line.contains(char::is_alphabetic));
    let error = lines.clone().find(|line| line.contains("error"));
    error.or(lines.next()).unwrap_or("it gives no reason")
}
