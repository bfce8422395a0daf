//! Decodes frames that are in memory, such as those of a live feed.

use std::collections::HashMap;

use crate::block::columns::Decoder;
use crate::block::events::EventDecoder;
use crate::damage::Fault;
use crate::descriptor::{self, Descriptor, Layout, Value};
use crate::frame::{HEADER_BYTES, Header, KindId};
use crate::records::{Event, Record, ThreadId};
use crate::{kinds, section};

pub enum Decoded<'a> {
    /// None, for descriptors and for a kind from a later version.
    Records(Vec<Record>),
    Events(ThreadId, &'a [Event]),
}

pub struct FrameDecoder {
    descriptors: HashMap<KindId, Descriptor>,
    columns: Decoder,
    events: EventDecoder,
}

impl Default for FrameDecoder {
    fn default() -> Self {
        let own = kinds::descriptors().iter();
        Self {
            descriptors: own.map(|own| (own.id, own.clone())).collect(),
            columns: Decoder::default(),
            events: EventDecoder::default(),
        }
    }
}

/// The frames that `bytes` starts with.
pub fn split(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = Header::parse(bytes).ok()?.frame_bytes();
        bytes.split_off(..length as usize)
    })
}

impl FrameDecoder {
    pub fn descriptor(&self, kind: KindId) -> Option<&Descriptor> {
        self.descriptors.get(&kind)
    }

    /// Decodes one frame. It keeps the descriptors that it meets.
    pub fn decode(&mut self, frame: &[u8]) -> Result<Decoded<'_>, Fault> {
        let header = Header::parse(frame)?;
        let payload = header.expand(header.verify(&frame[HEADER_BYTES..])?)?;
        if header.kind == KindId::DESCRIPTORS {
            let declared = descriptor::decode(&payload)?.into_iter();
            self.descriptors.extend(declared.map(|it| (it.id, it)));
            return Ok(Decoded::Records(Vec::new()));
        }
        if header.kind == KindId::UNIT {
            let unit = section::decode(&payload)?;
            return Ok(Decoded::Records(vec![Record::Unit(unit)]));
        }
        let descriptor = self.descriptors.get(&header.kind);
        let (descriptor, rows) = (descriptor.ok_or(Fault::NoDescriptor)?, header.rows as usize);
        if descriptor.name == kinds::EVENT {
            let events = (self.events).decode(&mut self.columns, descriptor, rows, &payload);
            return events.map(|(thread, events)| Decoded::Events(thread, events));
        }
        Ok(Decoded::Records(match descriptor.layout {
            Layout::Columns => self.columns.records(descriptor, rows, &payload)?,
            _ => Vec::new(),
        }))
    }

    /// The rows of a frame in the `Columns` layout, by its descriptor alone.
    pub fn rows(&mut self, frame: &[u8]) -> Option<(&Descriptor, Vec<Vec<Value>>)> {
        let header = Header::parse(frame).ok()?;
        let descriptor = self.descriptors.get(&header.kind);
        let descriptor = descriptor.filter(|it| it.layout == Layout::Columns)?;
        let payload = header.expand(header.verify(&frame[HEADER_BYTES..]).ok()?);
        let rows = (self.columns).rows(descriptor, header.rows as usize, &payload.ok()?);
        Some((descriptor, rows.ok()?))
    }
}
