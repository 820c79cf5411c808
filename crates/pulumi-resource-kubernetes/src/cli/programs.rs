//! The part of Helm and Kustomize in `install`, `install --check` and `doctor`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use kube_engine::kubeconfig::Environment;
use kube_manifests::{Programs, Reference};
use pulumi_provider::{Bundle, Context, Error, Installation, Map, Project, Result};

use super::needs::Signs;
use crate::helm::programs_with;
use crate::settings::{HELM_PATH, KUSTOMIZE_PATH, Setting, Settings};

/// Adds the reference programs to what `install` copies, unless that has them.
pub(crate) async fn bundle(cx: &Context, bundle: &Bundle<'_>) -> Result<()> {
    for reference in Reference::ALL {
        if !bundle_existing(cx, reference, bundle.folder).await {
            bundle_build(cx, reference, bundle).await?;
        }
    }
    Ok(())
}

/// Says whether the machine had one that is bundled already, or that could be copied.
async fn bundle_existing(cx: &Context, reference: Reference, folder: &Path) -> bool {
    for given in BTreeSet::from([None, path_in_environment(reference)]) {
        let programs = programs_given(reference, given);
        let Ok(program) = reference.find_in(&programs).await else {
            continue;
        };
        if !reference.is(&program) {
            continue;
        }
        if programs.is_bundled(&program) {
            return true;
        }
        match reference.copy(program.path(), folder) {
            Ok(()) => {
                cx.info(format!("bundled a copy of {program}"));
                return true;
            }
            Err(error) => cx.warning(error),
        }
    }
    false
}

async fn bundle_build(cx: &Context, reference: Reference, bundle: &Bundle<'_>) -> Result<()> {
    // A build takes minutes, and up to a gigabyte of Go's caches.
    let signs = Signs::of(reference);
    let is_needed = bundle.project.and_then(|it| signs.find_in(it)).is_some();
    if !is_needed && !bundle.is_demanded {
        cx.info(format!(
            "there is no project with a {} here, so {reference} was not built. Run `install` \
             again in one, or `install --bundle` now",
            signs.resource
        ));
        return Ok(());
    }
    eprintln!("note: building {reference} with `go`. The first time takes a few minutes");
    let cancel = cx.cancellation_token();
    let Err(cause) = reference.build(bundle.folder, &cancel).await else {
        cx.info(format!("bundled a build of {reference}"));
        return Ok(());
    };
    let complaint = format!(
        "{reference} is not bundled: {cause}\nPut Go (https://go.dev/dl/) or {reference} ({}) on \
         PATH, and run `install` again",
        reference.pins().download_page
    );
    if bundle.is_demanded {
        return Err(Error::new(complaint));
    }
    cx.warning(complaint);
    Ok(())
}

/// Says which programs each copy of the plugin would run. Fails if the project needs one, and there
/// is none.
pub(crate) async fn check(cx: &Context, installation: &Installation<'_>) -> Result<()> {
    let mut failures = Vec::new();
    for reference in Reference::ALL {
        if let Err(error) = check_one(cx, reference, installation).await {
            failures.push(error.to_string());
        }
    }
    if failures.is_empty() {
        return Ok(());
    }
    Err(Error::new(failures.join("\nerror: ")))
}

async fn check_one(
    cx: &Context,
    reference: Reference,
    installation: &Installation<'_>,
) -> Result<()> {
    let name = reference.pins().program;
    let signs = Signs::of(reference);
    let need = installation.project.and_then(|it| signs.find_in(it));
    let mut said = BTreeSet::new();
    for given in given_paths(reference, installation.project) {
        for folder in &installation.folders {
            let programs = programs_given(reference, given.clone()).beside(folder);
            match (reference.find_in(&programs).await, &need) {
                (Err(error), Some(need)) => return Err(Error::new(format!("{need}, but {error}"))),
                (Err(error), None) if said.insert(error.to_string()) => {
                    cx.warning(format!("only for stacks that use {name}: {error}"));
                }
                (Ok(program), _) if said.insert(program.to_string()) => {
                    cx.info(format!("{name} is {program}"));
                    if need.is_some() && !reference.is(&program) {
                        cx.warning(format!(
                            "that is not {reference}, which this provider is tested with. \
                             `install` brings it, and it is used unless a setting names another"
                        ));
                    }
                }
                _ => {}
            }
        }
    }
    Ok(())
}

fn programs_given(reference: Reference, path: Option<PathBuf>) -> Programs {
    match reference {
        Reference::Helm => programs_with(path, None),
        Reference::Kustomize => programs_with(None, path),
    }
}

fn path_setting(reference: Reference) -> &'static Setting<Option<PathBuf>> {
    match reference {
        Reference::Helm => &HELM_PATH,
        Reference::Kustomize => &KUSTOMIZE_PATH,
    }
}

/// The program that each stack's settings name, or `None` for a stack that leaves it to be found.
fn given_paths(reference: Reference, project: Option<&Project>) -> BTreeSet<Option<PathBuf>> {
    let Some(project) = project else {
        return BTreeSet::from([path_in_environment(reference)]);
    };
    let in_file = |name: &str| path_in_config(reference, &project.root, name);
    let usual = in_file("Pulumi.yaml").or_else(|| path_in_environment(reference));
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

fn path_in_config(reference: Reference, root: &Path, file: &str) -> Option<PathBuf> {
    let document = kube_yaml::document(&fs::read_to_string(root.join(file)).ok()?).ok()?;
    let key = format!("kubernetes:{}", path_setting(reference).key());
    let setting = &document["config"][key];
    let path = setting.as_str().or(setting["value"].as_str())?;
    // A bare name is looked up on PATH.
    Some(if path.contains(std::path::is_separator) {
        root.join(path)
    } else {
        path.into()
    })
}

fn path_in_environment(reference: Reference) -> Option<PathBuf> {
    Settings::new(&Map::new(), Environment::of_process()).get(path_setting(reference))
}
