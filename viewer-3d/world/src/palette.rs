//! The colours that scenes and panels share.
//!
//! The hues follow those of Okabe and Ito, and stay apart for all common kinds of colour blindness,
//! and the ramps rise steadily in lightness. Work is cool and calm; waiting is warm, so that it stands out.

use pilothouse_analysis::catalog::{Region, RegionKind};
use pilothouse_analysis::groups::Activity as Spent;
use serde::{Deserialize, Serialize};

/// sRGB, with an opacity that is not multiplied in.
pub type Rgba = [u8; 4];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    #[default]
    Dark,
    Light,
}

/// What a thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Activity {
    Compute,
    /// Sending, receiving, and waiting for either.
    Messages,
    Collective,
    /// MPI's other routines, such as `MPI_Init`.
    Setup,
    /// At a barrier, lock or other wait of OpenMP or of threads.
    ThreadWait,
    Io,
    Library,
    /// In no region.
    Idle,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ramp {
    /// From cold to hot: for time, and whatever else is bad in excess.
    #[default]
    Heat,
    /// For neutral amounts, such as bytes.
    Amount,
    /// Blue below the middle, and orange above.
    Diverging,
}

const fn rgb(hex: u32) -> Rgba {
    [(hex >> 16) as u8, (hex >> 8) as u8, hex as u8, 255]
}

/// The colour that lies `share` of the way from `from` to `to`.
pub fn mix(from: Rgba, to: Rgba, share: f32) -> Rgba {
    let channel = |at: usize| f32::from(from[at]) * (1.0 - share) + f32::from(to[at]) * share;
    std::array::from_fn(|at| channel(at).round() as u8)
}

/// `colour` with an opacity from 0 to 1.
pub fn faded([red, green, blue, _]: Rgba, opacity: f32) -> Rgba {
    [red, green, blue, (opacity * 255.0).round() as u8]
}

/// Black or white, whichever can be read on `fill`.
pub fn ink_on([red, green, blue, _]: Rgba) -> Rgba {
    let linear = |channel: u8| (f32::from(channel) / 255.0).powf(2.2);
    let luminance = 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue);
    rgb(if luminance > 0.2 { 0x0b0e13 } else { 0xffffff })
}

impl Theme {
    const fn pick(self, dark: u32, light: u32) -> Rgba {
        rgb(match self {
            Self::Dark => dark,
            Self::Light => light,
        })
    }

    pub const fn background(self) -> Rgba {
        self.pick(0x0e1219, 0xffffff)
    }

    /// Behind panels and cards.
    pub const fn surface(self) -> Rgba {
        self.pick(0x171d27, 0xf3f5f8)
    }

    /// For grids, axes and outlines.
    pub const fn grid(self) -> Rgba {
        self.pick(0x303a4a, 0xd3d9e2)
    }

    pub const fn text(self) -> Rgba {
        self.pick(0xe6eaf0, 0x1a202b)
    }

    /// For text that matters less.
    pub const fn faint(self) -> Rgba {
        self.pick(0x94a0b3, 0x5a6577)
    }

    /// For what is selected, or can be worked.
    pub const fn accent(self) -> Rgba {
        self.pick(0x56b4e9, 0x0072b2)
    }

    /// For handles, and the rings and lines of their changes.
    pub const fn steering(self) -> Rgba {
        self.pick(0xf0e442, 0x7a3fb0)
    }

    pub const fn good(self) -> Rgba {
        self.pick(0x2fc79b, 0x00795a)
    }

    pub const fn warning(self) -> Rgba {
        self.pick(0xf0b030, 0x946200)
    }

    pub const fn error(self) -> Rgba {
        self.pick(0xff8250, 0xb84400)
    }

    pub const fn activity(self, activity: Activity) -> Rgba {
        match activity {
            Activity::Compute => self.pick(0x2b86c5, 0x0072b2),
            Activity::Messages => self.pick(0xf2b233, 0xe69f00),
            Activity::Collective => self.pick(0xe0600f, 0xd55e00),
            Activity::Setup => self.pick(0x6b7380, 0x565e6b),
            Activity::ThreadWait => self.pick(0xdb8fbb, 0xcc79a7),
            Activity::Io => self.pick(0x14b88a, 0x009e73),
            Activity::Library => self.pick(0x8fd3f7, 0x56b4e9),
            Activity::Idle => self.pick(0x262e3b, 0xe3e7ed),
        }
    }

