//! Components: resources made of other resources, which the provider registers with the engine.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::wire::grpc::Client;
use crate::wire::{self, Wire, pb};
use crate::{Context, Error, Map, ResourceRef, Result, Urn, Value};

/// A component to build. Its inputs have not been checked, and may hold unknowns in a preview.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConstructRequest {
    /// The component's type.
    pub type_token: String,
    /// Its name.
    pub name: String,
    /// Its parent.
    pub parent: Urn,
    /// Its inputs.
    pub inputs: Map,
    /// The resources behind each top-level input.
    pub input_dependencies: BTreeMap<String, Vec<Urn>>,
    /// The resources that the component as a whole depends on.
    pub dependencies: Vec<Urn>,
    /// The explicit providers for its children: a provider reference for each package.
    pub providers: BTreeMap<String, String>,
    /// The project.
    pub project: String,
    /// The stack.
    pub stack: String,
    /// The stack's configuration, as strings and secret strings.
    pub config: Map,
    /// Whether this is a preview.
    pub preview: bool,
    /// The `protect` option.
    pub protect: bool,
    /// The `retainOnDelete` option.
    pub retain_on_delete: bool,
    /// The `ignoreChanges` option.
    pub ignore_changes: Vec<String>,
    /// The `replaceOnChanges` option.
    pub replace_on_changes: Vec<String>,
}

/// A built component, from [`Component::finish`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConstructResponse {
    /// Its URN.
    pub urn: Urn,
    /// Its outputs.
    pub outputs: Map,
    /// The resources behind each output.
    pub output_dependencies: BTreeMap<String, Vec<Urn>>,
}

/// A resource to register. Start from [`Component::child`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Registration {
    /// Its type.
    pub type_token: String,
    /// Its name, which must be unique in the stack for its type and its parent's type.
    pub name: String,
    /// Its parent.
    pub parent: Urn,
    /// True if a provider manages it, and false for a component.
    pub custom: bool,
    /// True for a component that another provider builds.
    pub remote: bool,
    /// Its inputs. The dependencies of any [`Value::Output`] in them are added to the two fields below.
    pub inputs: Map,
    /// Resources that it depends on. This is only recorded: register them first.
    pub dependencies: Vec<Urn>,
    /// The resources behind each top-level input.
    pub property_dependencies: BTreeMap<String, Vec<Urn>>,
    /// A provider reference, or empty for the default provider.
    pub provider: String,
    /// The default provider's version, or empty for the one that the program uses.
    pub version: String,
    /// What it used to be called.
    pub aliases: Vec<Alias>,
    /// The `protect` option.
    pub protect: bool,
    /// The `retainOnDelete` option.
    pub retain_on_delete: bool,
    /// The `deleteBeforeReplace` option.
    pub delete_before_replace: Option<bool>,
    /// The `ignoreChanges` option.
    pub ignore_changes: Vec<String>,
    /// The `replaceOnChanges` option.
    pub replace_on_changes: Vec<String>,
    /// The `additionalSecretOutputs` option.
    pub additional_secret_outputs: Vec<String>,
    /// The id of an existing resource to adopt, or empty.
    pub import_id: String,
}

/// An earlier identity of a resource.
#[derive(Clone, Debug, PartialEq)]
pub enum Alias {
    /// Its whole URN.
    Urn(Urn),
    /// Its name, with all else the same.
    Name(String),
    /// Its type, with all else the same.
    Type(String),
}

/// A resource whose step the engine has finished.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Registered {
    /// Its URN.
    pub urn: Urn,
    /// Its id: `None` for a component, and empty when its creation is previewed.
    pub id: Option<String>,
    /// Its outputs.
    pub outputs: Map,
}

impl Registered {
    /// A reference to the resource, to return among a component's outputs.
    pub fn reference(&self) -> Value {
        ResourceRef {
            urn: self.urn.clone(),
            id: self.id.clone(),
            package_version: String::new(),
        }
        .into()
    }
}

/// The engine's side of one [`construct`](crate::Provider::construct) call.
pub struct Monitor {
    client: Client,
    pub(crate) cx: Context,
    registration: Box<pb::RegisterResourceRequest>,
}

impl Monitor {
    pub(crate) fn new(cx: &Context, request: &pb::ConstructRequest) -> Result<Self> {
        let registration = Box::new(wire::component_registration(request));
        Ok(Self {
            client: Client::new(&request.monitor_endpoint)?,
            cx: cx.clone(),
            registration,
        })
    }

