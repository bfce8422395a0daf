//! Finds out whether a command will start processes on other hosts.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pilothouse_format::paths::{base_name, is_executable};

use super::{addresses, host_list};
use crate::script;

const LAUNCHERS: [&str; 6] = ["mpirun", "mpiexec", "orterun", "prterun", "srun", "salloc"];
const LIST_OPTIONS: [&str; 6] = ["H", "host", "hosts", "hostlist", "w", "nodelist"];
const FILE_OPTIONS: [&str; 8] = [
    "hostfile",
    "machinefile",
    "default-hostfile",
    "f",
    "F",
    "nodefile",
    "rf",
    "rankfile",
];
const PAIR_OPTIONS: [&str; 6] = ["mca", "gmca", "prtemca", "pmixmca", "env", "genv"];
const FLAGS: [&str; 6] = [
    "oversubscribe",
    "allow-run-as-root",
    "tag-output",
    "l",
    "q",
    "v",
];
const LIST_VARIABLES: [&str; 3] = ["SLURM_JOB_NODELIST", "SLURM_NODELIST", "LSB_HOSTS"];
const FILE_VARIABLES: [&str; 4] = [
    "HYDRA_HOST_FILE",
    "OMPI_MCA_orte_default_hostfile",
    "PBS_NODEFILE",
    "PE_HOSTFILE",
];

#[derive(Debug, Default, PartialEq)]
pub struct Reach {
    /// Those other than this one that are named.
    pub hosts: BTreeSet<String>,
    /// Hosts will be chosen whose names are not known.
    pub has_unnamed: bool,
}

impl Reach {
    pub fn of(command: &[OsString]) -> Self {
        let (mut reach, is_allocated) = (Self::default(), env::var_os("SLURM_JOB_ID").is_some());
        for words in script::commands(command) {
            let part = Self::of_words(&words, is_allocated);
            reach.hosts.extend(part.hosts);
            reach.has_unnamed |= part.has_unnamed;
        }
        if reach.hosts.is_empty() {
            let lists = LIST_VARIABLES.iter().flat_map(env::var);
            reach
                .hosts
                .extend(lists.flat_map(|list| host_list::names(&list)));
            let files = FILE_VARIABLES.iter().flat_map(env::var_os);
            reach.hosts.extend(
                files
                    .flat_map(|file| host_list::in_file(file.as_ref()))
                    .flatten(),
            );
        }
        reach.hosts.retain(|name| !addresses::is_this_host(name));
        reach
    }

    pub fn leaves_this_host(&self) -> bool {
        self.has_unnamed || !self.hosts.is_empty()
    }

    fn of_words(words: &[String], is_allocated: bool) -> Self {
        let (mut reach, mut is_option, mut has_launcher) = (Self::default(), false, false);
        let (mut words, mut previous) = (words.iter(), "");
        while let Some(word) = words.next() {
            let option = word
                .strip_prefix('-')
                .map(|rest| rest.trim_start_matches('-'));
            match option.filter(|_| is_option) {
                None if !is_option && is_launcher(word) => {
                    (is_option, has_launcher) = (true, true);
                    reach.has_unnamed |= program(word).starts_with('s') && !is_allocated;
                }
                None if word == ":" => is_option = has_launcher,
                None => is_option = is_option && !is_the_program(word, previous),
                Some(option) => {
                    let (name, attached) = option.split_once('=').unzip();
                    let name = name.unwrap_or(option);
                    let mut value = || attached.or_else(|| words.next().map(String::as_str));
                    previous = "";
                    if LIST_OPTIONS.contains(&name) {
                        reach.add(value().map(host_list::names));
                    } else if FILE_OPTIONS.contains(&name) {
                        reach.add(value().and_then(|file| host_list::in_file(file.as_ref())));
                    } else if PAIR_OPTIONS.contains(&name) {
                        if value().is_some_and(|key| !key.contains('=')) {
                            value();
                        }
                    } else if attached.is_none() && !FLAGS.contains(&name) {
                        previous = name;
                    }
                    continue;
                }
            }
            previous = "";
        }
        reach
    }

