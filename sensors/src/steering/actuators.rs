//! The agent's actuators: finds its processes, lists their actuators, and answers the manager.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::time::Duration;

use pilothouse_format::RunWriter;
use pilothouse_format::records::{Notice, ProcessId, Record};
use pilothouse_format::shm::{MOST_ACTUATORS, PAUSED_FILE, ThreadBlock};
use serde_json::{Value, json};

use super::built_in::{MODES, PREFIX, Switches, WINDOWS_S};
use super::ledger::Dead;
use super::local::{LEDGER_FILE, Local, post};
use super::message::{Census, ChangeId, FromAgent, Member, Order, State, ToAgent};
use super::number::Number;
use super::participant::{Host, Participant};
use super::process::{Process, file};
use super::replay::Replay;
use super::request::Request;
use crate::clock::monotonic_ns;
use crate::live::{Sensor, SensorKind};
use crate::mapping::Mapping;
use crate::session::Session;

/// How often the processes are asked for their values, which they may change themselves.
const ROUND_NS: u64 = 100_000_000;
/// Processes ring the doorbell, so this matters only for one that dies.
const BUSY_POLL: Duration = Duration::from_millis(5);
/// A pause ends once nobody has been able to end it for this long.
const FORSAKEN: Duration = Duration::from_secs(60);
const REMEMBERED_DEAD: usize = 64;

pub struct Actuators<'a> {
    session: &'a Session,
    processes: BTreeMap<u64, Process>,
    /// The numbers of the processes' files, and of all threads' files.
    opened: HashSet<u64>,
    thread_files: Vec<u64>,
    generation: Option<u64>,
    participant: Participant,
    replay: Option<Replay>,
    inbox: Vec<ToAgent>,
    next_round_ns: u64,
    /// Whether a process is to pause, or has ended, so that polls must not be skipped.
    needs_care: bool,
}

pub struct Polled {
    pub send: Vec<FromAgent>,
    pub again_in: Duration,
}

impl<'a> Actuators<'a> {
    pub fn new(session: &'a Session) -> Self {
        let ledger = fs::read(session.folder().join(LEDGER_FILE)).unwrap_or_default();
        Self {
            session,
            processes: BTreeMap::new(),
            opened: HashSet::new(),
            thread_files: Vec::new(),
            generation: None,
            participant: Participant::new(serde_json::from_slice(&ledger).unwrap_or_default()),
            replay: Replay::open(session.folder()),
            inbox: Vec::new(),
            next_round_ns: 0,
            needs_care: false,
        }
    }

    /// The next poll deals with it.
    pub fn take(&mut self, message: ToAgent) {
        self.inbox.push(message);
    }

    /// Due at each turn of the agent's loop, after the collector has looked for new processes.
    pub fn poll(
        &mut self,
        switches: &mut dyn Switches,
        writer: &mut RunWriter,
        manager_silent_for: Duration,
    ) -> Polled {
        let now_ns = monotonic_ns();
        let mut send = Vec::from_iter(self.discover(now_ns).then_some(FromAgent::Joined));
        let is_round = now_ns >= self.next_round_ns;
        let is_asked = !self.inbox.is_empty() || !send.is_empty();
        if is_round || is_asked || self.needs_care || self.participant.is_busy() {
            for (&id, process) in &mut self.processes {
                process.look(now_ns);
                if let Some(attributes) = switches.attributes(ProcessId(id)) {
                    process.attributes.clone_from(attributes);
                }
                if is_round && process.block.actuators.get() != 0 {
                    process.block.mail.add_shared(1);
                }
            }
            self.next_round_ns = if is_round {
                now_ns + ROUND_NS
            } else {
                self.next_round_ns
            };
            self.work(switches, writer, manager_silent_for, &mut send);
        }
        let again_in = if self.participant.is_busy() {
            BUSY_POLL
        } else {
            Duration::MAX
        };
        Polled { send, again_in }
    }

    /// The last poll, once no process is left.
    pub fn finish(
        &mut self,
        switches: &mut dyn Switches,
        writer: &mut RunWriter,
    ) -> Vec<FromAgent> {
        self.discover(monotonic_ns());
        self.processes
            .values_mut()
            .for_each(|process| process.is_over = true);
        self.next_round_ns = 0;
        self.poll(switches, writer, Duration::ZERO).send
    }

