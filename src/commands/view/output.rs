//! What `view` makes without a window: pictures, picks, saved views and films.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::ValueEnum;
use pilothouse_render::{Picture, Renderer};
use pilothouse_viewer::{OffScreen, Tour};
use pilothouse_world::Pose;

use super::look::numbers;
use crate::commands::terminal::{Progress, printable};

#[derive(clap::Args)]
pub struct Output {
    /// Draw one picture
    #[arg(long, value_name = "FILE", group = "picture")]
    pub png: Option<PathBuf>,
    /// Print as a JSON line what is at this pixel, and its colour; may be repeated
    #[arg(long, value_name = "X,Y", group = "picture", value_parser = numbers::<u32, 2>)]
    pub pick: Vec<[u32; 2]>,
    /// Save the view under this name
    #[arg(long, value_name = "NAME", group = "picture")]
    pub save: Option<String>,
    /// Draw a fly-through, as frame-00001.png and so on
    #[arg(long, value_name = "DIR", group = "picture")]
    pub frames: Option<PathBuf>,
    /// The saved views that it passes through [default: a tour of the scenes]
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "frames")]
    pub through: Vec<String>,
    /// How many frames it has [default: 90 from one stop to the next]
    #[arg(long, value_name = "N", requires = "frames", value_parser = clap::value_parser!(u32).range(1..100_000))]
    pub count: Option<u32>,
    /// Turn the camera by degrees to the right and up, and come nearer by a factor
    #[arg(long, value_name = "YAW,PITCH,ZOOM", requires = "picture", allow_hyphen_values = true, value_parser = orbit)]
    orbit: Option<[f32; 3]>,
    /// Hold the magic lens over this pixel
    #[arg(long, value_name = "X,Y", requires = "picture", value_parser = numbers::<u32, 2>)]
    lens: Option<[u32; 2]>,
    /// Draw all of the window, with its bars and panels
    #[arg(long, requires = "picture")]
    pub panels: bool,
    /// Pixels to a point: 2 doubles the size of text and lines
    #[arg(long, value_name = "FACTOR", default_value = "1", requires = "picture", value_parser = scale)]
    pub scale: f32,
    /// What draws [default: a GPU for --frames if there is one, or else the processor]
    #[arg(long, requires = "picture")]
    renderer: Option<Engine>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Engine {
    /// Vulkan or OpenGL, on a GPU or in software
    Adapter,
    /// Pilothouse itself, with no driver
    Processor,
}

fn scale(text: &str) -> Result<f32, String> {
    let factor = text.parse().ok().filter(|it| (0.5..=8.0).contains(it));
    factor.ok_or("give a factor from 0.5 to 8".into())
}

fn orbit(text: &str) -> Result<[f32; 3], String> {
    let is_sound =
        |[yaw, pitch, zoom]: &[f32; 3]| (yaw + pitch).is_finite() && (0.05..=500.0).contains(zoom);
    let parts = numbers(text).ok().filter(is_sound);
    parts.ok_or("give two angles and a factor from 0.05 to 500, such as -20,10,1.5".into())
}

impl Output {
    pub fn renderer(&self) -> anyhow::Result<Renderer> {
        let gpu = || Renderer::on_adapter().ok().filter(Renderer::is_gpu);
        Ok(match self.renderer {
            Some(Engine::Adapter) => Renderer::on_adapter()
                .context("cannot use `--renderer adapter`; `--renderer processor` needs none")?,
            None if self.frames.is_some() => gpu().unwrap_or_else(Renderer::on_processor),
            _ => Renderer::on_processor(),
        })
    }

    pub fn draw(&self, screen: &mut OffScreen) -> anyhow::Result<()> {
        let [width, height] = screen.size.into();
        for [x, y] in self.pick.iter().chain(&self.lens) {
            ensure!(
                *x < width && *y < height,
                "{x},{y} is outside the picture, which is {width}x{height}"
            );
        }
        screen.settle();
        if let Some([yaw, pitch, zoom]) = self.orbit {
            let pose = screen.viewer.pose();
            screen.viewer.view.pose = Some(Pose {
                yaw: pose.yaw + yaw.to_radians(),
                pitch: pose.pitch + pitch.to_radians(),
                distance: pose.distance / zoom,
                ..pose
            });
            screen.settle();
        }
        if let Some([x, y]) = self.lens {
            screen.hold_lens(x, y);
        }
        for note in screen.viewer.notes() {
            eprintln!("note: {}", printable(&note.replace('\n', " ")));
        }
        if let Some(name) = &self.save {
            (screen.viewer.saved_views()).save(name.trim(), &screen.viewer.view)?;
        }
        let picture = screen.picture()?;
        if let Some(path) = &self.png {
            store(&picture, path)?;
        }
        for &[x, y] in &self.pick {
            writeln!(
                io::stdout(),
                "{}",
                serde_json::to_string(&screen.pick(&picture, x, y))?
            )?;
        }
        Ok(())
    }
}

pub fn store(picture: &Picture, path: &Path) -> anyhow::Result<()> {
    let write = || {
        let mut file = BufWriter::new(File::create(path)?);
        picture.write_png(&mut file)?;
        file.flush()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn film(tour: &Tour, screen: &mut OffScreen, folder: &Path, count: u32) -> anyhow::Result<()> {
    let path = |number: u64| folder.join(format!("frame-{number:05}.png"));
    ensure!(
        !path(u64::from(count) + 1).exists(),
        "{} holds a longer film, whose end would be left over; remove it, or name another folder",
        folder.display()
    );
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let (mut progress, mut done) = (Progress::new("Drawing frames"), 0);
    tour.film(screen, count, |picture| {
        done += 1;
        progress.set(done, count.into());
        store(&picture, &path(done))
    })
}
