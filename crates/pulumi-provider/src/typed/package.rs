//! A provider put together from typed resources, functions and components.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::process::ExitCode;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::RwLock;
use serde_json::json;

use super::component::construct;
use super::diff::diff;
use super::function::invoke;
use super::lifecycle::{Lifecycle, Typed};
use super::schema::{Schema, Side, clash};
use crate::messages::*;
use crate::trace::crate_of;
use crate::types::config::Config;
use crate::types::shape::{Field, TypeInfo};
use crate::{
    Capabilities, CheckFailure, ComponentResource, Context, Error, Fit, Function, Map, Monitor,
    Properties, Provider, Resource, Result, Urn, Value, Version, installed_version,
};

type Invoke = fn(Context, Map) -> BoxFuture<'static, Result<InvokeResponse>>;
type Construct = fn(ConstructRequest, Monitor) -> BoxFuture<'static, Result<ConstructResponse>>;

enum Kind {
    Resource(Box<dyn Lifecycle>),
    Function(Invoke),
    Component(Construct),
}

struct Member {
    token: String,
    info: TypeInfo,
    inputs: fn() -> Vec<Field>,
    outputs: fn() -> Vec<Field>,
    kind: Kind,
}

/// A [`Provider`] made of typed parts. See the [crate's example](crate).
pub struct Package {
    name: String,
    own_version: String,
    /// The version that it is installed as.
    version: String,
    description: String,
    download_url: Option<String>,
    members: Vec<Member>,
    config_fields: Vec<Field>,
    config: RwLock<Arc<Config>>,
}

impl Package {
    /// An empty package. The name may be that of the binary, `pulumi-resource-<name>`.
    pub fn new(name: &str, version: &str) -> Self {
        let name = name.strip_prefix("pulumi-resource-").unwrap_or(name);
        Self {
            name: name.into(),
            own_version: version.into(),
            version: installed_version(name).map_or_else(|| version.into(), |it| it.to_string()),
            description: String::new(),
            download_url: None,
            members: Vec::new(),
            config_fields: Vec::new(),
            config: RwLock::default(),
        }
    }

    /// Sets the description in the schema.
    #[must_use]
    pub fn description(self, description: &str) -> Self {
        Self {
            description: description.into(),
            ..self
        }
    }

    /// Sets where generated SDKs tell the CLI to download the plugin from, such as
    /// `github://api.github.com/<owner>`.
    #[must_use]
    pub fn download_url(self, url: &str) -> Self {
        Self {
            download_url: Some(url.into()),
            ..self
        }
    }

    /// Sets the type of the provider's configuration, which [`Context::config`] returns.
    ///
    /// A change to a field with `replace_on_change` replaces every resource of the provider.
    #[must_use]
    pub fn config<C: Properties>(self) -> Self {
        Self {
            config_fields: C::fields(),
            ..self
        }
    }

    /// Adds a resource.
    #[must_use]
    pub fn resource<R: Resource>(self) -> Self {
        self.add::<R, R::Outputs>(
            R::info().name,
            Kind::Resource(Box::new(Typed::<R>(PhantomData))),
        )
    }

    /// Adds a function.
    #[must_use]
    pub fn function<F: Function>(self) -> Self {
        let mut letters = F::info().name.chars();
        let name: String = letters
            .next()
            .into_iter()
            .flat_map(char::to_lowercase)
            .chain(letters)
            .collect();
        self.add::<F, F::Outputs>(
            &name,
            Kind::Function(|cx, args| Box::pin(invoke::<F>(cx, args))),
        )
    }

    /// Adds a component.
    #[must_use]
    pub fn component<C: ComponentResource>(self) -> Self {
        let kind = Kind::Component(|request, monitor| Box::pin(construct::<C>(request, monitor)));
        self.add::<C, C::Outputs>(C::info().name, kind)
    }

    /// Runs the package as a plugin. See [`serve`](crate::serve).
    pub fn serve(self) -> ExitCode {
        crate::serve(self)
    }

