//! How a release's records are read, and what that costs.

use testbed::secret;

use super::releases::{shop, with};
use super::*;

#[test]
fn a_refresh_or_a_delete_starts_no_helm_and_a_write_starts_one() {
    for driver in ["secret", "configmap"] {
        let folder = tempfile::tempdir().unwrap();
        let start = |namespace| {
            let helm = recorded(folder.path(), &tools::helm());
            let config = json!({"helmReleaseSettings": {"driver": driver}});
            Site::start(Which::Ours, namespace, helm, config)
        };
        let commands = || {
            let path = folder.path().join("arguments");
            let lines = fs::read_to_string(&path).unwrap();
            fs::write(path, "").unwrap();
            let first_word = |line: &str| line.split(' ').next().unwrap().to_owned();
            lines.lines().map(first_word).collect::<Vec<_>>()
        };
        let site = start(ControlPlane::shared().namespace("records"));
        let mut release = site.release();
        release.up(&shop(json!({"greeting": "one"}))).unwrap();
        release.up(&shop(json!({"greeting": "two"}))).unwrap();
        assert_eq!(commands(), ["version", "install", "upgrade"]);

        let later = start(site.namespace.clone());
        let mut release = release.under(&later.plugin);
        release.refresh().unwrap();
        assert_eq!(release.outputs["status"]["revision"], 2);
        assert_eq!(commands(), [""; 0]);
        release.destroy().unwrap();
        assert_eq!(commands(), [""; 0]);
        for kind in ["Secret", "ConfigMap"] {
            let mut left = site.namespace.list("v1", kind);
            left.retain(|it| it["metadata"]["name"] != "kube-root-ca.crt");
            assert_eq!(left, [] as [Value; 0]);
        }
    }
}

#[test]
fn an_uninstall_leaves_what_is_kept_and_names_what_holds_it_up() {
    for hook in ["post-install", "post-delete"] {
        let site = Site::new();
        let annotated = |name: &str, annotation: &str| {
            let text = format!("{}  annotations: {{{annotation}}}", config_map(name));
            site.write(&format!("shop/templates/{name}.yaml"), text);
        };
        annotated("kept", "helm.sh/resource-policy: keep");
        annotated("kept-by-hand", "");
        annotated("hook", &format!("helm.sh/hook: {hook}"));
        let waits = json!({"skipAwait": false, "timeout": 5});
        let mut release = site.release();
        release
            .up(&with(shop(json!({"replicas": 0})), waits))
            .unwrap();
        let edit = |name: &str, metadata: Value| {
            let patch = json!({"metadata": metadata});
            site.namespace.patch("v1", "ConfigMap", name, patch);
        };
        let keep = json!({"helm.sh/resource-policy": "keep"});
        edit("kept-by-hand", json!({"annotations": keep}));

        if hook == "post-install" {
            edit("shop", json!({"finalizers": ["example.test/hold"]}));
            assert_says(refusal(release.destroy()), &["example.test/hold"]);
            assert_eq!(site.history(), ["uninstalling"]);
            edit("shop", json!({"finalizers": []}));
        }
        release.destroy().unwrap();
        assert_says(site.said(), &["kept-by-hand is kept"]);
        let exists = |name| site.namespace.get("v1", "ConfigMap", name).is_some();
        let names = ["shop", "kept", "kept-by-hand", "hook"];
        assert_eq!(names.map(exists), [false, true, true, true]);
        assert_eq!(site.namespace.list("v1", "Secret"), [] as [Value; 0]);
    }
}

#[test]
fn the_latest_revision_is_found_among_many_that_failed_and_when_it_is_superseded() {
    let site = Site::new();
    let mut release = site.release();
    release.up(&shop(json!({"greeting": "one"}))).unwrap();
    for replicas in 1..=3 {
        release
            .up(&shop(json!({"replicas": -replicas})))
            .unwrap_err();
    }
    release.up(&shop(json!({"greeting": "five"}))).unwrap();
    release.up(&shop(json!({"greeting": "six"}))).unwrap();
    release.refresh().unwrap();
    assert_eq!(release.outputs["status"]["revision"], 6);

    site.namespace
        .delete("v1", "Secret", "sh.helm.release.v1.shop.v6");
    release.refresh().unwrap();
    assert_eq!(release.outputs["status"]["status"], "superseded");
    // The program does not have this value, so only Helm knows it.
    assert_eq!(release.outputs["values"]["greeting"], secret("five"));
}

#[test]
fn helm_reads_the_records_of_a_driver_that_is_not_in_the_cluster() {
    for helm in [tools::helm(), tools::helm4()] {
        // Helm's database is played by ConfigMaps, which the provider has no reason to look at.
        let folder = tempfile::tempdir().unwrap();
        let body = format!("HELM_DRIVER=configmap exec '{}' \"$@\"", helm.display());
        let helm = script(&folder.path().join("helm"), &body);
        let site = Site::with(helm, json!({"helmReleaseSettings": {"driver": "sql"}}));
        let mut release = site.release();
        release.up(&shop(json!({"greeting": "one"}))).unwrap();
        let outputs = &release.outputs;
        assert_eq!(outputs["status"]["chart"], "shop");
        assert_eq!(outputs["resourceNames"]["Secret/v1"], json!(["shop"]));
        release.destroy().unwrap();
        assert_eq!(site.namespace.get("v1", "Secret", "shop"), None);
    }
}

#[test]
fn an_unknown_field_fares_as_under_helm_s_own_validation() {
    for site in Site::under_each_helm() {
        site.write(
            "odd/Chart.yaml",
            "apiVersion: v2\nname: odd\nversion: 1.0.0",
        );
        let object = config_map("{{ .Release.Name }}") + "colour: red\n";
        site.write("odd/templates/odd.yaml", object);
        let mut install = site.helm_command();
        install.args(["install", "direct", "./odd"]);
        if site.helm == tools::helm4() {
            install.arg("--server-side=false");
        }
        output(&mut install);
        let inputs = with(shop(json!({})), json!({"chart": "./odd"}));
        site.release().up(&inputs).unwrap();
    }
}
