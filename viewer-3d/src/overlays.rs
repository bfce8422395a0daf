//! What floats over the scene: its title, notes, legend and cards.

use egui::{Align, Color32, Layout, Pos2, Rect, Sense, TextEdit, Ui, UiBuilder, vec2};
use pilothouse_analysis::quantities::{counted, seconds};
use pilothouse_scenes::Card;
use pilothouse_world::{SceneKind, Subject};

use crate::actions::Action;
use crate::cards::{self, PADDING, SetCard, WIDTH, text};
use crate::{Viewer, legend};

const MARGIN: f32 = 16.0;

/// Of a card's row of buttons or its field.
pub const FOOT: f32 = 30.0;

impl Viewer {
    pub(crate) fn overlays(&mut self, ui: &mut Ui) {
        let room = self.seen.rect.shrink2(vec2(MARGIN, 12.0));
        if room.size().min_elem() < 60.0 {
            return;
        }
        let head = self.head(ui, room);
        self.seen.covered.insert(0, head);
        if !self.seen.is_flat {
            let (rect, clicked) = legend::show(ui, &self.seen.drawing.legend, room, self.inks());
            self.seen.covered.push(rect);
            // A fitted scene has a margin of its own. The lens's legend must not move what is under it.
            if !self.has_lens {
                let whole = self.seen.rect;
                let taken = [head.bottom() - whole.top(), whole.bottom() - rect.top()];
                // Live, notes and entries come and go, and the scene should not bob with them.
                let is_kept = self.seen.world.is_live && self.glide.is_none();
                let least = if is_kept { self.seen.insets } else { [0.0; 2] };
                let most = whole.height() / 5.0;
                let insets = [0, 1]
                    .map(|at| (taken[at] - [32.0, 20.0][at]).max(least[at]))
                    .map(|it| it.min(most));
                if std::mem::replace(&mut self.seen.insets, insets) != insets {
                    self.stirred_s = self.now_s;
                }
            }
            self.view.selection = clicked.or(self.view.selection.take());
        }
        let mut corner = room.right_top() - vec2(WIDTH, 0.0);
        for card in [
            Self::note_card,
            Self::matches_card,
            Self::cut_card,
            Self::selection_card,
        ] {
            if let Some(rect) = card(self, ui, Rect::from_min_max(corner, room.max)) {
                corner.y = rect.bottom() + 8.0;
                self.seen.covered.push(rect);
            }
        }
        self.hover_card(ui, room);
        if let Some(said) = &self.said {
            let inks = self.inks();
            let galley = text(
                ui.painter(),
                said,
                (13.5, inks.text),
                (room.width() * 0.7, 6),
            );
            let at = room.center_bottom() - vec2(galley.size().x / 2.0, galley.size().y + 44.0);
            let rect = Rect::from_min_size(at, galley.size()).expand(PADDING);
            cards::backing(ui.painter(), rect, inks);
            ui.painter().galley(at, galley, inks.text);
            if (ui.interact(rect, ui.scope_id().with("said"), Sense::CLICK)).clicked() {
                self.said = None;
            }
        }
    }

    pub(crate) fn program(&self) -> String {
        let world = &self.seen.world;
        let folder = world.folder.file_name().unwrap_or("run".as_ref());
        (world.profile.program()).map_or_else(|| folder.to_string_lossy().into(), str::to_owned)
    }

    /// Such as "4 ranks · 2 hosts · 1.20 s".
    fn facts(&self) -> String {
        let (world, view) = (&self.seen.world, &self.seen.view);
        let mut facts = Vec::new();
        let ranks = u64::from(world.rank_count());
        facts.extend(match view.rank {
            Some(rank) if view.scene != SceneKind::Tunnel => {
                Some(format!("rank {rank} of {ranks}"))
            }
            _ => (ranks > 0).then(|| counted(ranks, "rank")),
        });
        if !view.hosts.is_empty() {
            let hosts = Vec::from_iter(view.hosts.iter().map(String::as_str));
            facts.push(format!("shown: {}", hosts.join(", ")));
        } else if world.hosts.len() > 1 {
            facts.push(counted(world.hosts.len() as u64, "host"));
        }
        facts.extend((world.end_s > 0.0).then(|| seconds(world.end_s)));
        facts.extend((world.is_live && self.options.is_bare).then(|| "live".into()));
        facts.extend(self.is_recording().then(|| "recording a tour".into()));
        facts.extend(self.company.iter().flat_map(|it| it.facts()));
        facts.join("  ·  ")
    }

