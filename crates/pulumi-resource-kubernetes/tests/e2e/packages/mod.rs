//! Package schemas, and typed custom resources.

mod base;

use pulumi_provider::GetSchemaRequest;
use serde_json::Value;
use testbed::{Plugin, Which, block_on};

/// Our plugin as the CLI starts it for a schema: not configured, and with no cluster.
fn offline() -> Plugin {
    Plugin::launch(Which::Ours, "/dev/null", |_| {})
}

/// The schema of an extension, or with no name the base schema.
fn schema(plugin: &Plugin, name: &str, version: &str) -> Value {
    let request = GetSchemaRequest { subpackage_name: name.into(), subpackage_version: version.into() };
    serde_json::from_str(&block_on(plugin.client().get_schema(request)).unwrap()).unwrap()
}
