//! `install`, `install --check` and `uninstall`, judged by the real CLI.

mod helm;
mod pin;
mod script;
mod version_3;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use testbed::tools::{self, Cli};
use testbed::{ControlPlane, Stack, Which};

const PROGRAM: &str = r#"
    import pulumi, pulumi_kubernetes as k8s
    k8s.core.v1.ConfigMap("settings", metadata={"namespace": "default"}, data={"mode": "fast"},
                          opts=pulumi.ResourceOptions(version="4.20.0"))
"#;

/// Runs our binary in the project, and gives all that it printed.
fn run(stack: &Stack, args: &[&str]) -> Result<String, String> {
    let output = stack
        .command(Which::Ours.path())
        .args(args)
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() {
        Ok(said)
    } else {
        Err(said)
    }
}

fn binary(stack: &Stack, version: &str) -> PathBuf {
    stack.home().join(format!(
        "plugins/resource-kubernetes-v{version}/pulumi-resource-kubernetes"
    ))
}

#[test]
fn the_installed_copy_does_not_take_the_plugin_that_it_puts_back_for_itself() {
    let stack = Stack::empty("/dev/null").without_plugin();
    let installed = binary(&stack, "4.34.2");
    fs::create_dir_all(installed.parent().unwrap()).unwrap();
    fs::write(&installed, "official").unwrap();
    run(&stack, &["install", "4.34.2"]).unwrap();

    let output = stack.command(&installed).arg("uninstall").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(fs::read_to_string(&installed).unwrap(), "official");
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(!said.contains("will still run"), "{said}");
}

#[test]
fn a_stack_switches_over_and_back() {
    let stack = Stack::python(ControlPlane::shared().kubeconfig(), PROGRAM).without_plugin();
    let official = Which::Oracle.path();
    stack.link_plugin("kubernetes", "4.20.0", &official);
    stack.link_plugin("kubernetes", "4.34.2", &official);
    stack.up();
    assert!(
        run(&stack, &["install", "--check"])
            .unwrap_err()
            .contains("4.20.0 the CLI would run another plugin")
    );

    // The SDK asks for one version, and the state for another.
    let said = run(&stack, &["install"]).unwrap();
    assert!(
        said.contains("as kubernetes 4.20.0") && said.contains("as kubernetes 4.34.2"),
        "{said}"
    );
    assert!(said.contains("before 4.29"), "{said}");
    run(&stack, &["install", "--check"]).unwrap();
    stack
        .expect_no_changes()
        .assert_mentions("the SDK is 4.20.0");

    let said = run(&stack, &["uninstall"]).unwrap();
    assert!(said.contains("Now run `pulumi refresh`"), "{said}");
    for version in ["4.20.0", "4.34.2"] {
        assert_eq!(fs::read_link(binary(&stack, version)).unwrap(), official);
    }
    assert!(!stack.expect_no_changes().mentions("the SDK is"));
}

#[test]
fn a_fresh_machine_needs_no_download_and_an_sdk_upgrade_is_caught() {
    let program = PROGRAM.replace("4.20.0", "4.34.2");
    let stack = Stack::python(ControlPlane::shared().kubeconfig(), &program)
        .without_plugin()
        .with_cli(Cli::V3_125);
    run(&stack, &["install", "4.33.0"]).unwrap();
    assert!(
        run(&stack, &["install", "--check"])
            .unwrap_err()
            .contains("4.34.2 the CLI would download")
    );
    run(&stack, &["install"]).unwrap();
    let deployed = stack.up();
    assert_eq!(
        (deployed.changes(), deployed.warnings()),
        (vec!["create settings".into()], vec![])
    );
}

