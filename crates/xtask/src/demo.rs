//! `cargo xtask demo`: the guestbook example, on a local control plane.

use anyhow::{Result, ensure};
use testbed::node::image;
use testbed::tools::{self, Cli, Tool};
use testbed::{ControlPlane, Stack};

use crate::shell;

const UP: [&str; 3] = ["up", "--yes", "--skip-preview"];

/// The CLI that needs no Go build.
const CLI: Cli = Cli::V3_125;

pub fn run() -> Result<()> {
    tools::require(&["micromamba"])?;
    heading("Build the plugin, and fetch Kubernetes, Pulumi and the published Python SDK");
    shell::build("dev", &[shell::KUBERNETES])?;
    for tool in [Tool::Kubernetes, Tool::OldCli, Tool::Python] {
        tool.install()?;
    }

    heading("Start a control plane on loopback");
    println!(
        "etcd, the API server and the controllers are real. The pods are simulated: no \
         container runs."
    );
    let cluster = ControlPlane::start()?;
    let stack = Stack::from_dir(
        cluster.kubeconfig(),
        testbed::checkout().join("examples/guestbook"),
    )
    .with_cli(CLI);
    show(&stack, &["stack", "init", "demo"], true)?;

    heading("Deploy examples/guestbook");
    show(&stack, &UP, true)?;
    show_pods(&cluster);

    heading("Change it: three replicas");
    show(&stack, &["config", "set", "replicas", "3"], true)?;
    show(&stack, &["up", "--yes", "--skip-preview", "--diff"], true)?;
    show_pods(&cluster);

    heading("Break it: an image that crashes. This update fails, and says why");
    show(&stack, &["config", "set", "image", image::CRASH], true)?;
    show(&stack, &["config", "set", "timeout", "20s"], true)?;
    show(&stack, &UP, false)?;

    heading("Clean up");
    show(&stack, &["destroy", "--yes", "--skip-preview"], true)?;
    println!(
        "The control plane and the stack are gone. The tools stay in {}.",
        tools::cache_dir().display()
    );
    Ok(())
}

fn heading(text: &str) {
    println!("\n==> {text}\n");
}

/// Runs a command of the CLI in plain view.
fn show(stack: &Stack, args: &[&str], should_succeed: bool) -> Result<()> {
    let line = format!("pulumi {}", args.join(" "));
    println!("$ {line}");
    let status = stack
        .command(tools::pulumi(CLI))
        .args(args)
        .arg("--non-interactive")
        .status()?;
    ensure!(
        status.success() == should_succeed,
        "`{line}` ended with {status}, which the demo did not expect"
    );
    Ok(())
}

fn show_pods(cluster: &ControlPlane) {
    println!(
        "$ kubectl get pods --namespace guestbook\n{}",
        cluster.kubectl(&["get", "pods", "--namespace", "guestbook"])
    );
}
