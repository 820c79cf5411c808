//! A Pulumi project in a temporary folder, under the real CLI and offline.
//!
//! ```no_run
//! # use testbed::{Stack, Which};
//! # let kubeconfig = "";
//! let program = r#"
//!     import pulumi_kubernetes as k8s
//!     k8s.core.v1.ConfigMap("settings", data={"mode": "fast"})
//! "#;
//! let mut stack = Stack::python(kubeconfig, program).with_plugin(Which::Oracle);
//! stack.up();
//! stack.use_plugin(Which::Ours);
//! stack.expect_no_changes();
//! stack.edit("__main__.py", "fast", "slow");
//! assert_eq!(stack.preview().changes(), ["update settings"]);
//! ```

mod events;
mod operations;
mod run;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Once;
use std::{env, fs};

use tempfile::TempDir;

pub use events::{Diagnostic, Step};
pub use run::{Run, Running};

use crate::tools::{self, Cli, SDK_VERSION, Tool};
use crate::{Which, copy_dir, shared};

/// What keeps the CLI off the network and away from the plugins of whoever runs the tests.
const OFFLINE: [(&str, &str); 7] = [
    ("PULUMI_CONFIG_PASSPHRASE", ""),
    ("PULUMI_SKIP_UPDATE_CHECK", "true"),
    ("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true"),
    ("PULUMI_DISABLE_REGISTRY_RESOLVE", "true"),
    ("PULUMI_IGNORE_AMBIENT_PLUGINS", "true"),
    ("PULUMI_API", "http://127.0.0.1:1"),
    // Unlocks `--event-log`.
    ("PULUMI_DEBUG_COMMANDS", "true"),
];

/// The stack `dev` of a project, with a Pulumi home and a backend of its own. All go when it is dropped.
///
/// It runs under CLI 3.277 with our plugin unless told otherwise. Every constructor takes the kubeconfig, and commands
/// inherit almost no environment, so a test cannot reach the cluster of whoever runs it.
pub struct Stack {
    root: TempDir,
    cli: Cli,
    plugin: Option<Which>,
    env: BTreeMap<OsString, OsString>,
    path: Vec<PathBuf>,
    /// Whether the project's `state.json` is imported when the stack is created.
    has_state: bool,
    created: Once,
}

impl Stack {
    /// A project folder with nothing in it yet.
    pub fn empty(kubeconfig: impl AsRef<Path>) -> Self {
        let root = tempfile::Builder::new()
            .prefix("stack-")
            .tempdir()
            .expect("create a temporary folder");
        for dir in ["project", "backend", "user", "home/plugins"] {
            fs::create_dir_all(root.path().join(dir)).expect("create the stack's folders");
        }
        let env = BTreeMap::from([("KUBECONFIG".into(), kubeconfig.as_ref().into())]);
        let (cli, plugin) = (Cli::V3_277, Some(Which::Ours));
        Self {
            root,
            cli,
            plugin,
            env,
            path: Vec::new(),
            has_state: false,
            created: Once::new(),
        }
    }

    /// The project `test`, with this as its `__main__.py`. The text may be indented.
    pub fn python(kubeconfig: impl AsRef<Path>, program: &str) -> Self {
        let stack = Self::empty(kubeconfig);
        stack.write("Pulumi.yaml", "name: test\nruntime: python\n");
        stack.set_program(program);
        stack
    }

    /// The Pulumi YAML project `test`. The text, which may be indented, is what follows `name` and `runtime`.
    pub fn yaml(kubeconfig: impl AsRef<Path>, program: &str) -> Self {
        let stack = Self::empty(kubeconfig);
        stack.write(
            "Pulumi.yaml",
            format!("name: test\nruntime: yaml\n{}", dedent(program)),
        );
        stack
    }

    /// A copy of the project in a folder.
    pub fn from_dir(kubeconfig: impl AsRef<Path>, dir: impl AsRef<Path>) -> Self {
        let (stack, dir) = (Self::empty(kubeconfig), dir.as_ref());
        copy_dir(dir, &stack.dir())
            .unwrap_or_else(|error| panic!("copy {}: {error}", dir.display()));
        stack
    }

    /// A copy of a [`shared`] project under `fixtures/official`, with the state that the official provider left.
    pub fn fixture(kubeconfig: impl AsRef<Path>, name: &str) -> Option<Self> {
        let dir = shared(&format!("fixtures/official/{name}"))?;
        Some(Self {
            has_state: true,
            ..Self::from_dir(kubeconfig, dir)
        })
    }

    /// See [`Stack::use_cli`].
    pub fn with_cli(mut self, cli: Cli) -> Self {
        self.use_cli(cli);
        self
    }

    /// See [`Stack::use_plugin`].
    pub fn with_plugin(mut self, plugin: Which) -> Self {
        self.use_plugin(plugin);
        self
    }

    /// Installs no Kubernetes plugin, and leaves the plugin folder to the test.
    pub fn without_plugin(mut self) -> Self {
        self.plugin = None;
        self
    }

