//! Kubeconfigs, read as kubectl reads them, and the one [`Connection`] that they resolve to.
//!
//! No error quotes a kubeconfig's text or a credential in it.

mod endpoint;
mod entry;
mod environment;
mod load;
pub(crate) mod user;

use serde_json::{Value, json};

pub(crate) use endpoint::{Address, Endpoint, Proxy, ProxyScheme};

pub(crate) use entry::{Entry, Material};
pub use environment::Environment;
pub use load::Kubeconfig;
use user::User;

use crate::error::{Failure, FailureKind};

/// Choices that take the place of a kubeconfig's own.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// The context, in place of `current-context`.
    pub context: Option<String>,
    /// The cluster entry, in place of the context's.
    pub cluster: Option<String>,
    /// The default namespace, in place of the context's.
    pub namespace: Option<String>,
}

/// Everything needed to talk to one cluster as one user.
#[derive(Clone)]
pub struct Connection {
    pub(crate) endpoint: Endpoint,
    pub(crate) user: User,
    pub(crate) compression: bool,
    namespace: String,
    entries: (Value, Value),
}

impl Connection {
    /// Resolves a kubeconfig given as text, a path or a list of paths. With none, it looks where kubectl does:
    /// `KUBECONFIG`, `~/.kube/config`, and then the service account of the pod that we run in.
    pub fn load(
        kubeconfig: Option<&str>,
        overrides: &Overrides,
        environment: &Environment,
    ) -> Result<Self, Failure> {
        Kubeconfig::load(kubeconfig, environment)?.resolve(overrides, environment)
    }

    /// The API server's URL, without credentials or a final slash.
    pub fn server(&self) -> &str {
        &self.endpoint.url
    }

    /// The namespace of objects that name none.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// A kubeconfig for other programs that holds just this connection, with absolute paths. It holds credentials.
    pub fn to_kubeconfig(&self) -> String {
        let context = json!({"cluster": "cluster", "user": "user", "namespace": self.namespace});
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "context",
            "contexts": [{"name": "context", "context": context}],
            "clusters": [{"name": "cluster", "cluster": self.entries.0}],
            "users": [{"name": "user", "user": self.entries.1}],
        });
        kubeconfig.to_string()
    }
}

impl Kubeconfig {
    /// Picks a cluster and a user.
    pub fn resolve(
        &self,
        overrides: &Overrides,
        environment: &Environment,
    ) -> Result<Connection, Failure> {
        let context = self.context(overrides)?;
        let cluster = self.cluster(overrides)?;
        let anonymous = Entry::default();
        let name = context.map_or(Ok(None), |context| context.text("user"))?;
        let user = name
            .and_then(|name| self.users.get(name))
            .unwrap_or(&anonymous);
        let endpoint = Endpoint::read(cluster, user, environment)?;
        // As with kubectl, credentials never travel in the clear.
        let identity = if endpoint.tls {
            User::read(user, cluster)?
        } else {
            User::impersonating(user)?
        };
        Ok(Connection {
            endpoint,
            user: identity,
            compression: !cluster.flag("disable-compression")?,
            namespace: self.namespace(overrides)?,
            entries: (cluster.fields.clone().into(), user.fields.clone().into()),
        })
    }

    /// The namespace of objects that name none.
    pub fn namespace(&self, overrides: &Overrides) -> Result<String, Failure> {
        let declared = self
            .context(overrides)?
            .map_or(Ok(None), |context| context.text("namespace"))?;
        let namespace = overrides
            .namespace
            .as_deref()
            .or(declared)
            .or(self.pod_namespace.as_deref());
        Ok(namespace.unwrap_or("default").to_owned())
    }

    /// The fields of the chosen cluster entry as written, less empty ones.
    pub fn cluster_fields(&self, overrides: &Overrides) -> Result<Value, Failure> {
        let mut fields = self.cluster(overrides)?.fields.clone();
        fields.retain(|_, value| !(value.is_null() || value == "" || value == false));
        Ok(fields.into())
    }

    fn context(&self, overrides: &Overrides) -> Result<Option<&Entry>, Failure> {
        let Some(name) = overrides.context.as_ref().or(self.current_context.as_ref()) else {
            return Ok(None);
        };
        let missing = || {
            let message = format!("context {name:?} does not exist in {}", self.description);
            Failure::new(FailureKind::BadContext, message)
                .with_remedy(choose("context", self.contexts.keys()))
        };
        self.contexts.get(name).map(Some).ok_or_else(missing)
    }

    fn cluster(&self, overrides: &Overrides) -> Result<&Entry, Failure> {
        let declared = self
            .context(overrides)?
            .map_or(Ok(None), |context| context.text("cluster"))?;
        let Some(name) = overrides.cluster.as_deref().or(declared) else {
            let message = format!(
                "{} has no current context that names a cluster",
                self.description
            );
            let remedy = choose("context", self.contexts.keys());
            return Err(Failure::new(FailureKind::NoContext, message).with_remedy(remedy));
        };
        self.clusters.get(name).ok_or_else(|| {
            let message = format!("cluster {name:?} does not exist in {}", self.description);
            Failure::new(FailureKind::BadContext, message)
                .with_remedy(choose("cluster", self.clusters.keys()))
        })
    }
}

fn choose<'a>(option: &str, names: impl ExactSizeIterator<Item = &'a String>) -> String {
    const SHOWN: usize = 20;
    let more = if names.len() > SHOWN { ", …" } else { "" };
    match names
        .take(SHOWN)
        .map(|name| format!("{name:?}"))
        .collect::<Vec<_>>()
        .join(", ")
    {
        names if names.is_empty() => {
            format!("It defines no {option}: fetch the cluster's kubeconfig again")
        }
        names => format!("Set `{option}` to one of {names}{more}"),
    }
}
