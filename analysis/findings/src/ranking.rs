//! From the nodes on which properties hold to a list of findings, in which no time counts twice.

use std::collections::BTreeMap;

use pilothouse_analysis::measure::Problem;
use pilothouse_analysis::quantities::seconds;
use rustc_hash::FxHashMap;

use crate::account::Account;
use crate::blame::{Blame, leaders, ranked};
use crate::doubts::Doubts;
use crate::metrics::Metric;
use crate::model::Model;
use crate::properties::{Properties, Property};
use crate::search::{Hit, Search};
use crate::traced::Culprit;
use crate::{Cause, Finding, Focus, like_ranks, words};

/// A finding with less severity than this is not listed.
pub const LEAST_SEVERITY: f64 = 0.002;
/// Of a finding's hits, those with less than this share give no line.
const MINOR: f64 = 0.05;
const FEW: usize = 16;
const SAMPLED: f64 = 0.8;
const CROWDED: f64 = 0.7;
const UNSEEN: f64 = 0.8;
/// On a crowded host, the scheduler alone makes balanced ranks wait for up to this share of the run.
const JITTER: f64 = 0.1;

/// The hits of one property in one procedure, with one cause.
struct Group<'a> {
    property: &'a Property,
    hits: Vec<Hit>,
    seconds: f64,
    culprits: Vec<Culprit>,
    part_of: Option<usize>,
}

pub struct Ranking<'a> {
    model: &'a Model<'a>,
    account: &'a Account,
    blame: Blame<'a>,
    groups: Vec<Group<'a>>,
    /// The group that a property has on a node.
    claims: FxHashMap<(&'a str, usize), usize>,
}

impl<'a> Ranking<'a> {
    pub fn new(
        model: &'a Model,
        account: &'a Account,
        search: &Search,
        properties: &'a Properties,
    ) -> Result<Self, Problem> {
        let mut ranking = Self {
            model,
            account,
            blame: Blame::new(model),
            groups: Vec::new(),
            claims: FxHashMap::default(),
        };
        for property in (properties.0.iter()).filter(|it| search.missing_counter(it).is_none()) {
            ranking.add(property, search.hits(property)?);
        }
        ranking.join_imbalance_to_waits();
        ranking.promote_wrong_order();
        Ok(ranking)
    }

    /// Those of the nodes that a hit covers.
    fn culprits(&self, property: &Property, hit: &Hit) -> Vec<Culprit> {
        let (all, lead) = (&self.account.culprits, property.lead());
        match all.get(&(lead, hit.node)) {
            Some(own) => own.clone(),
            None if property.inclusive && !property.is_built_in && lead.is_wait() => {
                let is_below = |node| self.model.tree.upwards(node).any(|it| it == hit.node);
                let below = all
                    .iter()
                    .filter(|((metric, node), _)| *metric == lead && is_below(*node));
                below.flat_map(|(_, culprits)| culprits.clone()).collect()
            }
            None => Vec::new(),
        }
    }

    fn add(&mut self, property: &'a Property, hits: Vec<Hit>) {
        let (tree, lead) = (&self.model.tree, property.lead());
        let mut places = BTreeMap::new();
        for hit in hits {
            let culprits = self.culprits(property, &hit);
            let node = if lead.is_amount() {
                self.blame.anchor(hit.node)
            } else {
                hit.node
            };
            let claim = |name: &String| self.claims.get(&(name.as_str(), hit.node)).copied();
            let whole = property.part_of.iter().find_map(claim);
            // Time that nothing else explains is no longer that, once another property has it.
            if whole.is_some() && lead == Metric::Transfer {
                continue;
            }
            let part_of = whole.map(|it| self.groups[it].part_of.unwrap_or(it));
            let blamed = lead.is_wait().then(|| self.blame.cause(&culprits, 1.0));
            let cause = blamed.flatten().map(|it| self.blame.procedure(it.0));
            // Without procedures, each MPI routine is a place of its own.
            let procedure = tree.nodes[node].procedure;
            let is_apart =
                procedure.is_none() && !matches!(lead, Metric::PointToPoint | Metric::Io);
            let place = (procedure, tree.nodes[node].region.filter(|_| is_apart));
            let at = *places.entry((place, cause, part_of)).or_insert_with(|| {
                let (hits, culprits) = (Vec::new(), Vec::new());
                self.groups.push(Group {
                    property,
                    hits,
                    seconds: 0.0,
                    culprits,
                    part_of,
                });
                self.groups.len() - 1
            });
            self.claims.insert((&property.name, hit.node), at);
            let group = &mut self.groups[at];
            group.hits.push(hit);
            group.seconds += hit.seconds;
            group.culprits.extend(culprits);
        }
    }

