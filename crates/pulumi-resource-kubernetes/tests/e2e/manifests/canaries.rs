//! A secret in the inputs of every type of resource, through every operation of the real CLI.

use base64::prelude::{BASE64_STANDARD, Engine};
use testbed::Stack;

use super::*;

/// Its middle is the same in plain text, in a URL and in JSON.
const SECRET: &str = "a&b \"c\"/k4nary7f3a9c1e5b/<d>";
const MIDDLE: &str = "k4nary7f3a9c1e5b";

const PROGRAM: &str = r#"
    import json, os, pulumi, pulumi_kubernetes as k8s
    from pulumi import Output, ResourceOptions
    secret = pulumi.Config().require_secret("canary")
    turn = os.environ["TURN"]
    meta = lambda name: {"name": name, "labels": {"turn": turn}, "annotations": {"note": secret}}
    config_map = lambda name, value: {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"key": value}}

    k8s.core.v1.Secret("login", metadata=meta("login"), string_data={"password": secret})
    owner = k8s.core.v1.ConfigMap("owner", metadata={"name": "owner"}, data={"key": secret})
    after = ResourceOptions(depends_on=[owner])
    k8s.core.v1.ConfigMapPatch("label", metadata={"name": "owner", "labels": {"turn": turn}}, opts=after)
    k8s.core.v1.ConfigMap.get("got", owner.id)
    k8s.apps.v1.Deployment("web", metadata=meta("web"), spec={"replicas": 0, "selector": {"match_labels": {"app": "web"}}, "template": {
        "metadata": {"labels": {"app": "web"}},
        "spec": {"containers": [{"name": "main", "image": "example.test/web", "args": [secret]}]}}})
    crd = k8s.yaml.v2.ConfigFile("crd", file="crd.yaml")
    k8s.apiextensions.CustomResource("coupon", os.environ["GROUP"] + "/v1", "Coupon", metadata=meta("coupon"),
        opts=ResourceOptions(depends_on=[crd]))
    k8s.yaml.v2.ConfigGroup("objs", objs=[config_map("objs", secret)])
    k8s.yaml.v2.ConfigGroup("text", yaml=secret.apply(lambda it: json.dumps(config_map("text", it))))

    values = {"replicas": 0, "greeting": turn, "password": secret}
    k8s.helm.v4.Chart("chart", chart="./shop", values=values)
    k8s.helm.v3.Release("release", name="release", chart="./shop", values=values,
        repository_opts={"password": secret}, skip_await=True)
"#;

const TEMPLATE: &str = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-forms}
data:
  url: {{ .Values.greeting }}-{{ urlquery .Values.password }}
  json: {{ list .Values.greeting .Values.password | toJson | quote }}
  upper: {{ print .Values.greeting .Values.password | upper | quote }}
  base64: {{ print .Values.greeting .Values.password | b64enc | b64enc }}
"#;

/// Inside longer base64, a text takes one of three forms, by its offset.
fn in_base64(text: &str) -> [String; 3] {
    ["", "x", "xx"].map(|pad| {
        let encoded = BASE64_STANDARD.encode(format!("{pad}{text}"));
        encoded[4..encoded.len() - 4].to_owned()
    })
}

#[test]
fn a_canary_is_in_no_output_log_file_or_state() {
    let cluster = ControlPlane::shared();
    let temporary = tempfile::tempdir().unwrap();
    let (group, crd) = coupons();
    let mut stack = Stack::python(cluster.kubeconfig(), PROGRAM)
        .with_config("kubernetes:namespace", &cluster.namespace("canaries").name)
        .with_env("PULUMI_K8S_HELM_PATH", tools::helm())
        .with_env("TMPDIR", temporary.path())
        .with_env("GROUP", group);
    stack.set_secret("canary", SECRET);
    stack.write("crd.yaml", crd);
    testbed::copy_dir(&data("shop"), &stack.dir().join("shop")).unwrap();
    stack.write("shop/templates/forms.yaml", TEMPLATE);
    stack.edit(
        "shop/templates/app.yaml",
        r#""db://shop:{{ .Values.password }}@db""#,
        "{{ quote .Values.password }}",
    );

    let mut forms = vec![MIDDLE.to_owned(), MIDDLE.to_uppercase()];
    for once in in_base64(MIDDLE) {
        forms.extend(in_base64(&once));
        forms.push(once);
    }
    let skip = "--skip-preview";
    for (turn, operation, preview) in [
        ("one", "up", skip),
        ("two", "up", "--skip-preview=false"),
        ("two", "refresh", skip),
        ("two", "destroy", skip),
    ] {
        stack.set_env("TURN", turn);
        let run = stack
            .pulumi(&[operation, preview, "--yes", "--diff", "--debug"])
            .success();
        let said = format!("{}\n{}\n{}", run.stdout, run.stderr, run.event_log);
        for form in &forms {
            let line = said.lines().find(|line| line.contains(form));
            assert_eq!(line, None, "{operation} {turn}");
        }
        for folder in [
            stack.backend(),
            stack.home(),
            stack.dir(),
            temporary.path().into(),
        ] {
            assert_no_file_holds(&folder, &forms);
        }
    }
}

/// Links lead to the tools, and are not followed.
fn assert_no_file_holds(folder: &Path, forms: &[String]) {
    for entry in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap()) {
        let (path, file_type) = (entry.path(), entry.file_type().unwrap());
        if file_type.is_dir() {
            assert_no_file_holds(&path, forms);
        } else if file_type.is_file() {
            let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
            let found = forms.iter().find(|form| text.contains(*form));
            assert_eq!(found, None, "{path:?}");
        }
    }
}