    fn add<I: Properties, O: Properties>(mut self, name: &str, kind: Kind) -> Self {
        let token = format!("{}:{}:{name}", self.name, I::info().module);
        self.members.push(Member {
            token,
            info: I::info(),
            inputs: I::fields,
            outputs: O::fields,
            kind,
        });
        self
    }

    /// What has this token. A resource and a function may share one, though then there is no
    /// schema.
    fn kinds_of(&self, token: &str) -> impl Iterator<Item = &Kind> {
        let members = self
            .members
            .iter()
            .filter(move |member| member.token == token);
        members.map(|member| &member.kind)
    }

    fn missing(&self, what: &str, token: &str) -> Error {
        Error::invalid_argument(format!(
            "{} {} has no {what} {token}; does the SDK match the provider?",
            self.name, self.own_version
        ))
    }

    fn lifecycle(&self, urn: &Urn) -> Result<&dyn Lifecycle> {
        for kind in self.kinds_of(urn.type_token()) {
            if let Kind::Resource(lifecycle) = kind {
                return Ok(lifecycle.as_ref());
            }
        }
        Err(self.missing("resource", urn.type_token()))
    }

    fn find_function(&self, token: &str) -> Result<Invoke> {
        for kind in self.kinds_of(token) {
            if let Kind::Function(invoke) = kind {
                return Ok(*invoke);
            }
        }
        Err(self.missing("function", token))
    }

    fn find_component(&self, token: &str) -> Result<Construct> {
        for kind in self.kinds_of(token) {
            if let Kind::Component(construct) = kind {
                return Ok(*construct);
            }
        }
        Err(self.missing("component", token))
    }

    /// The context, with the provider's configuration in it.
    fn configured(&self, cx: &Context) -> Context {
        let mut cx = cx.clone();
        cx.config = self.config.read().clone();
        cx.hide_secrets_in_map(cx.config.values());
        cx
    }

    fn read_config(&self, values: Map) -> (Config, Vec<CheckFailure>) {
        Config::read(&self.name, &self.config_fields, values)
    }

    fn schema(&self) -> Result<serde_json::Value> {
        let mut schema = Schema::new(&self.name);
        let mut resources = BTreeMap::new();
        let mut functions = BTreeMap::new();
        let mut rust_names = BTreeMap::new();
        for member in &self.members {
            let Member { token, info, .. } = member;
            if let Some(other) = rust_names.insert(token, info.rust_name) {
                return Err(clash(token, other, info.rust_name));
            }
            let inputs = (member.inputs)();
            let outputs = (member.outputs)();
            match member.kind {
                Kind::Function(_) => {
                    functions.insert(token, schema.function(*info, &inputs, &outputs)?)
                }
                Kind::Resource(_) => {
                    resources.insert(token, schema.resource(*info, &inputs, &outputs)?)
                }
                Kind::Component(_) => {
                    resources.insert(token, schema.component(*info, &inputs, &outputs)?)
                }
            };
        }
        if self
            .config_fields
            .iter()
            .any(|field| field.name == "version")
        {
            return Err(Error::new(
                "Pulumi reserves the setting `version`; rename the field",
            ));
        }
        let config = schema.object(&self.config_fields, Side::Input)?;
        // Without this an SDK asks for no particular version of the plugin.
        let pinned = json!({"respectSchemaVersion": true});
        let mut document = json!({
            "name": self.name,
            "version": self.version,
            "description": self.description,
            "config": {"variables": config["properties"], "defaults": config["required"]},
            "provider": {
                "inputProperties": config["properties"],
                "requiredInputs": config["required"],
            },
            "types": schema.types,
            "resources": resources,
            "functions": functions,
            "language": {
                "csharp": pinned,
                "go": pinned,
                "nodejs": pinned,
                "python": {"respectSchemaVersion": true, "pyproject": {"enabled": true}},
            },
        });
        if let Some(url) = &self.download_url {
            document["pluginDownloadURL"] = url.as_str().into();
        }
        Ok(document)
    }
}

