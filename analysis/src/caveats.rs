//! Why a run lacks figures, and what they cost, in words.

use crate::profile::{Profile, Shortfall};
use crate::quantities::{counted, percent};

/// How many hosts are named.
const FEW: usize = 5;

/// How the notice starts that marks a run as simulated.
pub const SIMULATED: &str = "this run is simulated: ";

pub fn shortfall(shortfall: &Shortfall) -> String {
    let processes = |number: usize| counted(number as u64, "process");
    match *shortfall {
        Shortfall::Live => "it is still running".to_owned(),
        Shortfall::NoEnd => "its recording stops before the end".to_owned(),
        Shortfall::CommandKilled { signal } => format!("the command died of signal {signal}"),
        Shortfall::ProcessesKilled(number) => format!("{} did not end in order", processes(number)),
        Shortfall::MpiCutShort => "the MPI job failed before `MPI_Finalize`".to_owned(),
        Shortfall::ProcessesWithoutEnd(number) => {
            format!("the end of {} is not recorded", processes(number))
        }
        Shortfall::HostsCutOff(ref hosts) => {
            format!("the last records are missing from {}", hosts_named(hosts))
        }
        Shortfall::RanksAbsent(number, ref hosts) => {
            let ranks = format!("nothing was recorded of {}", counted(number, "rank"));
            match hosts.is_empty() {
                true => ranks,
                false => format!("{ranks}, and nothing came from {}", hosts_named(hosts)),
            }
        }
        Shortfall::Unrecorded => "some executions were not counted".to_owned(),
        Shortfall::Damaged => "parts of it are damaged".to_owned(),
    }
}

fn hosts_named(hosts: &[String]) -> String {
    let more = (hosts.len() > FEW).then(|| format!("{} more", hosts.len() - FEW));
    let names: Vec<_> = hosts.iter().take(FEW).cloned().chain(more).collect();
    format!(
        "host{} {}",
        if hosts.len() == 1 { "" } else { "s" },
        names.join(", ")
    )
}

/// Nothing is known of the probes of such a run, nor of their cost.
pub fn is_imported(profile: &Profile) -> bool {
    let run = &profile.run;
    !run.command.is_empty() && run.directory.is_empty() && run.timed_cost_s == 0.0
}

/// A replay or a model has made it.
pub fn is_simulated(profile: &Profile) -> bool {
    (profile.notices.iter()).any(|notice| notice.starts_with(SIMULATED))
}

pub fn overhead_in_words(profile: &Profile) -> String {
    let overhead = &profile.overhead;
    let counting_s = overhead.counted as f64 * profile.run.counted_cost_s;
    match overhead.share {
        ..0.001 => "under 0.1%".to_owned(),
        // So many probes also keep tiny procedures from being inlined, which no run can see.
        share if counting_s > 0.1 * overhead.program_s => format!("{} or far more", percent(share)),
        share => format!("about {}", percent(share)),
    }
}

pub fn why_empty(profile: &Profile) -> &'static str {
    if profile.run.mode == "off" {
        "Nothing was measured, as `--mode off` asks. Use `--mode summary` for a profile."
    } else if profile.shortfalls.contains(&Shortfall::Unrecorded) {
        "Probes ran, but had no room to record in."
    } else if !profile.damage.is_empty() || profile.shortfalls.contains(&Shortfall::NoEnd) {
        "No figures are left in the intact part of the run."
    } else if profile.shortfalls.contains(&Shortfall::Live) {
        "No region has been recorded yet."
    } else if is_imported(profile) {
        "The imported trace has no region that takes time."
    } else if profile.processes.is_empty() {
        "No program with probes ran. Build it with `pilothouse cc` before the compiler, as in \
         `pilothouse cc gcc -O2 main.c`, or with `pilothouse build -- make`."
    } else {
        "No region with a probe ran. Build with `--select all` to probe small procedures too."
    }
}
