//! A plugin called over gRPC as the engine would call it, which costs far less than a command of the CLI.
//!
//! Values are JSON in the engine's notation: see [`secret`], [`unknown`] and [`exposed`].
//!
//! ```no_run
//! # use serde_json::json;
//! # use testbed::{ControlPlane, Op, Plugin, Which, secret};
//! let cluster = ControlPlane::shared();
//! let namespace = cluster.namespace("settings");
//! let plugin = Plugin::start(Which::Ours, cluster.kubeconfig(), json!({"namespace": namespace.name}));
//! let mut inputs = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"key": secret("value")}});
//! let mut settings = plugin.object("settings", &inputs);
//! settings.up(&inputs).unwrap();
//! inputs["data"]["key"] = secret("another");
//! assert_eq!(settings.preview(&inputs).unwrap().op, Op::Replace);
//! settings.destroy().unwrap();
//! ```

mod resource;

use std::env;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, LazyLock};

use pulumi_provider::{InvokeRequest, Log, Map, Result, Severity, UNKNOWN, Urn, Value, client};
use serde_json::Value as Json;
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

pub use resource::{Change, Op, Resource};

use crate::Which;

/// Runs a future to its end, for the calls of [`Plugin::client`].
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

/// A running plugin. Clones share the process, which ends with the last of them.
#[derive(Clone)]
pub struct Plugin(Arc<(client::Plugin, TempDir)>);

impl Plugin {
    /// Starts a plugin and configures it. Panics if it refuses the configuration.
    #[track_caller]
    pub fn start(which: Which, kubeconfig: impl AsRef<Path>, config: Json) -> Self {
        let plugin = Self::launch(which, kubeconfig, |_| {});
        plugin.configure(config).expect("configure the plugin");
        plugin
    }

    /// Starts a plugin without configuring it. `adjust` may set variables or the working folder.
    ///
    /// It inherits only `PATH` and `TMPDIR`. Its home and working folder is [`Plugin::dir`].
    pub fn launch(
        which: Which,
        kubeconfig: impl AsRef<Path>,
        adjust: impl FnOnce(&mut Command),
    ) -> Self {
        let dir = tempfile::Builder::new()
            .prefix("plugin-")
            .tempdir()
            .expect("create a temporary folder");
        let mut command = Command::new(which.path());
        command
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| name == "PATH" || name == "TMPDIR"));
        command
            .current_dir(&dir)
            .env("USER", "tester")
            .env("HOME", dir.path())
            .env("KUBECONFIG", kubeconfig.as_ref());
        adjust(&mut command);
        Self(Arc::new((
            block_on(client::Plugin::start(command)).expect("start the plugin"),
            dir,
        )))
    }

    /// Calls Configure. Settings that are not strings are sent as JSON text, as the CLI and the SDKs send them.
    pub fn configure(&self, config: Json) -> Result<()> {
        let as_text = |value: Value| match value {
            Value::Bool(_) | Value::Number(_) | Value::Array(_) | Value::Object(_) => {
                value.to_json().to_string().into()
            }
            other => other,
        };
        let args = to_map(&config)
            .into_iter()
            .map(|(key, value)| (key, as_text(value)))
            .collect();
        block_on(self.client().configure("kubernetes", args))
    }

    /// A resource that does not exist yet.
    pub fn resource(&self, token: &str, name: &str) -> Resource {
        Resource::new(self.clone(), Urn::new("dev", "test", token, name))
    }

    /// A resource that does not exist yet, with the token for this object's `apiVersion` and `kind`.
    pub fn object(&self, name: &str, object: &Json) -> Resource {
        self.resource(&token(object), name)
    }

    /// As [`Plugin::object`], for the kind's Patch.
    pub fn patch(&self, name: &str, object: &Json) -> Resource {
        self.resource(&format!("{}Patch", token(object)), name)
    }

    /// Calls a function. Failures of its arguments are an error.
    pub fn invoke(&self, token: &str, args: &Json) -> Result<Json> {
        let reply = block_on(self.client().invoke(InvokeRequest {
            token: token.into(),
            args: to_map(args),
            preview: false,
        }))?;
        resource::refuse(&reply.failures)?;
        Ok(to_json(reply.outputs))
    }

    /// Calls Cancel, as Ctrl-C does. Call it on a clone, from another thread.
    pub fn cancel(&self) {
        block_on(self.client().cancel()).expect("cancel");
    }

    /// Everything logged since the start, or since [`Plugin::clear_logs`].
    pub fn logs(&self) -> Vec<Log> {
        self.client().logs()
    }

    /// Forgets what has been logged.
    pub fn clear_logs(&self) {
        self.client().take_logs();
    }

    /// The warnings in [`Plugin::logs`].
    pub fn warnings(&self) -> Vec<String> {
        self.messages(|log| log.severity == Severity::Warning && !log.ephemeral)
    }

    /// The status lines in [`Plugin::logs`].
    pub fn statuses(&self) -> Vec<String> {
        self.messages(|log| log.ephemeral)
    }

    /// The protocol's client, for any other call. See [`block_on`].
    pub fn client(&self) -> &client::Plugin {
        &self.0.0
    }

    /// A temporary folder, which is the plugin's home and working folder.
    pub fn dir(&self) -> &Path {
        self.0.1.path()
    }

    fn messages(&self, keep: impl FnMut(&Log) -> bool) -> Vec<String> {
        self.logs()
            .into_iter()
            .filter(keep)
            .map(|log| log.message)
            .collect()
    }
}

/// The type token of an object's kind, such as `kubernetes:core/v1:ConfigMap`.
#[track_caller]
pub fn token(object: &Json) -> String {
    let field = |name| {
        object[name]
            .as_str()
            .expect("an object with an apiVersion and a kind")
    };
    let core = if field("apiVersion").contains('/') {
        ""
    } else {
        "core/"
    };
    format!("kubernetes:{core}{}:{}", field("apiVersion"), field("kind"))
}

/// Marks a value as secret.
pub fn secret(value: impl Into<Json>) -> Json {
    Value::secret(from_json(value.into())).to_wire_json()
}

/// A value that a preview does not know.
pub fn unknown() -> Json {
    UNKNOWN.into()
}

/// The value with every secret's mark removed.
pub fn exposed(value: &Json) -> Json {
    from_json(value.clone()).to_json()
}

/// Properties from a JSON object in the engine's notation.
#[track_caller]
pub fn to_map(object: &Json) -> Map {
    match from_json(object.clone()) {
        Value::Object(map) => map,
        Value::Null => Map::new(),
        other => panic!("properties are an object, not {}", other.describe()),
    }
}

/// Properties as a JSON object in the engine's notation.
pub fn to_json(map: Map) -> Json {
    Value::Object(map).to_wire_json()
}

fn from_json(json: Json) -> Value {
    Value::from_wire_json(json).expect("a value in the engine's notation")
}
