//! Views that the user has named, kept in one file with the run.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use pilothouse_format::text::decode;
use pilothouse_world::{View, make_sound};
use serde::{Deserialize, Serialize};

use crate::Error;

const VERSION: u32 = 1;
const MOST_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedView {
    pub name: String,
    pub view: View,
}

#[derive(Serialize, Deserialize)]
struct Content<Views> {
    version: u32,
    views: Views,
}

pub struct SavedViews(Option<PathBuf>);

impl SavedViews {
    /// Those in `file`, or else those of the run in `folder`, which is empty for one that is elsewhere.
    pub fn of(folder: &Path, file: Option<&Path>) -> Self {
        let with_the_run = (folder != Path::new("")).then(|| folder.join("views.json"));
        Self(file.map(Path::to_owned).or(with_the_run))
    }

    /// In the order in which they were first saved.
    pub fn all(&self) -> Result<Vec<SavedView>, Error> {
        let Some(path) = &self.0 else {
            return Ok(Vec::new());
        };
        let mut bytes = Vec::new();
        match File::open(path).and_then(|it| it.take(MOST_BYTES + 1).read_to_end(&mut bytes)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            read => read.map_err(Error::at(path))?,
        };
        let wrong = |line, problem, fix| Error::SavedViews {
            path: path.clone(),
            line,
            problem,
            fix,
        };
        const MEND: &str = "mend the file or remove it; it has not been changed";
        let unreadable = |error: serde_json::Error| {
            let problem = format!("the saved views cannot be read: {error}");
            wrong(error.line(), problem, MEND)
        };
        let text = decode(&bytes);
        if bytes.len() as u64 > MOST_BYTES {
            return Err(wrong(
                1,
                "the saved views take more than 4 MiB".into(),
                MEND,
            ));
        } else if text.trim().is_empty() {
            return Ok(Vec::new());
        }
        let Content::<serde::de::IgnoredAny> { version, .. } =
            serde_json::from_str(&text).map_err(unreadable)?;
        if version > VERSION {
            let problem = format!("the saved views have version {version}, and {VERSION} is known");
            return Err(wrong(1, problem, "use a newer Pilothouse"));
        }
        let Content::<Vec<SavedView>> { mut views, .. } =
            serde_json::from_str(&text).map_err(unreadable)?;
        views.iter_mut().for_each(|it| make_sound(&mut it.view));
        Ok(views)
    }

    pub fn named(&self, name: &str) -> Result<View, Error> {
        let all = self.all()?;
        let found = all.iter().find(|it| it.name == name);
        found.map(|it| it.view.clone()).ok_or_else(|| {
            let names = Vec::from_iter(all.iter().map(|it| format!("`{}`", it.name)));
            let known = match names.is_empty() {
                true => "none has been saved; press V in the window, or use `--save NAME`".into(),
                false => format!("there are {}", names.join(", ")),
            };
            let name = name.to_owned();
            Error::NoSuchView { name, known }
        })
    }

    /// Replaces any view of that name. An empty one is replaced by a number. Returns the name.
    pub fn save(&self, name: &str, view: &View) -> Result<String, Error> {
        self.change(|all| {
            let is_free = |name: &String| all.iter().all(|it| it.name != *name);
            let name = match name {
                "" => (1..).map(|it| format!("view {it}")).find(is_free),
                name => Some(name.to_owned()),
            };
            let (name, view) = (name.unwrap_or_default(), view.clone());
            match all.iter_mut().find(|it| it.name == name) {
                Some(old) => old.view = view,
                None => all.push(SavedView {
                    name: name.clone(),
                    view,
                }),
            }
            name
        })
    }

    pub fn forget(&self, name: &str) -> Result<(), Error> {
        self.change(|all| all.retain(|it| it.name != name))
    }

    fn change<T>(&self, change: impl FnOnce(&mut Vec<SavedView>) -> T) -> Result<T, Error> {
        let path = self.0.as_deref().ok_or(Error::NoPlaceForViews)?;
        let path = &(path.canonicalize().or_else(|_| std::path::absolute(path)))
            .map_err(Error::at(path))?;
        let folder = path.parent().unwrap_or(path);
        // Two windows may save at once. A file system that cannot lock a folder still gets whole files.
        let turn = File::open(folder).map_err(Error::at(folder))?;
        let _ = turn.lock();
        let mut views = self.all()?;
        let result = change(&mut views);
        let write = || {
            let mut draft = tempfile::Builder::new()
                .permissions(fs::Permissions::from_mode(0o666))
                .tempfile_in(folder)?;
            if let Ok(old) = fs::metadata(path) {
                // Some file systems have no modes.
                let _ = draft.as_file().set_permissions(old.permissions());
            }
            let version = VERSION;
            draft.write_all(&serde_json::to_vec_pretty(&Content { version, views })?)?;
            draft.as_file().sync_all()?;
            draft.persist(path).map_err(|it| it.error)
        };
        write().map_err(Error::at(path))?;
        Ok(result)
    }
}
