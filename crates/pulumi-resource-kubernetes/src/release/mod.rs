//! `helm.sh/v3:Release`: a release that Helm installs and records, so that Helm's own commands work on it.

mod check;
mod crds;
mod deploy;
mod diff;
mod pending;
mod pods;
mod read;
mod record;
mod report;
mod state;

use pulumi_provider::{Context, DeleteRequest, Error, Map, Result, Urn, Value};

use crate::helm::Caller;
use crate::resource::Resources;

/// The calls about Releases.
#[derive(Clone, Copy)]
pub(crate) struct Releases<'a>(pub &'a Resources);

pub(crate) fn is_release(urn: &Urn) -> bool {
    urn.type_token() == "kubernetes:helm.sh/v3:Release"
}

impl Releases<'_> {
    pub async fn delete(self, cx: &Context, request: DeleteRequest) -> Result<()> {
        reveal_plain(cx, &request.outputs);
        self.refuse_in_render_mode()?;
        if self.0.session.delete_without_cluster(cx).await? {
            return Ok(());
        }
        let helm = self
            .0
            .helm(cx, Caller::Release, Some(self.0.session.cluster().await?))
            .await?;
        let mut deployment = record::deployment(&request.outputs)?;
        (deployment.namespace, deployment.name) = state::split_id(&request.id)?;
        if let Some(note) = helm.uninstall(&deployment).await? {
            cx.warning(note);
        }
        Ok(())
    }

    /// Helm would write to whichever cluster the ambient kubeconfig names.
    fn refuse_in_render_mode(self) -> Result<()> {
        if self.0.session.renderer.is_none() {
            return Ok(());
        }
        Err(Error::new(
            "a Release cannot be rendered, and a provider with `renderYamlToDirectory` writes to no cluster. Use a \
             `helm.sh/v4` Chart, or another provider; `pulumi state delete` forgets a Release that exists",
        ))
    }
}

/// `__inputs` is secret as a whole, which would mask even the release's name in messages. The other outputs repeat its
/// contents with their true secrecy.
fn reveal_plain(cx: &Context, outputs: &Map) {
    fn reveal(cx: &Context, value: &Value) {
        match value {
            Value::String(text) => cx.reveal(text),
            Value::Number(number) => cx.reveal(&number.to_string()),
            Value::Array(items) => items.iter().for_each(|item| reveal(cx, item)),
            Value::Object(members) => members.values().for_each(|member| reveal(cx, member)),
            _ => {}
        }
    }
    outputs.values().for_each(|value| reveal(cx, value));
}
