//! `install` and `uninstall`: putting this binary where the Pulumi CLI looks, so that it downloads nothing.

mod home;
mod project;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

pub use semver::Version;

use crate::cli::print;
use crate::{Error, Provider, Result};
use home::{Home, Occupant, Program};

/// Whether a provider can stand in for a version that an SDK or a stack asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fit {
    /// It can.
    Good,
    /// It can, and the user should know this.
    Warn(String),
    /// It cannot, for this reason. Only `install --force` goes ahead.
    Refuse(String),
}

impl Fit {
    /// The usual rule: a provider serves its own major version, with a warning about releases newer than itself.
    pub fn by_major(own: &str, wanted: &Version) -> Fit {
        match Version::parse(own.trim_start_matches('v')) {
            Ok(own) if own.major != wanted.major => {
                Fit::Refuse(format!("this provider is {own}, another major version"))
            }
            Ok(own) if own < *wanted => Fit::Warn(format!(
                "this provider is {own}, and may lack what {wanted} added"
            )),
            _ => Fit::Good,
        }
    }
}

/// The version in the name of the plugin folder that this binary was started from, if it was started from one.
///
/// Report it as the provider's version: the CLI warns about a plugin that claims to be older than it asked for.
pub fn installed_version(name: &str) -> Option<Version> {
    let started_as = env::args_os().next().map(PathBuf::from);
    [started_as, env::current_exe().ok()]
        .into_iter()
        .flatten()
        .find_map(|path| home::version_of(path.parent()?, name))
}

#[derive(Debug, Default, PartialEq)]
struct Options {
    check: bool,
    force: bool,
    stacks: Vec<String>,
    versions: BTreeSet<Version>,
}

impl Options {
    fn parse(args: &[&str]) -> Result<Self> {
        let mut options = Self::default();
        let mut args = args.iter().copied();
        while let Some(arg) = args.next() {
            match arg {
                "--check" => options.check = true,
                "--force" => options.force = true,
                "--stack" | "-s" => {
                    options.stacks.push(
                        args.next()
                            .ok_or_else(|| Error::new("--stack needs a stack's name"))?
                            .into(),
                    );
                }
                _ if arg.starts_with("--stack=") => {
                    options.stacks.push(arg["--stack=".len()..].into())
                }
                _ if arg.starts_with('-') => {
                    return Err(Error::new(format!("there is no option {arg}; see --help")));
                }
                _ => drop(options.versions.insert(parse_version(arg)?)),
            }
        }
        if !options.versions.is_empty() && !options.stacks.is_empty() {
            return Err(Error::new("give versions or --stack, not both"));
        }
        Ok(options)
    }
}

fn parse_version(text: &str) -> Result<Version> {
    let version = Version::parse(text.strip_prefix('v').unwrap_or(text));
    version.map_err(|_| {
        Error::new(format!(
            "`{text}` is not a version; write all three parts, as in 1.2.3"
        ))
    })
}

pub(crate) fn install(provider: &impl Provider, args: &[&str]) -> Result<()> {
    let options = Options::parse(args)?;
    let (name, home) = (provider.name(), Home::find(provider.name())?);
    let program = env::current_exe()?;
    let versions = wanted(provider, &home, &options)?;
    if options.check {
        return check(&home, &program, &versions);
    }
    // Every refusal comes before the first change.
    for version in &versions {
        match provider.fit(version) {
            Fit::Good => {}
            Fit::Refuse(reason) if !options.force => {
                return Err(Error::new(format!(
                    "not installing as {name} {version}: {reason}. Nothing was changed; --force installs anyway"
                )));
            }
            Fit::Warn(reason) | Fit::Refuse(reason) => {
                eprintln!("warning: {name} {version}: {reason}")
            }
        }
    }
    let mut binary = Program::open(&program)?;
    let shadow = home
        .on_path()
        .filter(|found| !same_contents(found, &program));
    for version in &versions {
        let kept = home.install(version, &mut binary)?;
        print(&format!(
            "Installed as {name} {version} in {}",
            home.folder(version).display()
        ))?;
        if let Some(kept) = kept {
            print(&format!(
                "  What was there is kept in {}, and `uninstall` puts it back",
                kept.display()
            ))?;
        }
    }
    if let Some(shadow) = shadow {
        eprintln!(
            "warning: the CLI will run {} instead, because it is on PATH",
            shadow.display()
        );
    }
    Ok(())
}

/// Says which plugin the CLI will pick, and fails if it is another.
pub(crate) fn diagnose(provider: &impl Provider) -> Result<()> {
    let home = Home::find(provider.name())?;
    check(
        &home,
        &env::current_exe()?,
        &wanted(provider, &home, &Options::default())?,
    )
}

