//! The layout of shared memory. The runtime compiles this file too, so it uses `core` alone.
//!
//! A run's processes and its agent meet in a *session folder*, usually under `/dev/shm`. Every word
//! has one writer, but for a few counters and the flags by which the agent switches a thread or a
//! path. No lock is held while data is read or written. Locks on whole files serve
//! only to show who is alive: a mapping keeps its file's `flock` until the process dies or execs.
//!
//! | File | Holds | Written by |
//! |---|---|---|
//! | `control` | [`Control`] | `run` and the agent |
//! | `counters` | [`CounterPlan`], if anything is counted | whoever opens the session |
//! | `switches` | how the sensors have been switched, for the next agent | the agent |
//! | `p<id>` | [`ProcessBlock`] | a process |
//! | `t<id>` | [`ThreadBlock`], rings of events and facts, frames, nodes, entries | a thread |
//! | `a<id>` | [`SteeringBlock`], actuators | a process and the agent |
//! | `u<hash>` | the units of one executable or library | the first process to load it |
//! | `m<hash>` | the manifest of a wrapper library | the first process to load it |
//! | `n<key>` | the name of a user's region | the first thread to begin it |

mod actuators;
mod counters;
mod facts;
mod probes;
pub mod rule;
mod session;
pub mod switch;

use core::mem::{offset_of, size_of};
use core::sync::atomic::{AtomicU64, Ordering};

pub use actuators::*;
pub use counters::*;
pub use facts::*;
pub use probes::*;
pub use session::*;

/// Names the session folder to the runtime.
pub const SESSION_VARIABLE: &core::ffi::CStr = c"PILOTHOUSE_SESSION";
/// Set in a block's `ready` once the rest of it is filled in. Changes with the layout.
pub const READY: u64 = u64::from_le_bytes(*b"PHSHM001");
pub const PAGE: u64 = 4096;

/// A shared word. On x86-64 these are plain loads and stores that the compiler keeps in order,
/// which is also all that a signal handler needs.
#[repr(transparent)]
pub struct Word(AtomicU64);

impl Word {
    pub const fn new(value: u64) -> Self {
        Self(AtomicU64::new(value))
    }

    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }

    #[inline]
    pub fn set(&self, value: u64) {
        self.0.store(value, Ordering::Release);
    }

    /// For a word with one writer.
    #[inline]
    pub fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }

    /// Sets it to `new` if it is `old`.
    pub fn replace(&self, old: u64, new: u64) {
        let _ = (self.0).compare_exchange(old, new, Ordering::AcqRel, Ordering::Relaxed);
    }

    /// For a counter with many writers. Returns the new value.
    pub fn add_shared(&self, amount: u64) -> u64 {
        self.0
            .fetch_add(amount, Ordering::AcqRel)
            .wrapping_add(amount)
    }
}

/// A process's resident size in bytes as it began to end, and its largest; 0 until then.
#[repr(C)]
pub struct Usage {
    pub resident: Word,
    pub peak: Word,
}

/// The private hash index of a thread's nodes lies just below its block: 2¹⁶ offsets of 4 bytes.
pub const INDEX_BYTES: u64 = 4 << 16;
pub const CHUNKS: u64 = 32;
pub const CHUNK_BYTES: u64 = 64 << 10;
pub const EVENT_BYTES: u64 = 8;
/// Offsets in a thread's file. The nodes start at [`ThreadBlock::nodes`].
pub const RING: u64 = PAGE;
pub const FACT_RING: u64 = RING + CHUNKS * CHUNK_BYTES;
pub const FRAMES: u64 = FACT_RING + FACT_RING_BYTES;
pub const FRAME_BYTES: u64 = size_of::<Frame>() as u64;
pub const NODE_BYTES: u64 = size_of::<Node>() as u64;

/// Values of [`ThreadBlock::state`].
pub mod state {
    /// A probe is at work, so a signal handler must keep out.
    pub const BUSY: u64 = 0;
    pub const IDLE: u64 = 1;
    /// Idle, with a clock or counters that the assembly cannot read.
    pub const IDLE_FOR_RUST: u64 = 2;
}