    /// What is wrong comes before what is missing.
    fn gather_notes(&self) -> Vec<(String, Color32)> {
        let (world, inks) = (&self.seen.world, self.inks());
        let mut notes = Vec::new();
        if let Some(mistake) = self
            .mapping_file
            .as_ref()
            .and_then(|it| it.mistake.as_ref())
        {
            let note = format!("{mistake}\n  The last good mapping is still in use.");
            notes.push((note, inks.error));
        }
        if world.is_lost {
            let note = match world.has_folder() {
                true => "The connection is lost. Trying again; this is the last that was seen.",
                false => {
                    "The connection is lost, or the run has ended. Trying again; this is the last that was seen."
                }
            };
            notes.push((note.into(), inks.error));
        }
        if let Some(trouble) = self.company.as_ref().and_then(|it| it.trouble()) {
            notes.push((
                format!("You are out of the shared view: {trouble}"),
                inks.error,
            ));
        }
        if let Some(loading) = world.loading {
            let note = format!("{}: {:.0}%", loading.what, loading.done * 100.0);
            notes.push((note, inks.accent));
        } else if self.has_notes {
            for note in self.seen.drawing.notes.iter().chain(&world.notes) {
                if notes.iter().all(|(other, _)| other != note) {
                    notes.push((note.clone(), inks.faint));
                }
            }
        }
        notes
    }

    /// The title and the notes. Where there is nothing else to see, the notes take the middle.
    fn head(&mut self, ui: &Ui, room: Rect) -> Rect {
        let (painter, inks, list) = (ui.painter(), self.inks(), &self.seen.drawing.list);
        let title = text(painter, &self.program(), (19.0, inks.text), (260.0, 1));
        let beside = (room.width() - title.size().x - 14.0).max(1.0);
        let facts = text(painter, &self.facts(), (13.0, inks.faint), (beside, 1));
        let offset = vec2(title.size().x + 14.0, title.size().y - facts.size().y - 1.5);
        let mut head = Rect::from_min_size(room.min, offset + facts.size());
        let mut texts = vec![(room.min, title), (room.min + offset, facts)];

        let is_empty = list.sheets.len() + list.solids.len() + list.strokes.len() == 0;
        let is_empty = is_empty && !self.seen.is_flat;
        let width = room.width().min(if is_empty { 560.0 } else { 640.0 });
        let mut next = match is_empty {
            true => room.center() - vec2(width / 2.0, 50.0),
            false => head.left_bottom() + vec2(0.0, 6.0),
        };
        let notes = self.gather_notes();
        let lowest = next.y + room.height() * 0.25;
        for (note, colour) in &notes {
            let size = if is_empty { 16.0 } else { 12.5 };
            let galley = text(painter, note, (size, *colour), (width, 6));
            let rect = Rect::from_min_size(next, galley.size());
            if !is_empty {
                head = head.union(rect);
            }
            texts.push((next, galley));
            next.y = rect.bottom() + size * 0.35;
            if next.y > lowest {
                break;
            }
        }
        for (at, galley) in texts {
            let rect = Rect::from_min_size(at, galley.size()).expand2(vec2(5.0, 2.0));
            painter.rect_filled(rect, 4.0, inks.background.gamma_multiply(0.8));
            painter.galley(at, galley, inks.text);
        }
        if let Some(loading) = self.seen.world.loading {
            let (rect, stroke) = (self.seen.rect, (4.0, inks.accent));
            let done = rect.left()..=rect.left() + rect.width() * loading.done;
            painter.hline(done, rect.top(), stroke);
        }
        self.seen.notes = notes.into_iter().map(|(note, _)| note).collect();
        head.expand(8.0)
    }

    /// Paints `card` at the top of `room`. Returns what it covers, and a place for widgets at its foot.
    pub(crate) fn card(&self, ui: &mut Ui, card: &Card, room: Rect, foot: f32) -> (Rect, Ui) {
        let foot = if self.options.is_bare { 0.0 } else { foot };
        let height = (room.height() - 60.0).min(380.0) - foot;
        let set = SetCard::new(ui.painter(), card, self.inks(), height);
        let rect = set.paint(ui.painter(), room.min, foot, self.inks());
        let id = ui
            .scope_id()
            .with(("card", room.left() as i32, room.top() as i32));
        ui.interact(rect, id, Sense::CLICK | Sense::DRAG);
        let inside = rect.shrink(PADDING);
        let foot = inside.with_min_y(rect.bottom() - foot - 4.0);
        let builder = UiBuilder::new().max_rect(foot);
        let mut foot = ui.new_child(builder.layout(Layout::left_to_right(Align::Center)));
        if self.options.is_bare {
            foot.set_invisible();
        }
        (rect, foot)
    }

