//! Typed custom resources over gRPC.

use base64::prelude::{BASE64_STANDARD, Engine};
use pulumi_provider::{ParameterizeRequest, Urn};
use serde_json::{Value, json};
use testbed::{ControlPlane, Namespace, Op, Plugin, Resource, Which, block_on, secret};

use super::{
    CORPUS, add_corpus, add_crds, assert_says, crd, install, object, offline, schema, sdks,
    unique_group,
};

/// Adds an extension as the engine does, from what its schema put in an SDK.
fn load(plugin: &Plugin, schema: &Value) {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let value = BASE64_STANDARD
        .decode(text(&schema["extensionParameterization"]["parameter"]))
        .unwrap();
    let request = ParameterizeRequest::Value {
        name: text(&schema["name"]),
        version: text(&schema["version"]),
        value,
    };
    let loaded = block_on(plugin.client().parameterize(request)).unwrap();
    assert_eq!(
        (loaded.name, loaded.version),
        (text(&schema["name"]), text(&schema["version"]))
    );
}

fn schema_of(name: &str, crd: Value) -> Value {
    let plugin = offline();
    add_crds(&plugin, name, &[crd]);
    schema(&plugin, name)
}

/// A kind in the cluster whose own name and whose fields' names an SDK cannot use, and the package
/// `shop` for it.
struct Shop {
    namespace: Namespace,
    plugin: Plugin,
    group: String,
}

impl Shop {
    fn open() -> Self {
        let (cluster, group) = (ControlPlane::shared(), unique_group("shop"));
        let text = json!({"type": "string"});
        let parts = json!({"type": "array", "items": object(json!({"3d": text}))});
        let crd = crd(
            &group,
            "my-kind",
            object(json!({"spec": object(json!({"a.b": text, "pulumi": text, "parts": parts}))})),
        );
        install(cluster, std::slice::from_ref(&crd));
        let namespace = cluster.namespace("shop");
        let plugin = Plugin::start(
            Which::Ours,
            cluster.kubeconfig(),
            json!({"namespace": namespace.name}),
        );
        load(&plugin, &schema_of("shop", crd));
        Self {
            namespace,
            plugin,
            group,
        }
    }

    fn resource(&self, name: &str) -> Resource {
        self.plugin
            .resource(&format!("shop:{}/v1:{name}", self.group), "one")
    }

    fn inputs(&self, spec: Value) -> Value {
        json!({"apiVersion": format!("{}/v1", self.group), "kind": "my-kind", "metadata": {"name": "one"}, "spec": spec})
    }

    fn live(&self) -> Option<Value> {
        self.namespace
            .get(&format!("{}/v1", self.group), "my-kind", "one")
            .map(|mut it| it["spec"].take())
    }
}

#[test]
fn pulumi_binds_the_base_schema_and_each_corpus_extension() {
    let plugin = offline();
    let extensions = add_corpus(&plugin, &CORPUS).map_or(&[][..], |()| &CORPUS);
    sdks::bind(&plugin, &[&[""], extensions].concat());
}

#[test]
fn the_parameter_alone_rebuilds_the_schema() {
    let made = schema_of(
        "shop",
        crd(
            "shop.example.test",
            "Widget",
            object(json!({"spec": {"type": "string"}})),
        ),
    );
    let plugin = offline();
    load(&plugin, &made);
    assert_eq!(schema(&plugin, "shop"), made);
    assert_eq!(schema(&plugin, "")["name"], "kubernetes");
}

