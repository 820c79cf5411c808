//! Deployments outside the checkout: with each archive that can run here, and from a clone.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use testbed::tools::{self, SDK_VERSION};
use testbed::{ControlPlane, Stack, Which};

use super::archive::{self, COMMAND, GENERATOR, KUBERNETES};
use super::machines::{Machine, QEMU};
use super::platform::Platform;
use crate::shell::{self, cargo, command};

/// Between them they have plain objects, a Chart, a Release and a kustomization.
const EXAMPLES: [&str; 3] = ["website", "helm", "kustomize"];

/// It has no secret. The official provider would store that in plain text, and we would encrypt it.
const ALL_THREE: &str = r#"
    import os
    import pulumi_kubernetes as k8s

    examples = os.environ["EXAMPLES"]
    site = dict(chart=f"{examples}/helm/site", namespace="default", values={"token": "plain"})
    k8s.helm.v4.Chart("blog", **site)
    k8s.helm.v3.Release("shop", **site)
    k8s.kustomize.v2.Directory("staging", directory=f"{examples}/kustomize/staging")
"#;

pub(super) fn require_emulators(platforms: &[Platform]) -> Result<()> {
    let emulators = platforms.iter().filter_map(|platform| match platform {
        Platform::LinuxArm64 => Some(QEMU),
        Platform::WindowsAmd64 => Some("wine"),
        _ => None,
    });
    tools::require(&emulators.collect::<Vec<_>>())
}

pub(super) fn run(platforms: &[Platform], dist: &Path) -> Result<()> {
    let cluster = ControlPlane::start()?;
    for &platform in platforms {
        match platform {
            Platform::LinuxAmd64 => {
                check_versions(dist)?;
                install_with_the_cli(&cluster, dist)?;
                deploy_on(Machine::WithoutGlibc, platform, &cluster, dist)?;
            }
            Platform::LinuxArm64 => deploy_on(Machine::Arm64, platform, &cluster, dist)?,
            Platform::WindowsAmd64 => test_under_wine(dist)?,
            _ => println!("==> Nothing here can run {platform}"),
        }
    }
    switch_from_a_clone(&cluster)
}

fn check_versions(dist: &Path) -> Result<()> {
    for product in [KUBERNETES, COMMAND, GENERATOR] {
        let folder = tempfile::tempdir()?;
        let program = archive::unpack(dist, product, Platform::LinuxAmd64, folder.path())?;
        let said = String::from_utf8(shell::output(command(program).arg("--version"))?)?;
        ensure!(
            said.split_whitespace().any(|word| word == product.version),
            "the archives of {} are named for {}, but its version is {said}",
            product.program,
            product.version
        );
    }
    Ok(())
}

fn install_with_the_cli(cluster: &ControlPlane, dist: &Path) -> Result<()> {
    println!("==> Installed by the Pulumi CLI");
    let stack = example("helm", cluster.kubeconfig());
    let mut install = stack.command(tools::pulumi(tools::Cli::V3_277));
    install.args(["plugin", "install", "resource", "kubernetes", SDK_VERSION]);
    let file = dist.join(KUBERNETES.archive(Platform::LinuxAmd64));
    shell::run(install.args(["--reinstall", "--file"]).arg(file))?;
    deploy(&stack)
}

fn deploy_on(machine: Machine, of: Platform, cluster: &ControlPlane, dist: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let plugin = archive::unpack(dist, KUBERNETES, of, folder.path())?;
    // A static program must look the server's name up by itself.
    let kubeconfig = folder.path().join("kubeconfig");
    let text = cluster.plugin_user().kubeconfig_text();
    fs::write(&kubeconfig, text.replace("127.0.0.1", "localhost"))?;
    for name in EXAMPLES {
        println!("==> The example {name}, with {of} on the machine {machine:?}");
        let mut stack = example(name, &kubeconfig);
        machine.host(&plugin, &mut stack)?;
        deploy(&stack)?;
    }
    Ok(())
}

fn test_under_wine(dist: &Path) -> Result<()> {
    println!("==> Under Wine");
    let folder = tempfile::tempdir()?;
    for product in [KUBERNETES, COMMAND, GENERATOR] {
        archive::unpack(dist, product, Platform::WindowsAmd64, folder.path())?;
    }
    let mut tests = cargo(&["test", "--workspace", "--test", "e2e"]);
    tests.args(["--", "--ignored", "windows::"]);
    shell::run(tests.env("TESTBED_WINDOWS", folder.path()))
}

/// The README's way, on a stack of the official provider.
fn switch_from_a_clone(cluster: &ControlPlane) -> Result<()> {
    println!("==> From a clone of the last commit");
    let clone = tempfile::tempdir()?;
    let mut git = command("git");
    shell::run(git.args(["clone", "--quiet", "."]).arg(clone.path()))?;
    let official = Stack::python(cluster.kubeconfig(), ALL_THREE)
        .with_env("EXAMPLES", clone.path().join("examples"))
        .with_plugin(Which::Oracle);
    official.up();
    let stack = official.without_plugin();

    let mut install = stack.command("cargo");
    install.args(["run", "--release", "--locked", "--manifest-path"]);
    install.arg(clone.path().join("Cargo.toml"));
    install.args(["-p", KUBERNETES.program, "install"]);
    use_this_machine_s_caches(&mut install)?;
    shell::run(&mut install)?;

    for program in ["helm", "kustomize"] {
        let bundled = format!("plugins/resource-kubernetes-v{SDK_VERSION}/bundled/{program}");
        let is_bundled = stack.home().join(bundled).is_file();
        ensure!(is_bundled, "{program} is not bundled");
    }
    stack.expect_no_changes();
    println!("The preview is empty");
    stack.destroy();
    Ok(())
}

/// A stack has a home of its own, in which Cargo and Go would fetch and build everything again.
fn use_this_machine_s_caches(program: &mut Command) -> Result<()> {
    program.env("CARGO_TARGET_DIR", shell::target_folder()?);
    for variable in ["CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"] {
        if let Some(value) = env::var_os(variable) {
            program.env(variable, value);
        }
    }
    for variable in ["GOCACHE", "GOMODCACHE"] {
        let value = shell::output(command("go").args(["env", variable]))?;
        program.env(variable, String::from_utf8(value)?.trim());
    }
    Ok(())
}

fn example(name: &str, kubeconfig: &Path) -> Stack {
    let folder = testbed::checkout().join("examples").join(name);
    Stack::from_dir(kubeconfig, folder).without_plugin()
}

fn deploy(stack: &Stack) -> Result<()> {
    let changes = stack.up().changes();
    ensure!(!changes.is_empty(), "the example deployed nothing");
    println!("{}", changes.join(", "));
    stack.expect_no_changes();
    stack.destroy();
    Ok(())
}
