//! A new address, when `kube-system` cannot be read at both.

use std::fs;

use serde_json::{Value, json};
use testbed::tools::Cli;
use testbed::{ControlPlane, Fault, FaultProxy, Stack, User};

use super::logins::user_after;
use crate::configuration::moving::{diff, second_address};
use crate::configuration::servers::{Answer, Port, Server, http_proxy};
use crate::configuration::unreachable::deployed;
use crate::configuration::{ELSEWHERE, edited, entry, kubeconfig, launch, start};
use crate::lifecycle::{assert_says, config_map};

/// Whether the provider is replaced.
fn replaces(old: &str, new: &str, options: Value) -> pulumi_provider::Result<bool> {
    let mut news = options;
    news["kubeconfig"] = new.into();
    Ok(diff(&launch(&[]), &json!({"kubeconfig": old}), &news)?.is_replacement())
}

fn at_second_address(kubeconfig: &str) -> String {
    kubeconfig.replace(ControlPlane::shared().address(), &second_address())
}

/// A person, who may do one thing with one resource in `namespace`.
fn person(cluster: &ControlPlane, namespace: &str, verb: &str, resource: &str) -> String {
    let name = cluster.unique("person");
    let role = format!("--verb={verb}");
    let kubectl = |arguments: &[&str]| cluster.kubectl(&[arguments, &["-n", namespace]].concat());
    kubectl(&["create", "role", &name, &role, "--resource", resource]);
    kubectl(&[
        "create",
        "rolebinding",
        &name,
        "--role",
        &name,
        "--user",
        &name,
    ]);
    let user = json!({"token": cluster.plugin_user().token, "as": name, "as-uid": "everywhere"});
    let mut kubeconfig = kubeconfig(&entry(cluster), &user);
    kubeconfig["contexts"][0]["context"]["namespace"] = namespace.into();
    kubeconfig.to_string()
}

#[test]
fn objects_of_the_user_s_own_namespace_tell_the_clusters_apart() {
    let (here, there) = (ControlPlane::shared(), &ELSEWHERE.cluster);
    let namespace = here.namespace("tenant");
    let name = &namespace.name;
    there.kubectl(&["create", "namespace", name]);
    for api in [here.in_namespace(name), there.in_namespace(name)] {
        api.create(config_map("settings", json!({})));
        let metadata = json!({"name": "login"});
        api.create(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata}));
    }
    for resource in ["configmaps", "secrets"] {
        let [old, other] = [here, there].map(|it| person(it, name, "list", resource));
        assert!(!replaces(&old, &at_second_address(&old), json!({})).unwrap());
        assert!(replaces(&old, &other, json!({})).unwrap());
    }
}

#[test]
fn a_gateway_that_hides_kube_system_with_a_bare_404_is_not_taken_for_gone() {
    let proxy = FaultProxy::start(ControlPlane::shared());
    proxy.follow(|asked| {
        let is_hidden = asked.target.contains("kube-system");
        is_hidden.then_some(Fault::Unrouted)
    });
    let old = fs::read_to_string(proxy.kubeconfig()).unwrap();
    assert!(!replaces(&old, &edited(json!({})), json!({})).unwrap());
}

#[test]
fn a_setting_lets_a_run_leave_an_address_at_which_something_else_answers() {
    for fault in [Fault::Answer("<h1>For sale</h1>"), Fault::Say(501, "gone")] {
        let proxy = FaultProxy::start(ControlPlane::shared());
        proxy.follow(move |_| Some(fault));
        let old = fs::read_to_string(proxy.kubeconfig()).unwrap();
        let new = edited(json!({}));
        let error = replaces(&old, &new, json!({})).unwrap_err();
        assert_says(error, &["cannot tell", "deleteUnreachable"]);
        assert!(replaces(&old, &new, json!({"deleteUnreachable": true})).unwrap());
    }
}

