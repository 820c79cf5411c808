//! The children of ConfigFile, ConfigGroup and Directory, and what bad input gets.

use testbed::{secret, unknown};

use super::*;

/// Objects that take each rule for naming and ordering children, and the group of their CRD.
fn assortment(site: &Site) -> String {
    let (group, crd) = coupons();
    let others = "
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: inner}}
  - {apiVersion: core/v1, kind: Secret, metadata: {name: login, namespace: inner}, stringData: {a: b}, type: ~}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: 'system:reader'
  annotations: {config.kubernetes.io/depends-on: /namespaces/inner/Secret/login}
rules: []
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast, namespace: stray}, provisioner: x}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: policy}}
---
{apiVersion: nowhere.example.test/v1, kind: Mystery, metadata: {name: m}, spec: {mode: 0644, list: [~, {a: ~}], on: yes}}
";
    site.write("all/a.yaml", format!("{}---\n{crd}", coupon(&group)));
    site.write("all/b.yaml", others);
    site.write(
        "all/kustomization.yml",
        "resources: [a.yaml, ../outside.yaml]\nconfigMapGenerator: [{name: made}]",
    );
    site.write("outside.yaml", config_map("outside"));
    group
}

#[test]
fn children_are_named_by_prefix_namespace_and_name() {
    let site = Site::new();
    let group = assortment(&site);
    let family = site
        .construct(GROUP, json!({"files": ["all/*.yaml"], "skipAwait": true}))
        .unwrap();
    let crd = format!("CustomResourceDefinition app:coupons.{group}");
    let expected = [
        "ValidatingAdmissionPolicy app:policy",
        &crd,
        "Namespace app:inner",
        "Secret app:inner/login",
        "Coupon app:NS/free",
        "Mystery app:m",
        "ClusterRole app:system:reader",
        "StorageClass app:stray/fast",
    ];
    assert_eq!(family.names(&site), expected);
    let dependencies: Vec<_> = family
        .0
        .iter()
        .flat_map(|it| &it.dependencies)
        .map(|urn| urn.name())
        .collect();
    assert_eq!(
        dependencies,
        [
            "app:inner",
            &format!("app:coupons.{group}"),
            "app:inner/login"
        ]
    );
    assert_eq!(
        family.inputs("Secret")["stringData"],
        secret(json!({"a": "b"}))
    );
    assert_eq!(
        family.inputs("Mystery")["spec"],
        json!({"mode": 420, "list": [null, {"a": null}], "true": true})
    );
    assert_eq!(
        family.inputs("Mystery")["metadata"]["annotations"]["pulumi.com/skipAwait"],
        "true"
    );
    assert_eq!(site.plugin.warnings(), [""; 0]);
}

#[test]
fn children_and_invokes_are_those_of_the_oracle() {
    let site = Site::new();
    assortment(&site);
    let text = fs::read_to_string(site.plugin.dir().join("all/b.yaml")).unwrap();
    // The oracle is from before components took kinds of unknown scope.
    site.write(
        "all/b.yaml",
        text.replace(
            "nowhere.example.test/v1, kind: Mystery",
            "apps/v1, kind: DaemonSet",
        ),
    );
    site.write(
        "inside/kustomization.yaml",
        "resources: [b.yaml, a.yaml]\nnamePrefix: x-",
    );
    site.write(
        "inside/a.yaml",
        "{apiVersion: v1, kind: Namespace, metadata: {name: a}}",
    );
    site.write("inside/b.yaml", config_map("b"));
    let oracle = site.oracle();
    let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "object"}});
    for (token, inputs) in [
        (FILE, json!({"file": "all/b.yaml"})),
        (
            FILE,
            json!({"file": "all/a.yaml", "resourcePrefix": "", "skipAwait": true}),
        ),
        (
            GROUP,
            json!({"files": ["all/*.yaml", "none/*"], "yaml": config_map("text"), "objs": [object], "resourcePrefix": "p"}),
        ),
        (DIRECTORY, json!({"directory": "all"})),
        (DIRECTORY, json!({"directory": "all", "namespace": "given"})),
    ] {
        let [ours, theirs] =
            [&site, &oracle].map(|site| site.construct(token, inputs.clone()).unwrap().facts());
        assert_eq!(ours, theirs, "{inputs}");
    }
    let text = text.replace('~', "x") + "---\nno: kind\n";
    for (token, args) in [
        ("kubernetes:yaml:decode", json!({"text": text})),
        (
            "kubernetes:yaml:decode",
            json!({"text": text, "defaultNamespace": "given"}),
        ),
        (
            "kubernetes:kustomize:directory",
            json!({"directory": "inside"}),
        ),
    ] {
        assert_eq!(
            site.plugin.invoke(token, &args).unwrap(),
            oracle.plugin.invoke(token, &args).unwrap(),
            "{args}"
        );
    }
}

