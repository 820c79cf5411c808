//! Users with their own token, kubeconfig and permissions.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::{ControlPlane, eventually};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Someone who can reach the API server.
#[derive(Clone, Debug)]
pub struct User {
    /// The name in the audit log.
    pub name: String,
    /// The bearer token.
    pub token: String,
    /// A kubeconfig that holds the token and the authority. Its context, cluster and user are all named `testbed`.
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

impl ControlPlane {
    /// A new administrator, so that one test's requests can be told from all others in the audit log.
    pub fn new_user(&self) -> User {
        let everything = json!([
            {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]},
            {"nonResourceURLs": ["*"], "verbs": ["*"]},
        ]);
        self.limited_user(None, everything)
    }

    /// A new user who may do only what the RBAC `rules` allow, in one namespace or else everywhere.
    pub fn limited_user(&self, namespace: Option<&str>, rules: Value) -> User {
        let account = self.unique("user");
        let metadata = json!({"name": account});
        let home = self.in_namespace("kube-public");
        home.create(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
        let path = format!(
            "{}/token",
            home.object_path("v1", "ServiceAccount", &account)
        );
        let issued = home
            .request(
                "POST",
                &path,
                Some(&json!({"spec": {"expirationSeconds": 86_400}})),
            )
            .success();

        let scope = self.in_namespace(namespace.unwrap_or("default"));
        let role = if namespace.is_some() {
            "Role"
        } else {
            "ClusterRole"
        };
        scope.create(
            json!({"apiVersion": RBAC, "kind": role, "metadata": metadata, "rules": rules}),
        );
        scope.create(json!({
            "apiVersion": RBAC,
            "kind": format!("{role}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": role, "name": account},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": "kube-public"}],
        }));

        let name = format!("system:serviceaccount:kube-public:{account}");
        if rules[0]["resources"].is_array() {
            self.await_permission(&name, namespace, &rules[0]);
        }
        let token = issued["status"]["token"]
            .as_str()
            .expect("a token")
            .to_owned();
        self.servers
            .user(&name, token)
            .expect("write the kubeconfig")
    }

    /// The authorizer learns of a binding a moment after it is stored.
    fn await_permission(&self, user: &str, namespace: Option<&str>, rule: &Value) {
        let review = json!({"spec": {"user": user, "resourceAttributes": {
            "namespace": namespace,
            "group": rule["apiGroups"][0],
            "resource": rule["resources"][0],
            "name": rule["resourceNames"][0],
            "verb": rule["verbs"][0],
        }}});
        eventually("the new user's permissions", || {
            let verdict = self.request(
                "POST",
                "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                Some(&review),
            );
            (verdict.success()["status"]["allowed"] == true).then_some(())
        });
    }
}