    fn work(
        &mut self,
        switches: &mut dyn Switches,
        writer: &mut RunWriter,
        manager_silent_for: Duration,
        send: &mut Vec<FromAgent>,
    ) {
        for process in self.processes.values_mut() {
            process
                .describe_actuators(|actuator| writer.record(&Record::Actuator(actuator)), false);
        }
        let inbox = std::mem::take(&mut self.inbox);
        let (session, processes) = (self.session, &self.processes);
        let mut host = Local {
            session,
            processes,
            switches,
            writer,
        };
        for message in inbox {
            send.extend(match &message.order {
                Order::Survey(request) => Some(FromAgent::Census(self.census(message.id, request))),
                _ => self
                    .participant
                    .take(message, &mut host)
                    .map(FromAgent::Standing),
            });
        }
        send.extend(self.participant.poll(&mut host).map(FromAgent::Standing));
        let mut records = Vec::new();
        for process in processes.values() {
            if let Some(replay) = &self.replay {
                replay.follow(process, host.moment(), &mut records);
            }
            let seat = process.seat();
            // It may have started just as the others were resumed.
            let is_late =
                || seat.block.enacted.get() == 0 && !session.folder().join(PAUSED_FILE).exists();
            if seat.is_to_pause() && (manager_silent_for > FORSAKEN || is_late()) {
                seat.resume();
                post(process);
                if manager_silent_for > FORSAKEN {
                    records.push(notice(format!(
                        "{} was resumed, since the manager is gone",
                        seat.name
                    )));
                }
            }
            if process.is_over && seat.block.left_out.get() != 0 {
                let limit = format!("a process has room for {MOST_ACTUATORS}");
                records.push(notice(format!(
                    "{} could not declare all its actuators: {limit}",
                    seat.name
                )));
            }
        }
        if !records.is_empty() {
            host.record(records);
        }
        for process in self.processes.values_mut().filter(|it| it.is_over) {
            process.describe_actuators(|actuator| writer.record(&Record::Actuator(actuator)), true);
        }
        self.trap_probes();
        self.bury();
        self.needs_care = (self.processes.values().map(Process::seat))
            .any(|seat| seat.is_to_pause() && !seat.is_paused());
    }