#[test]
fn a_binary_on_path_serves_any_version() {
    let bin = tempfile::tempdir().unwrap();
    let link = bin.path().join("pulumi-resource-kubernetes");
    symlink(Which::Ours.path(), &link).unwrap();
    let stack = Stack::python(
        ControlPlane::shared().kubeconfig(),
        &PROGRAM.replace("4.20.0", "4.99.0"),
    );
    let stack = stack
        .without_plugin()
        .with_path(bin.path())
        .with_env("PULUMI_IGNORE_AMBIENT_PLUGINS", "false");
    let deployed = stack.up();
    assert_eq!(
        deployed.assert_mentions("the SDK is 4.99.0").changes(),
        ["create settings"]
    );
    assert!(
        run(&stack, &["install", "--check", "4.99.0"])
            .unwrap()
            .contains("is on PATH")
    );

    fs::remove_file(&link).unwrap();
    symlink(Which::Oracle.path(), &link).unwrap();
    assert!(
        run(&stack, &["install", "4.99.0"])
            .unwrap()
            .contains("because it is on PATH")
    );
    assert!(
        run(&stack, &["install", "--check", "4.99.0"])
            .unwrap_err()
            .contains("is not this program")
    );
}

#[test]
fn version_2_needs_force_and_each_copy_reports_its_own_version() {
    let stack = Stack::empty("/dev/null").without_plugin();
    assert!(
        run(&stack, &["install", "2.9.1", "4.31.0"])
            .unwrap_err()
            .contains("--force")
    );
    assert!(
        !binary(&stack, "4.31.0").exists(),
        "a refusal changes nothing"
    );
    let said = run(&stack, &["install", "--check", "2.9.1"]).unwrap_err();
    assert!(said.contains("Upgrade the SDK"), "{said}");
    assert!(!said.contains("Run `pulumi-resource"), "{said}");
    run(&stack, &["install", "--force", "2.9.1"]).unwrap();

    let installed = |args: &[&str]| {
        stack
            .command(binary(&stack, "2.9.1"))
            .args(args)
            .output()
            .unwrap()
    };
    let said = String::from_utf8(installed(&["--version"]).stdout).unwrap();
    let own = env!("CARGO_PKG_VERSION");
    let start = format!("pulumi-resource-kubernetes 2.9.1 (pulumi-kubernetes-rs {own}, ");
    assert!(said.starts_with(&start), "{said}");
    assert!(
        installed(&["install", "--force", "2.9.1", "4.31.0"])
            .status
            .success(),
        "it can replace itself"
    );
    assert!(installed(&["uninstall"]).status.success());
    assert!(!binary(&stack, "2.9.1").exists() && !binary(&stack, "4.31.0").exists());
}

#[test]
fn a_project_whose_sdk_cannot_be_found_is_an_error() {
    let stack = Stack::python("/dev/null", "")
        .without_plugin()
        .with_env("PULUMI_PYTHON_CMD", "/no/such/python");
    assert!(
        run(&stack, &["install", "--check"])
            .unwrap_err()
            .contains("Install its dependencies")
    );
}

#[test]
fn doctor_names_the_plugin_the_programs_the_cluster_and_the_user() {
    let stack = Stack::empty(ControlPlane::shared().kubeconfig())
        .without_plugin()
        .with_path(tools::helm());
    let mut stack = stack.with_env("PULUMI_K8S_KUSTOMIZE_PATH", "/no/such/kustomize");
    let said = run(&stack, &["doctor"]).unwrap_err();
    assert!(
        said.contains("would download another plugin") && said.contains("knows you as \"pulumi\""),
        "{said}"
    );

    run(&stack, &["install"]).unwrap();
    let said = run(&stack, &["doctor"]).unwrap();
    let plugin = binary(&stack, "4.34.2");
    let helm = plugin.with_file_name("bundled/helm");
    for part in [
        "ok: this is pulumi-resource-kubernetes 4.34.2 (pulumi-kubernetes-rs ",
        plugin.to_str().unwrap(),
        helm.to_str().unwrap(),
        "warning: only for stacks that use kustomize",
    ] {
        assert!(said.contains(part), "{part} in {said}");
    }

    stack.set_env("KUBECONFIG", "/no/such/kubeconfig");
    assert!(
        run(&stack, &["doctor"])
            .unwrap_err()
            .contains("/no/such/kubeconfig")
    );
}