    /// A shell has yet to work out some names.
    fn add(&mut self, names: Option<Vec<String>>) {
        match names.filter(|names| !names.iter().any(|name| name.contains(['$', '`']))) {
            Some(names) => self.hosts.extend(names),
            None => self.has_unnamed = true,
        }
    }
}

/// Without its folder, and an ending such as `.openmpi`.
fn program(word: &str) -> &str {
    let file = base_name(word);
    file.split('.').next().unwrap_or(file)
}

pub fn is_launcher(word: &str) -> bool {
    LAUNCHERS.contains(&program(word))
}

/// How many of a command's arguments come before the program that its launcher starts.
pub fn before_the_program(arguments: &[OsString]) -> usize {
    let words = Vec::from_iter(arguments.iter().map(|word| word.to_string_lossy()));
    let option = |at: Option<usize>| Some(words[at?].strip_prefix('-')?.trim_start_matches('-'));
    let is_program = |&at: &usize| {
        let [before, previous] = [2, 1].map(|back| option(at.checked_sub(back)));
        let previous = previous.filter(|it| !it.contains('=') && !FLAGS.contains(it));
        !before.is_some_and(|it| PAIR_OPTIONS.contains(&it) && !words[at - 1].contains('='))
            && is_the_program(&words[at], previous.unwrap_or(""))
    };
    let launcher = words.iter().rposition(|word| is_launcher(word));
    let mut places = launcher.map_or(0, |at| at + 1)..words.len();
    places.find(is_program).unwrap_or(words.len())
}

/// After the program, options are its own. `previous` is an option whose value the word may be.
fn is_the_program(word: &str, previous: &str) -> bool {
    let takes_a_program = ["exec", "agent", "log"]
        .iter()
        .any(|end| previous.ends_with(end));
    (previous.is_empty() || word.contains('/') && !takes_a_program) && find(word.as_ref()).is_some()
}

/// The program that a launcher would start: Open MPI and Slurm also look in the working folder.
pub fn find(program: &Path) -> Option<PathBuf> {
    let is_bare = !program.as_os_str().as_encoded_bytes().contains(&b'/');
    let search = env::var_os("PATH").filter(|_| is_bare);
    let folders = search.iter().flat_map(env::split_paths).chain([".".into()]);
    folders
        .map(|folder| Path::new(".").join(folder).join(program))
        .find(|path| is_executable(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_launchers_own_options_name_hosts() {
        for (command, hosts, has_unnamed) in [
            ("mpirun -n 2 /bin/sh -H a", "", false),
            ("/bin/sh -H a", "", false),
            (
                "mpirun.openmpi --mca plm_rsh_agent /bin/sh -H a:2,b sh -host c",
                "a b",
                false,
            ),
            (
                "env A=1 mpiexec -launcher sh -launcher-exec /bin/sh -hosts a sh",
                "a",
                false,
            ),
            ("mpirun --oversubscribe sh -f x : --host=b sh", "b", false),
            ("sh -c mpirun\t-H\t'a,b'\tsh", "a b", false),
            ("mpirun -H $NODES sh", "", true),
            ("mpirun --hostfile /dev/stdin sh", "", true),
            ("srun -N 2 sh", "", true),
        ] {
            let command: Vec<OsString> = command.split(' ').map(Into::into).collect();
            let hosts = hosts.split_whitespace().map(Into::into).collect();
            assert_eq!(
                Reach::of_words(&script::commands(&command)[0], false),
                Reach { hosts, has_unnamed }
            );
        }
    }

    #[test]
    fn a_program_keeps_its_own_options() {
        for (arguments, before) in [
            ("-hosts a,b /bin/sh --launcher-exec x", 2),
            ("-launcher sh -launcher-exec /bin/sh sh --bootstrap 9", 4),
            ("--mca plm sh --mca orte_fork_agent /bin/sh -q sh", 7),
            ("9 env srun --task-prolog=x sh --task-prolog y", 4),
            ("-n 2 elsewhere", 3),
        ] {
            let words = Vec::from_iter(arguments.split(' ').map(OsString::from));
            assert_eq!(before_the_program(&words), before, "{arguments}");
        }
    }
}
