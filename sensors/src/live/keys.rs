//! Connection strings, which name a live run, and key files, which open it.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, fmt};

use pilothouse_format::text::without_bom;
use pilothouse_transport::{PublicKey, SecretKey};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::session::{self, Session};

const SCHEME: &str = "pilothouse://";
/// Names a key file to use in place of one's own.
pub const KEY_VARIABLE: &str = "PILOTHOUSE_KEY_FILE";
/// The owner's key file, in the session folder.
pub const OWNERS_KEY: &str = "owner.key";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    Watch,
    /// Also changes actuators and switches sensors.
    Steer,
    /// Also gives out keys.
    Own,
}

/// `pilothouse://HOST/ID`, or with `HOST:PORT` to go another way than the key file says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Connection {
    pub address: String,
    pub id: String,
}

impl Connection {
    /// Of the run whose session on this host is in `folder`.
    pub fn of_session(folder: &Path) -> Self {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        Self {
            address: crate::agent::host_name(),
            id: name.rsplit('-').next().unwrap_or_default().to_owned(),
        }
    }

    /// Whether `text` is meant as a connection string, and not as a folder.
    pub fn is_meant(text: &Path) -> bool {
        (text.as_os_str().as_encoded_bytes()).starts_with(SCHEME.as_bytes())
    }

    pub fn parse(text: &str) -> Option<Self> {
        let rest = text.trim().strip_prefix(SCHEME)?;
        let (address, id) = rest.trim_end_matches('/').split_once('/')?;
        let is_address = |c: char| c.is_ascii_alphanumeric() || "-_.:[]".contains(c);
        let is_valid = (1..=64).contains(&id.len())
            && id.chars().all(|c| c.is_ascii_alphanumeric())
            && !address.is_empty()
            && address.chars().all(is_address);
        is_valid.then(|| Self {
            address: address.to_owned(),
            id: id.to_owned(),
        })
    }

    pub(super) fn has_session_here(&self) -> bool {
        own_sessions().any(|folder| Self::of_session(&folder).id == self.id)
    }

    /// The ZeroMQ endpoint, if it has a port.
    pub fn endpoint(&self) -> Option<String> {
        let (_, port) = self.address.rsplit_once(':')?;
        (port.parse::<u16>().ok()).map(|_| format!("tcp://{}", self.address))
    }
}

impl fmt::Display for Connection {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{SCHEME}{}/{}", self.address, self.id)
    }
}

/// All that a client needs to reach one run. Only its holder may be able to read it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeyFile {
    pub connection: String,
    /// Whose key it is.
    pub name: String,
    pub access: Access,
    /// ZeroMQ endpoints, the nearest first. Those for `ipc` and loopback work on `host` alone.
    pub endpoints: Vec<String>,
    pub server_key: PublicKey,
    pub secret_key: SecretKey,
    pub host: String,
    /// The run directory on that host.
    pub run: PathBuf,
    pub command: Vec<String>,
    pub started_unix_s: f64,
}

impl KeyFile {
    pub fn read(path: &Path) -> io::Result<Self> {
        read_privately(path)
    }

    /// Replaces `path` at once, by a file that only this user can read.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        write_privately(path, &serde_json::to_vec_pretty(self)?)
    }

    pub fn id(&self) -> Option<String> {
        Some(Connection::parse(&self.connection)?.id)
    }

    /// The owner's key of a run that has just started on this host.
    pub(super) fn of_local_run(run: &Path) -> Option<Self> {
        Self::read(&run.join("session").join(OWNERS_KEY)).ok()
    }

    /// Puts it on this user's ring, where `list` and connection strings find it.
    pub fn keep(&self) -> io::Result<PathBuf> {
        let ring = ring().ok_or_else(|| io::Error::other("HOME is not set"))?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&ring)?;
        let id = self.id().ok_or(io::ErrorKind::InvalidData)?;
        let path = ring.join(format!("{id}.key"));
        self.write(&path).map(|()| path)
    }

    /// Those on this user's ring, and those of the user's sessions on this host, oldest first.
    pub fn all() -> Vec<(PathBuf, Self)> {
        let in_sessions = own_sessions().map(|folder| folder.join(OWNERS_KEY));
        let paths = ring().into_iter().flat_map(entries);
        let mut all = Vec::<(PathBuf, Self)>::new();
        for path in paths.chain(in_sessions) {
            if let Ok(key) = Self::read(&path)
                && all.iter().all(|(_, it)| it.connection != key.connection)
            {
                all.push((path, key));
            }
        }
        all.sort_by(|(_, a), (_, b)| a.started_unix_s.total_cmp(&b.started_unix_s));
        all
    }

    /// Whether its run is this user's own, on this host.
    pub fn is_local(&self) -> bool {
        Self::of_local_run(&self.run).is_some_and(|own| own.connection == self.connection)
    }
}

fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

fn own_sessions() -> impl Iterator<Item = PathBuf> {
    let folders = session::places().into_iter().flat_map(entries);
    folders.filter(|folder| Session::open(folder).is_ok())
}

fn ring() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|it| !it.is_empty());
    let home = || Some(PathBuf::from(variable("HOME")?).join(".local/state"));
    let state = variable("XDG_STATE_HOME").map(PathBuf::from).or_else(home);
    Some(state?.join("pilothouse/keys"))
}

pub(crate) fn read_privately<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    if fs::metadata(path)?.mode() & 0o077 != 0 {
        let advice = "others can read it; make it yours alone with `chmod 600`";
        return Err(io::Error::other(advice));
    }
    let bytes = fs::read(path)?;
    let json = without_bom(&bytes);
    // The parser's own message could quote a key.
    serde_json::from_slice(json).map_err(|error| {
        let line = error.line();
        io::Error::other(format!("line {line} is not as `pilothouse key` writes it"))
    })
}

pub(crate) fn write_privately(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
    let mut draft = tempfile::NamedTempFile::new_in(folder.unwrap_or(Path::new(".")))?;
    draft.write_all(bytes)?;
    draft.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_is_taken_for_a_connection_is_printed_back_and_names_no_path() {
        let rng = &mut fastrand::Rng::with_seed(5);
        let pieces = [
            "node-1", ":", "5555", "/", "/", "aB3", "..", " ", "é", "[::1]",
        ];
        let mut taken = 0;
        for _ in 0..5000 {
            let rest = (0..rng.usize(..6)).map(|_| pieces[rng.usize(..pieces.len())]);
            let text = format!("{SCHEME}{}", rest.collect::<String>());
            if let Some(connection) = Connection::parse(&text) {
                assert!(text.starts_with(&connection.to_string()), "{text}");
                assert!(!connection.id.contains(['.', '/']));
                taken += 1;
            }
        }
        assert!(taken > 50, "{taken}");
        let endpoint = |text| Connection::parse(text).unwrap().endpoint();
        assert_eq!(
            endpoint("pilothouse://[::1]:80/a").unwrap(),
            "tcp://[::1]:80"
        );
        assert_eq!(endpoint("pilothouse://login/a"), None);
    }
}
