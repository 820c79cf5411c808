//! The packages that this plugin serves: `kubernetes`, and any number of extensions with typed custom resources.
//!
//! Nothing here runs, or takes memory, until the engine asks.

mod arguments;
pub(crate) mod mappings;
mod review;
mod sources;
mod spelling;

use std::sync::{Arc, PoisonError, RwLock};

use kube_schema::Extension;
use pulumi_provider::{
    Context, Error, GetSchemaRequest, ParameterizeRequest, ParameterizeResponse, Result,
};
use tokio::task::{block_in_place, spawn_blocking};

use crate::switch;
use arguments::Arguments;

#[derive(Default)]
pub(crate) struct Packages {
    /// The latest last. One name can be here twice, since the state and the program may hold different CRDs for it.
    extensions: RwLock<Vec<Arc<Extension>>>,
    declared: review::DeclaredCrds,
}

impl Packages {
    pub async fn parameterize(
        &self,
        cx: &Context,
        request: ParameterizeRequest,
    ) -> Result<ParameterizeResponse> {
        let extension = match request {
            ParameterizeRequest::Args(words) => {
                let arguments = Arguments::parse(&words).map_err(Error::invalid_argument)?;
                let crds = sources::read(cx, &arguments).await?;
                block_in_place(|| Extension::from_crds(&arguments.name, &arguments.version, crds))
            }
            ParameterizeRequest::Value {
                name,
                version,
                value,
            } => block_in_place(|| Extension::from_parameter(&name, &version, value)),
        }?;
        let added = ParameterizeResponse {
            name: extension.name().into(),
            version: extension.version().into(),
        };
        let mut extensions = self
            .extensions
            .write()
            .unwrap_or_else(PoisonError::into_inner);
        extensions.retain(|it| {
            (it.name(), it.version(), it.parameter())
                != (extension.name(), extension.version(), extension.parameter())
        });
        extensions.push(Arc::new(extension));
        Ok(added)
    }

    /// A package's schema, as JSON.
    pub async fn schema(&self, request: GetSchemaRequest) -> Result<String> {
        let GetSchemaRequest {
            subpackage_name: name,
            subpackage_version: version,
        } = request;
        let is_wanted =
            |it: &Arc<Extension>| it.name() == name && [it.version(), ""].contains(&&*version);
        let extension = self.extensions().into_iter().rfind(is_wanted);
        if extension.is_none() && !name.is_empty() {
            return Err(Error::invalid_argument(format!(
                "there is no package {name} {version}: add it with `pulumi package add kubernetes --extension`"
            )));
        }
        let base = switch::version();
        let text = move || match extension {
            Some(extension) => Ok(extension.schema(base)),
            None => serde_json::to_string(&kube_schema::base_schema(base)),
        };
        Ok(spawn_blocking(text).await??)
    }

    fn extensions(&self) -> Vec<Arc<Extension>> {
        self.extensions
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }
}
