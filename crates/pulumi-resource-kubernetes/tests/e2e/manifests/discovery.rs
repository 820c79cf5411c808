//! A failed discovery is an error wherever a guess would drop or rename a child.

use testbed::{Fault, FaultProxy};

use super::*;

#[test]
fn no_child_is_dropped_or_renamed_for_want_of_an_answer() {
    let (site, proxy) = (Site::new(), FaultProxy::start(ControlPlane::shared()));
    site.plugin
        .configure(json!({"kubeconfig": proxy.kubeconfig(), "namespace": site.namespace.name}))
        .unwrap();
    let refuse = |path: &'static str| {
        proxy.follow(move |asked| (asked.target == path).then_some(Fault::Refuse(403)))
    };
    let options = json!({"path": "shop", "release_name": "app"}).to_string();
    let template = || {
        site.plugin
            .invoke("kubernetes:helm:template", &json!({"jsonOpts": options}))
    };
    let chart = || site.construct(CHART, json!({"chart": "./shop"}));

    refuse("/apis");
    assert_says(refusal(template()), &["403"]);

    refuse("/apis/shop.test/v1");
    let decode = json!({"text": coupon("shop.test"), "defaultNamespace": "a"});
    assert_says(
        refusal(site.plugin.invoke("kubernetes:yaml:decode", &decode)),
        &["whether Coupon is namespaced"],
    );

    refuse("/apis/policy/v1");
    site.write(
        "shop/templates/NOTES.txt",
        "kubectl get --raw /apis/policy/v1/poddisruptionbudgets",
    );
    assert_eq!(chart().unwrap().0.len(), 3);
    assert_says(site.said(), &["not told of the kinds in policy/v1"]);
    for kind in [
        r#""policy/v1/PodDisruptionBudget""#,
        "(print `policy/v1/` `PodDisruptionBudget`)",
    ] {
        let gated = format!(
            "{{{{ if .Capabilities.APIVersions.Has {kind} }}}}\n{}{{{{ end }}}}",
            config_map("gated")
        );
        site.write("shop/templates/gated.yaml", gated);
        for error in [refusal(chart()), refusal(template())] {
            assert_says(error, &["the chart asks which kinds policy/v1 has"]);
        }
    }
    let told = json!({"path": "shop", "release_name": "app", "api_versions": ["policy/v1/PodDisruptionBudget"]});
    let rendered = site.plugin.invoke(
        "kubernetes:helm:template",
        &json!({"jsonOpts": told.to_string()}),
    );
    assert_says(rendered.unwrap(), &["gated"]);
}
