//! How to reach the manager.

use std::path::Path;
use std::{fs, io};

use pilothouse_transport::{Client, Context, PublicKey, SecretKey};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::live::keys::write_privately;

/// In each session folder, for that host's agent.
pub const CONTACT_FILE: &str = "contact";
/// In the session folder of `run`, for a manager that takes over.
pub const IDENTITY_FILE: &str = "identity";
/// In the session folder of `run`, for hosts that see that folder but have no network in common with it.
pub const SOCKET_FILE: &str = "agents";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contact {
    /// Any one of them will do.
    pub endpoints: Vec<String>,
    pub manager: PublicKey,
    /// All agents of a run have the same.
    pub secret: SecretKey,
}

impl Contact {
    /// A relay's key is the agents' own, so it needs none but the job's.
    pub fn through_relay(&mut self, endpoints: Vec<String>) {
        (self.endpoints, self.manager) = (endpoints, self.secret.public());
    }

    pub fn connect(&self, context: &Context, endpoint: &str, queue: u16) -> io::Result<Client> {
        Client::connect(context, endpoint, &self.manager, &self.secret, queue)
    }
}

/// What stays the same when the manager is started again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub secret: SecretKey,
    pub local: Contact,
    /// Where it listens for other hosts, with the port.
    pub bound: Option<String>,
}

pub fn load<T: DeserializeOwned>(file: &Path) -> io::Result<T> {
    Ok(serde_json::from_slice(&fs::read(file)?)?)
}

/// The file appears whole, and only its owner can read it.
pub fn save(file: &Path, value: &impl Serialize) -> io::Result<()> {
    write_privately(file, &serde_json::to_vec(value)?)
}
