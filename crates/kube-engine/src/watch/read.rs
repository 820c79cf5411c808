//! Reading what a query selects, once.

use std::sync::Arc;

use kube_types::Object;
use serde_json::Value;

use super::query::Query;
use crate::client::Client;
use crate::error::Result;
use crate::request::Request;

/// The most objects with which a wide watch starts.
pub(super) const WIDE_LIMIT: usize = 100;
const PAGE_SIZE: usize = 500;

pub(super) struct Listing {
    pub objects: Vec<Value>,
    /// The resource version to watch from. Empty if there is none.
    pub version: String,
}

/// Every object that the query selects, or `None` if it is wide and they are many. `prepare` is
/// applied to the request for each page.
pub(super) async fn list(
    client: &Arc<Client>,
    query: &Query,
    prepare: impl Fn(Request) -> Request,
) -> Result<Option<Listing>> {
    let limit = if query.is_wide() {
        WIDE_LIMIT
    } else {
        PAGE_SIZE
    };
    let all = Request::list(client, &query.resource, Some(&query.namespace));
    let first_page = query.restrict(all).query("limit", limit.to_string());
    let mut request = first_page.clone();
    let mut objects = Vec::new();
    loop {
        let mut page = prepare(request).send().await?.object;
        if let Some(Value::Array(items)) = page.take_at(&["items"]) {
            for mut object in items {
                object.put(&["apiVersion"], query.resource.api_version.as_str());
                object.put(&["kind"], query.resource.kind.as_str());
                objects.push(object);
            }
        }
        let token = page.meta("continue");
        if token.is_empty() {
            let version = page.meta("resourceVersion").to_owned();
            return Ok(Some(Listing { objects, version }));
        }
        if query.is_wide() {
            return Ok(None);
        }
        request = first_page.clone().query("continue", token);
    }
}

/// The object of this name, or none.
pub(super) async fn get(client: &Arc<Client>, query: &Query, name: &str) -> Result<Listing> {
    let request = Request::get(client, &query.resource, Some(&query.namespace), name);
    Ok(Listing {
        objects: Vec::from_iter(request.optional().await?),
        version: String::new(),
    })
}
