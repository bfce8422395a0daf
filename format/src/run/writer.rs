//! Writes records and events into a run.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use super::pending::Pending;
use super::stream_writer::StreamWriter;
use crate::block::events::{Encoder, EventBlock};
use crate::block::facts::FactBlock;
use crate::block::packed::Packer;
use crate::records::{Event, Gap, Notice, Record, ThreadId, Ticks};
use crate::section;

/// After a failed write, events are dropped for this long without another try.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(250);

/// The writer of one stream of a run.
///
/// No failure leaves the stream invalid. Events that cannot be written are dropped, and stated
/// later as [`Gap`] records; all other records are kept for the next [`flush`](Self::flush).
pub struct RunWriter {
    stream: StreamWriter,
    pending: Pending,
    /// For [`events`](Self::events), which is spared the cost of a new one.
    spare_block: Option<EventBlock>,
    encoder: Encoder,
    packer: Packer,
    frame: Vec<u8>,
    /// The checksums of the units stored so far: every rank of a program brings the same ones.
    units: HashSet<u64>,
    reserve: Option<File>,
    failed_at: Option<Instant>,
    /// The error that events met since the last flush.
    unreported: Option<io::Error>,
}

impl RunWriter {
    /// Starts the next numbered stream in an existing folder.
    pub fn append_to(run_directory: &Path) -> io::Result<Self> {
        Ok(Self {
            stream: StreamWriter::create(run_directory)?,
            pending: Pending::default(),
            spare_block: None,
            encoder: Encoder::default(),
            packer: Packer::default(),
            frame: Vec::new(),
            units: HashSet::new(),
            reserve: None,
            failed_at: None,
            unreported: None,
        })
    }

    /// Sets aside up to `bytes` of disk space, which [`finish`](Self::finish) gives up for the final
    /// totals.
    pub fn set_aside(&mut self, bytes: u64) {
        self.reserve = self.stream.set_aside(bytes).ok();
    }

    /// Buffers a record until the next flush.
    pub fn record(&mut self, record: &Record) {
        self.pending.push(record);
    }

    /// Buffers those encoded units of a section that this stream does not have yet.
    pub fn units(&mut self, section: &[u8]) {
        let (frames, damage) = section::split(section);
        for (offset, header) in frames {
            if self.units.insert(header.checksum) {
                let frame = &section[offset..][..header.frame_bytes() as usize];
                self.pending.push_unit(frame.to_vec());
            }
        }
        for damage in damage {
            self.notice(format!("a program's table of regions is damaged: {damage}"));
        }
    }

    /// Writes events of one thread, whose times do not decrease, after the definitions that wait.
    /// The next flush returns any error.
    pub fn events(&mut self, thread: ThreadId, events: &[Event]) {
        let mut block = self.spare_block.take().unwrap_or_default();
        for events in events.chunks(EventBlock::CAPACITY) {
            block.restart(Ticks(0));
            events.iter().for_each(|&event| block.push(event));
            self.event_block(thread, &block);
        }
        self.spare_block = Some(block);
    }

    /// The same, for events that have been coded already.
    pub fn event_block(&mut self, thread: ThreadId, block: &EventBlock) {
        let write = |writer: &mut Self| {
            writer.encoder.encode(thread, block, &mut writer.frame);
            writer.stream.append(&writer.frame)
        };
        let events = block.rows() as u64;
        if events > 0 && !self.write_or_drop(write) {
            self.record(&Record::Gap(Gap {
                thread,
                events,
                facts: 0,
            }));
        }
    }

    /// The same for facts. It empties the block.
    pub fn fact_block(&mut self, thread: ThreadId, block: &mut FactBlock) {
        let facts = block.rows() as u64;
        if facts == 0 {
            return;
        }
        let frame = block.take_frame(thread, &mut self.packer);
        let write = |writer: &mut Self| {
            writer.stream.declare(block.descriptor())?;
            writer.stream.append(&frame)
        };
        if !self.write_or_drop(write) {
            self.record(&Record::Gap(Gap {
                thread,
                events: 0,
                facts,
            }));
        }
    }

    /// Returns whether the definitions that wait were written, and then `write` succeeded.
    fn write_or_drop(&mut self, write: impl FnOnce(&mut Self) -> io::Result<()>) -> bool {
        if (self.failed_at).is_some_and(|at| at.elapsed() < PAUSE_AFTER_FAILURE) {
            return false;
        }
        let defined = self
            .pending
            .write_definitions(&mut |frame| self.stream.append(frame));
        let error = defined.and_then(|()| write(self)).err();
        self.failed_at = error.is_some().then(Instant::now);
        self.unreported = error.or(self.unreported.take());
        self.failed_at.is_none()
    }

    /// Writes all buffered records, which readers then see. After an error, the writer can go on.
    pub fn flush(&mut self) -> io::Result<()> {
        self.write_pending()?;
        self.unreported.take().map_or(Ok(()), Err)
    }

    /// How much has been written.
    pub fn bytes(&self) -> u64 {
        self.stream.bytes()
    }

    /// Like a flush, but leaves it to the next one to tell of events that could not be written.
    pub fn write_pending(&mut self) -> io::Result<()> {
        let written = self
            .pending
            .write_all(&mut |frame| self.stream.append(frame));
        self.stream.update_index();
        if written.is_err() {
            self.pending.compact();
        }
        written
    }

    /// The last flush, which uses the space that was set aside. An error means that records other
    /// than events are lost.
    pub fn finish(mut self) -> io::Result<()> {
        self.reserve = None;
        self.pending.compact();
        let Err(error) = self.write_pending() else {
            return Ok(());
        };
        if error.kind() == io::ErrorKind::FileTooLarge {
            self.stream = StreamWriter::create(self.stream.directory())?;
        }
        let sources = self.pending.drop_sources();
        if sources > 0 {
            self.notice(format!(
                "the copies of {sources} source files were not stored: {error}"
            ));
        }
        self.write_pending()
    }

    fn notice(&mut self, text: String) {
        self.record(&Record::Notice(Notice { text }));
    }
}
