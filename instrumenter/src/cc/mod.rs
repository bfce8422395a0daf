//! `pilothouse cc`: one compiler command, with probes in each C and Fortran source that it names.

mod commands;
pub(crate) mod directives;
mod job;
pub(crate) mod messages;
mod obstacles;
mod previous;
pub(crate) mod safety_net;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output};
use std::{env, fs};

use pilothouse_format::unit::Language;
use pilothouse_plan::Select;

use crate::arguments::{Argument, Arguments, Role, Stage};
use crate::compiler::{Compiler, Family, INSIDE, Identity};
use crate::outcome::CXX;
use crate::source::SourceKind;
use crate::{Error, Outcome, fortran_module, interrupt, link, response_file};
pub(crate) use commands::SIDE_FILES;
use commands::{Commands, renamed};
use job::Job;

/// Programs that stand before the compiler. They cannot cache a temporary file, so they are used
/// only for what passes through.
const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "buildcache"];

/// How to instrument.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Overrules the rules file's `select`.
    pub select: Option<Select>,
    /// The rules file, in place of the one that would be found.
    pub rules: Option<PathBuf>,
    /// A folder that gets a copy of each probed text.
    pub keep: Option<PathBuf>,
    /// The compiler's messages are bound for a terminal.
    pub colour: bool,
}

/// What is left to do after the wrapper's work.
pub struct Wrapped {
    pub outcomes: Vec<Outcome>,
    pub end: End,
}

pub enum End {
    /// Nothing was compiled: this command is to take the process over.
    PassThrough(Command),
    /// What the plain command would have printed and returned.
    Done(Output),
}

/// How many words of `command` come before the compiler.
pub(crate) fn launcher_words(command: &[OsString]) -> usize {
    let is_launcher = |word| LAUNCHERS.iter().any(|name| Path::new(word).ends_with(name));
    usize::from(command.len() > 1 && is_launcher(&command[0]))
}

/// Does what `command`, a compiler and its arguments, would do, but with probes.
pub fn compile(command: &[OsString], settings: &Settings) -> Result<Wrapped, Error> {
    let at = launcher_words(command);
    let mut compiler = Compiler::find(&command[at])?;
    let pass_through = |compiler: &Compiler, extra: Vec<OsString>, outcomes| {
        let mut plain = match at {
            0 => compiler.command(),
            _ => compiler.command_for(&command[0]),
        };
        plain.args(&command[1..]).args(extra);
        let end = End::PassThrough(plain);
        Ok(Wrapped { outcomes, end })
    };
    let directory = env::current_dir().map_err(Error::at(Path::new(".")))?;
    let words = response_file::expand(&command[at + 1..], &directory);
    let Some(arguments) = words.map(Arguments::parse) else {
        return pass_through(&compiler, vec![], vec![]);
    };
    let is_check = |input| obstacles::is_configure_check(input, &directory);
    let is_question = arguments.inputs().all(|input| input.path() == "/dev/null");
    if env::var_os(INSIDE).is_some() || is_question || arguments.inputs().any(is_check) {
        return pass_through(&compiler, vec![], vec![]);
    }
    // With `-v`, the compiler lists its include folders, for the build system to parse.
    if !(arguments.has("-v") && arguments.stage == Stage::NoCode) {
        compiler.offer_header()?;
    }

    let identity = compiler.identify()?;
    let wrapper = Wrapper {
        compiler: &compiler,
        identity: &identity,
        arguments: &arguments,
        settings,
        directory: &directory,
    };
    let module_flags = wrapper.module_flags()?;
    if arguments.stage == Stage::NoCode {
        return pass_through(&compiler, module_flags, vec![]);
    }
    if let Some(reason) = obstacles::foreign_target(&identity, &arguments) {
        return pass_through(&compiler, module_flags, wrapper.all_unchanged(&reason));
    }
    let obstacle = wrapper.obstacle();
    if obstacle.is_some() || wrapper.sources().next().is_none() {
        let mut outcomes = obstacle.map_or(vec![], |reason| wrapper.all_unchanged(reason));
        outcomes.extend(wrapper.cxx_outcomes());
        let extra = [module_flags, wrapper.link_flags()?].concat();
        return pass_through(&compiler, extra, outcomes);
    }
    let _signals = interrupt::Deferred::start();
    let scratch = crate::scratch::folder()?;
    wrapper.run(scratch.path(), &module_flags)
}

