//! Small numbers for regions, and the activity that each stands for.

use std::sync::Arc;

use pilothouse_analysis::catalog::{Catalog, Region, RegionKind};
use pilothouse_analysis::groups::Activity as Spent;
use pilothouse_format::key::RegionKey;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Activity {
    Computing,
    /// In an MPI routine, which is mostly waiting.
    Mpi,
    /// At a barrier, lock or other wait of OpenMP or of threads.
    ThreadWait,
    Io,
    /// In `MPI_Init` or `MPI_Finalize`, which would drown the waiting that matters.
    Setup,
    /// A thread of a team, in no region.
    Idle,
    /// Its events are lost, or were never recorded.
    Unknown,
}

impl Activity {
    pub fn is_waiting(self) -> bool {
        matches!(self, Self::Mpi | Self::ThreadWait)
    }

    pub fn of(region: &Region) -> Self {
        let name = &*region.name;
        match Spent::of(region) {
            Spent::Mpi if matches!(name, "MPI_Init" | "MPI_Init_thread" | "MPI_Finalize") => {
                Self::Setup
            }
            Spent::Mpi => Self::Mpi,
            Spent::Barrier | Spent::Lock => Self::ThreadWait,
            Spent::Io => Self::Io,
            Spent::Work => Self::Computing,
        }
    }
}

/// What a line can be doing. One that is no region of the program has key 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Doing {
    pub key: RegionKey,
    pub region: Region,
    pub activity: Activity,
}

/// Twice an index into [`Timeline::doings`](crate::Timeline::doings), plus 1 for a wait.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegionId(pub(crate) u32);

impl RegionId {
    pub const UNTRACED: Self = Self(0);
    pub const LOST: Self = Self(2);
    pub const OUTSIDE: Self = Self(4);
    pub const IDLE: Self = Self(6);
    /// A window's time in MPI, where it does not name the routine.
    pub const ANY_MPI: Self = Self(9);

    pub fn index(self) -> usize {
        self.0 as usize >> 1
    }

    pub fn is_waiting(self) -> bool {
        self.0 & 1 != 0
    }
}

pub struct Regions {
    pub catalog: Catalog,
    pub doings: Arc<Vec<Doing>>,
    ids: FxHashMap<RegionKey, RegionId>,
}

impl Default for Regions {
    fn default() -> Self {
        let catalog = Catalog::default();
        let fixed = [
            ("not traced", Activity::Unknown),
            ("events lost", Activity::Unknown),
            ("in no region", Activity::Computing),
            ("idle", Activity::Idle),
            ("MPI", Activity::Mpi),
        ];
        let doings = fixed.map(|(name, activity)| Doing {
            key: RegionKey(0),
            region: Region {
                name: name.into(),
                ..catalog.region(RegionKey(0))
            },
            activity,
        });
        Self {
            catalog,
            doings: Arc::new(doings.into()),
            ids: FxHashMap::default(),
        }
    }
}

impl Regions {
    pub fn id(&mut self, key: RegionKey) -> RegionId {
        *self.ids.entry(key).or_insert_with(|| {
            let (doings, region) = (Arc::make_mut(&mut self.doings), self.catalog.region(key));
            let activity = Activity::of(&region);
            doings.push(Doing {
                key,
                region,
                activity,
            });
            RegionId((doings.len() as u32 - 1) << 1 | u32::from(activity.is_waiting()))
        })
    }

    /// Names the regions that were used before they were defined.
    pub fn name_latecomers(&mut self) {
        for (&key, id) in &self.ids {
            if self.doings[id.index()].region.kind == RegionKind::Unknown {
                let region = self.catalog.region(key);
                let doing = &mut Arc::make_mut(&mut self.doings)[id.index()];
                (doing.activity, doing.region) = (Activity::of(&region), region);
            }
        }
    }
}
