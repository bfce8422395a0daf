//! Draws lists of shapes, with wgpu or on the processor. It knows nothing of runs.
//!
//! Colours are blended as they are stored, in sRGB, as egui does. Mesa's software renderer sets the
//! budget: a shape costs a few triangles, light is worked out at corners, and smoothness comes from
//! more samples, which the caller asks for once the picture rests.

mod adapter;
mod camera;
mod frames;
mod lettering;
mod list;
mod pick;
mod picture;
mod processor;
mod renderer;
mod shapes;
mod shot;

pub use adapter::search::{Hush, configuration};
pub use camera::{Camera, Ray, corners};
pub use frames::Frames;
pub use lettering::{Lettering, colour32};
pub use list::*;
pub use pick::pick;
pub use processor::rasterise;
pub use renderer::{Error, Renderer, Screen};
pub use shot::Shot;
