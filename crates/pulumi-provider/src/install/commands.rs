//! What `install`, `install --check` and `uninstall` decide and say.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::files::same_contents;
use super::home::{self, Home, Occupant, Program};
use super::pin::Pins;
use super::{converter, programs, project};
use crate::terminal::print;
use crate::version::{Fit, Version, parse_version};
use crate::{Bundle, Error, Project, Provider, Result};

/// The version in the name of the plugin folder that this binary was started from, if it was
/// started from one.
///
/// Report it as the provider's version: the CLI warns about a plugin that claims to be older than
/// it asked for.
pub fn installed_version(name: &str) -> Option<Version> {
    let started_as = env::args_os().next().map(PathBuf::from);
    [started_as, env::current_exe().ok()]
        .into_iter()
        .flatten()
        .find_map(|path| home::version_of(path.parent()?, name))
}

/// The plugin folders that `install` has filled for the provider `name`, the newest version first.
pub fn installed_folders(name: &str) -> Vec<PathBuf> {
    let folders = Home::find(name).and_then(|home| home.own_folders());
    folders.unwrap_or_default()
}

/// What the user gave `install`.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Options {
    pub(crate) check: bool,
    pub(crate) force: bool,
    pub(crate) bundle: bool,
    pub(crate) stacks: Vec<String>,
    pub(crate) versions: BTreeSet<Version>,
}

pub(crate) fn install(provider: &impl Provider, options: &Options) -> Result<()> {
    let name = provider.name();
    let home = Home::find(name)?;
    let program = env::current_exe()?;
    let wanted = wanted(provider, &home, options)?;
    if options.check {
        return check_with_pins(provider, &home, wanted);
    }
    let Wanted { versions, project } = wanted;
    // Every refusal comes before the first change.
    for version in &versions {
        match provider.fit(version) {
            Fit::Good => {}
            Fit::Refuse(reason) if !options.force => {
                return Err(Error::new(format!(
                    "not installing as {name} {version}: {reason}. Nothing was changed; --force \
                     installs anyway"
                )));
            }
            Fit::Warn(reason) | Fit::Refuse(reason) => {
                eprintln!("warning: {name} {version}: {reason}")
            }
        }
    }
    let additions = tempfile::tempdir().map_err(|error| {
        Error::from(error).context("cannot make a temporary folder; check TMPDIR")
    })?;
    let bundle = Bundle {
        folder: additions.path(),
        project: project.as_ref(),
        is_demanded: options.bundle,
    };
    programs::bundle(provider, &bundle)?;
    let mut binary = Program::open(&program)?.with_additions(additions.path());
    let on_path = home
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
    if let Some(name) = provider.converter() {
        converter::follow_provider(&home, name)?;
    }
    if let Some(on_path) = on_path {
        eprintln!(
            "warning: the CLI will run {} instead, because it is on PATH",
            on_path.display()
        );
    }
    warn_of_pins(provider);
    Ok(())
}

/// A project file that cannot be read is no reason to fail a change of the plugin folder.
pub(crate) fn warn_of_pins(provider: &impl Provider) {
    Pins::find(provider).unwrap_or_default().warn();
}

/// Says which plugin the CLI will pick, and fails if it is another.
pub(crate) fn diagnose(provider: &impl Provider) -> Result<()> {
    let home = Home::find(provider.name())?;
    let wanted = wanted(provider, &home, &Options::default())?;
    check_with_pins(provider, &home, wanted)
}

/// Checks the project's pins, and then the versions that they leave to the plugin folder.
fn check_with_pins(provider: &impl Provider, home: &Home, mut wanted: Wanted) -> Result<()> {
    let pins = Pins::find(provider)?;
    let binaries = pins.check(provider.name(), &wanted.versions)?;
    if !binaries.is_empty() {
        programs::check_beside(provider, &binaries, wanted.project.as_ref())?;
    }
    wanted.versions.retain(|it| pins.program_for(it).is_none());
    if wanted.versions.is_empty() {
        return Ok(());
    }
    check(provider, home, &wanted)
}

/// What the plugin is to serve.
struct Wanted {
    /// Those that were named, or that the project asks for, or else the provider's own.
    versions: BTreeSet<Version>,
    project: Option<Project>,
}

