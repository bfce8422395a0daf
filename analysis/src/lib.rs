//! Profiles and graphs, computed from records.

pub mod callers;
pub mod catalog;
pub mod caveats;
pub mod changes;
pub mod clock;
pub mod control;
pub mod controls;
pub mod curves;
pub mod graph;
pub mod groups;
pub mod highlight;
pub mod labels;
pub mod measure;
pub mod messages;
pub mod parameters;
pub mod plain_region;
pub mod profile;
pub mod progress;
pub mod quantities;
pub mod ratios;
pub mod selection;
pub mod sources;
pub mod tasks;
pub mod windows;
