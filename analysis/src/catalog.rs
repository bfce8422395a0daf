//! What a run's units say about its regions: their names and places, and what was left unprobed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pilothouse_format::key::RegionKey;
use pilothouse_format::paths::{base_name, normalized};
use pilothouse_format::records::NamedRegion;
use pilothouse_format::unit::{ConstructKind, Probe, Procedure, Span, Unit};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RegionKind {
    Procedure,
    Loop,
    Call,
    User,
    Mpi,
    OpenMp,
    Io,
    Library,
    /// The records that named it are lost.
    Unknown,
}

impl RegionKind {
    pub const ALL: [Self; 9] = [
        Self::Procedure,
        Self::Loop,
        Self::Call,
        Self::User,
        Self::Mpi,
        Self::OpenMp,
        Self::Io,
        Self::Library,
        Self::Unknown,
    ];

    /// `None` for a construct that is never a region, such as a branch.
    pub fn of_construct(kind: &ConstructKind) -> Option<Self> {
        match kind {
            ConstructKind::Loop => Some(Self::Loop),
            ConstructKind::Call(_) => Some(Self::Call),
            ConstructKind::User => Some(Self::User),
            ConstructKind::OpenMp => Some(Self::OpenMp),
            _ => None,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Procedure => "procedure",
            Self::Loop => "loop",
            Self::Call => "call",
            Self::User => "user",
            Self::Mpi => "mpi",
            Self::OpenMp => "openmp",
            Self::Io => "io",
            Self::Library => "library",
            Self::Unknown => "unknown",
        }
    }
}

/// One of the user's source files.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct File {
    /// As the compiler named it.
    pub path: String,
    /// Where the compiler ran.
    pub directory: String,
    pub hash: u64,
}

impl File {
    pub fn base_name(&self) -> &str {
        base_name(&self.path)
    }

    pub fn full_path(&self) -> PathBuf {
        Path::new(&self.directory).join(&self.path)
    }
}

impl Serialize for File {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.path)
    }
}

/// What a region is, and where. One that has no place in the source has an empty path, and line 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Region {
    /// A loop has its keyword, and a call the name of the callee.
    pub name: Arc<str>,
    pub kind: RegionKind,
    pub file: Arc<File>,
    pub line: u32,
    pub end_line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<Arc<str>>,
    /// The procedure that holds any other region of the source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub procedure: Option<Arc<str>>,
}

impl Region {
    fn placeless(name: &str, kind: RegionKind) -> Self {
        let file = Arc::default();
        Self {
            name: name.into(),
            kind,
            file,
            line: 0,
            end_line: 0,
            module: None,
            procedure: None,
        }
    }
}

/// How many procedures met each fate. One from a header counts once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Coverage {
    pub probed: u64,
    pub too_small: u64,
    pub excluded: u64,
    pub r#unsafe: u64,
    pub rejected: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UnprobedRegion {
    #[serde(flatten)]
    pub region: Region,
    /// The compiler rejected its probes, where the others were known to be unsafe beforehand.
    pub rejected: bool,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UnprobedFile {
    pub file: Arc<File>,
    pub reason: String,
}

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    probed: FxHashMap<RegionKey, Region>,
    files: FxHashSet<Arc<File>>,
    procedures_seen: FxHashSet<(u64, PathBuf, u32, String)>,
    pub coverage: Coverage,
    pub unprobed_files: Vec<UnprobedFile>,
    pub unprobed_regions: Vec<UnprobedRegion>,
    /// Left out by the rules of the build.
    pub excluded: Vec<Region>,
    /// `--select auto` left something out.
    pub any_too_small: bool,
}

impl Catalog {
    pub fn add_unit(&mut self, unit: &Unit) {
        let files = unit.files.iter().map(|file| {
            let (path, directory) = (file.path.clone(), unit.directory.clone());
            let file = Arc::new(File {
                path,
                directory,
                hash: file.hash,
            });
            self.files.insert(file.clone());
            file
        });
        let files: Vec<_> = files.collect();
        if let (Some(reason), Some(file)) = (&unit.unprobed, files.first()) {
            let unprobed = UnprobedFile {
                file: file.clone(),
                reason: reason.clone(),
            };
            if !self.unprobed_files.contains(&unprobed) {
                self.unprobed_files.push(unprobed);
            }
        }
        for procedure in &unit.procedures {
            self.add_procedure(procedure, &files);
        }
    }

    fn add_procedure(&mut self, procedure: &Procedure, files: &[Arc<File>]) {
        let file = |span: Span| files.get(span.file as usize).cloned().unwrap_or_default();
        let own = Region {
            name: procedure.name.as_str().into(),
            kind: RegionKind::Procedure,
            file: file(procedure.span),
            line: procedure.span.line,
            end_line: procedure.span.end_line,
            module: procedure.module.as_deref().map(Arc::from),
            procedure: None,
        };
        let place = normalized(&own.file.full_path());
        let identity = (own.file.hash, place, own.line, procedure.symbol.clone());
        let is_new = self.procedures_seen.insert(identity);
        let tally = match procedure.probe {
            Probe::Probed(_) => &mut self.coverage.probed,
            Probe::TooSmall => &mut self.coverage.too_small,
            Probe::Excluded | Probe::None => &mut self.coverage.excluded,
            Probe::Unsafe(_) => &mut self.coverage.r#unsafe,
            Probe::Rejected(_) => &mut self.coverage.rejected,
        };
        *tally += u64::from(is_new);
        self.add_region(&procedure.probe, is_new, || own.clone());
        for construct in &procedure.constructs {
            let Some(kind) = RegionKind::of_construct(&construct.kind) else {
                continue;
            };
            self.add_region(&construct.probe, is_new, || Region {
                name: construct.name.as_str().into(),
                kind,
                file: file(construct.span),
                line: construct.span.line,
                end_line: construct.span.end_line,
                module: own.module.clone(),
                procedure: Some(own.name.clone()),
            });
        }
    }

    /// A procedure that was met before may still bring keys, if it was built with other options.
    fn add_region(&mut self, probe: &Probe, is_new: bool, region: impl Fn() -> Region) {
        match probe {
            Probe::Probed(key) => {
                let known = self.probed.entry(*key).or_insert_with(&region);
                if known.line == 0 {
                    *known = region();
                }
            }
            Probe::TooSmall => self.any_too_small = true,
            Probe::Excluded if is_new => self.excluded.push(region()),
            Probe::Unsafe(reason) | Probe::Rejected(reason) if is_new => {
                self.unprobed_regions.push(UnprobedRegion {
                    region: region(),
                    rejected: matches!(probe, Probe::Rejected(_)),
                    reason: reason.clone(),
                });
            }
            _ => {}
        }
    }

    pub fn add_named(&mut self, named: &NamedRegion) {
        let kind = (RegionKind::ALL.into_iter()).find(|kind| kind.word() == named.region_kind);
        let region = || Region::placeless(&named.name, kind.unwrap_or(RegionKind::Library));
        self.probed.entry(named.key).or_insert_with(region);
    }

    /// The region with that key, or a stand-in if its unit is lost.
    pub fn region(&self, key: RegionKey) -> Region {
        let unknown = || Region::placeless(&format!("{:016x}", key.0), RegionKind::Unknown);
        self.probed.get(&key).cloned().unwrap_or_else(unknown)
    }

    /// Every region with a probe, whether or not it ran, in no order.
    pub fn probed(&self) -> impl Iterator<Item = (RegionKey, &Region)> {
        self.probed.iter().map(|(key, region)| (*key, region))
    }

    /// Every source file that a unit names, in no order.
    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.files.iter().map(Arc::as_ref)
    }
}
