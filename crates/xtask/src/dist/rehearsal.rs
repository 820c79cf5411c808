//! Both ways of installing, each followed by a deployment outside the checkout.

use std::path::Path;

use anyhow::{Result, ensure};
use testbed::tools::{self, SDK_VERSION};
use testbed::{ControlPlane, Stack};

use crate::shell::{self, KUBERNETES, cargo};

/// `built` is the folder of the release build.
pub(super) fn run(archive: &Path, built: &Path) -> Result<()> {
    tools::require(&["go"])?;
    let cluster = ControlPlane::start()?;
    let example = |name| {
        Stack::from_dir(
            cluster.kubeconfig(),
            testbed::checkout().join("examples").join(name),
        )
        .without_plugin()
    };

    println!("==> From the archive, with its own Helm");
    let stack = example("helm");
    let file = archive.to_string_lossy();
    stack
        .pulumi(&[
            "plugin",
            "install",
            "resource",
            "kubernetes",
            SDK_VERSION,
            "--reinstall",
            "--file",
            &file,
        ])
        .success();
    deploy(
        &stack,
        &stack.home().join(format!(
            "plugins/resource-kubernetes-v{SDK_VERSION}/{KUBERNETES}"
        )),
    )?;

    println!("==> By `cargo install --git`, from the last commit");
    // `install` builds Helm, with the modules and the objects that Go has already.
    let mut stack = example("helm");
    for variable in ["GOCACHE", "GOMODCACHE"] {
        let value = shell::output(shell::command("go").args(["env", variable]))?;
        stack.set_env(variable, String::from_utf8(value)?.trim());
    }
    let root = tempfile::tempdir()?;
    let mut install = cargo(&["install", "--locked", KUBERNETES, "--git"]);
    install
        .arg(format!("file://{}", testbed::checkout().display()))
        .arg("--root")
        .arg(root.path());
    // Reuses the dependencies that are built already.
    shell::run(
        install
            .arg("--target-dir")
            .arg(built.with_file_name(""))
            .current_dir(&root),
    )?;
    let plugin = root.path().join("bin").join(KUBERNETES);
    shell::run(stack.command(&plugin).arg("install"))?;
    deploy(&stack, &plugin)
}

fn deploy(stack: &Stack, plugin: &Path) -> Result<()> {
    shell::run(stack.command(plugin).arg("doctor"))?;
    let bundled = format!("plugins/resource-kubernetes-v{SDK_VERSION}/bundled/helm");
    ensure!(stack.home().join(bundled).is_file(), "Helm is not bundled");
    let changes = stack.up().changes();
    ensure!(!changes.is_empty(), "the example deployed nothing");
    println!("{}", changes.join(", "));
    stack.expect_no_changes();
    // The next way of installing deploys the same example.
    stack.destroy();
    Ok(())
}
