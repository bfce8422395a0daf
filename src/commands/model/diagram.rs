//! `pilothouse view MODEL`.

use std::fs::File;
use std::path::Path;

use anyhow::Context;
use pilothouse_diagram::{Editor, OffScreen};
use pilothouse_render::{Picture, Renderer};
use pilothouse_viewer::{apply_theme, show_guest};
use pilothouse_world::palette::Theme;

use crate::commands::terminal::safe;

pub struct Diagram {
    editor: Editor,
    context: egui::Context,
    theme: Theme,
}

impl Diagram {
    pub fn open(model: &Path, theme: Theme) -> anyhow::Result<Self> {
        let context = egui::Context::default();
        apply_theme(&context, theme);
        Ok(Self {
            editor: Editor::open(model, theme, &context).map_err(safe)?,
            context,
            theme,
        })
    }

    /// Returns when the user has closed the window.
    pub fn show(mut self, size: [u32; 2], journal: Option<&Path>) -> anyhow::Result<()> {
        if let Some(path) = journal {
            let file = File::create(path);
            (self.editor)
                .keep_journal(file.with_context(|| format!("cannot write {}", path.display()))?);
        }
        let (ground, mut editor) = (self.theme.background(), self.editor);
        Ok(show_guest(self.context, size.into(), ground, move |ui| {
            editor.ui(ui)
        })?)
    }

    /// A model that cannot be simulated is drawn too, with its error marked.
    pub fn draw(
        mut self,
        size: [u32; 2],
        scale: f32,
        has_tools: bool,
        renderer: &mut Renderer,
    ) -> anyhow::Result<Picture> {
        self.editor.is_bare = !has_tools;
        let mut screen = OffScreen::new(self.editor, self.context, size, scale);
        if let Some(error) = screen.editor.error() {
            eprintln!("warning: {}", safe(error));
        }
        Ok(screen.picture(renderer)?)
    }
}
