//! Turns one thread's entries and exits into call paths, events and totals. They need not nest.

use pilothouse_format::RunWriter;
use pilothouse_format::block::FactBlock;
use pilothouse_format::key::RegionKey;
use pilothouse_format::records::{Event, Path, PathId, Record, ThreadId, Ticks, Totals};
use rustc_hash::FxHashMap;

use super::facts::{Fact, Facts};

const EVENTS_IN_A_BLOCK: usize = 8192;
const DEEPEST: usize = 1 << 20;
/// Past this many paths, recursion is folded even where that loses callers.
const PATHS_BEFORE_FOLDING: usize = 1 << 16;
/// When a region ends around others, this many of them go on after it.
const MOST_CONTINUED: usize = 16;
/// A call that has this many facts states them before it ends.
const MOST_FACTS_HELD: usize = 1 << 16;
const NEVER: u64 = u64::MAX;

/// What all threads share.
pub struct Shared<'a> {
    pub writer: RunWriter,
    pub keys: &'a [RegionKey],
    pub namesakes: &'a [u32],
    /// The file states paths and totals itself.
    pub has_profile: bool,
    pub events: u64,
    pub overlaps: u64,
    pub stray_exits: u64,
    pub unended: u64,
    pub too_deep: u64,
}

#[derive(Clone, Copy)]
struct Frame {
    region: u32,
    /// An index into [`Calls::paths`], and the id that events have.
    node: usize,
    path: PathId,
    start: u64,
    /// Its own end if it is known, and the earliest among it and those around it.
    end: u64,
    due: u64,
    nested: u64,
    first_fact: usize,
}

pub struct Calls<'a> {
    thread: ThreadId,
    /// Each with the index of its context. The first is the root.
    paths: Vec<(Totals, usize)>,
    children: FxHashMap<(usize, u32), usize>,
    stack: Vec<Frame>,
    /// For each open region, how often it is open, and the context of the outermost.
    open: FxHashMap<u32, (u32, usize)>,
    /// How many executions wait for an exit, by namesake and in all.
    awaited: FxHashMap<u32, u32>,
    all_awaited: u32,
    events: Vec<Event>,
    pub facts: Facts<'a>,
    held: Vec<Fact>,
}

impl<'a> Calls<'a> {
    pub fn new(thread: ThreadId, kinds: &'a [FactBlock]) -> Self {
        Self {
            thread,
            paths: vec![Default::default()],
            children: FxHashMap::default(),
            stack: Vec::new(),
            open: FxHashMap::default(),
            awaited: FxHashMap::default(),
            all_awaited: 0,
            events: Vec::new(),
            facts: Facts::new(thread, kinds),
            held: Vec::new(),
        }
    }

    /// The innermost region, and whether it has stated a fact.
    pub fn innermost(&self) -> Option<(u32, bool)> {
        self.stack
            .last()
            .map(|top| (top.region, self.held.len() > top.first_fact))
    }

    pub fn awaits_an_exit(&self) -> bool {
        self.all_awaited > 0
    }

    pub fn path(&self) -> PathId {
        self.stack.last().map_or(PathId(0), |top| top.path)
    }

    /// The innermost execution states the fact when it ends.
    pub fn state(&mut self, shared: &mut Shared, time: u64, fact: Fact) {
        self.held.push(fact);
        match self.stack.last().copied() {
            Some(top) if self.held.len() - top.first_fact < MOST_FACTS_HELD => {}
            Some(top) => self.release(shared, top.first_fact, top.path, [top.start, time]),
            None => self.release(shared, 0, PathId(0), [time, time]),
        }
    }

    fn release(&mut self, shared: &mut Shared, first: usize, path: PathId, [start, end]: [u64; 2]) {
        for fact in self.held.drain(first..) {
            self.facts.state(
                &mut shared.writer,
                fact,
                path,
                [Ticks(start), Ticks(end - start)],
            );
        }
    }

    /// Ends the spans that end before `time`.
    pub fn advance(&mut self, shared: &mut Shared, time: u64) {
        while let Some(due) = self
            .stack
            .last()
            .map(|top| top.due)
            .filter(|&due| due < time)
        {
            self.end(shared, due, |frame| frame.end == due);
        }
    }

    pub fn enter(
        &mut self,
        shared: &mut Shared,
        time: u64,
        region: u32,
        path: PathId,
        end: Option<u64>,
    ) {
        self.advance(shared, time + 1);
        let mut end = end.unwrap_or(NEVER);
        // Times that were rounded to microseconds overlap a little, which is no fault.
        if let Some(&top) = self
            .stack
            .last()
            .filter(|top| end != NEVER && end > top.due)
        {
            let slack = ((top.due - top.start) / 100).min(1000) + 2;
            if end - top.due <= slack {
                end = top.due;
            } else if top.end - time <= slack {
                self.pop(shared, time);
            }
        }
        if self.stack.len() == DEEPEST {
            shared.too_deep += 1;
            return;
        }
        let node = self.push(shared, time, region, path, end);
        let totals = &mut self.paths[node].0;
        (totals.count, totals.timed) = (totals.count + 1, totals.timed + 1);
    }

