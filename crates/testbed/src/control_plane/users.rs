//! Users with their own token, kubeconfig and permissions.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::api::Api;
use crate::wait::eventually;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Where the ServiceAccounts of new users are.
const ACCOUNTS_NAMESPACE: &str = "kube-public";

const TOKEN_SECONDS: u32 = 24 * 60 * 60;

/// Someone who can reach the API server.
#[derive(Clone, Debug)]
pub struct User {
    /// The name in the audit log.
    pub name: String,
    /// The bearer token.
    pub token: String,
    /// A kubeconfig that holds the token and the authority. Its context, cluster and user are all
    /// named `testbed`.
    pub kubeconfig: PathBuf,
}

impl User {
    pub(super) fn write(
        directory: &Path,
        address: &str,
        ca_pem: &str,
        name: &str,
        token: String,
    ) -> Result<Self> {
        let cluster =
            json!({"server": address, "certificate-authority-data": STANDARD.encode(ca_pem)});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "testbed",
            "clusters": [{"name": "testbed", "cluster": cluster}],
            "users": [{"name": "testbed", "user": {"token": token}}],
            "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": "testbed"}}],
        });
        // KUBECONFIG is a list that colons separate.
        let kubeconfig = directory.join(format!("{}.kubeconfig", name.replace(':', "-")));
        fs::write(&kubeconfig, format!("{config:#}\n"))?;
        Ok(Self {
            name: name.to_owned(),
            token,
            kubeconfig,
        })
    }

    /// The content of the kubeconfig, which is JSON.
    pub fn kubeconfig_text(&self) -> String {
        fs::read_to_string(&self.kubeconfig).expect("read the kubeconfig")
    }
}

/// The name by which the API server knows the holder of an account's token.
pub(super) fn user_name(account: &str) -> String {
    format!("system:serviceaccount:{ACCOUNTS_NAMESPACE}:{account}")
}

/// Creates a ServiceAccount, and returns a token for it.
pub(super) fn create_account(api: &Api, account: &str) -> String {
    let api = api.in_namespace(ACCOUNTS_NAMESPACE);
    let metadata = json!({"name": account});
    api.create(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
    let path = api.object_path("v1", "ServiceAccount", account) + "/token";
    let request = json!({"spec": {"expirationSeconds": TOKEN_SECONDS}});
    let issued = api.request("POST", &path, Some(&request)).success();
    let token = issued["status"]["token"].as_str().expect("a token");
    token.to_owned()
}

/// Lets an account do what `rules` allow, in one namespace or else everywhere.
pub(super) fn grant(api: &Api, account: &str, namespace: Option<&str>, rules: &Value) {
    let api = api.in_namespace(namespace.unwrap_or("default"));
    let role = match namespace {
        Some(_) => "Role",
        None => "ClusterRole",
    };
    let metadata = json!({"name": account});
    api.create(json!({"apiVersion": RBAC, "kind": role, "metadata": metadata, "rules": rules}));
    api.create(json!({
        "apiVersion": RBAC,
        "kind": format!("{role}Binding"),
        "metadata": metadata,
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": role, "name": account},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": ACCOUNTS_NAMESPACE}],
    }));
    if rules[0]["resources"].is_array() {
        await_permission(&api, &user_name(account), namespace, &rules[0]);
    }
}

/// The authorizer learns of a binding a moment after it is stored.
fn await_permission(api: &Api, user: &str, namespace: Option<&str>, rule: &Value) {
    let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
    let review = json!({"spec": {"user": user, "resourceAttributes": {
        "namespace": namespace,
        "group": rule["apiGroups"][0],
        "resource": rule["resources"][0],
        "name": rule["resourceNames"][0],
        "verb": rule["verbs"][0],
    }}});
    eventually("the new user's permissions", || {
        let verdict = api.request("POST", path, Some(&review)).success();
        (verdict["status"]["allowed"] == true).then_some(())
    });
}
