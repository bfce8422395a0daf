//! From a request and the hosts' censuses to the processes that take part, or to a refusal.

use std::collections::{BTreeMap, BTreeSet};

use pilothouse_expression::nearest;
use pilothouse_format::records::HostId;
use pilothouse_format::shm::MOST_ASSIGNMENTS;

use super::built_in::{BuiltIns, NAMES, PREFIX, own_values};
use super::message::{Census, Member};
use super::request::{Reason, Refusal, Request, some_of};

pub const LONGEST_LIMIT_S: f64 = 86_400.0;
const LONGEST_TEXT: usize = 1024;
/// A process younger than this may have siblings that are still to start.
const YOUTH_S: f64 = 5.0;
/// A process younger than this may not yet have run the constructor that tells of its `sync`.
const INFANCY_S: f64 = 2.0;
/// The others wait this long at most for a rank that has fallen behind, unless they are told to.
const LONGEST_LAG_S: f64 = 60.0;

pub struct Plan {
    /// With each name as the actuator has it.
    pub request: Request,
    pub processes: BTreeMap<HostId, Vec<u64>>,
    /// Whether they agree on a step, and whether they can do without one if that fails.
    pub takes_a_step: bool,
    pub needs_a_step: bool,
    /// The longest of their recent steps, if all have been timed.
    pub step_s: Option<f64>,
    /// The same, of those that have.
    pub known_step_s: f64,
    /// What the hindmost is allowed for coming to where the foremost is.
    pub catch_up_s: f64,
}

/// Why there is no plan.
pub enum Obstacle {
    Final(Refusal),
    /// The program is still starting.
    Passing(Refusal),
}

impl From<Refusal> for Obstacle {
    fn from(refusal: Refusal) -> Self {
        Self::Final(refusal)
    }
}

/// What can be said without asking anyone.
pub fn check_form(request: &Request) -> Result<(), Refusal> {
    let texts = request.values.iter().flat_map(|it| [&it.name, &it.value]);
    let is_odd = |text: &String| text.len() > LONGEST_TEXT || text.contains(char::is_control);
    let is_limit = |limit: f64| limit > 0.0 && limit <= LONGEST_LIMIT_S;
    let message = if request.values.is_empty() && request.steps.is_none() {
        "there is no value to set".to_owned()
    } else if request.values.len() > MOST_ASSIGNMENTS {
        format!("one change holds at most {MOST_ASSIGNMENTS} values")
    } else if texts.chain([&request.who]).any(is_odd) {
        format!("a name or value has a control character, or over {LONGEST_TEXT} bytes")
    } else if !request.limit_s.is_none_or(is_limit) {
        format!("the time limit must lie above 0, and within {LONGEST_LIMIT_S} s")
    } else if request
        .steps
        .is_some_and(|steps| !(1..1 << 48).contains(&steps))
    {
        "the number of steps must be at least 1, and below 2^48".to_owned()
    } else {
        return Ok(());
    };
    Err(Refusal::new(Reason::Malformed, message))
}

