//! The forms in which a kubeconfig is given, and the options that choose from it.

use std::fs;

use serde_json::{Value, json};
use testbed::{ControlPlane, Plugin};

use super::{admin, client, entry, kubeconfig, launch, servers::Port, start, username};
use crate::lifecycle::config_map;

#[track_caller]
fn assert_connects(plugin: &Plugin) {
    assert!(
        plugin
            .resource("kubernetes:core/v1:Namespace", "system")
            .import("kube-system")
            .unwrap()
    );
}

#[test]
fn a_kubeconfig_is_text_an_object_a_path_or_a_list_of_paths() {
    let shared = ControlPlane::shared();
    let whole = kubeconfig(&entry(shared), &admin(shared));
    let plugin = launch(&[]);
    let folder = plugin.dir().join("kube");
    fs::create_dir(&folder).unwrap();
    let mut first = kubeconfig(
        &json!({"server": shared.address(), "certificate-authority": "ca.crt"}),
        &Value::Null,
    );
    first["users"].take();
    let overridden = Port::closed();
    let second = kubeconfig(
        &json!({"server": overridden.url("https")}),
        &json!({"tokenFile": "token"}),
    );
    for (name, text) in [
        ("whole", whole.to_string()),
        ("first", first.to_string()),
        ("second", second.to_string()),
        ("ca.crt", shared.ca_pem().to_owned()),
        ("token", shared.plugin_user().token.clone()),
    ] {
        fs::write(folder.join(name), text).unwrap();
    }
    let list = ["first", "absent", "second"]
        .map(|name| folder.join(name).display().to_string())
        .join(":");

    let text = kube_yaml::to_string(&whole);
    for given in [
        json!(text),
        testbed::secret(text),
        whole,
        json!("kube/whole"),
        json!("~/kube/whole"),
        json!(list),
    ] {
        plugin.configure(json!({"kubeconfig": given})).unwrap();
        assert_connects(&plugin);
    }
    assert_eq!(
        fs::read_dir(plugin.dir()).unwrap().count(),
        1,
        "a kubeconfig was written out"
    );

    let ambient = launch(&[("KUBECONFIG", &list)]);
    ambient.configure(json!({"kubeconfig": ""})).unwrap();
    assert_connects(&ambient);
}

#[test]
fn a_kubeconfig_may_be_saved_by_any_editor() {
    let shared = ControlPlane::shared();
    let clean = kube_yaml::to_string(&kubeconfig(&entry(shared), &admin(shared)));
    let file = tempfile::NamedTempFile::new().unwrap();
    for text in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "  \n\n"),
        format!("# production\n---\n{clean}---\n"),
        clean.trim_end().to_owned(),
    ] {
        fs::write(&file, &text).unwrap();
        assert_eq!(
            [
                username(&client(&text)),
                username(&client(file.path().display()))
            ],
            ["pulumi", "pulumi"]
        );
    }
    fs::write(&file, crate::manifests::utf_16(&clean)).unwrap();
    assert_eq!(username(&client(file.path().display())), "pulumi");
}

#[test]
fn context_cluster_and_namespace_override_the_file() {
    let (shared, nowhere) = (ControlPlane::shared(), Port::closed());
    let mut config = kubeconfig(&json!({"server": nowhere.url("https")}), &admin(shared));
    config["clusters"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "real", "cluster": entry(shared)}));
    let context = json!({"cluster": "real", "user": "main", "namespace": "of-context"});
    config["contexts"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "real", "context": context}));

    let object = config_map("settings", json!({}));
    let namespace = |plugin: &Plugin| {
        plugin.object("it", &object).check(&object).unwrap()["metadata"]["namespace"].take()
    };
    for (mut options, expected) in [
        (json!({"context": "real"}), "of-context"),
        (json!({"cluster": "real"}), "default"),
        (
            json!({"context": "real", "namespace": "of-option"}),
            "of-option",
        ),
    ] {
        options["kubeconfig"] = config.clone();
        let plugin = start(options);
        assert_connects(&plugin);
        assert_eq!(namespace(&plugin), expected);
    }
    assert_eq!(namespace(&start(json!({}))), Value::Null);
}