impl Provider for Package {
    fn name(&self) -> &str {
        &self.name
    }

    fn version(&self) -> &str {
        &self.version
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            output_values: true,
            ..Capabilities::default()
        }
    }

    fn fit(&self, version: &Version) -> Fit {
        Fit::by_major(&self.own_version, version)
    }

    /// The crates that define its resources, functions and components.
    fn traced_crates(&self) -> Vec<&'static str> {
        let members = self.members.iter();
        members
            .map(|member| crate_of(member.info.rust_name))
            .collect()
    }

    async fn get_schema(&self, _: &Context, _: GetSchemaRequest) -> Result<String> {
        Ok(format!("{:#}", self.schema()?))
    }

    async fn check_config(&self, _: &Context, request: CheckRequest) -> Result<CheckResponse> {
        let (config, failures) = self.read_config(request.news.clone());
        let mut inputs = request.news;
        // An object may be a string of JSON here, so a secret anywhere in it makes all of it one.
        for (key, value) in &mut inputs {
            let has_secret = config.values().get(key).is_some_and(Value::contains_secret);
            *value = std::mem::take(value).secret_if(has_secret);
        }
        Ok(CheckResponse { inputs, failures })
    }

    async fn diff_config(&self, _: &Context, request: DiffRequest) -> Result<DiffResponse> {
        let olds = if request.old_inputs.is_empty() {
            request.old_outputs
        } else {
            request.old_inputs
        };
        let (old, _) = self.read_config(olds);
        let (new, _) = self.read_config(request.news);
        let changes = diff(&self.config_fields, old.values(), new.values());
        let response = DiffResponse::from_detailed(changes);
        if response.is_replacement() {
            return Ok(response);
        }
        // The engine then compares, and so also notices a new version.
        Ok(DiffResponse::default())
    }

    async fn configure(&self, _: &Context, request: ConfigureRequest) -> Result<()> {
        let (config, failures) = self.read_config(request.args);
        if !failures.is_empty() {
            return Err(Error::invalid_properties(failures));
        }
        *self.config.write() = Arc::new(config);
        Ok(())
    }

    async fn check(&self, cx: &Context, request: CheckRequest) -> Result<CheckResponse> {
        Ok(self
            .lifecycle(&request.urn)?
            .check(self.configured(cx), request))
    }

    async fn diff(&self, _: &Context, request: DiffRequest) -> Result<DiffResponse> {
        self.lifecycle(&request.urn)?.diff(request)
    }

    async fn create(&self, cx: &Context, request: CreateRequest) -> Result<CreateResponse> {
        self.lifecycle(&request.urn)?
            .create(self.configured(cx), request)
            .await
    }

    async fn read(&self, cx: &Context, request: ReadRequest) -> Result<ReadResponse> {
        self.lifecycle(&request.urn)?
            .read(self.configured(cx), request)
            .await
    }

    async fn update(&self, cx: &Context, request: UpdateRequest) -> Result<UpdateResponse> {
        self.lifecycle(&request.urn)?
            .update(self.configured(cx), request)
            .await
    }

    async fn delete(&self, cx: &Context, request: DeleteRequest) -> Result<()> {
        self.lifecycle(&request.urn)?
            .delete(self.configured(cx), request)
            .await
    }

    async fn invoke(&self, cx: &Context, request: InvokeRequest) -> Result<InvokeResponse> {
        let invoke = self.find_function(&request.token)?;
        invoke(self.configured(cx), request.args).await
    }

    async fn construct(
        &self,
        cx: &Context,
        request: ConstructRequest,
        mut monitor: Monitor,
    ) -> Result<ConstructResponse> {
        monitor.cx = self.configured(cx);
        let construct = self.find_component(&request.type_token)?;
        construct(request, monitor).await
    }
}
