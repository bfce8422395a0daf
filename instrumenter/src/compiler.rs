//! The user's compiler: where it is, what it is, and running it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use pilothouse_format::paths::is_executable;
use serde::{Deserialize, Serialize};

use crate::{Error, cache, interrupt, response_file, shims};

/// Set for all that the wrapper starts, so that `mpicc` calling `gcc` is not wrapped again.
pub const INSIDE: &str = "PILOTHOUSE_INSIDE";

/// A folder with a file of this name holds shims.
pub const SHIM_MARKER: &str = ".pilothouse-shims";

/// What makes an MPI wrapper run another compiler.
const CHOOSE_A_COMPILER: [&str; 9] = [
    "PATH",
    "OMPI_CC",
    "OMPI_FC",
    "OMPI_CXX",
    "MPICH_CC",
    "MPICH_FC",
    "I_MPI_CC",
    "I_MPI_F90",
    "PE_ENV",
];

/// A longer command line goes through a response file.
const MAX_COMMAND_BYTES: usize = 100_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Family {
    Gcc,
    Clang,
    #[default]
    Unknown,
}

/// What `COMPILER -v` says.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub family: Family,
    pub major_version: u32,
    pub target: String,
    /// It compiles `.c` files as C++.
    pub cxx: bool,
}

impl Identity {
    fn parse(name: &str, banner: &str) -> Self {
        let mut identity = Self {
            cxx: name.contains("++") || name.contains("cxx") || name.ends_with("CC"),
            ..Self::default()
        };
        for line in banner.lines() {
            let gcc = line.strip_prefix("gcc version ").zip(Some(Family::Gcc));
            let clang = line.split_once("clang version ");
            let clang = clang.map(|(_, version)| (version, Family::Clang));
            if let Some((version, family)) = gcc.or(clang) {
                identity.family = family;
                let major = version.split('.').next().unwrap_or_default();
                identity.major_version = major.parse().unwrap_or(0);
            } else if let Some(target) = line.strip_prefix("Target: ") {
                target.trim().clone_into(&mut identity.target);
            } else if let Some(driver) = line.strip_prefix("COLLECT_GCC=") {
                identity.cxx |= driver.rsplit('/').next().is_some_and(|n| n.contains("++"));
            }
        }
        identity
    }
}

#[derive(Clone, Debug)]
pub struct Compiler {
    location: PathBuf,
    environment: Vec<(&'static str, OsString)>,
    directory: Option<PathBuf>,
}

impl Compiler {
    pub fn find(program: &OsStr) -> Result<Self, Error> {
        let folders = path_without_shims();
        let location = if program.as_encoded_bytes().contains(&b'/') {
            Some(PathBuf::from(program))
        } else {
            let mut places = folders.iter().map(|folder| folder.join(program));
            places.find(|place| is_executable(place))
        };
        let location = location.ok_or_else(|| Error::Start {
            program: program.into(),
            cause: std::io::Error::from_raw_os_error(libc::ENOENT),
        })?;
        let mut environment = vec![(INSIDE, "1".into())];
        environment.extend(env::join_paths(folders).map(|path| ("PATH", path)));
        Ok(Self {
            location,
            environment,
            directory: None,
        })
    }

    /// The first of these that is on `PATH`.
    pub fn first_of(names: &[&str]) -> Option<Self> {
        names.iter().find_map(|name| Self::find(name.as_ref()).ok())
    }

    pub fn exists_from(&self, directory: &Path) -> bool {
        is_executable(&directory.join(&self.location))
    }

    /// For when its messages are read and not shown.
    pub fn in_english(mut self) -> Self {
        self.environment.push(("LC_ALL", "C".into()));
        self
    }

    pub fn in_directory(mut self, directory: &Path) -> Self {
        self.directory = Some(directory.to_owned());
        self
    }

    /// Makes `pilothouse.h` findable. The environment does that with no flag that a compiler could
    /// call unused, and a system folder stays out of `-MMD`'s dependencies.
    pub fn offer_header(&mut self) -> Result<(), Error> {
        let folder = pilothouse_probe_kit::include_folder()?;
        for name in ["C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"] {
            let value = shims::appended(name, folder.as_os_str());
            self.environment.push((name, value));
        }
        Ok(())
    }

    /// Text that changes when the compiler does.
    pub fn fingerprint(&self) -> String {
        let location = std::path::absolute(&self.location).unwrap_or_default();
        let choices = CHOOSE_A_COMPILER.map(env::var_os);
        format!("{}{choices:?}", cache::stamp(&location))
    }

