//! Gets each process the wrappers for the MPI that it has loaded.
//!
//! A process puts the path of its MPI library into the file `q<hex>` in the session folder. The agent
//! makes `w<hex>` to show that it is at work, and then `a<hex>`, which holds the path of the wrappers,
//! or nothing. A request that starts with `!` is a reason why a process is without them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, thread};

use crate::hosts::launcher;
use crate::preload::Wrapping;
use crate::script::{self, MOST_WORDS};

/// Builds ahead of the run the wrappers that this command is likely to need, so that the build is
/// not in its time.
pub fn prepare(
    (program, arguments): (&OsString, &[OsString]),
    wrapping: &Wrapping,
    progress: fn(&str),
) {
    if wrapping
        .without
        .iter()
        .any(|name| name == "mpi" || name == "all")
    {
        return;
    }
    let commands = script::commands(&[std::slice::from_ref(program), arguments].concat());
    let launches = (commands.iter().enumerate())
        .filter(|(at, words)| *at == 0 || words.iter().any(|word| launcher::is_launcher(word)));
    let words = launches.flat_map(|(_, words)| words.iter().take(MOST_WORDS));
    let mut libraries: Vec<PathBuf> = (words.filter(|word| !word.starts_with('-')))
        .filter_map(|word| launcher::find(word.as_ref()))
        .filter_map(|program| pilothouse_mpi::linked_with(&program))
        .collect();
    libraries.sort();
    libraries.dedup();
    for library in &libraries {
        let name = library.file_name().unwrap_or_default().display();
        let building = || progress(&format!("building the MPI wrappers for {name}, once"));
        // The reason is given at the end, if a process has really called MPI.
        if pilothouse_mpi::wrappers(library, building).is_err() {
            progress(&format!("the MPI wrappers for {name} cannot be built"));
        }
    }
}

/// The agent's side: answers the files `q<hex>` that processes put into the session folder.
#[derive(Default)]
pub struct Requests {
    troubles: Arc<Mutex<Vec<String>>>,
}

impl Requests {
    /// Returns at once. A thread builds the wrappers.
    pub fn take_on(&mut self, request: &Path) {
        let (request, troubles) = (request.to_owned(), Arc::clone(&self.troubles));
        let report = move |reason: String| {
            let text = format!("MPI calls were not recorded: {reason}");
            let mut troubles = troubles.lock().unwrap_or_else(PoisonError::into_inner);
            troubles.push(text);
        };
        let text = fs::read(&request).unwrap_or_default();
        if let Some(reason) = text.strip_prefix(b"!") {
            return report(String::from_utf8_lossy(reason).into_owned());
        }
        // An agent before this one may have answered.
        if sibling(&request, 'a').exists() {
            return;
        }
        let _ = fs::write(sibling(&request, 'w'), "");
        let answer = move || {
            let library = Path::new(OsStr::from_bytes(&text));
            let wrappers = pilothouse_mpi::wrappers(library, || {}).unwrap_or_else(|error| {
                report(error.to_string());
                PathBuf::new()
            });
            let draft = sibling(&request, 'x');
            let _ = fs::write(&draft, wrappers.as_os_str().as_bytes())
                .and_then(|()| fs::rename(&draft, sibling(&request, 'a')));
        };
        if thread::Builder::new().spawn(answer.clone()).is_err() {
            answer();
        }
    }

    /// What has gone wrong since the last call, in words for the user.
    pub fn troubles(&mut self) -> Vec<String> {
        std::mem::take(&mut self.troubles.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// The file of another kind with the request's number.
fn sibling(request: &Path, kind: char) -> PathBuf {
    let name = request.file_name().unwrap_or_default().to_string_lossy();
    request.with_file_name(format!("{kind}{}", name.get(1..).unwrap_or_default()))
}
