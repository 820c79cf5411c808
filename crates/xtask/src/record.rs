//! `cargo xtask record`: has a release's plugins deploy the programs of a format version, and saves
//! what they stored. See `docs/formats.md`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use pulumi_provider::{GetSchemaRequest, ParameterizeRequest};
use serde_json::Value;
use testbed::formats::{CargoProject, Format, Recording, written_objects};
use testbed::{ControlPlane, Plugin, Stack, Which, block_on, tools};

use crate::shell::{self, cargo, command};

/// Records each stack of the version that has no recording yet. `release` is a clean checkout.
pub fn run(release: &Path, version: u32) -> Result<()> {
    let format = Format { version };
    let dir = format.dir();
    ensure!(dir.is_dir(), "there are no programs in {}", dir.display());
    let release = release
        .canonicalize()
        .with_context(|| format!("cannot find {}", release.display()))?;
    note_commit(&release, &dir.join("COMMIT"))?;
    let plugins = build_plugins(&release)?;
    for recording in format.recordings() {
        if recording.recorded().exists() {
            eprintln!("Keeping {}", recording.recorded().display());
            continue;
        }
        eprintln!("Writing {}", recording.recorded().display());
        record(&recording, &release, &plugins)?;
    }
    Ok(())
}

/// Writes the release's commit to a file. Fails if the file names another.
fn note_commit(release: &Path, file: &Path) -> Result<()> {
    let git = |args: &[&str]| shell::output(command("git").current_dir(release).args(args));
    let edits = git(&["status", "--porcelain", "--untracked-files=no"])?;
    ensure!(
        edits.is_empty(),
        "{} has changes that are not committed",
        release.display()
    );
    let commit = git(&["rev-parse", "HEAD"])?;
    ensure!(
        !file.exists() || fs::read(file)? == commit,
        "{} names another commit than the one in {}",
        file.display(),
        release.display()
    );
    Ok(fs::write(file, commit)?)
}

/// Returns the folder of the release's programs.
fn build_plugins(release: &Path) -> Result<PathBuf> {
    shell::run(cargo(&["build", "--workspace"]).current_dir(release))?;
    let target = env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into());
    Ok(release.join(target).join("debug"))
}

fn record(recording: &Recording, release: &Path, plugins: &Path) -> Result<()> {
    let kubernetes = Which::At(plugins.join("pulumi-resource-kubernetes"));
    let mut stack = recording.project().with_plugin(kubernetes.clone());
    stack.link_plugin("command", "1.2.1", &plugins.join("pulumi-resource-command"));
    let provider = recording.dir.join("provider");
    if provider.exists() {
        let program = CargoProject::new(&provider, release).build("pulumi-resource-notes");
        stack.link_plugin("notes", "1.0.0", &program);
    }
    let crd = stack.dir().join("crd.json");
    if crd.exists() {
        let schema = extension_schema(kubernetes, &crd).map_err(anyhow::Error::msg)?;
        stack.write("out/schema.json", schema);
    }

    let objects = match recording.existing_objects() {
        Some(existing) => deploy_to_cluster(&mut stack, existing),
        None => {
            deploy(&mut stack);
            Vec::new()
        }
    };
    let state = portable_state(&stack)?;
    refuse_local_details(&format!("{state}{objects:?}"), &stack)?;
    Ok(recording.save(&stack, &state, &objects)?)
}

/// The schema that `pulumi package add` would get for a CRD. It holds the extension's parameter.
fn extension_schema(kubernetes: Which, crd: &Path) -> pulumi_provider::Result<String> {
    let plugin = Plugin::launch(kubernetes, "/dev/null", |_| {});
    let arguments = vec![
        "name=widgets".to_owned(),
        format!("crd-manifest={}", crd.display()),
    ];
    let request = ParameterizeRequest::Args(arguments);
    let package = block_on(plugin.client().parameterize(request))?;
    let schema = block_on(plugin.client().get_schema(GetSchemaRequest {
        subpackage_name: package.name,
        subpackage_version: package.version,
    }))?;
    let schema: Value = serde_json::from_str(&schema)?;
    Ok(format!("{schema:#}\n"))
}

/// Deploys twice, so that a program that reads `DRAFT` can have the release update a resource.
fn deploy(stack: &mut Stack) {
    for draft in ["true", "false"] {
        stack.set_env("DRAFT", draft);
        stack.up();
    }
}

/// Creates the existing objects and deploys. Returns every object that either step added.
fn deploy_to_cluster(stack: &mut Stack, existing: Vec<Value>) -> Vec<Value> {
    let cluster = ControlPlane::shared();
    let uid = |object: &Value| object["metadata"]["uid"].clone();
    let earlier: Vec<Value> = written_objects(cluster).iter().map(uid).collect();
    for object in existing {
        cluster.apply("someone-else", object);
    }
    deploy(stack);
    let mut objects = written_objects(cluster);
    objects.retain(|object| !earlier.contains(&uid(object)));
    objects
}

/// The state with its dummy secrets readable, and without the engine's notes of where in the
/// program each resource was declared. Those hold local paths, and no plugin sees them.
fn portable_state(stack: &Stack) -> Result<Value> {
    let export = stack.pulumi(&["stack", "export", "--show-secrets"]);
    let mut state = export.success().json();
    let resources = state["deployment"]["resources"].as_array_mut();
    let resources = resources.context("the state has no resources")?;
    for resource in resources.iter_mut().filter_map(Value::as_object_mut) {
        resource.remove("sourcePosition");
        resource.remove("stackTrace");
    }
    Ok(state)
}

fn refuse_local_details(text: &str, stack: &Stack) -> Result<()> {
    let details = [
        stack.dir().display().to_string(),
        tools::cache_dir().display().to_string(),
        "127.0.0.1".to_owned(),
    ];
    for detail in details {
        ensure!(
            !text.contains(&detail),
            "the recording holds {detail}, so it would not open on another machine"
        );
    }
    Ok(())
}
