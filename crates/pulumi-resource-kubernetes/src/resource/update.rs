//! Update, and its preview.

use std::time::Duration;

use kube_engine::write::{Apply, WriteError, Writer};
use kube_engine::{Error as ApiError, Reply};
use kube_types::Object;
use kube_types::fields::Entry;
use kube_types::normalise::normalise;
use kube_types::object::{LAST_APPLIED, contains_unknown};
use kube_types::pairing::Ownership;
use pulumi_provider::{Context, Error, Result, UpdateRequest, UpdateResponse};
use serde_json::Value as Json;

use super::create::unserved;
use super::document::Document;
use super::ignore::Ignored;
use super::state::State;
use super::token::is_patch;
use super::writing::{accept, conclude, interruptible, locate, unfinished, warn_if_recreated};
use super::{Resources, changes, claim, managers, refusal};
use crate::adopt::Takeover;
use crate::config::Options;
use crate::wait::Outcome;

/// One update, real or previewed.
struct Change<'a> {
    cx: &'a Context,
    options: &'a Options,
    old: &'a State,
    manager: &'a str,
    ignored: Ignored,
    is_patch: bool,
}

impl Resources {
    pub async fn update(&self, cx: &Context, request: UpdateRequest) -> Result<UpdateResponse> {
        if let Some(renderer) = &self.session.renderer {
            return renderer.update(cx, &self.session.options, request);
        }
        let UpdateRequest {
            urn,
            old_outputs,
            news,
            ignore_changes,
            timeout,
            preview,
            ..
        } = request;
        let options = &self.session.options;
        let (mut old, mut inputs) = (State::from(old_outputs), Document::from(news));
        let echo = |inputs: Document| {
            Ok(UpdateResponse {
                outputs: inputs.into_inputs(),
            })
        };
        for side in [&mut old.inputs, &mut inputs] {
            normalise(&mut side.json);
            side.hide_decoded(cx);
        }

        let cluster = match self.session.cluster().await {
            outcome if preview && (outcome.is_err() || contains_unknown(&inputs.json)) => {
                return echo(inputs);
            }
            outcome => outcome?,
        };
        let limit = timeout.unwrap_or(Duration::from_secs(600));
        let writer = match locate(cluster, &inputs.json, limit).await? {
            Some(writer) => Writer {
                name: old.live.name().to_owned(),
                namespace: old.live.namespace().to_owned(),
                dry_run: preview,
                ..writer
            },
            None if preview => return echo(inputs),
            None => return Err(unserved(&inputs.json)),
        };

        let manager = managers::choose(options, &inputs.json, old.field_manager.as_deref());
        let is_patch = is_patch(&urn, &inputs.json);
        let change = Change {
            cx,
            options,
            old: &old,
            manager: &manager,
            ignored: Ignored::parse(&ignore_changes)?,
            is_patch,
        };
        let mut sent = inputs.clone();
        let written =
            match interruptible(cx, &writer.name, change.write(&writer, &mut sent.json)).await {
                Ok(Ok(reply)) => accept(cx, options, reply),
                Ok(Err(WriteError::Request(error))) if preview && cannot_be_tried(&error) => {
                    return echo(inputs);
                }
                Ok(Err(error)) if preview || is_certain(&error) => {
                    return Err(Error::new(change.explain(&error, &inputs)));
                }
                Err(interrupted) if preview => return Err(interrupted),
                // The write may have arrived. The old inputs stay, and the engine repeats the update whatever Diff says.
                Ok(Err(error)) => {
                    return Err(unfinished(
                        old.clone(),
                        vec![change.explain(&error, &inputs)],
                    ));
                }
                Err(interrupted) => return Err(unfinished(old, vec![interrupted.to_string()])),
            };
        warn_if_recreated(cx, &old.live, &written);
        let Outcome {
            object: mut live,
            failure,
        } = if preview {
            Outcome::success(written)
        } else {
            self.waiter(cx, cluster)
                .ready(&writer.resource, &inputs.json, written, timeout)
                .await
        };
        claim::keep_ours(&old.live, &mut live);
        let state = State {
            live,
            inputs: sent,
            field_manager: Some(manager),
            ..old
        };
        Ok(UpdateResponse {
            outputs: conclude(state, failure)?,
        })
    }
}

impl Change<'_> {
    /// Sends the inputs, after editing them for `ignoreChanges`.
    async fn write(&self, writer: &Writer, inputs: &mut Json) -> Result<Reply, WriteError> {
        let live = writer.get().await?.ok_or(WriteError::Gone)?;
        let previous_manager = self.old.field_manager.as_deref().unwrap_or(self.manager);
        let mut owners = managers::ownership(&live, previous_manager, self.is_patch);
        if !self.options.server_side_apply {
            // Client-side apply removes a declared field that is left out, whoever owns it.
            owners = Ownership {
                ours: owners.ours,
                ..Ownership::default()
            };
        }
        let takeover = Takeover::of(self.options, inputs);
        let is_predecessor = |entry: Entry<'_>| {
            let is_former_name = entry.is_apply() && entry.manager() == previous_manager;
            is_former_name
                || (!self.is_patch && (managers::is_legacy(entry) || takeover.covers(entry)))
        };
        if self.options.server_side_apply && !self.is_patch {
            let is_ours =
                |entry: Entry<'_>| is_predecessor(entry) || entry.manager() == self.manager;
            Takeover::warn_of_leftovers(self.cx, &self.old.inputs.json, inputs, &live, is_ours);
        }
        self.ignored.defer_to(&live, inputs, &owners);
        normalise(inputs);

        let mut body = inputs.clone();
        body.put(&["metadata", "name"], &*writer.name);
        let mut previous = self.old.inputs.json.clone();
        if !self.options.server_side_apply {
            // Releases before 4.0 wrote this annotation, and nothing keeps it current now.
            if self.old.live.annotation(LAST_APPLIED).is_some() {
                previous.put(&["metadata", "annotations", LAST_APPLIED], "");
            }
            return writer.merge(&previous, &body, live, self.manager).await;
        }
        let terms = Apply {
            manager: self.manager,
            previous: &previous,
            force: managers::is_forced(self.options, &body),
            predecessors: &is_predecessor,
            overruled: &managers::is_by_hand,
        };
        writer.apply(&body, Some(live), &terms).await
    }

    fn explain(&self, error: &WriteError, inputs: &Document) -> String {
        let State {
            live, inputs: old, ..
        } = self.old;
        let changes = changes::between(&old.json, &inputs.json, live, &Ownership::default());
        let changed: Vec<_> = changes.into_iter().map(|change| change.path).collect();
        format!(
            "{} {:?} was not updated: {}",
            live.kind(),
            live.qualified_name(),
            refusal::explain(error, inputs, &changed)
        )
    }
}

/// Whether a dry run's refusal says nothing about the real update: a preview often runs with fewer rights.
fn cannot_be_tried(error: &ApiError) -> bool {
    error.is_forbidden()
        || error
            .status()
            .is_some_and(|status| status.message.contains("does not support dry run"))
}

/// Whether a failed write is known to have changed nothing.
fn is_certain(error: &WriteError) -> bool {
    match error {
        WriteError::Request(ApiError::Api(status)) => {
            status.code < 500 || status.message.contains("typed patch object")
        }
        WriteError::Request(error) => matches!(error, ApiError::InvalidRequest(_)),
        _ => true,
    }
}
