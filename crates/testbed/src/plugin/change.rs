//! What a step does with a resource.

use pulumi_provider::DiffResponse;
use serde_json::Value as Json;

/// What the engine does with a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Create,
    Same,
    Update,
    Replace,
}

/// What an update did, or a preview predicts.
#[derive(Clone, Debug)]
pub struct Change {
    pub op: Op,
    /// Diff's answer. It is the default value for a create.
    pub diff: DiffResponse,
    /// The checked inputs.
    pub inputs: Json,
    pub outputs: Json,
}

impl Change {
    /// The paths in the detailed diff, sorted.
    pub fn paths(&self) -> Vec<&str> {
        self.diff
            .detailed_diff
            .iter()
            .flatten()
            .map(|(path, _)| path.as_str())
            .collect()
    }
}
