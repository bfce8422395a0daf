//! What the time in a region is spent on.

use pilothouse_analysis::catalog::{Region, RegionKind};
use pilothouse_analysis::groups::Activity;
use pilothouse_format::unit::openmp;
use pilothouse_trace::Routine;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Work,
    Io,
    /// `MPI_Init` and `MPI_Finalize`, which no change to the program makes shorter.
    Startup,
    PointToPoint,
    MpiBarrier,
    /// Other collectives, and one-sided calls.
    Collective,
    /// Making communicators and windows.
    MpiControl,
    /// Starting and ending threads.
    ThreadControl,
    ThreadBarrier,
    Lock,
    /// For a task, a condition or a semaphore.
    ThreadWait,
    /// A thread that waits for others to end has handed its processor to them.
    Join,
}

fn is_start_of_mpi(name: &str) -> bool {
    ["mpi_init", "mpi_init_thread"]
        .iter()
        .any(|it| name.eq_ignore_ascii_case(it))
}

impl Role {
    pub fn of(region: &Region) -> Self {
        let name = &*region.name;
        match Activity::of(region) {
            Activity::Mpi => match Routine::named(name) {
                Routine::Local => Self::Work,
                Routine::Startup => Self::Startup,
                Routine::Io => Self::Io,
                Routine::Control => Self::MpiControl,
                Routine::Barrier => Self::MpiBarrier,
                Routine::Collective => Self::Collective,
                Routine::PointToPoint => Self::PointToPoint,
            },
            Activity::Io => Self::Io,
            Activity::Barrier => Self::ThreadBarrier,
            Activity::Lock if name.contains("join") => Self::Join,
            // The "lock" in `pthread_cond_clockwait` is that of a clock.
            Activity::Lock if name.ends_with("clockwait") => Self::ThreadWait,
            Activity::Lock
                if ["lock", "critical", "ordered"]
                    .iter()
                    .any(|it| name.contains(it)) =>
            {
                Self::Lock
            }
            Activity::Lock => Self::ThreadWait,
            Activity::Work => match (region.kind, name) {
                (RegionKind::OpenMp, openmp::FORK_AND_JOIN)
                | (RegionKind::Library, "pthread_create") => Self::ThreadControl,
                // The wrappers are loaded between the call site and the routine.
                (RegionKind::Call, _) if is_start_of_mpi(name) => Self::Startup,
                _ => Self::Work,
            },
        }
    }

    pub fn is_useful(self) -> bool {
        matches!(self, Self::Work | Self::Io)
    }

    /// A rank may wait for another in it.
    pub fn is_mpi(self) -> bool {
        use Role::{Collective, MpiBarrier, MpiControl, PointToPoint};
        matches!(self, PointToPoint | MpiBarrier | Collective | MpiControl)
    }
}