fn wanted(provider: &impl Provider, home: &Home, options: &Options) -> Result<Wanted> {
    let root = project::root()?;
    if !options.versions.is_empty() {
        return Ok(Wanted {
            versions: options.versions.clone(),
            project: root.map(project::survey_if_possible),
        });
    }
    let own = parse_version(provider.version())?;
    let Some(root) = root else {
        if options.check || !options.stacks.is_empty() {
            return Err(Error::new(
                "there is no Pulumi.yaml here or above: run this in a project, or name the \
                 versions",
            ));
        }
        eprintln!(
            "note: there is no Pulumi project here. Run this in one to cover the versions that it \
             asks for"
        );
        return Ok(Wanted {
            versions: [own].into(),
            project: None,
        });
    };
    let (project, mut asked) = project::survey(root, provider.name(), &options.stacks)?;
    if asked.is_empty() {
        asked.insert(None);
    }
    let unpinned = home.newest()?.unwrap_or(own);
    let pin = |version: Option<Version>| version.unwrap_or_else(|| unpinned.clone());
    Ok(Wanted {
        versions: asked.into_iter().map(pin).collect(),
        project: Some(project),
    })
}

/// Makes both checks, even after the first has failed.
fn check(provider: &impl Provider, home: &Home, wanted: &Wanted) -> Result<()> {
    let program = env::current_exe()?;
    let project = wanted.project.as_ref();
    let refusal = refusal(provider, &wanted.versions);
    let advice = match refusal {
        None => format!("\nRun `pulumi-resource-{} install`", provider.name()),
        Some(_) => String::new(),
    };
    let plugin = check_plugin(home, &program, &wanted.versions, &advice);
    let programs = programs::check(provider, home, &program, &wanted.versions, project);
    let outcome = match (plugin, programs) {
        (Err(first), Err(second)) => Err(Error::new(format!("{first}\nerror: {second}"))),
        (plugin, programs) => plugin.and(programs),
    };
    match (outcome, refusal) {
        (Err(error), Some(refusal)) => Err(Error::new(format!(
            "{error}\nWithout --force, `install` refuses to stand in for {refusal}"
        ))),
        (outcome, _) => outcome,
    }
}

/// The first of these versions that the provider cannot stand in for, with the reason.
fn refusal(provider: &impl Provider, versions: &BTreeSet<Version>) -> Option<String> {
    versions
        .iter()
        .find_map(|version| match provider.fit(version) {
            Fit::Refuse(reason) => Some(format!("{} {version}: {reason}", provider.name())),
            Fit::Good | Fit::Warn(_) => None,
        })
}

fn check_plugin(
    home: &Home,
    program: &Path,
    versions: &BTreeSet<Version>,
    advice: &str,
) -> Result<()> {
    let name = home.name();
    if let Some(found) = home.on_path() {
        if same_contents(&found, program) {
            return print(&format!(
                "ok: {} is on PATH, and serves every version",
                found.display()
            ));
        }
        return Err(Error::new(format!(
            "the CLI would run {}, which is on PATH and is not this program. Take it off PATH, \
             or set PULUMI_IGNORE_AMBIENT_PLUGINS=true",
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
            Occupant::Us if !same_contents(&binary, program) => print(&format!(
                "ok: for {name} {version} the CLI runs another build of this provider, {}",
                binary.display()
            ))?,
            Occupant::Us | Occupant::Other => print(&format!(
                "ok: for {name} {version} the CLI runs this provider, {}",
                binary.display()
            ))?,
        }
    }
    if problems.is_empty() {
        Ok(())
    } else {
        Err(Error::new(format!("{}{advice}", problems.trim_end())))
    }
}

pub(crate) fn uninstall(provider: &impl Provider, versions: &BTreeSet<Version>) -> Result<()> {
    let name = provider.name();
    let home = Home::find(name)?;
    let program = env::current_exe().unwrap_or_default();
    let on_path = home
        .on_path()
        .filter(|found| same_contents(found, &program));
    // Read now, since the plugin that is put back may take this very path.
    let contents = fs::read(&program).unwrap_or_default();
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
    if let Some(name) = provider.converter() {
        converter::follow_provider(&home, name)?;
    }
    for version in home.foreign_copies(&contents)? {
        eprintln!(
            "warning: the CLI will still run this provider as {name} {version}, which \
             `install` did not put there. Remove it with \
             `pulumi plugin rm resource {name} {version}`"
        );
    }
    if let Some(on_path) = on_path {
        eprintln!(
            "warning: the CLI will still run {}, because it is on PATH",
            on_path.display()
        );
    }
    Ok(())
}
