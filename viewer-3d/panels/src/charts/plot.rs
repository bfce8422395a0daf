//! The frame of the charts that have two axes.

use egui::{Align2, FontId, Sense, Ui, pos2, vec2};
use egui_plot::{AxisHints, GridMark, Plot, PlotBounds, PlotResponse, PlotUi};
use pilothouse_analysis::quantities::round_step;
use pilothouse_world::palette::Theme;

use super::HEIGHT;
use crate::widgets::{SMALL, caption, colour};

const X_MARKS: u32 = 5;

pub struct Axis<'a> {
    pub range: [f64; 2],
    /// The least distance between two marks. If it is not 0, they are whole multiples of it.
    pub grain: f64,
    pub label: &'a dyn Fn(f64) -> String,
}

impl Axis<'_> {
    /// At round values, and no more than `most`.
    fn marks(&self, most: u32) -> Vec<GridMark> {
        let [low, high] = self.range;
        let least = ((high - low) / f64::from(most)).max(self.grain);
        let step_size = round_step(least * 0.999);
        let values = (0..=most).map(|at| ((low / step_size).ceil() + f64::from(at)) * step_size);
        let values = values.filter(|&value| value <= high);
        values.map(|value| GridMark { value, step_size }).collect()
    }
}

/// The least and the most.
pub fn extent(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let ends = |[low, high]: [f64; 2], it: f64| [low.min(it), high.max(it)];
    values.fold([f64::INFINITY, f64::NEG_INFINITY], ends)
}

/// With a share of its length added at each end, and never empty.
pub fn widened([low, high]: [f64; 2], share: f64) -> [f64; 2] {
    let size = low.abs().max(high.abs());
    match high - low {
        span if span > size * 1e-9 => [low - span * share, high + span * share],
        _ if size > 0.0 => [low - size * 0.1, high + size * 0.1],
        _ => [0.0, 1.0],
    }
}

/// It does not pan or zoom, since the view says what is shown.
pub fn show<'a>(
    ui: &mut Ui,
    theme: Theme,
    [x, y]: [&'a Axis<'a>; 2],
    draw: impl FnOnce(&mut PlotUi<'a>) + 'a,
) -> PlotResponse<()> {
    let left = AxisHints::new_y()
        .min_thickness(32.0)
        .formatter(|mark, _| (y.label)(mark.value));
    let left = left
        .tick_label_font(FontId::proportional(SMALL))
        .tick_label_color(colour(theme.faint()));
    let plot = Plot::new("plot")
        .height(HEIGHT - SMALL)
        .allow_zoom(false)
        .allow_drag(false)
        .allow_scroll(false)
        .allow_boxed_zoom(false)
        .allow_axis_zoom_drag(false)
        .allow_double_click_reset(false)
        .show_x(false)
        .show_y(false)
        .grid_color(colour(theme.grid()))
        .grid_fade(0.0)
        .x_grid_spacer(|_| x.marks(X_MARKS))
        .y_grid_spacer(|_| y.marks(6))
        .show_axes([false, true])
        .custom_y_axes(vec![left.label_spacing(1.0..=2.0)]);
    let shown = ui.scope(|ui| {
        ui.visuals_mut().widgets.noninteractive.bg_stroke.color = colour(theme.grid());
        plot.show(ui, |plot| {
            let [low, high] = [0, 1].map(|end| [x.range[end], y.range[end]]);
            plot.set_plot_bounds(PlotBounds::from_min_max(low, high));
            draw(plot);
        })
    });
    // The plot's own labels would touch its frame, and be cut off at the panel's edge.
    let (below, _) = ui.allocate_exact_size(vec2(ui.available_width(), SMALL), Sense::hover());
    for mark in x.marks(X_MARKS) {
        let at = pos2(
            shown.inner.transform.position_from_point_x(mark.value),
            below.top() - 2.0,
        );
        let anchor = if at.x + 20.0 > below.right() {
            Align2::RIGHT_TOP
        } else {
            Align2::CENTER_TOP
        };
        caption(
            ui.painter(),
            at,
            anchor,
            &(x.label)(mark.value),
            80.0,
            theme.faint(),
        );
    }
    shown.inner
}