    fn matches_card(&mut self, ui: &mut Ui, room: Rect) -> Option<Rect> {
        const SHOWN: usize = 8;
        if self.view.search.is_empty() || self.options.is_bare || self.options.is_served {
            return None;
        }
        let matches = self.matches();
        let card = Card {
            title: match matches.len() {
                0 => "Nothing found in this scene".into(),
                count => format!("{count} found"),
            },
            rows: Vec::new(),
        };
        let (rect, mut foot) = self.card(ui, &card, room, 23.0 * matches.len().min(SHOWN) as f32);
        foot.with_layout(Layout::top_down_justified(Align::Min), |ui| {
            ui.spacing_mut().item_spacing.y = 2.0;
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
            for (name, subject) in matches.iter().take(SHOWN) {
                let is_chosen = self.view.selection.as_ref() == Some(subject);
                if ui.selectable_label(is_chosen, name).clicked() {
                    self.focus(subject);
                }
            }
        });
        Some(rect)
    }

    fn cut_card(&mut self, ui: &mut Ui, room: Rect) -> Option<Rect> {
        self.view.cut.as_ref()?;
        let (rect, mut foot) = self.card(ui, self.seen.drawing.cut.as_ref()?, room, FOOT);
        let field = TextEdit::singleline(&mut self.view.cut.as_mut()?.metric);
        let field = field
            .id(ui.scope_id().with("metric"))
            .desired_width(f32::INFINITY);
        let field = foot.add(field.hint_text("A metric, such as sum(bytes)"));
        self.toolbar.is_typing |= field.has_focus();
        Some(rect)
    }

    pub fn describe(&self, subject: &Subject) -> Card {
        let (scene, stage) = self.scene();
        scene.describe(stage, subject)
    }

    fn selection_card(&mut self, ui: &mut Ui, room: Rect) -> Option<Rect> {
        // Text has its figures beside it, and a card would hide some.
        let subject = self
            .view
            .selection
            .as_ref()
            .filter(|_| !self.seen.is_flat && !self.options.is_served)?;
        let card = Some(self.describe(subject)).filter(|card| !card.title.is_empty())?;
        let (scene, stage) = self.scene();
        let offers = [
            (
                scene.drill(stage, subject).is_some(),
                "Drill down",
                Action::Drill,
            ),
            (scene.place(stage, subject).is_some(), "Zoom", Action::Focus),
            (
                scene.subgraph(stage, subject).is_some(),
                "Fold or unfold",
                Action::Collapse,
            ),
        ];
        let offers = Vec::from_iter(offers.into_iter().filter(|offer| offer.0));
        let foot = if offers.is_empty() { 0.0 } else { FOOT };
        // It must not hide its own subject, nor take the second half of a double click.
        let at = scene
            .place(stage, subject)
            .and_then(|it| self.seen.project(it));
        let is_a_knob = matches!(subject, Subject::Actuator { .. });
        let column = room.with_max_y(room.top() + 280.0).expand(12.0);
        let at_left = self.seen.covered[0].left_bottom() + vec2(8.0, self.notebook.edge_height());
        let room = match at.filter(|&at| column.contains(at)) {
            // A narrow scene has no other side.
            Some(at) if at.x < at_left.x + WIDTH + 12.0 => room.with_min_y(at.y + 24.0),
            None if !is_a_knob => room,
            _ => Rect::from_min_max(at_left, room.max),
        };
        let (rect, mut foot) = self.card(ui, &card, room, foot);
        for (_, words, action) in offers {
            let button = foot.button(words);
            self.offer(button, action);
        }
        Some(rect)
    }

    fn hover_card(&self, ui: &Ui, room: Rect) {
        let hovered = self.hovered.as_ref();
        let hovered = hovered.filter(|it| Some(*it) != self.view.selection.as_ref());
        let Some(at) = ui.ctx().pointer_hover_pos().map(|it| self.in_left_eye(it)) else {
            return;
        };
        let card = self.card_of_note_at(at);
        let card = card
            .or_else(|| Some(self.describe(hovered?)))
            .unwrap_or_default();
        if card.title.is_empty() || self.has_lens {
            return;
        }
        let set = SetCard::new(ui.painter(), &card, self.inks(), room.height() * 0.6);
        let beside = |at: f32, size: f32, low: f32, high: f32| match at + 18.0 + size <= high {
            true => at + 18.0,
            false => (at - 18.0 - size).max(low),
        };
        let corner = Pos2::new(
            beside(at.x, set.size.x, room.left(), room.right()),
            beside(at.y, set.size.y, room.top(), room.bottom()),
        );
        set.paint(ui.painter(), corner, 0.0, self.inks());
    }
}
