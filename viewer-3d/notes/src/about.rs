//! What a note is attached to.

use pilothouse_analysis::catalog::Region;
use pilothouse_analysis::labels::label;
use pilothouse_analysis::profile::Profile;
use pilothouse_analysis::quantities::seconds;
use pilothouse_format::paths::base_name;
use pilothouse_world::{Subject, View, World};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum About {
    Region {
        region: Place,
    },
    Rank {
        rank: u32,
    },
    Moment {
        /// From the start of the run.
        time_s: f64,
        rank: Option<u32>,
    },
    Finding {
        /// As `analyze` gives them.
        property: String,
        title: String,
        region: Option<Place>,
    },
}

/// A region of one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub key: u64,
    /// Such as `solve: for loop`.
    pub name: String,
    /// Empty, and line 0, for a routine of a library.
    pub file: String,
    pub line: u32,
}

impl Place {
    pub(crate) fn new(key: u64, region: &Region) -> Self {
        Self {
            key,
            name: label(region),
            file: region.file.path.clone(),
            line: region.line,
        }
    }

    pub fn of(profile: &Profile, key: u64) -> Option<Self> {
        let found = profile.catalog.probed().find(|it| it.0.0 == key);
        found.map(|(_, region)| Self::new(key, region))
    }

    /// The innermost region round that line. `file` is named as in the profile.
    pub fn at(profile: &Profile, file: &str, line: u32) -> Option<Self> {
        let around = profile.catalog.probed().filter(|(_, it)| {
            it.file.path == file && (it.line..=it.end_line.max(it.line)).contains(&line)
        });
        // Of those that begin on the line itself, the outermost is what a reader sees there.
        let (key, region) = around.min_by_key(|(key, it)| {
            let length = i64::from(it.end_line) - i64::from(it.line);
            let order = if it.line == line { -length } else { length };
            (line - it.line, order, it.kind, *key)
        })?;
        Some(Self::new(key.0, region))
    }

    pub fn words(&self) -> String {
        let file = base_name(&self.file);
        match self.line {
            0 => self.name.clone(),
            line => format!("{} ({file}:{line})", self.name),
        }
    }
}

impl About {
    /// What a note that is written in `view` is about: the selection, or else the moment.
    pub fn of(world: &World, view: &View) -> Self {
        let region = |place: Option<Place>| place.map(|region| Self::Region { region });
        let moment = |time_s: f64, rank| Self::Moment {
            time_s: time_s.max(0.0),
            rank,
        };
        let selected = view.selection.as_ref().and_then(|subject| match *subject {
            Subject::Region { key } => region(Place::of(&world.profile, key)),
            Subject::Line { ref file, line } => region(Place::at(&world.profile, file, line)),
            Subject::Rank { rank } => Some(Self::Rank { rank }),
            Subject::Span {
                rank,
                start_s,
                end_s,
                ..
            } => Some(moment(start_s.midpoint(end_s), Some(rank))),
            Subject::Message { from, sent_s, .. } => Some(moment(sent_s, Some(from))),
            _ => None,
        });
        let middle_s = view.range_s.map(|[from_s, to_s]| from_s.midpoint(to_s));
        let time_s = view.moment_s.or(middle_s).unwrap_or(world.end_s);
        selected.unwrap_or_else(|| moment(time_s, view.rank))
    }

    /// A finding, with its `file` and `line` as `analyze` gives them.
    pub fn finding(
        profile: &Profile,
        [property, title]: [&str; 2],
        at: Option<(&str, u32)>,
    ) -> Self {
        Self::Finding {
            property: property.to_owned(),
            title: title.to_owned(),
            region: at.and_then(|(file, line)| Place::at(profile, file, line)),
        }
    }

    pub fn region(&self) -> Option<&Place> {
        match self {
            Self::Region { region } => Some(region),
            Self::Finding { region, .. } => region.as_ref(),
            Self::Rank { .. } | Self::Moment { .. } => None,
        }
    }

    pub fn rank(&self) -> Option<u32> {
        match *self {
            Self::Rank { rank } => Some(rank),
            Self::Moment { rank, .. } => rank,
            Self::Region { .. } | Self::Finding { .. } => None,
        }
    }

    /// What is selected to show it.
    pub fn subject(&self) -> Option<Subject> {
        let region = self.region().map(|it| Subject::Region { key: it.key });
        region.or(self.rank().map(|rank| Subject::Rank { rank }))
    }

    /// Such as "rank 3 at 1.20 s".
    pub fn words(&self) -> String {
        match self {
            Self::Region { region } => region.words(),
            Self::Rank { rank } => format!("rank {rank}"),
            Self::Moment { time_s, rank } => match rank {
                Some(rank) => format!("rank {rank} at {}", seconds(*time_s)),
                None => format!("the run at {}", seconds(*time_s)),
            },
            Self::Finding { title, region, .. } => match region {
                Some(region) => format!("{title} in {}", region.words()),
                None => title.clone(),
            },
        }
    }
}
