//! What happened at single moments: changes, markers and switches.

use std::collections::BTreeMap;

use pilothouse_format::records;

const MOST: usize = 2048;

/// Values that were set together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Change {
    pub id: u64,
    /// When it landed in the first process, from the start of the run.
    pub time_s: f64,
    /// `None` for built-in actuators, which wait for no `sync`.
    pub step: Option<u64>,
    pub values: BTreeMap<String, String>,
    pub who: String,
}

/// Adds `item` in the order of time. A list that is too long then loses the one of its older half
/// that is nearest to the one before, so a burst is thinned and a lone moment stays.
pub(crate) fn insert_thinned<T>(list: &mut Vec<T>, item: T, time_s: impl Fn(&T) -> f64) {
    list.insert(list.partition_point(|it| time_s(it) <= time_s(&item)), item);
    if list.len() > MOST {
        let gap_s = |at: usize| time_s(&list[at]) - time_s(&list[at - 1]);
        let nearest = (1..MOST / 2).min_by(|&a, &b| gap_s(a).total_cmp(&gap_s(b)));
        list.remove(nearest.unwrap_or_default());
    }
}

/// Every process states each value of a change.
pub(crate) fn add_change(changes: &mut Vec<Change>, record: &records::Change, time_s: f64) {
    let known = changes.iter().rposition(|it| it.id == record.change);
    let new = || Change {
        id: record.change,
        time_s,
        who: record.who.clone(),
        ..Change::default()
    };
    let mut change = known.map_or_else(new, |at| changes.remove(at));
    change.time_s = change.time_s.min(time_s);
    change.step = change
        .step
        .max((record.value_type != 0).then_some(record.step));
    let name = record.name.trim_start_matches("pilothouse.");
    change.values.insert(name.to_owned(), record.value.clone());
    insert_thinned(changes, change, |it| it.time_s);
}
