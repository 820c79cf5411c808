//! The rows of `docs/differences.md` about the provider's configuration.

use std::path::PathBuf;

use kube_types::UNKNOWN;
use serde_json::{Value as Json, json};

use super::scenario::properties;
use crate::plan::provider_config::cluster_move::{
    self, Comparison, Decision, Entry, Hints, Identity, Landmarks,
};
use crate::plan::provider_config::diff::{self, Verdict};
use crate::plan::witness::Presence;

fn verdict(old: Json, new: Json) -> Verdict {
    let directory = |arguments: &Json| -> Option<PathBuf> {
        let path = arguments["renderYamlToDirectory"]
            .as_str()
            .filter(|path| *path != UNKNOWN)?;
        Some(path.trim_start_matches("./").into())
    };
    let facts = diff::Facts {
        old_directory: directory(&old),
        new_directory: directory(&new),
        old: &properties(old),
        new: &properties(new),
    };
    diff::diff(&facts).verdict
}

fn entry(server: &str, authority: &str, is_explicit: bool) -> Entry {
    Entry {
        server: server.into(),
        authority: [Json::Null, authority.into()],
        is_explicit,
    }
}

fn summary(decision: Decision) -> &'static str {
    match decision {
        Decision::Update { warning: None } => "update",
        Decision::Update { warning: Some(_) } => "update, with a warning",
        Decision::Replace { .. } => "replace",
        Decision::Abandon { .. } => "abandon",
        Decision::Fail { error } => {
            assert!(error.contains("clusterIdentifier"), "{error}");
            "fail"
        }
    }
}

#[test]
fn only_the_options_that_choose_a_cluster_can_replace() {
    for (old, new, expected) in [
        (
            json!({"context": "a"}),
            json!({"context": "a", "cluster": null}),
            Verdict::Unchanged,
        ),
        (json!({}), json!({"namespace": "a"}), Verdict::Update),
        (
            json!({"context": "a"}),
            json!({"context": "b"}),
            Verdict::ReplaceIfMoved(vec!["context"]),
        ),
        (
            json!({}),
            json!({"kubeconfig": UNKNOWN}),
            Verdict::Replace(vec!["kubeconfig"]),
        ),
        (
            json!({"clusterIdentifier": "a"}),
            json!({"clusterIdentifier": "a", "kubeconfig": UNKNOWN}),
            Verdict::Update,
        ),
        (
            json!({"clusterIdentifier": "a"}),
            json!({"clusterIdentifier": "b"}),
            Verdict::Replace(vec!["clusterIdentifier"]),
        ),
        (
            json!({}),
            json!({"clusterIdentifier": "a"}),
            Verdict::Update,
        ),
    ] {
        assert_eq!(
            verdict(old.clone(), new.clone()),
            expected,
            "{old} to {new}"
        );
    }
}

#[test]
fn a_new_ca_proxy_or_tls_name_in_the_kubeconfig() {
    // A proxy and a TLS name are no part of an entry, so they compare as equal.
    let old = entry("a", "old", true);
    let Comparison::Decided(decision) = cluster_move::compare_entries(&old, &old) else {
        panic!("the entry is the same");
    };
    assert_eq!(summary(decision), "update");

    for (is_explicit, presence, accepts, expected) in [
        (true, Presence::Here, false, "update"),
        (true, Presence::Elsewhere, false, "abandon"),
        (true, Presence::Elsewhere, true, "update, with a warning"),
        (false, Presence::Elsewhere, false, "update, with a warning"),
        (
            true,
            Presence::LikelyElsewhere,
            false,
            "update, with a warning",
        ),
        (true, Presence::Unknown, false, "update, with a warning"),
    ] {
        let comparison = cluster_move::compare_entries(&old, &entry("a", "new", is_explicit));
        let Comparison::NewAuthority(authority) = comparison else {
            panic!("the address is the same");
        };
        assert_eq!(summary(authority.decide(presence, accepts)), expected);
    }
}

