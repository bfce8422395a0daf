//! What `run` is to its own host, on every other: opens the session, keeps an agent at work, and gets
//! what that stores to the manager.
//!
//! The first process on a host starts it. The session ends when the command has, or when it has had no
//! process for a while; a later process starts another.

use std::fs::{self, File};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{env, io, mem};

use inotify::{Inotify, WatchMask};
use pilothouse_format::RunWriter;
use pilothouse_format::records::{Host, HostId, Notice, Record};
use pilothouse_transport::messages::{Purpose, Request, State};

use super::job::Job;
use super::shipper::{Progress, Shipper};
use super::spool::{Origin, Spool};
use super::uplink::Uplink;
use super::{ids, machine};
use crate::agent;
use crate::clock::{Clock, monotonic_ns};
use crate::manager::contact::{self, CONTACT_FILE, Contact, SOCKET_FILE};
use crate::session::Session;
use crate::supervisor::{Helpers, Supervisor};

/// How long the first process waits for the manager, twice at most.
const INTRODUCTION: Duration = Duration::from_millis(1500);
const ROUND: Duration = Duration::from_millis(20);
/// A round while the spool is watched, so that nothing urgent has to wait for it.
const LONG_ROUND: Duration = Duration::from_millis(100);
const HEARTBEAT: Duration = Duration::from_secs(1);
const IDLE: Duration = Duration::from_secs(3);
/// Clocks are compared after a quarter of the time so far, within these bounds. Each comparison is a
/// dozen messages, which in a young run are most of what the manager has to do.
const ALIGNMENTS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(30)];
/// When all is stored here, how long to try to reach the manager; and how long if it has said that the
/// command has ended, or after `SIGTERM`.
const PATIENCE: [Duration; 2] = [Duration::from_secs(60), Duration::from_secs(10)];

/// Sees to it that `link` leads to a session, calls `ready`, and then serves the session if it is new.
pub fn serve(link: &Path, helpers: &Helpers, ready: impl FnOnce()) -> io::Result<()> {
    detach();
    let mut job = Job::decode(&Job::inherited().unwrap_or_default()).map_err(io::Error::other)?;
    if let Some(endpoints) = crate::relay::named_in_environment() {
        job.contact.through_relay(endpoints);
    }
    let turn = Turn::take(link)?;
    if fs::read_link(link)
        .and_then(|folder| Session::open(&folder))
        .is_ok_and(|old| old.admits())
    {
        drop(turn);
        ready();
        return Ok(());
    }
    let (session, mut keeper) = Keeper::open(job)?;
    let _ = fs::remove_file(link);
    symlink(session.folder(), link).inspect_err(|_| session.remove())?;
    let mut supervisor = Supervisor::start(helpers, &session);
    drop(turn);
    ready();
    let delivered = keeper.work(&session, &mut supervisor);
    if let Ok(_turn) = Turn::take(link)
        && fs::read_link(link).is_ok_and(|folder| folder == session.folder())
    {
        let _ = fs::remove_file(link);
    }
    if delivered? && !session.folder().exists() {
        keeper.spool.remove();
    }
    Ok(())
}

/// Undoes what came from the process that started this one.
fn detach() {
    agent::prepare_process(c"pilothouse-host");
    let _ = env::set_current_dir("/");
    // SAFETY: the set is plain bits, and the calls touch nothing else.
    unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::umask(0o077);
        // A rank is often bound to one core, which is the last place for an agent.
        let everywhere = [u8::MAX; 1024];
        libc::sched_setaffinity(0, everywhere.len(), everywhere.as_ptr().cast());
    }
}

/// The sole right to change a link.
struct Turn(
    PathBuf,
    #[expect(dead_code, reason = "it holds the lock")] File,
);

