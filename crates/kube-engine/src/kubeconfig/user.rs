//! A kubeconfig's user: where credentials come from, and whom to act as.

use std::path::PathBuf;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use http::{HeaderName, HeaderValue};
use serde_json::{Value, json};

use super::entry::{Entry, Material};
use crate::error::Failure;
use crate::request::escape;

#[derive(Clone, Default)]
pub(crate) struct User {
    /// A client certificate and its key.
    pub certificate: Option<(Material, Material)>,
    pub login: Login,
    pub impersonation: Vec<(HeaderName, HeaderValue)>,
}

/// The source of the `Authorization` header.
#[derive(Clone, Default)]
pub(crate) enum Login {
    #[default]
    None,
    Token(String),
    /// The token stands in while the file cannot be read.
    TokenFile(PathBuf, Option<String>),
    /// `user:password`, in base64.
    Basic(String),
    Exec(Exec),
    /// The `config` of the `oidc` auth provider.
    Oidc(Entry),
}

/// A program that prints credentials.
#[derive(Clone)]
pub(crate) struct Exec {
    pub command: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub api_version: String,
    pub install_hint: Option<String>,
    /// The cluster's entry, if the program asked to be told of it.
    pub cluster: Option<Entry>,
}

impl User {
    pub(super) fn read(user: &Entry, cluster: &Entry) -> Result<Self, Failure> {
        let certificate = match (
            user.material("client-certificate")?,
            user.material("client-key")?,
        ) {
            (Some(_), None) => {
                return Err(user.wrong("client-key", "is missing, and the certificate needs it"));
            }
            (certificate, key) => certificate.zip(key),
        };
        let login = Login::read(user, cluster, certificate.is_some())?;
        Ok(Self {
            certificate,
            login,
            ..Self::impersonating(user)?
        })
    }

    /// The user without credentials.
    pub(super) fn impersonating(user: &Entry) -> Result<Self, Failure> {
        let mut headers: Vec<(String, String)> = Vec::new();
        headers.extend(
            user.text("as")?
                .map(|name| ("impersonate-user".into(), name.into())),
        );
        headers.extend(
            user.text("as-uid")?
                .map(|uid| ("impersonate-uid".into(), uid.into())),
        );
        headers.extend(
            user.texts("as-groups")?
                .into_iter()
                .map(|group| ("impersonate-group".into(), group)),
        );
        if let Some(extra) = user.child("as-user-extra")? {
            for key in extra.fields.keys() {
                let name = format!("impersonate-extra-{}", escape(key));
                headers.extend(
                    extra
                        .texts(key)?
                        .into_iter()
                        .map(|value| (name.clone(), value)),
                );
            }
        }
        if !headers.is_empty() && user.text("as")?.is_none() {
            return Err(user.wrong("as", "is missing, and the other `as-` settings need it"));
        }
        let header =
            |(name, value): (String, String)| Some((name.try_into().ok()?, value.try_into().ok()?));
        let impersonation: Option<_> = headers.into_iter().map(header).collect();
        let impersonation = impersonation
            .ok_or_else(|| user.wrong("as", "or an `as-` setting has a control character"))?;
        Ok(Self {
            impersonation,
            ..Self::default()
        })
    }
}

impl Login {
    fn read(user: &Entry, cluster: &Entry, has_certificate: bool) -> Result<Self, Failure> {
        let token = user.text("token")?.map(str::to_owned);
        if let Some(path) = user.text("tokenFile")? {
            return Ok(Self::TokenFile(path.into(), token));
        }
        if let Some(token) = token {
            return Ok(Self::Token(token));
        }
        if let Some(name) = user.text("username")? {
            return Ok(Self::Basic(BASE64.encode(format!(
                "{name}:{}",
                user.text("password")?.unwrap_or_default()
            ))));
        }
        // As with kubectl, credentials that are written out win over a plugin.
        if let Some(exec) = user.child("exec")?.filter(|_| !has_certificate) {
            return Exec::read(&exec, cluster).map(Self::Exec);
        }
        let Some(provider) = user.child("auth-provider")? else {
            return Ok(Self::None);
        };
        let remedy = match provider.text("name")? {
            Some("oidc") => {
                return provider
                    .child("config")?
                    .map(Self::Oidc)
                    .ok_or_else(|| provider.wrong("config", "is missing"));
            }
            Some("gcp") => {
                "Install gke-gcloud-auth-plugin and run `gcloud container clusters get-credentials`"
            }
            Some("azure") => "Install kubelogin and run `kubelogin convert-kubeconfig`",
            _ => "Use an `exec` credential plugin",
        };
        Err(provider
            .wrong("name", "is a provider that kubectl no longer has")
            .with_remedy(remedy))
    }
}

impl Exec {
    fn read(exec: &Entry, cluster: &Entry) -> Result<Self, Failure> {
        let api_version = exec.text("apiVersion")?.unwrap_or_default();
        if !matches!(
            api_version.strip_prefix("client.authentication.k8s.io/"),
            Some("v1" | "v1beta1")
        ) {
            return Err(exec.wrong(
                "apiVersion",
                "must be client.authentication.k8s.io/v1 or v1beta1",
            ));
        }
        if exec.text("interactiveMode")? == Some("Always") {
            let failure = exec.wrong(
                "interactiveMode",
                "is Always, but there is no terminal to give the plugin",
            );
            return Err(failure.with_remedy("Log in first, and set it to IfAvailable"));
        }
        let variable = |item| {
            let item = exec.nested("env", item)?;
            let name = item
                .text("name")?
                .ok_or_else(|| item.wrong("name", "is missing"))?;
            Ok((
                name.to_owned(),
                item.text("value")?.unwrap_or_default().to_owned(),
            ))
        };
        Ok(Self {
            command: exec
                .text("command")?
                .ok_or_else(|| exec.wrong("command", "is missing"))?
                .to_owned(),
            args: exec.texts("args")?,
            env: exec
                .list("env")?
                .iter()
                .map(variable)
                .collect::<Result<_, Failure>>()?,
            api_version: api_version.to_owned(),
            install_hint: exec.text("installHint")?.map(str::to_owned),
            cluster: exec.flag("provideClusterInfo")?.then(|| cluster.clone()),
        })
    }

    /// What the program is told in `KUBERNETES_EXEC_INFO`.
    pub fn info(&self) -> Result<Value, Failure> {
        let mut info = json!({"apiVersion": self.api_version, "kind": "ExecCredential", "spec": {"interactive": false}});
        let Some(cluster) = &self.cluster else {
            return Ok(info);
        };
        let mut told = cluster.fields.clone();
        told.retain(|key, _| !matches!(key.as_str(), "certificate-authority" | "extensions"));
        if let Some(authority) = cluster.material("certificate-authority")? {
            let pem = authority.read("certificate authority", crate::FailureKind::BadConfig)?;
            told.insert(
                "certificate-authority-data".into(),
                BASE64.encode(pem).into(),
            );
        }
        let extension = cluster
            .list("extensions")?
            .iter()
            .find(|e| e["name"] == "client.authentication.k8s.io/exec");
        told.extend(
            extension.map(|extension| ("config".to_owned(), extension["extension"].clone())),
        );
        info["spec"]["cluster"] = told.into();
        Ok(info)
    }
}
