//! The folders, the plugins and the environment that a stack's commands run in.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

use crate::tools::{self, Cli, SDK_VERSION, Tool};
use crate::which::Which;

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

pub(super) struct Sandbox {
    root: TempDir,
    pub cli: Cli,
    /// The Kubernetes plugin, which is linked in before each command.
    pub plugin: Option<Which>,
    /// Variables that override the usual ones.
    pub env: BTreeMap<OsString, OsString>,
    /// Folders that come first on `PATH`.
    pub path: Vec<PathBuf>,
}

impl Sandbox {
    pub fn new(kubeconfig: &Path) -> Self {
        let root = tempfile::Builder::new()
            .prefix("stack-")
            .tempdir()
            .expect("create a temporary folder");
        for dir in ["project", "backend", "user", "home/plugins"] {
            fs::create_dir_all(root.path().join(dir)).expect("create the stack's folders");
        }
        Self {
            root,
            cli: Cli::V3_277,
            plugin: Some(Which::Ours),
            env: BTreeMap::from([("KUBECONFIG".into(), kubeconfig.into())]),
            path: Vec::new(),
        }
    }

    pub fn project(&self) -> PathBuf {
        self.root.path().join("project")
    }

    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    pub fn backend(&self) -> PathBuf {
        self.root.path().join("backend")
    }

    pub fn link_plugin(&self, name: &str, version: &str, program: &Path) {
        let plugin = format!("resource-{name}-v{version}/pulumi-resource-{name}");
        self.link(&plugin, program);
    }

    pub fn command(&self, program: &OsStr) -> Command {
        if let Some(plugin) = &self.plugin {
            self.link_plugin("kubernetes", SDK_VERSION, &plugin.path());
        }
        let backend_url = format!("file://{}", self.backend().display());
        let mut command = Command::new(program);
        command
            .current_dir(self.project())
            .stdin(Stdio::null())
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| name == "TMPDIR"))
            .envs(OFFLINE)
            .env("USER", "tester")
            .env("HOME", self.root.path().join("user"))
            .env("PATH", self.search_path())
            .env("PULUMI_HOME", self.home())
            .env("PULUMI_BACKEND_URL", backend_url);
        let project = fs::read_to_string(self.project().join("Pulumi.yaml")).unwrap_or_default();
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
        let mut folders = self.path.clone();
        folders.extend(tools::pulumi(self.cli).parent().map(Path::to_owned));
        let inherited = env::var_os("PATH").unwrap_or_default();
        folders.extend(env::split_paths(&inherited));
        env::join_paths(folders).expect("join PATH")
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
