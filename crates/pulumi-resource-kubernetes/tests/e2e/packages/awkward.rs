//! Seeded CRDs that are legal and have every awkward name and construct.

use fastrand::Rng;
use serde_json::{Map, Value, json};
use testbed::{ControlPlane, Op, Plugin, Which};

use super::{add_crds, crd, install, object, schema, sdks, unique_group};

/// The first five get in each other's way, so they share a group.
const KINDS: &str = "Widget WidgetSpec Hot HotPatch AccessList my-kind lower Provider Mapping Index Init Any Object None \
    Literal Promise PulumiTypes";

const LABELS: [&str; 7] = [
    "shop",
    "cert-shop",
    "3d",
    "import",
    "types",
    "meta",
    "config",
];

const NAMES: &str = "size,name,max-age,maxAge,a.b/c,a.b,a/b,a_b,aB,3d,with space,é,$ref,ref,pulumi,pulumi_,id,ID,urn,\
    elementType,patch,list,args,array,map,ptr,output,input,class,import,self,type,items,keys,get,opts,resourceName,\
    constructor,toString,__proto__,_private,property,str,None,true,from,from_,outputs,builtins,func,URL,url,q\"uote,\
    back\\slash,x-kubernetes-list-type,elem,toWidgetSpecOutput,applyT,pulumiResourceName,dict,version,provider";

/// Text that would end a comment in one language or another.
const PROSE: &str = "*/ \"\"\" \\ \\u {{% examples %}} `x` <b> \u{feff}\r\nsecond line \"";

/// A CRD for each of [`KINDS`]. A property's description starts with its name, to find it by in a
/// package's schema.
pub fn crds(rng: &mut Rng, group: impl Fn(&str) -> String) -> Vec<Value> {
    let groups = LABELS.map(group);
    let kind = |(at, kind): (usize, &str)| {
        let mut root = properties(rng, 1);
        root["properties"]["spec"] = described("spec", properties(rng, 3));
        crd(
            &groups[if at < 5 { 0 } else { rng.usize(..groups.len()) }],
            kind,
            root,
        )
    };
    KINDS.split(' ').enumerate().map(kind).collect()
}

/// A kind with each of [`NAMES`] both at its root and in an object of its own. Its module has no
/// usable name.
pub fn every_name() -> Value {
    let field = |name| (name, json!({"type": "string"}));
    let alone = |(at, name)| {
        (
            format!("field{at}"),
            object([field(name)].into_iter().collect()),
        )
    };
    let mut root = object(NAMES.split(',').map(field).collect());
    root["properties"]["spec"] = object(NAMES.split(',').enumerate().map(alone).collect());
    let mut every = crd("bin.example.test", "Every", root);
    every["spec"]["versions"][0]["name"] = "func".into();
    every
}

fn properties(rng: &mut Rng, depth: u8) -> Value {
    let all: Vec<&str> = NAMES.split(',').collect();
    let names: Vec<&str> = (0..rng.usize(2..6))
        .map(|_| all[rng.usize(..all.len())])
        .collect();
    let mut schema = object(
        names
            .iter()
            .map(|name| (*name, described(name, node(rng, depth))))
            .collect(),
    );
    schema["required"] = names.into_iter().take(rng.usize(..2)).collect();
    schema
}

fn described(name: &str, mut node: Value) -> Value {
    node["description"] = format!("{name}\n{PROSE}").into();
    node
}

fn node(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 8 } else { 16 }) {
        0 | 1 => json!({"type": "string"}),
        2 => json!({"type": "integer", "nullable": true}),
        3 => json!({"type": "boolean"}),
        4 => json!({"x-kubernetes-int-or-string": true}),
        5 => json!({"x-kubernetes-preserve-unknown-fields": true}),
        6 => json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
        7 => json!({"type": "object", "additionalProperties": true}),
        8 | 9 => json!({"type": "array", "items": node(rng, depth - 1)}),
        10 | 11 => json!({"type": "object", "additionalProperties": node(rng, depth - 1)}),
        _ => properties(rng, depth - 1),
    }
}

