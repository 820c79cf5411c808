//! The functions behind the older components, which the SDKs implement.
//!
//! Each returns objects, and registers nothing.

use kube_manifests::helm::{Rendered, Template};
use kube_manifests::{Manifest, kustomize};
use kube_types::Object;
use pulumi_provider::{Context, Error, InvokeRequest, InvokeResponse, Map, Result, Value};
use serde_json::{Value as Json, json};

use super::session::Session;
use crate::backend::Scopes;
use crate::helm::{capabilities, source, twins};
use crate::model::inputs::Inputs;
use crate::model::masking::reveal_neighbours_of_secrets;
use crate::model::scope::Scope;
use crate::model::secrecy::Secrecy;
use crate::model::stand_ins::{self, Likeness};
use crate::model::suspects;
use crate::settings::KUSTOMIZE_HELM;

pub(crate) async fn invoke(
    cx: &Context,
    session: &Session,
    request: InvokeRequest,
) -> Result<InvokeResponse> {
    session.older_secrets.note_call();
    let arguments = Inputs::new(&request.args);
    let manifest = match request.token.as_str() {
        "kubernetes:yaml:decode" => decode(&session.scopes, &arguments).await?,
        "kubernetes:kustomize:directory" => {
            let directory = arguments.required_text("directory")?;
            let built = build_directory(cx, session, directory).await;
            built.map_err(|error| error.context("kustomize failed for directory"))?
        }
        "kubernetes:helm:template" => {
            let options = arguments.required_text("jsonOpts")?;
            let rendered = Box::pin(template(cx, session, options)).await;
            rendered.map_err(|error| {
                error.context("failed to generate YAML for specified Helm chart")
            })?
        }
        token => {
            return Err(Error::unimplemented(format!(
                "there is no function {token}"
            )));
        }
    };
    for warning in &manifest.warnings {
        cx.warning(warning);
    }
    let objects = manifest
        .objects
        .into_iter()
        .filter(|object| object.is_typed());
    let result = Value::Array(objects.map(|object| object.value.into()).collect());
    Ok(InvokeResponse {
        outputs: Map::from([("result".into(), result)]),
        failures: Vec::new(),
    })
}

async fn decode(scopes: &Scopes, arguments: &Inputs<'_>) -> Result<Manifest> {
    // The text may be empty, but not absent.
    let text = match arguments.get("text") {
        Some(text) => text.text()?,
        None => arguments.required_text("text")?,
    };
    let mut manifest = Manifest::parse(text, "text")?;
    if let Some(namespace) = arguments.optional_text("defaultNamespace")? {
        add_namespace(scopes, &mut manifest, namespace).await?;
    }
    Ok(manifest)
}

/// Unlike in a component, a kind of unknown scope gets the namespace too.
async fn add_namespace(scopes: &Scopes, manifest: &mut Manifest, namespace: &str) -> Result<()> {
    for object in &mut manifest.objects {
        if object.is_typed()
            && object.namespace().is_empty()
            && scopes.find(object.api_version(), object.kind()).await? != Scope::Cluster
        {
            object.set_namespace(namespace);
        }
    }
    Ok(())
}

async fn build_directory(cx: &Context, session: &Session, directory: &str) -> Result<Manifest> {
    let options = kustomize::Options {
        unrestricted: false,
        helm_and_plugins: session.settings.get(&KUSTOMIZE_HELM).0,
    };
    let cancel = cx.cancellation_token();
    let target = kustomize::resolve_web_url(directory, &cancel).await?;
    Ok(kustomize::build(&session.helm.programs, &target, options, &cancel).await?)
}

/// The SDK has taken the marks off the values, so those that read as passwords count as secret.
async fn template(cx: &Context, session: &Session, json_options: &str) -> Result<Manifest> {
    let is_seen = |text: &str| session.secrets.is_in_text(text);
    let guess = |values: &Json| suspects::mark(values, &is_seen);
    let rendering = render_older_chart(cx, session, json_options, &guess).await?;
    for object in &rendering.marked {
        reveal_neighbours_of_secrets(cx, object);
    }
    let older = &session.older_secrets;
    older.note_chart(json_options, rendering.values, rendering.marked);
    Ok(rendering.manifest)
}

pub(super) struct Rendering {
    manifest: Manifest,
    values: Json,
    /// The objects that depend on a secret, with their marks.
    pub marked: Vec<Map>,
}

