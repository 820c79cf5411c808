//! List: the ids of existing objects, one page of the API at a time.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use kube_engine::{Cluster, Resource};
use kube_types::Object;
use pulumi_provider::{Error, ListItem, ListRequest, ListResponse, Map, Result, Value};
use serde_json::{Value as Json, json};

use super::session::Session;
use crate::backend::cluster::not_served;
use crate::model::token::Token;

pub(crate) async fn list(session: &Session, request: ListRequest) -> Result<ListResponse> {
    let token = Token::parse(&request.token).map_err(Error::invalid_argument)?;
    if request.query.values().any(Value::contains_unknown) {
        return Ok(ListResponse {
            computed: true,
            ..ListResponse::default()
        });
    }
    let query = Query::parse(&request.query)?;
    let position = Position::parse(&request.continuation_token, request.limit)?;
    let cluster = session.connection.require().await?.cluster;
    let resource = find_resource(cluster, &token).await?;
    if !resource.namespaced && query.namespace.is_some() {
        return Err(Error::invalid_argument(format!(
            "{} is cluster-scoped: leave out `namespace`",
            resource.kind
        )));
    }

    let page_size = [request.page_size, position.remaining]
        .into_iter()
        .flatten()
        .min();
    let parameters = [
        ("limit", page_size.map(|size| size.to_string())),
        ("continue", position.cursor),
        ("labelSelector", query.label_selector),
        ("fieldSelector", query.field_selector),
    ];
    let mut listing = cluster
        .list(&resource, query.namespace.as_deref())
        .metadata_only();
    for (name, value) in parameters {
        if let Some(value) = value {
            listing = listing.query(name, value);
        }
    }
    let page = match listing.send().await {
        Ok(reply) => reply.object,
        Err(error) if error.code() == Some(400) => return Err(Error::invalid_argument(error)),
        Err(error) => {
            return Err(Error::from(error).context(format!("cannot list {}", resource.plural)));
        }
    };

    let objects = page["items"].as_array().into_iter().flatten();
    let mut items: Vec<_> = objects
        .map(|object| ListItem {
            id: object.qualified_name(),
            name: object.name().to_owned(),
        })
        .collect();
    // An aggregated API may ignore `limit`.
    if let Some(remaining) = position.remaining {
        items.truncate(remaining.try_into().unwrap_or(usize::MAX));
    }
    let remaining = position
        .remaining
        .map(|remaining| remaining - items.len() as u64);
    Ok(ListResponse {
        computed: false,
        items,
        continuation_token: continuation_token(page.meta("continue"), remaining),
    })
}

/// The token's kind, or else the kind that it is the Patch of.
async fn find_resource(cluster: &Cluster, token: &Token<'_>) -> Result<Resource> {
    let kinds = [Some(token.name), token.name.strip_suffix("Patch")];
    for kind in kinds.into_iter().flatten() {
        if let Some(resource) = cluster.resource(token.api_version, kind).await? {
            return Ok(resource);
        }
    }
    Err(Error::new(not_served(token.api_version, token.name)))
}

struct Query {
    namespace: Option<String>,
    label_selector: Option<String>,
    field_selector: Option<String>,
}

impl Query {
    fn parse(query: &Map) -> Result<Self> {
        let top_level = |key| optional_text(query.get(key), key);
        let top_level_or_metadata = |key| -> Result<_> {
            let in_metadata = query.get("metadata").and_then(|metadata| metadata.get(key));
            Ok(top_level(key)?.or(optional_text(in_metadata, key)?))
        };
        let mut field_terms = Vec::from_iter(top_level("fieldSelector")?);
        if let Some(name) = top_level_or_metadata("name")? {
            let escaped = name
                .replace('\\', r"\\")
                .replace(',', r"\,")
                .replace('=', r"\=");
            field_terms.push(format!("metadata.name={escaped}"));
        }
        Ok(Self {
            namespace: top_level_or_metadata("namespace")?,
            label_selector: top_level("labelSelector")?,
            field_selector: (!field_terms.is_empty()).then(|| field_terms.join(",")),
        })
    }
}

/// A member of the query, unless it is absent, null or empty.
fn optional_text(value: Option<&Value>, key: &str) -> Result<Option<String>> {
    let Some(value) = value.filter(|value| !value.is_null()) else {
        return Ok(None);
    };
    match value.as_str() {
        Some("") => Ok(None),
        Some(text) => Ok(Some(text.to_owned())),
        None => Err(Error::invalid_argument(format!(
            "`{key}` must be a string, not {}",
            value.describe()
        ))),
    }
}

/// How far a listing has come.
struct Position {
    /// The API server's own token.
    cursor: Option<String>,
    /// What is left of the limit over all pages.
    remaining: Option<u64>,
}

impl Position {
    fn parse(token: &str, limit: Option<u64>) -> Result<Self> {
        if token.is_empty() {
            return Ok(Self {
                cursor: None,
                remaining: limit,
            });
        }
        Self::decode(token).ok_or_else(|| {
            Error::invalid_argument(
                "invalid continuation token: start the listing again without one",
            )
        })
    }

    fn decode(token: &str) -> Option<Self> {
        let json: Json = serde_json::from_slice(&BASE64.decode(token).ok()?).ok()?;
        let cursor = json["k8sContinue"].as_str()?.to_owned();
        let remaining = match &json["remaining"] {
            Json::Null => None,
            given => Some(given.as_u64().filter(|remaining| *remaining > 0)?),
        };
        Some(Self {
            cursor: Some(cursor),
            remaining,
        })
    }
}

/// The token for the next page, which is empty after the last.
fn continuation_token(cursor: &str, remaining: Option<u64>) -> String {
    if cursor.is_empty() || remaining == Some(0) {
        return String::new();
    }
    let mut json = json!({"k8sContinue": cursor});
    if let Some(remaining) = remaining {
        json["remaining"] = remaining.into();
    }
    BASE64.encode(json.to_string())
}
