//! The whole picture: the heading, progress, where the panels go, and the last lines.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::time::Duration;

use pilothouse_analysis::progress::{Goal, Progress};
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::prelude::IntoCrossterm;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::Widget;

use super::figures::{self, duration};
use super::keys::{HELP, Panel, View};
use super::panels::{self, Scene, joined};
use super::screen::State;
use crate::commands::terminal::quantities::{bytes, counted, seconds};
use crate::commands::terminal::{paragraph, printable};

/// Below these sizes, panels are not side by side, and not above each other.
const TWO_COLUMNS: u16 = 76;
const TWO_ROWS: u16 = 12;
const MESSAGE_LASTS: Duration = Duration::from_secs(15);
/// A window that is this much overdue is remarked on.
const OVERDUE_S: f64 = 5.0;
const STILL_HEIGHTS: (u16, u16) = (16, 32);

pub fn draw(frame: &mut Frame, state: &State, view: &mut View) {
    let area = frame.area();
    let footer = footer(state, view, area.width.into());
    let [above, below] = Layout::vertical([Fill(1), Length(footer.len() as u16)]).areas(area);
    body(above, frame.buffer_mut(), state, view, true);
    Text::from(footer).render(below, frame.buffer_mut());
}

/// The picture as text, to stay in the terminal.
pub fn still(state: &State, view: &mut View) -> String {
    let (rows, columns) = console::Term::stdout().size();
    let area = Rect::new(
        0,
        0,
        columns,
        rows.saturating_sub(2)
            .clamp(STILL_HEIGHTS.0, STILL_HEIGHTS.1),
    );
    let (mut buffer, mut result) = (Buffer::empty(area), String::new());
    (view.is_zoomed, view.shows_help) = (false, false);
    body(area, &mut buffer, state, view, false);
    for row in buffer.content.chunks(columns.max(1).into()) {
        let used = row
            .iter()
            .rposition(|cell| cell.symbol() != " ")
            .map_or(0, |last| last + 1);
        let mut covered = 0;
        for cells in row[..used].chunk_by(|a, b| a.style() == b.style()) {
            let mut text = String::new();
            for symbol in cells.iter().map(|cell| cell.symbol()) {
                // A wide letter covers the cell after it.
                if covered == 0 {
                    text += symbol;
                    covered = Span::raw(symbol).width();
                }
                covered = covered.saturating_sub(1);
            }
            let style = Style::new().fg(cells[0].fg).add_modifier(cells[0].modifier);
            let _ = match console::colors_enabled() {
                true => write!(result, "{}", style.into_crossterm().apply(text)),
                false => write!(result, "{text}"),
            };
        }
        result.push('\n');
    }
    result
}

fn body(area: Rect, buffer: &mut Buffer, state: &State, view: &mut View, has_keys: bool) {
    let (board, width) = (&state.board, usize::from(area.width));
    let mut lines = vec![
        Line::from(printable(&board.command)).bold(),
        status(state, width),
    ];
    lines.extend(progress(state, width, has_keys));
    let [heading, area] = Layout::vertical([Length(lines.len() as u16), Fill(1)]).areas(area);
    Text::from(lines).render(heading, buffer);
    if view.shows_help {
        let keys = HELP
            .map(|(key, what)| Line::from(vec![format!("{key:>6}  ").cyan().bold(), what.into()]));
        return Text::from_iter(keys).render(panels::frame(area, buffer, "Keys", "", true), buffer);
    }
    let scene = Scene {
        state,
        stretch: if view.is_whole {
            &board.whole
        } else {
            &board.latest
        },
        span: match (view.is_whole, state.has_gaps) {
            (true, true) => "whole run, with gaps".to_owned(),
            (true, false) => "whole run".to_owned(),
            (false, _) => format!("last {}", seconds(board.latest.window.length_s())),
        },
        has_keys,
    };
    for (panel, area) in places(area, &scene, view) {
        panels::draw(panel, area, buffer, &scene, view);
    }
}

fn places(area: Rect, scene: &Scene, view: &View) -> Vec<(Panel, Rect)> {
    if view.is_zoomed || area.height < TWO_ROWS {
        return vec![(view.focus, area)];
    }
    let stack = |area: Rect, upper, lower, rows: usize| {
        let most = usize::from(area.height) * 2 / 5;
        let [above, below] =
            Layout::vertical([Fill(1), Length((rows + 2).min(most) as u16)]).areas(area);
        vec![(upper, above), (lower, below)]
    };
    let left = |area| {
        stack(
            area,
            Panel::Regions,
            Panel::Ranks,
            scene.stretch.window.ranks.len() + 1,
        )
    };
    let actuators = scene.state.actuators.len().max(1);
    let right = |area| stack(area, Panel::Probes, Panel::Actuators, actuators + 1);
    if area.width < TWO_COLUMNS {
        return if matches!(view.focus, Panel::Regions | Panel::Ranks) {
            left(area)
        } else {
            right(area)
        };
    }
    if scene.state.board.curves.all().next().is_none() && view.focus != Panel::Probes {
        let rows = scene.stretch.window.ranks.len().max(actuators) + 1;
        let mut places = stack(area, Panel::Regions, Panel::Ranks, rows);
        let [ranks, actuators] = Layout::horizontal([Fill(5), Fill(4)]).areas(places[1].1);
        places.splice(1.., [(Panel::Ranks, ranks), (Panel::Actuators, actuators)]);
        return places;
    }
    let [first, second] = Layout::horizontal([Fill(3), Fill(2)]).areas(area);
    [left(first), right(second)].concat()
}

