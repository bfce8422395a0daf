//! The `Columns` layout: one column for each field of the descriptor.

use super::packed::Unpacker;
use super::{Cursor, MOST_GROWTH, put_sized, put_varint};
use crate::damage::Fault;
use crate::descriptor::{Coding, Descriptor, Field, Shape, Type, Value};
use crate::frame::{self, Header, TimeRange};
use crate::kinds;
use crate::records::{Record, Ticks};

/// So many values may come of any payload: a full block of regular events takes next to no bytes.
const FREE_VALUES: usize = 1 << 21;
/// What a row costs in itself, in values.
const ROW_VALUES: usize = 4;

/// The frame of `rows`, each of which has a value for every field. All fields are coded `Plain`.
pub fn encode(descriptor: &Descriptor, rows: &[Vec<Value>]) -> Vec<u8> {
    let mut payload = Vec::new();
    for (index, field) in descriptor.fields.iter().enumerate() {
        put_sized(&mut payload, |out| {
            rows.iter()
                .for_each(|row| put_cell(out, field, &row[index]))
        });
    }
    let instant = descriptor.instant();
    let instants = rows.iter().filter_map(|row| match row[instant?] {
        Value::Unsigned(time) => Some(Ticks(time)),
        _ => None,
    });
    let range = instants.clone().min().zip(instants.max());
    let header = Header {
        kind: descriptor.id,
        rows: rows.len() as u32,
        times: range.map(|(first, last)| TimeRange { first, last }),
        ..Header::default()
    };
    frame::wrap(header, &payload)
}

fn put_cell(out: &mut Vec<u8>, field: &Field, cell: &Value) {
    let items = match cell {
        Value::Absent => &[],
        Value::List(items) => &items[..],
        item => std::slice::from_ref(item),
    };
    if field.shape != Shape::One {
        put_varint(out, items.len() as u64);
    }
    let put_bytes = |out: &mut Vec<u8>, bytes: &[u8]| {
        put_varint(out, bytes.len() as u64);
        out.extend_from_slice(bytes);
    };
    for item in items {
        match item {
            Value::Bool(flag) => out.push(u8::from(*flag)),
            Value::Unsigned(hash) if field.value_type == Type::Hash => {
                out.extend(hash.to_le_bytes());
            }
            Value::Unsigned(number) => put_varint(out, *number),
            Value::Signed(number) => put_varint(out, ((number << 1) ^ (number >> 63)) as u64),
            Value::Float(number) => out.extend(number.to_le_bytes()),
            Value::Text(text) => put_bytes(out, text.as_bytes()),
            Value::Bytes(bytes) => put_bytes(out, bytes),
            Value::Absent | Value::List(_) | Value::Table(_) => {}
        }
    }
}

/// Refuses rows that would take memory out of all proportion to their payload.
pub(crate) fn check_growth(rows: usize, values: usize, payload: &[u8]) -> Result<(), Fault> {
    let fits = rows * (ROW_VALUES + values) <= FREE_VALUES + MOST_GROWTH * payload.len();
    fits.then_some(()).ok_or(Fault::Malformed)
}

#[derive(Default)]
pub(crate) struct Decoder {
    unpacker: Unpacker,
}

/// Where a field's values come from, row after row.
enum Source<'a> {
    Numbers(std::vec::IntoIter<u64>),
    Cells(Cursor<'a>),
    Same(Value),
}

impl Decoder {
    /// Every row, with a value for each field.
    pub fn rows(
        &mut self,
        descriptor: &Descriptor,
        rows: usize,
        payload: &[u8],
    ) -> Result<Vec<Vec<Value>>, Fault> {
        let mut table = Vec::new();
        self.each_row(descriptor, rows, payload, |row| {
            table.push(std::mem::take(row));
        })?;
        Ok(table)
    }

    /// The record of every row; none if this version does not know their kind.
    pub fn records(
        &mut self,
        descriptor: &Descriptor,
        rows: usize,
        payload: &[u8],
    ) -> Result<Vec<Record>, Fault> {
        let mut records = Vec::with_capacity(rows.min(payload.len()));
        let record = kinds::from_row(descriptor);
        self.each_row(descriptor, rows, payload, |row| records.extend(record(row)))?;
        Ok(records)
    }

