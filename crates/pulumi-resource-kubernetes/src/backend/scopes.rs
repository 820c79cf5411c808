//! Whether a kind is namespaced: by the built-in table, the CRDs of this run, or the cluster.

use std::collections::HashMap;
use std::sync::Arc;

use kube_types::is_unknown;
use parking_lot::Mutex;
use pulumi_provider::{Error, Result};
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
        match cluster.resource(api_version, kind).await {
            Ok(Some(resource)) => Ok(Scope::from_namespaced(resource.namespaced)),
            Ok(None) => Ok(Scope::Unknown),
            Err(error) => {
                Err(Error::from(error).context(format!("asking whether {kind} is namespaced")))
            }
        }
    }

    /// A kind's scope, for a resource whose name does not depend on it.
    pub async fn find_or_unknown(&self, api_version: &str, kind: &str) -> Scope {
        self.find(api_version, kind).await.unwrap_or(Scope::Unknown)
    }
}