    /// Registers the component itself, with the options that the program gave it.
    pub async fn register_component(self) -> Result<Component> {
        let reply: pb::RegisterResourceResponse = self
            .client
            .call(wire::REGISTER, &*self.registration)
            .await?;
        let cx = self.cx.for_urn(reply.urn.into());
        Ok(Component {
            client: self.client,
            cx,
            registration: self.registration.into(),
        })
    }
}

/// A registered component, ready for its children. Cheap to clone.
#[derive(Clone)]
pub struct Component {
    client: Client,
    cx: Context,
    registration: Arc<pb::RegisterResourceRequest>,
}

impl Component {
    /// The component's URN.
    pub fn urn(&self) -> &Urn {
        self.cx.urn()
    }

    /// A context whose messages are attached to the component.
    pub fn context(&self) -> &Context {
        &self.cx
    }

    /// Describes a child that has the component's provider for its package, and its `protect` and `retainOnDelete`.
    pub fn child(
        &self,
        type_token: impl Into<String>,
        name: impl Into<String>,
        inputs: Map,
    ) -> Registration {
        let type_token = type_token.into();
        let package = type_token.split(':').next().unwrap_or_default();
        Registration {
            provider: self
                .registration
                .providers
                .get(package)
                .cloned()
                .unwrap_or_default(),
            type_token,
            name: name.into(),
            parent: self.urn().clone(),
            custom: true,
            inputs,
            protect: self.registration.protect(),
            retain_on_delete: self.registration.retain_on_delete(),
            ..Registration::default()
        }
    }

    /// Registers a child and waits until the engine has finished its step. Join several calls to run them at once.
    pub async fn register(&self, mut child: Registration) -> Result<Registered> {
        child
            .inputs
            .values()
            .for_each(|value| self.cx.hide_secrets_in(value));
        child.property_dependencies =
            gather_dependencies(&mut child.inputs, child.property_dependencies);
        let all = child
            .dependencies
            .iter()
            .chain(child.property_dependencies.values().flatten());
        child.dependencies = all.cloned().collect::<BTreeSet<_>>().into_iter().collect();
        let (custom, what) = (
            child.custom,
            format!("registering {} `{}`", child.type_token, child.name),
        );
        let mut request = child.into_wire();
        if request.remote {
            request.providers = self.registration.providers.clone();
        }
        let reply: Result<pb::RegisterResourceResponse> =
            self.client.call(wire::REGISTER, &request).await;
        let reply = reply.map_err(|error: Error| error.context(what))?;
        let may_hold_secret = reply
            .object
            .as_deref()
            .is_some_and(wire::special::may_hold_secret);
        let outputs = wire::decode(reply.object)?;
        if may_hold_secret {
            outputs
                .values()
                .for_each(|value| self.cx.hide_secrets_in(value));
        }
        Ok(Registered {
            urn: reply.urn.into(),
            id: custom.then_some(reply.id),
            outputs,
        })
    }

    /// Records the component's outputs, after all its children.
    ///
    /// An output depends on the resources that it refers to, and on those of any [`Value::Output`] in it.
    pub async fn finish(self, mut outputs: Map) -> Result<ConstructResponse> {
        let referred = outputs
            .iter()
            .map(|(key, value)| (key.clone(), references(value)))
            .collect();
        let output_dependencies = gather_dependencies(&mut outputs, referred);
        let urn = self.urn().clone();
        let request = pb::RegisterResourceOutputsRequest {
            urn: urn.to_string(),
            outputs: wire::encode(&outputs),
        };
        let (): () = self.client.call(wire::REGISTER_OUTPUTS, &request).await?;
        Ok(ConstructResponse {
            urn,
            outputs,
            output_dependencies,
        })
    }
}

/// Gives every property an entry, since the engine reads an empty table as "everything depends on everything".
fn gather_dependencies(
    properties: &mut Map,
    mut known: BTreeMap<String, Vec<Urn>>,
) -> BTreeMap<String, Vec<Urn>> {
    let entries = properties.iter_mut().map(|(key, value)| {
        let mut urns = known.remove(key).into_iter().flatten().collect();
        value.take_dependencies(&mut urns);
        (key.clone(), urns.into_iter().collect())
    });
    entries.collect()
}

fn references(value: &Value) -> Vec<Urn> {
    match value.exposed() {
        Value::Resource(reference) => vec![reference.urn.clone()],
        Value::Array(items) => items.iter().flat_map(references).collect(),
        Value::Object(map) => map.values().flat_map(references).collect(),
        _ => Vec::new(),
    }
}
