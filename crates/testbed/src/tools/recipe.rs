//! Building a tool once, however many tests and processes want it at the same time.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use super::cache::{cache_dir, lock, require};
use crate::files::announce;

/// How much of the digest of a recipe goes into the name of its folder.
const DIGEST_BYTES: usize = 5;

pub(super) struct Recipe {
    pub name: &'static str,
    pub title: &'static str,
    pub source: Source,
    /// Files under `pins/`, written to the tool's `src` folder before it is built.
    pub pins: &'static [(&'static str, &'static str)],
    /// Runs after the Conda packages are in place, or before the Go build.
    pub extra: fn(&Path) -> Result<()>,
}

/// Its `Debug` form is part of a recipe's identity, so renaming anything here rebuilds every tool.
#[derive(Debug)]
pub(super) enum Source {
    Conda(&'static [&'static str]),
    Go {
        package: &'static str,
        program: &'static str,
        ldflags: &'static str,
    },
    /// A Go program that is fit to ship: it links to no C library, and holds no path of this
    /// machine.
    StaticGo {
        package: &'static str,
        program: &'static str,
        ldflags: &'static str,
    },
}

impl Recipe {
    /// The tool's folder, after building it if this is the first need.
    pub fn install(&self) -> Result<PathBuf> {
        let digest = hex::encode(&Sha256::digest(self.identity())[..DIGEST_BYTES]);
        let dir = cache_dir().join(format!("{}-{digest}", self.name));
        // Conda environments cannot be moved, so a tool is built in place and counts only once this
        // file exists.
        let complete = dir.join(".complete");
        if complete.exists() {
            return Ok(dir);
        }
        require(&[self.prerequisite()])?;
        let _lock = lock(self.name)?;
        if !complete.exists() {
            announce(&format!("Installing {} into {}", self.title, dir.display()));
            let started = Instant::now();
            if dir.exists() {
                fs::remove_dir_all(&dir)
                    .with_context(|| format!("cannot clear {}", dir.display()))?;
            }
            self.build(&dir)
                .with_context(|| format!("cannot install {}", self.title))?;
            fs::write(&complete, "")?;
            announce(&format!(
                "Installed {} in {} s",
                self.title,
                started.elapsed().as_secs()
            ));
        }
        Ok(dir)
    }

    /// Text that changes whenever a pin does.
    fn identity(&self) -> String {
        self.pins
            .iter()
            .fold(format!("{:?}", self.source), |text, (_, contents)| {
                text + contents
            })
    }

    fn prerequisite(&self) -> &'static str {
        match self.source {
            Source::Conda(_) => "micromamba",
            Source::Go { .. } | Source::StaticGo { .. } => "go",
        }
    }

    fn build(&self, dir: &Path) -> Result<()> {
        if let Source::Conda(packages) = self.source {
            conda_create(dir, packages)?;
        }
        let src = dir.join("src");
        fs::create_dir_all(&src)?;
        fs::create_dir_all(dir.join("bin"))?;
        for (name, contents) in self.pins {
            fs::write(src.join(name), contents)?;
        }
        (self.extra)(dir)?;
        let (Source::Go {
            package,
            program,
            ldflags,
        }
        | Source::StaticGo {
            package,
            program,
            ldflags,
        }) = self.source
        else {
            return Ok(());
        };
        let mut build = go(&src);
        build.args(["build", "-ldflags", ldflags]);
        if let Source::StaticGo { .. } = self.source {
            build.env("CGO_ENABLED", "0").arg("-trimpath");
        }
        let output = dir.join("bin").join(program);
        run(build.arg("-o").arg(output).arg(package))
    }
}

fn conda_create(dir: &Path, packages: &[&str]) -> Result<()> {
    // All environments share one package cache.
    let _lock = lock("micromamba")?;
    let flags = [
        "create",
        "--yes",
        "--quiet",
        "--override-channels",
        "--channel",
        "conda-forge",
        "--prefix",
    ];
    run(Command::new("micromamba")
        .args(flags)
        .arg(dir)
        .args(packages))
}

pub(super) fn go(dir: &Path) -> Command {
    let mut command = Command::new("go");
    command.current_dir(dir).env("GOWORK", "off");
    command
}

pub(super) fn run(command: &mut Command) -> Result<()> {
    let status = command.stdin(Stdio::null()).stdout(io::stderr()).status();
    let status =
        status.with_context(|| format!("cannot start {}", command.get_program().display()))?;
    ensure!(
        status.success(),
        "{} ended with {status}",
        command.get_program().display()
    );
    Ok(())
}