/// The first page of a thread's file. Offsets count from its start.
#[repr(C)]
pub struct ThreadBlock {
    /// The current [`Context`]. Probed objects hold this offset.
    pub current: Word,
    /// Stands where a node has its `counted_tag`, so that an empty index slot never matches.
    pub never_a_tag: Word,
    pub state: Word,
    /// The offset of the innermost frame, and of the last one that is backed by memory.
    pub top: Word,
    pub top_limit: Word,
    /// A node is reviewed when its timed count has none of these bits.
    pub review_mask: Word,
    /// The bits that every [`Token`] of this lane has.
    pub token_bits: Word,
    pub tracing: Word,

    /// Bytes of events written so far, dropped ones included.
    pub head: Word,
    /// Where the chunk in hand ends, and the address at which its byte 0 would lie.
    pub head_limit: Word,
    pub head_base: Word,
    /// The clock's upper half, in place, for the events that follow.
    pub epoch: Word,
    pub chunks_started: Word,
    /// 1 while events go to `scratch`.
    pub dropping: Word,
    /// Events of executions that were too deep for a frame.
    pub frameless_events: Word,
    /// Bytes that the thread's facts say it has sent.
    pub sent: Word,

    /// The duration of the timed execution that ended last.
    pub last_duration: Word,
    /// What `state` goes back to after a probe in Rust.
    pub idle: Word,
    /// Facts for the trace so far, dropped ones included.
    pub facts_stated: Word,
    /// Bytes of the ring of facts: written so far, and that may be.
    pub facts_head: Word,
    pub facts_limit: Word,
    pub dropping_facts: Word,
    /// Offsets: of the first [`Entry`], and past the last.
    pub entries: Word,
    pub entries_end: Word,

    pub ready: Word,
    pub process: Word,
    pub tid: Word,
    pub lane: Word,
    pub started: Word,
    /// When the thread ended; 0 until then, and if it ends with its process.
    pub ended: Word,
    pub unmatched_ends: Word,
    /// Ticks spent creating this block and publishing names.
    pub setup: Word,
    /// When a path was first left untimed; 0 until then.
    pub sampled_since: Word,
    /// The thread's processor time in nanoseconds: when the block was made, and when the thread or
    /// its process began to end (0 until then).
    pub cpu_at_start: Word,
    pub cpu_at_end: Word,
    /// Its place in the runtime's list of live threads.
    pub live_index: Word,
    /// 1 if some of the thread's counters could not be opened or read.
    pub counters_failed: Word,

    /// Offsets: of the root node, past the last node, past the backed memory, and past the file.
    pub nodes: Word,
    pub nodes_end: Word,
    pub nodes_limit: Word,
    pub size: Word,
    /// The offset past the backed memory for entries.
    pub entries_limit: Word,
    /// How many nodes lie below a recursive one.
    pub recursive_nodes: Word,
    /// The governor's balance in ticks, signed, and when it was last brought up to date.
    pub credit: Word,
    pub credit_time: Word,
    /// Ticks spent waiting for the agent.
    pub waited: Word,

    pub chunks: [Chunk; CHUNKS as usize],
    pub scratch: [Word; 256],

    /// The agent's: chunks that it is done with, and how far it has come, as `head` and `epoch`.
    pub chunks_released: Word,
    pub tail: Word,
    pub tail_epoch: Word,
    /// How many events lie before `tail`, stored or dropped.
    pub tail_events: Word,
    /// How far it has come in the ring of facts, in bytes and in the thread's sequence.
    pub facts_tail: Word,
    pub facts_taken: Word,
    /// How many of those it has kept out of the run on purpose.
    pub facts_left_out: Word,

    /// The [`switch`] bits that the agent asks for, and since when. The thread sets the first ones.
    pub wanted: Word,
    pub wanted_at: Word,
    /// The thread's: the bits that are in force, and the offset of its latest [`ProbeHeader`].
    pub obeyed: Word,
    pub last_probe: Word,

    /// The agent's: `tail`, `tail_epoch`, `tail_events` and `chunks_released` to be, and 1 while it sets them.
    pub next_position: [Word; 4],
    pub is_moving: Word,
}

