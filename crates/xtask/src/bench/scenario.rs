//! What every scenario is made of.

use anyhow::Result;
use testbed::{ControlPlane, Namespace, Stack};

use super::trial::Trial;

/// The plugin that does nothing.
pub const IDLE: &str = "idle-plugin";

pub struct Scenario {
    pub name: &'static str,
    pub about: &'static str,
    pub rivals: Rivals,
    /// How many times it runs for each plugin.
    pub rounds: usize,
    pub run: fn(&mut Trial) -> Result<()>,
}

/// The other plugins that can run a scenario.
#[derive(Clone, Copy, PartialEq)]
pub enum Rivals {
    None,
    Official,
    /// The official one, and the one that does nothing.
    Both,
}

/// A Python program in a new namespace of the shared control plane. A trial gives it its plugin.
pub fn python_stack(program: &str) -> (Stack, Namespace) {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("bench");
    let stack = Stack::python(cluster.kubeconfig(), program)
        .without_plugin()
        .with_config("kubernetes:namespace", &namespace.name);
    (stack, namespace)
}