/// With `may_wait`, built-in actuators too wait for ranks that are about to start.
pub fn make(
    request: &Request,
    censuses: &BTreeMap<HostId, Census>,
    may_wait: bool,
) -> Result<Plan, Obstacle> {
    let everyone = || censuses.values().flat_map(|census| &census.members);
    let living = || everyone().filter(|member| member.dead_s.is_none());
    // A condition may be meant for a rank that is about to start.
    if may_wait && !request.query.0.is_empty() && censuses.values().any(|it| it.is_filling) {
        let refusal = Refusal::new(Reason::NoProcess, "ranks are still starting");
        return Err(Obstacle::Passing(refusal));
    }
    if living().next().is_none() {
        let refusal = match request.query.0.is_empty() {
            true => Refusal::new(Reason::NoProcess, "the run has no process with probes now"),
            false => Refusal::new(
                Reason::NoProcess,
                format!("no process has {}", request.query),
            )
            .advising("`pilothouse sensors RUN` lists the attributes"),
        };
        let is_empty = censuses.values().all(|census| census.ranks.is_empty());
        return Err(if is_empty {
            Obstacle::Passing(refusal)
        } else {
            refusal.into()
        });
    }
    let names: BTreeSet<_> = censuses
        .values()
        .flat_map(|it| &it.names)
        .cloned()
        .collect();
    let is_starting =
        |it: &Member| (it.has_sync || it.age_s < INFANCY_S) && it.steps == 0 && !it.is_paused;
    let request = with_full_names(request, &names).map_err(|refusal| match refusal.reason {
        Reason::UnknownName if living().any(is_starting) => Obstacle::Passing(refusal),
        _ => refusal.into(),
    })?;
    let built_ins = BuiltIns::of(&request)?;
    if request.steps.is_some() && built_ins.paused.is_some() {
        let message = "single steps end in a pause, so they go without `paused`";
        return Err(Refusal::new(Reason::Malformed, message).into());
    }
    let needs_a_step = own_values(&request).next().is_some();
    let declares = |member: &Member| {
        let is_set = |name: &String| own_values(&request).any(|it| it.name == *name);
        member.actuators.iter().any(|it| is_set(&it.name))
    };
    // A rank that lags may be about to declare what its siblings have.
    let programs: BTreeSet<_> = everyone()
        .filter(|it| declares(it))
        .map(|it| &it.program)
        .collect();
    let takes_part = |member: &&Member| {
        !needs_a_step || declares(member) || member.ranks > 0 && programs.contains(&member.program)
    };
    let members: Vec<_> = living().filter(takes_part).collect();
    for setting in own_values(&request) {
        let actuators = members.iter().flat_map(|member| &member.actuators);
        for actuator in actuators.filter(|actuator| actuator.name == setting.name) {
            actuator.accept(setting)?;
        }
    }
    let oldest_s = members.iter().map(|it| it.age_s).fold(0.0, f64::max);
    let dead: Vec<_> = (everyone().filter(takes_part))
        .filter(|member| needs_a_step && member.dead_s.is_some_and(|dead_s| dead_s < oldest_s))
        .map(|member| &member.name)
        .collect();
    if !dead.is_empty() {
        return Err(
            Refusal::new(Reason::Unreachable, format!("{} died", some_of(dead)))
                .advising("to steer the others without it, choose them with `--where`")
                .into(),
        );
    }
    let seen: BTreeSet<_> = censuses.values().flat_map(|census| &census.ranks).collect();
    let ranks = members.iter().map(|member| member.ranks).max().unwrap_or(0);
    let missing = || (0..ranks.min(1 << 24)).filter(|rank| !seen.contains(rank));
    let is_young = oldest_s < YOUTH_S;
    if request.query.0.is_empty() && missing().next().is_some() {
        let missing = some_of(missing().map(|rank| format!("rank {rank}")));
        let refusal = Refusal::new(
            Reason::Unreachable,
            format!("the run has not heard from {missing}"),
        )
        .advising("to steer the others alone, choose them with `--where`");
        match (needs_a_step, is_young) {
            (true, false) => return Err(refusal.into()),
            (_, true) if needs_a_step || may_wait => return Err(Obstacle::Passing(refusal)),
            _ => {}
        }
    }
    if let Some(running) = members
        .iter()
        .find(|it| request.steps.is_some() && !it.is_paused)
    {
        return Err(
            Refusal::new(Reason::Malformed, format!("{} is not paused", running.name))
                .advising("single steps start from `paused=true`")
                .into(),
        );
    }
    let processes = censuses.iter().map(|(&host, census)| {
        let own = census.members.iter().filter(|it| it.dead_s.is_none());
        (
            host,
            own.filter(takes_part)
                .map(|it| it.process)
                .collect::<Vec<_>>(),
        )
    });
    let all_sync = members.iter().all(|it| it.has_sync || it.steps > 0);
    let longest_s = members.iter().map(|it| it.step_s).fold(0.0, f64::max);
    let foremost = members.iter().map(|it| it.steps).max().unwrap_or(0);
    let lags_s = members
        .iter()
        .map(|it| (foremost - it.steps) as f64 * it.step_s);
    let lag_s = lags_s.fold(0.0, f64::max);
    Ok(Plan {
        known_step_s: longest_s,
        // Twice the estimate, since steps vary.
        catch_up_s: if lag_s <= LONGEST_LAG_S {
            2.0 * lag_s
        } else {
            0.0
        },
        processes: processes.filter(|(_, own)| !own.is_empty()).collect(),
        takes_a_step: needs_a_step || built_ins.paused == Some(true) && all_sync,
        needs_a_step,
        step_s: members
            .iter()
            .all(|it| it.step_s > 0.0)
            .then_some(longest_s),
        request,
    })
}