    pub fn identify(&self) -> Result<Identity, Error> {
        let path = cache::file("compiler.json", self.fingerprint().as_bytes(), || {
            let said = self.finish(self.start(self.command().arg("-v").env("LC_ALL", "C"))?)?;
            if said.status.code().is_none() {
                return Err(Error::Interrupted);
            }
            let banner = [said.stdout, said.stderr].join(&b'\n');
            let name = self.location.file_name().unwrap_or_default();
            let identity =
                Identity::parse(&name.to_string_lossy(), &String::from_utf8_lossy(&banner));
            Ok(serde_json::to_vec(&identity).expect("an identity is plain data"))
        })?;
        let text = fs::read(&path).map_err(Error::at(&path))?;
        Ok(serde_json::from_slice(&text).unwrap_or_default())
    }

    /// The cached file `product`, which compiling `source` as `name` with `flags` writes. `None` if
    /// this compiler cannot make it.
    pub fn product(
        &self,
        name: &str,
        source: &str,
        flags: &[&str],
        product: &str,
    ) -> Result<Option<PathBuf>, Error> {
        let mut failed = false;
        let made = cache::file(product, (self.fingerprint() + source).as_bytes(), || {
            let scratch = crate::scratch::folder()?;
            let (file, product) = (scratch.path().join(name), scratch.path().join(product));
            fs::write(&file, source).map_err(Error::at(&file))?;
            let mut compiler = self.clone().in_directory(scratch.path());
            compiler.location = std::path::absolute(&self.location).unwrap_or_default();
            let words: Vec<OsString> = flags.iter().chain([&name]).map(Into::into).collect();
            compiler.run(&words)?;
            failed = !product.exists();
            fs::read(&product).map_err(Error::at(&product))
        });
        if failed { Ok(None) } else { made.map(Some) }
    }

    /// The compiler, or another program in the compiler's environment.
    pub fn command_for(&self, program: &OsStr) -> Command {
        let mut command = Command::new(program);
        command.envs(self.environment.iter().cloned());
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        command
    }

    pub fn command(&self) -> Command {
        self.command_for(self.location.as_os_str())
    }

    /// Runs the compiler to its end, and keeps what it prints.
    pub fn run(&self, words: &[OsString]) -> Result<Output, Error> {
        let mut command = self.command();
        if words.iter().map(|word| word.len() + 1).sum::<usize>() <= MAX_COMMAND_BYTES {
            return self.finish(self.start(command.args(words))?);
        }
        let scratch = crate::scratch::folder()?;
        let file = scratch.path().join("arguments");
        fs::write(&file, response_file::join(words)).map_err(Error::at(&file))?;
        let mut word = OsString::from("@");
        word.push(file);
        self.finish(self.start(command.arg(word))?)
    }

    fn start(&self, command: &mut Command) -> Result<Child, Error> {
        if interrupt::is_pending() {
            return Err(Error::Interrupted);
        }
        command.stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().map_err(|cause| Error::Start {
            program: self.location.clone(),
            cause,
        })
    }

    fn finish(&self, child: Child) -> Result<Output, Error> {
        let output = interrupt::watching(child.id(), || child.wait_with_output());
        if interrupt::is_pending() {
            return Err(Error::Interrupted);
        }
        output.map_err(Error::at(&self.location))
    }
}

pub fn path_without_shims() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    let folders = env::split_paths(&path).filter(|folder| !folder.join(SHIM_MARKER).exists());
    folders.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn banners_tell_compilers_apart() {
        let gcc = Identity::parse("mpicc", "Target: x86_64-linux-gnu\ngcc version 12.2.0 (D)");
        assert_eq!((gcc.family, gcc.major_version), (Family::Gcc, 12));
        assert_eq!((gcc.target.as_str(), gcc.cxx), ("x86_64-linux-gnu", false));
        let clang = Identity::parse("clang++", "Debian clang version 14.0.6");
        assert_eq!((clang.family, clang.cxx), (Family::Clang, true));
        let intel = Identity::parse("icc", "icc version 19.1 (gcc version 8.3.0 compatibility)");
        assert_eq!(intel.family, Family::Unknown);
        assert!(Identity::parse("mine", "COLLECT_GCC=/usr/bin/g++").cxx);
    }
}
