//! A rough reading of the shell scripts that a command names, to see what it is going to start.
//! Nothing is run, so all branches count, and what only a shell can work out keeps its `$`.

use std::collections::HashMap;
use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use pilothouse_format::paths::base_name;

use crate::hosts::launcher;

const SHELLS: [&str; 10] = [
    "sh", "bash", "dash", "ash", "ksh", "zsh", "csh", "tcsh", "source", ".",
];
const MOST_SCRIPTS: usize = 16;
/// Of a script, and of a line once its variables are replaced.
const MOST_BYTES: usize = 256 << 10;
/// Of a command, since it may name thousands of files.
pub const MOST_WORDS: usize = 64;

/// The words of `command`, and then those of each command in the scripts that it names, and in those
/// that they name.
pub fn commands(command: &[OsString]) -> Vec<Vec<String>> {
    let (words, mut reader) = (words(command), Reader::default());
    reader.follow(&words);
    [words].into_iter().chain(reader.commands).collect()
}

/// With the text after a shell's `-c` taken apart.
fn words(command: &[OsString]) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for word in command.iter().map(|word| word.to_string_lossy()) {
        if words
            .last()
            .is_some_and(|last| last.starts_with('-') && last.ends_with('c'))
        {
            let parts =
                word.split(|letter: char| letter.is_whitespace() || ";&|()".contains(letter));
            let parts = parts.filter(|part| !part.is_empty());
            words.extend(parts.map(|part| part.replace(['"', '\''], "")));
        } else {
            words.push(word.into_owned());
        }
    }
    words
}

#[derive(Default)]
struct Reader {
    seen: Vec<PathBuf>,
    variables: HashMap<String, String>,
    commands: Vec<Vec<String>>,
}

impl Reader {
    fn follow(&mut self, command: &[String]) {
        let mut has_shell = false;
        let words = command.iter().take(MOST_WORDS);
        // A launcher may be a script itself, full of options that are not in use.
        for word in words.take_while(|word| !launcher::is_launcher(word)) {
            let path = match has_shell && Path::new(word).is_file() {
                true => Some(word.into()),
                false => launcher::find(word.as_ref()),
            };
            if let Some(path) = path.filter(|path| !self.seen.contains(path))
                && self.seen.len() < MOST_SCRIPTS
                && let Some(text) = script_at(&path, has_shell)
            {
                self.seen.push(path);
                self.read(&text);
            }
            has_shell = is_shell(word) || has_shell && word.starts_with('-');
        }
    }

    fn read(&mut self, text: &str) {
        for line in text.replace("\r\n", "\n").replace("\\\n", "").lines() {
            let line = line.trim();
            let line = line.split(" #").next().filter(|_| !line.starts_with('#'));
            let line = self.expand(line.unwrap_or_default());
            for part in line.split([';', '&', '|']).map(str::trim) {
                let bare = part.replace(['"', '\'', '(', ')'], "");
                if let Some((name, value)) = bare.trim_start_matches("export ").split_once('=')
                    && name.chars().all(is_in_name)
                {
                    self.variables.insert(name.into(), value.into());
                }
                let words: Vec<_> = bare.split_whitespace().map(String::from).collect();
                self.follow(&words);
                self.commands.push(words);
            }
        }
    }

    fn expand(&self, line: &str) -> String {
        let mut parts = line.split('$');
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let end = part.find(|letter| !is_in_name(letter));
            let (name, rest) = (part.strip_prefix('{').and_then(|it| it.split_once('}')))
                .unwrap_or(part.split_at(end.unwrap_or(part.len())));
            let name = name.trim_end_matches("[@]");
            let value = (self.variables.get(name).cloned()).or_else(|| env::var(name).ok());
            match value.filter(|value| expanded.len() + value.len() < MOST_BYTES) {
                Some(value) => expanded.extend([&value, rest]),
                None => expanded.extend(["$", part]),
            }
        }
        expanded
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn is_shell(word: &str) -> bool {
    SHELLS.contains(&base_name(word))
}

/// A file that is given to a shell, or one whose first line names a shell.
fn script_at(path: &Path, is_for_a_shell: bool) -> Option<String> {
    let (mut file, mut bytes) = (File::open(path).ok()?.take(2), Vec::new());
    file.read_to_end(&mut bytes).ok()?;
    if !is_for_a_shell && bytes != b"#!" {
        return None;
    }
    file.set_limit(MOST_BYTES as u64);
    file.read_to_end(&mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes).into_owned();
    let names_a_shell = text.lines().next()?.split_whitespace().any(is_shell);
    ((is_for_a_shell || names_a_shell) && !text.contains('\0')).then_some(text)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn scripts_give_their_commands_with_the_variables_that_are_known() {
        let folder = tempfile::tempdir().unwrap();
        let [outer, inner] = ["outer", "inner"].map(|name| folder.path().join(name));
        let (outer_name, inner_name) = (outer.display(), inner.display());
        fs::write(&inner, format!("export ON=\"-H a,b\"\r\nsh {outer_name}")).unwrap();
        let text = format!(
            "# mpirun -H c\n. {inner_name}\nRUN=(mpirun -q)\n\
             cd x && \"${{RUN[@]}}\" $ON \\\n -n $1 app # -H d\n"
        );
        fs::write(&outer, text).unwrap();
        let found = commands(&["bash".into(), "-e".into(), outer.clone().into()]);
        let lines = found.iter().map(|words| words.join(" "));
        let launches: Vec<_> = lines.filter(|line| line.starts_with("mpirun")).collect();
        assert_eq!(launches, ["mpirun -q -H a,b -n $1 app"]);
        assert_eq!(commands(&["cat".into(), outer.clone().into()]).len(), 1);
    }

    #[test]
    fn any_text_is_read_within_bounds() {
        let mut rng = fastrand::Rng::with_seed(3);
        let parts = [
            "A=$A$A", "$", "{", "}", "A", "=", "\n", "\\", " ", "#", "é", "\0", ";",
        ];
        let mut reader = Reader::default();
        reader.read(&format!("A=x\n{}", "A=$A$A\n".repeat(40)));
        assert!(reader.variables["A"].len() < 2 * MOST_BYTES);
        for _ in 0..2000 {
            let text: String = (0..rng.usize(..12))
                .filter_map(|_| rng.choice(parts))
                .collect();
            let mut reader = Reader::default();
            reader.read(&text);
            assert!(reader.commands.concat().iter().all(|it| !it.is_empty()));
        }
    }
}
