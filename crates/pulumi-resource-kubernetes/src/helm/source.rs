//! Where a chart comes from, for each of the three resources that name one.

use std::path::{Path, PathBuf};

use kube_manifests::helm::{Chart, Dependencies, Helm, Preference, Repository, Source};
use pulumi_provider::{Context, Error, Result};
use serde_json::Value as Json;

use super::assets;
use crate::model::inputs::Inputs;

/// How a resource gives its certificates and its keyring.
#[derive(Clone, Copy, PartialEq)]
enum Files {
    Assets,
    Paths,
    /// Paths, of which those that lead nowhere are passed over.
    PathsIfThere,
}

pub(crate) async fn of_chart(cx: &Context, inputs: &Inputs<'_>) -> Result<Source> {
    let repository = inputs.object("repositoryOpts")?;
    Ok(Source {
        chart: inputs.required_text("chart")?.into(),
        dependencies: dependencies(inputs, Dependencies::Build)?,
        preference: Preference::Path,
        ..read(cx, inputs, &repository, Files::Assets).await?
    })
}

pub(crate) async fn of_release(cx: &Context, inputs: &Inputs<'_>) -> Result<Source> {
    let repository = inputs.object("repositoryOpts")?;
    let mut source = Source {
        chart: inputs.required_text("chart")?.into(),
        dependencies: dependencies(inputs, Dependencies::Require)?,
        ..read(cx, inputs, &repository, Files::Paths).await?
    };
    // An alias is only the start of the chart's name, which may then be a path.
    let location = &mut source.repository.location;
    if !location.is_empty() && !location.contains("://") {
        let alias = std::mem::take(location);
        if !source.chart.contains('/') {
            source.chart = format!("{alias}/{}", source.chart);
        }
    }
    Ok(source)
}

/// `options` are the older Chart's, as its SDK passes them to `helm:template`.
pub(crate) async fn of_older_chart(
    cx: &Context,
    options: &Inputs<'_>,
    values: &Json,
) -> Result<Source> {
    let dependencies = Dependencies::Optional {
        values: values.clone(),
    };
    if let Some(path) = options.optional_text("path")? {
        let path = chart_in(&std::path::absolute(path)?, options.text("chart")?);
        return Ok(Source {
            chart: path.to_string_lossy().into(),
            dependencies,
            ..Source::default()
        });
    }
    let chart = options.required_text("chart")?;
    let alias = options.text("repo")?;
    let fetch = options.object("fetch_opts")?;
    if alias.starts_with("http") {
        return Err(Error::new(
            "`repo` is the alias of a repository; give its URL in `fetchOpts.repo`",
        ));
    }
    let mut source = Source {
        dependencies,
        preference: Preference::Alias,
        ..read(cx, &fetch, &fetch, Files::PathsIfThere).await?
    };
    let needs_alias = !alias.is_empty()
        && source.repository.location.is_empty()
        && !chart.contains("://")
        && !chart.starts_with(&format!("{alias}/"));
    source.chart = if needs_alias {
        format!("{}/{chart}", alias.trim_end_matches('/'))
    } else {
        chart.into()
    };
    if let Some(version) = options.optional_text("version")? {
        source.version = version.into();
    }
    Ok(source)
}

/// With both `path` and `chart`, the path is the folder that holds the chart.
fn chart_in(path: &Path, chart: &str) -> PathBuf {
    match Path::new(chart).file_name().map(|name| path.join(name)) {
        Some(inside) if inside.exists() => inside,
        _ => path.to_owned(),
    }
}

/// Fetches a chart, and says what the user should know of how it was come by.
pub(crate) async fn load(
    cx: &Context,
    helm: &Helm,
    source: &Source,
) -> kube_manifests::Result<Chart> {
    let chart = helm.fetch(source).await?;
    for warning in chart.warnings() {
        cx.warning(warning);
    }
    Ok(chart)
}

/// Fetches a chart that is about to be deployed.
pub(crate) async fn fetch(cx: &Context, helm: &Helm, source: &Source) -> Result<Chart> {
    let chart = load(cx, helm, source).await?;
    if chart.is_deprecated() {
        cx.warning(format!("The chart {} is deprecated.", chart.name()));
    }
    Ok(chart)
}

/// All of a source but the chart's name and what to do about its dependencies.
async fn read(
    cx: &Context,
    options: &Inputs<'_>,
    repository: &Inputs<'_>,
    files: Files,
) -> Result<Source> {
    let password = repository.text("password")?;
    cx.hide(password);
    let verify = options.flag("verify")?;
    // A Chart's keyring also serves to build its dependencies.
    let mut keyring = Vec::new();
    if verify || files == Files::Assets {
        // No other keyring may stand in for one that is missing.
        let files = match files {
            Files::PathsIfThere => Files::Paths,
            other => other,
        };
        keyring = file(cx, options, "keyring", files).await?;
    }
    Ok(Source {
        version: options.text("version")?.into(),
        devel: options.flag("devel")?,
        repository: Repository {
            location: repository.text("repo")?.into(),
            username: repository.text("username")?.into(),
            password: password.into(),
            ca: file(cx, repository, "caFile", files).await?,
            certificate: file(cx, repository, "certFile", files).await?,
            key: file(cx, repository, "keyFile", files).await?,
        },
        plain_http: options.flag("plainHttp")?,
        verify,
        keyring,
        ..Source::default()
    })
}

/// The content of a file, which is empty if none is given.
async fn file(cx: &Context, inputs: &Inputs<'_>, key: &str, files: Files) -> Result<Vec<u8>> {
    match (inputs.get(key), files) {
        (None, _) => Ok(Vec::new()),
        (Some(asset), Files::Assets) => assets::bytes(cx, &asset).await,
        (Some(path), Files::PathsIfThere) if is_dead_end(path.text()?) => {
            cx.warning(format!("{} is not used: there is no such file.", path.path));
            Ok(Vec::new())
        }
        (Some(path), Files::Paths | Files::PathsIfThere) => assets::bytes_at_path(cx, &path).await,
    }
}

fn is_dead_end(path: &str) -> bool {
    !path.is_empty() && !path.contains("://") && !Path::new(path).exists()
}

fn dependencies(inputs: &Inputs<'_>, otherwise: Dependencies) -> Result<Dependencies> {
    if inputs.flag("dependencyUpdate")? {
        return Ok(Dependencies::Update);
    }
    Ok(otherwise)
}