fn status(state: &State, width: usize) -> Line<'static> {
    let (board, window) = (&state.board, &state.board.latest.window);
    let silence_s = state.heard.map_or(0.0, |at| at.elapsed().as_secs_f64());
    let word = match board.status {
        Some(status @ 1..) if state.has_ended => format!("ended with status {status}").red(),
        _ if state.has_ended => "ended".into(),
        _ if state.is_paused() => "paused".yellow(),
        _ if state.heard.is_none() => "reading".into(),
        _ if silence_s > 2.0 * window.length_s() + OVERDUE_S => {
            format!("no window for {}", duration(silence_s)).yellow()
        }
        _ => "live".green(),
    };
    let mut parts = vec![word.bold(), duration(window.end_s).into()];
    if window.hosts_missing > 0 {
        parts.push(format!("{} missing", counted(window.hosts_missing as u64, "host")).red());
    }
    let with = |end| board.members.values().filter(move |it| it.orderly == end);
    let shown: Vec<_> = if state.has_ended {
        board.members.values().collect()
    } else {
        with(None).collect()
    };
    let mut processes = counted(shown.len() as u64, "process");
    if let hosts @ 2.. = BTreeSet::from_iter(shown.iter().map(|it| &it.host)).len() {
        processes += &format!(" on {hosts} hosts");
    }
    parts.push(processes.into());
    if let killed @ 1.. = with(Some(false)).count() {
        parts.push(format!("{killed} killed").red());
    }
    if !board.nodes.is_empty() && !state.has_ended {
        let cpu = board.nodes.values().map(|it| it.cpu).sum::<f64>() / board.nodes.len() as f64;
        let memory: f64 = board.nodes.values().map(|it| it.memory_used as f64).sum();
        parts.extend([
            format!("host CPU {:.0}%", cpu * 100.0).into(),
            format!("host memory {}", bytes(memory)).into(),
        ]);
    }
    if window.length_s() > 0.0 && !state.has_ended {
        parts.push(
            format!(
                "recording {}/s",
                bytes(window.bytes as f64 / window.length_s())
            )
            .into(),
        );
    }
    joined(parts, width)
}

fn progress(state: &State, width: usize, has_keys: bool) -> Option<Line<'static>> {
    let Some(progress) = Progress::of(&state.board.curves, state.goal.as_ref()) else {
        let what = match state.goal.as_ref()? {
            Goal::Value(name, _) => format!("the probe `{}`", printable(name)),
            Goal::VirtualTime(_) => "a probe".to_owned(),
        };
        return Some(
            Line::from(format!(
                "Progress is not known until the program passes {what}."
            ))
            .yellow(),
        );
    };
    let words = figures::progress(
        &progress,
        state.board.latest.window.end_s,
        !state.has_ended && !state.is_paused(),
    );
    let mut parts: Vec<Span> = words.iter().map(|part| printable(part).into()).collect();
    let Some(done) = progress.done else {
        let is_useful = has_keys && !state.has_ended && progress.goal.is_none();
        parts.extend(is_useful.then(|| "u sets a goal, for an estimated finish".dim()));
        return Some(joined(parts, width));
    };
    let length = width / 4;
    let filled = "━".repeat((done * length as f64) as usize);
    let rest = "─".repeat(length - filled.chars().count()) + " ";
    let mut line = joined(parts, width.saturating_sub(length + 1));
    line.spans.splice(..0, [filled.green(), rest.dim()]);
    Some(line)
}

fn footer(state: &State, view: &View, width: usize) -> Vec<Line<'static>> {
    let keys = |keys: &[&'static str]| joined(keys.iter().map(|&key| key.dim()).collect(), width);
    if let Some(entry) = &view.entry {
        let (lead, hints): (_, &[_]) = match &entry.actuator {
            Some(name) => (
                format!("{} = ", printable(name)),
                &["Enter set", "Esc cancel", "← → lower, higher"],
            ),
            None => (
                "until ".to_owned(),
                &[
                    "Enter set",
                    "Esc cancel",
                    "a step such as 5000, or residual=1e-8",
                ],
            ),
        };
        return vec![
            Line::from(vec![
                lead.bold(),
                printable(&entry.text).into(),
                " ".reversed(),
            ]),
            keys(hints),
        ];
    }
    let mut lines = Vec::new();
    if let Some(message) = state
        .message
        .as_ref()
        .filter(|it| state.is_steering || it.at.elapsed() < MESSAGE_LASTS)
    {
        let style = if message.is_warning {
            Style::new().red()
        } else {
            Style::new().yellow()
        };
        let text = paragraph("", &message.text, width);
        lines.extend(
            text.lines()
                .take(3)
                .map(|line| Line::styled(line.to_owned(), style)),
        );
    }
    let mut hints = vec!["q leave", "? keys", "Tab next panel"];
    if state.cannot_steer.is_none() && !state.has_ended {
        hints.extend((view.focus == Panel::Actuators).then_some("Enter or ← → change"));
        hints.extend(if state.is_paused() {
            &["p go on", "s step"][..]
        } else {
            &["p pause"]
        });
    }
    hints.extend([
        "z zoom",
        if view.is_whole {
            "a last window"
        } else {
            "a whole run"
        },
    ]);
    lines.push(keys(&hints));
    lines
}