#[test]
fn diffs_secrets_and_ignored_paths_use_the_sdk_s_names() {
    let shop = Shop::open();
    let mut resource = shop.resource("MyKind");
    resource
        .up(&shop.inputs(json!({"a_b": "1", "pulumi_": secret("hidden"), "parts": [{"x3d": "1"}]})))
        .unwrap();
    assert_eq!(
        shop.live().unwrap(),
        json!({"a.b": "1", "pulumi": "hidden", "parts": [{"3d": "1"}]})
    );
    assert_eq!(resource.outputs["spec"]["pulumi_"], secret("hidden"));

    let changed =
        shop.inputs(json!({"a_b": "2", "pulumi_": secret("hidden"), "parts": [{"x3d": "2"}]}));
    assert_eq!(
        resource.preview(&changed).unwrap().paths(),
        ["spec.a_b", "spec.parts[0].x3d"]
    );
    shop.namespace.patch(
        &format!("{}/v1", shop.group),
        "my-kind",
        "one",
        json!({"spec": {"a.b": "theirs"}}),
    );
    resource.ignore_changes = vec!["spec.a_b".into()];
    resource.up(&changed).unwrap();
    assert_eq!(
        shop.live().unwrap(),
        json!({"a.b": "theirs", "pulumi": "hidden", "parts": [{"3d": "2"}]})
    );

    let mut imported = shop.resource("MyKind");
    assert!(imported.import(&resource.id).unwrap());
    assert_eq!(imported.outputs["spec"]["a_b"], "theirs");
    resource.destroy().unwrap();
    assert_eq!(shop.live(), None);
}

#[test]
fn a_patch_leaves_its_object_and_a_list_is_refused() {
    let shop = Shop::open();
    shop.namespace.create(shop.inputs(json!({"a.b": "theirs"})));
    let mut patch = shop.resource("MyKindPatch");
    patch.up(&shop.inputs(json!({"pulumi_": "ours"}))).unwrap();
    assert_eq!(
        shop.live().unwrap(),
        json!({"a.b": "theirs", "pulumi": "ours"})
    );
    patch.destroy().unwrap();
    assert_eq!(shop.live().unwrap(), json!({"a.b": "theirs"}));
    assert_says(
        shop.resource("MyKindList")
            .check(&json!({"items": []}))
            .unwrap_err(),
        &["declare each item"],
    );
}

#[test]
fn an_untyped_resource_moves_to_the_extension_unchanged() {
    let shop = Shop::open();
    let untyped = shop.inputs(json!({"a.b": "1", "parts": [{"3d": "1"}]}));
    let mut resource = shop.plugin.object("one", &untyped);
    resource.up(&untyped).unwrap();
    assert_eq!(resource.outputs["spec"], untyped["spec"]);

    resource.urn = Urn::new(
        "dev",
        "test",
        &format!("my:index:App$shop:{}/v1:MyKind", shop.group),
        "one",
    );
    assert_eq!(
        resource
            .up(&shop.inputs(json!({"a_b": "1", "parts": [{"x3d": "1"}]})))
            .unwrap()
            .op,
        Op::Same
    );
    assert_eq!(
        resource.up(&shop.inputs(json!({"a_b": "2"}))).unwrap().op,
        Op::Update
    );
    assert_eq!(shop.live().unwrap(), json!({"a.b": "2"}));
}

#[test]
fn one_plugin_serves_built_in_kinds_and_an_older_copy_of_a_package_too() {
    let shop = Shop::open();
    let older = crd(
        &shop.group,
        "my-kind",
        object(json!({"spec": object(json!({"size": {"type": "integer"}}))})),
    );
    load(&shop.plugin, &schema_of("shop", older.clone()));
    load(&shop.plugin, &schema_of("other", older));
    shop.resource("MyKind")
        .up(&shop.inputs(json!({"a_b": "1"})))
        .unwrap();
    assert_eq!(shop.live().unwrap(), json!({"a.b": "1"}));
    assert_eq!(shop.plugin.warnings(), [""; 0]);

    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "one"}, "data": {"a_b": "1"}});
    shop.plugin.object("one", &settings).up(&settings).unwrap();
    assert_eq!(
        shop.namespace.get("v1", "ConfigMap", "one").unwrap()["data"],
        settings["data"]
    );
}
