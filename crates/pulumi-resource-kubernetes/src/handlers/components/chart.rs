//! The objects of a Chart.

use kube_manifests::helm::{Hook, PostRenderer, Template};
use pulumi_provider::{Context, Result};

use super::content::Content;
use crate::handlers::session::Session;
use crate::helm::hooks::Hooks;
use crate::helm::render::render;
use crate::helm::{capabilities, source, values};
use crate::model::inputs::Inputs;
use crate::model::secrecy::Secrecy;
use crate::settings::{NAMESPACE, RUN_HELM_HOOKS, SUPPRESS_HELM_HOOK_WARNINGS};

pub(super) async fn chart(
    cx: &Context,
    session: &Session,
    component_name: &str,
    inputs: &Inputs<'_>,
) -> Result<Content> {
    let source = source::of_chart(cx, inputs).await?;
    let values = values::read(cx, inputs).await?;
    let cluster = session.connection.if_reachable().await;
    let helm = session.helm.for_chart(cx, cluster).await?;
    let chart = source::fetch(cx, &helm, &source).await?;

    let release = inputs.optional_text("name")?.unwrap_or(component_name);
    let namespace = inputs.optional_text("namespace")?;
    let template = Template {
        name: release.to_owned(),
        namespace: release_namespace(session, namespace),
        skip_crds: inputs.flag("skipCrds")?,
        post_renderer: post_renderer(inputs)?,
        ..capabilities::template(cx, cluster, &chart).await?
    };
    let mut rendered = render(&helm, &chart, template, &values).await?;

    let includes_hooks = inputs.flag("includeHooks")?;
    let mut hooks = None;
    if !session.backend.destination().runs_hooks {
        if includes_hooks {
            let included = rendered.hooks.extract_if(.., |hook| !hook.is_test());
            rendered
                .manifest
                .objects
                .extend(included.map(|hook| hook.0));
        }
    } else if session.settings.get(&RUN_HELM_HOOKS) {
        let namespace = session.connection.namespace_or_default(namespace);
        hooks = Hooks::take(&mut rendered, release, namespace);
    } else if includes_hooks {
        cx.warning("`includeHooks` has an effect only with `renderYamlToDirectory`.");
    }
    if !rendered.hooks.is_empty() && !session.settings.get(&SUPPRESS_HELM_HOOK_WARNINGS) {
        warn_of_skipped(cx, &rendered.hooks);
    }
    Ok(Content {
        manifest: rendered.manifest,
        namespace: namespace.map(str::to_owned),
        secrecy: Secrecy::of([&values]),
        secret_source: None,
        hooks,
    })
}

/// `.Release.Namespace`. Unlike the children's default, it heeds Helm's variable before the
/// context.
fn release_namespace(session: &Session, given: Option<&str>) -> String {
    let option = session.settings.get(&NAMESPACE);
    let variable = session.settings.environment.get("HELM_NAMESPACE");
    let chosen = given.or(option.as_deref()).or(variable);
    session.connection.namespace_or_default(chosen).to_owned()
}

fn post_renderer(inputs: &Inputs<'_>) -> Result<Option<PostRenderer>> {
    if inputs.get("postRenderer").is_none() {
        return Ok(None);
    }
    let given = inputs.object("postRenderer")?;
    Ok(Some(PostRenderer {
        command: given.required_text("command")?.into(),
        args: given.texts("args")?,
    }))
}

fn warn_of_skipped(cx: &Context, hooks: &[Hook]) {
    let describe = |hook: &Hook| format!("{} ({})", hook.0.id(), hook.events().join(", "));
    let names: Vec<_> = hooks.iter().map(describe).collect();
    cx.warning(format!(
        "These Helm hooks are skipped: {}. `kubernetes:runHelmHooks` runs those for installs and \
         upgrades, and `suppressHelmHookWarnings` hides this.",
        names.join(", ")
    ));
}