    /// For the nth curve, slice or host. After eight, the hues come again in other shades.
    pub fn series(self, index: usize) -> Rgba {
        const HUES: [(u32, u32); 8] = [
            (0x56b4e9, 0x0072b2),
            (0xf2b233, 0xe69f00),
            (0x10a874, 0x009e73),
            (0xdb8fbb, 0xcc79a7),
            (0xe0600f, 0xd55e00),
            (0x2b76c5, 0x56b4e9),
            (0xf0e442, 0x5c4a00),
            (0xb8c0cc, 0x4a5260),
        ];
        let (dark, light) = HUES[index % HUES.len()];
        let (towards, share) = [(0, 0.0), (0xffffff, 0.45), (0, 0.35)][index / HUES.len() % 3];
        mix(self.pick(dark, light), rgb(towards), share)
    }

    /// A shade of its activity's colour, which is the same in every run and every picture.
    pub fn region(self, region: &Region) -> Rgba {
        let name = region.name.bytes().chain(region.line.to_le_bytes());
        let hash = name.fold(0x811c_9dc5_u32, |hash, byte| {
            (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
        });
        let share = |shift: u32| f32::from((hash >> shift) as u8) / 255.0;
        let own = match Activity::of(region) {
            Activity::Compute => mix(
                self.activity(Activity::Compute),
                rgb(0x35b6c9),
                share(8) * 0.8,
            ),
            other => self.activity(other),
        };
        let shade = share(16) - 0.4;
        mix(
            own,
            rgb(if shade > 0.0 { 0xffffff } else { 0 }),
            shade.abs() * 0.6,
        )
    }

    /// `at` is from 0 to 1. The low end is the nearer to the background.
    pub fn ramp(self, ramp: Ramp, at: f32) -> Rgba {
        let stops = match (ramp, self) {
            (Ramp::Heat, Self::Dark) => [0x33477a, 0x7a4f9e, 0xc95b7a, 0xf58c3c, 0xfde45c],
            (Ramp::Heat, Self::Light) => [0xc9d6ea, 0xf0c070, 0xe8833a, 0xc23f4b, 0x6b1460],
            (Ramp::Amount, Self::Dark) => [0x27386b, 0x2a6a9e, 0x22a0a0, 0x6fcf72, 0xf4ea55],
            (Ramp::Amount, Self::Light) => [0xd5ecc2, 0x7ccbb4, 0x35a0c0, 0x2563a8, 0x14246b],
            (Ramp::Diverging, Self::Dark) => [0x7cc8f5, 0x3f7fb0, 0x4a5260, 0xb8742a, 0xffb84d],
            (Ramp::Diverging, Self::Light) => [0x005a94, 0x6fb0d8, 0xdcdfe4, 0xeeaa66, 0xb84400],
        };
        let place = if at > 0.0 { at.min(1.0) * 4.0 } else { 0.0 };
        let below = (place as usize).min(3);
        mix(
            rgb(stops[below]),
            rgb(stops[below + 1]),
            place - below as f32,
        )
    }
}

impl Activity {
    pub const ALL: [Self; 8] = [
        Self::Compute,
        Self::Messages,
        Self::Collective,
        Self::Setup,
        Self::ThreadWait,
        Self::Io,
        Self::Library,
        Self::Idle,
    ];

    pub fn of(region: &Region) -> Self {
        let name = region.name.to_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        match region.kind {
            RegionKind::Mpi if has(&["mpi_file_"]) => Self::Io,
            RegionKind::Mpi
                if has(&[
                    "barrier", "bcast", "reduce", "gather", "scatter", "alltoall", "scan", "fence",
                ]) =>
            {
                Self::Collective
            }
            RegionKind::Mpi if has(&["send", "recv", "wait", "test", "probe", "start"]) => {
                Self::Messages
            }
            RegionKind::Mpi => Self::Setup,
            _ if matches!(Spent::of(region), Spent::Barrier | Spent::Lock) => Self::ThreadWait,
            RegionKind::Io => Self::Io,
            RegionKind::Library => Self::Library,
            _ => Self::Compute,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Messages => "MPI messages",
            Self::Collective => "MPI collectives",
            Self::Setup => "other MPI",
            Self::ThreadWait => "thread waits",
            Self::Io => "I/O",
            Self::Library => "libraries",
            Self::Idle => "no region",
        }
    }
}
