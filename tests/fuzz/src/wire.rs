//! Messages, as the bytes that a socket would hand over.

use std::fs;
use std::time::{Duration, Instant};

use pilothouse_format::records::HostId;
use pilothouse_format::run::follower::Follower;
use pilothouse_format::run::replica::Replicas;
use pilothouse_sensors::live::protocol::{self, Ask, Delivery, unpack};
use pilothouse_sensors::live::{FromAgent, Sensor, ToAgent};
use pilothouse_sensors::sensing::Reply;
use pilothouse_sensors::steering::{Coordinator, Ticket};
use pilothouse_share as share;
use pilothouse_transport::messages::{Answer, Request};

use crate::bundle::{self, Mark};
use crate::seeds;

const MESSAGE: Mark = *b"\xfeME\xfd";

/// Conversations, with a message on each line.
const MANAGER: &str = include_str!("../assets/manager.txt");
const SERVE: &str = include_str!("../assets/serve.txt");

pub fn agent_seeds() -> Vec<Vec<u8>> {
    let stream = fs::read(seeds::kept_run().join("0000.stream")).unwrap();
    let request = |(payload, offset)| {
        let (sender, host, name) = (1, 2, "node");
        Request {
            sender,
            host,
            name,
            offset,
            payload,
            ..Request::default()
        }
        .encode()
    };
    let pieces = stream.chunks(2000).zip((0..).step_by(2000));
    let answer = Answer {
        ticks: 3,
        payload: vec![4],
        ..Answer::default()
    };
    vec![
        Vec::from_iter(pieces.map(request)).join(&MESSAGE[..]),
        answer.encode(),
    ]
}

/// Between agents, relays and the manager, which stores the pieces of streams in them.
pub fn agent(input: &[u8]) -> Option<()> {
    let run = tempfile::tempdir().unwrap();
    let mut replica = None;
    for message in bundle::split(input, MESSAGE) {
        if let Some(answer) = Answer::decode(message) {
            assert_eq!(Answer::decode(&answer.encode()), Some(answer));
        }
        let request = Request::decode(message)?;
        assert_eq!(Request::decode(&request.encode()), Some(request));
        let open = || Replicas::of(run.path())?.open(HostId(request.host), request.stream);
        let replica = replica.get_or_insert_with(|| open().unwrap());
        replica.append(request.offset, request.payload).ok()?;
    }
    Some(())
}

pub fn manager_seeds() -> Vec<Vec<u8>> {
    MANAGER.split("\n\n").map(Vec::from).collect()
}

/// What clients and agents say to the manager, and it to them. A line takes half a second.
pub fn manager(input: &[u8]) -> Option<()> {
    let (mut coordinator, mut now) = (Coordinator::new(2), Instant::now());
    let (mut sensors, mut reply) = (Vec::<Sensor>::new(), Reply::default());
    let mut is_understood = true;
    for line in input.trim_ascii_end().split(|&byte| byte == b'\n') {
        now += Duration::from_millis(500);
        if let Ok((ask, _)) = unpack(line) {
            match ask {
                Ask::Sensors { query } => sensors.retain(|it| query.matches(it)),
                Ask::Order(order) => _ = order.check(),
                Ask::Read(read) => follow(&read),
                Ask::Steer(request) => {
                    let actuators = sensors.iter().map(|it| (HostId(0), it));
                    coordinator.begin(Ticket(0), request, actuators, now);
                }
                _ => {}
            }
        } else if let Ok((message, _)) = unpack(line) {
            match message {
                FromAgent::Sensors { sensors: new, .. } => sensors.extend(new.unwrap_or_default()),
                FromAgent::Done { reply: own, .. } => reply.merge(own),
                FromAgent::Steering(message) => _ = coordinator.take(HostId(0), message, now),
                _ => {}
            }
        } else if let Ok((answer, _)) = unpack::<protocol::Answer>(line) {
            is_understood &= serde_json::from_value::<Delivery>(answer.result).is_ok();
        } else {
            is_understood &= unpack::<ToAgent>(line).is_ok();
        }
    }
    coordinator.tick(now + Duration::from_secs(3600));
    is_understood.then_some(())
}

/// A client may name any place in the run as its cursor.
fn follow(read: &protocol::Read) {
    let mut cursor = read.cursor.clone().unwrap_or_default().cursor();
    let mut follower = Follower::new(&seeds::kept_run());
    follower.look().unwrap();
    follower.ahead_of(&cursor);
    follower.read(&mut cursor, 1000, |kind, _, _| {
        read.subscription.includes(kind)
    });
}

pub fn serve_seeds() -> Vec<Vec<u8>> {
    let view = share::Packed(Default::default());
    let go = serde_json::to_vec(&share::Request::Go { view }).unwrap();
    let chunk = share::Chunk {
        is_video: true,
        is_key: true,
        bytes: vec![1],
    };
    SERVE
        .lines()
        .map(Vec::from)
        .chain([go, chunk.to_bytes()])
        .collect()
}

/// Between `serve` and its clients, in both directions.
pub fn serve(input: &[u8]) -> Option<()> {
    share::Frame::from_bytes(input);
    share::Chunk::from_bytes(input);
    share::Chunk::from_relayed(input);
    let _ = serde_json::from_slice::<share::News>(input);
    let request: share::Request = serde_json::from_slice(input).ok()?;
    serde_json::to_vec(&request).unwrap();
    Some(())
}