/// A chunk of the ring holds the events from `first` on, until it is full. Those from its end to
/// the next chunk's `first` were dropped.
#[repr(C)]
pub struct Chunk {
    pub first: Word,
    pub epoch: Word,
}

/// An event's lower half is the clock's. Its upper half is the offset of a node, plus this bit for
/// an exit.
pub const EVENT_EXIT: u32 = 1;
/// In place of a node: the event's lower half is the new upper half of the clock.
pub const EVENT_EPOCH: u32 = 2;

/// An open, timed execution. The first frame is the root's, and is never left.
#[repr(C)]
pub struct Frame {
    pub token: Word,
    pub start: Word,
}

/// A call path. Probed objects hold the offsets of the first three fields.
#[repr(C)]
pub struct Node {
    /// The [`Context`] that entering it makes current.
    pub context: Word,
    /// `tag` while the path is only counted, else 0. The agent may clear it.
    pub counted_tag: Word,
    pub count: Word,
    /// The region's key, xor `parent`.
    pub tag: Word,
    /// The [`Context`] that it is entered from.
    pub parent: Word,
    pub timed: Word,
    /// Over the timed executions that have ended: their sum, the part of it spent in other timed
    /// executions, the shortest (`u64::MAX` for none) and the longest.
    pub inclusive: Word,
    pub nested: Word,
    pub min: Word,
    pub max: Word,
    pub reviewed_at: Word,
    /// The lower half is the offset of the next node in its index slot; the upper holds flags.
    pub link: Word,
}

impl Node {
    /// Its region is already open further up.
    pub const RECURSIVE: u64 = 1 << 32;
    /// Its context is an ancestor's, and leaves out regions that are open.
    pub const LOSSY: u64 = 1 << 33;
    /// It, or one of its ancestors, is recursive.
    pub const IN_RECURSION: u64 = 1 << 34;
    /// The agent's: the hardware sensor is on for its region.
    pub const CHOSEN: u64 = 1 << 35;

    pub fn key(&self) -> u64 {
        self.tag.get() ^ self.parent.get()
    }

    pub fn has(&self, flag: u64) -> bool {
        self.link.get() & flag != 0
    }
}

/// A place in the call tree: a node's offset, above bits that spread its children over the index.
/// It is positive as a signed number, and serves as the token of a counted execution.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Context(pub u64);

impl Context {
    pub const fn of(node: u64, lane: u64) -> Self {
        Self(node << 32 | (node + lane).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32)
    }

    pub const fn node(self) -> u64 {
        self.0 >> 32
    }
}

/// Names a timed execution: the sign bit, the lane, a flag, its frame's offset, its node's offset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Token(pub u64);

impl Token {
    pub const LANES: u64 = 8;
    /// Frames must lie below this offset.
    pub const FRAME_LIMIT: u64 = 1 << 27;
    /// Only in the program's copy of a lane's outermost token, to keep its exit off the fast path.
    pub const LEAVES_LANE: u64 = 1 << 59;

    pub const fn new(lane: u64, frame: u64, node: u64) -> Self {
        Self(1 << 63 | lane << 60 | frame << 32 | node)
    }

    pub const fn is_timed(self) -> bool {
        self.0 >> 63 != 0
    }

    pub const fn lane(self) -> u64 {
        self.0 >> 60 & (Self::LANES - 1)
    }

    pub const fn frame(self) -> u64 {
        self.0 >> 32 & (Self::FRAME_LIMIT - 1)
    }

    pub const fn node(self) -> u64 {
        self.0 & 0xffff_ffff
    }
}

const _: () = {
    // What the probes in released objects rely on.
    assert!(INDEX_BYTES == 262_144);
    assert!(offset_of!(ThreadBlock, current) == 0);
    assert!(offset_of!(ThreadBlock, never_a_tag) == 8);
    assert!(offset_of!(ThreadBlock, tracing) == 56);
    assert!(offset_of!(ThreadBlock, sent) == 120);
    assert!(offset_of!(Node, context) == 0);
    assert!(offset_of!(Node, counted_tag) == 8);
    assert!(offset_of!(Node, count) == 16);

    assert!(size_of::<ThreadBlock>() as u64 <= PAGE);
    assert!(FRAME_BYTES == 16 && NODE_BYTES == 96);
};
