//! A stack: its project's files, and the CLI's commands.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Once;

use serde_json::Value;

use super::dedent::dedent;
use super::run::{Run, Running};
use super::sandbox::Sandbox;
use crate::files::{copy_dir, shared};
use crate::tools::{self, Cli};
use crate::which::Which;

const STATE_FILE: &str = "state.json";
const IMPORT: [&str; 4] = ["stack", "import", "--file", STATE_FILE];
const UP: [&str; 3] = ["up", "--yes", "--skip-preview"];

/// The stack `dev` of a project, with a Pulumi home and a backend of its own. All go when it is
/// dropped.
///
/// It runs under CLI 3.277 with our plugin unless told otherwise. Every constructor takes the
/// kubeconfig, and commands inherit almost no environment, so a test cannot reach the cluster of
/// whoever runs it.
pub struct Stack {
    sandbox: Sandbox,
    /// Whether the project's `state.json` is imported when the stack is created.
    has_state: bool,
    created: Once,
}

impl Stack {
    /// A project folder with nothing in it yet.
    pub fn empty(kubeconfig: impl AsRef<Path>) -> Self {
        Self {
            sandbox: Sandbox::new(kubeconfig.as_ref()),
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

    /// The Pulumi YAML project `test`. The text, which may be indented, is what follows `name` and
    /// `runtime`.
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
        let stack = Self::empty(kubeconfig);
        let dir = dir.as_ref();
        copy_dir(dir, &stack.dir())
            .unwrap_or_else(|error| panic!("copy {}: {error}", dir.display()));
        stack
    }

    /// A copy of a [`shared`] project under `fixtures/official`, with the state that the official
    /// provider left.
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
        self.sandbox.plugin = None;
        self
    }

    /// See [`Stack::set_env`].
    pub fn with_env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.set_env(name, value);
        self
    }

    /// Has the engine write the state once, at the end. On a large stack its checkpoints take most
    /// of the time.
    pub fn without_checkpoints(self) -> Self {
        self.with_env("PULUMI_SKIP_CHECKPOINTS", "true")
            .with_env("PULUMI_EXPERIMENTAL", "true")
    }

    /// Puts a folder, or the folder of a program such as [`tools::helm3`], ahead of the others on
    /// `PATH`.
    pub fn with_path(mut self, path: impl AsRef<Path>) -> Self {
        let mut folder = path.as_ref().to_owned();
        if folder.is_file() {
            folder.pop();
        }
        self.sandbox.path.insert(0, folder);
        self
    }

    /// See [`Stack::set_config`].
    pub fn with_config(self, key: &str, value: &str) -> Self {
        self.set_config(key, value);
        self
    }

    /// Runs later commands under this CLI.
    pub fn use_cli(&mut self, cli: Cli) {
        self.sandbox.cli = cli;
    }

    /// Runs later commands with this Kubernetes plugin.
    pub fn use_plugin(&mut self, plugin: Which) {
        self.sandbox.plugin = Some(plugin);
    }

    /// Sets a variable for the CLI, the program and the plugins. It overrides any that the testbed
    /// sets.
    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.sandbox.env.insert(name.into(), value.as_ref().into());
    }

    /// The project's folder.
    pub fn dir(&self) -> PathBuf {
        self.sandbox.project()
    }

    /// The stack's `PULUMI_HOME`.
    pub fn home(&self) -> PathBuf {
        self.sandbox.home()
    }

    /// The folder in which the backend keeps state, history and backups.
    pub fn backend(&self) -> PathBuf {
        self.sandbox.backend()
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
        self.sandbox.link_plugin(name, version, program);
    }

    /// A command for any program, in the project's folder and with the environment that the CLI
    /// gets.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.sandbox.command(program.as_ref())
    }
}

/// The CLI's commands. Those that a test expects to fail go through [`Stack::pulumi`].
impl Stack {
    /// Runs `pulumi` with these arguments, whether it succeeds or not.
    pub fn pulumi(&self, args: &[&str]) -> Run {
        self.start(args).wait()
    }

    /// Starts `pulumi` with these arguments.
    pub fn start(&self, args: &[&str]) -> Running {
        self.created.call_once(|| {
            self.spawn(&["stack", "init", "dev"]).wait().success();
            if self.has_state {
                self.spawn(&IMPORT).wait().success();
            }
        });
        self.spawn(args)
    }