#[test]
fn a_service_account_that_may_read_nothing_tells_by_its_own_uid() {
    let user: User = ControlPlane::shared().limited_user(None, json!([]));
    let old = user.kubeconfig_text();
    assert!(!replaces(&old, &at_second_address(&old), json!({})).unwrap());
}

#[test]
fn when_nothing_tells_the_run_fails_until_it_has_an_identifier() {
    let namespace = ControlPlane::shared().namespace("blind");
    let old = person(
        ControlPlane::shared(),
        &namespace.name,
        "create",
        "configmaps",
    );
    let new = at_second_address(&old);
    for options in [json!({}), json!({"deleteUnreachable": true})] {
        let error = replaces(&old, &new, options).unwrap_err();
        assert_says(
            error,
            &["cannot tell", "403 Forbidden", "clusterIdentifier"],
        );
    }
    assert!(!replaces(&old, &new, json!({"clusterIdentifier": "prod"})).unwrap());
}

fn with_failing_login(server: &str) -> String {
    let mut cluster = entry(ControlPlane::shared());
    cluster["server"] = server.into();
    kubeconfig(&cluster, &user_after("exit 1")).to_string()
}

#[test]
fn either_setting_lets_a_run_leave_a_cluster_whose_login_fails() {
    let (old, new) = (with_failing_login(&second_address()), edited(json!({})));
    let error = replaces(&old, &new, json!({})).unwrap_err();
    assert_says(
        error,
        &["cannot tell", "deleteUnreachable", "clusterIdentifier"],
    );
    for options in [
        json!({"deleteUnreachable": true}),
        json!({"clusterIdentifier": "b"}),
    ] {
        assert!(replaces(&old, &new, options.clone()).unwrap());
        // With neither side answering, it is more likely this machine that is at fault.
        let new = with_failing_login(ControlPlane::shared().address());
        assert!(replaces(&old, &new, options).is_err());
    }
}

/// Each case takes as long as a cluster must stay away, so they run side by side.
#[test]
fn delete_unreachable_leaves_behind_a_cluster_that_never_answers() {
    let (mute, closed) = (Server::scripted(|_, _| Answer::Silence), Port::closed());
    let mute = edited(json!({"server": mute.url("http")}));
    let resource = deployed();
    let under = |kubeconfig: &str| {
        resource.under(&start(
            json!({"kubeconfig": kubeconfig, "deleteUnreachable": true}),
        ))
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let options = json!({"deleteUnreachable": true});
            assert!(replaces(&mute, &edited(json!({})), options).unwrap());
        });
        scope.spawn(|| {
            let mut resource = under(&mute);
            assert!(resource.refresh().unwrap());
            resource.destroy().unwrap();
        });
        scope.spawn(|| {
            under(&with_failing_login(&closed.url("https")))
                .destroy()
                .unwrap()
        });

        let mut alive = under(&with_failing_login(ControlPlane::shared().address()));
        assert_says(alive.refresh().unwrap_err(), &["keeps the resource"]);
        assert_says(alive.destroy().unwrap_err(), &["keeps the resource"]);
    });
}

/// `providers.json` has each provider's options. The ConfigMap belongs to the last provider.
const PROVIDERS: &str = r#"
    import json, pulumi, pulumi_kubernetes as k8s
    for name, options in json.load(open("providers.json")):
        provider = k8s.Provider(name, namespace="default", **options)
    k8s.core.v1.ConfigMap("settings", opts=pulumi.ResourceOptions(provider=provider))
"#;

/// A stack on the shared cluster, whose login has since begun to fail. Also gives its kubeconfig.
fn locked_out(cli: Cli, mut options: Value) -> (Stack, String) {
    let stack = Stack::python("", PROVIDERS).with_cli(cli);
    let broken = stack.dir().join("broken");
    let user = user_after(&format!("[ -e '{}' ] && exit 1", broken.display()));
    let old = kubeconfig(&entry(ControlPlane::shared()), &user).to_string();
    options["kubeconfig"] = old.clone().into();
    stack.write("providers.json", json!([["east", options]]).to_string());
    stack.up();
    stack.write("broken", "");
    (stack, old)
}

