//! A project that pins the provider with an install script's `--pin`, against a mirror on loopback.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::process::Output;

use testbed::tools::Cli;
use testbed::{ControlPlane, Remote, Stack, Which};

use super::run;
use super::script::{Script, powershell, publish};

const PROGRAM: &str = r#"
    import pulumi, pulumi_kubernetes as k8s
    k8s.core.v1.ConfigMap("pinned", metadata={"namespace": "default"}, data={"mode": "fast"},
                          opts=pulumi.ResourceOptions(version="4.34.2"))
"#;
const LAUNCHER: &str = "kubernetes-plugin/pulumi-resource-kubernetes";

fn run_script(script: Script, stack: &Stack, base: &str) -> Output {
    let mut command = script.command(stack);
    command.args([base, "--pin"]).output().unwrap()
}

/// Does as the script says. Gives the lines that it added to `Pulumi.yaml`.
fn pin(script: Script, stack: &Stack, mirror: &Remote) -> String {
    let output = run_script(script, stack, &mirror.url());
    assert!(output.status.success(), "{output:?}");
    let said = String::from_utf8(output.stdout).unwrap();
    let lines = said.split_once("\n\n").unwrap().1;
    stack.write("Pulumi.yaml", stack.read("Pulumi.yaml") + lines);
    lines.to_owned()
}

#[test]
fn a_pin_serves_an_empty_cache_and_a_newer_sdk_and_leaves_the_way_back_open() {
    let mirror = Remote::start(None, None);
    let mut stack = Stack::python(ControlPlane::shared().kubeconfig(), PROGRAM).without_plugin();
    publish(&mirror);
    let lines = pin(Script::Sh, &stack, &mirror);
    let cache = stack.home().join("pinned-plugins");
    assert!(!cache.exists());
    assert_eq!(stack.up().changes(), ["create pinned"]);
    let state = stack.export().to_string();
    for part in [mirror.address(), "kubernetes-plugin", "pinned-plugins"] {
        assert!(!state.contains(part), "{part} in {state}");
    }

    // The official plugin is there, and the mirror no longer serves what was pinned.
    let archive = mirror.dir().join(Script::Sh.archive_name());
    fs::write(archive, "another build").unwrap();
    stack.link_plugin("kubernetes", "4.99.0", &Which::Oracle.path());
    stack.edit("__main__.py", "4.34.2", "4.99.0");
    stack.use_cli(Cli::V3_125);
    stack.pulumi(&["stack", "select", "dev"]).success();
    stack.preview().assert_mentions("the SDK is 4.99.0");
    stack.use_cli(Cli::V3_277);
    let said = run(&stack, &["doctor"]).unwrap();
    assert!(said.contains("the project pins this provider"), "{said}");

    fs::remove_dir_all(&cache).unwrap();
    let complaint = "does not match its checksum";
    stack.preview_fails().assert_mentions(complaint);
    let said = run(&stack, &["install", "--check", "4.99.0"]).unwrap_err();
    assert!(said.contains(complaint), "{said}");
    assert_eq!(fs::read_dir(&cache).unwrap().count(), 0);

    stack.edit("__main__.py", "4.99.0", "4.34.2");
    stack.edit("Pulumi.yaml", &lines, "");
    stack.use_plugin(Which::Oracle);
    stack.expect_no_changes();
}

fn pinned_files(stack: &Stack) -> BTreeMap<OsString, String> {
    let entries = fs::read_dir(stack.dir().join("kubernetes-plugin")).unwrap();
    let read = |it: fs::DirEntry| (it.file_name(), fs::read_to_string(it.path()).unwrap());
    entries.map(Result::unwrap).map(read).collect()
}

#[test]
fn both_scripts_write_the_same_pin_and_it_fetches_the_plugin_for_windows() {
    let mirror = Remote::start(None, None);
    publish(&mirror);
    let [on_unix, stack] = Script::ALL.map(|script| {
        let stack = Stack::python("/dev/null", "").without_plugin();
        pin(script, &stack, &mirror);
        stack
    });
    assert_eq!(pinned_files(&on_unix), pinned_files(&stack));
    assert_eq!(on_unix.read("Pulumi.yaml"), stack.read("Pulumi.yaml"));

    // As the launcher for Windows calls it.
    let archive = Script::PowerShell.archive_name();
    let launcher = stack.read(&format!("{LAUNCHER}.cmd"));
    assert!(launcher.contains(&archive.replace("arm64", "amd64")));
    let fetch = |cache: &str| {
        let mut script = powershell(&stack);
        script.args(["kubernetes-plugin/install.ps1", "--fetch", &archive, cache]);
        let output = script.output().unwrap();
        let entries = fs::read_dir(stack.dir().join(cache)).unwrap();
        let folders: Vec<_> = entries.map(|it| it.unwrap().path()).collect();
        (output, folders)
    };
    // The second time, it finds that another copy of it was first.
    for _ in 0..2 {
        let (output, folders) = fetch("a cache");
        assert!(output.status.success() && folders.len() == 1, "{output:?}");
        assert!(folders[0].join("pulumi-resource-kubernetes.exe").exists());
        let checksum = folders[0].file_name().unwrap().display();
        let listed = stack.read("kubernetes-plugin/checksums.txt");
        assert!(listed.contains(&format!("{checksum}  {archive}")));
    }

    fs::write(mirror.dir().join(&archive), "another build").unwrap();
    let (output, folders) = fetch("an empty cache");
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains("does not match its checksum"), "{said}");
    assert!(!output.status.success() && folders.is_empty());
}

#[test]
fn the_check_follows_the_pin_and_not_the_plugin_folder() {
    let stack = Stack::python("/dev/null", "");
    let pinned = stack.dir().join(LAUNCHER);
    fs::create_dir(pinned.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(Which::Oracle.path(), &pinned).unwrap();
    let entry = "plugins:\n  providers:\n  - {name: kubernetes, path: kubernetes-plugin}\n";
    stack.write("Pulumi.yaml", stack.read("Pulumi.yaml") + entry);

    let said = run(&stack, &["install", "--check", "4.34.2"]).unwrap_err();
    assert!(said.contains("does not answer as this provider"), "{said}");
    let said = run(&stack, &["uninstall"]).unwrap();
    assert!(said.contains("in this project the CLI prefers"), "{said}");
}

#[test]
fn a_login_is_not_written_into_the_project() {
    let mirror = Remote::start(None, None);
    let stack = Stack::python("/dev/null", "").without_plugin();
    let base = format!("http://me:hunter2@{}", mirror.address());
    for script in Script::ALL {
        let output = run_script(script, &stack, &base);
        let said = String::from_utf8_lossy(&output.stderr);
        let is_explained = said.contains("netrc") && !said.contains("hunter2");
        assert!(is_explained, "{said}");
        assert!(!output.status.success() && !stack.dir().join(LAUNCHER).exists());
    }
}
