//! Read: a refresh, or the first look at an object for `.get()` and import.

use std::time::Duration;

use kube_types::normalise::normalise;
use kube_types::{Object, drift};
use pulumi_provider::{Context, Error, Partial, ReadRequest, ReadResponse, Result};
use serde_json::{Value as Json, json};

use super::document::Document;
use super::state::State;
use super::token::{Token, is_patch, split_id};
use super::writing::{interruptible, locate, warn_if_recreated};
use super::{Resources, claim, managers, naming};

const LIMIT: Duration = Duration::from_secs(120);

impl Resources {
    pub async fn read(&self, cx: &Context, request: ReadRequest) -> Result<ReadResponse> {
        if let Some(renderer) = &self.session.renderer {
            return Ok(renderer.read(request));
        }
        if let Some(answer) = self.session.read_without_cluster(cx, &request).await? {
            return Ok(answer);
        }
        let ReadRequest {
            urn,
            id,
            outputs,
            inputs,
            timeout,
        } = request;
        let (old, mut inputs) = (State::from(outputs), Document::from(inputs));
        let token = Token::parse(urn.type_token())?;
        let typed = [&inputs.json, &old.live]
            .into_iter()
            .find(|object| !object.kind().is_empty() && !object.api_version().is_empty());
        let (api_version, kind) = typed.map_or((token.api_version, token.name), |object| {
            (object.api_version(), object.kind())
        });
        let (namespace, name) = split_id(&id);
        let wanted = json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}});

        let cluster = self.session.cluster().await?;
        let Some(writer) = locate(cluster, &wanted, timeout.unwrap_or(LIMIT)).await? else {
            return Ok(ReadResponse::default());
        };
        let Some(mut live) = interruptible(cx, name, writer.get()).await?? else {
            return Ok(ReadResponse::default());
        };

        let manager = old
            .field_manager
            .clone()
            .unwrap_or_else(|| managers::choose(&self.session.options, &inputs.json, None));
        let is_refresh = !inputs.json.kind().is_empty() && !old.live.uid().is_empty();
        if is_refresh {
            warn_if_recreated(cx, &old.live, &live);
            inputs.json = refreshed(inputs.json, &live, &manager, &urn);
            claim::keep_ours(&old.live, &mut live);
        } else if old.live.uid().is_empty() {
            inputs.json = self.imports.inputs(&urn, &live);
        } else {
            inputs.json = identity(&live);
        }
        // Inputs with no spec belong to a `.get()` or the like, which does not answer for the object's health.
        let is_declared = is_refresh && inputs.json["spec"].is_object();
        let illness = if is_declared {
            self.waiter(cx, cluster).health(&inputs.json, &live).await
        } else {
            None
        };
        let state = State {
            live,
            inputs: inputs.clone(),
            field_manager: Some(manager),
            ..old
        };
        let (outputs, inputs) = (state.into_outputs(), inputs.into_inputs());
        match illness {
            None => Ok(ReadResponse {
                id,
                outputs,
                inputs: Some(inputs),
            }),
            Some(reason) => Err(Error::partial(Partial {
                id,
                outputs,
                inputs,
                reasons: vec![reason],
            })),
        }
    }
}

/// The inputs with the live object's drift written into them.
fn refreshed(mut declared: Json, live: &Json, manager: &str, urn: &pulumi_provider::Urn) -> Json {
    normalise(&mut declared);
    let owners = managers::ownership(live, manager, is_patch(urn, &declared));
    let mut seen = drift::project(&declared, live, &owners);
    // Without this mark the object would lose its name, and be replaced.
    if naming::is_autonamed(&declared) {
        seen.put(&["metadata", "annotations", naming::AUTONAMED], "true");
    }
    seen
}

fn identity(live: &Json) -> Json {
    let mut identity = json!({"apiVersion": live.api_version(), "kind": live.kind(), "metadata": {"name": live.name()}});
    if !live.namespace().is_empty() {
        identity.put(&["metadata", "namespace"], live.namespace());
    }
    identity
}
