//! Diff: whether a resource is unchanged, updated or replaced. It is decided from state, with no look at the object.

use std::collections::BTreeMap;

use kube_types::immutable::Fixed;
use kube_types::normalise::{Misfit, normalise};
use kube_types::object::LAST_APPLIED;
use kube_types::path::Path;
use kube_types::{Object, kinds};
use pulumi_provider::{
    Changes, Context, DiffKind, DiffRequest, DiffResponse, Error, PropertyDiff, Result,
};
use serde_json::Value as Json;

use super::changes::{self, Change};
use super::document::Document;
use super::ignore::Ignored;
use super::state::State;
use super::token::is_patch;
use super::{Resources, managers, naming};
use crate::adopt::Novelty;
use crate::wait;

impl Resources {
    pub async fn diff(&self, cx: &Context, request: DiffRequest) -> Result<DiffResponse> {
        let DiffRequest {
            urn,
            old_outputs,
            old_inputs,
            news,
            ignore_changes,
            ..
        } = request;
        let State {
            live,
            inputs: Document { json: mut old, .. },
            field_manager,
            ..
        } = old_outputs.into();
        let declared = (old_inputs != news).then(|| Document::from(old_inputs.clone()).json);
        let mut new = Document::from(news).json;
        let namespaced = self.holds_namespaced(&new, &live).await;
        let misfit = align(&mut old, &mut new, &live, namespaced);

        let is_patch = is_patch(&urn, &new);
        let owners = managers::ownership(&live, &field_manager.unwrap_or_default(), is_patch);
        let ignored = Ignored::parse(&ignore_changes)?;
        let options = &self.session.options;
        let data_is_mutable = if new.is_secret() {
            options.secret_mutable
        } else {
            options.config_map_mutable
        };
        let fixed = if is_patch {
            Fixed::identity()
        } else {
            Fixed::of(&old, &new, data_is_mutable)
        };
        let mut changes = changes::between(&old, &new, &live, &owners);
        if let Some(declared) = declared {
            changes.extend(changes::returns(&old, &declared, &new, &live, &owners));
        }
        let may_spell_out = !is_patch
            && !live.uid().is_empty()
            && changes.iter().any(|it| it.kind == DiffKind::Add);
        let novelty =
            may_spell_out.then(|| self.imports.novelty(&urn, old_inputs, &new, &live, &owners));
        let describe = |Change { path, kind }| {
            let loses_name = kind == DiffKind::Delete && path == Path::of(&["metadata"]);
            let replace = match novelty
                .as_ref()
                .filter(|_| kind == DiffKind::Add)
                .map_or(Novelty::New, |of| of(&path))
            {
                Novelty::New => loses_name || fixed.forbids(&path, path.find(&new)),
                Novelty::Claim => false,
                Novelty::None => return None,
            };
            Some((
                path.to_string(),
                PropertyDiff {
                    kind,
                    replace,
                    input_diff: kind == DiffKind::Delete,
                },
            ))
        };
        let detailed: BTreeMap<_, _> = changes
            .into_iter()
            .filter(|change| !ignored.covers(&change.path))
            .filter_map(describe)
            .collect();
        let mut replaces: Vec<_> = detailed
            .iter()
            .filter(|(_, diff)| diff.replace)
            .map(|(path, _)| path.clone())
            .collect();

        let planned = self.planned(&urn);
        if planned.is_some()
            && !is_patch
            && replaces.is_empty()
            && self.is_due_another_try(cx, &new, &live).await
        {
            replaces.push(wait::REPLACE_UNREADY_PATH.to_owned());
        }
        let proposed_name = planned
            .as_ref()
            .and_then(|planned| planned.proposed_name.as_deref());
        let gets_new_name = naming::is_autonamed(&new) && proposed_name != Some(live.name());
        let keeps_name =
            !gets_new_name && new.name() == live.name() && new.namespace() == old.namespace();
        let delete_before_replace = !replaces.is_empty() && !new.name().is_empty() && keeps_name;
        if let Some(Misfit { path, expected }) =
            misfit.filter(|_| !replaces.is_empty() && self.session.renderer.is_none())
        {
            // The object is not normalised then, so the change may be false, and the server would refuse the new one.
            // With the option `deleteBeforeReplace`, which we are not told of, the old one would be gone by then.
            return Err(Error::new(format!(
                "`{path}` must be {expected}. Correct it, or the object could be lost"
            )));
        }
        if planned.is_some() && !replaces.is_empty() && !is_patch {
            warn_of_replacement(cx, &live, &replaces, delete_before_replace);
        }
        let renders_again =
            planned.is_some() && options.always_render && self.session.renderer.is_some();
        Ok(DiffResponse {
            changes: if detailed.is_empty() && replaces.is_empty() && !renders_again {
                Changes::None
            } else {
                Changes::Some
            },
            detailed_diff: Some(detailed),
            replaces,
            delete_before_replace,
            ..DiffResponse::default()
        })
    }

