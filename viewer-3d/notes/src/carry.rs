//! Takes the notes on regions from one run to a later one.

use std::collections::{BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use pilothouse_format::records::Record;
use pilothouse_format::run::{is_run, read_records};

use crate::code::Code;
use crate::matching::{Match, follow};
use crate::{About, Carried, Error, Id, Lost, Medium, Note, Store, folder};

/// Of the runs beside a run that have notes, so many of the latest are looked at.
const MOST_NEIGHBOURS: usize = 8;

/// What became of one note.
#[derive(Clone, Debug)]
pub struct Journey {
    /// As it is in the earlier run.
    pub note: Note,
    pub from: PathBuf,
    /// As it is in the later one.
    pub outcome: Result<Note, Lost>,
}

/// The notes of `run` that could go to a run that has, or has had, those that are `known`.
fn travellers(run: &Path, known: &BTreeSet<Id>) -> Vec<Note> {
    let mut notes = Store::of(run).read().notes;
    notes.retain(|it| it.about.region().is_some() && !known.contains(&it.id));
    notes
}

/// Copies those notes of `from` to `to` whose regions are found there. It passes over those that `to`
/// has or has had, and those on ranks and moments, which belong to their run.
pub fn carry(from: &Path, to: &Path, is_trial: bool) -> Result<Vec<Journey>, Error> {
    let (earlier, later) = (Code::read(from)?, Code::read(to)?);
    let notes = travellers(from, &Store::of(to).ids()).into_iter();
    let journeys = Vec::from_iter(notes.map(|note| journey(note, from, &earlier, &later)));
    for journey in journeys.iter().filter(|_| !is_trial) {
        deliver(journey, to)?;
    }
    Ok(journeys)
}

/// [Carries](carry) notes from the earlier runs of the same program that lie beside `run`, unless
/// `PILOTHOUSE_CARRY` is `off`. Nobody has asked for it, so it touches only this user's own runs, and
/// takes no note to where more people could read it.
pub fn inherit(run: &Path) -> Result<Vec<Journey>, Error> {
    let is_off = std::env::var_os("PILOTHOUSE_CARRY").is_some_and(|it| it == "off");
    let mut known = Store::of(run).ids();
    let neighbours = (!is_off).then(|| neighbours(run)).flatten();
    let neighbours = neighbours.unwrap_or_default();
    if neighbours
        .iter()
        .all(|it| travellers(it, &known).is_empty())
    {
        return Ok(Vec::new());
    }
    let later = Code::read(run)?;
    let mut journeys = Vec::new();
    // The latest comes first: its code is the nearest, and what was removed there stays removed.
    for from in neighbours {
        let Some(earlier) = Code::read(&from).ok().filter(|it| precedes(it, &later)) else {
            continue;
        };
        for note in travellers(&from, &known) {
            let journey = journey(note, &from, &earlier, &later);
            deliver(&journey, run)?;
            journeys.push(journey);
        }
        known.extend(Store::of(&from).ids());
    }
    Ok(journeys)
}

fn neighbours(run: &Path) -> Option<Vec<PathBuf>> {
    let run = run.canonicalize().ok()?;
    // A visitor's folder of notes would be one that the owner cannot write to.
    let owner = Path::new("/proc/self").metadata().ok()?.uid();
    if run.metadata().ok()?.uid() != owner {
        return None;
    }
    let open_to = readers(&run);
    let others = run.parent()?.read_dir().ok()?.flatten();
    let mut others = Vec::from_iter(others.filter_map(|entry| {
        let path = Some(entry.path()).filter(|it| *it != run && it.join(folder::NAME).exists())?;
        // This does not follow a link.
        let facts = entry.metadata().ok()?;
        let is_own = facts.is_dir() && facts.uid() == owner && is_run(&path);
        let is_as_open = open_to & !readers(&path) == 0;
        (is_own && is_as_open).then(|| (started_unix_s(&path), path))
    }));
    let own_s = started_unix_s(&run);
    others.retain(|it| it.0 < own_s);
    others.sort_by(|a, b| b.0.total_cmp(&a.0));
    Some(
        others
            .into_iter()
            .take(MOST_NEIGHBOURS)
            .map(|it| it.1)
            .collect(),
    )
}

/// The bits of a mode for those who can reach the run's notes, of its group and of all others.
fn readers(run: &Path) -> u32 {
    let folders = [run.to_owned(), run.join(folder::NAME)];
    let facts = folders.iter().filter_map(|it| it.metadata().ok());
    facts.fold(0o011, |bits, it| bits & it.mode())
}

fn started_unix_s(run: &Path) -> f64 {
    let mut started = f64::NAN;
    let _ = read_records(
        run,
        |kind| kind == "run",
        |record| {
            if let Record::Run(run) = record {
                started = run.started_unix_s;
            }
        },
    );
    started
}

/// Many programs are called `a.out` and have a `main`, so more must agree.
fn precedes(earlier: &Code, later: &Code) -> bool {
    let [old, new] = [earlier, later]
        .map(|code| HashSet::<_>::from_iter(code.procedures().map(|it| &it.1.name)));
    earlier.profile.run.directory == later.profile.run.directory
        && earlier.profile.program() == later.profile.program()
        && 2 * old.intersection(&new).count() >= old.len()
}

fn journey(note: Note, from: &Path, earlier: &Code, later: &Code) -> Journey {
    let key = note.about.region().map(|it| it.key).ok_or(Lost::Gone);
    let found = key.and_then(|key| follow(earlier, later, key));
    Journey {
        outcome: found.map(|found| arrived(&note, from, found)),
        note,
        from: from.to_owned(),
    }
}

fn arrived(old: &Note, from: &Path, found: Match) -> Note {
    let from = from.canonicalize().unwrap_or(from.to_owned());
    let mut carried = old.carried.clone().unwrap_or_else(|| Carried {
        run: from
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into(),
        was: old.about.words(),
        sureness: found.sureness,
        why: String::new(),
    });
    if found.sureness <= carried.sureness {
        (carried.sureness, carried.why) = (found.sureness, found.why);
    }
    let mut about = old.about.clone();
    match &mut about {
        About::Region { region } => *region = found.place,
        About::Finding { region, .. } => *region = Some(found.place),
        About::Rank { .. } | About::Moment { .. } => {}
    }
    Note {
        about,
        // Its keys and times are those of the other run.
        view: None,
        carried: Some(carried),
        ..old.clone()
    }
}

/// The text still arrives if a recording is damaged.
fn deliver(journey: &Journey, to: &Path) -> Result<(), Error> {
    let Ok(note) = &journey.outcome else {
        return Ok(());
    };
    let (from, mut note, mut media) = (Store::of(&journey.from), note.clone(), Vec::new());
    let named = std::mem::take(&mut note.attachments);
    let is_named = |medium: &_| named.iter().any(|it| it.medium == *medium);
    for medium in Medium::ALL.into_iter().filter(is_named) {
        if let Ok((attachment, content)) = from.attachment(note.id, medium) {
            note.attachments.push(attachment);
            media.push((medium, content));
        }
    }
    Store::of(to).put(&note, &media)
}
