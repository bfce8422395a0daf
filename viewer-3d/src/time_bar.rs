//! The bar under the scene: all of the run, the range that is shown, and the moment.

use egui::{
    Align2, Button, CursorIcon, FontId, Painter, Rect, Response, RichText, Sense, Shape, Stroke,
    StrokeKind, Ui, lerp, pos2, vec2,
};
use pilothouse_analysis::quantities::{round_step, seconds};
use pilothouse_notes::About;

use crate::Viewer;
use crate::actions::Action;

/// Playing takes this long to cross the range.
const CROSSING_S: f64 = 12.0;
const SHORTEST_S: f64 = 1e-7;

/// Of the overview, and of the scale under it.
const HEIGHTS: [f32; 2] = [22.0, 15.0];

/// What is being dragged.
#[derive(Clone, Copy)]
pub enum Grip {
    Moment,
    /// One end of a range whose other end is at this time.
    End(f64),
    Range,
}

impl Viewer {
    pub(crate) fn whole_s(&self) -> [f64; 2] {
        let world = &self.seen.world;
        let [from_s, to_s] = world.timeline.range_s();
        [from_s.min(0.0), to_s.max(world.end_s).max(SHORTEST_S)]
    }

    pub(crate) fn shown_s(&self) -> [f64; 2] {
        let (scene, stage) = self.scene();
        let range_s = self.view.range_s.or(scene.shown_s(stage));
        range_s.unwrap_or(self.whole_s())
    }

    /// The nearest range that lies within the run.
    pub(crate) fn bounded(&self, [a_s, b_s]: [f64; 2]) -> [f64; 2] {
        let [start_s, end_s] = self.whole_s();
        let length_s = (b_s - a_s).abs().max(SHORTEST_S).min(end_s - start_s);
        let from_s = a_s.min(b_s).min(end_s - length_s).max(start_s);
        [from_s, from_s + length_s]
    }

    pub(crate) fn zoom_time(&mut self, factor: f64, about_s: f64) {
        let range_s = self.shown_s().map(|it| about_s + (it - about_s) * factor);
        self.view.range_s = Some(self.bounded(range_s));
    }

    pub(crate) fn slide_time(&mut self, by_s: f64) {
        self.view.range_s = Some(self.bounded(self.shown_s().map(|it| it + by_s)));
    }

    /// The range goes along, so that the moment stays in sight.
    pub(crate) fn scrub(&mut self, moment_s: f64) {
        let ([start_s, end_s], [from_s, to_s]) = (self.whole_s(), self.shown_s());
        let moment_s = moment_s.max(start_s).min(end_s);
        self.view.moment_s = Some(moment_s);
        let beyond_s = moment_s - moment_s.max(from_s).min(to_s);
        if self.view.range_s.is_some() || self.seen.world.is_live {
            self.slide_time(beyond_s);
        }
    }

    /// Whether more than a sliver of the run is left out. A scene may start that way.
    pub(crate) fn is_zoomed(&self) -> bool {
        let ([start_s, end_s], [from_s, to_s]) = (self.whole_s(), self.shown_s());
        to_s - from_s < (end_s - start_s) * 0.95
    }

    pub(crate) fn is_following(&self) -> bool {
        self.seen.world.is_live && self.view.moment_s.is_none() && self.view.range_s.is_none()
    }

    pub(crate) fn play_or_pause(&mut self) {
        let ([_, end_s], [from_s, _]) = (self.whole_s(), self.shown_s());
        if self.is_following() {
            return self.scrub(end_s);
        }
        self.is_playing ^= true;
        if self.is_playing && self.view.moment_s.is_none_or(|it| it >= end_s) {
            self.scrub(from_s);
        }
    }

