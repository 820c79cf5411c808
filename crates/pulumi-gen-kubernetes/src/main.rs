//! Makes a Pulumi package schema from a Kubernetes OpenAPI document, and has Pulumi's generators
//! make SDKs from it.

mod options;

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, anyhow, ensure};
use kube_engine::kubeconfig::{Connection, Environment, Overrides};
use kube_engine::{Cluster, Settings};
use serde_json::Value;

use options::{Options, Request, SchemaOptions};

/// Pulumi's C# generator derives each resource from this class, and does not write it.
const CSHARP_BASE_CLASS: &str = "global using KubernetesResource = Pulumi.CustomResource;\n";

/// With musl's own allocator, large objects take half as long again.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let words: Vec<OsString> = std::env::args_os().skip(1).collect();
    match Request::parse(&words)? {
        Request::Print(text) => print(text.trim_end()),
        Request::Generate(options) => generate(&options),
    }
}

fn generate(options: &Options) -> Result<()> {
    let schema = make_schema(&options.schema)?;
    if options.languages.is_empty() {
        return print(&schema);
    }
    let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
    let schema_file = folder.path().join("schema.json");
    write(&schema_file, &schema)?;
    drop(schema);
    let out = options.out.as_deref().unwrap_or(Path::new("sdk"));
    for language in &options.languages {
        make_sdk(&schema_file, language, out)?;
    }
    Ok(())
}

fn make_schema(options: &SchemaOptions) -> Result<String> {
    let (document, source) = match &options.openapi {
        Some(file) => (from_file(file)?, file.display().to_string()),
        None => (
            from_cluster(options).context("cannot ask the cluster for its OpenAPI document")?,
            "the cluster".into(),
        ),
    };
    let version = options
        .sdk_version
        .as_deref()
        .unwrap_or(kube_schema::SDK_VERSION);
    let schema = kube_schema::schema_from_openapi(document, version)
        .with_context(|| format!("cannot make a schema from {source}"))?;
    Ok(serde_json::to_string_pretty(&schema)?)
}

fn make_sdk(schema_file: &Path, language: &str, out: &Path) -> Result<()> {
    let status = Command::new("pulumi")
        .args(["package", "gen-sdk"])
        .arg(schema_file)
        .args(["--language", language, "--out"])
        .arg(out)
        .status()
        .context("cannot start `pulumi`; install the Pulumi CLI and put it on PATH")?;
    ensure!(
        status.success(),
        "Pulumi could not generate the {language} SDK: it ended with {status}"
    );
    if language == "dotnet" {
        write(&out.join("dotnet/KubernetesResource.cs"), CSHARP_BASE_CLASS)?;
    }
    Ok(())
}

fn write(file: &Path, text: &str) -> Result<()> {
    fs::write(file, text).with_context(|| format!("cannot write {}", file.display()))
}

fn from_file(file: &Path) -> Result<Value> {
    let text =
        fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    kube_yaml::document(&text).map_err(|error| {
        anyhow!(
            "{}:{}:{}: {}",
            file.display(),
            error.line,
            error.column,
            error.reason
        )
    })
}

#[tokio::main(flavor = "current_thread")]
async fn from_cluster(options: &SchemaOptions) -> Result<Value> {
    let overrides = Overrides {
        context: options.context.clone(),
        ..Overrides::default()
    };
    let connection = Connection::load(
        options.kubeconfig.as_deref(),
        &overrides,
        &Environment::of_process(),
    )?;
    let cluster = Cluster::new(connection, Settings::default());
    let mut document = cluster.get_path("/openapi/v2").send().await?.object;
    for api_version in kube_schema::custom_api_versions(&document) {
        let path = format!("/openapi/v3/apis/{api_version}");
        match cluster.get_path(&path).send().await {
            Ok(reply) => kube_schema::restore_defaults(&mut document, &reply.object),
            // An old server has no v3 documents.
            Err(error) if error.code() == Some(404) => {}
            Err(error) => return Err(error).context(format!("cannot read {path}")),
        }
    }
    Ok(document)
}

/// A reader that stops early, such as `head`, is no failure.
fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot print")
        }
        _ => Ok(()),
    }
}
