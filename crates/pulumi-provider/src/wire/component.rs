//! The messages about components, to and from protobuf.

use std::collections::BTreeMap;

use super::{Wire, decode, each, encode, pb};
use crate::{Alias, ConstructRequest, ConstructResponse, Registration, Result, Urn, Value};

fn dependencies_to_wire(
    table: BTreeMap<String, Vec<Urn>>,
) -> BTreeMap<String, pb::PropertyDependencies> {
    table
        .into_iter()
        .map(|(key, urns)| (key, pb::PropertyDependencies { urns: each(urns) }))
        .collect()
}

fn dependencies_from_wire(
    table: BTreeMap<String, pb::PropertyDependencies>,
) -> BTreeMap<String, Vec<Urn>> {
    table
        .into_iter()
        .map(|(key, entry)| (key, each(entry.urns)))
        .collect()
}

impl Wire for ConstructRequest {
    type Message = pb::ConstructRequest;

    fn into_wire(self) -> Self::Message {
        let config = self.config.iter();
        Self::Message {
            config_secret_keys: config
                .clone()
                .filter(|(_, value)| value.is_secret())
                .map(|(key, _)| key.clone())
                .collect(),
            config: config
                .map(|(key, value)| (key.clone(), value.as_str().unwrap_or_default().into()))
                .collect(),
            r#type: self.type_token,
            name: self.name,
            parent: self.parent.into(),
            inputs: encode(&self.inputs),
            input_dependencies: dependencies_to_wire(self.input_dependencies),
            dependencies: each(self.dependencies),
            providers: self.providers,
            project: self.project,
            stack: self.stack,
            dry_run: self.preview,
            protect: self.protect.then_some(true),
            retain_on_delete: self.retain_on_delete.then_some(true),
            ignore_changes: self.ignore_changes,
            replace_on_changes: self.replace_on_changes,
            ..Default::default()
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        let setting = |(key, text): (String, String)| {
            let secret = message.config_secret_keys.contains(&key);
            (key, Value::String(text).secret_if(secret))
        };
        Ok(Self {
            type_token: message.r#type,
            name: message.name,
            parent: message.parent.into(),
            inputs: decode(message.inputs)?,
            input_dependencies: dependencies_from_wire(message.input_dependencies),
            dependencies: each(message.dependencies),
            providers: message.providers,
            project: message.project,
            stack: message.stack,
            config: message.config.into_iter().map(setting).collect(),
            preview: message.dry_run,
            protect: message.protect.unwrap_or_default(),
            retain_on_delete: message.retain_on_delete.unwrap_or_default(),
            ignore_changes: message.ignore_changes,
            replace_on_changes: message.replace_on_changes,
        })
    }
}

impl Wire for ConstructResponse {
    type Message = pb::ConstructResponse;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            urn: self.urn.into(),
            state: encode(&self.outputs),
            state_dependencies: dependencies_to_wire(self.output_dependencies),
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            urn: message.urn.into(),
            outputs: decode(message.state)?,
            output_dependencies: dependencies_from_wire(message.state_dependencies),
        })
    }
}

/// A registration that says what this crate understands, and nothing else.
fn blank_registration() -> pb::RegisterResourceRequest {
    pb::RegisterResourceRequest {
        accept_secrets: true,
        accept_resources: true,
        supports_partial_values: true,
        alias_specs: true,
        ..Default::default()
    }
}

/// The registration of the component itself. Being `remote` would make the engine ask us to
/// construct it again.
pub(crate) fn component_registration(
    request: &pb::ConstructRequest,
) -> pb::RegisterResourceRequest {
    let request = request.clone();
    pb::RegisterResourceRequest {
        r#type: request.r#type,
        name: request.name,
        parent: request.parent,
        object: encode(&BTreeMap::new()),
        dependencies: request.dependencies,
        providers: request.providers,
        protect: request.protect,
        retain_on_delete: request.retain_on_delete,
        delete_before_replace: request.delete_before_replace.unwrap_or_default(),
        delete_before_replace_defined: request.delete_before_replace.is_some(),
        deleted_with: request.deleted_with,
        ignore_changes: request.ignore_changes,
        replace_on_changes: request.replace_on_changes,
        additional_secret_outputs: request.additional_secret_outputs,
        custom_timeouts: request.custom_timeouts,
        aliases: request.aliases,
        hooks: request.resource_hooks,
        replace_with: request.replace_with,
        replacement_trigger: request.replacement_trigger,
        ..blank_registration()
    }
}

impl From<Alias> for pb::Alias {
    fn from(alias: Alias) -> Self {
        match alias {
            Alias::Urn(urn) => Self {
                urn: Some(urn.into()),
                spec: None,
            },
            Alias::Name(name) => Self {
                urn: None,
                spec: Some(pb::AliasSpec {
                    name,
                    ..Default::default()
                }),
            },
            Alias::Type(r#type) => Self {
                urn: None,
                spec: Some(pb::AliasSpec {
                    r#type,
                    ..Default::default()
                }),
            },
        }
    }
}

impl From<pb::Alias> for Alias {
    fn from(alias: pb::Alias) -> Self {
        match alias.spec {
            Some(spec) if spec.r#type.is_empty() => Self::Name(spec.name),
            Some(spec) => Self::Type(spec.r#type),
            None => Self::Urn(alias.urn.unwrap_or_default().into()),
        }
    }
}

impl Wire for Registration {
    type Message = pb::RegisterResourceRequest;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            r#type: self.type_token,
            name: self.name,
            parent: self.parent.into(),
            custom: self.custom,
            remote: self.remote,
            object: encode(&self.inputs),
            dependencies: each(self.dependencies),
            property_dependencies: dependencies_to_wire(self.property_dependencies),
            provider: self.provider,
            version: self.version,
            aliases: each(self.aliases),
            // An explicit false would override what the parent passes down.
            protect: self.protect.then_some(true),
            retain_on_delete: self.retain_on_delete.then_some(true),
            delete_before_replace: self.delete_before_replace.unwrap_or_default(),
            delete_before_replace_defined: self.delete_before_replace.is_some(),
            ignore_changes: self.ignore_changes,
            replace_on_changes: self.replace_on_changes,
            additional_secret_outputs: self.additional_secret_outputs,
            import_id: self.import_id,
            ..blank_registration()
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            type_token: message.r#type,
            name: message.name,
            parent: message.parent.into(),
            custom: message.custom,
            remote: message.remote,
            inputs: decode(message.object)?,
            dependencies: each(message.dependencies),
            property_dependencies: dependencies_from_wire(message.property_dependencies),
            provider: message.provider,
            version: message.version,
            aliases: each(message.aliases),
            protect: message.protect.unwrap_or_default(),
            retain_on_delete: message.retain_on_delete.unwrap_or_default(),
            delete_before_replace: message
                .delete_before_replace_defined
                .then_some(message.delete_before_replace),
            ignore_changes: message.ignore_changes,
            replace_on_changes: message.replace_on_changes,
            additional_secret_outputs: message.additional_secret_outputs,
            import_id: message.import_id,
        })
    }
}
