//! The objects of ConfigFile, ConfigGroup and Directory.

use kube_manifests::{Manifest, Origin, Programs, files, kustomize};
use pulumi_provider::{Context, Error, Result};

use super::content::Content;
use crate::model::inputs::Inputs;
use crate::model::secrecy::Secrecy;

const YAML: &str = "yaml";

pub(super) async fn config_file(cx: &Context, inputs: &Inputs<'_>) -> Result<Content> {
    let file = inputs.required_text("file")?;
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
    for pattern in inputs.list("files")? {
        if pattern.value.is_unknown() {
            continue;
        }
        for file in files::expand(pattern.text()?)? {
            manifest.append(files::manifest(&file, &cx.cancellation_token()).await?);
        }
    }
    if let Some(yaml) = inputs.known(YAML) {
        manifest.append(Manifest::parse(yaml.text()?, YAML)?);
    }
    for object in inputs.list("objs")? {
        if object.value.is_unknown() {
            continue;
        }
        let origin = Origin {
            source: object.path.to_string(),
            line: None,
        };
        manifest.push(object.value.to_json(), origin)?;
    }
    Ok(Content {
        manifest,
        secrecy: Secrecy::of(inputs.get("objs").map(|objs| objs.value)),
        secret_source: inputs.is_secret(YAML).then_some(YAML),
        ..Content::default()
    })
}

pub(super) async fn directory(
    cx: &Context,
    programs: &Programs,
    inputs: &Inputs<'_>,
) -> Result<Content> {
    let directory = inputs.required_text("directory")?;
    let options = kustomize::Options {
        unrestricted: true,
        helm_and_plugins: true,
    };
    let built = kustomize::build(programs, directory, options, &cx.cancellation_token()).await;
    Ok(Content {
        manifest: built.map_err(|error| Error::from(error).context("kustomize build error"))?,
        namespace: inputs.optional_text("namespace")?.map(str::to_owned),
        ..Content::default()
    })
}
