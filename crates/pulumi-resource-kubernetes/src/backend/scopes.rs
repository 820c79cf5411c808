//! Whether a kind is namespaced: by the built-in table, the CRDs of this run, or the cluster.

use std::collections::HashMap;
use std::sync::Arc;

use kube_engine::Resource;
use kube_types::is_unknown;
use parking_lot::Mutex;
use pulumi_provider::{Context, Error, Result};
use serde_json::Value as Json;

use super::connection::Connection;
use crate::model::scope::{GroupKind, Scope};

pub(crate) struct Scopes {
    connection: Arc<Connection>,
    /// From the CRDs that this run has seen, which may not be in the cluster yet.
    declared: Mutex<HashMap<GroupKind, Scope>>,
}

impl Scopes {
    pub fn new(connection: Arc<Connection>) -> Self {
        Self {
            connection,
            declared: Mutex::default(),
        }
    }

    /// Notes the scope of the kind that a CRD defines.
    pub fn learn_from(&self, crd: &Json) {
        let scope = &crd["spec"]["scope"];
        if let Some(kind) = GroupKind::defined_by(crd)
            && !is_unknown(scope)
        {
            let scope = Scope::from_namespaced(scope != "Cluster");
            self.declared.lock().insert(kind, scope);
        }
    }

    /// The scope that a CRD of this run gives a kind.
    pub fn declared(&self, api_version: &str, kind: &str) -> Option<Scope> {
        let kind = GroupKind::new(api_version, kind);
        self.declared.lock().get(&kind).copied()
    }

    /// A kind's scope. A failed discovery is an error.
    pub async fn find(&self, api_version: &str, kind: &str) -> Result<Scope> {
        let mut found = self.ask(api_version, kind).await;
        if found.as_ref().is_err_and(kube_engine::Error::is_api_down)
            && let Some(cluster) = self.connection.if_reachable().await
        {
            // The same run may be starting it.
            found = cluster.resource(api_version, kind).await.map(scope_of);
        }
        found.map_err(|error| failure(error, kind))
    }

    /// As [`Self::find`], but a preview goes on without an API that is down.
    pub async fn find_in_preview(
        &self,
        cx: &Context,
        api_version: &str,
        kind: &str,
    ) -> Result<Scope> {
        match self.ask(api_version, kind).await {
            Err(error) if error.is_api_down() => {
                cx.warning(format!(
                    "This preview may name each {kind} wrongly, and so show it as created and \
                     deleted, since {error}. The update needs that API."
                ));
                Ok(Scope::Unknown)
            }
            found => found.map_err(|error| failure(error, kind)),
        }
    }

    /// A kind's scope, for a resource whose name does not depend on it.
    pub async fn find_or_unknown(&self, api_version: &str, kind: &str) -> Scope {
        self.ask(api_version, kind).await.unwrap_or(Scope::Unknown)
    }

    async fn ask(&self, api_version: &str, kind: &str) -> kube_engine::Result<Scope> {
        let built_in = Scope::of_built_in(api_version, kind);
        if built_in != Scope::Unknown {
            return Ok(built_in);
        }
        if let Some(declared) = self.declared(api_version, kind) {
            return Ok(declared);
        }
        let Some(cluster) = self.connection.if_reachable().await else {
            return Ok(Scope::Unknown);
        };
        cluster.describe_kind(api_version, kind).await.map(scope_of)
    }
}

fn scope_of(resource: Option<Resource>) -> Scope {
    resource.map_or(Scope::Unknown, |it| Scope::from_namespaced(it.namespaced))
}

fn failure(error: kube_engine::Error, kind: &str) -> Error {
    Error::from(error).context(format!("asking whether {kind} is namespaced"))
}
