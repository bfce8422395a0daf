//! The folder that holds a study's results, and what it remembers.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use pilothouse_directives::Study;
use pilothouse_expression::unquoted;
use pilothouse_repository::Location;
use serde::{Deserialize, Serialize};

use crate::error::{Error, OnFile, Result};
use crate::files::{self, Digest, Lock};
use crate::settings::Site;

pub const RESULTS_FOLDER: &str = pilothouse_directives::RESULTS;
const RECORD_FILE: &str = "study.json";
const CHOSEN_FILE: &str = "chosen.json";
const FORMAT: u32 = 1;

/// What `study status`, `cancel` and `report` need, whatever has become of the study's files.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    format: u32,
    pub study: pilothouse_repository::Study,
    pub source: PathBuf,
    /// As given on the command line, but for a password.
    pub repository: Option<String>,
    pub sites: Vec<Site>,
}

pub(crate) struct Results {
    pub folder: PathBuf,
    pub record: Record,
}

impl Results {
    /// Creates nothing. `given` is a study's folder, or one with results.
    pub fn find(given: &Path, output: Option<&Path>) -> Result<Self> {
        let given = given.canonicalize().on("open", given)?;
        let read = |folder: &Path| {
            files::read_json::<Record>(&folder.join(RECORD_FILE)).filter(|it| it.format > 0)
        };
        let (folder, source) = match (output, read(&given)) {
            (Some(output), _) => (std::path::absolute(output).on("find", output)?, given),
            (None, Some(_)) if given.ends_with(RESULTS_FOLDER) => {
                let source = given.parent().unwrap_or(&given).to_owned();
                (given, source)
            }
            (None, Some(record)) => (given, record.source),
            (None, None) => (given.join(RESULTS_FOLDER), given),
        };
        let folder = folder.canonicalize().unwrap_or(folder);
        let mut record = read(&folder).unwrap_or_else(|| Record::new(&source));
        if record.format > FORMAT {
            let problem = format!("a later Pilothouse wrote `{}`", folder.display());
            return Err(Error::refused(
                problem,
                "use that release, or give another -o",
            ));
        }
        record.source = source;
        Ok(Self { folder, record })
    }

    pub fn exists(&self) -> bool {
        self.folder.join(RECORD_FILE).exists()
    }

    /// Held by the one `study run` or `study cancel` that is at work here.
    pub fn lock(&self) -> PathBuf {
        self.folder.join("driver.lock")
    }

    /// While it is locked, the holder of the other lock is asked to cancel.
    pub fn cancel_request(&self) -> PathBuf {
        self.folder.join("cancel.lock")
    }

    pub fn create(&self) -> Result<()> {
        let is_ours = |name: &String| name == ".gitignore" || name.starts_with("repository.db");
        let is_used = !files::names_in(&self.folder).iter().all(is_ours);
        if is_used && !self.folder.ends_with(RESULTS_FOLDER) && !self.lock().exists() {
            let problem = format!("`{}` holds other files", self.folder.display());
            return Err(Error::refused(problem, "give -o a new or empty folder"));
        }
        files::make_folder(&self.folder)?;
        // It marks the folder as ours, also for a second `study run` that starts at the same time.
        Lock::try_take(&self.lock())?;
        if !self.folder.ends_with(RESULTS_FOLDER) {
            // The name keeps a study from taking these files for its own. Backups go by what it holds.
            let tag = self.folder.join("CACHEDIR.TAG");
            fs::write(&tag, "").on("write", &tag)?;
        }
        let ignore = self.folder.join(".gitignore");
        fs::write(&ignore, "*\n").on("write", &ignore)
    }

    pub fn save(&self) -> Result<()> {
        files::write_json(&self.folder.join(RECORD_FILE), &self.record)
    }

    /// The keys of the experiments that the last `study run` chose.
    pub fn chosen(&self) -> Vec<String> {
        files::read_json(&self.folder.join(CHOSEN_FILE)).unwrap_or_default()
    }

    pub fn save_chosen(&self, keys: &[String]) -> Result<()> {
        files::write_json(&self.folder.join(CHOSEN_FILE), &keys)
    }

    /// The repository: `given`, or the one given last time, or the directive's, or the folder's own.
    pub fn repository(
        &mut self,
        given: Option<&OsStr>,
        of_study: Option<&str>,
    ) -> Result<Location> {
        let from = |folder: &Path, text: &OsStr| -> OsString {
            let is_url = text.to_string_lossy().contains("://");
            if is_url {
                text.into()
            } else {
                folder.join(text).into()
            }
        };
        if let Some(given) = given {
            let given = from(&std::env::current_dir().on("find", Path::new("."))?, given);
            self.record.repository = Some(without_password(&given.to_string_lossy()));
            return Ok(Location::parse(&given)?);
        }
        Ok(match self.record.repository.as_deref().or(of_study) {
            Some(text) => Location::parse(from(&self.record.source, text.as_ref()))?,
            None => Location::file(self.folder.join("repository.db")),
        })
    }

    /// For commands that must work even if the study's files have a mistake by now.
    pub fn repository_at_any_rate(&mut self, given: Option<&OsStr>) -> Result<Location> {
        let study = Study::read(&self.record.source).ok();
        let settings = study.iter().flat_map(|it| &it.settings);
        let mut named = settings.filter(|it| it.word.eq_ignore_ascii_case("repository"));
        let text = named.next().map(|it| unquoted(it.text.trim()));
        self.repository(given, text)
    }
}

impl Record {
    fn new(source: &Path) -> Self {
        let host = fs::read("/proc/sys/kernel/hostname").unwrap_or_default();
        let name = source.file_name().unwrap_or(OsStr::new("study"));
        Self {
            format: FORMAT,
            study: pilothouse_repository::Study {
                key: Digest::default()
                    .add(host)
                    .add(source.as_os_str().as_bytes())
                    .text(),
                name: name.to_string_lossy().into_owned(),
            },
            ..Self::default()
        }
    }
}

fn without_password(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else {
        return text.to_owned();
    };
    let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
    let address = match address.rsplit_once('@') {
        Some((user, host)) => format!("{}@{host}", user.split(':').next().unwrap_or(user)),
        None => address.to_owned(),
    };
    let is_kept = |it: &&str| !it.is_empty() && !it.starts_with("password=");
    let query: Vec<_> = query.split('&').filter(is_kept).collect();
    let mark = if query.is_empty() { "" } else { "?" };
    format!("{scheme}://{address}{mark}{}", query.join("&"))
}

/// Where the results of the study in `folder` are stored, and under what name. `folder` may also be
/// the one that was given to `study run -o`.
pub fn results(folder: &Path) -> Result<(Location, pilothouse_repository::Study)> {
    let mut results = Results::find(folder, None)?;
    let location = results.repository_at_any_rate(None)?;
    Ok((location, results.record.study))
}
