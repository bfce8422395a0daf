mod build_files;

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::Context;
use clap_complete::Shell;
use pilothouse_instrumenter::Kit;

use super::completions;
use super::terminal::printable;

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "share/bash-completion/completions/pilothouse"),
    (
        Shell::Fish,
        "share/fish/vendor_completions.d/pilothouse.fish",
    ),
    (Shell::Zsh, "share/zsh/site-functions/_pilothouse"),
];
const MANUAL: &str = "share/man/man1";

/// Install man pages, shell completions, and the files for CMake and pkg-config
///
/// With those, a program can call Pilothouse's functions without being built by `pilothouse cc`.
/// Run it again after an upgrade.
///
/// Example: pilothouse setup ~/.local
#[derive(clap::Args)]
pub struct Args {
    /// Gets the folders include, lib and share [default: the one above this program's `bin`]
    prefix: Option<PathBuf>,
    /// The compiler that will read `use pilothouse` [default: gfortran]
    #[arg(long, value_name = "COMPILER")]
    fortran: Option<OsString>,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let prefix = args.prefix.map_or_else(own_prefix, Ok)?;
    let kit = Kit::find(args.fortran.as_deref(), false)?;
    build_files::install(&kit, &prefix)?;
    for (shell, name) in COMPLETIONS {
        write(&prefix.join(name), &completions::script(shell), 0o644)?;
    }
    let mut commands = completions::public_commands();
    commands.build();
    write_manual(&commands, &prefix.join(MANUAL))?;

    let prefix = printable(&prefix.to_string_lossy());
    let mut out = io::stdout().lock();
    writeln!(out, "Installed in {prefix}:")?;
    writeln!(out, "  man pages        {MANUAL}")?;
    let folders = "share/bash-completion, share/fish, share/zsh";
    writeln!(out, "  completions      {folders}")?;
    writeln!(out, "  find_package     {}", build_files::CMAKE)?;
    writeln!(out, "  pkg-config       {}", build_files::PKG_CONFIG)?;
    if kit.module_folder.is_none() {
        writeln!(
            out,
            "The Fortran module is left out, since there is no gfortran. Name one with --fortran."
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

fn own_prefix() -> anyhow::Result<PathBuf> {
    let program = env::current_exe().context("cannot find this program")?;
    let bin = program.parent().filter(|folder| folder.ends_with("bin"));
    bin.and_then(Path::parent).map(PathBuf::from).context(
        "this program does not lie in a `bin` folder\n  \
         name the folder to install in, as in: pilothouse setup ~/.local",
    )
}

fn write_manual(command: &clap::Command, folder: &Path) -> anyhow::Result<()> {
    let source = concat!("Pilothouse ", env!("CARGO_PKG_VERSION"));
    let page = clap_mangen::Man::new(command.clone()).source(source);
    let mut text = Vec::new();
    page.render(&mut text)?;
    // What follows the options is laid out by hand.
    let text = String::from_utf8(text)?.replace(".SH EXTRA\n", ".SH NOTES\n.nf\n");
    write(&folder.join(page.get_filename()), text.as_bytes(), 0o644)?;
    (command.get_subcommands())
        .filter(|each| !each.is_hide_set())
        .try_for_each(|each| write_manual(each, folder))
}

fn write(path: &Path, content: &[u8], mode: u32) -> anyhow::Result<()> {
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        fs::write(path, content)?;
        fs::set_permissions(path, fs::Permissions::from_mode(mode))
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
