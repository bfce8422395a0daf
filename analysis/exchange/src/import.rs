//! The formats that a run can be made from. A file's content tells which it is in.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use pilothouse_format::text::without_bom;

use crate::sink::Sink;
use crate::sorter::{ROWS_HELD, Sorter};
use crate::{Error, NewRun, chrome, otf2, perfetto, sddf};

struct Importer {
    name: &'static str,
    recognises: fn(&[u8]) -> bool,
    read: fn(&mut Input, &mut Sink) -> Result<(), Error>,
}

#[rustfmt::skip]
const IMPORTERS: [Importer; 4] = [
    Importer { name: "OTF2", recognises: otf2::recognises, read: otf2::read },
    Importer { name: "SDDF", recognises: sddf::recognises, read: sddf::read },
    Importer { name: "Chrome JSON", recognises: chrome::recognises, read: chrome::read },
    Importer { name: "Perfetto", recognises: perfetto::recognises, read: perfetto::read },
];

pub struct Options {
    /// For another tool's SDDF: which name plays each of [`SDDF_ROLES`](crate::SDDF_ROLES).
    pub fields: Vec<(String, String)>,
    /// And the seconds in one unit of its times.
    pub time_unit_s: f64,
    /// How many steps are sorted in memory, at 64 bytes each. More go through a temporary file.
    pub steps_held: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            fields: Vec::new(),
            time_unit_s: 1.0,
            steps_held: ROWS_HELD,
        }
    }
}

#[derive(Debug)]
pub struct Imported {
    pub format: &'static str,
    pub processes: usize,
    pub threads: usize,
    pub events: u64,
    pub messages: u64,
    /// What was wrong with the file. The run has each as a notice.
    pub doubts: Vec<String>,
    /// What a run has no place for.
    pub remarks: Vec<String>,
}

pub(crate) struct Input<'a> {
    pub path: &'a Path,
    /// Its first bytes, and all of them: unpacked, and without a byte order mark.
    pub head: Vec<u8>,
    pub bytes: Box<dyn BufRead + 'a>,
    pub options: &'a Options,
    pub scratch: &'a Path,
    /// For a reader of other files than this one. It gets the work done, and all of it.
    pub progress: &'a dyn Fn(u64, u64),
}

impl Input<'_> {
    pub const HEAD: usize = 1 << 12;

    pub fn sorter(&self) -> Sorter {
        Sorter::new(self.scratch, self.options.steps_held)
    }
}

struct Watched<'a> {
    file: File,
    done: u64,
    all: u64,
    progress: &'a dyn Fn(u64, u64),
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.file.read(buffer)?;
        self.done += bytes as u64;
        (self.progress)(self.done, self.all);
        Ok(bytes)
    }
}

/// Makes the run `run`, in a new or empty folder, of the trace `file`. `progress` gets the work done,
/// and all of it.
pub fn import(
    file: &Path,
    run: &Path,
    options: &Options,
    progress: &mut dyn FnMut(u64, u64),
) -> Result<Imported, Error> {
    const HALF: u64 = 1000;
    NewRun::check(run)?;
    let progress = RefCell::new(progress);
    let report = |before: u64, done: u64, all: u64| {
        progress.borrow_mut()(
            before + (done / all.div_ceil(HALF).max(1)).min(HALF),
            2 * HALF,
        )
    };
    let reading = |done, all| report(0, done, all);

    let path = &if file.is_dir() {
        anchor_in(file)?
    } else {
        file.into()
    };
    let (head, bytes) = open(path, &reading).map_err(Error::reading(path))?;
    let Some(importer) = IMPORTERS
        .iter()
        .find(|importer| (importer.recognises)(&head))
    else {
        let what = match &head[..] {
            [] => "it is empty",
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "it is UTF-16; save it as UTF-8",
            _ => "its first bytes are those of no known format",
        };
        return Err(Error::content(
            path,
            format!(
                "{what}\n  a trace is an OTF2 anchor (`traces.otf2`), Chrome JSON, a Perfetto trace or ASCII SDDF"
            ),
        ));
    };
    let draft = NewRun::begin(run)?;
    let mut input = Input {
        path,
        head,
        bytes,
        options,
        scratch: draft.folder(),
        progress: &reading,
    };
    let mut sink = Sink::new(input.sorter());
    (importer.read)(&mut input, &mut sink)?;
    if sink.outline.command.is_empty() {
        sink.outline.command.push(path.display().to_string());
    }
    let processes = sink.outline.processes.iter_mut();
    for process in processes.filter(|it| it.program.is_empty()) {
        process.program = path.display().to_string();
    }
    let written = sink.write(draft.folder(), &|done, all| report(HALF, done, all));
    drop(input);
    Ok(Imported {
        format: importer.name,
        ..draft.publish(written)?
    })
}

fn anchor_in(folder: &Path) -> Result<PathBuf, Error> {
    let paths = folder
        .read_dir()
        .map_err(Error::reading(folder))?
        .flatten()
        .map(|entry| entry.path());
    match &paths
        .filter(|path| path.extension().is_some_and(|ending| ending == "otf2"))
        .collect::<Vec<_>>()[..]
    {
        [only] => Ok(only.clone()),
        [] if pilothouse_format::run::is_run(folder) => {
            Err(Error::content(folder, "it is a run already"))
        }
        _ => Err(Error::content(
            folder,
            "it is a folder, and has not exactly one `.otf2` file\n  name the trace's file",
        )),
    }
}

/// The file may be a pipe, so nothing is read twice.
fn open<'a>(
    path: &Path,
    progress: &'a dyn Fn(u64, u64),
) -> io::Result<(Vec<u8>, Box<dyn BufRead + 'a>)> {
    let file = File::open(path)?;
    let mut rest: Box<dyn Read> = Box::new(Watched {
        all: file.metadata()?.len(),
        file,
        done: 0,
        progress,
    });
    let mut head = Vec::new();
    rest.by_ref()
        .take(Input::HEAD as u64)
        .read_to_end(&mut head)?;
    if head.starts_with(&[0x1f, 0x8b]) {
        rest = Box::new(MultiGzDecoder::new(
            Cursor::new(std::mem::take(&mut head)).chain(rest),
        ));
        // What was unpacked before a failure is still good.
        if let (Err(error), true) = (
            rest.by_ref()
                .take(Input::HEAD as u64)
                .read_to_end(&mut head),
            head.is_empty(),
        ) {
            return Err(error);
        }
    }
    let head = without_bom(&head).to_vec();
    Ok((
        head.clone(),
        Box::new(BufReader::with_capacity(
            1 << 18,
            Cursor::new(head).chain(rest),
        )),
    ))
}
