//! Makes a Pulumi package schema from a Kubernetes OpenAPI document, and has Pulumi's generators make SDKs from it.

mod options;

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, anyhow, ensure};
use kube_engine::kubeconfig::{Connection, Environment, Overrides};
use kube_engine::{Cluster, Settings};
use serde_json::Value;

use options::{Options, USAGE};

/// Pulumi's C# generator derives each resource from this class, and does not write it.
const CSHARP_BASE_CLASS: &str = "global using KubernetesResource = Pulumi.CustomResource;\n";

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
    let words = std::env::args_os()
        .skip(1)
        .map(|word| word.into_string().ok().context("an argument is not UTF-8"));
    let words: Vec<String> = words.collect::<Result<_>>()?;
    let wants_help = words.iter().any(|word| word == "--help" || word == "-h");
    match words.split_first() {
        Some((command, _)) if command == "--version" => print(env!("CARGO_PKG_VERSION")),
        Some((command, rest)) if command != "help" && !wants_help => {
            generate(&Options::parse(command, rest)?)
        }
        _ => print(USAGE),
    }
}

fn generate(options: &Options) -> Result<()> {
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
    let schema = kube_schema::schema_from_openapi(document, version);
    let schema = serde_json::to_string_pretty(
        &schema.with_context(|| format!("cannot make a schema from {source}"))?,
    )?;
    if options.languages.is_empty() {
        return print(&schema);
    }
    let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
    let file = folder.path().join("schema.json");
    fs::write(&file, schema).with_context(|| format!("cannot write {}", file.display()))?;
    let out = options.out.as_deref().unwrap_or(Path::new("sdk"));
    for language in &options.languages {
        let mut pulumi = Command::new("pulumi");
        pulumi
            .args(["package", "gen-sdk"])
            .arg(&file)
            .args(["--language", language, "--out"])
            .arg(out);
        let status = pulumi
            .status()
            .context("cannot start `pulumi`; install the Pulumi CLI and put it on PATH")?;
        ensure!(
            status.success(),
            "Pulumi could not generate the {language} SDK: it ended with {status}"
        );
        if *language == "dotnet" {
            let file = out.join("dotnet/KubernetesResource.cs");
            fs::write(&file, CSHARP_BASE_CLASS)
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
    }
    Ok(())
}

fn from_file(file: &Path) -> Result<Value> {
    let text =
        fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    kube_yaml::document(&text).map_err(|it| {
        anyhow!(
            "{}:{}:{}: {}",
            file.display(),
            it.line,
            it.column,
            it.reason
        )
    })
}

#[tokio::main(flavor = "current_thread")]
async fn from_cluster(options: &Options) -> Result<Value> {
    let overrides = Overrides {
        context: options.context.clone(),
        ..Overrides::default()
    };
    let connection = Connection::load(
        options.kubeconfig.as_deref(),
        &overrides,
        &Environment::of_process(),
    )?;
    Ok(Cluster::new(connection, Settings::default())
        .get_path("/openapi/v2")
        .send()
        .await?
        .object)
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
