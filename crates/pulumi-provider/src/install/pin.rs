//! What a project names under `plugins:`. The CLI prefers that to `PATH` and to its plugin folder.

use std::collections::BTreeSet;
use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::time::Duration;

use plugin_support::process::{self, OutputLimit};
use serde_json::Value as Json;
use tokio::process::Command;

use super::project;
use crate::terminal::print;
use crate::version::{Version, parse_version};
use crate::{Error, Provider, Result, server};

/// A pin may be a script that first downloads the plugin.
const TIME_LIMIT: Duration = Duration::from_secs(300);

#[derive(Debug, PartialEq)]
struct Pin {
    program: PathBuf,
    /// With none, it serves every version.
    version: Option<Version>,
}

/// One provider's pins, in the order in which the CLI tries them.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Pins(Vec<Pin>);

impl Pins {
    /// Those of the project that the working folder is in.
    pub(super) fn find(provider: &impl Provider) -> Result<Self> {
        let Some(file) = project::file()? else {
            return Ok(Self::default());
        };
        let root = file.parent().unwrap_or(&file);
        let document = provider.read_project_file(&file);
        let pins = document.and_then(|it| Self::listed_in(&it, root, provider.name()));
        pins.map_err(|error| error.context(file.display()))
    }

    fn listed_in(document: &Json, root: &Path, name: &str) -> Result<Self> {
        let entries = document["plugins"]["providers"].as_array();
        let mut pins = Vec::new();
        for (index, entry) in entries.into_iter().flatten().enumerate() {
            if entry["name"] != name {
                continue;
            }
            let place = format!("plugins.providers[{index}]");
            let Some(path) = entry["path"].as_str() else {
                return Err(Error::new(format!(
                    "{place} needs a `path`: the folder that holds the plugin"
                )));
            };
            let version = entry["version"].as_str().filter(|text| !text.is_empty());
            let version = version.map(parse_version).transpose();
            pins.push(Pin {
                program: program_in(&root.join(path), name),
                version: version.map_err(|error| error.context(place))?,
            });
        }
        Ok(Self(pins))
    }

    /// The program that the CLI runs for `version`, if a pin decides that.
    pub(super) fn program_for(&self, version: &Version) -> Option<&Path> {
        self.pin_for(version).map(|pin| pin.program.as_path())
    }

    fn pin_for(&self, version: &Version) -> Option<&Pin> {
        let serves = |pin: &&Pin| pin.version.as_ref().is_none_or(|it| it == version);
        self.0.iter().find(serves)
    }

    /// Fails if a pin for one of `versions` is not this provider. Gives the binaries that they run.
    pub(super) fn check(&self, name: &str, versions: &BTreeSet<Version>) -> Result<Vec<PathBuf>> {
        let mut binaries = Vec::new();
        for version in versions {
            let Some(pin) = self.pin_for(version) else {
                continue;
            };
            let program = pin.program.display();
            let (build, binary) = identify(&pin.program).map_err(|error| {
                Error::new(format!(
                    "for {name} {version} the project pins {program}, which does not answer as \
                     this provider: {error}\nMend it, or take it out of `plugins:` in Pulumi.yaml"
                ))
            })?;
            print(&format!(
                "ok: for {name} {version} the project pins this provider, {program}, which runs \
                 {build}"
            ))?;
            if pin.version.is_some() {
                print(
                    "warning: that pin has a `version`, so an SDK upgrade undoes it. Remove that \
                     key in Pulumi.yaml",
                )?;
            }
            binaries.push(binary);
        }
        Ok(binaries)
    }

    /// Says that a change of the plugin folder does not reach this project.
    pub(super) fn warn(&self) {
        for pin in &self.0 {
            eprintln!(
                "warning: in this project the CLI prefers {}, because Pulumi.yaml has it under \
                 `plugins:`",
                pin.program.display()
            );
        }
    }
}

/// The file that the CLI starts. On Windows it takes a `.cmd` if there is no `.exe`.
fn program_in(folder: &Path, name: &str) -> PathBuf {
    let binary = folder.join(format!("pulumi-resource-{name}{EXE_SUFFIX}"));
    let script = binary.with_extension("cmd");
    if cfg!(windows) && !binary.exists() && script.exists() {
        return script;
    }
    binary
}

/// The version line and the path of the binary that `program` runs. Other plugins refuse the flag.
fn identify(program: &Path) -> Result<(String, PathBuf)> {
    let mut command = Command::new(program);
    command.arg("--identify");
    let options = process::Options {
        label: "pinned plugin",
        input: None,
        time_limit: Some(TIME_LIMIT),
        output_limit: OutputLimit::FailAbove(1 << 20),
        stderr_wait: Duration::from_secs(2),
        cancel: None,
    };
    let output = server::runtime()?
        .block_on(process::run(&mut command, options))
        .map_err(|failure| Error::new(format!("it {}", failure.cause)))?;
    let answer = String::from_utf8_lossy(&output.stdout);
    match answer.trim_end().split_once('\n') {
        Some((build, binary)) if output.status.success() && Path::new(binary).is_file() => {
            Ok((build.into(), binary.into()))
        }
        _ => {
            let stderr = String::from_utf8_lossy(&output.stderr);
            let start: Vec<&str> = stderr.lines().take(2).collect();
            let status = output.status;
            Err(Error::new(format!("{status}\n{}", start.join("\n"))))
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use serde_json::json;

    use super::*;

    fn pins(providers: Json) -> Result<Pins> {
        let document = json!({"plugins": {"providers": providers}});
        Pins::listed_in(&document, Path::new("/project"), "x")
    }

    #[test]
    fn the_first_pin_that_fits_a_version_serves_it() {
        let other = json!({"name": "y", "path": "other"});
        let one = json!({"name": "x", "path": "/one", "version": "1.0.0"});
        let any = json!({"name": "x", "path": "any"});
        for (providers, major, folder) in [
            (json!(null), 1, None),
            (json!([other]), 1, None),
            (json!([one]), 2, None),
            (json!([other, one, any]), 1, Some("/one")),
            (json!([one, any]), 2, Some("/project/any")),
            (json!([any, one]), 1, Some("/project/any")),
        ] {
            let pins = pins(providers).unwrap();
            let program = pins.program_for(&Version::new(major, 0, 0));
            assert_eq!(program.and_then(Path::parent), folder.map(Path::new));
        }
    }

    #[test]
    fn a_bad_entry_is_named() {
        for entry in [
            json!({"name": "x"}),
            json!({"name": "x", "path": ".", "version": "one"}),
        ] {
            let error = pins(json!([{"name": "y"}, entry])).unwrap_err();
            assert!(error.message().contains("plugins.providers[1]"), "{error}");
        }
    }
}
