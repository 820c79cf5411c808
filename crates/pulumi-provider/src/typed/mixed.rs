//! Typed and untyped resources in one package.

use std::collections::BTreeSet;
use std::process::ExitCode;

use serde_json::Value as Json;

use super::package::Package;
use crate::messages::*;
use crate::{
    Bundle, Capabilities, Context, Error, ErrorKind, Fit, Installation, Monitor, Provider, Result,
    Version,
};

/// The tables of a schema to which both halves add.
const TABLES: [&str; 5] = [
    "/resources",
    "/functions",
    "/types",
    "/config/variables",
    "/provider/inputProperties",
];

/// The lists of required settings, to which both halves add.
const REQUIRED: [&str; 2] = ["/config/defaults", "/provider/requiredInputs"];

/// A [`Package`], and a [`Provider`] for every token that the package does not have.
///
/// The name, version and metadata are the package's. Both halves are configured, the package first,
/// so the provider can use [`Context::config`] and [`Context::client`]. A reference to a resource
/// arrives as its id, whatever the provider's [`Capabilities`] say.
pub struct Mixed<P> {
    typed: Package,
    untyped: P,
}

impl<P: Provider> Mixed<P> {
    /// Joins the two.
    pub fn new(typed: Package, untyped: P) -> Self {
        Self { typed, untyped }
    }

    /// Runs both as one plugin. See [`serve`](crate::serve).
    pub fn serve(self) -> ExitCode {
        crate::serve(self)
    }
}

/// Calls `$method` of the half that has `$token`.
macro_rules! route {
    ($self:ident.$method:ident($cx:ident, $request:ident), $token:expr) => {
        if $self.typed.has($token) {
            $self.typed.$method($cx, $request).await
        } else {
            let cx = $self.typed.configured($cx);
            $self.untyped.$method(&cx, $request).await
        }
    };
}

// A method that the trait gains must be forwarded too.
#[deny(clippy::missing_trait_methods)]
impl<P: Provider> Provider for Mixed<P> {
    fn name(&self) -> &str {
        self.typed.name()
    }

    fn version(&self) -> &str {
        self.typed.version()
    }

    fn build(&self) -> Option<&str> {
        self.untyped.build()
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = self.typed.capabilities();
        capabilities.autonaming |= self.untyped.capabilities().autonaming;
        capabilities
    }

    fn fit(&self, version: &Version) -> Fit {
        self.typed.fit(version)
    }

