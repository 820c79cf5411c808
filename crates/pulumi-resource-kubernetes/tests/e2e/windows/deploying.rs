//! Objects, files and charts, on drive C.

use std::os::unix::fs::PermissionsExt;
use std::{fs, thread};

use serde_json::json;
use testbed::{ControlPlane, Plugin, Stack, eventually};

use super::logins::split_login;
use super::wine::{KUBERNETES, Wine};

const PROGRAM: &str = r#"
    import pulumi_kubernetes as k8s

    mode = "fast"
    k8s.core.v1.ConfigMap("plain", metadata={"name": "plain"}, data={"mode": mode})
    k8s.yaml.v2.ConfigGroup("files", files=[r"C:\my app\yaml\**\*.yaml"])
    k8s.yaml.v2.ConfigFile("file", file="file:///C:/my%20app/one.yaml")
    k8s.kustomize.v2.Directory("folder", directory=r"C:\my app\overlay")
    chart = r"C:\my app\chart"
    k8s.helm.v4.Chart("chart", chart=chart, values={"mode": mode})
    k8s.helm.v3.Release("release", name="release", chart=chart, values={"mode": mode})
    k8s.helm.v4.Chart("a", chart=chart, post_renderer={"command": r"C:\my app\new-chart"})
    k8s.helm.v3.Release("b", chart="C:/my app/chart", postrender=r"C:\my app\new-release.cmd")
"#;

const CHART: &str = "apiVersion: v2\nname: chart\nversion: 1.0.0\n";

fn config_map(name: &str, mode: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  mode: {mode}\n")
}

#[test]
#[ignore = "needs Wine and TESTBED_WINDOWS"]
fn a_stack_is_created_updated_and_destroyed() {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("windows");
    let wine = Wine::start();
    wine.write("my app/yaml/a.yaml", &config_map("top", "|\n    a\n    b"));
    wine.write("my app/yaml/x/y/b.yaml", &config_map("deep", "deep"));
    wine.write("my app/one.yaml", &config_map("one", "one"));
    wine.write(
        "my app/overlay/kustomization.yaml",
        "namePrefix: my-\nresources: [a.yaml]\n",
    );
    wine.write("my app/overlay/a.yaml", &config_map("base", "base"));
    let dependency = "dependencies:\n- {name: part, version: 1.0.0, repository: file://../part}\n";
    wine.write("my app/chart/Chart.yaml", &format!("{CHART}{dependency}"));
    let template = config_map("{{ .Release.Name }}", "{{ .Values.mode }}");
    wine.write("my app/chart/templates/map.yaml", &template);
    for folder in ["part", "chart/charts/part"] {
        let chart = CHART.replace("chart", "part");
        wine.write(&format!("my app/{folder}/Chart.yaml"), &chart);
    }
    let post_rendered = ["new-chart", "new-release"];
    for name in post_rendered {
        wine.write(&format!("my app/{name}.cmd"), "@type \"%~dpn0.yaml\"\n");
        wine.write(&format!("my app/{name}.yaml"), &config_map(name, "new"));
    }
    let mut stack = Stack::python("", PROGRAM).with_plugin(wine.which(KUBERNETES));
    for (name, value) in split_login(&wine, cluster) {
        stack.set_env(name, value);
    }
    stack.set_config("kubernetes:namespace", &namespace.name);
    let data = |name| Some(namespace.get("v1", "ConfigMap", name)?["data"].take());
    let edited = ["plain", "chart", "release"];

    stack.up();
    assert_eq!(data("top"), Some(json!({"mode": "a\nb\n"})));
    assert_eq!(data("deep"), Some(json!({"mode": "deep"})));
    assert_eq!(data("one"), Some(json!({"mode": "one"})));
    assert_eq!(data("my-base"), Some(json!({"mode": "base"})));
    for name in edited {
        assert_eq!(data(name), Some(json!({"mode": "fast"})), "{name}");
    }
    for name in post_rendered {
        assert_eq!(data(name), Some(json!({"mode": "new"})), "{name}");
    }
    stack.expect_no_changes();

    stack.edit("__main__.py", "fast", "slow");
    stack.up();
    for name in edited {
        assert_eq!(data(name), Some(json!({"mode": "slow"})), "{name}");
    }

    stack.destroy();
    for name in [
        &edited[..],
        &post_rendered,
        &["top", "deep", "one", "my-base"],
    ]
    .concat()
    {
        assert_eq!(data(name), None, "{name}");
    }
}

