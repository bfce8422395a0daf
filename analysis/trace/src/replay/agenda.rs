//! Which thread goes next: a tournament in which the earliest wins.

const BLOCKED: u64 = 1 << 63;
const FINISHED: u64 = u64::MAX;
/// The state of more tracks than this does not fit the caches, so the next few are picked at once.
const MANY_TRACKS: usize = 1024;
const PICKED_AT_ONCE: usize = 32;

pub struct Agenda {
    /// A key and its track. The leaves are the second half, and the winner is at 1.
    nodes: Vec<(u64, u32)>,
    /// Taken out of the tournament, and earlier than all in it. The earliest is the last.
    picked: Vec<(u64, u32)>,
}

impl Agenda {
    pub fn new(tracks: usize) -> Self {
        let nodes = vec![(FINISHED, 0); 2 * tracks.next_power_of_two()];
        Self {
            nodes,
            picked: Vec::new(),
        }
    }

    /// A blocked track comes only once all others are blocked too.
    #[inline]
    pub fn set(&mut self, track: u32, time: f64, is_blocked: bool) {
        let key = ((time as i64).clamp(-1 << 61, 1 << 61) + (1 << 61)) as u64;
        self.set_key(track, if is_blocked { key | BLOCKED } else { key });
    }

    pub fn finish(&mut self, track: u32) {
        self.set_key(track, FINISHED);
    }

    #[inline]
    fn set_key(&mut self, track: u32, key: u64) {
        if let Some(at) = self.picked.iter().rposition(|it| it.1 == track) {
            self.picked.remove(at);
        }
        if self
            .picked
            .first()
            .is_none_or(|&latest| latest < (key, track))
        {
            return self.place(track, key);
        }
        self.place(track, FINISHED);
        let at = self.picked.partition_point(|&later| later > (key, track));
        self.picked.insert(at, (key, track));
        if self.picked.len() > PICKED_AT_ONCE {
            let (key, track) = self.picked.remove(0);
            self.place(track, key);
        }
    }

    /// Among many tracks, picks the next few if none are left. Returns whether it did.
    #[inline]
    pub fn pick(&mut self) -> bool {
        let is_due = self.nodes.len() > 2 * MANY_TRACKS && self.picked.is_empty();
        while is_due && self.picked.len() < PICKED_AT_ONCE && self.nodes[1].0 != FINISHED {
            self.picked.push(self.nodes[1]);
            self.place(self.nodes[1].1, FINISHED);
        }
        if is_due {
            self.picked.reverse();
        }
        is_due
    }

    pub fn picked(&self) -> impl Iterator<Item = u32> + Clone {
        self.picked.iter().map(|&(_, track)| track)
    }

    #[inline]
    fn place(&mut self, track: u32, key: u64) {
        let (mut at, mut winner) = (self.nodes.len() / 2 + track as usize, (key, track));
        while at > 1 {
            self.nodes[at] = winner;
            let rival = self.nodes[at ^ 1];
            // The lower track wins a tie.
            let loses = rival.0 < winner.0.saturating_add(at as u64 & 1);
            winner = std::hint::select_unpredictable(loses, rival, winner);
            at /= 2;
        }
        self.nodes[1] = winner;
    }

    #[inline]
    pub fn next(&self) -> Option<u32> {
        let (key, track) = *self.picked.last().unwrap_or(&self.nodes[1]);
        (key != FINISHED).then_some(track)
    }
}