#[test]
fn a_new_address_of_an_explicit_or_an_ambient_kubeconfig() {
    let why = || "no answer".to_owned();
    for (is_explicit, identity, expected) in [
        (true, Identity::Same, "update"),
        (true, Identity::Different, "replace"),
        (true, Identity::OldIsGone(why()), "replace"),
        (true, Identity::OldIsSilent(why()), "fail"),
        (true, Identity::Hidden(why()), "fail"),
        (true, Identity::Unsettled(why()), "fail"),
        (false, Identity::Same, "update"),
        (false, Identity::Different, "update, with a warning"),
        (false, Identity::OldIsGone(why()), "update, with a warning"),
        (false, Identity::Hidden(why()), "update, with a warning"),
        (false, Identity::Unsettled(why()), "update, with a warning"),
    ] {
        let comparison =
            cluster_move::compare_entries(&entry("a", "", true), &entry("b", "", is_explicit));
        let Comparison::NewAddress(address) = comparison else {
            panic!("the address is new");
        };
        assert_eq!(
            summary(address.decide(identity, Hints::default())),
            expected
        );
    }
}

#[test]
fn a_setting_decides_only_where_the_servers_do_not_tell() {
    let deleting = Hints {
        delete_unreachable: true,
        has_new_identifier: false,
    };
    let identified = Hints {
        delete_unreachable: false,
        has_new_identifier: true,
    };
    for (identity, hints, expected) in [
        (Identity::OldIsSilent(String::new()), deleting, "abandon"),
        (Identity::OldIsSilent(String::new()), identified, "abandon"),
        (Identity::OldIsGone(String::new()), deleting, "abandon"),
        (Identity::OldIsGone(String::new()), identified, "abandon"),
        (Identity::Hidden(String::new()), deleting, "fail"),
        (
            Identity::Hidden(String::new()),
            identified,
            "update, with a warning",
        ),
        (Identity::Unsettled(String::new()), deleting, "fail"),
        (Identity::Unsettled(String::new()), identified, "fail"),
        (Identity::Same, deleting, "update"),
        (Identity::Same, identified, "update"),
        (Identity::Different, identified, "replace"),
    ] {
        let comparison =
            cluster_move::compare_entries(&entry("a", "", true), &entry("b", "", true));
        let Comparison::NewAddress(address) = comparison else {
            panic!("the address is new");
        };
        assert_eq!(summary(address.decide(identity, hints)), expected);
    }
}

#[test]
fn only_an_object_that_both_addresses_show_tells() {
    let compare = |old: Json, new: Json| {
        let [old, new] = [old, new].map(|it| serde_json::from_value::<Landmarks>(it).unwrap());
        cluster_move::compare_landmarks(&old, &new)
    };
    assert!(compare(json!({}), json!({})).is_none());
    assert!(compare(json!({"a": "1"}), json!({"b": "2"})).is_none());
    let different = compare(json!({"a": "1", "b": "2"}), json!({"a": "3"}));
    assert!(matches!(different, Some(Identity::Different)));
    let one_recreated = compare(json!({"a": "1", "b": "2"}), json!({"a": "3", "b": "2"}));
    assert!(matches!(one_recreated, Some(Identity::Same)));
}

#[test]
fn the_old_kubeconfig_can_no_longer_be_read() {
    for (picks_other_entry, expected) in [(false, "update"), (true, "update, with a warning")] {
        let decision = cluster_move::old_entry_unreadable(&entry("a", "", true), picks_other_entry);
        assert_eq!(summary(decision), expected);
    }
}

#[test]
fn the_render_directory_in_another_spelling_or_with_a_new_identifier() {
    const KEY: &str = "renderYamlToDirectory";
    let old = json!({KEY: "out", "clusterIdentifier": "a"});
    for (new, expected) in [
        (json!({KEY: "./out"}), Verdict::Update),
        (
            json!({KEY: "out", "clusterIdentifier": "b"}),
            Verdict::Update,
        ),
        (json!({KEY: "elsewhere"}), Verdict::Replace(vec![KEY])),
        (json!({KEY: UNKNOWN}), Verdict::Replace(vec![KEY])),
    ] {
        assert_eq!(verdict(old.clone(), new.clone()), expected, "{new}");
    }
}
