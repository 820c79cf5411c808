//! The CLI's commands. Those that a test expects to fail go through [`Stack::pulumi`].

use serde_json::Value;

use super::{Run, Running, Stack};
use crate::tools;

const UP: [&str; 3] = ["up", "--yes", "--skip-preview"];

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
                self.spawn(&["stack", "import", "--file", "state.json"])
                    .wait()
                    .success();
            }
        });
        self.spawn(args)
    }

    fn spawn(&self, args: &[&str]) -> Running {
        Running::start(self.command(tools::pulumi(self.cli)), args)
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

    /// Generates the Python SDK of a schema file or a plugin's program, and installs it for this stack alone.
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
        let pip = "-m pip install --no-index --no-deps --no-build-isolation --no-compile --target packages ./sdk/python";
        let output = self
            .command(tools::python())
            .args(pip.split(' '))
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
