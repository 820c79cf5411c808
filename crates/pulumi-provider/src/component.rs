//! Components: resources made of other resources, which the provider registers with the engine.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use prost::Message;

use crate::mock_monitor::MockMonitor;
use crate::wire::grpc::Client;
use crate::wire::{self, Wire, pb};
use crate::{
    ConstructRequest, ConstructResponse, Context, Map, Output, Planned, Property, PropertyPath,
    Registration, ResourceRef, Result, Urn, Value, notation, trace,
};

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

    /// The output at a path such as `metadata.name`. Whatever it is passed to depends on this
    /// resource.
    pub fn output<T: Property>(&self, path: &str) -> Result<Planned<T>> {
        let path = PropertyPath::parse(path)?;
        let mut is_secret = false;
        let mut is_unknown = self.id.as_deref() == Some("");
        // A part of a secret is secret, and a part of an unknown is unknown.
        for length in 1..=path.segments().len() {
            let prefix: PropertyPath = path.segments()[..length].iter().cloned().collect();
            if let Some(value) = prefix.get(&self.outputs) {
                is_secret |= value.is_secret();
                is_unknown |= value.is_unknown();
            }
        }
        let value = match path.get(&self.outputs) {
            Some(value) => value.clone(),
            None if is_unknown => Value::Unknown,
            None => Value::Null,
        };
        let output = Output {
            value: value.secret_if(is_secret),
            dependencies: vec![self.urn.clone()],
        };
        Ok(Planned::from_value(output.into()))
    }
}

/// Where a component's registrations go.
#[derive(Clone)]
enum Link {
    Engine(Client),
    Mock(Arc<MockMonitor>),
}

impl Link {
    async fn call<R: Message + Default>(&self, path: &str, request: &impl Message) -> Result<R> {
        match self {
            Link::Engine(client) => client.call(path, request).await,
            Link::Mock(mock) => Ok(R::decode(mock.answer(path, wire::to_bytes(request))?)?),
        }
    }
}

/// The engine's side of one [`construct`](crate::Provider::construct) call.
pub struct Monitor {
    client: Link,
    pub(crate) cx: Context,
    registration: Box<pb::RegisterResourceRequest>,
    organization: String,
}

impl Monitor {
    pub(crate) fn new(cx: &Context, request: &pb::ConstructRequest) -> Result<Self> {
        let client = cx.clients.to(&request.monitor_endpoint)?;
        Ok(Self::over(Link::Engine(client), cx, request))
    }

    pub(crate) fn mocked(cx: &Context, request: ConstructRequest, mock: Arc<MockMonitor>) -> Self {
        Self::over(Link::Mock(mock), cx, &request.into_wire())
    }

    fn over(client: Link, cx: &Context, request: &pb::ConstructRequest) -> Self {
        Self {
            client,
            cx: cx.clone(),
            registration: Box::new(wire::component_registration(request)),
            organization: request.organization.clone(),
        }
    }

    /// Registers the component itself, with the options that the program gave it.
    pub async fn register_component(self) -> Result<Component> {
        let reply: pb::RegisterResourceResponse = self
            .client
            .call(wire::REGISTER, &*self.registration)
            .await?;
        let cx = self.cx.for_urn(reply.urn.into());
        trace::attach_to(&cx);
        Ok(Component {
            client: self.client,
            cx,
            registration: self.registration.into(),
            organization: self.organization,
        })
    }
}

/// A registered component, ready for its children. Cheap to clone.
#[derive(Clone)]
pub struct Component {
    client: Link,
    cx: Context,
    registration: Arc<pb::RegisterResourceRequest>,
    organization: String,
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

    /// Whether the program gave the component any alias. CLIs before 3.217 do not say.
    pub fn has_aliases(&self) -> bool {
        !self.registration.aliases.is_empty()
    }

    /// What the component gave [`finish`](Self::finish) in its last update. A new one has nothing.
    ///
    /// The engine has these in memory, so asking is cheap.
    pub async fn last_outputs(&self) -> Result<Map> {
        let request = wire::stack::resource_request(self.urn());
        wire::stack::resource_outputs(self.client.call(wire::INVOKE, &request).await?)
    }

    /// The resources in the stack's state as it was last saved, which may be during this run.
    ///
    /// The engine loads the whole state for this, so ask seldom.
    pub async fn stored_urns(&self) -> Result<Vec<Urn>> {
        wire::stack::urns(self.read_state().await?)
    }

    /// The output of this name in each of those resources that has one, decrypted.
    pub async fn stored_outputs(&self, name: &str) -> Result<Vec<Value>> {
        wire::stack::outputs_named(self.read_state().await?, name)
    }

    async fn read_state(&self) -> Result<wire::pb::InvokeResponse> {
        let urn = self.urn();
        let stack = format!("{}/{}/{}", self.organization, urn.project(), urn.stack());
        let request = wire::stack::request(&stack);
        self.client.call(wire::INVOKE, &request).await
    }

    /// Describes a child that has the component's provider for its package, and its `protect` and
    /// `retainOnDelete`.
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

    /// Registers a child and waits until the engine has finished its step. Join several calls to
    /// run them at once.
    pub async fn register(&self, mut child: Registration) -> Result<Registered> {
        self.cx.hide_secrets_in_map(&child.inputs);
        child.property_dependencies =
            gather_dependencies(&mut child.inputs, child.property_dependencies);
        let all = child
            .dependencies
            .iter()
            .chain(child.property_dependencies.values().flatten());
        child.dependencies = all.cloned().collect::<BTreeSet<_>>().into_iter().collect();
        let is_custom = child.custom;
        let doing = format!("registering {} `{}`", child.type_token, child.name);
        let mut request = child.into_wire();
        if request.remote {
            request.providers = self.registration.providers.clone();
        }
        let reply: Result<pb::RegisterResourceResponse> =
            self.client.call(wire::REGISTER, &request).await;
        let reply = reply.map_err(|error| error.context(doing))?;
        let may_hold_secret = reply
            .object
            .as_deref()
            .is_some_and(notation::may_hold_secret);
        let outputs = wire::decode(reply.object)?;
        if may_hold_secret {
            self.cx.hide_secrets_in_map(&outputs);
        }
        Ok(Registered {
            urn: reply.urn.into(),
            id: is_custom.then_some(reply.id),
            outputs,
        })
    }

    /// Records the component's outputs, after all its children.
    ///
    /// An output depends on the resources that it refers to, and on those of any [`Value::Output`]
    /// in it.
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

/// Gives every property an entry, since the engine reads an empty table as "everything depends on
/// everything".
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
