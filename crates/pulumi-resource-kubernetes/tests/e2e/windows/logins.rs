//! Where the kubeconfig and the trusted authorities come from.

use std::fs;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde_json::{Value, json};
use testbed::ControlPlane;

use super::wine::{KUBERNETES, Wine};

#[test]
#[ignore = "needs Wine and TESTBED_WINDOWS"]
fn the_home_folder_s_kubeconfig_and_the_system_s_authorities_are_used() {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("windows-login");
    let wine = Wine::start();
    let mut config: Value = serde_json::from_str(&cluster.plugin_user().kubeconfig_text()).unwrap();
    config["clusters"][0]["cluster"] = json!({"server": cluster.address()});
    wine.write("users/tester/.kube/config", &format!("{config:#}"));
    let create = |name: &str| {
        // It adds to the store, and does not take its place.
        let plugin = wine.plugin(KUBERNETES, &[("SSL_CERT_FILE", r"C:\absent.pem")]);
        plugin.configure(json!({"namespace": namespace.name}))?;
        let inputs = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
        plugin.object(name, &inputs).up(&inputs)
    };
    let error = create("refused").unwrap_err().to_string();
    assert!(error.contains("certificate"), "{error}");

    trust(&wine, cluster.ca_pem());
    create("trusted").unwrap();
    assert!(namespace.get("v1", "ConfigMap", "trusted").is_some());
}

/// Adds a root to the user's certificate store, which is in the registry.
fn trust(wine: &Wine, pem: &str) {
    const STORE: &str = r"HKCU\Software\Microsoft\SystemCertificates\Root\Certificates";
    const CERTIFICATE_PROPERTY: u32 = 32;
    const X509_ENCODING: u32 = 1;
    let body: String = pem.lines().filter(|it| !it.starts_with('-')).collect();
    let der = STANDARD.decode(body).unwrap();
    let header = [CERTIFICATE_PROPERTY, X509_ENCODING, der.len() as u32].map(u32::to_le_bytes);
    let thumbprint = hex::encode_upper(digest(&SHA1_FOR_LEGACY_USE_ONLY, &der));
    let blob = hex::encode(header.concat()) + &hex::encode(der);
    let mut reg = wine.command("reg");
    reg.args(["add", &format!(r"{STORE}\{thumbprint}"), "/v", "Blob"]);
    let output = reg
        .args(["/t", "REG_BINARY", "/d", &blob])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// Writes two kubeconfigs, of which the second has a `.cmd` credential plugin, and gives the
/// variables that find them.
pub fn split_login(wine: &Wine, cluster: &ControlPlane) -> [(&'static str, &'static str); 2] {
    const API_VERSION: &str = "client.authentication.k8s.io/v1beta1";
    let user = cluster.plugin_user();
    let mut config: Value = serde_json::from_str(&user.kubeconfig_text()).unwrap();
    config["users"] = json!([]);
    config["clusters"][0]["cluster"] =
        json!({"server": cluster.address(), "certificate-authority": r"certs\ca.pem"});
    wine.write("kube/cluster.yaml", &format!("{config:#}"));
    wine.write("kube/certs/ca.pem", cluster.ca_pem());

    let exec = json!({"apiVersion": API_VERSION, "command": "cloud", "args": ["my token"]});
    let users = json!({"users": [{"name": "testbed", "user": {"exec": exec}}]});
    wine.write("kube/my user.yaml", &format!("{users:#}"));
    let reply = json!({"apiVersion": API_VERSION, "status": {"token": user.token}});
    wine.write("my tools/my token.json", &format!("{reply:#}\n"));
    wine.write("my tools/cloud.cmd", "@type \"%~dp0%~1.json\"\n");
    // Azure's and Google's tools have a script for Git Bash beside the one for Windows.
    fs::write(wine.path("my tools/cloud"), "#!/bin/sh\nexit 1\n").unwrap();
    [
        ("KUBECONFIG", r"C:\kube\cluster.yaml;C:\kube\my user.yaml"),
        ("WINEPATH", r"C:\my tools"),
    ]
}
