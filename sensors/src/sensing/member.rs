//! A process, as the sensors know it.

use std::collections::{BTreeMap, HashSet};
use std::ffi::CStr;
use std::path::Path;

use pilothouse_expression::Value;
use pilothouse_format::key::RegionKey;
use pilothouse_format::paths::base_name;
use pilothouse_format::records::Process;
use pilothouse_format::shm::ProcessBlock;

use crate::agent::meter::Ledger;
use crate::agent::plan::Plan;
use crate::live::Attributes;
use crate::mapping::Mapping;

/// The user's own attributes cannot have these names.
pub const RESERVED: [&str; 9] = [
    "program", "site", "host", "host_id", "rank", "pid", "region", "name", "kind",
];

pub struct Member {
    pub attributes: Attributes,
    pub rank: u32,
    /// `None` once it has ended. It stays a member until its last window is stored.
    pub block: Option<Mapping<ProcessBlock>>,
    pub plan: Plan,
    /// What it has done in the present window.
    pub ledger: Ledger,
    /// The first regions that it has entered.
    pub regions: HashSet<RegionKey>,
    /// Its probes, and the names of their values.
    pub probes: BTreeMap<String, Vec<String>>,
}

impl Member {
    /// Adds the user's attributes to `process`: those that all have `in_common`, and its own.
    pub fn new(process: &mut Process, file: &Path, in_common: &[String]) -> Self {
        let block = (Mapping::<ProcessBlock>::open(file).ok()).map(|(block, _)| block);
        let mut attributes: Attributes = users_own(in_common.iter().map(|it| &**it)).collect();
        if let Some(block) = &block {
            let text = CStr::from_bytes_until_nul(&block.attributes).unwrap_or_default();
            attributes.extend(users_own(text.to_string_lossy().split(',')));
        }
        let pairs =
            (attributes.iter()).filter_map(|(key, it)| Some(format!("{key}={}", it.as_str()?)));
        process.attributes = pairs.collect();
        let program = base_name(&process.program);
        attributes.insert("program".into(), program.into());
        attributes.insert("host".into(), process.host.as_str().into());
        attributes.insert("host_id".into(), process.host_id.0.into());
        attributes.insert("rank".into(), process.rank.into());
        attributes.insert("pid".into(), process.pid.into());
        if !process.site.is_empty() {
            attributes.insert("site".into(), process.site.as_str().into());
        }
        Self {
            attributes,
            rank: process.rank,
            block,
            plan: Plan::default(),
            ledger: Ledger::default(),
            regions: HashSet::new(),
            probes: BTreeMap::new(),
        }
    }
}

/// A word without a value stands for `true`.
fn users_own<'a>(
    pairs: impl Iterator<Item = &'a str>,
) -> impl Iterator<Item = (String, serde_json::Value)> {
    pairs.filter_map(|pair| {
        let (key, value) = pair.split_once('=').unwrap_or((pair, "true"));
        let key = key.trim().to_ascii_lowercase();
        (!key.is_empty() && !RESERVED.contains(&&*key)).then(|| (key, value.trim().into()))
    })
}

/// An attribute, for an expression. One that reads as a number is one.
pub fn attribute(attributes: &Attributes, name: &str) -> Option<Value> {
    let value = attributes.get(name)?;
    Some(match value.as_str() {
        Some(text) => text
            .parse::<f64>()
            .map_or_else(|_| text.into(), Value::from),
        None => value.as_i64()?.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_attributes_are_read_leniently_and_hide_none_of_ours() {
        let found: Attributes =
            users_own(" Solver = cg,,fast,rank=9,=3,eq=a=b\r".split(',')).collect();
        let expected = serde_json::json!({"solver": "cg", "fast": "true", "eq": "a=b"});
        assert_eq!(serde_json::to_value(found).unwrap(), expected);
    }
}
