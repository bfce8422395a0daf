//! What befell the processes, rather than what they did: a crowded host, work that no probe saw,
//! or the death of one of them.

use std::collections::BTreeMap;

use pilothouse_analysis::profile::{ProcessState, ProcessSummary};
use pilothouse_analysis::quantities::seconds;
use rustc_hash::FxHashMap;

use crate::model::Model;

/// A working thread is taken to get at least this share of a processor.
const LEAST_SHARE: f64 = 0.1;

/// Says so if a host ran more ranks or threads side by side than it has `hardware_threads`.
pub fn crowding(model: &Model, hardware_threads: &BTreeMap<String, u32>) -> Option<String> {
    let profile = model.profile;
    let threads = profile.threads.iter().zip(&model.rank_of);
    let hosts: BTreeMap<_, _> = threads
        .filter_map(|(it, rank)| Some(((*rank)?, &profile.processes[it.process].host)))
        .collect();
    let mut running = BTreeMap::<_, usize>::new();
    for (rank, host) in hosts {
        *running.entry(host).or_default() += model.ranks[rank].width;
    }
    running.into_iter().find_map(|(host, running)| {
        let room = *hardware_threads.get(host)? as usize;
        (1..running).contains(&room).then(|| {
            format!("{running} ranks or threads took turns on {room} of a host's processors, which may be all that this shows")
        })
    })
}

/// Says so if the threads of teams, while they seem idle, used over half as much of a processor as
/// the first threads do.
pub fn unseen_work(model: &Model) -> Option<String> {
    let (mut unseen_s, mut first_cpu_s, mut first_wall_s) = (0.0, 0.0, 0.0);
    for (thread, rank) in model.profile.threads.iter().zip(&model.rank_of) {
        match thread.cpu_s.filter(|_| rank.is_some()) {
            Some(cpu_s) if thread.number == 0 => {
                first_cpu_s += cpu_s;
                first_wall_s += thread.wall_s;
            }
            Some(cpu_s) if !thread.regions.is_empty() => {
                unseen_s += (cpu_s - thread.in_regions_s).max(0.0);
            }
            _ => {}
        }
    }
    let idle = model.ranks.iter().flat_map(|rank| &rank.idle);
    let idle_s: f64 = idle.map(|it| it.1).sum();
    // A first thread that sleeps sets no measure.
    let share = (first_cpu_s / first_wall_s).max(LEAST_SHARE);
    (unseen_s > 0.5 * share * idle_s).then(|| {
        format!(
            "the threads that seem idle used {} of processor time, so they spin, or run parallel regions without probes, as in C++",
            seconds(unseen_s)
        )
    })
}

/// By rank's number: the node in which it stuck once another was killed, and for how long at most.
pub fn aftermath(model: &Model) -> FxHashMap<u32, (usize, f64)> {
    let profile = model.profile;
    let end_s = |it: &ProcessSummary| it.start_s + it.wall_s;
    let killed = profile.processes.iter();
    let killed = killed.filter(|it| it.end == ProcessState::Killed && it.world.is_some());
    let ends: FxHashMap<_, _> = killed.map(|it| ((it.rank, it.pid), end_s(it))).collect();
    let first_s = ends.values().copied().fold(f64::INFINITY, f64::min);
    let stuck = profile.open_stacks.iter().filter_map(|stack| {
        let node = model.tree.node_at(&stack.regions)?;
        let seconds = ends.get(&(stack.rank, stack.pid))? - first_s;
        (model.role(node).is_mpi()).then_some((stack.rank, (node, seconds)))
    });
    stuck.collect()
}
