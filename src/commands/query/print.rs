//! A query's answer for people, spreadsheets and programs.

use std::io::{self, Write};

use console::Term;
use pilothouse_exchange::is_formula;
use pilothouse_repository::{Table, Value};
use serde::Serializer;

use crate::commands::terminal::table::{self, Column};
use crate::commands::terminal::{paragraph, quantities, width_of};

pub fn csv(out: &mut impl Write, table: &Table) -> io::Result<()> {
    let safe = |text: &str| format!("{}{text}", if is_formula(text) { "'" } else { "" });
    let field = |value: &Value| match value {
        Value::Text(text) => safe(text),
        other => other.to_string(),
    };
    // In memory, since the writer's errors would hide a closed pipe.
    let mut csv = csv::Writer::from_writer(Vec::new());
    if !table.columns.is_empty() {
        csv.write_record(table.columns.iter().map(|it| safe(it)))?;
    }
    for row in &table.rows {
        csv.write_record(row.iter().map(field))?;
    }
    out.write_all(&csv.into_inner().map_err(|it| it.into_error())?)
}

/// A line for each row, with the keys in the order of the columns.
pub fn json(out: &mut impl Write, table: &Table) -> io::Result<()> {
    write!(out, "[")?;
    for (index, row) in table.rows.iter().enumerate() {
        writeln!(out, "{}", if index > 0 { "," } else { "" })?;
        serde_json::Serializer::new(&mut *out).collect_map(table.columns.iter().zip(row))?;
    }
    writeln!(out, "\n]")
}

/// Measurements are rounded. What users chose, such as `0.12345`, is short, and stays whole.
fn shown(value: &Value, column: &str) -> String {
    match *value {
        Value::Real(time_s) if column.ends_with("unix_s") => format!("{time_s:.0}"),
        Value::Real(number) if value.to_string().len() > 9 || column.ends_with("_s") => {
            quantities::number(number)
        }
        _ => value.to_string(),
    }
}

pub fn for_people(out: &mut impl Write, table: &Table, sorted: &Option<String>) -> io::Result<()> {
    if table.rows.is_empty() {
        return writeln!(out, "No rows.");
    }
    let width = width_of(&Term::stdout());
    let (chosen, hidden): (Vec<_>, Vec<_>) = (table.columns.iter().enumerate()).partition(|it| {
        table.brief.is_empty() || table.brief.contains(it.1) || sorted.as_ref() == Some(it.1)
    });
    let column = |&(index, name): &(usize, &String)| {
        match table
            .rows
            .iter()
            .any(|it| matches!(it[index], Value::Text(_)))
        {
            // What was asked for by name is not shortened.
            true if table.brief.is_empty() => Column::text(name, usize::MAX / 2),
            true => Column::text(name, 24.max(name.len())),
            false => Column::number(name),
        }
    };
    let mut shown_table = table::Table::new(chosen.iter().map(column));
    for row in &table.rows {
        shown_table.row(chosen.iter().map(|it| shown(&row[it.0], it.1)));
    }
    write!(out, "{}", shown_table.render(width))?;
    if !hidden.is_empty() {
        let names = Vec::from_iter(hidden.iter().map(|it| it.1.as_str())).join(", ");
        let more = format!("More with --columns, --csv or --json: {names}");
        let more = paragraph("", &more, width);
        write!(out, "\n{}", console::style(more).dim())?;
    }
    Ok(())
}
