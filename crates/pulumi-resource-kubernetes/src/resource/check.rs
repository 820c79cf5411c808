//! Check: from what the program declares to the inputs that the stack stores.

use kube_types::kinds::{self, Obsolete};
use kube_types::normalise::{Findings, SEND_UNKNOWN_FIELDS, UnknownField, normalise};
use kube_types::{Object, is_unknown};
use pulumi_provider::{
    Autonaming, CheckFailure, CheckRequest, CheckResponse, Context, Error, Result,
};
use serde_json::Value as Json;

use super::document::{Document, reveal_neighbours_of_secrets};
use super::token::{Token, is_patch};
use super::{Planned, Resources, api_versions, lock, naming};
use crate::config::Options;

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

impl Resources {
    pub async fn check(&self, cx: &Context, request: CheckRequest) -> Result<CheckResponse> {
        if let Some(kept) = self.session.check_without_cluster(cx, &request).await {
            return Ok(kept);
        }
        let CheckRequest {
            urn,
            mut olds,
            news,
            random_seed,
            autonaming,
        } = request;
        let options = &self.session.options;
        let has_olds = !olds.is_empty();
        // Nothing else of them matters here, and a CRD's may be megabytes.
        olds.retain(|key, _| key == "metadata");
        let old = has_olds.then(|| Document::from(olds).json);
        news.values()
            .for_each(|value| reveal_neighbours_of_secrets(cx, value, false));
        let mut new = Document::from(news);
        let object = &mut new.json;

        let token = Token::parse(urn.type_token())?;
        if kinds::is_list(token.api_version, token.name) {
            return Err(Error::new(format!(
                "a {} cannot be created directly: declare each item as a resource",
                token.name
            )));
        }
        let is_patch = is_patch(&urn, object);
        if is_patch {
            check_patch(options, object)?;
        }
        let mut failures = missing_fields(object);
        // The annotation carries the choice into the state. Objects that do not need it stay as they are.
        let is_undecided = options.own.flag("sendUnknownFields")
            && object.annotation(SEND_UNKNOWN_FIELDS).is_none();
        if is_undecided && !normalise(&mut object.clone()).unknown_fields.is_empty() {
            object.put(&["metadata", "annotations", SEND_UNKNOWN_FIELDS], "true");
        }
        let findings = normalise(object);
        // Rendered files may hold placeholders for another tool to fill in.
        let must_fit = options.reject_unknown_resources
            || (object.is_secret() && options.render_directory.is_none());
        failures.extend(report(cx, findings, object.kind(), must_fit));
        warn_of_annotations(cx, options, object, old.as_ref());
        self.imports.warn_of_other_tools(cx, &urn);
        failures.extend(crate::wait::check(cx, object));

        naming::assign(
            object,
            old.as_ref(),
            &urn,
            &random_seed,
            autonaming.as_ref(),
        )?;
        check_generate_name(options, object)?;
        let was_labelled =
            |old: &Json| old["metadata"]["labels"][MANAGED_BY] == *options.managed_by;
        if old
            .as_ref()
            .map_or(!options.server_side_apply, was_labelled)
        {
            object.put(&["metadata", "labels", MANAGED_BY], &*options.managed_by);
        }
        // With no usable kubeconfig there is no default, and a guess would replace the object.
        let earlier = old
            .as_ref()
            .map(Object::namespace)
            .filter(|it| !it.is_empty() && self.session.renderer.is_none());
        if let Some(namespace) = self.session.default_namespace().or(earlier)
            && object.namespace().is_empty()
            && self
                .is_namespaced(object.api_version(), object.kind())
                .await
                != Some(false)
        {
            object.put(&["metadata", "namespace"], namespace);
        }

        match api_versions::obsolete(&self.session, object).await {
            Some(Obsolete::Removed(warning)) => cx.warning(warning),
            Some(Obsolete::Deprecated(warning)) if !options.suppress_deprecation_warnings => {
                cx.warning(warning)
            }
            _ => {}
        }
        if object.is_crd() && !is_patch {
            failures.extend(missing_crd_fields(object));
            self.remember_crd(object);
        }
        failures.extend(self.reject_unknown(object, is_patch).await);
        let proposed_name = match autonaming {
            Some(Autonaming::Propose(name) | Autonaming::Enforce(name)) => Some(name),
            _ => None,
        };
        let mut planned = lock(&self.planned);
        let has_state = old.is_some() || planned.get(&urn).is_some_and(|earlier| earlier.has_state);
        planned.insert(
            urn,
            Planned {
                proposed_name,
                has_state,
            },
        );
        let inputs = new.into_inputs();
        if self.session.renderer.is_some() {
            crate::render::warn_of_secrets(cx, &inputs);
        }
        Ok(CheckResponse { inputs, failures })
    }
}