#[test]
fn either_setting_in_the_program_takes_a_whole_update_to_a_rebuilt_cluster() {
    let identified = |name: &str| json!({"cluster_identifier": name});
    for (cli, old, mut new) in [
        (Cli::V3_125, json!({}), json!({"delete_unreachable": true})),
        (Cli::V3_277, identified("a"), identified("b")),
    ] {
        let (stack, _) = locked_out(cli, old);
        new["kubeconfig"] = ELSEWHERE.cluster.plugin_user().kubeconfig_text().into();
        stack.write("providers.json", json!([["east", new]]).to_string());
        let up = stack.up();
        up.assert_mentions("Dropped from the state");
        assert_eq!(up.changes(), ["replace east", "replace settings"]);
        // The stack itself, one provider and one ConfigMap.
        assert_eq!(stack.resources().len(), 3);
    }
}

#[test]
fn neither_an_earlier_preview_nor_a_second_provider_gives_up_a_cluster() {
    let (stack, old) = locked_out(Cli::V3_277, json!({"cluster_identifier": "a"}));
    let old = json!({"kubeconfig": old, "cluster_identifier": "a"});
    let new = ELSEWHERE.cluster.plugin_user().kubeconfig_text();
    let new = json!({"kubeconfig": new, "cluster_identifier": "b"});
    stack.write("providers.json", json!([["east", new]]).to_string());
    stack.preview();
    let both = json!([["east", old], ["west", new]]);
    stack.write("providers.json", both.to_string());
    stack
        .up_fails()
        .assert_mentions("failed to delete the resource");
}

#[test]
fn a_whole_update_leaves_a_cluster_that_its_gateway_no_longer_knows() {
    let proxy = FaultProxy::start(ControlPlane::shared());
    let stack = Stack::python("", PROVIDERS);
    let old = json!({"kubeconfig": fs::read_to_string(proxy.kubeconfig()).unwrap()});
    stack.write("providers.json", json!([["east", old]]).to_string());
    stack.up();
    proxy.follow(|_| Some(Fault::Say(404, "no cluster prod")));

    // The state shows that a new address is the same cluster, although the old one cannot.
    let direct = json!({"kubeconfig": edited(json!({}))});
    stack.write("providers.json", json!([["east", direct]]).to_string());
    assert_eq!(stack.preview().changes(), ["update east"]);

    let new = ELSEWHERE.cluster.plugin_user().kubeconfig_text();
    let new = json!({"kubeconfig": new, "delete_unreachable": true});
    stack.write("providers.json", json!([["east", new]]).to_string());
    stack.up().assert_mentions("Dropped from the state");
    assert_eq!(stack.resources().len(), 3);
}

#[test]
fn a_cluster_that_was_rebuilt_at_its_address_gets_every_object_again() {
    let (here, there) = (ControlPlane::shared(), &ELSEWHERE.cluster);
    // The relay gives the shared cluster the other one's address.
    let relay = Port::closed().relay(http_proxy).url("http");
    let old = edited(json!({"server": there.address(), "proxy-url": relay}));
    let stack = Stack::python("", PROVIDERS);
    let deploy = |kubeconfig: String| {
        let providers = json!([["east", {"kubeconfig": kubeconfig}]]);
        stack.write("providers.json", providers.to_string());
        stack.up()
    };
    let is_in = |cluster: &ControlPlane| {
        let settings = stack.resource("settings");
        let name = settings["outputs"]["metadata"]["name"].as_str().unwrap();
        cluster
            .in_namespace("default")
            .get("v1", "ConfigMap", name)
            .is_some()
    };
    deploy(old);
    assert!(is_in(here));

    let up = deploy(there.plugin_user().kubeconfig_text());
    up.assert_mentions("has been rebuilt");
    assert_eq!(up.changes(), ["replace east", "replace settings"]);
    assert!(is_in(there));
}
