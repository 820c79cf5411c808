//! Picks the handler for each call of the engine.
//!
//! Handlers see full state and the cluster's own names. Compact state and an extension's spelling
//! are undone and redone here.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use pulumi_provider::{
    Bundle, Capabilities, CheckRequest, CheckResponse, ConfigureRequest, ConstructRequest,
    ConstructResponse, Context, ConvertStateRequest, CreateRequest, CreateResponse, DeleteRequest,
    DiffRequest, DiffResponse, Error, Fit, GetMappingRequest, GetSchemaRequest, Installation,
    InvokeRequest, InvokeResponse, ListRequest, ListResponse, Map, Mapping, Monitor,
    ParameterizeRequest, ParameterizeResponse, Provider, ReadRequest, ReadResponse, ResourceImport,
    Result, UpdateRequest, UpdateResponse, Urn, Value, Version, clap,
};

use crate::adopt;
use crate::backend::CONVERTER;
use crate::cli::{self, doctor, versions};
use crate::handlers::provider_config::{self, KnownMoves};
use crate::handlers::{Session, components, exactness, invokes, list, object, patch, release};
use crate::model::compact::{self, Schemas};
use crate::model::managers::Role;
use crate::model::secret_keys::SecretKeys;
use crate::model::state::{INPUTS, stored_kind};
use crate::model::token::ResourceType;
use crate::package::messages::{Request, Response};
use crate::package::translation::Translation;
use crate::package::{Extensions, Reviewer, mappings};
use crate::plan::whereabouts::{CLUSTER_MARK, Mark};
use crate::settings::COMPACT_STATE;

/// The `kubernetes` provider.
#[derive(Default)]
pub struct Kubernetes {
    /// Set by Configure, and set again for each run when the engine attaches to a running plugin.
    session: RwLock<Option<Arc<Session>>>,
    known_moves: KnownMoves,
    /// This provider, from when DiffConfig finds that it stays until Configure.
    deployed: Mutex<Option<Urn>>,
    extensions: Extensions,
    reviewer: Reviewer,
}

/// A call about one resource, from when its request is opened until its response is closed.
struct Call {
    session: Arc<Session>,
    translation: Translation,
    schemas: StoredSchemas,
    /// Of the cluster that the resource was deployed to.
    mark: Option<Mark>,
}

/// Which of a CRD's schemas the engine will hold in the resource's inputs after a call.
enum StoredSchemas {
    /// Those that the outputs give as sent.
    AsSent,
    /// The program's. With `ignoreChanges`, an update may send others.
    Declared(Schemas),
    /// The engine does not store the inputs that Read gives for an import or a `.get()`.
    NotKnown,
}

impl Kubernetes {
    fn session(&self) -> Result<Arc<Session>> {
        let session = self.session.read().clone();
        session.ok_or_else(|| Error::new("the provider has not been configured"))
    }

    /// Brings a request from the form that the stack stores to the form that handlers work with.
    fn open(&self, request: &mut impl Request) -> Result<Call> {
        let session = self.session()?;
        let mut mark = None;
        if let Some((outputs, inputs)) = request.stored_state() {
            mark = session.take_mark(outputs);
            compact::restore_schemas(outputs, inputs);
        }
        let translation = Translation::of(&self.extensions, request.parts().urn.type_token());
        translation.request_to_cluster(request)?;
        Ok(Call {
            session,
            mark,
            translation,
            schemas: StoredSchemas::AsSent,
        })
    }
}

impl Call {
    /// Brings a handler's response to the form that the stack stores.
    fn close<R: Response>(self, outcome: Result<R>) -> Result<R> {
        let mut response = outcome.map_err(|error| self.translation.error_to_sdk(error))?;
        self.translation.response_to_sdk(&mut response);
        if let Some(outputs) = response.outputs() {
            self.shrink(outputs);
        }
        Ok(response)
    }

    /// As [`Self::close`], after a read or a write of the resource.
    async fn close_in_cluster<R: Response>(self, outcome: Result<R>, preview: bool) -> Result<R> {
        if preview {
            let outcome = self.session.unless_other_cluster(outcome).await;
            return self.close(outcome);
        }
        let has_state = outcome
            .as_ref()
            .err()
            .is_none_or(|it| it.as_partial().is_some());
        if !has_state {
            return self.close(outcome);
        }
        let mark = self.session.next_mark(self.mark.clone()).await;
        let add_mark = |outputs: &mut Map| {
            // A resource that is gone has no outputs.
            if let Some(mark) = mark.as_ref().filter(|_| !outputs.is_empty()) {
                outputs.insert(CLUSTER_MARK.into(), mark.to_string().into());
            }
        };
        let mut response = self.close(outcome).map_err(|error| {
            let Some(mut partial) = error.as_partial().cloned() else {
                return error;
            };
            add_mark(&mut partial.outputs);
            Error::partial(partial)
        })?;
        response.outputs().into_iter().for_each(add_mark);
        Ok(response)
    }

