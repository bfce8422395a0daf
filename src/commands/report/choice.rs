//! Which regions a report shows, and in which order.

use std::cmp::Ordering;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use pilothouse_analysis::catalog::{Region, RegionKind};
use pilothouse_analysis::groups::Group;
use pilothouse_analysis::profile::{Figures, Profile, RegionUse};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum SortKey {
    Exclusive,
    Inclusive,
    Count,
    Min,
    Max,
    Name,
    Source,
}

#[derive(clap::Args, Default)]
pub struct Choice {
    /// The order of rows [default: exclusive; in the call tree, inclusive]
    #[arg(long, value_name = "KEY")]
    pub sort: Option<SortKey>,
    /// Show regions with this text in their name, procedure, module or file; may be repeated
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// Show regions of these kinds
    #[arg(long, value_delimiter = ',', value_parser = kind_parser())]
    kind: Vec<RegionKind>,
    /// The most rows in a table [default: 20; with --json, all]
    #[arg(long, value_name = "N")]
    pub top: Option<std::num::NonZeroUsize>,
    /// Show every row
    #[arg(long, conflicts_with = "top")]
    all: bool,
    /// The most levels of the call tree
    #[arg(long, value_name = "N")]
    pub depth: Option<std::num::NonZeroUsize>,
}

fn kind_parser() -> impl TypedValueParser<Value = RegionKind> {
    PossibleValuesParser::new(RegionKind::ALL.map(RegionKind::word)).try_map(|word| {
        RegionKind::ALL
            .into_iter()
            .find(|kind| kind.word() == word)
            .ok_or("no such kind")
    })
}

impl Choice {
    const ROWS: usize = 20;

    pub fn rows(&self) -> usize {
        if self.all {
            usize::MAX
        } else {
            self.top.map_or(Self::ROWS, usize::from)
        }
    }

    /// Whether the user has asked for nothing in particular, so that dull rows may be left out.
    pub fn is_overview(&self) -> bool {
        !self.all && self.filter.is_empty() && self.depth.is_none()
    }

    /// Whether only some regions are admitted.
    pub fn is_narrowed(&self) -> bool {
        !self.kind.is_empty() || !self.filter.is_empty()
    }

    /// Whether a filter's text is in `text`.
    pub fn mentions(&self, text: &str) -> bool {
        (self.filter.iter()).any(|wanted| text.to_lowercase().contains(&wanted.to_lowercase()))
    }

    /// For a row that is about up to two of the profile's regions.
    pub fn admits_either(
        &self,
        profile: &Profile,
        one: Option<usize>,
        other: Option<usize>,
    ) -> bool {
        let mut regions = one.into_iter().chain(other);
        !self.is_narrowed() || regions.any(|index| self.admits(&profile.regions[index].region))
    }

    /// Before which of the `shown` regions the time outside all regions gets its row, if it does.
    pub fn place_of_outside(&self, profile: &Profile, shown: &[usize]) -> Option<usize> {
        let is_before = |&&index: &&usize| match self.sort.unwrap_or(SortKey::Exclusive) {
            SortKey::Exclusive => profile.regions[index].figures.exclusive_s > profile.outside_s,
            SortKey::Inclusive => profile.regions[index].figures.inclusive_s > profile.outside_s,
            _ => true,
        };
        (profile.outside_s > 0.0 && !self.is_narrowed())
            .then(|| shown.iter().take_while(is_before).count())
    }

    /// `shown`, with `None` where the time outside all regions gets its row.
    pub fn with_outside(&self, profile: &Profile, shown: &[usize]) -> Vec<Option<usize>> {
        let mut rows = Vec::from_iter(shown.iter().copied().map(Some));
        if let Some(place) = self.place_of_outside(profile, shown) {
            rows.insert(place, None);
        }
        rows
    }

    pub fn admits(&self, region: &Region) -> bool {
        let (procedure, module) = (region.procedure.as_deref(), region.module.as_deref());
        let texts = [
            Some(&*region.name),
            procedure,
            module,
            Some(&region.file.path),
        ];
        (self.kind.is_empty() || self.kind.contains(&region.kind))
            && (self.filter.is_empty() || texts.iter().flatten().any(|text| self.mentions(text)))
    }

    /// The indexes of all the regions that are admitted, in order.
    pub fn regions(&self, profile: &Profile) -> Vec<usize> {
        let row = |index: usize| {
            (
                &profile.regions[index].region,
                &profile.regions[index].figures,
            )
        };
        let all = 0..profile.regions.len();
        let mut indexes: Vec<_> = all.filter(|&index| self.admits(row(index).0)).collect();
        let key = self.sort.unwrap_or(SortKey::Exclusive);
        indexes.sort_by(|&a, &b| key.compare(row(a), row(b)));
        indexes
    }

    /// The same for the regions that `group` ran.
    pub fn uses(&self, profile: &Profile, group: &Group) -> Vec<RegionUse> {
        let region = |used: &RegionUse| &profile.regions[used.region as usize].region;
        let figures = |used: &RegionUse| Figures {
            count: used.count,
            inclusive_s: used.inclusive_s,
            exclusive_s: used.exclusive_s,
            ..Figures::default()
        };
        let mut uses = group.regions(profile);
        uses.retain(|used| self.admits(region(used)));
        let key = self.sort.unwrap_or(SortKey::Exclusive);
        uses.sort_by(|a, b| key.compare((region(a), &figures(a)), (region(b), &figures(b))));
        uses
    }
}

impl SortKey {
    /// Figures fall and texts rise.
    pub fn compare(self, a: (&Region, &Figures), b: (&Region, &Figures)) -> Ordering {
        let falling = |figure: fn(&Figures) -> f64| figure(b.1).total_cmp(&figure(a.1));
        let by_source = || (&a.0.file.path, a.0.line).cmp(&(&b.0.file.path, b.0.line));
        let order = match self {
            Self::Exclusive => falling(|figures| figures.exclusive_s),
            Self::Inclusive => falling(|figures| figures.inclusive_s),
            Self::Count => b.1.count.cmp(&a.1.count),
            Self::Min => falling(|figures| figures.min_s.unwrap_or(-1.0)),
            Self::Max => falling(|figures| figures.max_s.unwrap_or(-1.0)),
            Self::Name => a.0.name.cmp(&b.0.name),
            Self::Source => Ordering::Equal,
        };
        order.then_with(by_source).then(a.0.kind.cmp(&b.0.kind))
    }
}
