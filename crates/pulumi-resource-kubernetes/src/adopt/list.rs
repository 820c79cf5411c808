//! List: the ids of existing objects, one page of the API at a time.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use kube_engine::{Cluster, Resource};
use kube_types::Object;
use pulumi_provider::{Error, ListItem, ListRequest, ListResponse, Map, Result, Value};
use serde_json::{Value as Json, json};

use crate::config::Session;
use crate::resource::token::Token;

pub(crate) async fn list(session: &Session, request: ListRequest) -> Result<ListResponse> {
    let token = Token::parse(&request.token).map_err(Error::invalid_argument)?;
    if request.query.values().any(Value::contains_unknown) {
        return Ok(ListResponse {
            computed: true,
            ..ListResponse::default()
        });
    }
    let query = Query::parse(&request.query)?;
    let place = Place::parse(&request.continuation_token, request.limit)?;
    let cluster = session.cluster().await?;
    let resource = resource(cluster, &token).await?;
    if !resource.namespaced && query.namespace.is_some() {
        return Err(Error::invalid_argument(format!(
            "{} is cluster-scoped: leave out `namespace`",
            resource.kind
        )));
    }

    let size = [request.page_size, place.remaining]
        .into_iter()
        .flatten()
        .min()
        .map(|size| size.to_string());
    let parameters = [
        ("limit", size),
        ("continue", place.cursor),
        ("labelSelector", query.labels),
        ("fieldSelector", query.fields),
    ];
    let mut page = cluster
        .list(&resource, query.namespace.as_deref())
        .metadata_only();
    for (key, value) in parameters
        .iter()
        .filter_map(|(key, value)| Some((key, value.as_ref()?)))
    {
        page = page.query(key, value);
    }
    let page = page.send().await.map_err(|error| match error.code() {
        Some(400) => Error::invalid_argument(error),
        _ => Error::from(error).context(format!("cannot list {}", resource.plural)),
    })?;

    // An aggregated API may ignore `limit`.
    let most = place.remaining.map_or(usize::MAX, |remaining| {
        remaining.try_into().unwrap_or(usize::MAX)
    });
    let objects = page.object["items"]
        .as_array()
        .into_iter()
        .flatten()
        .take(most);
    let items: Vec<_> = objects
        .map(|item| ListItem {
            id: item.qualified_name(),
            name: item.name().to_owned(),
        })
        .collect();
    let next = Place {
        cursor: Some(page.object.meta("continue").to_owned()).filter(|cursor| !cursor.is_empty()),
        remaining: place
            .remaining
            .map(|remaining| remaining - items.len() as u64),
    };
    Ok(ListResponse {
        computed: false,
        items,
        continuation_token: next.token(),
    })
}

/// The token's kind, or else the kind that it is the Patch of.
async fn resource(cluster: &Cluster, token: &Token<'_>) -> Result<Resource> {
    for kind in std::iter::once(token.name).chain(token.name.strip_suffix("Patch")) {
        if let Some(resource) = cluster.resource(token.api_version, kind).await? {
            return Ok(resource);
        }
    }
    Err(Error::new(format!(
        "the cluster does not serve {} in {}. Check the spelling, and that its CustomResourceDefinition is installed",
        token.name, token.api_version
    )))
}

struct Query {
    namespace: Option<String>,
    labels: Option<String>,
    fields: Option<String>,
}

impl Query {
    fn parse(query: &Map) -> Result<Self> {
        let text = |value: Option<&Value>, key: &str| match value.filter(|value| !value.is_null()) {
            None => Ok(None),
            Some(value) => match value.as_str() {
                Some(text) => Ok(Some(text.to_owned()).filter(|text| !text.is_empty())),
                None => Err(Error::invalid_argument(format!(
                    "`{key}` must be a string, not {}",
                    value.describe()
                ))),
            },
        };
        let top = |key| text(query.get(key), key);
        let either = |key| -> Result<_> {
            Ok(top(key)?.or(text(
                query.get("metadata").and_then(|metadata| metadata.get(key)),
                key,
            )?))
        };
        let escape = |name: String| {
            name.replace('\\', r"\\")
                .replace(',', r"\,")
                .replace('=', r"\=")
        };
        let by_name = either("name")?.map(|name| format!("metadata.name={}", escape(name)));
        let fields = top("fieldSelector")?
            .into_iter()
            .chain(by_name)
            .reduce(|given, name| format!("{given},{name}"));
        Ok(Self {
            namespace: either("namespace")?,
            labels: top("labelSelector")?,
            fields,
        })
    }
}

/// How far a listing has come.
struct Place {
    /// The API server's own token.
    cursor: Option<String>,
    /// What is left of the limit over all pages.
    remaining: Option<u64>,
}

impl Place {
    fn parse(token: &str, limit: Option<u64>) -> Result<Self> {
        if token.is_empty() {
            return Ok(Self {
                cursor: None,
                remaining: limit,
            });
        }
        let read = || {
            let json: Json = serde_json::from_slice(&BASE64.decode(token).ok()?).ok()?;
            let remaining = match &json["remaining"] {
                Json::Null => None,
                given => Some(given.as_u64().filter(|remaining| *remaining > 0)?),
            };
            Some(Self {
                cursor: Some(json["k8sContinue"].as_str()?.to_owned()),
                remaining,
            })
        };
        read().ok_or_else(|| {
            Error::invalid_argument(
                "invalid continuation token: start the listing again without one",
            )
        })
    }

    /// Empty at the end.
    fn token(self) -> String {
        let Some(cursor) = self.cursor.filter(|_| self.remaining != Some(0)) else {
            return String::new();
        };
        let mut json = json!({"k8sContinue": cursor});
        self.remaining
            .into_iter()
            .for_each(|remaining| json.put(&["remaining"], remaining));
        BASE64.encode(json.to_string())
    }
}
