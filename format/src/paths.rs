//! Paths, as units and runs hold them.

use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

/// `path` without `.`, and with each `..` taking back the folder before it: the one spelling by
/// which paths are compared.
pub fn normalized(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() => drop(result.pop()),
            other => result.push(other),
        }
    }
    result
}

/// `path` without its folder.
pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

pub fn is_executable(path: &Path) -> bool {
    (path.metadata()).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