impl Turn {
    fn take(link: &Path) -> io::Result<Self> {
        let path = link.with_added_extension("lock");
        fs::create_dir_all(link.parent().unwrap_or(link))?;
        loop {
            let mut options = File::options();
            options
                .write(true)
                .create(true)
                .custom_flags(libc::O_NOFOLLOW);
            let file = options.open(&path)?;
            file.lock()?;
            // The one before has removed the file that we waited for.
            let inode = file.metadata()?.ino();
            if fs::metadata(&path).is_ok_and(|found| found.ino() == inode) {
                return Ok(Self(path, file));
            }
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

struct Keeper {
    contact: Contact,
    has_told_agent: bool,
    spool: Spool,
    writer: RunWriter,
    shipper: Shipper,
    started: Instant,
    next_alignment: Instant,
}

impl Keeper {
    fn open(mut job: Job) -> io::Result<(Session, Self)> {
        let name = agent::host_name();
        let mut uplink = Uplink::open(&job.contact, &name)?;
        let clock = Clock::choose();
        let costs = clock.measure();
        let deadline = Instant::now() + INTRODUCTION;
        let mut enrolled = uplink.ask(uplink.request(Purpose::Enrol), deadline);
        let socket = job.session.join(SOCKET_FILE);
        if enrolled.is_none() && socket.exists() {
            let endpoint = format!("ipc://{}", socket.display());
            job.contact.endpoints.push(endpoint);
            uplink = Uplink::open(&job.contact, &name)?;
            enrolled = uplink.ask(uplink.request(Purpose::Enrol), deadline + INTRODUCTION);
        }
        let host_id = enrolled
            .map(|answer| HostId(answer.host))
            .filter(|host| host.0 != 0);
        let host_id = host_id.unwrap_or_else(ids::random);
        uplink.host = host_id;

        let deadline = uplink.heard.map_or(deadline, |heard| heard + INTRODUCTION);
        let (mut files, mut troubles) = (Vec::new(), Vec::new());
        for name in &job.files {
            match uplink.ask(
                Request {
                    name,
                    ..uplink.request(Purpose::Fetch)
                },
                deadline,
            ) {
                Some(answer) => files.push((name.clone(), answer.payload)),
                None => troubles.push(format!("`run` could not be reached for its file `{name}`")),
            }
        }
        let absent = job.libraries.iter().filter(|library| !library.exists());
        troubles.extend(absent.map(|path| format!("there is no wrapper {}", path.display())));

        let spool = Spool::create(Origin {
            run: job.run,
            run_host: job.host,
            started_unix_ns: Origin::stamp(job.started_unix_s),
            host: name.clone(),
            host_id: host_id.0,
        })?;
        let now_s = SystemTime::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .as_secs_f64();
        let started_ns = monotonic_ns().saturating_sub(((now_s - job.started_unix_s) * 1e9) as u64);
        let mut writer = RunWriter::append_to(&spool.folder).inspect_err(|_| spool.remove())?;
        let opened = job
            .setup
            .open(&spool.folder, (clock, costs), &files, |control| {
                control.started_ns.set(started_ns);
                control.host_id.set(host_id.0);
                control.last_id.set(ids::base(host_id));
                control.machine.set(machine());
                control.command_pid.set(std::process::id().into());
            });
        let mut shipper = Shipper::new(uplink, &spool.folder);
        writer.record(&Record::Host(Host {
            host_id,
            name: name.clone(),
        }));
        troubles.extend(
            opened
                .as_ref()
                .err()
                .map(|error| format!("no shared memory in {error}")),
        );
        for text in troubles
            .iter()
            .map(|trouble| format!("on {name}, {trouble}"))
        {
            writer.record(&Record::Notice(Notice { text }));
        }
        let opened = match opened {
            Ok(opened) => opened,
            Err(error) => {
                let _ = writer.finish();
                while let Ok(Progress::Behind) = shipper.ship(deadline) {}
                shipper.uplink.state = State::Finished;
                shipper.report(deadline);
                spool.remove();
                return Err(error);
            }
        };
        opened
            .records
            .iter()
            .for_each(|record| writer.record(record));
        writer.record(&Record::Clock(opened.session.reading()));
        let mut keeper = Self {
            contact: job.contact,
            has_told_agent: false,
            spool,
            writer,
            shipper,
            started: Instant::now(),
            next_alignment: Instant::now(),
        };
        // From here on the run knows of this host, and misses it if it does not finish.
        keeper.align(&opened.session, deadline);
        while let Ok(Progress::Behind) = keeper.shipper.ship(deadline) {}
        Ok((opened.session, keeper))
    }

    fn align(&mut self, session: &Session, deadline: Instant) {
        if let Some(alignment) = self.shipper.align(session, deadline) {
            self.writer.record(&Record::Alignment(alignment));
            let pause = (self.started.elapsed() / 4).clamp(ALIGNMENTS[0], ALIGNMENTS[1]);
            self.next_alignment = Instant::now() + pause;
        }
        self.writer.record(&Record::Clock(session.reading()));
        // What is not written now is kept for the next time.
        let _ = self.writer.flush();
    }

    /// Returns whether the manager has all of it.
    fn work(&mut self, session: &Session, supervisor: &mut Supervisor) -> io::Result<bool> {
        let control = session.control();
        // Without a watch, the streams are looked at once a round.
        let mut watch = (Inotify::init().ok()).filter(|watch| {
            watch
                .watches()
                .add(&self.spool.folder, WatchMask::MODIFY)
                .is_ok()
        });
        let mut last_busy = (control.last_id.get(), Instant::now());
        let (mut is_closing, mut is_urgent, mut stored_since) = (false, false, None);
        loop {
            supervisor.check();
            for text in supervisor.troubles.drain(..) {
                let text = format!("on {}, {text}", self.spool.origin.host);
                self.writer.record(&Record::Notice(Notice { text }));
            }
            if last_busy.0 != control.last_id.get()
                || last_busy.1.elapsed() > IDLE && !is_closing && session.has_processes()
            {
                last_busy = (control.last_id.get(), Instant::now());
            }
            let is_asked = self.shipper.uplink.is_ending || agent::take_termination();
            if is_asked && !mem::replace(&mut is_urgent, true) {
                control.awaited.set(1);
            }
            let is_idle = control.closing.get() != 0 || last_busy.1.elapsed() > IDLE;
            if (is_urgent || is_idle) && !mem::replace(&mut is_closing, true) {
                control.awaited.set(1);
                control.command_ended.set(session.clock().now().0);
                session.let_go();
                session.wake_agent();
            }
            let has_answered = is_closing && control.awaited.get() == 0;
            if stored_since.is_none() && !supervisor.has_agent() {
                stored_since = Some(Instant::now());
                self.next_alignment = Instant::now();
            }

            watch
                .iter_mut()
                .for_each(|watch| _ = watch.read_events(&mut [0; 4096]));
            let progress = self.shipper.ship(Instant::now() + 5 * ROUND)?;
            self.tell_agent(session);
            if progress == Progress::Behind {
                stored_since = stored_since.map(|_| Instant::now());
                continue;
            }
            if stored_since.is_some_and(|since| since.elapsed() > PATIENCE[usize::from(is_urgent)])
            {
                return Ok(false);
            }
            let deadline = Instant::now() + HEARTBEAT;
            if progress == Progress::Stuck {
                std::thread::sleep(ROUND);
            } else if Instant::now() >= self.next_alignment {
                self.align(session, deadline);
            } else if stored_since.is_some() {
                self.shipper.uplink.state = State::Finished;
                self.shipper.report(deadline);
                return Ok(true);
            } else {
                let uplink = &mut self.shipper.uplink;
                let state = if has_answered && uplink.is_ending {
                    State::Lingering
                } else {
                    State::Working
                };
                let is_news = mem::replace(&mut uplink.state, state) != state;
                if is_news || uplink.heard.is_none_or(|heard| heard.elapsed() > HEARTBEAT) {
                    self.shipper.report(deadline);
                } else {
                    let changes = watch.as_ref().map(|watch| watch.as_fd().into());
                    let round = changes.as_ref().map_or(ROUND, |_| LONG_ROUND);
                    uplink.listen(changes, if is_closing { ROUND / 10 } else { round });
                }
            }
        }
    }

    /// Where the manager has answered.
    fn tell_agent(&mut self, session: &Session) {
        if !self.has_told_agent
            && let Some(endpoint) = self.shipper.uplink.endpoint()
        {
            self.contact.endpoints = vec![endpoint.to_owned()];
            let file = session.folder().join(CONTACT_FILE);
            self.has_told_agent = contact::save(&file, &self.contact).is_ok();
        }
    }
}
