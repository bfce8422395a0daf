//! The `Table` layout: a FlatBuffers table, read by its descriptor instead of by generated code.

use super::{Cursor, MOST_GROWTH};
use crate::damage::Fault;
use crate::descriptor::{Descriptor, Field, Shape, Type, Value};

const DEEPEST_NESTING: usize = 16;

/// The fields of the root table of `payload`. `nested` finds a descriptor by its name.
pub fn decode<'a>(
    descriptor: &Descriptor,
    payload: &[u8],
    nested: &dyn Fn(&str) -> Option<&'a Descriptor>,
) -> Result<Vec<Value>, Fault> {
    let mut reader = Reader {
        payload,
        nested,
        values_left: MOST_GROWTH * payload.len(),
    };
    reader.table(descriptor, reader.follow(0)?, 0)
}

struct Reader<'a, 'b> {
    payload: &'b [u8],
    nested: &'b dyn Fn(&str) -> Option<&'a Descriptor>,
    values_left: usize,
}

impl<'b> Reader<'_, 'b> {
    fn at(&self, position: usize) -> Cursor<'b> {
        Cursor(self.payload.get(position..).unwrap_or_default())
    }

    fn spend(&mut self, values: usize) -> Result<(), Fault> {
        self.values_left = (self.values_left.checked_sub(values)).ok_or(Fault::Malformed)?;
        Ok(())
    }

    fn u16_at(&self, position: usize) -> Result<usize, Fault> {
        Ok(u16::from_le_bytes(self.at(position).array()?).into())
    }

    fn u32_at(&self, position: usize) -> Result<usize, Fault> {
        Ok(u32::from_le_bytes(self.at(position).array()?) as usize)
    }

    /// Where the offset at `position` points.
    fn follow(&self, position: usize) -> Result<usize, Fault> {
        Ok(position + self.u32_at(position)?)
    }

    fn table(
        &mut self,
        descriptor: &Descriptor,
        at: usize,
        depth: usize,
    ) -> Result<Vec<Value>, Fault> {
        let back = i32::from_le_bytes(self.at(at).array()?);
        let slots = at.checked_add_signed(-(back as isize));
        let slots = slots
            .filter(|_| depth < DEEPEST_NESTING)
            .ok_or(Fault::Malformed)?;
        let slots_bytes = self.u16_at(slots)?;
        self.spend(descriptor.fields.len())?;
        let mut values = Vec::with_capacity(descriptor.fields.len());
        for (field, slot) in descriptor.fields.iter().zip((4..).step_by(2)) {
            let offset = if slot < slots_bytes {
                self.u16_at(slots + slot)?
            } else {
                0
            };
            values.push(match (field.shape, offset) {
                (Shape::One, 0) => zero(field.value_type),
                (Shape::List, 0) => Value::List(Vec::new()),
                (Shape::List, _) => self.list(field, self.follow(at + offset)?, depth)?,
                (Shape::One | Shape::Optional, 1..) => self.item(field, at + offset, depth)?,
                _ => Value::Absent,
            });
        }
        Ok(values)
    }

    fn list(&mut self, field: &Field, at: usize, depth: usize) -> Result<Value, Fault> {
        let count = self.u32_at(at)?;
        self.spend(count)?;
        let width = match field.value_type {
            Type::Bool | Type::U8 => 1,
            Type::U64 | Type::I64 | Type::F64 | Type::Hash => 8,
            _ => 4,
        };
        let items = (0..count).map(|index| self.item(field, at + 4 + index * width, depth));
        items.collect::<Result<_, _>>().map(Value::List)
    }

    fn item(&mut self, field: &Field, at: usize, depth: usize) -> Result<Value, Fault> {
        let mut input = self.at(at);
        let mut bytes = || {
            let bytes = self.at(self.follow(at)?).sized()?;
            self.spend(bytes.len()).map(|()| bytes)
        };
        Ok(match field.value_type {
            Type::Bool => Value::Bool(input.array()? != [0]),
            Type::U8 => Value::Unsigned(u8::from_le_bytes(input.array()?).into()),
            Type::U32 => Value::Unsigned(u32::from_le_bytes(input.array()?).into()),
            Type::U64 | Type::Hash => Value::Unsigned(u64::from_le_bytes(input.array()?)),
            Type::I64 => Value::Signed(i64::from_le_bytes(input.array()?)),
            Type::F64 => Value::Float(f64::from_le_bytes(input.array()?)),
            Type::Text => Value::Text(String::from_utf8_lossy(bytes()?).into_owned()),
            Type::Bytes => Value::Bytes(bytes()?.to_vec()),
            Type::Table => {
                let descriptor = (self.nested)(&field.nested).ok_or(Fault::NoDescriptor)?;
                Value::Table(self.table(descriptor, self.follow(at)?, depth + 1)?)
            }
            _ => Value::Absent,
        })
    }
}

/// What a field holds when its table leaves it out.
fn zero(value_type: Type) -> Value {
    match value_type {
        Type::Bool => Value::Bool(false),
        Type::U8 | Type::U32 | Type::U64 | Type::Hash => Value::Unsigned(0),
        Type::I64 => Value::Signed(0),
        Type::F64 => Value::Float(0.0),
        Type::Text => Value::Text(String::new()),
        Type::Bytes => Value::Bytes(Vec::new()),
        _ => Value::Absent,
    }
}