    pub fn leave(&mut self, shared: &mut Shared, time: u64, region: Option<u32>) {
        self.advance(shared, time + 1);
        let (namesakes, name) = (
            shared.namesakes,
            region.map(|region| shared.namesakes[region as usize]),
        );
        match name.map_or(self.all_awaited, |name| {
            self.awaited.get(&name).copied().unwrap_or(0)
        }) {
            0 => shared.stray_exits += 1,
            _ => self.end(shared, time, |frame| {
                frame.end == NEVER
                    && name.is_none_or(|name| namesakes[frame.region as usize] == name)
            }),
        }
    }

    /// Ends the innermost execution that `is_it`. Those inside it are split, and go on under its
    /// caller without being counted again.
    fn end(&mut self, shared: &mut Shared, time: u64, is_it: impl Fn(&Frame) -> bool) {
        let mut inside = Vec::new();
        while let Some(frame) = self.pop(shared, time).filter(|frame| !is_it(frame)) {
            inside.push(frame);
        }
        shared.overlaps += inside.len() as u64;
        for frame in inside.iter().rev().take(MOST_CONTINUED) {
            self.push(shared, time, frame.region, frame.path, frame.end);
        }
    }

    fn push(
        &mut self,
        shared: &mut Shared,
        time: u64,
        region: u32,
        path: PathId,
        end: u64,
    ) -> usize {
        let outer = self.stack.last().copied();
        let parent = outer.map_or(0, |outer| self.paths[outer.node].1);
        let node = *self
            .children
            .entry((parent, region))
            .or_insert(self.paths.len());
        let open = self.open.entry(region).or_default();
        if node == self.paths.len() {
            let (recursive, is_direct) = (
                open.0 > 0,
                outer.is_some_and(|outer| outer.region == region),
            );
            let lossy = recursive && !is_direct && node > PATHS_BEFORE_FOLDING;
            let context = match (is_direct, lossy) {
                (true, _) => parent,
                (_, true) => open.1,
                _ => node,
            };
            let [path, parent, context_id] =
                [node, parent, context].map(|node| PathId(node as u32));
            self.paths.push((
                Totals {
                    thread: self.thread,
                    path,
                    ..Totals::default()
                },
                context,
            ));
            if !shared.has_profile {
                let key = shared.keys[region as usize];
                shared.writer.record(&Record::Path(Path {
                    thread: self.thread,
                    path,
                    parent,
                    key,
                    context: context_id,
                    recursive,
                    lossy,
                }));
            }
        }
        *open = (
            open.0 + 1,
            if open.0 == 0 {
                self.paths[node].1
            } else {
                open.1
            },
        );
        if end == NEVER {
            *self
                .awaited
                .entry(shared.namesakes[region as usize])
                .or_default() += 1;
            self.all_awaited += 1;
        }
        let path = if shared.has_profile {
            path
        } else {
            PathId(node as u32)
        };
        let due = outer.map_or(end, |outer| outer.due.min(end));
        self.stack.push(Frame {
            region,
            node,
            path,
            start: time,
            end,
            due,
            nested: 0,
            first_fact: self.held.len(),
        });
        self.event(shared, time, path, false);
        node
    }

    fn pop(&mut self, shared: &mut Shared, time: u64) -> Option<Frame> {
        let frame = self.stack.pop()?;
        let (length, totals) = (Ticks(time - frame.start), &mut self.paths[frame.node].0);
        totals.inclusive.0 = totals.inclusive.0.saturating_add(length.0);
        totals.nested.0 = totals.nested.0.saturating_add(frame.nested);
        totals.min = Some(totals.min.map_or(length, |min| min.min(length)));
        totals.max = totals.max.max(Some(length));
        if let Some(outer) = self.stack.last_mut() {
            outer.nested += length.0;
        }
        self.open.entry(frame.region).or_default().0 -= 1;
        if frame.end == NEVER {
            *self
                .awaited
                .entry(shared.namesakes[frame.region as usize])
                .or_default() -= 1;
            self.all_awaited -= 1;
        }
        self.event(shared, time, frame.path, true);
        self.release(shared, frame.first_fact, frame.path, [frame.start, time]);
        Some(frame)
    }

    fn event(&mut self, shared: &mut Shared, time: u64, path: PathId, exit: bool) {
        shared.events += 1;
        self.events.push(Event {
            time: Ticks(time),
            path,
            exit,
        });
        if self.events.len() == EVENTS_IN_A_BLOCK {
            shared.writer.events(self.thread, &self.events);
            self.events.clear();
        }
    }

    /// What is still open ends at `time`.
    pub fn finish(mut self, shared: &mut Shared, time: u64) {
        self.advance(shared, NEVER);
        shared.unended += self.stack.len() as u64;
        while self.pop(shared, time).is_some() {}
        shared.writer.events(self.thread, &self.events);
        for (totals, _) in self
            .paths
            .into_iter()
            .skip(1)
            .filter(|_| !shared.has_profile)
        {
            shared.writer.record(&Record::Totals(totals));
        }
        self.facts.finish(&mut shared.writer, shared.has_profile);
    }
}
