//! The objects of a Chart.

use kube_manifests::Object;
use kube_manifests::helm::{
    Chart, Dependencies, Helm, Hook, PostRenderer, Rendered, Repository, Source, Template,
};
use pulumi_provider::{Context, Error, Result, UNKNOWN, Value};
use serde_json::Value as Json;

use super::Content;
use super::hooks::Hooks;
use super::inputs::Inputs;
use super::secrecy::Secrecy;
use crate::helm::{Caller, capabilities, values};
use crate::resource::Resources;

/// Two values for each that is not known yet. They differ as text, as numbers and under any hash.
const STAND_INS: [&str; 2] = ["31415", "unknown0"];

impl Resources {
    pub(super) async fn chart(
        &self,
        cx: &Context,
        component: &str,
        inputs: &Inputs<'_>,
    ) -> Result<Content> {
        let (source, values) = (source(cx, inputs).await?, values::read(cx, inputs).await?);
        let cluster = self.session.target().await.cluster();
        let helm = self.helm(cx, Caller::Chart, cluster).await?;
        let chart = helm.fetch(&source).await?;
        if chart.is_deprecated() {
            cx.warning(format!("The chart {} is deprecated.", chart.name()));
        }
        let template = Template {
            name: Some(inputs.text("name")?)
                .filter(|name| !name.is_empty())
                .unwrap_or(component)
                .to_owned(),
            namespace: self.release_namespace(inputs.text("namespace")?),
            skip_crds: inputs.flag("skipCrds")?,
            post_renderer: post_renderer(inputs)?,
            ..capabilities(cx, cluster, &chart).await?
        };
        let mut rendered = render(&helm, &chart, template.clone(), &values).await?;

        let options = &self.session.options;
        let (renders, includes_hooks) = (
            options.render_directory.is_some(),
            inputs.flag("includeHooks")?,
        );
        let mut hooks = None;
        if renders && includes_hooks {
            rendered.manifest.objects.extend(
                rendered
                    .hooks
                    .extract_if(.., |it| !it.is_test())
                    .map(|hook| hook.0),
            );
        } else if !renders && options.own.flag("runHelmHooks") {
            hooks = Hooks::take(
                &mut rendered,
                &template.name,
                self.namespace_or_default(inputs.text("namespace")?),
            );
        } else if includes_hooks {
            cx.warning("`includeHooks` has an effect only with `renderYamlToDirectory`.");
        }
        if !options.suppress_helm_hook_warnings {
            warn_of_skipped(cx, &rendered.hooks);
        }
        Ok(Content {
            manifest: rendered.manifest,
            secrecy: Secrecy::of([&values]),
            secret_source: None,
            hooks,
        })
    }

    /// `.Release.Namespace`. Unlike the default for children, it heeds Helm's variable before the kubeconfig's context.
    fn release_namespace(&self, given: &str) -> String {
        let given =
            Some(given)
                .filter(|it| !it.is_empty())
                .or(self.session.options.own.arg("namespace"));
        let variable = std::env::var("HELM_NAMESPACE").unwrap_or_default();
        self.namespace_or_default(given.unwrap_or(&variable))
            .to_owned()
    }
}

async fn source(cx: &Context, inputs: &Inputs<'_>) -> Result<Source> {
    let repository = inputs.object("repositoryOpts")?;
    cx.hide(repository.text("password")?);
    Ok(Source {
        chart: inputs.required("chart")?.into(),
        version: inputs.text("version")?.into(),
        devel: inputs.flag("devel")?,
        repository: Repository {
            location: repository.text("repo")?.into(),
            username: repository.text("username")?.into(),
            password: repository.text("password")?.into(),
            ca: repository.asset(cx, "caFile").await?,
            certificate: repository.asset(cx, "certFile").await?,
            key: repository.asset(cx, "keyFile").await?,
        },
        plain_http: inputs.flag("plainHttp")?,
        verify: inputs.flag("verify")?,
        keyring: inputs.asset(cx, "keyring").await?,
        dependencies: if inputs.flag("dependencyUpdate")? {
            Dependencies::Update
        } else {
            Dependencies::Build
        },
    })
}

fn post_renderer(inputs: &Inputs<'_>) -> Result<Option<PostRenderer>> {
    if inputs.get("postRenderer").is_none() {
        return Ok(None);
    }
    let given = inputs.object("postRenderer")?;
    Ok(Some(PostRenderer {
        command: given.required("command")?.into(),
        args: given.texts("args")?,
    }))
}

/// Where values are unknown, the chart is rendered with each of the [`STAND_INS`], and what differs is unknown.
async fn render(
    helm: &Helm,
    chart: &Chart,
    mut template: Template,
    values: &Value,
) -> Result<Rendered> {
    if values.is_unknown() {
        return Err(Error::new("any value may change"));
    }
    template.values = filled(values.to_json(), STAND_INS[0]);
    let mut rendered = helm.template(chart, &template).await?;
    if values.contains_unknown() {
        template.values = filled(values.to_json(), STAND_INS[1]);
        let others = helm.template(chart, &template).await?.manifest.objects;
        if others.len() != rendered.manifest.objects.len() {
            return Err(Error::new("it decides which objects there are"));
        }
        let pairs = rendered.manifest.objects.iter_mut().zip(&others);
        pairs.for_each(|(Object { value, .. }, other)| keep_common(value, &other.value));
    }
    Ok(rendered)
}

fn filled(values: Json, stand_in: &str) -> Json {
    match values {
        Json::String(text) if text == UNKNOWN => stand_in.into(),
        Json::Array(items) => items
            .into_iter()
            .map(|item| filled(item, stand_in))
            .collect(),
        Json::Object(map) => map
            .into_iter()
            .map(|(key, value)| (key, filled(value, stand_in)))
            .collect(),
        known => known,
    }
}

fn keep_common(value: &mut Json, other: &Json) {
    match (value, other) {
        (Json::Object(map), Json::Object(other)) if map.keys().eq(other.keys()) => {
            map.iter_mut()
                .for_each(|(key, member)| keep_common(member, &other[key]));
        }
        (Json::Array(items), Json::Array(others)) if items.len() == others.len() => {
            items
                .iter_mut()
                .zip(others)
                .for_each(|(item, other)| keep_common(item, other));
        }
        (value, other) if value != other => *value = UNKNOWN.into(),
        _ => {}
    }
}

fn warn_of_skipped(cx: &Context, hooks: &[Hook]) {
    if hooks.is_empty() {
        return;
    }
    let names: Vec<_> = hooks
        .iter()
        .map(|hook| format!("{} ({})", hook.0.id(), hook.events().join(", ")))
        .collect();
    cx.warning(format!(
        "These Helm hooks are skipped: {}. `kubernetes:runHelmHooks` runs those for installs and upgrades, and \
         `suppressHelmHookWarnings` hides this.",
        names.join(", ")
    ));
}
