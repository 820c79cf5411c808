//! DiffConfig: only a move to another cluster replaces a provider.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use pulumi_provider::{Changes, DiffRequest, DiffResponse, Result, Urn};
use serde_json::{Value, json};
use testbed::plugin::to_map;
use testbed::{ControlPlane, Fault, FaultProxy, Plugin, Stack, Which, block_on, unknown};

use super::servers::{Answer, Port, Server, direct, http_proxy};
use super::{ELSEWHERE, edited, entry, kubeconfig, launch};
use crate::lifecycle::assert_says;

pub(crate) fn diff(plugin: &Plugin, old: &Value, new: &Value) -> Result<DiffResponse> {
    block_on(plugin.client().diff_config(DiffRequest {
        urn: Urn::new("dev", "test", "pulumi:providers:kubernetes", "east"),
        old_outputs: to_map(old),
        old_inputs: to_map(old),
        news: to_map(new),
        ..DiffRequest::default()
    }))
}

/// The keys that replace the provider, and the warnings.
fn plan(old: String, new: String) -> Result<(Vec<String>, String)> {
    let plugin = launch(&[]);
    let reply = diff(
        &plugin,
        &json!({"kubeconfig": old}),
        &json!({"kubeconfig": new}),
    )?;
    Ok((reply.replaces, plugin.warnings().concat()))
}

pub(crate) fn second_address() -> String {
    Port::closed().relay(direct).url("https")
}

#[test]
fn a_kubeconfig_edit_previews_as_an_update_and_another_cluster_as_a_replacement() {
    let shared = ControlPlane::shared();
    let program = r#"
        import pulumi, pulumi_kubernetes as k8s
        east = k8s.Provider("east", kubeconfig=open("kubeconfig").read(), namespace="default")
        k8s.core.v1.ConfigMap("settings", data={"a": "1"}, opts=pulumi.ResourceOptions(provider=east))
    "#;
    let stack = Stack::python("", program);
    stack.write("kubeconfig", edited(json!({})));
    stack.up();

    let bundle = BASE64.encode([shared.ca_pem(), ELSEWHERE.cluster.ca_pem()].concat());
    for edit in [
        json!({"certificate-authority-data": bundle}),
        json!({"proxy-url": Port::closed().relay(http_proxy).url("http")}),
        json!({"server": second_address()}),
    ] {
        stack.write("kubeconfig", edited(edit));
        let preview = stack.preview();
        assert_eq!(preview.changes(), ["update east"], "{preview}");
        assert!(!preview.mentions("run `pulumi refresh`"), "{preview}");
    }

    stack.write(
        "kubeconfig",
        ELSEWHERE.cluster.plugin_user().kubeconfig_text(),
    );
    let preview = stack.preview();
    assert_eq!(
        preview.assert_mentions("is another cluster than").changes(),
        ["replace east", "replace settings"]
    );
}

#[test]
fn where_no_cluster_is_compared_the_plan_is_the_official_one() {
    let [ours, oracle] = [Which::Ours, Which::Oracle]
        .map(|which| Plugin::launch(which, ControlPlane::shared().kubeconfig(), |_| {}));
    let (here, there) = (
        edited(json!({})),
        ELSEWHERE.cluster.plugin_user().kubeconfig_text(),
    );
    let other_user = ControlPlane::shared().new_user().kubeconfig_text();
    let identified =
        |kubeconfig: &str, id: &str| json!({"kubeconfig": kubeconfig, "clusterIdentifier": id});
    for (old, new, replaces) in [
        (
            json!({"version": "4.1.0"}),
            json!({"version": "4.34.2", "namespace": "web"}),
            false,
        ),
        (
            json!({"kubeconfig": here}),
            json!({"kubeconfig": other_user}),
            false,
        ),
        (
            json!({"kubeconfig": here}),
            json!({"kubeconfig": here, "context": "absent"}),
            false,
        ),
        (
            json!({"kubeconfig": here}),
            json!({"kubeconfig": unknown()}),
            true,
        ),
        (json!({}), json!({"kubeconfig": here}), false),
        (json!({}), json!({"renderYamlToDirectory": "out"}), true),
        (
            json!({"renderYamlToDirectory": "a"}),
            json!({"renderYamlToDirectory": "b"}),
            true,
        ),
        (json!({"kubeconfig": here}), identified(&here, "a"), false),
        (identified(&here, "a"), identified(&there, "a"), false),
        (
            identified(&here, "a"),
            json!({"kubeconfig": unknown(), "clusterIdentifier": "a"}),
            false,
        ),
        (identified(&here, "a"), identified(&here, "b"), true),
    ] {
        for plugin in [&ours, &oracle] {
            let reply = diff(plugin, &old, &new).unwrap();
            assert_eq!(
                (reply.changes, reply.is_replacement()),
                (Changes::Some, replaces),
                "{old} to {new}"
            );
        }
        assert_eq!(diff(&ours, &old, &old).unwrap().changes, Changes::None);
    }
}

