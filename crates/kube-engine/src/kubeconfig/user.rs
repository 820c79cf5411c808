//! A kubeconfig's user: where credentials come from, and whom to act as.

use std::path::PathBuf;

use http::{HeaderName, HeaderValue};
use plugin_support::url::Login;

use super::entry::{Entry, Material};
use super::environment::{Environment, Show};
use super::exec::Exec;
use crate::error::Failure;
use crate::percent::escape;

#[derive(Clone, Default)]
pub(crate) struct User {
    /// A client certificate and its key.
    pub certificate: Option<(Material, Material)>,
    pub method: AuthMethod,
    pub impersonation: Vec<(HeaderName, HeaderValue)>,
    pub show_login: Option<Show>,
}

/// The source of the `Authorization` header.
#[derive(Clone, Default)]
pub(crate) enum AuthMethod {
    #[default]
    None,
    Token(String),
    TokenFile {
        path: PathBuf,
        /// The token to use while the file cannot be read.
        fallback: Option<String>,
    },
    Basic(Login),
    Exec(Exec),
    /// The `config` of the `oidc` auth provider.
    Oidc(Entry),
}

impl User {
    pub(super) fn read(
        user: &Entry,
        cluster: &Entry,
        environment: &Environment,
    ) -> Result<Self, Failure> {
        let certificate = user.material("client-certificate")?;
        let key = user.material("client-key")?;
        if certificate.is_some() && key.is_none() {
            return Err(user.wrong("client-key", "is missing, and the certificate needs it"));
        }
        Ok(Self {
            method: AuthMethod::read(user, cluster, certificate.is_some())?,
            certificate: certificate.zip(key),
            impersonation: impersonation_headers(user)?,
            show_login: environment.show_login.clone(),
        })
    }

    pub(super) fn read_without_credentials(user: &Entry) -> Result<Self, Failure> {
        Ok(Self {
            impersonation: impersonation_headers(user)?,
            ..Self::default()
        })
    }
}

fn impersonation_headers(user: &Entry) -> Result<Vec<(HeaderName, HeaderValue)>, Failure> {
    let mut fields: Vec<(String, String)> = Vec::new();
    if let Some(name) = user.text("as")? {
        fields.push(("impersonate-user".into(), name.into()));
    }
    if let Some(uid) = user.text("as-uid")? {
        fields.push(("impersonate-uid".into(), uid.into()));
    }
    for group in user.texts("as-groups")? {
        fields.push(("impersonate-group".into(), group));
    }
    if let Some(extra) = user.child("as-user-extra")? {
        for key in extra.fields.keys() {
            for value in extra.texts(key)? {
                fields.push((format!("impersonate-extra-{}", escape(key)), value));
            }
        }
    }
    if !fields.is_empty() && user.text("as")?.is_none() {
        return Err(user.wrong("as", "is missing, and the other `as-` settings need it"));
    }

    let mut headers = Vec::new();
    for (name, value) in fields {
        let (Ok(name), Ok(value)) = (name.try_into(), value.try_into()) else {
            return Err(user.wrong("as", "or an `as-` setting has a control character"));
        };
        headers.push((name, value));
    }
    Ok(headers)
}

impl AuthMethod {
    fn read(user: &Entry, cluster: &Entry, has_certificate: bool) -> Result<Self, Failure> {
        let token = user.text("token")?.map(str::to_owned);
        if let Some(path) = user.text("tokenFile")? {
            return Ok(Self::TokenFile {
                path: path.into(),
                fallback: token,
            });
        }
        if let Some(token) = token {
            return Ok(Self::Token(token));
        }
        if let Some(username) = user.text("username")? {
            return Ok(Self::Basic(Login {
                username: username.to_owned(),
                password: user.text("password")?.unwrap_or_default().to_owned(),
            }));
        }
        // As with kubectl, credentials that are written out win over a plugin.
        if let Some(exec) = user.child("exec")?
            && !has_certificate
        {
            return Exec::read(&exec, cluster).map(Self::Exec);
        }
        match user.child("auth-provider")? {
            Some(provider) => Self::read_auth_provider(&provider),
            None => Ok(Self::None),
        }
    }

    fn read_auth_provider(provider: &Entry) -> Result<Self, Failure> {
        let removed = |remedy| {
            let failure = provider.wrong("name", "is a provider that kubectl no longer has");
            Err(failure.with_remedy(remedy))
        };
        match provider.text("name")? {
            Some("oidc") => match provider.child("config")? {
                Some(config) => Ok(Self::Oidc(config)),
                None => Err(provider.wrong("config", "is missing")),
            },
            Some("gcp") => removed(
                "Install gke-gcloud-auth-plugin and run `gcloud container clusters \
                 get-credentials`",
            ),
            Some("azure") => removed("Install kubelogin and run `kubelogin convert-kubeconfig`"),
            _ => removed("Use an `exec` credential plugin"),
        }
    }
}
