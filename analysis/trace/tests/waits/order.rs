//! Tracks take their turns in the order of time, also where they are so many that several are picked at once.

#[path = "../../src/replay/agenda.rs"]
mod agenda;

use std::collections::BTreeSet;

#[test]
fn the_earliest_track_is_next() {
    let mut rng = fastrand::Rng::with_seed(3);
    for tracks in [5, 1500] {
        let mut agenda = agenda::Agenda::new(tracks as usize);
        let mut keys = Vec::from_iter((0..tracks).map(|track| (false, rng.u32(..100), track)));
        let mut waiting = BTreeSet::from_iter(keys.clone());
        (keys.iter()).for_each(|&(_, time, track)| agenda.set(track, time.into(), false));
        while let Some(&(_, now, first)) = waiting.first() {
            if agenda.pick() {
                assert!(agenda.picked().any(|track| track == first));
            }
            assert_eq!(agenda.next(), Some(first));
            // Mostly it goes on itself, but it may also move another, to any time.
            let track = if rng.u8(..4) == 0 {
                rng.u32(..tracks)
            } else {
                first
            };
            let has_finished = !waiting.remove(&keys[track as usize]);
            if has_finished || rng.u8(..10) == 0 {
                agenda.finish(track);
                continue;
            }
            let (is_blocked, time) = (rng.u8(..8) == 0, (now + rng.u32(..20)).saturating_sub(3));
            agenda.set(track, time.into(), is_blocked);
            keys[track as usize] = (is_blocked, time, track);
            waiting.insert(keys[track as usize]);
        }
        assert_eq!(agenda.next(), None);
    }
}
