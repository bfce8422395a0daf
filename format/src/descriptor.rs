//! Descriptors say what a kind of record holds and how it is stored, so that a reader can decode
//! kinds and fields that it has never seen.

use std::sync::{Arc, Mutex, PoisonError};

use flatbuffers::{FlatBufferBuilder, ForwardsUOffset, Vector, VerifierOptions, WIPOffset};
use xxhash_rust::xxh3::xxh3_64;

use crate::block::MOST_GROWTH;
use crate::damage::Fault;
use crate::frame::{self, Header, KindId};
use crate::schema::descriptor as schema;
pub use crate::schema::descriptor::{Coding, Layout, Shape, Type};

/// The [`Field::unit`] of a reading of the run's clock. Such fields make up the index by time.
pub const INSTANT: &str = "instant";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Descriptor {
    pub id: KindId,
    pub name: String,
    pub about: String,
    pub layout: Layout,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub value_type: Type,
    pub shape: Shape,
    pub coding: Coding,
    pub unit: String,
    /// For [`Type::Table`], the name of the descriptor of the nested table.
    pub nested: String,
    /// The words that the numbers 0, 1, … stand for.
    pub labels: Vec<String>,
}

/// One field of one record.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// An optional field without a value, or a field stored in a way that this version cannot read.
    Absent,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Text(String),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    /// The fields of a nested table, in the order of its descriptor.
    Table(Vec<Value>),
}

impl Field {
    pub fn new(name: &str, value_type: Type) -> Self {
        Self {
            name: name.to_owned(),
            value_type,
            ..Self::default()
        }
    }

    pub fn shaped(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    pub fn coded(self, coding: Coding) -> Self {
        Self { coding, ..self }
    }

    pub fn measured_in(self, unit: &str) -> Self {
        Self {
            unit: unit.to_owned(),
            ..self
        }
    }
}

impl Descriptor {
    /// A descriptor whose id is a hash of its content, so that any copy of it can stand in for a
    /// damaged one.
    pub fn new(name: &str, about: &str, layout: Layout, fields: Vec<Field>) -> Self {
        let (name, about) = (name.to_owned(), about.to_owned());
        let mut descriptor = Self {
            id: KindId(0),
            name,
            about,
            layout,
            fields,
        };
        let hash = xxh3_64(&serialize(std::slice::from_ref(&descriptor)));
        descriptor.id = KindId(hash as u32 | 1 << 31);
        descriptor
    }

    pub fn position(&self, field: &str) -> Option<usize> {
        self.fields.iter().position(|known| known.name == field)
    }

    /// The position of the field that tells when a record happened.
    pub fn instant(&self) -> Option<usize> {
        self.fields.iter().position(|field| field.unit == INSTANT)
    }
}

/// A frame that declares `descriptors`.
pub fn encode(descriptors: &[Descriptor]) -> Vec<u8> {
    let header = Header {
        kind: KindId::DESCRIPTORS,
        rows: 1,
        ..Header::default()
    };
    frame::wrap(header, &serialize(descriptors))
}

type Strings<'a> = Vector<'a, ForwardsUOffset<&'a str>>;

/// Adds a list of strings, unless it is empty.
pub(crate) fn build_strings<'a>(
    builder: &mut FlatBufferBuilder<'a>,
    texts: &[String],
) -> Option<WIPOffset<Strings<'a>>> {
    let texts: Vec<_> = texts
        .iter()
        .map(|text| builder.create_string(text))
        .collect();
    (!texts.is_empty()).then(|| builder.create_vector(&texts))
}

pub(crate) fn owned_strings(texts: Option<Strings>) -> Vec<String> {
    texts.into_iter().flatten().map(str::to_owned).collect()
}

pub(crate) fn owned(text: Option<&str>) -> String {
    text.unwrap_or_default().to_owned()
}

fn serialize(descriptors: &[Descriptor]) -> Vec<u8> {
    let builder = &mut FlatBufferBuilder::new();
    let mut tables = Vec::new();
    for descriptor in descriptors {
        let mut fields = Vec::new();
        for field in &descriptor.fields {
            let mut text = |text: &str| (!text.is_empty()).then(|| builder.create_string(text));
            let args = schema::FieldArgs {
                name: text(&field.name),
                type_: field.value_type,
                shape: field.shape,
                coding: field.coding,
                unit: text(&field.unit),
                nested: text(&field.nested),
                labels: build_strings(builder, &field.labels),
            };
            fields.push(schema::Field::create(builder, &args));
        }
        let args = schema::DescriptorArgs {
            id: descriptor.id.0,
            name: Some(builder.create_string(&descriptor.name)),
            about: Some(builder.create_string(&descriptor.about)),
            layout: descriptor.layout,
            fields: Some(builder.create_vector(&fields)),
        };
        tables.push(schema::Descriptor::create(builder, &args));
    }
    let descriptors = Some(builder.create_vector(&tables));
    let root = schema::Descriptors::create(builder, &schema::DescriptorsArgs { descriptors });
    builder.finish_minimal(root);
    builder.finished_data().to_vec()
}

/// Each stream starts with the same descriptors, which can take longer to decode than all its records.
/// So those of the last few frames are remembered, by the payload as it is `stored`.
pub(crate) fn decode_shared(header: &Header, stored: &[u8]) -> Result<Shared, Fault> {
    const MOST_REMEMBERED: usize = 16;
    static KNOWN: Mutex<Vec<(bool, Vec<u8>, Shared)>> = Mutex::new(Vec::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let is_it = |it: &(bool, Vec<u8>, _)| it.0 == header.compressed && it.1 == stored;
    let latest = match known.iter().position(is_it) {
        Some(at) => known.remove(at),
        None => {
            let decoded = decode(&header.expand(stored)?)?.into_iter();
            (
                header.compressed,
                stored.to_vec(),
                decoded.map(Arc::new).collect(),
            )
        }
    };
    known.insert(0, latest);
    known.truncate(MOST_REMEMBERED);
    Ok(known[0].2.clone())
}

type Shared = Vec<Arc<Descriptor>>;

/// Lets a large payload be large, and no small one.
pub(crate) fn bounds_for(payload: &[u8]) -> VerifierOptions {
    VerifierOptions {
        max_tables: payload.len(),
        max_apparent_size: MOST_GROWTH * payload.len(),
        ..VerifierOptions::default()
    }
}

/// The descriptors in the payload of a frame.
pub fn decode(payload: &[u8]) -> Result<Vec<Descriptor>, Fault> {
    let root = schema::root_as_descriptors_with_opts(&bounds_for(payload), payload);
    let root = root.map_err(|_| Fault::Malformed)?;
    let field = |field: schema::Field| Field {
        name: owned(field.name()),
        value_type: field.type_(),
        shape: field.shape(),
        coding: field.coding(),
        unit: owned(field.unit()),
        nested: owned(field.nested()),
        labels: owned_strings(field.labels()),
    };
    let descriptor = |descriptor: schema::Descriptor| Descriptor {
        id: KindId(descriptor.id()),
        name: owned(descriptor.name()),
        about: owned(descriptor.about()),
        layout: descriptor.layout(),
        fields: descriptor
            .fields()
            .into_iter()
            .flatten()
            .map(field)
            .collect(),
    };
    Ok(root
        .descriptors()
        .into_iter()
        .flatten()
        .map(descriptor)
        .collect())
}
