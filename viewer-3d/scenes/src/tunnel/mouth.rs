//! What stands around the mouth: each line's bar and name, and the hosts.

use std::sync::Arc;

use egui::Align2;
use glam::Vec3;
use pilothouse_analysis::quantities::percent;
use pilothouse_expression::Value;
use pilothouse_render::{Picture, Rgba, Shape};
use pilothouse_world::Subject;

use super::grid::{busiest, median_work, oddest};
use super::shapes::Shapes;
use super::sketch::BARS;
use super::wall::matches;
use super::{Layer, is_killed};
use crate::LegendEntry;
use crate::mapping::Look;

/// How far beyond the mouth the bars begin and end, and the labels of lines and of hosts stand.
pub const BAR: [f32; 2] = [0.025, 0.2];
pub const NAMES: f32 = 0.255;
pub const HOSTS: f32 = 0.33;
const BAR_TEXELS: usize = 64;
/// With more slots than this, only some have a label.
const MOST_NAMED: usize = 64;

/// The anchor that keeps a long label at the mouth clear of the wall.
fn outwards(place: Vec3) -> Align2 {
    match place.z {
        ..-0.4 => Align2::LEFT_CENTER,
        0.4.. => Align2::RIGHT_CENTER,
        _ => Align2::CENTER_CENTER,
    }
}