    pub(crate) fn play(&mut self, elapsed_s: f64) {
        if !self.is_playing {
            return;
        }
        let ([_, end_s], [from_s, to_s]) = (self.whole_s(), self.shown_s());
        let step_s = (to_s - from_s) * elapsed_s.min(0.25) / CROSSING_S;
        let moment_s = self.view.moment_s.unwrap_or(from_s) + step_s;
        self.scrub(moment_s);
        if moment_s >= end_s {
            (self.is_playing, self.view.moment_s) = (false, None);
            self.view.range_s.take_if(|_| self.seen.world.is_live);
        }
    }

    pub(crate) fn time_bar(&mut self, ui: &mut Ui) {
        let height = HEIGHTS[0] + HEIGHTS[1];
        ui.horizontal(|ui| {
            ui.set_height(height);
            let button = ui.add(Button::new("").min_size(vec2(30.0, 26.0)));
            self.paint_play(ui.painter(), button.rect);
            self.offer(button, Action::Play);
            let width = (ui.available_width() - 112.0).max(20.0);
            let (rect, response) =
                ui.allocate_exact_size(vec2(width, height), Sense::CLICK | Sense::DRAG);
            self.seen.track = rect;
            self.work_track(ui, rect, &response);
            self.paint_track(ui.painter(), rect);
            self.status(ui);
        });
    }

    fn paint_play(&self, painter: &Painter, rect: Rect) {
        let (at, ink) = (rect.center(), self.inks().text);
        if self.is_playing || self.is_following() {
            for x in [-3.0, 3.0] {
                painter.vline(at.x + x, at.y - 6.0..=at.y + 6.0, (3.0, ink));
            }
        } else {
            let corners = [vec2(-4.0, -6.0), vec2(6.0, 0.0), vec2(-4.0, 6.0)];
            let corners = corners.map(|it| at + it).into();
            painter.add(Shape::convex_polygon(corners, ink, Stroke::NONE));
        }
    }

    /// The state of the connection, as a button that goes back to all of the time.
    fn status(&mut self, ui: &mut Ui) {
        let (world, inks, [from_s, to_s]) = (&self.seen.world, self.inks(), self.shown_s());
        let (words, colour) = match () {
            () if world.is_lost => ("Reconnecting".into(), inks.error),
            () if self.is_following() && world.is_paused() => ("Live, paused".into(), inks.warning),
            () if self.is_following() => ("Live".into(), inks.good),
            () if world.is_live => ("Back to live".into(), inks.text),
            () if self.is_zoomed() => (format!("{}  ×", seconds(to_s - from_s)), inks.text),
            () => ("Whole run".into(), inks.faint),
        };
        let button = Button::selectable(false, RichText::new(words).color(colour));
        let button = ui.add_sized([ui.available_width().max(0.0), 24.0], button);
        self.offer(button, Action::AllTime);
    }

    fn x_of(&self, rect: Rect, time_s: f64) -> f32 {
        let [start_s, end_s] = self.whole_s();
        let share = ((time_s - start_s) / (end_s - start_s)).clamp(0.0, 1.0);
        lerp(rect.x_range(), share as f32)
    }

    /// What a drag that starts at that point takes hold of.
    fn grip_at(&self, rect: Rect, at: egui::Pos2, time_s: f64) -> Grip {
        let shown_s @ [from_s, to_s] = self.shown_s();
        let [left, right] = shown_s.map(|it| self.x_of(rect, it));
        match () {
            () if at.y > rect.top() + HEIGHTS[0] => Grip::Moment,
            () if self.view.range_s.is_none() => Grip::End(time_s),
            () if (left..=right).contains(&at.x) && right - left < 16.0 => Grip::Range,
            () if (at.x - left).abs() < 5.0 => Grip::End(to_s),
            () if (at.x - right).abs() < 5.0 => Grip::End(from_s),
            () if (left..=right).contains(&at.x) => Grip::Range,
            () => Grip::End(time_s),
        }
    }

