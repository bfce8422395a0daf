//! An assignment in a file's own language.

use std::path::Path;

use pilothouse_format::text;

use crate::Value;
use crate::error::Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    FixedForm,
    FreeForm,
    Make,
    Shell,
    CShell,
    CMake,
    Python,
    Namelist,
    /// A file of `name = value` lines.
    Other,
}

impl Language {
    pub fn of(path: &Path, text: &str) -> Self {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
        let first_line = text.trim_start_matches('\u{feff}').lines().next();
        let interpreter = first_line
            .and_then(|it| it.strip_prefix("#!"))
            .unwrap_or_default();
        let runs = |program: &str| {
            interpreter
                .split_whitespace()
                .any(|it| it.ends_with(program))
        };
        let has_line = |starts: &dyn Fn(&str) -> bool| {
            text.lines()
                .any(|it| starts(it.trim_start_matches([' ', '\t', '\u{feff}'])))
        };
        let opens_group = |line: &str| {
            line.strip_prefix('&')
                .is_some_and(|it| it.starts_with(char::is_alphabetic))
        };
        match extension {
            "c" | "h" | "cc" | "cpp" | "cxx" | "hpp" | "hh" | "cu" => Self::C,
            "f" | "for" | "ftn" | "f77" | "fpp" => Self::FixedForm,
            "f90" | "f95" | "f03" | "f08" | "f18" => Self::FreeForm,
            _ if name == "cmakelists.txt" || extension == "cmake" => Self::CMake,
            _ if extension == "py" || interpreter.contains("python") => Self::Python,
            _ if matches!(extension, "csh" | "tcsh") || runs("csh") => Self::CShell,
            _ if runs("sh") => Self::Shell,
            "sh" | "bash" | "ksh" | "zsh" | "slurm" | "sbatch" | "pbs" | "job" => Self::Shell,
            "mk" | "mak" | "make" => Self::Make,
            _ if matches!(stem, "makefile" | "gnumakefile" | "make") => Self::Make,
            _ if matches!(extension, "nml" | "namelist") || has_line(&opens_group) => {
                Self::Namelist
            }
            _ if has_line(&|line| line.starts_with("#SBATCH") || line.starts_with("#PBS")) => {
                Self::Shell
            }
            _ => Self::Other,
        }
    }

    pub fn check_name(self, name: &str) -> Result<(), Fault> {
        let signs = match self {
            Self::C => "_.[]->*()",
            Self::FixedForm | Self::FreeForm | Self::Namelist => "_%(),:",
            Self::Shell | Self::CShell => "_",
            _ => "_.-[]",
        };
        let fits = |it: char| it.is_alphanumeric() || signs.contains(it);
        match name.chars().all(fits) && !name.starts_with(|it: char| it.is_ascii_digit()) {
            true => Ok(()),
            false => Err(Fault::new(
                format!("`{name}` is no variable's name in this file's language"),
                "name a variable, or use `substitute` to replace any text",
            )),
        }
    }

    /// In a program the value is an expression, as written. A script or a namelist gets it as text.
    pub fn assign(self, name: &str, value: &Value) -> String {
        let text = value.text();
        let is_word = !text.is_empty()
            && text
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || "_-+./,:=@%".contains(it));
        let word = if is_word {
            text.to_owned()
        } else {
            format!("'{}'", text.replace('\'', r"'\''"))
        };
        match self {
            Self::C => format!("{name} = {text};"),
            Self::Shell => format!("export {name}={word}"),
            Self::CShell => format!("setenv {name} {}", word.replace('!', r"\!")),
            Self::Make => {
                // `$()` is nothing. It keeps a last backslash from joining the next line.
                let end = if text.ends_with('\\') { "$()" } else { "" };
                format!(
                    "{name} = {}{end}",
                    text.replace('$', "$$").replace('#', r"\#")
                )
            }
            Self::CMake => {
                let text = text
                    .replace('\\', r"\\")
                    .replace('"', "\\\"")
                    .replace('$', r"\$");
                format!("set({name} \"{text}\")")
            }
            Self::Namelist if !is_namelist_constant(text) => {
                format!("{name} = '{}',", text.replace('\'', "''"))
            }
            Self::Namelist => format!("{name} = {text},"),
            Self::FixedForm | Self::FreeForm | Self::Python | Self::Other => {
                format!("{name} = {text}")
            }
        }
    }

    /// The statements that keep a variable's value in `spare`, and those that give it back.
    pub fn save_and_restore(self, name: &str, spare: &str) -> Result<[String; 2], Fault> {
        Ok(match self {
            Self::C => [
                format!("__typeof__({name}) {spare} = {name};"),
                format!("{name} = {spare};"),
            ],
            Self::FixedForm | Self::FreeForm => [
                format!("associate ({spare} => ({name}))"),
                format!("{name} = {spare}; end associate"),
            ],
            Self::Shell => [
                format!("{spare}=${{{name}+=${name}}}"),
                format!(
                    "if [ -n \"${spare}\" ]; then {name}=${{{spare}#=}}; else unset {name}; fi"
                ),
            ],
            Self::Make => [
                format!("{spare} := $({name})"),
                format!("{name} := $({spare})"),
            ],
            Self::CMake => [
                format!("set({spare} \"${{{name}}}\")"),
                format!("set({name} \"${{{spare}}}\")"),
            ],
            Self::Python => [format!("{spare} = {name}"), format!("{name} = {spare}")],
            Self::CShell | Self::Namelist | Self::Other => {
                let problem =
                    "in this kind of file, an `assign` cannot be undone at the end of a block";
                return Err(Fault::new(
                    problem,
                    "move it out of the block, or use `substitute`",
                ));
            }
        })
    }

    /// The lines that hold `statements`: one, wherever the language allows it.
    pub fn lines(self, statements: &[String], indent: &str) -> Vec<String> {
        let one = statements.join(if self == Self::C { " " } else { "; " });
        let letters: Vec<_> = one.chars().collect();
        let pieces = |width| letters.chunks(width).map(String::from_iter).enumerate();
        match self {
            Self::FixedForm => pieces(66)
                .map(|(at, it)| format!("     {}{it}", if at == 0 { ' ' } else { '&' }))
                .collect(),
            Self::FreeForm if indent.len() + letters.len() > 132 => {
                let last = letters.len().div_ceil(120) - 1;
                let sign = |is_joined| if is_joined { "&" } else { "" };
                pieces(120)
                    .map(|(at, it)| format!("{}{it}{}", sign(at > 0), sign(at < last)))
                    .collect()
            }
            Self::Make => statements.to_vec(),
            Self::CMake => statements
                .iter()
                .map(|it| format!("{indent}{it}"))
                .collect(),
            _ => vec![format!("{indent}{one}")],
        }
    }
}

fn is_namelist_constant(text: &str) -> bool {
    let is_plain = |item: &str| {
        let item = item
            .trim()
            .rsplit('*')
            .next()
            .unwrap_or_default()
            .to_lowercase();
        text::number(item.trim_matches(['(', ')'])).is_some()
            || matches!(
                item.as_str(),
                "t" | "f" | ".t." | ".f." | ".true." | ".false."
            )
    };
    let is_quoted = |quote| text.len() > 1 && text.starts_with(quote) && text.ends_with(quote);
    text.split(',').all(is_plain) || is_quoted('\'') || is_quoted('"')
}