struct Wrapper<'a> {
    compiler: &'a Compiler,
    identity: &'a Identity,
    arguments: &'a Arguments,
    settings: &'a Settings,
    directory: &'a Path,
}

impl Wrapper<'_> {
    fn kind_of(&self, input: &Argument) -> Option<SourceKind> {
        let is_cxx = |kind: &SourceKind| {
            self.identity.cxx && kind.language == Language::C && input.language().is_none()
        };
        input.source_kind().filter(|kind| !is_cxx(kind))
    }

    fn sources(&self) -> impl Iterator<Item = (&Argument, SourceKind)> {
        let inputs = self.arguments.inputs();
        inputs.filter_map(|input| Some((input, self.kind_of(input)?)))
    }

    /// Why the command cannot be taken apart into one compile for each source.
    fn obstacle(&self) -> Option<&'static str> {
        let arguments = self.arguments;
        let output = arguments.output();
        let is_stream = |path: &Path| path == "-" || (path.exists() && !path.is_file());
        let is_output = |input: &Argument| {
            let output = output.as_ref().and_then(|path| path.canonicalize().ok());
            output.is_some() && input.path().canonicalize().ok() == output
        };
        let several = arguments.inputs().count() > 1;
        let side_files = arguments.has("--coverage -ftest-coverage -fprofile-arcs -gsplit-dwarf*");
        let names_them = self.identity.family == Family::Gcc && self.identity.major_version >= 11;
        if arguments.inputs().any(|input| is_stream(input.path())) {
            Some("the source can be read only once")
        } else if output.as_deref().is_some_and(is_stream) {
            Some("the output is not a file")
        } else if arguments.inputs().any(is_output) {
            Some("the output is also an input")
        } else if arguments.stage != Stage::Link {
            (several && output.is_some()).then_some("one output is named for several inputs")
        } else if arguments.has("-save-temps* --save-temps*") {
            Some("it was compiled with -save-temps")
        } else if side_files && !names_them {
            Some("with this compiler, coverage and split debug files need a separate -c step")
        } else {
            None
        }
    }

    fn unchanged(&self, source: &Argument, reason: &str) -> Outcome {
        Outcome {
            file: source.path().to_string_lossy().into_owned(),
            directory: self.directory.to_string_lossy().into_owned(),
            unchanged: Some(reason.to_owned()),
            ..Outcome::default()
        }
    }

    fn all_unchanged(&self, reason: &str) -> Vec<Outcome> {
        let sources = self.sources();
        sources.map(|it| self.unchanged(it.0, reason)).collect()
    }

    fn cxx_outcomes(&self) -> Vec<Outcome> {
        let is_cxx = |input: &&Argument| match input.language() {
            Some(language) => language == "c++",
            None => match input.path().extension().and_then(OsStr::to_str) {
                Some("cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CPP") => true,
                suffix => suffix == Some("c") && self.identity.cxx,
            },
        };
        let files = self.arguments.inputs().filter(is_cxx);
        files.map(|it| self.unchanged(it, CXX)).collect()
    }

    /// What makes `use pilothouse` work.
    fn module_flags(&self) -> Result<Vec<OsString>, Error> {
        let is_fortran = |(_, kind): (_, SourceKind)| kind.language == Language::Fortran;
        if self.identity.family != Family::Gcc || !self.sources().any(is_fortran) {
            return Ok(Vec::new());
        }
        let folder = fortran_module::folder(self.compiler)?;
        Ok(folder.map_or(vec![], |folder| vec!["-I".into(), folder.into()]))
    }

    /// What a link needs so that its program can find the runtime.
    fn link_flags(&self) -> Result<Vec<OsString>, Error> {
        let arguments = self.arguments;
        if arguments.stage != Stage::Link || arguments.has("-r -nostdlib -nodefaultlibs -nolibc") {
            return Ok(Vec::new());
        }
        link::flags(arguments.has("-static --static -static-pie") && !arguments.has("-shared"))
    }

    /// Flags that go before the user's.
    fn first_flags(&self) -> Vec<OsString> {
        let mut words = Vec::new();
        if self.settings.colour {
            words.push("-fdiagnostics-color=always".into());
        }
        // Each half of a command that compiles and links leaves the other half's flags unused.
        if self.identity.family == Family::Clang && self.arguments.stage == Stage::Link {
            words.push("-Qunused-arguments".into());
        }
        words
    }

    fn run(&self, scratch: &Path, module_flags: &[OsString]) -> Result<Wrapped, Error> {
        let arguments = self.arguments;
        let mut all = Output {
            status: ExitStatus::default(),
            stdout: Vec::new(),
            stderr: Vec::new(),
        };
        let mut outcomes = self.cxx_outcomes();
        let mut objects = Vec::new();
        for (index, source) in arguments.inputs().enumerate() {
            let scratch = scratch.join(index.to_string());
            let own_name = |suffix| arguments.output().unwrap_or(renamed(source.path(), suffix));
            let mut commands = Commands {
                identity: self.identity,
                arguments,
                source,
                output: match arguments.stage {
                    Stage::Link => scratch.join(renamed(source.path(), ".o")),
                    Stage::Assembly => own_name(".s"),
                    _ => own_name(".o"),
                },
                first: self.first_flags(),
                last: Vec::new(),
            };
            let Some(kind) = self.kind_of(source) else {
                if arguments.stage != Stage::Link {
                    append(&mut all, self.compiler.run(&commands.plain())?);
                }
                continue;
            };
            if kind.language == Language::Fortran {
                commands.last = module_flags.to_vec();
            }
            fs::create_dir(&scratch).map_err(Error::at(&scratch))?;
            objects.push(commands.output.clone());
            let job = Job {
                compiler: self.compiler,
                settings: self.settings,
                commands,
                kind,
                directory: self.directory,
                scratch,
            };
            let (said, outcome) = job.run()?;
            append(&mut all, said);
            outcomes.extend(outcome);
        }
        if arguments.stage == Stage::Link && all.status.success() {
            let linked = self.compiler.run(&self.link_command(objects)?)?;
            if !linked.status.success()
                && let Some(plain) = self.link_plain(&linked, module_flags)?
            {
                return Ok(plain);
            }
            append(&mut all, linked);
        }
        let end = End::Done(all);
        Ok(Wrapped { outcomes, end })
    }

    /// The user's command, with each source's object in its place.
    fn link_command(&self, objects: Vec<PathBuf>) -> Result<Vec<OsString>, Error> {
        let mut objects = objects.into_iter();
        let mut words = self.first_flags();
        let mut language = None;
        for argument in &self.arguments.list {
            let object = self.kind_of(argument).and_then(|_| objects.next());
            if argument.is_input() {
                let wanted = argument.language().filter(|_| object.is_none());
                if wanted != language {
                    language = wanted;
                    words.extend(["-x".into(), wanted.unwrap_or(OsStr::new("none")).into()]);
                }
            }
            match object {
                Some(object) => words.push(object.into()),
                None if argument.role == Role::Language => {}
                None => words.extend(argument.words.iter().cloned()),
            }
        }
        words.extend(self.link_flags()?);
        Ok(words)
    }

    /// The safety net for a link: a probe can keep alive a call that the optimiser would have
    /// removed, of a procedure that exists nowhere.
    fn link_plain(&self, failed: &Output, extra: &[OsString]) -> Result<Option<Wrapped>, Error> {
        let own = self.arguments.list.iter().flat_map(|a| a.words.clone());
        let words: Vec<OsString> = own.chain(extra.iter().cloned()).collect();
        let said = self.compiler.run(&words)?;
        let (message, _) = messages::first_error(&failed.stderr);
        let outcomes = self.all_unchanged(&format!("the linker rejected them ({message})"));
        Ok(said.status.success().then(|| Wrapped {
            outcomes: outcomes.into_iter().map(Outcome::into_fault).collect(),
            end: End::Done(said),
        }))
    }
}

fn append(all: &mut Output, next: Output) {
    all.stdout.extend(next.stdout);
    // The driver complains of a bad flag once, not once for each source.
    if next.status.success() || all.status.success() || all.stderr != next.stderr {
        all.stderr.extend(next.stderr);
    }
    if all.status.success() {
        all.status = next.status;
    }
}
