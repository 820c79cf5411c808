//! A plugin called over gRPC as the engine would call it, which costs far less than a command of
//! the CLI.
//!
//! Values are JSON in the engine's notation: see [`secret`], [`unknown`] and [`exposed`].
//!
//! ```no_run
//! # use serde_json::json;
//! # use testbed::{ControlPlane, Op, Plugin, Which, secret};
//! let cluster = ControlPlane::shared();
//! let namespace = cluster.namespace("settings");
//! let config = json!({"namespace": namespace.name});
//! let plugin = Plugin::start(Which::Ours, cluster.kubeconfig(), config);
//! let data = json!({"key": secret("value")});
//! let mut inputs = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": data});
//! let mut settings = plugin.object("settings", &inputs);
//! settings.up(&inputs).unwrap();
//! inputs["data"]["key"] = secret("another");
//! assert_eq!(settings.preview(&inputs).unwrap().op, Op::Replace);
//! settings.destroy().unwrap();
//! ```

mod change;
mod engine;
mod ignore_changes;
mod process;
mod values;

pub use change::{Change, Op};
pub use engine::{Plugin, Resource};
pub use process::block_on;
pub use values::{exposed, secret, to_json, to_map, token, unknown};