#[test]
fn bad_input_is_named_with_its_place() {
    let site = Site::new();
    site.write(
        "broken.yaml",
        format!("{}---\nkind: [Pod\n", config_map("a")),
    );
    site.write("latin1.yaml", b"# one\n# caf\xe9\n");
    site.write(
        "restricted/kustomization.yaml",
        "resources: [../latin1.yaml]",
    );
    for (token, inputs, expected) in [
        (FILE, json!({}), "missing required field 'file'"),
        (
            FILE,
            json!({"file": "absent.yaml"}),
            "cannot read absent.yaml",
        ),
        (FILE, json!({"file": "broken.yaml"}), "broken.yaml:6:"),
        (
            FILE,
            json!({"file": "latin1.yaml"}),
            "latin1.yaml:2: the text is not UTF-8",
        ),
        (
            GROUP,
            json!({"files": [1]}),
            "files[0]: must be a string, not a number",
        ),
        (
            GROUP,
            json!({"objs": [{"kind": "Pod"}]}),
            "objs[0]: Kubernetes resources require a kind and apiVersion",
        ),
        (
            DIRECTORY,
            json!({"directory": "--help"}),
            "kustomize build error",
        ),
        (
            CHART,
            json!({"chart": "./shop", "name": "--help"}),
            "invalid release name",
        ),
    ] {
        assert_says(refusal(site.construct(token, inputs)), &[expected]);
    }
    let restricted = site.plugin.invoke(
        "kubernetes:kustomize:directory",
        &json!({"directory": "restricted"}),
    );
    assert_says(
        refusal(restricted),
        &["kustomize failed for directory", "is not in or below"],
    );

    site.construct(
        GROUP,
        json!({"yaml": format!("{0}---\n{0}", config_map("a"))}),
    )
    .unwrap();
    site.write("empty.yaml", "");
    assert!(
        site.construct(FILE, json!({"file": "empty.yaml"}))
            .unwrap()
            .0
            .is_empty()
    );
    assert_says(site.said(), &["empty.yaml holds no objects"]);
    assert_says(site.said(), &["defined twice, at yaml:1 and at yaml:6"]);
}

#[test]
fn a_file_gives_the_same_children_however_it_was_saved() {
    let site = Site::new();
    let clean = format!(
        "{}data:\n  text: |\n    one\n    two\n---\n{}",
        config_map("a"),
        config_map("b")
    );
    let values = "greeting: |\n  one\n  two\nreplicas: 2\n";
    let children = |save: fn(&str) -> Vec<u8>| {
        site.write("app.yaml", save(&clean));
        site.write("values.yaml", save(values));
        let chart = json!({"chart": "./shop", "valueYamlFiles": [file_asset("values.yaml")]});
        [(FILE, json!({"file": "app.yaml"})), (CHART, chart)]
            .map(|(token, it)| site.construct(token, it).unwrap().facts())
    };
    let expected = children(|text| text.into());
    assert_eq!(children(utf_16), expected);
    assert_eq!(
        children(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into()),
        expected
    );
    assert_eq!(
        children(|text| format!("# notes\n---\n\n--- # empty\n{text}---\n# end").into()),
        expected
    );
}

#[test]
fn five_thousand_documents_become_children() {
    let site = Site::new();
    site.write(
        "many.yaml",
        (0..5000)
            .map(|number| config_map(&format!("m{number}")) + "---\n")
            .collect::<String>(),
    );
    assert_eq!(
        site.construct(FILE, json!({"file": "many.yaml"}))
            .unwrap()
            .0
            .len(),
        5000
    );
}

#[test]
fn input_past_each_limit_is_refused_under_a_memory_cap() {
    let plugin = capped(ControlPlane::shared().kubeconfig(), 390);
    let level = |at: usize| {
        format!(
            "l{at}: &l{at} [{}]\n",
            vec![format!("*l{}", at - 1); 10].join(", ")
        )
    };
    let bomb = format!("l0: &l0 [ha]\n{}", (1..12).map(level).collect::<String>());
    let error = refusal(plugin.invoke("kubernetes:yaml:decode", &json!({"text": bomb})));
    assert_says(error, &["text:", "aliases expand past the limit"]);

    for deep in [
        "[".repeat(1 << 20),
        "{a: ".repeat(1 << 20),
        "- ".repeat(1 << 20),
    ] {
        let error = refusal(plugin.invoke("kubernetes:yaml:decode", &json!({"text": deep})));
        assert_says(error, &["text:", "nest deeper"]);
    }
    // It is sparse, and larger than the cap.
    std::fs::File::create(plugin.dir().join("huge.yaml"))
        .unwrap()
        .set_len(1 << 30)
        .unwrap();
    let inputs = to_map(&json!({"file": "huge.yaml"}));
    let request = ConstructRequest {
        type_token: FILE.into(),
        name: "app".into(),
        inputs,
        ..Default::default()
    };
    assert_says(
        refusal(block_on(plugin.client().construct(request))),
        &["huge.yaml", "limit of 128 MiB"],
    );
}

