//! What the component registers, seen over gRPC.

use pulumi_provider::{
    ConstructRequest, Map, Output, Registration, Result, Urn, Value, properties,
};
use testbed::{Plugin, Which, block_on};

fn urn(name: &str) -> Urn {
    Urn::new("dev", "test", "other:index:Thing", name)
}

/// The registrations of an App that depends on `first`, and whose spec depends on `whole`.
fn construct(inputs: Map) -> Result<Vec<Registration>> {
    let program = env!("CARGO_BIN_EXE_pulumi-resource-platform");
    let plugin = Plugin::launch(Which::At(program.into()), "/dev/null", |_| {});
    block_on(plugin.client().construct(ConstructRequest {
        type_token: "platform:index:App".into(),
        name: "shop".into(),
        inputs,
        dependencies: vec![urn("first")],
        input_dependencies: [("spec".into(), vec![urn("whole")])].into(),
        preview: true,
        ..Default::default()
    }))?;
    Ok(plugin
        .client()
        .registrations()
        .into_iter()
        .map(|(_, registration)| registration)
        .collect())
}

#[test]
fn a_free_form_input_keeps_secrets_unknowns_and_dependencies_at_any_depth() {
    let spec = |deep: Value| properties! { "a": [properties! { "b": [deep, Value::Unknown, "plain".into()] }] };
    let output = Output {
        value: Value::secret("hidden"),
        dependencies: vec![urn("deep")],
    };
    let inputs = properties! { "namespace": Value::secret("shop"), "spec": spec(output.into()), "installCrds": false };
    let [app, namespace, application] = &construct(inputs).unwrap()[..] else {
        panic!("not three registrations")
    };
    assert_eq!(app.dependencies, [urn("first")]);
    assert_eq!(
        namespace.inputs["metadata"].get("name"),
        Some(&Value::secret("shop"))
    );
    assert_eq!(
        application.inputs["spec"],
        spec(Value::secret("hidden")).into()
    );
    assert_eq!(
        application.property_dependencies["spec"],
        [urn("deep"), urn("whole")]
    );
    assert_eq!(
        application.property_dependencies["metadata"][0].type_token(),
        "kubernetes:core/v1:Namespace"
    );
    assert_eq!(application.property_dependencies["kind"], []);
}

#[test]
fn whole_inputs_may_be_unknown_but_not_of_the_wrong_type() {
    let registered =
        construct(properties! { "namespace": Value::Unknown, "spec": Value::Unknown }).unwrap();
    assert_eq!(
        (registered.len(), &registered[5].inputs["spec"]),
        (6, &Value::Unknown)
    );
    let error = construct(properties! { "namespace": "shop", "spec": "text" }).unwrap_err();
    assert_eq!(error.message(), "spec: expected an object, not a string");
}