#[test]
#[ignore = "needs Wine and TESTBED_WINDOWS"]
fn a_chart_sees_a_vendor_s_version_and_more_apis_than_fit_on_a_command_line() {
    let cluster = ControlPlane::shared();
    let wine = Wine::start();
    wine.write("chart/Chart.yaml", CHART);
    let seen =
        r#"{{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "api0.test/v1" }}"#;
    wine.write("chart/templates/map.yaml", &config_map("seen", seen));
    let plugin = wine.plugin(KUBERNETES, &split_login(&wine, cluster));
    plugin.configure(json!({})).unwrap();
    for (version, count) in [("v1.30.1", 1), ("v1.30.1-eks-1", 1), ("v1.30.1", 1200)] {
        let apis = Vec::from_iter((0..count).map(|index| format!("api{index}.test/v1")));
        let options = json!({
            "path": r"C:\chart",
            "release_name": "it",
            "kube_version": version,
            "api_versions": apis,
        });
        let arguments = json!({"jsonOpts": options.to_string()});
        let reply = plugin
            .invoke("kubernetes:helm:template", &arguments)
            .unwrap();
        assert_eq!(
            reply["result"][0]["data"]["mode"],
            format!("{version} true")
        );
    }
}

/// Windows cannot ask Helm to stop, so it has no time to mark the release itself.
#[test]
#[ignore = "needs Wine and TESTBED_WINDOWS"]
fn a_cancelled_release_is_not_left_pending() {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("windows-cancel");
    let wine = Wine::start();
    wine.write("chart/Chart.yaml", CHART);
    let claim = json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": "unbound"},
        "spec": {
            "storageClassName": "",
            "selector": {"matchLabels": {"absent": "true"}},
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": "1Mi"}},
        },
    });
    wine.write("chart/templates/claim.yaml", &claim.to_string());
    let plugin = wine.plugin(KUBERNETES, &split_login(&wine, cluster));
    plugin
        .configure(json!({"namespace": namespace.name}))
        .unwrap();
    let mut release = plugin.resource("kubernetes:helm.sh/v3:Release", "stuck");
    let inputs = json!({"name": "stuck", "chart": r"C:\chart"});
    let installing = thread::spawn(move || release.up(&inputs));
    eventually("Helm to wait", || {
        assert!(!installing.is_finished(), "{:?}", plugin.logs());
        namespace.get("v1", "PersistentVolumeClaim", "unbound")
    });
    plugin.cancel();
    assert!(installing.join().unwrap().is_err());
    let record = namespace.get("v1", "Secret", "sh.helm.release.v1.stuck.v1");
    assert_eq!(record.unwrap()["metadata"]["labels"]["status"], "failed");
}

/// Wine keeps an access list as a mode, and gives the user's rights to the group too. It adds the
/// parent's entries to any list, but does not pass them on to a new file.
#[test]
#[ignore = "needs Wine and TESTBED_WINDOWS"]
fn rendered_files_are_private_and_have_names_that_windows_allows() {
    let wine = Wine::start();
    fs::create_dir(wine.path("out")).unwrap();
    fs::set_permissions(wine.path("out"), fs::Permissions::from_mode(0o700)).unwrap();
    let config = json!({"renderYamlToDirectory": r"C:\out"});
    let start = || Plugin::start(wine.which(KUBERNETES), "", config.clone());
    let inputs = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": "system:x"},
    });
    let mut role = start().object("role", &inputs);
    role.up(&inputs).unwrap();
    let folder = wine.path("out/1-manifest");
    let file = folder.join("rbac.authorization.k8s.io_v1-clusterrole-default-system%3Ax.yaml");
    for path in [&folder, &file] {
        let mode = fs::metadata(path).unwrap().permissions().mode();
        assert_eq!(mode & 0o007, 0, "{}", path.display());
    }
    role.under(&start()).destroy().unwrap();
    assert!(!file.exists());
}
