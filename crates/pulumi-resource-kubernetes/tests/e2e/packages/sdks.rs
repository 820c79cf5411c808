//! Pulumi's binder and generators, run on the schemas that a plugin gives.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use testbed::Plugin;
use testbed::tools::{self, Tool};

use super::schema_text;

/// Generated SDKs, in a folder that goes when this does.
pub struct Sdks(TempDir);

/// Panics unless Pulumi binds each package's schema without a warning. The base package has the
/// empty name.
pub fn bind(plugin: &Plugin, packages: &[&str]) {
    Sdks::generate(plugin, packages, &[]);
}

impl Sdks {
    pub fn generate(plugin: &Plugin, packages: &[&str], languages: &[&str]) -> Self {
        Self::from_schemas(|package| schema_text(plugin, package), packages, languages)
    }

    pub fn from_schemas(
        schema: impl Fn(&str) -> String,
        packages: &[&str],
        languages: &[&str],
    ) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let save = |package: &str| {
            let file = folder.path().join(format!(
                "{}.json",
                if package.is_empty() {
                    "kubernetes"
                } else {
                    package
                }
            ));
            fs::write(&file, schema(package)).unwrap();
            file
        };
        let mut generate = Command::new(Tool::Generators.bin().join("generate-sdks"));
        run(generate
            .arg(save(""))
            .arg(languages.join(","))
            .args(packages.iter().map(|package| save(package))));
        let sdks = Self(folder);
        // A Python SDK asks for its own version, which installing it would record.
        for package in packages.iter().filter(|_| languages.contains(&"python")) {
            let name = python_name(package);
            let record = sdks
                .dir(package, "python")
                .join(format!("{name}-1.0.0.dist-info"));
            fs::create_dir(&record).unwrap();
            fs::write(
                record.join("METADATA"),
                format!("Name: {name}\nVersion: 1.0.0\n"),
            )
            .unwrap();
        }
        sdks
    }

    pub fn dir(&self, package: &str, language: &str) -> PathBuf {
        self.0.path().join(package).join(language)
    }

    /// Checks and compiles a TypeScript SDK against the published ones. Returns the folder of the
    /// result.
    pub fn compile_typescript(&self, package: &str) -> PathBuf {
        let dir = self.dir(package, "nodejs");
        tsc(&dir);
        fs::copy(dir.join("package.json"), dir.join("bin/package.json")).unwrap();
        dir.join("bin")
    }
}

pub fn python_name(package: &str) -> String {
    format!("pulumi_{}", package.replace('-', "_"))
}

pub fn tsc(project: &Path) {
    symlink(tools::node_modules(), project.join("node_modules")).unwrap();
    run(Command::new(tools::node())
        .arg(tools::node_modules().join("typescript/bin/tsc"))
        .current_dir(project));
}

/// Runs a command, and returns what it printed. Panics if it fails.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    assert!(output.status.success(), "{command:?}\n{stdout}{stderr}");
    stdout
}
