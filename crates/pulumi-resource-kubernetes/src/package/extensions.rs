//! The extensions that the engine has asked for, and the schemas of all packages.

use std::sync::Arc;

use kube_schema::{Extension, ExtensionKind};
use parking_lot::RwLock;
use pulumi_provider::{
    Context, Error, GetSchemaRequest, ParameterizeRequest, ParameterizeResponse, Result,
};
use tokio::task::{block_in_place, spawn_blocking};

use super::arguments::Arguments;
use super::sources;

/// The latest comes last. One name can be here twice, since the state and the program may hold
/// different CRDs for it.
#[derive(Default)]
pub(crate) struct Extensions(RwLock<Vec<Arc<Extension>>>);

impl Extensions {
    pub async fn parameterize(
        &self,
        cx: &Context,
        request: ParameterizeRequest,
    ) -> Result<ParameterizeResponse> {
        let extension = match request {
            ParameterizeRequest::Args(words) => {
                let arguments = Arguments::parse(&words).map_err(Error::invalid_argument)?;
                let crds = sources::read(cx, &arguments).await?;
                block_in_place(|| Extension::from_crds(&arguments.name, &arguments.version, crds))?
            }
            ParameterizeRequest::Value {
                name,
                version,
                value,
            } => block_in_place(|| Extension::from_parameter(&name, &version, value))?,
        };
        let response = ParameterizeResponse {
            name: extension.name().into(),
            version: extension.version().into(),
        };
        let mut extensions = self.0.write();
        extensions.retain(|earlier| !is_same(earlier, &extension));
        extensions.push(Arc::new(extension));
        Ok(response)
    }

    /// A package's schema as JSON. `base_version` is the version of the package `kubernetes`.
    pub async fn schema(
        &self,
        request: GetSchemaRequest,
        base_version: &'static str,
    ) -> Result<String> {
        let name = request.subpackage_name;
        let version = request.subpackage_version;
        if name.is_empty() {
            let base = move || serde_json::to_string(&kube_schema::base_schema(base_version));
            return Ok(spawn_blocking(base).await??);
        }
        let is_wanted = |it: &Arc<Extension>| {
            it.name() == name && (version.is_empty() || it.version() == version)
        };
        let Some(extension) = self.all().into_iter().rfind(is_wanted) else {
            return Err(Error::invalid_argument(format!(
                "there is no package {name} {version}: add it with `pulumi package add kubernetes \
                 --extension`"
            )));
        };
        Ok(spawn_blocking(move || extension.schema(base_version)).await?)
    }

    /// What a token stands for in each extension that has it, the latest first.
    pub fn kinds(&self, token: &str) -> Vec<ExtensionKind> {
        let extensions = self.0.read();
        let kinds = extensions
            .iter()
            .rev()
            .filter_map(|extension| extension.kind(token));
        kinds.cloned().collect()
    }

    pub(super) fn all(&self) -> Vec<Arc<Extension>> {
        self.0.read().clone()
    }
}

fn is_same(a: &Extension, b: &Extension) -> bool {
    a.name() == b.name() && a.version() == b.version() && a.parameter() == b.parameter()
}