    fn spawn(&self, args: &[&str]) -> Running {
        let pulumi = self.command(tools::pulumi(self.sandbox.cli));
        Running::start(pulumi, args)
    }

    /// Sets a key of the stack's configuration, such as `kubernetes:namespace`.
    pub fn set_config(&self, key: &str, value: &str) {
        self.pulumi(&["config", "set", "--plaintext", key, "--", value])
            .success();
    }

    /// Sets a key of the stack's configuration to a secret.
    pub fn set_secret(&self, key: &str, value: &str) {
        self.pulumi(&["config", "set", "--secret", key, "--", value])
            .success();
    }

    /// Generates the Python SDK of a schema file or a plugin's program, and installs it for this
    /// stack alone.
    pub fn add_python_sdk(&mut self, source: &str) {
        self.pulumi(&[
            "package",
            "gen-sdk",
            source,
            "--language",
            "python",
            "--out",
            "sdk",
        ])
        .success();
        let output = self
            .command(tools::python())
            .args(["-m", "pip", "install", "--no-index", "--no-deps"])
            .args(["--no-build-isolation", "--no-compile"])
            .args(["--target", "packages", "./sdk/python"])
            .output()
            .expect("start pip");
        assert!(
            output.status.success(),
            "pip failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        self.set_env("PYTHONPATH", self.dir().join("packages"));
    }

    /// Deploys, with no preview first. Panics if that fails.
    #[track_caller]
    pub fn up(&self) -> Run {
        self.pulumi(&UP).success()
    }

    /// Deploys, with no preview first. Panics if that succeeds.
    #[track_caller]
    pub fn up_fails(&self) -> Run {
        self.pulumi(&UP).failure()
    }

    /// Starts a deployment that can be watched and interrupted.
    pub fn start_up(&self) -> Running {
        self.start(&UP)
    }

    /// Previews. Panics if that fails.
    #[track_caller]
    pub fn preview(&self) -> Run {
        self.pulumi(&["preview", "--diff"]).success()
    }

    /// Previews. Panics if that succeeds.
    #[track_caller]
    pub fn preview_fails(&self) -> Run {
        self.pulumi(&["preview", "--diff"]).failure()
    }

    /// Previews. Panics, showing the diff, if anything would change.
    #[track_caller]
    pub fn expect_no_changes(&self) -> Run {
        self.pulumi(&["preview", "--diff", "--expect-no-changes"])
            .success()
    }

    /// Refreshes the state. Panics if that fails.
    #[track_caller]
    pub fn refresh(&self) -> Run {
        self.pulumi(&["refresh", "--yes", "--skip-preview", "--diff"])
            .success()
    }

    /// Deletes every resource. Panics if that fails.
    #[track_caller]
    pub fn destroy(&self) -> Run {
        self.pulumi(&["destroy", "--yes", "--skip-preview"])
            .success()
    }

    /// Replaces the state with an exported one. Panics if that fails.
    #[track_caller]
    pub fn import_state(&self, state: &str) {
        self.write(STATE_FILE, state);
        self.pulumi(&IMPORT).success();
    }

    /// The exported state, with its secrets encrypted.
    pub fn export(&self) -> Value {
        self.pulumi(&["stack", "export"]).success().json()
    }

    /// The resources in the exported state.
    pub fn resources(&self) -> Vec<Value> {
        self.export()["deployment"]["resources"]
            .as_array()
            .cloned()
            .unwrap_or_default()
    }

    /// The first resource of this name in the exported state. Panics if there is none.
    #[track_caller]
    pub fn resource(&self, name: &str) -> Value {
        let suffix = format!("::{name}");
        let named = |resource: &Value| {
            resource["urn"]
                .as_str()
                .is_some_and(|urn| urn.ends_with(&suffix))
        };
        self.resources()
            .into_iter()
            .find(named)
            .unwrap_or_else(|| panic!("the state has no resource named {name}"))
    }

    /// The stack's outputs, with secrets shown.
    pub fn outputs(&self) -> Value {
        self.pulumi(&["stack", "output", "--json", "--show-secrets"])
            .success()
            .json()
    }
}
