//! `install` brings the reference Helm and Kustomize, and the checks miss one that a stack needs.

use std::path::Path;
use std::process::Command;

use super::*;

const CHART: &str = r#"
    import pulumi_kubernetes as k8s
    k8s.helm.v4.Chart("app", chart="./app")
"#;
const EVERY_SOURCE: &str = r#"
    import pulumi, pulumi_kubernetes as k8s
    namespace = pulumi.Config("kubernetes").require("namespace")
    k8s.helm.v4.Chart("app", chart="./app")
    k8s.helm.v3.Release("release", chart="./released", namespace=namespace)
    k8s.kustomize.v2.Directory("overlay", directory="./overlay")
"#;

/// A project with a chart that prints Helm's version, on a machine with no program but Pulumi.
fn project(namespace: &str) -> Stack {
    let mut stack = Stack::python(ControlPlane::shared().kubeconfig(), CHART)
        .without_plugin()
        .with_config("kubernetes:namespace", namespace);
    stack.write(
        "app/Chart.yaml",
        "{apiVersion: v2, name: a, version: 1.0.0}",
    );
    // Written out in full, the field would be the same under any Helm.
    let map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: helm}, \
               data: {version: {{ with .Capabilities.HelmVersion }}{{ .Version }}{{ end }} }}";
    stack.write("app/templates/map.yaml", map);
    set_path(&mut stack, &[]);
    stack
}

/// Leaves on `PATH` only Pulumi's folder and those of these programs.
fn set_path(stack: &mut Stack, programs: &[PathBuf]) {
    let pulumi = [tools::pulumi(Cli::V3_277)];
    let folders = programs.iter().chain(&pulumi).filter_map(|it| it.parent());
    stack.set_env("PATH", std::env::join_paths(folders).unwrap());
}

fn bundled(stack: &Stack) -> PathBuf {
    binary(stack, "4.34.2").with_file_name("bundled/helm")
}

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[test]
fn the_reference_is_copied_from_among_other_helms_and_then_preferred() {
    let namespace = ControlPlane::shared().namespace("switching");
    let mut stack = project(&namespace.name);
    let helms = [tools::helm4(), tools::helm3(), tools::helm()];
    set_path(&mut stack, &[&helms[..], &[tools::kustomize()]].concat());
    let said = run(&stack, &["install"]).unwrap();
    assert_eq!(said.matches("bundled a copy of").count(), 2, "{said}");

    // Neither a second install nor a plugin on PATH loses them.
    let bin = tempfile::tempdir().unwrap();
    let on_path = bin.path().join("pulumi-resource-kubernetes");
    symlink(Which::Ours.path(), &on_path).unwrap();
    set_path(&mut stack, &[tools::helm4(), on_path]);
    run(&stack, &["install", "4.34.2"]).unwrap();
    stack.set_env("PULUMI_IGNORE_AMBIENT_PLUGINS", "false");
    stack.up();
    let map = namespace.get("v1", "ConfigMap", "helm").unwrap();
    assert_eq!(map["data"]["version"], "v3.20.2");

    // The label of the bundled Helm does not vouch for another that is put in its place.
    fs::remove_file(bundled(&stack)).unwrap();
    symlink(tools::helm3(), bundled(&stack)).unwrap();
    let said = run(&stack, &["install", "--check", "4.34.2"]).unwrap();
    assert!(said.contains("that is not Helm 3.20.2"), "{said}");
    assert!(said.contains("bundled/kustomize (5.8.1)"), "{said}");

    // The state alone shows the need.
    fs::remove_file(bundled(&stack)).unwrap();
    set_path(&mut stack, &[]);
    stack.set_program("");
    for command in [&["install", "--check"][..], &["doctor"]] {
        let said = run(&stack, command).unwrap_err();
        let is_explained = said.contains("has a chart") && said.contains("install --bundle");
        assert!(is_explained, "{said}");
    }
    stack.set_config("kubernetes:helmPath", tools::helm4().to_str().unwrap());
    run(&stack, &["install", "--check"]).unwrap();
}

#[test]
fn with_none_to_copy_and_no_go_install_says_what_to_do() {
    let stack = project("default");
    let install = |stack: &Stack| run(stack, &["install", "4.34.2"]).unwrap();
    let said = install(&stack);
    assert!(said.contains("on PATH, and run `install` again"), "{said}");
    let said = run(&stack, &["install", "--check", "4.34.2"]).unwrap_err();
    assert!(said.contains("__main__.py uses Helm"), "{said}");

    stack.set_program("");
    let said = install(&stack);
    assert!(said.contains("no project with a chart"), "{said}");
    run(&stack, &["install", "--check", "4.34.2"]).unwrap();
    run(&stack, &["install", "--bundle", "4.34.2"]).unwrap_err();
}

#[test]
fn install_alone_switches_a_stack_with_a_chart_a_release_and_a_kustomization() {
    let namespace = ControlPlane::shared().namespace("switching");
    let mut stack = project(&namespace.name);
    stack.set_program(EVERY_SOURCE);
    let map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }}";
    for chart in ["app", "released"] {
        let about = "{apiVersion: v2, name: a, version: 1.0.0}";
        stack.write(&format!("{chart}/Chart.yaml"), about);
        stack.write(&format!("{chart}/templates/map.yaml"), map);
    }
    let generator = "configMapGenerator: [{name: overlay, literals: [mode=fast]}]";
    stack.write("overlay/kustomization.yaml", generator);
    stack.link_plugin("kubernetes", "4.34.2", &Which::Oracle.path());
    stack.up();
    let said = run(&stack, &["install", "--check", "4.34.2"]).unwrap_err();
    assert!(said.contains("has a kustomization, but"), "{said}");

    // The builds of the tests' own programs have left all that these need in Go's caches.
    let version = |program: &Path| printed(Command::new(program).arg("version"));
    let helm_version = version(&tools::helm());
    assert_eq!(version(&tools::kustomize()), "v5.8.1");
    let go_env = |name| printed(Command::new("go").args(["env", name]));
    for name in ["GOCACHE", "GOMODCACHE"] {
        stack.set_env(name, go_env(name));
    }
    stack.set_env("GOPROXY", "off");
    set_path(&mut stack, &[Path::new(&go_env("GOROOT")).join("bin/go")]);
    let said = run(&stack, &["install"]).unwrap();
    assert_eq!(said.matches("bundled a build").count(), 2, "{said}");
    let helm = bundled(&stack);
    assert_eq!(version(&helm), helm_version);
    assert_eq!(version(&helm.with_file_name("kustomize")), "v5.8.1");

    set_path(&mut stack, &[]);
    run(&stack, &["install", "--check", "4.34.2"]).unwrap();
    stack.expect_no_changes();
}
