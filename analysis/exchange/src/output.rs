//! Output appears whole or not at all: it is written beside its place, and then renamed.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempDir};

use crate::Error;

const PREFIX: &str = ".pilothouse-";

pub type Out = BufWriter<File>;

/// The folder in which `path` lies.
pub fn folder_of(path: &Path) -> PathBuf {
    let parent = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty());
    parent.unwrap_or(Path::new(".")).into()
}

/// A pipe or a device cannot be replaced, so it is written to.
pub fn is_stream(path: &Path) -> bool {
    let is_own_output = path.starts_with("/dev/fd") || path == Path::new("/dev/stdout");
    is_own_output
        || path
            .metadata()
            .is_ok_and(|found| !found.is_file() && !found.is_dir())
}

pub fn file(path: &Path, write: impl FnOnce(&mut Out) -> io::Result<()>) -> Result<(), Error> {
    let fill = |file: File| {
        let mut out = BufWriter::with_capacity(1 << 18, file);
        write(&mut out)?;
        out.flush()
    };
    if path.is_dir() {
        return Err(Error::Occupied {
            path: path.into(),
            why: "is a folder, and this format is one file",
        });
    }
    let written = if path == Path::new("/dev/stdout") {
        // Opened anew, a file would get an offset of its own, and a socket cannot be opened.
        let own = io::stdout().as_fd().try_clone_to_owned();
        own.map(File::from).and_then(fill)
    } else if is_stream(path) {
        File::options().append(true).open(path).and_then(fill)
    } else {
        // A link stays, and what it points to is replaced.
        replace(&path.canonicalize().unwrap_or_else(|_| path.into()), fill)
    };
    written.map_err(Error::writing(path))
}

fn replace(path: &Path, fill: impl FnOnce(File) -> io::Result<()>) -> io::Result<()> {
    fs::create_dir_all(folder_of(path))?;
    let permissions = path
        .metadata()
        .map_or(Permissions::from_mode(0o666), |old| old.permissions());
    let draft = Builder::new()
        .prefix(PREFIX)
        .permissions(permissions)
        .tempfile_in(folder_of(path))?;
    fill(draft.as_file().try_clone()?)?;
    draft.persist(path)?;
    Ok(())
}

/// A folder inside `parent`, which is removed unless it is renamed.
pub fn draft_folder(parent: &Path) -> io::Result<TempDir> {
    fs::create_dir_all(parent)?;
    Builder::new().prefix(PREFIX).tempdir_in(parent)
}