#[test]
fn a_secret_of_the_stack_s_configuration_is_masked_in_a_component_s_error() {
    let request = ConstructRequest {
        type_token: FILE.into(),
        name: "app".into(),
        inputs: to_map(&json!({"file": "hunter2hunter2.yaml"})),
        config: to_map(&json!({"test:token": secret("hunter2hunter2")})),
        ..Default::default()
    };
    assert_says(
        refusal(block_on(Site::new().plugin.client().construct(request))),
        &["[secret].yaml"],
    );
}

#[test]
fn a_generated_name_is_the_same_on_every_run() {
    let site = Site::new();
    let job = "{apiVersion: v1, kind: ConfigMap, metadata: {generateName: run-}}\n";
    let build = || {
        site.construct(GROUP, json!({"yaml": format!("{job}---\n{job}")}))
            .unwrap()
    };
    let family = build();
    assert_eq!(
        (family.0.len(), family.names(&site)),
        (2, build().names(&site))
    );
    let inputs = family.inputs("ConfigMap");
    let mut child = site.plugin.object("child", &inputs);
    child.up(&inputs).unwrap();
    assert!(
        child.name().starts_with("run-") && child.name().len() == 9,
        "{}",
        child.name()
    );
}

#[test]
fn what_is_known_is_previewed_and_the_rest_is_explained() {
    let site = Site::new();
    let map = |name, value| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"a": value}});
    let objs = json!([
        map(json!("known"), unknown()),
        map(unknown(), json!("1")),
        unknown()
    ]);
    let family = site
        .construct(GROUP, json!({"yaml": unknown(), "objs": objs}))
        .unwrap();
    assert_eq!(family.names(&site), ["ConfigMap app:NS/known"]);
    assert_eq!(family.inputs("ConfigMap")["data"]["a"], unknown());
    assert_says(
        site.said(),
        &[
            "`objs`, `yaml` is not known yet",
            "are not real",
            "Preview is incomplete.",
        ],
    );

    assert!(
        site.construct(DIRECTORY, json!({"directory": unknown()}))
            .unwrap()
            .0
            .is_empty()
    );
    assert_says(
        site.said(),
        &["`directory` is not known yet, so none of its objects"],
    );
}

#[test]
fn a_component_needs_a_cluster_unless_it_renders() {
    let site = Site::with(tools::helm(), json!({"kubeconfig": "absent"}));
    assert_says(
        refusal(site.construct(CHART, json!({"chart": "./shop"}))),
        &["cluster is unreachable"],
    );

    let site = Site::with(
        tools::helm(),
        json!({"kubeconfig": "absent", "renderYamlToDirectory": "out"}),
    );
    let family = site
        .construct(CHART, json!({"chart": "./shop", "includeHooks": true}))
        .unwrap();
    assert_eq!(family.inputs("ConfigMap")["data"]["server"], "v1.20.0");
    assert_eq!(
        family.names(&site).last().unwrap(),
        "ServiceAccount app:NS/app-setup"
    );
    assert_eq!(family.0.len(), 4);
}

#[test]
fn only_what_needs_a_program_asks_for_it_and_kubectl_stands_in_for_kustomize() {
    let plugin = Plugin::launch(
        Which::Ours,
        ControlPlane::shared().kubeconfig(),
        |command| {
            command.env("PATH", tools::kubernetes());
        },
    );
    plugin.configure(json!({})).unwrap();
    write(
        &plugin.dir().join("k/kustomization.yaml"),
        "configMapGenerator: [{name: made}]",
    );
    let built = plugin
        .invoke("kubernetes:kustomize:directory", &json!({"directory": "k"}))
        .unwrap();
    assert_eq!(built["result"][0]["kind"], "ConfigMap");
    let options = json!({"release_name": "a", "path": data("shop")}).to_string();
    let error = refusal(plugin.invoke("kubernetes:helm:template", &json!({"jsonOpts": options})));
    assert_says(
        error,
        &["install Helm 3.14 or later", "PULUMI_K8S_HELM_PATH"],
    );
}
