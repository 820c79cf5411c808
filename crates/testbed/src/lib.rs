//! The real parts that tests run against: pinned tools, a local control plane, and stacks under the
//! Pulumi CLI.
//!
//! Everything here blocks, for plain `#[test]`s, and panics with the cause when a part cannot be
//! set up. The crate knows the provider only as a program.

mod api;
mod cargo;
pub mod control_plane;
mod faults;
mod files;
pub mod formats;
mod link;
mod listener;
pub mod node;
mod pki;
pub mod platforms;
pub mod plugin;
pub mod real_node;
mod remote;
pub mod sshd;
mod stack;
pub mod tools;
pub mod typescript;
mod wait;
mod which;

pub use cargo::{cargo, cargo_at};
pub use control_plane::{ControlPlane, Namespace, User, eventually};
pub use faults::{Asked, Fault, FaultProxy};
pub use files::{checkout, copy_dir, shared};
pub use link::SlowLink;
pub use plugin::{Change, Op, Plugin, Resource, block_on, exposed, secret, unknown};
pub use remote::Remote;
pub use stack::{Diagnostic, Run, Running, Stack, Step, dedent};
pub use which::{Launcher, Which, built};
