//! What `--counters` takes: events under the names that `perf` gives them, and groups in braces.

use std::fmt;
use std::str::FromStr;

use perf_event::events::{Cache, CacheId, CacheOp, CacheResult, Hardware, Raw, Software};
use pilothouse_expression::nearest;
use pilothouse_format::shm::MOST_COUNTERS;

#[derive(Clone, Debug)]
pub enum Event {
    Hardware(Hardware),
    Cache(Cache),
    Raw(u64),
    Software(Software),
}

#[derive(Clone, Debug)]
pub struct Counter {
    pub name: String,
    pub event: Event,
}

/// The counters of a run. Those in one group are counted at the same times.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub(super) groups: Vec<Vec<Counter>>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChoiceError {
    #[error("there is no counter `{name}`{}\n  `pilothouse doctor --counters` lists them; write a raw event as r and its code in hex, such as r01c2", near.as_ref().map(|near| format!("; did you mean `{near}`?")).unwrap_or_default())]
    Unknown { name: String, near: Option<String> },
    #[error("`{0}` is named twice; name each counter once")]
    Twice(String),
    #[error("the braces do not pair up; write a group as '{{cycles,instructions}}', in quotes")]
    Braces,
    #[error("a run takes at most {MOST_COUNTERS} counters; share them out over several runs")]
    TooMany,
}

const HARDWARE: [(&str, Hardware); 10] = [
    ("cycles", Hardware::CPU_CYCLES),
    ("instructions", Hardware::INSTRUCTIONS),
    ("cache-references", Hardware::CACHE_REFERENCES),
    ("cache-misses", Hardware::CACHE_MISSES),
    ("branches", Hardware::BRANCH_INSTRUCTIONS),
    ("branch-misses", Hardware::BRANCH_MISSES),
    ("bus-cycles", Hardware::BUS_CYCLES),
    ("ref-cycles", Hardware::REF_CPU_CYCLES),
    ("stalled-cycles-frontend", Hardware::STALLED_CYCLES_FRONTEND),
    ("stalled-cycles-backend", Hardware::STALLED_CYCLES_BACKEND),
];

const SOFTWARE: [(&str, Software); 9] = [
    ("task-clock", Software::TASK_CLOCK),
    ("cpu-clock", Software::CPU_CLOCK),
    ("page-faults", Software::PAGE_FAULTS),
    ("minor-faults", Software::PAGE_FAULTS_MIN),
    ("major-faults", Software::PAGE_FAULTS_MAJ),
    ("context-switches", Software::CONTEXT_SWITCHES),
    ("cpu-migrations", Software::CPU_MIGRATIONS),
    ("alignment-faults", Software::ALIGNMENT_FAULTS),
    ("emulation-faults", Software::EMULATION_FAULTS),
];

const CACHES: [(&str, CacheId); 7] = [
    ("L1-dcache", CacheId::L1D),
    ("L1-icache", CacheId::L1I),
    ("LLC", CacheId::LL),
    ("dTLB", CacheId::DTLB),
    ("iTLB", CacheId::ITLB),
    ("branch", CacheId::BPU),
    ("node", CacheId::NODE),
];

const ACCESSES: [(&str, CacheOp, CacheResult); 6] = [
    ("loads", CacheOp::READ, CacheResult::ACCESS),
    ("load-misses", CacheOp::READ, CacheResult::MISS),
    ("stores", CacheOp::WRITE, CacheResult::ACCESS),
    ("store-misses", CacheOp::WRITE, CacheResult::MISS),
    ("prefetches", CacheOp::PREFETCH, CacheResult::ACCESS),
    ("prefetch-misses", CacheOp::PREFETCH, CacheResult::MISS),
];

const ALIASES: [(&str, &str); 5] = [
    ("cpu-cycles", "cycles"),
    ("branch-instructions", "branches"),
    ("faults", "page-faults"),
    ("cs", "context-switches"),
    ("migrations", "cpu-migrations"),
];

/// Every counter that has a name.
pub fn all() -> impl Iterator<Item = Counter> {
    let counter = |name: &str, event| Counter {
        name: name.to_owned(),
        event,
    };
    let caches = CACHES.into_iter().flat_map(move |(cache, which)| {
        ACCESSES.map(|(access, operation, result)| {
            let event = Cache {
                which,
                operation,
                result,
            };
            counter(&format!("{cache}-{access}"), Event::Cache(event))
        })
    });
    (SOFTWARE.map(|(name, event)| counter(name, Event::Software(event))))
        .into_iter()
        .chain(HARDWARE.map(|(name, event)| counter(name, Event::Hardware(event))))
        .chain(caches)
}

impl Counter {
    fn named(name: &str) -> Result<Self, ChoiceError> {
        let plain = name.to_ascii_lowercase().replace('_', "-");
        let alias = ALIASES.iter().find(|(alias, _)| *alias == plain);
        let plain = alias.map_or(plain.as_str(), |(_, name)| name);
        let raw = || {
            let digits = plain.strip_prefix("r0x").or(plain.strip_prefix('r'))?;
            let code = u64::from_str_radix(digits, 16).ok()?;
            digits.starts_with(char::is_alphanumeric).then(|| Self {
                name: plain.to_owned(),
                event: Event::Raw(code),
            })
        };
        let known = all().find(|counter| counter.name.eq_ignore_ascii_case(plain));
        known.or_else(raw).ok_or_else(|| {
            let known = Vec::from_iter(all().map(|counter| counter.name));
            ChoiceError::Unknown {
                name: name.escape_debug().to_string(),
                near: nearest(plain, known.iter().map(String::as_str)).map(str::to_owned),
            }
        })
    }