    fn each_row(
        &mut self,
        descriptor: &Descriptor,
        rows: usize,
        payload: &[u8],
        mut each: impl FnMut(&mut Vec<Value>),
    ) -> Result<(), Fault> {
        let fields = &descriptor.fields;
        let (mut input, mut row_values) = (Cursor(payload), fields.len());
        for field in fields {
            row_values += input.sized()?.len() * usize::from(field.coding == Coding::Constant);
        }
        check_growth(rows, row_values, payload)?;
        let numeric: Vec<_> = fields.iter().filter(|field| is_number(field)).collect();
        let names: Vec<_> = numeric.iter().map(|field| field.name.as_str()).collect();
        let mut numbers = vec![Vec::new(); names.len()];
        self.numbers(descriptor, rows, payload, &names, &mut numbers)?;
        let mut numbers = numbers.into_iter();

        let (mut input, mut sources) = (Cursor(payload), Vec::with_capacity(fields.len()));
        for field in fields {
            let mut column = Cursor(input.sized()?);
            sources.push(match field.coding {
                _ if is_number(field) => {
                    Source::Numbers(numbers.next().unwrap_or_default().into_iter())
                }
                Coding::Constant if is_known(field) => Source::Same(read_cell(&mut column, field)?),
                Coding::Plain if is_known(field) => Source::Cells(column),
                _ => Source::Same(Value::Absent),
            });
        }
        let mut row = Vec::new();
        for _ in 0..rows {
            row.clear();
            row.reserve_exact(fields.len());
            for (field, source) in fields.iter().zip(&mut sources) {
                row.push(match source {
                    Source::Numbers(it) => from_number(field.value_type, it.next().unwrap_or(0)),
                    Source::Cells(column) => read_cell(column, field)?,
                    Source::Same(cell) => cell.clone(),
                });
            }
            each(&mut row);
        }
        Ok(())
    }

    /// Decodes the whole-number fields `names` into `columns`, without the cost of a [`Value`].
    pub fn numbers(
        &mut self,
        descriptor: &Descriptor,
        rows: usize,
        payload: &[u8],
        names: &[&str],
        columns: &mut [Vec<u64>],
    ) -> Result<(), Fault> {
        let fields = &descriptor.fields;
        let mut input = Cursor(payload);
        let wanted = |field: &Field| names.iter().position(|name| *name == field.name);
        let mut found = 0;
        for (index, field) in fields.iter().enumerate() {
            let stored = input.sized()?;
            let own = wanted(field).filter(|_| is_number(field) && field.coding != Coding::LowBit);
            let Some(own) = own else { continue };
            let mut column = std::mem::take(&mut columns[own]);
            column.resize(rows, 0);
            self.unpack(field.coding, stored, &mut column)?;
            found += 1;
            if let Some(rider) = fields
                .get(index + 1)
                .filter(|next| next.coding == Coding::LowBit)
            {
                if let Some(bits) = wanted(rider).map(|rider| &mut columns[rider]) {
                    bits.clear();
                    bits.extend(column.iter().map(|number| number & 1));
                    found += 1;
                }
                column.iter_mut().for_each(|number| *number >>= 1);
            }
            columns[own] = column;
        }
        let whole = found == names.len() && columns.iter().all(|column| column.len() == rows);
        whole.then_some(()).ok_or(Fault::Malformed)
    }

    fn unpack(&mut self, coding: Coding, stored: &[u8], out: &mut [u64]) -> Result<(), Fault> {
        let mut input = Cursor(stored);
        match coding {
            Coding::Delta => self.unpacker.delta(stored, out)?,
            Coding::Successor => self.unpacker.successor(stored, out)?,
            Coding::Constant => out.fill(input.varint()?),
            _ => {
                for number in out {
                    *number = input.varint()?;
                }
            }
        }
        Ok(())
    }
}

/// Whether this version knows the field's type, shape and coding.
fn is_known(field: &Field) -> bool {
    field.value_type < Type::Table && field.shape <= Shape::List && field.coding <= Coding::LowBit
}

/// Whether the field is one whole number in each row.
fn is_number(field: &Field) -> bool {
    is_known(field) && field.shape == Shape::One && field.value_type <= Type::I64
}

fn from_number(value_type: Type, number: u64) -> Value {
    match value_type {
        Type::Bool => Value::Bool(number != 0),
        Type::I64 => Value::Signed((number >> 1) as i64 ^ -((number & 1) as i64)),
        _ => Value::Unsigned(number),
    }
}

fn read_cell(input: &mut Cursor, field: &Field) -> Result<Value, Fault> {
    let count = if field.shape == Shape::One {
        1
    } else {
        input.varint()?
    };
    let mut item = || read_item(input, field.value_type);
    match (field.shape, count) {
        (Shape::List, _) => (0..count)
            .map(|_| item())
            .collect::<Result<_, _>>()
            .map(Value::List),
        (_, 0) => Ok(Value::Absent),
        (_, 1) => item(),
        _ => Err(Fault::Malformed),
    }
}

fn read_item(input: &mut Cursor, value_type: Type) -> Result<Value, Fault> {
    let mut bytes = || {
        input
            .varint()
            .and_then(|length| input.take(length as usize))
    };
    Ok(match value_type {
        Type::Text => Value::Text(String::from_utf8_lossy(bytes()?).into_owned()),
        Type::Bytes => Value::Bytes(bytes()?.to_vec()),
        Type::F64 => Value::Float(f64::from_le_bytes(input.array()?)),
        Type::Hash => Value::Unsigned(u64::from_le_bytes(input.array()?)),
        _ => from_number(value_type, input.varint()?),
    })
}
