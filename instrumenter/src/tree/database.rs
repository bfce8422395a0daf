//! `compile_commands.json`: how a build system compiles each file.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use pilothouse_format::text::without_bom;
use pilothouse_plan::Diagnostic;
use serde::Deserialize;

use crate::arguments::{Argument, Arguments};
use crate::source::SourceKind;
use crate::{Error, cc, response_file};

const NAME: &str = "compile_commands.json";

/// How one source is compiled.
#[derive(Clone)]
pub struct Recipe {
    pub directory: PathBuf,
    /// `None` leaves the choice open.
    pub compiler: Option<OsString>,
    /// Their only input is the source.
    pub arguments: Arguments,
}

impl Recipe {
    pub fn source(&self) -> &Argument {
        let source = self.arguments.inputs().last();
        source.expect("a recipe has its source")
    }

    pub fn kind(&self) -> Option<SourceKind> {
        self.source().source_kind()
    }

    pub fn location(&self) -> PathBuf {
        self.directory.join(self.source().path())
    }
}

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// The database for the sources in `folder`: in it, in a folder just below, or further up.
pub fn find(folder: &Path) -> Option<PathBuf> {
    let below = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut below: Vec<PathBuf> = below.map(|entry| entry.path()).collect();
    below.sort();
    let around = |folder: &Path| [folder.to_owned(), folder.join("build")];
    let above = folder.ancestors().skip(1).flat_map(around);
    let places = around(folder).into_iter().chain(below).chain(above);
    places.map(|at| at.join(NAME)).find(|path| path.is_file())
}

/// The first recipe for each source, by its canonical path.
pub fn read(path: &Path) -> Result<HashMap<PathBuf, Recipe>, Error> {
    let text = fs::read(path).map_err(Error::at(path))?;
    let text = String::from_utf8_lossy(without_bom(&text));
    let entries: Vec<Entry> = serde_json::from_str(&text).map_err(|error| {
        Error::Mistakes(vec![Diagnostic {
            file: path.to_string_lossy().into_owned(),
            line: error.line().max(1) as u32,
            message: format!("not a compilation database: {error}"),
            fix: "have the build system write it again, or remove it".into(),
        }])
    })?;
    let home = path.parent().unwrap_or(Path::new("."));
    let recipes = entries.into_iter().rev().filter_map(|e| recipe(home, e));
    Ok(recipes.collect())
}

fn recipe(home: &Path, entry: Entry) -> Option<(PathBuf, Recipe)> {
    let directory = home.join(entry.directory).canonicalize().ok()?;
    let file = directory.join(entry.file).canonicalize().ok()?;
    let words = entry.arguments.or_else(|| shlex::split(&entry.command?))?;
    let words: Vec<OsString> = words.into_iter().map(OsString::from).collect();
    let mut words = &words[..];
    if Path::new(words.first()?).ends_with("pilothouse") {
        words = words.get(2..)?;
        while let Some(option) = words.first()?.to_str().filter(|w| w.starts_with("--")) {
            words = words.get(if option.contains('=') { 1 } else { 2 }..)?;
        }
    }
    let (compiler, words) = words[cc::launcher_words(words)..].split_first()?;
    let mut arguments = Arguments::parse(response_file::expand(words, &directory)?);
    let is_file = |path: &Path| directory.join(path).canonicalize().is_ok_and(|p| p == file);
    (arguments.list).retain(|argument| !argument.is_input() || is_file(argument.path()));
    arguments.inputs().next()?.source_kind()?;
    let recipe = Recipe {
        directory,
        compiler: Some(compiler.clone()),
        arguments,
    };
    Some((file, recipe))
}
