//! The entry and the exit of an MPI call, and the wait states in it.

use super::channels::End;
use super::network::Network;
use super::turns::{Awaited, Meeting, Order, Wait};
use super::{Exit, Open, Replay, Slot};
use crate::WaitKind::{self, *};
use crate::paths::Role;
use crate::steps::{Operation, Part, Start};

impl Part {
    fn wait_kind(self) -> Option<WaitKind> {
        match self {
            Self::Barrier => Some(WaitAtBarrier),
            Self::Nxn => Some(WaitAtNxn),
            Self::Finalize => Some(WaitAtFinalize),
            Self::Listener => Some(LateBroadcast),
            Self::Sink => Some(EarlyReduce),
            Self::Source | Self::Contributor | Self::Bystander => None,
        }
    }
}

/// The longest of the waits in one call.
#[derive(Default)]
struct Longest(Option<Wait>);

impl Longest {
    #[inline]
    fn consider(&mut self, kind: WaitKind, until: f64, awaited: Awaited) {
        if self.0.as_ref().is_none_or(|wait| until > wait.until) {
            self.0 = Some(Wait::new(kind, until, awaited));
        }
    }
}

impl Wait {
    pub(super) fn new(kind: WaitKind, until: f64, awaited: Awaited) -> Self {
        Self {
            kind,
            until,
            awaited,
            order: Order::Right,
        }
    }
}