    fn traced_crates(&self) -> Vec<&'static str> {
        [self.typed.traced_crates(), self.untyped.traced_crates()].concat()
    }

    async fn bundle(&self, cx: &Context, bundle: &Bundle<'_>) -> Result<()> {
        self.untyped.bundle(cx, bundle).await
    }

    async fn check_programs(&self, cx: &Context, installation: &Installation<'_>) -> Result<()> {
        self.untyped.check_programs(cx, installation).await
    }

    fn read_project_file(&self, file: &std::path::Path) -> Result<Json> {
        self.untyped.read_project_file(file)
    }

    fn way_back(&self) -> Option<&str> {
        self.untyped.way_back()
    }

    async fn diagnose(&self, cx: &Context) -> Result<()> {
        self.untyped.diagnose(cx).await
    }

    fn commands(&self) -> Vec<clap::Command> {
        self.untyped.commands()
    }

    async fn run_command(
        &self,
        cx: &Context,
        name: &str,
        arguments: &clap::ArgMatches,
    ) -> Result<()> {
        self.untyped.run_command(cx, name, arguments).await
    }

    async fn parameterize(
        &self,
        cx: &Context,
        request: ParameterizeRequest,
    ) -> Result<ParameterizeResponse> {
        let cx = self.typed.configured(cx);
        self.untyped.parameterize(&cx, request).await
    }

    async fn get_schema(&self, cx: &Context, request: GetSchemaRequest) -> Result<String> {
        if !request.subpackage_name.is_empty() {
            return self.untyped.get_schema(cx, request).await;
        }
        let mut schema = self.typed.schema()?;
        match self.untyped.get_schema(cx, request).await {
            Ok(text) => merge(&mut schema, &serde_json::from_str(&text)?)?,
            Err(error) if *error.kind() == ErrorKind::Unimplemented => {}
            Err(error) => return Err(error),
        }
        Ok(format!("{schema:#}"))
    }

    async fn check_config(&self, cx: &Context, mut request: CheckRequest) -> Result<CheckResponse> {
        let typed = self.typed.check_config(cx, request.clone()).await?;
        if !typed.failures.is_empty() {
            return Ok(typed);
        }
        request.news = typed.inputs;
        self.untyped.check_config(cx, request).await
    }

    async fn diff_config(&self, cx: &Context, request: DiffRequest) -> Result<DiffResponse> {
        let typed = self.typed.diff_config(cx, request.clone()).await?;
        if typed.is_replacement() {
            return Ok(typed);
        }
        let untyped = self.untyped.diff_config(cx, request).await?;
        // Short of a replacement the engine compares, since each half sees only its own settings.
        Ok(if untyped.is_replacement() {
            untyped
        } else {
            typed
        })
    }

    async fn configure(&self, cx: &Context, request: ConfigureRequest) -> Result<()> {
        self.typed.configure(cx, request.clone()).await?;
        let cx = self.typed.configured(cx);
        self.untyped.configure(&cx, request).await
    }

    async fn check(&self, cx: &Context, request: CheckRequest) -> Result<CheckResponse> {
        route!(self.check(cx, request), request.urn.type_token())
    }

    async fn diff(&self, cx: &Context, request: DiffRequest) -> Result<DiffResponse> {
        route!(self.diff(cx, request), request.urn.type_token())
    }

    async fn create(&self, cx: &Context, request: CreateRequest) -> Result<CreateResponse> {
        route!(self.create(cx, request), request.urn.type_token())
    }

    async fn read(&self, cx: &Context, request: ReadRequest) -> Result<ReadResponse> {
        route!(self.read(cx, request), request.urn.type_token())
    }

    async fn update(&self, cx: &Context, request: UpdateRequest) -> Result<UpdateResponse> {
        route!(self.update(cx, request), request.urn.type_token())
    }

    async fn delete(&self, cx: &Context, request: DeleteRequest) -> Result<()> {
        route!(self.delete(cx, request), request.urn.type_token())
    }

    async fn invoke(&self, cx: &Context, request: InvokeRequest) -> Result<InvokeResponse> {
        route!(self.invoke(cx, request), &request.token)
    }

    async fn call_method(&self, cx: &Context, request: CallRequest) -> Result<InvokeResponse> {
        route!(self.call_method(cx, request), &request.token)
    }

    async fn construct(
        &self,
        cx: &Context,
        mut request: ConstructRequest,
        mut monitor: Monitor,
    ) -> Result<ConstructResponse> {
        if self.typed.has(&request.type_token) {
            return self.typed.construct(cx, request, monitor).await;
        }
        if !self.untyped.capabilities().output_values {
            flatten_output_values(&mut request);
        }
        let cx = self.typed.configured(cx);
        monitor.cx = cx.clone();
        self.untyped.construct(&cx, request, monitor).await
    }

    async fn list(&self, cx: &Context, request: ListRequest) -> Result<ListResponse> {
        route!(self.list(cx, request), &request.token)
    }

    fn converter(&self) -> Option<&str> {
        self.untyped.converter()
    }

    async fn convert_state(
        &self,
        cx: &Context,
        request: ConvertStateRequest,
    ) -> Result<Vec<ResourceImport>> {
        self.untyped.convert_state(cx, request).await
    }

    async fn get_mappings(&self, cx: &Context, key: String) -> Result<Vec<String>> {
        self.untyped.get_mappings(cx, key).await
    }

    async fn get_mapping(
        &self,
        cx: &Context,
        request: GetMappingRequest,
    ) -> Result<Option<Mapping>> {
        self.untyped.get_mapping(cx, request).await
    }
}

fn flatten_output_values(request: &mut ConstructRequest) {
    for (key, input) in &mut request.inputs {
        let listed = request.input_dependencies.entry(key.clone()).or_default();
        let mut all: BTreeSet<_> = listed.drain(..).collect();
        input.take_dependencies(&mut all);
        listed.extend(all);
    }
}

fn merge(schema: &mut Json, untyped: &Json) -> Result<()> {
    for table in TABLES {
        let (Some(Json::Object(entries)), Some(Json::Object(more))) =
            (schema.pointer_mut(table), untyped.pointer(table))
        else {
            continue;
        };
        for (name, spec) in more {
            if entries.insert(name.clone(), spec.clone()).is_some() {
                return Err(Error::new(format!(
                    "the package and the untyped provider both define {name}; remove one"
                )));
            }
        }
    }
    for list in REQUIRED {
        if let (Some(Json::Array(names)), Some(Json::Array(more))) =
            (schema.pointer_mut(list), untyped.pointer(list))
        {
            names.extend(more.iter().cloned());
        }
    }
    Ok(())
}