    /// With a trace, uneven work shows as waiting, which is ranked already. It stands alone only
    /// where the ranks wait for it at their end, or outside the trace.
    fn join_imbalance_to_waits(&mut self) {
        let is_wait =
            |it: &Group| it.property.lead().is_wait() && it.property.lead() != Metric::WrongOrder;
        // For each procedure, the wait for which it has the most blame.
        let mut caused = FxHashMap::<_, (usize, f64)>::default();
        for (index, group) in self.groups.iter().enumerate().filter(|it| is_wait(it.1)) {
            let blamed = group
                .culprits
                .iter()
                .map(|it| (self.blame.procedure(it.node), it.seconds));
            let blamed = ranked(blamed);
            let all_s: f64 = blamed.iter().map(|it| it.1).sum();
            for (procedure, seconds) in blamed {
                let seconds = group.seconds * seconds / all_s;
                let best = caused.entry(procedure).or_default();
                *best = if seconds > best.1 {
                    (index, seconds)
                } else {
                    *best
                };
            }
        }
        let waits = self.groups.iter().enumerate().filter(|it| is_wait(it.1));
        let longest = waits
            .max_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds))
            .map(|it| it.0);
        let is_imbalance =
            |it: &Group| it.property.lead() == Metric::Imbalance && it.part_of.is_none();
        let uneven = self
            .groups
            .iter()
            .enumerate()
            .filter(|it| is_imbalance(it.1));
        let uneven = ranked(uneven.map(|(index, group)| (index, group.seconds)));
        for (place, &(index, seconds)) in uneven.iter().enumerate() {
            let hits = &self.groups[index].hits;
            let traced_s: f64 = hits
                .iter()
                .map(|it| self.account.imbalance_traced_s[it.node])
                .sum();
            // Among a few ranks one that waits is enough, although all the others are idle too.
            let one_s = seconds / (self.model.processors.clamp(2, FEW) - 1) as f64;
            let whole = match caused.get(&self.blame.procedure(hits[0].node)) {
                Some(&(wait, blamed_s)) if traced_s > 0.0 && blamed_s >= 0.5 * one_s => Some(wait),
                _ if traced_s <= 0.5 * seconds => None,
                _ if place == 0 => longest,
                // The trace blames other code for the time that this would explain.
                _ => {
                    self.groups[index].seconds = 0.0;
                    None
                }
            };
            self.groups[index].part_of = whole.map(|it| self.groups[it].part_of.unwrap_or(it));
        }
    }

    /// To pass over a sender's earlier message is the receiver's own doing, so there the wrong order
    /// is the finding. Among several senders it is just what a late one looks like.
    fn promote_wrong_order(&mut self) {
        for index in 0..self.groups.len() {
            let group = &self.groups[index];
            let Some(whole) = group.part_of else { continue };
            let (late, reversed) = (&self.groups[whole], &self.account.reversed);
            if group.property.lead() == Metric::WrongOrder
                && late.property.lead() == Metric::LateSender
                && late.hits.iter().all(|hit| reversed.contains(&hit.node))
            {
                let parts = self.groups.iter_mut();
                (parts.filter(|it| it.part_of == Some(whole)))
                    .for_each(|it| it.part_of = Some(index));
                (self.groups[index].part_of, self.groups[whole].part_of) = (None, Some(index));
            }
        }
    }

    /// While a rank waits for another outside its parallel regions, all its threads stand still.
    fn severity(&self, group: &Group) -> f64 {
        let (model, property) = (self.model, group.property);
        let is_of_ranks =
            |hit: &Hit| model.role(hit.node).is_mpi() && model.tree.nodes[hit.node].team.is_none();
        let stops_all = match property.lead() {
            Metric::Imbalance => !self.is_among_threads(group),
            _ => group.hits.iter().all(is_of_ranks),
        };
        let has_teams = model
            .ranks
            .iter()
            .any(|it| it.width > 1 && !it.idle.is_empty());
        let width = match stops_all && has_teams && property.is_built_in {
            true => model.processors as f64 / model.ranks.len() as f64,
            false => 1.0,
        };
        (group.seconds * width / model.total_s).min(1.0)
    }

    fn is_among_threads(&self, group: &Group) -> bool {
        let culprits = group.culprits.iter();
        let sides = ranked(culprits.map(|it| (it.thread.is_some(), it.seconds)));
        sides.first().is_some_and(|it| it.0)
    }

    /// The findings, and where finer sensors would tell more about them.
    pub fn finish(mut self, doubts: &Doubts) -> (Vec<Finding>, Vec<Focus>) {
        for index in 0..self.groups.len() {
            if let Some(whole) = self.groups[index].part_of {
                self.groups[index].seconds =
                    self.groups[index].seconds.min(self.groups[whole].seconds);
            }
        }
        let groups = &self.groups;
        let severity = |group: &Group| {
            let whole = group.part_of.map_or(group, |it| &groups[it]);
            self.severity(group).min(self.severity(whole))
        };
        let severities: Vec<_> = groups.iter().map(severity).collect();
        let is_listed = |&it: &usize| severities[it] >= LEAST_SEVERITY;
        let mut order: Vec<_> = (0..groups.len()).filter(is_listed).collect();
        order.sort_by_key(|&it| groups[it].part_of.is_some());
        order.sort_by(|&a, &b| severities[b].total_cmp(&severities[a]));
        let (mut findings, mut foci) = (Vec::new(), Vec::new());
        for (group, severity) in order.iter().map(|&it| (&groups[it], severities[it])) {
            let (mut finding, nodes) = self.finding(group, doubts);
            finding.severity = severity;
            finding.part_of = group
                .part_of
                .and_then(|whole| order.iter().position(|&it| it == whole));
            for &sensor in &group.property.sensors {
                foci.push(Focus::new(
                    self.model,
                    findings.len(),
                    &finding,
                    sensor,
                    &nodes,
                ));
            }
            findings.push(finding);
        }
        (findings, foci)
    }

    /// Also gives the nodes that it names.
    fn finding(&self, group: &Group, doubts: &Doubts) -> (Finding, [usize; 2]) {
        let (model, property, lead) = (self.model, group.property, group.property.lead());
        let amounts: Vec<_> = group
            .hits
            .iter()
            .map(|hit| (hit.node, hit.seconds))
            .collect();
        let all_s: f64 = amounts.iter().map(|it| it.1).sum();
        let mean = |of: &dyn Fn(&Hit) -> f64| {
            group.hits.iter().map(|it| of(it) * it.seconds).sum::<f64>() / all_s
        };
        let node = match lead.is_amount() {
            true => self.blame.name(amounts.clone()),
            false => self.blame.costliest(&amounts),
        };
        let place = model.tree.place(node);
        let places = amounts.iter().map(|it| (model.tree.place(it.0), it.1));
        let here =
            places.filter(|it| (&it.0.procedure, &it.0.file) == (&place.procedure, &place.file));
        let lines = ranked(here.filter_map(|(place, seconds)| Some((place.line?, seconds))));
        let lines: Vec<_> = lines
            .iter()
            .filter(|it| it.1 >= MINOR * all_s)
            .map(|it| it.0)
            .collect();

        let losses = self.losses(group);
        // The last to arrive changes from one step to the next, while totals are steady.
        let least = if lead.is_wait() { 0.25 } else { 0.5 };
        let (cause_node, cause) = self.blame.cause(&group.culprits, least).unwrap_or_else(|| {
            let mut cause = Cause {
                place: place.clone(),
                path: model.tree.trail(node),
                ..Cause::default()
            };
            if !lead.is_wait() {
                (cause.ranks, cause.share) = (leaders(losses.iter().copied(), least), 1.0);
            }
            (node, cause)
        });
        let mut finding = Finding {
            property: property.name.clone(),
            title: property.title.clone(),
            confidence: mean(&|hit| hit.confidence).min(1.0) * doubts.confidence,
            seconds: group.seconds,
            lines: if lines.len() > 1 { lines } else { Vec::new() },
            path: model.tree.trail(node),
            losers: like_ranks::losers(losses, group.seconds),
            gain_s: self.gain_s(group, node),
            advice: property.advice.clone(),
            reasons: doubts.reasons.clone(),
            place,
            cause,
            ..Finding::default()
        };
        if mean(&|hit| f64::from(model.tree.nodes[hit.node].estimated)) > 0.5 {
            finding.confidence *= SAMPLED;
            finding
                .reasons
                .push("its time is estimated from samples".into());
        }
        let is_slight = group.seconds < JITTER * model.time_s * model.ranks.len() as f64;
        let may_be_jitter =
            lead == Metric::Transfer || is_slight && (lead.is_wait() || lead == Metric::Imbalance);
        if let Some(reason) = doubts.crowding.as_ref().filter(|_| may_be_jitter) {
            finding.confidence *= CROWDED;
            finding.reasons.push(reason.clone());
        }
        if let Some(reason) = doubts
            .unseen_work
            .as_ref()
            .filter(|_| lead == Metric::Serial)
        {
            finding.confidence *= UNSEEN;
            finding.reasons.push(reason.clone());
        }
        let count = group.hits.iter().map(|hit| model.counts[hit.node]).sum();
        finding.what = words::what(&finding, &property.says, count, model);
        finding.why = words::why(&finding, lead, model.role(cause_node), model);
        let is_one_rank = finding.cause.ranks.len() == 1 && !finding.why.is_empty();
        if let Some(entry) = self.blame.run_by_one(cause_node).filter(|_| is_one_rank) {
            let (place, time) = (model.tree.place(entry), seconds(model.inclusive_s[entry]));
            finding.why += &format!(" No other rank runs {place}, which takes {time}.");
        }
        (finding, [node, cause_node])
    }

    /// By rank's number, in any unit.
    fn losses(&self, group: &Group) -> Vec<(u32, f64)> {
        let tree = &self.model.tree;
        let mut covered = vec![false; tree.nodes.len()];
        group.hits.iter().for_each(|hit| covered[hit.node] = true);
        if group.property.inclusive {
            covered = tree.within(|node| covered[node]);
        }
        let parts = self.account.metrics.parts(group.property.lead()).iter();
        let parts = parts.filter(|part| covered[part.node as usize]);
        ranked(parts.map(|it| {
            (
                self.model.ranks[it.rank as usize].number,
                f64::from(it.value),
            )
        }))
    }

    /// The trace's estimate, or else the time shared evenly among those who would have it back.
    fn gain_s(&self, group: &Group, node: usize) -> f64 {
        let (model, lead) = (self.model, group.property.lead());
        // A delay gains this finding no more than the waiting that it causes here.
        let mut delays = FxHashMap::<_, (f64, Option<f64>)>::default();
        for it in &group.culprits {
            let delay = delays.entry((it.node, it.rank)).or_default();
            *delay = (delay.0 + it.seconds, it.gain_s);
        }
        let limited = |&(seconds, gain_s): &(f64, Option<f64>)| Some(gain_s?.min(seconds));
        let traced: Option<f64> = delays.values().map(limited).sum();
        let among_ranks = lead != Metric::Serial
            && (model.tree.nodes[node].team.is_none() && model.ranks.len() > 1
                || lead == Metric::Imbalance && !self.is_among_threads(group));
        let sharers = if among_ranks {
            model.ranks.len()
        } else {
            model.processors
        };
        let gain_s = traced.filter(|_| !group.culprits.is_empty());
        // Whoever is waited for has nothing to get back.
        let sharers = (sharers - usize::from(lead.is_wait())).max(1);
        let network_s = self.account.network_s.filter(|_| lead == Metric::Transfer);
        gain_s
            .unwrap_or(group.seconds / sharers as f64)
            .min(network_s.unwrap_or(f64::MAX))
            .min(group.seconds)
            .min(model.time_s)
    }
}