    /// See [`Stack::set_env`].
    pub fn with_env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.set_env(name, value);
        self
    }

    /// Has the engine write the state once, at the end. On a large stack its checkpoints take most of the time.
    pub fn without_checkpoints(self) -> Self {
        self.with_env("PULUMI_SKIP_CHECKPOINTS", "true")
            .with_env("PULUMI_EXPERIMENTAL", "true")
    }

    /// Puts a folder, or the folder of a program such as [`tools::helm3`], ahead of the others on `PATH`.
    pub fn with_path(mut self, path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        self.path.insert(
            0,
            path.parent()
                .filter(|_| path.is_file())
                .unwrap_or(path)
                .to_owned(),
        );
        self
    }

    /// See [`Stack::set_config`].
    pub fn with_config(self, key: &str, value: &str) -> Self {
        self.set_config(key, value);
        self
    }

    /// Runs later commands under this CLI.
    pub fn use_cli(&mut self, cli: Cli) {
        self.cli = cli;
    }

    /// Runs later commands with this Kubernetes plugin.
    pub fn use_plugin(&mut self, plugin: Which) {
        self.plugin = Some(plugin);
    }

    /// Sets a variable for the CLI, the program and the plugins. It overrides any that the testbed sets.
    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.env.insert(name.into(), value.as_ref().into());
    }

    /// The project's folder.
    pub fn dir(&self) -> PathBuf {
        self.root.path().join("project")
    }

    /// The stack's `PULUMI_HOME`.
    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    /// The folder in which the backend keeps state, history and backups.
    pub fn backend(&self) -> PathBuf {
        self.root.path().join("backend")
    }

    /// Writes a file of the project, exactly as given, and any folders above it.
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let file = self.dir().join(path);
        let written = fs::create_dir_all(file.parent().unwrap_or(&file))
            .and_then(|()| fs::write(&file, contents));
        written.unwrap_or_else(|error| panic!("write {path}: {error}"));
    }

    /// Reads a file of the project.
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir().join(path))
            .unwrap_or_else(|error| panic!("read {path}: {error}"))
    }

    /// Replaces the Python program. The text may be indented.
    pub fn set_program(&self, program: &str) {
        self.write("__main__.py", dedent(program));
    }

    /// Replaces every `old` in a file of the project. Panics if there is none.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} does not contain {old:?}");
        self.write(path, text.replace(old, new));
    }

    /// Links a program in as a resource plugin, in place of any other of that name and version.
    pub fn link_plugin(&self, name: &str, version: &str, program: &Path) {
        self.link(
            &format!("resource-{name}-v{version}/pulumi-resource-{name}"),
            program,
        );
    }

    /// A command for any program, in the project's folder and with the environment that the CLI gets.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        if let Some(plugin) = &self.plugin {
            self.link_plugin("kubernetes", SDK_VERSION, &plugin.path());
        }
        let mut command = Command::new(program);
        command
            .current_dir(self.dir())
            .stdin(Stdio::null())
            .env_clear();
        command
            .envs(env::vars_os().filter(|(name, _)| name == "TMPDIR"))
            .envs(OFFLINE);
        command
            .env("USER", "tester")
            .env("HOME", self.root.path().join("user"))
            .env("PATH", self.search_path());
        command.env("PULUMI_HOME", self.home());
        command.env(
            "PULUMI_BACKEND_URL",
            format!("file://{}", self.backend().display()),
        );
        let project = fs::read_to_string(self.dir().join("Pulumi.yaml")).unwrap_or_default();
        if project.contains("runtime: yaml") {
            self.link(
                "language-yaml-v1.36.0/pulumi-language-yaml",
                &Tool::YamlHost.bin().join("pulumi-language-yaml"),
            );
        } else {
            command.env("PULUMI_PYTHON_CMD", tools::python());
        }
        command.envs(&self.env);
        command
    }

    fn search_path(&self) -> OsString {
        let cli = tools::pulumi(self.cli).parent().map(Path::to_owned);
        let inherited = env::var_os("PATH").unwrap_or_default();
        env::join_paths(
            self.path
                .iter()
                .cloned()
                .chain(cli)
                .chain(env::split_paths(&inherited)),
        )
        .expect("join PATH")
    }

    fn link(&self, plugin: &str, program: &Path) {
        let link = self.home().join("plugins").join(plugin);
        if fs::read_link(&link).is_ok_and(|target| target == program) {
            return;
        }
        // The CLI caches a schema by the plugin's version, which both plugins share.
        let _ = fs::remove_dir_all(self.home().join("schemas"));
        let _ = fs::remove_file(&link);
        let linked = fs::create_dir_all(link.parent().unwrap_or(&link))
            .and_then(|()| symlink(program, &link));
        linked.unwrap_or_else(|error| panic!("link {plugin}: {error}"));
    }
}

/// Removes the indentation that all lines share, so that a program can be indented with the test around it.
pub fn dedent(text: &str) -> String {
    let indents = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| line.len() - line.trim_start_matches(' ').len());
    let indent = indents.min().unwrap_or(0);
    text.trim_end()
        .lines()
        .map(|line| format!("{}\n", line.get(indent..).unwrap_or("")))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dedent_keeps_relative_indentation() {
        assert_eq!(dedent("\n    if a:\n\n        b\n  "), "\nif a:\n\n    b\n");
        assert_eq!(dedent("a\n  b"), "a\n  b\n");
    }
}
