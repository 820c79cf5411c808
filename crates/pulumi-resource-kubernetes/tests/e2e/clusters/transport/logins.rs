//! Credential plugins that talk, and that fail.

use std::fs;
use std::path::Path;

use pulumi_provider::{ConfigureRequest, Context, CreateRequest, Provider, Urn};
use pulumi_resource_kubernetes::Kubernetes;
use serde_json::{Value, json};
use testbed::plugin::to_map;
use testbed::{ControlPlane, Plugin, eventually};

use crate::configuration::{entry, kubeconfig, start};
use crate::lifecycle::{assert_says, config_map};

const VERSION: &str = "client.authentication.k8s.io/v1";

/// A user whose plugin runs `script`, and then prints a token with no `kind`.
pub fn user_after(script: &str) -> Value {
    let token = &ControlPlane::shared().plugin_user().token;
    let answer = json!({"apiVersion": VERSION, "status": {"token": token}});
    let script = format!("{script}; echo '{answer}'");
    json!({"exec": {"apiVersion": VERSION, "command": "sh", "args": ["-c", script]}})
}

fn plugin_with(script: &str) -> Plugin {
    let kubeconfig = kubeconfig(&entry(ControlPlane::shared()), &user_after(script));
    start(json!({"kubeconfig": kubeconfig.to_string()}))
}

fn read(plugin: &Plugin) -> pulumi_provider::Result<bool> {
    let mut namespace = plugin.resource("kubernetes:core/v1:Namespace", "it");
    namespace.import("default")
}

fn times_said(plugin: &Plugin, words: &str) -> usize {
    let logs = plugin.logs();
    logs.iter()
        .filter(|log| log.message.contains(words))
        .count()
}

fn touch(folder: &Path, name: &str) {
    fs::write(folder.join(name), "").unwrap();
}

#[test]
fn a_device_code_is_shown_while_the_plugin_waits() {
    let plugin = plugin_with(
        "echo 'Open the page' >&2; printf 'Enter WDJB-MJHT: ' >&2; \
         for _ in $(seq 1200); do [ -e entered ] || sleep 0.05; done",
    );
    std::thread::scope(|scope| {
        let reading = scope.spawn(|| read(&plugin));
        eventually("the code", || {
            (times_said(&plugin, "WDJB-MJHT") > 0).then_some(())
        });
        assert!(!reading.is_finished());
        touch(plugin.dir(), "entered");
        assert!(reading.join().unwrap().unwrap());
    });
    assert_eq!(times_said(&plugin, "Open the page"), 1);
    assert_eq!(
        times_said(&plugin, &ControlPlane::shared().plugin_user().token),
        0
    );
}

#[test]
fn one_failure_fails_nothing() {
    let plugin = plugin_with("[ -e tried ] || { touch tried; exit 1; }");
    assert!(read(&plugin).unwrap());
}

#[test]
fn a_login_that_has_failed_is_tried_again_and_does_not_repeat_itself() {
    let plugin = plugin_with("[ -e mended ] || { echo 'no session' >&2; exit 1; }");
    for _ in 0..3 {
        assert_says(read(&plugin).unwrap_err(), &["no session"]);
    }
    touch(plugin.dir(), "mended");
    assert!(read(&plugin).unwrap());
    eventually("the message", || {
        (times_said(&plugin, "no session") > 0).then_some(())
    });
    assert_eq!(times_said(&plugin, "no session"), 1);
}

/// The provider runs in this process, so that its clock can skip the wait.
#[tokio::test(start_paused = true)]
async fn a_plugin_that_hangs_fails_the_preview() {
    let exec = json!({"apiVersion": VERSION, "command": "sleep", "args": ["600"]});
    let kubeconfig = kubeconfig(
        &json!({"server": "https://127.0.0.1:1"}),
        &json!({"exec": exec}),
    );
    let (provider, cx) = (Kubernetes::default(), Context::detached());
    let request = ConfigureRequest {
        args: to_map(&json!({"kubeconfig": kubeconfig.to_string()})),
        ..ConfigureRequest::default()
    };
    provider.configure(&cx, request).await.unwrap();

    let began = tokio::time::Instant::now();
    for name in ["first", "second"] {
        let request = CreateRequest {
            urn: Urn::new("dev", "test", "kubernetes:core/v1:ConfigMap", name),
            inputs: to_map(&config_map(name, json!({}))),
            preview: true,
            ..CreateRequest::default()
        };
        let error = provider.create(&cx, request).await.unwrap_err();
        assert_says(
            error,
            &["`sleep` did not finish in 180 seconds", "Log in first"],
        );
    }
    assert_eq!(
        began.elapsed().as_secs(),
        180,
        "the second did not wait again"
    );
}
