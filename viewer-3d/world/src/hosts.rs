//! The hosts of a run, and what passes between them.

use std::collections::BTreeMap;

use pilothouse_analysis::profile::{Profile, Volume};
use pilothouse_format::records::{self, HostId, Machine, NodeFigures, Record};

use crate::history::add_later;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Host {
    /// A machine whose processes are in several sites is a host in each, named by [`Host::part`].
    pub name: String,
    /// Empty if `PILOTHOUSE_SITE` was not set.
    pub site: String,
    /// Of its agents, by which records name it.
    pub ids: Vec<HostId>,
    /// Rising. A host on which only the launcher runs has none.
    pub ranks: Vec<u32>,
    /// The user's own, of all its processes.
    pub attributes: BTreeMap<String, String>,
    pub machine: Option<Machine>,
    /// In the latest window, and over the whole run.
    pub latest: Option<NodeFigures>,
    pub overall: Option<NodeFigures>,
}

impl Host {
    pub fn part(machine: &str, site: &str) -> String {
        match site {
            "" => format!("{machine} (no site)"),
            _ => format!("{machine} ({site})"),
        }
    }
}

/// The way from one host to another, or to itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Link {
    /// Indexes into [`World::hosts`](crate::World::hosts).
    pub from: usize,
    pub to: usize,
    /// The program's point-to-point messages and one-sided operations.
    pub traffic: Volume,
    /// As `pilothouse links` last measured them. Bandwidth is in bytes per second.
    pub latency_s: Option<f64>,
    pub bandwidth: Option<f64>,
}

/// Takes the records that tell of hosts.
#[derive(Default)]
pub(crate) struct Network {
    /// Without ranks and sites, which only the profile knows for sure.
    hosts: BTreeMap<String, Host>,
    /// By machine and site.
    attributes: BTreeMap<(String, String), BTreeMap<String, String>>,
    /// The latest, and the sum.
    nodes: BTreeMap<HostId, [NodeFigures; 2]>,
    measured: BTreeMap<(HostId, HostId), records::Link>,
}

impl Network {
    /// Returns whether the record was of use.
    pub fn add(&mut self, record: &Record) -> bool {
        match record {
            Record::Host(it) => _ = self.host(it.host_id, &it.name),
            Record::Machine(it) => self.host(it.host_id, &it.host).machine = Some(it.clone()),
            Record::Process(it) => {
                self.host(it.host_id, &it.host);
                let known = self.attributes.entry((it.host.clone(), it.site.clone()));
                let pairs = it.attributes.iter().filter_map(|it| it.split_once('='));
                (known.or_default()).extend(pairs.map(|(key, value)| (key.into(), value.into())));
            }
            Record::Link(it) => _ = self.measured.insert((it.host_id, it.peer), it.clone()),
            &Record::NodeFigures(figures) => {
                let add = |[latest, sum]: &mut [NodeFigures; 2]| {
                    *latest = figures;
                    add_later(sum, figures);
                };
                (self.nodes.entry(figures.host_id).and_modify(add)).or_insert([figures; 2]);
            }
            _ => return false,
        }
        true
    }

    fn host(&mut self, id: HostId, name: &str) -> &mut Host {
        let host = self.hosts.entry(name.to_owned()).or_default();
        name.clone_into(&mut host.name);
        if !host.ids.contains(&id) {
            host.ids.push(id);
        }
        host
    }

    pub fn hosts(&self, profile: &Profile) -> Vec<Host> {
        let mut ranks = BTreeMap::<&str, BTreeMap<&str, Vec<u32>>>::new();
        for process in &profile.processes {
            let sites = ranks.entry(&process.host).or_default();
            sites.entry(&process.site).or_default().push(process.rank);
        }
        let mut hosts = Vec::new();
        for (name, machine) in &self.hosts {
            let sites = ranks.remove(&**name);
            let sites = sites.unwrap_or_else(|| [("", Vec::new())].into());
            let is_shared = sites.len() > 1;
            hosts.extend(sites.into_iter().map(|(site, ranks)| {
                let attributes = self.attributes.get(&(name.clone(), site.to_owned()));
                Host {
                    name: if is_shared {
                        Host::part(name, site)
                    } else {
                        name.clone()
                    },
                    site: site.to_owned(),
                    ranks,
                    attributes: attributes.cloned().unwrap_or_default(),
                    ..machine.clone()
                }
            }));
        }
        for host in &mut hosts {
            host.ranks.dedup();
            let mut ids = host.ids.iter().rev();
            if let Some(&figures) = ids.find_map(|id| self.nodes.get(id)) {
                [host.latest, host.overall] = figures.map(Some);
            }
        }
        hosts.sort_by_cached_key(|host| (host.site.clone(), host.ranks.first().copied()));
        hosts
    }

    pub fn links(&self, hosts: &[Host], profile: &Profile) -> Vec<Link> {
        let (mut of_rank, mut of_id) = (BTreeMap::new(), BTreeMap::new());
        for (index, host) in hosts.iter().enumerate() {
            of_rank.extend(host.ranks.iter().map(|&rank| (rank, index)));
            of_id.extend(host.ids.iter().map(|id| (id, index)));
        }
        let mut links = BTreeMap::<(usize, usize), Link>::new();
        let messages = (profile.traffic.links.iter()).map(|it| (it.from, it.to, it.sent));
        let one_sided = (profile.traffic.one_sided.iter()).flat_map(|(&(origin, target), it)| {
            let volume = |count, bytes| Volume { count, bytes };
            let back = (it.received > 0).then(|| (target, origin, volume(0, it.received)));
            std::iter::once((origin, target, volume(it.count, it.sent))).chain(back)
        });
        for (from, to, volume) in messages.chain(one_sided) {
            if let (Some(&from), Some(&to)) = (of_rank.get(&from), of_rank.get(&to)) {
                let link = links.entry((from, to)).or_default();
                link.traffic = link.traffic.plus(volume);
            }
        }
        let index = |id| of_id.get(id).copied();
        for ((from, to), measured) in &self.measured {
            if let Some(ends) = index(from).zip(index(to)) {
                let link = links.entry(ends).or_default();
                (link.latency_s, link.bandwidth) = (measured.latency_s, measured.bandwidth);
            }
        }
        let with_ends = |((from, to), link)| Link { from, to, ..link };
        links.into_iter().map(with_ends).collect()
    }
}