    fn shrink(self, outputs: &mut Map) {
        match self.session.settings.get(&COMPACT_STATE) {
            Some(true) => compact::drop_managed_fields(outputs),
            // On the way back, only a refresh from a cluster can put the schemas back.
            None if self.session.destination().can_be_read => {}
            None | Some(false) => return,
        }
        match self.schemas {
            StoredSchemas::AsSent => compact::drop_schemas(outputs, None),
            StoredSchemas::Declared(schemas) => compact::drop_schemas(outputs, Some(schemas)),
            StoredSchemas::NotKnown => {}
        }
    }
}

fn declared_kind(inputs: &Map) -> &str {
    inputs
        .get("kind")
        .and_then(Value::as_str)
        .unwrap_or_default()
}

// A Release's futures are boxed. They are large, and every call would otherwise make room for them.
impl Provider for Kubernetes {
    fn name(&self) -> &str {
        "kubernetes"
    }

    fn version(&self) -> &str {
        versions::installed()
    }

    fn build(&self) -> Option<&str> {
        Some(env!("OWN_BUILD"))
    }

    fn fit(&self, version: &Version) -> Fit {
        versions::fit(version)
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            autonaming: true,
            ..Capabilities::default()
        }
    }

    async fn parameterize(
        &self,
        cx: &Context,
        request: ParameterizeRequest,
    ) -> Result<ParameterizeResponse> {
        self.extensions.parameterize(cx, request).await
    }

    async fn get_schema(&self, _: &Context, request: GetSchemaRequest) -> Result<String> {
        self.extensions.schema(request, versions::installed()).await
    }

    fn converter(&self) -> Option<&str> {
        Some(CONVERTER)
    }

    async fn convert_state(
        &self,
        cx: &Context,
        request: ConvertStateRequest,
    ) -> Result<Vec<ResourceImport>> {
        adopt::adopt(cx, request).await
    }

    async fn get_mappings(&self, _: &Context, key: String) -> Result<Vec<String>> {
        Ok(mappings::providers(&key))
    }

    async fn get_mapping(
        &self,
        _: &Context,
        request: GetMappingRequest,
    ) -> Result<Option<Mapping>> {
        Ok(mappings::table(&request))
    }

    async fn bundle(&self, cx: &Context, bundle: &Bundle<'_>) -> Result<()> {
        cli::programs::bundle(cx, bundle).await
    }

    async fn check_programs(&self, cx: &Context, installation: &Installation<'_>) -> Result<()> {
        cli::programs::check(cx, installation).await
    }

    fn read_project_file(&self, file: &std::path::Path) -> Result<serde_json::Value> {
        let text = std::fs::read_to_string(file)?;
        kube_yaml::document(&text).map_err(|error| Error::new(error.to_string()))
    }

    fn way_back(&self) -> Option<&str> {
        Some(versions::WAY_BACK)
    }

    async fn diagnose(&self, cx: &Context) -> Result<()> {
        doctor::diagnose(cx).await
    }

    fn commands(&self) -> Vec<clap::Command> {
        vec![cli::moves::command()]
    }

    async fn run_command(
        &self,
        _: &Context,
        name: &str,
        arguments: &clap::ArgMatches,
    ) -> Result<()> {
        match name {
            cli::moves::NAME => cli::moves::run(arguments).await,
            _ => Err(Error::unimplemented(format!("there is no command {name}"))),
        }
    }

    async fn check_config(&self, cx: &Context, request: CheckRequest) -> Result<CheckResponse> {
        versions::warn_about_sdk(cx, &request.news);
        Ok(provider_config::check(cx, request))
    }

    async fn diff_config(&self, cx: &Context, request: DiffRequest) -> Result<DiffResponse> {
        let subject = match *self.session.read() {
            None => provider_config::Subject::ThisProvider,
            Some(_) => provider_config::Subject::OneResource,
        };
        let urn = request.urn.clone();
        let response = provider_config::diff(cx, &self.known_moves, subject, request).await?;
        if subject == provider_config::Subject::ThisProvider && !response.is_replacement() {
            *self.deployed.lock() = Some(urn);
        }
        Ok(response)
    }

    async fn configure(&self, cx: &Context, request: ConfigureRequest) -> Result<()> {
        let session = Session::configure(cx, &request.args)?;
        if let Some(provider) = self.deployed.lock().take() {
            session.note_deployed(provider);
        }
        *self.session.write() = Some(Arc::new(session));
        Ok(())
    }

    async fn check(&self, cx: &Context, mut request: CheckRequest) -> Result<CheckResponse> {
        let call = self.open(&mut request)?;
        let session = &call.session;
        let declaring = session.declaring();
        let revealing = session.revealing();
        exactness::take_integers(session, &mut request);
        exactness::take_faults(session, &mut request);
        let review = |role| {
            self.reviewer
                .review(cx, &self.extensions, &request.news, role)
        };
        let outcome = match ResourceType::of(&request.urn, declared_kind(&request.news)) {
            ResourceType::Object => {
                review(Role::Owner);
                object::check(cx, session, request).await
            }
            ResourceType::Patch => {
                review(Role::Patch);
                patch::check(cx, session, request).await
            }
            ResourceType::Release => Box::pin(release::check(cx, session, request)).await,
        };
        drop((declaring, revealing));
        let outcome = session.unless_login_stalled(outcome);
        call.close(outcome)
    }

    async fn diff(&self, cx: &Context, mut request: DiffRequest) -> Result<DiffResponse> {
        let call = self.open(&mut request)?;
        let session = &call.session;
        let kind = declared_kind(&request.news);
        let compared = [&request.old_outputs, &request.old_inputs, &request.news];
        let secret_keys = SecretKeys::of(&compared, kind);
        let outcome = match ResourceType::of(&request.urn, kind) {
            ResourceType::Object => object::diff(cx, session, request).await,
            ResourceType::Patch => patch::diff(cx, session, request).await,
            ResourceType::Release => Box::pin(release::diff(cx, session, &request)).await,
        };
        let outcome = session.unless_login_stalled(outcome);
        let outcome = session.unless_other_cluster(outcome).await;
        call.close(outcome.map(|response| secret_keys.mask(response)))
    }

    async fn create(&self, cx: &Context, mut request: CreateRequest) -> Result<CreateResponse> {
        let call = self.open(&mut request)?;
        let session = &call.session;
        let preview = request.preview;
        let declaring = session.declaring();
        if !preview {
            session.look_for_stack(cx).await;
        }
        let outcome = match ResourceType::of(&request.urn, declared_kind(&request.inputs)) {
            ResourceType::Object => object::create(cx, session, request).await,
            ResourceType::Patch => patch::create(cx, session, request).await,
            ResourceType::Release => Box::pin(release::create(cx, session, request)).await,
        };
        drop(declaring);
        call.close_in_cluster(outcome, preview).await
    }

    async fn read(&self, cx: &Context, mut request: ReadRequest) -> Result<ReadResponse> {
        let mut call = self.open(&mut request)?;
        if !request.outputs.contains_key(INPUTS) {
            call.schemas = StoredSchemas::NotKnown;
        }
        let session = &call.session;
        if !request.outputs.is_empty() {
            session.look_for_stack(cx).await;
        }
        let outcome = match ResourceType::of(&request.urn, declared_kind(&request.inputs)) {
            ResourceType::Object => object::read(cx, session, request).await,
            ResourceType::Patch => patch::read(cx, session, request).await,
            ResourceType::Release => Box::pin(release::read(cx, session, request)).await,
        };
        call.close_in_cluster(outcome, false).await
    }

    async fn update(&self, cx: &Context, mut request: UpdateRequest) -> Result<UpdateResponse> {
        let mut call = self.open(&mut request)?;
        call.schemas = StoredSchemas::Declared(Schemas::of(&request.news));
        let session = &call.session;
        let preview = request.preview;
        if !preview {
            session.look_for_stack(cx).await;
        }
        let outcome = match ResourceType::of(&request.urn, declared_kind(&request.news)) {
            ResourceType::Object => {
                let _declaring = session.declaring();
                object::update(cx, session, request).await
            }
            ResourceType::Patch => patch::update(cx, session, request).await,
            ResourceType::Release => {
                let _revealing = session.revealing();
                Box::pin(release::update(cx, session, request)).await
            }
        };
        call.close_in_cluster(outcome, preview).await
    }

    async fn delete(&self, cx: &Context, mut request: DeleteRequest) -> Result<()> {
        let call = self.open(&mut request)?;
        let session = &call.session;
        session.take_mark(&mut request.outputs);
        session.look_for_stack(cx).await;
        let outcome = match ResourceType::of(&request.urn, stored_kind(&request.outputs)) {
            ResourceType::Object => object::delete(cx, session, request).await,
            ResourceType::Patch => patch::delete(cx, session, request).await,
            ResourceType::Release => Box::pin(release::delete(cx, session, request)).await,
        };
        call.close(outcome)
    }

    async fn invoke(&self, cx: &Context, request: InvokeRequest) -> Result<InvokeResponse> {
        let session = self.session()?;
        session.unless_login_stalled(invokes::invoke(cx, &session, request).await)
    }

    async fn construct(
        &self,
        _: &Context,
        request: ConstructRequest,
        monitor: Monitor,
    ) -> Result<ConstructResponse> {
        let session = self.session()?;
        let _declaring = session.declaring();
        session.unless_login_stalled(components::construct(&session, request, monitor).await)
    }

    async fn list(&self, _: &Context, mut request: ListRequest) -> Result<ListResponse> {
        let translation = Translation::of(&self.extensions, &request.token);
        request.token = translation.token_in_cluster(&request.token);
        list::list(&*self.session()?, request).await
    }
}
