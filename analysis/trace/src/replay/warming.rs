//! Fetches the state of the next few tracks into the cache.
//!
//! Among very many tracks, a turn waits for memory a dozen times, one after the other. Short loops
//! that only read let the processor wait for many tracks at once.

use std::hint::black_box;

use super::Replay;
use super::network::Network;

impl<N: Network> Replay<'_, N> {
    #[inline]
    pub(super) fn next_track(&mut self) -> Option<u32> {
        if self.agenda.pick() {
            self.warm_up();
        }
        self.agenda.next()
    }

    fn warm_up(&self) {
        let tracks = self.agenda.picked();
        let runners = tracks.clone().map(|track| &self.runners[track as usize]);
        for it in runners.clone() {
            black_box((it.call.act, it.entered.track, it.resumed.recorded, it.left));
            black_box((it.slots.len(), it.ending.len(), it.release.is_some()));
            black_box(it.clock.at(0.0));
        }
        for it in runners.clone() {
            black_box((it.input.glance(), it.ending.first().copied()));
        }
        for it in runners.clone() {
            black_box(self.processes[it.process as usize].inbox.glance());
        }
        let slots = runners.filter_map(|it| it.slots.get(*it.ending.first()? as usize));
        slots.clone().for_each(|slot| _ = black_box(slot.clone()));
        tracks.for_each(|track| self.network.expect(self.trace.thread(track)));
        if !N::IS_IDEAL {
            for partner in slots.filter_map(|slot| slot.partner.as_ref()) {
                let theirs = &self.runners[partner.point.track as usize].slots;
                let slot = &theirs[partner.slot as usize];
                black_box((
                    slot.serial,
                    slot.details,
                    self.trace.thread(partner.point.track),
                ));
            }
        }
    }
}