    /// Returns whether there is a new process.
    fn discover(&mut self, now_ns: u64) -> bool {
        let generation = Some(self.session.control().generation.get());
        if std::mem::replace(&mut self.generation, generation) == generation {
            return false;
        }
        let (folder, before) = (self.session.folder(), self.processes.len());
        self.thread_files.clear();
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name().into_string().unwrap_or_default();
            let number = |kind| u64::from_str_radix(name.strip_prefix(kind)?, 16).ok();
            self.thread_files.extend(number('t'));
            if let Some(number) = number('a').filter(|number| !self.opened.contains(number))
                && let Some(process) = Process::open(folder, number, now_ns)
            {
                self.opened.insert(number);
                self.participant
                    .ledger
                    .ranks
                    .insert(process.seat().rank().into());
                self.processes.insert(process.block.process.get(), process);
            }
        }
        self.processes.len() > before
    }

    fn trap_probes(&mut self) {
        let is_trapped = |process: &Process| process.seat().is_to_pause_at_probe();
        for process in self.processes.values_mut().filter(|it| !is_trapped(it)) {
            process.threads.clear();
        }
        if !self.processes.values().any(is_trapped) {
            return;
        }
        for &number in &self.thread_files {
            if !self
                .processes
                .values()
                .any(|it| it.threads.contains_key(&number))
                && let Ok((thread, _)) =
                    Mapping::<ThreadBlock>::open(&file(self.session.folder(), 't', number))
                && let Some(process) = self.processes.get_mut(&thread.process.get())
                && is_trapped(process)
            {
                process.threads.insert(number, thread);
            }
        }
        self.processes.values().for_each(Process::trap_probes);
    }

    /// Forgets the processes that are over, once the manager has no more to learn of them.
    fn bury(&mut self) {
        let (now_ns, ledger) = (monotonic_ns(), &mut self.participant.ledger);
        self.processes.retain(|id, process| {
            let is_open = (ledger.open.iter()).any(|open| open.proposal.processes.contains(id));
            if !process.is_over || is_open {
                return true;
            }
            if process.seat().end == Some(State::Died) && !process.seat().slots.is_empty() {
                ledger.dead.truncate(REMEMBERED_DEAD);
                ledger.dead.push_front(Dead {
                    member: process.member(|_| true, now_ns),
                    attributes: process.attributes.clone(),
                    died_ns: now_ns,
                });
            }
            let _ = fs::remove_file(&process.path);
            false
        });
    }

    fn census(&self, id: ChangeId, request: &Request) -> Census {
        let (now_ns, ledger) = (monotonic_ns(), &self.participant.ledger);
        let wanted = |name: &str| {
            let name = name.to_ascii_lowercase();
            (request.values.iter()).any(|it| name.ends_with(&it.name.to_ascii_lowercase()))
        };
        let mut census = Census {
            id,
            ranks: ledger.ranks.clone(),
            is_filling: (self.processes.values())
                .any(|it| it.is_new(now_ns) && it.ranks() > ledger.ranks.len() as u64),
            ..Census::default()
        };
        let is_chosen = |attributes| request.query.matches_attributes(attributes);
        for process in self
            .processes
            .values()
            .filter(|it| is_chosen(&it.attributes))
        {
            let seat = process.seat();
            if seat.end != Some(State::Ended) {
                census
                    .names
                    .extend(seat.actuators().map(|(_, declared)| declared.name));
                census.members.push(Member {
                    dead_s: seat.end.map(|_| 0.0),
                    ..process.member(wanted, now_ns)
                });
            }
        }
        for dead in ledger
            .dead
            .iter()
            .filter(|dead| is_chosen(&dead.attributes))
        {
            let mut member = dead.member.clone();
            member.actuators.retain(|declared| wanted(&declared.name));
            member.dead_s = Some(now_ns.saturating_sub(dead.died_ns) as f64 * 1e-9);
            census.members.push(member);
        }
        census
    }

    pub fn sensors(&self, switches: &dyn Switches) -> Vec<Sensor> {
        let mut sensors = Vec::new();
        for (&id, process) in &self.processes {
            let seat = process.seat();
            let Some(attributes) = switches
                .attributes(ProcessId(id))
                .filter(|_| seat.end.is_none())
            else {
                continue;
            };
            let mut states = BTreeMap::new();
            for (slot, declared) in seat.actuators() {
                let state = declared.state(Number::of(slot.value.get()));
                states.insert(declared.name, Value::Object(state));
            }
            let modes = MODES.map(|(word, _)| word);
            let mode = MODES
                .iter()
                .find(|it| it.1 == switches.mode(ProcessId(id)))
                .map(|it| it.0);
            let (window_s, (min_s, max_s)) = (switches.window_s(), WINDOWS_S);
            for (name, state) in [
                (
                    "mode",
                    json!({"type": "choice", "value": mode, "min": modes[0], "max": modes[2], "choices": modes}),
                ),
                (
                    "window",
                    json!({"type": "real", "value": window_s, "min": min_s, "max": max_s}),
                ),
                (
                    "paused",
                    json!({
                        "type": "logical", "value": seat.is_to_pause(), "min": false, "max": true,
                        "stopped": seat.is_paused(),
                        "step": seat.is_paused().then(|| seat.block.steps.get()),
                    }),
                ),
            ] {
                let prefix = if states.contains_key(name) {
                    PREFIX
                } else {
                    ""
                };
                states.insert(format!("{prefix}{name}"), state);
            }
            sensors.extend(states.into_iter().filter_map(|(name, state)| {
                let Value::Object(state) = state else {
                    return None;
                };
                Some(Sensor {
                    name,
                    kind: SensorKind::Actuator,
                    attributes: attributes.clone(),
                    state,
                })
            }));
        }
        sensors
    }
}

fn notice(text: String) -> Record {
    Record::Notice(Notice { text })
}
