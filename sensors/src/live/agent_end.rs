//! What the manager and an agent say to each other, and the agent's part in that. Any message may be
//! lost or come twice.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use pilothouse_format::records::HostId;
use serde::{Deserialize, Serialize};

use super::Sensor;
use super::protocol::{pack, unpack};
use crate::{sensing, steering};

/// An agent renews its lease this often.
pub const HEARTBEAT: Duration = Duration::from_millis(500);
const REMEMBERED_ORDERS: usize = 1024;

#[derive(Debug, Serialize, Deserialize)]
pub enum ToAgent {
    /// Answers `Alive`, and is also sent when `watched` changes.
    Lease {
        watched: bool,
    },
    /// Asks for the sensors, unless they are as in the revision `known`.
    Refresh {
        round: u64,
        known: u64,
    },
    Order {
        id: u64,
        order: sensing::Order,
        by: String,
    },
    Steering(steering::ToAgent),
    /// The bytes after this line are from another agent.
    Peer {
        from: u64,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromAgent {
    Alive,
    Sensors {
        round: u64,
        revision: u64,
        sensors: Option<Vec<Sensor>>,
    },
    Done {
        id: u64,
        reply: sensing::Reply,
    },
    Steering(steering::FromAgent),
    Peer {
        to: u64,
    },
    Leaving,
}

/// What an agent does for the manager.
pub trait Duties {
    fn set_watched(&mut self, watched: bool);
    fn sensors(&mut self) -> Vec<Sensor>;
    fn order(&mut self, order: &sensing::Order, by: &str) -> sensing::Reply;
    fn steering(&mut self, message: steering::ToAgent);
    fn peer(&mut self, from: HostId, bytes: &[u8]);
}

pub struct AgentEnd {
    outgoing: Vec<Vec<u8>>,
    next_heartbeat: Instant,
    last_heard: Instant,
    /// The sensors as last sent, and a number that no other list of them has had.
    sensors: Vec<Sensor>,
    revision: u64,
    orders: VecDeque<(u64, sensing::Reply)>,
}

impl Default for AgentEnd {
    fn default() -> Self {
        Self {
            outgoing: Vec::new(),
            next_heartbeat: Instant::now(),
            last_heard: Instant::now(),
            sensors: Vec::new(),
            revision: fastrand::u64(1..1 << 52),
            orders: VecDeque::new(),
        }
    }
}

impl AgentEnd {
    pub fn handle(&mut self, message: &[u8], duties: &mut impl Duties) {
        let Ok((message, rest)) = unpack(message) else {
            return;
        };
        self.last_heard = Instant::now();
        match message {
            ToAgent::Lease { watched } => duties.set_watched(watched),
            ToAgent::Refresh { round, known } => {
                let sensors = duties.sensors();
                self.revision += u64::from(sensors != self.sensors);
                self.sensors = sensors;
                let revision = self.revision;
                let sensors = (known != revision).then(|| self.sensors.clone());
                self.say(&FromAgent::Sensors {
                    round,
                    revision,
                    sensors,
                });
            }
            ToAgent::Order { id, order, by } => {
                let earlier = self.orders.iter().find(|(known, _)| *known == id);
                let reply = earlier.map(|(_, reply)| reply.clone()).unwrap_or_else(|| {
                    let reply = duties.order(&order, &by);
                    self.orders.truncate(REMEMBERED_ORDERS);
                    self.orders.push_front((id, reply.clone()));
                    reply
                });
                self.say(&FromAgent::Done { id, reply });
            }
            ToAgent::Steering(message) => duties.steering(message),
            ToAgent::Peer { from } => duties.peer(HostId(from), rest),
        }
    }

    pub fn say(&mut self, message: &FromAgent) {
        self.outgoing.push(pack(message, &[]));
    }

    pub fn tell_peer(&mut self, HostId(to): HostId, bytes: &[u8]) {
        self.outgoing.push(pack(&FromAgent::Peer { to }, &[bytes]));
    }

    /// Whether a client has had any dealings with this host.
    pub fn has_been_asked(&self) -> bool {
        !self.sensors.is_empty() || !self.orders.is_empty()
    }

    pub fn manager_silent_for(&self) -> Duration {
        self.last_heard.elapsed()
    }

    /// What is to be sent to the manager now.
    pub fn outgoing(&mut self) -> Vec<Vec<u8>> {
        if Instant::now() >= self.next_heartbeat {
            self.next_heartbeat = Instant::now() + HEARTBEAT;
            // After `Leaving`, it would renew the lease of an agent that is gone.
            self.outgoing.insert(0, pack(&FromAgent::Alive, &[]));
        }
        std::mem::take(&mut self.outgoing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_heartbeat_follows_the_farewell() {
        let mut end = AgentEnd::default();
        end.say(&FromAgent::Leaving);
        let expected = [FromAgent::Alive, FromAgent::Leaving].map(|it| pack(&it, &[]));
        assert_eq!(end.outgoing(), expected);
    }
}
