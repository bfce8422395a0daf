//! Runs a site's own command as a part of a run elsewhere, with a relay beside it.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use pilothouse_format::shm::JOB_VARIABLE;
use pilothouse_transport::is_readable;

use super::{READY, RELAY_VARIABLE, SETTLED, SiteKey};
use crate::command::{Signals, status_number};
use crate::hosts::hooks::Launch;
use crate::hosts::job::Job;
use crate::hosts::launcher::Reach;
use crate::hosts::{self, Listen, join};
use crate::supervisor::{Helpers, MOST_STARTS};
use crate::{Outcome, RecordError, variable};

/// How often the relay's lines are passed on to the user.
const GLANCE: Duration = Duration::from_millis(500);

/// `words` is a program and its arguments. They run whatever goes wrong with the relay. The calling
/// process must have one thread.
pub fn run_command(
    key: &SiteKey,
    listen: Listen,
    (program, arguments): (&OsString, &[OsString]),
    helpers: &Helpers,
    tell: fn(&str),
) -> Result<Outcome, RecordError> {
    crate::mpi::prepare((program, arguments), &key.job.wrapping(), tell);
    let signals = Signals::hold();
    let reach = Reach::of(&[std::slice::from_ref(program), arguments].concat());
    let address = match listen {
        Listen::At(address) => address,
        Listen::WhenNeeded if reach.leaves_this_host() => hosts::EVERYWHERE,
        _ => SocketAddr::from(([127, 0, 0, 1], 0)),
    };
    let mut relay = Relay {
        job: &key.job,
        helpers,
        address,
        process: None,
        starts: 0,
        tell,
    };
    let mut launch = Launch {
        arguments: arguments.to_vec(),
        variables: Vec::new(),
    };
    let recorded = relay
        .start()
        .map_err(|error| error.to_string())
        .and_then(|()| {
            let mut job = key.job.clone();
            job.contact.through_relay(hosts::endpoints(relay.address));
            let text = job.encode().map_err(|error| error.to_string())?;
            launch.variables = join::environment(Some(text))?;
            let runtime =
                pilothouse_probe_kit::shared_library().map_err(|error| error.to_string())?;
            launch.carry(&job, &runtime)
        });
    if let Err(trouble) = &recorded {
        tell(&format!("this site is not recorded: {trouble}"));
    }
    let mut command = Command::new(program);
    command
        .args(launch.arguments)
        .envs(launch.variables)
        .env_remove(RELAY_VARIABLE);
    let mut child = signals
        .spawn(&mut command)
        .map_err(|cause| RecordError::Start {
            program: program.clone(),
            cause,
        })?;
    let ending = signals.wait(&mut child, helpers, || {
        relay.check();
        Some(GLANCE)
    });
    let ending = ending.map_err(RecordError::Wait)?;
    relay.finish();
    Ok(Outcome {
        status: status_number(ending.status),
        interrupted: ending.interrupted,
        recorded: recorded.is_ok(),
        lingering: false,
        troubles: Vec::new(),
    })
}

struct Relay<'a> {
    job: &'a Job,
    helpers: &'a Helpers,
    /// With its port, once it has one.
    address: SocketAddr,
    process: Option<(Child, BufReader<ChildStdout>)>,
    starts: u32,
    tell: fn(&str),
}

impl Relay<'_> {
    fn start(&mut self) -> io::Result<()> {
        self.starts += 1;
        let mut command = self.helpers.detached(&self.helpers.relay);
        command
            .arg(self.address.to_string())
            .env(variable(JOB_VARIABLE), self.job.encode()?);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let lines = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        self.process = Some((child, lines));
        let ready = self.lines_up_to(READY).and_then(|bound| bound.parse().ok());
        if ready.is_none() && self.deserves_a_successor() {
            return self.start();
        }
        self.address = ready.ok_or_else(|| io::Error::other("the relay could not start"))?;
        Ok(())
    }

    fn next_line(&mut self) -> Option<String> {
        (&mut self.process.as_mut()?.1).lines().next()?.ok()
    }

    /// Passes lines on to the user until one starts with `mark`, and returns the rest of that.
    fn lines_up_to(&mut self, mark: &str) -> Option<String> {
        loop {
            let line = self.next_line()?;
            match line.strip_prefix(mark) {
                Some(rest) => return Some(rest.to_owned()),
                None => (self.tell)(&line),
            }
        }
    }

    fn check(&mut self) {
        while let Some((_, lines)) = &self.process
            && (!lines.buffer().is_empty() || is_readable(lines.get_ref().as_fd()))
        {
            match self.next_line() {
                Some(line) => (self.tell)(&line),
                None => self.replace(),
            }
        }
    }

    /// Once its output has ended: whether it was killed, and not too often.
    fn deserves_a_successor(&mut self) -> bool {
        let status = (self.process.take()).and_then(|(mut child, _)| child.wait().ok());
        status.is_some_and(|it| it.signal().is_some()) && self.starts < MOST_STARTS
    }

    fn replace(&mut self) {
        if self.deserves_a_successor() {
            // Hosts that cannot reach a relay keep their data, and are reported missing.
            let _ = self.start();
        }
    }

    /// Waits until the run has the hosts' records.
    fn finish(&mut self) {
        while let Some((child, _)) = &mut self.process {
            drop(child.stdin.take());
            if self.lines_up_to(SETTLED).is_some() {
                return;
            }
            self.replace();
        }
    }
}

#[cfg(test)]
mod tests {
    use pilothouse_transport::SecretKey;

    use super::*;
    use crate::manager::contact::Contact;

    #[test]
    fn a_relay_that_is_killed_as_it_starts_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let script = folder.path().join("relay");
        let text = "mkdir \"$0.once\" 2>/dev/null && kill -KILL $$; echo '!ready 127.0.0.1:7'";
        std::fs::write(&script, text).unwrap();
        let helpers = Helpers {
            program: "/bin/sh".into(),
            agent: OsString::new(),
            manager: OsString::new(),
            relay: script.into(),
            witness: OsString::new(),
        };
        let secret = SecretKey::generate().unwrap();
        let job = Job {
            contact: Contact {
                endpoints: Vec::new(),
                manager: secret.public(),
                secret,
            },
            setup: Default::default(),
            files: Vec::new(),
            run: Default::default(),
            host: String::new(),
            started_unix_s: 0.0,
            libraries: Vec::new(),
            without: Vec::new(),
            variables: Vec::new(),
            session: Default::default(),
        };
        let mut relay = Relay {
            job: &job,
            helpers: &helpers,
            address: hosts::EVERYWHERE,
            process: None,
            starts: 0,
            tell: |line| panic!("{line}"),
        };
        relay.start().unwrap();
        assert_eq!((relay.starts, relay.address.port()), (2, 7));
    }
}
