//! From a call path to a line of the user's source.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pilothouse_analysis::catalog::{Region, RegionKind};
use pilothouse_analysis::profile::Profile;
use pilothouse_format::paths::normalized;
use pilothouse_format::unit::{ConstructKind, Unit};
use rustc_hash::FxHashMap;

use crate::Site;

/// The calls in the source that have no probe, by the procedure's file and name. The file's path is
/// whole, since a profile renames the files that a recursive build names alike.
#[derive(Default)]
pub struct UnprobedCalls(FxHashMap<(PathBuf, String), Vec<(String, u32)>>);

impl UnprobedCalls {
    pub fn add(&mut self, unit: &Unit) {
        for procedure in &unit.procedures {
            let Some(file) = unit.files.get(procedure.span.file as usize) else {
                continue;
            };
            let calls = procedure.constructs.iter().filter(|construct| {
                matches!(construct.kind, ConstructKind::Call(_))
                    && construct.span.file == procedure.span.file
                    && !matches!(construct.probe, pilothouse_format::unit::Probe::Probed(_))
            });
            let calls = calls.map(|call| (call.name.clone(), call.span.line));
            let path = normalized(&Path::new(&unit.directory).join(&file.path));
            (self.0).insert((path, procedure.name.clone()), calls.collect());
        }
    }

    /// A wrapped function has no line of its own. It is that of the call around it, or else of the
    /// call of that name in the loop or procedure around it.
    pub fn site(&self, profile: &Profile, path: Option<usize>) -> Site {
        let outward = std::iter::successors(path, |&path| profile.paths[path].parent);
        let regions = outward.map(|path| &profile.regions[profile.paths[path].region].region);
        let procedure_of = |region: &Region| match region.kind {
            RegionKind::Procedure => Some(Arc::clone(&region.name)),
            _ => region.procedure.clone(),
        };
        let procedure = regions.clone().find_map(procedure_of);
        let is_placed = |region: &&Region| region.line > 0;
        let Some(around) = regions.clone().find(is_placed) else {
            return Site {
                procedure,
                ..Site::default()
            };
        };
        let callee = regions.take_while(|region| !is_placed(region)).last();
        let (line, is_exact) = match callee {
            None => (around.line, true),
            Some(callee) if around.kind == RegionKind::Call => {
                (around.line, around.name.eq_ignore_ascii_case(&callee.name))
            }
            Some(callee) => {
                let holder = procedure.as_deref().unwrap_or_default().to_owned();
                let calls = self.0.get(&(normalized(&around.file.full_path()), holder));
                let mut lines = calls.into_iter().flatten().filter_map(|(name, line)| {
                    let is_inside = (around.line..=around.end_line).contains(line);
                    (is_inside && name.eq_ignore_ascii_case(&callee.name)).then_some(*line)
                });
                let first = lines.next();
                let is_alone = first.is_some() && lines.next().is_none();
                (first.unwrap_or(around.line), is_alone)
            }
        };
        Site {
            procedure,
            file: around.file.path.clone(),
            line,
            is_exact,
        }
    }
}
