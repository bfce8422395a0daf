use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use pilothouse_sensors::preload::Wrapping;
use pilothouse_wrap::{Compiler, Wrappers, library_name};

use super::terminal::{printable, shell_word};

/// More than this many functions that are left out are only counted.
const MOST_NOTES: usize = 5;

/// Build a library that records the calls of another
#[derive(clap::Args)]
#[command(
    after_help = "A description lists functions, and what to record of each:

  #include <zlib.h>
  inflate*
  gzwrite
    label file
    sum bytes = result

Example: pilothouse wrap zlib.h"
)]
pub struct Args {
    /// A description, or a C header whose functions are all to be wrapped
    file: PathBuf,

    /// Where to write the library [default: libNAME-wrappers.so]
    #[arg(short, long, value_name = "LIB")]
    output: Option<PathBuf>,

    /// Look for headers in this folder too
    #[arg(short = 'I', value_name = "FOLDER")]
    folders: Vec<OsString>,

    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    macros: Vec<OsString>,

    /// More flags for the C compiler, which is $CC or else cc
    #[arg(last = true)]
    flags: Vec<OsString>,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let output = (args.output).unwrap_or_else(|| {
        let name = library_name(&args.file);
        format!("lib{}-wrappers.so", name.trim_start_matches("lib")).into()
    });
    let is_empty = fs::metadata(&output).is_ok_and(|found| found.is_file() && found.len() == 0);
    if output.exists() && !is_empty && !is_wrapper_library(&output) {
        bail!(
            "{} exists, and is not a wrapper library\n  name another file with -o",
            shown(&output)
        );
    }
    let mut compiler = Compiler::from_environment();
    for (option, values) in [("-I", args.folders), ("-D", args.macros)] {
        (compiler.flags).extend(values.into_iter().flat_map(|value| [option.into(), value]));
    }
    compiler.flags.extend(args.flags);
    let wrappers = build(&args.file, &compiler, &output)?;
    let count = wrappers.description.functions.len();
    let plural = if count == 1 { "" } else { "s" };
    let (mut out, library) = (io::stdout().lock(), shown(&output));
    writeln!(out, "{library} wraps {count} function{plural}. Next:")?;
    writeln!(out, "  pilothouse run --wrap {library} -- PROGRAM")?;
    Ok(ExitCode::SUCCESS)
}

fn shown(path: &Path) -> String {
    printable(&shell_word(&path.to_string_lossy()))
}

fn build(file: &Path, compiler: &Compiler, output: &Path) -> anyhow::Result<Wrappers> {
    if is_elf(file) {
        bail!(
            "{} is a binary, and holds no prototypes\n  name the library's header or a description",
            shown(file)
        );
    }
    let wrappers = Wrappers::read(file, compiler)?;
    wrappers.build(output)?;
    for note in wrappers.left_out.iter().take(MOST_NOTES) {
        eprintln!("note: not wrapped: {}", printable(note));
    }
    if let Some(more @ 1..) = wrappers.left_out.len().checked_sub(MOST_NOTES) {
        eprintln!("note: not wrapped: {more} more");
    }
    Ok(wrappers)
}

/// A pipe is not looked into, since that would use up its start.
fn is_elf(path: &Path) -> bool {
    let mut start = [0; 4];
    path.is_file()
        && File::open(path).is_ok_and(|mut file| file.read_exact(&mut start).is_ok())
        && start == *b"\x7fELF"
}

fn is_wrapper_library(path: &Path) -> bool {
    // Every wrapper library refers to this symbol. A probed program has no use for it.
    let mark = b"\0pilothouse_offer_v1\0";
    is_elf(path)
        && fs::read(path).is_ok_and(|bytes| bytes.windows(mark.len()).any(|part| part == mark))
}

/// The options of `run` that choose wrappers.
#[derive(clap::Args)]
#[group(id = "wrapping")]
pub struct RunArgs {
    /// Also record the calls that this wrapper library, description or header names
    #[arg(long = "wrap", value_name = "FILE")]
    libraries: Vec<PathBuf>,

    /// Leave these built-in wrappers out
    #[arg(long = "no-wrap", value_name = "WHICH", value_delimiter = ',', value_parser = ["io", "pthreads", "openmp", "mpi", "all"])]
    without: Vec<String>,
}

impl RunArgs {
    pub fn resolve(self) -> anyhow::Result<Wrapping> {
        let mut libraries = Vec::new();
        for file in &self.libraries {
            let library = cached_library(file)?;
            if !libraries.contains(&library) {
                libraries.push(library);
            }
        }
        Ok(Wrapping {
            libraries,
            without: self.without,
        })
    }
}

/// A copy, so that all processes of the run get the same library, whatever becomes of the file.
fn cached_library(file: &Path) -> anyhow::Result<PathBuf> {
    let content = if is_wrapper_library(file) {
        fs::read(file)
    } else {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let library = folder.path().join("wrappers.so");
        build(file, &Compiler::from_environment(), &library)?;
        fs::read(library)
    };
    let content = content.with_context(|| format!("cannot read {}", shown(file)))?;
    Ok(pilothouse_probe_kit::cached_file("wrappers.so", &content)?)
}
