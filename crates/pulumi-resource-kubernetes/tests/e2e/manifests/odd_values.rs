//! A Release whose values are unusual, at the switch from the oracle and on the way back.

use sha2::{Digest, Sha256};
use testbed::{Op, secret};

use super::releases::{shop, with};
use super::*;

const FILE_OF_ODD_VALUES: &str = r#"
fromFile:
  nothing:
  tilde: ~
  emptyMap: {}
  emptyList: []
  nulls: [null, {a: null}, [1, null]]
  booleans: {a: yes, b: Off, c: y, d: yEs}
  numbers: {octal: 0644, hex: 0x1F, grouped: 1_000, exponent: 1e3, short: 1.10, zero: -0.0}
  large: {int: 9007199254740993, huge: 123456789012345678901234567890, tiny: 1e-30}
  times: {date: 2024-01-02, stamp: 2024-01-02T03:04:05Z, clock: 1:30}
  keys: {1: a, 1.5: b, on: c, 010: d, "": e}
  base: &base {a: 1, b: {c: 2}}
  merged: {<<: *base, a: 2}
  binary: !!binary aGVsbG8=
  text: |+
    two lines

overridden: {byMap: 1, byEmptyMap: {a: 1}, nullByMap: null}
"#;

fn text_asset(text: &str) -> Value {
    let asset = Asset {
        hash: String::new(),
        source: AssetSource::Text(text.into()),
    };
    pulumi_provider::Value::from(asset).to_wire_json()
}

fn odd_values() -> Value {
    json!({
        "nulls": {"a": null, "only": {"a": null}, "list": [null, {"a": null}]},
        "topNull": null,
        "optional": null,
        "empty": {"map": {}, "list": [], "text": "", "deep": {"a": {}}, "lists": [[1], {}]},
        "topList": [],
        "topMap": {},
        "falsy": {"no": false, "zero": 0},
        "numbers": {"big": 1e21, "round": 1e7, "small": 1e-7, "third": 0.1 + 0.2, "minus": -0.0,
            "exact": 9_007_199_254_740_992_u64, "long": 1.2345678901234567e19, "most": 1e308},
        "keys": {"a.b": 1, "a b": 1, "": 1, "a\"b": 1, "[0]": 1, "*": 1, "0": 1, "é": 1, "<<": 1,
            "y": 1, "null": 1, "~": 1},
        "__private": {"__deep": 1},
        "checksum": "mine",
        "texts": {"yes": "yes", "number": "1", "null": "null", "html": "<a>&", "lines": "a\r\nb\n",
            "control": "\u{0}\u{1b}\u{2028}", "wide": "😀", "slash": "a\\/b"},
        "secrets": {"text": secret("s3cret"),
            "map": secret(json!({"a": secret("inner"), "b": null})),
            "list": ["plain", secret("hidden")],
            "number": secret(42), "emptyMap": secret(json!({}))},
        "overridden": {"byMap": {"a": 1}, "byEmptyMap": {},
            "nullByMap": {"a": 1}},
    })
}

/// An asset in a file, with the hash that the engine gives it.
fn hashed_asset(site: &Site, text: &str) -> Value {
    site.write("note.txt", text);
    let asset = Asset {
        hash: hex::encode(Sha256::digest(text)),
        source: AssetSource::Path("note.txt".into()),
    };
    pulumi_provider::Value::from(asset).to_wire_json()
}

fn files(texts: &[&str]) -> Value {
    texts.iter().map(|text| text_asset(text)).collect()
}

/// Deploys with `from`, and previews with `to`: at once, and after a refresh by each of them.
#[track_caller]
fn assert_unchanged(from: &Site, to: &Site, case: Value) {
    let inputs = with(shop(json!({})), case);
    let mut release = from.release();
    release.up(&inputs).unwrap();
    for refresher in [None, Some(from), Some(to)] {
        let mut release = release.clone();
        if let Some(refresher) = refresher {
            release.plugin = refresher.plugin.clone();
            release.refresh().unwrap();
        }
        release.plugin = to.plugin.clone();
        // The second run starts from the inputs that the first has stored.
        for _ in 0..2 {
            assert_eq!(release.up(&inputs).unwrap().paths(), [""; 0], "{inputs}");
        }
    }
    release.destroy().unwrap();
}

#[test]
fn unusual_values_are_no_change_at_the_switch() {
    let site = Site::new();
    let note = hashed_asset(&site, "a note\n");
    let oracle = site.oracle();
    for case in [
        json!({"values": odd_values(), "valueYamlFiles": files(&[FILE_OF_ODD_VALUES])}),
        json!({"values": odd_values(), "allowNullValues": true}),
        json!({"values": secret(json!({"a": [], "b": null}))}),
        json!({"values": {"a": [text_asset("text")], "b": secret(text_asset("hush")), "c": note}}),
        json!({"valueYamlFiles": files(&["# none", "null", "a: 1\n---\nb: 2", "{\"c\": 1.0}"])}),
    ] {
        assert_unchanged(&oracle, &site, case);
    }
}

/// Without `allowNullValues` the oracle drops empty lists, which later official releases keep.
#[test]
fn unusual_values_are_no_change_on_the_way_back() {
    let site = Site::new();
    let oracle = site.oracle();
    for case in [
        json!({"values": {"optional": null, "a": {"b": null}}}),
        json!({"values": odd_values(), "allowNullValues": true}),
    ] {
        assert_unchanged(&site, &oracle, case);
    }
}

#[test]
fn after_the_switch_a_new_null_or_empty_list_is_a_change() {
    let site = Site::new();
    let remote = super::release_changes::repository(&site, &["1.0.0"]);
    let from_afar = json!({"chart": "shop", "repositoryOpts": {"repo": remote.url()}});
    for source in [json!({}), from_afar] {
        let inputs = |values| with(shop(values), source.clone());
        let first = inputs(json!({"a": []}));
        let mut release = site.oracle().release();
        release.up(&first).unwrap();
        release.plugin = site.plugin.clone();
        site.plugin.clear_logs();
        assert_eq!(release.up(&first).unwrap().op, Op::Same);
        assert_says(site.said(), &["leave out: values.a."]);
        let back = release.under(&site.oracle().plugin).preview(&first);
        assert_eq!(back.unwrap().op, Op::Same);

        release.refresh().unwrap();
        assert_eq!(release.preview(&first).unwrap().op, Op::Same);
        let edited = inputs(json!({"a": [], "optional": null}));
        let change = release.up(&edited).unwrap();
        assert_eq!(change.paths(), ["values.a", "values.optional"]);
        let settings = site.namespace.get("v1", "ConfigMap", "shop").unwrap();
        assert_eq!(settings["data"]["optional"], "gone");
        release.destroy().unwrap();
    }
}
