use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use pilothouse_sensors::live::{Access, Client, KeyFile};
use pilothouse_sensors::relay::SiteKey;

use super::terminal::{printable, shell_word};

/// Give somebody a key to a live run of yours, take one back, or add one that you were given
///
/// Example: pilothouse key first --for ada --steer
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true))]
pub struct Args {
    /// A run directory, or the connection string of a live run
    #[arg(required_unless_present = "add")]
    run: Option<PathBuf>,

    /// Make a key for watching. The run records changes under this name
    #[arg(long = "for", value_name = "NAME", group = "what", group = "new")]
    name: Option<String>,

    /// Let the key also change actuators and switch sensors
    #[arg(long, requires = "name")]
    steer: bool,

    /// Listen for it beyond this host: on every interface, or with =ADDRESS[:PORT] on one
    #[arg(long, value_name = "ADDRESS", requires = "name", num_args = 0..=1, require_equals = true, default_missing_value = "*")]
    listen: Option<String>,

    /// The new key file [default: NAME.key, or NAME.site]
    #[arg(short, long, value_name = "FILE", requires = "new")]
    output: Option<PathBuf>,

    /// Make the key with which `pilothouse relay` adds the site of this name to the run
    #[arg(long, value_name = "NAME", group = "what", group = "new")]
    site: Option<String>,

    /// Shut out the key of this name at once
    #[arg(long, value_name = "NAME", group = "what")]
    revoke: Option<String>,

    /// Keep a key file that you were given, so that its connection string works for you
    #[arg(long, value_name = "FILE", group = "what", conflicts_with = "run")]
    add: Option<PathBuf>,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let run = args.run.unwrap_or_default();
    let said = if let Some(file) = args.add {
        add(&file).with_context(|| format!("cannot add the key file {}", file.display()))?
    } else if let Some(name) = args.revoke {
        Client::connect(&run)?.revoke(&name)?;
        format!("The key `{}` no longer works.", printable(&name))
    } else if let Some(site) = args.site {
        let file = new_file(args.output, &site, "site")?;
        let key = SiteKey::new(Client::connect(&run)?.key(), &site)?;
        (key.write(&file)).with_context(|| format!("cannot write {}", file.display()))?;
        let file = shell_word(&file.to_string_lossy());
        format!(
            "Take {file} to the site by a private way. It connects to {}. There, type:\n  \
             pilothouse relay {file} -- CMD",
            key.endpoints().join(" or ")
        )
    } else {
        let name = args.name.unwrap_or_default();
        let file = new_file(args.output, &name, "key")?;
        let access = if args.steer {
            Access::Steer
        } else {
            Access::Watch
        };
        let mut client = Client::connect(&run)?;
        let key = client.grant(&name, access, args.listen)?;
        if let Err(error) = key.write(&file) {
            client.revoke(&name)?;
            return Err(error).context(format!("cannot write {}", file.display()));
        }
        let file = shell_word(&file.to_string_lossy());
        format!(
            "Hand {file} over by a private way. It connects to {}. Its holder types:\n  \
             pilothouse key --add {file}\n  pilothouse watch {}",
            key.endpoints.join(" or "),
            key.connection
        )
    };
    writeln!(io::stdout(), "{said}")?;
    Ok(ExitCode::SUCCESS)
}

fn new_file(given: Option<PathBuf>, name: &str, extension: &str) -> anyhow::Result<PathBuf> {
    let file = given.unwrap_or_else(|| format!("{}.{extension}", name.replace('/', "-")).into());
    ensure!(
        file.symlink_metadata().is_err(),
        "{} already exists, and is never overwritten\n  choose another name with -o",
        file.display()
    );
    Ok(file)
}

fn add(file: &Path) -> io::Result<String> {
    // A file that came by mail or `scp` has the usual permissions.
    let given = fs::metadata(file)?;
    if given.is_file() {
        fs::set_permissions(file, fs::Permissions::from_mode(0o600))?;
    }
    let key = KeyFile::read(file);
    // A file that was named by mistake stays as it was.
    if key.is_err() && given.is_file() {
        let _ = fs::set_permissions(file, given.permissions());
    }
    let key = key?;
    key.keep()?;
    let connection = printable(&key.connection);
    Ok(format!(
        "The key is kept, and the file can go. Next: pilothouse watch {connection}"
    ))
}
