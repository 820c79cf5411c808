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

mod dedent;
mod events;
mod json;
mod project;
mod run;
mod sandbox;

pub use dedent::dedent;
pub use events::{Diagnostic, Step};
pub use project::Stack;
pub use run::{Run, Running};
