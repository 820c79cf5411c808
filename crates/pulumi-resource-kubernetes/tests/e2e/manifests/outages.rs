//! Charts and releases behind a gateway, and beside an API that is down.

use std::time::Duration;

use testbed::{Fault, Op, eventually};

use super::releases::shop;
use super::*;

fn behind_a_proxy() -> (Site, FaultProxy) {
    let site = Site::new();
    let proxy = FaultProxy::start(ControlPlane::shared());
    site.go_through(&proxy);
    (site, proxy)
}

/// The list of all groups is an old server's, so that each group is asked.
fn take_down(proxy: &FaultProxy, api_version: &str) {
    let down = format!("/apis/{api_version}");
    proxy.follow(move |asked| match asked.target.as_str() {
        "/apis" => Some(Fault::Plain(Duration::ZERO)),
        target => target.starts_with(&down).then_some(Fault::Refuse(503)),
    });
}

#[test]
fn a_404_for_everything_does_not_make_a_release_seem_gone() {
    let (site, proxy) = behind_a_proxy();
    let mut release = site.release();
    release.up(&shop(json!({}))).unwrap();
    let status = r#"{"kind": "Status", "code": 404, "message": "no cluster prod"}"#;
    proxy.follow(move |_| Some(Fault::Say(404, status)));
    assert_says(refusal(release.refresh()), &["no cluster prod"]);
    assert_says(refusal(release.destroy()), &["no cluster prod"]);

    // It begins while Helm is deleting.
    let mut has_begun = false;
    proxy.follow(move |asked| {
        has_begun |= asked.method == "DELETE";
        has_begun.then_some(Fault::Say(404, status))
    });
    refusal(release.destroy());
    assert_eq!(site.greeting(), "hello");
}

#[test]
fn a_webhook_that_holds_helm_up_is_on_the_release_s_row() {
    let (site, proxy) = behind_a_proxy();
    let status = r#"{"kind": "Status", "message": "failed calling webhook \"policy.test\""}"#;
    proxy.once(Fault::Say(500, status), |asked| {
        asked.method == "POST" && asked.target.contains("/configmaps")
    });
    site.release().up(&shop(json!({}))).unwrap();
    eventually("the cause", || {
        site.said().contains("policy.test").then_some(())
    });
}

#[test]
fn a_chart_is_not_slowed_by_an_api_that_is_down_and_never_takes_it_for_absent() {
    let (site, proxy) = behind_a_proxy();
    take_down(&proxy, "networking.k8s.io/v1");
    site.write("shop/README.md", "It needs v1.networking.k8s.io.");
    let asks = "{{ if .Capabilities.APIVersions.Has (print .Values.api `/Ingress`) }}";
    let gated = format!("{asks}\n{}{{{{ end }}}}", config_map("gated"));
    site.write("shop/templates/gated.yaml", gated);
    let chart = |api| site.construct(CHART, json!({"chart": "./shop", "values": {"api": api}}));

    chart("other.test/v1").unwrap();
    // One for the list of groups, and two for the group.
    assert_eq!(proxy.spoilt(), 3);
    let release = site
        .release()
        .up(&shop(json!({"api": "networking.k8s.io/v1"})));
    for error in [refusal(chart("networking.k8s.io/v1")), refusal(release)] {
        assert_says(error, &["asks which kinds networking.k8s.io/v1 has"]);
    }
}

#[test]
fn a_preview_of_a_component_or_a_release_goes_on_without_its_object_s_api() {
    let (site, proxy) = behind_a_proxy();
    let budget = "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: web}\n";
    site.write("shop/templates/budget.yaml", budget);
    let mut release = site.release();
    release.up(&shop(json!({}))).unwrap();
    take_down(&proxy, "policy/v1");
    let change = release.preview(&shop(json!({"greeting": "hi"})));
    assert_eq!(change.unwrap().op, Op::Update);

    take_down(&proxy, "shop.test/v1");
    let request = ConstructRequest {
        type_token: GROUP.into(),
        name: "app".into(),
        inputs: to_map(&json!({"yaml": coupon("shop.test")})),
        preview: true,
        ..ConstructRequest::default()
    };
    block_on(site.plugin.client().construct(request)).unwrap();
    assert_says(site.said(), &["each Coupon", "shop.test/v1 is down"]);
}
