//! `run`'s hold on the manager: starts it, replaces it if it dies, and waits for it.

use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use pilothouse_format::RunWriter;
use pilothouse_format::records::{Host, HostId, Record};

use super::contact::{self, IDENTITY_FILE, Identity};
use super::{LINGERING, READY, REFUSED, SETTLED};
use crate::session::Session;
use crate::supervisor::{Helpers, MOST_STARTS};

/// A command on one host that ends sooner does without a manager.
const DELAY: Duration = Duration::from_millis(20);

pub struct Handle<'a> {
    helpers: &'a Helpers,
    session: &'a Session,
    /// The endpoint for other hosts.
    listen: Option<String>,
    process: Option<(Child, BufReader<std::process::ChildStdout>)>,
    starts: u32,
    due: Instant,
}

impl<'a> Handle<'a> {
    pub fn new(helpers: &'a Helpers, session: &'a Session) -> Self {
        Self {
            helpers,
            session,
            listen: None,
            process: None,
            starts: 0,
            due: Instant::now() + DELAY,
        }
    }

    /// Starts the manager now, for other hosts too.
    pub fn listen(&mut self, endpoint: String) -> io::Result<Identity> {
        self.listen = Some(endpoint);
        let identity = self.first_line().and_then(|line| match line {
            Some(line) if line == READY => {
                contact::load(&self.session.folder().join(IDENTITY_FILE))
            }
            line => Err(io::Error::other(
                line.unwrap_or("the manager has died".into()),
            )),
        });
        identity.inspect_err(|_| {
            self.stop();
            (self.listen, self.starts) = (None, 0);
        })
    }

    /// Starts managers until one lives to say whether it is ready.
    fn first_line(&mut self) -> io::Result<Option<String>> {
        loop {
            self.start()?;
            match self.next_line() {
                None if self.starts < MOST_STARTS => self.stop(),
                line => return Ok(line),
            }
        }
    }

    fn start(&mut self) -> io::Result<()> {
        self.starts += 1;
        let mut command = self.helpers.detached(&self.helpers.manager);
        command.arg(self.session.folder()).args(&self.listen);
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        self.process = Some((child, lines));
        Ok(())
    }

    pub fn stop(&mut self) {
        if let Some((mut child, _)) = self.process.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }

    fn next_line(&mut self) -> Option<String> {
        self.process.as_mut()?.1.by_ref().lines().next()?.ok()
    }

    /// Starts the manager if it is time, or if it has been killed. Returns how soon to call again.
    pub fn check(&mut self) -> Option<Duration> {
        let is_needed = match &mut self.process {
            Some((child, _)) => matches!(child.try_wait(), Ok(Some(end)) if end.signal().is_some()),
            None if Instant::now() < self.due => return Some(self.due - Instant::now()),
            None => self.starts == 0,
        };
        if is_needed && self.starts < MOST_STARTS {
            // Hosts that cannot reach a manager keep their data, and are reported missing.
            let _ = self.start();
        }
        None
    }

    /// Once the command has ended, waits for the other hosts. Returns true if processes still run there.
    pub fn finish(&mut self, tell: fn(&str), writer: &mut RunWriter) -> bool {
        while self.listen.is_some() {
            match self.next_line().as_deref() {
                Some(READY) => {}
                Some(SETTLED) => break,
                Some(LINGERING) => return true,
                // Else the run might not even know that it lacks this host.
                Some(line) if let Some(host) = refused(line) => writer.record(&Record::Host(host)),
                Some(line) => tell(line),
                None if self.starts < MOST_STARTS && self.session.folder().exists() => {
                    self.stop();
                    let _ = self.start();
                }
                None => break,
            }
        }
        false
    }
}

fn refused(line: &str) -> Option<Host> {
    let (id, name) = line.strip_prefix(REFUSED)?.split_once(' ')?;
    Some(Host {
        host_id: HostId(id.parse().ok()?),
        name: name.into(),
    })
}
