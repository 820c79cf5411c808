//! Hands each call of the engine to the module that decides it.

use std::sync::{Arc, PoisonError, RwLock};

use pulumi_provider::{
    Capabilities, CheckRequest, CheckResponse, ConfigureRequest, ConstructRequest,
    ConstructResponse, Context, CreateRequest, CreateResponse, DeleteRequest, DiffRequest,
    DiffResponse, Error, Fit, GetMappingRequest, GetSchemaRequest, InvokeRequest, InvokeResponse,
    ListRequest, ListResponse, Mapping, Monitor, ParameterizeRequest, ParameterizeResponse,
    Provider, ReadRequest, ReadResponse, Result, UpdateRequest, UpdateResponse, Version,
};

use crate::config::{self, Comparisons, Session};
use crate::package::{Packages, mappings};
use crate::release::{Releases, is_release};
use crate::resource::Resources;
use crate::{compact, switch};

/// The release of the official provider whose behaviour we match.
pub(crate) const VERSION: &str = kube_schema::SDK_VERSION;

/// The `kubernetes` provider.
#[derive(Default)]
pub struct Kubernetes {
    /// Set by Configure, and set again for each run when the engine attaches to a running plugin.
    resources: RwLock<Option<Arc<Resources>>>,
    comparisons: Comparisons,
    packages: Packages,
}

impl Kubernetes {
    fn resources(&self) -> Result<Arc<Resources>> {
        let resources = self
            .resources
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        resources.ok_or_else(|| Error::new("the provider has not been configured"))
    }
}

impl Provider for Kubernetes {
    fn name(&self) -> &str {
        "kubernetes"
    }

    fn version(&self) -> &str {
        switch::version()
    }

    fn fit(&self, version: &Version) -> Fit {
        switch::fit(version)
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
        self.packages.parameterize(cx, request).await
    }

    async fn get_schema(&self, _: &Context, request: GetSchemaRequest) -> Result<String> {
        self.packages.schema(request).await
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

    async fn diagnose(&self, cx: &Context) -> Result<()> {
        crate::doctor::diagnose(cx).await
    }

    async fn check_config(&self, cx: &Context, request: CheckRequest) -> Result<CheckResponse> {
        switch::warn_about_sdk(cx, &request.news);
        Ok(config::check(request))
    }

    async fn diff_config(&self, cx: &Context, request: DiffRequest) -> Result<DiffResponse> {
        self.comparisons.diff(cx, request).await
    }

    async fn configure(&self, cx: &Context, request: ConfigureRequest) -> Result<()> {
        let resources = Resources::new(Session::new(cx, &request.args)?)?;
        *self
            .resources
            .write()
            .unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(resources));
        Ok(())
    }

    async fn check(&self, cx: &Context, request: CheckRequest) -> Result<CheckResponse> {
        if is_release(&request.urn) {
            return Box::pin(Releases(&*self.resources()?).check(cx, request)).await;
        }
        let check = async |request| {
            self.packages.review(cx, &request);
            self.resources()?.check(cx, request).await
        };
        self.packages.translated(request, check).await
    }

    async fn diff(&self, cx: &Context, mut request: DiffRequest) -> Result<DiffResponse> {
        if is_release(&request.urn) {
            return Releases::diff(cx, &request);
        }
        compact::expand(&mut request.old_outputs, &request.old_inputs);
        self.packages
            .translated(request, async |request| {
                self.resources()?.diff(cx, request).await
            })
            .await
    }

    async fn create(&self, cx: &Context, request: CreateRequest) -> Result<CreateResponse> {
        if is_release(&request.urn) {
            return Box::pin(Releases(&*self.resources()?).create(cx, request)).await;
        }
        let resources = self.resources()?;
        let mut response = self
            .packages
            .translated(request, |request| resources.create(cx, request))
            .await?;
        compact::shrink(&resources.session.options, &mut response.outputs);
        Ok(response)
    }

    async fn read(&self, cx: &Context, mut request: ReadRequest) -> Result<ReadResponse> {
        if is_release(&request.urn) {
            return Box::pin(Releases(&*self.resources()?).read(cx, request)).await;
        }
        compact::expand(&mut request.outputs, &request.inputs);
        let resources = self.resources()?;
        let mut response = self
            .packages
            .translated(request, |request| resources.read(cx, request))
            .await?;
        compact::shrink(&resources.session.options, &mut response.outputs);
        Ok(response)
    }

    async fn update(&self, cx: &Context, mut request: UpdateRequest) -> Result<UpdateResponse> {
        if is_release(&request.urn) {
            return Box::pin(Releases(&*self.resources()?).update(cx, request)).await;
        }
        compact::expand(&mut request.old_outputs, &request.old_inputs);
        let resources = self.resources()?;
        let mut response = self
            .packages
            .translated(request, |request| resources.update(cx, request))
            .await?;
        compact::shrink(&resources.session.options, &mut response.outputs);
        Ok(response)
    }

    async fn delete(&self, cx: &Context, request: DeleteRequest) -> Result<()> {
        if is_release(&request.urn) {
            return Box::pin(Releases(&*self.resources()?).delete(cx, request)).await;
        }
        self.packages
            .translated(request, async |request| {
                self.resources()?.delete(cx, request).await
            })
            .await
    }

    async fn invoke(&self, cx: &Context, request: InvokeRequest) -> Result<InvokeResponse> {
        self.resources()?.invoke(cx, request).await
    }

    async fn construct(
        &self,
        _: &Context,
        request: ConstructRequest,
        monitor: Monitor,
    ) -> Result<ConstructResponse> {
        self.resources()?.construct(request, monitor).await
    }

    async fn list(&self, _: &Context, request: ListRequest) -> Result<ListResponse> {
        let request = ListRequest {
            token: self.packages.in_cluster(request.token),
            ..request
        };
        crate::adopt::list(&self.resources()?.session, request).await
    }
}
