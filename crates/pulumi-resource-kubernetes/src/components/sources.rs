//! The objects of ConfigFile, ConfigGroup and Directory.

use kube_manifests::{Manifest, Origin, Programs, files, kustomize};
use pulumi_provider::{Context, Error, Result};

use super::Content;
use super::inputs::Inputs;
use super::secrecy::Secrecy;

const YAML: &str = "yaml";

pub(super) async fn config_file(cx: &Context, inputs: &Inputs<'_>) -> Result<Content> {
    let file = inputs.required("file")?;
    let manifest = files::manifest(file, &cx.cancellation_token()).await?;
    if manifest.objects.is_empty() {
        cx.warning(format!(
            "{} holds no objects, so any that it held before are deleted.",
            files::display(file)
        ));
    }
    Ok(Content {
        manifest,
        ..Content::default()
    })
}

/// What is not known yet is left out.
pub(super) async fn config_group(cx: &Context, inputs: &Inputs<'_>) -> Result<Content> {
    let mut manifest = Manifest::default();
    for entry in inputs
        .list("files")?
        .into_iter()
        .filter(|entry| !entry.value.is_unknown())
    {
        for file in files::expand(entry.text()?)? {
            manifest.append(files::manifest(&file, &cx.cancellation_token()).await?);
        }
    }
    if let Some(yaml) = inputs.get(YAML).filter(|yaml| !yaml.value.is_unknown()) {
        manifest.append(Manifest::parse(yaml.text()?, YAML)?);
    }
    for object in inputs
        .list("objs")?
        .into_iter()
        .filter(|object| !object.value.is_unknown())
    {
        manifest.push(
            object.value.to_json(),
            Origin {
                source: object.path.to_string(),
                line: None,
            },
        )?;
    }
    let secrecy = Secrecy::of(inputs.get("objs").map(|objs| objs.value));
    Ok(Content {
        manifest,
        secrecy,
        secret_source: inputs.is_secret(YAML).then_some(YAML),
        hooks: None,
    })
}

pub(super) async fn directory(
    cx: &Context,
    programs: &Programs,
    inputs: &Inputs<'_>,
) -> Result<Content> {
    let options = kustomize::Options {
        unrestricted: true,
        helm_and_plugins: true,
    };
    let built = kustomize::build(
        programs,
        inputs.required("directory")?,
        options,
        &cx.cancellation_token(),
    )
    .await;
    let manifest = built.map_err(|error| Error::from(error).context("kustomize build error"))?;
    Ok(Content {
        manifest,
        ..Content::default()
    })
}