    fn work_track(&mut self, ui: &Ui, rect: Rect, response: &Response) {
        let [start_s, end_s] = self.whole_s();
        let point_s = (end_s - start_s) / f64::from(rect.width());
        let time_s = |x: f32| start_s + f64::from(rect.x_range().clamp(x) - rect.left()) * point_s;
        if response.drag_started() {
            let origin = ui.input(|input| input.pointer.press_origin());
            self.grip = origin.map(|at| self.grip_at(rect, at, time_s(at.x)));
        }
        if let Some(at) = response.interact_pointer_pos() {
            match self.grip.or(response.clicked().then_some(Grip::Moment)) {
                Some(Grip::Moment) => self.scrub(time_s(at.x)),
                Some(Grip::End(other_s)) => {
                    self.view.range_s = Some(self.bounded([other_s, time_s(at.x)]))
                }
                Some(Grip::Range) => self.slide_time(f64::from(response.drag_delta().x) * point_s),
                None => {}
            }
        }
        self.grip.take_if(|_| !response.dragged());
        if let Some(at) = response.hover_pos() {
            ui.ctx().set_cursor_icon(match self.grip_at(rect, at, 0.0) {
                Grip::Moment => CursorIcon::PointingHand,
                Grip::End(_) => CursorIcon::ResizeHorizontal,
                Grip::Range => CursorIcon::Grab,
            });
            let factor =
                ui.input(|it| (-it.smooth_scroll_delta().y / 200.0).exp() / it.zoom_delta());
            if factor != 1.0 {
                self.zoom_time(factor.into(), time_s(at.x));
            }
        }
    }

    fn paint_track(&mut self, painter: &Painter, rect: Rect) {
        let (inks, whole_s) = (self.inks(), self.whole_s());
        let band = rect.with_max_y(rect.top() + HEIGHTS[0]);
        painter.rect_filled(band, 0.0, inks.background);
        painter.add((self.overview).of(&self.seen.world, self.view.theme, whole_s, band));
        let [left, right] = self.shown_s().map(|it| self.x_of(rect, it));
        if self.is_zoomed() {
            for outside in [band.with_max_x(left), band.with_min_x(right)] {
                painter.rect_filled(outside, 0.0, inks.surface.gamma_multiply(0.72));
            }
            let inside = Rect::from_x_y_ranges(left..=right, band.y_range());
            painter.rect_stroke(inside, 1.0, (1.5, inks.text), StrokeKind::Outside);
        }
        let steering = pilothouse_render::colour32(self.view.theme.steering());
        for change in self.seen.world.changes.iter() {
            painter.vline(
                self.x_of(rect, change.time_s),
                band.y_range(),
                (1.5, steering),
            );
        }
        for note in &self.notebook.contents.notes {
            if let About::Moment { time_s, .. } = note.about {
                let at = pos2(self.x_of(rect, time_s), band.top());
                painter.circle(at, 4.0, inks.text, (1.0, inks.background));
            }
        }
        let write = |x: f32, words: String, colour| {
            let galley = painter.layout_no_wrap(words, FontId::proportional(11.0), colour);
            let half = galley.size().x / 2.0;
            let at = pos2(
                x.min(rect.right() - half).max(rect.left() + half),
                band.bottom() + 3.0,
            );
            let patch = Align2::CENTER_TOP.anchor_size(at, galley.size());
            painter.rect_filled(patch.expand2(vec2(5.0, 0.0)), 2.0, inks.surface);
            painter.galley(patch.min, galley, colour);
        };
        // Even a narrow bar gets a time besides 0.
        let share = (90.0 / f64::from(rect.width())).min(0.35);
        let step_s = round_step((whole_s[1] - whole_s[0]) * share);
        for time_s in (0..100)
            .map(|it| f64::from(it) * step_s)
            .take_while(|&it| it <= whole_s[1])
        {
            let x = self.x_of(rect, time_s);
            painter.vline(x, band.bottom()..=band.bottom() + 3.0, (1.0, inks.faint));
            write(x, seconds(time_s), inks.faint);
        }
        if let Some(moment_s) = self.view.moment_s {
            let x = self.x_of(rect, moment_s);
            painter.vline(x, band.y_range().expand(3.0), (2.0, inks.text));
            write(x, seconds(moment_s), inks.text);
        }
    }
}
