//! The JSON that the CLI prints.

use serde::Deserialize;
use serde_json::Value;

/// Parses with no limit on nesting, since the state of a CRD is deeper than the default allows.
pub(super) fn parse_json(text: &str) -> serde_json::Result<Value> {
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    Value::deserialize(&mut parser)
}