/// The versions that were named, or that the project asks for, or else the provider's own.
fn wanted(provider: &impl Provider, home: &Home, options: &Options) -> Result<BTreeSet<Version>> {
    if !options.versions.is_empty() {
        return Ok(options.versions.clone());
    }
    let own = parse_version(provider.version())?;
    if !project::is_inside_one()? {
        if options.check || !options.stacks.is_empty() {
            return Err(Error::new(
                "there is no Pulumi.yaml here or above: run this in a project, or name the versions",
            ));
        }
        eprintln!(
            "note: there is no Pulumi project here. Run this in one to cover the versions that it asks for"
        );
        return Ok([own].into());
    }
    let mut asked = project::versions(provider.name(), &options.stacks)?;
    if asked.is_empty() {
        asked.insert(None);
    }
    let unpinned = home.newest()?.unwrap_or(own);
    Ok(asked
        .into_iter()
        .map(|version| version.unwrap_or_else(|| unpinned.clone()))
        .collect())
}

fn check(home: &Home, program: &Path, versions: &BTreeSet<Version>) -> Result<()> {
    let name = home.name();
    if let Some(found) = home.on_path() {
        if same_contents(&found, program) {
            return print(&format!(
                "ok: {} is on PATH, and serves every version",
                found.display()
            ));
        }
        return Err(Error::new(format!(
            "the CLI would run {}, which is on PATH and is not this program. Take it off PATH, or set \
             PULUMI_IGNORE_AMBIENT_PLUGINS=true",
            found.display()
        )));
    }
    let mut problems = String::new();
    for version in versions {
        let binary = home.binary(version);
        match home.occupant(version) {
            Occupant::Nobody => {
                problems += &format!("for {name} {version} the CLI would download another plugin\n")
            }
            Occupant::Other if !same_contents(&binary, program) => {
                problems += &format!(
                    "for {name} {version} the CLI would run another plugin, {}\n",
                    binary.display()
                );
            }
            Occupant::Us | Occupant::Other => print(&format!(
                "ok: for {name} {version} the CLI runs this provider, {}",
                binary.display()
            ))?,
        }
    }
    if problems.is_empty() {
        Ok(())
    } else {
        Err(Error::new(format!(
            "{problems}Run `pulumi-resource-{name} install`"
        )))
    }
}

pub(crate) fn uninstall(name: &str, args: &[&str]) -> Result<()> {
    let versions = args
        .iter()
        .copied()
        .map(parse_version)
        .collect::<Result<BTreeSet<_>>>()?;
    let home = Home::find(name)?;
    let program = env::current_exe().unwrap_or_default();
    let shadow = home
        .on_path()
        .filter(|found| same_contents(found, &program));
    let mut ours = home.touched()?;
    if let Some(absent) = versions.difference(&ours).next() {
        return Err(Error::new(format!(
            "this provider is not installed as {name} {absent}"
        )));
    }
    ours.retain(|version| versions.is_empty() || versions.contains(version));
    if ours.is_empty() {
        print("Nothing to uninstall")?;
    }
    for version in &ours {
        let restored = if home.uninstall(version)? {
            ", and put back what was there"
        } else {
            ""
        };
        print(&format!("Uninstalled {name} {version}{restored}"))?;
    }
    for version in home.foreign_copies(&program)? {
        eprintln!(
            "warning: the CLI will still run this provider as {name} {version}, which `install` did not put there. \
             Remove it with `pulumi plugin rm resource {name} {version}`"
        );
    }
    if let Some(shadow) = shadow {
        eprintln!(
            "warning: the CLI will still run {}, because it is on PATH",
            shadow.display()
        );
    }
    Ok(())
}

fn same_contents(a: &Path, b: &Path) -> bool {
    let compare = || {
        Ok::<_, std::io::Error>(
            fs::metadata(a)?.len() == fs::metadata(b)?.len() && fs::read(a)? == fs::read(b)?,
        )
    };
    compare().unwrap_or(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_read_in_any_order() {
        let options = Options::parse(&["-s", "a", "--check", "--stack=b"]).unwrap();
        assert_eq!(
            options,
            Options {
                check: true,
                stacks: vec!["a".into(), "b".into()],
                ..Options::default()
            }
        );
        assert_eq!(
            Options::parse(&["v1.2.3", "1.2.3"]).unwrap().versions,
            [Version::new(1, 2, 3)].into()
        );
    }

    #[test]
    fn bad_options_are_named() {
        for (args, expected) in [
            (&["4.34"][..], "`4.34` is not a version"),
            (&["../../x"], "is not a version"),
            (&["--chek"], "no option --chek"),
            (&["--stack"], "needs a stack's name"),
            (&["1.0.0", "-s", "a"], "not both"),
        ] {
            assert!(
                Options::parse(args)
                    .unwrap_err()
                    .message()
                    .contains(expected),
                "{args:?}"
            );
        }
    }

    #[test]
    fn a_provider_serves_its_own_major_version() {
        let fit = |wanted| Fit::by_major("1.2.1", &parse_version(wanted).unwrap());
        assert_eq!([fit("1.0.0"), fit("1.2.1")], [Fit::Good, Fit::Good]);
        assert!(matches!(
            [fit("1.3.0"), fit("0.9.0"), fit("2.0.0")],
            [Fit::Warn(_), Fit::Refuse(_), Fit::Refuse(_)]
        ));
    }
}