#[test]
fn an_unreadable_old_kubeconfig_or_the_same_directory_is_an_update() {
    assert!(
        plan("deleted.yaml".to_owned(), edited(json!({})))
            .unwrap()
            .0
            .is_empty()
    );
    let [old, new] = ["out", "./out"].map(|directory| json!({"renderYamlToDirectory": directory}));
    assert!(!diff(&launch(&[]), &old, &new).unwrap().is_replacement());
    let [old, new] =
        ["a", "b"].map(|name| json!({"renderYamlToDirectory": "out", "clusterIdentifier": name}));
    assert!(!diff(&launch(&[]), &old, &new).unwrap().is_replacement());
}

#[test]
fn two_addresses_are_compared_once() {
    let (shared, plugin) = (ControlPlane::shared(), launch(&[]));
    let user = shared.new_user();
    let old = user.kubeconfig_text();
    let new = old.replace(shared.address(), &second_address());
    for _ in 0..3 {
        assert!(
            !diff(
                &plugin,
                &json!({"kubeconfig": old}),
                &json!({"kubeconfig": new})
            )
            .unwrap()
            .is_replacement()
        );
    }
    assert_eq!(shared.audit().by_user(&user.name).len(), 2);
}

#[test]
fn an_old_cluster_that_is_gone_is_replaced_with_the_reason() {
    let closed = Port::closed();
    let old = edited(json!({"server": closed.url("https")}));
    let (replaces, warning) = plan(old, edited(json!({"server": second_address()}))).unwrap();
    assert_eq!(replaces, ["kubeconfig"]);
    assert_says(warning, &["connection refused", "clusterIdentifier"]);
}

#[test]
fn a_passing_failure_of_either_side_fails_the_run() {
    let ailing = edited(
        json!({"server": Server::scripted(|_, _| Answer::refusal(500, "out of memory")).url("http")}),
    );
    for (old, new) in [
        (ailing.clone(), edited(json!({}))),
        (edited(json!({})), ailing),
    ] {
        assert_says(
            plan(old, new).unwrap_err(),
            &["cannot tell", "out of memory", "clusterIdentifier"],
        );
    }
}

/// Each case takes as long as a look may, so they run side by side.
#[test]
fn a_timeout_or_a_reset_fails_the_run_and_a_slow_login_does_not() {
    let shared = ControlPlane::shared();
    std::thread::scope(|scope| {
        for fault in [Fault::Stall, Fault::Reset] {
            scope.spawn(move || {
                let proxy = FaultProxy::start(shared);
                proxy.follow(move |_| Some(fault));
                let old = std::fs::read_to_string(proxy.kubeconfig()).unwrap();
                assert_says(
                    plan(old, edited(json!({}))).unwrap_err(),
                    &["cannot tell", "clusterIdentifier"],
                );
                assert!(proxy.spoilt() > 0);
            });
        }
        let version = "client.authentication.k8s.io/v1";
        let answer = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": shared.plugin_user().token}});
        let login = json!({"apiVersion": version, "command": "sh", "args": ["-c", format!("sleep 29; echo '{answer}'")]});
        let old = kubeconfig(&entry(shared), &json!({"exec": login})).to_string();
        assert_eq!(
            plan(old, edited(json!({"server": second_address()}))).unwrap(),
            (vec![], String::new())
        );
    });
}

#[test]
fn leaving_a_context_that_no_longer_exists_is_an_update_with_a_warning() {
    let (shared, plugin) = (ControlPlane::shared(), launch(&[]));
    let [old, new] = ["deleted", "main"]
        .map(|context| json!({"kubeconfig": edited(json!({})), "context": context}));
    assert!(!diff(&plugin, &old, &new).unwrap().is_replacement());
    assert_says(
        plugin.warnings().concat(),
        &[shared.address(), "may be another", "pulumi refresh"],
    );
}

#[test]
fn an_ambient_context_of_another_cluster_is_an_update_with_a_warning() {
    let (here, there) = (ControlPlane::shared(), &ELSEWHERE.cluster);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, edited(json!({}))).unwrap();
    let plugin = launch(&[(
        "KUBECONFIG",
        &format!("{}:{}", file.path().display(), there.kubeconfig().display()),
    )]);
    assert!(
        !diff(&plugin, &json!({}), &json!({"context": "testbed"}))
            .unwrap()
            .is_replacement()
    );
    assert_says(
        plugin.warnings().concat(),
        &[here.address(), there.address(), "Nothing is replaced"],
    );
}