fn check_patch(options: &Options, object: &Json) -> Result<()> {
    if !options.server_side_apply {
        return Err(Error::new(
            "patch resources require Server-Side Apply mode: set `enableServerSideApply` to true",
        ));
    }
    if object.name().is_empty() && !is_unknown(&object["metadata"]) {
        return Err(Error::new(
            "patch resources require the `.metadata.name` field to be set",
        ));
    }
    Ok(())
}

fn check_generate_name(options: &Options, object: &Json) -> Result<()> {
    let mode = match () {
        () if !object.name().is_empty() || object.meta("generateName").is_empty() => return Ok(()),
        () if options.server_side_apply => "Server-Side Apply",
        () if options.render_directory.is_some() => "render",
        () => return Ok(()),
    };
    Err(Error::new(format!(
        "the `.metadata.generateName` field is not supported in {mode} mode: remove it, and Pulumi generates a name"
    )))
}

fn missing_fields(object: &Json) -> Vec<CheckFailure> {
    let missing = ["apiVersion", "kind"]
        .into_iter()
        .filter(|key| object[key].as_str().is_none_or(str::is_empty));
    let mut failures: Vec<_> = missing
        .map(|key| CheckFailure::new(key, format!("every object needs its `{key}`")))
        .collect();
    let metadata = &object["metadata"];
    if !(metadata.is_null() || metadata.is_object() || is_unknown(metadata)) {
        failures.push(CheckFailure::new("metadata", "must be a map"));
    }
    for key in ["name", "namespace"]
        .into_iter()
        .filter(|key| !metadata[key].is_null() && !metadata[key].is_string())
    {
        failures.push(CheckFailure::new(
            format!("metadata.{key}"),
            "must be a string: put it in quotes",
        ));
    }
    failures
}

fn missing_crd_fields(crd: &Json) -> impl Iterator<Item = CheckFailure> {
    // The walk stops at a value that is not known yet.
    let is_missing = move |path: &&str| {
        path.split('.')
            .fold(crd, |value, key| {
                if is_unknown(value) {
                    value
                } else {
                    &value[key]
                }
            })
            .is_null()
    };
    let missing = ["spec.group", "spec.names.kind"]
        .into_iter()
        .filter(is_missing);
    missing.map(|path| CheckFailure::new(path, "a CustomResourceDefinition needs this field"))
}

/// A value of the wrong type is left to the API server, unless it `must_fit`: the server's refusal would quote it.
fn report(cx: &Context, findings: Findings, kind: &str, must_fit: bool) -> Option<CheckFailure> {
    for UnknownField { path, nearest } in findings.unknown_fields {
        let advice = nearest.map_or("Check its spelling and its place.".to_owned(), |name| {
            format!("Did you mean `{name}`?")
        });
        cx.warning(format!(
            "`{path}` is not a field of {kind}, and is left out. {advice}"
        ));
    }
    let misfit = findings.misfit?;
    if !must_fit {
        cx.warning(format!("`{}` should be {}.", misfit.path, misfit.expected));
    }
    must_fit.then(|| CheckFailure::new(misfit.path, format!("must be {}", misfit.expected)))
}

fn warn_of_annotations(cx: &Context, options: &Options, object: &Json, old: Option<&Json>) {
    if object.annotation(naming::AUTONAMED).is_some() && old.is_none() {
        cx.warning(format!(
            "the annotation `{}` is the provider's own: remove it from the program",
            naming::AUTONAMED
        ));
    }
    // A test hook is meant to be run by hand. Any other expects Helm to run it at a set moment.
    if let Some(hook) = object
        .annotation("helm.sh/hook")
        .filter(|hook| !hook.contains("test"))
        && !options.suppress_helm_hook_warnings
    {
        cx.warning(format!(
            "This resource is a Helm hook ({hook}), but is created as an ordinary object. Use a Helm Release to run \
             hooks, or set `suppressHelmHookWarnings` to hide this."
        ));
    }
}
