//! Helm's part in `install`, `install --check` and `doctor`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use kube_engine::kubeconfig::Environment;
use kube_manifests::Programs;
use kube_manifests::reference_helm::{self, VERSION};
use pulumi_provider::{Bundle, Context, Error, Installation, Map, Project, Result};

use super::needs::sign_of_helm;
use crate::helm::programs_with;
use crate::settings::{HELM_PATH, Settings};

/// Adds the reference Helm to what `install` copies, unless that has it.
pub(crate) async fn bundle(cx: &Context, bundle: &Bundle<'_>) -> Result<()> {
    for given in BTreeSet::from([None, path_in_environment()]) {
        let programs = programs_with(given, None);
        let Ok(helm) = programs.helm().await else {
            continue;
        };
        if !helm.is_reference_helm() {
            continue;
        }
        if programs.is_bundled(&helm) {
            return Ok(());
        }
        match reference_helm::copy(helm.path(), bundle.folder) {
            Ok(()) => {
                cx.info(format!("bundled a copy of {helm}"));
                return Ok(());
            }
            Err(error) => cx.warning(error),
        }
    }

    // The build takes minutes, and a gigabyte of Go's caches.
    let has_chart = bundle.project.and_then(sign_of_helm).is_some();
    if !has_chart && !bundle.is_demanded {
        cx.info(format!(
            "there is no project with a chart here, so Helm {VERSION} was not built. Run `install` \
             again in one, or `install --bundle` now"
        ));
        return Ok(());
    }
    eprintln!("note: building Helm {VERSION} with `go`. The first time takes a few minutes");
    let Err(cause) = reference_helm::build(bundle.folder, &cx.cancellation_token()).await else {
        cx.info(format!("bundled a build of Helm {VERSION}"));
        return Ok(());
    };
    let complaint = format!(
        "Helm {VERSION} is not bundled: {cause}\nPut Go (https://go.dev/dl/) or Helm {VERSION} \
         (https://github.com/helm/helm/releases/tag/v{VERSION}) on PATH, and run `install` again"
    );
    if bundle.is_demanded {
        return Err(Error::new(complaint));
    }
    cx.warning(complaint);
    Ok(())
}

/// Says which Helm each copy of the plugin would run. Fails if the project needs one, and there is
/// none.
pub(crate) async fn check(cx: &Context, installation: &Installation<'_>) -> Result<()> {
    let need = installation.project.and_then(sign_of_helm);
    let mut said = BTreeSet::new();
    for given in given_paths(installation.project) {
        for folder in &installation.folders {
            let programs = programs_with(given.clone(), None).beside(folder);
            check_one(cx, &programs, need.as_deref(), &mut said).await?;
        }
    }
    Ok(())
}

async fn check_one(
    cx: &Context,
    programs: &Programs,
    need: Option<&str>,
    said: &mut BTreeSet<String>,
) -> Result<()> {
    match (programs.helm().await, need) {
        (Err(error), Some(need)) => return Err(Error::new(format!("{need}, but {error}"))),
        (Err(error), None) if said.insert(error.to_string()) => {
            cx.warning(format!("only for stacks that use helm: {error}"));
        }
        (Ok(helm), _) if said.insert(helm.to_string()) => {
            cx.info(format!("helm is {helm}"));
            if need.is_some() && !helm.is_reference_helm() {
                cx.warning(format!(
                    "that is not Helm {VERSION}, which the official provider embeds. `install` \
                     brings it, and it is used unless a setting names another"
                ));
            }
        }
        _ => {}
    }
    Ok(())
}

/// The Helm that each stack's settings name, or `None` for a stack that leaves it to be found.
fn given_paths(project: Option<&Project>) -> BTreeSet<Option<PathBuf>> {
    let Some(project) = project else {
        return BTreeSet::from([path_in_environment()]);
    };
    let in_file = |name: &str| path_in_config(&project.root, name);
    let usual = in_file("Pulumi.yaml").or_else(path_in_environment);
    let mut paths = BTreeSet::new();
    for stack in &project.stacks {
        // A stack's name may start with its organisation and project.
        let name = stack.name.rsplit('/').next().unwrap_or_default();
        paths.insert(in_file(&format!("Pulumi.{name}.yaml")).or(usual.clone()));
    }
    if paths.is_empty() {
        paths.insert(usual);
    }
    paths
}

fn path_in_config(root: &Path, file: &str) -> Option<PathBuf> {
    let document = kube_yaml::document(&fs::read_to_string(root.join(file)).ok()?).ok()?;
    let setting = &document["config"][format!("kubernetes:{}", HELM_PATH.key())];
    let path = setting.as_str().or(setting["value"].as_str())?;
    // A bare name is looked up on PATH.
    Some(if path.contains('/') {
        root.join(path)
    } else {
        path.into()
    })
}

fn path_in_environment() -> Option<PathBuf> {
    Settings::new(&Map::new(), Environment::of_process()).get(&HELM_PATH)
}
