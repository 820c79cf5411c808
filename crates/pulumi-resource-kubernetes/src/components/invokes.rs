//! The functions behind the older components, which the SDKs implement: each returns objects, and registers nothing.

use kube_manifests::helm::{Repository, Source, Template};
use kube_manifests::{Manifest, kustomize};
use kube_types::Object as _;
use pulumi_provider::{Context, Error, InvokeRequest, InvokeResponse, Map, Result, Value};
use serde_json::Value as Json;

use super::inputs::Inputs;
use crate::helm::{self, Caller, capabilities};
use crate::resource::Resources;

impl Resources {
    pub async fn invoke(&self, cx: &Context, request: InvokeRequest) -> Result<InvokeResponse> {
        let args = Inputs::new(&request.args);
        let manifest = match request.token.as_str() {
            "kubernetes:yaml:decode" => self.decode(&args).await?,
            "kubernetes:kustomize:directory" => {
                self.kustomize(cx, args.required("directory")?).await?
            }
            "kubernetes:helm:template" => {
                let rendered = Box::pin(self.template(cx, args.required("jsonOpts")?)).await;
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
        manifest
            .warnings
            .iter()
            .for_each(|warning| cx.warning(warning));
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

    async fn decode(&self, args: &Inputs<'_>) -> Result<Manifest> {
        let text = args
            .get("text")
            .map_or_else(|| args.required("text"), |text| text.text())?;
        self.in_namespace(
            Manifest::parse(text, "text")?,
            args.text("defaultNamespace")?,
        )
        .await
    }

    /// Unlike in a component, a kind of unknown scope gets the namespace too.
    async fn in_namespace(&self, mut manifest: Manifest, namespace: &str) -> Result<Manifest> {
        for object in manifest
            .objects
            .iter_mut()
            .filter(|it| it.is_typed() && it.namespace().is_empty())
        {
            if !namespace.is_empty()
                && self.scope(object.api_version(), object.kind()).await? != Some(false)
            {
                object.set_namespace(namespace);
            }
        }
        Ok(manifest)
    }

    async fn kustomize(&self, cx: &Context, directory: &str) -> Result<Manifest> {
        let is_true = |text: String| text == "1" || text.eq_ignore_ascii_case("true");
        let helm_and_plugins = std::env::var("PULUMI_K8S_KUSTOMIZE_HELM").is_ok_and(is_true);
        let (options, cancel) = (
            kustomize::Options {
                unrestricted: false,
                helm_and_plugins,
            },
            cx.cancellation_token(),
        );
        let built = async {
            let target = kustomize::resolve_web_url(directory, &cancel).await?;
            kustomize::build(&self.programs, &target, options, &cancel).await
        };
        built
            .await
            .map_err(|error| Error::from(error).context("kustomize failed for directory"))
    }

    async fn template(&self, cx: &Context, json: &str) -> Result<Manifest> {
        let options = options(json)?;
        let options = Inputs::new(&options);
        let source = source(cx, &options).await?;
        let mut settings = self.helm_settings(Caller::Invoke, None)?;
        if let Some(path) =
            Some(options.text("helm_registry_config")?).filter(|path| !path.is_empty())
        {
            settings
                .environment
                .push(("HELM_REGISTRY_CONFIG", Some(path.into())));
        }
        let helm = self.helm_with(settings, cx.cancellation_token()).await?;
        let chart = helm.fetch(&source).await?;
        let (kube_version, api_versions) = (
            options.text("kube_version")?,
            options.texts("api_versions")?,
        );
        let is_told = !kube_version.is_empty() && !api_versions.is_empty();
        let cluster = if is_told {
            None
        } else {
            self.session.target().await.cluster()
        };
        let namespace = options.text("namespace")?;
        let template = Template {
            name: options.required("release_name")?.into(),
            namespace: if namespace.is_empty() {
                "default"
            } else {
                namespace
            }
            .into(),
            values: options
                .get("values")
                .map_or_else(|| Json::Object(Default::default()), |it| it.value.to_json()),
            kube_version: if kube_version.is_empty() {
                helm::kube_version(cluster).await?
            } else {
                kube_version.into()
            },
            api_versions: if api_versions.is_empty() {
                capabilities(cx, cluster, &chart).await?.api_versions
            } else {
                api_versions
            },
            skip_crds: options.flag("skip_crd_rendering")?,
            post_renderer: None,
        };
        let mut rendered = helm.template(&chart, &template).await?;
        let keeps_tests = options.flag("include_test_hook_resources")?;
        let hooks = rendered
            .hooks
            .into_iter()
            .filter(|hook| keeps_tests || !hook.is_test());
        rendered.manifest.objects.extend(hooks.map(|hook| hook.0));
        self.in_namespace(rendered.manifest, namespace).await
    }
}

/// The options with their keys in lower case. In `fetch_opts` underscores go too, since Node writes `caFile`.
fn options(json: &str) -> Result<Map> {
    let parsed = kube_yaml::document(json)
        .map_err(|error| Error::new(format!("jsonOpts is not JSON: {error}")))?;
    let Value::Object(given) = parsed.into() else {
        return Err(Error::new("jsonOpts must be a JSON object"));
    };
    let member = |(key, value): (String, Value)| match (key.to_lowercase(), value) {
        (key, Value::Object(fetch)) if key == "fetch_opts" => {
            let given = fetch.into_iter().filter(|(_, value)| !value.is_null());
            (
                key,
                given
                    .map(|(key, value)| (key.to_lowercase().replace('_', ""), value))
                    .collect(),
            )
        }
        other => other,
    };
    Ok(given
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(member)
        .collect())
}

async fn source(cx: &Context, options: &Inputs<'_>) -> Result<Source> {
    if let Some(path) = Some(options.text("path")?).filter(|path| !path.is_empty()) {
        return Ok(Source {
            chart: std::path::absolute(path)?.to_string_lossy().into(),
            ..Source::default()
        });
    }
    let (chart, alias, fetch) = (
        options.required("chart")?,
        options.text("repo")?,
        options.object("fetch_opts")?,
    );
    if alias.starts_with("http") {
        return Err(Error::new(
            "`repo` is the alias of a repository; give its URL in `fetchOpts.repo`",
        ));
    }
    cx.hide(fetch.text("password")?);
    let is_complete =
        alias.is_empty() || chart.contains("://") || chart.starts_with(&format!("{alias}/"));
    let version = options.text("version")?;
    Ok(Source {
        chart: if is_complete || !fetch.text("repo")?.is_empty() {
            chart.into()
        } else {
            format!("{alias}/{chart}")
        },
        version: if version.is_empty() {
            fetch.text("version")?
        } else {
            version
        }
        .into(),
        devel: fetch.flag("devel")?,
        repository: Repository {
            location: fetch.text("repo")?.into(),
            username: fetch.text("username")?.into(),
            password: fetch.text("password")?.into(),
            ca: fetch.file(cx, "cafile").await?,
            certificate: fetch.file(cx, "certfile").await?,
            key: fetch.file(cx, "keyfile").await?,
        },
        verify: fetch.flag("verify")?,
        keyring: if fetch.flag("verify")? {
            fetch.file(cx, "keyring").await?
        } else {
            Vec::new()
        },
        ..Source::default()
    })
}