/// A name means the program's actuator, then a built-in one, then either in another letter case.
fn with_full_names(request: &Request, own: &BTreeSet<String>) -> Result<Request, Refusal> {
    let built_in = |name: &str| {
        let name = name.strip_prefix(PREFIX).unwrap_or(name);
        NAMES.contains(&name).then(|| format!("{PREFIX}{name}"))
    };
    let mut request = request.clone();
    let mut seen = BTreeSet::new();
    for name in request.values.iter_mut().map(|setting| &mut setting.name) {
        let full = (own.get(name).cloned())
            .or_else(|| built_in(name))
            .or_else(|| own.iter().find(|it| it.eq_ignore_ascii_case(name)).cloned())
            .or_else(|| built_in(&name.to_ascii_lowercase()))
            .or_else(|| only_member(name, own))
            .ok_or_else(|| unknown(name, own))?;
        if !seen.insert(full.clone()) {
            return Err(Refusal::new(
                Reason::Malformed,
                format!("`{name}` is given twice"),
            ));
        }
        *name = full;
    }
    Ok(request)
}

/// `omega` stands for `grid.omega`, `grid->omega` or `grid%omega`, if there is just one such.
fn only_member(name: &str, own: &BTreeSet<String>) -> Option<String> {
    let is_it = |full: &&String| {
        let last = full.rsplit(['.', '>', '%', '*']).next();
        last.is_some_and(|last| last.eq_ignore_ascii_case(name))
    };
    let mut found = own.iter().filter(is_it);
    found.next().filter(|_| found.next().is_none()).cloned()
}

fn unknown(name: &str, own: &BTreeSet<String>) -> Refusal {
    let known = || own.iter().map(String::as_str).chain(NAMES);
    let advice = match nearest(name, known()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("there are {}", some_of(known().map(|it| format!("`{it}`")))),
    };
    Refusal::new(
        Reason::UnknownName,
        format!("there is no actuator `{name}`"),
    )
    .advising(advice)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::steering::Setting;

    #[test]
    fn a_name_is_not_unknown_while_a_process_is_being_loaded() {
        let request = Request::new(vec![Setting::new("omega", 1)], "test");
        let plan = |age_s| {
            let census = Census {
                members: vec![Member {
                    age_s,
                    ..Member::default()
                }],
                ..Census::default()
            };
            make(&request, &[(HostId(0), census)].into(), true)
        };
        assert!(matches!(plan(0.01), Err(Obstacle::Passing(_))));
        assert!(matches!(plan(3.0), Err(Obstacle::Final(_))));
    }

    #[test]
    fn a_condition_waits_for_ranks_that_are_starting() {
        let mut request = Request::new(vec![Setting::new("mode", "trace")], "test");
        request.query.0.push("rank=0-3".parse().unwrap());
        let plan = |is_filling, may_wait| {
            let census = Census {
                members: vec![Member::default()],
                ranks: [0].into(),
                is_filling,
                ..Census::default()
            };
            make(&request, &[(HostId(0), census)].into(), may_wait)
        };
        assert!(matches!(plan(true, true), Err(Obstacle::Passing(_))));
        assert!(plan(false, true).is_ok() && plan(true, false).is_ok());
    }
}