impl Shapes<'_> {
    /// A bar and a label for each slot, at the mouth.
    pub fn lines(&mut self) {
        let (Layer { slots, shares, .. }, tube, view) = (self.layer, self.tube, self.stage.view);
        let (lines, usual, theme) = (
            self.stage.world.timeline.lines(),
            median_work(shares),
            view.theme,
        );
        let shown: Vec<_> = slots
            .each
            .iter()
            .map(|slot| oddest(shares, usual, slot.lines.clone()))
            .collect();
        let looks = self
            .stage
            .looks("tunnel.line", shown.len(), &|slot, field| {
                let (line, [work, wait]) = (&lines[slots.lines[shown[slot]]], shares[shown[slot]]);
                Some(match field {
                    "name" => Value::Text(slots.each[slot].name.clone()),
                    "rank" => Value::Integer(line.rank.into()),
                    "thread" => Value::Integer(line.thread.into()),
                    "host" => Value::Text(line.host.clone()),
                    "site" => Value::Text(line.site.clone()),
                    "pid" => Value::Integer(line.pid.into()),
                    "work_share" => Value::Real(work.into()),
                    "wait_share" => Value::Real(wait.into()),
                    _ => return None,
                })
            });
        let busiest = busiest(shares, shown.iter().copied());
        self.bars(&looks.each);

        let every = shown
            .len()
            .div_ceil(if shown.len() > MOST_NAMED {
                MOST_NAMED / 2
            } else {
                MOST_NAMED
            })
            .next_power_of_two();
        for (at, (slot, look)) in slots.each.iter().zip(&looks.each).enumerate() {
            let (around, line) = (
                slots.around(at as f32 + 0.5),
                &lines[slots.lines[shown[at]]],
            );
            let is_chosen = view.selection.as_ref() == Some(&slot.subject)
                || view.rank == Some(line.rank)
                || super::is_named(line.rank, &view.search);
            let is_marked = is_chosen || busiest == Some(at);
            if is_marked {
                let colour = if is_chosen {
                    theme.accent()
                } else {
                    theme.text()
                };
                self.outline(at, colour);
            }
            if is_marked || at % every == 0 || slot.lines.len() > 1 {
                let place = if self.is_flat() {
                    tube.at(-0.008, around)
                } else {
                    tube.beyond(around, NAMES)
                };
                let anchor = if self.is_flat() {
                    Align2::RIGHT_CENTER
                } else {
                    Align2::CENTER_CENTER
                };
                let tag = self
                    .sketch
                    .tag(slot.subject.clone(), tube.beyond(around, BAR[1] / 2.0));
                let (colour, priority) = if is_marked {
                    (theme.text(), 80.0)
                } else {
                    (theme.faint(), 20.0 + at.trailing_zeros().min(20) as f32)
                };
                let label = self
                    .sketch
                    .label(place, look.label.clone(), colour, priority);
                (label.anchor, label.tag, label.size) =
                    (anchor, tag, if is_marked { 16.0 } else { 12.0 });
                if busiest == Some(at) && tube.unrolled <= 0.5 {
                    // Each stands in where the next has no room.
                    let mut long = label.clone();
                    long.text += &format!(" works {:.0}%", 100.0 * shares[shown[at]][0]);
                    (long.anchor, long.priority) = (outwards(place), priority + 1.0);
                    let noun = match look.label.strip_prefix(&line.rank.to_string()) {
                        Some("") => Some("rank"),
                        Some(rest) if rest.starts_with('.') => Some("thread"),
                        _ => None,
                    };
                    let longest = noun.map(|noun| {
                        let mut longest = long.clone();
                        longest.text = format!("{noun} {}", long.text);
                        longest.priority += 1.0;
                        longest
                    });
                    self.sketch.list.labels.push(long);
                    self.sketch.list.labels.extend(longest);
                }
            }
            if is_killed(line) {
                self.death(&slot.subject, line.end_s, around);
            }
        }
        if let Some(at) = busiest.filter(|_| self.is_flat()) {
            let place = tube.beyond(slots.around(at as f32 + 0.5), BAR[1] + 0.02);
            let text = format!("{:.0}%", 100.0 * shares[shown[at]][0]);
            self.sketch.label(place, text, theme.text(), 80.0).anchor = Align2::LEFT_CENTER;
        }
        let text = format!("bars: share of work, median {}", percent(usual.into()));
        self.drawing.legend.push(LegendEntry::Text(text));
        self.drawing.legend.extend(looks.legend);
        self.drawing.notes.extend(looks.notes);
    }

    fn bars(&mut self, looks: &[Look]) {
        let (tube, theme) = (self.tube, self.stage.view.theme);
        let in_a_row = self.layer.wall.slots_in_a_row;
        let texels = looks.chunks(in_a_row).flat_map(|row| {
            let look = row
                .iter()
                .max_by(|a, b| a.size.total_cmp(&b.size))
                .unwrap_or(&row[0]);
            let filled = (look.size * BAR_TEXELS as f32).round() as usize;
            (0..BAR_TEXELS).map(move |at| {
                if at < filled {
                    look.colour
                } else {
                    theme.surface()
                }
            })
        });
        let rows = self.layer.wall.rows;
        let picture = Picture {
            width: BAR_TEXELS as u32,
            height: rows as u32,
            texels: texels.collect(),
        };
        let edges = |around| BAR.map(|distance| (tube.beyond(around, distance), [255; 4]));
        self.sheet(
            tube.mesh(&self.bands(rows * in_a_row), [0.0, 1.0], edges),
            Arc::new(picture),
            Some(BARS),
        );
    }

    /// Draws around a slot's strip and its bar.
    fn outline(&mut self, slot: usize, colour: Rgba) {
        let (slots, tube) = (&self.layer.slots, self.tube);
        let edges = [0.0, 1.0].map(|edge| slots.around(slot as f32 + edge));
        for edge in edges {
            let side = [
                tube.at(0.0, edge),
                tube.at(1.0, edge),
                tube.beyond(edge, BAR[1]),
            ];
            self.sketch.path(&side, colour, 1.5, None);
        }
        let end = tube.arc(edges, |around| tube.beyond(around, BAR[1]));
        self.sketch.path(&end, colour, 1.5, None);
    }

    /// Marks where a process was killed, if that moment is shown.
    fn death(&mut self, subject: &Subject, time_s: f64, around: f32) {
        let Some(along) = self.along(time_s) else {
            return;
        };
        let (place, theme) = (self.tube.at(along, around), self.stage.view.theme);
        let tag = self.sketch.tag(subject.clone(), place);
        (self.sketch).solid(Shape::Diamond, place, 0.14, theme.error(), tag);
        let label = (self.sketch).label(place, "  killed".into(), theme.text(), 60.0);
        label.anchor = Align2::LEFT_BOTTOM;
    }

    pub fn hosts(&mut self) {
        let (slots, tube, view) = (&self.layer.slots, self.tube, self.stage.view);
        for (name, own) in slots.hosts.iter().take(4 * MOST_NAMED) {
            let around =
                [own.start as f32 + 0.25, own.end as f32 - 0.25].map(|slot| slots.around(slot));
            let (middle, subject) = (
                around[0].midpoint(around[1]),
                Subject::Host { name: name.clone() },
            );
            let is_chosen =
                view.selection.as_ref() == Some(&subject) || matches(name, &view.search);
            let colour = if is_chosen {
                view.theme.accent()
            } else {
                view.theme.faint()
            };
            let distance = BAR[1] + 0.012;
            let tag = self.sketch.tag(subject, tube.beyond(middle, distance));
            let inset = [around[0] + 0.001, around[1] - 0.001];
            self.sketch.path(
                &tube.arc(inset, |around| tube.beyond(around, distance)),
                colour,
                2.0,
                tag,
            );
            let is_flat = self.is_flat();
            let place = tube.beyond(middle, if is_flat { NAMES - 0.02 } else { HOSTS - 0.01 });
            let side = if is_flat {
                Align2::LEFT_CENTER
            } else {
                outwards(place)
            };
            let label = self.sketch.label(place, name.clone(), colour, 15.0);
            (label.anchor, label.tag, label.size) = (side, tag, 11.0);
        }
    }
}
