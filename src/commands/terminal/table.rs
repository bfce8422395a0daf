//! Tables that fit a width: columns are shortened, and the least important ones left out.

use std::collections::BTreeSet;
use std::fmt::Write;

use console::{Style, measure_text_width};

use super::printable;

const GAP: usize = 2;

#[derive(Clone, Copy)]
enum Fit {
    /// Aligned to the right, and never shortened.
    Number,
    /// Loses its end, down to this width.
    Text(usize),
    /// Loses its start, down to this width.
    Path(usize),
    /// A last column that is given this width at least, and runs over the edge if it must.
    Whole(usize),
}

pub struct Column {
    title: String,
    fit: Fit,
    style: Style,
    /// Columns are left out in the rising order of this.
    importance: Option<u8>,
}

impl Column {
    fn new(title: &str, fit: Fit) -> Self {
        Self {
            title: printable(title),
            fit,
            style: Style::new(),
            importance: None,
        }
    }

    pub fn number(title: &str) -> Self {
        Self::new(title, Fit::Number)
    }

    pub fn text(title: &str, narrowest: usize) -> Self {
        Self::new(title, Fit::Text(narrowest))
    }

    /// For the bars that show shares.
    pub fn bars(width: usize) -> Self {
        Self::text("", width).styled(Style::new().cyan())
    }

    pub fn path(title: &str, narrowest: usize) -> Self {
        Self::new(title, Fit::Path(narrowest))
    }

    pub fn whole(title: &str, narrowest: usize) -> Self {
        Self::new(title, Fit::Whole(narrowest))
    }

    pub fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }

    /// With importance 0 it goes before any column is shortened; otherwise, when that is not enough.
    pub fn optional(self, importance: u8) -> Self {
        Self {
            importance: Some(importance),
            ..self
        }
    }
}

pub struct Cell {
    /// Those that come before it.
    pub blanks: usize,
    pub column: usize,
    pub text: String,
}

pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        Self {
            columns: columns.into_iter().collect(),
            rows: Vec::new(),
        }
    }

    /// Adds a row, with a cell for each column; those at the end may be missing.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows
            .push(cells.into_iter().map(|cell| printable(&cell)).collect());
    }

    pub fn render(&self, width: usize) -> String {
        let (mut result, bold) = (String::new(), Style::new().bold());
        for (index, row) in self.fitted(width).into_iter().enumerate() {
            for Cell {
                blanks,
                column,
                text,
            } in row
            {
                let style = if index == 0 {
                    &bold
                } else {
                    &self.columns[column].style
                };
                // A format panics at a width above 65,535, which a cell of `query` can have.
                let _ = write!(result, "{}{}", " ".repeat(blanks), style.apply_to(text));
            }
            result.push('\n');
        }
        result
    }

    /// The titles and then each row, as the cells that are shown.
    pub fn fitted(&self, width: usize) -> Vec<Vec<Cell>> {
        let widths = self.widths(width);
        let titles = self.columns.iter().map(|it| it.title.clone()).collect();
        let fit = |row: &Vec<String>| {
            let (mut cells, mut blanks) = (Vec::new(), 0);
            for (column, (text, &width)) in row.iter().zip(&widths).enumerate() {
                let Some(width) = width else { continue };
                let fit = self.columns[column].fit;
                let text = shorten(text, fit, width);
                let spare = width.saturating_sub(measure_text_width(&text));
                let before = if matches!(fit, Fit::Number) { spare } else { 0 };
                blanks += before;
                if !text.is_empty() {
                    cells.push(Cell {
                        blanks,
                        column,
                        text,
                    });
                    blanks = 0;
                }
                blanks += spare - before + GAP;
            }
            cells
        };
        std::iter::once(&titles)
            .chain(&self.rows)
            .map(fit)
            .collect()
    }

    /// The width of each column that is shown.
    fn widths(&self, available: usize) -> Vec<Option<usize>> {
        let natural = |(index, column): (usize, &Column)| {
            let cells = self
                .rows
                .iter()
                .filter_map(|row| Some(measure_text_width(row.get(index)?)));
            let widest = cells.max().unwrap_or(0);
            // A column with nothing in it is left out.
            (widest > 0).then(|| widest.max(measure_text_width(&column.title)))
        };
        let mut widths: Vec<_> = self.columns.iter().enumerate().map(natural).collect();
        let total = |widths: &[Option<usize>]| {
            widths
                .iter()
                .flatten()
                .map(|width| width + GAP)
                .sum::<usize>()
                .saturating_sub(GAP)
        };
        let narrowed = |widths: &[Option<usize>], limit: usize| -> Vec<_> {
            let narrow = |(column, width): (&Column, &Option<usize>)| match column.fit {
                Fit::Number => *width,
                Fit::Text(least) | Fit::Path(least) | Fit::Whole(least) => {
                    width.map(|width| width.min(least + limit))
                }
            };
            self.columns.iter().zip(widths).map(narrow).collect()
        };
        // Optional columns are added, the most important first, for as long as they fit.
        let natural = widths.clone();
        let with = |widths: &[Option<usize>], importance, shown: bool| -> Vec<_> {
            let columns = self.columns.iter().enumerate();
            let chosen = |(index, column): (usize, &Column)| match column.importance {
                Some(own) if own == importance => natural[index].filter(|_| shown),
                _ => widths[index],
            };
            columns.map(chosen).collect()
        };
        let importances: BTreeSet<_> = self
            .columns
            .iter()
            .filter_map(|column| column.importance)
            .collect();
        for &importance in &importances {
            widths = with(&widths, importance, false);
        }
        for &importance in importances.iter().rev() {
            let wider = with(&widths, importance, true);
            let limit = if importance == 0 { available } else { 0 };
            if total(&narrowed(&wider, limit)) <= available {
                widths = wider;
            }
        }
        let limits = (0..=available.min(total(&widths))).rev();
        let mut fitting = limits.map(|limit| narrowed(&widths, limit));
        fitting
            .find(|widths| total(widths) <= available)
            .unwrap_or_else(|| narrowed(&widths, 0))
    }
}

fn shorten(cell: &str, fit: Fit, width: usize) -> String {
    if measure_text_width(cell) <= width || matches!(fit, Fit::Whole(_)) {
        return cell.to_owned();
    }
    let Fit::Path(_) = fit else {
        return console::truncate_str(cell, width, "…").into_owned();
    };
    let starts = cell.char_indices().rev().map(|(start, _)| start);
    let start = starts
        .take_while(|&start| measure_text_width(&cell[start..]) < width)
        .last();
    format!("…{}", &cell[start.unwrap_or(cell.len())..])
}
