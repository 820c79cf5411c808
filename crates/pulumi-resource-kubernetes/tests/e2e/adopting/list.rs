//! List.

use pulumi_provider::{ErrorKind, ListRequest};
use serde_json::{Value, json};
use testbed::plugin::to_map;
use testbed::{Plugin, block_on, unknown};

use super::{Site, custom_resource};

fn request(token: &str, query: Value) -> ListRequest {
    ListRequest {
        token: token.to_owned(),
        query: to_map(&query),
        ..ListRequest::default()
    }
}

/// The names on each page.
fn pages(plugin: &Plugin, mut request: ListRequest) -> Vec<String> {
    let mut pages = Vec::new();
    loop {
        let page = block_on(plugin.client().list(request.clone())).unwrap();
        pages.push(page.items.iter().map(|item| &*item.name).collect());
        request.continuation_token = page.continuation_token;
        if request.continuation_token.is_empty() {
            return pages;
        }
    }
}

#[test]
fn objects_are_listed_by_page_and_by_selector() {
    let (site, mut object) = (Site::new(), custom_resource());
    for (name, tier) in [
        ("a", "web"),
        ("b", "db"),
        ("c", "web"),
        ("d", "web"),
        ("e", "db"),
    ] {
        object["metadata"] = json!({"name": name, "labels": {"tier": tier}});
        site.0.create(object.clone());
    }
    let (plugin, token) = (site.plugin(), testbed::plugin::token(&object));
    for (query, limit, page_size, expected) in [
        (json!({}), None, Some(2), &["ab", "cd", "e"][..]),
        (
            json!({"namespace": site.0.name}),
            Some(3),
            Some(2),
            &["ab", "c"],
        ),
        (json!({"namespace": "default"}), None, None, &[""]),
        (
            json!({"labelSelector": "tier=web", "fieldSelector": "metadata.name!=c"}),
            None,
            None,
            &["ad"],
        ),
        (json!({"metadata": {"name": "b"}}), None, None, &["b"]),
        (json!({"name": "b,metadata.name!=a"}), None, None, &[""]),
    ] {
        assert_eq!(
            pages(
                &plugin,
                ListRequest {
                    limit,
                    page_size,
                    ..request(&token, query)
                }
            ),
            expected
        );
    }
    let found = block_on(
        plugin
            .client()
            .list(request(&format!("{token}Patch"), json!({"name": "e"}))),
    )
    .unwrap();
    assert!(
        plugin
            .object("it", &object)
            .import(&found.items[0].id)
            .unwrap()
    );
    assert!(
        block_on(
            plugin
                .client()
                .list(request(&token, json!({"name": unknown()})))
        )
        .unwrap()
        .computed
    );
}

#[test]
fn a_wrong_request_is_an_invalid_argument() {
    let (plugin, pods) = (Site::new().plugin(), "kubernetes:core/v1:Pod");
    for wrong in [
        request("kubernetes:Pod", json!({})),
        request(pods, json!({"name": 1})),
        request(pods, json!({"labelSelector": "a in b in c"})),
        request("kubernetes:core/v1:Namespace", json!({"namespace": "web"})),
        ListRequest {
            continuation_token: "stale".to_owned(),
            ..request(pods, json!({}))
        },
    ] {
        let error = block_on(plugin.client().list(wrong)).unwrap_err();
        assert!(
            matches!(error.kind(), ErrorKind::InvalidArgument(_)),
            "{error}"
        );
    }
}
