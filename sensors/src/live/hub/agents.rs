//! Takes the clients' questions to the agents, and their answers back.

use std::time::Instant;

use pilothouse_format::records::HostId;

use super::Desk;
use super::answers::Asker;
use super::rounds::{Purpose, Round};
use crate::live::agent_end::{FromAgent, ToAgent};
use crate::live::protocol::{pack, unpack};
use crate::live::{Query, Sensor, SensorKind};
use crate::sensing::Order;
use crate::steering::{Effects, Ticket};

const MOST_OPEN_QUESTIONS: usize = 256;
const MOST_SWITCHES: usize = 256;

impl Desk {
    fn tell(&self, host: HostId, message: &ToAgent) {
        (self.to_agent)(host, pack(message, &[]));
    }

    pub(super) fn hear_agent(&mut self, host: HostId, message: &[u8]) {
        let Ok((message, rest)) = unpack(message) else {
            return;
        };
        let now = Instant::now();
        if self.registry.renew(host, now) {
            self.switches.iter().for_each(|it| self.tell(host, it));
        }
        match message {
            FromAgent::Alive => {
                let watched = self.told_watched;
                self.tell(host, &ToAgent::Lease { watched });
            }
            FromAgent::Sensors {
                round,
                revision,
                sensors,
            } => {
                if let Some(sensors) = sensors {
                    self.registry.register(host, revision, sensors);
                }
                for round in self.rounds.iter_mut().filter(|it| it.id == round) {
                    round.silent.remove(&host);
                }
            }
            FromAgent::Done { id, reply: own } => {
                if let Some(round) = self.rounds.iter_mut().find(|it| it.id == id)
                    && round.silent.remove(&host)
                    && let Purpose::Order { reply, .. } = &mut round.purpose
                {
                    reply.merge(own);
                }
            }
            FromAgent::Steering(message) => {
                let effects = self.coordinator.take(host, message, now);
                self.carry_out(effects);
            }
            FromAgent::Peer { to } => {
                (self.to_agent)(HostId(to), pack(&ToAgent::Peer { from: host.0 }, &[rest]));
            }
            FromAgent::Leaving => {
                self.registry.remove(host);
                self.rounds
                    .iter_mut()
                    .for_each(|it| _ = it.silent.remove(&host));
            }
        }
    }

    pub(super) fn start_round(&mut self, asker: &Asker, purpose: Purpose) -> Result<(), String> {
        if self.rounds.len() + self.steerers.len() >= MOST_OPEN_QUESTIONS {
            return Err("too many questions are open; wait for an answer before you ask on".into());
        }
        self.has_unserved |= self.folder.refresh();
        self.definitions.update(&mut self.folder.follower);
        // A host that is cut off, or has not yet found a new manager, must not be left out unnoticed.
        let mut hosts = self.registry.leased(Instant::now());
        hosts.extend(self.definitions.hosts_at_work());
        if hosts.is_empty() && self.folder.is_live() {
            hosts.insert(HostId(0));
        }
        self.last_id += 1;
        if let Purpose::Order {
            order: order @ (Order::Switch(_) | Order::Flight { .. }),
            by,
            ..
        } = &purpose
        {
            self.switches
                .drain(..self.switches.len().saturating_sub(MOST_SWITCHES));
            let (id, order, by) = (self.last_id, order.clone(), by.clone());
            self.switches.push(ToAgent::Order { id, order, by });
        }
        self.rounds
            .push(Round::new(self.last_id, asker.clone(), purpose, hosts));
        Ok(())
    }

    pub(super) fn tend_agents(&mut self) {
        let (now, watched) = (Instant::now(), self.is_watched());
        if std::mem::replace(&mut self.told_watched, watched) != watched {
            for host in self.registry.leased(now) {
                self.tell(host, &ToAgent::Lease { watched });
            }
        }
        for mut round in std::mem::take(&mut self.rounds) {
            if round.is_over(now) {
                self.conclude(round, now);
                continue;
            }
            for host in round.due(now) {
                let message = match &round.purpose {
                    Purpose::Order { order, by, .. } => ToAgent::Order {
                        id: round.id,
                        order: order.clone(),
                        by: by.clone(),
                    },
                    _ => ToAgent::Refresh {
                        round: round.id,
                        known: self.registry.revision(host),
                    },
                };
                self.tell(host, &message);
            }
            self.rounds.push(round);
        }
        let effects = self.coordinator.tick(now);
        self.carry_out(effects);
    }

    fn conclude(&mut self, round: Round, now: Instant) {
        let silent = self.definitions.host_names(&round.silent);
        match round.purpose {
            Purpose::Sensors(query) => {
                let found = self.find(&query, now);
                self.answer(&round.asker, Ok(found));
            }
            Purpose::Order { mut reply, .. } => {
                if !round.silent.is_empty() {
                    reply
                        .refusals
                        .push(format!("the agent on {silent} does not answer"));
                }
                self.answer(&round.asker, Ok(reply));
            }
            Purpose::Steer(_) if !round.silent.is_empty() => {
                let error = format!("the agent on {silent} does not answer\n  nothing was changed");
                self.answer(&round.asker, Err::<(), _>(error));
            }
            Purpose::Steer(request) => {
                let sensors = self.registry.sensors(round.hosts);
                let actuators = sensors.filter(|(_, it)| it.kind == SensorKind::Actuator);
                let effects = self
                    .coordinator
                    .begin(Ticket(round.id), request, actuators, now);
                self.steerers.insert(round.id, round.asker);
                self.carry_out(effects);
            }
        }
    }

    /// A sensor that can be switched by region is found under each region of the program.
    fn find(&self, query: &Query, now: Instant) -> Vec<Sensor> {
        let (on_region, others) = query.split("region");
        let names = self.definitions.region_names().into_iter();
        let regions: Vec<_> = names
            .filter(|name| on_region.0.iter().all(|it| it.holds_for(name)))
            .collect();
        let sensors = self.registry.sensors(self.registry.leased(now));
        let found = sensors
            .filter(|(_, it)| others.matches(it))
            .filter_map(|(_, sensor)| {
                use SensorKind::{Hardware, Summary, Tracing, Window};
                let mut sensor = sensor.clone();
                if !on_region.matches(&sensor) {
                    let is_by_region = matches!(sensor.kind, Tracing | Window | Summary | Hardware);
                    (is_by_region && !regions.is_empty()).then_some(())?;
                    sensor
                        .attributes
                        .insert("region".into(), regions.clone().into());
                }
                Some(sensor)
            });
        found.collect()
    }

    fn carry_out(&mut self, effects: Effects) {
        for (host, message) in effects.send {
            self.tell(host, &ToAgent::Steering(message));
        }
        for (Ticket(id), outcome) in effects.finished {
            match (self.steerers.remove(&id), outcome) {
                (Some(asker), Ok(applied)) => self.answer(&asker, Ok(applied)),
                (Some(asker), Err(refusal)) => {
                    self.answers.refuse(&self.gate.server, &asker, &refusal)
                }
                (None, _) => {}
            }
        }
    }
}
