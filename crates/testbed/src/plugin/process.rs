//! A plugin's process, and the runtime that calls it.

use std::env;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use pulumi_provider::client;
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

/// Runs a future to its end, for the calls of `Plugin::client`.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        Builder::new_multi_thread()
            .worker_threads(2)
            .enable_all()
            .build()
            .expect("start a runtime")
    });
    RUNTIME.block_on(future)
}

/// A plugin's process, which ends when this is dropped.
pub(super) struct Process {
    pub client: client::Plugin,
    /// Its home and working folder.
    pub dir: TempDir,
}

impl Process {
    pub fn start(program: &Path, kubeconfig: &Path, adjust: impl FnOnce(&mut Command)) -> Self {
        let dir = tempfile::Builder::new()
            .prefix("plugin-")
            .tempdir()
            .expect("create a temporary folder");
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| name == "PATH" || name == "TMPDIR"));
        command
            .current_dir(&dir)
            .env("USER", "tester")
            .env("HOME", dir.path())
            .env("PULUMI_API", "http://127.0.0.1:1")
            .env("KUBECONFIG", kubeconfig);
        adjust(&mut command);
        let client = block_on(client::Plugin::start(command)).expect("start the plugin");
        Self { client, dir }
    }
}