    pub(super) fn builder(&self) -> perf_event::Builder<'static> {
        let mut builder = match self.event.clone() {
            Event::Hardware(event) => perf_event::Builder::new(event),
            Event::Cache(event) => perf_event::Builder::new(event),
            Event::Raw(code) => perf_event::Builder::new(Raw::new(code)),
            Event::Software(event) => perf_event::Builder::new(event),
        };
        builder.exclude_kernel(!self.is_in_kernel());
        builder
    }

    pub(super) fn is_software(&self) -> bool {
        matches!(self.event, Event::Software(_))
    }

    /// These happen only while the kernel runs, so that counting in the program alone gives 0.
    pub(super) fn is_in_kernel(&self) -> bool {
        ["context-switches", "cpu-migrations"].contains(&self.name.as_str())
    }
}

impl Choice {
    pub fn names(&self) -> Vec<String> {
        let counters = self.groups.iter().flatten();
        counters.map(|counter| counter.name.clone()).collect()
    }
}

impl FromStr for Choice {
    type Err = ChoiceError;

    fn from_str(text: &str) -> Result<Self, ChoiceError> {
        let (mut choice, mut in_group) = (Self::default(), false);
        for word in text
            .split(',')
            .map(str::trim)
            .filter(|word| !word.is_empty())
        {
            let (opens, closes) = (word.starts_with('{'), word.ends_with('}'));
            let name = word.strip_prefix('{').unwrap_or(word);
            let name = name.strip_suffix('}').unwrap_or(name).trim();
            if opens && in_group || closes && !opens && !in_group || name.contains(['{', '}']) {
                return Err(ChoiceError::Braces);
            }
            let counter = Counter::named(name)?;
            match choice.names() {
                names if names.contains(&counter.name) => {
                    return Err(ChoiceError::Twice(counter.name));
                }
                names if names.len() == MOST_COUNTERS => return Err(ChoiceError::TooMany),
                _ => {}
            }
            match choice.groups.last_mut().filter(|_| in_group) {
                Some(group) => group.push(counter),
                None => choice.groups.push(vec![counter]),
            }
            in_group = (in_group || opens) && !closes;
        }
        if in_group {
            return Err(ChoiceError::Braces);
        }
        Ok(choice)
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let groups = self.groups.iter().map(|group| {
            let names: Vec<_> = group.iter().map(|counter| counter.name.as_str()).collect();
            match names[..] {
                [name] => name.to_owned(),
                _ => format!("{{{}}}", names.join(",")),
            }
        });
        out.write_str(&groups.collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Result<String, ChoiceError> {
        text.parse::<Choice>().map(|choice| choice.to_string())
    }

    #[test]
    fn names_are_brought_to_one_spelling() {
        let text = "FAULTS, {cpu-cycles , instructions},l1_dcache_load_misses,R01C2,";
        let expected = "page-faults,{cycles,instructions},L1-dcache-load-misses,r01c2";
        assert_eq!(parsed(text).unwrap(), expected);
    }

    #[test]
    fn each_kind_of_event_gets_the_kernels_code() {
        for (name, source, config) in [
            ("instructions", 0, 1),
            ("page-faults", 1, 2),
            ("LLC-store-misses", 3, 0x1_01_02),
            ("r01c2", 4, 0x1c2),
        ] {
            let builder = Counter::named(name).unwrap().builder();
            let found = (builder.attrs().type_, builder.attrs().config);
            assert_eq!(found, (source, config), "{name}");
        }
    }

    #[test]
    fn mistakes_name_their_fix() {
        let unknown = parsed("cycles,instrucions").unwrap_err().to_string();
        assert!(
            unknown.contains("did you mean `instructions`?"),
            "{unknown}"
        );
        assert_eq!(
            parsed("cs,context-switches"),
            Err(ChoiceError::Twice("context-switches".into()))
        );
        for text in ["{cycles", "cycles}", "{cycles,{branches}}", "cy{cles"] {
            assert_eq!(parsed(text), Err(ChoiceError::Braces), "{text}");
        }
        let many: Vec<_> = all().map(|counter| counter.name).take(17).collect();
        assert_eq!(parsed(&many.join(",")), Err(ChoiceError::TooMany));
    }

    #[test]
    fn whatever_is_taken_is_taken_again_as_printed() {
        let rng = &mut fastrand::Rng::with_seed(4);
        let mut pieces: Vec<_> = all().map(|counter| counter.name + ",").collect();
        pieces.extend(
            ["{", "}", "},", ",", " ", "r", "r+1", "r1f", "é"]
                .repeat(4)
                .iter()
                .map(|&piece| piece.into()),
        );
        let mut taken = 0;
        for _ in 0..2000 {
            let text: String = (0..rng.usize(..6))
                .map(|_| pieces[rng.usize(..pieces.len())].as_str())
                .collect();
            if let Ok(printed) = parsed(&text) {
                assert_eq!(parsed(&printed).as_ref(), Ok(&printed), "{text}");
                taken += 1;
            }
        }
        assert!((200..1800).contains(&taken), "{taken}");
    }
}