impl<N: Network> Replay<'_, N> {
    #[inline]
    pub(super) fn start(&mut self, track: u32, operation: Operation) {
        let runner = &mut self.runners[track as usize];
        runner
            .ending
            .extend(operation.ends.then_some(operation.slot));
        let Some(start) = operation.start else { return };
        let (point, slot) = (runner.entered, operation.slot as usize);
        if slot >= runner.slots.len() {
            // Most threads need only one, and there may be very many threads.
            runner.slots.reserve_exact(usize::from(slot == 0));
            runner.slots.resize(slot + 1, Slot::default());
        }
        let own = &mut runner.slots[slot];
        own.serial = own.serial.wrapping_add(1);
        let mut end = End {
            point,
            slot: operation.slot,
            serial: own.serial,
            left: runner.left,
            ..End::default()
        };
        if let Open::Collective(abandoned, ..) = own.open {
            self.collectives.leave(abandoned);
        }
        let (open, partner) = match start {
            Start::Send(route, bytes) => {
                let inbox = &mut self.processes[route.peer as usize].inbox;
                (end.bytes, end.number) = (bytes, inbox.add(point));
                (Open::Send, self.offer(route, true, end, false))
            }
            Start::Post(route) => (Open::Post(route), self.offer(route, false, end, false)),
            Start::Probe(route) => (Open::Probe(route), None),
            Start::Collective(share) => {
                let index = self.collectives.arrive(&share, point);
                let is_complete = !self.collectives.lacks_someone(index, Part::Barrier);
                if is_complete || share.part == Part::Source {
                    let gathering = &mut self.collectives.gatherings[index as usize];
                    let blocked = std::mem::take(&mut gathering.blocked);
                    blocked.into_iter().for_each(|track| self.unblock(track));
                }
                let open = Open::Collective(index, share.part, share.is_strict);
                (open, None)
            }
        };
        let own = &mut self.runners[track as usize].slots[slot];
        (own.open, own.partner, own.started) = (open, partner, point.at.recorded);
    }

    /// Whether all that the call needs has been entered. With right clocks it always has. With
    /// `gives_up`, nothing else can go on, as in a circle of waits, and the call does without.
    pub(super) fn is_ready(&mut self, track: u32, gives_up: bool) -> bool {
        loop {
            let runner = &self.runners[track as usize];
            let Some(&slot) = runner.ending.get(runner.ready) else {
                return true;
            };
            let own = &runner.slots[slot as usize];
            match own.open {
                Open::Post(route) if self.is_patchy(route) => {
                    self.choose_by_time(track, slot, runner.left);
                }
                Open::Post(route) if own.partner.is_none() && !self.has_ended(route.peer) => {
                    if !gives_up {
                        return false;
                    }
                    self.report.given_up += 1;
                }
                Open::Collective(index, part, true)
                    if self.collectives.lacks_someone(index, part) =>
                {
                    let gathering = &mut self.collectives.gatherings[index as usize];
                    if !gives_up {
                        gathering.blocked.push(track);
                        return false;
                    }
                    self.collectives.groups[gathering.group as usize].is_firm = false;
                    let blocked = std::mem::take(&mut gathering.blocked);
                    blocked.into_iter().for_each(|track| self.unblock(track));
                    self.report.given_up += 1;
                }
                _ => {}
            }
            self.runners[track as usize].ready += 1;
        }
    }

    /// The latest entry that the call cannot have ended before.
    pub(super) fn earliest_exit(&self, track: u32) -> f64 {
        let runner = &self.runners[track as usize];
        let needed = |&slot: &u32| match &runner.slots[slot as usize] {
            Slot {
                open: Open::Post(_),
                partner: Some(send),
                ..
            } => Some(send.point.at.recorded),
            &Slot {
                open: Open::Collective(index, part, true),
                ..
            } => {
                let gathering = &self.collectives.gatherings[index as usize];
                let is_firm = self.collectives.groups[gathering.group as usize].is_firm;
                let last = (gathering.last).filter(|_| is_firm && part.wait_kind().is_some());
                last.map(|last| last.at.recorded)
            }
            _ => None,
        };
        (runner.ending.iter().filter_map(needed)).fold(f64::MIN, f64::max)
    }

    /// Ends the call's operations at `left`. The simulated time is that on the ideal network.
    pub(super) fn complete(&mut self, track: u32, left: f64) -> Exit {
        let runner = &mut self.runners[track as usize];
        let (entered, process) = (runner.entered.at, runner.process as usize);
        let (mut longest, mut receiver) = (Longest::default(), Longest::default());
        let (mut simulated, mut meeting) = (entered.simulated, None);
        for slot in runner.ending.drain(..) {
            let own = &mut runner.slots[slot as usize];
            own.serial = own.serial.wrapping_add(1);
            let open = std::mem::take(&mut own.open);
            let partner = match open {
                Open::Probe(route) => self.channels.first(route.channel, true),
                _ => own.partner.as_ref(),
            };
            let partner = partner.filter(|end| end.point.at.recorded <= left);
            match (open, partner) {
                (Open::Post(_) | Open::Probe(_), Some(send)) => {
                    simulated = simulated.max(send.point.at.simulated);
                    let sent = send.point.at.recorded;
                    longest.consider(LateSender, sent, Awaited::Arrival(send.point));
                    if matches!(open, Open::Post(_)) {
                        self.processes[process].inbox.remove(send.number);
                    }
                }
                (Open::Send, Some(&End { point, .. }))
                    if entered.recorded < point.at.recorded && point.at.recorded < left =>
                {
                    receiver.consider(LateReceiver, point.at.recorded, Awaited::Arrival(point));
                }
                (Open::Collective(index, part, _), _) => {
                    let is_early = self.collectives.lacks_someone(index, part);
                    let gathering = &self.collectives.gatherings[index as usize];
                    let group = &mut self.collectives.groups[gathering.group as usize];
                    match (part.wait_kind(), gathering.last) {
                        (Some(kind), _) if is_early => {
                            longest.consider(kind, left, Awaited::Unknown);
                        }
                        (Some(kind), Some(last)) => {
                            let at = last.at.recorded;
                            longest.consider(kind, at.min(left), Awaited::Arrival(last));
                            if at <= left {
                                simulated = simulated.max(last.at.simulated);
                            }
                            if at <= left && matches!(part, Part::Barrier | Part::Nxn) {
                                group.met = at;
                                meeting = Some(Meeting {
                                    group: gathering.group.into(),
                                    is_everyone: group.members == self.ranks,
                                    at,
                                    previous: gathering.previous_meeting,
                                });
                            }
                        }
                        _ => {}
                    }
                    self.collectives.leave(index);
                }
                _ => {}
            }
        }
        // Nothing tells whether a send was blocked or had long gone. A partner that is late both
        // ways is a late sender, unless the call went on much longer.
        let length = |wait: &Option<Wait>| wait.map_or(0.0, |wait| wait.until - entered.recorded);
        let is_for_receiver = length(&receiver.0) > 2.0 * length(&longest.0).max(0.0);
        let wait = if is_for_receiver { receiver } else { longest }.0;
        let may_wait = self.trace.paths[runner.call.path].role != Role::Test;
        let mut wait = wait.filter(|wait| may_wait && wait.until > entered.recorded);
        match &mut wait {
            Some(Wait {
                kind: LateSender,
                awaited: Awaited::Arrival(sent),
                order,
                ..
            }) => *order = self.processes[process].inbox.order(entered.recorded, *sent),
            Some(Wait {
                kind: LateReceiver,
                awaited: Awaited::Arrival(posted),
                ..
            }) => simulated = simulated.max(posted.at.simulated),
            _ => {}
        }
        Exit {
            simulated,
            wait,
            meeting,
        }
    }
}