/// `mark` says which of the chart's values are secret.
pub(super) async fn render_older_chart(
    cx: &Context,
    session: &Session,
    json_options: &str,
    mark: &(dyn Fn(&Json) -> Value + Sync),
) -> Result<Rendering> {
    let options = parse_chart_options(json_options)?;
    let options = Inputs::new(&options);
    let values = options.get("values");
    let values = values.map_or(json!({}), |values| values.value.to_json());
    let source = source::of_older_chart(cx, &options, &values).await?;
    let registry_config = options.optional_text("helm_registry_config")?;

    // The cluster is asked only for the capabilities that the program does not give.
    let mut kube_version = options.text("kube_version")?.to_owned();
    let mut server_version = None;
    if kube_version.is_empty() {
        let cluster = session.connection.if_reachable().await;
        kube_version = capabilities::kube_version(cluster).await?;
        if let Some(cluster) = cluster {
            server_version = Some(cluster.version().await?.clone());
        }
    }
    let helm = session
        .helm
        .for_older_chart(cx, registry_config, server_version)
        .await?;
    let chart = source::load(cx, &helm, &source).await?;
    let mut api_versions = options.texts("api_versions")?;
    if api_versions.is_empty() {
        let cluster = session.connection.if_reachable().await;
        api_versions = capabilities::api_versions(cx, cluster, &chart, &values).await?;
    }
    let namespace = options.optional_text("namespace")?;
    let includes_tests = options.flag("include_test_hook_resources")?;
    let template = Template {
        name: options.required_text("release_name")?.into(),
        namespace: namespace.unwrap_or("default").into(),
        values,
        kube_version,
        api_versions,
        skip_crds: options.flag("skip_crd_rendering")?,
        post_renderer: None,
        omits_hook: (!includes_tests).then_some(reads_as_a_test),
    };
    let suspects = mark(&template.values);
    cx.hide_secrets_in(&suspects);
    let mut rendered = helm.template(&chart, &template).await?;
    let omitted = std::mem::take(&mut rendered.omitted_hooks);
    let manifest = with_hooks(&session.scopes, rendered, namespace).await?;
    session.older_gaps.note_hooks(cx, &manifest, &omitted);
    if let Some(names) = chart.missing_dependencies() {
        let declared = &session.connection.declared;
        declared.note_missing_subcharts(&template.name, names);
        session.older_gaps.note_dependencies(&manifest, names);
    }

    let mut marked = Vec::new();
    if suspects.contains_secret() {
        let mut twins = Manifest::default();
        for likeness in [Likeness::Loose, Likeness::Close] {
            let template = Template {
                values: stand_ins::for_secrets(&suspects, likeness),
                ..template.clone()
            };
            if let Ok(rendered) = helm.template(&chart, &template).await {
                twins = with_hooks(&session.scopes, rendered, namespace).await?;
                break;
            }
        }
        marked = marked_objects(&suspects, manifest.clone(), twins);
    }
    Ok(Rendering {
        manifest,
        values: template.values,
        marked,
    })
}

/// The objects that differ from their `twins`, which have stand-ins for the secrets in `values`.
fn marked_objects(values: &Value, mut chart: Manifest, mut twins: Manifest) -> Vec<Map> {
    for manifest in [&mut chart, &mut twins] {
        manifest.objects.retain(|it| it.is_typed());
        // The SDK refuses an object that has no identity, so then no child needs a mark.
        let _ = manifest.flatten();
    }
    let secrecy = Secrecy::of([values]);
    let objects = chart.objects.iter();
    let mut marked = Vec::from_iter(objects.map(|it| twins::mark(it, &secrecy, &twins.objects)));
    marked.retain(|object| object.values().any(Value::contains_secret));
    marked
}

/// The older Chart creates hooks as ordinary objects.
async fn with_hooks(
    scopes: &Scopes,
    rendered: Rendered,
    namespace: Option<&str>,
) -> Result<Manifest> {
    let mut manifest = rendered.manifest;
    let hooks = rendered.hooks.into_iter().map(|hook| hook.0);
    manifest.objects.extend(hooks);
    if let Some(namespace) = namespace {
        add_namespace(scopes, &mut manifest, namespace).await?;
    }
    Ok(manifest)
}

/// Whether a hook's text matches `helm.sh/hook"?:.*test`, in which a dot is any character. That,
/// and not its events, decides whether the official provider has created it.
fn reads_as_a_test(hook: &str) -> bool {
    let line_matches = |line: &str| {
        line.match_indices("sh/hook").any(|(start, found)| {
            let mut before = line[..start].chars();
            before.next_back();
            let after = &line[start + found.len()..];
            let after = after.strip_prefix('"').unwrap_or(after);
            before.as_str().ends_with("helm") && after.starts_with(':') && after.contains("test")
        })
    };
    hook.lines().any(line_matches)
}

/// The older Chart's options, in one spelling whichever SDK wrote them.
fn parse_chart_options(json: &str) -> Result<Map> {
    let parsed = kube_yaml::document(json)
        .map_err(|error| Error::new(format!("jsonOpts is not JSON: {error}")))?;
    let Value::Object(given) = parsed.into() else {
        return Err(Error::new("jsonOpts must be a JSON object"));
    };
    let mut options = respell(given, str::to_lowercase);
    if let Some(Value::Object(fetch)) = options.get_mut("fetch_opts") {
        *fetch = respell(std::mem::take(fetch), fetch_option_name);
    }
    Ok(options)
}

/// The members that are not null, each under a new key.
fn respell(members: Map, new_key: fn(&str) -> String) -> Map {
    let given = members.into_iter().filter(|(_, value)| !value.is_null());
    given.map(|(key, value)| (new_key(&key), value)).collect()
}

/// Python writes `ca_file` where Node writes `caFile`. The other resources spell it as Node does.
fn fetch_option_name(key: &str) -> String {
    let folded = key.to_lowercase().replace('_', "");
    match folded.as_str() {
        "cafile" => "caFile".to_owned(),
        "certfile" => "certFile".to_owned(),
        "keyfile" => "keyFile".to_owned(),
        _ => folded,
    }
}
