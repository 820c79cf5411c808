//! Read: a refresh, an import or `.get()`.

use std::path::Path;

use kube_manifests::helm::{Helm, Revision};
use pulumi_provider::{Context, Error, Map, Partial, ReadRequest, ReadResponse, Result, Value};

use super::record::{self, CHECKSUM};
use super::state::{self, Observed};
use super::{Releases, diff, report};
use crate::helm::Caller;
use crate::helm::values::keep_secrecy;

impl Releases<'_> {
    pub async fn read(self, cx: &Context, request: ReadRequest) -> Result<ReadResponse> {
        super::reveal_plain(cx, &request.outputs);
        // The ambient kubeconfig may name any cluster, so a release that is absent there need not be gone.
        if self.0.session.renderer.is_some() && !request.outputs.is_empty() {
            return Ok(ReadResponse {
                id: request.id,
                outputs: request.outputs,
                inputs: Some(request.inputs),
            });
        }
        if let Some(response) = self.0.session.read_without_cluster(cx, &request).await? {
            return Ok(response);
        }
        let ReadRequest {
            id,
            outputs: old,
            inputs: old_inputs,
            ..
        } = request;
        let (namespace, name) = state::split_id(&id)?;
        let cluster = self.0.session.cluster().await?;
        let helm = self.0.helm(cx, Caller::Release, Some(cluster)).await?;
        let Some(revision) = helm.latest(&namespace, &name).await? else {
            return Ok(ReadResponse::default());
        };
        let observed = Observed::of(&helm, revision).await?;
        let Some(mut inputs) = state::inputs(&old).cloned() else {
            let inputs = imported(&helm, &observed).await;
            return Ok(ReadResponse {
                id,
                outputs: observed.over(state::outputs(&inputs), &old),
                inputs: Some(inputs),
            });
        };
        if let (None, Some(checksum)) = (diff::checksum(&inputs), diff::checksum(&old_inputs)) {
            inputs.insert(CHECKSUM.into(), checksum.into());
        }
        let mut outputs = observed.over(old.clone(), &old);
        // Marking a value secret is no update, so only the inputs know of it.
        for side in [&mut inputs, &mut outputs] {
            if let (Some(values), Some(marked)) = (side.get_mut("values"), old_inputs.get("values"))
            {
                *values = keep_secrecy(std::mem::take(values), marked);
            }
        }
        let Revision {
            number,
            status,
            version,
            ..
        } = &observed.revision;
        if status == "failed" || observed.revision.is_pending() {
            // This keeps the resource due for another try.
            let reasons = vec![format!(
                "revision {number} of the Helm release {id} has the status {status}"
            )];
            return Err(Error::partial(Partial {
                id,
                outputs,
                inputs,
                reasons,
            }));
        }
        // Check holds a Release with no `version` at this one. The older one would undo a `helm upgrade`.
        let is_secret = inputs.get("version").is_some_and(Value::is_secret);
        inputs.insert(
            "version".into(),
            Value::from(version.as_str()).secret_if(is_secret),
        );
        report::drift(cx, cluster, observed.manifest, &namespace).await;
        Ok(ReadResponse {
            id,
            outputs,
            inputs: Some(inputs),
        })
    }
}

async fn imported(helm: &Helm, observed: &Observed) -> Map {
    let Revision {
        name,
        namespace,
        chart,
        version,
        ..
    } = &observed.revision;
    // Helm does not record where a chart came from.
    let nearby = [
        format!("{chart}-{version}"),
        format!("{chart}-{version}.tgz"),
        chart.clone(),
        format!("{chart}.tgz"),
    ];
    let is_chart = |path: &String| {
        Path::new(path).join("Chart.yaml").is_file()
            || path.ends_with(".tgz") && Path::new(path).is_file()
    };
    let source = match nearby.into_iter().find(is_chart) {
        Some(path) => path,
        None => helm
            .find_in_repositories(chart, version)
            .await
            .ok()
            .flatten()
            .unwrap_or_else(|| chart.clone()),
    };
    let mut inputs = record::zero();
    let texts = [
        ("name", name),
        ("namespace", namespace),
        ("version", version),
        ("chart", &source),
    ];
    inputs.extend(texts.map(|(key, text)| (key.to_owned(), text.as_str().into())));
    inputs.insert("values".into(), observed.values.clone());
    inputs
}