/// A value that fills a CRD's schema. Its free keys are ones that would be renamed elsewhere.
fn fill(rng: &mut Rng, node: &Value) -> Value {
    match (
        node["type"].as_str().unwrap_or("string"),
        node["properties"].as_object(),
    ) {
        (_, Some(properties)) => properties
            .iter()
            .map(|(key, node)| (key, fill(rng, node)))
            .collect(),
        ("object", _) => ["a.b", "a_b"]
            .map(|key| (key, fill(rng, &node["additionalProperties"])))
            .into_iter()
            .collect(),
        ("array", _) => json!([fill(rng, &node["items"])]),
        ("integer", _) => rng.u16(..).into(),
        ("boolean", _) => rng.bool().into(),
        _ => format!("text {}", rng.u16(..)).into(),
    }
}

/// The value as a program on the package's SDK gives it.
fn in_sdk(schema: &Value, of_type: &Value, value: &Value) -> Value {
    let token = of_type["$ref"]
        .as_str()
        .and_then(|target| target.strip_prefix("#/types/"));
    let of_type = token.map_or(of_type, |token| &schema["types"][token]);
    let member = |(key, value): (&String, &Value)| match of_type["properties"].as_object() {
        Some(properties) => {
            let is_it = |property: &Value| {
                property["description"]
                    .as_str()
                    .and_then(|it| it.lines().next())
                    == Some(key)
            };
            let (name, property) = properties
                .iter()
                .find(|(_, property)| is_it(property))
                .expect(key);
            (name.clone(), in_sdk(schema, property, value))
        }
        None => (
            key.clone(),
            in_sdk(schema, &of_type["additionalProperties"], value),
        ),
    };
    match value {
        Value::Object(members) => Value::Object(members.iter().map(member).collect::<Map<_, _>>()),
        Value::Array(items) => items
            .iter()
            .map(|item| in_sdk(schema, &of_type["items"], item))
            .collect(),
        _ => value.clone(),
    }
}

#[test]
fn the_schema_of_any_crds_binds() {
    let plugin = super::offline();
    let packages: Vec<String> = (0..8).map(|seed| format!("seed{seed}")).collect();
    for (seed, package) in (0..).zip(&packages) {
        let crds = crds(&mut Rng::with_seed(seed), |label| {
            format!("{label}.example.test")
        });
        add_crds(&plugin, package, &[crds, vec![every_name()]].concat());
    }
    sdks::bind(
        &plugin,
        &packages.iter().map(String::as_str).collect::<Vec<_>>(),
    );
}

#[test]
fn each_value_reaches_the_cluster_under_its_original_keys_and_returns_under_the_sdk_s() {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("awkward");
    let plugin = Plugin::start(
        Which::Ours,
        cluster.kubeconfig(),
        json!({"namespace": namespace.name}),
    );
    for seed in 0..2 {
        let (mut rng, package) = (Rng::with_seed(seed), format!("seed{seed}"));
        let crds = crds(&mut rng, unique_group);
        install(cluster, &crds);
        add_crds(&plugin, &package, &crds);
        let schema = schema(&plugin, &package);
        for crd in &crds {
            let api_version = format!("{}/v1", crd["spec"]["group"].as_str().unwrap());
            let kind = crd["spec"]["names"]["kind"].as_str().unwrap();
            let is_it = |resource: &Value| {
                let fixed = |key: &str| &resource["properties"][key]["const"];
                fixed("apiVersion") == &*api_version
                    && fixed("kind") == kind
                    && resource["listInputs"].is_object()
            };
            let (token, described) = schema["resources"]
                .as_object()
                .unwrap()
                .iter()
                .find(|it| is_it(it.1))
                .unwrap();
            let mut resource = plugin.resource(token, "one");
            for op in [Op::Create, Op::Update] {
                let value = fill(
                    &mut rng,
                    &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"],
                );
                let given = in_sdk(&schema, described, &value);
                let mut inputs = given.clone();
                (inputs["apiVersion"], inputs["kind"]) = (json!(api_version), json!(kind));
                inputs["metadata"] = json!({"name": "one"});
                assert_eq!(resource.up(&inputs).unwrap().op, op, "seed {seed}: {token}");
                assert!(resource.refresh().unwrap());
                assert_eq!(
                    resource.preview(&inputs).unwrap().op,
                    Op::Same,
                    "seed {seed}: {token}"
                );
                let live = namespace.get(&api_version, kind, "one").unwrap();
                for (wanted, found) in [(&value, &live), (&given, &resource.outputs)] {
                    wanted
                        .as_object()
                        .unwrap()
                        .iter()
                        .for_each(|(key, value)| assert_eq!(&found[key], value, "{token}"));
                }
            }
        }
    }
    assert_eq!(plugin.warnings(), [""; 0]);
}