    /// Whether `replaceUnready` applies. It is the one part of a Diff that looks at the cluster.
    async fn is_due_another_try(&self, cx: &Context, new: &Json, live: &Json) -> bool {
        if !wait::replaces_unready(new) {
            return false;
        }
        let Some(cluster) = self.session.target().await.cluster() else {
            return false;
        };
        self.waiter(cx, cluster).is_unready_job(live).await
    }

    /// Whether a resource's kind is namespaced. An object that a server has stored shows it, whatever discovery says now.
    async fn holds_namespaced(&self, new: &Json, live: &Json) -> bool {
        match kinds::is_namespaced(new.api_version(), new.kind()) {
            Some(namespaced) => namespaced,
            None if !live.uid().is_empty() => !live.namespace().is_empty(),
            None => self
                .is_namespaced(new.api_version(), new.kind())
                .await
                .unwrap_or(true),
        }
    }
}

/// Brings both sides to the same form, so that only a difference in meaning is left. Gives what kept `new` from it.
fn align(old: &mut Json, new: &mut Json, live: &Json, namespaced: bool) -> Option<Misfit> {
    if old.api_version().is_empty() && old.kind().is_empty() {
        old.put(&["apiVersion"], new.api_version());
        old.put(&["kind"], new.kind());
    }
    // Spelling out the name that the server generated is no rename.
    if !new.name().is_empty() && !live.name().is_empty() {
        old.put(&["metadata", "name"], live.name());
    }
    if !live.namespace().is_empty() {
        old.put(&["metadata", "namespace"], live.namespace());
    }
    normalise(old);
    let misfit = normalise(new).misfit;
    for side in [old, new] {
        side.take_at(&["metadata", "annotations", LAST_APPLIED]);
        if !namespaced {
            side.take_at(&["metadata", "namespace"]);
        } else if side.namespace().is_empty() {
            side.put(&["metadata", "namespace"], "default");
        }
    }
    misfit
}

fn warn_of_replacement(cx: &Context, live: &Json, replaces: &[String], deletes_first: bool) {
    let (kind, name, cause) = (live.kind(), live.qualified_name(), &replaces[0]);
    if deletes_first && cause == wait::REPLACE_UNREADY_PATH {
        cx.warning(format!(
            "{kind} {name} has not completed, so it is deleted and created again (replaceUnready)."
        ));
    } else if deletes_first {
        cx.warning(format!(
            "`{cause}` cannot change in place, and the name stays the same, so {kind} {name} is deleted before its \
             replacement is created."
        ));
    }
    if live.is("", "Namespace") {
        cx.warning(format!(
            "Replacing Namespace {name} deletes every object in it, whoever made them."
        ));
    } else if live.is_crd() {
        let defined = live["spec"]["names"]["kind"]
            .as_str()
            .unwrap_or("object of its kind");
        cx.warning(format!(
            "Replacing {kind} {name} deletes every {defined} in the cluster, whoever made them."
        ));
    }
}
